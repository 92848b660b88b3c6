/* The store: the partitions that this rank holds, in memory or spilled. It knows nothing of other
 * ranks; checkpoint/ saves what it holds. */
#ifndef FTMR_STORE_STORE_H
#define FTMR_STORE_STORE_H

#include "../job/ledger.h"

typedef struct {
    ftmr_status *status;
    const ftmr_lineage *lineage;
    ftmr_pager pager;
    ftmr_grouper grouper;
    ftmr_datasets resident, unheld; /* The latter are those of the former that nobody holds. */
    ftmr_datasets logged;           /* In the order in which they got logs, */
    size_t first_logged;            /* which those before this have lost. */
    FTMR_LIST(ftmr_stage *) unarchived;
    ftmr_datasets retained; /* Those whose logs outlive them, */
    size_t retained_bytes;  /* and the memory that takes. */
    ftmr_pieces arrivals;   /* Blocks of tasks that are not committed yet. */
    bool is_loading; /* The copies that come are from checkpoint files, and so need no saving. */
    bool checksums_runs; /* So that damage shows when they change hands. */
} ftmr_store;

FTMR_FN void ftmr_store_init(ftmr_store *store, const ftmr_lineage *lineage)
{
    store->status = lineage->status;
    store->lineage = lineage;
    ftmr_pager_init(&store->pager, store->status);
    ftmr_grouper_init(&store->grouper, &store->pager);
}

/* Where a partition is among those that are here, or would be. */
FTMR_FN size_t ftmr_place_of_partition(const ftmr_dataset *dataset, uint32_t index)
{
    size_t low = 0;
    for (size_t high = dataset->partitions.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (dataset->partitions.at[middle]->index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* NULL if nothing of it is here. */
FTMR_FN ftmr_partition *ftmr_find_partition(const ftmr_dataset *dataset, uint32_t index)
{
    size_t place = ftmr_place_of_partition(dataset, index);
    return place < dataset->partitions.count && dataset->partitions.at[place]->index == index
               ? dataset->partitions.at[place]
               : NULL;
}

/* Such a partition is complete on every rank, so it is never sent. */
FTMR_FN bool ftmr_is_known_empty(const ftmr_dataset *dataset, uint32_t index)
{
    return dataset->is_surveyed && !ftmr_bits_has(&dataset->filled, index);
}

/* Call when a dataset may have lost its last hold. */
FTMR_FN void ftmr_note_holds(ftmr_store *store, ftmr_dataset *dataset)
{
    if (dataset->holds || !dataset->is_resident || dataset->is_unheld)
        return;
    dataset->is_unheld = true;
    FTMR_PUSH(store->status, store->unheld, dataset);
}

FTMR_FN void ftmr_make_resident(ftmr_store *store, ftmr_dataset *dataset)
{
    if (dataset->is_resident)
        return;
    dataset->is_resident = true;
    dataset->place = store->resident.count;
    FTMR_PUSH(store->status, store->resident, dataset);
    ftmr_note_holds(store, dataset);
}

FTMR_FN ftmr_partition *ftmr_partition_of(ftmr_store *store, ftmr_dataset *dataset, uint32_t index)
{
    ftmr_partition *partition = ftmr_find_partition(dataset, index);
    FTMR_ASSERT(index < store->lineage->layout.partitions && dataset->origin == FTMR_FROM_STAGE);
    if (!partition) {
        const size_t place = ftmr_place_of_partition(dataset, index),
                     later = dataset->partitions.count - place;
        (partition = FTMR_NEW(store->status, ftmr_partition, 1))->index = index;
        FTMR_PUSH(store->status, dataset->partitions, partition);
        memmove(dataset->partitions.at + place + 1, dataset->partitions.at + place,
                later * sizeof(void *));
        dataset->partitions.at[place] = partition;
        ftmr_make_resident(store, dataset);
    }
    if (ftmr_is_known_empty(dataset, index))
        partition->folded = dataset->stage->tasks;
    return partition;
}

FTMR_FN bool ftmr_is_complete(const ftmr_dataset *dataset, const ftmr_partition *partition)
{
    return ftmr_first_gap(partition) >= dataset->stage->tasks;
}

/* Takes over the hold on a block, and keeps it unless its partition has that task already. */
FTMR_FN void ftmr_add_block(ftmr_store *store, const ftmr_stage *stage, ftmr_piece *block)
{
    const ftmr_frame *frame = &block->frame;
    FTMR_ASSERT(frame->kind == FTMR_FRAME_RECORDS && frame->dataset / FTMR_SIDES == stage->id);
    ftmr_partition *partition =
        ftmr_partition_of(store, stage->outputs[frame->dataset % FTMR_SIDES], frame->partition);
    if (ftmr_has_task(partition, frame->task))
        ftmr_release(&store->pager, block);
    else
        FTMR_PUSH(store->status, partition->blocks, block);
}

/* Groups into a partition's run all the blocks that come next in the order of tasks. */
FTMR_FN const ftmr_partition *ftmr_fold(ftmr_store *store, ftmr_dataset *dataset, uint32_t index)
{
    ftmr_partition *partition = ftmr_partition_of(store, dataset, index);
    if (ftmr_first_gap(partition) == partition->folded)
        return partition;
    store->grouper.shape = dataset->shape;
    store->grouper.group_in_order = dataset->stage->call.group_in_order;
    store->grouper.hash_scale =
        ftmr_placement_in(dataset->layout, dataset->lane_shift, NULL).hash_scale;
    ftmr_partition_fold(&store->grouper, ftmr_frame_of(FTMR_FRAME_GROUPS, dataset->id, 0, index),
                        partition, dataset->stage->tasks);
    FTMR_ASSERT(partition->folded <= dataset->stage->tasks);
    FTMR_ASSERT(partition->folded < dataset->stage->tasks || !partition->blocks.count);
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

/* Keeps the partitions for which `keeps` says so; none if it is NULL. */
FTMR_FN void ftmr_filter_partitions(ftmr_pager *pager, ftmr_dataset *dataset,
                                    bool (*keeps)(const void *, const ftmr_dataset *,
                                                  ftmr_partition *),
                                    const void *context)
{
    size_t kept = 0;
    FTMR_EACH (partition, dataset->partitions)
        if (keeps && keeps(context, dataset, *partition)) {
            dataset->partitions.at[kept++] = *partition;
        } else {
            ftmr_partition_free(pager, *partition);
            free(*partition);
        }
    if (!(dataset->partitions.count = kept))
        FTMR_LIST_FREE(dataset->partitions);
}

FTMR_FN void ftmr_drop_logs(ftmr_pager *pager, ftmr_dataset *dataset)
{
    FTMR_EACH (log, dataset->logs) {
        ftmr_release_all(pager, &log->blocks);
        free(log->tasks.at);
    }
    FTMR_LIST_FREE(dataset->logs);
}

FTMR_FN void ftmr_clear_dataset(ftmr_store *store, ftmr_dataset *dataset)
{
    ftmr_filter_partitions(&store->pager, dataset, NULL, NULL);
    ftmr_drop_logs(&store->pager, dataset);
}

FTMR_FN void ftmr_drop_retained_logs(ftmr_store *store)
{
    FTMR_EACH (dataset, store->retained) {
        ftmr_drop_logs(&store->pager, *dataset);
        (*dataset)->retains_logs = false;
    }
    FTMR_LIST_FREE(store->retained);
    store->retained_bytes = 0;
}

/* Frees the data of datasets that nobody holds, unless a stage from `next_stage` on needs them. */
FTMR_FN void ftmr_sweep(ftmr_store *store, uint32_t next_stage)
{
    size_t kept = 0;
    FTMR_EACH (each, store->unheld) {
        ftmr_dataset *dataset = *each;
        const bool is_source = dataset->is_copied || ftmr_is_from_arrays(dataset->stage);
        if ((dataset->dependants && is_source) || dataset->needed_until >= next_stage) {
            store->unheld.at[kept++] = dataset;
            continue;
        }
        ftmr_filter_partitions(&store->pager, dataset, NULL, NULL);
        if (!dataset->retains_logs)
            ftmr_drop_logs(&store->pager, dataset);
        ftmr_release_all(&store->pager, &dataset->to_save);
        ftmr_dataset *last = store->resident.at[--store->resident.count];
        store->resident.at[last->place = dataset->place] = last;
        dataset->is_resident = dataset->is_unheld = false;
        dataset->whole_epoch = dataset->copied_epoch = 0;
    }
    store->unheld.count = kept;
}

/* After a failed write, nothing may be taken for saved. */
FTMR_FN void ftmr_forget_saves(ftmr_store *store)
{
    FTMR_EACH (dataset, store->resident)
        FTMR_EACH (partition, (*dataset)->partitions)
            (*partition)->saved_tasks.count = (*partition)->saved_folded = 0;
}

/* Last, since all pieces are the pager's. */
FTMR_FN void ftmr_store_free(ftmr_store *store)
{
    FTMR_EACH (dataset, store->resident) {
        (*dataset)->holds = (*dataset)->dependants = 0;
        ftmr_note_holds(store, *dataset);
    }
    ftmr_sweep(store, UINT32_MAX);
    ftmr_drop_retained_logs(store);
    FTMR_EACH (stage, store->lineage->stages)
        ftmr_release(&store->pager, (*stage)->archive);
    void *lists[] = {store->resident.at, store->unheld.at, store->logged.at, store->unarchived.at};
    FTMR_FREE_ALL(lists);
    ftmr_grouper_free(&store->grouper);
    ftmr_pager_free(&store->pager);
}

#endif
