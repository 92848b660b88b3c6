/* Picks the backend. A new one needs a file beside the others, and three lines here. */
#ifndef FTMR_BACKENDS_BACKEND_H
#define FTMR_BACKENDS_BACKEND_H

#include "abort_restart.h"
#include "ulfm_wc.h"

#if defined(FTMR_BACKEND_ABORT_RESTART) + defined(FTMR_BACKEND_ULFM_WC) + \
        defined(FTMR_BACKEND_ULFM_NWC) >                                  \
    1
#error "define only one of FTMR_BACKEND_ABORT_RESTART, FTMR_BACKEND_ULFM_WC, FTMR_BACKEND_ULFM_NWC"
#endif

#if !defined(FTMR_HAS_ULFM) && (defined(FTMR_BACKEND_ULFM_WC) || defined(FTMR_BACKEND_ULFM_NWC))
#error "this MPI has no working ULFM: use Open MPI 5 or later, or -DFTMR_BACKEND_ABORT_RESTART"
#endif

#if defined(FTMR_BACKEND_ULFM_WC) && defined(FTMR_HAS_ULFM)
#define FTMR_BACKEND_NAME "ulfm-wc"
#define FTMR_BACKEND ftmr_ulfm_wc
#elif defined(FTMR_BACKEND_ULFM_NWC) && defined(FTMR_HAS_ULFM)
#define FTMR_BACKEND_NAME "ulfm-nwc"
#define FTMR_BACKEND ftmr_ulfm_nwc
#else
#define FTMR_BACKEND_NAME "abort-restart"
#define FTMR_BACKEND ftmr_abort_restart
#endif

#endif
