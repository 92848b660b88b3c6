/* A round of tasks. */
#ifndef FTMR_COORDINATOR_WORK_H
#define FTMR_COORDINATOR_WORK_H

#include "fold.h"
#include "perform.h"

FTMR_FN void ftmr_start_work(ftmr_coordinator *co, ftmr_stage *stage)
{
    const double now = co->folded = co->copied = co->moved = co->polled = ftmr_seconds();
    ftmr_assign(&co->schedule, stage,
                co->suspension.stage == stage ? co->suspension.task : FTMR_NO_BIT, now);
    co->round.stage = stage;
    co->known_tasks.count = 0;
    ftmr_list_known(stage, &co->known_tasks);
    ftmr_time_next_wave(co, now + FTMR_LEAST_WAVE_SECONDS, 0, 0);
    if (co->members.execution == FTMR_RUN_ONCE)
        ftmr_report_old_outcomes(co, stage);
    else
        ftmr_open_ballots(&co->votes, stage);
    ftmr_lend_to_runners(co, stage);
    if (stage->call.output_path && !co->schedule.queue.count) /* An injected fault must come. */
        ftmr_pass_point(co->injector, FTMR_AT_OUTPUT);
    co->lacks_input = false;
    co->saving.has_news = true;
    ftmr_poll_all(co, now, false);
}

/* Works until every task in `stage->todo` is resolved, or the round is cut short. */
FTMR_FN void ftmr_work(ftmr_coordinator *co, ftmr_stage *stage)
{
    ftmr_schedule *schedule = &co->schedule;
    const size_t most_backlog = ftmr_min(co->store->pager.budget_bytes / 4, 256 * FTMR_MIB);
    ftmr_start_work(co, stage);
    double now = ftmr_seconds(), quiet_since = now, idle_since = now;
    while (!ftmr_is_interrupted(co) && ftmr_has_work(schedule)) {
        const uint32_t task = ftmr_next_task(schedule);
        if (task == FTMR_NO_BIT || co->transport.unsent_bytes > most_backlog ||
            !ftmr_has_input(stage, task)) {
            ftmr_idle(&co->round, ftmr_poll_all(co, now, true), &quiet_since);
            now = co->polled;
            continue;
        }
        ftmr_record_time(co, FTMR_IN_WAIT, idle_since, 0);
        ftmr_take_task(schedule, task);
        ftmr_perform(co, stage, task);
        if (schedule->unresolved[0] > co->members.plan.workers)
            ftmr_fold_early(co, ftmr_should_save_in_stage(co, ftmr_seconds()));
        if (ftmr_poll_is_due(co, now = ftmr_seconds()) && ftmr_next_task(schedule) != FTMR_NO_BIT)
            ftmr_poll_all(co, now, false);
        now = quiet_since = idle_since = ftmr_seconds();
    }
    ftmr_record_time(co, FTMR_IN_WAIT, idle_since, 0);
    ftmr_unpin_tables(co->worker);
    if (ftmr_is_interrupted(co))
        co->round.own.flags |= FTMR_ROUND_CUT_SHORT;
    if (stage->refuted)
        co->round.own.flags |= FTMR_ROUND_REFUTED;
}

#endif
