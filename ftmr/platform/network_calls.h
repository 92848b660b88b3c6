/* All that ftmr asks of MPI. real_mpi.h does it, or with FTMR_SIMULATED the simulator. */
#ifndef FTMR_PLATFORM_NETWORK_CALLS_H
#define FTMR_PLATFORM_NETWORK_CALLS_H

/* The C++ bindings, which MPI 3 removed, would need a library of their own. */
#if defined(__cplusplus) && !defined(OMPI_SKIP_MPICXX)
#define OMPI_SKIP_MPICXX 1
#endif
#if defined(__cplusplus) && !defined(MPICH_SKIP_MPICXX)
#define MPICH_SKIP_MPICXX 1
#endif

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include "system_calls.h"

/* MPICH declares the ULFM calls too, but they do not work. */
#if defined(OMPI_HAVE_MPI_EXT_FTMPI) || defined(FTMR_SIMULATED)
#define FTMR_HAS_ULFM 1
#endif

/* ---- The process */

FTMR_EFFECT void ftmr_start_mpi(void); /* Unless it has been. It then ends at exit. */
FTMR_EFFECT void ftmr_at_finalize(void (*call)(void));
FTMR_EFFECT bool ftmr_may_start_threads(void);
FTMR_EFFECT void ftmr_host_name(char *name); /* It has room for FTMR_PATH_BYTES. */

/* ---- Communicators */

FTMR_EFFECT int ftmr_comm_rank(MPI_Comm comm);
FTMR_EFFECT int ftmr_comm_size(MPI_Comm comm);
FTMR_EFFECT int ftmr_comm_first_world_rank(MPI_Comm comm);
FTMR_EFFECT bool ftmr_comm_duplicate(MPI_Comm comm, MPI_Comm *duplicate);
FTMR_EFFECT void ftmr_comm_free(MPI_Comm *comm);
/* Returns the former handler, for ftmr_comm_restore_errors. */
FTMR_EFFECT MPI_Errhandler ftmr_comm_return_errors(MPI_Comm comm);
FTMR_EFFECT void ftmr_comm_restore_errors(MPI_Comm comm, MPI_Errhandler former);
FTMR_EFFECT void ftmr_comm_abort_on_errors(MPI_Comm comm);

/* ---- Messages. Nothing here waits, and false means an error. */

/* A message that has come, and that only ftmr_net_receive can now take. */
typedef struct {
    MPI_Message message;
    int peer, bytes;
} ftmr_probed;

/* It is complete only once the peer has started to receive it. */
FTMR_EFFECT bool ftmr_net_send(MPI_Comm comm, int peer, int tag, const void *data, size_t bytes,
                               MPI_Request *request);
FTMR_EFFECT bool ftmr_net_probe(MPI_Comm comm, int tag, ftmr_probed *probed); /* False for none. */
FTMR_EFFECT bool ftmr_net_receive(ftmr_probed *probed, void *data, MPI_Request *request);
FTMR_EFFECT bool ftmr_net_test(MPI_Request request, bool *is_complete);
/* For a request that is complete, and whose peer is not known to be dead. */
FTMR_EFFECT bool ftmr_net_finish(MPI_Request *request);
FTMR_EFFECT void ftmr_net_progress(MPI_Comm comm);
/* For a rank that has had nothing to do for so long. It may return at any time. */
FTMR_EFFECT void ftmr_net_idle(double quiet_seconds);

/* ---- Deaths */

#ifdef FTMR_HAS_ULFM
FTMR_EFFECT bool ftmr_ulfm_is_on(void);
/* If MPI knows of more deaths than `*known`, calls `add` for all, and acknowledges them. */
FTMR_EFFECT void ftmr_comm_find_dead(MPI_Comm comm, int *known,
                                     void (*add)(void *context, int rank), void *context);
/* Leaves the AND of all flags. False, on all ranks alike, if some did not know of a death. */
FTMR_EFFECT bool ftmr_comm_agree(MPI_Comm comm, int *flags);
FTMR_EFFECT bool ftmr_comm_shrink(MPI_Comm comm, MPI_Comm *survivors);
#endif

#endif
