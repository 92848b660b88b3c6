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

/* FTMR_FRAME_ALL_OFFERED and FTMR_FRAME_LAST say all by their kind. */
FTMR_FN ftmr_piece *ftmr_pack_notice(ftmr_pager *pager, ftmr_frame_kind kind)
{
    return ftmr_pack_message(pager, kind, "", 0, ftmr_cstr(""));
}

/* ---- A rank starts on a task that another might take. To all. */

typedef struct {
    uint64_t signature; /* Of the sender's calls so far. */
    uint64_t task;
} ftmr_claim;

FTMR_FN ftmr_piece *ftmr_pack_claim(ftmr_pager *pager, ftmr_claim claim)
{
    return ftmr_pack_message(pager, FTMR_FRAME_CLAIM, &claim, sizeof claim, ftmr_cstr(""));
}

FTMR_FN ftmr_claim ftmr_unpack_claim(const ftmr_piece *piece)
{
    ftmr_claim claim;
    ftmr_unpack_message(piece, FTMR_FRAME_CLAIM, &claim, sizeof claim);
    return claim;
}

/* ---- A rank has run a task. To all, after the blocks that each is to hold. */

typedef struct {
    uint64_t signature;
    ftmr_digest digest;
    ftmr_mark mark;
    double seconds;
    uint32_t task;
    uint16_t holders; /* Bit i is set if each partition's i-th holder was sent its blocks. */
    bool abstains;    /* The rank lacked what the task needs. */
    bool failed;      /* The task raised an error, which may be outvoted like any result. */
    ftmr_str result;  /* Packed; or the error's message. */
} ftmr_report;

FTMR_FN ftmr_piece *ftmr_pack_report(ftmr_pager *pager, ftmr_report report)
{
    return ftmr_pack_message(pager, FTMR_FRAME_REPORT, &report, offsetof(ftmr_report, result),
                             report.result);
}

FTMR_FN ftmr_report ftmr_unpack_report(const ftmr_piece *piece)
{
    ftmr_report report;
    report.result =
        ftmr_unpack_message(piece, FTMR_FRAME_REPORT, &report, offsetof(ftmr_report, result));
    return report;
}

/* ---- Nothing but statuses will follow on this link, in this round. */

typedef struct {
    uint64_t signature; /* A peer in another stage must stop waiting for the sender's tasks. */
} ftmr_fence;

FTMR_FN ftmr_piece *ftmr_pack_fence(ftmr_pager *pager, ftmr_fence fence)
{
    return ftmr_pack_message(pager, FTMR_FRAME_FENCE, &fence, sizeof fence, ftmr_cstr(""));
}

FTMR_FN ftmr_fence ftmr_unpack_fence(const ftmr_piece *piece)
{
    ftmr_fence fence;
    ftmr_unpack_message(piece, FTMR_FRAME_FENCE, &fence, sizeof fence);
    return fence;
}

/* ---- The statuses that a rank has heard so far, merged. */

typedef struct {
    uint64_t distance; /* To the receiver, among the living; 0 for an alarm, which goes to all. */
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
