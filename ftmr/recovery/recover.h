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

#include "../coordinator/work.h"
#include "survey.h"

enum { FTMR_MOST_FRUITLESS_ROUNDS = 4 };

/* Step 4 for one stage. False if it must all start over. */
FTMR_FN bool ftmr_run_round(ftmr_coordinator *co, ftmr_stage *stage)
{
    ftmr_saving *saving = &co->saving;
    ftmr_archive_stages(co->store);
    ftmr_unarchive_stage(co->store, stage);
    co->may_find_progress = stage->attempted || stage->on_trial;
    stage->attempted = true;
    saving->is_partial = stage->finished;
    if (saving->due && !stage->finished && !co->status->code &&
        !ftmr_is_replaying(&co->checkpoints->journal)) {
        ftmr_offer_checkpoint(co, false);
        saving->due = saving->saved_in_stage = false;
    }
    ftmr_make_copies(co);
    ftmr_work(co, stage);
    FTMR_EACH_OUTPUT (dataset,
                      stage) /* What cannot be made again must be safe when the call returns. */
        if (ftmr_is_from_arrays(stage) && ftmr_has_standbys(co) && !co->status->code)
            ftmr_copy_runs(co, dataset);
    bool clean = ftmr_agree_on_missing(co, stage);
    stage->refuted = clean && co->round.agreed.status.flags & FTMR_ROUND_REFUTED;
    ftmr_judge_ballots(&co->votes, co->lineage);
    ftmr_end_reports(co);
    if (!clean)
        return false;
    FTMR_EACH_INPUT (member, stage)
        ftmr_keep_only_own(co, *member);
    if (!stage->finished) {
        stage->work_seconds = (double)co->round.agreed.status.microseconds.most * 1e-6;
        stage->most_blocks = co->round.agreed.status.blocks.most;
        ftmr_release_inputs(co);
    }
    return !stage->refuted;
}

/* Steps 1 to 4. Returns the stage that a clean round left unfinished, if any. */
FTMR_FN ftmr_stage *ftmr_attempt(ftmr_coordinator *co, ftmr_stage *target)
{
    ftmr_stage *stuck = NULL;
    uint32_t oldest = target->id;
    double started = ftmr_seconds();
    bool going = ftmr_renew_holders(co) && ftmr_survey_lineage(co, target, &oldest);
    if (target->attempted || oldest < target->id)
        ftmr_record_time(co, FTMR_IN_RECOVER, started, 0);
    if (going)
        ftmr_announce_recovery(co);

    for (uint32_t id = oldest; id <= target->id; id++) {
        ftmr_stage *stage = co->lineage->stages.at[id];
        if (going && (stage == target || ftmr_bits_any(&stage->todo))) {
            going = ftmr_run_round(co, stage);
            if (going && ftmr_bits_any(&stage->todo)) {
                stuck = stage;
                going = false;
            }
            if (going && stage != target && !ftmr_is_rechecking(target))
                ftmr_sweep(co->store, id + 1);
        }
        FTMR_EACH_OUTPUT (dataset, stage)
            FTMR_LIST_FREE(dataset->wanted);
        if (stage != stuck)
            FTMR_LIST_FREE(stage->todo);
        ftmr_clear_census(stage);
    }
    if (going && ftmr_is_rechecking(target)) {
        target->rechecks.count = 0;
    } else if (going) {
        ftmr_conclude(target);
        ftmr_choose_logs_to_retain(co, target);
    }
    return stuck;
}

/* Runs a stage's rechecks if it has any, and otherwise all of it; unless it is refuted or the job
 * halts. */
FTMR_FN void ftmr_complete(ftmr_coordinator *co, ftmr_stage *target)
{
    uint32_t fruitless = 0, fewest = UINT32_MAX;
    const bool rechecking = ftmr_is_rechecking(target);
    while ((rechecking ? ftmr_is_rechecking(target) : !target->finished) && !target->refuted &&
           !co->halted) {
        ftmr_stage *stuck = ftmr_attempt(co, target);
        if (!stuck)
            continue;
        uint32_t left = ftmr_bits_count(&stuck->todo);
        fruitless = left < fewest ? 1 : fruitless + 1;
        fewest = (uint32_t)ftmr_min(left, fewest);
        if (fruitless == FTMR_MOST_FRUITLESS_ROUNDS)
            ftmr_refuse_stuck_stage(&co->votes, stuck);
        FTMR_LIST_FREE(stuck->todo);
        ftmr_call_in_all(&co->votes);
        ftmr_dismiss_distrusted(co);
    }
    ftmr_drop_suspension(co);
    ftmr_stand_down(&co->votes);
    if (!co->halted)
        ftmr_dismiss_distrusted(co);
    if (!rechecking) /* In a replay, what was made from a dropped dataset may not exist yet. */
        ftmr_sweep(co->store, UINT32_MAX);
}

#endif
