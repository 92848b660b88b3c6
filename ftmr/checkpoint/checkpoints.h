/* A rank's side of the checkpoint directory, and when a checkpoint is due. */
#ifndef FTMR_CHECKPOINT_CHECKPOINTS_H
#define FTMR_CHECKPOINT_CHECKPOINTS_H

#include "../io/copier.h"
#include "../job/metrics.h"
#include "journal.h"

#define FTMR_FIRST_CHECKPOINT_SECONDS 10.0
#define FTMR_FIRST_CHECKPOINT_BYTES_PER_SECOND 5e6 /* Of the job so far; about 1% of a disk. */
#define FTMR_DEFAULT_MTBF_SECONDS (4 * 3600.0)

typedef struct {
    ftmr_status *status;
    ftmr_pager *pager;
    const ftmr_settings *settings;
    ftmr_counters *counters;
    int rank;
    uint64_t launch; /* This attempt's alone. */

    bool enabled;
    bool saves_progress; /* Of tasks that are still running. */
    bool may_hold_work;  /* After a restart or a death, the files may have what ranks lack. */
    ftmr_path job_directory;
    int lock;
    ftmr_journal journal;
    ftmr_bits on_disk; /* The datasets that had files at the restart. */

    ftmr_copier copier;
    unsigned in_flight, warnings;
    int error;
    bool write_failed; /* Until the coordinator has told the other ranks. */
    uint32_t files, durable_stage;
    ftmr_pieces recheck_inputs;
    ftmr_names spent_files;

    double last_seconds, interval_seconds, cost_seconds;
    uint64_t records;  /* Since the last one. */
    size_t live_bytes; /* At the start of the stage, on the rank that has most. */
} ftmr_checkpoints;

FTMR_FN void ftmr_checkpoints_free(ftmr_checkpoints *checkpoints)
{
    FTMR_ASSERT(!checkpoints->in_flight);
    ftmr_release_all(checkpoints->pager, &checkpoints->recheck_inputs);
    ftmr_names_free(&checkpoints->spent_files);
    ftmr_copier_free(&checkpoints->copier);
    ftmr_journal_free(&checkpoints->journal, checkpoints->pager);
    free(checkpoints->on_disk.at);
    if (checkpoints->lock >= 0)
        ftmr_close_file(checkpoints->lock);
}

/* ---- When */

/* Without libm, which users would have to link. */
FTMR_FN double ftmr_square_root(double square)
{
    double root = square + 1;
    for (int step = 0; step < 64; step++)
        root = (root + square / root) / 2;
    return root;
}

FTMR_HOT double ftmr_mtbf(const ftmr_settings *settings)
{
    return settings->mtbf_seconds > 0 ? settings->mtbf_seconds : FTMR_DEFAULT_MTBF_SECONDS;
}

/* Young's optimum, unless the user has chosen. */
FTMR_FN double ftmr_checkpoint_interval(const ftmr_settings *settings, double cost_seconds)
{

    if (settings->interval_seconds > 0)
        return settings->interval_seconds;
    return cost_seconds > 0 ? ftmr_square_root(2 * cost_seconds * ftmr_mtbf(settings))
                            : FTMR_FIRST_CHECKPOINT_SECONDS;
}

FTMR_FN bool ftmr_save_is_due(const ftmr_checkpoints *checkpoints, double now)
{
    const ftmr_settings *settings = checkpoints->settings;
    if (!checkpoints->enabled || settings->checkpoints_off ||
        ftmr_is_replaying(&checkpoints->journal))
        return false;
    if (settings->interval_records)
        return checkpoints->records >= settings->interval_records;
    const double seconds = now - checkpoints->last_seconds;
    if (seconds < checkpoints->interval_seconds || settings->interval_seconds > 0 ||
        checkpoints->cost_seconds > 0)
        return seconds >= checkpoints->interval_seconds;
    /* Until the cost is known, a large first checkpoint waits for the job to have earned it. */
    const double cost =
        (double)ftmr_max(checkpoints->live_bytes, checkpoints->pager->pool.used_bytes) /
        FTMR_FIRST_CHECKPOINT_BYTES_PER_SECOND;
    return seconds >= cost || seconds * seconds >= 2 * cost / 100 * ftmr_mtbf(settings);
}

/* Whether work that has gone on so long is worth saving before it is finished. */
FTMR_FN bool ftmr_has_run_long(const ftmr_checkpoints *checkpoints, double seconds,
                               bool is_stopping)
{
    double interval = checkpoints->interval_seconds;
    return checkpoints->settings->interval_records ||
           seconds >= (is_stopping && interval > 1 ? 1 : interval) / 2;
}

#endif
