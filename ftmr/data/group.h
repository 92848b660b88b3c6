/* What the ways of turning records into a run have in common. Each way works in memory, and takes
 * as many pieces as fit its share of the budget. */
#ifndef FTMR_DATA_GROUP_H
#define FTMR_DATA_GROUP_H

#include "emitter.h"
#include "run.h"
#include "sort.h"

typedef struct ftmr_grouper {
    ftmr_pager *pager;
    const ftmr_shape *shape;
    ftmr_table table; /* Its spare buffer holds the entries. */
    ftmr_buffer values, value_entries;
    size_t work_bytes, page_bytes, expected_keys;

    /* Of the dataset at hand. */
    bool (*group_in_order)(struct ftmr_grouper *grouper); /* Given if its records come so. */
    uint64_t hash_scale;                                  /* As in its placement. */
    uint32_t dataset;
    size_t lane_keys; /* Of the last lane that was grouped. */
    ftmr_emitter splitter;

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

/* Puts them in the user's order, and keeps as many as the shape does. Once that many are known, a
 * value that is no better than the last of them is passed over. */
FTMR_HOT void ftmr_sort_values(ftmr_grouper *grouper, const ftmr_shape *shape, ftmr_str *values,
                               size_t *count)
{
    const size_t most = shape->most_values ? shape->most_values : *count;
    const size_t room = ftmr_min(*count, 2 * most + FTMR_FEW_ENTRIES),
                 entry_bytes = 2 * room * sizeof(ftmr_entry);
    if (!ftmr_buffer_reserve(grouper->pager->status, &grouper->value_entries,
                             entry_bytes + values->size + 16, 0))
        return;
    ftmr_entry *entries = (ftmr_entry *)(void *)grouper->value_entries.data;
    const char *at = values->data;
    size_t kept = 0;
    for (size_t seen = 0; seen < *count; kept = ftmr_min(kept, most)) {
        for (const bool has_bar = kept; seen < *count && kept < room; seen++) {
            entries[kept].item = at;
            entries[kept].order = shape->value_prefix(ftmr_read_item(&at, shape->value_size));
            kept += !has_bar ||
                    ftmr_compare_value_items(shape, entries[kept].item, entries[most - 1].item) < 0;
        }
        ftmr_sort_entries(entries, entries + room, kept, ftmr_compare_value_items, shape);
    }
    char *sorted = grouper->value_entries.data + entry_bytes, *to = sorted;
    for (size_t i = 0; i < kept; i++)
        to = ftmr_write_item(to, shape->value_size,
                             ftmr_read_item(&entries[i].item, shape->value_size));
    *values = ftmr_str_of(sorted, (size_t)(to - sorted));
    *count = kept;
}

FTMR_HOT void ftmr_put_group(ftmr_grouper *grouper, const ftmr_shape *shape, ftmr_str key,
                             ftmr_str values, size_t count)
{
    if (shape->compare_values && count > 1)
        ftmr_sort_values(grouper, shape, &values, &count);
    ftmr_run_put(&grouper->run, shape, key, values, count, 0);
}

/* ---- The quickest way. A stage that emits each key of its input once leaves them in order. */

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
