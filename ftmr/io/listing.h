/* The files behind some input paths, in a fixed order, laid end to end so that they can be split.
 */
#ifndef FTMR_IO_LISTING_H
#define FTMR_IO_LISTING_H

#include "../base/hash.h"
#include "walk.h"

enum {
    FTMR_FILE_WEIGHT_BYTES = 1024 /* What opening a file costs, so that small ones spread out. */
};

typedef struct {
    const char *path;
    uint64_t size, modified;
    uint64_t start;      /* In the files laid end to end. */
    const char *literal; /* Its contents, if it is text from the program and not on disk. */
} ftmr_file;

typedef struct {
    const char *given, *path; /* As the caller wrote it, and resolved. */
    uint64_t fingerprint;     /* Of the names, sizes and times of its files. */
    uint64_t stamp; /* Of when they were last touched in any way, which no program can set back. */
} ftmr_root;

typedef struct {
    ftmr_bytes packed; /* Holds the paths. */
    FTMR_LIST(ftmr_file) files;
    FTMR_LIST(ftmr_root) roots;
    uint64_t bytes, span;
} ftmr_listing;

/* Of its contents. */
FTMR_FN uint64_t ftmr_fingerprint_file(ftmr_status *status, const char *path)
{
    char bytes[65536];
    uint64_t fingerprint = 1, offset = 0;
    int file = ftmr_open_file(path, O_RDONLY, 0);
    ssize_t got = -1;
    for (; file >= 0 && (got = ftmr_read_at(file, bytes, sizeof bytes, offset)) > 0;
         offset += (uint64_t)got)
        fingerprint = ftmr_fingerprint(fingerprint, bytes, (size_t)got);
    if (got < 0)
        ftmr_file_error(status, "read", path);
    if (file >= 0)
        ftmr_close_file(file);
    return got < 0 ? 0 : fingerprint;
}

/* Adds the roots of a finished walk, and their files, to `packed`; and their stamps to `stamps`. */
FTMR_FN void ftmr_pack_listing(ftmr_status *status, const ftmr_walk *walk, ftmr_bytes *packed,
                               ftmr_bytes *stamps)
{
    ftmr_str rest = ftmr_view(&walk->items);
    for (ftmr_walk_item item = ftmr_take_walk_item(&rest); item.kind == FTMR_WALK_ROOT;) {
        const ftmr_walk_item root = item;
        ftmr_bytes files = FTMR_ZERO;
        uint64_t stamp = 0;
        bool skips = false;
        while ((item = ftmr_take_walk_item(&rest)).kind > FTMR_WALK_ROOT) {
            skips |= item.kind == FTMR_WALK_SKIPPED;
            if (item.kind != FTMR_WALK_FILE)
                continue;
            ftmr_pack_text(status, &files, item.path);
            ftmr_pack_number(status, &files, ftmr_unpack_number(&item.facts));
            ftmr_pack_number(status, &files, ftmr_unpack_number(&item.facts));
            stamp += ftmr_unpack_number(&item.facts);
            stamp = ftmr_mix(stamp, ftmr_unpack_number(&item.facts));
        }
        if (!files.count && skips)
            ftmr_end_with(status, FTMR_FAILED,
                          "input %s has only names that start with . or _, which are skipped; give "
                          "such files by name",
                          root.facts.data);
        ftmr_pack_text(status, packed, root.facts.data);
        ftmr_pack_text(status, packed, root.path);
        ftmr_pack_number(status, packed, ftmr_fingerprint(0, files.at, files.count));
        ftmr_pack_bytes(status, packed, files.at, files.count);
        ftmr_pack_number(status, stamps, stamp);
        free(files.at);
    }
}

/* Fills in a listing from its `packed`, which leaves out the stamps. */
FTMR_FN void ftmr_listing_unpack(ftmr_status *status, ftmr_listing *listing)
{
    for (ftmr_str packed = ftmr_view(&listing->packed); packed.size;) {
        ftmr_root root = FTMR_ZERO;
        root.given = ftmr_unpack_text(&packed);
        root.path = ftmr_unpack_text(&packed);
        root.fingerprint = ftmr_unpack_number(&packed);
        FTMR_PUSH(status, listing->roots, root);
        for (ftmr_str files = ftmr_unpack_bytes(&packed); files.size;) {
            ftmr_file file = FTMR_ZERO;
            file.path = ftmr_unpack_text(&files);
            file.size = ftmr_unpack_number(&files);
            file.modified = ftmr_unpack_number(&files);
            file.start = listing->span;
            listing->bytes += file.size;
            listing->span += file.size + FTMR_FILE_WEIGHT_BYTES;
            FTMR_PUSH(status, listing->files, file);
        }
    }
}

/* Frees the walk. */
FTMR_FN void ftmr_list_walk(ftmr_status *status, ftmr_walk *walk, ftmr_listing *listing)
{
    ftmr_bytes stamps = FTMR_ZERO;
    if (!status->code)
        ftmr_pack_listing(status, walk, &listing->packed, &stamps);
    FTMR_LIST_FREE(walk->items);
    ftmr_listing_unpack(status, listing);
    ftmr_str rest = ftmr_view(&stamps);
    FTMR_EACH (root, listing->roots)
        root->stamp = ftmr_unpack_number(&rest);
    free(stamps.at);
}

/* The file at `offset` in the span, or the one before it. There must be one. */
FTMR_FN const ftmr_file *ftmr_file_at(const ftmr_listing *listing, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = listing->files.count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(listing->files.at[middle].start <= offset ? &low : &high) = middle;
    }
    return &listing->files.at[low];
}

FTMR_FN void ftmr_listing_free(ftmr_listing *listing)
{
    free(listing->packed.at);
    free(listing->files.at);
    free(listing->roots.at);
}

#endif
