/* Closing a job: the last rounds, its report, and freeing all that it has. */
#ifndef FTMR_DRIVER_CLOSE_H
#define FTMR_DRIVER_CLOSE_H

#include "../checkpoint/directory.h"
#include "../job/report.h"
#include "stage.h"

FTMR_FN void ftmr_free_lineage(ftmr_job *job)
{
    FTMR_EACH (dataset, job->resident)
        (*dataset)->holds = (*dataset)->leaners = 0;
    ftmr_sweep(job, UINT32_MAX);
    FTMR_EACH (each, job->datasets) {
        ftmr_dataset *dataset = *each;
        ftmr_listing_free(&dataset->listing);
        void *lists[] = {
            dataset->members.at,       dataset->argument.at,         dataset->wanted.at,
            dataset->ranges.keys.at,   dataset->ranges.orders.at,    dataset->own_files.at,
            dataset->whole_to_save.at, dataset->kept_for_recheck.at, dataset};
        FTMR_FREE_ALL(lists);
    }
    FTMR_EACH (each, job->stages) {
        ftmr_stage *stage = *each;
        ftmr_forget_task_results(stage);
        ftmr_result_free(&stage->result);
        void *lists[] = {
            stage->parameters.at, stage->known.at,       stage->digests,  stage->todo.at,
            stage->rechecks.at,   stage->unconfirmed.at, stage->marks.at, stage};
        FTMR_FREE_ALL(lists);
    }
}

FTMR_FN void ftmr_free_job(ftmr_job *job)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    for (ftmr_cache *cache; (cache = job->caches); free(cache)) {
        job->caches = cache->next;
        cache->tear_down(cache->state);
        free(cache->state);
    }
    while (job->locals.count)
        job->detach_local(job->locals.at[0]);
    ftmr_release_all(&job->store, &checkpoints->recheck_inputs);
    ftmr_free_lineage(job);
    ftmr_wire_close(&job->wire);
    for (unsigned side = 0; side < FTMR_SIDES; side++) {
        ftmr_emitter_free(&job->emitters[side]);
        free(job->task.encoders[side].bytes.at);
    }
    ftmr_result_free(&job->task.result);
    ftmr_settler_free(&job->settler);
    ftmr_buffer_free(&job->in.buffer);
    ftmr_buffer_free(&job->in.gzip.buffer);
    ftmr_buffer_free(&job->part.buffer);
    ftmr_sayings_free(&job->says);
    ftmr_sayings_free(&job->hears);
    ftmr_sayings_free(&job->agreed);
    ftmr_plan_free(&job->plan);
    ftmr_names_free(&job->outputs_to_come);
    ftmr_names_free(&checkpoints->spent_files);
    ftmr_copier_free(&checkpoints->copier);
    ftmr_store_free(&job->store);
    ftmr_release_reserve(&job->status);
    if (checkpoints->lock >= 0)
        close(checkpoints->lock);
    void *lists[] = {job->command.at,
                     job->task.shares.at,
                     job->peers,
                     job->live.at,

                     job->excused.at,
                     job->held.at,
                     job->stages.at,
                     job->datasets.at,
                     job->resident.at,
                     job->schedule.assignments.at,
                     job->schedule.queue.at,
                     job->unjudged.at,
                     job->fatal_tasks.at,
                     job->locals.at,
                     job->recovery.dead.at,
                     job->recovery.orphans.at,
                     job->accounts,
                     job->spans.at,
                     checkpoints->offered.at,
                     checkpoints->journal.at,
                     checkpoints->saved.at,
                     checkpoints->on_disk.at,
                     checkpoints->libraries.at,
                     job->task.progress.at,
                     job};
    FTMR_FREE_ALL(lists);
}

FTMR_FN void ftmr_wind_up(ftmr_job *job, const void *context, ftmr_bytes *answer)
{
    (void)context, (void)answer;
    ftmr_clear_progress(job);
    ftmr_announce_recovery(job);
    ftmr_clear_directory(job, job->halted != 0);
    ftmr_write_json(job, job->settings.report.text, ftmr_write_report);
    ftmr_write_json(job, job->settings.trace.text, ftmr_write_trace);
    if (job->halted == FTMR_STOPPED)
        ftmr_say("%s; run the same command again to go on", job->status.message);
    else if (job->halted && !job->keeps_errors)
        ftmr_say("error: %s", job->status.message);
}

/* The last round of a job that has not halted. Ranks that are still in a stage meet it, and then
 * come here too. */
FTMR_FN void ftmr_finish_job(ftmr_job *job)
{
    ftmr_note_call(job, "ftmr_close", 0);
    if (job->checkpoints.to_replay.size)
        ftmr_depart_at_call(job, (uint32_t)job->stages.count, "ftmr_close");
    if (job->halted)
        return;
    if (ftmr_owes_signal()) /* No handler of the host's has had it, so the status must tell. */
        ftmr_notice_signal(job);
    if (!ftmr_synchronise(job) && job->halted == FTMR_STOPPED)
        ftmr_save_and_stop(job);
}

/* Ends the job on every rank, prints its error if it has one, and returns the exit status. */
FTMR_FN int ftmr_close(ftmr_job *job)
{
    ftmr_pass_point(job, FTMR_AT_CLOSE);
    if (ftmr_enter(job))
        ftmr_finish_job(job);
    ftmr_copier_cancel(&job->checkpoints.copier);
    ftmr_await_batches(job);
    job->checkpoints.enabled = false;
    job->checkpoints.swept_stage = UINT32_MAX;
    job->signature = 0;
    ftmr_synchronise(job); /* No rank may still be writing when the files are removed. */
    int status = job->halted;
    bool told_of_signal = job->was_signalled;
    for (bool sent = !ftmr_wants_accounts(job); !sent; sent = ftmr_end_round(job))
        ftmr_send_account(job);
    ftmr_tell_of_unmet_faults(job);
    ftmr_ask_leader(job, ftmr_wind_up, NULL);
    /* Ranks that leave count as dead, so this last agreement's outcome must not matter. */
    int votes = 1;
    ftmr_backend_agree(job->wire.comm, &votes);
    ftmr_copier_stop(&job->checkpoints.copier);
    ftmr_free_job(job);
    ftmr_process_leave(status, told_of_signal);
    return status;
}

#endif
