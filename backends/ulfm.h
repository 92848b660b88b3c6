/* What the two ULFM backends share: learning of deaths, and agreeing in spite of them.
 *
 * Recovery never revokes or shrinks: in Open MPI 5.0, a death during a shrink crashes survivors. */
#ifndef FTMR_BACKENDS_ULFM_H
#define FTMR_BACKENDS_ULFM_H

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include "../ftmr/base/bits.h"

/* MPICH declares the ULFM calls too, but they do not work. */
#ifndef OMPI_HAVE_MPI_EXT_FTMPI
#error "this MPI has no working ULFM: use Open MPI 5 or later, or -DFTMR_BACKEND_ABORT_RESTART"
#include "abort_restart.h" /* So that this is the only error. */
#else

/* Adds to `dead` the ranks that MPI has found dead, of which `*known` were added before. */
FTMR_FN void ftmr_backend_find_dead(ftmr_status *status, MPI_Comm comm, int *known, ftmr_bits *dead)
{
    MPI_Group failed, all;
    int count = 0;
    if (MPIX_Comm_get_failed(comm, &failed) != MPI_SUCCESS)
        return;
    MPI_Group_size(failed, &count);
    if (count > *known) {
        MPI_Comm_group(comm, &all);
        for (int i = 0, rank; i < count; i++)
            if (MPI_Group_translate_ranks(failed, 1, &i, all, &rank) == MPI_SUCCESS)
                ftmr_bits_add(status, dead, (uint32_t)rank);
        MPI_Group_free(&all);
        MPIX_Comm_ack_failed(comm, count, known);
    }
    if (failed != MPI_GROUP_EMPTY)
        MPI_Group_free(&failed);
}

/* Leaves the AND of all votes. False, on all ranks alike, if some did not know of a death. */
FTMR_FN bool ftmr_backend_agree(MPI_Comm comm, int *votes)
{
    return MPIX_Comm_agree(comm, votes) == MPI_SUCCESS;
}

FTMR_FN bool ftmr_backend_survivors(MPI_Comm comm, MPI_Comm *survivors)
{
    return MPIX_Comm_shrink(comm, survivors) == MPI_SUCCESS;
}

FTMR_FN bool ftmr_ulfm_is_on(void)
{
    int *enabled = NULL, found = 0, ranks = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, (void *)&enabled, &found);
    return (found && *enabled) || ranks == 1; /* One process has nobody to outlive. */
}

FTMR_FN bool ftmr_backend_join(ftmr_status *status, MPI_Comm given, MPI_Comm *own)
{
    MPI_Errhandler hosts;
    MPI_Comm_get_errhandler(given, &hosts);
    MPI_Comm_set_errhandler(given, MPI_ERRORS_RETURN); /* The new communicator inherits this. */
    int joined = MPI_Comm_dup(given, own) == MPI_SUCCESS;
    MPIX_Comm_agree(given, &joined);
    if (!joined) /* It has lost ranks already, perhaps in an earlier job. */
        joined = ftmr_backend_survivors(given, own);
    MPI_Comm_set_errhandler(given, hosts);
    MPI_Errhandler_free(&hosts);
    if (!joined)
        return FTMR_ERROR(status, "cannot duplicate the communicator");
    if (!ftmr_ulfm_is_on())
        ftmr_end_with(status, FTMR_FAILED,
                      "this program was built for ULFM, but fault tolerance is switched off: "
                      "add --with-ft ulfm to mpirun, or start it with ftmr-run");
    return true;
}

#endif
#endif
