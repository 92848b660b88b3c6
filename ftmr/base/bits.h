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

FTMR_FN void ftmr_bits_add_below(ftmr_status *status, ftmr_bits *bits, uint32_t end)
{
    for (uint32_t member = 0; member < end; member++)
        ftmr_bits_add(status, bits, member);
}

FTMR_OUTLINE void ftmr_bits_merge(ftmr_status *status, ftmr_bits *bits, ftmr_str other)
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

/* The least member from `from` on, or FTMR_NO_BIT. */
FTMR_FN uint32_t ftmr_bits_next(const ftmr_bits *bits, uint32_t from)
{
    for (; from / 8 < bits->count; from = from / 8 * 8 + 8) {
        unsigned rest = (unsigned)(unsigned char)bits->at[from / 8] >> from % 8;
        if (rest)
            return from + (uint32_t)__builtin_ctz(rest);
    }
    return FTMR_NO_BIT;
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
    for (size_t i = 0; i < bits->count; i++)
        count += (uint32_t)__builtin_popcount((unsigned char)bits->at[i]);
    return count;
}

#endif
