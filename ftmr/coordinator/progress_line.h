/* The line that shows a job's progress. */
#ifndef FTMR_COORDINATOR_PROGRESS_LINE_H
#define FTMR_COORDINATOR_PROGRESS_LINE_H

#include "coordinator.h"

#define FTMR_LOG_SECONDS 30.0

FTMR_FN void ftmr_clear_progress(ftmr_coordinator *co)
{
    if (co->line_shown)
        ftmr_write_log("\r\033[K");
    co->line_shown = false;
}

/* On a terminal, one line that is rewritten; in a log, a line at ever longer intervals. */
FTMR_FN void ftmr_show_progress(ftmr_coordinator *co, double now)
{
    const ftmr_schedule *schedule = &co->schedule;
    const ftmr_stage *stage = schedule->stage;
    double age = now - co->metrics->opened,
           pause = co->on_terminal ? 0.25 : FTMR_LOG_SECONDS + age / 8;
    if (age < 1 || now - co->shown < pause || !ftmr_reports_news(co))
        return;
    co->shown = now;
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
    if (co->on_terminal)
        ftmr_write_log(ftmr_path_of("\r\033[Kftmr: %s\r", line).text);
    else
        ftmr_log("%s", line);
    co->line_shown = co->on_terminal;
}

#endif
