/* Steps 1 to 3 of recover.h: finding out what must run, and fetching what need not. All that return
 * false here mean that it must all start over. */
#ifndef FTMR_RECOVERY_SURVEY_H
#define FTMR_RECOVERY_SURVEY_H

#include "census.h"
#include "fetch.h"

/* ---- One stage */

/* Counts the wanted partitions that are not lacking, though their owner died. */
FTMR_FN void ftmr_count_restored(ftmr_recovery *recovery, const ftmr_stage *stage)
{
    FTMR_EACH_OUTPUT (dataset, stage)
        FTMR_EACH_BIT (index, &recovery->orphans)
            recovery->from_memory +=
                ftmr_bits_has(&dataset->wanted, index) && !ftmr_is_lacking(dataset, index);
}

/* Counts the tasks of the callback that have run, and must run again. */
FTMR_FN void ftmr_count_redone(ftmr_coordinator *co, const ftmr_stage *stage)
{
    ftmr_bits redone = FTMR_ZERO, known = FTMR_ZERO;
    ftmr_bits_slice(co->status, &redone, &stage->todo, 0, stage->tasks);
    ftmr_list_known(stage, &known);
    co->recovery.redone += ftmr_bits_count(&redone);
    ftmr_bits_subtract(&redone, &known);
    co->recovery.redone -= ftmr_bits_count(&redone);
    free(redone.at);
    free(known.at);
}

/* A round in which copies are offered, if any partition is lacking. */
FTMR_FN bool ftmr_fetch(ftmr_coordinator *co, ftmr_stage *stage,
                        void (*offer)(ftmr_coordinator *co, const ftmr_dataset *dataset))
{
    if (!ftmr_bits_count(&stage->lacking))
        return true;
    co->store->is_loading = offer == ftmr_offer_from_disk;
    FTMR_EACH_OUTPUT (dataset, stage)
        offer(co, dataset);
    const bool clean = ftmr_end_round(co);
    co->store->is_loading = false;
    return clean && !co->halted && ftmr_take_census(co, stage);
}

/* Steps 1 and 2, which leave the stage's `todo`. */
FTMR_FN bool ftmr_survey(ftmr_coordinator *co, ftmr_stage *stage)
{
    ftmr_recovery *recovery = &co->recovery;
    if (!stage->attempted) {
        ftmr_bits_add_below(co->status, &stage->todo, stage->all_tasks);
        ftmr_bits_add_below(co->status, &stage->incomplete, stage->all_tasks);
        return true;
    }
    ftmr_pass_point(co->injector, FTMR_AT_RECOVER);
    if (!ftmr_take_census(co, stage) || !ftmr_fetch(co, stage, ftmr_offer_from_memory))
        return false;
    uint32_t lacking = ftmr_bits_count(&stage->lacking);
    ftmr_count_restored(recovery, stage);
    if (co->checkpoints->may_hold_work && !ftmr_fetch(co, stage, ftmr_offer_from_disk))
        return false;
    recovery->from_disk += lacking - (uint32_t)ftmr_min(lacking, ftmr_bits_count(&stage->lacking));
    ftmr_count_redone(co, stage);
    return true;
}

/* After a change of plan, brings every live dataset to its holders from the copies that are left,
 * whether or not a stage reads it, so that it can be copied again. */
FTMR_FN bool ftmr_renew_holders(ftmr_coordinator *co)
{
    const ftmr_members *members = &co->members;
    if (co->renewed_epoch == members->epoch || members->plan.copies == 1)
        return true;
    FTMR_EACH (each, co->lineage->live) {
        ftmr_dataset *dataset = *each;
        ftmr_stage *stage = dataset->stage;
        if (!dataset->holds || !dataset->whole_epoch || dataset->whole_epoch == members->epoch ||
            !stage->finished)
            continue;
        ftmr_bits_add_below(co->status, &dataset->wanted, members->plan.partitions);
        bool going = ftmr_take_census(co, stage) && ftmr_fetch(co, stage, ftmr_offer_from_memory);
        if (going && dataset->whole_epoch == members->epoch)
            ftmr_count_restored(&co->recovery, stage);
        FTMR_LIST_FREE(dataset->wanted);
        FTMR_LIST_FREE(stage->todo);
        ftmr_clear_census(stage);
        if (!going)
            return false;
    }
    co->renewed_epoch = members->epoch;
    return true;
}

/* ---- The lineage */

FTMR_FN void ftmr_check_arrays(const ftmr_members *members, const ftmr_stage *stage, uint32_t task)
{
    if (stage->finished ||
        (!ftmr_bits_has(&members->live, task) && !ftmr_bits_has(&members->excused, task)))
        ftmr_end_with(
            members->status, FTMR_FAILED,
            "data that %s took from the program's arrays was lost with a rank, and cannot "
            "be computed again%s",
            stage->call.name, members->plan.copies > 1 ? "" : "; the ulfm-wc backend keeps copies");
}

/* Marks the partitions that the stage's tasks will read. Returns the oldest stage that has any. */
FTMR_FN uint32_t ftmr_want_inputs(const ftmr_members *members, const ftmr_stage *stage,
                                  uint32_t oldest, bool for_recheck)
{
    const uint32_t first = ftmr_bits_next(&stage->todo, 0);
    for (uint32_t task = first; ftmr_is_from_arrays(stage) && task < stage->tasks;
         task = ftmr_bits_next(&stage->todo, task + 1))
        ftmr_check_arrays(members, stage, task);
    FTMR_EACH_INPUT (each, stage) {
        ftmr_dataset *member = *each;
        if (first >= stage->tasks)
            continue;
        member->needed_until = (uint32_t)ftmr_max(member->needed_until, stage->id);
        if (member->whole_epoch == members->epoch)
            continue;
        oldest = (uint32_t)ftmr_min(oldest, member->stage->id);
        /* All of a live dataset is restored at once, and is then known to be whole. */
        if (member->holds && !for_recheck)
            ftmr_bits_add_below(members->status, &member->wanted, members->plan.partitions);
        for (uint32_t task = first, end; task < stage->tasks;
             task = ftmr_bits_next(&stage->todo, end)) {
            end = (uint32_t)ftmr_min(ftmr_bits_next_absent(&stage->todo, task), stage->tasks);
            ftmr_bits_add_range(members->status, &member->wanted,
                                ftmr_partitions_of_task(stage, task).first,
                                ftmr_partitions_of_task(stage, end - 1).end);
        }
    }
    return oldest;
}

FTMR_FN bool ftmr_is_wanted(const ftmr_stage *stage)
{
    FTMR_EACH_OUTPUT (dataset, stage)
        if (dataset->wanted.count)
            return true;
    return false;
}

/* Steps 1 and 2 for the stage that the driver waits for. */
FTMR_FN bool ftmr_survey_target(ftmr_coordinator *co, ftmr_stage *target)
{
    if (ftmr_is_rechecking(target)) {
        ftmr_bits_merge(co->status, &target->todo, ftmr_view(&target->rechecks));
        ftmr_bits_merge(co->status, &target->unconfirmed, ftmr_view(&target->rechecks));
        return true;
    }
    FTMR_EACH_OUTPUT (dataset, target)
        ftmr_bits_add_below(co->status, &dataset->wanted, co->members.plan.partitions);
    return ftmr_survey(co, target);
}

/* Steps 1 to 3, which leave `*oldest` as the first stage with anything to do. */
FTMR_FN bool ftmr_survey_lineage(ftmr_coordinator *co, ftmr_stage *target, uint32_t *oldest)
{
    const bool rechecking = ftmr_is_rechecking(target);
    for (uint32_t id = target->id + 1; id-- > *oldest;) {
        ftmr_stage *stage = co->lineage->stages.at[id];
        if (stage != target && !ftmr_is_wanted(stage))
            continue;
        if (!(stage == target ? ftmr_survey_target(co, stage) : ftmr_survey(co, stage)))
            return false;
        if (stage != target && rechecking && ftmr_bits_any(&stage->todo) &&
            (!ftmr_must_recheck(co->checkpoints, target) || ftmr_is_from_arrays(stage))) {
            target->rechecks.count = 0;
            return false;
        }
        *oldest = ftmr_want_inputs(&co->members, stage, *oldest, rechecking);
    }
    return true;
}

#endif
