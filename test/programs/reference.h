/* What the model's stages should give, worked out in the plainest way. */
#ifndef REFERENCE_H
#define REFERENCE_H

#include "ftmr.h"

typedef struct {
    uint64_t key, value;
} pair;

typedef struct {
    pair *at;
    size_t count, capacity;
} pairs;

static inline uint64_t mixed(uint64_t x)
{
    x = (x + 0x9e3779b97f4a7c15U) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 29) * 0x94d049bb133111ebU;
    return x ^ x >> 32;
}

/* One in eight is key 0, which makes it both hot and the key that tables treat apart. */
static inline uint64_t key_for(uint64_t seed, uint64_t keys)
{
    return mixed(~seed) % 8 ? mixed(seed) % keys : 0;
}
static inline uint64_t copies_of(uint64_t value) { return mixed(value) % 3; }
static inline uint64_t checksum_of(uint64_t key, uint64_t value)
{
    return mixed(mixed(key) + value);
}

static inline void append(pairs *list, uint64_t key, uint64_t value)
{
    if (list->count == list->capacity) {
        pair *grown =
            reallocarray(list->at, list->capacity = 2 * list->capacity + 16, sizeof *grown);
        if (!grown)
            abort();
        list->at = grown;
    }
    list->at[list->count++] = (pair){key, value};
}

static inline void add_generated(pairs *list, uint64_t count, uint64_t keys)
{
    for (uint64_t index = 0; index < count; index++)
        append(list, key_for(index, keys), index);
}

static inline uint64_t checksum_of_all(pairs list)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < list.count; i++)
        sum += checksum_of(list.at[i].key, list.at[i].value);
    return sum;
}

static inline uint64_t greatest_value(pairs list)
{
    uint64_t greatest = 0;
    for (size_t i = 0; i < list.count; i++)
        greatest = list.at[i].value > greatest ? list.at[i].value : greatest;
    return greatest;
}

static inline pairs united(pairs first, pairs second)
{
    pairs all = {0};
    for (size_t i = 0; i < first.count; i++)
        append(&all, first.at[i].key, first.at[i].value);
    for (size_t i = 0; i < second.count; i++)
        append(&all, second.at[i].key, second.at[i].value);
    return all;
}

static inline pairs rekeyed(pairs list, uint64_t keys)
{
    pairs next = {0};
    for (size_t i = 0; i < list.count; i++)
        for (uint64_t copy = 0; copy < copies_of(list.at[i].value); copy++)
            append(&next, key_for(list.at[i].key + list.at[i].value + copy, keys),
                   mixed(list.at[i].value + copy));
    return next;
}

/* By key, and then by falling value. */
static inline int compare_pairs(const void *first, const void *second)
{
    const pair *a = first, *b = second;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->value < b->value) - (a->value > b->value);
}

static inline void sort_pairs(pairs list)
{
    if (list.count)
        qsort(list.at, list.count, sizeof *list.at, compare_pairs);
}

/* Moves `*at` past the pairs that have `key`, and returns how many they are and their sum. */
static inline pair take_group(pairs list, size_t *at, uint64_t key)
{
    pair group = {0, 0};
    for (; *at < list.count && list.at[*at].key == key; ++*at)
        group = (pair){group.key + 1, group.value + list.at[*at].value};
    return group;
}

static inline pairs summed_twice(pairs list)
{
    pairs sums = {0};
    sort_pairs(list);
    for (size_t at = 0; at < list.count;) {
        uint64_t key = list.at[at].key;
        append(&sums, key, 2 * take_group(list, &at, key).value);
    }
    return sums;
}

static inline pairs chained(pairs list)
{
    pairs chains = {0};
    sort_pairs(list);
    for (size_t at = 0, end = 0; at < list.count;) {
        uint64_t key = list.at[at].key, chain = take_group(list, &end, key).key;
        for (; at < end; at++)
            chain = mixed(chain + list.at[at].value);
        append(&chains, key, chain);
    }
    return chains;
}

static inline pairs joined(pairs left, pairs right, bool outer)
{
    pairs met = {0};
    sort_pairs(left);
    sort_pairs(right);
    for (size_t l = 0, r = 0; l < left.count || r < right.count;) {
        bool left_leads = r == right.count || (l < left.count && left.at[l].key < right.at[r].key);
        uint64_t key = left_leads ? left.at[l].key : right.at[r].key;
        pair first = take_group(left, &l, key), second = take_group(right, &r, key);
        if (outer || first.key)
            append(&met, key, 3 * first.key + 5 * second.key + first.value + 2 * second.value);
    }
    return met;
}

static inline pairs filtered(pairs list, uint64_t bar)
{
    pairs kept = {0};
    for (size_t i = 0; i < list.count; i++)
        if (mixed(list.at[i].value) <= bar)
            append(&kept, list.at[i].key, list.at[i].value);
    return kept;
}

static inline bool keeps_pair(uint64_t left, uint64_t right) { return mixed(left ^ right) % 2; }

static inline pairs paired(pairs left, pairs right)
{
    pairs met = {0};
    for (size_t l = 0; l < left.count; l++)
        for (size_t r = 0; r < right.count; r++)
            if (left.at[l].key == right.at[r].key &&
                keeps_pair(left.at[l].value, right.at[r].value))
                append(&met, left.at[l].key, 3 * left.at[l].value + right.at[r].value);
    return met;
}

enum { TOP_COUNT = 3 };

static inline pairs greatest_of_each(pairs list)
{
    pairs kept = {0};
    sort_pairs(list);
    for (size_t i = 0; i < list.count; i++)
        if (i < TOP_COUNT || list.at[i - TOP_COUNT].key != list.at[i].key)
            append(&kept, list.at[i].key, list.at[i].value);
    return kept;
}

static inline bool is_subsequence(pairs some, pairs all)
{
    size_t found = 0;
    for (size_t i = 0; i < all.count && found < some.count; i++)
        found += all.at[i].key == some.at[found].key && all.at[i].value == some.at[found].value;
    return found == some.count;
}

/* ---- These go by the order of their list, and take it over. */

/* By key, with the bits of `flip` turned. */
static inline pairs sorted_stably(pairs list, uint64_t flip)
{
    pairs places = {0};
    for (size_t i = 0; i < list.count; i++)
        append(&places, list.at[i].key ^ flip, ~i);
    sort_pairs(places);
    for (size_t i = 0; i < places.count; i++)
        places.at[i] = list.at[~places.at[i].value];
    free(list.at);
    return places;
}

static inline pairs numbered(pairs list)
{
    for (size_t i = 0; i < list.count; i++)
        list.at[i] = (pair){i, list.at[i].key + list.at[i].value};
    return list;
}

static inline pairs running_sums(pairs list)
{
    for (uint64_t i = 0, sum = 0; i < list.count; i++) {
        sum += list.at[i].value;
        list.at[i].value = sum + list.at[i].value * i;
    }
    return list;
}

static inline pairs slid(pairs list, size_t size)
{
    for (size_t end = list.count; end; end--) {
        uint64_t chain = ftmr_min(size, end);
        for (size_t i = end - chain; i < end; i++)
            chain = mixed(chain + list.at[i].key + list.at[i].value);
        list.at[end - 1].value = chain;
    }
    return list;
}

#endif
