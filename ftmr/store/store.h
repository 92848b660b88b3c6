/* The store: the partitions that this rank holds, in memory or spilled. It knows nothing of other
 * ranks; checkpoint/ saves what it holds. */
#ifndef FTMR_STORE_STORE_H
#define FTMR_STORE_STORE_H

#include "../job/result.h"

typedef struct {
    ftmr_status *status;
    const ftmr_lineage *lineage;
    ftmr_pager pager;
    ftmr_grouper grouper;
    ftmr_datasets resident;
    bool checksums_runs; /* So that damage shows when they change hands. */
} ftmr_store;

FTMR_FN void ftmr_store_init(ftmr_store *store, const ftmr_lineage *lineage)
{
    store->status = lineage->status;
    store->lineage = lineage;
    ftmr_pager_init(&store->pager, store->status);
    ftmr_grouper_init(&store->grouper, &store->pager);
}

FTMR_FN ftmr_partition *ftmr_partition_of(ftmr_store *store, ftmr_dataset *dataset, uint32_t index)
{
    FTMR_ASSERT(index < store->lineage->partitions && dataset->origin == FTMR_FROM_STAGE);
    if (!dataset->partitions) {
        dataset->partitions = FTMR_NEW(store->status, ftmr_partition, store->lineage->partitions);
        FTMR_PUSH(store->status, store->resident, dataset);
    }
    return &dataset->partitions[index];
}

FTMR_FN bool ftmr_is_complete(const ftmr_dataset *dataset, const ftmr_partition *partition)
{
    return ftmr_first_gap(partition) >= dataset->stage->tasks;
}

/* Takes holds on a task's blocks, unless their partitions have that task already. */
FTMR_FN void ftmr_add_blocks(ftmr_store *store, const ftmr_stage *stage, uint32_t task,
                             const ftmr_pieces *blocks)
{
    FTMR_EACH (block, *blocks) {
        const ftmr_frame *frame = &(*block)->frame;
        FTMR_ASSERT(frame->kind == FTMR_FRAME_RECORDS && frame->task == task);
        FTMR_ASSERT(frame->dataset / FTMR_SIDES == stage->id);
        ftmr_partition *partition =
            ftmr_partition_of(store, stage->outputs[frame->dataset % FTMR_SIDES], frame->partition);
        if (!ftmr_bits_has(&partition->tasks, task))
            FTMR_PUSH(store->status, partition->blocks, ftmr_share(*block));
    }
}

/* Groups into a partition's run all the blocks that come next in the order of tasks. */
FTMR_FN const ftmr_partition *ftmr_fold(ftmr_store *store, ftmr_dataset *dataset, uint32_t index)
{
    ftmr_partition *partition = ftmr_partition_of(store, dataset, index);
    if (ftmr_first_gap(partition) == partition->folded)
        return partition;
    ftmr_partition_fold(&store->grouper, dataset->shape,
                        ftmr_frame_of(FTMR_FRAME_GROUPS, dataset->id, 0, index), partition);
    FTMR_ASSERT(partition->folded <= dataset->stage->tasks);
    FTMR_ASSERT(partition->folded < dataset->stage->tasks || !partition->blocks.count);
    dataset->copied_epoch = 0;
    FTMR_EACH (each, partition->run) {
        ftmr_piece *piece = *each;
        if (store->checksums_runs && piece->spill_offset == FTMR_NOT_SPILLED &&
            ftmr_pin(&store->pager, piece)) {
            piece->frame.checksum = ftmr_checksum(&piece->frame, ftmr_payload(piece));
            ftmr_piece_seal(&store->pager, piece);
        }
    }
    return partition;
}

/* ---- Letting go */

FTMR_FN void ftmr_clear_dataset(ftmr_store *store, ftmr_dataset *dataset)
{
    for (uint32_t index = 0; dataset->partitions && index < store->lineage->partitions; index++)
        ftmr_partition_clear(&store->pager, &dataset->partitions[index]);
}

/* Frees the data of datasets that nobody holds, unless a stage from `next_stage` on needs them. */
FTMR_FN void ftmr_sweep(ftmr_store *store, uint32_t next_stage)
{
    size_t kept = 0;
    FTMR_EACH (each, store->resident) {
        ftmr_dataset *dataset = *each;
        if (dataset->holds || dataset->dependants || dataset->needed_until >= next_stage) {
            store->resident.at[kept++] = dataset;
            continue;
        }
        ftmr_clear_dataset(store, dataset);
        ftmr_release_all(&store->pager, &dataset->to_save);
        free(dataset->partitions);
        dataset->partitions = NULL;
        dataset->whole_epoch = dataset->copied_epoch = 0;
    }
    store->resident.count = kept;
}

/* After a failed write, nothing may be taken for saved. */
FTMR_FN void ftmr_forget_saves(ftmr_store *store)
{
    FTMR_EACH (dataset, store->resident)
        for (uint32_t index = 0; index < store->lineage->partitions; index++) {
            (*dataset)->partitions[index].saved_folded = 0;
            (*dataset)->partitions[index].saved_tasks.count = 0;
        }
}

/* Last, since all pieces are the pager's. */
FTMR_FN void ftmr_store_free(ftmr_store *store)
{
    FTMR_EACH (dataset, store->resident)
        (*dataset)->holds = (*dataset)->dependants = 0;
    ftmr_sweep(store, UINT32_MAX);
    free(store->resident.at);
    ftmr_grouper_free(&store->grouper);
    ftmr_pager_free(&store->pager);
}

#endif
