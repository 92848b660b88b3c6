/* abort-restart, for any MPI 3: a death ends the job, and the same command resumes it. */
#ifndef FTMR_BACKENDS_ABORT_RESTART_H
#define FTMR_BACKENDS_ABORT_RESTART_H

#include "interface.h"

FTMR_FN bool ftmr_join_or_abort(ftmr_status *status, MPI_Comm given, MPI_Comm *own)
{
    if (!ftmr_comm_duplicate(given, own))
        return FTMR_ERROR(status, "cannot duplicate the communicator");
    ftmr_comm_abort_on_errors(*own);
    return true;
}

FTMR_FN ftmr_backend ftmr_abort_restart(void)
{
    ftmr_backend backend = FTMR_ZERO;
    backend.name = "abort-restart";
    backend.join = ftmr_join_or_abort;
    backend.survivors = ftmr_comm_duplicate;
    backend.saves = ftmr_saves_all;
    return backend;
}

#endif
