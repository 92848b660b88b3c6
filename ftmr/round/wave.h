/* A wave, which runs beside the work. Each rank joins it when it likes, and then:
 *
 *   1. waits until all that it had sent is being received;
 *   2. relays what it has heard to the ranks 1, 2, 4, ... places on, and so comes to hear from all;
 *   3. waits for all that it has started to receive.
 *
 * So each ends it with the same news, and with all that any rank sent it before joining, at the
 * cost of a logarithmic number of messages. */
#ifndef FTMR_ROUND_WAVE_H
#define FTMR_ROUND_WAVE_H

#include "round.h"

/* The caller adds its outcomes and notes to `heard`. */
FTMR_FN void ftmr_join_wave(ftmr_round *round, ftmr_caller caller, uint64_t flags)
{
    ftmr_round_status *heard = &round->heard.status;
    ftmr_bytes packed = FTMR_ZERO;
    FTMR_ASSERT(round->step == FTMR_BETWEEN_WAVES);
    ftmr_pack_round_status(round->status, &round->own, &packed);
    ftmr_str own = ftmr_view(&packed);
    ftmr_merge_round_status(round->status, heard, &own);
    free(packed.at);
    ftmr_spread_add(&heard->signature, caller.signature);
    heard->callers[0] = caller;
    heard->flags |= flags | (round->grid.has_forwarded ? (uint64_t)FTMR_ROUND_FORWARDED : 0);
    ftmr_add_error(heard, caller.rank, round->status->code, round->status->message);
    if (!heard->code)
        ftmr_bytes_add(round->status, &round->heard.notes, round->own_notes.at,
                       round->own_notes.count);
    round->grid.has_forwarded = false;
    ftmr_grid_flush(&round->grid);
    ftmr_cut_sends(round->transport);
    round->step = FTMR_SENDING;
}

FTMR_FN void ftmr_relay(ftmr_round *round)
{
    ftmr_bytes packed = FTMR_ZERO, outcomes = FTMR_ZERO;
    ftmr_pack_round_status(round->status, &round->heard.status, &packed);
    ftmr_pack_outcomes(round->status, &round->heard.outcomes, &outcomes);
    ftmr_pack_bytes(round->status, &packed, outcomes.at, outcomes.count);
    ftmr_bytes_add(round->status, &packed, round->heard.notes.at, round->heard.notes.count);
    const ftmr_status_relay relay = {round->wave, round->distance, ftmr_view(&packed)};
    if (!ftmr_send(round->transport, ftmr_rank_at(round->transport, round->distance),
                   ftmr_pack_status_relay(round->transport->pager, relay)))
        ftmr_die(round->status->message);
    ftmr_transport_push(round->transport);
    free(packed.at);
    free(outcomes.at);
}

FTMR_FN void ftmr_hear_relay(ftmr_round *round, ftmr_str packed)
{
    const size_t living = round->transport->living.count;
    ftmr_news *heard = &round->heard;
    ftmr_merge_round_status(round->status, &heard->status, &packed);
    ftmr_str outcomes = ftmr_unpack_bytes(&packed);
    if (round->stage && ftmr_are_alike(heard->status.signature))
        ftmr_merge_outcomes(round->stage, &heard->outcomes, outcomes);
    /* The last relay may reach round to ranks that have been heard. */
    while (packed.size && 2 * round->distance > living) {
        ftmr_note note = ftmr_take_note(&packed);
        if ((living - ftmr_distance_to(round->transport, note.rank)) % living >= round->distance)
            ftmr_add_note(round->status, &heard->notes, note, ftmr_cstr(""));
    }
    ftmr_bytes_add(round->status, &heard->notes, packed.data, packed.size);
}

/* Returns whether the awaited relay has come. Drops those of waves that a death has broken off. */
FTMR_FN bool ftmr_take_relay(ftmr_round *round)
{
    bool has_come = false;
    size_t kept = 0;
    FTMR_EACH (piece, round->relays) {
        const ftmr_status_relay relay = ftmr_unpack_status_relay(*piece);
        bool is_awaited = relay.wave == round->wave && relay.distance == round->distance;
        if (is_awaited)
            ftmr_hear_relay(round, relay.status);
        has_come |= is_awaited;
        if (is_awaited || relay.wave < round->wave)
            ftmr_release(round->transport->pager, *piece);
        else
            round->relays.at[kept++] = *piece;
    }
    round->relays.count = kept;
    return has_come;
}

/* Does what it can without waiting. Returns whether the wave has ended, with its news in `latest`.
 */
FTMR_FN bool ftmr_advance_wave(ftmr_round *round)
{
    ftmr_transport *transport = round->transport;
    if (ftmr_knows_of_death(transport))
        return false;
    while (round->step == FTMR_SENDING ? !transport->outflow.before_cut
                                       : round->step == FTMR_RELAYING && ftmr_take_relay(round)) {
        round->distance = round->step == FTMR_SENDING ? 1 : 2 * round->distance;
        round->step = round->distance < transport->living.count ? FTMR_RELAYING : FTMR_RECEIVING;
        if (round->step == FTMR_RELAYING)
            ftmr_relay(round);
        else
            ftmr_cut_flow(&transport->inflow);
    }
    if (round->step != FTMR_RECEIVING || transport->inflow.before_cut || transport->inbox.first)
        return false;
    ftmr_news_clear(&round->latest);
    round->latest = round->heard;
    memset(&round->heard, 0, sizeof round->heard);
    round->step = FTMR_BETWEEN_WAVES;
    round->wave++;
    return true;
}

/* Among the survivors, once they have agreed on the deaths. */
FTMR_FN void ftmr_restart_waves(ftmr_round *round)
{
    ftmr_news_clear(&round->heard);
    round->may_have_missed_wave |= round->step == FTMR_RELAYING || round->step == FTMR_RECEIVING;
    round->step = FTMR_BETWEEN_WAVES;
    round->wave = (round->wave | UINT32_MAX) + 1;
    round->grid.has_forwarded = ftmr_bits_any(&round->grid.forwarders);
}

/* What was heard last becomes what is agreed. */
FTMR_FN void ftmr_turn_round(ftmr_round *round)
{
    ftmr_transport *transport = round->transport;
    ftmr_news_clear(&round->agreed);
    round->agreed = round->latest;
    memset(&round->latest, 0, sizeof round->latest);
    if (!ftmr_are_alike(round->agreed.status.signature))
        ftmr_add_parting_error(&round->agreed.status);
    ftmr_round_status_clear(&round->own);
    FTMR_LIST_FREE(round->own_notes);
    ftmr_release_all(transport->pager, &round->relays);
    ftmr_grid_clear(&round->grid);
    ftmr_transport_turn(transport);
    if (round->wave > UINT32_MAX) /* The dead may have broken off in the middle of a copy. */
        FTMR_EACH (peer, transport->linked)
            ftmr_release_all(transport->pager, &transport->links[*peer]->enclosed);
    round->wave = 0;
    round->may_have_missed_wave = false;
    round->number++;
    round->started = ftmr_seconds();
    FTMR_HEARTBEAT_RAISE(activity);
}

#endif
