/* All that must not wait for a task to end: messages, stops and checkpoints. */
#ifndef FTMR_COORDINATOR_SUPERVISE_H
#define FTMR_COORDINATOR_SUPERVISE_H

#include "../checkpoint/progress.h"
#include "../worker/snapshot.h"
#include "next_task.h"
#include "rounds.h"

#define FTMR_POLL_SECONDS 5e-4
#define FTMR_PROGRESS_BYTES_PER_SECOND 4e7 /* Of work, at which saving costs a few percent. */

/* ---- Stops */

/* Leaves time for the last checkpoint. */
FTMR_FN bool ftmr_time_is_up(double limit, double elapsed, double checkpoint_seconds)
{
    double margin = (limit < 600 ? limit / 10 : 60) + 2 * checkpoint_seconds + 0.25;
    return limit > 0 && elapsed > limit - (margin < limit / 2 ? margin : limit / 2);
}

FTMR_FN void ftmr_stop_for(ftmr_coordinator *co, const char *cause)
{
    if (co->checkpoints->enabled)
        ftmr_end_with(co->status, FTMR_STOPPED, "stopped by %s", cause);
    else
        ftmr_end_with(co->status, FTMR_FAILED, "stopped by %s, with no checkpoint to resume from",
                      cause);
}

FTMR_FN void ftmr_notice_signal(ftmr_coordinator *co)
{
    int number = ftmr_process()->stop_signal;
    if (!number)
        return;
    co->was_signalled |= !co->status->code;
    ftmr_stop_for(co, number == SIGTERM ? "SIGTERM" : "SIGUSR1");
}

/* ---- Polling */

/* Returns whether any message moved. */
FTMR_FN bool ftmr_poll_all(ftmr_coordinator *co, double now)
{
    ftmr_notice_signal(co);
    if (ftmr_time_is_up(co->settings->time_limit_seconds, now - co->metrics->opened,
                        co->checkpoints->cost_seconds))
        ftmr_stop_for(co, "FTMR_TIME_LIMIT");
    ftmr_heed_writes(co);
    /* A short task is let finish first, since a fold can then make the checkpoint smaller. */
    if (ftmr_should_save_in_stage(co, now) &&
        (!co->supervision.is_running ||
         ftmr_has_run_long(co->checkpoints, now - co->worker->started, false))) {
        ftmr_offer_checkpoint(co, true);
        co->saving.saved_in_stage = co->supervision.save_due = true;
    }
    bool moved = ftmr_exchange(&co->round);
    ftmr_commit_old_offers(co, now);
    if (co->recovery.noticed <= 0 && ftmr_knows_of_death(&co->transport))
        co->recovery.noticed = now;
    ftmr_show_progress(co, now);
    ftmr_beat_in_line(now);
    co->polled = ftmr_seconds();
    return moved;
}

/* ---- The running task */

FTMR_FN bool ftmr_should_save_progress(const ftmr_coordinator *co, double now)
{
    const ftmr_task *task = co->worker;
    bool ending = ftmr_is_ending(co);
    bool stopping =
        ending && co->status->code != FTMR_FAILED && co->round.heard.code != FTMR_FAILED;
    if (ending && !stopping)
        return false;
    size_t bytes = ftmr_bytes_of_blocks(task); /* Each save writes all, so they must grow rarer. */
    bool pays = bytes <= FTMR_MIB ||
                (double)bytes <= (now - co->supervision.saved) * FTMR_PROGRESS_BYTES_PER_SECOND;
    return (stopping || pays) && ftmr_can_take_snapshot(task) &&
           ftmr_keeps_progress(co->checkpoints, task->stage, task->index) &&
           ftmr_has_run_long(co->checkpoints, now - task->started, stopping);
}

FTMR_FN void ftmr_save_running_task(ftmr_coordinator *co)
{
    ftmr_task *task = co->worker;
    ftmr_pieces blocks = FTMR_ZERO;
    ftmr_bytes state = FTMR_ZERO;
    if (ftmr_take_snapshot(task, &blocks, &state)) {
        ftmr_save_progress(co->checkpoints, task->stage, task->index, &blocks, task->mark,
                           ftmr_view(&state));
        co->supervision.has_progress_file = true;
        co->supervision.saved = ftmr_seconds();
    }
    free(blocks.at);
    free(state.at);
}

/* The worker's supervisor. */
FTMR_FN bool ftmr_supervise(void *context, double now, bool between_records)
{
    ftmr_coordinator *co = (ftmr_coordinator *)context;
    ftmr_task *task = co->worker;
    FTMR_ASSERT(co->supervision.is_running && task->stage == co->schedule.stage);
    co->checkpoints->records += task->new_records;
    task->new_records = 0;
    co->saving.has_news = true;
    if (!co->status->code &&
        (now - co->polled >= FTMR_POLL_SECONDS ||
         (co->settings->interval_records && ftmr_save_is_due(co->checkpoints, now)))) {
        FTMR_HEARTBEAT_RAISE(activity);
        ftmr_poll_all(co, now);
    }
    bool ending = ftmr_is_ending(co);
    if (between_records && (ending || co->supervision.save_due) &&
        ftmr_should_save_progress(co, now))
        ftmr_save_running_task(co);
    co->supervision.save_due &= !between_records;
    return !ending && !ftmr_is_overtaken(&co->schedule, task->index);
}

#endif
