/* Combining large records, such as words, in a table that grows until it is full or does not pay.
 * It decides record by record, so it does not matter where batches end. */
#ifndef FTMR_DATA_COMBINER_H
#define FTMR_DATA_COMBINER_H

#include "emitter.h"

#define FTMR_COMBINER_BYTES (24 * FTMR_MIB)
#define FTMR_COMBINER_LONG_KEY_BYTES (8 * FTMR_MIB)
enum { FTMR_COMBINER_TRIAL_KEYS = 1 << 15, FTMR_LEAN_COMBINER_LOG2 = 12 };

FTMR_FN unsigned ftmr_combiner_most_log2(const ftmr_emitter *emitter)
{
    /* Ranking drops only a key's later values, which would seldom repay a table beyond the cache.
     */
    const size_t bytes =
        (emitter->shape->combine ? FTMR_COMBINER_BYTES : FTMR_COMBINER_BYTES / 8) >>
        emitter->placement.combiner_shift;
    size_t slots = bytes / ftmr_combiner_slot_bytes(emitter->shape);
    return (unsigned)ftmr_clamp(ftmr_log2_up(slots + 1) - !!slots, 2,
                                emitter->combiner.is_lean ? FTMR_LEAN_COMBINER_LOG2 : 63);
}

FTMR_HOT bool ftmr_long_keys_are_full(const ftmr_emitter *emitter)
{
    return emitter->table.long_key_bytes > FTMR_COMBINER_LONG_KEY_BYTES >>
           emitter->placement.combiner_shift;
}

/* Whether the table has paid so far. Among n records drawn from v keys about n^2 / 2v repeat, so
 * the repeats tell early whether all the keys will fit. */
FTMR_FN bool ftmr_combining_pays(const ftmr_emitter *emitter, bool full)
{
    uint64_t keys = emitter->table.count, repeats = emitter->combiner.seen - keys;
    if (full)
        return repeats >= keys * (ftmr_max(emitter->shape->most_values, 1) - 1) + keys / 2;
    uint64_t most_keys = (uint64_t)1 << ftmr_combiner_most_log2(emitter);
    return keys < FTMR_COMBINER_TRIAL_KEYS || repeats >= keys * keys / (2 * most_keys);
}

FTMR_HOT void ftmr_combiner_flush(ftmr_emitter *emitter, const ftmr_shape *shape)
{
    ftmr_table *table = &emitter->table;
    const size_t slot_bytes = ftmr_combiner_slot_bytes(shape);
    ftmr_table_compact(table, shape, slot_bytes);
    const char *slot = table->index.slots;
    for (const char *end = slot + table->count * slot_bytes; slot < end; slot += slot_bytes) {
        const char *held = slot + ftmr_key_word_bytes(shape),
                   *value = ftmr_held_values(shape, held).data;
        for (size_t left = ftmr_count_held(shape, held); left; left--, value += shape->value_size)
            ftmr_lane_put(emitter, shape, ftmr_hash_words(shape, ftmr_slot_words(shape, slot)),
                          ftmr_slot_key(table, shape, slot), ftmr_str_of(value, shape->value_size));
    }
    emitter->combiner.limit = emitter->combiner.seen = 0;
}

FTMR_FN void ftmr_combiner_set_limit(ftmr_emitter *emitter)
{
    size_t capacity = emitter->table.index.capacity;
    bool largest = capacity >> ftmr_combiner_most_log2(emitter);
    emitter->combiner.limit = largest ? capacity / 4 * 3 : ftmr_table_limit(capacity);
}

FTMR_FN bool ftmr_combiner_start(ftmr_emitter *emitter, size_t slot_bytes)
{
    /* A table that has filled up once will do so again. */
    size_t log2_capacity = emitter->table.index.capacity ? 64 - emitter->table.index.shift : 8;
    log2_capacity = ftmr_min(log2_capacity, ftmr_combiner_most_log2(emitter));
    if (!ftmr_table_start(&emitter->table, slot_bytes, (unsigned)log2_capacity, FTMR_COMBINER_SALT))
        return false;
    ftmr_combiner_set_limit(emitter);
    return true;
}

/* Grows the table, or returns false if it should be flushed. */
FTMR_HOT bool ftmr_combiner_grow(ftmr_emitter *emitter, const ftmr_shape *shape)
{
    ftmr_table *table = &emitter->table;
    const size_t slot_bytes = ftmr_combiner_slot_bytes(shape);
    unsigned log2_capacity = 64 - table->index.shift, most = ftmr_combiner_most_log2(emitter);
    if (log2_capacity == most || ftmr_long_keys_are_full(emitter) ||
        !ftmr_combining_pays(emitter, false) ||
        !ftmr_table_grow(table, shape, slot_bytes, (unsigned)ftmr_min(log2_capacity + 2, most)))
        return false;
    ftmr_combiner_set_limit(emitter);
    return true;
}

/* Takes waiting records from `first` on, and returns where it stopped: early, if the table filled.
 */
FTMR_HOT size_t ftmr_combine_waiting(ftmr_emitter *emitter, const ftmr_shape *shape, size_t first)
{
    ftmr_table *table = &emitter->table;
    const ftmr_index index = table->index;
    const size_t slot_bytes = ftmr_combiner_slot_bytes(shape), end = emitter->waiting;
    for (size_t i = first; i < end; i++) {
        char *slot;
        ftmr_key key = emitter->keys[i];
        key.words.high = shape->key_size <= 8 ? 0 : key.words.high;
        const char *value = emitter->values.at + i * shape->value_size;
        const ftmr_str *bytes = &emitter->long_keys[i];
        if (FTMR_LIKELY(ftmr_table_find(table, index, shape, slot_bytes, key.words,
                                        ftmr_home_of(index, key.hash), bytes, &slot))) {
            ftmr_add_to_held(shape, slot + ftmr_key_word_bytes(shape), value, false);
            continue;
        }
        if (!ftmr_table_claim(table, shape, key.words, bytes, slot))
            break;
        ftmr_add_to_held(shape, slot + ftmr_key_word_bytes(shape), value, true);
        if (ftmr_key_is_long(shape, key.words) && ftmr_long_keys_are_full(emitter))
            emitter->combiner.limit = table->count;
        if (table->count == emitter->combiner.limit)
            return i + 1;
    }
    return end;
}

FTMR_HOT void ftmr_start_lookup(ftmr_emitter *emitter, const ftmr_shape *shape, size_t at,
                                ftmr_str bytes)
{
    ftmr_key key = ftmr_key_of(shape, bytes);
    ftmr_prefetch_slot(emitter->table.index, ftmr_combiner_slot_bytes(shape),
                       ftmr_home_of(emitter->table.index, key.hash));
    emitter->keys[at] = key;
}

/* Empties the batch, and with `flush` the table too. */
FTMR_HOT void ftmr_drain_large(ftmr_emitter *emitter, const ftmr_shape *shape, bool flush)
{
    ftmr_combiner *combiner = &emitter->combiner;
    for (; !ftmr_keys_are_bare(shape) && emitter->unhashed;
         emitter->unhashed &= emitter->unhashed - 1) {
        size_t at = (size_t)__builtin_ctzll(emitter->unhashed);
        ftmr_start_lookup(emitter, shape, at, emitter->long_keys[at]);
    }
    for (size_t done = 0; done < emitter->waiting || (flush && combiner->limit);) {
        if (combiner->pause_pages) {
            const ftmr_key *key = &emitter->keys[done];
            ftmr_lane_put(
                emitter, shape, key->hash,
                ftmr_key_is_long(shape, key->words)
                    ? emitter->long_keys[done]
                    : ftmr_short_key(shape, (const char *)&key->words),
                ftmr_str_of(emitter->values.at + done * shape->value_size, shape->value_size));
            done++;
            continue;
        }
        if (!combiner->limit && !ftmr_combiner_start(emitter, ftmr_combiner_slot_bytes(shape)))
            break;
        size_t next = ftmr_combine_waiting(emitter, shape, done);
        combiner->seen += next - done;
        done = next;
        bool full = emitter->table.count == combiner->limit;
        if (full ? ftmr_combiner_grow(emitter, shape) : !flush)
            continue;
        const size_t keys = emitter->table.count;
        bool pause = full && !ftmr_combining_pays(emitter, true) &&
                     !ftmr_goes_lean(emitter, combiner->seen - keys, keys);
        ftmr_combiner_flush(emitter, shape);
        if (pause)
            ftmr_pause_combining(emitter);
    }
    emitter->waiting = 0;
}

/* The record waits in a batch while its slot is fetched. A long key is only copied, since it has
 * often just been written and would stall the hash; one too long for that is used at once. */
FTMR_HOT void ftmr_combine_large(ftmr_emitter *emitter, const ftmr_shape *shape, ftmr_record record)
{
    size_t at = emitter->waiting++;
    bool can_wait = at < FTMR_BATCH - 1;
    if (ftmr_keys_are_bare(shape) || FTMR_LIKELY(record.key.size < 16)) {
        ftmr_start_lookup(emitter, shape, at, record.key);
    } else {
        emitter->unhashed |= (uint64_t)1 << at;
        emitter->long_keys[at] = record.key;
        can_wait &= record.key.size <= FTMR_WAITING_KEY_BYTES;
        if (can_wait) {
            ftmr_copy_loosely(emitter->long_key_copies[at], record.key);
            emitter->long_keys[at].data = emitter->long_key_copies[at];
        }
    }
    memcpy(emitter->values.at + at * shape->value_size, record.value.data, shape->value_size);
    if (!can_wait)
        shape->drain(emitter, false);
}

#endif
