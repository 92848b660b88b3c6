/* System headers, compiler attributes, and a little arithmetic. */
#ifndef FTMR_PLATFORM_PRELUDE_H
#define FTMR_PLATFORM_PRELUDE_H

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <float.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || __SIZEOF_POINTER__ != 8
#error "ftmr needs a little-endian 64-bit processor"
#endif

#if defined(__SSE2__) && !defined(FTMR_PORTABLE)
#define FTMR_SSE2 1
#include <emmintrin.h>
#endif

/* The four kinds of function. Most are bookkeeping, on which gcc is told to spend little time. */
#define FTMR_HOT \
    static inline __attribute__((always_inline, unused))  /* Folds constant arguments. */
#define FTMR_INLINE static inline __attribute__((unused)) /* Per record, or called by pointer. */
#define FTMR_OUTLINE \
    static __attribute__((noinline, unused)) /* A loop, or a hot loop's rare path. */
#if defined(__OPTIMIZE__) && !defined(__clang__)
#define FTMR_FN                                                                        \
    static __attribute__((unused, noipa,                                               \
                          optimize("Og", "no-tree-fre", "no-tree-ch", "no-tree-ccp",   \
                                   "no-tree-copy-prop", "no-forward-propagate",        \
                                   "no-cprop-registers", "no-dce", "no-dse",           \
                                   "no-guess-branch-probability", "no-reorder-blocks", \
                                   "no-shrink-wrap", "ira-region=one", "ira-algorithm=priority")))
#else
#define FTMR_FN static __attribute__((unused))
#endif
#define FTMR_PRINTF(text) __attribute__((format(printf, text, (text) + 1)))
#define FTMR_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define FTMR_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Invariants, which the tests and the simulator check. */
#ifdef FTMR_CHECK_INVARIANTS
#define FTMR_ASSERT assert
#else
#define FTMR_ASSERT(condition) ((void)sizeof(!(condition)))
#endif

#define FTMR_ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())

/* An initialiser that zeroes any struct, without a warning in either language. */
#ifdef __cplusplus
#define FTMR_ZERO \
    {             \
    }
#else
#define FTMR_ZERO \
    {             \
        0         \
    }
#endif

#define FTMR_KIB ((size_t)1 << 10)
#define FTMR_MIB ((size_t)1 << 20)
#define FTMR_GIB ((size_t)1 << 30)

__extension__ typedef unsigned __int128 ftmr_u128;

FTMR_HOT size_t ftmr_min(size_t a, size_t b) { return a < b ? a : b; }
FTMR_HOT size_t ftmr_max(size_t a, size_t b) { return a > b ? a : b; }
FTMR_HOT size_t ftmr_clamp(size_t value, size_t least, size_t most)
{
    return ftmr_max(least, ftmr_min(value, most));
}
FTMR_HOT size_t ftmr_round_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit * unit;
}

/* The least n with 2^n >= value. */
FTMR_HOT unsigned ftmr_log2_up(size_t value)
{
    return value <= 1 ? 0 : 64 - (unsigned)__builtin_clzll(value - 1);
}

#endif
