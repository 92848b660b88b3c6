/* Copies of partitions in another rank's memory, which ulfm-wc keeps, and when they are worth it.
 */
#ifndef FTMR_JOB_COPIES_H
#define FTMR_JOB_COPIES_H

#include "holdings.h"

/* A copy is worth making if at this rate it takes no longer than the work that it protects. Fresh
 * memory is filled some forty times as fast, so copies cost a few percent at most. */
#define FTMR_COPY_BYTES_PER_SECOND 4e7

/* ---- Leaning. What a quick stage makes is often dropped after the next one, as a loop's messages
 * are. So until then it has no copy; its inputs are kept instead, and it can be made again. */

#define FTMR_QUICK_STAGE_SECONDS 1.0

FTMR_FN void ftmr_set_leaning(ftmr_dataset *dataset, bool leans)
{
    if (dataset->leans == leans)
        return;
    dataset->leans = leans;
    FTMR_EACH_INPUT (member, dataset->stage)
        (*member)->leaners += leans ? 1 : UINT32_MAX;
}

/* Before a stage runs. Nothing leans on what leans, so a death costs at most two stages. */
FTMR_FN void ftmr_start_leaning(ftmr_stage *stage)
{
    bool leans = FTMR_KEEPS_COPIES && ftmr_reads_partitions(stage);
    FTMR_EACH_INPUT (member, stage)
        leans &= !(*member)->leans;
    for (unsigned side = 0; side < FTMR_SIDES && stage->outputs[side]; side++)
        ftmr_set_leaning(stage->outputs[side], leans);
}

FTMR_FN bool ftmr_may_lean_on(const ftmr_dataset *dataset)
{
    bool may = dataset->leans && dataset->job->stages.count <= dataset->stage->id + 2;
    FTMR_EACH_INPUT (member, dataset->stage)
        may &= (*member)->holds != 0;
    return may;
}

/* After a clean round, in which all that may lean no longer were copied. */
FTMR_FN void ftmr_end_leaning(ftmr_job *job)
{
    FTMR_EACH (dataset, job->resident)
        if (!ftmr_may_lean_on(*dataset))
            ftmr_set_leaning(*dataset, false);
}

/* ---- Copying */

FTMR_FN bool ftmr_keeps_copies(const ftmr_job *job)
{
    return FTMR_KEEPS_COPIES && job->settings.replicas == 1 && job->plan.ring.count > 1;
}

/* What a file gave can be had again; but the caller's arrays cannot. */
FTMR_FN bool ftmr_is_worth_copying(const ftmr_stage *stage, size_t bytes, double work_seconds)
{
    return ftmr_is_from_arrays(stage) || (double)bytes <= work_seconds * FTMR_COPY_BYTES_PER_SECOND;
}

/* Runs made from other datasets are copied whatever their size, which keeps a loop's lineage short.
 */
FTMR_FN void ftmr_copy_runs(ftmr_dataset *dataset)
{
    ftmr_job *job = dataset->job;
    const ftmr_stage *stage = dataset->stage;
    double seconds = stage->finished ? stage->seconds : ftmr_seconds() - stage->started;
    size_t bytes = 0;
    if (ftmr_may_lean_on(dataset) && seconds < FTMR_QUICK_STAGE_SECONDS)
        return;
    FTMR_EACH (index, job->held) {
        if (ftmr_own_index(job, *index))
            continue;
        if (ftmr_is_complete(dataset, &dataset->partitions[*index]))
            ftmr_fold(dataset, *index); /* A rank that has taken over may hold only blocks. */
        bytes += ftmr_total_bytes(&dataset->partitions[*index].run);
    }
    if (!ftmr_reads_partitions(dataset->stage) && bytes > FTMR_MIB &&
        !ftmr_is_worth_copying(dataset->stage, bytes, ftmr_seconds() - dataset->stage->started))
        return;
    FTMR_EACH (index, job->held) {
        ftmr_partition *partition = &dataset->partitions[*index];
        int keeper = ftmr_holders(&job->plan, *index)[1];
        if (!ftmr_own_index(job, *index) && partition->folded &&
            partition->copied_to != keeper + 1) {
            ftmr_send_partition(dataset, *index, NULL, keeper, FTMR_FRAME_PARTITION);
            partition->copied_to = keeper + 1;
        }
    }
    dataset->copied_epoch = job->epoch;
}

FTMR_FN void ftmr_make_copies(ftmr_job *job)
{
    for (size_t i = 0; ftmr_keeps_copies(job) && !job->status.code && i < job->resident.count; i++)
        if (job->resident.at[i]->holds && job->resident.at[i]->copied_epoch != job->epoch)
            ftmr_copy_runs(job->resident.at[i]);
}

#endif
