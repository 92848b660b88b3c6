/* The files in which long tasks keep their snapshots: the blocks so far, the mark, and the state.
 */
#ifndef FTMR_CHECKPOINT_PROGRESS_H
#define FTMR_CHECKPOINT_PROGRESS_H

#include "batches.h"

enum { FTMR_STATE_FRAME, FTMR_MARK_FRAME }; /* In the `partition` of a progress frame. */

FTMR_FN ftmr_path ftmr_progress_file_name(const ftmr_stage *stage, uint32_t task)
{
    return ftmr_path_of("task-%" PRIu32 "-%" PRIu32, stage->id, task);
}

FTMR_FN bool ftmr_keeps_progress(const ftmr_checkpoints *checkpoints, const ftmr_stage *stage,
                                 uint32_t task)
{
    return checkpoints->enabled && checkpoints->saves_progress && task < stage->tasks &&
           !stage->call.sample && ftmr_can_replay(&checkpoints->journal, stage) &&
           !ftmr_is_rechecking(stage);
}

/* Takes over the holds on `blocks`. */
FTMR_FN void ftmr_save_progress(ftmr_checkpoints *checkpoints, const ftmr_stage *stage,
                                uint32_t task, const ftmr_pieces *blocks, ftmr_mark mark,
                                ftmr_str state)
{
    ftmr_path name = ftmr_progress_file_name(stage, task);
    ftmr_batch *batch = FTMR_NEW(checkpoints->status, ftmr_batch, 1);
    ftmr_file_op *file = ftmr_add_file_op(checkpoints, batch, FTMR_WRITE_FILE, name.text);
    FTMR_EACH (block, *blocks)
        ftmr_add_to_file(checkpoints, file, *block);
    ftmr_frame frame = ftmr_frame_of(FTMR_FRAME_PROGRESS, 0, task, FTMR_MARK_FRAME);
    frame.signature = stage->signature;
    ftmr_add_to_file(checkpoints, file,
                     ftmr_piece_of(checkpoints->pager, frame, ftmr_str_of(&mark, sizeof mark)));
    frame.partition = FTMR_STATE_FRAME;
    ftmr_add_to_file(checkpoints, file, ftmr_piece_of(checkpoints->pager, frame, state));
    batch->is_news = true;
    ftmr_submit(checkpoints, batch);
}

/* Reads whatever an earlier run of a task saved: its blocks and then its state, or nothing. Returns
 * whether there is a file. */
FTMR_FN bool ftmr_load_progress(ftmr_checkpoints *checkpoints, const ftmr_stage *stage,
                                uint32_t task, ftmr_pieces *pieces, ftmr_mark *mark)
{
    ftmr_path name = ftmr_progress_file_name(stage, task);
    ftmr_path path = ftmr_path_of("%s/%s", checkpoints->copier.directory.text, name.text);
    ftmr_mark found = FTMR_ZERO;
    bool whole = false;
    ftmr_frame_file file;
    if (!ftmr_frames_open(&file, checkpoints->pager, path.text))
        return false;
    for (ftmr_piece *piece;
         !whole && ftmr_frames_next(&file) && (piece = ftmr_frames_load(&file));) {
        bool is_own = piece->frame.kind == FTMR_FRAME_PROGRESS && piece->frame.task == task &&
                      piece->frame.signature == stage->signature;
        whole = is_own && piece->frame.partition == FTMR_STATE_FRAME;
        if (is_own && !whole)
            memcpy(&found, ftmr_payload(piece), ftmr_min(sizeof found, piece->frame.size));
        if (whole || piece->frame.kind == FTMR_FRAME_RECORDS)
            FTMR_PUSH(checkpoints->status, *pieces, piece);
        else
            ftmr_release(checkpoints->pager, piece);
    }
    if (file.damaged)
        ftmr_log("checkpoint file %s is damaged; its task starts again", path.text);
    ftmr_frames_close(&file);
    if (whole)
        *mark = found;
    else
        ftmr_release_all(checkpoints->pager, pieces);
    return true;
}

/* For a task that has ended. Its file goes with the next checkpoint. */
FTMR_FN void ftmr_spend_progress(ftmr_checkpoints *checkpoints, const ftmr_stage *stage,
                                 uint32_t task)
{
    ftmr_path name = ftmr_progress_file_name(stage, task);
    FTMR_PUSH(checkpoints->status, checkpoints->spent_files,
              ftmr_copy_text(checkpoints->status, name.text));
}

#endif
