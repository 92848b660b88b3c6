/* ulfm-nwc, not work-conserving: nothing is copied or saved, and survivors recompute what was lost.
 *
 * Recovery never revokes or shrinks: in Open MPI 5.0, a death during a shrink crashes survivors. */
#ifndef FTMR_BACKENDS_ULFM_NWC_H
#define FTMR_BACKENDS_ULFM_NWC_H

#include "interface.h"

#ifdef FTMR_HAS_ULFM
/* Data is worth keeping twice if at this rate that takes no longer than the work that it protects.
 * A copy is made some fifty times as fast, so it costs about two percent at most. */
#define FTMR_COPY_BYTES_PER_SECOND 2e7

FTMR_FN bool ftmr_is_cheap_to_keep(ftmr_candidate data)
{
    return (double)data.bytes <= data.work_seconds * FTMR_COPY_BYTES_PER_SECOND;
}

/* Of two ranks, a log would spare only half of the tasks. */
FTMR_FN bool ftmr_is_worth_logging(ftmr_candidate data)
{
    return data.workers > 2 || ftmr_is_cheap_to_keep(data);
}
FTMR_FN bool ftmr_join_survivors(ftmr_status *status, MPI_Comm given, MPI_Comm *own)
{
    MPI_Errhandler hosts = ftmr_comm_return_errors(given); /* The new communicator inherits this. */
    int joined = ftmr_comm_duplicate(given, own);
    ftmr_comm_agree(given, &joined);
    if (!joined) /* It has lost ranks already, perhaps in an earlier job. */
        joined = ftmr_comm_shrink(given, own);
    ftmr_comm_restore_errors(given, hosts);
    if (!joined)
        return FTMR_ERROR(status, "cannot duplicate the communicator");
    if (!ftmr_ulfm_is_on() && ftmr_comm_size(MPI_COMM_WORLD) > 1)
        ftmr_end_with(status, FTMR_FAILED,
                      "this program was built for ULFM, but fault tolerance is switched off: "
                      "add --with-ft ulfm to mpirun, or start it with ftmr-run");
    return true;
}

FTMR_FN ftmr_backend ftmr_ulfm_nwc(void)
{
    ftmr_backend backend = FTMR_ZERO;
    backend.name = "ulfm-nwc";
    backend.join = ftmr_join_survivors;
    backend.survivors = ftmr_comm_shrink;
    backend.find_dead = ftmr_comm_find_dead;
    backend.agree = ftmr_comm_agree;
    backend.logs = ftmr_is_worth_logging;
    backend.retains = ftmr_is_cheap_to_keep;
    return backend;
}
#endif

#endif
