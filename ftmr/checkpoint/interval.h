/* When a checkpoint is due. */
#ifndef FTMR_CHECKPOINT_INTERVAL_H
#define FTMR_CHECKPOINT_INTERVAL_H

#include "../job/job.h"

#define FTMR_FIRST_CHECKPOINT_SECONDS 10.0
#define FTMR_DEFAULT_MTBF_SECONDS (4 * 3600.0)

/* Without libm, which users would have to link. */
FTMR_FN double ftmr_square_root(double square)
{
    double root = square + 1;
    for (int step = 0; step < 64; step++)
        root = (root + square / root) / 2;
    return root;
}

/* Young's optimum, unless the user has chosen. */
FTMR_FN double ftmr_checkpoint_interval(const ftmr_settings *settings, double cost_seconds)
{
    double mtbf = settings->mtbf_seconds > 0 ? settings->mtbf_seconds : FTMR_DEFAULT_MTBF_SECONDS;
    if (settings->interval_seconds > 0)
        return settings->interval_seconds;
    return cost_seconds > 0 ? ftmr_square_root(2 * cost_seconds * mtbf)
                            : FTMR_FIRST_CHECKPOINT_SECONDS;
}

FTMR_FN bool ftmr_saves_periodically(const ftmr_job *job)
{
    return job->checkpoints.enabled && !job->settings.checkpoints_off && !ftmr_is_replaying(job);
}

FTMR_FN bool ftmr_save_is_due(const ftmr_job *job, double now)
{
    const ftmr_checkpoints *checkpoints = &job->checkpoints;
    if (!ftmr_saves_periodically(job))
        return false;
    if (job->settings.interval_records)
        return checkpoints->records >= job->settings.interval_records;
    return now - checkpoints->last_seconds >= checkpoints->interval_seconds;
}

/* Whether work that began at `started` is old enough for its unfinished state to be worth saving.
 */
FTMR_FN bool ftmr_has_run_long(const ftmr_job *job, double started, double now)
{
    double interval = job->checkpoints.interval_seconds;
    return job->settings.interval_records ||
           now - started >= (ftmr_is_ending(job) && interval > 1 ? 1 : interval) / 2;
}

#endif
