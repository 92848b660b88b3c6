/* Whole reads and writes, and paths. Failures leave their reason in errno. */
#ifndef FTMR_BASE_FILE_H
#define FTMR_BASE_FILE_H

#include "memory.h"
#include "str.h"

typedef struct {
    char text[FTMR_PATH_BYTES];
} ftmr_path;

/* A path that is too long comes back as one that every system call refuses for that reason. */
FTMR_FN FTMR_PRINTF(1) ftmr_path ftmr_path_of(const char *format, ...)
{
    ftmr_path path;
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    if (size >= (int)sizeof path.text)
        memset(path.text, '.', sizeof path.text - 1);
    return path;
}

FTMR_FN const char *ftmr_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* With its dot; empty if there is none. */
FTMR_FN const char *ftmr_suffix_of(const char *path)
{
    const char *dot = strrchr(ftmr_base_name(path), '.');
    return dot ? dot : "";
}

FTMR_FN ftmr_path ftmr_parent_of(const char *path)
{
    size_t size = (size_t)(ftmr_base_name(path) - path);
    return size ? ftmr_path_of("%.*s", (int)(size - (size > 1)), path) : ftmr_path_of(".");
}

/* Returns how many bytes it read, fewer than `size` only at the end of the file, or -1. */
FTMR_FN ssize_t ftmr_read_at(int file, void *data, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t step = ftmr_read_some(file, (char *)data + done, size - done, offset + done);
        if (step == 0)
            break;
        if (step < 0 && errno != EINTR)
            return -1;
        done += step > 0 ? (size_t)step : 0;
    }
    return (ssize_t)done;
}

FTMR_FN bool ftmr_read_exactly(int file, void *data, size_t size, uint64_t offset)
{
    errno = EIO; /* Stands if the file is too short. */
    return ftmr_read_at(file, data, size, offset) == (ssize_t)size;
}

FTMR_FN bool ftmr_write_at(int file, const void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t step = ftmr_write_some(file, (const char *)data + done, size - done, offset + done);
        if (step < 0 && errno != EINTR)
            return false;
        done += step > 0 ? (size_t)step : 0;
    }
    return true;
}

/* Closes a file, and makes it durable first if all has gone well `so_far`. */
FTMR_FN bool ftmr_sync_and_close(int file, bool so_far)
{
    if (file < 0)
        return false;
    bool synced = false;
    while (so_far && !(synced = ftmr_sync_file(file)) && errno == EINTR)
        continue;
    synced |= so_far && errno == EINVAL; /* Some file systems cannot sync. */
    int reason = errno;
    if (!ftmr_close_file(file) && errno != EINTR && synced)
        return false;
    errno = reason;
    return synced;
}

FTMR_FN bool ftmr_sync_directory(const char *path)
{
    return ftmr_sync_and_close(ftmr_open_file(path, O_RDONLY, 0), true);
}

FTMR_FN bool ftmr_write_file(const char *path, ftmr_str contents, mode_t mode)
{
    int file = ftmr_open_file(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
    return ftmr_sync_and_close(file,
                               file >= 0 && ftmr_write_at(file, contents.data, contents.size, 0));
}

/* Replaces `contents` by those of a small file, followed by a NUL that is not counted. */
FTMR_FN bool ftmr_read_file(ftmr_status *status, const char *path, ftmr_bytes *contents)
{
    int file = ftmr_open_file(path, O_RDONLY, 0);
    ssize_t step = -1;
    for (contents->count = 0; file >= 0; contents->count += (size_t)step) {
        FTMR_LIST_RESERVE(status, *contents, contents->count + 4096);
        step = ftmr_read_at(file, contents->at + contents->count,
                            contents->capacity - contents->count, contents->count);
        if (step <= 0) {
            contents->at[contents->count] = 0;
            break;
        }
    }
    if (file >= 0)
        ftmr_close_file(file);
    return step == 0;
}

/* Whether the last call has failed because of the file system, and not of what is or is not there.
 */
FTMR_FN bool ftmr_is_disk_error(void)
{
    return errno != ENOENT && errno != ENOTDIR && errno != EISDIR && errno != EACCES;
}

/* Also where the file system fails to tell, so that nothing is done away with on such evidence. */
FTMR_FN bool ftmr_exists(const char *path)
{
    ftmr_file_info info;
    return ftmr_stat_link(path, &info) || ftmr_is_disk_error();
}

/* As `mkdir -p`. */
FTMR_FN bool ftmr_make_directories(const char *path, mode_t mode)
{
    ftmr_path prefix = ftmr_path_of("%s/", path);
    ftmr_file_info info;
    for (char *slash = prefix.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        if (!ftmr_stat_link(prefix.text, &info) && !ftmr_make_directory(prefix.text, mode) &&
            errno != EEXIST)
            return false;
    }
    return true;
}

typedef FTMR_LIST(char *) ftmr_names;

FTMR_FN void ftmr_names_free(ftmr_names *names)
{
    FTMR_EACH (name, *names)
        free(*name);
    FTMR_LIST_FREE(*names);
}

FTMR_FN int ftmr_compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

typedef struct {
    ftmr_status *status;
    const char *prefix;
    ftmr_names *names;
} ftmr_name_filter;

FTMR_FN void ftmr_filter_name(void *context, const char *name)
{
    const ftmr_name_filter *filter = (const ftmr_name_filter *)context;
    if (!strncmp(name, filter->prefix, strlen(filter->prefix)))
        FTMR_PUSH(filter->status, *filter->names, ftmr_copy_text(filter->status, name));
}

/* The sorted names in a directory that start with `prefix`. */
FTMR_FN bool ftmr_list_directory(ftmr_status *status, const char *path, const char *prefix,
                                 ftmr_names *names)
{
    ftmr_name_filter filter = {status, prefix, names};
    bool listed = ftmr_read_directory(path, ftmr_filter_name, &filter);
    int reason = errno;
    if (names->count)
        qsort(names->at, names->count, sizeof *names->at, ftmr_compare_names);
    errno = reason;
    return listed;
}

/* Removes the files whose names start with `prefix`, then the directory if nothing else is in it.
 */
FTMR_FN void ftmr_remove_files(ftmr_status *status, const char *directory, const char *prefix)
{
    ftmr_names names = FTMR_ZERO;
    ftmr_list_directory(status, directory, prefix, &names);
    FTMR_EACH (name, names) {
        ftmr_path path = ftmr_path_of("%s/%s", directory, *name);
        ftmr_remove_file(path.text);
    }
    ftmr_names_free(&names);
    ftmr_remove_directory(directory);
}

#endif
