/* For users' unit tests: a whole job in one process, with no mpirun, under any test framework.
 *
 * Literal records come from ftmr_literal and name_from_arrays, and what was emitted comes back from
 * name_gather; so a test runs the very code that a cluster would. */
#ifndef FTMR_TESTING_TESTING_H
#define FTMR_TESTING_TESTING_H

#include "../driver/close.h"
#include "../driver/open.h"

/* Starts MPI if need be, and opens a job on this process alone. The job runs every task twice, to
 * check that callbacks are deterministic, and leaves its error to ftmr_error. `options` may be
 * NULL. */
FTMR_FN ftmr_job *ftmr_test_open(const ftmr_options *options)
{
    ftmr_options own = FTMR_ZERO;
    ftmr_start_mpi();
    own = options ? *options : own;
    own.check_determinism = own.keep_errors = own.quiet = true;
    return ftmr_open(MPI_COMM_SELF, &own);
}

#endif
