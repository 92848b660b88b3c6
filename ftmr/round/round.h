/* Rounds. Ranks work and send as they please, and now and then hear from each other in a wave. A
 * round ends with the first wave in which none is still working. Then they agree whether anyone has
 * died; what that last wave has said counts only in a clean round, where none has.
 *
 * This file has a round's state, and sorts what comes in. The waves are in wave.h. */
#ifndef FTMR_ROUND_ROUND_H
#define FTMR_ROUND_ROUND_H

#include "../io/heartbeat.h"
#include "../job/ledger.h"
#include "../net/agree.h"
#include "members.h"
#include "messages.h"
#include "notes.h"
#include "status.h"

/* A block or a message that is not the round's own. */
typedef struct {
    int rank; /* That sent it, or passed it on. */
    ftmr_piece *message;
    ftmr_pieces *enclosed; /* The receiver may take these. */
    bool is_intact;
} ftmr_delivery;

/* What some ranks have said in one wave. */
typedef struct {
    ftmr_round_status status;
    ftmr_outcomes outcomes;
    ftmr_bytes notes;
} ftmr_news;

typedef enum { FTMR_BETWEEN_WAVES, FTMR_SENDING, FTMR_RELAYING, FTMR_RECEIVING } ftmr_wave_step;

typedef struct {
    ftmr_status *status;
    ftmr_transport *transport;
    const ftmr_members *members;
    void (*deliver)(void *context, ftmr_delivery delivery);
    void *context;
    bool checks_data; /* Against its checksum, as it comes. */

    uint64_t number;
    double started;
    ftmr_stage *stage; /* Whose outcomes the waves carry, if any. */
    ftmr_grid grid;
    ftmr_round_status own; /* These two go with each of the round's waves. */
    ftmr_bytes own_notes;

    uint64_t wave; /* In the round; its high half counts the starts after deaths. */
    ftmr_wave_step step;
    bool may_have_missed_wave; /* A death has broken one off that others may have ended. */
    size_t distance;           /* Of the relay that is awaited. */
    ftmr_pieces relays;        /* That have come before they were needed; pinned. */
    ftmr_news heard, latest;   /* In this wave; and in this round's last whole one. */
    ftmr_news agreed;          /* In the last round. It may be acted on only if that was clean. */
} ftmr_round;

FTMR_FN void ftmr_news_clear(ftmr_news *news)
{
    ftmr_round_status_clear(&news->status);
    ftmr_outcomes_free(&news->outcomes);
    FTMR_LIST_FREE(news->notes);
}

/* Every rank will have it once the round has ended. */
FTMR_FN void ftmr_contribute(ftmr_round *round, ftmr_str item)
{
    const ftmr_note note = {FTMR_NOTE_ITEM, round->members->rank, item};
    ftmr_add_note(round->status, &round->own_notes, note, ftmr_cstr(""));
}

/* Sends some pieces, and then the message that explains them, whose hold it takes over. */
FTMR_FN void ftmr_send_enclosing(ftmr_transport *transport, int rank, ftmr_piece *const *pieces,
                                 size_t count, ftmr_piece *message)
{
    if (message && count)
        ftmr_send(transport, rank, ftmr_pack_notice(transport->pager, FTMR_FRAME_ENCLOSURES));
    for (size_t i = 0; message && i < count; i++)
        ftmr_transport_send(transport, rank, pieces[i]);
    ftmr_send(transport, rank, message);
}

/* ---- Receiving */

FTMR_FN bool ftmr_arrived_intact(ftmr_round *round, int rank, ftmr_piece *piece)
{
    ftmr_pager *pager = round->transport->pager;
    const ftmr_frame *frame = &piece->frame;
    if (rank == round->members->rank || (!frame->checksum.low && !frame->checksum.high) ||
        !ftmr_pin(pager, piece))
        return true;
    bool intact = ftmr_digest_equal(frame->checksum, ftmr_checksum(frame, ftmr_payload(piece)));
    ftmr_unpin(pager, piece);
    if (!intact)
        ftmr_log("data from rank %d on %s was damaged when it reached rank %d", rank,
                 round->members->hosts[rank].name, round->members->rank);
    return intact;
}

FTMR_FN void ftmr_receive_data(ftmr_round *round, int rank, ftmr_link *link, ftmr_piece *piece)
{
    ftmr_delivery block = {rank, piece, NULL,
                           !round->checks_data ||
                               (!link->is_damaged && ftmr_arrived_intact(round, rank, piece))};
    if (link->encloses)
        link->is_damaged |= !block.is_intact || round->status->code == FTMR_FAILED;
    if (round->status->code == FTMR_FAILED)
        return;
    if (link->encloses)
        FTMR_PUSH(round->status, link->enclosed, ftmr_share(piece));
    else
        round->deliver(round->context, block);
}

FTMR_FN void ftmr_receive(ftmr_round *round, int rank, ftmr_piece *piece)
{
    ftmr_pager *pager = round->transport->pager;
    ftmr_link *link = round->transport->links[rank];
    const ftmr_delivery delivery = {rank, piece, &link->enclosed, !link->is_damaged};
    const uint32_t kind = piece->frame.kind;
    if (kind != FTMR_FRAME_STATUS) /* Waves go on in a job that gets nowhere. */
        FTMR_HEARTBEAT_RAISE(activity);
    if (kind == FTMR_FRAME_RECORDS || kind == FTMR_FRAME_GROUPS) {
        ftmr_receive_data(round, rank, link, piece);
        return;
    }
    if (!ftmr_pin(pager, piece))
        ftmr_die(round->status->message);
    if (kind == FTMR_FRAME_STATUS) {
        FTMR_PUSH(round->status, round->relays, ftmr_share(piece));
        return;
    }
    ftmr_str parcel = kind == FTMR_FRAME_PARCEL ? ftmr_contents(piece) : ftmr_cstr("");
    for (ftmr_piece *block; (block = ftmr_unpack_parcel(&round->grid, &parcel));
         ftmr_release(pager, block))
        ftmr_receive_data(round, rank, link, block);
    if (!(link->encloses = kind == FTMR_FRAME_ENCLOSURES) && kind != FTMR_FRAME_PARCEL)
        round->deliver(round->context, delivery);
    ftmr_unpin(pager, piece);
    ftmr_release_all(pager, &link->enclosed);
    link->is_damaged = false;
}

/* Moves messages along, and acts on those that have come. Returns whether anything happened. */
FTMR_FN bool ftmr_exchange(ftmr_round *round)
{
    uint64_t state = FTMR_HEARTBEAT_GET(state);
    FTMR_HEARTBEAT_SET(state, FTMR_HEARTBEAT_WAITING); /* MPI can block on a dead link. */
    bool moved = ftmr_transport_pump(round->transport);
    FTMR_HEARTBEAT_SET(state, state);
    int rank;
    for (ftmr_piece *piece; (piece = ftmr_transport_next(round->transport, &rank)); moved = true) {
        ftmr_receive(round, rank, piece);
        ftmr_release(round->transport->pager, piece);
    }
    return moved;
}

/* In a loop that waits for other ranks. A spare never spins. */
FTMR_FN void ftmr_idle(const ftmr_round *round, bool moved, double *quiet_since)
{
    const ftmr_members *members = round->members;
    double now = ftmr_seconds();
    FTMR_HEARTBEAT_SET(state, FTMR_HEARTBEAT_WAITING);
    ftmr_beat_in_line(now);
    if (moved)
        *quiet_since = now;
    else if (members->plan.workers && !ftmr_works(&members->plan, members->rank))
        ftmr_net_idle(now - round->started + 2e-3);
    else
        ftmr_net_idle(now - *quiet_since);
}

#endif
