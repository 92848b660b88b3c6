/* What the ways of turning records into a run have in common. Each way works in memory, and takes
 * as many pieces as fit its share of the budget. */
#ifndef FTMR_DATA_GROUP_H
#define FTMR_DATA_GROUP_H

#include "run.h"
#include "sort.h"
#include "table.h"

typedef struct ftmr_grouper {
    ftmr_pager *pager;
    const ftmr_shape *shape;
    ftmr_table table; /* Its spare buffer holds the entries. */
    ftmr_buffer values, value_entries;
    size_t work_bytes, page_bytes, expected_keys;

    const ftmr_pieces *sums;    /* An earlier run to start from when combining, or NULL. */
    ftmr_piece *const *records; /* The pieces to take, in order. */
    size_t offered, taken;
    ftmr_run_writer run;
} ftmr_grouper;

/* Keeps counts of entries within 32 bits. */
#define FTMR_MOST_WORK_BYTES (64 * FTMR_GIB)

FTMR_INLINE int ftmr_compare_value_items(const void *context, const char *a, const char *b)
{
    const ftmr_shape *shape = (const ftmr_shape *)context;
    ftmr_str first = ftmr_read_item(&a, shape->value_size);
    return shape->compare_values(first, ftmr_read_item(&b, shape->value_size));
}

/* Returns them in the user's order, or nothing if memory has run out. */
FTMR_HOT ftmr_str ftmr_sort_values(ftmr_grouper *grouper, const ftmr_shape *shape, ftmr_str values,
                                   size_t count)
{
    size_t entry_bytes = 2 * count * sizeof(ftmr_entry);
    if (!ftmr_buffer_reserve(grouper->pager->status, &grouper->value_entries,
                             entry_bytes + values.size + 16, 0))
        return values;
    ftmr_entry *entries = (ftmr_entry *)(void *)grouper->value_entries.data;
    const char *at = values.data;
    for (size_t i = 0; i < count; i++) {
        entries[i].item = at;
        entries[i].order = shape->value_prefix(ftmr_read_item(&at, shape->value_size));
    }
    ftmr_sort_entries(entries, entries + count, count, ftmr_compare_value_items, shape);
    char *sorted = grouper->value_entries.data + entry_bytes, *to = sorted;
    for (size_t i = 0; i < count; i++)
        to = ftmr_write_item(to, shape->value_size,
                             ftmr_read_item(&entries[i].item, shape->value_size));
    return ftmr_str_of(sorted, values.size);
}

FTMR_HOT void ftmr_put_group(ftmr_grouper *grouper, const ftmr_shape *shape, ftmr_str key,
                             ftmr_str values, size_t count)
{
    if (shape->compare_values && count > 1)
        values = ftmr_sort_values(grouper, shape, values, count);
    ftmr_run_put(&grouper->run, shape, key, values, count, 0);
}

/* ---- The quickest way. A stage that keeps its keys gives each partition its records in order. */

/* Goes through a pinned piece while its keys ascend, and with `put` adds them to the run. */
FTMR_HOT bool ftmr_follow_piece(ftmr_grouper *grouper, const ftmr_shape *shape,
                                const ftmr_piece *piece, uint64_t *last, bool put)
{
    for (const char *at = ftmr_payload(piece), *end = at + piece->frame.size; at < end;) {
        ftmr_str key = ftmr_read_item(&at, shape->key_size), value = ftmr_str_of(at, 0);
        ftmr_read_item(&at, shape->value_size);
        value.size =
            shape->value_size == FTMR_VARIABLE ? (size_t)(at - value.data) : shape->value_size;
        if (put) {
            ftmr_run_put(&grouper->run, shape, key, value, 1, 0);
            continue;
        }
        uint64_t order = ftmr_order_of(shape, key);
        if (order <= *last)
            return false;
        *last = order;
    }
    return true;
}

FTMR_HOT bool ftmr_group_if_ordered(ftmr_grouper *grouper, const ftmr_shape *shape)
{
    uint64_t last = 0;
    bool ordered = !grouper->sums || !grouper->sums->count;
    for (size_t i = 0, count = grouper->offered; ordered && i < 2 * count; i++) {
        ftmr_piece *piece = grouper->records[i < count ? i : i - count];
        if (!ftmr_pin(grouper->pager, piece))
            break;
        ordered = ftmr_follow_piece(grouper, shape, piece, &last, i >= count);
        ftmr_unpin(grouper->pager, piece);
    }
    grouper->taken = ordered ? grouper->offered : 0;
    return ordered;
}

#endif
