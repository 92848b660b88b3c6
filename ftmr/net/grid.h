/* A two-level grid, by which small pieces for many ranks travel in few messages.
 *
 * A piece for the rank d places on goes first d % width places, and then the rest, in a parcel with
 * all others that go the same way. So a rank talks to about 2 sqrt(ranks) others. Among them are
 * those 1, 2, 4, ... places on, which it talks to anyway. */
#ifndef FTMR_NET_GRID_H
#define FTMR_NET_GRID_H

#include "../base/pack.h"
#include "transport.h"

#define FTMR_PARCEL_BYTES (32 * FTMR_KIB)
enum { FTMR_MOST_RANKS_WITHOUT_GRID = 16 };

typedef struct {
    int peer;
    ftmr_bytes contents; /* For each piece: its destination, its frame and its payload. */
} ftmr_parcel;

typedef struct {
    ftmr_transport *transport;
    FTMR_LIST(ftmr_parcel) parcels; /* One for each way out. */
    ftmr_bits forwarders;           /* That this rank has relied on, in this round. */
    bool has_forwarded;             /* It has done so since this was last cleared. */
} ftmr_grid;

FTMR_FN size_t ftmr_grid_width(size_t ranks) { return (size_t)1 << (ftmr_log2_up(ranks) + 1) / 2; }

/* How many places on a rank is, among the living. */
FTMR_FN size_t ftmr_distance_to(const ftmr_transport *transport, int rank)
{
    const ftmr_ranks *living = &transport->living;
    size_t low = 0;
    for (size_t span = living->count; span > 1; span -= span / 2)
        low += living->at[low + span / 2] <= rank ? span / 2 : 0;
    return (low + living->count - transport->place) % living->count;
}

FTMR_FN void ftmr_send_parcel(ftmr_grid *grid, ftmr_parcel *parcel)
{
    if (parcel->contents.count)
        ftmr_send(grid->transport, parcel->peer,
                  ftmr_piece_of(grid->transport->pager, ftmr_frame_of(FTMR_FRAME_PARCEL, 0, 0, 0),
                                ftmr_view(&parcel->contents)));
    FTMR_LIST_FREE(parcel->contents);
}

FTMR_FN void ftmr_add_to_parcel(ftmr_grid *grid, size_t way, int peer, int destination,
                                const ftmr_frame *frame, const char *payload)
{
    ftmr_status *status = grid->transport->pager->status;
    const ftmr_parcel none = FTMR_ZERO;
    while (grid->parcels.count <= way)
        FTMR_PUSH(status, grid->parcels, none);
    ftmr_parcel *parcel = &grid->parcels.at[way];
    if (parcel->peer != peer) /* Deaths have moved the ranks' places. */
        ftmr_send_parcel(grid, parcel);
    parcel->peer = peer;
    ftmr_bytes_add(status, &parcel->contents, &destination, sizeof destination);
    ftmr_bytes_add(status, &parcel->contents, frame, sizeof *frame);
    ftmr_bytes_add(status, &parcel->contents, payload, frame->size);
    if (parcel->contents.count >= FTMR_PARCEL_BYTES)
        ftmr_send_parcel(grid, parcel);
}

/* It leaves with the next flush at the latest, and needs one more if `has_forwarded`. Pieces for
 * one rank stay in order. */
FTMR_FN void ftmr_grid_send(ftmr_grid *grid, int destination, ftmr_piece *piece)
{
    ftmr_transport *transport = grid->transport;
    size_t width = ftmr_grid_width(transport->living.count),
           distance = ftmr_distance_to(transport, destination);
    if (!distance || !ftmr_pin(transport->pager, piece)) {
        ftmr_transport_send(transport, transport->rank, piece);
        return;
    }
    int peer = distance % width ? ftmr_rank_at(transport, distance % width) : destination;
    ftmr_add_to_parcel(grid, distance % width ? distance % width : width + distance / width, peer,
                       destination, &piece->frame, ftmr_payload(piece));
    ftmr_unpin(transport->pager, piece);
    if (peer != destination) {
        ftmr_bits_add(transport->pager->status, &grid->forwarders, (uint32_t)peer);
        grid->has_forwarded = true;
    }
}

/* Takes the next piece for this rank off a parcel's contents, or returns NULL. Those for others go
 * on their way. */
FTMR_FN ftmr_piece *ftmr_unpack_parcel(ftmr_grid *grid, ftmr_str *contents)
{
    ftmr_transport *transport = grid->transport;
    const size_t width = ftmr_grid_width(transport->living.count);
    while (contents->size) {
        int destination;
        ftmr_frame frame;
        memcpy(&destination, ftmr_take(contents, sizeof destination).data, sizeof destination);
        memcpy(&frame, ftmr_take(contents, sizeof frame).data, sizeof frame);
        ftmr_str payload = ftmr_take(contents, frame.size);
        if (destination == transport->rank)
            return ftmr_piece_of(transport->pager, frame, payload);
        ftmr_add_to_parcel(grid, width + ftmr_distance_to(transport, destination) / width,
                           destination, destination, &frame, payload.data);
    }
    return NULL;
}

FTMR_FN void ftmr_grid_flush(ftmr_grid *grid)
{
    FTMR_EACH (parcel, grid->parcels)
        ftmr_send_parcel(grid, parcel);
}

/* Whether some of what this rank has sent in this round may have died on its way. */
FTMR_FN bool ftmr_has_lost_forwarder(const ftmr_grid *grid)
{
    FTMR_EACH_BIT (rank, &grid->forwarders)
        if (ftmr_is_dead(grid->transport, (int)rank))
            return true;
    return false;
}

/* At the end of a round. What is left is from ranks that have died. */
FTMR_FN void ftmr_grid_clear(ftmr_grid *grid)
{
    FTMR_EACH (parcel, grid->parcels)
        free(parcel->contents.at);
    FTMR_LIST_FREE(grid->parcels);
    FTMR_LIST_FREE(grid->forwarders);
}

#endif
