/* All of ftmr's traffic: an ordered stream of pieces to each rank, this one included.
 *
 * Sending only queues; ftmr_wire_pump moves things along and never waits. Small pieces share a
 * message and large ones are cut into several. Transfers with a dead peer are abandoned with their
 * buffers, since MPI may crash on their requests and may still write to them. */
#ifndef FTMR_NET_WIRE_H
#define FTMR_NET_WIRE_H

#include "../../backends/backend.h"
#include "../data/piece.h"

#define FTMR_MESSAGE_MOST_BYTES FTMR_PAGE_BYTES
#define FTMR_ENVELOPE_BYTES (16 * FTMR_KIB)
#define FTMR_WINDOW_BYTES (4 * FTMR_MIB) /* In flight at once, each way. */
enum { FTMR_TAG = 1, FTMR_VOTES_PER_AGREEMENT = 30, FTMR_MOST_MILLISECONDS_TO_DEATH = 10000 };

typedef struct ftmr_transfer {
    struct ftmr_transfer *next;
    ftmr_piece *piece;
    size_t offset, bytes;
    MPI_Request request;
} ftmr_transfer;

typedef struct {
    ftmr_transfer *first, *last;
} ftmr_queue;

typedef struct {
    ftmr_piece *envelope; /* Small frames, gathered to go as one message. */
    size_t envelope_bytes;
    ftmr_queue waiting, sending, receiving, inbox;
    ftmr_piece *large; /* Being put together. */
    size_t large_bytes;
} ftmr_link;

typedef struct {
    MPI_Comm comm;
    int rank, ranks;
    ftmr_store *store;
    ftmr_link *links;
    ftmr_bits dead;   /* As far as this rank knows. */
    int acknowledged; /* How many deaths MPI has told of. */
    size_t unsent_bytes, sending_bytes, receiving_bytes;
    uint64_t sent_bytes;
    bool abandoned;
} ftmr_wire;

FTMR_FN void ftmr_enqueue(ftmr_queue *queue, ftmr_transfer *transfer)
{
    transfer->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = transfer;
    queue->last = transfer;
}

FTMR_FN ftmr_transfer *ftmr_dequeue(ftmr_queue *queue)
{
    ftmr_transfer *transfer = queue->first;
    if (transfer)
        queue->first = transfer->next;
    return transfer;
}

FTMR_FN ftmr_transfer *ftmr_queue_piece(ftmr_wire *wire, ftmr_queue *queue, ftmr_piece *piece,
                                        size_t offset, size_t bytes)
{
    ftmr_transfer *transfer = FTMR_NEW(wire->store->status, ftmr_transfer, 1);
    transfer->piece = piece;
    transfer->offset = offset;
    transfer->bytes = bytes;
    ftmr_enqueue(queue, transfer);
    return transfer;
}

/* Takes the first piece off a queue, or returns NULL. */
FTMR_FN ftmr_piece *ftmr_next_piece(ftmr_queue *queue)
{
    ftmr_transfer *transfer = ftmr_dequeue(queue);
    ftmr_piece *piece = transfer ? transfer->piece : NULL;
    free(transfer);
    return piece;
}

FTMR_FN bool ftmr_is_dead(const ftmr_wire *wire, int rank)
{
    return ftmr_bits_has(&wire->dead, (uint32_t)rank);
}

/* ---- Sending */

/* Takes over one hold on `piece`. */
FTMR_FN void ftmr_queue_messages(ftmr_wire *wire, ftmr_link *link, ftmr_piece *piece)
{
    size_t bytes = ftmr_piece_bytes(piece);
    wire->unsent_bytes += bytes;
    for (size_t offset = 0; offset < bytes; offset += FTMR_MESSAGE_MOST_BYTES)
        ftmr_queue_piece(wire, &link->waiting, offset ? ftmr_share(piece) : piece, offset,
                         ftmr_min(bytes - offset, FTMR_MESSAGE_MOST_BYTES));
}

FTMR_FN void ftmr_close_envelope(ftmr_wire *wire, ftmr_link *link)
{
    ftmr_piece *envelope = link->envelope;
    if (!envelope)
        return;
    envelope->frame.size = link->envelope_bytes - FTMR_FRAME_BYTES;
    ftmr_pool_shrink(&wire->store->pool, &envelope->block, link->envelope_bytes);
    ftmr_queue_messages(wire, link, envelope); /* Still pinned: it is not worth spilling. */
    link->envelope = NULL;
    link->envelope_bytes = 0;
}

/* The caller keeps its hold on `piece`. */
FTMR_FN void ftmr_wire_send(ftmr_wire *wire, int peer, ftmr_piece *piece)
{
    ftmr_link *link = &wire->links[peer];
    size_t bytes = ftmr_piece_bytes(piece);
    if (peer == wire->rank) {
        ftmr_queue_piece(wire, &link->inbox, ftmr_share(piece), 0, 0);
        return;
    }
    if (ftmr_is_dead(wire, peer))
        return;
    wire->sent_bytes += bytes;
    bool small = bytes <= FTMR_ENVELOPE_BYTES / 4 && piece->block.data;
    if (!small || link->envelope_bytes + bytes > FTMR_ENVELOPE_BYTES)
        ftmr_close_envelope(wire, link);
    if (!small) {
        ftmr_queue_messages(wire, link, ftmr_share(piece));
        return;
    }
    ftmr_pin(wire->store, piece);
    if (!link->envelope)
        link->envelope = ftmr_piece_new(wire->store, FTMR_ENVELOPE_BYTES);
    memcpy(link->envelope->block.data + link->envelope_bytes, piece->block.data, bytes);
    link->envelope_bytes += bytes;
    ftmr_unpin(wire->store, piece);
}

/* ---- Moving along */

FTMR_FN void ftmr_wire_find_dead(ftmr_wire *wire)
{
    ftmr_backend_find_dead(wire->store->status, wire->comm, &wire->acknowledged, &wire->dead);
}

/* A death can show as any kind of error, and before MPI tells of it. But if the peer stays alive,
 * it would wait for ever for what was lost; then only this rank's death sets things right. */
FTMR_FN bool ftmr_went_well(ftmr_wire *wire, int peer, int result)
{
    for (int waited = 0, found; result != MPI_SUCCESS && !ftmr_is_dead(wire, peer); waited++) {
        if (waited == FTMR_MOST_MILLISECONDS_TO_DEATH)
            ftmr_die("a transfer with a living rank has failed");
        ftmr_sleep(1e-3);
        MPI_Iprobe(wire->rank, FTMR_TAG, wire->comm, &found, MPI_STATUS_IGNORE); /* For progress. */
        ftmr_wire_find_dead(wire);
    }
    return result == MPI_SUCCESS;
}

/* Takes the first transfer off a queue if it is complete. */
FTMR_FN ftmr_transfer *ftmr_finished_transfer(ftmr_wire *wire, int peer, ftmr_queue *queue)
{
    int complete = 0;
    if (!queue->first || ftmr_is_dead(wire, peer))
        return NULL;
    MPI_Request *request = &queue->first->request;
    if (!ftmr_went_well(wire, peer, MPI_Request_get_status(*request, &complete, MPI_STATUS_IGNORE)))
        return NULL;
    if (complete)
        ftmr_wire_find_dead(wire);
    if (!complete || ftmr_is_dead(wire, peer) ||
        !ftmr_went_well(wire, peer, MPI_Wait(request, MPI_STATUS_IGNORE)))
        return NULL;
    return ftmr_dequeue(queue);
}

FTMR_FN bool ftmr_pump_sends(ftmr_wire *wire, int peer)
{
    ftmr_link *link = &wire->links[peer];
    bool moved = false;
    ftmr_close_envelope(wire, link);
    for (ftmr_transfer *sent; (sent = ftmr_finished_transfer(wire, peer, &link->sending));) {
        wire->sending_bytes -= sent->bytes;
        wire->unsent_bytes -= sent->bytes;
        ftmr_unpin(wire->store, sent->piece);
        ftmr_release(wire->store, sent->piece);
        free(sent);
        moved = true;
    }
    /* One message may always be in flight, so that a busy peer holds up no other. */
    while (link->waiting.first && !ftmr_is_dead(wire, peer) &&
           (!link->sending.first || wire->sending_bytes < FTMR_WINDOW_BYTES)) {
        ftmr_transfer *next = ftmr_dequeue(&link->waiting);
        if (!ftmr_pin(wire->store, next->piece))
            ftmr_die(wire->store->status->message); /* A stream cannot go on past a hole. */
        ftmr_enqueue(&link->sending, next);
        wire->sending_bytes += next->bytes;
        ftmr_went_well(wire, peer,
                       MPI_Isend(next->piece->block.data + next->offset, (int)next->bytes, MPI_BYTE,
                                 peer, FTMR_TAG, wire->comm, &next->request));
        moved = true;
    }
    return moved;
}

/* Adds a message to the large piece that it is part of. If there was no memory for that, the job
 * has failed, and the message is only counted. */
FTMR_FN void ftmr_assemble(ftmr_wire *wire, ftmr_link *link, ftmr_str message)
{
    ftmr_piece *large = link->large;
    if (large)
        memcpy(large->block.data + ftmr_piece_bytes(large) - link->large_bytes, message.data,
               message.size);
    link->large_bytes -= message.size;
    if (large && !link->large_bytes) {
        ftmr_queue_piece(wire, &link->inbox, ftmr_piece_seal(wire->store, large), 0, 0);
        link->large = NULL;
    }
}

FTMR_FN void ftmr_unwrap(ftmr_wire *wire, ftmr_link *link, ftmr_piece *received, size_t bytes)
{
    ftmr_str message = ftmr_str_of(received->block.data, bytes);
    while (message.size && !link->large_bytes) {
        ftmr_frame frame;
        memcpy(&frame, message.data, sizeof frame);
        size_t frame_bytes = FTMR_FRAME_BYTES + frame.size;
        if (frame_bytes == bytes) { /* It is the whole message, and needs no copy. */
            received->frame = frame;
            ftmr_queue_piece(wire, &link->inbox, ftmr_piece_seal(wire->store, received), 0, 0);
            return;
        }
        if (frame_bytes > message.size) {
            link->large_bytes = frame_bytes;
            if ((link->large = ftmr_piece_new(wire->store, frame_bytes)))
                link->large->frame = frame;
        } else {
            ftmr_take(&message, FTMR_FRAME_BYTES);
            ftmr_queue_piece(wire, &link->inbox,
                             ftmr_piece_of(wire->store, frame, ftmr_take(&message, frame.size)), 0,
                             0);
        }
    }
    if (message.size)
        ftmr_assemble(wire, link, message);
    ftmr_release(wire->store, received);
}

FTMR_FN bool ftmr_pump_receives(ftmr_wire *wire, int peer)
{
    ftmr_link *link = &wire->links[peer];
    bool moved = false;
    for (ftmr_transfer *came; (came = ftmr_finished_transfer(wire, peer, &link->receiving));) {
        wire->receiving_bytes -= came->bytes;
        ftmr_unwrap(wire, link, came->piece, came->bytes);
        free(came);
        moved = true;
    }
    return moved;
}

/* Starts to receive one message, if there is one. */
FTMR_FN bool ftmr_accept_message(ftmr_wire *wire)
{
    int found = 0, bytes = 0;
    MPI_Message message;
    MPI_Status about;
    if (MPI_Improbe(MPI_ANY_SOURCE, FTMR_TAG, wire->comm, &found, &message, &about) !=
            MPI_SUCCESS ||
        !found)
        return false;
    int peer = about.MPI_SOURCE;
    ftmr_wire_find_dead(wire);
    if (ftmr_is_dead(wire, peer))
        return true;
    MPI_Get_count(&about, MPI_BYTE, &bytes);
    ftmr_transfer *transfer =
        ftmr_queue_piece(wire, &wire->links[peer].receiving,
                         ftmr_piece_new(wire->store, (size_t)bytes), 0, (size_t)bytes);
    wire->receiving_bytes += transfer->bytes;
    ftmr_went_well(
        wire, peer,
        MPI_Imrecv(transfer->piece->block.data, bytes, MPI_BYTE, &message, &transfer->request));
    ftmr_pump_receives(wire, peer);
    return true;
}

FTMR_FN void ftmr_abandon_queue(ftmr_wire *wire, ftmr_queue *queue, size_t *in_flight_bytes)
{
    for (ftmr_transfer *transfer; (transfer = ftmr_dequeue(queue)); free(transfer)) {
        *in_flight_bytes -= transfer->bytes;
        wire->unsent_bytes -= in_flight_bytes == &wire->sending_bytes ? transfer->bytes : 0;
        wire->abandoned = true;
        ftmr_pool_abandon(&wire->store->pool, &transfer->piece->block);
    }
}

FTMR_FN void ftmr_drop_link(ftmr_wire *wire, ftmr_link *link)
{
    ftmr_close_envelope(wire, link);
    for (ftmr_transfer *transfer; (transfer = ftmr_dequeue(&link->waiting)); free(transfer)) {
        wire->unsent_bytes -= transfer->bytes;
        ftmr_release(wire->store, transfer->piece);
    }
    ftmr_abandon_queue(wire, &link->sending, &wire->sending_bytes);
    ftmr_abandon_queue(wire, &link->receiving, &wire->receiving_bytes);
    ftmr_release(wire->store, link->large);
    link->large = NULL;
}

/* Returns whether anything moved. */
FTMR_FN bool ftmr_wire_pump(ftmr_wire *wire)
{
    bool moved = false;
    if (wire->ranks == 1)
        return false;
    for (int i = 1; i < wire->ranks; i++)
        moved |= ftmr_pump_sends(wire, (wire->rank + i) % wire->ranks);
    /* A probe that finds nothing is what makes MPI look for more, so it takes two to be sure. */
    for (int misses = 0; misses < 2 && wire->receiving_bytes < FTMR_WINDOW_BYTES;) {
        misses = ftmr_accept_message(wire) ? 0 : misses + 1;
        moved |= !misses;
    }
    ftmr_wire_find_dead(wire);
    for (int peer = 0; peer < wire->ranks; peer++) {
        moved |= ftmr_pump_receives(wire, peer);
        if (ftmr_is_dead(wire, peer))
            ftmr_drop_link(wire, &wire->links[peer]);
    }
    return moved;
}

/* ---- Agreement */

/* Returns whether every rank says `content` and none of `*live` has died. If not, it leaves in
 * `*live` those that all believe alive. Every survivor gets the same answers. */
FTMR_FN bool ftmr_wire_agree(ftmr_wire *wire, bool content, ftmr_bits *live)
{
    int votes;
    do {
        ftmr_wire_find_dead(wire);
        votes = content &&
                ftmr_bits_count(live) + ftmr_bits_count(&wire->dead) == (uint32_t)wire->ranks;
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
    if (ftmr_is_dead(wire, wire->rank))
        ftmr_die("the other ranks cannot reach this one");
    return false;
}

/* Without a communicator, the wire is this rank alone, which is enough to report that. */
FTMR_FN void ftmr_wire_open(ftmr_wire *wire, ftmr_store *store, MPI_Comm given)
{
    wire->store = store;
    wire->ranks = 1;
    if (ftmr_backend_join(store->status, given, &wire->comm)) {
        MPI_Comm_rank(wire->comm, &wire->rank);
        MPI_Comm_size(wire->comm, &wire->ranks);
    } else {
        MPI_Comm_dup(MPI_COMM_SELF, &wire->comm);
    }
    wire->links = FTMR_NEW(store->status, ftmr_link, wire->ranks);
}

FTMR_FN void ftmr_wire_close(ftmr_wire *wire)
{
    for (int peer = 0; peer < wire->ranks; peer++) {
        ftmr_drop_link(wire, &wire->links[peer]);
        for (ftmr_piece *piece; (piece = ftmr_next_piece(&wire->links[peer].inbox));)
            ftmr_release(wire->store, piece);
    }
    if (!wire->abandoned && !wire->acknowledged) /* Abandoned requests still refer to it. */
        MPI_Comm_free(&wire->comm);
    free(wire->links);
    free(wire->dead.at);
}

#endif
