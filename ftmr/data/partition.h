/* What one rank holds of one partition: a run made of the first tasks' records, and the blocks of
 * later tasks as they came. Copies from any source merge into it, in any order. */
#ifndef FTMR_DATA_PARTITION_H
#define FTMR_DATA_PARTITION_H

#include "../base/bits.h"
#include "lanes.h"

typedef struct {
    uint32_t index;
    uint32_t folded; /* The run stands for the tasks below this. */
    ftmr_size size;  /* Of the run. */
    ftmr_pieces run;
    ftmr_bits tasks; /* The others that are here, though they emitted nothing. */
    ftmr_pieces blocks;

    /* How much of it is elsewhere too. */
    int copied_to; /* The rank, plus one, that was sent the run as it stands. */
    uint32_t saved_folded;
    ftmr_bits saved_tasks;
} ftmr_partition;

FTMR_FN void ftmr_partition_free(ftmr_pager *pager, ftmr_partition *partition)
{
    ftmr_release_all(pager, &partition->run);
    ftmr_release_all(pager, &partition->blocks);
    free(partition->tasks.at);
    free(partition->saved_tasks.at);
}

FTMR_FN bool ftmr_has_task(const ftmr_partition *partition, uint32_t task)
{
    return task < partition->folded || ftmr_bits_has(&partition->tasks, task);
}

FTMR_FN bool ftmr_is_saved(const ftmr_partition *partition)
{
    return partition->folded == partition->saved_folded &&
           ftmr_bits_count(&partition->tasks) == ftmr_bits_count(&partition->saved_tasks);
}

FTMR_FN void ftmr_note_saved(ftmr_status *status, ftmr_partition *partition)
{
    partition->saved_folded = partition->folded;
    partition->saved_tasks.count = 0;
    ftmr_bits_merge(status, &partition->saved_tasks, ftmr_view(&partition->tasks));
}

/* The first task that is not here. */
FTMR_FN uint32_t ftmr_first_gap(const ftmr_partition *partition)
{
    return ftmr_bits_next_absent(&partition->tasks, partition->folded);
}

/* Moves the blocks of the tasks below `end` to `taken`. */
FTMR_FN void ftmr_take_blocks(ftmr_status *status, ftmr_partition *partition, uint32_t end,
                              ftmr_pieces *taken)
{
    size_t kept = 0;
    FTMR_EACH (block, partition->blocks)
        if ((*block)->frame.task < end)
            FTMR_PUSH(status, *taken, *block);
        else
            partition->blocks.at[kept++] = *block;
    partition->blocks.count = kept;
}

/* Takes into the run every block before the first gap among a stage's `tasks`. */
FTMR_FN void ftmr_partition_fold(ftmr_grouper *grouper, ftmr_frame frame, ftmr_partition *partition,
                                 uint32_t tasks)
{
    ftmr_pieces taken = FTMR_ZERO;
    partition->folded = ftmr_first_gap(partition);
    partition->copied_to = 0;
    ftmr_take_blocks(grouper->pager->status, partition, partition->folded, &taken);
    if (ftmr_bits_next(&partition->tasks, partition->folded) == FTMR_NO_BIT)
        FTMR_LIST_FREE(partition->tasks);
    if (taken.count)
        partition->size =
            ftmr_group_blocks(grouper, frame, &partition->run, taken, partition->folded == tasks);
    free(taken.at);
}

/* Adds up what a fold would have to read again, and what it would take in. */
FTMR_FN void ftmr_weigh_fold(const ftmr_partition *partition, size_t *run_bytes,
                             size_t *foldable_bytes)
{
    uint32_t gap = ftmr_first_gap(partition);
    *run_bytes += ftmr_total_bytes(&partition->run);
    FTMR_EACH (block, partition->blocks)
        *foldable_bytes += (*block)->frame.task < gap ? (*block)->frame.size : 0;
}

/* Of the keys and values in a run, however they are cut into segments and pieces. */
FTMR_FN ftmr_digest ftmr_digest_run(ftmr_pager *pager, const ftmr_shape *shape,
                                    const ftmr_pieces *run)
{
    const size_t step = 64 * FTMR_KIB;
    ftmr_digest digest = FTMR_ZERO;
    ftmr_bytes held = FTMR_ZERO;
    ftmr_head head = ftmr_head_of(pager, run);
    for (bool starts = true; !head.done && ftmr_head_next_any_segment(pager, shape, &head);
         starts = !head.now.later) {
        ftmr_segment now = head.now;
        FTMR_LIST_RESERVE(pager->status, held, held.count + now.key.size + now.values.size + 64);
        char *at = held.at + held.count;
        if (starts)
            at = ftmr_write_varint(ftmr_write_item(at, FTMR_VARIABLE, now.key),
                                   now.count + now.later);
        held.count = (size_t)(ftmr_copy_loosely(at, now.values) - held.at);
        size_t used = 0;
        for (; used + step <= held.count; used += step)
            digest = ftmr_digest_add(digest, held.at + used, step);
        if (used)
            memmove(held.at, held.at + used, held.count -= used);
    }
    digest = ftmr_digest_add(digest, held.at, held.count);
    free(held.at);
    return digest;
}

/* ---- Copies. A copy is some pieces, and a summary of what they amount to. */

/* Adds to `pieces` and `summary` all of the partition, or only the blocks of tasks not in `known`.
 */
FTMR_FN void ftmr_partition_describe(ftmr_status *status, const ftmr_partition *partition,
                                     const ftmr_bits *known, ftmr_pieces *pieces,
                                     ftmr_bytes *summary)
{
    ftmr_bits tasks = FTMR_ZERO, folded = FTMR_ZERO;
    ftmr_bits_merge(status, &tasks, ftmr_view(&partition->tasks));
    ftmr_bits_add_below(status, &folded, tasks.count ? partition->folded : 0);
    ftmr_bits_subtract(&tasks, &folded);
    free(folded.at);
    if (known)
        ftmr_bits_subtract(&tasks, known);
    for (size_t i = 0; !known && i < partition->run.count; i++)
        FTMR_PUSH(status, *pieces, partition->run.at[i]);
    FTMR_EACH (block, partition->blocks)
        if (ftmr_bits_has(&tasks, (*block)->frame.task))
            FTMR_PUSH(status, *pieces, *block);
    ftmr_pack_number(status, summary, pieces->count);
    ftmr_pack_number(status, summary, known ? 0 : partition->folded);
    ftmr_pack_number(status, summary, partition->size.records);
    ftmr_pack_bytes(status, summary, tasks.at, tasks.count);
    ftmr_pack_number(status, summary, partition->size.bytes);
    free(tasks.at);
}

/* Takes what is new from a copy, and releases the rest. A copy with a piece missing is ignored. */
FTMR_FN void ftmr_partition_merge(ftmr_pager *pager, ftmr_partition *partition, ftmr_pieces *pieces,
                                  ftmr_str summary)
{
    if (ftmr_unpack_number(&summary) != pieces->count) {
        ftmr_release_all(pager, pieces);
        return;
    }
    uint32_t folded = (uint32_t)ftmr_unpack_number(&summary);
    uint64_t records = ftmr_unpack_number(&summary);
    ftmr_str tasks = ftmr_unpack_bytes(&summary);
    bool newer_run = folded > partition->folded;
    if (newer_run) {
        ftmr_take_blocks(pager->status, partition, folded, &partition->run);
        ftmr_release_all(pager, &partition->run);
        partition->folded = folded;
        partition->size.records = records;
        partition->size.bytes = ftmr_unpack_number(&summary);
        partition->copied_to = 0;
    }
    FTMR_EACH (piece, *pieces) {
        bool in_run = (*piece)->frame.kind == FTMR_FRAME_GROUPS;
        if (in_run && newer_run)
            FTMR_PUSH(pager->status, partition->run, *piece);
        else if (!in_run && !ftmr_has_task(partition, (*piece)->frame.task))
            FTMR_PUSH(pager->status, partition->blocks, *piece);
        else
            ftmr_release(pager, *piece);
    }
    pieces->count = 0;
    ftmr_bits_merge(pager->status, &partition->tasks, tasks);
}

#endif
