/* How work is cut into partitions and tasks. None of it depends on the number of ranks, up to 16.
 */
#ifndef FTMR_DRIVER_CUT_H
#define FTMR_DRIVER_CUT_H

#include "job.h"

#define FTMR_PARTITION_INPUT_BYTES (8 * FTMR_MIB)
enum { FTMR_LEAST_PARTITIONS = 16, FTMR_MOST_TASKS = 1 << 22 };

FTMR_FN uint32_t ftmr_partitions_for(uint64_t input_bytes, int ranks)
{
    size_t by_size =
        ftmr_clamp(input_bytes / FTMR_PARTITION_INPUT_BYTES, FTMR_LEAST_PARTITIONS, 1024);
    size_t by_ranks = ranks > FTMR_LEAST_PARTITIONS ? 2 * (size_t)ranks : 0;
    return 1U << ftmr_log2_up(ftmr_min(ftmr_max(by_size, by_ranks), FTMR_MOST_PARTITIONS));
}

/* Few enough splits for each to combine well, but more where the partitions show many ranks. */
FTMR_FN uint64_t ftmr_split_bytes_for(uint64_t input_bytes, uint32_t partitions)
{
    size_t tasks = partitions > ftmr_partitions_for(input_bytes, 1) ? ftmr_max(partitions, 32) : 32;
    size_t bytes = ftmr_clamp(input_bytes / tasks + 1, 64 * FTMR_KIB, 64 * FTMR_MIB);
    return ftmr_max(bytes, input_bytes / (FTMR_MOST_TASKS / 64));
}

/* At the first stage, from the inputs that have been named by then, or else as the journal says. */
FTMR_FN void ftmr_fix_partitions(ftmr_job *job)
{
    uint64_t bytes = 0;
    if (job->lineage.partitions)
        return;
    FTMR_EACH (dataset, job->lineage.datasets)
        bytes += (*dataset)->listing.bytes;
    uint64_t saved = ftmr_split_journal(ftmr_view(&job->checkpoints.journal.saved)).head.partitions;
    uint32_t partitions = (uint32_t)ftmr_min(
        job->checkpoints.journal.to_replay.size && saved ? saved : job->settings.partitions,
        FTMR_MOST_PARTITIONS);
    job->coordinator.members.plan.partitions = job->lineage.partitions =
        partitions ? partitions : ftmr_partitions_for(bytes, job->coordinator.members.ranks);
    job->store.grouper.page_bytes = ftmr_page_bytes_for(job->lineage.partitions);
    ftmr_replan(&job->coordinator);
}

FTMR_FN void ftmr_cut_tasks(ftmr_stage *stage)
{
    ftmr_job *job = stage->lineage->job;
    const ftmr_dataset *input = stage->call.inputs[0];
    uint64_t tasks = job->lineage.partitions;
    if (input->origin == FTMR_FROM_FILES) {
        uint64_t span = input->listing.span;
        stage->split_bytes = job->settings.split_bytes
                                 ? job->settings.split_bytes
                                 : ftmr_split_bytes_for(span, job->lineage.partitions);
        tasks = (span + stage->split_bytes - 1) / stage->split_bytes;
    } else if (input->origin == FTMR_FROM_NUMBERS) {
        tasks = ftmr_min(input->records, ftmr_max(1024, 4 * tasks));
    } else if (input->origin == FTMR_FROM_MEMORY) {
        tasks = (uint64_t)job->coordinator.members.ranks;
    }
    if (tasks > FTMR_MOST_TASKS)
        ftmr_end_with(&job->status, FTMR_FAILED,
                      "FTMR_SPLIT_SIZE=%" PRIu64 " would make %" PRIu64 " tasks; the limit is %d",
                      stage->split_bytes, tasks, FTMR_MOST_TASKS);
    stage->tasks = stage->all_tasks = tasks > FTMR_MOST_TASKS ? 0 : (uint32_t)tasks;
}

#endif
