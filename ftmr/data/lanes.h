/* Grouping a partition lane by lane, so that each fits the processor's cache. A stage's output is
 * not known in advance, so a lane that turns out large is split here, by its holder. No byte
 * depends on whether it is. */
#ifndef FTMR_DATA_LANES_H
#define FTMR_DATA_LANES_H

#include "grouping.h"

#define FTMR_LANE_BYTES (256 * FTMR_KIB) /* What a split aims at. */
enum { FTMR_LEAST_SPLIT_LANES = 8, FTMR_MOST_SPLIT_LANES = 256 };

/* The body of a shape's `split`. It goes by the bits of the hash after those that chose the lane.
 */
FTMR_HOT void ftmr_split_piece(ftmr_grouper *grouper, const ftmr_shape *shape,
                               const ftmr_piece *piece)
{
    ftmr_emitter *splitter = &grouper->splitter;
    const bool has_sums = shape->combine && piece->frame.kind == FTMR_FRAME_GROUPS;
    const uint64_t scale = (shape->partition ? 1 << 16 : grouper->hash_scale) << 16;
    const unsigned shift = 64 - splitter->placement.lane_shift;
    const char *at = ftmr_payload(piece);
    for (const char *end = has_sums ? ftmr_marks_of(piece).data : at + piece->frame.size;
         !shape->key_prefix && at < end;) {
        const ftmr_str key = ftmr_read_item(&at, shape->key_size);
        at += has_sums;
        ftmr_put_in_lane(splitter, shape,
                         (uint32_t)((ftmr_key_of(shape, key).hash >> 32) * scale >> shift), key,
                         ftmr_read_item(&at, shape->value_size));
    }
}

/* Puts blocks in the order of their lanes, and then of their tasks; otherwise they stay as they
 * are. */
FTMR_FN void ftmr_sort_blocks(ftmr_status *status, ftmr_pieces *blocks)
{
    ftmr_entry *entries = FTMR_NEW(status, ftmr_entry, 2 * blocks->count);
    for (size_t i = 0; i < blocks->count; i++) {
        entries[i].order = blocks->at[i]->frame.lane << 32 | blocks->at[i]->frame.task;
        entries[i].item = (const char *)blocks->at[i];
    }
    ftmr_sort_by_order(entries, entries + blocks->count, blocks->count);
    for (size_t i = 0; i < blocks->count; i++)
        blocks->at[i] = (ftmr_piece *)(void *)entries[i].item;
    free(entries);
}

/* Takes off `blocks` the first, which are of `lane`. */
FTMR_FN ftmr_pieces ftmr_take_lane(ftmr_pieces *blocks, uint64_t lane)
{
    ftmr_pieces taken = {blocks->at, 0, 0};
    for (; blocks->count && blocks->at[0]->frame.lane == lane; blocks->count--, blocks->at++)
        taken.count++;
    return taken;
}

FTMR_FN void ftmr_move_pieces(ftmr_status *status, ftmr_pieces *to, ftmr_pieces *from)
{
    FTMR_EACH (piece, *from)
        FTMR_PUSH(status, *to, *piece);
    FTMR_LIST_FREE(*from);
}

/* The log of the lanes to split one into. The lane before it tells whether keys are many. */
FTMR_FN unsigned ftmr_choose_split(const ftmr_grouper *grouper, const ftmr_pieces *run,
                                   const ftmr_pieces *blocks)
{
    const ftmr_shape *shape = grouper->shape;
    const size_t wanted = ftmr_min(FTMR_LANE_BYTES, grouper->work_bytes / 4) + 1;
    const size_t lanes = (ftmr_total_bytes(run) + ftmr_total_bytes(blocks)) / wanted;
    const size_t most = ftmr_clamp(grouper->pager->budget_bytes / 4 / FTMR_MERGE_PAGE_BYTES, 1,
                                   FTMR_MOST_SPLIT_LANES);
    if (lanes < FTMR_LEAST_SPLIT_LANES || grouper->lane_keys < wanted / 4 || shape->key_prefix ||
        grouper->group_in_order || (run->count && !shape->combine))
        return 0;
    return ftmr_log2_up(ftmr_min(lanes, most / 2 + 1));
}

/* As ftmr_group_records. Earlier sums are split first, and so stay on the left. */
FTMR_FN ftmr_size ftmr_group_lane(ftmr_grouper *grouper, ftmr_frame frame, ftmr_pieces *run,
                                  ftmr_pieces blocks)
{
    ftmr_pager *pager = grouper->pager;
    ftmr_emitter *splitter = &grouper->splitter;
    const ftmr_shape *shape = grouper->shape;
    ftmr_placement placement = FTMR_ZERO;
    ftmr_size size = {0, 0};
    placement.lanes = 1U << (placement.lane_shift = ftmr_choose_split(grouper, run, &blocks));
    grouper->lane_keys = 0;
    if (!placement.lane_shift)
        return ftmr_group_records(grouper, shape, frame, run, blocks.at, blocks.count);
    ftmr_emitter_start(splitter, pager, shape, ftmr_frame_of(FTMR_FRAME_RECORDS, 0, 0, 0),
                       placement);
    splitter->page_bytes = FTMR_MERGE_PAGE_BYTES;
    for (size_t i = 0; i < run->count + blocks.count; i++) {
        ftmr_piece *piece = i < run->count ? run->at[i] : blocks.at[i - run->count];
        if (ftmr_pin(pager, piece)) {
            shape->split(grouper, piece);
            ftmr_unpin(pager, piece);
        }
        ftmr_release(pager, piece);
    }
    run->count = 0;
    ftmr_seal_lanes(splitter);
    ftmr_sort_blocks(pager->status, &splitter->sealed);
    for (ftmr_pieces rest = splitter->sealed; rest.count;) {
        ftmr_pieces made = FTMR_ZERO, lane = ftmr_take_lane(&rest, rest.at[0]->frame.lane);
        ftmr_add_size(&size, ftmr_group_records(grouper, shape, frame, &made, lane.at, lane.count));
        ftmr_move_pieces(pager->status, run, &made);
    }
    splitter->sealed.count = 0;
    return size;
}

FTMR_FN ftmr_size ftmr_measure_run(ftmr_pager *pager, const ftmr_shape *shape,
                                   const ftmr_pieces *run)
{
    ftmr_size size = {0, 0};
    for (ftmr_head head = ftmr_head_of(pager, run);
         !head.done && ftmr_head_next_any_segment(pager, shape, &head);)
        ftmr_add_size(&size, ftmr_size_of_segment(head.now));
    return size;
}

/* Adds blocks to `*run`, takes over the holds on them, and returns the run's size. If no more will
 * come, small lanes can be grouped as one. */
FTMR_FN ftmr_size ftmr_group_blocks(ftmr_grouper *grouper, ftmr_frame frame, ftmr_pieces *run,
                                    ftmr_pieces blocks, bool are_last)
{
    ftmr_status *status = grouper->pager->status;
    const ftmr_pieces former = *run;
    ftmr_size size = {0, 0};
    ftmr_sort_blocks(status, &blocks);
    if (grouper->dataset != frame.dataset + 1)
        grouper->lane_keys = SIZE_MAX;
    grouper->dataset = frame.dataset + 1;
    if (are_last && !former.count && ftmr_total_bytes(&blocks) < 2 * FTMR_LANE_BYTES)
        return ftmr_group_records(grouper, grouper->shape, frame, run, blocks.at, blocks.count);
    memset(run, 0, sizeof *run);
    for (size_t next = 0; blocks.count || next < former.count;) {
        ftmr_pieces made = FTMR_ZERO;
        frame.task =
            (uint32_t)ftmr_min(blocks.count ? blocks.at[0]->frame.lane : UINT32_MAX,
                               next < former.count ? former.at[next]->frame.task : UINT32_MAX);
        for (; next < former.count && former.at[next]->frame.task == frame.task; next++)
            FTMR_PUSH(status, made, former.at[next]);
        const ftmr_pieces lane = ftmr_take_lane(&blocks, frame.task);
        ftmr_add_size(&size, lane.count ? ftmr_group_lane(grouper, frame, &made, lane)
                                        : ftmr_measure_run(grouper->pager, grouper->shape, &made));
        ftmr_move_pieces(status, run, &made);
    }
    free(former.at);
    return size;
}

#endif
