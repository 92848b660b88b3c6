/* Rounds. Ranks work and send as they please, and then end the round in three steps:
 *
 *   1. Fences. A link that carried anything gets a fence, which the peer meets with its own.
 *   2. Statuses spread to ranks 1, 2, 4, ... places on. Whoever has them all knows that every rank
 *      is past its fences, so that nothing is in flight.
 *   3. They agree whether anyone died. Statuses count only in a clean round, where none did.
 *
 * So a round in which little was sent costs each rank a logarithmic number of messages. A rank that
 * learns of a death leaves steps 1 and 2, and empties all its links instead. */
#ifndef FTMR_ROUND_ROUND_H
#define FTMR_ROUND_ROUND_H

#include "../io/heartbeat.h"
#include "../job/inject.h"
#include "../net/agree.h"
#include "members.h"
#include "messages.h"
#include "status.h"

/* A message that is not the round's own, with the data that came before it. */
typedef struct {
    int rank;
    ftmr_piece *message;
    ftmr_pieces *data; /* The receiver may take these. */
    bool is_intact;
} ftmr_delivery;

typedef struct {
    bool fence_sent, fence_heard, last_heard;
    ftmr_pieces data; /* It waits for the message that explains it. */
    bool is_damaged;
} ftmr_round_link;

typedef struct {
    ftmr_status *status;
    ftmr_transport *transport;
    const ftmr_members *members;
    ftmr_injector *injector;
    void (*deliver)(void *context, ftmr_delivery delivery);
    void *context;
    bool checks_data; /* Against its checksum, as it comes. */

    uint64_t number;
    ftmr_round_status own, heard; /* This rank's so far; and the merger of those that have come. */
    ftmr_round_status agreed; /* In the last round. It may be acted on only if that was clean. */
    ftmr_round_link *links;
    ftmr_fence fence;
    bool meets_fences;    /* This rank has sent its own, so it answers any other at once. */
    uint32_t open_fences; /* Sent, and not yet met by the peer's. */
    uint32_t distances_heard;
} ftmr_round;

FTMR_FN void ftmr_round_free(ftmr_round *round)
{
    ftmr_round_status_free(&round->own);
    ftmr_round_status_free(&round->heard);
    ftmr_round_status_free(&round->agreed);
    free(round->links);
}

/* Each rank fills in its own place in one array, and leaves the others zero. */
FTMR_FN void ftmr_contribute(ftmr_round *round, const void *item, size_t size)
{
    FTMR_ASSERT(!round->own.gathered.count);
    ftmr_bytes_extend(round->status, &round->own.gathered, (size_t)round->members->rank * size);
    ftmr_bytes_add(round->status, &round->own.gathered, item, size);
}

/* ---- Receiving */

FTMR_FN void ftmr_send_fence(ftmr_round *round, int rank)
{
    ftmr_round_link *link = &round->links[rank];
    FTMR_ASSERT(!link->fence_sent);
    link->fence_sent = true;
    round->open_fences += !link->fence_heard;
    ftmr_send(round->transport, rank, ftmr_pack_fence(round->transport->pager, round->fence));
}

FTMR_FN void ftmr_receive_fence(ftmr_round *round, int rank, ftmr_fence fence)
{
    ftmr_round_link *link = &round->links[rank];
    FTMR_ASSERT(!link->fence_heard);
    ftmr_spread_add(&round->heard.signature, fence.signature);
    link->fence_heard = true;
    if (link->fence_sent)
        round->open_fences--;
    else if (round->meets_fences)
        ftmr_send_fence(round, rank);
}

FTMR_FN void ftmr_receive_status(ftmr_round *round, ftmr_status_relay relay)
{
    FTMR_ASSERT(!(round->distances_heard & relay.distance));
    ftmr_merge_round_status(round->status, &round->heard, relay.status);
    round->distances_heard |= (uint32_t)relay.distance;
}

FTMR_FN bool ftmr_arrived_intact(ftmr_pager *pager, ftmr_piece *piece)
{
    const ftmr_frame *frame = &piece->frame;
    if ((!frame->checksum.low && !frame->checksum.high) || !ftmr_pin(pager, piece))
        return true;
    bool intact = ftmr_digest_equal(frame->checksum, ftmr_checksum(frame, ftmr_payload(piece)));
    ftmr_unpin(pager, piece);
    return intact;
}

FTMR_FN void ftmr_receive_data(ftmr_round *round, int rank, ftmr_piece *piece)
{
    ftmr_round_link *link = &round->links[rank];
    const ftmr_members *members = round->members;
    if (round->checks_data && !link->is_damaged && rank != members->rank &&
        (link->is_damaged = !ftmr_arrived_intact(round->transport->pager, piece)))
        ftmr_log("data from rank %d on %s was damaged when it reached rank %d", rank,
                 members->hosts[rank].name, members->rank);
    if (round->status->code == FTMR_FAILED)
        link->is_damaged = true;
    else
        FTMR_PUSH(round->status, link->data, ftmr_share(piece));
}

FTMR_FN void ftmr_receive(ftmr_round *round, int rank, ftmr_piece *piece)
{
    ftmr_pager *pager = round->transport->pager;
    ftmr_round_link *link = &round->links[rank];
    ftmr_delivery delivery = {rank, piece, &link->data, !link->is_damaged};
    uint32_t kind = piece->frame.kind;
    FTMR_ASSERT(!link->last_heard);
    FTMR_ASSERT(!link->fence_heard || kind == FTMR_FRAME_STATUS || kind == FTMR_FRAME_LAST);

    FTMR_HEARTBEAT_RAISE(activity);
    if (kind == FTMR_FRAME_RECORDS || kind == FTMR_FRAME_GROUPS) {
        ftmr_receive_data(round, rank, piece);
        return;
    }
    if (!ftmr_pin(pager, piece))
        ftmr_die(round->status->message);
    if (kind == FTMR_FRAME_STATUS)
        ftmr_receive_status(round, ftmr_unpack_status_relay(piece));
    else if (kind == FTMR_FRAME_FENCE)
        ftmr_receive_fence(round, rank, ftmr_unpack_fence(piece));
    else if (kind == FTMR_FRAME_LAST)
        link->last_heard = true;
    else
        round->deliver(round->context, delivery);
    ftmr_unpin(pager, piece);
    ftmr_release_all(pager, &link->data);
    link->is_damaged = false;
}

FTMR_FN bool ftmr_read_inbox(ftmr_round *round)
{
    bool any = false;
    int rank;
    for (ftmr_piece *piece; (piece = ftmr_transport_next(round->transport, &rank)); any = true) {
        ftmr_receive(round, rank, piece);
        ftmr_release(round->transport->pager, piece);
    }
    return any;
}

/* Moves messages along, and acts on those that have come. Returns whether anything happened. */
FTMR_FN bool ftmr_exchange(ftmr_round *round)
{
    uint64_t state = FTMR_HEARTBEAT_GET(state);
    FTMR_HEARTBEAT_SET(state, FTMR_HEARTBEAT_WAITING); /* MPI can block on a dead link. */
    bool moved = ftmr_transport_pump(round->transport);
    FTMR_HEARTBEAT_SET(state, state);
    return ftmr_read_inbox(round) || moved;
}

/* In a loop that waits for other ranks. */
FTMR_FN void ftmr_idle(bool moved, double *quiet_since)
{
    double now = ftmr_seconds();
    FTMR_HEARTBEAT_SET(state, FTMR_HEARTBEAT_WAITING);
    ftmr_beat_in_line(now);
    if (moved)
        *quiet_since = now;
    else
        ftmr_net_idle(now - *quiet_since);
}

#endif
