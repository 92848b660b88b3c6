/* The census: agreeing on which of a stage's tasks must still run. */
#ifndef FTMR_RECOVERY_CENSUS_H
#define FTMR_RECOVERY_CENSUS_H

#include "../coordinator/rounds.h"

/* Adds to this rank's status the tasks that must run, as far as it can tell. */
FTMR_FN void ftmr_list_missing(ftmr_coordinator *co, ftmr_stage *stage)
{
    const ftmr_members *members = &co->members;
    ftmr_bits *missing = &co->round.own.missing;
    if (ftmr_is_rechecking(stage)) {
        ftmr_bits_merge(co->status, missing, ftmr_view(&stage->unconfirmed));
        return;
    }
    if (stage->call.output_path)
        ftmr_audit_parts(&co->votes, stage, missing);
    for (uint32_t task = 0; !stage->finished && task < stage->all_tasks; task++)
        if (!ftmr_bits_has(&stage->known, task))
            ftmr_bits_add(co->status, missing,
                          task >= stage->tasks && stage->call.output_path ? task - stage->tasks
                                                                          : task);
    FTMR_EACH_OUTPUT (dataset, stage)
        FTMR_EACH (index, members->held) {
            if (!ftmr_bits_has(&dataset->wanted, *index) ||
                ftmr_own_index(members, *index) >= members->active)
                continue;
            const ftmr_partition *partition = ftmr_partition_of(co->store, dataset, *index);
            for (uint32_t task = partition->folded; task < stage->tasks; task++)
                if (!ftmr_bits_has(&partition->tasks, task)) {
                    ftmr_bits_add(co->status, missing, task);
                    ftmr_bits_add(co->status, missing, ftmr_grouping_task(dataset, *index));
                }
        }
}

/* All of a dataset is with its holders, so the other ranks let go of it. */
FTMR_FN void ftmr_note_whole(ftmr_store *store, const ftmr_members *members, ftmr_dataset *dataset)
{
    const ftmr_plan *plan = &members->plan;
    dataset->whole_epoch = members->epoch;
    for (uint32_t index = 0; index < plan->partitions; index++) {
        ftmr_partition *partition = ftmr_partition_of(store, dataset, index);
        FTMR_ASSERT(ftmr_own_index(members, index) >= members->active ||
                    ftmr_is_complete(dataset, partition));
        if (ftmr_own_index(members, index) == plan->copies)
            ftmr_partition_clear(&store->pager, partition);
        if (ftmr_holder_index(plan, index, partition->copied_to - 1) == plan->copies)
            partition->copied_to = 0; /* That rank has just cleared it. */
    }
}

/* Ends a round, and leaves in `stage->todo` what any rank misses. False if it must all start over.
 */
FTMR_FN bool ftmr_agree_on_missing(ftmr_coordinator *co, ftmr_stage *stage)
{
    ftmr_list_missing(co, stage);
    if (!ftmr_end_round(co) || co->halted)
        return false;
    stage->todo.count = 0;
    ftmr_bits_merge(co->status, &stage->todo, ftmr_view(&co->round.agreed.missing));
    for (uint32_t part = 0; stage->call.output_path && stage->tasks + part < stage->all_tasks;
         part++)
        if (ftmr_bits_has(&stage->todo, part)) { /* What is written again is checked again. */
            ftmr_bits_add(co->status, &stage->todo, stage->tasks + part);
            ftmr_bits_remove(&stage->known, stage->tasks + part);
        }
    FTMR_EACH_OUTPUT (dataset, stage)
        if (!ftmr_bits_any(&stage->todo) &&
            ftmr_bits_count(&dataset->wanted) == co->lineage->partitions)
            ftmr_note_whole(co->store, &co->members, dataset);
    return true;
}

FTMR_FN bool ftmr_take_census(ftmr_coordinator *co, ftmr_stage *stage)
{
    ftmr_audit_runs(&co->votes, stage);
    return ftmr_agree_on_missing(co, stage);
}

#endif
