/* Sets of small numbers (ranks, tasks, partitions), as bytes that can be sent and stored. */
#ifndef FTMR_BASE_BITS_H
#define FTMR_BASE_BITS_H

#include "memory.h"
#include "str.h"

#define FTMR_NO_BIT UINT32_MAX

/* All zeros is the empty set; it grows as members are added. */
typedef ftmr_bytes ftmr_bits;

FTMR_INLINE bool ftmr_bits_has(const ftmr_bits *bits, uint32_t member)
{
    return member / 8 < bits->count && ((unsigned char)bits->at[member / 8] >> member % 8 & 1);
}

FTMR_FN void ftmr_bits_add(ftmr_status *status, ftmr_bits *bits, uint32_t member)
{
    if (member / 8 >= bits->count)
        ftmr_bytes_extend(status, bits, member / 8 + 1 - bits->count);
    bits->at[member / 8] = (char)(bits->at[member / 8] | 1 << member % 8);
}

FTMR_FN void ftmr_bits_remove(ftmr_bits *bits, uint32_t member)
{
    if (member / 8 < bits->count)
        bits->at[member / 8] = (char)(bits->at[member / 8] & ~(1 << member % 8));
}

FTMR_FN void ftmr_bits_add_range(ftmr_status *status, ftmr_bits *bits, uint32_t first, uint32_t end)
{
    while (first < end && end % 8)
        ftmr_bits_add(status, bits, --end);
    while (first < end && first % 8)
        ftmr_bits_add(status, bits, first++);
    if (first >= end)
        return;
    ftmr_bits_add(status, bits, end - 1);
    memset(bits->at + first / 8, 0xff, (end - first) / 8);
}

FTMR_FN void ftmr_bits_add_below(ftmr_status *status, ftmr_bits *bits, uint32_t end)
{
    ftmr_bits_add_range(status, bits, 0, end);
}

FTMR_FN void ftmr_bits_subtract(ftmr_bits *bits, const ftmr_bits *other)
{
    size_t at = 0, size = ftmr_min(bits->count, other->count);
    for (; at + 8 <= size; at += 8)
        ftmr_store_u64(bits->at + at,
                       ftmr_load_u64(bits->at + at) & ~ftmr_load_u64(other->at + at));
    for (; at < size; at++)
        bits->at[at] = (char)(bits->at[at] & ~other->at[at]);
}

FTMR_FN void ftmr_bits_merge(ftmr_status *status, ftmr_bits *bits, ftmr_str other)
{
    size_t at = 0;
    if (other.size > bits->count)
        ftmr_bytes_extend(status, bits, other.size - bits->count);
    for (; at + 8 <= other.size; at += 8)
        ftmr_store_u64(bits->at + at,
                       ftmr_load_u64(bits->at + at) | ftmr_load_u64(other.data + at));
    for (; at < other.size; at++)
        bits->at[at] = (char)(bits->at[at] | other.data[at]);
}

/* The least number from `from` on whose bit differs from those of `unlike`; or one past the bytes.
 */
FTMR_FN size_t ftmr_bits_scan(const ftmr_bits *bits, size_t from, uint64_t unlike)
{
    for (size_t at; (at = from / 8) < bits->count;) {
        const bool is_word = at + 8 <= bits->count;
        const uint64_t rest = (is_word ? ftmr_load_u64(bits->at + at) ^ unlike
                                       : ((unsigned char)bits->at[at] ^ unlike) & 0xff) >>
                              from % 8;
        if (rest)
            return from + (size_t)__builtin_ctzll(rest);
        from = 8 * at + (is_word ? 64 : 8);
    }
    return from;
}

/* The least member from `from` on, or FTMR_NO_BIT. */
FTMR_FN uint32_t ftmr_bits_next(const ftmr_bits *bits, uint32_t from)
{
    const size_t next = ftmr_bits_scan(bits, from, 0);
    return next / 8 < bits->count ? (uint32_t)next : FTMR_NO_BIT;
}

/* The least number from `from` on that is no member. */
FTMR_HOT uint32_t ftmr_bits_next_absent(const ftmr_bits *bits, uint32_t from)
{
    return (uint32_t)ftmr_bits_scan(bits, from, UINT64_MAX);
}

/* The same, but past the greatest it goes round to the least. */
FTMR_FN uint32_t ftmr_bits_next_around(const ftmr_bits *bits, uint32_t from)
{
    uint32_t next = ftmr_bits_next(bits, from);
    return next == FTMR_NO_BIT ? ftmr_bits_next(bits, 0) : next;
}

#define FTMR_EACH_BIT(member, bits)                                          \
    for (uint32_t member = ftmr_bits_next(bits, 0); (member) != FTMR_NO_BIT; \
         (member) = ftmr_bits_next(bits, (member) + 1))

FTMR_FN bool ftmr_bits_any(const ftmr_bits *bits) { return ftmr_bits_next(bits, 0) != FTMR_NO_BIT; }

FTMR_FN uint32_t ftmr_bits_count(const ftmr_bits *bits)
{
    uint32_t count = 0;
    size_t at = 0;
    for (; at + 8 <= bits->count; at += 8)
        count += (uint32_t)__builtin_popcountll(ftmr_load_u64(bits->at + at));
    for (; at < bits->count; at++)
        count += (uint32_t)__builtin_popcount((unsigned char)bits->at[at]);
    return count;
}

/* Makes `*slice` the `count` numbers from `first` on, counted from there. */
FTMR_FN void ftmr_bits_slice(ftmr_status *status, ftmr_bits *slice, const ftmr_bits *bits,
                             uint32_t first, uint32_t count)
{
    slice->count = 0;
    for (uint32_t from = first, end; (from = ftmr_bits_next(bits, from)) < first + count;
         from = end) {
        end = (uint32_t)ftmr_min(ftmr_bits_next_absent(bits, from), first + count);
        ftmr_bits_add_range(status, slice, from - first, end - first);
    }
}

#endif
