/* Turning records into a run, in memory: by a table for hashed keys, by sorting for sorted ones.
 * Each way takes as many pieces as fit its share of the budget. */
#ifndef FTMR_DATA_GROUP_H
#define FTMR_DATA_GROUP_H

#include "run.h"
#include "sort.h"
#include "table.h"

typedef struct ftmr_settler {
    ftmr_store *store;
    const ftmr_shape *shape;
    ftmr_table *table; /* Its spare buffer holds the entries. */
    ftmr_buffer values, value_entries;
    size_t work_bytes, page_bytes, expected_keys;

    const ftmr_pieces *sums;    /* An earlier run to start from when combining, or NULL. */
    ftmr_piece *const *records; /* The pieces to take, in order. */
    size_t offered, taken;
    ftmr_run_writer run;
} ftmr_settler;

/* Keeps counts of entries within 32 bits. */
#define FTMR_MOST_WORK_BYTES (64 * FTMR_GIB)

/* ---- One key's values */

FTMR_INLINE int ftmr_compare_value_items(const void *context, const char *a, const char *b)
{
    const ftmr_shape *shape = (const ftmr_shape *)context;
    ftmr_str first = ftmr_read_item(&a, shape->value_size);
    return shape->compare_values(first, ftmr_read_item(&b, shape->value_size));
}

/* Returns them in the user's order, or nothing if memory has run out. */
FTMR_HOT ftmr_str ftmr_sort_values(ftmr_settler *settler, const ftmr_shape *shape, ftmr_str values,
                                   size_t count)
{
    size_t entry_bytes = 2 * count * sizeof(ftmr_entry);
    if (!ftmr_buffer_reserve(settler->store->status, &settler->value_entries,
                             entry_bytes + values.size + 16, 0))
        return values;
    ftmr_entry *entries = (ftmr_entry *)(void *)settler->value_entries.data;
    const char *at = values.data;
    for (size_t i = 0; i < count; i++) {
        entries[i].item = at;
        entries[i].order = shape->value_prefix(ftmr_read_item(&at, shape->value_size));
    }
    ftmr_sort_entries(entries, entries + count, count, ftmr_compare_value_items, shape);
    char *sorted = settler->value_entries.data + entry_bytes, *to = sorted;
    for (size_t i = 0; i < count; i++)
        to = ftmr_write_item(to, shape->value_size,
                             ftmr_read_item(&entries[i].item, shape->value_size));
    return ftmr_str_of(sorted, values.size);
}

FTMR_HOT void ftmr_put_group(ftmr_settler *settler, const ftmr_shape *shape, ftmr_str key,
                             ftmr_str values, size_t count)
{
    if (shape->compare_values && count > 1)
        values = ftmr_sort_values(settler, shape, values, count);
    ftmr_run_put(&settler->run, shape, key, values, count, 0);
}

/* ---- By table. A slot holds the sum when combining, and otherwise an ftmr_extent. */

typedef struct {
    uint32_t count;
    uint32_t end; /* First the bytes of the values, then where in the buffer the next one goes. */
} ftmr_extent;

typedef enum { FTMR_PASS_SUMS, FTMR_PASS_MEASURE, FTMR_PASS_PLACE } ftmr_pass;

FTMR_HOT size_t ftmr_group_slot_bytes(const ftmr_shape *shape)
{
    return ftmr_slot_bytes(shape, shape->combine ? shape->value_size : sizeof(ftmr_extent));
}

FTMR_HOT void ftmr_note_value(ftmr_settler *settler, const ftmr_shape *shape, ftmr_pass pass,
                              char *payload, bool known, ftmr_str value)
{
    ftmr_extent *extent = (ftmr_extent *)(void *)payload;
    size_t bytes = shape->value_size == FTMR_VARIABLE ? value.size : shape->value_size;
    if (shape->combine && known) {
        shape->combine(payload, value.data);
    } else if (shape->combine) {
        memcpy(payload, value.data, bytes);
    } else {
        if (pass == FTMR_PASS_PLACE)
            memcpy(settler->values.data + extent->end, value.data, bytes);
        else
            extent->count++;
        extent->end += (uint32_t)bytes;
    }
}

FTMR_HOT bool ftmr_note_record(ftmr_settler *settler, const ftmr_shape *shape, ftmr_pass pass,
                               ftmr_index index, ftmr_key key, const ftmr_record *record)
{
    char *slot;
    key.words.high = shape->key_size <= 8 ? 0 : key.words.high;
    bool known = ftmr_table_find(settler->table, index, shape, ftmr_group_slot_bytes(shape), key,
                                 &record->key, &slot);
    if (pass != FTMR_PASS_PLACE && !known &&
        !ftmr_table_claim(settler->table, shape, key.words, &record->key, slot))
        return false;
    ftmr_note_value(settler, shape, pass, slot + ftmr_key_word_bytes(shape), known, record->value);
    return true;
}

/* Takes a record, or a segment of a run of sums. Its value includes its length, if it has one. */
FTMR_HOT ftmr_record ftmr_take_for_table(const char **at, const ftmr_shape *shape, ftmr_pass pass)
{
    ftmr_record record;
    record.key = ftmr_read_item(at, shape->key_size);
    record.value.data = *at += pass == FTMR_PASS_SUMS; /* Past the count, which is one. */
    ftmr_read_item(at, shape->value_size);
    record.value.size = (size_t)(*at - record.value.data);
    return record;
}

/* Looks up a batch of records, and returns where they end, or NULL if memory has run out. */
FTMR_HOT const char *ftmr_note_batch_of_records(ftmr_settler *settler, const ftmr_shape *shape,
                                                ftmr_pass pass, const char *at, const char *end)
{
    const ftmr_index index = settler->table->index;
    const size_t slot_bytes = ftmr_group_slot_bytes(shape);
    ftmr_key keys[FTMR_BATCH];
    ftmr_record records[FTMR_BATCH];
    size_t count = 0;
    if (ftmr_is_small(
            shape)) { /* A record further on is known by its place, and cheap to hash twice. */
        size_t bytes = shape->key_size + shape->value_size + (pass == FTMR_PASS_SUMS);
        const char *last = end - bytes;
        for (end = at + ftmr_min((size_t)(end - at), FTMR_BATCH * bytes); at < end;) {
            const char *ahead = last - at > 24 * (ptrdiff_t)bytes ? at + 24 * bytes : last;
            __builtin_prefetch(at + 2048);
            ftmr_prefetch_slot(index, slot_bytes,
                               ftmr_key_of(shape, ftmr_str_of(ahead, shape->key_size)).hash);
            ftmr_record record = ftmr_take_for_table(&at, shape, pass);
            ftmr_note_record(settler, shape, pass, index, ftmr_key_of(shape, record.key), &record);
        }
        return at;
    }
    for (; count < FTMR_BATCH && at < end; count++) {
        __builtin_prefetch(at + 2048);
        records[count] = ftmr_take_for_table(&at, shape, pass);
        keys[count] = ftmr_key_of(shape, records[count].key);
        ftmr_prefetch_slot(index, slot_bytes, keys[count].hash);
    }
    for (size_t i = 0; i < count; i++)
        if (!ftmr_note_record(settler, shape, pass, index, keys[i], &records[i]))
            return NULL;
    return at;
}

/* Looks up all that is in a pinned piece. */
FTMR_HOT bool ftmr_table_pass(ftmr_settler *settler, const ftmr_shape *shape, ftmr_pass pass,
                              const ftmr_piece *piece)
{
    ftmr_table *table = settler->table;
    const char *at = ftmr_payload(piece);
    const char *end = pass == FTMR_PASS_SUMS ? ftmr_marks_of(piece).data : at + piece->frame.size;
    while (at && at < end) {
        if (pass != FTMR_PASS_PLACE && table->count >= ftmr_table_limit(table->index.capacity) &&
            !ftmr_table_grow(table, shape, ftmr_group_slot_bytes(shape), 65 - table->index.shift))
            return false;
        at = ftmr_note_batch_of_records(settler, shape, pass, at, end);
    }
    return at != NULL;
}

FTMR_HOT bool ftmr_pass_piece(ftmr_settler *settler, const ftmr_shape *shape, ftmr_pass pass,
                              ftmr_piece *piece)
{
    if (!ftmr_pin(settler->store, piece))
        return false;
    bool passed = ftmr_table_pass(settler, shape, pass, piece);
    ftmr_unpin(settler->store, piece);
    return passed;
}

FTMR_FN int ftmr_compare_slots(const void *context, const char *a, const char *b)
{
    const ftmr_settler *settler = (const ftmr_settler *)context;
    return ftmr_compare_keys(settler->shape, ftmr_slot_key(settler->table, settler->shape, a),
                             ftmr_slot_key(settler->table, settler->shape, b));
}

/* An entry for each key of the table, in order. NULL if memory has run out. */
FTMR_HOT const ftmr_entry *ftmr_order_slots(ftmr_settler *settler, const ftmr_shape *shape)
{
    ftmr_table *table = settler->table;
    const size_t slot_bytes = ftmr_group_slot_bytes(shape), count = table->count;
    if (!ftmr_buffer_reserve(table->status, &table->spare, (2 * count + 1) * sizeof(ftmr_entry), 0))
        return NULL;
    if (shape->combine)
        ftmr_table_compact(table, shape, slot_bytes); /* No more lookups, and denser to read. */
    ftmr_entry *entries = (ftmr_entry *)(void *)table->spare.data;
    const char *slot = table->index.slots, *last = slot + table->index.capacity * slot_bytes;
    for (size_t filled = 0; filled < count; slot += slot_bytes) {
        entries[filled].item = slot;
        entries[filled].order = ftmr_hash_words(shape, ftmr_slot_words(shape, slot));
        filled += shape->combine || (ftmr_slot_is_used(shape, slot) | (slot == last));
    }
    ftmr_sort_entries(entries, entries + count, count, ftmr_compare_slots, settler);
    return entries;
}

/* Whether the table, grown once more if it is about to, and the values still fit. */
FTMR_FN bool ftmr_table_has_room(const ftmr_settler *settler, size_t value_bytes)
{
    const ftmr_table *table = settler->table;
    size_t slots = ftmr_max(table->index.capacity, 3 * table->count);
    size_t bytes = slots * table->slot_bytes + table->count * 2 * sizeof(ftmr_entry) +
                   table->long_key_bytes + value_bytes * (settler->shape->compare_values ? 6 : 1);
    return bytes < settler->work_bytes && value_bytes < 2 * FTMR_GIB;
}

FTMR_FN bool ftmr_start_grouping(ftmr_settler *settler, size_t slot_bytes)
{
    size_t bytes = settler->sums ? ftmr_total_bytes(settler->sums) : 0;
    for (size_t i = 0; i < settler->offered; i++)
        bytes += settler->records[i]->frame.size;
    size_t keys = ftmr_min(settler->expected_keys, bytes / 8) + FTMR_BATCH;
    keys = ftmr_min(keys, settler->work_bytes / 8 / slot_bytes);
    unsigned log2_capacity = 8;
    while (ftmr_table_limit((size_t)1 << log2_capacity) < keys)
        log2_capacity++;
    return ftmr_table_start(settler->table, slot_bytes, log2_capacity, FTMR_SALT_C);
}

/* The second pass of grouping: every key gets its place in one buffer, and the values go there. */
FTMR_HOT bool ftmr_place_values(ftmr_settler *settler, const ftmr_shape *shape,
                                const ftmr_entry *entries)
{
    uint32_t start = 0;
    for (size_t i = 0; i < settler->table->count; i++) {
        size_t offset = (size_t)(entries[i].item - settler->table->index.slots);
        ftmr_extent *extent = (ftmr_extent *)(void *)(settler->table->index.slots + offset +
                                                      ftmr_key_word_bytes(shape));
        uint32_t bytes = extent->end;
        extent->end = start;
        start += bytes;
    }
    bool placed = ftmr_buffer_reserve(settler->store->status, &settler->values, start, 0);
    for (size_t i = 0; placed && shape->value_size && i < settler->taken; i++)
        placed = ftmr_pass_piece(settler, shape, FTMR_PASS_PLACE, settler->records[i]);
    return placed;
}

FTMR_HOT bool ftmr_group_by_table(ftmr_settler *settler, const ftmr_shape *shape)
{
    ftmr_table *table = settler->table;
    bool good = ftmr_start_grouping(settler, ftmr_group_slot_bytes(shape));
    for (size_t i = 0; good && shape->combine && settler->sums && i < settler->sums->count; i++)
        good = ftmr_pass_piece(settler, shape, FTMR_PASS_SUMS, settler->sums->at[i]);
    for (size_t value_bytes = 0; good && settler->taken < settler->offered &&
                                 (!settler->taken || ftmr_table_has_room(settler, value_bytes));) {
        ftmr_piece *piece = settler->records[settler->taken++];
        good = ftmr_pass_piece(settler, shape, FTMR_PASS_MEASURE, piece);
        value_bytes += shape->combine ? 0 : piece->frame.size;
    }
    const ftmr_entry *entries = good ? ftmr_order_slots(settler, shape) : NULL;
    if (!entries || (!shape->combine && !ftmr_place_values(settler, shape, entries)))
        return false;

    for (size_t i = 0, start = 0, count = table->count; i < count; i++) {
        __builtin_prefetch(entries[ftmr_min(i + 16, count - 1)].item);
        ftmr_str key = ftmr_slot_key(table, shape, entries[i].item);
        const char *payload = entries[i].item + ftmr_key_word_bytes(shape);
        if (shape->combine) {
            ftmr_run_put(&settler->run, shape, key, ftmr_str_of(payload, shape->value_size), 1, 0);
        } else {
            ftmr_extent extent = *(const ftmr_extent *)(const void *)payload;
            ftmr_put_group(settler, shape, key,
                           ftmr_str_of(settler->values.data + start, extent.end - start),
                           extent.count);
            start = extent.end;
        }
    }
    settler->expected_keys = table->count + table->count / 16;
    return true;
}

/* ---- By sorting. An entry points at its record, so the pieces stay pinned. */

FTMR_INLINE int ftmr_compare_records(const void *context, const char *a, const char *b)
{
    const ftmr_shape *shape = (const ftmr_shape *)context;
    ftmr_str first = ftmr_read_item(&a, shape->key_size);
    return ftmr_compare_keys(shape, first, ftmr_read_item(&b, shape->key_size));
}

FTMR_HOT size_t ftmr_list_records(ftmr_settler *settler, const ftmr_shape *shape)
{
    ftmr_store *store = settler->store;
    ftmr_buffer *buffer = &settler->table->spare;
    size_t count = 0;
    for (size_t pinned_bytes = 0; settler->taken < settler->offered; settler->taken++) {
        ftmr_piece *piece = settler->records[settler->taken];
        size_t entry_bytes = count * sizeof(ftmr_entry);
        pinned_bytes += piece->block.capacity;
        if (settler->taken && (pinned_bytes > store->budget_bytes / 4 * 3 ||
                               2 * entry_bytes + pinned_bytes / 2 > settler->work_bytes))
            break;
        size_t most = ftmr_min(piece->frame.size, FTMR_PAGE_BYTES);
        if (!ftmr_buffer_reserve(store->status, buffer,
                                 2 * (entry_bytes + most * sizeof(ftmr_entry)), entry_bytes) ||
            !ftmr_pin(store, piece))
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

/* Puts the records that have the first one's key, and returns how many they are. */
FTMR_HOT size_t ftmr_put_equal_records(ftmr_settler *settler, const ftmr_shape *shape,
                                       const ftmr_entry *entries, size_t count, bool combining)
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
        ftmr_buffer *buffer = &settler->values;
        if (!ftmr_buffer_reserve(settler->store->status, buffer,
                                 values.size + ftmr_item_room(shape->value_size, value),
                                 equal > 1 ? values.size : 0))
            return count;
        if (equal == 1)
            memcpy(buffer->data, values.data, values.size);
        char *end = buffer->data + values.size;
        if (shape->combine && combining)
            shape->combine(buffer->data, value.data);
        else
            end = ftmr_write_item(end, shape->value_size, value);
        values = ftmr_str_of(buffer->data, (size_t)(end - buffer->data));
    }
    ftmr_put_group(settler, shape, key, values, shape->combine && combining ? 1 : equal);
    return equal;
}

FTMR_HOT bool ftmr_group_by_sorting(ftmr_settler *settler, const ftmr_shape *shape, bool combining)
{
    size_t count = ftmr_list_records(settler, shape);
    ftmr_entry *entries = (ftmr_entry *)(void *)settler->table->spare.data;
    if (shape->key_prefix && !shape->compare_keys && shape->key_size == FTMR_VARIABLE)
        ftmr_sort_strings(entries, entries + count, count, 0, 16);
    else
        ftmr_sort_entries(entries, entries + count, count, ftmr_compare_records, shape);
    for (size_t at = 0; at < count;) {
        const char *ahead = entries[ftmr_min(at + 16, count - 1)].item;
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + 64);
        __builtin_prefetch(ahead + 112);
        at += ftmr_put_equal_records(settler, shape, entries + at, count - at, combining);
    }
    for (size_t i = 0; i < settler->taken; i++)
        ftmr_unpin(settler->store, settler->records[i]);
    return settler->store->status->code != FTMR_FAILED;
}

/* ---- As they are. A stage that keeps its keys gives each partition its records in order. */

/* Goes through a pinned piece while its keys ascend, and with `put` adds them to the run. */
FTMR_HOT bool ftmr_follow_piece(ftmr_settler *settler, const ftmr_shape *shape,
                                const ftmr_piece *piece, uint64_t *last, bool put)
{
    for (const char *at = ftmr_payload(piece), *end = at + piece->frame.size; at < end;) {
        ftmr_str key = ftmr_read_item(&at, shape->key_size), value = ftmr_str_of(at, 0);
        ftmr_read_item(&at, shape->value_size);
        value.size =
            shape->value_size == FTMR_VARIABLE ? (size_t)(at - value.data) : shape->value_size;
        if (put) {
            ftmr_run_put(&settler->run, shape, key, value, 1, 0);
            continue;
        }
        uint64_t order = ftmr_order_of(shape, key);
        if (order <= *last)
            return false;
        *last = order;
    }
    return true;
}

FTMR_HOT bool ftmr_group_if_ordered(ftmr_settler *settler, const ftmr_shape *shape)
{
    uint64_t last = 0;
    bool ordered = !settler->sums || !settler->sums->count;
    for (size_t i = 0, count = settler->offered; ordered && i < 2 * count; i++) {
        ftmr_piece *piece = settler->records[i < count ? i : i - count];
        if (!ftmr_pin(settler->store, piece))
            break;
        ordered = ftmr_follow_piece(settler, shape, piece, &last, i >= count);
        ftmr_unpin(settler->store, piece);
    }
    settler->taken = ordered ? settler->offered : 0;
    return ordered;
}

/* The body of a shape's `settle`. */
FTMR_HOT bool ftmr_group(ftmr_settler *settler, const ftmr_shape *shape)
{
    if (shape->key_prefix)
        return ftmr_group_by_sorting(settler, shape, true);
    return ftmr_group_if_ordered(settler, shape) || ftmr_group_by_table(settler, shape);
}

#endif
