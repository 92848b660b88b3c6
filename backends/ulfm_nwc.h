/* ulfm-nwc, not work-conserving: nothing is saved, and survivors recompute what was lost. */
#ifndef FTMR_BACKENDS_ULFM_NWC_H
#define FTMR_BACKENDS_ULFM_NWC_H

#include "ulfm.h"

#ifdef OMPI_HAVE_MPI_EXT_FTMPI
#define FTMR_BACKEND_NAME "ulfm-nwc"
enum { FTMR_SURVIVES_DEATHS = 1, FTMR_WRITES_CHECKPOINTS = 0, FTMR_KEEPS_COPIES = 0 };
#endif

#endif
