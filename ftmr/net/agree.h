/* Agreeing on who is alive. */
#ifndef FTMR_NET_AGREE_H
#define FTMR_NET_AGREE_H

#include "transport.h"

enum { FTMR_DIGEST_BITS_PER_AGREEMENT = 15, FTMR_MOST_AGREEMENTS = 100000 };

/* An agreement is an AND, so all gave the same bits if those and their complements leave none out.
 */
FTMR_FN bool ftmr_all_have(ftmr_transport *transport, uint64_t digest)
{
    const int mask = (1 << FTMR_DIGEST_BITS_PER_AGREEMENT) - 1,
              bits = (int)(digest % (uint64_t)(mask + 1));
    int flags = bits | (bits ^ mask) << FTMR_DIGEST_BITS_PER_AGREEMENT;
    return transport->backend->agree(transport->comm, &flags) &&
           ((flags | flags >> FTMR_DIGEST_BITS_PER_AGREEMENT) & mask) == mask;
}

/* Returns whether every rank says `content`, and none has died. If not, it waits until all know of
 * the same deaths, and leaves the others in `living`. Every survivor gets the same answers. */
FTMR_FN bool ftmr_transport_agree(ftmr_transport *transport, bool content)
{
    int flags;
    if (!transport->backend->agree) /* While this rank runs, all do. */
        return content;
    do {
        ftmr_transport_find_dead(transport);
        flags = content && !ftmr_knows_of_death(transport);
    } while (!transport->backend->agree(transport->comm, &flags));
    for (int tries = 0; !flags; tries++) {
        ftmr_transport_find_dead(transport);
        if (ftmr_is_dead(transport, transport->rank) || tries == FTMR_MOST_AGREEMENTS)
            ftmr_die("the ranks cannot agree on who has died");
        uint64_t digest = ftmr_fingerprint(0, transport->dead.at, transport->dead.count);
        if (ftmr_all_have(transport, digest) && ftmr_all_have(transport, digest >> 32)) {
            ftmr_list_living(transport);
            return false;
        }
    }
    return true;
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
