/* Unions. One is a list of datasets that are read together, so making it moves nothing. */
#ifndef FTMR_DRIVER_UNION_H
#define FTMR_DRIVER_UNION_H

#include "operations.h"

enum { FTMR_MEMBERS_TO_MERGE = 6 };

FTMR_OUTLINE void ftmr_copy_record(const void *context, ftmr_record record, ftmr_visit unused)
{
    ftmr_emitter *emitter = &ftmr_task_in(context)->job->emitters[0];
    (void)unused;
    ftmr_emit(emitter, emitter->shape, record.key, record.value);
}

FTMR_FN void ftmr_copy_task(ftmr_task *task) { ftmr_each_stored_record(task, ftmr_copy_record); }

FTMR_FN ftmr_dataset *ftmr_copy_of(ftmr_dataset *first, ftmr_dataset *second)
{
    ftmr_call call = ftmr_call_on("ftmr_union", ftmr_copy_task, first);
    call.inputs[1] = second;
    call.outputs[0] = first->shape;
    return ftmr_run_call(&call)->outputs[0];
}

FTMR_FN void ftmr_add_members(ftmr_dataset *to, ftmr_dataset *const *members, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        FTMR_PUSH(&to->job->status, to->members, members[i]);
        to->signature = ftmr_fingerprint_number(to->signature, members[i]->signature);
        to->records += members[i]->records;
        members[i]->holds++;
    }
}

/* Where the last members start that are of like size, and so cheap to merge beside what they have
 * cost. A dataset that grows by small steps is thus rewritten a logarithmic number of times. */
FTMR_FN size_t ftmr_start_of_tail(const ftmr_datasets *members)
{
    size_t start = members->count - 1;
    assert(members->at);
    for (uint64_t after = members->at[start]->records;
         start && members->at[start - 1]->records <= 2 * after + 1024;)
        after += members->at[--start]->records;
    return start;
}

FTMR_FN ftmr_dataset *ftmr_unite(ftmr_dataset *first, ftmr_dataset *second)
{
    ftmr_job *job = first->job;
    ftmr_call call = ftmr_call_on("ftmr_union", NULL, first);
    call.inputs[1] = second;
    if (!ftmr_check_inputs(job, &call))
        return &job->nothing;
    if (first->shape->key_prefix || first->shape->compare_values) /* An order must be restored. */
        return ftmr_copy_of(first, second);
    ftmr_dataset *all = ftmr_new_dataset(job, FTMR_FROM_UNION, first->shape, 0);
    ftmr_add_members(all, first->members.at, first->members.count);
    ftmr_add_members(all, second->members.at, second->members.count);
    size_t start = ftmr_start_of_tail(&all->members);
    if (all->members.count - start < FTMR_MEMBERS_TO_MERGE)
        return all;

    ftmr_dataset *tail = ftmr_new_dataset(job, FTMR_FROM_UNION, first->shape, 0);
    ftmr_dataset *united = ftmr_new_dataset(job, FTMR_FROM_UNION, first->shape, 0);
    ftmr_add_members(tail, all->members.at + start, all->members.count - start);
    ftmr_dataset *merged = ftmr_copy_of(tail, NULL);
    ftmr_add_members(united, all->members.at, start);
    ftmr_add_members(united, &merged, 1);
    ftmr_drop_dataset(merged);
    ftmr_drop_dataset(tail);
    ftmr_drop_dataset(all);
    return job->halted ? &job->nothing : united;
}

#endif
