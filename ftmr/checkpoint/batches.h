/* Handing work to the copier, and taking note of how it went. */
#ifndef FTMR_CHECKPOINT_BATCHES_H
#define FTMR_CHECKPOINT_BATCHES_H

#include "interval.h"

FTMR_FN ftmr_errand *ftmr_add_errand(ftmr_job *job, ftmr_batch *batch, ftmr_errand_kind kind,
                                     const char *name)
{
    ftmr_errand errand = FTMR_ZERO;
    errand.kind = kind;
    memcpy(errand.name, name, ftmr_min(strlen(name), sizeof errand.name - 1));
    FTMR_PUSH(&job->status, batch->errands, errand);
    return &batch->errands.at[batch->errands.count - 1];
}

/* Takes over a hold. A piece stays pinned for the copier unless memory is short; then the copier
 * reads it from the spill file. */
FTMR_FN void ftmr_add_to_file(ftmr_job *job, ftmr_errand *errand, ftmr_piece *piece)
{
    ftmr_store *store = &job->store;
    if (!piece)
        return;
    bool on_disk = piece->spill_offset != FTMR_NOT_SPILLED ||
                   (store->pool.used_bytes > store->budget_bytes / 2 && ftmr_spill(store, piece));
    ftmr_saved_piece saved = {piece, piece->frame, NULL, piece->spill_offset,
                              piece->spill_checksum};
    if (saved.frame.kind == FTMR_FRAME_TO_SAVE)
        saved.frame.kind = FTMR_FRAME_PARTITION;
    if (!on_disk && ftmr_pin(store, piece))
        saved.payload = ftmr_payload(piece);
    FTMR_PUSH(&job->status, errand->pieces, saved);
}

FTMR_FN void ftmr_submit(ftmr_job *job, ftmr_batch *batch)
{
    batch->spill_file = job->store.spill_file;
    job->checkpoints.in_flight++;
    ftmr_copier_submit(&job->checkpoints.copier, batch);
}

/* After a failed write, nothing may be taken for saved. */
FTMR_FN void ftmr_forget_saves(ftmr_job *job)
{
    FTMR_EACH (dataset, job->resident)
        for (uint32_t index = 0; index < job->plan.partitions; index++) {
            (*dataset)->partitions[index].saved_folded = 0;
            (*dataset)->partitions[index].saved_tasks.count = 0;
        }
}

FTMR_FN void ftmr_note_batch(ftmr_job *job, const ftmr_batch *batch)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    job->account.checkpoint_bytes += batch->bytes;
    job->account.copier_seconds += batch->processor_seconds;
    if (batch->error && batch->error != ECANCELED) {
        checkpoints->error = batch->error;
        job->says.flags |= FTMR_SAYS_SAVE_FAILED;
        ftmr_forget_saves(job);
        if (!checkpoints->warnings++ && !job->halted)
            ftmr_say("rank %d cannot write a checkpoint in %s: %s; the job goes on, and the last "
                     "good checkpoint stays",
                     job->wire.rank, checkpoints->job_directory.text, strerror(batch->error));
    } else if (!batch->error && batch->durable_stage) {
        job->account.checkpoints++;
        checkpoints->durable_stage = batch->durable_stage;
        checkpoints->cost_seconds = batch->seconds;
        checkpoints->interval_seconds = ftmr_checkpoint_interval(&job->settings, batch->seconds);
    }
}

FTMR_FN void ftmr_collect_batches(ftmr_job *job)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    for (ftmr_batch *batch;
         checkpoints->in_flight && (batch = ftmr_copier_collect(&checkpoints->copier));) {
        checkpoints->in_flight--;
        ftmr_note_batch(job, batch);
        FTMR_EACH (errand, batch->errands) {
            FTMR_EACH (saved, errand->pieces) {
                if (saved->payload)
                    ftmr_unpin(&job->store, saved->piece);
                ftmr_release(&job->store, saved->piece);
            }
            free(errand->pieces.at);
        }
        free(batch->errands.at);
        free(batch);
    }
}

FTMR_FN void ftmr_await_batches(ftmr_job *job)
{
    for (ftmr_collect_batches(job); job->checkpoints.in_flight; ftmr_collect_batches(job))
        ftmr_sleep(1e-4);
}

#endif
