/* Agreeing on who is alive. */
#ifndef FTMR_NET_AGREE_H
#define FTMR_NET_AGREE_H

#include "transport.h"

enum { FTMR_RANKS_PER_AGREEMENT = 30 };

/* Returns whether every rank says `content`, and none has died. If not, it takes out of `*live`
 * those that any believes dead. Every survivor gets the same answers. */
FTMR_FN bool ftmr_transport_agree(ftmr_transport *transport, bool content, ftmr_bits *live)
{
    bool (*agree)(MPI_Comm, int *) = transport->backend->agree;
    int flags;
    if (!agree) /* While this rank runs, all do. */
        return content;
    do {
        ftmr_transport_find_dead(transport);
        flags = content && !ftmr_knows_of_death(transport);
    } while (!agree(transport->comm, &flags));
    if (flags)
        return true;
    for (int first = 0; first < transport->ranks; first += FTMR_RANKS_PER_AGREEMENT) {
        do {
            ftmr_transport_find_dead(transport);
            flags = 0;
            for (int i = 0; i < FTMR_RANKS_PER_AGREEMENT; i++)
                flags |= !ftmr_is_dead(transport, first + i) << i;
        } while (!agree(transport->comm, &flags));
        for (int i = 0; i < FTMR_RANKS_PER_AGREEMENT; i++)
            if (!(flags >> i & 1)) {
                ftmr_bits_remove(live, (uint32_t)(first + i));
                ftmr_note_death(transport, first + i);
            }
    }
    transport->agreed_deaths = (uint32_t)transport->ranks - ftmr_bits_count(live);
    FTMR_ASSERT(transport->agreed_deaths <= transport->deaths);
    if (ftmr_is_dead(transport, transport->rank))
        ftmr_die("the other ranks cannot reach this one");
    return false;
}

/* Before leaving. Ranks that leave count as dead, so the outcome of the last agreement must not
 * matter. */
FTMR_FN void ftmr_transport_agree_to_leave(ftmr_transport *transport)
{
    int flags = 1;
    if (transport->backend->agree)
        transport->backend->agree(transport->comm, &flags);
}

#endif
