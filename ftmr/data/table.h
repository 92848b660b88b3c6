/* The hash table that combines and groups: open addressing, with short keys held in the slot.
 *
 * Callers work in batches, prefetching for every key before they look up the first, so the table
 * may outgrow the cache. Its layout depends only on the keys and their order of arrival. */
#ifndef FTMR_DATA_TABLE_H
#define FTMR_DATA_TABLE_H

#include "shape.h"

enum { FTMR_BATCH = 64 };

/* What a lookup needs. Hot loops keep a copy in registers. */
typedef struct {
    char *slots; /* Key words, then the caller's payload. All-zero words mark a free slot. */
    uint64_t salt;
    size_t capacity;
    unsigned shift;
} ftmr_index;

typedef struct {
    ftmr_status *status;
    ftmr_index index;
    ftmr_buffer slots, spare, long_keys;
    size_t slot_bytes, count, long_key_bytes;
    bool has_zero_key; /* A bare key of zeros lives in one more slot, after the others. */
} ftmr_table;

FTMR_HOT size_t ftmr_slot_bytes(const ftmr_shape *shape, size_t payload_bytes)
{
    return ftmr_key_word_bytes(shape) + (payload_bytes + 7) / 8 * 8;
}

FTMR_HOT ftmr_words ftmr_slot_words(const ftmr_shape *shape, const char *slot)
{
    ftmr_words words = {ftmr_load_u64(slot), shape->key_size <= 8 ? 0 : ftmr_load_u64(slot + 8)};
    return words;
}

FTMR_HOT bool ftmr_slot_is_used(const ftmr_shape *shape, const char *slot)
{
    ftmr_words words = ftmr_slot_words(shape, slot);
    return (ftmr_keys_are_bare(shape) ? words.low | words.high : words.high) != 0;
}

/* The bytes of a key that is not long, given where its words lie. */
FTMR_HOT ftmr_str ftmr_short_key(const ftmr_shape *shape, const char *words)
{
    return ftmr_str_of(words, ftmr_keys_are_bare(shape) ? shape->key_size : (size_t)words[15] - 1);
}

FTMR_HOT ftmr_str ftmr_slot_key(const ftmr_table *table, const ftmr_shape *shape, const char *slot)
{
    ftmr_words words = ftmr_slot_words(shape, slot);
    if (!ftmr_key_is_long(shape, words))
        return ftmr_short_key(shape, slot);
    const char *at = table->long_keys.data + (words.high - FTMR_LONG_KEY);
    return ftmr_read_item(&at, FTMR_VARIABLE);
}

/* Salted, because keys often arrive in the order of their hashes, and would all crowd one end. */
FTMR_HOT size_t ftmr_home_of(ftmr_index index, uint64_t hash)
{
    return hash * index.salt >> index.shift;
}

FTMR_HOT void ftmr_prefetch_slot(ftmr_index index, size_t slot_bytes, size_t home)
{
    const char *slot = index.slots + home * slot_bytes;
    __builtin_prefetch(slot);
    if (64 % slot_bytes)
        __builtin_prefetch(slot + slot_bytes - 1);
}

/* For a key that is not long. */
FTMR_HOT bool ftmr_slot_holds(const ftmr_shape *shape, const char *slot, ftmr_words key)
{
    ftmr_words held = ftmr_slot_words(shape, slot);
    return !((held.low ^ key.low) | (held.high ^ key.high));
}

/* Sets `*slot` to the key's slot and returns true, or to a free one for it and returns false.
 * `bytes` is read only if the key is long. */
FTMR_HOT bool ftmr_table_find(const ftmr_table *table, ftmr_index index, const ftmr_shape *shape,
                              size_t slot_bytes, ftmr_words key, size_t home, const ftmr_str *bytes,
                              char **slot)
{
    if (ftmr_keys_are_bare(shape) && FTMR_UNLIKELY(!(key.low | key.high))) {
        *slot = index.slots + index.capacity * slot_bytes;
        return table->has_zero_key;
    }
    for (size_t at = home;; at = (at + 1) & (index.capacity - 1)) {
        *slot = index.slots + at * slot_bytes;
        ftmr_words held = ftmr_slot_words(shape, *slot);
        if (ftmr_key_is_long(shape, key)) {
            if (held.low == key.low && held.high >= FTMR_LONG_KEY &&
                ftmr_str_equal(ftmr_slot_key(table, shape, *slot), *bytes))
                return true;
        } else if (FTMR_LIKELY(ftmr_slot_holds(shape, *slot, key))) {
            return true;
        }
        if (!ftmr_slot_is_used(shape, *slot))
            return false;
    }
}

/* Puts a key in the free slot that ftmr_table_find gave. False if memory has run out. */
FTMR_HOT bool ftmr_table_claim(ftmr_table *table, const ftmr_shape *shape, ftmr_words words,
                               const ftmr_str *bytes, char *slot)
{
    if (ftmr_key_is_long(shape, words)) {
        size_t used = table->long_key_bytes, room = ftmr_item_room(FTMR_VARIABLE, *bytes);
        if (!ftmr_buffer_reserve(table->status, &table->long_keys, used + room, used))
            return false;
        char *keys = table->long_keys.data;
        table->long_key_bytes =
            (size_t)(ftmr_write_item(keys + used, FTMR_VARIABLE, *bytes) - keys);
        words.high += used;
    }
    if (ftmr_keys_are_bare(shape) && FTMR_UNLIKELY(!(words.low | words.high)))
        table->has_zero_key = true;
    memcpy(slot, &words, ftmr_key_word_bytes(shape));
    table->count++;
    return true;
}

FTMR_FN bool ftmr_table_clear_slots(ftmr_table *table, unsigned log2_capacity)
{
    size_t capacity = (size_t)1 << log2_capacity, bytes = (capacity + 1) * table->slot_bytes;
    if (!ftmr_buffer_reserve(table->status, &table->slots, bytes + 16, 0))
        return false;
    table->index.slots = (char *)memset(table->slots.data, 0, bytes);
    table->index.capacity = capacity;
    table->index.shift = 64 - log2_capacity;
    return true;
}

FTMR_FN bool ftmr_table_start(ftmr_table *table, size_t slot_bytes, unsigned log2_capacity,
                              uint64_t salt)
{
    table->slot_bytes = slot_bytes;
    table->index.salt = salt;
    table->count = table->long_key_bytes = 0;
    table->has_zero_key = false;
    return ftmr_table_clear_slots(table, log2_capacity);
}

/* Moves the slots in use to the front, which ends lookups. No branch here depends on the data. */
FTMR_HOT void ftmr_table_compact(ftmr_table *table, const ftmr_shape *shape, size_t slot_bytes)
{
    char *to = table->index.slots, *end = to + table->index.capacity * slot_bytes;
    for (const char *from = to; from < end; from += slot_bytes) {
        size_t step = slot_bytes & -(size_t)ftmr_slot_is_used(shape, from);
        for (size_t i = 0; i < slot_bytes; i += 8)
            ftmr_store_u64(to + i, ftmr_load_u64(from + i));
        to += step;
    }
    if (table->has_zero_key)
        memmove(to, end, slot_bytes);
}

FTMR_HOT bool ftmr_table_grow(ftmr_table *table, const ftmr_shape *shape, size_t slot_bytes,
                              unsigned log2_capacity)
{
    size_t bytes = table->count * slot_bytes;
    if (!ftmr_buffer_reserve(table->status, &table->spare, bytes, 0))
        return false;
    ftmr_table_compact(table, shape, slot_bytes);
    const char *from = (const char *)memcpy(table->spare.data, table->index.slots, bytes);
    if (!ftmr_table_clear_slots(table, log2_capacity))
        return false;
    ftmr_index index = table->index;
    for (const char *end = from + bytes; from < end; from += slot_bytes) {
        size_t at = ftmr_home_of(index, ftmr_hash_words(shape, ftmr_slot_words(shape, from)));
        while (ftmr_slot_is_used(shape, index.slots + at * slot_bytes))
            at = (at + 1) & (index.capacity - 1);
        at = ftmr_slot_is_used(shape, from) ? at : index.capacity;
        memcpy(index.slots + at * slot_bytes, from, slot_bytes);
    }
    return true;
}

/* How many keys the table takes before it should grow. Collisions are mispredicted branches, so a
 * small table is kept emptier. */
FTMR_HOT size_t ftmr_table_limit(size_t capacity)
{
    return capacity <= (size_t)1 << 14 ? capacity / 4 : capacity / 2;
}

FTMR_FN void ftmr_table_free(ftmr_table *table)
{
    ftmr_buffer_free(&table->slots);
    ftmr_buffer_free(&table->spare);
    ftmr_buffer_free(&table->long_keys);
}

/* ---- When combining, what a slot holds after its key: a sum, or a count and that many of the best
 * values */

FTMR_HOT size_t ftmr_combiner_slot_bytes(const ftmr_shape *shape)
{
    return ftmr_slot_bytes(shape, shape->combine ? shape->value_size
                                                 : 8 + shape->most_values * shape->value_size);
}

/* Of equal values, the earlier stays ahead. */
FTMR_HOT void ftmr_rank_value(const ftmr_shape *shape, char *held, const char *value)
{
    const size_t size = shape->value_size, count = ftmr_load_u64(held);
    char *values = held + 8;
    size_t at = count;
    FTMR_ASSUME(shape->compare_values);
    for (; at && shape->compare_values(ftmr_str_of(value, size),
                                       ftmr_str_of(values + (at - 1) * size, size)) < 0;
         at--)
        if (at < shape->most_values)
            memcpy(values + at * size, values + (at - 1) * size, size);
    if (at < shape->most_values)
        memcpy(values + at * size, value, size);
    ftmr_store_u64(held, count + (count < shape->most_values));
}

/* A new slot holds zeros. */
FTMR_HOT void ftmr_add_to_held(const ftmr_shape *shape, char *held, const char *value, bool is_new)
{
    if (!shape->combine)
        ftmr_rank_value(shape, held, value);
    else if (is_new)
        memcpy(held, value, shape->value_size);
    else
        shape->combine(held, value);
}

FTMR_HOT size_t ftmr_count_held(const ftmr_shape *shape, const char *held)
{
    return shape->combine ? 1 : ftmr_load_u64(held);
}

FTMR_HOT ftmr_str ftmr_held_values(const ftmr_shape *shape, const char *held)
{
    return ftmr_str_of(held + (shape->combine ? 0 : 8),
                       ftmr_count_held(shape, held) * shape->value_size);
}

#endif
