/* The one algorithm that runs stages, whatever has gone wrong:
 *
 *   1. find out what is needed and missing (a census);
 *   2. fetch what has a copy;
 *   3. do the same for the inputs of the tasks that must still run, back through the lineage;
 *   4. run those tasks, oldest stage first.
 *
 * A first run is the case where all of the last stage is missing, and nothing else. */
#ifndef FTMR_RECOVERY_RECOVER_H
#define FTMR_RECOVERY_RECOVER_H

#include "../task/schedule.h"
#include "census.h"
#include "fetch.h"

enum { FTMR_MOST_FRUITLESS_ROUNDS = 4 };

/* ---- What is missing, and has a copy */

/* How many wanted partitions of the stage's outputs are lacking; or are not, though their owner
 * died. */
FTMR_FN uint32_t ftmr_count_partitions(const ftmr_stage *stage, bool lacking)
{
    uint32_t count = 0;
    for (unsigned side = 0; side < FTMR_SIDES && stage->outputs[side]; side++)
        FTMR_EACH_BIT (index, &stage->outputs[side]->wanted)
            count += ftmr_is_lacking(stage->outputs[side], index)
                         ? lacking
                         : !lacking && ftmr_bits_has(&stage->job->recovery.orphans, index);
    return count;
}

/* A round in which copies are offered, if any partition is lacking. False if all must start over.
 */
FTMR_FN bool ftmr_fetch(ftmr_stage *stage, void (*offer)(ftmr_dataset *dataset))
{
    if (!ftmr_count_partitions(stage, true))
        return true;
    for (unsigned side = 0; side < FTMR_SIDES && stage->outputs[side]; side++)
        offer(stage->outputs[side]);
    return ftmr_end_round(stage->job) && !stage->job->halted && ftmr_take_census(stage);
}

/* Steps 1 and 2 for one stage, which leave its `todo`. False if it must all start over. */
FTMR_FN bool ftmr_survey(ftmr_stage *stage)
{
    ftmr_job *job = stage->job;
    if (!stage->attempted) {
        ftmr_bits_add_below(&job->status, &stage->todo, stage->all_tasks);
        return true;
    }
    ftmr_pass_point(job, FTMR_AT_RECOVER);
    if (!ftmr_take_census(stage) || !ftmr_fetch(stage, ftmr_offer_from_memory))
        return false;
    uint32_t lacking = ftmr_count_partitions(stage, true);
    job->recovery.from_memory += ftmr_count_partitions(stage, false);
    if (job->checkpoints.may_hold_work && !ftmr_fetch(stage, ftmr_offer_from_disk))
        return false;
    job->recovery.from_disk +=
        lacking - (uint32_t)ftmr_min(lacking, ftmr_count_partitions(stage, true));
    FTMR_EACH_BIT (task, &stage->todo)
        job->recovery.redone += task < stage->tasks && ftmr_bits_has(&stage->known, task);
    return true;
}

/* After a change of plan, brings every live dataset to its holders from the copies that are left,
 * whether or not a stage reads it, so that it can be copied again. False if it must start over. */
FTMR_FN bool ftmr_renew_holders(ftmr_job *job)
{
    if (job->renewed_epoch == job->epoch || job->plan.copies == 1)
        return true;
    FTMR_EACH (each, job->datasets) {
        ftmr_dataset *dataset = *each;
        ftmr_stage *stage = dataset->stage;
        if (!dataset->holds || !dataset->whole_epoch || dataset->whole_epoch == job->epoch ||
            !stage->finished)
            continue;
        ftmr_bits_add_below(&job->status, &dataset->wanted, job->plan.partitions);
        bool going = ftmr_take_census(stage) && ftmr_fetch(stage, ftmr_offer_from_memory);
        if (going && dataset->whole_epoch == job->epoch)
            job->recovery.from_memory += ftmr_count_partitions(stage, false);
        FTMR_LIST_FREE(dataset->wanted);
        FTMR_LIST_FREE(stage->todo);
        if (!going)
            return false;
    }
    job->renewed_epoch = job->epoch;
    return true;
}

/* ---- The lineage */

FTMR_FN void ftmr_check_arrays(ftmr_stage *stage, uint32_t task)
{
    ftmr_job *job = stage->job;
    if (stage->finished ||
        (!ftmr_bits_has(&job->live, task) && !ftmr_bits_has(&job->excused, task)))
        ftmr_end_with(
            &job->status, FTMR_FAILED,
            "data that %s took from the program's arrays was lost with a rank, and cannot "
            "be computed again%s",
            stage->call.name, FTMR_KEEPS_COPIES ? "" : "; the ulfm-wc backend keeps copies");
}

/* Marks the partitions that the stage's tasks will read. Returns the oldest stage that has any. */
FTMR_FN uint32_t ftmr_want_inputs(ftmr_stage *stage, uint32_t oldest, bool for_recheck)
{
    ftmr_job *job = stage->job;
    for (uint32_t task = ftmr_bits_next(&stage->todo, 0); task < stage->tasks;
         task = ftmr_bits_next(&stage->todo, task + 1)) {
        if (ftmr_is_from_arrays(stage))
            ftmr_check_arrays(stage, task);
        FTMR_EACH_INPUT (each, stage) {
            ftmr_dataset *member = *each;
            member->needed_until = (uint32_t)ftmr_max(member->needed_until, stage->id);
            if (member->whole_epoch == job->epoch)
                continue;
            /* All of a live dataset is restored at once, and is then known to be whole. */
            if (member->holds && !member->wanted.count && !for_recheck)
                ftmr_bits_add_below(&job->status, &member->wanted, job->plan.partitions);
            ftmr_bits_add(&job->status, &member->wanted, task);
            oldest = (uint32_t)ftmr_min(oldest, member->stage->id);
        }
    }
    return oldest;
}

FTMR_FN bool ftmr_is_wanted(const ftmr_stage *stage)
{
    return (stage->outputs[0] && stage->outputs[0]->wanted.count) ||
           (stage->outputs[1] && stage->outputs[1]->wanted.count);
}

/* Step 4 for one stage. False if it must all start over. */
FTMR_FN bool ftmr_run_round(ftmr_stage *stage)
{
    ftmr_job *job = stage->job;
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    stage->attempted = true;
    checkpoints->replaying_lineage = stage->finished;
    if (checkpoints->due && !stage->finished && !job->status.code && !ftmr_is_replaying(job)) {
        ftmr_offer_checkpoint(job, false);
        checkpoints->due = checkpoints->saved_in_stage = false;
    }
    ftmr_make_copies(job);
    ftmr_work(stage);
    ftmr_make_copies(job);
    ftmr_say_missing(stage);
    bool clean = ftmr_agree_on_missing(stage);
    stage->refuted = clean && job->agreed.flags & FTMR_SAYS_REFUTED;
    if (clean && !stage->finished)
        ftmr_end_leaning(job);
    ftmr_judge_ballots(job);
    job->schedule.stage = NULL;
    for (int rank = 0; clean && rank < job->wire.ranks; rank++)
        job->peers[rank].held_seconds += job->peers[rank].round_seconds;
    return clean && !stage->refuted;
}

/* Steps 1 and 2 for the stage that the driver waits for. */
FTMR_FN bool ftmr_survey_target(ftmr_stage *target)
{
    ftmr_job *job = target->job;
    if (ftmr_is_rechecking(target)) {
        ftmr_bits_merge(&job->status, &target->todo, ftmr_view(&target->rechecks));
        ftmr_bits_merge(&job->status, &target->unconfirmed, ftmr_view(&target->rechecks));
        return true;
    }
    for (unsigned side = 0; side < FTMR_SIDES && target->outputs[side]; side++)
        ftmr_bits_add_below(&job->status, &target->outputs[side]->wanted, job->plan.partitions);
    return ftmr_survey(target);
}

/* Steps 1 to 3, which leave `*oldest` as the first stage with anything to do. */
FTMR_FN bool ftmr_survey_lineage(ftmr_stage *target, uint32_t *oldest)
{
    const bool rechecking = ftmr_is_rechecking(target);
    for (uint32_t id = target->id + 1; id-- > *oldest;) {
        ftmr_stage *stage = target->job->stages.at[id];
        if (stage != target && !ftmr_is_wanted(stage))
            continue;
        if (!(stage == target ? ftmr_survey_target(stage) : ftmr_survey(stage)))
            return false;
        if (stage != target && rechecking && ftmr_bits_any(&stage->todo) &&
            (!ftmr_must_recheck(target) || ftmr_is_from_arrays(stage))) {
            target->rechecks.count = 0;
            return false;
        }
        *oldest = ftmr_want_inputs(stage, *oldest, rechecking);
    }
    return true;
}

/* Steps 1 to 4. Returns the stage that a clean round left unfinished, if any. */
FTMR_FN ftmr_stage *ftmr_attempt(ftmr_stage *target)
{
    ftmr_job *job = target->job;
    ftmr_stage **stages = job->stages.at, *stuck = NULL;
    uint32_t oldest = target->id;
    double started = ftmr_seconds();
    bool going = ftmr_renew_holders(job) && ftmr_survey_lineage(target, &oldest);
    if (target->attempted || oldest < target->id)
        ftmr_book(job, FTMR_IN_RECOVER, started, 0);
    if (going)
        ftmr_announce_recovery(job);

    for (uint32_t id = oldest; id <= target->id; id++) {
        ftmr_stage *stage = stages[id];
        if (going && (stage == target || ftmr_bits_any(&stage->todo))) {
            going = ftmr_run_round(stage);
            if (going && ftmr_bits_any(&stage->todo)) {
                stuck = stage;
                going = false;
            }
            if (going && stage != target && !ftmr_is_rechecking(target))
                ftmr_sweep(job, id + 1);
        }
        for (unsigned side = 0; side < FTMR_SIDES && stage->outputs[side]; side++)
            FTMR_LIST_FREE(stage->outputs[side]->wanted);
        if (stage != stuck)
            FTMR_LIST_FREE(stage->todo);
    }
    if (going && ftmr_is_rechecking(target))
        target->rechecks.count = 0;
    else if (going)
        ftmr_conclude(target);
    return stuck;
}

/* Runs a stage's rechecks if it has any, and otherwise all of it; unless it is refuted or the job
 * halts. */
FTMR_FN void ftmr_complete(ftmr_stage *target)
{
    ftmr_job *job = target->job;
    uint32_t usually_active = job->active, fruitless = 0, fewest = UINT32_MAX;
    const bool rechecking = ftmr_is_rechecking(target);
    while ((rechecking ? ftmr_is_rechecking(target) : !target->finished) && !target->refuted &&
           !job->halted) {
        ftmr_stage *stuck = ftmr_attempt(target);
        if (!stuck)
            continue;
        /* Replicas disagree, or data was damaged: call in all the others, and distrust all data. */
        uint32_t left = ftmr_bits_count(&stuck->todo);
        fruitless = left < fewest ? 1 : fruitless + 1;
        fewest = (uint32_t)ftmr_min(left, fewest);
        if (fruitless == FTMR_MOST_FRUITLESS_ROUNDS)
            ftmr_refuse_without_quorum(stuck);
        FTMR_LIST_FREE(stuck->todo);
        job->active = (uint32_t)job->settings.replicas;
        job->writer_turn++;
        job->epoch++;
        ftmr_dismiss_distrusted(job);
    }
    job->active = usually_active;
    job->writer_turn = 0;
    if (!job->halted)
        ftmr_dismiss_distrusted(job);
    if (!rechecking) /* In a replay, what was made from a dropped dataset may not exist yet. */
        ftmr_sweep(job, UINT32_MAX);
}

#endif
