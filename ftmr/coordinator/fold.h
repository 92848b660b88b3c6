/* Folding a combined dataset while its stage still runs, so that memory, copies and checkpoints
 * follow the number of keys and not the size of the input. */
#ifndef FTMR_COORDINATOR_FOLD_H
#define FTMR_COORDINATOR_FOLD_H

#include "copies.h"

/* An early fold waits for this much time or this many bytes, so that short stages have none. */
#define FTMR_FOLD_SECONDS 0.25
#define FTMR_FOLD_BYTES (128 * FTMR_MIB)
#define FTMR_FOLD_STEP_BYTES (4 * FTMR_MIB)

FTMR_FN size_t ftmr_fold_step_bytes(const ftmr_pager *pager)
{
    return ftmr_min(FTMR_FOLD_STEP_BYTES, pager->budget_bytes / 2);
}

/* A fold reads the runs again, so the blocks must outweigh them. It pays soonest before a
 * checkpoint, and next where it lets a stage over files be copied as it goes. */
FTMR_FN bool ftmr_fold_pays(const ftmr_coordinator *co, size_t run_bytes, size_t foldable_bytes,
                            bool before_saving)
{
    bool is_cramped = foldable_bytes >= co->store->pager.budget_bytes / 2;
    size_t ratio = before_saving                                              ? 1
                   : ftmr_reads_partitions(co->schedule.stage) && !is_cramped ? 16
                                                                              : 4;
    return foldable_bytes >= ftmr_max(ratio * run_bytes, ftmr_fold_step_bytes(&co->store->pager)) &&
           (before_saving || is_cramped || foldable_bytes >= FTMR_FOLD_BYTES ||
            ftmr_seconds() - co->folded >= FTMR_FOLD_SECONDS);
}

/* Other ranks fold at about the same time. So the logs of tasks that this rank had folded the time
 * before are unlikely to be needed. */
FTMR_FN void ftmr_copy_early_runs(ftmr_coordinator *co, ftmr_dataset *dataset, double now)
{
    ftmr_bits copied = FTMR_ZERO;
    size_t bytes = 0;
    uint32_t folded = UINT32_MAX;
    FTMR_EACH (index, co->members.held) {
        const ftmr_partition *partition = ftmr_partition_of(co->store, dataset, *index);
        bytes += ftmr_total_bytes(&partition->run);
        folded = (uint32_t)ftmr_min(folded, partition->folded);
    }
    if (!ftmr_has_standbys(co) || !co->members.held.count ||
        !co->backend->copies(ftmr_candidate_of(co, dataset->stage, bytes, now - co->copied)))
        return;
    ftmr_copy_runs(co, dataset);
    ftmr_bits_add_below(co->status, &copied, dataset->copied_tasks);
    ftmr_strike_from_logs(&co->store->pager, dataset, &copied);
    free(copied.at);
    dataset->copied_tasks = folded;
    co->copied = now;
}

/* Between tasks. */
FTMR_FN void ftmr_fold_early(ftmr_coordinator *co, bool before_saving)
{
    const ftmr_members *members = &co->members;
    if (co->unfolded_bytes < ftmr_fold_step_bytes(&co->store->pager) && !before_saving)
        return;
    co->unfolded_bytes = 0;
    FTMR_EACH_OUTPUT (dataset, co->schedule.stage) {
        size_t run_bytes = 0, foldable_bytes = 0;
        FTMR_EACH (index, members->held)
            if ((dataset->shape->combine || dataset->shape->most_values) &&
                ftmr_own_index(members, *index) < members->active)
                ftmr_weigh_fold(ftmr_partition_of(co->store, dataset, *index), &run_bytes,
                                &foldable_bytes);
        if (!ftmr_fold_pays(co, run_bytes, foldable_bytes, before_saving))
            continue;
        double started = ftmr_seconds();
        FTMR_EACH (index, members->held)
            if (ftmr_own_index(members, *index) < members->active) {
                ftmr_fold(co->store, dataset, *index);
                ftmr_exchange(&co->round);
            }
        ftmr_copy_early_runs(co, dataset, started);
        co->folded = started + ftmr_record_time(co, FTMR_IN_GROUP, started, 0);
    }
}

#endif
