/* What ranks say at the end of a round. Merging is idempotent and has no order, so it does not
 * matter by which ways, or how often, one rank's sayings reach another. */
#ifndef FTMR_JOB_SAYINGS_H
#define FTMR_JOB_SAYINGS_H

#include "../base/bits.h"
#include "../base/pack.h"

enum {
    FTMR_SAYS_CUT_SHORT = 1, /* It stopped working early; nobody should wait for its tasks. */
    FTMR_SAYS_SAVE_DUE = 2,
    FTMR_SAYS_SAVING = 4,
    FTMR_SAYS_SAVE_FAILED = 8,
    FTMR_SAYS_LOST = 16,
    FTMR_SAYS_REFUTED = 32,  /* The stage is not as the journal has it. */
    FTMR_SAYS_SIGNALLED = 64 /* The job ends because of a signal. */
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
    ftmr_spread durable;   /* The stage of each scribe's last checkpoint. */
    ftmr_bits distrusted;
    ftmr_bits bits; /* Tasks that are missing, or one rank's answer to all. */
    int code, code_rank;
    char message[FTMR_MESSAGE_BYTES];
} ftmr_sayings;

FTMR_FN void ftmr_sayings_clear(ftmr_sayings *sayings)
{
    memset(sayings, 0, offsetof(ftmr_sayings, distrusted));
    sayings->distrusted.count = sayings->bits.count = 0;
    sayings->code = 0;
}

FTMR_FN void ftmr_sayings_free(ftmr_sayings *sayings)
{
    free(sayings->distrusted.at);
    free(sayings->bits.at);
}

/* An error outranks a stop, and a lower rank's a higher one's. */
FTMR_FN void ftmr_say_status(ftmr_sayings *sayings, int rank, int code, const char *message)
{
    bool stop = code == FTMR_STOPPED, had_stop = sayings->code == FTMR_STOPPED;
    if (!code || (sayings->code && (stop != had_stop ? stop : rank >= sayings->code_rank)))
        return;
    sayings->code = code;
    sayings->code_rank = rank;
    snprintf(sayings->message, sizeof sayings->message, "%s", message);
}

FTMR_FN void ftmr_say_parted(ftmr_sayings *sayings)
{
    const ftmr_caller *first = &sayings->callers[0], *second = &sayings->callers[1];
    char message[FTMR_MESSAGE_BYTES];
    snprintf(
        message, sizeof message,
        "the ranks did not make the same ftmr call: rank %d called %s, and rank %d called %s%s; "
        "the driver must take the same path on every rank",
        first->rank, first->name, second->rank, second->name,
        strcmp(first->name, second->name) ? "" : " with other parameters, or after other calls");
    ftmr_say_status(sayings, INT32_MAX, FTMR_FAILED, message);
}

FTMR_FN void ftmr_sayings_pack(ftmr_status *status, const ftmr_sayings *sayings, ftmr_bytes *packed)
{
    ftmr_pack_number(status, packed, sayings->flags);
    for (size_t i = 0; i < 2; i++) {
        const ftmr_caller *caller = &sayings->callers[i];
        ftmr_pack_bytes(status, packed, caller,
                        caller->name[0] ? offsetof(ftmr_caller, name) + strlen(caller->name) : 0);
    }
    ftmr_pack_bytes(status, packed, &sayings->signature, sizeof(ftmr_spread));
    ftmr_pack_bytes(status, packed, &sayings->durable, sizeof(ftmr_spread));
    ftmr_pack_bytes(status, packed, sayings->distrusted.at, sayings->distrusted.count);
    ftmr_pack_bytes(status, packed, sayings->bits.at, sayings->bits.count);
    ftmr_pack_number(status, packed, (uint64_t)sayings->code);
    ftmr_pack_number(status, packed, (uint64_t)sayings->code_rank);
    ftmr_pack_text(status, packed, sayings->code ? sayings->message : "");
}

FTMR_FN void ftmr_merge_spread(ftmr_spread *spread, ftmr_str *packed)
{
    ftmr_spread other;
    ftmr_unpack_into(packed, &other, sizeof other);
    spread->not_least = ftmr_max(spread->not_least, other.not_least);
    spread->most = ftmr_max(spread->most, other.most);
}

FTMR_FN void ftmr_sayings_merge(ftmr_status *status, ftmr_sayings *sayings, ftmr_str packed)
{
    sayings->flags |= ftmr_unpack_number(&packed);
    for (size_t i = 0; i < 2; i++) {
        ftmr_caller caller;
        ftmr_unpack_into(&packed, &caller, sizeof caller);
        ftmr_add_caller(sayings->callers, caller);
    }
    ftmr_merge_spread(&sayings->signature, &packed);
    ftmr_merge_spread(&sayings->durable, &packed);
    ftmr_bits_merge(status, &sayings->distrusted, ftmr_unpack_bytes(&packed));
    ftmr_bits_merge(status, &sayings->bits, ftmr_unpack_bytes(&packed));
    int code = (int)ftmr_unpack_number(&packed), rank = (int)ftmr_unpack_number(&packed);
    ftmr_say_status(sayings, rank, code, ftmr_unpack_text(&packed));
}

#endif
