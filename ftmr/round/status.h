/* What each rank tells all at the end of a round. Merging is idempotent and has no order, so it
 * does not matter by which ways, or how often, one rank's status reaches another. */
#ifndef FTMR_ROUND_STATUS_H
#define FTMR_ROUND_STATUS_H

#include "../base/bits.h"
#include "../base/pack.h"

enum {
    FTMR_ROUND_CUT_SHORT = 1, /* It stopped working early; nobody should wait for its tasks. */
    FTMR_ROUND_SAVE_DUE = 2,
    FTMR_ROUND_SAVING = 4,
    FTMR_ROUND_SAVE_FAILED = 8,
    FTMR_ROUND_LOST = 16,
    FTMR_ROUND_REFUTED = 32,  /* The stage is not as the journal has it. */
    FTMR_ROUND_SIGNALLED = 64 /* The job ends because of a signal. */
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

typedef struct {
    uint64_t flags;
    ftmr_caller callers[2];
    ftmr_spread signature; /* Of the calls that each rank has made. */
    ftmr_spread durable;   /* The stage of each aggregator's last checkpoint. */
    ftmr_bits distrusted;
    ftmr_bits missing;   /* Tasks. */
    ftmr_bytes answer;   /* The leader's. */
    ftmr_bytes gathered; /* Each rank's item, in its own place. */
    int code, code_rank;
    char message[FTMR_MESSAGE_BYTES];
} ftmr_round_status;

FTMR_FN void ftmr_round_status_clear(ftmr_round_status *told)
{
    memset(told, 0, offsetof(ftmr_round_status, distrusted));
    told->distrusted.count = told->missing.count = told->answer.count = told->gathered.count = 0;
    told->code = 0;
}

FTMR_FN void ftmr_round_status_free(ftmr_round_status *told)
{
    void *lists[] = {told->distrusted.at, told->missing.at, told->answer.at, told->gathered.at};
    FTMR_FREE_ALL(lists);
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
    ftmr_pack_number(status, packed, told->flags);
    for (size_t i = 0; i < 2; i++) {
        const ftmr_caller *caller = &told->callers[i];
        ftmr_pack_bytes(status, packed, caller,
                        caller->name[0] ? offsetof(ftmr_caller, name) + strlen(caller->name) : 0);
    }
    ftmr_pack_bytes(status, packed, &told->signature, sizeof(ftmr_spread));
    ftmr_pack_bytes(status, packed, &told->durable, sizeof(ftmr_spread));
    ftmr_pack_bytes(status, packed, told->distrusted.at, told->distrusted.count);
    ftmr_pack_bytes(status, packed, told->missing.at, told->missing.count);
    ftmr_pack_bytes(status, packed, told->answer.at, told->answer.count);
    ftmr_pack_bytes(status, packed, told->gathered.at, told->gathered.count);
    ftmr_pack_number(status, packed, (uint64_t)told->code);
    ftmr_pack_number(status, packed, (uint64_t)told->code_rank);
    ftmr_pack_text(status, packed, told->code ? told->message : "");
}

FTMR_FN void ftmr_merge_spread(ftmr_spread *spread, ftmr_str *packed)
{
    ftmr_spread other;
    ftmr_unpack_into(packed, &other, sizeof other);
    spread->not_least = ftmr_max(spread->not_least, other.not_least);
    spread->most = ftmr_max(spread->most, other.most);
}

FTMR_FN void ftmr_merge_round_status(ftmr_status *status, ftmr_round_status *told, ftmr_str packed)
{
    told->flags |= ftmr_unpack_number(&packed);
    for (size_t i = 0; i < 2; i++) {
        ftmr_caller caller;
        ftmr_unpack_into(&packed, &caller, sizeof caller);
        ftmr_add_caller(told->callers, caller);
    }
    ftmr_merge_spread(&told->signature, &packed);
    ftmr_merge_spread(&told->durable, &packed);
    ftmr_bits_merge(status, &told->distrusted, ftmr_unpack_bytes(&packed));
    ftmr_bits_merge(status, &told->missing, ftmr_unpack_bytes(&packed));
    ftmr_bits_merge(status, &told->answer, ftmr_unpack_bytes(&packed));
    ftmr_bits_merge(status, &told->gathered, ftmr_unpack_bytes(&packed));
    int code = (int)ftmr_unpack_number(&packed), rank = (int)ftmr_unpack_number(&packed);
    ftmr_add_error(told, rank, code, ftmr_unpack_text(&packed));
}

#endif
