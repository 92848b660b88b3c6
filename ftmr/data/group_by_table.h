/* Grouping hashed keys. A slot holds what it does in a combiner, if the shape has one, and
 * otherwise an ftmr_extent. */
#ifndef FTMR_DATA_GROUP_BY_TABLE_H
#define FTMR_DATA_GROUP_BY_TABLE_H

#include "group.h"

typedef struct {
    uint32_t count;
    uint32_t end; /* First the bytes of the values, then where in the buffer the next one goes. */
} ftmr_extent;

typedef enum { FTMR_PASS_MEASURE, FTMR_PASS_PLACE } ftmr_pass;

FTMR_HOT size_t ftmr_group_slot_bytes(const ftmr_shape *shape)
{
    return ftmr_combines(shape) ? ftmr_combiner_slot_bytes(shape)
                                : ftmr_slot_bytes(shape, sizeof(ftmr_extent));
}

FTMR_HOT void ftmr_note_value(ftmr_grouper *grouper, const ftmr_shape *shape, ftmr_pass pass,
                              char *payload, bool known, ftmr_str value)
{
    ftmr_extent *extent = (ftmr_extent *)(void *)payload;
    size_t bytes = shape->value_size == FTMR_VARIABLE ? value.size : shape->value_size;
    if (ftmr_combines(shape)) {
        ftmr_add_to_held(shape, payload, value.data, !known);
    } else {
        if (pass == FTMR_PASS_PLACE)
            memcpy(grouper->values.data + extent->end, value.data, bytes);
        else
            extent->count++;
        extent->end += (uint32_t)bytes;
    }
}

/* A run of sums reads as records with a `gap` after each key, for its count of one. A value comes
 * with its length, if it has one. */
FTMR_HOT ftmr_record ftmr_take_for_table(const char **at, const ftmr_shape *shape, size_t gap)
{
    ftmr_record record;
    record.key = ftmr_read_item(at, shape->key_size);
    record.value.data = *at += gap;
    ftmr_read_item(at, shape->value_size);
    record.value.size = (size_t)(*at - record.value.data);
    return record;
}

/* Looks up a batch of records, and returns where they end, or NULL if memory has run out. */
FTMR_HOT const char *ftmr_note_batch_of_records(ftmr_grouper *grouper, const ftmr_shape *shape,
                                                ftmr_pass pass, ftmr_str bytes, size_t gap)
{
    const ftmr_index index = grouper->table.index;
    const size_t slot_bytes = ftmr_group_slot_bytes(shape);
    const char *at = bytes.data, *end = at + bytes.size;
    ftmr_words words[FTMR_BATCH];
    size_t homes[FTMR_BATCH], count = 0;
    for (const char *ahead = at; count < FTMR_BATCH && ahead < end; count++) {
        __builtin_prefetch(ahead + 2048);
        ftmr_key key = ftmr_key_of(shape, ftmr_take_for_table(&ahead, shape, gap).key);
        if (!ftmr_keys_are_bare(shape))
            words[count] = key.words;
        ftmr_prefetch_slot(index, slot_bytes, homes[count] = ftmr_home_of(index, key.hash));
    }
    for (size_t i = 0; i < count; i++) {
        char *slot;
        ftmr_record record = ftmr_take_for_table(&at, shape, gap);
        ftmr_words key =
            ftmr_keys_are_bare(shape) ? ftmr_key_of(shape, record.key).words : words[i];
        bool known = ftmr_table_find(&grouper->table, index, shape, slot_bytes, key, homes[i],
                                     &record.key, &slot);
        if (pass != FTMR_PASS_PLACE && !known &&
            !ftmr_table_claim(&grouper->table, shape, key, &record.key, slot))
            return NULL;
        ftmr_note_value(grouper, shape, pass, slot + ftmr_key_word_bytes(shape), known,
                        record.value);
    }
    return at;
}

/* Looks up all that is in a piece. */
FTMR_HOT bool ftmr_table_pass(ftmr_grouper *grouper, const ftmr_shape *shape, ftmr_pass pass,
                              ftmr_piece *piece)
{
    ftmr_table *table = &grouper->table;
    bool has_sums = shape->combine && piece->frame.kind == FTMR_FRAME_GROUPS;
    if (!ftmr_pin(grouper->pager, piece))
        return false;
    const char *at = ftmr_payload(piece);
    const char *end = has_sums ? ftmr_marks_of(piece).data : at + piece->frame.size;
    while (at && at < end) {
        bool has_room =
            pass == FTMR_PASS_PLACE || table->count < ftmr_table_limit(table->index.capacity) ||
            ftmr_table_grow(table, shape, ftmr_group_slot_bytes(shape), 65 - table->index.shift);
        at = has_room ? ftmr_note_batch_of_records(grouper, shape, pass,
                                                   ftmr_str_of(at, (size_t)(end - at)), has_sums)
                      : NULL;
    }
    ftmr_unpin(grouper->pager, piece);
    return at != NULL;
}

FTMR_FN int ftmr_compare_slots(const void *context, const char *a, const char *b)
{
    const ftmr_grouper *grouper = (const ftmr_grouper *)context;
    return ftmr_compare_keys(grouper->shape, ftmr_slot_key(&grouper->table, grouper->shape, a),
                             ftmr_slot_key(&grouper->table, grouper->shape, b));
}

/* An entry for each key of the table, in order. NULL if memory has run out. */
FTMR_HOT const ftmr_entry *ftmr_order_slots(ftmr_grouper *grouper, const ftmr_shape *shape)
{
    ftmr_table *table = &grouper->table;
    const size_t slot_bytes = ftmr_group_slot_bytes(shape), count = table->count;
    if (!ftmr_buffer_reserve(table->status, &table->spare, (2 * count + 1) * sizeof(ftmr_entry), 0))
        return NULL;
    if (ftmr_combines(shape))
        ftmr_table_compact(table, shape, slot_bytes); /* No more lookups, and denser to read. */
    ftmr_entry *entries = (ftmr_entry *)(void *)table->spare.data;
    const char *slot = table->index.slots, *last = slot + table->index.capacity * slot_bytes;
    for (size_t filled = 0; filled < count; slot += slot_bytes) {
        entries[filled].item = slot;
        entries[filled].order = ftmr_hash_words(shape, ftmr_slot_words(shape, slot));
        filled += ftmr_combines(shape) || (ftmr_slot_is_used(shape, slot) | (slot == last));
    }
    ftmr_sort_entries(entries, entries + count, count, ftmr_compare_slots, grouper);
    return entries;
}

/* Whether the table, grown once more if it is about to, and the values still fit. */
FTMR_FN bool ftmr_table_has_room(const ftmr_grouper *grouper, size_t value_bytes)
{
    const ftmr_table *table = &grouper->table;
    size_t slots = ftmr_max(table->index.capacity, 3 * table->count);
    size_t bytes = slots * table->slot_bytes + table->count * 2 * sizeof(ftmr_entry) +
                   table->long_key_bytes + value_bytes * (grouper->shape->compare_values ? 6 : 1);
    return bytes < grouper->work_bytes && value_bytes < 2 * FTMR_GIB;
}

FTMR_FN bool ftmr_start_grouping(ftmr_grouper *grouper, size_t slot_bytes)
{
    size_t bytes = grouper->sums ? ftmr_total_bytes(grouper->sums) : 0;
    for (size_t i = 0; i < grouper->offered; i++)
        bytes += grouper->records[i]->frame.size;
    size_t keys = ftmr_min(grouper->expected_keys, bytes / 8) + FTMR_BATCH;
    keys = ftmr_min(keys, grouper->work_bytes / 8 / slot_bytes);
    unsigned log2_capacity = 8;
    while (ftmr_table_limit((size_t)1 << log2_capacity) < keys)
        log2_capacity++;
    /* While it still fits the cache, an emptier table is quicker. */
    log2_capacity += log2_capacity <= 17 && keys > (size_t)1 << log2_capacity >> 2;
    return ftmr_table_start(&grouper->table, slot_bytes, log2_capacity, FTMR_SALT_C);
}

/* The second pass of grouping: every key gets its place in one buffer, and the values go there. */
FTMR_HOT bool ftmr_place_values(ftmr_grouper *grouper, const ftmr_shape *shape,
                                const ftmr_entry *entries)
{
    uint32_t start = 0;
    for (size_t i = 0; i < grouper->table.count; i++) {
        size_t offset = (size_t)(entries[i].item - grouper->table.index.slots);
        ftmr_extent *extent = (ftmr_extent *)(void *)(grouper->table.index.slots + offset +
                                                      ftmr_key_word_bytes(shape));
        uint32_t bytes = extent->end;
        extent->end = start;
        start += bytes;
    }
    bool placed = ftmr_buffer_reserve(grouper->pager->status, &grouper->values, start, 0);
    for (size_t i = 0; placed && shape->value_size && i < grouper->taken; i++)
        placed = ftmr_table_pass(grouper, shape, FTMR_PASS_PLACE, grouper->records[i]);
    return placed;
}

FTMR_HOT bool ftmr_group_by_table(ftmr_grouper *grouper, const ftmr_shape *shape)
{
    ftmr_table *table = &grouper->table;
    bool good = ftmr_start_grouping(grouper, ftmr_group_slot_bytes(shape));
    size_t sums = grouper->sums ? grouper->sums->count : 0;
    for (size_t next = 0, value_bytes = 0;
         good && grouper->taken < grouper->offered &&
         (!grouper->taken || ftmr_table_has_room(grouper, value_bytes));
         next++) {
        ftmr_piece *piece =
            next < sums ? grouper->sums->at[next] : grouper->records[grouper->taken++];
        good = ftmr_table_pass(grouper, shape, FTMR_PASS_MEASURE, piece);
        value_bytes += ftmr_combines(shape) ? 0 : piece->frame.size;
    }
    const ftmr_entry *entries = good ? ftmr_order_slots(grouper, shape) : NULL;
    if (!entries || (!ftmr_combines(shape) && !ftmr_place_values(grouper, shape, entries)))
        return false;

    for (size_t i = 0, start = 0, count = table->count; i < count; i++) {
        __builtin_prefetch(entries[ftmr_min(i + 16, count - 1)].item);
        ftmr_str key = ftmr_slot_key(table, shape, entries[i].item);
        const char *payload = entries[i].item + ftmr_key_word_bytes(shape);
        if (ftmr_combines(shape)) {
            ftmr_run_put(&grouper->run, shape, key, ftmr_held_values(shape, payload),
                         ftmr_count_held(shape, payload), 0);
        } else {
            ftmr_extent extent = *(const ftmr_extent *)(const void *)payload;
            ftmr_put_group(grouper, shape, key,
                           ftmr_str_of(grouper->values.data + start, extent.end - start),
                           extent.count);
            start = extent.end;
        }
    }
    grouper->expected_keys = table->count + table->count / 16;
    grouper->lane_keys += table->count;
    return true;
}

#endif
