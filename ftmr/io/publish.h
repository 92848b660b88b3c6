/* An output directory's life on disk: staged under a hidden name, then renamed into place.
 *
 * One rank does each step, and another repeats it if that one dies, so each may be done twice. */
#ifndef FTMR_IO_PUBLISH_H
#define FTMR_IO_PUBLISH_H

#include "libraries.h"

/* The absolute form of a path whose last parts may not exist yet. */
FTMR_FN bool ftmr_resolve_path(const char *path, ftmr_path *resolved)
{
    ftmr_path known = ftmr_path_of("%s", path), missing = ftmr_path_of("%s", ""), found;
    for (size_t size; !ftmr_real_path(known.text, found.text);) {
        if (errno != ENOENT || !(size = strlen(known.text)) || !strcmp(known.text, ".") ||
            !strcmp(ftmr_base_name(known.text), ".."))
            return false;
        if (known.text[size - 1] == '/') {
            known.text[size - 1] = 0;
            continue;
        }
        missing = ftmr_path_of("/%s%s", ftmr_base_name(known.text), missing.text);
        known = ftmr_parent_of(known.text);
    }
    *resolved =
        ftmr_path_of("%s%s", missing.text[0] && !found.text[1] ? "" : found.text, missing.text);
    return true;
}

FTMR_FN bool ftmr_is_within(const char *path, const char *directory)
{
    size_t size = strlen(directory);
    return !strncmp(path, directory, size) && (!path[size] || path[size] == '/' || size == 1);
}

#define FTMR_FROM_ANOTHER_JOB "from another program, arguments or input"
#define FTMR_WITH_OTHER_BYTES "with other bytes than this run gives"

FTMR_FN void ftmr_refuse_output(ftmr_status *status, const char *path, const char *how)
{
    ftmr_end_with(
        status, FTMR_FAILED,
        "output %s already exists, %s; remove it, or give --overwrite or FTMR_OVERWRITE=1", path,
        how);
}

FTMR_FN void ftmr_remove_output(ftmr_status *status, const char *path)
{
    ftmr_path marker = ftmr_path_of("%s/_SUCCESS", path);
    ftmr_remove_file(marker.text);
    ftmr_remove_files(status, path, "part-");
}

/* A shared lock on a directory or file, which lasts until the descriptor is closed or the process
 * dies. Some file systems have no locks; then only the descriptor comes back. */
FTMR_FN int ftmr_hold(const char *path)
{
    int held = ftmr_open_file(path, O_RDONLY, 0);
    if (held >= 0)
        ftmr_lock_file(held, false);
    return held;
}

FTMR_FN bool ftmr_is_held(const char *path)
{
    int probe = ftmr_open_file(path, O_RDONLY, 0);
    bool held = probe >= 0 && !ftmr_lock_file(probe, true) && errno == EWOULDBLOCK;
    if (probe >= 0)
        ftmr_close_file(probe);
    return held;
}

/* Each launch stages under a name of its own, so ranks left over from another cannot write there.
 */
FTMR_FN ftmr_path ftmr_staging_path(const char *output, uint64_t launch)
{
    ftmr_path parent = ftmr_parent_of(output);
    return ftmr_path_of("%s/.%.200s.ftmr-%016" PRIx64, parent.text, ftmr_base_name(output), launch);
}

/* Makes the staging directory, and removes those that dead jobs left for the same output. */
FTMR_FN bool ftmr_make_staging(ftmr_status *status, const char *output, const char *staging)
{
    ftmr_path parent = ftmr_parent_of(output);
    const char *own = ftmr_base_name(staging);
    ftmr_path prefix = ftmr_path_of("%.*s", (int)strlen(own) - 16, own);
    ftmr_names names = FTMR_ZERO;
    ftmr_list_directory(status, parent.text, prefix.text, &names);
    FTMR_EACH (name, names) {
        ftmr_path stale = ftmr_path_of("%s/%s", parent.text, *name);
        if (strcmp(*name, own) != 0 && !ftmr_is_held(stale.text))
            ftmr_remove_output(status, stale.text);
    }
    ftmr_names_free(&names);
    return ftmr_make_directories(staging, 0777) || ftmr_file_error(status, "create output", output);
}

/* Writes _SUCCESS, if the parts are as it says. */
FTMR_FN bool ftmr_seal_output(ftmr_status *status, const char *staging, ftmr_str success)
{
    ftmr_path marker = ftmr_path_of("%s/_SUCCESS", staging);
    ftmr_bytes found = FTMR_ZERO;
    if (!ftmr_write_file(marker.text, success, 0666) || !ftmr_sync_directory(staging))
        return false;
    bool whole = ftmr_inspect_output(status, staging, &found) == FTMR_OUTPUT_WHOLE;
    free(found.at);
    return whole || FTMR_ERROR(status, "the parts in %s are not those that were written", staging);
}

/* What any rank would have written of a _SUCCESS file; each knows only its own libraries. */
FTMR_FN ftmr_str ftmr_before_libraries(ftmr_str success)
{
    ftmr_str rest = success;
    while (rest.size && !ftmr_starts_with(rest, ftmr_cstr(FTMR_LIBRARY_WORD)))
        ftmr_take_field(&rest, '\n');
    return ftmr_str_of(success.data, success.size - rest.size);
}

/* Makes an output's name durable, and those of any directories above it that a job may have made.
 */
FTMR_FN bool ftmr_sync_way_to(const char *output)
{
    ftmr_path above = ftmr_parent_of(output);
    bool synced = true;
    for (; synced && ftmr_may_access(above.text, true); above = ftmr_parent_of(above.text)) {
        synced =
            ftmr_sync_directory(above.text) || errno == EACCES; /* One may be closed to reading. */
        if (!above.text[1])
            break;
    }
    return synced;
}

/* Puts the staged parts in place. With `replace`, an earlier output there is removed. */
FTMR_FN bool ftmr_publish(ftmr_status *status, const char *staging, const char *output,
                          ftmr_str success, bool replace)
{
    ftmr_path old = ftmr_path_of("%s-old", staging);
    ftmr_bytes found = FTMR_ZERO;
    ftmr_output_state state = ftmr_inspect_output(status, output, &found);
    bool done =
        !ftmr_exists(staging) && state == FTMR_OUTPUT_WHOLE &&
        ftmr_str_equal(ftmr_before_libraries(ftmr_view(&found)), ftmr_before_libraries(success));
    free(found.at);
    if (status->code == FTMR_FAILED)
        return false;
    if (!done && state != FTMR_OUTPUT_ABSENT && (!replace || state == FTMR_OUTPUT_FOREIGN))
        return FTMR_ERROR(status, "output %s appeared while the job was running", output);
    if (!done && !(ftmr_seal_output(status, staging, success) &&
                   (state == FTMR_OUTPUT_ABSENT || ftmr_rename(output, old.text)) &&
                   ftmr_rename(staging, output))) {
        ftmr_file_error(status, "write output", output);
        ftmr_rename(old.text, output);
        return false;
    }
    if (!ftmr_sync_way_to(output)) { /* Not durable, so not to be called complete. */
        ftmr_file_error(status, "write output", output);
        ftmr_rename(output, staging);
        ftmr_rename(old.text, output);
        return false;
    }
    ftmr_remove_output(status, old.text);
    return true;
}

#endif
