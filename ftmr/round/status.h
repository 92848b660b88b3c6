/* What each rank tells all in a wave. Merging is idempotent and has no order, so it
 * does not matter by which ways, or how often, one rank's status reaches another. */
#ifndef FTMR_ROUND_STATUS_H
#define FTMR_ROUND_STATUS_H

#include "../job/lineage.h"

enum {
    FTMR_ROUND_CUT_SHORT = 1, /* It stopped working early; nobody should wait for its tasks. */
    FTMR_ROUND_SAVE_DUE = 2,
    FTMR_ROUND_SAVING = 4,
    FTMR_ROUND_SAVE_FAILED = 8,
    FTMR_ROUND_LOST = 16,
    FTMR_ROUND_REFUTED = 32,   /* The stage is not as the journal has it. */
    FTMR_ROUND_SIGNALLED = 64, /* The job ends because of a signal. */
    FTMR_ROUND_WORKING = 128,  /* It is not ready to end the round. */
    FTMR_ROUND_IDLE = 256,     /* It waits for the others' tasks. */
    FTMR_ROUND_FORWARDED = 512 /* Some of what it has sent has yet to be passed on. */
};

/* The least and the greatest of some numbers. All zeros is none. */
typedef struct {
    uint64_t not_least, most;
} ftmr_spread;

FTMR_FN void ftmr_spread_add(ftmr_spread *spread, uint64_t number)
{
    spread->not_least = ftmr_max(spread->not_least, ~number);
    spread->most = ftmr_max(spread->most, number);
}

FTMR_FN bool ftmr_are_alike(ftmr_spread spread) { return ~spread.not_least >= spread.most; }

/* The call that a rank is in. */
typedef struct {
    uint64_t signature; /* Of all its calls so far. */
    int rank;
    char name[60]; /* Empty for none. */
} ftmr_caller;

/* Keeps the lowest rank, and the lowest of those that have made other calls than it. */
FTMR_FN void ftmr_add_caller(ftmr_caller *callers, ftmr_caller caller)
{
    if (caller.name[0] && (!callers[0].name[0] || caller.rank < callers[0].rank)) {
        ftmr_caller former = callers[0];
        callers[0] = caller;
        caller = former;
        if (callers[1].signature == callers[0].signature)
            callers[1].name[0] = 0;
    }
    if (caller.name[0] && caller.signature != callers[0].signature &&
        (!callers[1].name[0] || caller.rank < callers[1].rank))
        callers[1] = caller;
}

enum {
    FTMR_DISTRUSTED,
    FTMR_MISSING,
    FTMR_INCOMPLETE,
    FTMR_LACKING,
    FTMR_FILLED,
    FTMR_STATUS_SETS
};

typedef struct {
    uint64_t flags;
    ftmr_spread signature; /* Of the calls that each rank has made. */
    ftmr_spread durable;   /* The stage of each aggregator's last checkpoint. */
    ftmr_spread load;      /* The microseconds of work that each worker has left. */
    ftmr_spread blocks;    /* That one task has made. */
    ftmr_spread microseconds, held_bytes[FTMR_SIDES]; /* Of the stage, and its outputs. */
    ftmr_caller callers[2];
    ftmr_bits sets[FTMR_STATUS_SETS]; /* Of ranks; and the others of tasks, as census.h has them. */
    int code, code_rank;
    char message[FTMR_MESSAGE_BYTES];
} ftmr_round_status;

FTMR_FN void ftmr_round_status_clear(ftmr_round_status *told)
{
    for (size_t set = 0; set < FTMR_STATUS_SETS; set++)
        free(told->sets[set].at);
    memset(told, 0, offsetof(ftmr_round_status, message));
}

/* An error outranks a stop, and a lower rank's a higher one's. */
FTMR_FN void ftmr_add_error(ftmr_round_status *told, int rank, int code, const char *message)
{
    bool stop = code == FTMR_STOPPED, had_stop = told->code == FTMR_STOPPED;
    if (!code || (told->code && (stop != had_stop ? stop : rank >= told->code_rank)))
        return;
    told->code = code;
    told->code_rank = rank;
    snprintf(told->message, sizeof told->message, "%s", message);
}

FTMR_FN void ftmr_add_parting_error(ftmr_round_status *told)
{
    const ftmr_caller *first = &told->callers[0], *second = &told->callers[1];
    char message[FTMR_MESSAGE_BYTES];
    snprintf(
        message, sizeof message,
        "the ranks did not make the same ftmr call: rank %d called %s, and rank %d called %s%s; "
        "the driver must take the same path on every rank",
        first->rank, first->name, second->rank, second->name,
        strcmp(first->name, second->name) ? "" : " with other parameters, or after other calls");
    ftmr_add_error(told, INT32_MAX, FTMR_FAILED, message);
}

FTMR_FN void ftmr_pack_round_status(ftmr_status *status, const ftmr_round_status *told,
                                    ftmr_bytes *packed)
{
    ftmr_bytes_add(status, packed, told, offsetof(ftmr_round_status, callers));
    for (size_t i = 0; i < 2; i++) {
        const ftmr_caller *caller = &told->callers[i];
        ftmr_pack_bytes(status, packed, caller,
                        caller->name[0] ? offsetof(ftmr_caller, name) + strlen(caller->name) : 0);
    }
    for (size_t set = 0; set < FTMR_STATUS_SETS; set++)
        ftmr_pack_bytes(status, packed, told->sets[set].at, told->sets[set].count);
    ftmr_pack_number(status, packed, (uint64_t)told->code);
    ftmr_pack_number(status, packed, (uint64_t)told->code_rank);
    ftmr_pack_text(status, packed, told->code ? told->message : "");
}

FTMR_FN void ftmr_merge_spread(ftmr_spread *spread, ftmr_str *packed)
{
    spread->not_least = ftmr_max(spread->not_least, ftmr_load_u64(ftmr_take(packed, 8).data));
    spread->most = ftmr_max(spread->most, ftmr_load_u64(ftmr_take(packed, 8).data));
}

/* Takes a status off `packed`. */
FTMR_FN void ftmr_merge_round_status(ftmr_status *status, ftmr_round_status *told, ftmr_str *packed)
{
    ftmr_spread *spreads[] = {&told->signature,    &told->durable,      &told->load,
                              &told->blocks,       &told->microseconds, &told->held_bytes[0],
                              &told->held_bytes[1]};
    told->flags |= ftmr_load_u64(ftmr_take(packed, 8).data);
    for (size_t i = 0; i < sizeof spreads / sizeof(void *); i++)
        ftmr_merge_spread(spreads[i], packed);
    for (size_t i = 0; i < 2; i++) {
        ftmr_caller caller;
        ftmr_unpack_into(packed, &caller, sizeof caller);
        ftmr_add_caller(told->callers, caller);
    }
    for (size_t set = 0; set < FTMR_STATUS_SETS; set++)
        ftmr_bits_merge(status, &told->sets[set], ftmr_unpack_bytes(packed));
    int code = (int)ftmr_unpack_number(packed), rank = (int)ftmr_unpack_number(packed);
    ftmr_add_error(told, rank, code, ftmr_unpack_text(packed));
}

#endif
