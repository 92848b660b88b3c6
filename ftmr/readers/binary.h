/* Files that are not text: records of a fixed size, and whole files. */
#ifndef FTMR_READERS_BINARY_H
#define FTMR_READERS_BINARY_H

#include "../api/reader.h"

/* ---- Records of a fixed size. Their bytes are not aligned; memcpy them into a struct. */

FTMR_INLINE bool ftmr_parse_fixed(ftmr_in *in, ftmr_str *text, ftmr_str *record)
{
    size_t size = ftmr_load_u64(in->argument.data);
    if (text->size < size)
        return false;
    *record = ftmr_take(text, size);
    return true;
}

FTMR_FN bool ftmr_sync_fixed(ftmr_in *in, ftmr_str *text)
{
    size_t size = ftmr_load_u64(in->argument.data);
    size_t left = size - ftmr_in_offset(in, text->data) % size;
    return ftmr_take(text, ftmr_min(left, text->size)).size == left;
}

FTMR_READER(ftmr_fixed, ftmr_str, FTMR_BINARY, NULL, ftmr_sync_fixed, ftmr_parse_fixed);

FTMR_FN ftmr_fixed ftmr_read_fixed(ftmr_job *job, ftmr_paths paths, size_t record_bytes)
{
    if (!record_bytes || record_bytes > FTMR_MOST_RECORD_BYTES)
        ftmr_fail_job(job, "ftmr_read_fixed takes records of 1 byte to 1 GiB, not %zu",
                      record_bytes);
    return ftmr_fixed_open(job, paths, ftmr_str_of(&record_bytes, sizeof record_bytes));
}

/* ---- Each file as one record, empty ones too */

typedef struct {
    ftmr_str path; /* Absolute, and followed by a NUL. */
    ftmr_str contents;
} ftmr_whole_file;

FTMR_SOURCE(ftmr_files, ftmr_whole_file, FTMR_BINARY, NULL, NULL, NULL)

FTMR_HOT void ftmr_files_ftmr_each(ftmr_task *task, ftmr_visit visit, const void *context)
{
    ftmr_in *in = &task->in;
    for (ftmr_split split = ftmr_split_of(task); ftmr_split_next(task, &split);) {
        ftmr_stop_in_grain(task);
        if (ftmr_admit(task) != FTMR_RUN_RECORD)
            continue;
        if (in->file->size >= FTMR_MOST_RECORD_BYTES)
            ftmr_bad_input(in, in->text, "the file is longer than the limit of 1 GiB for a record");
        ftmr_in_demand(in, SIZE_MAX);
        ftmr_whole_file file = {ftmr_cstr(in->path), in->text};
        if (!in->status->code)
            visit(context, &file);
    }
}

FTMR_FN ftmr_files ftmr_read_files(ftmr_job *job, ftmr_paths paths)
{
    return ftmr_files_open(job, paths, ftmr_cstr(""));
}

#endif
