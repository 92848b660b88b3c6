/* Handing work to the copier, and taking note of how it went. */
#ifndef FTMR_CHECKPOINT_BATCHES_H
#define FTMR_CHECKPOINT_BATCHES_H

#include "checkpoints.h"

FTMR_FN ftmr_file_op *ftmr_add_file_op(ftmr_checkpoints *checkpoints, ftmr_batch *batch,
                                       ftmr_file_op_kind kind, const char *name)
{
    ftmr_file_op op = FTMR_ZERO;
    op.kind = kind;
    memcpy(op.name, name, ftmr_min(strlen(name), sizeof op.name - 1));
    FTMR_PUSH(checkpoints->status, batch->ops, op);
    return &batch->ops.at[batch->ops.count - 1];
}

/* Takes over a hold. A piece stays pinned for the copier unless memory is short; then the copier
 * reads it from the spill file. */
FTMR_FN void ftmr_add_to_file(ftmr_checkpoints *checkpoints, ftmr_file_op *op, ftmr_piece *piece)
{
    ftmr_pager *pager = checkpoints->pager;
    if (!piece)
        return;
    bool on_disk = piece->spill_offset != FTMR_NOT_SPILLED ||
                   (pager->pool.used_bytes > pager->budget_bytes / 2 && ftmr_spill(pager, piece));
    ftmr_saved_piece saved = {piece, piece->frame, NULL, piece->spill_offset,
                              piece->spill_checksum};
    if (saved.frame.kind == FTMR_FRAME_COPY_TO_SAVE)
        saved.frame.kind = FTMR_FRAME_COPY;
    if (!on_disk && ftmr_pin(pager, piece))
        saved.payload = ftmr_payload(piece);
    FTMR_PUSH(checkpoints->status, op->pieces, saved);
}

FTMR_FN void ftmr_submit(ftmr_checkpoints *checkpoints, ftmr_batch *batch)
{
    batch->spill_file = checkpoints->pager->spill_file;
    checkpoints->in_flight++;
    ftmr_copier_submit(&checkpoints->copier, batch);
}

FTMR_FN void ftmr_note_batch(ftmr_checkpoints *checkpoints, const ftmr_batch *batch)
{
    checkpoints->counters->checkpoint_bytes += batch->bytes;
    checkpoints->counters->copier_seconds += batch->processor_seconds;
    if (batch->error && batch->error != ECANCELED) {
        checkpoints->error = batch->error;
        checkpoints->write_failed = true;
        checkpoints->journal.written = 0;
        if (!checkpoints->warnings++ && checkpoints->status->code != FTMR_FAILED)
            ftmr_log("rank %d cannot write a checkpoint in %s: %s; the last good checkpoint stays",
                     checkpoints->rank, checkpoints->job_directory.text, strerror(batch->error));
    } else if (!batch->error && batch->durable_stage) {
        checkpoints->counters->checkpoints++;
        checkpoints->durable_stage = batch->durable_stage;
        checkpoints->cost_seconds = batch->seconds;
        checkpoints->interval_seconds =
            ftmr_checkpoint_interval(checkpoints->settings, batch->seconds);
    }
}

FTMR_FN void ftmr_collect_batches(ftmr_checkpoints *checkpoints)
{
    for (ftmr_batch *batch;
         checkpoints->in_flight && (batch = ftmr_copier_collect(&checkpoints->copier));) {
        checkpoints->in_flight--;
        ftmr_note_batch(checkpoints, batch);
        FTMR_EACH (op, batch->ops) {
            FTMR_EACH (saved, op->pieces) {
                if (saved->payload)
                    ftmr_unpin(checkpoints->pager, saved->piece);
                ftmr_release(checkpoints->pager, saved->piece);
            }
            free(op->pieces.at);
        }
        free(batch->ops.at);
        free(batch);
    }
}

FTMR_FN void ftmr_await_batches(ftmr_checkpoints *checkpoints)
{
    for (ftmr_collect_batches(checkpoints); checkpoints->in_flight;
         ftmr_collect_batches(checkpoints))
        ftmr_sleep(1e-4);
}

#endif
