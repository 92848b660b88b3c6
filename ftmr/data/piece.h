/* Pieces: the unit in which data is held, spilled, sent and checkpointed.
 *
 * A piece is a frame header and its payload. It does not change once it is sealed, so everyone
 * who needs it shares one copy. While nobody has it pinned, it may be moved out to disk. */
#ifndef FTMR_DATA_PIECE_H
#define FTMR_DATA_PIECE_H

#include "../base/file.h"
#include "../base/hash.h"
#include "../base/pool.h"

/* The numbered ones are stored in checkpoints. The others are messages; see round/messages.h. */
typedef enum {
    FTMR_FRAME_RECORDS = 1, /* What one task emitted for one partition, or part of that. */
    FTMR_FRAME_GROUPS = 2,  /* Part of a run: a partition's keys in order, with their values. */
    FTMR_FRAME_COPY = 3,    /* Says what the pieces before it amount to; see store/copy.h. */
    FTMR_FRAME_JOURNAL = 4,
    FTMR_FRAME_PROGRESS = 5,
    FTMR_FRAME_SEAL = 6, /* Ends a file. */
    FTMR_FRAME_ENCLOSURES,
    FTMR_FRAME_COPY_TO_SAVE,
    FTMR_FRAME_BACKUP,
    FTMR_FRAME_GIFT,
    FTMR_FRAME_PARCEL,
    FTMR_FRAME_ALL_OFFERED,
    FTMR_FRAME_METRICS,
    FTMR_FRAME_STATUS
} ftmr_frame_kind;

typedef struct {
    uint32_t kind, dataset, task, partition;
    uint64_t size; /* Of the payload. */
    union {
        uint64_t first_order; /* Of the first key in part of a run. */
        uint64_t lane; /* Of a block, among its partition's. Part of a run has that as its task. */
        uint64_t signature;  /* Of a copy's dataset, or of the stage of a task's progress. */
        uint64_t layout;     /* Of the types of a saved dataset, in its first frame; */
        uint64_t sequence;   /* and its other frames are numbered. */
        uint64_t kept_bytes; /* Of the stages in a journal's earlier frames. */
    };
    ftmr_digest checksum;
} ftmr_frame;

#define FTMR_FRAME_BYTES sizeof(ftmr_frame)
#define FTMR_NOT_SPILLED UINT64_MAX

typedef struct ftmr_piece {
    ftmr_frame frame;
    ftmr_block block; /* The frame again, then the payload. No data while it is only on disk. */
    uint64_t spill_offset, spill_checksum; /* The latter is of the payload. */
    uint32_t holders, pins;
    struct ftmr_piece *older, *newer; /* Among the idle pieces. */
} ftmr_piece;

typedef FTMR_LIST(ftmr_piece *) ftmr_pieces;

/* Keeps pieces in memory up to its budget, and the others in a file. */
typedef struct {
    ftmr_status *status;
    ftmr_pool pool;
    size_t budget_bytes, pieces;
    ftmr_piece idle; /* Head of the ring of pieces in memory that nobody has pinned. */
    const char *spill_directory;
    int spill_file;
    uint64_t spill_end, spilled_bytes;
    FTMR_LIST(uint64_t) spill_holes[64]; /* Offsets of free extents, by log2 of their size. */
} ftmr_pager;

FTMR_FN void ftmr_pager_init(ftmr_pager *pager, ftmr_status *status)
{
    memset(pager, 0, sizeof *pager);
    pager->status = status;
    pager->budget_bytes = SIZE_MAX;
    pager->idle.older = pager->idle.newer = &pager->idle;
    pager->spill_file = -1;
}

FTMR_FN void ftmr_pager_free(ftmr_pager *pager)
{
    ftmr_pool_free(&pager->pool);
    for (size_t i = 0; i < 64; i++)
        free(pager->spill_holes[i].at);
    if (pager->spill_file >= 0)
        ftmr_close_file(pager->spill_file);
}

FTMR_HOT char *ftmr_payload(const ftmr_piece *piece)
{
    return piece->block.data + FTMR_FRAME_BYTES;
}
FTMR_HOT size_t ftmr_piece_bytes(const ftmr_piece *piece)
{
    return FTMR_FRAME_BYTES + piece->frame.size;
}
FTMR_HOT ftmr_str ftmr_contents(const ftmr_piece *piece)
{
    return ftmr_str_of(ftmr_payload(piece), piece->frame.size);
}

/* Covers the header too, so a piece cannot pass for another. */
FTMR_FN ftmr_digest ftmr_checksum(const ftmr_frame *frame, const char *payload)
{
    ftmr_digest digest = FTMR_ZERO;
    digest = ftmr_digest_add(digest, frame, offsetof(ftmr_frame, checksum));
    return ftmr_digest_add(digest, payload, frame->size);
}

FTMR_FN void ftmr_piece_unlink(ftmr_piece *piece)
{
    piece->older->newer = piece->newer;
    piece->newer->older = piece->older;
}

FTMR_FN bool ftmr_open_spill_file(ftmr_pager *pager)
{
    ftmr_path path = ftmr_path_of("%s/ftmr-spill-XXXXXX", pager->spill_directory);
    return ftmr_make_directories(pager->spill_directory, 0700) &&
           (pager->spill_file = ftmr_open_unnamed(path.text)) >= 0;
}

FTMR_FN bool ftmr_spill(ftmr_pager *pager, ftmr_piece *piece)
{
    size_t bytes = ftmr_piece_bytes(piece);
    unsigned order = ftmr_log2_up(bytes);
    uint64_t offset = pager->spill_end;
    if (pager->spill_holes[order].count)
        offset = pager->spill_holes[order].at[--pager->spill_holes[order].count];
    else
        pager->spill_end += (uint64_t)1 << order;
    if ((pager->spill_file < 0 && !ftmr_open_spill_file(pager)) ||
        !ftmr_write_at(pager->spill_file, piece->block.data, bytes, offset))
        return FTMR_ERROR(pager->status,
                          "cannot spill to %s: %s; set FTMR_LOCAL_DIR to a disk with room, or "
                          "raise FTMR_MEMORY",
                          pager->spill_directory, strerror(errno));
    piece->spill_offset = offset;
    piece->spill_checksum = ftmr_fingerprint(0, ftmr_payload(piece), piece->frame.size);
    pager->spilled_bytes += bytes;
    return true;
}

/* Reads back a spilled payload. If the disk has changed it, the reason is EBADMSG. */
FTMR_FN bool ftmr_read_spilled(int file, char *payload, size_t size, uint64_t offset,
                               uint64_t checksum)
{
    if (!ftmr_read_exactly(file, payload, size, offset + FTMR_FRAME_BYTES))
        return false;
    errno = EBADMSG;
    return ftmr_fingerprint(0, payload, size) == checksum;
}

/* Moves out the pieces that have been idle longest, until `bytes` more fit the budget. */
FTMR_FN void ftmr_make_room(ftmr_pager *pager, size_t bytes)
{
    bytes +=
        ftmr_min(pager->pieces * sizeof(ftmr_piece), pager->budget_bytes / 2); /* These stay. */
    while (pager->pool.used_bytes + bytes > pager->budget_bytes &&
           pager->idle.newer != &pager->idle && pager->status->code != FTMR_FAILED) {
        ftmr_piece *piece = pager->idle.newer;
        if (piece->spill_offset == FTMR_NOT_SPILLED && !ftmr_spill(pager, piece))
            return;
        ftmr_piece_unlink(piece);
        ftmr_pool_give(&pager->pool, &piece->block);
    }
}

/* A pinned piece with room for `capacity` bytes, its header included. NULL only if that is more
 * than a page and memory has run out. */
FTMR_FN ftmr_piece *ftmr_piece_new(ftmr_pager *pager, size_t capacity)
{
    ftmr_piece *piece = FTMR_NEW(pager->status, ftmr_piece, 1);
    ftmr_make_room(pager, capacity);
    if (!ftmr_pool_take(pager->status, &pager->pool, &piece->block, capacity)) {
        free(piece);
        return NULL;
    }
    piece->spill_offset = FTMR_NOT_SPILLED;
    piece->holders = piece->pins = 1;
    pager->pieces++;
    return piece;
}

/* Brings a piece into memory and keeps it there. False if it cannot be read back. */
FTMR_FN bool ftmr_pin(ftmr_pager *pager, ftmr_piece *piece)
{
    size_t bytes = ftmr_piece_bytes(piece);
    if (!piece->block.data) {
        ftmr_make_room(pager, bytes);
        if (!ftmr_pool_take(pager->status, &pager->pool, &piece->block, bytes))
            return false;
        memcpy(piece->block.data, &piece->frame, FTMR_FRAME_BYTES);
        if (!ftmr_read_spilled(pager->spill_file, ftmr_payload(piece), piece->frame.size,
                               piece->spill_offset, piece->spill_checksum)) {
            ftmr_end_with(pager->status, FTMR_FAILED, "cannot read back spilled data in %s: %s",
                          pager->spill_directory,
                          errno == EBADMSG ? "it is damaged" : strerror(errno));
            ftmr_pool_give(&pager->pool, &piece->block);
            return false;
        }
    } else if (!piece->pins) {
        ftmr_piece_unlink(piece);
    }
    piece->pins++;
    return true;
}

FTMR_FN void ftmr_unpin(ftmr_pager *pager, ftmr_piece *piece)
{
    FTMR_ASSERT(piece->pins && piece->block.data);
    if (--piece->pins)
        return;
    piece->newer = &pager->idle;
    piece->older = pager->idle.older;
    piece->older->newer = piece->newer->older = piece;
}

/* Ends the writing of a new piece, whose frame has been filled in, and unpins it. */
FTMR_FN ftmr_piece *ftmr_piece_seal(ftmr_pager *pager, ftmr_piece *piece)
{
    FTMR_ASSERT(ftmr_piece_bytes(piece) <= piece->block.capacity);
    memcpy(piece->block.data, &piece->frame, FTMR_FRAME_BYTES);
    ftmr_pool_fit(pager->status, &pager->pool, &piece->block, ftmr_piece_bytes(piece));
    ftmr_unpin(pager, piece);
    return piece;
}

FTMR_FN ftmr_frame ftmr_frame_of(ftmr_frame_kind kind, uint32_t dataset, uint32_t task,
                                 uint32_t partition)
{
    ftmr_frame frame = {(uint32_t)kind, dataset, task, partition, 0, {0}, {0, 0}};
    return frame;
}

/* A sealed copy of `payload`, or NULL as for ftmr_piece_new. */
FTMR_FN ftmr_piece *ftmr_piece_of(ftmr_pager *pager, ftmr_frame frame, ftmr_str payload)
{
    ftmr_piece *piece = ftmr_piece_new(pager, FTMR_FRAME_BYTES + payload.size);
    if (!piece)
        return NULL;
    piece->frame = frame;
    piece->frame.size = payload.size;
    if (payload.size)
        memcpy(ftmr_payload(piece), payload.data, payload.size);
    return ftmr_piece_seal(pager, piece);
}

FTMR_FN ftmr_piece *ftmr_share(ftmr_piece *piece)
{
    FTMR_ASSERT(piece->holders);
    piece->holders++;
    return piece;
}

FTMR_FN void ftmr_release(ftmr_pager *pager, ftmr_piece *piece)
{
    FTMR_ASSERT(!piece || piece->holders);
    if (!piece || --piece->holders)
        return;
    if (piece->block.data && !piece->pins)
        ftmr_piece_unlink(piece);
    if (piece->block.data)
        ftmr_pool_give(&pager->pool, &piece->block);
    if (piece->spill_offset != FTMR_NOT_SPILLED)
        FTMR_PUSH(pager->status, pager->spill_holes[ftmr_log2_up(ftmr_piece_bytes(piece))],
                  piece->spill_offset);
    pager->pieces--;
    free(piece);
}

FTMR_FN void ftmr_release_all(ftmr_pager *pager, ftmr_pieces *pieces)
{
    FTMR_EACH (piece, *pieces)
        ftmr_release(pager, *piece);
    FTMR_LIST_FREE(*pieces);
}

FTMR_FN size_t ftmr_total_bytes(const ftmr_pieces *pieces)
{
    size_t bytes = 0;
    FTMR_EACH (piece, *pieces)
        bytes += ftmr_piece_bytes(*piece);
    return bytes;
}

#endif
