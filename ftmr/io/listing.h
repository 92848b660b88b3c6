/* The files behind some input paths, in a fixed order, laid end to end so that they can be split.
 */
#ifndef FTMR_IO_LISTING_H
#define FTMR_IO_LISTING_H

#include "../base/hash.h"
#include "success.h"

enum {
    FTMR_MOST_FILES = 10000000,
    FTMR_MOST_DEPTH = 64,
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

typedef struct {
    ftmr_status *status;
    ftmr_bytes files;
    size_t count, skipped;
    uint64_t stamp;
    uint64_t above[FTMR_MOST_DEPTH], above_devices[FTMR_MOST_DEPTH];
} ftmr_walk;

/* NOLINTNEXTLINE(misc-no-recursion) */
FTMR_FN bool ftmr_walk_path(ftmr_walk *walk, const char *path, size_t depth)
{
    ftmr_status *status = walk->status;
    ftmr_file_info info;
    if (!ftmr_stat_path(path, &info))
        return ftmr_file_error(status, "read input", path);
    if (info.is_file) {
        ftmr_pack_text(status, &walk->files, path);
        ftmr_pack_number(status, &walk->files, info.size);
        ftmr_pack_number(status, &walk->files, info.modified);
        walk->stamp = ftmr_mix(walk->stamp + info.changed_seconds, info.changed_nanoseconds);
        return true;
    }
    if (!info.is_directory)
        return FTMR_ERROR(status,
                          "input %s is a pipe, socket or device, which cannot be read again "
                          "after a failure; save it to a file first",
                          path);
    for (size_t i = 0; i < depth; i++)
        if (walk->above[i] == info.inode && walk->above_devices[i] == info.device)
            return FTMR_ERROR(status, "input %s is a link to a directory above it", path);
    if (depth == FTMR_MOST_DEPTH)
        return FTMR_ERROR(status, "input %s is over %d directories deep", path, FTMR_MOST_DEPTH);
    walk->above[depth] = info.inode;
    walk->above_devices[depth] = info.device;

    ftmr_names names = FTMR_ZERO;
    bool good = ftmr_list_directory(status, path, "", &names) ||
                ftmr_file_error(status, "read input", path);
    if (good && (walk->count += names.count) > FTMR_MOST_FILES) /* Before each is looked at. */
        good = FTMR_ERROR(status, "more than the limit of %d files and directories, at %s",
                          FTMR_MOST_FILES, path);
    FTMR_EACH (name, names) {
        ftmr_path child = ftmr_path_of("%s/%s", path, *name);
        bool hidden = **name == '.' || **name == '_';
        walk->skipped += hidden;
        if (good && !strcmp(*name, "_SUCCESS") && ftmr_has_lost_parts(status, path))
            good = FTMR_ERROR(status,
                              "input %s is an ftmr output with parts missing or changed in size, "
                              "by its _SUCCESS file",
                              path);
        good = good && (hidden || ftmr_walk_path(walk, child.text, depth + 1));
    }
    ftmr_names_free(&names);
    return good;
}

/* Adds one input path and its files to `packed`, and returns their fingerprint and stamp. */
FTMR_FN ftmr_root ftmr_list_input(ftmr_status *status, const char *path, ftmr_bytes *packed)
{
    ftmr_walk walk = FTMR_ZERO;
    ftmr_path absolute;
    walk.status = status;
    /* Only a path that names nothing in the file system, such as a shell's pipe, stays as it is. */
    if (!ftmr_real_path(path, absolute.text))
        absolute = ftmr_path_of("%s", path);
    ftmr_walk_path(&walk, absolute.text, 0);
    if (!walk.files.count && walk.skipped)
        ftmr_end_with(status, FTMR_FAILED,
                      "input %s has only names that start with . or _, which are skipped; give "
                      "such files by name",
                      path);
    ftmr_root root = {NULL, NULL, ftmr_fingerprint(0, walk.files.at, walk.files.count), walk.stamp};
    ftmr_pack_text(status, packed, path);
    ftmr_pack_text(status, packed, absolute.text);
    ftmr_pack_number(status, packed, root.fingerprint);
    ftmr_pack_bytes(status, packed, walk.files.at, walk.files.count);
    free(walk.files.at);
    return root;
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
