/* How a job stands, for a driver that loops, prints, fails, or makes MPI calls of its own. */
#ifndef FTMR_DRIVER_STANDING_H
#define FTMR_DRIVER_STANDING_H

#include "../recovery/recover.h"

/* False once the job has failed or been stopped, on all ranks alike. */
FTMR_FN bool ftmr_ok(const ftmr_job *job) { return !job->halted; }

/* Ends the job with an error. For the driver; it is enough that one rank calls it. */
FTMR_FN FTMR_PRINTF(2) void ftmr_fail_job(ftmr_job *job, const char *format, ...)
{
    if (job->halted)
        return;
    va_list arguments;
    va_start(arguments, format);
    ftmr_status_set(&job->status, FTMR_FAILED, format, arguments);
    va_end(arguments);
    ftmr_synchronise(job);
}

/* Every public call starts here. Returns whether the job goes on. */
FTMR_FN bool ftmr_enter(ftmr_job *job)
{
    if (strcmp(job->backend, FTMR_BACKEND_NAME) != 0)
        ftmr_fail_job(
            job,
            "a job opened by code built for %s was used by code built for " FTMR_BACKEND_NAME
            "; compile every file with the same -DFTMR_BACKEND_ flag",
            job->backend);
    return !job->halted;
}

/* True on exactly one living rank, as of the last ftmr call. */
FTMR_FN bool ftmr_should_print(const ftmr_job *job) { return ftmr_leads(job); }

/* The message that ftmr_close will print, or NULL. */
FTMR_FN const char *ftmr_error(const ftmr_job *job)
{
    return job->halted ? job->status.message : NULL;
}

/* A new communicator of the living ranks, for the caller to free; it returns errors. Calling this
 * also tells ftmr that the caller knows of the dead, and expects no arrays from them. */
FTMR_FN MPI_Comm ftmr_survivors(ftmr_job *job)
{
    MPI_Comm survivors = MPI_COMM_NULL;
    ftmr_note_call(job, "ftmr_survivors", 0);
    /* One that is made in a round with a death may hold the dead rank, and is left alone. */
    for (bool clean = false; !clean && !job->halted && ftmr_synchronise(job);
         clean = ftmr_end_round(job)) {
        while (!ftmr_renew_holders(job) && !job->halted) /* The next stage may be hours away. */
            continue;
        if (job->halted)
            break;
        ftmr_make_copies(job);
        ftmr_pulse_set(&ftmr_process.pulse.state, FTMR_PULSE_WAITING);
        if (!ftmr_backend_survivors(job->wire.comm, &survivors))
            ftmr_end_with(&job->status, FTMR_FAILED, "cannot make a communicator of the survivors");
    }
    if (job->halted) /* Others may be closing the job already, so nothing can be collective. */
        MPI_Comm_dup(MPI_COMM_SELF, &survivors);
    for (int rank = 0; rank < job->wire.ranks; rank++)
        if (!ftmr_bits_has(&job->live, (uint32_t)rank))
            ftmr_bits_add(&job->status, &job->excused, (uint32_t)rank);
    return survivors;
}

#endif
