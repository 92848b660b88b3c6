/* A buddy allocator over huge pages, for the blocks that hold records.
 *
 * It keeps what is freed, since fresh pages are dear. */
#ifndef FTMR_BASE_POOL_H
#define FTMR_BASE_POOL_H

#include "memory.h"

enum {
    FTMR_LEAST_ORDER = 7, /* A block of order n has 2^n bytes. */
    FTMR_PAGE_ORDER = 18,
    FTMR_SLAB_UNITS = FTMR_HUGE_PAGE_BYTES >> FTMR_LEAST_ORDER
};
#define FTMR_PAGE_BYTES ((size_t)1 << FTMR_PAGE_ORDER)

/* So that AddressSanitizer sees any use of a free block. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define FTMR_FORBID ASAN_POISON_MEMORY_REGION
#define FTMR_ALLOW ASAN_UNPOISON_MEMORY_REGION
#else
#define FTMR_FORBID(start, bytes) (void)0
#define FTMR_ALLOW(start, bytes) (void)0
#endif

typedef struct ftmr_slab {
    struct ftmr_slab *next;
    char *pages;
    bool stays_mapped; /* Even once the pool is freed, since MPI may still use a block of it. */
    uint8_t free_order[FTMR_SLAB_UNITS]; /* At the first unit of each free block; 0 elsewhere. */
} ftmr_slab;

/* Lies at the start of a free block. */
typedef struct ftmr_hole {
    struct ftmr_hole *next, **link;
    ftmr_slab *slab;
} ftmr_hole;

typedef struct {
    char *data;
    size_t capacity;
    ftmr_slab *slab; /* NULL for a block larger than a page, which is mapped alone. */
} ftmr_block;

typedef struct {
    ftmr_hole *holes[FTMR_PAGE_ORDER + 1];
    ftmr_slab *slabs;
    size_t used_bytes;
} ftmr_pool;

FTMR_FN uint8_t *ftmr_slab_mark(ftmr_slab *slab, const char *block)
{
    return &slab->free_order[(size_t)(block - slab->pages) >> FTMR_LEAST_ORDER];
}

FTMR_FN void ftmr_pool_add_hole(ftmr_pool *pool, ftmr_slab *slab, char *block, unsigned order)
{
    ftmr_hole *hole = (ftmr_hole *)(void *)block;
    FTMR_FORBID(block, (size_t)1 << order);
    FTMR_ALLOW(hole, sizeof *hole);
    hole->slab = slab;
    hole->next = pool->holes[order];
    hole->link = &pool->holes[order];
    if (hole->next)
        hole->next->link = &hole->next;
    pool->holes[order] = hole;
    *ftmr_slab_mark(slab, block) = (uint8_t)order;
}

FTMR_FN void ftmr_pool_remove_hole(ftmr_hole *hole)
{
    *hole->link = hole->next;
    if (hole->next)
        hole->next->link = hole->link;
    *ftmr_slab_mark(hole->slab, (char *)hole) = 0;
}

FTMR_FN void ftmr_pool_add_slab(ftmr_status *status, ftmr_pool *pool)
{
    ftmr_slab *slab = FTMR_NEW(status, ftmr_slab, 1);
    slab->pages = ftmr_map_pages(FTMR_HUGE_PAGE_BYTES);
    if (!slab->pages) {
        ftmr_out_of_memory(status, FTMR_HUGE_PAGE_BYTES);
        slab->pages = ftmr_map_pages(FTMR_HUGE_PAGE_BYTES);
    }
    if (!slab->pages)
        ftmr_die("out of memory");
    slab->next = pool->slabs;
    pool->slabs = slab;
    for (size_t end = FTMR_HUGE_PAGE_BYTES; end; end -= FTMR_PAGE_BYTES)
        ftmr_pool_add_hole(pool, slab, slab->pages + end - FTMR_PAGE_BYTES, FTMR_PAGE_ORDER);
}

/* Can fail only for more than a page. */
FTMR_FN bool ftmr_pool_take(ftmr_status *status, ftmr_pool *pool, ftmr_block *block, size_t bytes)
{
    if (bytes > FTMR_PAGE_BYTES) {
        block->slab = NULL;
        block->capacity = ftmr_round_up(bytes, FTMR_PAGE_BYTES / 4);
        block->data = ftmr_map_pages(block->capacity);
        if (!block->data)
            return ftmr_out_of_memory(status, bytes);
        pool->used_bytes += block->capacity;
        return true;
    }
    unsigned wanted = (unsigned)ftmr_max(ftmr_log2_up(bytes), FTMR_LEAST_ORDER), order = wanted;
    while (order < FTMR_PAGE_ORDER && !pool->holes[order])
        order++;
    if (!pool->holes[order])
        ftmr_pool_add_slab(status, pool);
    ftmr_hole *hole = pool->holes[order];
    ftmr_pool_remove_hole(hole);
    block->slab = hole->slab;
    block->data = (char *)hole;
    while (order-- > wanted)
        ftmr_pool_add_hole(pool, block->slab, block->data + ((size_t)1 << order), order);
    pool->used_bytes += block->capacity = (size_t)1 << wanted;
    FTMR_ALLOW(block->data, block->capacity);
    return true;
}

FTMR_FN void ftmr_pool_give(ftmr_pool *pool, ftmr_block *block)
{
    ftmr_slab *slab = block->slab;
    pool->used_bytes -= block->capacity;
    if (slab) {
        size_t offset = (size_t)(block->data - slab->pages);
        unsigned order = ftmr_log2_up(block->capacity);
        for (; order < FTMR_PAGE_ORDER; order++) {
            char *buddy = slab->pages + (offset ^ (size_t)1 << order);
            if (*ftmr_slab_mark(slab, buddy) != order)
                break;
            ftmr_pool_remove_hole((ftmr_hole *)(void *)buddy);
            offset &= ~((size_t)1 << order);
        }
        ftmr_pool_add_hole(pool, slab, slab->pages + offset, order);
    } else {
        ftmr_unmap_pages(block->data, block->capacity);
    }
    block->data = NULL;
}

/* Moves the first `bytes` of a block to a smaller one, if they would fit. Cut down where it lies,
 * it would leave holes that are too small for the next page. */
FTMR_FN void ftmr_pool_fit(ftmr_status *status, ftmr_pool *pool, ftmr_block *block, size_t bytes)
{
    ftmr_block smaller;
    if (!block->slab || block->capacity / 2 < ftmr_max(bytes, (size_t)1 << FTMR_LEAST_ORDER))
        return;
    ftmr_pool_take(status, pool, &smaller, bytes);
    memcpy(smaller.data, block->data, bytes);
    ftmr_pool_give(pool, block);
    *block = smaller;
}

FTMR_FN void ftmr_pool_free(ftmr_pool *pool)
{
    for (ftmr_slab *slab; (slab = pool->slabs);) {
        pool->slabs = slab->next;
        FTMR_ALLOW(slab->pages, FTMR_HUGE_PAGE_BYTES);
        if (!slab->stays_mapped)
            ftmr_unmap_pages(slab->pages, FTMR_HUGE_PAGE_BYTES);
        free(slab);
    }
}

#endif
