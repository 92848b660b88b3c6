/* Moving tasks from ranks that would finish late to those that are running dry. Each wave tells
 * every rank of all loads, and so each finds the same pairs. There is no effect here. */
#ifndef FTMR_COORDINATOR_BALANCE_H
#define FTMR_COORDINATOR_BALANCE_H

#include "../round/notes.h"
#include "../store/store.h"
#include "schedule.h"

#define FTMR_LEAST_GAIN_SECONDS 1e-3
#define FTMR_LENDING_BYTES_PER_SECOND                           \
    5e8 /* On the safe side, since both ranks spend time on it. \
         */

/* ---- This rank's load */

FTMR_FN void ftmr_model_observe(ftmr_model *model, double weight, double seconds)
{
    model->tasks++;
    model->weight += weight;
    model->seconds += seconds;
    model->weight_squared += weight * weight;
    model->weight_seconds += weight * seconds;
}

/* Needs one observation. Where sizes hardly vary or the fit is absurd, it takes a as zero. */
FTMR_FN double ftmr_model_predict(const ftmr_model *model, double weight)
{
    double spread = model->tasks * model->weight_squared - model->weight * model->weight;
    if (spread > 0.01 * model->weight * model->weight) {
        double b = (model->tasks * model->weight_seconds - model->weight * model->seconds) / spread;
        double a = (model->seconds - b * model->weight) / model->tasks;
        if (a >= 0 && b >= 0)
            return a + b * weight;
    }
    return model->weight > 0 ? model->seconds * weight / model->weight
                             : model->seconds / model->tasks;
}

/* Its bytes of files, or its numbers, or the records of its first input. Adds to `*input_bytes`
 * its share of what another rank would need to run it. */
FTMR_FN double ftmr_task_weight(const ftmr_stage *stage, uint32_t task, size_t *input_bytes)
{
    const ftmr_dataset *input = stage->call.inputs[0];
    double records = 0;
    if (input->origin == FTMR_FROM_FILES)
        return (double)ftmr_min(stage->split_bytes,
                                input->listing.span - task * stage->split_bytes);
    if (!ftmr_reads_partitions(stage))
        return (double)(ftmr_first_number(stage, (task + 1) << stage->task_shift) -
                        ftmr_first_number(stage, task << stage->task_shift));
    const uint32_t shift = stage->task_shift + stage->grain_shift;
    const uint32_t sharing = (uint32_t)ftmr_max(input->layout->partition_shift, shift) - shift;
    FTMR_EACH_INPUT (member, stage)
        FTMR_EACH_IN (index, ftmr_partitions_of_task(stage, task)) {
            const ftmr_partition *partition = ftmr_find_partition(*member, index);
            records += partition && !ftmr_side ? (double)partition->size.records : 0;
            *input_bytes += partition ? ftmr_total_bytes(&partition->run) >> sharing : 0;
        }
    return records / (double)(1U << sharing);
}

/* A task that has run for longer than it should is taken to go on for as long again. */
FTMR_FN ftmr_load ftmr_own_load(const ftmr_schedule *schedule, double now, ftmr_model *model)
{
    const double spent = schedule->running_since > 0 ? now - schedule->running_since : 0;
    size_t unused = 0;
    *model = schedule->model;
    double left =
        (spent > 0 && model->tasks > 0 ? ftmr_model_predict(model, schedule->running_weight) : 0) -
        spent;
    if (left < 0)
        ftmr_model_observe(model, schedule->running_weight, spent + (left = -left));
    for (size_t i = schedule->next; i < schedule->queue.count && model->tasks > 0; i++)
        left += ftmr_model_predict(
            model, ftmr_task_weight(schedule->stage, schedule->queue.at[i], &unused));
    ftmr_load load = {(float)left, (float)(model->weight > 0 ? model->seconds / model->weight : 0),
                      (uint32_t)(schedule->queue.count - schedule->next)};
    return load;
}

/* ---- Helpers */

typedef struct {
    int rank;
    ftmr_load load;
} ftmr_helper;

typedef FTMR_LIST(ftmr_helper) ftmr_helpers;

FTMR_FN bool ftmr_tasks_can_move(const ftmr_schedule *schedule)
{
    return schedule->members->execution == FTMR_RUN_ONCE && schedule->members->plan.workers > 1 &&
           schedule->unresolved[0] && !ftmr_is_from_arrays(schedule->stage);
}

/* The ranks with under half the greatest load are dealt, the idlest first, to those that are above
 * it and have tasks waiting, the busiest first. Adds those that fall to this rank. */
FTMR_FN void ftmr_find_helpers(const ftmr_members *members, ftmr_str notes, ftmr_helpers *helpers)
{
    ftmr_load *loads = FTMR_NEW(members->status, ftmr_load, members->ranks), load;
    ftmr_entry *entries = FTMR_NEW(members->status, ftmr_entry, 2 * members->plan.workers);
    size_t count = 0, givers = 0, place = SIZE_MAX;
    float most = 0;
    for (ftmr_note note; ftmr_next_note(&notes, FTMR_NOTE_LOAD, &note, &load, sizeof load);) {
        loads[note.rank] = load;
        most = load.waiting_tasks && load.seconds_left > most ? load.seconds_left : most;
    }
    for (uint32_t rank = ftmr_bits_next(&members->plan.working, 0);
         rank != FTMR_NO_BIT && loads[members->rank].seconds_left > most / 2;
         rank = ftmr_bits_next(&members->plan.working, rank + 1)) {
        ftmr_entry entry = {ftmr_bits_of_real(loads[rank].seconds_left),
                            (const char *)&loads[rank]};
        if (loads[rank].waiting_tasks || loads[rank].seconds_left <= most / 2)
            entries[count++] = entry;
    }
    ftmr_sort_by_order(entries, entries + count, count);
    for (; count && entries[count - 1].order > ftmr_bits_of_real(most / 2); count--, givers++)
        place = entries[count - 1].item == (const char *)&loads[members->rank] ? givers : place;
    for (; place < count; place += givers) {
        const ftmr_load *theirs = (const ftmr_load *)(const void *)entries[place].item;
        const ftmr_helper helper = {(int)(theirs - loads), *theirs};
        FTMR_PUSH(members->status, *helpers, helper);
    }
    free(entries);
    free(loads);
}

/* Takes the last task off the queue if the helper would be done with it sooner, and moves it from
 * one load to the other. A helper is never taken to be faster, since its tasks may have been
 * lighter. */
FTMR_FN uint32_t ftmr_task_to_give(ftmr_schedule *schedule, const ftmr_model *model, ftmr_load *own,
                                   ftmr_load *helper)
{
    size_t bytes = 0;
    if (schedule->next == schedule->queue.count || model->tasks <= 0)
        return FTMR_NO_BIT;
    const uint32_t task = schedule->queue.at[schedule->queue.count - 1];
    const double here = ftmr_model_predict(model, ftmr_task_weight(schedule->stage, task, &bytes));
    const double lending = (double)bytes / FTMR_LENDING_BYTES_PER_SECOND;
    const bool is_slower =
        helper->seconds_per_weight > own->seconds_per_weight && own->seconds_per_weight > 0;
    const double there =
        lending + (is_slower ? here * helper->seconds_per_weight / own->seconds_per_weight : here);
    if (lending > here / 2 ||
        helper->seconds_left + there + FTMR_LEAST_GAIN_SECONDS > own->seconds_left)
        return FTMR_NO_BIT;
    helper->seconds_left += (float)there;
    own->seconds_left -= (float)here;
    schedule->queue.count--;
    return task;
}

#endif
