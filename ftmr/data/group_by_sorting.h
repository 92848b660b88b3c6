/* Grouping sorted keys. An entry points at its record, so the pieces stay pinned. */
#ifndef FTMR_DATA_GROUP_BY_SORTING_H
#define FTMR_DATA_GROUP_BY_SORTING_H

#include "group.h"

FTMR_INLINE int ftmr_compare_records(const void *context, const char *a, const char *b)
{
    const ftmr_shape *shape = (const ftmr_shape *)context;
    ftmr_str first = ftmr_read_item(&a, shape->key_size);
    return ftmr_compare_keys(shape, first, ftmr_read_item(&b, shape->key_size));
}

FTMR_HOT size_t ftmr_list_records(ftmr_grouper *grouper, const ftmr_shape *shape)
{
    ftmr_pager *pager = grouper->pager;
    ftmr_buffer *buffer = &grouper->table.spare;
    size_t count = 0;
    for (size_t pinned_bytes = 0; grouper->taken < grouper->offered; grouper->taken++) {
        ftmr_piece *piece = grouper->records[grouper->taken];
        size_t entry_bytes = count * sizeof(ftmr_entry);
        pinned_bytes += piece->block.capacity;
        if (grouper->taken && (pinned_bytes > pager->budget_bytes / 4 * 3 ||
                               2 * entry_bytes + pinned_bytes / 2 > grouper->work_bytes))
            break;
        size_t most = ftmr_min(piece->frame.size, FTMR_PAGE_BYTES);
        if (!ftmr_buffer_reserve(pager->status, buffer,
                                 2 * (entry_bytes + most * sizeof(ftmr_entry)), entry_bytes) ||
            !ftmr_pin(pager, piece))
            break;
        ftmr_entry *entries = (ftmr_entry *)(void *)buffer->data;
        for (const char *at = ftmr_payload(piece), *end = at + piece->frame.size; at < end;
             count++) {
            entries[count].item = at;
            entries[count].order = ftmr_order_of(shape, ftmr_read_record(&at, shape).key);
        }
    }
    return count;
}

/* Returns whether all has gone well. */
FTMR_FN bool ftmr_unpin_records(ftmr_grouper *grouper)
{
    for (size_t i = 0; i < grouper->taken; i++)
        ftmr_unpin(grouper->pager, grouper->records[i]);
    return grouper->pager->status->code != FTMR_FAILED;
}

/* Puts the records that have the first one's key, and returns how many they are. */
FTMR_HOT size_t ftmr_put_equal_records(ftmr_grouper *grouper, const ftmr_shape *shape,
                                       const ftmr_entry *entries, size_t count)
{
    const char *at = entries->item;
    ftmr_str key = ftmr_read_item(&at, shape->key_size), values = ftmr_str_of(at, 0);
    ftmr_read_item(&at, shape->value_size);
    values.size = (size_t)(at - values.data);
    size_t equal = 1;
    for (; equal < count && entries[equal].order == entries->order; equal++) {
        __builtin_prefetch(entries[ftmr_min(equal + 16, count - 1)].item);
        at = entries[equal].item;
        if (ftmr_compare_keys(shape, key, ftmr_read_item(&at, shape->key_size)))
            break;
        ftmr_str value = ftmr_read_item(&at, shape->value_size);
        ftmr_buffer *buffer = &grouper->values;
        if (!ftmr_buffer_reserve(grouper->pager->status, buffer,
                                 values.size + ftmr_item_room(shape->value_size, value),
                                 equal > 1 ? values.size : 0))
            return count;
        if (equal == 1)
            memcpy(buffer->data, values.data, values.size);
        char *end = buffer->data + values.size;
        if (shape->combine)
            shape->combine(buffer->data, value.data);
        else
            end = ftmr_write_item(end, shape->value_size, value);
        values = ftmr_str_of(buffer->data, (size_t)(end - buffer->data));
    }
    ftmr_put_group(grouper, shape, key, values, shape->combine ? 1 : equal);
    return equal;
}

FTMR_HOT bool ftmr_group_by_sorting(ftmr_grouper *grouper, const ftmr_shape *shape)
{
    size_t count = ftmr_list_records(grouper, shape);
    ftmr_entry *entries = (ftmr_entry *)(void *)grouper->table.spare.data;
    if (shape->key_prefix && !shape->compare_keys && shape->key_size == FTMR_VARIABLE)
        ftmr_sort_strings(entries, entries + count, count, 0, 16);
    else
        ftmr_sort_entries(entries, entries + count, count, ftmr_compare_records, shape);
    for (size_t at = 0; at < count;) {
        const char *ahead = entries[ftmr_min(at + 16, count - 1)].item;
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + 64);
        __builtin_prefetch(ahead + 112);
        at += ftmr_put_equal_records(grouper, shape, entries + at, count - at);
    }
    return ftmr_unpin_records(grouper);
}

/* For values that must wait for a merge to be combined. Each is a segment of its own. */
FTMR_FN bool ftmr_group_uncombined(ftmr_grouper *grouper)
{
    const ftmr_shape *shape = grouper->shape;
    const size_t count = ftmr_list_records(grouper, shape);
    ftmr_entry *entries = (ftmr_entry *)(void *)grouper->table.spare.data;
    ftmr_sort_entries(entries, entries + count, count, ftmr_compare_records, shape);
    for (size_t at = 0, last = 0; at < count; at++) {
        __builtin_prefetch(entries[ftmr_min(at + 16, count - 1)].item);
        for (last = ftmr_max(last, at);
             last + 1 < count && entries[last + 1].order == entries[at].order &&
             !ftmr_compare_records(shape, entries[at].item, entries[last + 1].item);)
            last++;
        const char *item = entries[at].item;
        const ftmr_str key = ftmr_read_item(&item, shape->key_size);
        const ftmr_segment segment = {key, ftmr_str_of(item, shape->value_size), 1, last - at};
        ftmr_run_put_in_parts(&grouper->run, shape, segment);
    }
    return ftmr_unpin_records(grouper);
}

#endif
