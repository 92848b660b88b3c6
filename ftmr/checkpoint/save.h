/* Saving checkpoints: when, what, and which files can go.
 *
 * A checkpoint is the pieces themselves. Each owner offers what it has not saved yet to its scribe,
 * which hands them to the copier: the scribe is the rank itself, or the first of its domain or job.
 */
#ifndef FTMR_CHECKPOINT_SAVE_H
#define FTMR_CHECKPOINT_SAVE_H

#include "../job/copies.h"
#include "../job/inject.h"
#include "journal.h"

#define FTMR_FIRST_CHECKPOINT_SECONDS 10.0
#define FTMR_DEFAULT_MTBF_SECONDS (4 * 3600.0)

/* ---- When */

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
    return job->checkpoints.enabled && !job->settings.checkpoints_off;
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

/* ---- Batches for the copier */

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
    ftmr_saved_piece saved = {piece, piece->frame, NULL, piece->spill_offset};
    if (saved.frame.kind == FTMR_FRAME_TO_SAVE)
        saved.frame.kind = FTMR_FRAME_PARTITION;
    if (piece->spill_offset == FTMR_NOT_SPILLED) {
        if (store->pool.used_bytes > store->budget_bytes / 2 && ftmr_spill(store, piece))
            saved.spill_offset = piece->spill_offset;
        else if (ftmr_pin(store, piece))
            saved.payload = ftmr_payload(piece);
    }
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
    FTMR_EACH (each, job->resident) {
        ftmr_dataset *dataset = *each;
        if (!dataset->holds || !(dataset->stage->finished || with_unfinished))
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

/* Once every scribe has a checkpoint from one stage, a restart needs nothing that was dead by then.
 */
FTMR_FN void ftmr_remove_old_files(ftmr_job *job, uint32_t durable_stage)
{
    ftmr_names names = FTMR_ZERO;
    ftmr_batch *batch = FTMR_NEW(&job->status, ftmr_batch, 1);
    ftmr_list_directory(&job->status, job->checkpoints.copier.directory.text, "", &names);
    FTMR_EACH (name, names) {
        const char *dash = strchr(*name, '-');
        uint32_t number = dash ? (uint32_t)strtoul(dash + 1, NULL, 10) : 0;
        const ftmr_dataset *dataset = ftmr_dataset_by_id(job, number);
        if ((!strncmp(*name, "data-", 5) && dataset && !dataset->holds &&
             dataset->unheld_at < durable_stage) ||
            (!strncmp(*name, "task-", 5) && number + 1 < durable_stage))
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
