/* Memory for bookkeeping (arrays that grow) and for bulk work (large buffers that are reused).
 *
 * Only bulk allocations return failure. A small one that fails ends the job with an error and is
 * then served from the reserve, so bookkeeping needs no failure paths. */
#ifndef FTMR_BASE_MEMORY_H
#define FTMR_BASE_MEMORY_H

#include "status.h"

#define FTMR_RESERVE_BYTES (24 * FTMR_MIB)

FTMR_FN void ftmr_release_reserve(ftmr_status *status)
{
    if (status->reserve)
        ftmr_unmap_pages(status->reserve, FTMR_RESERVE_BYTES);
    status->reserve = NULL;
}

FTMR_FN bool ftmr_out_of_memory(ftmr_status *status, size_t bytes)
{
    ftmr_release_reserve(status);
    return FTMR_ERROR(status,
                      "out of memory: cannot allocate %zu bytes; set FTMR_MEMORY lower, or run "
                      "fewer ranks on each node",
                      bytes);
}

FTMR_FN __attribute__((returns_nonnull)) void *ftmr_resize(ftmr_status *status, void *memory,
                                                           size_t bytes)
{
    void *resized = realloc(memory, ftmr_max(bytes, 1));
    if (!resized) {
        ftmr_out_of_memory(status, bytes);
        resized = realloc(memory, ftmr_max(bytes, 1));
    }
    if (!resized)
        ftmr_die("out of memory");
    return resized;
}

/* A large array is often sparse, and calloc leaves its pages untouched. */
FTMR_FN void *ftmr_zeroed(ftmr_status *status, size_t bytes)
{
    void *memory = bytes >= 128 * FTMR_KIB ? calloc(1, bytes) : NULL;
    return memory ? memory : memset(ftmr_resize(status, NULL, bytes), 0, bytes);
}

#define FTMR_NEW(status, type, count) ((type *)ftmr_zeroed(status, sizeof(type) * (size_t)(count)))

FTMR_FN char *ftmr_copy_text(ftmr_status *status, const char *text)
{
    size_t bytes = strlen(text) + 1;
    return (char *)memcpy(ftmr_resize(status, NULL, bytes), text, bytes);
}

#define FTMR_FREE_ALL(pointers)                                                   \
    for (size_t ftmr_i = 0; ftmr_i < sizeof(pointers) / sizeof(void *); ftmr_i++) \
    free((pointers)[ftmr_i])

/* ---- Lists: arrays that grow. All zeros is an empty one. */

#define FTMR_LIST(type)         \
    struct {                    \
        type *at;               \
        size_t count, capacity; \
    }

FTMR_FN void *ftmr_list_grow(ftmr_status *status, void *items, size_t *capacity, size_t wanted,
                             size_t item_bytes)
{
    *capacity = ftmr_max(ftmr_max(wanted, 4), 2 * *capacity);
    return ftmr_resize(status, items, *capacity * item_bytes);
}

FTMR_INLINE void *ftmr_list_grown(ftmr_status *status, void *items, size_t *capacity, size_t wanted,
                                  size_t item_bytes)
{
    if (items && wanted <= *capacity)
        return items;
    return ftmr_list_grow(status, items, capacity, wanted, item_bytes);
}

#define FTMR_LIST_RESERVE(status, list, wanted)                                              \
    ((list).at = (__typeof__((list).at))ftmr_list_grown(status, (list).at, &(list).capacity, \
                                                        wanted, sizeof(__typeof__(*(list).at))))
#define FTMR_PUSH(status, list, item) \
    (FTMR_LIST_RESERVE(status, list, (list).count + 1), (list).at[(list).count++] = (item))
#define FTMR_LIST_FREE(list) (free((list).at), (list).at = NULL, (list).count = (list).capacity = 0)
#define FTMR_EACH(item, list)                                                                   \
    for (__typeof__(*(list).at) *item = (list).at; (item) && (item) < (list).at + (list).count; \
         (item)++)

typedef FTMR_LIST(char) ftmr_bytes;

/* Adds `size` zero bytes, and returns where they are. */
FTMR_INLINE char *ftmr_bytes_extend(ftmr_status *status, ftmr_bytes *bytes, size_t size)
{
    FTMR_LIST_RESERVE(status, *bytes, bytes->count + size);
    bytes->count += size;
    return (char *)memset(bytes->at + bytes->count - size, 0, size);
}

FTMR_INLINE void ftmr_bytes_add(ftmr_status *status, ftmr_bytes *bytes, const void *data,
                                size_t size)
{
    if (size)
        memcpy(ftmr_bytes_extend(status, bytes, size), data, size);
}

/* ---- Buffers. Fresh pages are dear, so these only grow. */

typedef struct {
    char *data;
    size_t capacity;
} ftmr_buffer;

FTMR_FN void ftmr_buffer_free(ftmr_buffer *buffer)
{
    if (buffer->data)
        ftmr_unmap_pages(buffer->data, buffer->capacity);
    buffer->data = NULL;
    buffer->capacity = 0;
}

FTMR_FN bool ftmr_buffer_grow(ftmr_status *status, ftmr_buffer *buffer, size_t bytes,
                              size_t kept_bytes)
{
    ftmr_buffer grown;
    grown.capacity = ftmr_round_up(bytes + bytes / 2 + 1, FTMR_HUGE_PAGE_BYTES);
    grown.data = ftmr_map_pages(grown.capacity);
    if (!grown.data)
        return ftmr_out_of_memory(status, grown.capacity);
    if (kept_bytes)
        memcpy(grown.data, buffer->data, kept_bytes);
    ftmr_buffer_free(buffer);
    *buffer = grown;
    return true;
}

/* Makes room for `bytes`. Only the first `kept_bytes` keep their contents. */
FTMR_HOT bool ftmr_buffer_reserve(ftmr_status *status, ftmr_buffer *buffer, size_t bytes,
                                  size_t kept_bytes)
{
    return FTMR_LIKELY(bytes < buffer->capacity) ||
           ftmr_buffer_grow(status, buffer, bytes, kept_bytes);
}

#endif
