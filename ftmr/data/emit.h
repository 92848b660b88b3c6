/* From a callback's records to pieces, one lane for each partition, through the combiner.
 *
 * What comes out depends only on the records and the number of partitions: the combiner's sizes
 * are constants, and it decides record by record, so it does not matter where batches end. */
#ifndef FTMR_DATA_EMIT_H
#define FTMR_DATA_EMIT_H

#include "piece.h"
#include "table.h"

#define FTMR_COMBINER_BYTES (24 * FTMR_MIB)
#define FTMR_COMBINER_LONG_KEY_BYTES (8 * FTMR_MIB)
#define FTMR_SMALL_COMBINER_BYTES (256 * FTMR_KIB)
enum { FTMR_SMALL_BATCH = 256, FTMR_WAITING_KEY_BYTES = 128, FTMR_COMBINER_TRIAL_KEYS = 1 << 15 };

typedef struct {
    char *at, *end;
} ftmr_lane;

/* The least keys of all partitions but the first, for a sorted dataset. */
typedef struct {
    FTMR_LIST(uint64_t) orders; /* With one more, the greatest possible. */
    FTMR_LIST(ftmr_str) keys;
} ftmr_ranges;

/* The part of an emitter that a checkpoint in the middle of a task keeps, besides its table. */
typedef struct {
    uint64_t seen;        /* Records that the table has taken since it was last empty. */
    uint64_t limit;       /* Keys at which it must be grown or flushed; 0 until it is started. */
    uint64_t pause_pages; /* While not 0, records pass the combiner by. */
    uint64_t pauses;
} ftmr_combiner;

typedef struct ftmr_emitter {
    ftmr_lane *lanes;
    uint32_t partitions;
    size_t waiting;
    ftmr_combiner combiner;
    ftmr_table table;
    const ftmr_ranges *ranges;
    ftmr_key keys[FTMR_BATCH]; /* Of records that wait for their slots to be fetched. */
    ftmr_bytes values;
    char small[FTMR_SMALL_BATCH * 16]; /* Whole records that wait, if they are small. */
    ftmr_str long_keys[FTMR_BATCH];
    char long_key_copies[FTMR_BATCH][FTMR_WAITING_KEY_BYTES];

    ftmr_store *store;
    const ftmr_shape *shape;
    ftmr_frame frame;
    size_t page_bytes;
    FTMR_LIST(ftmr_lane) lane_list;
    ftmr_pieces open, sealed;
} ftmr_emitter;

/* Smaller for many partitions, since every lane may have a page open. */
FTMR_FN size_t ftmr_page_bytes_for(uint32_t partitions)
{
    return ftmr_clamp(8 * FTMR_MIB >> ftmr_log2_up(partitions), 4 * FTMR_KIB, FTMR_PAGE_BYTES);
}

FTMR_FN void ftmr_emitter_start(ftmr_emitter *emitter, ftmr_store *store, const ftmr_shape *shape,
                                ftmr_frame frame, uint32_t partitions, const ftmr_ranges *ranges)
{
    ftmr_status *status = emitter->table.status = store->status;
    emitter->store = store;
    emitter->shape = shape;
    emitter->frame = frame;
    emitter->partitions = partitions;
    emitter->ranges = ranges;
    emitter->page_bytes = ftmr_page_bytes_for(partitions);
    emitter->waiting = 0;
    memset(&emitter->combiner, 0, sizeof emitter->combiner);
    memset(&emitter->table.index, 0, sizeof emitter->table.index);
    emitter->table.index.slots = (char *)emitter; /* Somewhere to prefetch until it is started. */
    FTMR_LIST_RESERVE(status, emitter->values, shape->combine ? FTMR_BATCH * shape->value_size : 0);
    FTMR_LIST_RESERVE(status, emitter->lane_list, partitions);
    FTMR_LIST_RESERVE(status, emitter->open, partitions);
    emitter->lanes = (ftmr_lane *)memset(emitter->lane_list.at, 0, partitions * sizeof(ftmr_lane));
    memset(emitter->open.at, 0, partitions * sizeof(ftmr_piece *));
}

FTMR_FN void ftmr_emitter_free(ftmr_emitter *emitter)
{
    ftmr_table_free(&emitter->table);
    free(emitter->values.at);
    free(emitter->lane_list.at);
    free(emitter->open.at);
    free(emitter->sealed.at);
}

/* ---- Lanes */

FTMR_FN void ftmr_lane_seal(ftmr_emitter *emitter, uint32_t partition)
{
    ftmr_piece *piece = emitter->open.at[partition];
    ftmr_lane *lane = &emitter->lanes[partition];
    piece->frame.size = (size_t)(lane->at - ftmr_payload(piece));
    piece->frame.checksum = ftmr_checksum(&piece->frame, ftmr_payload(piece));
    ftmr_piece_seal(emitter->store, piece);
    if (emitter->store->status->code == FTMR_FAILED)
        ftmr_release(emitter->store, piece);
    else
        FTMR_PUSH(emitter->store->status, emitter->sealed, piece);
    emitter->open.at[partition] = NULL;
    lane->at = lane->end = NULL;
}

FTMR_FN bool ftmr_lane_turn_page(ftmr_emitter *emitter, uint32_t partition, size_t room)
{
    if (room > FTMR_MOST_RECORD_BYTES)
        return FTMR_ERROR(emitter->store->status,
                          "a record of %zu bytes was emitted to %s; the limit is 1 GiB", room,
                          emitter->shape->name);
    if (emitter->open.at[partition]) {
        ftmr_lane_seal(emitter, partition);
        emitter->combiner.pause_pages -= emitter->combiner.pause_pages != 0;
    }
    size_t capacity = ftmr_max(emitter->page_bytes, FTMR_FRAME_BYTES + room);
    ftmr_piece *piece = emitter->open.at[partition] = ftmr_piece_new(emitter->store, capacity);
    if (!piece)
        return false;
    piece->frame = emitter->frame;
    piece->frame.partition = partition;
    emitter->lanes[partition].at = ftmr_payload(piece);
    emitter->lanes[partition].end = piece->block.data + capacity;
    return true;
}

FTMR_HOT uint32_t ftmr_range_of(const ftmr_ranges *ranges, const ftmr_shape *shape, ftmr_str key)
{
    uint64_t order = shape->key_prefix(key);
    const uint64_t *orders = ranges->orders.at;
    size_t low = 0;
    for (size_t span = ranges->orders.count; span > 1; span -= span / 2)
        low += span / 2 & -(size_t)(orders[low + span / 2 - 1] < order);
    if (FTMR_LIKELY(orders[low] != order))
        return (uint32_t)low;
    for (size_t high = ranges->keys.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (orders[middle] == order && ftmr_compare_keys(shape, ranges->keys.at[middle], key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

/* `hash` is used only where the shape has no other way to place keys. */
FTMR_HOT uint32_t ftmr_partition_for(const ftmr_emitter *emitter, const ftmr_shape *shape,
                                     uint64_t hash, ftmr_str key)
{
    if (shape->key_prefix)
        return ftmr_range_of(emitter->ranges, shape, key);
    if (shape->partition)
        return (uint32_t)(shape->partition(key) % emitter->partitions);
    return (uint32_t)((hash >> 32) * emitter->partitions >> 32);
}

FTMR_HOT void ftmr_lane_put(ftmr_emitter *emitter, const ftmr_shape *shape, uint64_t hash,
                            ftmr_str key, ftmr_str value)
{
    uint32_t partition = ftmr_partition_for(emitter, shape, hash, key);
    ftmr_lane *lane = &emitter->lanes[partition];
    size_t room = ftmr_item_room(shape->key_size, key) + ftmr_item_room(shape->value_size, value);
    if (FTMR_UNLIKELY(room > (size_t)(lane->end - lane->at)) &&
        !ftmr_lane_turn_page(emitter, partition, room))
        return;
    char *at = lane->at;
    FTMR_ASSUME(at);                 /* No record is empty, so a lane without a page has no room. */
    __builtin_prefetch(at + 192, 1); /* Too many streams for the processor to follow unaided. */
    lane->at = ftmr_write_item(ftmr_write_item(at, shape->key_size, key), shape->value_size, value);
}

/* ---- Records that wait */

FTMR_HOT ftmr_record ftmr_waiting_record(const ftmr_emitter *emitter, const ftmr_shape *shape,
                                         size_t index, ftmr_key *key)
{
    ftmr_record record;
    if (ftmr_is_small(shape)) {
        const char *at = emitter->small + index * (shape->key_size + shape->value_size);
        record = ftmr_read_record(&at, shape);
        *key = ftmr_key_of(shape, record.key);
        return record;
    }
    *key = emitter->keys[index];
    key->words.high = shape->key_size <= 8 ? 0 : key->words.high;
    record.key = ftmr_key_is_long(shape, key->words)
                     ? emitter->long_keys[index]
                     : ftmr_short_key(shape, (const char *)&emitter->keys[index].words);
    record.value = ftmr_str_of(emitter->values.at + index * shape->value_size, shape->value_size);
    return record;
}

/* Sends small records from `first` on to their lanes, up to one that needs a new page, and returns
 * where it stopped. Places are found first: in one loop, each would wait for the store before it.
 */
FTMR_HOT size_t ftmr_scatter_small(ftmr_emitter *emitter, const ftmr_shape *shape, size_t first)
{
    const size_t bytes = shape->key_size + shape->value_size, count = emitter->waiting;
    ftmr_lane *lanes = emitter->lanes;
    char *places[FTMR_SMALL_BATCH];
    size_t end = first;
    for (ftmr_key key; end < count; end++) {
        ftmr_record record = ftmr_waiting_record(emitter, shape, end, &key);
        ftmr_lane *lane = &lanes[ftmr_partition_for(emitter, shape, key.hash, record.key)];
        if (FTMR_UNLIKELY(bytes > (size_t)(lane->end - lane->at)))
            break;
        __builtin_prefetch(lane->at + 256, 1);
        places[end] = lane->at;
        lane->at += bytes;
    }
    for (size_t i = first; i < end; i++)
        memcpy(places[i], emitter->small + i * bytes, bytes);
    return end;
}

/* Sends some of the waiting records past the combiner, and returns where it stopped. */
FTMR_HOT size_t ftmr_pass_waiting(ftmr_emitter *emitter, const ftmr_shape *shape, size_t first)
{
    size_t next = ftmr_is_small(shape) ? ftmr_scatter_small(emitter, shape, first) : first;
    if (next == emitter->waiting)
        return next;
    ftmr_key key;
    ftmr_record record = ftmr_waiting_record(emitter, shape, next, &key);
    ftmr_lane_put(emitter, shape, key.hash, record.key, record.value);
    return next + 1;
}

/* ---- The combiner */

FTMR_HOT unsigned ftmr_combiner_most_log2(const ftmr_shape *shape)
{
    size_t bytes = ftmr_is_small(shape) ? FTMR_SMALL_COMBINER_BYTES : FTMR_COMBINER_BYTES;
    size_t slots = bytes / ftmr_max(ftmr_slot_bytes(shape, shape->value_size), 16);
    return (unsigned)ftmr_max(ftmr_log2_up(slots + 1), 3) - 1;
}

/* Whether the table has paid so far. Among n records drawn from v keys about n^2 / 2v repeat, so
 * the repeats tell early whether all the keys will fit. */
FTMR_FN bool ftmr_combining_pays(const ftmr_emitter *emitter, bool full)
{
    uint64_t keys = emitter->table.count, repeats = emitter->combiner.seen - keys;
    if (full)
        return repeats >= (ftmr_is_small(emitter->shape) ? 3 * keys : keys / 2);
    if (ftmr_is_small(emitter->shape))
        return keys < FTMR_COMBINER_TRIAL_KEYS / 8 || repeats >= keys / 6;
    uint64_t most_keys = (uint64_t)1 << ftmr_combiner_most_log2(emitter->shape);
    return keys < FTMR_COMBINER_TRIAL_KEYS || repeats >= keys * keys / (2 * most_keys);
}

FTMR_HOT void ftmr_combiner_flush(ftmr_emitter *emitter, const ftmr_shape *shape)
{
    ftmr_table *table = &emitter->table;
    const size_t slot_bytes = ftmr_slot_bytes(shape, shape->value_size);
    ftmr_table_compact(table, shape, slot_bytes);
    const char *slot = table->index.slots;
    for (const char *end = slot + table->count * slot_bytes; slot < end; slot += slot_bytes)
        ftmr_lane_put(emitter, shape, ftmr_hash_words(shape, ftmr_slot_words(shape, slot)),
                      ftmr_slot_key(table, shape, slot),
                      ftmr_str_of(slot + ftmr_key_word_bytes(shape), shape->value_size));
    emitter->combiner.limit = emitter->combiner.seen = 0;
}

FTMR_FN void ftmr_combiner_set_limit(ftmr_emitter *emitter)
{
    size_t capacity = emitter->table.index.capacity;
    bool largest = capacity >> ftmr_combiner_most_log2(emitter->shape);
    emitter->combiner.limit = largest ? capacity / 4 * 3 : ftmr_table_limit(capacity);
}

FTMR_FN bool ftmr_combiner_start(ftmr_emitter *emitter, size_t slot_bytes)
{
    /* A table that has filled up once will do so again. */
    size_t log2_capacity = emitter->table.index.capacity ? 64 - emitter->table.index.shift : 8;
    log2_capacity = ftmr_min(log2_capacity, ftmr_combiner_most_log2(emitter->shape));
    if (!ftmr_table_start(&emitter->table, slot_bytes, (unsigned)log2_capacity, FTMR_SALT_D))
        return false;
    ftmr_combiner_set_limit(emitter);
    return true;
}

/* Grows the table, or returns false if it should be flushed. */
FTMR_HOT bool ftmr_combiner_grow(ftmr_emitter *emitter, const ftmr_shape *shape)
{
    ftmr_table *table = &emitter->table;
    const size_t slot_bytes = ftmr_slot_bytes(shape, shape->value_size);
    unsigned log2_capacity = 64 - table->index.shift, most = ftmr_combiner_most_log2(shape);
    if (log2_capacity == most || table->long_key_bytes > FTMR_COMBINER_LONG_KEY_BYTES ||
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
    const size_t slot_bytes = ftmr_slot_bytes(shape, shape->value_size), end = emitter->waiting;
    for (size_t i = first; i < end; i++) {
        char *slot;
        ftmr_key key;
        const char *value = ftmr_waiting_record(emitter, shape, i, &key).value.data;
        const ftmr_str *bytes = &emitter->long_keys[i];
        if (FTMR_LIKELY(ftmr_table_find(table, index, shape, slot_bytes, key, bytes, &slot))) {
            shape->combine(slot + ftmr_key_word_bytes(shape), value);
            continue;
        }
        if (!ftmr_table_claim(table, shape, key.words, bytes, slot))
            break;
        memcpy(slot + ftmr_key_word_bytes(shape), value, shape->value_size);
        if (ftmr_key_is_long(shape, key.words) &&
            table->long_key_bytes > FTMR_COMBINER_LONG_KEY_BYTES)
            emitter->combiner.limit = table->count;
        if (table->count == emitter->combiner.limit)
            return i + 1;
    }
    return end;
}

/* The body of a shape's `drain`: empties the batch, and with `flush` the table too. */
FTMR_HOT void ftmr_drain(ftmr_emitter *emitter, const ftmr_shape *shape, bool flush)
{
    ftmr_combiner *combiner = &emitter->combiner;
    if (!shape->combine && !ftmr_is_small(shape))
        return;
    for (size_t done = 0;
         done < emitter->waiting || (shape->combine && flush && combiner->limit);) {
        if (!shape->combine || combiner->pause_pages) {
            done = ftmr_pass_waiting(emitter, shape, done);
            continue;
        }
        if (!combiner->limit &&
            !ftmr_combiner_start(emitter, ftmr_slot_bytes(shape, shape->value_size)))
            break;
        size_t next = ftmr_combine_waiting(emitter, shape, done);
        combiner->seen += next - done;
        done = next;
        bool full = emitter->table.count == combiner->limit;
        if (full ? ftmr_combiner_grow(emitter, shape) : !flush)
            continue;
        bool pause = full && !ftmr_combining_pays(emitter, true);
        ftmr_combiner_flush(emitter, shape);
        if (pause) { /* For ever longer, so that the trials cost little. */
            combiner->pause_pages = 16 * FTMR_MIB / emitter->page_bytes
                                    << ftmr_min(combiner->pauses++, 8);
            emitter->table.index.capacity = 0;
        }
    }
    emitter->waiting = 0;
}

/* A key too long to copy is used at once, while the caller still has it. */
FTMR_OUTLINE bool ftmr_hold_long_key(ftmr_emitter *emitter, size_t at, ftmr_str key)
{
    bool fits = key.size <= FTMR_WAITING_KEY_BYTES;
    if (fits)
        key.data = (const char *)memcpy(emitter->long_key_copies[at], key.data, key.size);
    emitter->long_keys[at] = key;
    return fits;
}

FTMR_HOT void ftmr_emit(ftmr_emitter *emitter, const ftmr_shape *shape, ftmr_str key_bytes,
                        ftmr_str value)
{
    ftmr_key key = {{0, 0}, 0};
    if (ftmr_is_small(shape)) {
        size_t index = emitter->waiting;
        char *at = emitter->small + index * (shape->key_size + shape->value_size);
        ftmr_write_item(ftmr_write_item(at, shape->key_size, key_bytes), shape->value_size, value);
        emitter->waiting = index + 1;
        if (FTMR_UNLIKELY(index == FTMR_SMALL_BATCH - 1))
            shape->drain(emitter, false);
        return;
    }
    if (shape->combine || (!shape->key_prefix && !shape->partition))
        key = ftmr_key_of(shape, key_bytes);
    if (!shape->combine || emitter->combiner.pause_pages) {
        ftmr_lane_put(emitter, shape, key.hash, key_bytes, value);
        return;
    }
    size_t at = emitter->waiting++;
    ftmr_prefetch_slot(emitter->table.index, ftmr_slot_bytes(shape, shape->value_size), key.hash);
    emitter->keys[at] = key;
    memcpy(emitter->values.at + at * shape->value_size, value.data, shape->value_size);
    if ((ftmr_key_is_long(shape, key.words) && !ftmr_hold_long_key(emitter, at, key_bytes)) ||
        at == FTMR_BATCH - 1)
        shape->drain(emitter, false);
}

/* Leaves all that was emitted in `sealed`. */
FTMR_FN void ftmr_emitter_finish(ftmr_emitter *emitter)
{
    emitter->shape->drain(emitter, true);
    for (uint32_t partition = 0; partition < emitter->partitions; partition++)
        if (emitter->open.at[partition])
            ftmr_lane_seal(emitter, partition);
}

#endif
