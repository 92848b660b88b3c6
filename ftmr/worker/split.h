/* The ranges of files that one task reads. */
#ifndef FTMR_WORKER_SPLIT_H
#define FTMR_WORKER_SPLIT_H

#include "../io/seam.h"
#include "callback.h"

/* A sample is about one record in this many, unless there are few. */
enum { FTMR_SAMPLE_THINNING = 32, FTMR_FEW_RECORDS = 1 << 16, FTMR_SAMPLE_WINDOW_BYTES = 2048 };

/* Where a task is in its split. A sample reads evenly spaced windows of it, unless records must be
 * counted. */
typedef struct {
    uint64_t window, step, window_bytes, end;
    const ftmr_file *file;
    uint64_t records_before; /* When the current range began. */
    bool reading, from_start;
    bool has_start; /* A record, or something to skip, starts in the range. */
} ftmr_split;

FTMR_FN ftmr_split ftmr_split_of(ftmr_task *task)
{
    const ftmr_stage *stage = task->stage;
    const ftmr_dataset *input = stage->call.inputs[0];
    ftmr_in *in = &task->in;
    ftmr_split split;
    split.window = task->index * stage->split_bytes;
    split.end = ftmr_min(split.window + stage->split_bytes, input->listing.span);
    split.step = split.window_bytes = stage->split_bytes;
    split.file = NULL;
    split.records_before = 0;
    split.reading = split.from_start = split.has_start = false;
    if (stage->call.sample && !stage->firsts) {
        uint64_t windows = (uint64_t)ftmr_parts_of_input(stage) * 128;
        split.window_bytes = FTMR_SAMPLE_WINDOW_BYTES;
        split.step = ftmr_max(input->listing.span / windows, split.window_bytes);
    }
    in->status = task->status;
    in->reader = input->reader;
    in->argument = ftmr_view(&input->argument);
    in->rejected = false;
    in->scans = stage->scans;
    return split;
}

/* Where a file's head says how many records it has, each range owns up to its share: the first one
 * also takes off the promise, so that the shares of a sound file add up to zero. */
FTMR_FN void ftmr_end_range(ftmr_task *task, ftmr_split *split)
{
    ftmr_in *in = &task->in;
    const ftmr_listing *listing = &task->stage->call.inputs[0]->listing;
    if (split->reading && in->promises_records && !task->stage->call.sample &&
        !task->stage->call.measures) {
        uint64_t share = ftmr_records_seen(task) - split->records_before;
        ftmr_pack_number(task->status, &task->shares, (uint64_t)(in->file - listing->files.at));
        ftmr_pack_number(task->status, &task->shares,
                         share - (split->from_start ? in->promised_records : 0));
    }
    if (split->reading && split->has_start && !in->whole && !in->scans && !task->abandoned &&
        !in->status->code) {
        if (task->stage->call.sample)
            in->last_stop = ftmr_in_offset(in, in->text.data);
        else
            ftmr_in_check_seam(in, task->stage->split_bytes);
    }
    split->reading = false;
}

/* Starts the next range of a file that has records for this task. False when there is none. */
FTMR_FN bool ftmr_split_next(ftmr_task *task, ftmr_split *split)
{
    const ftmr_listing *listing = &task->stage->call.inputs[0]->listing;
    ftmr_in *in = &task->in;
    ftmr_end_range(task, split);
    while (split->window < split->end && !task->abandoned && !task->status->code) {
        const ftmr_file *file =
            split->file ? split->file + 1 : ftmr_file_at(listing, split->window);
        uint64_t end = ftmr_min(split->window + split->window_bytes, split->end);
        split->file =
            file < listing->files.at + listing->files.count && file->start < end ? file : NULL;
        if (!split->file) {
            split->window += split->step;
            continue;
        }
        uint64_t begin = split->window - ftmr_min(file->start, split->window);
        if (begin && begin >= file->size)
            continue;
        in->speaks = !begin && !task->stage->call.sample && !task->settings->quiet;
        bool takes_whole = begin <= split->step - split->window_bytes;
        if (!ftmr_in_start(in, file, begin, end - file->start, takes_whole))
            continue;
        split->reading = true;
        split->from_start = !begin;
        split->has_start = ftmr_in_offset(in, in->text.data) < in->end;
        split->records_before = ftmr_records_seen(task);
        task->thinning = (in->whole || task->stage->firsts) && task->stage->call.sample &&
                                 file->size > FTMR_FEW_RECORDS
                             ? FTMR_SAMPLE_THINNING
                             : 1;
        if (task->thinning > 1) /* Or the clock would decide where it starts. */
            ftmr_check_in_at_next_record(task);
        if (task->settings->fault_count)
            ftmr_flip_bit(in->text, ftmr_pass_point(task->injector, FTMR_AT_READ));
        return true;
    }
    ftmr_in_close(in);
    task->raised |= in->rejected;
    return false;
}

/* Enters the grain that the text starts in. Records that start where this returns, or later, are in
 * another, or not in the text or the range. A file that cannot be split is in the grain of its
 * start. */
FTMR_FN const char *ftmr_stop_in_grain(ftmr_task *task)
{
    const ftmr_in *in = &task->in;
    const uint64_t bytes = task->stage->grain_bytes;
    const uint64_t at = in->file->start + (in->whole ? 0 : ftmr_in_offset(in, in->text.data));
    const size_t rest = (size_t)(ftmr_in_stop(in) - in->text.data);
    if (!task->stage->task_shift)
        return in->text.data + rest;
    ftmr_enter_grain(task, (uint32_t)(at / bytes));
    return in->text.data + (in->whole ? rest : ftmr_min(rest, bytes - at % bytes));
}

#endif
