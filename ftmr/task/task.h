/* Looking around between records: messages, stops, checkpoints, and whether to go on. */
#ifndef FTMR_TASK_TASK_H
#define FTMR_TASK_TASK_H

#include "../checkpoint/progress.h"
#include "../round/round.h"

#define FTMR_POLL_SECONDS 5e-4
enum { FTMR_MOST_STRIDE = 128 };

/* Leaves time for the last checkpoint. */
FTMR_FN bool ftmr_time_is_up(const ftmr_job *job, double now)
{
    double limit = job->settings.time_limit_seconds;
    double margin = (limit < 600 ? limit / 10 : 60) + 2 * job->checkpoints.cost_seconds + 0.25;
    return limit > 0 && now - job->opened > limit - (margin < limit / 2 ? margin : limit / 2);
}

FTMR_FN void ftmr_stop_for(ftmr_job *job, const char *cause)
{
    if (job->checkpoints.enabled)
        ftmr_end_with(&job->status, FTMR_STOPPED, "stopped by %s", cause);
    else
        ftmr_end_with(&job->status, FTMR_FAILED, "stopped by %s, with no checkpoint to resume from",
                      cause);
}

FTMR_FN void ftmr_notice_signal(ftmr_job *job)
{
    int number = ftmr_process.stop_signal;
    if (!number)
        return;
    job->was_signalled |= !job->status.code;
    ftmr_stop_for(job, number == SIGTERM ? "SIGTERM" : "SIGUSR1");
}

FTMR_FN bool ftmr_should_save_in_stage(const ftmr_job *job, double now)
{
    return ftmr_save_is_due(job, now) && !job->checkpoints.in_flight && !ftmr_is_ending(job) &&
           ftmr_has_run_long(job, job->schedule.started, now);
}

/* All that must not wait for a task to end: messages, stops, checkpoints. Returns whether any
 * message moved. */
FTMR_FN bool ftmr_attend(ftmr_job *job, double now)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    ftmr_notice_signal(job);
    if (ftmr_time_is_up(job, now))
        ftmr_stop_for(job, "FTMR_TIME_LIMIT");
    ftmr_collect_batches(job);
    /* A short task is let finish first, since a fold can then make the checkpoint smaller. */
    if (ftmr_should_save_in_stage(job, now) &&
        (!ftmr_running_task || ftmr_has_run_long(job, job->task.started, now))) {
        ftmr_offer_checkpoint(job, true);
        checkpoints->saved_in_stage = job->task.save_due = true;
    }
    bool moved = ftmr_exchange(job);
    if (job->recovery.noticed <= 0 && ftmr_knows_of_death(&job->wire))
        job->recovery.noticed = now;
    ftmr_show_progress(job, now);
    ftmr_beat_without_thread(job, now);
    job->polled = ftmr_seconds();
    return moved;
}

/* Whether other ranks have made the running task needless. Replicas run on while any task is open.
 */
FTMR_FN bool ftmr_is_overtaken(const ftmr_task *task)
{
    const ftmr_job *job = task->job;
    if (ftmr_votes(job))
        return false;
    return job->settings.replicas > 1 ? !job->schedule.unresolved[task->index >= task->stage->tasks]
                                      : job->schedule.assignments.at[task->index].resolved;
}

FTMR_FN void ftmr_refuse_stray_call(const ftmr_task *task)
{
    ftmr_status *status = &task->job->status;
    const char *did = __atomic_load_n(&status->stray_call, __ATOMIC_RELAXED);
    if (did)
        ftmr_end_with(status, FTMR_FAILED,
                      "the callback of %s %s from another thread than the one that it was called "
                      "on; gather the threads' results first, as with an OpenMP reduction",
                      task->stage->call.name, did);
}

typedef enum { FTMR_RUN_RECORD, FTMR_SKIP_RECORD, FTMR_QUIT_TASK } ftmr_verdict;

FTMR_OUTLINE ftmr_verdict ftmr_look_around(ftmr_task *task)
{
    ftmr_job *job = task->job;
    uint64_t done = (task->records += task->stride) - 1;
    task->countdown = task->stride;
    if (task->awaits_mark && !task->torn && done == task->mark.records) {
        task->countdown = task->stride = 1; /* Records may have to be skipped from here. */
        if ((task->abandoned = !ftmr_meet_mark(task)))
            return FTMR_QUIT_TASK;
    }
    bool skip = done < task->resumed_at || done % task->thinning;
    job->checkpoints.records += skip ? 0 : task->stride;
    if (skip && done % 1024 && !job->status.code)
        return FTMR_SKIP_RECORD;

    double now = ftmr_seconds();
    if (!job->status.code && (now - job->polled >= FTMR_POLL_SECONDS ||
                              (job->settings.interval_records && ftmr_save_is_due(job, now)))) {
        ftmr_pulse_raise(&ftmr_process.pulse.activity);
        ftmr_attend(job, now);
    }
    ftmr_refuse_stray_call(task);
    ftmr_leave_mark(task, done, now);
    bool ending = ftmr_is_ending(job);
    bool stopping = ending && job->status.code != FTMR_FAILED && job->hears.code != FTMR_FAILED;
    if ((stopping || (task->save_due && !ending && ftmr_progress_pays(task, now))) && !task->torn &&
        done > task->resumed_at && !task->awaits_mark && ftmr_keeps_progress(task) &&
        ftmr_has_run_long(job, task->started, now))
        ftmr_save_progress(task, done);
    task->save_due = false;
    if ((task->abandoned = ending || task->torn || ftmr_is_overtaken(task)))
        return FTMR_QUIT_TASK;

    /* Look about every 50 microseconds, or after each record if they are slow. */
    bool quick = !skip && task->thinning == 1 && now - task->looked < 5e-5;
    size_t most =
        job->settings.interval_records ? job->settings.interval_records / 4 + 1 : SIZE_MAX;
    most = task->awaits_mark ? ftmr_min(most, task->mark.records - done) : most;
    task->stride = (uint32_t)ftmr_clamp(quick ? 2 * task->stride : task->stride / 4, 1,
                                        ftmr_min(most, FTMR_MOST_STRIDE));
    task->countdown = task->stride;
    task->looked = now;
    return skip ? FTMR_SKIP_RECORD : FTMR_RUN_RECORD;
}

/* Every loop asks this before each record. */
FTMR_HOT ftmr_verdict ftmr_admit(ftmr_task *task)
{
    return FTMR_LIKELY(--task->countdown) ? FTMR_RUN_RECORD : ftmr_look_around(task);
}

FTMR_HOT uint64_t ftmr_records_seen(const ftmr_task *task)
{
    return task->records + task->stride - task->countdown;
}

FTMR_FN void ftmr_look_at_next_record(ftmr_task *task)
{
    task->stride -= task->countdown - 1;
    task->countdown = 1;
}

#endif
