/* Who is in the job, and who holds what. It changes only by what all ranks have agreed, so each
 * keeps it for itself. There is no effect here. */
#ifndef FTMR_ROUND_MEMBERS_H
#define FTMR_ROUND_MEMBERS_H

#include "plan.h"

enum { FTMR_HOST_BYTES = 64 };

typedef enum {
    FTMR_RUN_ONCE, /* A task has one runner, which may give it to an idle rank. */
    FTMR_RACE,     /* Replicas run it, and the first to finish wins. */
    FTMR_RUN_ALL   /* Replicas run it, and each one's result is wanted. */
} ftmr_execution;

typedef struct {
    char name[FTMR_HOST_BYTES];
} ftmr_host;

typedef struct {
    ftmr_status *status;
    int rank, ranks;
    ftmr_host host, *hosts; /* This rank's; and all, where they may have to be named. */
    ftmr_bits live, distrusted;
    ftmr_bits excused; /* The dead that the caller has been told of. */
    int next_spare;
    ftmr_plan plan;
    uint32_t epoch;            /* Rises whenever data may no longer be where the plan says. */
    uint32_t replicas, active; /* So many of a partition's holders may work on it, and do. */
    ftmr_execution execution;
    FTMR_LIST(uint32_t) held; /* The partitions that this rank may work on. */
    ftmr_range home;          /* Those of its own seat. */
    ftmr_bytes own_indices;   /* For each partition, plus one; 0 until it is asked for. */
} ftmr_members;

FTMR_FN void ftmr_members_init(ftmr_members *members, ftmr_status *status, int rank, int ranks)
{
    members->status = status;
    members->rank = rank;
    members->ranks = ranks;
    members->plan.domains = FTMR_NEW(status, uint32_t, ranks);
    ftmr_bits_add_below(status, &members->live, (uint32_t)ranks);
}

/* The last ranks are the spares, unless they are needed to hold copies. */
FTMR_FN void ftmr_make_seats(ftmr_members *members, uint64_t spares)
{
    const int seats = (int)ftmr_max((size_t)members->ranks - spares, members->plan.copies);
    for (; members->next_spare < seats && members->next_spare < members->ranks;
         members->next_spare++)
        FTMR_PUSH(members->status, members->plan.seats, members->next_spare);
}

FTMR_FN void ftmr_members_free(ftmr_members *members)
{
    void *lists[] = {members->hosts,      members->live.at, members->distrusted.at,
                     members->excused.at, members->held.at, members->own_indices.at};
    FTMR_FREE_ALL(lists);
    ftmr_plan_free(&members->plan);
}

FTMR_FN bool ftmr_is_fit(const ftmr_members *members, int rank)
{
    return ftmr_bits_has(&members->live, (uint32_t)rank) &&
           !ftmr_bits_has(&members->distrusted, (uint32_t)rank);
}

/* The rank that does what one must do for all. It is no master: when it dies, the next one is. */
FTMR_FN int ftmr_leader(const ftmr_members *members)
{
    FTMR_EACH_BIT (rank, &members->live)
        if (!ftmr_bits_has(&members->distrusted, rank))
            return (int)rank;
    return (int)ftmr_bits_next(&members->live, 0);
}

FTMR_FN bool ftmr_leads(const ftmr_members *members)
{
    return ftmr_leader(members) == members->rank;
}

/* Which of a partition's holders this rank is: 0 for its owner, and `plan.copies` for none. */
FTMR_FN uint32_t ftmr_own_index(const ftmr_members *members, uint32_t partition)
{
    char *known = &members->own_indices.at[partition];
    if (!*known)
        *known = (char)(ftmr_holder_index(&members->plan, partition, members->rank) + 1);
    return (uint32_t)(*known - 1);
}

FTMR_FN void ftmr_fill_seats(ftmr_members *members)
{
    ftmr_plan *plan = &members->plan;
    plan->working.count = 0;
    FTMR_EACH (rank, plan->seats) {
        while (!ftmr_is_fit(members, *rank) && members->next_spare < members->ranks)
            *rank = members->next_spare++;
        if (ftmr_is_fit(members, *rank))
            ftmr_bits_add(members->status, &plan->working, (uint32_t)*rank);
    }
    if (!ftmr_bits_any(&plan->working)) { /* Only the distrusted are left. */
        plan->seats.at[0] = ftmr_leader(members);
        ftmr_bits_add(members->status, &plan->working, (uint32_t)plan->seats.at[0]);
    }
    ftmr_count_workers(members->status, plan);
}

/* A new epoch: no dataset is known to be where it should be, until a census says so. */
FTMR_FN void ftmr_update_plan(ftmr_members *members)
{
    const ftmr_plan *plan = &members->plan;
    FTMR_ASSERT(ftmr_bits_has(&members->live, (uint32_t)members->rank));
    members->epoch++;
    if (!plan->seats.count) /* The job is still opening. */
        return;
    ftmr_fill_seats(members);
    members->held.count = members->own_indices.count = members->home.first = members->home.end = 0;
    ftmr_bytes_extend(members->status, &members->own_indices, plan->partitions);
    for (size_t seat = 0; seat < plan->seats.count; seat++) {
        const int rank = plan->seats.at[seat];
        if (rank != members->rank && members->replicas == 1 && ftmr_works(plan, rank))
            continue;
        const ftmr_range range = ftmr_items_of_seat(plan, seat, plan->partitions);
        if (rank == members->rank)
            members->home = range;
        FTMR_EACH_IN (partition, range)
            if (ftmr_own_index(members, partition) < members->replicas)
                FTMR_PUSH(members->status, members->held, partition);
    }
}

#endif
