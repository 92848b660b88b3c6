/* Closing a job: the last rounds, its report, and its checkpoints. */
#ifndef FTMR_DRIVER_CLOSE_H
#define FTMR_DRIVER_CLOSE_H

#include "../checkpoint/directory.h"
#include "../job/process.h"
#include "report.h"
#include "stage.h"

FTMR_FN void ftmr_wind_up(ftmr_job *job, const void *context, ftmr_bytes *answer)
{
    ftmr_coordinator *co = &job->coordinator;
    const ftmr_status *outcome = &job->outcome;
    (void)context, (void)answer;
    ftmr_clear_progress(co);
    ftmr_announce_recovery(co);
    if (!job->backend.saves || job->checkpoints.lock >= 0) /* Or it may be another copy's. */
        ftmr_clear_directory(&job->checkpoints, outcome->code != 0);
    ftmr_write_json(job, job->settings.report.text, ftmr_write_report);
    ftmr_write_json(job, job->settings.trace.text, ftmr_write_trace);
    if (outcome->code == FTMR_STOPPED)
        ftmr_log("%s; run the same command again to go on", outcome->message);
    else if (outcome->code && !job->keeps_errors)
        ftmr_log("error: %s", outcome->message);
}

/* The last round of a job that has not halted. Ranks that are still in a stage meet it, and then
 * come here too. */
FTMR_FN void ftmr_finish_job(ftmr_job *job)
{
    ftmr_coordinator *co = &job->coordinator;
    ftmr_note_call(&job->lineage, "ftmr_close", 0);
    if (job->checkpoints.journal.to_replay.size)
        ftmr_depart_at_call(job, (uint32_t)job->lineage.stages.count, "ftmr_close");
    if (co->halted)
        return;
    if (ftmr_owes_signal()) /* No handler of the host's has had it, so the status must tell. */
        ftmr_notice_signal(co);
    if (!ftmr_synchronise(co) && co->halted == FTMR_STOPPED)
        ftmr_save_and_stop(co);
}

/* Ends the job on every rank, prints its error if it has one, and returns the exit status. */
FTMR_FN int ftmr_close(ftmr_job *job)
{
    ftmr_coordinator *co = &job->coordinator;
    ftmr_pass_point(&job->injector, FTMR_AT_CLOSE);
    if (ftmr_enter(job))
        ftmr_finish_job(job);
    ftmr_copier_cancel(&job->checkpoints.copier);
    ftmr_await_batches(&job->checkpoints);
    job->checkpoints.enabled = false;
    co->is_closing = true;
    job->lineage.signature = 0;
    ftmr_synchronise(co); /* No rank may still be writing when the files are removed. */
    const int code = co->halted;
    if (code)
        ftmr_end_with(&job->outcome, code, "%s",
                      co->round.agreed.status.code ? co->round.agreed.status.message
                                                   : job->status.message);
    bool told_of_signal = co->was_signalled;
    for (bool sent = !job->settings.report.text[0] && !job->settings.trace.text[0]; !sent;
         sent = ftmr_end_round(co))
        ftmr_send_metrics(co);
    if (!co->halted)
        ftmr_tell_of_unmet_faults(&job->injector, co->members.ranks, ftmr_leads(&co->members));
    ftmr_ask_leader(job, ftmr_wind_up, NULL);
    ftmr_transport_agree_to_leave(&co->transport);
    ftmr_copier_stop(&job->checkpoints.copier);
    ftmr_free_job(job);
    ftmr_process_leave(code, told_of_signal);
    return code;
}

#endif
