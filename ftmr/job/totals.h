/* Numbered slots that are added to: a stage's totals, or its tallies. And sums of totals in a fixed
 * order, which is a binary tree over the grains, so that any rank can add up those that it has. */
#ifndef FTMR_JOB_TOTALS_H
#define FTMR_JOB_TOTALS_H

#include "../data/sort.h"

enum { FTMR_MOST_TOTALS = 1 << 24, FTMR_NEAR_SLOTS = 4096 };

typedef struct {
    uint64_t slot, amount;
} ftmr_far_slot;

/* An amount is a whole number, or the bits of a double. */
typedef struct {
    uint64_t *at; /* The first slots, side by side. */
    size_t count, capacity;
    FTMR_LIST(ftmr_far_slot) far; /* What was added to others, in turn; */
    size_t sorted;                /* the first so many are in order, and of distinct slots. */
} ftmr_slots;

FTMR_HOT uint64_t ftmr_bits_of_real(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

FTMR_HOT double ftmr_real_of_bits(uint64_t bits)
{
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

FTMR_HOT uint64_t ftmr_plus(uint64_t sum, uint64_t amount, bool is_real)
{
    return is_real ? ftmr_bits_of_real(ftmr_real_of_bits(sum) + ftmr_real_of_bits(amount))
                   : sum + amount;
}

FTMR_FN void ftmr_slots_free(ftmr_slots *slots)
{
    free(slots->at);
    free(slots->far.at);
    memset(slots, 0, sizeof *slots);
}

FTMR_FN void ftmr_extend_slots(ftmr_status *status, ftmr_slots *slots, size_t count)
{
    while (slots->count < count)
        FTMR_PUSH(status, *slots, 0);
}

/* Adds up the far slots; or moves them beside the others, if they are so many that this is cheaper.
 */
FTMR_FN void ftmr_sort_slots(ftmr_status *status, ftmr_slots *slots, bool is_real)
{
    const size_t count = slots->far.count;
    if (slots->sorted == count)
        return;
    ftmr_far_slot *added = slots->far.at;
    ftmr_entry *entries = FTMR_NEW(status, ftmr_entry, 2 * count);
    for (size_t i = 0; i < count; i++) {
        entries[i].order = added[i].slot;
        entries[i].item = (const char *)&added[i].amount;
    }
    ftmr_sort_by_order(entries, entries + count, count);
    if (entries[count - 1].order < 4 * count)
        ftmr_extend_slots(status, slots, entries[count - 1].order + 1);
    slots->far.at = NULL;
    slots->far.count = slots->far.capacity = 0;
    for (size_t i = 0; i < count; i++) {
        const ftmr_far_slot fresh = {entries[i].order, 0};
        if (fresh.slot >= slots->count && (!i || fresh.slot != entries[i - 1].order))
            FTMR_PUSH(status, slots->far, fresh);
        uint64_t *sum =
            slots->far.count ? &slots->far.at[slots->far.count - 1].amount : &slots->at[fresh.slot];
        *sum = ftmr_plus(*sum, ftmr_load_u64(entries[i].item), is_real);
    }
    slots->sorted = slots->far.count;
    free(entries);
    free(added);
}

FTMR_FN void ftmr_add_to_slot(ftmr_status *status, ftmr_slots *slots, ftmr_far_slot added,
                              bool is_real)
{
    if (added.slot < FTMR_NEAR_SLOTS || (!slots->far.count && added.slot <= slots->count + 64))
        ftmr_extend_slots(status, slots, added.slot + 1);
    if (added.slot < slots->count) {
        slots->at[added.slot] = ftmr_plus(slots->at[added.slot], added.amount, is_real);
        return;
    }
    FTMR_PUSH(status, slots->far, added);
    if (slots->far.count > 2 * slots->sorted + FTMR_NEAR_SLOTS)
        ftmr_sort_slots(status, slots, is_real);
}

/* Adds slots that were sorted, given as their two arrays. */
FTMR_FN void ftmr_add_slots(ftmr_status *status, ftmr_slots *sum, ftmr_str near, ftmr_str far,
                            bool is_real)
{
    ftmr_far_slot added = {0, 0};
    if (!sum->far.count)
        ftmr_extend_slots(status, sum, near.size / 8);
    for (; added.slot < near.size / 8; added.slot++) {
        added.amount = ftmr_load_u64(near.data + 8 * added.slot);
        if (added.slot < sum->count)
            sum->at[added.slot] = ftmr_plus(sum->at[added.slot], added.amount, is_real);
        else
            ftmr_add_to_slot(status, sum, added, is_real);
    }
    while (far.size >= sizeof added) {
        memcpy(&added, ftmr_take(&far, sizeof added).data, sizeof added);
        ftmr_add_to_slot(status, sum, added, is_real);
    }
    ftmr_sort_slots(status, sum, is_real);
}

FTMR_FN ftmr_str ftmr_near_slots(const ftmr_slots *slots)
{
    return ftmr_str_of(slots->at, slots->count * sizeof *slots->at);
}

FTMR_FN ftmr_str ftmr_far_slots(const ftmr_slots *slots)
{
    return ftmr_str_of(slots->far.at, slots->far.count * sizeof *slots->far.at);
}

/* Gives them the one form that their amounts have, whenever they were sorted: for a digest. */
FTMR_FN void ftmr_normalise_slots(ftmr_status *status, ftmr_slots *slots, bool is_real)
{
    ftmr_sort_slots(status, slots, is_real);
    const ftmr_slots former = *slots;
    memset(&slots->far, 0, sizeof slots->far);
    for (size_t i = ftmr_min(former.count, FTMR_NEAR_SLOTS); i < former.count + former.far.count;
         i++) {
        const ftmr_far_slot near = {i, i < former.count ? former.at[i] : 0};
        const ftmr_far_slot each = i < former.count ? near : former.far.at[i - former.count];
        if (each.amount)
            FTMR_PUSH(status, slots->far, each);
    }
    free(former.far.at);
    slots->sorted = slots->far.count;
    for (slots->count = ftmr_min(former.count, FTMR_NEAR_SLOTS);
         slots->count && !slots->at[slots->count - 1];)
        slots->count--;
}

/* Of slots that are sorted. */
FTMR_FN uint64_t ftmr_amount_in(const ftmr_slots *slots, size_t slot)
{
    size_t low = 0;
    if (slot < slots->count)
        return slots->at[slot];
    for (size_t span = slots->far.count; span > 1; span -= span / 2)
        low += slots->far.at[low + span / 2].slot <= slot ? span / 2 : 0;
    return slots->far.count && slots->far.at[low].slot == slot ? slots->far.at[low].amount : 0;
}

/* ---- The tree. Leaves come in order, and those that are left out count as zeros. */

typedef struct {
    uint32_t leaf; /* The first below it. */
    ftmr_slots totals;
} ftmr_subtree;

typedef FTMR_LIST(ftmr_subtree) ftmr_tree;

/* Joins the subtrees that are nearer to each other than to leaf `next`. */
FTMR_FN void ftmr_join_subtrees(ftmr_status *status, ftmr_tree *tree, uint32_t next)
{
    for (; tree->count > 1; tree->count--) {
        ftmr_subtree *right = &tree->at[tree->count - 1], *left = right - 1;
        if ((left->leaf ^ right->leaf) > (right->leaf ^ next))
            return;
        ftmr_add_slots(status, &left->totals, ftmr_near_slots(&right->totals),
                       ftmr_far_slots(&right->totals), true);
        ftmr_slots_free(&right->totals);
    }
}

/* Takes over `*totals`, and leaves them empty. */
FTMR_FN void ftmr_add_leaf(ftmr_status *status, ftmr_tree *tree, uint32_t leaf, ftmr_slots *totals)
{
    if (!totals->count && !totals->far.count)
        return;
    ftmr_sort_slots(status, totals, true);
    const ftmr_subtree added = {leaf, *totals};
    ftmr_join_subtrees(status, tree, leaf);
    FTMR_PUSH(status, *tree, added);
    memset(totals, 0, sizeof *totals);
}

/* Leaves the tree empty, and its sum in `*totals`, which must be empty. */
FTMR_FN void ftmr_sum_tree(ftmr_status *status, ftmr_tree *tree, ftmr_slots *totals)
{
    ftmr_join_subtrees(status, tree, UINT32_MAX);
    if (!tree->count)
        return;
    ftmr_slots_free(totals);
    *totals = tree->at[--tree->count].totals;
}

#endif
