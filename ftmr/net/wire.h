/* All of ftmr's traffic: a link to each rank, and one inbox.
 *
 * Sending only queues; ftmr_wire_pump moves things along and never waits, and costs what is in
 * flight, not the number of ranks. Transfers with a dead peer are abandoned with their buffers,
 * since MPI may crash on their requests and may still write to them. */
#ifndef FTMR_NET_WIRE_H
#define FTMR_NET_WIRE_H

#include "link.h"

#define FTMR_WINDOW_BYTES (4 * FTMR_MIB) /* In flight at once, each way. */
enum { FTMR_WINDOW_PEERS = 32, FTMR_MOST_MILLISECONDS_TO_DEATH = 10000 };

typedef FTMR_LIST(int) ftmr_ranks;

typedef struct {
    MPI_Comm comm;
    int rank, ranks;
    int tag; /* Alternates with the rounds, so what a rank that is ahead sends stays with MPI. */
    ftmr_store *store;
    ftmr_link *links;
    ftmr_queue inbox;

    ftmr_bits backlog;                   /* Peers whose mail waits for room in the window, */
    uint32_t backlog_count, last_served; /* which they get in turn. */
    ftmr_ranks sending_to, receiving_from;
    size_t unsent_bytes, sending_bytes, receiving_bytes;
    uint64_t sent_bytes;
    bool moved; /* A transfer has started in this pump. */

    ftmr_bits dead;                 /* As far as this rank knows. */
    uint32_t deaths, agreed_deaths; /* How many those are; and how many all ranks know of. */
    int acknowledged;               /* How many MPI has told of. */
    ftmr_queue abandoned;
} ftmr_wire;

FTMR_FN bool ftmr_is_dead(const ftmr_wire *wire, int rank)
{
    return ftmr_bits_has(&wire->dead, (uint32_t)rank);
}

FTMR_FN void ftmr_wire_find_dead(ftmr_wire *wire)
{
    int before = wire->acknowledged;
    ftmr_backend_find_dead(wire->store->status, wire->comm, &wire->acknowledged, &wire->dead);
    if (wire->acknowledged != before)
        wire->deaths = ftmr_bits_count(&wire->dead);
}

/* Of a death that is not agreed yet. */
FTMR_FN bool ftmr_knows_of_death(const ftmr_wire *wire)
{
    return wire->deaths != wire->agreed_deaths;
}

/* The caller keeps its hold on `piece`. */
FTMR_FN void ftmr_wire_send(ftmr_wire *wire, int peer, ftmr_piece *piece)
{
    ftmr_link *link = &wire->links[peer];
    if (peer == wire->rank)
        ftmr_queue_piece(wire->store, &wire->inbox, ftmr_share(piece))->peer = peer;
    if (peer == wire->rank || ftmr_is_dead(wire, peer))
        return;
    wire->sent_bytes += ftmr_piece_bytes(piece);
    wire->unsent_bytes += ftmr_piece_bytes(piece);
    ftmr_link_put(wire->store, link, piece);
    if (!link->has_mail) {
        ftmr_bits_add(wire->store->status, &wire->backlog, (uint32_t)peer);
        wire->backlog_count++;
    }
    link->used = link->has_mail = true;
}

/* Takes the next piece that has come, or returns NULL. */
FTMR_FN ftmr_piece *ftmr_wire_next(ftmr_wire *wire, int *peer)
{
    ftmr_transfer *transfer = ftmr_dequeue(&wire->inbox);
    if (!transfer)
        return NULL;
    ftmr_piece *piece = transfer->piece;
    *peer = transfer->peer;
    free(transfer);
    return piece;
}

/* ---- Transfers */

/* A death can show as any kind of error, and before MPI tells of it. But if the peer stays alive,
 * it would wait for ever for what was lost; then only this rank's death sets things right. */
FTMR_FN bool ftmr_went_well(ftmr_wire *wire, int peer, int result)
{
    for (int waited = 0, found; result != MPI_SUCCESS && !ftmr_is_dead(wire, peer); waited++) {
        if (waited == FTMR_MOST_MILLISECONDS_TO_DEATH)
            ftmr_die("a transfer with a living rank has failed");
        ftmr_sleep(1e-3);
        MPI_Iprobe(wire->rank, wire->tag, wire->comm, &found,
                   MPI_STATUS_IGNORE); /* For progress. */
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

/* Returns how many bytes were in flight. */
FTMR_FN size_t ftmr_abandon_transfers(ftmr_wire *wire, ftmr_queue *queue)
{
    size_t bytes = 0;
    for (ftmr_transfer *transfer; (transfer = ftmr_dequeue(queue)); bytes += transfer->bytes)
        ftmr_enqueue(&wire->abandoned, transfer);
    return bytes;
}

/* Calls `pump` for each of `peers`, and drops those for which it says that nothing is left. */
FTMR_FN void ftmr_pump_each(ftmr_wire *wire, ftmr_ranks *peers, bool (*pump)(ftmr_wire *, int))
{
    size_t kept = 0;
    FTMR_EACH (peer, *peers)
        if (pump(wire, *peer))
            peers->at[kept++] = *peer;
    peers->count = kept;
}

/* ---- Sending */

FTMR_FN void ftmr_drop_mail(ftmr_wire *wire, ftmr_link *link)
{
    for (ftmr_transfer *message; (message = ftmr_dequeue(&link->waiting)); free(message)) {
        wire->unsent_bytes -= message->bytes;
        ftmr_release(wire->store, message->piece);
    }
    size_t bytes = ftmr_abandon_transfers(wire, &link->sending);
    wire->sending_bytes -= bytes;
    wire->unsent_bytes -= bytes;
}

FTMR_FN bool ftmr_pump_sends(ftmr_wire *wire, int peer)
{
    ftmr_link *link = &wire->links[peer];
    ftmr_close_envelope(wire->store, link);
    for (ftmr_transfer *sent; (sent = ftmr_finished_transfer(wire, peer, &link->sending));) {
        wire->sending_bytes -= sent->bytes;
        wire->unsent_bytes -= sent->bytes;
        ftmr_unpin(wire->store, sent->piece);
        ftmr_release(wire->store, sent->piece);
        free(sent);
    }
    /* One message may always be in flight, so that a busy peer holds up no other. */
    while (link->waiting.first && !ftmr_is_dead(wire, peer) &&
           (!link->sending.first || wire->sending_bytes < FTMR_WINDOW_BYTES)) {
        ftmr_transfer *next = ftmr_dequeue(&link->waiting);
        if (!ftmr_pin(wire->store, next->piece))
            ftmr_die(wire->store->status->message); /* A stream cannot go on past a hole. */
        ftmr_enqueue(&link->sending, next);
        wire->sending_bytes += next->bytes;
        wire->moved = true;
        ftmr_went_well(wire, peer,
                       MPI_Isend(next->piece->block.data + next->offset, (int)next->bytes, MPI_BYTE,
                                 peer, wire->tag, wire->comm, &next->request));
    }
    if (ftmr_is_dead(wire, peer))
        ftmr_drop_mail(wire, link);
    return link->has_mail = link->sending.first != NULL;
}

/* Going round from this rank, so that not all start on the same peer. Returns whether any got in.
 */
FTMR_FN bool ftmr_fill_window(ftmr_wire *wire)
{
    size_t before = wire->sending_to.count;
    for (; wire->backlog_count && wire->sending_to.count < FTMR_WINDOW_PEERS;
         wire->backlog_count--) {
        uint32_t peer = wire->last_served =
            ftmr_bits_next_around(&wire->backlog, wire->last_served + 1);
        ftmr_bits_remove(&wire->backlog, peer);
        FTMR_PUSH(wire->store->status, wire->sending_to, (int)peer);
    }
    return wire->sending_to.count != before;
}

/* ---- Receiving */

FTMR_FN bool ftmr_pump_receives(ftmr_wire *wire, int peer)
{
    ftmr_link *link = &wire->links[peer];
    for (ftmr_transfer *came; (came = ftmr_finished_transfer(wire, peer, &link->receiving));) {
        wire->receiving_bytes -= came->bytes;
        ftmr_link_take(wire->store, link, came, &wire->inbox);
    }
    if (ftmr_is_dead(wire, peer))
        wire->receiving_bytes -= ftmr_abandon_transfers(wire, &link->receiving);
    return link->receiving.first != NULL;
}

/* Starts to receive one message, if there is one. */
FTMR_FN bool ftmr_accept_message(ftmr_wire *wire)
{
    int found = 0, bytes = 0;
    MPI_Message message;
    MPI_Status about;
    int result = MPI_Improbe(MPI_ANY_SOURCE, wire->tag, wire->comm, &found, &message, &about);
    if (result != MPI_SUCCESS || !found)
        return false;
    int peer = about.MPI_SOURCE;
    ftmr_wire_find_dead(wire);
    if (ftmr_is_dead(wire, peer))
        return true;
    MPI_Get_count(&about, MPI_BYTE, &bytes);
    ftmr_queue *receiving = &wire->links[peer].receiving;
    bool listed = receiving->first != NULL;
    ftmr_transfer *next =
        ftmr_queue_piece(wire->store, receiving, ftmr_piece_new(wire->store, (size_t)bytes));
    next->peer = peer;
    wire->receiving_bytes += next->bytes = (size_t)bytes;
    wire->moved = true;
    ftmr_went_well(wire, peer,
                   MPI_Imrecv(next->piece->block.data, bytes, MPI_BYTE, &message, &next->request));
    if (!listed && ftmr_pump_receives(wire, peer))
        FTMR_PUSH(wire->store->status, wire->receiving_from, peer);
    return true;
}

/* ---- The whole */

/* Returns whether anything moved. */
FTMR_FN bool ftmr_wire_pump(ftmr_wire *wire)
{
    wire->moved = false;
    if (wire->ranks == 1)
        return false;
    ftmr_fill_window(wire);
    do
        ftmr_pump_each(wire, &wire->sending_to, ftmr_pump_sends);
    while (ftmr_fill_window(wire));
    /* A probe that finds nothing is what makes MPI look for more, so it takes two to be sure. */
    for (int misses = 0; misses < 2 && wire->receiving_bytes < FTMR_WINDOW_BYTES;)
        misses = ftmr_accept_message(wire) ? 0 : misses + 1;
    ftmr_wire_find_dead(wire);
    ftmr_pump_each(wire, &wire->receiving_from, ftmr_pump_receives);
    return wire->moved;
}

/* Once all that was sent in a round has arrived. */
FTMR_FN void ftmr_wire_turn(ftmr_wire *wire)
{
    assert(!wire->unsent_bytes && !wire->inbox.first);
    wire->tag = !wire->tag;
    for (int peer = 0; peer < wire->ranks; peer++)
        wire->links[peer].used = false;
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
    wire->last_served = (uint32_t)wire->rank;
    wire->links = FTMR_NEW(store->status, ftmr_link, wire->ranks);
}

FTMR_FN void ftmr_wire_close(ftmr_wire *wire)
{
    for (int peer = 0; peer < wire->ranks; peer++) { /* Only the dead can have left anything. */
        ftmr_abandon_transfers(wire, &wire->links[peer].receiving);
        ftmr_release(wire->store, wire->links[peer].large);
    }
    if (!wire->abandoned.first && !wire->acknowledged) /* Abandoned requests still refer to it. */
        MPI_Comm_free(&wire->comm);
    for (ftmr_transfer *transfer; (transfer = ftmr_dequeue(&wire->abandoned)); free(transfer)) {
        if (transfer->piece->block.slab)
            transfer->piece->block.slab->stays_mapped = true;
        if (!--transfer->piece->holders)
            free(transfer->piece);
    }
    void *lists[] = {wire->links, wire->backlog.at, wire->sending_to.at, wire->receiving_from.at,
                     wire->dead.at};
    FTMR_FREE_ALL(lists);
}

#endif
