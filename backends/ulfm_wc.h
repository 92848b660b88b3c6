/* ulfm-wc, work-conserving: as ulfm-nwc, but survivors go on from copies and checkpoints of the
 * dead rank's work. */
#ifndef FTMR_BACKENDS_ULFM_WC_H
#define FTMR_BACKENDS_ULFM_WC_H

#include "ulfm_nwc.h"

#ifdef FTMR_HAS_ULFM
/* A copy is worth making if at this rate it takes no longer than the work that it protects. Fresh
 * memory is filled some forty times as fast, so copies cost a few percent at most. */
#define FTMR_COPY_BYTES_PER_SECOND 4e7
#define FTMR_QUICK_STAGE_SECONDS 1.0

FTMR_FN uint32_t ftmr_at_least_two_holders(uint32_t replicas)
{
    return replicas > 2 ? replicas : 2;
}

/* Runs made from datasets are copied whatever their size, which keeps a loop's lineage short; but
 * not while they could quickly be made again. */
FTMR_FN bool ftmr_is_worth_copying(ftmr_candidate data)
{
    if (data.is_run && data.from_datasets)
        return !data.inputs_are_kept || data.work_seconds >= FTMR_QUICK_STAGE_SECONDS;
    return data.is_irreplaceable || (data.is_run && data.bytes <= FTMR_MIB) ||
           (double)data.bytes <= data.work_seconds * FTMR_COPY_BYTES_PER_SECOND;
}

FTMR_FN ftmr_backend ftmr_ulfm_wc(void)
{
    ftmr_backend backend = ftmr_ulfm_nwc();
    backend.name = "ulfm-wc";
    backend.holders = ftmr_at_least_two_holders;
    backend.copies = ftmr_is_worth_copying;
    backend.saves = ftmr_saves_all;
    return backend;
}
#endif

#endif
