/* Catching a callback that calls ftmr from a thread of its own, as in an OpenMP loop. Such calls
 * would race, and come in no fixed order. */
#ifndef FTMR_BASE_THREAD_H
#define FTMR_BASE_THREAD_H

#include "status.h"

/* Its address names the thread. Handles carry the address by value, so where a callback is inlined
 * the compiler sees that they are equal, and the check costs nothing. */
__attribute__((weak)) __thread char ftmr_thread_name; /* NOLINT(misc-definitions-in-headers) */

FTMR_HOT uintptr_t ftmr_this_thread(void) { return (uintptr_t)&ftmr_thread_name; }

/* All that the wrong thread may touch. The right one turns it into an error. */
FTMR_OUTLINE __attribute__((cold)) void ftmr_note_stray_call(ftmr_status *status, const char *call)
{
    __atomic_store_n(&status->stray_call, call, __ATOMIC_RELAXED);
}

/* Whether `call` was made on `thread`. If not, it must do nothing. */
#define FTMR_ON_THREAD(thread, status, call) \
    (FTMR_LIKELY((thread) == ftmr_this_thread()) || (ftmr_note_stray_call(status, call), false))

#endif
