/* What the kernel knows of a dataset's types, and how it lays out and orders their records.
 *
 * Keys and values are just bytes here. A generator makes one constant shape for each dataset type;
 * passed to an FTMR_HOT function, it turns that function into code for those types alone. */
#ifndef FTMR_DATA_SHAPE_H
#define FTMR_DATA_SHAPE_H

#include "../base/hash.h"
#include "../base/pack.h"

#define FTMR_VARIABLE SIZE_MAX /* In place of a size: each item carries its length. */
#define FTMR_MOST_RECORD_BYTES FTMR_GIB

struct ftmr_emitter;
struct ftmr_grouper;
struct ftmr_piece;
struct ftmr_contender;

typedef struct {
    const char *name;  /* Such as "counts". */
    const char *types; /* Such as "ftmr_str, uint64_t". */
    size_t key_size, value_size;
    size_t most_values;       /* Of a key, the first so many are kept; 0 for all. */
    bool has_real_values;     /* So the order in which they are combined shows. */
    uint64_t (*layout)(void); /* A fingerprint of the fields of both. */
    void (*unify_key)(char *key, size_t size); /* Gives equal keys the same bytes. */

    /* Each of these may be NULL. */
    void (*combine)(char *sum, const char *value);
    uint64_t (*key_prefix)(ftmr_str key); /* Given if keys are sorted; agrees with their order. */
    int (*compare_keys)(ftmr_str a, ftmr_str b); /* NULL for the order of the bytes. */
    int (*compare_values)(ftmr_str a, ftmr_str b);
    uint64_t (*value_prefix)(ftmr_str value); /* Given with compare_values, and agrees with it. */
    uint64_t (*partition)(ftmr_str key);
    const char *partitioner; /* Its name. */

    /* The kernel's loops, compiled for this shape. */
    void (*drain)(struct ftmr_emitter *emitter, bool flush);
    bool (*make_run)(struct ftmr_grouper *grouper);
    void (*split)(struct ftmr_grouper *grouper, const struct ftmr_piece *piece);
    void (*sift_down)(struct ftmr_contender *heap, size_t count, size_t top);
} ftmr_shape;

typedef struct {
    ftmr_str key, value;
} ftmr_record;

/* The bytes are those of the records laid end to end, so they do not depend on how they are held.
 */
typedef struct {
    uint64_t records, bytes;
} ftmr_size;

FTMR_INLINE void ftmr_add_size(ftmr_size *sum, ftmr_size more)
{
    sum->records += more.records;
    sum->bytes += more.bytes;
}

FTMR_HOT bool ftmr_rounds(const ftmr_shape *shape)
{
    return shape && shape->combine && shape->has_real_values;
}

enum { FTMR_MOST_RANKED_BYTES = 256 };

/* Whether a key's best values are so few that a task can keep them in its combiner. */
FTMR_HOT bool ftmr_ranks_values(const ftmr_shape *shape)
{
    return shape->most_values && shape->value_size <= FTMR_MOST_RANKED_BYTES / shape->most_values;
}

FTMR_HOT bool ftmr_combines(const ftmr_shape *shape)
{
    return shape->combine || ftmr_ranks_values(shape);
}

/* Such records are moved in batches, as single words or pairs of them. */
FTMR_HOT bool ftmr_is_small(const ftmr_shape *shape)
{
    return shape->key_size <= 16 && shape->value_size <= 16 - shape->key_size &&
           !ftmr_ranks_values(shape);
}

FTMR_HOT bool ftmr_varies(const ftmr_shape *shape)
{
    return shape->key_size == FTMR_VARIABLE || shape->value_size == FTMR_VARIABLE;
}

/* ---- Layout. A record is its key, then its value. */

/* May write 16 bytes past the end that it returns. */
FTMR_HOT char *ftmr_write_item(char *at, size_t fixed_size, ftmr_str item)
{
    if (fixed_size == FTMR_VARIABLE)
        return ftmr_copy_loosely(ftmr_write_varint(at, item.size), item);
    if (fixed_size)
        memcpy(at, item.data, fixed_size % FTMR_VARIABLE); /* Else gcc -Og warns of dead code. */
    return at + fixed_size;
}

FTMR_HOT ftmr_str ftmr_read_item(const char **at, size_t fixed_size)
{
    size_t size = fixed_size == FTMR_VARIABLE ? ftmr_read_varint(at) : fixed_size;
    *at += size;
    return ftmr_str_of(*at - size, size);
}

/* The most that ftmr_write_item touches. */
FTMR_HOT size_t ftmr_item_room(size_t fixed_size, ftmr_str item)
{
    return fixed_size == FTMR_VARIABLE ? item.size + FTMR_VARINT_BYTES + 16 : fixed_size;
}

FTMR_HOT ftmr_record ftmr_read_record(const char **at, const ftmr_shape *shape)
{
    ftmr_record record;
    record.key = ftmr_read_item(at, shape->key_size);
    record.value = ftmr_read_item(at, shape->value_size);
    return record;
}

FTMR_HOT void ftmr_add_record(ftmr_status *status, ftmr_bytes *bytes, const ftmr_shape *shape,
                              ftmr_record record)
{
    FTMR_LIST_RESERVE(status, *bytes,
                      bytes->count + ftmr_item_room(shape->key_size, record.key) +
                          ftmr_item_room(shape->value_size, record.value));
    char *at = ftmr_write_item(bytes->at + bytes->count, shape->key_size, record.key);
    bytes->count = (size_t)(ftmr_write_item(at, shape->value_size, record.value) - bytes->at);
}

/* ---- Keys as one or two words, which is how tables hold them.
 *
 * A fixed key of up to 16 bytes is held bare. Any other has its length plus one in the last byte,
 * or is long: then the words are its hash and FTMR_LONG_KEY. */

#define FTMR_LONG_KEY (UINT64_C(0xff) << 56)

typedef struct {
    ftmr_words words;
    uint64_t hash;
} ftmr_key;

FTMR_HOT bool ftmr_keys_are_bare(const ftmr_shape *shape) { return shape->key_size <= 16; }
FTMR_HOT size_t ftmr_key_word_bytes(const ftmr_shape *shape)
{
    return shape->key_size <= 8 ? 8 : 16;
}
FTMR_HOT bool ftmr_key_is_long(const ftmr_shape *shape, ftmr_words words)
{
    return !ftmr_keys_are_bare(shape) && FTMR_UNLIKELY(words.high >= FTMR_LONG_KEY);
}

FTMR_HOT uint64_t ftmr_hash_words(const ftmr_shape *shape, ftmr_words words)
{
    return ftmr_key_is_long(shape, words) ? words.low : ftmr_mix(words.low, words.high);
}

FTMR_HOT ftmr_key ftmr_key_of(const ftmr_shape *shape, ftmr_str bytes)
{
    ftmr_key key = {{0, 0}, 0};
    if (ftmr_keys_are_bare(shape)) {
        if (shape->key_size)
            memcpy(&key.words, bytes.data, shape->key_size);
    } else if (FTMR_LIKELY(bytes.size < 16)) {
        key.words = ftmr_first_words(bytes);
        key.words.high |= (uint64_t)(bytes.size + 1) << 56;
    } else {
        key.hash = key.words.low = ftmr_hash_long(bytes);
        key.words.high = FTMR_LONG_KEY;
        return key;
    }
    key.hash = ftmr_mix(key.words.low, key.words.high);
    return key;
}

/* ---- Order. Every partition is kept in one order, whatever built it: by this number, then by
 * ftmr_compare_keys. So joins, unions and spilled runs are all merges. */

FTMR_HOT uint64_t ftmr_order_of(const ftmr_shape *shape, ftmr_str key)
{
    return shape->key_prefix ? shape->key_prefix(key) : ftmr_key_of(shape, key).hash;
}

FTMR_HOT int ftmr_compare_keys(const ftmr_shape *shape, ftmr_str a, ftmr_str b)
{
    if (shape->compare_keys)
        return shape->compare_keys(a, b);
    if (shape->key_size > 8)
        return ftmr_str_compare(a, b);
    uint64_t first = __builtin_bswap64(ftmr_key_of(shape, a).words.low);
    uint64_t second = __builtin_bswap64(ftmr_key_of(shape, b).words.low);
    return (first > second) - (first < second);
}

FTMR_HOT uint64_t ftmr_prefix_of_bytes(ftmr_str key)
{
    return __builtin_bswap64(ftmr_first_words(key).low);
}

#endif
