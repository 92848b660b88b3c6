/* Saving checkpoints: what goes into them, and which files can go.
 *
 * A checkpoint is the pieces themselves. Each owner offers what it has not saved yet to its scribe,
 * which hands them to the copier: the scribe is the rank itself, or the first of its domain or job.
 */
#ifndef FTMR_CHECKPOINT_SAVE_H
#define FTMR_CHECKPOINT_SAVE_H

#include "../job/copies.h"
#include "../job/inject.h"
#include "recheck.h"

/* ---- Scribes */

FTMR_FN bool ftmr_commit_together(const ftmr_job *job, int a, int b)
{
    const ftmr_member *members = job->plan.members;
    return a == b || job->settings.scope == FTMR_SCOPE_JOB ||
           (job->settings.scope == FTMR_SCOPE_DOMAIN && members[a].domain == members[b].domain);
}

/* Whenever the plan has changed. */
FTMR_FN void ftmr_choose_scribe(ftmr_job *job)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    checkpoints->group_ranks = checkpoints->group_partitions = 0;
    FTMR_EACH_BIT (rank, &job->live)
        if (ftmr_commit_together(job, (int)rank, job->wire.rank)) {
            checkpoints->scribe = checkpoints->group_ranks++ ? checkpoints->scribe : (int)rank;
            checkpoints->group_partitions += job->plan.members[rank].load;
        }
}

FTMR_FN ftmr_path ftmr_data_file_name(const ftmr_job *job, uint32_t dataset, uint32_t number)
{
    return ftmr_path_of("data-%" PRIu32 "-%d-%016" PRIx64 "-%" PRIu32, dataset, job->wire.rank,
                        job->launch, number);
}

/* A file that holds each of this scribe's partitions whole replaces its earlier ones. */
FTMR_FN void ftmr_add_data_file(ftmr_dataset *dataset, ftmr_batch *batch)
{
    ftmr_job *job = dataset->job;
    uint32_t number = job->checkpoints.files++;
    ftmr_path name = ftmr_data_file_name(job, dataset->id, number);
    ftmr_errand *errand = ftmr_add_errand(job, batch, FTMR_WRITE_FILE, name.text);
    FTMR_EACH (piece, dataset->to_save)
        ftmr_add_to_file(job, errand, *piece);
    if (ftmr_bits_count(&dataset->whole_to_save) == job->checkpoints.group_partitions) {
        FTMR_EACH (earlier, dataset->own_files) {
            name = ftmr_data_file_name(job, dataset->id, *earlier);
            ftmr_add_errand(job, batch, FTMR_REMOVE_FILE, name.text);
        }
        dataset->own_files.count = 0;
    }
    FTMR_PUSH(&job->status, dataset->own_files, number);
    FTMR_LIST_FREE(dataset->to_save);
    FTMR_LIST_FREE(dataset->whole_to_save);
    batch->is_news = true;
}

/* Writes what has been offered: once all the scribe's ranks have offered, or else if `anyway`. */
FTMR_FN void ftmr_commit_offers(ftmr_job *job, bool anyway)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    bool all = checkpoints->offers == checkpoints->group_ranks;
    if (!checkpoints->offers || !(all || anyway) || job->status.code == FTMR_FAILED)
        return;
    checkpoints->offered.count = checkpoints->offers = 0;
    ftmr_batch *batch = FTMR_NEW(&job->status, ftmr_batch, 1);
    batch->durable_stage = all && !checkpoints->replaying_lineage ? (uint32_t)job->stages.count : 0;
    FTMR_EACH (dataset, job->resident)
        if ((*dataset)->to_save.count)
            ftmr_add_data_file(*dataset, batch);
    if (job->wire.rank == (int)ftmr_bits_next(&job->live, 0))
        ftmr_add_to_file(job, ftmr_add_errand(job, batch, FTMR_WRITE_FILE, "journal"),
                         ftmr_journal_piece(job));
    FTMR_EACH (name, checkpoints->spent_files)
        ftmr_add_errand(job, batch, FTMR_REMOVE_FILE, *name);
    ftmr_names_free(&checkpoints->spent_files);
    ftmr_submit(job, batch);
    ftmr_pass_point(job, FTMR_AT_CHECKPOINT);
}

FTMR_FN void ftmr_receive_offer(ftmr_job *job, ftmr_peer *from, ftmr_piece *summary)
{
    ftmr_dataset *dataset = ftmr_dataset_by_id(job, summary->frame.dataset);
    if (!dataset || from->pending_damaged)
        return;
    ftmr_partition_of(dataset, 0); /* So that it counts as resident here. */
    FTMR_EACH (piece, from->pending)
        FTMR_PUSH(&job->status, dataset->to_save, *piece);
    from->pending.count = 0;
    FTMR_PUSH(&job->status, dataset->to_save, ftmr_share(summary));
    if (summary->frame.task)
        ftmr_bits_add(&job->status, &dataset->whole_to_save, summary->frame.partition);
}

FTMR_FN void ftmr_receive_all_offered(ftmr_job *job, int rank)
{
    job->checkpoints.offers += !ftmr_bits_has(&job->checkpoints.offered, (uint32_t)rank);
    ftmr_bits_add(&job->status, &job->checkpoints.offered, (uint32_t)rank);
    ftmr_commit_offers(job, false);
}

/* Offers what is new in this rank's partitions of the live datasets. */
FTMR_FN void ftmr_offer_checkpoint(ftmr_job *job, bool with_unfinished)
{
    int scribe = job->checkpoints.scribe;
    ftmr_save_recheck_inputs(job);
    FTMR_EACH (each, job->resident) {
        ftmr_dataset *dataset = *each;
        /* Until all of the caller's arrays are in, their signature does not tell them from others.
         */
        if (!dataset->holds || !(dataset->stage->finished ||
                                 (with_unfinished && !ftmr_is_from_arrays(dataset->stage))))
            continue;
        FTMR_EACH (index, job->held) {
            ftmr_partition *partition = &dataset->partitions[*index];
            bool whole = partition->folded != partition->saved_folded;
            if (ftmr_own_index(job, *index) ||
                (!whole &&
                 ftmr_bits_count(&partition->tasks) == ftmr_bits_count(&partition->saved_tasks)))
                continue;
            ftmr_send_partition(dataset, *index, whole ? NULL : &partition->saved_tasks, scribe,
                                FTMR_FRAME_TO_SAVE);
            partition->saved_folded = partition->folded;
            ftmr_bits_merge(&job->status, &partition->saved_tasks, ftmr_view(&partition->tasks));
        }
    }
    ftmr_send(job, scribe, ftmr_frame_of(FTMR_FRAME_ALL_TO_SAVE, 0, 0, 0), ftmr_cstr(""));
    job->checkpoints.last_seconds = ftmr_seconds();
    job->checkpoints.records = 0;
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

/* Once every scribe has a checkpoint from one stage, a restart needs nothing that was dead by then.
 */
FTMR_FN void ftmr_remove_old_files(ftmr_job *job, uint32_t durable_stage)
{
    ftmr_names names = FTMR_ZERO;
    ftmr_batch *batch = FTMR_NEW(&job->status, ftmr_batch, 1);
    ftmr_list_directory(&job->status, job->checkpoints.copier.directory.text, "", &names);
    FTMR_EACH (name, names) {
        uint32_t number = ftmr_number_in_name(*name);
        const ftmr_dataset *dataset = ftmr_dataset_by_id(job, number);
        if ((!strncmp(*name, "data-", 5) && dataset && !dataset->holds &&
             dataset->unheld_at < durable_stage) ||
            (ftmr_is_progress_file(*name) && number + 1 < durable_stage))
            ftmr_add_errand(job, batch, FTMR_REMOVE_FILE, *name);
    }
    ftmr_names_free(&names);
    ftmr_submit(job, batch);
}

/* What this rank has to say about checkpoints at the end of a round. */
FTMR_FN void ftmr_say_checkpoints(ftmr_job *job)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    ftmr_collect_batches(job);
    if (checkpoints->saved_in_stage || ftmr_save_is_due(job, ftmr_seconds()))
        job->says.flags |= FTMR_SAYS_SAVE_DUE;
    if (checkpoints->in_flight)
        job->says.flags |= FTMR_SAYS_SAVING;
    if (checkpoints->scribe == job->wire.rank)
        ftmr_spread_add(&job->says.durable, checkpoints->durable_stage);
}

/* Between stages all ranks save together, or their checkpoints would never add up to one. */
FTMR_FN void ftmr_heed_checkpoints(ftmr_job *job)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    const ftmr_sayings *agreed = &job->agreed;
    checkpoints->due = (agreed->flags & FTMR_SAYS_SAVE_DUE) && !(agreed->flags & FTMR_SAYS_SAVING);
    if (agreed->flags & FTMR_SAYS_SAVE_FAILED)
        ftmr_forget_saves(job);
    if (ftmr_are_alike(agreed->durable) && agreed->durable.most > checkpoints->swept_stage) {
        checkpoints->swept_stage = (uint32_t)agreed->durable.most;
        if (ftmr_leads(job))
            ftmr_remove_old_files(job, checkpoints->swept_stage);
    }
}

#endif
