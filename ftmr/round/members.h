/* Who is in the job, and who holds what. It changes only by what all ranks have agreed, so each
 * keeps it for itself. There is no effect here. */
#ifndef FTMR_ROUND_MEMBERS_H
#define FTMR_ROUND_MEMBERS_H

#include "plan.h"

#define FTMR_FIRST_BALANCE_SECONDS 0.25
enum { FTMR_HOST_BYTES = 64 };

typedef enum {
    FTMR_RUN_ONCE, /* A task has one runner, and an idle rank may take it over. */
    FTMR_RACE,     /* Replicas run it, and the first to finish wins. */
    FTMR_RUN_ALL   /* Replicas run it, and each one's result is wanted. */
} ftmr_execution;

typedef struct {
    char name[FTMR_HOST_BYTES];
    uint64_t domain;
} ftmr_host;

typedef struct {
    ftmr_status *status;
    int rank, ranks;
    ftmr_host *hosts;
    ftmr_bits live;
    ftmr_bits excused; /* The dead that the caller has been told of. */
    ftmr_plan plan;
    uint32_t epoch;  /* Rises whenever data may no longer be where the plan says. */
    uint32_t active; /* How many of a partition's holders work on it; the others keep copies. */
    ftmr_execution execution;
    FTMR_LIST(uint32_t) held;
    double *held_seconds; /* That each has spent on its own partitions, since the last plan. */
    double balance_seconds;
} ftmr_members;

FTMR_FN void ftmr_members_init(ftmr_members *members, ftmr_status *status, int rank, int ranks)
{
    members->status = status;
    members->rank = rank;
    members->ranks = members->plan.ranks = ranks;
    members->hosts = FTMR_NEW(status, ftmr_host, ranks);
    members->held_seconds = FTMR_NEW(status, double, ranks);
    members->plan.members = FTMR_NEW(status, ftmr_member, ranks);
    for (int each = 0; each < ranks; each++)
        members->plan.members[each].speed = 1;
    ftmr_bits_add_below(status, &members->live, (uint32_t)ranks);
    members->balance_seconds = FTMR_FIRST_BALANCE_SECONDS;
}

FTMR_FN void ftmr_members_free(ftmr_members *members)
{
    void *lists[] = {members->hosts, members->live.at, members->excused.at, members->held.at,
                     members->held_seconds};
    FTMR_FREE_ALL(lists);
    ftmr_plan_free(&members->plan);
}

/* The rank that does what one must do for all. It is no master: when it dies, the next one is. */
FTMR_FN int ftmr_leader(const ftmr_members *members)
{
    FTMR_EACH_BIT (rank, &members->live)
        if (members->plan.members[rank].speed > 0)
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
    return ftmr_holder_index(&members->plan, partition, members->rank);
}

/* A new epoch: no dataset is known to be where it should be, until a census says so. */
FTMR_FN void ftmr_update_plan(ftmr_members *members)
{
    ftmr_plan *plan = &members->plan;
    FTMR_ASSERT(ftmr_bits_has(&members->live, (uint32_t)members->rank));
    if (plan->members[ftmr_leader(members)].speed <= 0) /* Only the distrusted are left. */
        plan->members[ftmr_leader(members)].speed = 1;
    ftmr_plan_update(members->status, plan);
    members->epoch++;
    members->held.count = 0;
    for (uint32_t partition = 0; partition < plan->partitions; partition++) {
        FTMR_ASSERT(ftmr_bits_has(&members->live, (uint32_t)*ftmr_holders(plan, partition)));
        if (ftmr_own_index(members, partition) < plan->copies)
            FTMR_PUSH(members->status, members->held, partition);
    }
    memset(members->held_seconds, 0, (size_t)plan->ranks * sizeof *members->held_seconds);
}

/* Slows the ranks that take much longer over their partitions, and returns whether the plan should
 * then change. All ranks have the same times, since only those of clean rounds are counted. */
FTMR_FN bool ftmr_weigh_speeds(ftmr_members *members)
{
    ftmr_plan *plan = &members->plan;
    double longest = 0, usual = 0;
    FTMR_EACH (rank, plan->ring) {
        double seconds = members->held_seconds[*rank];
        longest = seconds > longest ? seconds : longest;
        usual += seconds / plan->partitions;
    }
    if (members->execution != FTMR_RUN_ONCE || longest < members->balance_seconds)
        return false;
    double *speeds = FTMR_NEW(members->status, double, plan->ranks);
    FTMR_EACH (rank, plan->ring) {
        ftmr_member *member = &plan->members[*rank];
        double seconds = members->held_seconds[*rank];
        speeds[*rank] = member->speed;
        if (member->load > 1 && seconds > 0)
            member->speed = usual * member->load / seconds;
        members->held_seconds[*rank] = 0;
    }
    bool pays = ftmr_plan_set_quotas(plan) * usual < 0.75 * longest;
    if (pays) /* One heavy partition would otherwise be chased for ever. */
        members->balance_seconds *= 2;
    else
        FTMR_EACH (rank, plan->ring)
            plan->members[*rank].speed = speeds[*rank];
    free(speeds);
    return pays;
}

#endif
