/* Finding the files under some paths, in steps that ranks can share.
 *
 * A walk is a list of items in their final order. In a step, each open item is looked at: a name
 * turns out to be a file or a directory, and a directory gives its names. A directory is counted a
 * step before it is read, so too many files are refused before any is looked at. */
#ifndef FTMR_IO_WALK_H
#define FTMR_IO_WALK_H

#include "heartbeat.h"
#include "success.h"

enum { FTMR_MOST_FILES = 10000000, FTMR_MOST_DEPTH = 64, FTMR_MOST_NAMES_ALONE = 256 };

typedef enum {
    FTMR_WALK_END,
    FTMR_WALK_ROOT, /* Its facts are its path as it was given. */
    FTMR_WALK_FILE, /* Size, time, and the two halves of when it was last touched. */
    FTMR_WALK_SKIPPED,
    FTMR_WALK_NAME, /* These two are open. */
    FTMR_WALK_DIRECTORY
} ftmr_walk_kind;

typedef struct {
    uint64_t kind, depth;
    const char *path;
    ftmr_str facts;
} ftmr_walk_item;

typedef struct {
    ftmr_bytes items;
    size_t open;
} ftmr_walk;

FTMR_FN void ftmr_add_walk_item(ftmr_status *status, ftmr_walk *walk, ftmr_walk_item item)
{
    ftmr_pack_number(status, &walk->items, item.depth << 3 | item.kind);
    ftmr_pack_text(status, &walk->items, item.path);
    ftmr_pack_bytes(status, &walk->items, item.facts.data, item.facts.size);
    walk->open += item.kind >= FTMR_WALK_NAME;
}

FTMR_FN ftmr_walk_item ftmr_take_walk_item(ftmr_str *items)
{
    const uint64_t both = ftmr_unpack_number(items);
    ftmr_walk_item item = {both & 7, both >> 3, ftmr_unpack_text(items), {NULL, 0}};
    item.facts = ftmr_unpack_bytes(items);
    return item;
}

FTMR_FN void ftmr_add_root(ftmr_status *status, ftmr_walk *walk, const char *path)
{
    ftmr_path absolute;
    /* Only a path that names nothing in the file system, such as a shell's pipe, stays as it is. */
    if (!ftmr_real_path(path, absolute.text))
        absolute = ftmr_path_of("%s", path);
    ftmr_walk_item root = {FTMR_WALK_ROOT, 0, absolute.text, ftmr_str_of(path, strlen(path) + 1)};
    ftmr_add_walk_item(status, walk, root);
    root.kind = FTMR_WALK_NAME;
    ftmr_add_walk_item(status, walk, root);
}

/* ---- Looking at an item */

FTMR_FN bool ftmr_links_to_above(ftmr_walk_item item, const ftmr_file_info *info)
{
    ftmr_file_info other;
    ftmr_path above = ftmr_path_of("%s", item.path);
    if (ftmr_stat_link(item.path, &other) && other.is_directory)
        return false;
    while (item.depth--) {
        above = ftmr_parent_of(above.text);
        if (ftmr_stat_path(above.text, &other) && other.inode == info->inode &&
            other.device == info->device)
            return true;
    }
    return false;
}

FTMR_FN void ftmr_count_name(void *count, const char *name)
{
    (void)name;
    ++*(uint64_t *)count;
}

/* Adds its kind and its facts. A directory's is how many names it has, which is also returned. */
FTMR_FN uint64_t ftmr_look_at_name(ftmr_status *status, ftmr_walk_item item, ftmr_bytes *found)
{
    ftmr_file_info info;
    uint64_t names = 0;
    if (!ftmr_stat_path(item.path, &info))
        return ftmr_file_error(status, "read input", item.path);
    if (!info.is_file && !info.is_directory)
        return FTMR_ERROR(status,
                          "input %s is a pipe, socket or device, which cannot be read again "
                          "after a failure; save it to a file first",
                          item.path);
    if (info.is_directory && ftmr_links_to_above(item, &info))
        return FTMR_ERROR(status, "input %s is a link to a directory above it", item.path);
    if (info.is_directory && item.depth == FTMR_MOST_DEPTH)
        return FTMR_ERROR(status, "input %s is over %d directories deep", item.path,
                          FTMR_MOST_DEPTH);
    if (info.is_directory && !ftmr_read_directory(item.path, ftmr_count_name, &names))
        return ftmr_file_error(status, "read input", item.path);
    const uint64_t facts[] = {info.is_file ? FTMR_WALK_FILE : FTMR_WALK_DIRECTORY,
                              info.is_file ? info.size : names, info.modified, info.changed_seconds,
                              info.changed_nanoseconds};
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        ftmr_pack_number(status, found, facts[i]);
    return names;
}

FTMR_FN void ftmr_look_in_directory(ftmr_status *status, const char *path, ftmr_bytes *found)
{
    ftmr_names names = FTMR_ZERO;
    if (!ftmr_list_directory(status, path, "", &names))
        ftmr_file_error(status, "read input", path);
    FTMR_EACH (name, names) {
        if (!strcmp(*name, "_SUCCESS") && ftmr_has_lost_parts(status, path))
            ftmr_end_with(status, FTMR_FAILED,
                          "input %s is an ftmr output with parts missing or changed in size, by "
                          "its _SUCCESS file",
                          path);
        ftmr_pack_text(status, found, *name);
    }
    ftmr_names_free(&names);
}

/* ---- A step */

FTMR_FN void ftmr_check_file_count(ftmr_status *status, uint64_t count, const char *path)
{
    if (count > FTMR_MOST_FILES)
        ftmr_end_with(status, FTMR_FAILED, "more than the limit of %d files and directories, at %s",
                      FTMR_MOST_FILES, path);
}

/* Looks at the `share`-th of so many shares of the open items, and adds a string for each. */
FTMR_FN void ftmr_look_at_share(ftmr_status *status, const ftmr_walk *walk, size_t share,
                                size_t shares, ftmr_bytes *findings)
{
    ftmr_bytes found = FTMR_ZERO;
    uint64_t names = 0;
    size_t nth = 0;
    for (ftmr_str rest = ftmr_view(&walk->items); rest.size && !status->code; found.count = 0) {
        const ftmr_walk_item item = ftmr_take_walk_item(&rest);
        names = item.kind == FTMR_WALK_ROOT ? 0 : names;
        if (item.kind < FTMR_WALK_NAME || nth++ * shares / walk->open != share)
            continue;
        if (item.kind == FTMR_WALK_NAME)
            ftmr_check_file_count(status, names += ftmr_look_at_name(status, item, &found),
                                  item.path);
        else
            ftmr_look_in_directory(status, item.path, &found);
        ftmr_pack_bytes(status, findings, found.at, found.count);
        FTMR_HEARTBEAT_RAISE(activity);
    }
    free(found.at);
}

/* Replaces the open items by the findings of all shares, in order. */
FTMR_FN void ftmr_take_step(ftmr_status *status, ftmr_walk *walk, ftmr_str findings)
{
    ftmr_walk next = FTMR_ZERO;
    uint64_t count = 0;
    for (ftmr_str rest = ftmr_view(&walk->items); rest.size && !status->code;) {
        ftmr_walk_item item = ftmr_take_walk_item(&rest);
        ftmr_str found = item.kind >= FTMR_WALK_NAME ? ftmr_unpack_bytes(&findings) : item.facts;
        const bool was_directory = item.kind == FTMR_WALK_DIRECTORY;
        item.kind = item.kind == FTMR_WALK_NAME ? ftmr_unpack_number(&found) : item.kind;
        item.facts = found;
        if (!was_directory)
            ftmr_add_walk_item(status, &next, item);
        count = item.kind == FTMR_WALK_ROOT ? 0 : count + (item.depth != 0);
        if (!was_directory && item.kind == FTMR_WALK_DIRECTORY)
            ftmr_check_file_count(status, count += ftmr_unpack_number(&found), item.path);
        while (was_directory && found.size) {
            const char *name = ftmr_unpack_text(&found);
            const ftmr_path path = ftmr_path_of("%s/%s", item.path, name);
            const ftmr_walk_item child = {*name == '.' || *name == '_' ? FTMR_WALK_SKIPPED
                                                                       : FTMR_WALK_NAME,
                                          item.depth + 1,
                                          path.text,
                                          {NULL, 0}};
            ftmr_add_walk_item(status, &next, child);
            ftmr_check_file_count(status, ++count, item.path);
        }
    }
    free(walk->items.at);
    *walk = next;
}

/* As far as it is not worth sharing. */
FTMR_FN void ftmr_walk_alone(ftmr_status *status, ftmr_walk *walk)
{
    while (walk->open && walk->open <= FTMR_MOST_NAMES_ALONE && !status->code) {
        ftmr_bytes findings = FTMR_ZERO;
        ftmr_look_at_share(status, walk, 0, 1, &findings);
        ftmr_take_step(status, walk, ftmr_view(&findings));
        free(findings.at);
    }
}

#endif
