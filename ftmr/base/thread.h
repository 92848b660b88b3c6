/* Keeping ftmr's threads and the host's apart. */
#ifndef FTMR_BASE_THREAD_H
#define FTMR_BASE_THREAD_H

#include "status.h"

#ifdef __cplusplus
extern "C"
#endif
    int
    ftmr_mask_signals(int, const uint64_t *, uint64_t *) __asm__("pthread_sigmask");

/* Starts a thread of ftmr's own. It takes no signal from outside, so the host's handlers run where
 * they would without it. */
FTMR_FN bool ftmr_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    enum { BLOCK = 0, SET = 2 };
    uint64_t all[16] = {~(uint64_t)(1 << (SIGSEGV - 1) | 1 << (SIGBUS - 1) | 1 << (SIGFPE - 1))},
             hosts[16];
    ftmr_mask_signals(BLOCK, all, hosts);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    ftmr_mask_signals(SET, hosts, NULL);
    return started;
}

/* ---- A callback that calls ftmr from a thread of its own, as in an OpenMP loop, is caught. Such
 * calls would race, and come in no fixed order. */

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
