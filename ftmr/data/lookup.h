/* A small dataset, whole, in one piece, to look keys up in.
 *
 * The piece has a tag for each slot: 0, or seven bits of a key's hash. Tags fit the processor's
 * cache and are compared eight at once, so no branch waits for a slot, and successive lookups
 * overlap. If records are small and keys distinct, a slot is the record. Otherwise it says where,
 * after the slots, the key is, with a count and its values. */
#ifndef FTMR_DATA_LOOKUP_H
#define FTMR_DATA_LOOKUP_H

#include "../base/number.h"
#include "cursor.h"

typedef struct {
    uint64_t id;
    ftmr_piece *piece;
    const char *tags; /* NULL unless the piece is pinned. */
    size_t buckets;   /* Of eight slots. */
    bool holds_records;
} ftmr_lookup_table;

FTMR_HOT size_t ftmr_bucket_of(const ftmr_lookup_table *table, uint64_t hash)
{
    return (hash >> 32) * table->buckets >> 32;
}
FTMR_HOT uint64_t ftmr_tag_of(uint64_t hash) { return hash % 128 + 128; }

/* Takes off `records` those that have the first one's key, and returns how many they are. */
FTMR_OUTLINE uint64_t ftmr_take_equal_records(ftmr_str *records, const ftmr_shape *shape,
                                              ftmr_str *key)
{
    const char *at = records->data;
    uint64_t count = 0;
    for (*key = ftmr_read_item(&at, shape->key_size); records->size; count++) {
        at = records->data;
        const ftmr_str next = ftmr_read_record(&at, shape).key;
        if (count && !ftmr_str_equal(next, *key))
            break;
        ftmr_take(records, (size_t)(at - records->data));
    }
    return count;
}

/* Returns the bytes that it has used. */
FTMR_OUTLINE size_t ftmr_fill_lookup_table(const ftmr_lookup_table *table, const ftmr_shape *shape,
                                           ftmr_str records)
{
    const size_t capacity = 8 * table->buckets,
                 slot_bytes = table->holds_records ? shape->key_size + shape->value_size : 4;
    char *tags = (char *)memset(ftmr_payload(table->piece), 0, capacity * (1 + slot_bytes));
    char *groups = tags + capacity * (1 + slot_bytes), *to = groups;
    for (ftmr_str key; records.size;) {
        const char *at = records.data;
        uint64_t count = ftmr_take_equal_records(&records, shape, &key);
        const uint64_t hash = ftmr_key_of(shape, key).hash;
        const uint32_t offset = (uint32_t)(to - groups);
        size_t slot = 8 * ftmr_bucket_of(table, hash);
        while (tags[slot])
            slot = slot + 1 < capacity ? slot + 1 : 0;
        tags[slot] = (char)ftmr_tag_of(hash);
        memcpy(tags + capacity + slot * slot_bytes,
               table->holds_records ? at : (const char *)&offset, slot_bytes);
        if (table->holds_records)
            continue;
        for (to = ftmr_write_varint(ftmr_write_item(to, shape->key_size, key), count); count;
             count--)
            to = ftmr_write_item(to, shape->value_size, ftmr_read_record(&at, shape).value);
    }
    return (size_t)(to - tags);
}

/* Of records in which equal keys are neighbours. Its piece is NULL if memory has run out. */
FTMR_FN ftmr_lookup_table ftmr_make_lookup_table(ftmr_pager *pager, const ftmr_shape *shape,
                                                 ftmr_str records)
{
    const size_t record_bytes = shape->key_size + shape->value_size;
    size_t keys = 0;
    for (ftmr_str rest = records, key; rest.size; keys++)
        ftmr_take_equal_records(&rest, shape, &key);
    ftmr_lookup_table table = {0, NULL, NULL, keys / 5 + 1,
                               !ftmr_varies(shape) && record_bytes <= 32 &&
                                   keys * record_bytes == records.size};
    const size_t bytes = table.holds_records ? 8 * table.buckets * (1 + record_bytes)
                                             : 40 * table.buckets + records.size + keys + 64;
    if ((table.piece = ftmr_piece_new(pager, FTMR_FRAME_BYTES + bytes))) {
        table.piece->frame.size = ftmr_fill_lookup_table(&table, shape, records);
        ftmr_piece_seal(pager, table.piece);
    }
    return table;
}

FTMR_HOT ftmr_values ftmr_look_up(const ftmr_lookup_table *table, const ftmr_shape *shape,
                                  ftmr_str key)
{
    const uint64_t hash = ftmr_key_of(shape, key).hash;
    const char *slots = table->tags + 8 * table->buckets;
    ftmr_values values = FTMR_ZERO;
    for (size_t bucket = ftmr_bucket_of(table, hash);;
         bucket = bucket + 1 < table->buckets ? bucket + 1 : 0) {
        const uint64_t tags = ftmr_load_u64(table->tags + 8 * bucket),
                       others = tags ^ FTMR_EACH_BYTE(ftmr_tag_of(hash));
        for (uint64_t alike = (others - FTMR_EACH_BYTE(1)) & ~others & FTMR_EACH_BYTE(128); alike;
             alike &= alike - 1) {
            const size_t slot = 8 * bucket + (unsigned)__builtin_ctzll(alike) / 8;
            values.at = table->holds_records
                            ? slots + slot * (shape->key_size + shape->value_size)
                            : slots + 32 * table->buckets + ftmr_load_u32(slots + 4 * slot);
            const ftmr_str found = ftmr_read_item(&values.at, shape->key_size);
            if (FTMR_LIKELY(found.size == key.size && !memcmp(found.data, key.data, found.size))) {
                values.near = table->holds_records ? 1 : ftmr_read_varint(&values.at);
                return values;
            }
        }
        if (!(tags >> 63))
            return values;
    }
}

#endif
