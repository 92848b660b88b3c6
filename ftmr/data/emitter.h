/* An emitter: lanes, which fill pieces with records. A partition has one, or more if it is large.
 */
#ifndef FTMR_DATA_EMITTER_H
#define FTMR_DATA_EMITTER_H

#include "../base/bits.h"
#include "piece.h"
#include "table.h"

enum { FTMR_SMALL_BATCH = 512, FTMR_WAITING_KEY_BYTES = 128, FTMR_FIRST_PAGE_BYTES = 256 };

#define FTMR_COMBINER_SALT FTMR_SALT_B

typedef struct {
    char *at, *end;
} ftmr_lane;

/* The least keys of all grains but the first, for a sorted dataset. */
typedef struct {
    FTMR_LIST(uint64_t) orders; /* With one more, the greatest possible. */
    FTMR_LIST(ftmr_str) keys;
    ftmr_bytes packed; /* Holds the keys. */
} ftmr_ranges;

/* Which of `lanes` a key goes to. The scales are in units of 2^-16. */
typedef struct {
    uint32_t lanes;
    uint32_t grain_shift,
        lane_shift; /* The logs of the grains in a lane, and the lanes in a partition. */
    uint32_t parts; /* A user's partitioner is taken modulo this. */
    uint64_t hash_scale, part_scale;
    const ftmr_ranges *ranges;
    uint32_t combiner_shift; /* Its table is smaller by 2^this. */
    bool is_version_1;       /* It combines just as that did, or its digests would differ. */
} ftmr_placement;

/* The part of an emitter that a checkpoint in the middle of a task keeps, besides its table. */
typedef struct {
    uint64_t seen;        /* Records that the table has taken since it was last empty or judged, */
    uint64_t misses;      /* and in a combining cache, how many of them found no sum to join. */
    uint64_t limit;       /* Keys or misses at which it is judged; 0 until it is started. */
    uint64_t pause_pages; /* While not 0, records pass the combiner by. */
    uint64_t pauses;
    uint64_t is_lean; /* It does not pay, but stays, small, lest a hot key swamp its holder. */
} ftmr_combiner;

typedef struct ftmr_emitter {
    ftmr_lane *lanes;
    ftmr_placement placement;
    size_t waiting;
    ftmr_combiner combiner;
    ftmr_table table;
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
    ftmr_bits used; /* The lanes that have a page open. All else of them is zero. */
    ftmr_pieces open, sealed;
} ftmr_emitter;

/* Smaller for many lanes, since each may have a page open. */
FTMR_FN size_t ftmr_page_bytes_for(uint32_t lanes)
{
    return ftmr_clamp(8 * FTMR_MIB >> ftmr_log2_up(lanes), 4 * FTMR_KIB, FTMR_PAGE_BYTES);
}

FTMR_FN void ftmr_restart_combining(ftmr_emitter *emitter)
{
    emitter->waiting = 0;
    memset(&emitter->combiner, 0, sizeof emitter->combiner);
    memset(&emitter->table.index, 0, sizeof emitter->table.index);
    emitter->table.index.slots = (char *)emitter; /* Somewhere to prefetch until it is started. */
}

FTMR_FN void ftmr_emitter_start(ftmr_emitter *emitter, ftmr_pager *pager, const ftmr_shape *shape,
                                ftmr_frame frame, ftmr_placement placement)
{
    ftmr_status *status = emitter->table.status = pager->status;
    emitter->pager = pager;
    emitter->shape = shape;
    emitter->frame = frame;
    emitter->placement = placement;
    if (ftmr_rounds(shape)) /* The table's size would show in the sums. */
        emitter->placement.combiner_shift = 0;
    emitter->page_bytes = ftmr_page_bytes_for(placement.lanes);
    ftmr_restart_combining(emitter);
    FTMR_LIST_RESERVE(status, emitter->values,
                      ftmr_combines(shape) ? FTMR_BATCH * shape->value_size : 0);
    if (placement.lanes <= emitter->open.count)
        return;
    free(emitter->lanes);
    free(emitter->open.at);
    emitter->lanes = FTMR_NEW(status, ftmr_lane, placement.lanes);
    emitter->open.at = FTMR_NEW(status, ftmr_piece *, emitter->open.count = placement.lanes);
}

FTMR_FN void ftmr_emitter_free(ftmr_emitter *emitter)
{
    ftmr_table_free(&emitter->table);
    free(emitter->values.at);
    free(emitter->lanes);
    free(emitter->used.at);
    free(emitter->open.at);
    free(emitter->sealed.at);
}

/* ---- Lanes */

FTMR_FN void ftmr_lane_seal(ftmr_emitter *emitter, uint32_t number)
{
    ftmr_piece *piece = emitter->open.at[number];
    ftmr_lane *lane = &emitter->lanes[number];
    piece->frame.size = (size_t)(lane->at - ftmr_payload(piece));
    piece->frame.checksum = ftmr_checksum(&piece->frame, ftmr_payload(piece));
    ftmr_piece_seal(emitter->pager, piece);
    if (emitter->pager->status->code == FTMR_FAILED)
        ftmr_release(emitter->pager, piece);
    else
        FTMR_PUSH(emitter->pager->status, emitter->sealed, piece);
    emitter->open.at[number] = NULL;
    ftmr_bits_remove(&emitter->used, number);
    lane->at = lane->end = NULL;
}

/* A lane's page starts small, since with many lanes most blocks are. It is sealed only where a
 * whole page would be. */
FTMR_FN bool ftmr_lane_turn_page(ftmr_emitter *emitter, uint32_t number, size_t room)
{
    ftmr_lane *lane = &emitter->lanes[number];
    ftmr_piece *former = emitter->open.at[number];
    size_t used = former ? (size_t)(lane->at - ftmr_payload(former)) : 0;
    size_t bytes = FTMR_FRAME_BYTES + room;
    if (room > FTMR_MOST_RECORD_BYTES)
        return FTMR_ERROR(emitter->pager->status,
                          "a record of %zu bytes was emitted to %s; the limit is 1 GiB", room,
                          emitter->shape->name);
    size_t capacity = !former && bytes <= FTMR_FIRST_PAGE_BYTES
                          ? (size_t)FTMR_FIRST_PAGE_BYTES
                          : ftmr_max(emitter->page_bytes, bytes);
    if (former && used + bytes > emitter->page_bytes) {
        ftmr_lane_seal(emitter, number);
        emitter->combiner.pause_pages -= emitter->combiner.pause_pages != 0;
        former = NULL;
        used = 0;
    }
    ftmr_piece *piece = emitter->open.at[number] = ftmr_piece_new(emitter->pager, capacity);
    if (!piece)
        return false;
    if (former)
        memcpy(ftmr_payload(piece), ftmr_payload(former), used);
    ftmr_release(emitter->pager, former);
    ftmr_bits_add(emitter->pager->status, &emitter->used, number);
    piece->frame = emitter->frame;
    piece->frame.partition = number >> emitter->placement.lane_shift;
    piece->frame.lane = number % (1U << emitter->placement.lane_shift);
    lane->at = ftmr_payload(piece) + used;
    lane->end = piece->block.data + capacity;
    return true;
}

FTMR_FN void ftmr_seal_lanes(ftmr_emitter *emitter)
{
    FTMR_EACH_BIT (number, &emitter->used)
        ftmr_lane_seal(emitter, number);
}

/* Among runs of 2^shift grains. */
FTMR_HOT uint32_t ftmr_range_of(const ftmr_ranges *ranges, const ftmr_shape *shape, ftmr_str key,
                                uint32_t shift)
{
    const uint64_t order = shape->key_prefix(key), *orders = ranges->orders.at;
    size_t low = 0;
    for (size_t span = ((ranges->orders.count - 1) >> shift) + 1; span > 1; span -= span / 2)
        low += span / 2 << shift & -(size_t)(orders[low + (span / 2 << shift) - 1] < order);
    low = ftmr_min(low + ((size_t)1 << shift), ranges->orders.count) - 1;
    if (FTMR_LIKELY(orders[low] != order))
        return (uint32_t)(low >> shift);
    for (size_t high = ranges->keys.count; low >> shift < high >> shift;) {
        const size_t middle = ((((low >> shift) + (high >> shift)) / 2 + 1) << shift) - 1;
        if (orders[middle] == order && ftmr_compare_keys(shape, ranges->keys.at[middle], key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)(low >> shift);
}

/* `hash` is used only where the shape has no other way to place keys. */
FTMR_HOT uint32_t ftmr_lane_for(const ftmr_emitter *emitter, const ftmr_shape *shape, uint64_t hash,
                                ftmr_str key)
{
    if (shape->key_prefix)
        return ftmr_range_of(emitter->placement.ranges, shape, key, emitter->placement.grain_shift);
    if (shape->partition)
        return (uint32_t)(shape->partition(key) % emitter->placement.parts *
                              emitter->placement.part_scale >>
                          16);
    return (uint32_t)((hash >> 32) * emitter->placement.hash_scale >> 48);
}

FTMR_HOT void ftmr_put_in_lane(ftmr_emitter *emitter, const ftmr_shape *shape, uint32_t number,
                               ftmr_str key, ftmr_str value)
{
    ftmr_lane *lane = &emitter->lanes[number];
    size_t room = ftmr_item_room(shape->key_size, key) + ftmr_item_room(shape->value_size, value);
    if (FTMR_UNLIKELY(room > (size_t)(lane->end - lane->at)) &&
        !ftmr_lane_turn_page(emitter, number, room))
        return;
    char *at = lane->at;
    FTMR_ASSUME(at);                 /* No record is empty, so a lane without a page has no room. */
    __builtin_prefetch(at + 192, 1); /* Too many streams for the processor to follow unaided. */
    lane->at = ftmr_write_item(ftmr_write_item(at, shape->key_size, key), shape->value_size, value);
}

FTMR_HOT void ftmr_lane_put(ftmr_emitter *emitter, const ftmr_shape *shape, uint64_t hash,
                            ftmr_str key, ftmr_str value)
{
    ftmr_put_in_lane(emitter, shape, ftmr_lane_for(emitter, shape, hash, key), key, value);
}

enum { FTMR_MISSES_FOR_A_HOT_HIT = 32 };

/* Once a combiner does not pay: whether it is to go on lean. */
FTMR_FN bool ftmr_goes_lean(ftmr_emitter *emitter, uint64_t hits, uint64_t misses)
{
    emitter->combiner.is_lean =
        !emitter->placement.is_version_1 && hits >= misses / FTMR_MISSES_FOR_A_HOT_HIT;
    return emitter->combiner.is_lean;
}

/* For ever longer, so that trying again costs little. But how fast pages fill depends on the
 * lanes, so where that would show, a pause lasts to the end of the grain. */
FTMR_FN void ftmr_pause_combining(ftmr_emitter *emitter)
{
    ftmr_combiner *combiner = &emitter->combiner;
    combiner->pause_pages = ftmr_rounds(emitter->shape) && !emitter->placement.is_version_1
                                ? UINT64_MAX
                                : 16 * FTMR_MIB / emitter->page_bytes
                                      << ftmr_min(combiner->pauses++, 8);
    emitter->table.index.capacity = 0;
}

#endif
