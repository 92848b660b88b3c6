/* ulfm-wc, work-conserving: as ulfm-nwc, but survivors go on from copies and checkpoints of the
 * dead rank's work. */
#ifndef FTMR_BACKENDS_ULFM_WC_H
#define FTMR_BACKENDS_ULFM_WC_H

#include "ulfm_nwc.h"

#ifdef FTMR_HAS_ULFM

FTMR_FN uint32_t ftmr_at_least_two_holders(uint32_t replicas)
{
    return replicas > 2 ? replicas : 2;
}

/* Where a few more bytes complete the logs of a stage over datasets, its inputs are not needed. */
FTMR_FN bool ftmr_is_worth_copying(ftmr_candidate data)
{
    return data.is_irreplaceable || ftmr_is_cheap_to_keep(data) ||
           (data.from_datasets && data.bytes <= data.logged_bytes / 2);
}

FTMR_FN ftmr_backend ftmr_ulfm_wc(void)
{
    ftmr_backend backend = ftmr_ulfm_nwc();
    backend.name = "ulfm-wc";
    backend.holders = ftmr_at_least_two_holders;
    backend.copies = ftmr_is_worth_copying;
    backend.retains = NULL; /* Recovery goes back only to the last copy. */
    backend.saves = ftmr_saves_all;
    return backend;
}
#endif

#endif
