/* The census: agreeing on which of a stage's tasks must still run. Each rank adds to four sets of
 * tasks, in which a partition's follow-up stands for it:
 *
 *   missing     those that must run;
 *   incomplete  partitions that lack some task;
 *   lacking     partitions that lack a task which has run, and so may have a copy somewhere;
 *   filled      partitions that have records. */
#ifndef FTMR_RECOVERY_CENSUS_H
#define FTMR_RECOVERY_CENSUS_H

#include "../coordinator/rounds.h"

/* All but `todo`. */
FTMR_FN void ftmr_clear_census(ftmr_stage *stage)
{
    FTMR_LIST_FREE(stage->incomplete);
    FTMR_LIST_FREE(stage->lacking);
}

/* Those of which this rank knows no outcome. */
FTMR_FN void ftmr_list_unknown(ftmr_coordinator *co, const ftmr_stage *stage,
                               const ftmr_bits *known)
{
    ftmr_bits *missing = &co->round.own.sets[FTMR_MISSING], unknown = FTMR_ZERO;
    /* The follow-ups' outcomes may be coming with this very wave. */
    const bool awaits = co->schedule.stage && co->members.execution == FTMR_RUN_ONCE;
    ftmr_bits_add_below(co->status, &unknown, awaits ? stage->tasks : stage->all_tasks);
    ftmr_bits_subtract(&unknown, known);
    if (ftmr_bits_any(&unknown))
        ftmr_bits_merge(co->status, missing, ftmr_view(&unknown));
    if (awaits && ftmr_bits_any(&co->schedule.follow_ups))
        ftmr_bits_merge(co->status, missing, ftmr_view(&co->schedule.follow_ups));
    for (uint32_t check = stage->tasks; stage->call.output_path && check < stage->all_tasks;
         check++)
        if (ftmr_bits_has(&unknown, check))
            ftmr_bits_add(co->status, missing, check - stage->tasks);
    free(unknown.at);
}

/* Returns the partition's bytes. */
FTMR_FN size_t ftmr_survey_partition(ftmr_coordinator *co, ftmr_dataset *dataset, uint32_t index,
                                     const ftmr_bits *known)
{
    const ftmr_partition *partition = ftmr_partition_of(co->store, dataset, index);
    const uint32_t tasks = dataset->stage->tasks, follow_up = ftmr_grouping_task(dataset, index);
    ftmr_bits *sets = co->round.own.sets, absent = FTMR_ZERO;
    if (partition->run.count || partition->blocks.count)
        ftmr_bits_add(co->status, &sets[FTMR_FILLED], follow_up);
    if (!ftmr_is_complete(dataset, partition)) {
        ftmr_bits_add_range(co->status, &absent, partition->folded, tasks);
        ftmr_bits_subtract(&absent, &partition->tasks);
        ftmr_bits_merge(co->status, &sets[FTMR_MISSING], ftmr_view(&absent));
        ftmr_bits_add(co->status, &sets[FTMR_MISSING], follow_up);
        ftmr_bits_add(co->status, &sets[FTMR_INCOMPLETE], follow_up);
        const uint32_t count = ftmr_bits_count(&absent);
        ftmr_bits_subtract(&absent, known);
        if (ftmr_bits_count(&absent) < count)
            ftmr_bits_add(co->status, &sets[FTMR_LACKING], follow_up);
        free(absent.at);
    }
    return ftmr_total_bytes(&partition->run) + ftmr_total_bytes(&partition->blocks);
}

/* Fills in this rank's status, as far as it can tell. */
FTMR_FN void ftmr_list_missing(ftmr_coordinator *co, ftmr_stage *stage)
{
    const ftmr_members *members = &co->members;
    ftmr_round_status *own = &co->round.own;
    ftmr_bits known = FTMR_ZERO;
    if (ftmr_is_rechecking(stage)) {
        ftmr_bits_merge(co->status, &own->sets[FTMR_MISSING], ftmr_view(&stage->unconfirmed));
        return;
    }
    if (stage->call.output_path)
        ftmr_audit_parts(&co->votes, stage, &own->sets[FTMR_MISSING]);
    ftmr_list_known(stage, &known);
    if (!stage->finished)
        ftmr_list_unknown(co, stage, &known);
    FTMR_EACH_OUTPUT (dataset, stage) {
        size_t bytes = 0;
        FTMR_EACH (index, members->held)
            if (ftmr_bits_has(&dataset->wanted, *index) &&
                ftmr_own_index(members, *index) < members->active)
                bytes += ftmr_survey_partition(co, dataset, *index, &known);
        ftmr_spread_add(&own->held_bytes[dataset->id % FTMR_SIDES], bytes);
    }
    ftmr_spread_add(&own->microseconds, (uint64_t)((ftmr_seconds() - stage->started) * 1e6));
    free(known.at);
}

/* All of a dataset is with its holders. */
FTMR_FN void ftmr_note_whole(ftmr_coordinator *co, ftmr_dataset *dataset)
{
    const ftmr_round_status *agreed = &co->round.agreed.status;
    const uint32_t first = ftmr_grouping_task(dataset, 0);
    dataset->whole_epoch = co->members.epoch;
    ftmr_make_resident(co->store,
                       dataset); /* Even with no partition, so that all ranks sweep it alike. */
    dataset->held_bytes = agreed->held_bytes[dataset->id % FTMR_SIDES].most;
    if (!dataset->is_surveyed)
        ftmr_bits_slice(co->status, &dataset->filled, &agreed->sets[FTMR_FILLED], first,
                        co->members.plan.partitions);
    dataset->is_surveyed = true;
    ftmr_keep_only_own(co, dataset);
}

/* Ends a round, and leaves in `stage->todo` what any rank misses. False if it must all start over.
 */
FTMR_FN bool ftmr_agree_on_missing(ftmr_coordinator *co, ftmr_stage *stage)
{
    const ftmr_bits *sets = co->round.agreed.status.sets;
    ftmr_list_missing(co, stage);
    if (!ftmr_end_round(co) || co->halted)
        return false;
    stage->todo.count = 0;
    ftmr_clear_census(stage);
    ftmr_bits_merge(co->status, &stage->incomplete, ftmr_view(&sets[FTMR_INCOMPLETE]));
    ftmr_bits_merge(co->status, &stage->todo, ftmr_view(&sets[FTMR_MISSING]));
    ftmr_bits_merge(co->status, &stage->lacking, ftmr_view(&sets[FTMR_LACKING]));
    for (uint32_t part = 0; stage->call.output_path && stage->tasks + part < stage->all_tasks;
         part++)
        if (ftmr_bits_has(&stage->todo, part)) { /* What is written again is checked again. */
            ftmr_bits_add(co->status, &stage->todo, stage->tasks + part);
            ftmr_bits_remove(&stage->known, stage->tasks + part);
        }
    FTMR_EACH_OUTPUT (dataset, stage)
        if (!ftmr_bits_any(&stage->todo) &&
            ftmr_bits_count(&dataset->wanted) == co->members.plan.partitions)
            ftmr_note_whole(co, dataset);
    return true;
}

FTMR_FN bool ftmr_take_census(ftmr_coordinator *co, ftmr_stage *stage)
{
    if (ftmr_verifies(&co->votes))
        ftmr_unarchive_stage(co->store, stage);
    ftmr_audit_runs(&co->votes, stage);
    return ftmr_agree_on_missing(co, stage);
}

#endif
