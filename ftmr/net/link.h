/* The ordered stream of pieces between two ranks, as messages: small pieces share one, and large
 * ones are cut into several. There is no MPI call here. */
#ifndef FTMR_NET_LINK_H
#define FTMR_NET_LINK_H

#include "../data/piece.h"
#include "../platform/network.h"

#define FTMR_MESSAGE_MOST_BYTES FTMR_PAGE_BYTES
#define FTMR_ENVELOPE_BYTES (16 * FTMR_KIB)

/* A message, or in an inbox a whole piece. It has one hold on the piece. */
typedef struct ftmr_transfer {
    struct ftmr_transfer *next;
    ftmr_piece *piece;
    size_t offset, bytes;
    int peer;
    uint32_t cuts; /* How many its flow had had. */
    MPI_Request request;
} ftmr_transfer;

typedef struct {
    ftmr_transfer *first, *last;
} ftmr_queue;

/* Counts the messages that are under way in one direction, and those of them that were at the last
 * cut. */
typedef struct {
    uint32_t cuts;
    size_t messages, before_cut;
} ftmr_flow;

typedef struct {
    ftmr_flow *outflow;
    ftmr_bytes envelope; /* Small frames, gathered to go as one message. */
    ftmr_queue waiting, sending, receiving;
    size_t sends;       /* In flight. */
    ftmr_piece *large;  /* Being put together, */
    size_t large_bytes; /* with this much to come. */

    bool has_mail; /* Something has yet to leave. */

    bool encloses, is_damaged; /* Pieces are coming that a message will explain; see round.h. */
    ftmr_pieces enclosed;
} ftmr_link;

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

FTMR_FN ftmr_transfer *ftmr_queue_piece(ftmr_pager *pager, ftmr_queue *queue, ftmr_piece *piece)
{
    ftmr_transfer *transfer = FTMR_NEW(pager->status, ftmr_transfer, 1);
    transfer->piece = piece;
    ftmr_enqueue(queue, transfer);
    return transfer;
}

FTMR_FN void ftmr_enter_flow(ftmr_flow *flow, ftmr_transfer *message)
{
    message->cuts = flow->cuts;
    flow->messages++;
}

FTMR_FN void ftmr_leave_flow(ftmr_flow *flow, const ftmr_transfer *message)
{
    flow->messages--;
    flow->before_cut -= message->cuts != flow->cuts;
}

FTMR_FN void ftmr_cut_flow(ftmr_flow *flow)
{
    flow->cuts++;
    flow->before_cut = flow->messages;
}

/* ---- From pieces to messages */

/* Takes over a hold. */
FTMR_FN void ftmr_queue_message(ftmr_pager *pager, ftmr_link *link, ftmr_piece *piece,
                                size_t offset, size_t bytes)
{
    ftmr_transfer *message = ftmr_queue_piece(pager, &link->waiting, piece);
    message->offset = offset;
    message->bytes = bytes;
    ftmr_enter_flow(link->outflow, message);
}

FTMR_FN void ftmr_close_envelope(ftmr_pager *pager, ftmr_link *link)
{
    size_t bytes = link->envelope.count;
    if (!bytes)
        return;
    ftmr_piece *piece =
        ftmr_piece_new(pager, bytes); /* It stays pinned: it is not worth spilling. */
    memcpy(piece->block.data, link->envelope.at, bytes);
    piece->frame.size = bytes - FTMR_FRAME_BYTES;
    ftmr_queue_message(pager, link, piece, 0, bytes);
    FTMR_LIST_FREE(link->envelope);
}

/* The caller keeps its hold on `piece`. */
FTMR_FN void ftmr_link_put(ftmr_pager *pager, ftmr_link *link, ftmr_piece *piece)
{
    size_t bytes = ftmr_piece_bytes(piece);
    bool small = bytes <= FTMR_ENVELOPE_BYTES / 4 && piece->block.data;
    if (small)
        ftmr_pin(pager, piece); /* Or closing the envelope might spill it. */
    if (!small || link->envelope.count + bytes > FTMR_ENVELOPE_BYTES)
        ftmr_close_envelope(pager, link);
    if (small) {
        ftmr_bytes_add(pager->status, &link->envelope, piece->block.data, bytes);
        ftmr_unpin(pager, piece);
    }
    for (size_t offset = 0; !small && offset < bytes; offset += FTMR_MESSAGE_MOST_BYTES)
        ftmr_queue_message(pager, link, ftmr_share(piece), offset,
                           ftmr_min(bytes - offset, FTMR_MESSAGE_MOST_BYTES));
}

/* ---- From messages to pieces */

FTMR_FN void ftmr_start_large_piece(ftmr_pager *pager, ftmr_link *link, ftmr_frame frame)
{
    link->large_bytes = FTMR_FRAME_BYTES + frame.size;
    if ((link->large = ftmr_piece_new(pager, link->large_bytes)))
        link->large->frame = frame;
    else if (frame.kind == FTMR_FRAME_STATUS) /* The round could not end without it. */
        ftmr_die(pager->status->message);
}

/* Returns the large piece once `message` has completed it. If there was no memory for it, the job
 * has failed, and its messages are only counted. */
FTMR_FN ftmr_piece *ftmr_assemble(ftmr_pager *pager, ftmr_link *link, ftmr_str message)
{
    ftmr_piece *large = link->large;
    FTMR_ASSERT(message.size <= link->large_bytes);
    if (large)
        memcpy(large->block.data + ftmr_piece_bytes(large) - link->large_bytes, message.data,
               message.size);
    link->large_bytes -= message.size;
    if (!large || link->large_bytes)
        return NULL;
    link->large = NULL;
    return ftmr_piece_seal(pager, large);
}

/* Takes over a message that has come, and puts the pieces that it completes in the inbox. */
FTMR_FN void ftmr_link_take(ftmr_pager *pager, ftmr_link *link, ftmr_transfer *came,
                            ftmr_queue *inbox)
{
    ftmr_str message = ftmr_str_of(came->piece->block.data, came->bytes);
    while (message.size && !link->large_bytes) {
        ftmr_frame frame;
        FTMR_ASSERT(message.size >= sizeof frame);
        memcpy(&frame, message.data, sizeof frame);
        FTMR_ASSERT(frame.kind && frame.kind <= FTMR_FRAME_STATUS);
        if (FTMR_FRAME_BYTES + frame.size == came->bytes) { /* The whole message needs no copy. */
            came->piece->frame = frame;
            ftmr_piece_seal(pager, came->piece);
            ftmr_enqueue(inbox, came);
            return;
        }
        if (FTMR_FRAME_BYTES + frame.size > message.size) {
            ftmr_start_large_piece(pager, link, frame);
        } else {
            ftmr_take(&message, FTMR_FRAME_BYTES);
            ftmr_piece *piece = ftmr_piece_of(pager, frame, ftmr_take(&message, frame.size));
            ftmr_queue_piece(pager, inbox, piece)->peer = came->peer;
        }
    }
    ftmr_piece *large = message.size ? ftmr_assemble(pager, link, message) : NULL;
    if (large)
        ftmr_queue_piece(pager, inbox, large)->peer = came->peer;
    ftmr_release(pager, came->piece);
    free(came);
}

#endif
