/* Stable sorting of entries: by radix on a 64-bit order, then by a comparison among the ties. */
#ifndef FTMR_DATA_SORT_H
#define FTMR_DATA_SORT_H

#include "shape.h"

typedef struct {
    uint64_t order;
    const char *item;
} ftmr_entry;

typedef int (*ftmr_compare_items)(const void *context, const char *a, const char *b);

enum { FTMR_FEW_ENTRIES = 24, FTMR_MOST_DIGIT_BITS = 12 };

FTMR_HOT void ftmr_insertion_sort(ftmr_entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        ftmr_entry entry = entries[i];
        size_t at = i;
        for (; at && entries[at - 1].order > entry.order; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
}

/* Leaves the entries in `home`, which is `from` or `other`, nearly sorted: only within runs of a
 * few entries may they be out of order. Each level takes at least 4 bits, which bounds the depth.
 */
/* NOLINTNEXTLINE(misc-no-recursion) */
FTMR_OUTLINE void ftmr_radix_pass(ftmr_entry *from, ftmr_entry *other, ftmr_entry *home,
                                  size_t count)
{
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= from[i].order ^ from[0].order;
    if (!varying) {
        if (from != home)
            memcpy(home, from, count * sizeof *from);
        return;
    }
    unsigned top = 64 - (unsigned)__builtin_clzll(varying), bits = ftmr_log2_up(count) + 1;
    /* Several passes are needed for many entries, and narrow ones write to fewer places at once. */
    bits = (unsigned)ftmr_min(
        bits > FTMR_MOST_DIGIT_BITS + 3 ? 9 : ftmr_min(bits, FTMR_MOST_DIGIT_BITS), top);
    unsigned shift = top - bits;
    size_t buckets = (size_t)1 << bits;
    uint32_t ends[1 << FTMR_MOST_DIGIT_BITS], start = 0, largest = 0;
    memset(ends, 0, buckets * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[from[i].order >> shift & (buckets - 1)]++;
    for (size_t bucket = 0; bucket < buckets; bucket++) {
        uint32_t size = ends[bucket];
        largest = size > largest ? size : largest;
        ends[bucket] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        other[ends[from[i].order >> shift & (buckets - 1)]++] = from[i];

    size_t placed = 0;
    start = 0;
    for (size_t bucket = 0; largest > FTMR_FEW_ENTRIES && bucket < buckets;
         start = ends[bucket++]) {
        if (ends[bucket] - start <= FTMR_FEW_ENTRIES)
            continue;
        if (other != home)
            memcpy(home + placed, other + placed, (start - placed) * sizeof *home);
        ftmr_radix_pass(other + start, from + start, home + start, ends[bucket] - start);
        placed = ends[bucket];
    }
    if (other != home)
        memcpy(home + placed, other + placed, (count - placed) * sizeof *home);
}

/* `spare` has room for as many entries, of which there are fewer than 2^32. */
FTMR_OUTLINE void ftmr_sort_by_order(ftmr_entry *entries, ftmr_entry *spare, size_t count)
{
    if (count > FTMR_FEW_ENTRIES)
        ftmr_radix_pass(entries, spare, entries, count);
    ftmr_insertion_sort(entries, count);
}

FTMR_HOT void ftmr_merge_sort(ftmr_entry *entries, ftmr_entry *spare, size_t count,
                              ftmr_compare_items compare, const void *context)
{
    for (size_t width = 1; width < count; width *= 2)
        for (size_t start = 0; start + width < count; start += 2 * width) {
            ftmr_entry *to = entries + start, *right = to + width, *left = spare;
            ftmr_entry *end = entries + ftmr_min(start + 2 * width, count);
            if (compare(context, right[-1].item, right->item) <= 0)
                continue;
            memcpy(spare, to, width * sizeof *to);
            while (left < spare + width)
                *to++ = right < end && compare(context, right->item, left->item) < 0 ? *right++
                                                                                     : *left++;
        }
}

/* How many entries, from the first, have its order. */
FTMR_HOT size_t ftmr_count_ties(const ftmr_entry *entries, size_t count)
{
    size_t ties = 1;
    while (ties < count && entries[ties].order == entries->order)
        ties++;
    return ties;
}

FTMR_HOT void ftmr_sort_entries(ftmr_entry *entries, ftmr_entry *spare, size_t count,
                                ftmr_compare_items compare, const void *context)
{
    ftmr_sort_by_order(entries, spare, count);
    for (size_t at = 0, ties; at < count; at += ties)
        if (FTMR_UNLIKELY((ties = ftmr_count_ties(entries + at, count - at)) > 1))
            ftmr_merge_sort(entries + at, spare, ties, compare, context);
}

FTMR_HOT ftmr_str ftmr_item_from(const char *item, size_t depth)
{
    ftmr_str bytes = ftmr_read_item(&item, FTMR_VARIABLE);
    ftmr_take(&bytes, ftmr_min(depth, bytes.size));
    return bytes;
}

FTMR_INLINE int ftmr_compare_strings(const void *context, const char *a, const char *b)
{
    (void)context;
    return ftmr_str_compare(ftmr_item_from(a, 0), ftmr_item_from(b, 0));
}

/* How many bytes from `depth` on all the strings share. */
FTMR_INLINE size_t ftmr_shared_bytes(const ftmr_entry *entries, size_t count, size_t depth)
{
    ftmr_str first = ftmr_item_from(entries->item, depth);
    for (size_t i = 1; i < count && first.size; i++) {
        ftmr_str other = ftmr_item_from(entries[i].item, depth);
        if (ftmr_starts_with(other, first))
            continue;
        size_t shared = 0;
        while (shared < other.size && first.data[shared] == other.data[shared])
            shared++;
        first.size = shared;
    }
    return first.size;
}

/* Sorts strings that agree before `depth`, and whose order is their next eight bytes. Ties go on
 * by radix from where they first differ, so common prefixes are read once. Spoils the orders. */
/* NOLINTNEXTLINE(misc-no-recursion) */
FTMR_OUTLINE void ftmr_sort_strings(ftmr_entry *entries, ftmr_entry *spare, size_t count,
                                    size_t depth, unsigned levels_left)
{
    ftmr_sort_by_order(entries, spare, count);
    for (size_t at = 0, ties; at < count; at += ties) {
        ftmr_entry *tied = entries + at;
        if (FTMR_LIKELY((ties = ftmr_count_ties(tied, count - at)) == 1))
            continue;
        size_t next = depth + 8, longest = 0;
        if (ties > 3 && levels_left) {
            next += ftmr_shared_bytes(tied, ties, next);
            for (size_t i = 0; i < ties; i++) {
                __builtin_prefetch(tied[ftmr_min(i + 8, ties - 1)].item + next);
                ftmr_str rest = ftmr_item_from(tied[i].item, next);
                longest = ftmr_max(longest, rest.size);
                tied[i].order = ftmr_prefix_of_bytes(rest);
            }
        }
        if (longest)
            ftmr_sort_strings(tied, spare, ties, next, levels_left - 1);
        else
            ftmr_merge_sort(tied, spare, ties, ftmr_compare_strings, NULL);
    }
}

#endif
