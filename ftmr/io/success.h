/* Whether a directory is an ftmr output, and is as its _SUCCESS file says. */
#ifndef FTMR_IO_SUCCESS_H
#define FTMR_IO_SUCCESS_H

#include "../base/file.h"
#include "../base/hash.h"
#include "../base/pack.h"

#define FTMR_SUCCESS_FIRST_LINE "ftmr output 1\n"

/* The value on the line of a _SUCCESS file that starts with `field`, or 0. */
FTMR_FN uint64_t ftmr_success_field(const char *contents, const char *field, int base)
{
    ftmr_path line = ftmr_path_of("\n%s ", field);
    const char *at = strstr(contents, line.text);
    return at ? strtoull(at + strlen(line.text), NULL, base) : 0;
}

FTMR_FN bool ftmr_read_success(ftmr_status *status, const char *path, ftmr_bytes *success)
{
    ftmr_path marker = ftmr_path_of("%s/_SUCCESS", path);
    if (!ftmr_read_file(status, marker.text, success))
        return ftmr_is_disk_error() && ftmr_file_error(status, "read", marker.text);
    return ftmr_starts_with(ftmr_view(success), ftmr_cstr(FTMR_SUCCESS_FIRST_LINE));
}

typedef struct {
    uint64_t parts, bytes;
    uint64_t renamed; /* Parts with a suffix, as gzip gives them. */
    bool has_others;
} ftmr_parts_found;

/* With ftmr's own parts, `look` does not follow links; a user may have put links in their place. */
FTMR_FN ftmr_parts_found ftmr_find_parts(ftmr_status *status, const char *path,
                                         bool (*look)(const char *, ftmr_file_info *))
{
    ftmr_parts_found found = FTMR_ZERO;
    ftmr_names names = FTMR_ZERO;
    if ((found.has_others = !ftmr_list_directory(status, path, "", &names)))
        ftmr_file_error(status, "read", path);
    FTMR_EACH (name, names) {
        ftmr_path part = ftmr_path_of("%s/%s", path, *name);
        ftmr_file_info info;
        bool is_numbered = !strncmp(*name, "part-", 5) && strspn(*name + 5, "0123456789") == 5;
        bool is_there = is_numbered && !(*name)[10];
        if (is_there && !(is_there = look(part.text, &info)) && ftmr_is_disk_error())
            ftmr_file_error(status, "read", part.text);
        bool is_part = is_there && info.is_file;
        found.parts += is_part;
        found.bytes += is_part ? info.size : 0;
        found.renamed += is_numbered && !strcmp(*name + 10, ".gz");
        found.has_others |= !is_part && strcmp(*name, "_SUCCESS") != 0;
    }
    ftmr_names_free(&names);
    return found;
}

FTMR_FN bool ftmr_are_all_parts(ftmr_parts_found found, const char *success)
{
    return found.parts + found.renamed == ftmr_success_field(success, "parts", 10) &&
           (found.renamed || found.bytes == ftmr_success_field(success, "bytes", 10));
}

typedef enum {
    FTMR_OUTPUT_ABSENT,
    FTMR_OUTPUT_FOREIGN, /* Not made by ftmr, or holding something that was not. */
    FTMR_OUTPUT_DAMAGED, /* Made by ftmr, but parts are missing or have another size. */
    FTMR_OUTPUT_WHOLE
} ftmr_output_state;

/* Also reads its _SUCCESS file, if it has one. */
FTMR_FN ftmr_output_state ftmr_inspect_output(ftmr_status *status, const char *path,
                                              ftmr_bytes *success)
{
    ftmr_file_info info;
    if (!ftmr_stat_link(path, &info)) {
        if (ftmr_is_disk_error())
            ftmr_file_error(status, "look at output", path);
        return FTMR_OUTPUT_ABSENT;
    }
    if (!ftmr_read_success(status, path, success))
        return FTMR_OUTPUT_FOREIGN;
    ftmr_parts_found found = ftmr_find_parts(status, path, ftmr_stat_link);
    return found.has_others                         ? FTMR_OUTPUT_FOREIGN
           : ftmr_are_all_parts(found, success->at) ? FTMR_OUTPUT_WHOLE
                                                    : FTMR_OUTPUT_DAMAGED;
}

/* For a directory that is to be read, and may hold other files too. */
FTMR_FN bool ftmr_has_lost_parts(ftmr_status *status, const char *path)
{
    ftmr_bytes success = FTMR_ZERO;
    bool lost = ftmr_read_success(status, path, &success) &&
                !ftmr_are_all_parts(ftmr_find_parts(status, path, ftmr_stat_path), success.at);
    free(success.at);
    return lost;
}

/* Adds the paths of the inputs that a _SUCCESS file names, and returns a fingerprint of theirs. */
FTMR_FN uint64_t ftmr_inputs_in_success(ftmr_status *status, const char *success, ftmr_names *paths)
{
    uint64_t all = 0;
    for (const char *at = success; (at = strstr(at, "\ninput ")); at++) {
        char *end;
        const uint64_t fingerprint = strtoull(at + strlen("\ninput "), &end, 16);
        if (*end != ' ') /* "input memory" */
            continue;
        const ftmr_path path = ftmr_path_of("%.*s", (int)strcspn(end + 1, "\n"), end + 1);
        FTMR_PUSH(status, *paths, ftmr_copy_text(status, path.text));
        all = ftmr_fingerprint_number(all, fingerprint);
    }
    return all;
}

#endif
