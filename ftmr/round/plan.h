/* Who holds each partition: a pure function of what the ranks have agreed, which each computes for
 * itself. A change moves as little as it can. */
#ifndef FTMR_ROUND_PLAN_H
#define FTMR_ROUND_PLAN_H

#include "../base/bits.h"
#include "../data/sort.h"

enum { FTMR_NOBODY = -1 };

typedef struct {
    uint64_t domain;
    double speed;                /* Relative to the others; 0 for a rank that gets no work. */
    uint32_t load, quota, place; /* Partitions that it owns, and may own; its index in the ring. */
} ftmr_member;

typedef struct {
    int ranks;
    ftmr_member *members;
    FTMR_LIST(int) ring; /* The ranks that work, with the failure domains taking turns. */
    uint32_t domains;
    uint32_t partitions, copies;
    int *holders; /* `copies` for each partition: the owner first, FTMR_NOBODY if ranks are few. */
} ftmr_plan;

FTMR_FN int *ftmr_holders(const ftmr_plan *plan, uint32_t partition)
{
    return plan->holders + (size_t)partition * plan->copies;
}

/* Which of a partition's holders `rank` is, or `copies` if none. */
FTMR_FN uint32_t ftmr_holder_index(const ftmr_plan *plan, uint32_t partition, int rank)
{
    uint32_t index = 0;
    while (index < plan->copies && ftmr_holders(plan, partition)[index] != rank)
        index++;
    return index;
}

FTMR_FN void ftmr_plan_make_ring(ftmr_status *status, ftmr_plan *plan)
{
    ftmr_entry *entries = FTMR_NEW(status, ftmr_entry, 2 * plan->ranks);
    size_t count = 0;
    for (int rank = 0; rank < plan->ranks; rank++) {
        ftmr_entry entry = {plan->members[rank].domain, (const char *)&plan->members[rank]};
        if (plan->members[rank].speed > 0)
            entries[count++] = entry;
    }
    ftmr_sort_by_order(entries, entries + count, count);
    plan->domains = 0;
    for (size_t at = 0, size; at < count; at += size, plan->domains++) {
        size = ftmr_count_ties(entries + at, count - at);
        uint64_t first = (uint64_t)(entries[at].item - (const char *)plan->members);
        for (size_t i = 0; i < size; i++)
            entries[at + i].order = (uint64_t)i << 32 | first;
    }
    ftmr_sort_by_order(entries, entries + count, count);
    plan->ring.count = 0;
    for (size_t i = 0; i < count; i++) {
        int rank = (int)((const ftmr_member *)(const void *)entries[i].item - plan->members);
        plan->members[rank].place = (uint32_t)i;
        FTMR_PUSH(status, plan->ring, rank);
    }
    free(entries);
}

/* Sets quotas so that the slowest rank finishes as early as it can, and returns when that is. Each
 * keeps a partition if there are enough, so that its speed stays known. */
FTMR_FN double ftmr_plan_set_quotas(ftmr_plan *plan)
{
    double early = 0, late = plan->partitions / plan->members[plan->ring.at[0]].speed + 1;
    uint32_t least = plan->partitions >= plan->ring.count;
    for (int step = 0; step <= 40; step++) {
        double time = step == 40 ? late : (early + late) / 2;
        uint64_t total = 0;
        FTMR_EACH (rank, plan->ring) {
            ftmr_member *member = &plan->members[*rank];
            size_t fits = ftmr_clamp((size_t)(time * member->speed), least, plan->partitions);
            total += member->quota = (uint32_t)fits;
        }
        *(total >= plan->partitions ? &late : &early) = time;
    }
    return late;
}

FTMR_FN bool ftmr_plan_has_room(const ftmr_plan *plan, int rank)
{
    return rank != FTMR_NOBODY && plan->members[rank].speed > 0 &&
           plan->members[rank].load < plan->members[rank].quota;
}

/* How many of the first `count` holders share the domain of `rank`; more than any if it is one. */
FTMR_FN uint32_t ftmr_plan_crowding(const ftmr_plan *plan, const int *holders, uint32_t count,
                                    int rank)
{
    uint32_t crowding = 0;
    if (rank == FTMR_NOBODY || plan->members[rank].speed <= 0)
        return UINT32_MAX;
    for (uint32_t i = 0; i < count; i++) {
        if (holders[i] == rank)
            return UINT32_MAX;
        crowding += holders[i] != FTMR_NOBODY &&
                    plan->members[holders[i]].domain == plan->members[rank].domain;
    }
    return crowding;
}

/* Fills in all holders but the first, as evenly over the domains as can be. Former holders are
 * preferred, and then ranks at a distance that varies with `turn`, to spread a dead rank's load. */
FTMR_FN void ftmr_plan_spread(const ftmr_plan *plan, int *holders, const int *former, size_t turn)
{
    size_t ranks = plan->ring.count;
    size_t start = plan->members[holders[0]].place + 1 + turn / ranks % ftmr_max(ranks - 1, 1);
    for (uint32_t copy = 1; copy < plan->copies; copy++) {
        uint32_t least = UINT32_MAX;
        holders[copy] = FTMR_NOBODY;
        for (size_t i = former ? 0 : plan->copies;
             i < plan->copies + ranks && least > copy / plan->domains; i++) {
            int rank = former && i < plan->copies
                           ? former[i]
                           : plan->ring.at[(start + i - plan->copies) % ranks];
            uint32_t crowding = ftmr_plan_crowding(plan, holders, copy, rank);
            if (crowding < least)
                least = crowding, holders[copy] = rank;
        }
    }
}

/* Brings the holders in line with the members' speeds. At least one must be above 0. */
FTMR_FN void ftmr_plan_update(ftmr_status *status, ftmr_plan *plan)
{
    ftmr_plan_make_ring(status, plan);
    if (!plan->partitions)
        return;
    size_t count = (size_t)plan->partitions * plan->copies, next = 0;
    int *former = plan->holders;
    plan->holders = (int *)memset(FTMR_NEW(status, int, count), FTMR_NOBODY, count * sizeof(int));
    ftmr_plan_set_quotas(plan);
    for (int rank = 0; rank < plan->ranks; rank++)
        plan->members[rank].load = 0;

    /* Owners stay if they may; then a holder of a copy takes over; then anyone with room. */
    for (uint32_t choice = former ? 0 : plan->copies; choice <= plan->copies; choice++)
        for (uint32_t partition = 0; partition < plan->partitions; partition++) {
            int *holders = ftmr_holders(plan, partition), rank = FTMR_NOBODY;
            const int *before = former ? former + (size_t)partition * plan->copies : NULL;
            if (holders[0] != FTMR_NOBODY)
                continue;
            if (before && choice < plan->copies)
                rank = before[choice];
            while (choice == plan->copies && !ftmr_plan_has_room(plan, rank))
                rank = plan->ring.at[next++ % plan->ring.count];
            if (!ftmr_plan_has_room(plan, rank))
                continue;
            holders[0] = rank;
            plan->members[rank].load++;
            ftmr_plan_spread(plan, holders, before, partition);
        }
    free(former);
}

FTMR_FN void ftmr_plan_free(ftmr_plan *plan)
{
    free(plan->members);
    free(plan->ring.at);
    free(plan->holders);
}

/* ---- A rank's time for a task, fitted as a + b x bytes while the stage runs. */

typedef struct {
    double tasks, bytes, seconds, bytes_squared, bytes_seconds; /* Sums. */
} ftmr_model;

FTMR_FN void ftmr_model_observe(ftmr_model *model, double bytes, double seconds)
{
    model->tasks++;
    model->bytes += bytes;
    model->seconds += seconds;
    model->bytes_squared += bytes * bytes;
    model->bytes_seconds += bytes * seconds;
}

/* Needs one observation. Where sizes hardly vary or the fit is absurd, it takes a as zero. */
FTMR_FN double ftmr_model_predict(const ftmr_model *model, double bytes)
{
    double spread = model->tasks * model->bytes_squared - model->bytes * model->bytes;
    if (spread > 0.01 * model->bytes * model->bytes) {
        double b = (model->tasks * model->bytes_seconds - model->bytes * model->seconds) / spread;
        double a = (model->seconds - b * model->bytes) / model->tasks;
        if (a >= 0 && b >= 0)
            return a + b * bytes;
    }
    return model->bytes > 0 ? model->seconds * bytes / model->bytes : model->seconds / model->tasks;
}

#endif
