/* The loops over records. Each is inlined into a stage together with its reader and callback. */
#ifndef FTMR_TASK_LOOPS_H
#define FTMR_TASK_LOOPS_H

#include "callback.h"

/* A sample is about one record in this many, unless there are few. */
enum { FTMR_SAMPLE_THINNING = 32, FTMR_FEW_RECORDS = 1 << 16, FTMR_SAMPLE_WINDOW_BYTES = 2048 };

/* ---- Files */

/* Where a task is in its split. A sample reads evenly spaced windows of it. */
typedef struct {
    uint64_t window, step, window_bytes, end;
    const ftmr_file *file;
    uint64_t records_before; /* When the current range began. */
    bool reading, from_start;
} ftmr_split;

FTMR_FN ftmr_split ftmr_split_of(ftmr_task *task)
{
    const ftmr_stage *stage = task->stage;
    const ftmr_dataset *input = stage->call.inputs[0];
    ftmr_in *in = &task->job->in;
    ftmr_split split;
    split.window = task->index * stage->split_bytes;
    split.end = ftmr_min(split.window + stage->split_bytes, input->listing.span);
    split.step = split.window_bytes = stage->split_bytes;
    split.file = NULL;
    split.records_before = 0;
    split.reading = split.from_start = false;
    if (stage->call.sample) {
        uint64_t windows = (uint64_t)task->job->plan.partitions * 128;
        split.window_bytes = FTMR_SAMPLE_WINDOW_BYTES;
        split.step = ftmr_max(input->listing.span / windows, split.window_bytes);
    }
    in->status = &task->job->status;
    in->reader = input->reader;
    in->argument = ftmr_view(&input->argument);
    in->rejected = false;
    return split;
}

/* Where a file's head says how many records it has, each range owns up to its share: the first one
 * also takes off the promise, so that the shares of a sound file add up to zero. */
FTMR_FN void ftmr_end_range(ftmr_task *task, ftmr_split *split)
{
    const ftmr_in *in = &task->job->in;
    const ftmr_listing *listing = &task->stage->call.inputs[0]->listing;
    if (split->reading && in->promises_records && !task->stage->call.sample) {
        uint64_t share = ftmr_records_seen(task) - split->records_before;
        ftmr_pack_number(&task->job->status, &task->shares,
                         (uint64_t)(in->file - listing->files.at));
        ftmr_pack_number(&task->job->status, &task->shares,
                         share - (split->from_start ? in->promised_records : 0));
    }
    split->reading = false;
}

/* Starts the next range of a file that has records for this task. False when there is none. */
FTMR_FN bool ftmr_split_next(ftmr_task *task, ftmr_split *split)
{
    const ftmr_listing *listing = &task->stage->call.inputs[0]->listing;
    ftmr_job *job = task->job;
    ftmr_in *in = &job->in;
    ftmr_end_range(task, split);
    while (split->window < split->end && !task->abandoned && !job->status.code) {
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
        in->speaks = !begin && !task->stage->call.sample && !job->settings.quiet;
        bool takes_whole = begin <= split->step - split->window_bytes;
        if (!ftmr_in_start(in, file, begin, end - file->start, takes_whole))
            continue;
        split->reading = true;
        split->from_start = !begin;
        split->records_before = ftmr_records_seen(task);
        task->thinning = in->whole && task->stage->call.sample && file->size > FTMR_FEW_RECORDS
                             ? FTMR_SAMPLE_THINNING
                             : 1;
        if (job->settings.fault_count)
            ftmr_flip_bit(in->text, ftmr_pass_point(job, FTMR_AT_READ));
        return true;
    }
    ftmr_in_close(in);
    task->raised |= in->rejected;
    return false;
}

typedef void (*ftmr_visit)(const void *context, const void *record);

/* `record` is room for one, which `parse` fills in. */
FTMR_HOT void ftmr_each_parsed(ftmr_task *task, bool (*parse)(ftmr_in *, ftmr_str *, void *),
                               void *record, ftmr_visit visit, const void *context)
{
    ftmr_in *in = &task->job->in;
    for (ftmr_split split = ftmr_split_of(task); ftmr_split_next(task, &split);)
        for (bool starved = false; !task->abandoned && ftmr_in_continue(in, starved);) {
            ftmr_str text = in->text;
            for (const char *stop = ftmr_in_stop(in); text.data < stop;) {
                const char *start = text.data;
                bool parsed = parse(in, &text, record);
                if (FTMR_UNLIKELY(starved = text.data == start))
                    break;
                ftmr_verdict verdict = FTMR_LIKELY(parsed) ? ftmr_admit(task) : FTMR_SKIP_RECORD;
                if (FTMR_LIKELY(verdict == FTMR_RUN_RECORD))
                    visit(context, record);
                else if (verdict == FTMR_QUIT_TASK)
                    break;
            }
            in->text = text;
        }
}

/* ---- Numbers */

FTMR_HOT void ftmr_each_number(ftmr_task *task, ftmr_visit visit, const void *context)
{
    uint64_t end = ftmr_first_number(task->stage, task->index + 1);
    for (uint64_t number = ftmr_first_number(task->stage, task->index); number < end; number++) {
        ftmr_verdict verdict = ftmr_admit(task);
        if (verdict == FTMR_QUIT_TASK)
            break;
        if (verdict == FTMR_RUN_RECORD)
            visit(context, &number);
    }
}

/* ---- Datasets */

FTMR_FN void ftmr_open_input(ftmr_task *task, unsigned side, ftmr_cursor *cursor, bool ordered)
{
    const ftmr_dataset *input = task->stage->call.inputs[side];
    ftmr_cursor_open(cursor, &task->job->store, input->shape, ordered);
    FTMR_EACH (member, input->members)
        ftmr_cursor_add(cursor, &ftmr_partition_of(*member, task->index)->run);
}

FTMR_HOT void ftmr_each_record_of(ftmr_task *task, unsigned side, const ftmr_shape *shape,
                                  void (*visit)(const void *, ftmr_record, ftmr_visit),
                                  const void *context, ftmr_visit inner)
{
    ftmr_cursor cursor;
    ftmr_open_input(task, side, &cursor, false);
    for (const ftmr_head *lead; !task->abandoned && (lead = ftmr_cursor_step(&cursor, shape));) {
        ftmr_record record;
        record.key = lead->now.key;
        for (ftmr_values values = ftmr_cursor_values(&cursor, shape, lead);
             ftmr_values_next(&values, shape, &record.value);) {
            ftmr_verdict verdict = ftmr_admit(task);
            if (FTMR_LIKELY(verdict == FTMR_RUN_RECORD))
                visit(context, record, inner);
            else if (verdict == FTMR_QUIT_TASK)
                break;
        }
    }
    ftmr_cursor_close(&cursor);
}

typedef void (*ftmr_visit_groups)(const void *context, ftmr_str key, ftmr_values left,
                                  ftmr_values right);

/* Visits each key of the left input, and if `outer` each of the right too. Without a right shape,
 * there is only the left input. */
FTMR_HOT void ftmr_each_group(ftmr_task *task, const ftmr_shape *left_shape,
                              const ftmr_shape *right_shape, bool outer, ftmr_visit_groups visit,
                              const void *context)
{
    ftmr_cursor left, right;
    ftmr_open_input(task, 0, &left, right_shape != NULL);
    if (right_shape)
        ftmr_open_input(task, 1, &right, true);
    for (;;) {
        const ftmr_head *lead = ftmr_cursor_step(&left, left_shape);
        const ftmr_head *other = outer ? ftmr_cursor_step(&right, right_shape) : NULL;
        if (other && (!lead || ftmr_compare_heads(left_shape, other, lead) < 0))
            lead = other;
        if (!lead)
            break;
        if (right_shape && !outer)
            ftmr_cursor_seek(&right, right_shape, lead);
        ftmr_values left_values = ftmr_cursor_values(&left, left_shape, lead);
        ftmr_values right_values =
            right_shape ? ftmr_cursor_values(&right, right_shape, lead) : left_values;
        ftmr_verdict verdict = ftmr_admit(task);
        if (FTMR_LIKELY(verdict == FTMR_RUN_RECORD))
            visit(context, lead->now.key, left_values, right_values);
        else if (verdict == FTMR_QUIT_TASK)
            break;
    }
    ftmr_cursor_close(&left);
    if (right_shape)
        ftmr_cursor_close(&right);
}

#endif
