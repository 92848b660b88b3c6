/* Folding a combined dataset while its stage still runs, so that memory, copies and checkpoints
 * follow the number of keys and not the size of the input. */
#ifndef FTMR_TASK_FOLD_H
#define FTMR_TASK_FOLD_H

#include "../round/round.h"

/* An early fold waits for this much time or this many bytes, so that short stages have none. */
#define FTMR_FOLD_SECONDS 0.25
#define FTMR_FOLD_BYTES (128 * FTMR_MIB)
#define FTMR_FOLD_STEP_BYTES (4 * FTMR_MIB)

/* A fold reads the runs again, so the blocks must outweigh them. It pays soonest before a
 * checkpoint, and next where it lets a stage over files be copied as it goes. */
FTMR_FN bool ftmr_fold_pays(const ftmr_stage *stage, size_t run_bytes, size_t foldable_bytes,
                            bool before_saving)
{
    const ftmr_job *job = stage->job;
    bool is_cramped = foldable_bytes >= job->store.budget_bytes / 2;
    size_t ratio = before_saving ? 1 : ftmr_reads_partitions(stage) && !is_cramped ? 16 : 4;
    return foldable_bytes >= ftmr_max(ratio * run_bytes, FTMR_FOLD_STEP_BYTES) &&
           (before_saving || is_cramped || foldable_bytes >= FTMR_FOLD_BYTES ||
            ftmr_seconds() - job->schedule.folded >= FTMR_FOLD_SECONDS);
}

/* Between tasks, since it needs the combiner's table. */
FTMR_FN void ftmr_fold_early(ftmr_stage *stage, bool before_saving)
{
    ftmr_job *job = stage->job;
    if (job->schedule.unfolded_bytes < FTMR_FOLD_STEP_BYTES && !before_saving)
        return;
    job->schedule.unfolded_bytes = 0;
    for (unsigned side = 0; side < FTMR_SIDES && stage->outputs[side]; side++) {
        ftmr_dataset *dataset = stage->outputs[side];
        size_t run_bytes = 0, foldable_bytes = 0;
        FTMR_EACH (index, job->held)
            if (dataset->shape->combine && ftmr_own_index(job, *index) < job->active)
                ftmr_weigh_fold(ftmr_partition_of(dataset, *index), &run_bytes, &foldable_bytes);
        if (!ftmr_fold_pays(stage, run_bytes, foldable_bytes, before_saving))
            continue;
        double started = ftmr_seconds();
        FTMR_EACH (index, job->held)
            if (ftmr_own_index(job, *index) < job->active) {
                ftmr_fold(dataset, *index);
                ftmr_exchange(job);
            }
        ftmr_make_copies(job);
        job->schedule.folded = started + ftmr_book(job, FTMR_IN_GROUP, started, 0);
    }
}

#endif
