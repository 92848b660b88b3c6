/* The grains of a task. Whatever could show how records were cut into tasks starts afresh with each
 * grain: sums of reals, the random stream, and the numbers of records. */
#ifndef FTMR_WORKER_GRAIN_H
#define FTMR_WORKER_GRAIN_H

#include "task.h"

FTMR_FN void ftmr_start_grain(ftmr_task *task, uint32_t grain)
{
    const ftmr_stage *stage = task->stage;
    task->grain = grain;
    task->grain_start = ftmr_records_seen(task);
    task->random_state =
        ftmr_fingerprint_number(stage->random_seed, (uint64_t)stage->repeat << 32 | grain);
}

FTMR_FN void ftmr_end_grain(ftmr_task *task)
{
    ftmr_result *result = &task->result;
    ftmr_add_leaf(task->status, &task->totals, task->grain, &result->totals);
    if (!task->stage->call.measures || !result->tallies.count)
        return;
    ftmr_pack_number(task->status, &result->bytes, task->grain);
    ftmr_pack_number(task->status, &result->bytes, result->tallies.at[0]);
    result->tallies.count = 0;
}

/* Before a grain's first record. A task that goes on from a snapshot may be past it already. */
FTMR_FN void ftmr_enter_grain(ftmr_task *task, uint32_t grain)
{
    if (grain <= task->grain)
        return;
    ftmr_end_grain(task);
    for (unsigned side = 0; side < FTMR_SIDES; side++)
        if (ftmr_rounds(task->stage->call.outputs[side])) {
            task->emitters[side].shape->drain(&task->emitters[side], true);
            ftmr_restart_combining(&task->emitters[side]);
        }
    ftmr_start_grain(task, grain);
}

FTMR_FN void ftmr_end_grains(ftmr_task *task)
{
    ftmr_end_grain(task);
    ftmr_sum_tree(task->status, &task->totals, &task->result.totals);
}

/* ---- Over a dataset. Keys come in order, so one comparison tells that a key is in the same grain.
 */

typedef enum { FTMR_RUN_RECORD, FTMR_SKIP_RECORD, FTMR_QUIT_TASK } ftmr_verdict;

typedef struct {
    uint64_t order; /* A key below this is in the current grain. */
    const ftmr_dataset *input;
    ftmr_range grains; /* The task's, among the layout's. */
    uint32_t next;     /* The first of those after the current grain. */
} ftmr_boundary;

/* The least order that a key can have in one of the layout's grains. */
FTMR_FN uint64_t ftmr_first_order(const ftmr_dataset *input, uint32_t grain)
{
    const ftmr_ranges *ranges = input->ranges;
    const uint64_t grains = input->layout->grains;
    if (!grain || input->shape->partition)
        return 0;
    if (input->shape->key_prefix)
        return ranges->orders.at[ftmr_min(grain - 1, ranges->keys.count)];
    return grain < grains ? (((uint64_t)grain << 32) + grains - 1) / grains << 32 : UINT64_MAX;
}

/* For a key that is not below the boundary's order. */
FTMR_FN ftmr_verdict ftmr_cross_boundary(ftmr_task *task, ftmr_boundary *boundary,
                                         const ftmr_head *lead)
{
    const ftmr_dataset *input = boundary->input;
    const ftmr_shape *shape = input->shape;
    const ftmr_ranges *ranges = input->ranges;
    const uint32_t shift = task->stage->grain_shift;
    uint32_t grain = (uint32_t)((lead->order >> 32) * input->layout->grains >> 32);
    if (shape->partition) /* Its parts are not in order. */
        return shape->partition(lead->now.key) % input->layout->parts == task->index
                   ? FTMR_RUN_RECORD
                   : FTMR_SKIP_RECORD;
    if (shape->key_prefix) {
        for (grain = boundary->next;
             grain <= ranges->keys.count &&
             ftmr_compare_keys(shape, ranges->keys.at[grain - 1], lead->now.key) <= 0;)
            grain++;
        grain--;
    }
    if (grain < boundary->grains.first || grain >= boundary->grains.end)
        return grain < boundary->grains.first ? FTMR_SKIP_RECORD : FTMR_QUIT_TASK;
    ftmr_enter_grain(task, grain >> shift);
    boundary->next = (uint32_t)ftmr_min(((grain >> shift) + 1) << shift, boundary->grains.end);
    boundary->order = ftmr_first_order(input, boundary->next);
    return FTMR_RUN_RECORD;
}

FTMR_HOT ftmr_verdict ftmr_place_key(ftmr_task *task, ftmr_boundary *boundary,
                                     const ftmr_head *lead)
{
    return FTMR_LIKELY(lead->order < boundary->order) ? FTMR_RUN_RECORD
                                                      : ftmr_cross_boundary(task, boundary, lead);
}

/* Opens a cursor at the task's first grain, or a little before. Keys need not be placed where the
 * task is one grain, and reads whole partitions. */
FTMR_FN ftmr_boundary ftmr_open_input(ftmr_task *task, unsigned side, ftmr_cursor *cursor,
                                      bool ordered)
{
    const ftmr_stage *stage = task->stage;
    const ftmr_dataset *input = stage->call.inputs[side];
    const bool places = stage->task_shift || stage->grain_shift < input->layout->partition_shift;
    ftmr_boundary boundary = {places ? 0 : UINT64_MAX, input,
                              ftmr_grains_of_task(stage, task->index), 0};
    const uint64_t first = places ? ftmr_first_order(input, boundary.grains.first) : 0;
    boundary.next = (uint32_t)ftmr_max(boundary.grains.first, 1);
    ftmr_cursor_open(cursor, task->pager, input->shape, ordered || places);
    cursor->thread = task->thread;
    FTMR_EACH (run, task->runs[side])
        ftmr_cursor_add(cursor, run);
    FTMR_EACH (head, cursor->heads) {
        const uint32_t grain = boundary.grains.first;
        if (head->done || !(grain % (1U << input->layout->partition_shift)))
            continue;
        if (first)
            ftmr_head_skip(task->pager, input->shape, head, first);
        if (input->ranges && grain <= input->ranges->keys.count)
            ftmr_head_skip_ties(task->pager, input->shape, head, input->ranges->keys.at[grain - 1]);
    }
    return boundary;
}

#endif
