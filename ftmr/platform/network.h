/* Picks what stands behind network_calls.h. */
#ifndef FTMR_PLATFORM_NETWORK_H
#define FTMR_PLATFORM_NETWORK_H

#include "network_calls.h"

#ifndef FTMR_SIMULATED
#include "real_mpi.h"
#endif

#endif
