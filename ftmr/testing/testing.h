/* For users' unit tests: a whole job in one process, with no mpirun, under any test framework.
 *
 * Literal records come from ftmr_literal and name_from_arrays, and what was emitted comes back from
 * name_gather; so a test runs the very code that a cluster would. */
#ifndef FTMR_TESTING_TESTING_H
#define FTMR_TESTING_TESTING_H

#include "../driver/close.h"
#include "../driver/open.h"

FTMR_FN void ftmr_test_finalize(void)
{
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (!finalized)
        MPI_Finalize();
}

/* Starts MPI if need be, and opens a job on this process alone. The job runs every task twice, to
 * check that callbacks are deterministic, and leaves its error to ftmr_error. `options` may be
 * NULL. */
FTMR_FN ftmr_job *ftmr_test_open(const ftmr_options *options)
{
    ftmr_options own = FTMR_ZERO;
    int started = 0, threads;
    MPI_Initialized(&started);
    if (!started) {
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threads);
        atexit(ftmr_test_finalize);
    }
    own = options ? *options : own;
    own.check_determinism = own.keep_errors = own.quiet = true;
    return ftmr_open(MPI_COMM_SELF, &own);
}

#endif
