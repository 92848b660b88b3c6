/* The shared libraries that are part of the program, as lines of "library FINGERPRINT PATH".
 *
 * Which are loaded varies with the transport, the node and LD_PRELOAD, so two lists need not be
 * equal: a program has changed when a library of one name has another fingerprint. */
#ifndef FTMR_IO_LIBRARIES_H
#define FTMR_IO_LIBRARIES_H

#include "listing.h"

#define FTMR_LIBRARY_WORD "library "

typedef struct {
    uint64_t fingerprint;
    ftmr_str path;
} ftmr_library;

/* Takes lines off `text` up to one that names a library. */
FTMR_FN bool ftmr_next_library(ftmr_str *text, ftmr_library *library)
{
    const size_t path_at = strlen(FTMR_LIBRARY_WORD "0123456789abcdef ");
    for (ftmr_str line; ftmr_take_until(text, '\n', &line);)
        if (line.size > path_at && ftmr_starts_with(line, ftmr_cstr(FTMR_LIBRARY_WORD))) {
            library->fingerprint = strtoull(line.data + strlen(FTMR_LIBRARY_WORD), NULL, 16);
            library->path = ftmr_str_of(line.data + path_at, line.size - path_at);
            return true;
        }
    return false;
}

/* "/usr/lib/libm-2.28.so.6" gives "libm". */
FTMR_FN ftmr_str ftmr_library_name(ftmr_str path)
{
    for (ftmr_str folder; ftmr_take_until(&path, '/', &folder);)
        continue;
    ftmr_str name = ftmr_take_field(&path, '.'), stem = name;
    while (stem.size && stem.data[stem.size - 1] >= '0' && stem.data[stem.size - 1] <= '9')
        stem.size--;
    return stem.size && stem.data[stem.size - 1] == '-' ? ftmr_str_of(stem.data, stem.size - 1)
                                                        : name;
}

/* Libraries can come to gigabytes, so only the first page is read. The linker's digest of the whole
 * is there if it made one; otherwise the file's time stands in. 0 if there is no such file. */
FTMR_FN uint64_t ftmr_library_fingerprint(ftmr_status *status, const char *path)
{
    char page[4096] = FTMR_ZERO;
    ftmr_file_info info;
    int file = ftmr_open_file(path, O_RDONLY, 0);
    bool read =
        file >= 0 && ftmr_stat_file(file, &info) && ftmr_read_at(file, page, sizeof page, 0) >= 0;
    if (!read && errno != ENOENT && errno != EACCES)
        ftmr_file_error(status, "read", path);
    if (file >= 0)
        ftmr_close_file(file);
    if (!read)
        return 0;
    bool has_build_id = false;
    for (size_t at = 0; at + 8 <= sizeof page; at += 4)
        has_build_id |= !memcmp(page + at, "\3\0\0\0GNU", 8);
    uint64_t fingerprint = ftmr_fingerprint(info.size, page, sizeof page);
    return ftmr_fingerprint_number(fingerprint, has_build_id ? 0 : info.modified) | 1;
}

/* Adds to `list` those that have been loaded since it was last brought up to date. */
FTMR_FN void ftmr_list_libraries(ftmr_status *status, ftmr_bytes *list)
{
    ftmr_bytes maps = FTMR_ZERO;
    if (!ftmr_read_file(status, "/proc/self/maps", &maps))
        ftmr_file_error(status, "read", "/proc/self/maps");
    for (ftmr_str rest = ftmr_view(&maps), line; ftmr_take_until(&rest, '\n', &line);) {
        ftmr_str fields, access;
        if (!ftmr_take_until(&line, '/', &fields) || !ftmr_next_word(&fields, &access) ||
            !ftmr_next_word(&fields, &access) || !memchr(access.data, 'x', access.size))
            continue;
        ftmr_path path = ftmr_path_of("/%.*s", (int)line.size, line.data);
        char *replaced = strstr(path.text, " (deleted)");
        if (replaced)
            *replaced = 0;
        bool is_new = strstr(ftmr_base_name(path.text), ".so");
        ftmr_library listed;
        for (ftmr_str lines = ftmr_view(list); is_new && ftmr_next_library(&lines, &listed);)
            is_new = !ftmr_str_equal(listed.path, ftmr_cstr(path.text));
        /* One that has been replaced since it was loaded matches no file. */
        uint64_t fingerprint = !is_new    ? 0
                               : replaced ? 2
                                          : ftmr_library_fingerprint(status, path.text);
        if (!fingerprint)
            continue;
        ftmr_path entry =
            ftmr_path_of(FTMR_LIBRARY_WORD "%016" PRIx64 " %s\n", fingerprint, path.text);
        ftmr_bytes_add(status, list, entry.text, strlen(entry.text));
    }
    free(maps.at);
}

/* The path of a library in `saved` that has changed, or nothing. One that is not `loaded` may yet
 * be, so its file is looked at. */
FTMR_FN ftmr_str ftmr_changed_library(ftmr_status *status, ftmr_str saved, ftmr_str loaded)
{
    for (ftmr_library was, is; ftmr_next_library(&saved, &was);) {
        uint64_t now = 0;
        for (ftmr_str lines = loaded; now != was.fingerprint && ftmr_next_library(&lines, &is);)
            if (ftmr_str_equal(ftmr_library_name(is.path), ftmr_library_name(was.path)))
                now = is.fingerprint;
        ftmr_path path = ftmr_path_of("%.*s", (int)was.path.size, was.path.data);
        now = now ? now : ftmr_library_fingerprint(status, path.text);
        if (now && now != was.fingerprint)
            return was.path;
    }
    return ftmr_cstr("");
}

#endif
