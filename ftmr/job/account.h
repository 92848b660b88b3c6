/* Where each rank's time goes, and bringing that together for the report. */
#ifndef FTMR_JOB_ACCOUNT_H
#define FTMR_JOB_ACCOUNT_H

#include "send.h"

enum { FTMR_MOST_SPANS = 1000000 };

/* Books the time from `started` until now, and returns it. */
FTMR_FN double ftmr_book(ftmr_job *job, ftmr_phase phase, double started, uint32_t task)
{
    double seconds = ftmr_seconds() - started;
    const ftmr_stage *stage = job->schedule.stage;
    job->account.seconds[phase] += seconds;
    if (job->settings.trace.text[0] && job->spans.count < FTMR_MOST_SPANS && job->stages.count &&
        (phase != FTMR_IN_WAIT || seconds > 1e-4)) {
        ftmr_span span = {(uint32_t)phase,
                          stage ? stage->id : (uint32_t)job->stages.count - 1,
                          task,
                          (uint32_t)job->wire.rank,
                          started - job->opened,
                          seconds};
        FTMR_PUSH(&job->status, job->spans, span);
    }
    return seconds;
}

FTMR_FN bool ftmr_wants_accounts(const ftmr_job *job)
{
    return job->settings.report.text[0] || job->settings.trace.text[0];
}

FTMR_FN void ftmr_send_account(ftmr_job *job)
{
    ftmr_bytes packed = FTMR_ZERO;
    job->account.reported = 1;
    job->account.sent_bytes = job->wire.sent_bytes;
    job->account.spilled_bytes = job->store.spilled_bytes;
    ftmr_pack_bytes(&job->status, &packed, &job->account, sizeof job->account);
    if (!ftmr_leads(job))
        ftmr_bytes_add(&job->status, &packed, job->spans.at, job->spans.count * sizeof(ftmr_span));
    ftmr_send(job, ftmr_leader(job), ftmr_frame_of(FTMR_FRAME_ACCOUNT, 0, 0, 0),
              ftmr_view(&packed));
    free(packed.at);
}

FTMR_FN void ftmr_receive_account(ftmr_job *job, int rank, ftmr_str packed)
{
    if (!job->accounts)
        job->accounts = FTMR_NEW(&job->status, ftmr_account, job->wire.ranks);
    bool repeated = job->accounts[rank].reported;
    ftmr_unpack_into(&packed, &job->accounts[rank], sizeof(ftmr_account));
    for (ftmr_span span; !repeated && packed.size >= sizeof span;) {
        memcpy(&span, ftmr_take(&packed, sizeof span).data, sizeof span);
        FTMR_PUSH(&job->status, job->spans, span);
    }
}

#endif
