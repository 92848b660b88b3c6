/* Picks the backend. Each gives FTMR_BACKEND_NAME, three policy constants, and the four
 * ftmr_backend_ functions. */
#ifndef FTMR_BACKENDS_BACKEND_H
#define FTMR_BACKENDS_BACKEND_H

/* The C++ bindings, which MPI 3 removed, would need a library of their own. */
#if defined(__cplusplus) && !defined(OMPI_SKIP_MPICXX)
#define OMPI_SKIP_MPICXX 1
#endif
#if defined(__cplusplus) && !defined(MPICH_SKIP_MPICXX)
#define MPICH_SKIP_MPICXX 1
#endif

#if defined(FTMR_BACKEND_ABORT_RESTART) + defined(FTMR_BACKEND_ULFM_WC) + \
        defined(FTMR_BACKEND_ULFM_NWC) >                                  \
    1
#error "define only one of FTMR_BACKEND_ABORT_RESTART, FTMR_BACKEND_ULFM_WC, FTMR_BACKEND_ULFM_NWC"
#endif

#if defined(FTMR_BACKEND_ULFM_WC)
#include "ulfm_wc.h"
#elif defined(FTMR_BACKEND_ULFM_NWC)
#include "ulfm_nwc.h"
#else
#include "abort_restart.h"
#endif

#endif
