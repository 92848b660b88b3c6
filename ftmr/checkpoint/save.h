/* A checkpoint's files: which are written, and which can go. A checkpoint is the pieces themselves,
 * and the journal. */
#ifndef FTMR_CHECKPOINT_SAVE_H
#define FTMR_CHECKPOINT_SAVE_H

#include "../store/copy.h"
#include "batches.h"

FTMR_FN ftmr_path ftmr_data_file_name(const ftmr_checkpoints *checkpoints, uint32_t dataset,
                                      uint32_t number)
{
    return ftmr_path_of("data-%" PRIu32 "-%d-%016" PRIx64 "-%" PRIu32, dataset, checkpoints->rank,
                        checkpoints->launch, number);
}

/* A file that holds whole all the `partitions` that this rank saves replaces its earlier ones. */
FTMR_FN void ftmr_add_data_file(ftmr_checkpoints *checkpoints, ftmr_batch *batch,
                                ftmr_dataset *dataset, uint32_t partitions)
{
    uint32_t number = checkpoints->files++;
    ftmr_path name = ftmr_data_file_name(checkpoints, dataset->id, number);
    ftmr_file_op *file = ftmr_add_file_op(checkpoints, batch, FTMR_WRITE_FILE, name.text);
    FTMR_EACH (piece, dataset->to_save)
        ftmr_add_to_file(checkpoints, file, *piece);
    if (ftmr_bits_count(&dataset->whole_to_save) == partitions) {
        FTMR_EACH (earlier, dataset->own_files) {
            name = ftmr_data_file_name(checkpoints, dataset->id, *earlier);
            ftmr_add_file_op(checkpoints, batch, FTMR_REMOVE_FILE, name.text);
        }
        dataset->own_files.count = 0;
    }
    FTMR_PUSH(checkpoints->status, dataset->own_files, number);
    FTMR_LIST_FREE(dataset->to_save);
    FTMR_LIST_FREE(dataset->whole_to_save);
    batch->is_news = true;
}

/* Writes the copies that the store has been given to save. Unless `durable_stage` is 0, they are
 * all that a restart at that stage needs of these `partitions`. */
FTMR_FN void ftmr_write_checkpoint(ftmr_checkpoints *checkpoints, ftmr_store *store,
                                   uint32_t partitions, uint32_t durable_stage, bool with_journal)
{
    ftmr_batch *batch = FTMR_NEW(checkpoints->status, ftmr_batch, 1);
    batch->durable_stage = durable_stage;
    FTMR_EACH (dataset, store->resident)
        if ((*dataset)->to_save.count)
            ftmr_add_data_file(checkpoints, batch, *dataset, partitions);
    ftmr_pieces frames = FTMR_ZERO;
    ftmr_file_op *journal = NULL;
    if (with_journal)
        frames = ftmr_journal_frames(&checkpoints->journal, checkpoints->pager);
    FTMR_EACH (frame, frames) {
        if (!journal)
            journal = ftmr_add_file_op(
                checkpoints, batch,
                (*frame)->frame.kept_bytes ? FTMR_EXTEND_JOURNAL : FTMR_START_JOURNAL, "journal");
        ftmr_add_to_file(checkpoints, journal, *frame);
    }
    free(frames.at);
    FTMR_EACH (name, checkpoints->spent_files)
        ftmr_add_file_op(checkpoints, batch, FTMR_REMOVE_FILE, *name);
    ftmr_names_free(&checkpoints->spent_files);
    ftmr_submit(checkpoints, batch);
}

/* ---- Old files */

/* Names start with "data-DATASET-", "test-DATASET-" or "task-STAGE-". UINT32_MAX for any other. */
FTMR_FN uint32_t ftmr_number_in_name(const char *name)
{
    return strlen(name) > 5 && name[4] == '-' ? (uint32_t)strtoul(name + 5, NULL, 10) : UINT32_MAX;
}

FTMR_FN bool ftmr_is_progress_file(const char *name) { return !strncmp(name, "task-", 5); }

FTMR_FN uint32_t ftmr_stage_of_file(const char *name)
{
    return ftmr_number_in_name(name) / (ftmr_is_progress_file(name) ? 1 : FTMR_SIDES);
}

/* Once all ranks have a checkpoint from one stage, a restart needs nothing that was dead by then.
 */
FTMR_FN void ftmr_remove_old_files(ftmr_checkpoints *checkpoints, uint32_t durable_stage)
{
    ftmr_names names = FTMR_ZERO;
    ftmr_batch *batch = FTMR_NEW(checkpoints->status, ftmr_batch, 1);
    ftmr_list_directory(checkpoints->status, checkpoints->copier.directory.text, "", &names);
    FTMR_EACH (name, names) {
        uint32_t number = ftmr_number_in_name(*name);
        const ftmr_dataset *dataset = ftmr_dataset_by_id(checkpoints->journal.lineage, number);
        if ((!strncmp(*name, "data-", 5) && dataset && !dataset->holds &&
             dataset->unheld_at < durable_stage) ||
            (ftmr_is_progress_file(*name) && number + 1 < durable_stage))
            ftmr_add_file_op(checkpoints, batch, FTMR_REMOVE_FILE, *name);
    }
    ftmr_names_free(&names);
    ftmr_submit(checkpoints, batch);
}

#endif
