/* The coordinator: members, rounds, schedule, votes and recovery. It tells the worker what to run
 * and the store what to hold, and never looks at a record. Every rank has one, and none is the
 * master. */
#ifndef FTMR_COORDINATOR_COORDINATOR_H
#define FTMR_COORDINATOR_COORDINATOR_H

#include "../checkpoint/checkpoints.h"
#include "../round/wave.h"
#include "../store/archive.h"
#include "../store/log.h"
#include "../vote/audit.h"
#include "../worker/task.h"
#include "balance.h"

enum { FTMR_MOST_SAVE_RETRIES = 3 };

/* Which ranks save together, and how far they are. */
typedef struct {
    bool due, saved_in_stage;
    bool has_news;   /* A stage has started, or a task has got further, since the last offer. */
    bool is_partial; /* Lost datasets are being made again, so the live ones are not all there. */
    int aggregator;  /* It writes for this rank's group, */
    uint32_t group_ranks, group_partitions; /* which has this many ranks, and owns this many. */
    ftmr_bits offered;
    uint32_t offers, swept_stage;
    double first_offered;
    unsigned retries; /* Since the last report. Endless ones would make a hung job look busy. */
} ftmr_saving;

/* Of the task that is running. */
typedef struct {
    bool is_running, save_due, has_progress_file, may_suspend;
    double saved;
} ftmr_supervision;

/* A long task that was broken off for a recovery, and goes on after it. */
typedef struct {
    const ftmr_stage *stage;
    uint32_t task;
    ftmr_pieces snapshot;
    ftmr_mark mark;
} ftmr_suspension;

/* What this rank has to tell of a round's tasks, and what it has been told. */
typedef struct {
    ftmr_outcomes own;  /* Not committed yet. */
    ftmr_bytes notes;   /* Marks and votes, */
    size_t notes_sent;  /* of which so many bytes have gone. */
    ftmr_bytes delayed; /* Outcomes whose blocks are still being passed on. */
    ftmr_bytes last;    /* Those that were committed last, which a death may keep from others. */
    size_t unreported_bytes;  /* Of blocks. */
    bool tells_load, follows; /* Of the next wave. */
    double next_wave, next_report, next_idle_wave;
} ftmr_reports;

typedef struct {
    ftmr_bits dead, orphans; /* Ranks, and the partitions that they owned. */
    double noticed;
    uint32_t from_memory, from_disk, redone;
} ftmr_recovery;

/* Which of the live datasets are looked at in this stage. */
typedef struct {
    size_t first;
    uint32_t epoch, stages; /* Of the last time that all were; and since then. */
} ftmr_review;

typedef struct {
    ftmr_status *status;
    const ftmr_settings *settings;
    const ftmr_backend *backend;
    ftmr_lineage *lineage;
    ftmr_task *worker;
    ftmr_store *store;
    ftmr_checkpoints *checkpoints;
    ftmr_metrics *metrics;
    ftmr_injector *injector;

    int halted; /* The status that all ranks have agreed to end with. */
    bool was_signalled;
    bool is_closing; /* No more will be computed or saved. */
    ftmr_transport transport;
    ftmr_members members;
    ftmr_round round;
    ftmr_schedule schedule;
    ftmr_reports reports;
    ftmr_bits known_tasks; /* Those of the stage that had run before this round. */
    ftmr_votes votes;
    ftmr_saving saving;
    ftmr_supervision supervision;
    ftmr_suspension suspension;
    bool may_find_progress; /* The stage has been tried before, in this launch or another. */
    bool lacks_input;       /* What was lent to it for a task came damaged. */
    ftmr_recovery recovery, recovered; /* The one under way; and the sums of all. */
    uint32_t renewed_epoch; /* The last in which idle datasets were brought to their holders. */
    ftmr_review review;
    size_t unfolded_bytes;
    double polled, moved, folded, copied, shown;
    bool on_terminal, line_shown;
} ftmr_coordinator;

FTMR_FN void ftmr_coordinator_free(ftmr_coordinator *co)
{
    void *lists[] = {co->known_tasks.at, co->saving.offered.at, co->recovery.dead.at,
                     co->recovery.orphans.at};
    FTMR_FREE_ALL(lists);
    ftmr_votes_free(&co->votes);
    ftmr_schedule_free(&co->schedule);
    ftmr_news_clear(&co->round.agreed);
    ftmr_members_free(&co->members);
    ftmr_transport_close(&co->transport);
}

/* Whether this rank knows that the job is to end, though that may not be agreed yet. */
FTMR_FN bool ftmr_is_ending(const ftmr_coordinator *co)
{
    return co->status->code || co->round.latest.status.code;
}

/* Whether this rank tells the user how things go. */
FTMR_FN bool ftmr_reports_news(const ftmr_coordinator *co)
{
    return !co->settings->quiet && ftmr_leads(&co->members);
}

/* Adds the time from `started` until now to a phase, and returns it. */
FTMR_FN double ftmr_record_time(ftmr_coordinator *co, ftmr_phase phase, double started,
                                uint32_t task)
{
    ftmr_metrics *metrics = co->metrics;
    const ftmr_stage *stage = co->schedule.stage;
    const size_t stages = co->lineage->stages.count;
    double seconds = ftmr_seconds() - started;
    metrics->own.seconds[phase] += seconds;
    if (co->settings->trace.text[0] && metrics->spans.count < FTMR_MOST_SPANS && stages &&
        (phase != FTMR_IN_WAIT || seconds > 1e-4)) {
        ftmr_span span = {(uint32_t)phase,
                          stage ? stage->id : (uint32_t)stages - 1,
                          task,
                          (uint32_t)co->members.rank,
                          started - metrics->opened,
                          seconds};
        FTMR_PUSH(co->status, metrics->spans, span);
    }
    return seconds;
}

#endif
