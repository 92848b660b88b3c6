/* Who holds each partition and runs each task: a pure function of what the ranks have agreed.
 *
 * Work is shared among seats, in neighbouring ranges. A spare takes the seat of a rank that has
 * gone. With no spare left, each item of that seat goes to another rank, and nothing else moves. */
#ifndef FTMR_ROUND_PLAN_H
#define FTMR_ROUND_PLAN_H

#include "../job/lineage.h"
#include "../job/settings.h"
#include "../net/grid.h"

enum { FTMR_NOBODY = -1 };

typedef struct {
    ftmr_ranks seats;  /* Who is in each, or was last. */
    ftmr_bits working; /* Those of them that are still there. */
    uint32_t workers;
    uint32_t *domains, domain_count; /* Each rank's; and how many the workers are in. */
    uint32_t partitions, copies;
} ftmr_plan;

/* The owner comes first. Where ranks are few, the last are FTMR_NOBODY. */
typedef struct {
    int at[FTMR_MOST_REPLICAS];
} ftmr_holders;

FTMR_FN bool ftmr_works(const ftmr_plan *plan, int rank)
{
    return ftmr_bits_has(&plan->working, (uint32_t)rank);
}

/* Call when `working` has changed. */
FTMR_FN void ftmr_count_workers(ftmr_status *status, ftmr_plan *plan)
{
    ftmr_entry *entries = FTMR_NEW(status, ftmr_entry, 2 * plan->seats.count);
    plan->workers = plan->domain_count = 0;
    FTMR_EACH_BIT (rank, &plan->working)
        entries[plan->workers++].order = plan->domains[rank];
    ftmr_sort_by_order(entries, entries + plan->workers, plan->workers);
    for (uint32_t i = 0; i < plan->workers; i++)
        plan->domain_count += !i || entries[i].order != entries[i - 1].order;
    free(entries);
}

FTMR_FN uint32_t ftmr_seat_for(const ftmr_plan *plan, uint32_t item, uint32_t items)
{
    return (uint32_t)(item * plan->seats.count / items);
}

FTMR_FN ftmr_range ftmr_items_of_seat(const ftmr_plan *plan, size_t seat, uint32_t items)
{
    const size_t seats = plan->seats.count;
    ftmr_range range = {(uint32_t)((seat * items + seats - 1) / seats),
                        (uint32_t)(((seat + 1) * items + seats - 1) / seats)};
    return range;
}

/* The rank that is asked `nth`, from 1, to take an item of a seat. Items with successive `turn`s go
 * different ways, and first along the grid, so that a rank talks to no more others for this. */
FTMR_FN int ftmr_candidate_for(const ftmr_plan *plan, uint32_t seat, uint32_t turn, size_t nth)
{
    const size_t seats = plan->seats.count;

    const size_t width = seats > FTMR_MOST_RANKS_WITHOUT_GRID ? ftmr_grid_width(seats) : seats;
    size_t offset = turn + nth;
    if (nth < 32 && seats > 1) {
        size_t way = (nth == 1 ? turn : ftmr_mix(ftmr_mix(turn, seat), nth)) %
                     (width - 1 + (seats - 1) / width);
        offset = way + 1 < width ? way + 1 : (way + 2 - width) * width;
    }
    return plan->seats.at[(seat + offset) % seats];
}

/* How many of the first `count` holders share the domain of `rank`; more than any if it is one. */
FTMR_FN uint32_t ftmr_crowding(const ftmr_plan *plan, const int *holders, uint32_t count, int rank)
{
    uint32_t crowding = 0;
    if (!ftmr_works(plan, rank))
        return UINT32_MAX;
    for (uint32_t i = 0; i < count; i++) {
        if (holders[i] == rank)
            return UINT32_MAX;
        crowding += plan->domains[holders[i]] == plan->domains[rank];
    }
    return crowding;
}

/* The first `count` holders of an item, as evenly over the failure domains as can be. */
FTMR_FN ftmr_holders ftmr_choose_holders(const ftmr_plan *plan, uint32_t seat, uint32_t turn,
                                         uint32_t count)
{
    ftmr_holders holders;
    holders.at[0] = plan->seats.at[seat];
    for (uint32_t copy = ftmr_works(plan, holders.at[0]); copy < count; copy++) {
        uint32_t least = UINT32_MAX;
        holders.at[copy] = FTMR_NOBODY;
        for (size_t nth = 1; copy < plan->workers && nth < 32 + plan->seats.count &&
                             least > copy / plan->domain_count;
             nth++) {
            int rank = ftmr_candidate_for(plan, seat, turn, nth);
            uint32_t crowding = ftmr_crowding(plan, holders.at, copy, rank);
            if (crowding < least)
                least = crowding, holders.at[copy] = rank;
        }
    }
    return holders;
}

FTMR_FN ftmr_holders ftmr_first_holders(const ftmr_plan *plan, uint32_t partition, uint32_t count)
{
    return ftmr_choose_holders(plan, ftmr_seat_for(plan, partition, plan->partitions), partition,
                               count);
}

FTMR_FN ftmr_holders ftmr_holders_of(const ftmr_plan *plan, uint32_t partition)
{
    return ftmr_first_holders(plan, partition, plan->copies);
}

FTMR_FN int ftmr_owner_of(const ftmr_plan *plan, uint32_t partition)
{
    return ftmr_first_holders(plan, partition, 1).at[0];
}

/* Which of a partition's holders `rank` is, or `copies` if none. */
FTMR_FN uint32_t ftmr_holder_index(const ftmr_plan *plan, uint32_t partition, int rank)
{
    uint32_t index = 0;
    if (ftmr_owner_of(plan, partition) == rank)
        return 0;
    for (const ftmr_holders holders = ftmr_holders_of(plan, partition);
         index < plan->copies && holders.at[index] != rank;)
        index++;
    return index;
}

FTMR_FN void ftmr_plan_free(ftmr_plan *plan)
{
    void *lists[] = {plan->seats.at, plan->working.at, plan->domains};
    FTMR_FREE_ALL(lists);
}

#endif
