/* What ranks send each other, besides data: a struct for each kind, and the pair that packs and
 * unpacks it. Copies of partitions, which are also stored, are in store/copy.h.
 *
 * Packing gives NULL if there is no memory. What is unpacked may point into its piece. */
#ifndef FTMR_ROUND_MESSAGES_H
#define FTMR_ROUND_MESSAGES_H

#include "../job/lineage.h"
#include "../job/metrics.h"

/* Fields of a fixed size, and then any number of bytes. */
FTMR_FN ftmr_piece *ftmr_pack_message(ftmr_pager *pager, ftmr_frame_kind kind, const void *fields,
                                      size_t size, ftmr_str rest)
{
    ftmr_piece *piece = ftmr_piece_new(pager, FTMR_FRAME_BYTES + size + rest.size);
    if (!piece)
        return NULL;
    piece->frame.kind = kind;
    piece->frame.size = size + rest.size;
    memcpy(ftmr_payload(piece), fields, size);
    if (rest.size)
        memcpy(ftmr_payload(piece) + size, rest.data, rest.size);
    return ftmr_piece_seal(pager, piece);
}

FTMR_FN ftmr_str ftmr_unpack_message(const ftmr_piece *piece, ftmr_frame_kind kind, void *fields,
                                     size_t size)
{
    ftmr_str rest = ftmr_contents(piece);
    FTMR_ASSERT(piece->frame.kind == (uint32_t)kind && rest.size >= size);
    memcpy(fields, ftmr_take(&rest, size).data, size);
    return rest;
}

/* FTMR_FRAME_ENCLOSURES and FTMR_FRAME_ALL_OFFERED say all by their kind. */
FTMR_FN ftmr_piece *ftmr_pack_notice(ftmr_pager *pager, ftmr_frame_kind kind)
{
    return ftmr_pack_message(pager, kind, "", 0, ftmr_cstr(""));
}

/* ---- The receiver is to run a task in the sender's place. Its inputs have gone ahead. */

typedef struct {
    uint64_t task;
} ftmr_gift;

FTMR_FN ftmr_piece *ftmr_pack_gift(ftmr_pager *pager, ftmr_gift gift)
{
    return ftmr_pack_message(pager, FTMR_FRAME_GIFT, &gift, sizeof gift, ftmr_cstr(""));
}

FTMR_FN ftmr_gift ftmr_unpack_gift(const ftmr_piece *piece)
{
    ftmr_gift gift;
    ftmr_unpack_message(piece, FTMR_FRAME_GIFT, &gift, sizeof gift);
    return gift;
}

/* ---- The enclosed are a task's blocks for the sender's own partitions, to be kept in a log. */

typedef struct {
    uint64_t signature; /* Of the dataset. */
    uint32_t dataset, task;
    ftmr_range partitions;
} ftmr_backup;

FTMR_FN ftmr_piece *ftmr_pack_backup(ftmr_pager *pager, ftmr_backup backup)
{
    return ftmr_pack_message(pager, FTMR_FRAME_BACKUP, &backup, sizeof backup, ftmr_cstr(""));
}

FTMR_FN ftmr_backup ftmr_unpack_backup(const ftmr_piece *piece)
{
    ftmr_backup backup;
    ftmr_unpack_message(piece, FTMR_FRAME_BACKUP, &backup, sizeof backup);
    return backup;
}

/* ---- The statuses that a rank has heard so far in a wave, merged. */

typedef struct {
    uint64_t wave;
    uint64_t distance; /* To the receiver, among the living. */
    ftmr_str status;   /* As ftmr_pack_round_status gives it. */
} ftmr_status_relay;

FTMR_FN ftmr_piece *ftmr_pack_status_relay(ftmr_pager *pager, ftmr_status_relay relay)
{
    return ftmr_pack_message(pager, FTMR_FRAME_STATUS, &relay, offsetof(ftmr_status_relay, status),
                             relay.status);
}

FTMR_FN ftmr_status_relay ftmr_unpack_status_relay(const ftmr_piece *piece)
{
    ftmr_status_relay relay;
    relay.status =
        ftmr_unpack_message(piece, FTMR_FRAME_STATUS, &relay, offsetof(ftmr_status_relay, status));
    return relay;
}

/* ---- What a rank has done. To the leader, at the end. */

typedef struct {
    ftmr_counters counters;
    ftmr_str spans;
} ftmr_rank_metrics;

FTMR_FN ftmr_piece *ftmr_pack_rank_metrics(ftmr_pager *pager, ftmr_rank_metrics metrics)
{
    return ftmr_pack_message(pager, FTMR_FRAME_METRICS, &metrics,
                             offsetof(ftmr_rank_metrics, spans), metrics.spans);
}

FTMR_FN ftmr_rank_metrics ftmr_unpack_rank_metrics(const ftmr_piece *piece)
{
    ftmr_rank_metrics metrics;
    metrics.spans = ftmr_unpack_message(piece, FTMR_FRAME_METRICS, &metrics,
                                        offsetof(ftmr_rank_metrics, spans));
    return metrics;
}

#endif
