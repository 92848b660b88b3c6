/* Picks what stands behind system_calls.h. */
#ifndef FTMR_PLATFORM_SYSTEM_H
#define FTMR_PLATFORM_SYSTEM_H

#include "strict_c.h"
#include "system_calls.h"

#ifndef FTMR_SIMULATED
#include "posix.h"
#include "process.h"
#endif

#endif
