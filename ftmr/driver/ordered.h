/* What stages over a dataset's order need beforehand: the index of each grain's first record, the
 * carries of windows and prefix sums, and a second dataset laid out by index. */
#ifndef FTMR_DRIVER_ORDERED_H
#define FTMR_DRIVER_ORDERED_H

#include "../worker/carry.h"
#include "operations.h"

/* ---- Indices */

/* Runs a call that adds to its first tally. Returns the sum before each grain, and last that of
 * all. Over datasets, they are the layout's grains. Nothing after an error. */
FTMR_FN ftmr_counts ftmr_sum_by_grain(ftmr_call *call)
{
    ftmr_counts firsts = FTMR_ZERO;
    call->measures = true;
    ftmr_stage *stage = ftmr_run_call(call);
    if (!ftmr_ok(call->inputs[0]->job))
        return firsts;
    firsts.count = firsts.capacity = ((size_t)stage->grains << stage->grain_shift) + 1;
    firsts.at = FTMR_NEW(stage->lineage->status, uint64_t, firsts.count);
    for (ftmr_str amounts = ftmr_view(&stage->result.bytes); amounts.size;) {
        const uint64_t grain = ftmr_unpack_number(&amounts) << stage->grain_shift;
        firsts.at[grain % (firsts.count - 1) + 1] += ftmr_unpack_number(&amounts);
    }
    for (size_t grain = 1; grain < firsts.count; grain++)
        firsts.at[grain] += firsts.at[grain - 1];
    FTMR_LIST_FREE(stage->result.bytes);
    return firsts;
}

FTMR_INLINE void ftmr_count_one(const void *context, const void *record)
{
    (void)record;
    ftmr_add_amount(ftmr_task_in(context), 0, 1, false);
}

FTMR_INLINE void ftmr_count_values(const void *context, ftmr_str key, ftmr_values values,
                                   ftmr_values same)
{
    (void)key, (void)same;
    ftmr_add_amount(ftmr_task_in(context), 0, values.near + values.far, false);
}

/* `count` is the task that counts its records. */
FTMR_FN void ftmr_index_records(ftmr_dataset *dataset, void (*count)(ftmr_task *task))
{
    ftmr_call call = ftmr_call_on("ftmr_index", count, dataset);
    if (ftmr_check_inputs(dataset->job, &call) && !dataset->firsts.count)
        dataset->firsts = ftmr_sum_by_grain(&call);
}

/* ---- Carries; see worker/carry.h */

FTMR_FN void ftmr_find_carries(ftmr_call *call, void (*summarise)(ftmr_task *task),
                               ftmr_note_record note, size_t wanted)
{
    ftmr_job *job = call->inputs[0]->job;
    ftmr_history history = {&job->status, wanted, 0, FTMR_ZERO, FTMR_ZERO};
    ftmr_call first = ftmr_call_on("ftmr_carry", summarise, call->inputs[0]);
    if (!wanted)
        ftmr_fail_job(job, "%s was given windows of no records", call->name);
    ftmr_pack_number(&job->status, &call->carries, wanted);
    first.carries = call->carries;
    first.parameters = ftmr_cstr(call->name);
    first.by_part = call->by_part = true;
    ftmr_bytes *summaries = &ftmr_run_call(&first)->result.bytes;
    for (ftmr_str rest = ftmr_view(summaries); rest.size && ftmr_ok(job);) {
        ftmr_pack_history(&history, call->inputs[0]->shape, &call->carries);
        ftmr_note_records(&history, call->inputs[0]->shape, note, ftmr_unpack_bytes(&rest));
        if (call->carries.count > FTMR_MOST_RESULT_BYTES)
            ftmr_fail_job(job, "the windows of %s are too long: the limit is 1 GiB, over all parts",
                          call->name);
    }
    FTMR_LIST_FREE(*summaries);
    ftmr_history_free(&history);
}

/* ---- Datasets by position. Their keys are uint64_t, sorted, and their values are bytes. */

/* A call that emits to one, in order, such that grain g starts at firsts[g]. */
FTMR_FN ftmr_dataset *ftmr_lay_out(ftmr_call *call, const ftmr_shape *shape,
                                   const ftmr_counts *firsts)
{
    ftmr_lineage *lineage = &call->inputs[0]->job->lineage;
    ftmr_bytes keys = FTMR_ZERO;
    for (size_t grain = 1; grain + 1 < firsts->count; grain++)
        ftmr_pack_bytes(lineage->status, &keys, &firsts->at[grain], sizeof(uint64_t));
    call->outputs[0] = shape;
    call->ranges[0] = ftmr_new_ranges(lineage, shape, &keys);
    ftmr_emit_in_order(call, ftmr_group_any_in_order);
    return ftmr_run_call(call)->outputs[0];
}

FTMR_INLINE void ftmr_emit_by_index(const void *context, ftmr_record record, ftmr_visit unused)
{
    ftmr_task *task = ftmr_task_in(context);
    ftmr_bytes *bytes = &task->encoders[1].bytes;
    const uint64_t index = ftmr_record_index(task);
    bytes->count = 0;
    ftmr_add_record(task->status, bytes, task->stage->call.inputs[0]->shape, record);
    const ftmr_record moved = {ftmr_str_of(&index, sizeof index), ftmr_view(bytes)};
    ftmr_copy_record(context, moved, unused);
}

FTMR_FN void ftmr_zip_task(ftmr_task *task) { ftmr_each_stored_record(task, ftmr_emit_by_index); }

/* Gives a call, as its second input, the records of `other` where those of the first with the same
 * indices are. Both are indexed. */
FTMR_FN void ftmr_zip_inputs(ftmr_call *call, ftmr_dataset *other, const ftmr_shape *by_position)
{
    ftmr_dataset *first = call->inputs[0];
    ftmr_call moving = ftmr_call_on("ftmr_zip", ftmr_zip_task, other);
    call->inputs[1] = other;
    if (!ftmr_check_inputs(first->job, call))
        return;
    const uint64_t counts[] = {first->firsts.at[first->firsts.count - 1],
                               other->firsts.at[other->firsts.count - 1]};
    if (counts[0] != counts[1])
        ftmr_fail_job(first->job, "%s cannot zip %" PRIu64 " records of %s with %" PRIu64 " of %s",
                      call->name, counts[0], first->shape->name, counts[1], other->shape->name);
    moving.parameters = ftmr_str_of(&first->signature, sizeof first->signature);
    call->inputs[1] = call->temporaries[1] = ftmr_lay_out(&moving, by_position, &first->firsts);
}

typedef struct {
    ftmr_task *task;
    ftmr_cursor *cursor; /* Over the second input. */
    const void *context;
} ftmr_zipping;

/* The second input's record for the current one of the first. NULL if it cannot be read. */
FTMR_HOT const char *ftmr_zipped_record(const ftmr_zipping *zipping, const ftmr_shape *by_position)
{
    const uint64_t index = ftmr_record_index(zipping->task);
    ftmr_str record = {NULL, 0};
    ftmr_head wanted = FTMR_ZERO;
    wanted.order = index;
    wanted.now.key = ftmr_str_of(&index, sizeof index);
    ftmr_cursor_seek(zipping->cursor, by_position, &wanted);
    ftmr_values values = ftmr_cursor_values(zipping->cursor, by_position, &wanted);
    ftmr_values_next(&values, by_position, &record);
    return record.data;
}

/* `pass_on` is given an ftmr_zipping. */
FTMR_HOT void ftmr_each_zipped(ftmr_task *task, const ftmr_shape *shape, ftmr_visit_record pass_on,
                               ftmr_visit visit, const void *context)
{
    ftmr_cursor cursor;
    const ftmr_zipping zipping = {task, &cursor, context};
    ftmr_open_input(task, 1, &cursor, true);
    ftmr_each_record_of(task, 0, shape, false, pass_on, &zipping, visit);
    ftmr_cursor_close(&cursor);
}

#endif
