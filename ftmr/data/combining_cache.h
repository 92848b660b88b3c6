/* Small records, a batch at a time. They are so cheap to move that one mispredicted branch would
 * cost more than combining saves. So they are combined in a cache: a key has only one slot, and
 * pushes out whatever other key is there. Each step is a loop whose branches do not depend on the
 * data.
 *
 * What comes out depends on where batches end, so only a task's last batch may be short. */
#ifndef FTMR_DATA_COMBINING_CACHE_H
#define FTMR_DATA_COMBINING_CACHE_H

#include "emitter.h"

#define FTMR_CACHE_BYTES (4 * FTMR_MIB)
enum { FTMR_CACHE_LEAST_LOG2 = 8, FTMR_CACHE_TRIAL_LOG2 = 14 };
enum { FTMR_CACHE_GROUP = 64 }; /* Records whose hits are the bits of one word. */

FTMR_HOT char *ftmr_small_record(ftmr_emitter *emitter, const ftmr_shape *shape, size_t index)
{
    return emitter->small + index * (shape->key_size + shape->value_size);
}

FTMR_HOT ftmr_key ftmr_small_key(ftmr_emitter *emitter, const ftmr_shape *shape, size_t index)
{
    return ftmr_key_of(shape,
                       ftmr_str_of(ftmr_small_record(emitter, shape, index), shape->key_size));
}

/* Sends the waiting records to their lanes. Places are found first: in one loop, each would wait
 * for the store before it. */
FTMR_HOT void ftmr_scatter(ftmr_emitter *emitter, const ftmr_shape *shape)
{
    const size_t bytes = shape->key_size + shape->value_size, count = emitter->waiting;
    ftmr_lane *lanes = emitter->lanes;
    char *places[FTMR_SMALL_BATCH];
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint32_t number = 0;
        for (; end < count; end++) {
            ftmr_str key = ftmr_str_of(ftmr_small_record(emitter, shape, end), shape->key_size);
            number = ftmr_lane_for(emitter, shape, ftmr_key_of(shape, key).hash, key);
            ftmr_lane *lane = &lanes[number];
            if (FTMR_UNLIKELY(bytes > (size_t)(lane->end - lane->at)))
                break;
            __builtin_prefetch(lane->at + 256, 1);
            places[end] = lane->at;
            lane->at += bytes;
        }
        for (size_t i = first; i < end; i++)
            memcpy(places[i], ftmr_small_record(emitter, shape, i), bytes);
        if (end < count && !ftmr_lane_turn_page(emitter, number, bytes))
            break;
    }
    emitter->waiting = 0;
}

/* ---- The combining cache. It borrows the table's memory and its layout of slots. */

/* Zeros mark an empty slot. But a key of zeros belongs in the first, so there a one does. */
FTMR_HOT bool ftmr_cache_slot_is_used(ftmr_index index, const ftmr_shape *shape, const char *slot)
{
    ftmr_words held = ftmr_slot_words(shape, slot);
    return ((held.low ^ (slot == index.slots)) | held.high) != 0;
}

FTMR_FN void ftmr_cache_start(ftmr_emitter *emitter, size_t slot_bytes, unsigned log2_capacity)
{
    if (!ftmr_table_start(&emitter->table, slot_bytes, log2_capacity, FTMR_COMBINER_SALT))
        return;
    *emitter->table.index.slots = 1;
    emitter->combiner.limit = emitter->combiner.is_lean ? (size_t)1 << FTMR_CACHE_TRIAL_LOG2
                                                        : emitter->table.index.capacity;
}

/* A poor spread would cost only time, so one multiplication will do for a hash. */
FTMR_HOT char *ftmr_cache_slot(ftmr_emitter *emitter, ftmr_index index, const ftmr_shape *shape,
                               size_t record)
{
    ftmr_words key = ftmr_small_key(emitter, shape, record).words;
    char *slot = index.slots + ftmr_home_of(index, key.low + key.high * FTMR_SALT_A) *
                                   ftmr_slot_bytes(shape, shape->value_size);
    __builtin_prefetch(slot, 1);
    return slot;
}

/* Copies what a slot holds to the waiting records at `end`, and returns where they then end. */
FTMR_HOT size_t ftmr_push_out(ftmr_emitter *emitter, ftmr_index index, const ftmr_shape *shape,
                              const char *slot, size_t end)
{
    char *record = ftmr_small_record(emitter, shape, end);
    end += ftmr_cache_slot_is_used(index, shape, slot);
    memcpy(record, slot, shape->key_size);
    memcpy(record + shape->key_size, slot + ftmr_key_word_bytes(shape), shape->value_size);
    return end;
}

/* Puts the waiting records in the combining cache; those that they push out wait in their place. In
 * a group, all records of one key find their sum or none does, so each key's stay in order. */
FTMR_HOT void ftmr_sift(ftmr_emitter *emitter, const ftmr_shape *shape)
{
    const ftmr_index index = emitter->table.index;
    const size_t key_bytes = ftmr_key_word_bytes(shape), count = emitter->waiting;
    char *slots[FTMR_SMALL_BATCH + FTMR_CACHE_GROUP];
    size_t pushed_out = 0, missed = 0;
    for (size_t i = 0; i < FTMR_CACHE_GROUP; i++)
        slots[i] = ftmr_cache_slot(emitter, index, shape, i);
    for (size_t first = 0; first < count; first += FTMR_CACHE_GROUP) {
        uint64_t hits = 0, all = UINT64_MAX >> (first + 64 - ftmr_min(first + 64, count));
        size_t ahead = (first + FTMR_CACHE_GROUP) % FTMR_SMALL_BATCH;
        _Pragma("GCC unroll 4") for (size_t i = FTMR_CACHE_GROUP; i--;)
        {
            slots[first + FTMR_CACHE_GROUP + i] = ftmr_cache_slot(emitter, index, shape, ahead + i);
            hits = 2 * hits + ftmr_slot_holds(shape, slots[first + i],
                                              ftmr_small_key(emitter, shape, first + i).words);
        }
        for (uint64_t left = hits & all; left; left &= left - 1) {
            size_t i = first + (unsigned)__builtin_ctzll(left);
            shape->combine(slots[i] + key_bytes,
                           ftmr_small_record(emitter, shape, i) + shape->key_size);
        }
        for (uint64_t left = ~hits & all; left; left &= left - 1) {
            size_t i = first + (unsigned)__builtin_ctzll(left);
            char *slot = slots[i], value[16];
            ftmr_words key = ftmr_small_key(emitter, shape, i).words;
            memcpy(value, ftmr_small_record(emitter, shape, i) + shape->key_size,
                   shape->value_size);
            if (FTMR_UNLIKELY(
                    ftmr_slot_holds(shape, slot, key))) { /* It came earlier in the group. */
                shape->combine(slot + key_bytes, value);
                continue;
            }
            pushed_out = ftmr_push_out(emitter, index, shape, slot, pushed_out);
            memcpy(slot, &key, key_bytes);
            memcpy(slot + key_bytes, value, shape->value_size);
            missed++;
        }
    }
    emitter->combiner.seen += count;
    emitter->combiner.misses += missed;
    emitter->waiting = pushed_out;
}

/* When its misses have reached the limit: the log of the size that it should have now, or 0. */
FTMR_FN unsigned ftmr_judge_combining_cache(ftmr_emitter *emitter)
{
    ftmr_combiner *combiner = &emitter->combiner;
    unsigned log2_capacity = 64 - emitter->table.index.shift;
    unsigned most = ftmr_log2_up(FTMR_CACHE_BYTES / emitter->table.slot_bytes + 1) - 1;
    uint64_t misses = combiner->misses, hits = combiner->seen - misses;
    combiner->seen = combiner->misses = 0;
    if (log2_capacity < FTMR_CACHE_TRIAL_LOG2 && !combiner->is_lean)
        return log2_capacity + 3;
    /* On trial, even a few hits promise many once it is large. */
    if (!combiner->is_lean && hits >= misses / (log2_capacity == most ? 2 : 32))
        return most;
    return ftmr_goes_lean(emitter, hits, misses) ? FTMR_CACHE_LEAST_LOG2 : 0;
}

/* Empties a full batch, and with `flush` any batch and the combining cache too. */
FTMR_HOT void ftmr_drain_small(ftmr_emitter *emitter, const ftmr_shape *shape, bool flush)
{
    ftmr_combiner *combiner = &emitter->combiner;
    const size_t slot_bytes = ftmr_slot_bytes(shape, shape->value_size);
    unsigned next_log2 = 0;
    size_t slots_to_empty = 0;
    if (!flush && emitter->waiting < FTMR_SMALL_BATCH)
        return;
    if (shape->combine && !combiner->limit && !combiner->pause_pages &&
        emitter->waiting >=
            (emitter->placement.is_version_1 ? 1 : FTMR_SMALL_BATCH)) /* Or it would not pay. */
        ftmr_cache_start(emitter, slot_bytes, FTMR_CACHE_LEAST_LOG2);
    const ftmr_index index = emitter->table.index;
    if (shape->combine && combiner->limit) {
        ftmr_sift(emitter, shape);
        if (flush || (combiner->misses >= combiner->limit &&
                      (next_log2 = ftmr_judge_combining_cache(emitter)) != 64 - index.shift))
            slots_to_empty = index.capacity;
    }
    const char *slot = index.slots, *end = slot + slots_to_empty * slot_bytes;
    do {
        size_t count = emitter->waiting;
        for (; slot != end && count < FTMR_SMALL_BATCH; slot += slot_bytes)
            count = ftmr_push_out(emitter, index, shape, slot, count);
        emitter->waiting = count;
        ftmr_scatter(emitter, shape);
    } while (slot != end);
    if (!slots_to_empty)
        return;
    combiner->limit = 0;
    if (next_log2)
        ftmr_cache_start(emitter, slot_bytes, next_log2);
    else
        ftmr_pause_combining(emitter);
}

#endif
