/* abort-restart, for any MPI 3: a death ends the job, and the same command resumes it. */
#ifndef FTMR_BACKENDS_ABORT_RESTART_H
#define FTMR_BACKENDS_ABORT_RESTART_H

#include <mpi.h>

#include "../ftmr/base/bits.h"

#define FTMR_BACKEND_NAME "abort-restart"
enum { FTMR_SURVIVES_DEATHS = 0, FTMR_WRITES_CHECKPOINTS = 1, FTMR_KEEPS_COPIES = 0 };

FTMR_FN bool ftmr_backend_join(ftmr_status *status, MPI_Comm given, MPI_Comm *own)
{
    if (MPI_Comm_dup(given, own) != MPI_SUCCESS)
        return FTMR_ERROR(status, "cannot duplicate the communicator");
    MPI_Comm_set_errhandler(*own, MPI_ERRORS_ARE_FATAL);
    return true;
}

/* While this rank runs, all do. */
FTMR_FN void ftmr_backend_find_dead(ftmr_status *status, MPI_Comm comm, int *known, ftmr_bits *dead)
{
    (void)status, (void)comm, (void)known, (void)dead;
}

/* All sayings have reached every rank, so their votes are already alike. */
FTMR_FN bool ftmr_backend_agree(MPI_Comm comm, int *votes)
{
    (void)comm, (void)votes;
    return true;
}

FTMR_FN bool ftmr_backend_survivors(MPI_Comm comm, MPI_Comm *survivors)
{
    return MPI_Comm_dup(comm, survivors) == MPI_SUCCESS;
}

#endif
