/* ulfm-wc, work-conserving: survivors go on from copies and checkpoints of the dead rank's work. */
#ifndef FTMR_BACKENDS_ULFM_WC_H
#define FTMR_BACKENDS_ULFM_WC_H

#include "ulfm.h"

#ifdef OMPI_HAVE_MPI_EXT_FTMPI
#define FTMR_BACKEND_NAME "ulfm-wc"
enum { FTMR_SURVIVES_DEATHS = 1, FTMR_WRITES_CHECKPOINTS = 1, FTMR_KEEPS_COPIES = 1 };
#endif

#endif
