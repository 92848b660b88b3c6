/* A round of tasks. */
#ifndef FTMR_COORDINATOR_WORK_H
#define FTMR_COORDINATOR_WORK_H

#include "fold.h"
#include "perform.h"

/* Ranks often run dry together, and want the same task. So one that takes another's listens for a
 * moment, and returns false if it should give way. */
FTMR_FN bool ftmr_claim_task(ftmr_coordinator *co, uint32_t task)
{
    const int rank = co->members.rank;
    const ftmr_assignment *assignment = &co->schedule.assignments.at[task];
    const ftmr_claim claim = {co->lineage->signature, task};
    double now = ftmr_seconds(), pause = 2e-4 + ftmr_predict(&co->schedule, rank, task) / 50;
    double until = now + (pause < FTMR_LEAST_GAIN_SECONDS ? pause : FTMR_LEAST_GAIN_SECONDS);
    ftmr_broadcast(&co->transport, ftmr_pack_claim(&co->store->pager, claim));
    ftmr_exchange(&co->round);
    while (assignment->runner != rank && assignment->claimant == rank && ftmr_seconds() < until)
        ftmr_idle(ftmr_exchange(&co->round), &now);
    return assignment->claimant == rank;
}

FTMR_FN bool ftmr_is_interrupted(const ftmr_coordinator *co)
{
    ftmr_spread signatures = co->round.heard.signature;
    ftmr_spread_add(&signatures, co->lineage->signature);
    return ftmr_is_ending(co) || co->schedule.stage->refuted || !ftmr_are_alike(signatures) ||
           co->round.heard.flags & FTMR_ROUND_CUT_SHORT || co->injector->loses_data ||
           ftmr_knows_of_death(&co->transport);
}

/* An injected fault must come even if other ranks have taken the tasks that it was meant for. */
FTMR_FN void ftmr_pass_points_of_taken_tasks(ftmr_injector *injector, const ftmr_schedule *schedule)
{
    FTMR_EACH (task, schedule->queue) {
        const ftmr_assignment *assignment = &schedule->assignments.at[*task];
        if (*task >= schedule->stage->tasks || !assignment->claimed ||
            assignment->claimant == assignment->runner)
            continue;
        ftmr_pass_point(injector, FTMR_AT_READ);
        ftmr_pass_point(injector, FTMR_AT_MAP);
        ftmr_pass_point(injector, FTMR_AT_SHUFFLE);
    }
}

/* Works until every task in `stage->todo` is resolved, or the round is cut short. */
FTMR_FN void ftmr_work(ftmr_coordinator *co, ftmr_stage *stage)
{
    ftmr_schedule *schedule = &co->schedule;
    const size_t most_backlog = ftmr_min(co->store->pager.budget_bytes / 4, 256 * FTMR_MIB);
    double now = co->folded = ftmr_seconds(), quiet_since = now, idle_since = now;
    ftmr_assign(schedule, stage, now);
    ftmr_open_ballots(&co->votes, stage);
    co->saving.has_news = true;
    ftmr_poll_all(co, now);
    while (!ftmr_is_interrupted(co) &&
           (ftmr_has_open_tasks(schedule) || ftmr_owes_tasks(schedule))) {
        size_t backlog = co->transport.unsent_bytes;
        uint32_t task =
            backlog > most_backlog ? FTMR_NO_BIT : ftmr_next_task(schedule, backlog, now);
        if (task == FTMR_NO_BIT) {
            ftmr_idle(ftmr_poll_all(co, now), &quiet_since);
            now = ftmr_seconds();
            continue;
        }
        ftmr_record_time(co, FTMR_IN_WAIT, idle_since, 0);
        if (task >= stage->tasks || !ftmr_tasks_can_move(schedule) || ftmr_claim_task(co, task))
            ftmr_perform(co, stage, task);
        if (schedule->unresolved[0] > co->members.plan.ring.count)
            ftmr_fold_early(co, ftmr_should_save_in_stage(co, ftmr_seconds()));
        if ((now = ftmr_seconds()) - co->polled >= FTMR_POLL_SECONDS)
            ftmr_poll_all(co, now);
        now = quiet_since = idle_since = ftmr_seconds();
    }
    ftmr_record_time(co, FTMR_IN_WAIT, idle_since, 0);
    if (ftmr_tasks_can_move(schedule))
        ftmr_pass_points_of_taken_tasks(co->injector, schedule);
    if (ftmr_has_open_tasks(schedule))
        co->round.own.flags |= FTMR_ROUND_CUT_SHORT;
    if (stage->refuted)
        co->round.own.flags |= FTMR_ROUND_REFUTED;
}

#endif
