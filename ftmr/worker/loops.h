/* The loops over records. Each is inlined into a stage together with its reader and callback. */
#ifndef FTMR_WORKER_LOOPS_H
#define FTMR_WORKER_LOOPS_H

#include "split.h"

/* ---- Files */

typedef void (*ftmr_visit)(const void *context, const void *record);

/* `record` is room for one, which `parse` fills in. */
FTMR_HOT void ftmr_each_parsed(ftmr_task *task, bool (*parse)(ftmr_in *, ftmr_str *, void *),
                               void *record, ftmr_visit visit, const void *context)
{
    ftmr_in *in = &task->in;
    for (ftmr_split split = ftmr_split_of(task); ftmr_split_next(task, &split);)
        for (bool starved = false; !task->abandoned && ftmr_in_continue(in, starved);) {
            ftmr_str text = in->text;
            for (const char *stop = ftmr_stop_in_grain(task); text.data < stop;) {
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
    const ftmr_stage *stage = task->stage;
    const uint32_t last = (uint32_t)ftmr_min((task->index + 1) << stage->task_shift, stage->grains);
    for (uint32_t grain = task->index << stage->task_shift; grain < last; grain++) {
        const uint64_t end = ftmr_first_number(stage, grain + 1);
        ftmr_enter_grain(task, grain);
        for (uint64_t number = ftmr_first_number(stage, grain); number < end; number++) {
            ftmr_verdict verdict = ftmr_admit(task);
            if (verdict == FTMR_QUIT_TASK)
                return;
            if (verdict == FTMR_RUN_RECORD)
                visit(context, &number);
        }
    }
}

/* ---- Datasets */

typedef void (*ftmr_visit_record)(const void *context, ftmr_record record, ftmr_visit inner);

/* With `shows_skipped`, the records that the callback is not to see are visited without `inner`. */
FTMR_HOT void ftmr_each_record_of(ftmr_task *task, unsigned side, const ftmr_shape *shape,
                                  bool shows_skipped, ftmr_visit_record visit, const void *context,
                                  ftmr_visit inner)
{
    ftmr_cursor cursor;
    ftmr_boundary boundary = ftmr_open_input(task, side, &cursor, false);
    for (const ftmr_head *lead; !task->abandoned && (lead = ftmr_cursor_step(&cursor, shape));) {
        ftmr_record record;
        record.key = lead->now.key;
        ftmr_values values = ftmr_cursor_values(&cursor, shape, lead);
        const ftmr_verdict place = ftmr_place_key(task, &boundary, lead);
        if (FTMR_UNLIKELY(place == FTMR_QUIT_TASK))
            break;
        while (place == FTMR_RUN_RECORD && ftmr_values_next(&values, shape, &record.value)) {
            ftmr_verdict verdict = ftmr_admit(task);
            if (FTMR_LIKELY(verdict == FTMR_RUN_RECORD))
                visit(context, record, inner);
            else if (verdict == FTMR_QUIT_TASK)
                break;
            else if (shows_skipped)
                visit(context, record, NULL);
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
    ftmr_boundary boundary = ftmr_open_input(task, 0, &left, right_shape != NULL);
    uint64_t index = task->stage->firsts ? task->stage->firsts[boundary.grains.first] : 0;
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
        ftmr_verdict verdict = ftmr_place_key(task, &boundary, lead);
        if (FTMR_LIKELY(verdict == FTMR_RUN_RECORD)) {
            task->key_index = index;
            index += left_values.near + left_values.far;
            verdict = ftmr_admit(task);
        }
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
