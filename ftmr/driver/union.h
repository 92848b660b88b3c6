/* Unions. One is a list of datasets that are read together, so making it moves nothing. */
#ifndef FTMR_DRIVER_UNION_H
#define FTMR_DRIVER_UNION_H

#include "align.h"

enum { FTMR_MEMBERS_TO_MERGE = 6 };

/* `ranges` may be NULL. */
FTMR_FN ftmr_dataset *ftmr_copy_of(ftmr_dataset *first, ftmr_dataset *second,
                                   const ftmr_ranges *ranges)
{
    ftmr_call call = ftmr_call_on("ftmr_union", ftmr_copy_task, first);
    call.inputs[1] = second;
    call.outputs[0] = first->shape;
    call.ranges[0] = ranges;
    return ftmr_run_call(&call)->outputs[0];
}

FTMR_FN void ftmr_add_members(ftmr_dataset *to, ftmr_dataset *const *members, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        FTMR_PUSH(&to->job->status, to->members, members[i]);
        to->signature = ftmr_fingerprint_number(to->signature, members[i]->signature);
        to->ranges = members[i]->ranges;
        ftmr_add_size(&to->size, members[i]->size);
        members[i]->holds++;
    }
}

/* Where the last members start that are of like size, and so cheap to merge beside what they have
 * cost. A dataset that grows by small steps is thus rewritten a logarithmic number of times. */
FTMR_FN size_t ftmr_start_of_tail(const ftmr_datasets *members)
{
    size_t start = members->count - 1;
    FTMR_ASSERT(members->at);
    for (uint64_t after = members->at[start]->size.records;
         start && members->at[start - 1]->size.records <= 2 * after + 1024;)
        after += members->at[--start]->size.records;
    return start;
}

FTMR_FN void ftmr_count_if_in_both(const void *context, ftmr_str key, ftmr_values left,
                                   ftmr_values right)
{
    (void)key, (void)left;
    ftmr_add_tally(ftmr_task_in(context), 0, right.near != 0);
}

FTMR_OUTLINE void ftmr_overlap_task(ftmr_task *task)
{
    const ftmr_shape *shape = task->stage->call.inputs[0]->shape;
    ftmr_each_group(task, shape, shape, false, ftmr_count_if_in_both, &task);
}

/* Where values combine, finds how many keys the union has. Counting now keeps name_count from being
 * collective, and costs what the smaller side touches. */
FTMR_FN void ftmr_count_keys(ftmr_dataset *united, ftmr_dataset *first, ftmr_dataset *second)
{
    ftmr_job *job = united->job;
    if ((united->is_uncounted =
             job->lineage.stages.count < job->checkpoints.journal.uncounted_stages))
        return;
    if (first->is_uncounted || second->is_uncounted) {
        united->repeated_keys = united->size.records - ftmr_count_by_reading(united);
        return;
    }
    uint64_t keys[] = {ftmr_count_records(first), ftmr_count_records(second)};
    ftmr_call call =
        ftmr_call_on("ftmr_overlap", ftmr_overlap_task, keys[0] <= keys[1] ? first : second);
    call.inputs[1] = keys[0] <= keys[1] ? second : first;
    uint64_t in_both = keys[0] && keys[1] ? ftmr_tally_in(ftmr_run_call(&call), 0) : 0;
    united->repeated_keys = united->size.records - (keys[0] + keys[1] - in_both);
}

/* Merges the last members of a union if they have become too many. If that is all of them, they get
 * new ranges. */
FTMR_FN ftmr_dataset *ftmr_shorten_union(ftmr_dataset *all)
{
    ftmr_job *job = all->job;
    size_t start = ftmr_start_of_tail(&all->members);
    if (all->members.count - start < FTMR_MEMBERS_TO_MERGE)
        return all;
    ftmr_dataset *tail = ftmr_new_dataset(&job->lineage, FTMR_FROM_UNION, all->shape, 0);
    ftmr_dataset *united = ftmr_new_dataset(&job->lineage, FTMR_FROM_UNION, all->shape, 0);
    ftmr_add_members(tail, all->members.at + start, all->members.count - start);
    ftmr_dataset *merged = ftmr_copy_of(tail, NULL, start ? all->ranges : NULL);
    ftmr_add_members(united, all->members.at, start);
    ftmr_add_members(united, &merged, 1);
    ftmr_drop_dataset(merged);
    ftmr_drop_dataset(tail);
    ftmr_drop_dataset(all);
    return united;
}

FTMR_FN ftmr_dataset *ftmr_unite(ftmr_dataset *first, ftmr_dataset *second)
{
    ftmr_job *job = first->job;
    ftmr_call call = ftmr_call_on("ftmr_union", NULL, first);
    call.inputs[1] = second;
    if (!ftmr_check_inputs(job, &call))
        return &job->lineage.nothing;
    if (first->shape->compare_values || (first->ranges && first->layout->is_version_1))
        return ftmr_copy_of(first, second, NULL);
    ftmr_align_inputs(&call);
    ftmr_dataset *all = ftmr_new_dataset(&job->lineage, FTMR_FROM_UNION, first->shape, 0);
    for (unsigned side = 0; side < FTMR_SIDES && ftmr_ok(job); side++)
        ftmr_add_members(all, call.inputs[side]->members.at, call.inputs[side]->members.count);
    if (ftmr_ok(job))
        all = ftmr_shorten_union(all);
    if (all->shape->combine && ftmr_ok(job))
        ftmr_count_keys(all, call.inputs[0], call.inputs[1]);
    ftmr_end_call(&call);
    return !ftmr_ok(job) ? &job->lineage.nothing : all;
}

#endif
