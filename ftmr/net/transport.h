/* All of ftmr's traffic: a link to each rank that it has talked to, and one inbox.
 *
 * Sending only queues; ftmr_transport_pump moves things along and never waits, and costs what is in
 * flight, not the number of ranks. A send is complete only once its peer is receiving it. Transfers
 * with a dead peer are abandoned with their buffers, since MPI may crash on their requests and may
 * still write to them. */
#ifndef FTMR_NET_TRANSPORT_H
#define FTMR_NET_TRANSPORT_H

#include "../../backends/interface.h"
#include "../base/bits.h"
#include "link.h"

#define FTMR_WINDOW_BYTES (4 * FTMR_MIB) /* In flight at once, each way. */
enum {
    FTMR_WINDOW_PEERS = 128,
    FTMR_WINDOW_MESSAGES = 512,
    FTMR_MOST_MILLISECONDS_TO_DEATH = 10000
};

typedef FTMR_LIST(int) ftmr_ranks;

typedef struct {
    const ftmr_backend *backend;
    MPI_Comm comm;
    int rank, ranks;
    int tag; /* Alternates with the rounds, so what a rank that is ahead sends stays with MPI. */
    ftmr_pager *pager;
    ftmr_link **links; /* NULL until it is used. */
    ftmr_ranks linked;
    ftmr_queue inbox;
    ftmr_flow outflow, inflow;

    ftmr_bits backlog;                   /* Peers whose mail waits for room in the window, */
    uint32_t backlog_count, last_served; /* which they get in turn. */
    ftmr_ranks sending_to, receiving_from;
    size_t unsent_bytes, sending_bytes, receiving_bytes;
    uint64_t sent_bytes;
    bool moved; /* A transfer has started, or a send has ended, in this pump. */

    ftmr_bits dead;                 /* As far as this rank knows. */
    uint32_t deaths, agreed_deaths; /* How many those are; and how many all ranks know of. */
    ftmr_ranks living;              /* As all have agreed, in order, */
    uint32_t place;                 /* with this rank here. */
    int acknowledged;               /* How many MPI has told of. */
    bool has_lost_mail;             /* In this round, a receive has been abandoned. */
    ftmr_queue abandoned;
} ftmr_transport;

FTMR_FN bool ftmr_is_dead(const ftmr_transport *transport, int rank)
{
    return ftmr_bits_has(&transport->dead, (uint32_t)rank);
}

FTMR_FN void ftmr_note_death(void *context, int rank)
{
    ftmr_transport *transport = (ftmr_transport *)context;
    transport->deaths += !ftmr_is_dead(transport, rank);
    ftmr_bits_add(transport->pager->status, &transport->dead, (uint32_t)rank);
}

FTMR_FN void ftmr_transport_find_dead(ftmr_transport *transport)
{
    if (transport->backend->find_dead)
        transport->backend->find_dead(transport->comm, &transport->acknowledged, ftmr_note_death,
                                      transport);
}

/* Of a death that is not agreed yet. */
FTMR_FN bool ftmr_knows_of_death(const ftmr_transport *transport)
{
    return transport->deaths != transport->agreed_deaths;
}

/* Once all ranks know of the same deaths. */
FTMR_FN void ftmr_list_living(ftmr_transport *transport)
{
    transport->agreed_deaths = transport->deaths;
    transport->living.count = 0;
    for (int rank = 0; rank < transport->ranks; rank++) {
        if (rank == transport->rank)
            transport->place = (uint32_t)transport->living.count;
        if (!ftmr_is_dead(transport, rank))
            FTMR_PUSH(transport->pager->status, transport->living, rank);
    }
}

/* The living rank so many places after this one, going round. */
FTMR_FN int ftmr_rank_at(const ftmr_transport *transport, size_t distance)
{
    return transport->living.at[(transport->place + distance) % transport->living.count];
}

FTMR_FN ftmr_link *ftmr_link_to(ftmr_transport *transport, int peer)
{
    FTMR_ASSERT(peer >= 0 && peer < transport->ranks);
    if (!transport->links[peer]) {
        transport->links[peer] = FTMR_NEW(transport->pager->status, ftmr_link, 1);
        transport->links[peer]->outflow = &transport->outflow;
        FTMR_PUSH(transport->pager->status, transport->linked, peer);
    }
    return transport->links[peer];
}

/* The caller keeps its hold on `piece`. */
FTMR_FN void ftmr_transport_send(ftmr_transport *transport, int peer, ftmr_piece *piece)
{
    ftmr_link *link = ftmr_link_to(transport, peer);
    if (peer == transport->rank)
        ftmr_queue_piece(transport->pager, &transport->inbox, ftmr_share(piece))->peer = peer;
    if (peer == transport->rank || ftmr_is_dead(transport, peer))
        return;
    transport->sent_bytes += ftmr_piece_bytes(piece);
    transport->unsent_bytes += ftmr_piece_bytes(piece);
    ftmr_link_put(transport->pager, link, piece);
    if (!link->has_mail) {
        ftmr_bits_add(transport->pager->status, &transport->backlog, (uint32_t)peer);
        transport->backlog_count++;
    }
    link->has_mail = true;
}

/* Takes over the hold on a message, which is NULL if there was no memory for it. */
FTMR_FN bool ftmr_send(ftmr_transport *transport, int peer, ftmr_piece *message)
{
    if (message)
        ftmr_transport_send(transport, peer, message);
    ftmr_release(transport->pager, message);
    return message != NULL;
}

/* Takes the next piece that has come, or returns NULL. */
FTMR_FN ftmr_piece *ftmr_transport_next(ftmr_transport *transport, int *peer)
{
    ftmr_transfer *transfer = ftmr_dequeue(&transport->inbox);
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
FTMR_FN bool ftmr_went_well(ftmr_transport *transport, int peer, bool succeeded)
{
    for (int waited = 0; !succeeded && !ftmr_is_dead(transport, peer); waited++) {
        if (waited == FTMR_MOST_MILLISECONDS_TO_DEATH)
            ftmr_die("a transfer with a living rank has failed");
        ftmr_sleep(1e-3);
        ftmr_net_progress(transport->comm);
        ftmr_transport_find_dead(transport);
    }
    return succeeded;
}

/* Takes the first transfer off a queue if it is complete. */
FTMR_FN ftmr_transfer *ftmr_finished_transfer(ftmr_transport *transport, int peer,
                                              ftmr_queue *queue, ftmr_flow *flow)
{
    bool complete = false;
    if (!queue->first || ftmr_is_dead(transport, peer))
        return NULL;
    MPI_Request *request = &queue->first->request;
    if (!ftmr_went_well(transport, peer, ftmr_net_test(*request, &complete)))
        return NULL;
    if (complete)
        ftmr_transport_find_dead(transport);
    if (!complete || ftmr_is_dead(transport, peer) ||
        !ftmr_went_well(transport, peer, ftmr_net_finish(request)))
        return NULL;
    ftmr_leave_flow(flow, queue->first);
    return ftmr_dequeue(queue);
}

/* Returns how many bytes were in flight. */
FTMR_FN size_t ftmr_abandon_transfers(ftmr_transport *transport, ftmr_queue *queue, ftmr_flow *flow)
{
    size_t bytes = 0;
    for (ftmr_transfer *transfer; (transfer = ftmr_dequeue(queue)); bytes += transfer->bytes) {
        ftmr_leave_flow(flow, transfer);
        ftmr_enqueue(&transport->abandoned, transfer);
    }
    return bytes;
}

/* Calls `pump` for each of `peers`, and drops those for which it says that nothing is left. */
FTMR_FN void ftmr_pump_each(ftmr_transport *transport, ftmr_ranks *peers,
                            bool (*pump)(ftmr_transport *, int))
{
    size_t kept = 0;
    FTMR_EACH (peer, *peers)
        if (pump(transport, *peer))
            peers->at[kept++] = *peer;
    peers->count = kept;
}

/* ---- Sending */

FTMR_FN void ftmr_drop_mail(ftmr_transport *transport, ftmr_link *link)
{
    for (ftmr_transfer *message; (message = ftmr_dequeue(&link->waiting)); free(message)) {
        transport->unsent_bytes -= message->bytes;
        ftmr_leave_flow(&transport->outflow, message);
        ftmr_release(transport->pager, message->piece);
    }
    size_t bytes = ftmr_abandon_transfers(transport, &link->sending, &transport->outflow);
    transport->sending_bytes -= bytes;
    transport->unsent_bytes -= bytes;
}

/* One message may always be in flight, so that a busy peer holds up no other. But MPI keeps the
 * start of each until that peer looks, so all its senders together get only so many. */
FTMR_FN bool ftmr_has_room_to_send(const ftmr_transport *transport, const ftmr_link *link)
{
    return !link->sends || (transport->sending_bytes < FTMR_WINDOW_BYTES &&
                            link->sends < 2 + FTMR_WINDOW_MESSAGES / transport->living.count);
}
FTMR_FN bool ftmr_start_sends(ftmr_transport *transport, int peer)
{
    ftmr_link *link = transport->links[peer];
    ftmr_close_envelope(transport->pager, link);
    while (link->waiting.first && !ftmr_is_dead(transport, peer) &&
           ftmr_has_room_to_send(transport, link)) {
        ftmr_transfer *next = ftmr_dequeue(&link->waiting);
        if (!ftmr_pin(transport->pager, next->piece))
            ftmr_die(transport->pager->status->message); /* A stream cannot go on past a hole. */
        ftmr_enqueue(&link->sending, next);
        link->sends++;
        transport->sending_bytes += next->bytes;
        transport->moved = true;
        ftmr_went_well(transport, peer,
                       ftmr_net_send(transport->comm, peer, transport->tag,
                                     next->piece->block.data + next->offset, next->bytes,
                                     &next->request));
    }
    if (ftmr_is_dead(transport, peer))
        ftmr_drop_mail(transport, link);
    return link->has_mail = link->sending.first != NULL;
}

FTMR_FN bool ftmr_pump_sends(ftmr_transport *transport, int peer)
{
    ftmr_link *link = transport->links[peer];
    for (ftmr_transfer *sent;
         (sent = ftmr_finished_transfer(transport, peer, &link->sending, &transport->outflow));) {
        link->sends--;
        transport->sending_bytes -= sent->bytes;
        transport->unsent_bytes -= sent->bytes;
        transport->moved = true;
        ftmr_unpin(transport->pager, sent->piece);
        ftmr_release(transport->pager, sent->piece);
        free(sent);
    }
    return ftmr_start_sends(transport, peer);
}

/* Going round from this rank, so that not all start on the same peer. Returns whether any got in.
 */
FTMR_FN bool ftmr_fill_window(ftmr_transport *transport)
{
    size_t before = transport->sending_to.count;
    for (; transport->backlog_count && transport->sending_to.count < FTMR_WINDOW_PEERS;
         transport->backlog_count--) {
        uint32_t peer = transport->last_served =
            ftmr_bits_next_around(&transport->backlog, transport->last_served + 1);
        ftmr_bits_remove(&transport->backlog, peer);
        FTMR_PUSH(transport->pager->status, transport->sending_to, (int)peer);
    }
    return transport->sending_to.count != before;
}

/* Lets what has been queued leave, without looking at anything else. */
FTMR_FN void ftmr_transport_push(ftmr_transport *transport)
{
    ftmr_fill_window(transport);
    ftmr_pump_each(transport, &transport->sending_to, ftmr_start_sends);
}

/* From now on, `outflow.before_cut` says how much of what has been sent so far is under way. */
FTMR_FN void ftmr_cut_sends(ftmr_transport *transport)
{
    FTMR_EACH (peer, transport->linked)
        if (transport->links[*peer]->has_mail)
            ftmr_close_envelope(transport->pager, transport->links[*peer]);
    ftmr_cut_flow(&transport->outflow);
}

/* ---- Receiving */

FTMR_FN bool ftmr_pump_receives(ftmr_transport *transport, int peer)
{
    ftmr_link *link = transport->links[peer];
    for (ftmr_transfer *came;
         (came = ftmr_finished_transfer(transport, peer, &link->receiving, &transport->inflow));) {
        transport->receiving_bytes -= came->bytes;
        ftmr_link_take(transport->pager, link, came, &transport->inbox);
    }
    if (ftmr_is_dead(transport, peer) && link->receiving.first) {
        transport->has_lost_mail = true;
        transport->receiving_bytes -=
            ftmr_abandon_transfers(transport, &link->receiving, &transport->inflow);
    }
    return link->receiving.first != NULL;
}

/* Starts to receive one message, if there is one. */
FTMR_FN bool ftmr_accept_message(ftmr_transport *transport)
{
    ftmr_probed probed;
    if (!ftmr_net_probe(transport->comm, transport->tag, &probed))
        return false;
    int peer = probed.peer, bytes = probed.bytes;
    ftmr_transport_find_dead(transport);
    if (ftmr_is_dead(transport, peer))
        return true;
    FTMR_ASSERT((size_t)bytes <= FTMR_MESSAGE_MOST_BYTES);
    ftmr_queue *receiving = &ftmr_link_to(transport, peer)->receiving;
    bool listed = receiving->first != NULL;
    ftmr_transfer *next = ftmr_queue_piece(transport->pager, receiving,
                                           ftmr_piece_new(transport->pager, (size_t)bytes));
    next->peer = peer;
    ftmr_enter_flow(&transport->inflow, next);
    transport->receiving_bytes += next->bytes = (size_t)bytes;
    transport->moved = true;
    ftmr_went_well(transport, peer,
                   ftmr_net_receive(&probed, next->piece->block.data, &next->request));
    if (!listed && ftmr_pump_receives(transport, peer))
        FTMR_PUSH(transport->pager->status, transport->receiving_from, peer);
    return true;
}

/* ---- The whole */

/* Returns whether anything moved. */
FTMR_FN bool ftmr_transport_pump(ftmr_transport *transport)
{
    transport->moved = false;
    if (transport->ranks == 1)
        return false;
    ftmr_transport_push(transport);
    /* A probe that finds nothing is what makes MPI look for more, so it takes two to be sure. */
    for (int misses = 0; misses < 2 && transport->receiving_bytes < FTMR_WINDOW_BYTES;)
        misses = ftmr_accept_message(transport) ? 1 : misses + 1;
    ftmr_transport_find_dead(transport);
    ftmr_pump_each(transport, &transport->receiving_from, ftmr_pump_receives);
    do
        ftmr_pump_each(transport, &transport->sending_to, ftmr_pump_sends);
    while (ftmr_fill_window(transport));
    return transport->moved;
}

/* Once all that was sent in a round has arrived. */
FTMR_FN void ftmr_transport_turn(ftmr_transport *transport)
{
    FTMR_ASSERT(!transport->unsent_bytes && !transport->outflow.messages &&
                !transport->inbox.first);
    ftmr_pump_each(transport, &transport->receiving_from,
                   ftmr_pump_receives); /* Lets go of the dead. */
    FTMR_ASSERT(!transport->receiving_bytes && !transport->inflow.messages);
    transport->tag = !transport->tag;
    transport->has_lost_mail = false;
}

/* Without a communicator, the transport is this rank alone, which is enough to report that. */
FTMR_FN void ftmr_transport_open(ftmr_transport *transport, ftmr_pager *pager,
                                 const ftmr_backend *backend, MPI_Comm given)
{
    transport->backend = backend;
    transport->pager = pager;
    if (!backend->join(pager->status, given, &transport->comm))
        ftmr_comm_duplicate(MPI_COMM_SELF, &transport->comm);
    transport->rank = ftmr_comm_rank(transport->comm);
    transport->ranks = ftmr_comm_size(transport->comm);
    transport->last_served = (uint32_t)transport->rank;
    transport->links = FTMR_NEW(pager->status, ftmr_link *, transport->ranks);
    ftmr_list_living(transport);
}

FTMR_FN void ftmr_transport_close(ftmr_transport *transport)
{
    FTMR_EACH (peer, transport->linked) {
        ftmr_release(transport->pager, transport->links[*peer]->large); /* Of one that died. */
        free(transport->links[*peer]);
    }
    if (!transport->abandoned.first &&
        !transport->acknowledged) /* Abandoned requests still refer to it. */
        ftmr_comm_free(&transport->comm);
    for (ftmr_transfer *transfer; (transfer = ftmr_dequeue(&transport->abandoned));
         free(transfer)) {
        if (transfer->piece->block.slab)
            transfer->piece->block.slab->stays_mapped = true;
        if (!--transfer->piece->holders)
            free(transfer->piece);
    }
    void *lists[] = {transport->links,      transport->linked.at,     transport->living.at,
                     transport->backlog.at, transport->sending_to.at, transport->receiving_from.at,
                     transport->dead.at};
    FTMR_FREE_ALL(lists);
}

#endif
