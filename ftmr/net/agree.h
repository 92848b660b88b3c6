/* Agreeing on who is alive. */
#ifndef FTMR_NET_AGREE_H
#define FTMR_NET_AGREE_H

#include "wire.h"

enum { FTMR_VOTES_PER_AGREEMENT = 30 };

/* Returns whether every rank says `content`, and none has died. If not, it takes out of `*live`
 * those that any believes dead. Every survivor gets the same answers. */
FTMR_FN bool ftmr_wire_agree(ftmr_wire *wire, bool content, ftmr_bits *live)
{
    int votes;
    do {
        ftmr_wire_find_dead(wire);
        votes = content && !ftmr_knows_of_death(wire);
    } while (!ftmr_backend_agree(wire->comm, &votes));
    if (votes)
        return true;
    for (int first = 0; first < wire->ranks; first += FTMR_VOTES_PER_AGREEMENT) {
        do {
            ftmr_wire_find_dead(wire);
            votes = 0;
            for (int i = 0; i < FTMR_VOTES_PER_AGREEMENT; i++)
                votes |= !ftmr_is_dead(wire, first + i) << i;
        } while (!ftmr_backend_agree(wire->comm, &votes));
        for (int i = 0; i < FTMR_VOTES_PER_AGREEMENT; i++)
            if (!(votes >> i & 1)) {
                ftmr_bits_remove(live, (uint32_t)(first + i));
                ftmr_bits_add(wire->store->status, &wire->dead, (uint32_t)(first + i));
            }
    }
    wire->deaths = ftmr_bits_count(&wire->dead);
    wire->agreed_deaths = (uint32_t)wire->ranks - ftmr_bits_count(live);
    if (ftmr_is_dead(wire, wire->rank))
        ftmr_die("the other ranks cannot reach this one");
    return false;
}

#endif
