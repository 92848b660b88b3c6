/* How a job stands, for a driver that loops, prints, fails, or makes MPI calls of its own. */
#ifndef FTMR_DRIVER_STATE_H
#define FTMR_DRIVER_STATE_H

#include "job.h"

/* Ends the job with an error. For the driver; it is enough that one rank calls it. */
FTMR_FN FTMR_PRINTF(2) void ftmr_fail_job(ftmr_job *job, const char *format, ...)
{
    if (!ftmr_ok(job))
        return;
    va_list arguments;
    va_start(arguments, format);
    ftmr_status_set(&job->status, FTMR_FAILED, format, arguments);
    va_end(arguments);
    ftmr_synchronise(&job->coordinator);
}

/* Every public call starts here. Returns whether the job goes on. */
FTMR_FN bool ftmr_enter(ftmr_job *job)
{
    if (strcmp(job->built_for, FTMR_BACKEND_NAME) != 0)
        ftmr_fail_job(
            job,
            "a job opened by code built for %s was used by code built for " FTMR_BACKEND_NAME
            "; compile every file with the same -DFTMR_BACKEND_ flag",
            job->built_for);
    return ftmr_ok(job);
}

/* True on exactly one living rank, as of the last ftmr call. */
FTMR_FN bool ftmr_should_print(const ftmr_job *job)
{
    return ftmr_leads(&job->coordinator.members);
}

/* The message that ftmr_close will print, or NULL. */
FTMR_FN const char *ftmr_error(const ftmr_job *job)
{
    return ftmr_ok(job) ? NULL : job->status.message;
}

/* A new communicator of the living ranks, for the caller to free; it returns errors. Calling this
 * also tells ftmr that the caller knows of the dead, and expects no arrays from them. */
FTMR_FN MPI_Comm ftmr_survivors(ftmr_job *job)
{
    ftmr_coordinator *co = &job->coordinator;
    MPI_Comm survivors = MPI_COMM_NULL;
    ftmr_note_call(&job->lineage, "ftmr_survivors", 0);
    /* One that is made in a round with a death may hold the dead rank, and is left alone. */
    for (bool clean = false; !clean && !co->halted && ftmr_synchronise(co);
         clean = ftmr_end_round(co)) {
        while (!ftmr_renew_holders(co) && !co->halted) /* The next stage may be hours away. */
            continue;
        if (co->halted)
            break;
        FTMR_HEARTBEAT_SET(state, FTMR_HEARTBEAT_WAITING);
        if (!job->backend.survivors(co->transport.comm, &survivors))
            ftmr_end_with(&job->status, FTMR_FAILED, "cannot make a communicator of the survivors");
        FTMR_HEARTBEAT_SET(state, FTMR_HEARTBEAT_BUSY);
        ftmr_make_copies(co);
    }
    if (co->halted) /* Others may be closing the job already, so nothing can be collective. */
        ftmr_comm_duplicate(MPI_COMM_SELF, &survivors);
    for (uint32_t rank = 0; rank < (uint32_t)co->members.ranks; rank++)
        if (!ftmr_bits_has(&co->members.live, rank))
            ftmr_bits_add(&job->status, &co->members.excused, rank);
    return survivors;
}

/* ---- What one rank does for all */

typedef void (*ftmr_question)(ftmr_job *job, const void *context, ftmr_bytes *answer);

/* The leader answers; if it dies, the next one does. Returns whether the job goes on. */
FTMR_FN bool ftmr_ask_leader(ftmr_job *job, ftmr_question question, const void *context)
{
    ftmr_coordinator *co = &job->coordinator;
    ftmr_bytes answer = FTMR_ZERO;
    bool answered = false;
    do {
        if (ftmr_leads(&co->members) && !answered)
            question(job, context, &answer);
        answered |= ftmr_leads(&co->members);
        if (answered)
            ftmr_contribute(&co->round, ftmr_view(&answer));
    } while (!ftmr_end_round(co));
    free(answer.at);
    return ftmr_ok(job);
}

/* It lasts until the next round. */
FTMR_FN ftmr_str ftmr_leaders_answer(const ftmr_job *job)
{
    ftmr_str notes = ftmr_view(&job->coordinator.round.agreed.notes);
    return ftmr_take_note(&notes).body;
}

/* Returns a note with each living rank's `item`, in no order. They last until the next round. */
FTMR_FN ftmr_str ftmr_gather_from_all(ftmr_coordinator *co, const void *item, size_t size)
{
    do
        ftmr_contribute(&co->round, ftmr_str_of(item, size));
    while (!ftmr_end_round(co));
    return ftmr_view(&co->round.agreed.notes);
}

#endif
