/* Logs of blocks. A rank keeps the blocks that it has sent, and another rank those that it has made
 * for itself. If a holder dies, its partitions are put together from these, and at most its own
 * tasks run again. A log is never spilled: it goes when memory is short. */
#ifndef FTMR_STORE_LOG_H
#define FTMR_STORE_LOG_H

#include "store.h"

#define FTMR_MOST_RETAINED_BYTES (64 * FTMR_MIB) /* Or a long loop would fill the budget. */

/* Takes holds on those of a task's blocks that are in the range, or else on the others. */
FTMR_FN void ftmr_log_blocks(ftmr_store *store, ftmr_dataset *dataset, uint32_t task,
                             const ftmr_pieces *blocks, ftmr_range range, bool is_inside)
{
    ftmr_log_of_blocks fresh = {range.first, range.end, is_inside, FTMR_ZERO, FTMR_ZERO},
                       *log = NULL;
    FTMR_EACH (each, dataset->logs)
        if (each->first == range.first && each->end == range.end && each->is_inside == is_inside)
            log = each;
    if (!log) {
        if (!dataset->logs.count)
            FTMR_PUSH(store->status, store->logged, dataset);
        FTMR_PUSH(store->status, dataset->logs, fresh);
        log = &dataset->logs.at[dataset->logs.count - 1];
        ftmr_make_resident(store, dataset);
    }
    if (ftmr_bits_has(&log->tasks, task))
        return;
    ftmr_bits_add(store->status, &log->tasks, task);
    FTMR_EACH (block, *blocks)
        if (((*block)->frame.partition - range.first < range.end - range.first) == is_inside)
            FTMR_PUSH(store->status, log->blocks, ftmr_share(*block));
}

FTMR_FN void ftmr_strike_from_logs(ftmr_pager *pager, ftmr_dataset *dataset, const ftmr_bits *tasks)
{
    FTMR_EACH (log, dataset->logs) {
        size_t kept = 0;
        ftmr_bits_subtract(&log->tasks, tasks);
        FTMR_EACH (block, log->blocks)
            if (ftmr_bits_has(&log->tasks, (*block)->frame.task))
                log->blocks.at[kept++] = *block;
            else
                ftmr_release(pager, *block);
        log->blocks.count = kept;
    }
}

FTMR_FN size_t ftmr_memory_of_logs(const ftmr_dataset *dataset)
{
    size_t bytes = 0;
    FTMR_EACH (log, dataset->logs)
        bytes += sizeof *log + log->tasks.capacity + 2 * ftmr_total_bytes(&log->blocks) +
                 log->blocks.count * sizeof(ftmr_piece);
    return bytes;
}

/* Lets a dataset's logs outlive it, if there is room. */
FTMR_FN void ftmr_retain_logs(ftmr_store *store, ftmr_dataset *dataset)
{
    const size_t bytes = store->retained_bytes + ftmr_memory_of_logs(dataset);
    if (!dataset->logs.count ||
        bytes > ftmr_min(store->pager.budget_bytes / 8, FTMR_MOST_RETAINED_BYTES))
        return;
    dataset->retains_logs = true;
    store->retained_bytes = bytes;
    FTMR_PUSH(store->status, store->retained, dataset);
}

FTMR_FN bool ftmr_is_cramped(const ftmr_pager *pager)
{
    return pager->pool.used_bytes > pager->budget_bytes / 8 * 7;
}

/* The oldest go first. */
FTMR_FN void ftmr_drop_logs_if_cramped(ftmr_store *store)
{
    if (ftmr_is_cramped(&store->pager))
        ftmr_drop_retained_logs(store);
    while (store->first_logged < store->logged.count && ftmr_is_cramped(&store->pager))
        ftmr_drop_logs(&store->pager, store->logged.at[store->first_logged++]);
}

/* Fills in a partition with what a log has of it, and holds on that. False if it has nothing. */
FTMR_FN bool ftmr_read_log(ftmr_status *status, const ftmr_log_of_blocks *log,
                           ftmr_partition *partition)
{
    if ((partition->index - log->first < log->end - log->first) != log->is_inside ||
        !ftmr_bits_any(&log->tasks))
        return false;
    ftmr_bits_merge(status, &partition->tasks, ftmr_view(&log->tasks));
    FTMR_EACH (block, log->blocks)
        if ((*block)->frame.partition == partition->index)
            FTMR_PUSH(status, partition->blocks, ftmr_share(*block));
    return true;
}

#endif
