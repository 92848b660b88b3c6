/* Dropping a dataset, counting it, and going through its records as bytes. These need no callback,
 * so one copy of each serves all types. */
#ifndef FTMR_DRIVER_OPERATIONS_H
#define FTMR_DRIVER_OPERATIONS_H

#include "stage.h"

FTMR_FN void ftmr_drop_dataset(ftmr_dataset *dataset)
{
    ftmr_job *job = dataset->job;
    if (dataset->dropped || !ftmr_ok(job))
        return;
    dataset->dropped = true;
    FTMR_EACH (member, dataset->members)
        if (!--(*member)->holds)
            (*member)->unheld_at = (uint32_t)job->lineage.stages.count;
    /* In a replay, what was made from it may not exist yet; the next stage that runs will sweep. */
    if (!job->checkpoints.journal.to_replay.size)
        ftmr_sweep(&job->store, UINT32_MAX);
}

FTMR_FN double ftmr_total_in(const ftmr_stage *stage, size_t slot)
{
    return ftmr_real_of_bits(ftmr_amount_in(&stage->result.totals, slot));
}

FTMR_FN uint64_t ftmr_tally_in(const ftmr_stage *stage, size_t slot)
{
    return ftmr_amount_in(&stage->result.tallies, slot);
}

FTMR_FN ftmr_call ftmr_call_on(const char *name, void (*run)(ftmr_task *task), ftmr_dataset *input)
{
    ftmr_call call = FTMR_ZERO;
    call.name = name;
    call.run = run;
    call.inputs[0] = input;
    return call;
}

typedef void (*ftmr_visit_record)(const void *task, ftmr_record record, ftmr_visit unused);

/* Each record of the task's partition of each input, as bytes. */
FTMR_OUTLINE void ftmr_each_stored_record(ftmr_task *task, ftmr_visit_record visit)
{
    ftmr_dataset *const *inputs = task->stage->call.inputs;
    for (unsigned side = 0; side < FTMR_SIDES && inputs[side]; side++)
        ftmr_each_record_of(task, side, inputs[side]->shape, visit, &task, NULL);
}

FTMR_INLINE ftmr_task *ftmr_task_in(const void *context) { return *(ftmr_task *const *)context; }

FTMR_FN void ftmr_count_record(const void *context, ftmr_record record, ftmr_visit unused)
{
    (void)record, (void)unused;
    ftmr_add_tally(ftmr_task_in(context), 0, 1);
}

FTMR_FN void ftmr_count_task(ftmr_task *task) { ftmr_each_stored_record(task, ftmr_count_record); }

FTMR_FN uint64_t ftmr_count_by_reading(ftmr_dataset *dataset)
{
    ftmr_call call = ftmr_call_on("ftmr_count", ftmr_count_task, dataset);
    return ftmr_tally_in(ftmr_run_call(&call), 0);
}

/* Every rank knows it already. Only a journal of version 1 has a stage here, after a union. */
FTMR_FN uint64_t ftmr_count_records(ftmr_dataset *dataset)
{
    if (!ftmr_ok(dataset->job))
        return 0;
    return dataset->is_uncounted ? ftmr_count_by_reading(dataset)
                                 : dataset->records - dataset->repeated_keys;
}

#endif
