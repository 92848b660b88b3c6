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
        if (!--(*member)->holds) {
            (*member)->unheld_at = (uint32_t)job->lineage.stages.count;
            ftmr_note_holds(&job->store, *member);
        }
    /* In a replay, what was made from it may not exist yet; the next stage that runs will sweep. */
    if (!job->checkpoints.journal.to_replay.size)
        ftmr_sweep(&job->store, UINT32_MAX);
}

/* Frees what was made for a call alone. */
FTMR_FN void ftmr_end_call(ftmr_call *call)
{
    for (unsigned side = 0; side < FTMR_SIDES; side++)
        if (call->temporaries[side])
            ftmr_drop_dataset(call->temporaries[side]);
    free(call->carries.at);
}

FTMR_FN const ftmr_result *ftmr_result_of(ftmr_stage *stage)
{
    ftmr_store *store = &stage->lineage->job->store;
    if (!ftmr_bytes_of_slots(&stage->result.totals) && !ftmr_bytes_of_slots(&stage->result.tallies))
        ftmr_unarchive_stage(store, stage);
    return &stage->result;
}

FTMR_FN double ftmr_total_in(ftmr_stage *stage, size_t slot)
{
    return ftmr_real_of_bits(ftmr_amount_in(&ftmr_result_of(stage)->totals, slot));
}

FTMR_FN uint64_t ftmr_tally_in(ftmr_stage *stage, size_t slot)
{
    return ftmr_amount_in(&ftmr_result_of(stage)->tallies, slot);
}

FTMR_FN ftmr_call ftmr_call_on(const char *name, void (*run)(ftmr_task *task), ftmr_dataset *input)
{
    ftmr_call call = FTMR_ZERO;
    call.name = name;
    call.run = run;
    call.inputs[0] = input;
    return call;
}

/* Each record of the task's partition of each input, as bytes. */
FTMR_OUTLINE void ftmr_each_stored_record(ftmr_task *task, ftmr_visit_record visit)
{
    ftmr_dataset *const *inputs = task->stage->call.inputs;
    for (unsigned side = 0; side < FTMR_SIDES && inputs[side]; side++)
        ftmr_each_record_of(task, side, inputs[side]->shape, false, visit, &task, NULL);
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
                                 : dataset->size.records - dataset->repeated_keys;
}

/* For a call that emits its first input's records in their order, to a dataset that is not
 * combined. */
FTMR_FN void ftmr_emit_in_order(ftmr_call *call, bool (*group_in_order)(ftmr_grouper *grouper))
{
    const ftmr_shape *output = call->outputs[0];
    if (!ftmr_combines(output) && !output->most_values && !output->partition)
        call->group_in_order = group_in_order;
}

FTMR_FN void ftmr_keep_keys(ftmr_call *call, bool (*group_in_order)(ftmr_grouper *grouper))
{
    call->keeps_keys = true;
    call->ranges[0] = call->inputs[0]->ranges;
    ftmr_emit_in_order(call, group_in_order);
}

FTMR_OUTLINE void ftmr_copy_record(const void *context, ftmr_record record, ftmr_visit unused)
{
    ftmr_emitter *emitter = &ftmr_task_in(context)->emitters[0];
    (void)unused;
    ftmr_emit(emitter, emitter->shape, record.key, record.value);
}

FTMR_FN void ftmr_copy_task(ftmr_task *task) { ftmr_each_stored_record(task, ftmr_copy_record); }

#endif
