/* The three steps that end a round; see round.h. */
#ifndef FTMR_ROUND_ENDING_H
#define FTMR_ROUND_ENDING_H

#include "round.h"

FTMR_FN ftmr_piece *ftmr_relay_of(ftmr_round *round, const ftmr_round_status *status,
                                  uint32_t distance)
{
    ftmr_bytes packed = FTMR_ZERO;
    ftmr_pack_round_status(round->status, status, &packed);
    ftmr_status_relay relay = {distance, ftmr_view(&packed)};
    ftmr_piece *message = ftmr_pack_status_relay(round->transport->pager, relay);
    free(packed.at);
    return message;
}

/* Adds this rank's status to what it has heard. The first to give up raises the alarm, since the
 * others may be waiting for its tasks. */
FTMR_FN void ftmr_share_status(ftmr_round *round, ftmr_caller caller, bool all_have_halted)
{
    ftmr_round_status *own = &round->own;
    ftmr_bytes packed = FTMR_ZERO;
    bool alarmed =
        all_have_halted || round->heard.code || round->heard.flags & FTMR_ROUND_CUT_SHORT;
    ftmr_spread_add(&own->signature, round->fence.signature = caller.signature);
    own->callers[0] = caller;
    ftmr_add_error(own, caller.rank, round->status->code, round->status->message);
    if (own->code)
        own->missing.count = own->answer.count = own->gathered.count = 0;
    ftmr_pack_round_status(round->status, own, &packed);
    ftmr_merge_round_status(round->status, &round->heard, ftmr_view(&packed));
    free(packed.at);
    if ((own->code || own->flags & FTMR_ROUND_CUT_SHORT) && !alarmed &&
        !ftmr_knows_of_death(round->transport))
        ftmr_broadcast(round->transport, ftmr_relay_of(round, own, 0));
    ftmr_round_status_clear(own);
}

/* Waits for the fences, for the relays from these distances, and with `flush` for all sends. False
 * if a death came first. */
FTMR_FN bool ftmr_await(ftmr_round *round, uint32_t distances, bool flush)
{
    for (double quiet_since = ftmr_seconds(); !ftmr_knows_of_death(round->transport);) {
        bool moved = ftmr_exchange(round);
        if (!round->open_fences && (round->distances_heard & distances) == distances &&
            !(flush && round->transport->unsent_bytes))
            return true;
        ftmr_idle(moved, &quiet_since);
    }
    return false;
}

/* Steps 1 and 2. False if a death came first; `*has_relayed` then says whether any status left. */
FTMR_FN bool ftmr_hear_from_all(ftmr_round *round, bool *has_relayed)
{
    const ftmr_members *members = round->members;
    uint32_t living = ftmr_bits_count(&members->live), partner = (uint32_t)members->rank;
    uint32_t distance = 1;
    round->meets_fences = true;
    for (int rank = 0; rank < members->ranks; rank++)
        if (round->transport->links[rank].used || round->links[rank].fence_heard)
            ftmr_send_fence(round, rank);
    for (uint32_t passed = 0; distance < living && ftmr_await(round, distance - 1, false);
         distance *= 2) {
        for (; passed < distance; passed++)
            partner = ftmr_bits_next_around(&members->live, partner + 1);
        if (!ftmr_send(round->transport, (int)partner,
                       ftmr_relay_of(round, &round->heard, distance)))
            ftmr_die(round->status->message);
    }
    *has_relayed = distance > 1;
    return ftmr_await(round, distance - 1, true);
}

/* After a death: takes in all that the survivors have sent, unless they are silent for too long. */
FTMR_FN void ftmr_empty_links(ftmr_round *round, double most_quiet_seconds)
{
    ftmr_transport *transport = round->transport;
    double quiet_since = ftmr_seconds();
    if (round->meets_fences)
        ftmr_broadcast(transport, ftmr_pack_notice(transport->pager, FTMR_FRAME_LAST));
    round->meets_fences = false; /* Nothing may follow the last frame. */
    for (int rank = 0; rank < transport->ranks || transport->unsent_bytes;) {
        if (rank < transport->ranks &&
            (round->links[rank].last_heard || ftmr_is_dead(transport, rank)))
            rank++;
        else if (ftmr_seconds() - quiet_since < most_quiet_seconds)
            ftmr_idle(ftmr_exchange(round), &quiet_since);
        else
            return;
    }
}

/* What was heard becomes what is agreed. */
FTMR_FN void ftmr_turn_round(ftmr_round *round)
{
    ftmr_round_status heard = round->heard;
    round->heard = round->agreed;
    round->agreed = heard;
    ftmr_round_status_clear(&round->heard);
    if (!ftmr_are_alike(heard.signature))
        ftmr_add_parting_error(&round->agreed);
    ftmr_transport_turn(round->transport);
    round->number++;
    round->meets_fences = false;
    round->open_fences = round->distances_heard = 0;
    for (int rank = 0; rank < round->transport->ranks; rank++) {
        ftmr_round_link *link = &round->links[rank];
        link->fence_sent = link->fence_heard = link->last_heard = link->is_damaged = false;
        if (link->data.count)
            ftmr_release_all(round->transport->pager, &link->data);
    }
}

/* Returns whether the round was clean, and otherwise takes the dead out of `*survivors`.
 *
 * Open MPI can hang if ranks die during an agreement, so after a death all should come to it
 * together. But once this rank has relayed a status, another may have heard everything and be there
 * already. So the wait is bounded, and the links are emptied for certain afterwards. */
FTMR_FN bool ftmr_close_round(ftmr_round *round, ftmr_bits *survivors)
{
    bool has_relayed, heard_all = ftmr_hear_from_all(round, &has_relayed);
    if (!heard_all)
        ftmr_empty_links(round, has_relayed ? 0.05 : 10);
    ftmr_pass_point(round->injector, FTMR_AT_AGREE);
    bool clean = ftmr_transport_agree(round->transport, heard_all, survivors);
    FTMR_ASSERT(heard_all || !clean);
    if (!clean)
        ftmr_empty_links(round, DBL_MAX);
    ftmr_turn_round(round);
    return clean;
}

#endif
