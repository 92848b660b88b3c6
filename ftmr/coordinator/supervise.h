/* All that must not wait for a task to end: messages, stops and checkpoints. */
#ifndef FTMR_COORDINATOR_SUPERVISE_H
#define FTMR_COORDINATOR_SUPERVISE_H

#include "../checkpoint/progress.h"
#include "../worker/snapshot.h"

#include "rounds.h"

#define FTMR_POLL_SECONDS 5e-4
#define FTMR_GRACE_SECONDS 0.05            /* That a task gets to finish in, after a death. */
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

/* A wave needs several polls of each rank. So after a long record, a rank that idle ones are
 * waiting for stays a hundredth of that time. */
FTMR_FN void ftmr_linger(ftmr_coordinator *co, double now)
{
    const ftmr_round *round = &co->round;
    const double pause = (now - co->polled) / 100, until = now + (pause < 3e-3 ? pause : 3e-3);
    for (double quiet_since = now;
         pause > 5e-5 && now < until && !ftmr_is_interrupted(co) && co->schedule.unresolved[0] &&
         (round->latest.status.flags | round->heard.status.flags) & FTMR_ROUND_IDLE;
         now = ftmr_seconds()) {
        co->reports.next_wave = 0;
        ftmr_idle(round, ftmr_drive_waves(co, now, false), &quiet_since);
    }
}

/* The longer nothing has happened, the longer the next poll can wait. */
FTMR_FN bool ftmr_poll_is_due(const ftmr_coordinator *co, double now)
{
    const double pause = co->round.step == FTMR_BETWEEN_WAVES && now < co->reports.next_wave &&
                                 !co->transport.unsent_bytes
                             ? (co->polled - co->moved) / 2
                             : 0;
    return now - co->polled >=
           FTMR_POLL_SECONDS + (pause < 8 * FTMR_POLL_SECONDS ? pause : 8 * FTMR_POLL_SECONDS);
}

/* Returns whether any message moved. */
FTMR_FN bool ftmr_poll_all(ftmr_coordinator *co, double now, bool is_waiting)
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
    const uint64_t state = FTMR_HEARTBEAT_GET(state);
    const bool moved = ftmr_drive_waves(co, now, is_waiting);
    if (!is_waiting)
        ftmr_linger(co, now);
    FTMR_HEARTBEAT_SET(state, state);
    ftmr_drop_logs_if_cramped(co->store);
    ftmr_commit_old_offers(co, now);
    if (co->recovery.noticed <= 0 && ftmr_knows_of_death(&co->transport))
        co->recovery.noticed = now;
    ftmr_show_progress(co, now);
    ftmr_beat_in_line(now);
    co->polled = ftmr_seconds();
    co->moved = moved ? co->polled : co->moved;
    return moved;
}

/* ---- The running task */

FTMR_FN bool ftmr_should_save_progress(const ftmr_coordinator *co, double now)
{
    const ftmr_task *task = co->worker;
    bool ending = ftmr_is_ending(co);
    bool stopping =
        ending && co->status->code != FTMR_FAILED && co->round.latest.status.code != FTMR_FAILED;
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

FTMR_FN void ftmr_drop_suspension(ftmr_coordinator *co)
{
    ftmr_release_all(&co->store->pager, &co->suspension.snapshot);
    co->suspension.stage = NULL;
    if (co->worker->keeps_part)
        ftmr_part_close(&co->worker->part, false);
    co->worker->keeps_part = false;
}

/* So that the recovery need not wait for it. */
FTMR_FN void ftmr_suspend_task(ftmr_coordinator *co)
{
    ftmr_task *task = co->worker;
    ftmr_suspension *suspension = &co->suspension;
    ftmr_bytes state = FTMR_ZERO;
    ftmr_drop_suspension(co);
    ftmr_piece *last = ftmr_take_snapshot(task, &suspension->snapshot, &state)
                           ? ftmr_piece_of(task->pager, ftmr_frame_of(FTMR_FRAME_PROGRESS, 0, 0, 0),
                                           ftmr_view(&state))
                           : NULL;
    free(state.at);
    if (!last)
        return;
    FTMR_PUSH(co->status, suspension->snapshot, last);
    suspension->stage = task->stage;
    suspension->task = task->index;
    suspension->mark = task->mark;
    task->keeps_part = task->stage->call.output_path != NULL;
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
        (ftmr_poll_is_due(co, now) || ftmr_process()->stop_signal ||
         (co->settings->interval_records && ftmr_save_is_due(co->checkpoints, now)))) {
        FTMR_HEARTBEAT_RAISE(activity);
        ftmr_poll_all(co, now, false);
    }
    bool ending = ftmr_is_ending(co);
    if (between_records && (ending || co->supervision.save_due) &&
        ftmr_should_save_progress(co, now))
        ftmr_save_running_task(co);
    co->supervision.save_due &= !between_records;
    if (between_records && !ending && ftmr_knows_of_death(&co->transport) &&
        now - co->recovery.noticed > FTMR_GRACE_SECONDS && co->supervision.may_suspend &&
        ftmr_can_take_snapshot(task)) {
        ftmr_suspend_task(co);
        return false;
    }
    return !ending && !ftmr_is_overtaken(&co->schedule, task->index);
}

#endif
