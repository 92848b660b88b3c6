/* An emitter: one lane for each partition, which fills pieces with records. */
#ifndef FTMR_DATA_EMITTER_H
#define FTMR_DATA_EMITTER_H

#include "piece.h"
#include "table.h"

enum { FTMR_SMALL_BATCH = 512, FTMR_WAITING_KEY_BYTES = 128 };

#define FTMR_COMBINER_SALT FTMR_SALT_B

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
    uint64_t seen;        /* Records that the table has taken since it was last empty or judged, */
    uint64_t misses;      /* and in a combining cache, how many of them found no sum to join. */
    uint64_t limit;       /* Keys or misses at which it is judged; 0 until it is started. */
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
    uint64_t unhashed;         /* A bit for each of those that is long, and not filled in yet. */
    ftmr_bytes values;
    char small[FTMR_SMALL_BATCH * 16]; /* Whole records that wait, if they are small. */
    ftmr_str long_keys[FTMR_BATCH];
    char long_key_copies[FTMR_BATCH][FTMR_WAITING_KEY_BYTES];

    ftmr_pager *pager;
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

FTMR_FN void ftmr_emitter_start(ftmr_emitter *emitter, ftmr_pager *pager, const ftmr_shape *shape,
                                ftmr_frame frame, uint32_t partitions, const ftmr_ranges *ranges)
{
    ftmr_status *status = emitter->table.status = pager->status;
    emitter->pager = pager;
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

/* Drops all that has been emitted. */
FTMR_FN void ftmr_emitter_reset(ftmr_emitter *emitter)
{
    for (uint32_t partition = 0; partition < emitter->partitions; partition++)
        ftmr_release(emitter->pager, emitter->open.at[partition]);
    ftmr_release_all(emitter->pager, &emitter->sealed);
    ftmr_emitter_start(emitter, emitter->pager, emitter->shape, emitter->frame, emitter->partitions,
                       emitter->ranges);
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
    ftmr_piece_seal(emitter->pager, piece);
    if (emitter->pager->status->code == FTMR_FAILED)
        ftmr_release(emitter->pager, piece);
    else
        FTMR_PUSH(emitter->pager->status, emitter->sealed, piece);
    emitter->open.at[partition] = NULL;
    lane->at = lane->end = NULL;
}

FTMR_FN bool ftmr_lane_turn_page(ftmr_emitter *emitter, uint32_t partition, size_t room)
{
    if (room > FTMR_MOST_RECORD_BYTES)
        return FTMR_ERROR(emitter->pager->status,
                          "a record of %zu bytes was emitted to %s; the limit is 1 GiB", room,
                          emitter->shape->name);
    if (emitter->open.at[partition]) {
        ftmr_lane_seal(emitter, partition);
        emitter->combiner.pause_pages -= emitter->combiner.pause_pages != 0;
    }
    size_t capacity = ftmr_max(emitter->page_bytes, FTMR_FRAME_BYTES + room);
    ftmr_piece *piece = emitter->open.at[partition] = ftmr_piece_new(emitter->pager, capacity);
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

/* For ever longer, so that trying again costs little. */
FTMR_FN void ftmr_pause_combining(ftmr_emitter *emitter)
{
    ftmr_combiner *combiner = &emitter->combiner;
    combiner->pause_pages = 16 * FTMR_MIB / emitter->page_bytes << ftmr_min(combiner->pauses++, 8);
    emitter->table.index.capacity = 0;
}

#endif
