/* What the unit tests share. Their random inputs come from fixed seeds. */
#ifndef UNIT_H
#define UNIT_H

#include <setjmp.h>

#include "ftmr.h"

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

static uint64_t random_state = 1;

static inline uint64_t any(void)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (random_state ^ random_state >> 29) * 0xbf58476d1ce4e5b9U >> 7 ^ random_state << 40;
}

static inline size_t below(size_t end) { return (any() >> 8) % end; }

#endif
