/* Where the time goes, and the line that shows a job's progress. */
#ifndef FTMR_JOB_ACCOUNT_H
#define FTMR_JOB_ACCOUNT_H

#include "job.h"

enum { FTMR_MOST_SPANS = 1000000 };
#define FTMR_LOG_SECONDS 30.0

/* Books the time from `started` until now, and returns it. */
FTMR_FN double ftmr_book(ftmr_job *job, ftmr_phase phase, double started, uint32_t task)
{
    double seconds = ftmr_seconds() - started;
    const ftmr_stage *stage = job->schedule.stage;
    job->account.seconds[phase] += seconds;
    if (job->settings.trace.text[0] && job->spans.count < FTMR_MOST_SPANS && job->stages.count &&
        (phase != FTMR_IN_WAIT || seconds > 1e-4)) {
        ftmr_span span = {(uint32_t)phase,
                          stage ? stage->id : (uint32_t)job->stages.count - 1,
                          task,
                          (uint32_t)job->wire.rank,
                          started - job->opened,
                          seconds};
        FTMR_PUSH(&job->status, job->spans, span);
    }
    return seconds;
}

FTMR_FN void ftmr_receive_account(ftmr_job *job, int rank, ftmr_str packed)
{
    if (!job->accounts)
        job->accounts = FTMR_NEW(&job->status, ftmr_account, job->wire.ranks);
    bool repeated = job->accounts[rank].reported;
    ftmr_unpack_into(&packed, &job->accounts[rank], sizeof(ftmr_account));
    for (ftmr_span span; !repeated && packed.size >= sizeof span;) {
        memcpy(&span, ftmr_take(&packed, sizeof span).data, sizeof span);
        FTMR_PUSH(&job->status, job->spans, span);
    }
}

FTMR_FN void ftmr_clear_progress(ftmr_job *job)
{
    if (job->line_shown)
        fputs("\r\033[K", stderr);
    job->line_shown = false;
}

/* On a terminal, one line that is rewritten; in a log, a line at ever longer intervals. */
FTMR_FN void ftmr_show_progress(ftmr_job *job, double now)
{
    const ftmr_schedule *schedule = &job->schedule;
    const ftmr_stage *stage = schedule->stage;
    double age = now - job->opened, pause = job->on_terminal ? 0.25 : FTMR_LOG_SECONDS + age / 8;
    if (job->settings.quiet || age < 1 || now - job->shown < pause || !ftmr_leads(job))
        return;
    job->shown = now;
    uint32_t left = schedule->unresolved[0], done = schedule->assigned - left;
    double seconds = now - schedule->started;
    char line[256], rate[96] = "";
    if (done && left) {
        bool files = stage->call.inputs[0]->origin == FTMR_FROM_FILES;
        snprintf(rate, sizeof rate, ", %.1f %s/s, %.0f s left",
                 done / seconds * (files ? (double)stage->split_bytes / 1e6 : 1),
                 files ? "MB" : "tasks", seconds * left / done);
    }
    snprintf(line, sizeof line,
             "%.0f s, stage %.40s #%" PRIu32 ": %" PRIu32 " of %" PRIu32 " tasks%s", age,
             stage->call.name, stage->repeat + 1, stage->tasks - left, stage->tasks, rate);
    if (job->on_terminal)
        fprintf(stderr, "\r\033[Kftmr: %s\r", line);
    else
        ftmr_say("%s", line);
    job->line_shown = job->on_terminal;
}

#endif
