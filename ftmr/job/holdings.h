/* The partitions that this rank holds: taking blocks in, settling and sending them, letting go.
 */
#ifndef FTMR_JOB_HOLDINGS_H
#define FTMR_JOB_HOLDINGS_H

#include "send.h"

FTMR_FN ftmr_partition *ftmr_partition_of(ftmr_dataset *dataset, uint32_t partition)
{
    ftmr_job *job = dataset->job;
    if (!dataset->partitions) {
        dataset->partitions = FTMR_NEW(&job->status, ftmr_partition, job->plan.partitions);
        FTMR_PUSH(&job->status, job->resident, dataset);
    }
    return &dataset->partitions[partition];
}

/* Frees the data of datasets that nobody holds, unless a stage from `next_stage` on needs them. */
FTMR_FN void ftmr_sweep(ftmr_job *job, uint32_t next_stage)
{
    size_t kept = 0;
    FTMR_EACH (each, job->resident) {
        ftmr_dataset *dataset = *each;
        if (dataset->holds || dataset->leaners || dataset->needed_until >= next_stage) {
            job->resident.at[kept++] = dataset;
            continue;
        }
        for (uint32_t partition = 0; partition < job->plan.partitions; partition++)
            ftmr_partition_clear(&job->store, &dataset->partitions[partition]);
        ftmr_release_all(&job->store, &dataset->to_save);
        free(dataset->partitions);
        dataset->partitions = NULL;
        dataset->whole_epoch = dataset->copied_epoch = 0;
    }
    job->resident.count = kept;
}

FTMR_FN bool ftmr_is_complete(const ftmr_dataset *dataset, const ftmr_partition *partition)
{
    return ftmr_first_gap(partition) >= dataset->stage->tasks;
}

FTMR_FN void ftmr_fold(ftmr_dataset *dataset, uint32_t index)
{
    ftmr_job *job = dataset->job;
    ftmr_partition *partition = ftmr_partition_of(dataset, index);
    if (ftmr_first_gap(partition) == partition->folded)
        return;
    ftmr_partition_fold(&job->settler, dataset->shape,
                        ftmr_frame_of(FTMR_FRAME_GROUPS, dataset->id, 0, index), partition);
    dataset->copied_epoch = 0;
    for (size_t i = 0; ftmr_votes(job) && i < partition->run.count; i++) {
        ftmr_piece *piece = partition->run.at[i];
        if (piece->spill_offset == FTMR_NOT_SPILLED && ftmr_pin(&job->store, piece)) {
            piece->frame.checksum = ftmr_checksum(&piece->frame, ftmr_payload(piece));
            ftmr_piece_seal(&job->store, piece);
        }
    }
}

/* Adds to `copy` holds on all of a partition, or only on the blocks of tasks not in `known`, and
 * then a frame of `kind` that sums them up. */
FTMR_FN void ftmr_copy_partition(ftmr_dataset *dataset, uint32_t index, const ftmr_bits *known,
                                 ftmr_frame_kind kind, ftmr_pieces *copy)
{
    ftmr_job *job = dataset->job;
    ftmr_pieces pieces = FTMR_ZERO;
    ftmr_bytes summary = FTMR_ZERO;
    ftmr_partition_describe(&job->status, &dataset->partitions[index], known, &pieces, &summary);
    ftmr_frame frame = ftmr_frame_of(kind, dataset->id, !known, index);
    frame.first = dataset->signature;
    ftmr_piece *last = ftmr_piece_of(&job->store, frame, ftmr_view(&summary));
    for (size_t i = 0; last && i <= pieces.count; i++)
        FTMR_PUSH(&job->status, *copy, i < pieces.count ? ftmr_share(pieces.at[i]) : last);
    free(pieces.at);
    free(summary.at);
}

FTMR_FN void ftmr_send_partition(ftmr_dataset *dataset, uint32_t index, const ftmr_bits *known,
                                 int rank, ftmr_frame_kind kind)
{
    ftmr_pieces copy = FTMR_ZERO;
    ftmr_copy_partition(dataset, index, known, kind, &copy);
    FTMR_EACH (piece, copy)
        ftmr_wire_send(&dataset->job->wire, rank, *piece);
    ftmr_release_all(&dataset->job->store, &copy);
}

FTMR_FN void ftmr_receive_partition(ftmr_job *job, ftmr_peer *from, const ftmr_piece *summary)
{
    ftmr_dataset *dataset = ftmr_dataset_by_id(job, summary->frame.dataset);
    uint32_t index = summary->frame.partition;
    if (!dataset || dataset->signature != summary->frame.first || from->pending_damaged ||
        index >= job->plan.partitions)
        return;
    ftmr_partition_merge(&job->store, ftmr_partition_of(dataset, index), &from->pending,
                         ftmr_contents(summary));
    if (!ftmr_own_index(job, index))
        dataset->copied_epoch = 0;
}

/* Takes a task's blocks into those partitions that this round is filling, and that the sender has
 * served: `holders` is as in a ballot. */
FTMR_FN void ftmr_adopt_blocks(ftmr_stage *stage, uint32_t task, ftmr_pieces *pieces,
                               uint32_t holders)
{
    ftmr_job *job = stage->job;
    FTMR_EACH (piece, *pieces) {
        ftmr_partition *partition = ftmr_partition_of(
            stage->outputs[(*piece)->frame.dataset % FTMR_SIDES], (*piece)->frame.partition);
        job->schedule.unfolded_bytes += (*piece)->frame.size;
        if (!ftmr_bits_has(&partition->tasks, task))
            FTMR_PUSH(&job->status, partition->blocks, ftmr_share(*piece));
    }
    for (unsigned side = 0; side < FTMR_SIDES && stage->outputs[side]; side++)
        FTMR_EACH (index, job->held)
            if (ftmr_bits_has(&stage->todo, ftmr_settling_task(stage->outputs[side], *index)) &&
                holders >> ftmr_own_index(job, *index) & 1)
                ftmr_bits_add(&job->status, &ftmr_partition_of(stage->outputs[side], *index)->tasks,
                              task);
}

#endif
