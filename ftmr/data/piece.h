/* Pieces: the unit in which data is held, spilled, sent and checkpointed.
 *
 * A piece is a frame header and its payload. It does not change once it is sealed, so everyone
 * who needs it shares one copy. While nobody has it pinned, it may be moved out to disk. */
#ifndef FTMR_DATA_PIECE_H
#define FTMR_DATA_PIECE_H

#include "../base/file.h"
#include "../base/hash.h"
#include "../base/pool.h"

/* The values are stored in checkpoints. */
typedef enum {
    FTMR_FRAME_RECORDS = 1,   /* What one task emitted for one partition, or part of that. */
    FTMR_FRAME_GROUPS = 2,    /* Part of a run: a partition's keys in order, with their values. */
    FTMR_FRAME_PARTITION = 3, /* Says what the pieces before it amount to. */
    FTMR_FRAME_JOURNAL = 4,
    FTMR_FRAME_PROGRESS = 5,
    FTMR_FRAME_SEAL = 6, /* Ends a file. */
    FTMR_FRAME_CLAIM,
    FTMR_FRAME_REPORT,
    FTMR_FRAME_TO_SAVE, /* As FTMR_FRAME_PARTITION, for the rank that writes the checkpoint. */
    FTMR_FRAME_ALL_TO_SAVE,
    FTMR_FRAME_ACCOUNT,
    FTMR_FRAME_SAYINGS,
    FTMR_FRAME_FENCE, /* Nothing but sayings will follow in this round. */
    FTMR_FRAME_LAST   /* Nothing at all will. */
} ftmr_frame_kind;

typedef struct {
    uint32_t kind, dataset, task, partition;
    uint64_t size;  /* Of the payload. */
    uint64_t first; /* In a run, the order of the first key. */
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

typedef struct {
    ftmr_status *status;
    ftmr_pool pool;
    size_t budget_bytes;
    ftmr_piece idle; /* Head of the ring of pieces in memory that nobody has pinned. */
    const char *spill_directory;
    int spill_file;
    uint64_t spill_end, spilled_bytes;
    FTMR_LIST(uint64_t) spill_holes[64]; /* Offsets of free extents, by log2 of their size. */
} ftmr_store;

FTMR_FN void ftmr_store_init(ftmr_store *store, ftmr_status *status)
{
    memset(store, 0, sizeof *store);
    store->status = status;
    store->budget_bytes = SIZE_MAX;
    store->idle.older = store->idle.newer = &store->idle;
    store->spill_file = -1;
}

FTMR_FN void ftmr_store_free(ftmr_store *store)
{
    ftmr_pool_free(&store->pool);
    for (size_t i = 0; i < 64; i++)
        free(store->spill_holes[i].at);
    if (store->spill_file >= 0)
        close(store->spill_file);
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

/* The file has no name, so it cannot outlive the process. */
FTMR_FN bool ftmr_open_spill_file(ftmr_store *store)
{
    ftmr_path path = ftmr_path_of("%s/ftmr-spill-XXXXXX", store->spill_directory);
    if (!ftmr_make_directories(store->spill_directory, 0700))
        return false;
    store->spill_file = mkstemp(path.text);
    return store->spill_file >= 0 && unlink(path.text) == 0 &&
           fcntl(store->spill_file, F_SETFD, FD_CLOEXEC) == 0;
}

FTMR_FN bool ftmr_spill(ftmr_store *store, ftmr_piece *piece)
{
    size_t bytes = ftmr_piece_bytes(piece);
    unsigned order = ftmr_log2_up(bytes);
    uint64_t offset = store->spill_end;
    if (store->spill_holes[order].count)
        offset = store->spill_holes[order].at[--store->spill_holes[order].count];
    else
        store->spill_end += (uint64_t)1 << order;
    if ((store->spill_file < 0 && !ftmr_open_spill_file(store)) ||
        !ftmr_write_at(store->spill_file, piece->block.data, bytes, offset))
        return FTMR_ERROR(store->status,
                          "cannot spill to %s: %s; set FTMR_LOCAL_DIR to a disk with room, or "
                          "raise FTMR_MEMORY",
                          store->spill_directory, strerror(errno));
    piece->spill_offset = offset;
    piece->spill_checksum = ftmr_fingerprint(0, ftmr_payload(piece), piece->frame.size);
    store->spilled_bytes += bytes;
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
FTMR_FN void ftmr_make_room(ftmr_store *store, size_t bytes)
{
    while (store->pool.used_bytes + bytes > store->budget_bytes &&
           store->idle.newer != &store->idle && store->status->code != FTMR_FAILED) {
        ftmr_piece *piece = store->idle.newer;
        if (piece->spill_offset == FTMR_NOT_SPILLED && !ftmr_spill(store, piece))
            return;
        ftmr_piece_unlink(piece);
        ftmr_pool_give(&store->pool, &piece->block);
    }
}

/* A pinned piece with room for `capacity` bytes, its header included. NULL only if that is more
 * than a page and memory has run out. */
FTMR_FN ftmr_piece *ftmr_piece_new(ftmr_store *store, size_t capacity)
{
    ftmr_piece *piece = FTMR_NEW(store->status, ftmr_piece, 1);
    ftmr_make_room(store, capacity);
    if (!ftmr_pool_take(store->status, &store->pool, &piece->block, capacity)) {
        free(piece);
        return NULL;
    }
    piece->spill_offset = FTMR_NOT_SPILLED;
    piece->holders = piece->pins = 1;
    return piece;
}

/* Brings a piece into memory and keeps it there. False if it cannot be read back. */
FTMR_FN bool ftmr_pin(ftmr_store *store, ftmr_piece *piece)
{
    size_t bytes = ftmr_piece_bytes(piece);
    if (!piece->block.data) {
        ftmr_make_room(store, bytes);
        if (!ftmr_pool_take(store->status, &store->pool, &piece->block, bytes))
            return false;
        memcpy(piece->block.data, &piece->frame, FTMR_FRAME_BYTES);
        if (!ftmr_read_spilled(store->spill_file, ftmr_payload(piece), piece->frame.size,
                               piece->spill_offset, piece->spill_checksum)) {
            ftmr_end_with(store->status, FTMR_FAILED, "cannot read back spilled data in %s: %s",
                          store->spill_directory,
                          errno == EBADMSG ? "it is damaged" : strerror(errno));
            ftmr_pool_give(&store->pool, &piece->block);
            return false;
        }
    } else if (!piece->pins) {
        ftmr_piece_unlink(piece);
    }
    piece->pins++;
    return true;
}

FTMR_FN void ftmr_unpin(ftmr_store *store, ftmr_piece *piece)
{
    assert(piece->pins && piece->block.data);
    if (--piece->pins)
        return;
    piece->newer = &store->idle;
    piece->older = store->idle.older;
    piece->older->newer = piece->newer->older = piece;
}

/* Ends the writing of a new piece, whose frame has been filled in, and unpins it. */
FTMR_FN ftmr_piece *ftmr_piece_seal(ftmr_store *store, ftmr_piece *piece)
{
    assert(ftmr_piece_bytes(piece) <= piece->block.capacity);
    memcpy(piece->block.data, &piece->frame, FTMR_FRAME_BYTES);
    ftmr_pool_fit(store->status, &store->pool, &piece->block, ftmr_piece_bytes(piece));
    ftmr_unpin(store, piece);
    return piece;
}

FTMR_FN ftmr_frame ftmr_frame_of(ftmr_frame_kind kind, uint32_t dataset, uint32_t task,
                                 uint32_t partition)
{
    ftmr_frame frame = {(uint32_t)kind, dataset, task, partition, 0, 0, {0, 0}};
    return frame;
}

/* A sealed copy of `payload`, or NULL as for ftmr_piece_new. */
FTMR_FN ftmr_piece *ftmr_piece_of(ftmr_store *store, ftmr_frame frame, ftmr_str payload)
{
    ftmr_piece *piece = ftmr_piece_new(store, FTMR_FRAME_BYTES + payload.size);
    if (!piece)
        return NULL;
    piece->frame = frame;
    piece->frame.size = payload.size;
    if (payload.size)
        memcpy(ftmr_payload(piece), payload.data, payload.size);
    return ftmr_piece_seal(store, piece);
}

FTMR_FN ftmr_piece *ftmr_share(ftmr_piece *piece)
{
    piece->holders++;
    return piece;
}

FTMR_FN void ftmr_release(ftmr_store *store, ftmr_piece *piece)
{
    if (!piece || --piece->holders)
        return;
    if (piece->block.data && !piece->pins)
        ftmr_piece_unlink(piece);
    if (piece->block.data)
        ftmr_pool_give(&store->pool, &piece->block);
    if (piece->spill_offset != FTMR_NOT_SPILLED)
        FTMR_PUSH(store->status, store->spill_holes[ftmr_log2_up(ftmr_piece_bytes(piece))],
                  piece->spill_offset);
    free(piece);
}

FTMR_FN void ftmr_release_all(ftmr_store *store, ftmr_pieces *pieces)
{
    FTMR_EACH (piece, *pieces)
        ftmr_release(store, *piece);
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
