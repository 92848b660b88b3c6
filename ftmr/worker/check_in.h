/* Between records: counting them, skipping them, and checking in with the supervisor. */
#ifndef FTMR_WORKER_CHECK_IN_H
#define FTMR_WORKER_CHECK_IN_H

#include "snapshot.h"

enum { FTMR_MOST_STRIDE = 128 };

FTMR_FN void ftmr_refuse_stray_call(const ftmr_task *task)
{
    const char *did = __atomic_load_n(&task->status->stray_call, __ATOMIC_RELAXED);
    if (did)
        ftmr_end_with(task->status, FTMR_FAILED,
                      "the callback of %s %s from another thread than the one that it was called "
                      "on; gather the threads' results first, as with an OpenMP reduction",
                      task->stage->call.name, did);
}

FTMR_OUTLINE ftmr_verdict ftmr_check_in(ftmr_task *task)
{
    uint64_t done = (task->records += task->stride) - 1;
    task->countdown = task->stride;
    if (task->awaits_mark && !task->torn && done == task->mark.records) {
        task->countdown = task->stride = 1; /* Records may have to be skipped from here. */
        if ((task->abandoned = !ftmr_meet_mark(task)))
            return FTMR_QUIT_TASK;
    }
    bool skip = done < task->resumed_at || done % task->thinning;
    task->new_records += skip ? 0 : task->stride;
    if (task->thinning > 1) /* Each record is judged, whatever the stride was before. */
        task->countdown = task->stride = 1;
    if (skip && done % 1024 && !task->status->code)
        return FTMR_SKIP_RECORD;

    double now = ftmr_seconds();
    ftmr_refuse_stray_call(task);
    ftmr_leave_mark(task, now);
    bool wanted = task->supervisor.check_in(task->supervisor.context, now, true);
    if ((task->abandoned = !wanted || task->torn))
        return FTMR_QUIT_TASK;

    /* About every 50 microseconds, or after each record if they are slow. */
    bool quick = !skip && task->thinning == 1 && now - task->checked_in < 5e-5;
    uint64_t interval = task->settings->interval_records;
    size_t most = interval ? interval / 4 + 1 : SIZE_MAX;
    most = task->awaits_mark ? ftmr_min(most, task->mark.records - done) : most;
    task->stride = (uint32_t)ftmr_clamp(quick ? 2 * task->stride : task->stride / 4, 1,
                                        ftmr_min(most, FTMR_MOST_STRIDE));
    task->countdown = task->stride;
    task->checked_in = now;
    return skip ? FTMR_SKIP_RECORD : FTMR_RUN_RECORD;
}

/* Every loop asks this before each record. */
FTMR_HOT ftmr_verdict ftmr_admit(ftmr_task *task)
{
    return FTMR_LIKELY(--task->countdown) ? FTMR_RUN_RECORD : ftmr_check_in(task);
}

FTMR_FN void ftmr_check_in_at_next_record(ftmr_task *task)
{
    task->stride -= task->countdown - 1;
    task->countdown = 1;
}

#endif
