/* What this rank should do next: one of its own tasks, or one of another's. There is no effect
 * here. */
#ifndef FTMR_COORDINATOR_NEXT_TASK_H
#define FTMR_COORDINATOR_NEXT_TASK_H

#include "schedule.h"

FTMR_FN bool ftmr_tasks_can_move(const ftmr_schedule *schedule)
{
    ftmr_origin origin = schedule->stage->call.inputs[0]->origin;
    return schedule->members->execution == FTMR_RUN_ONCE &&
           schedule->members->plan.ring.count > 1 &&
           (origin == FTMR_FROM_FILES || origin == FTMR_FROM_NUMBERS);
}

/* A rank that has finished nothing yet is taken to be like this one. */
FTMR_FN double ftmr_predict(const ftmr_schedule *schedule, int rank, uint32_t task)
{
    const ftmr_model *model = &schedule->paces[rank].model;
    model = model->tasks > 0 ? model : &schedule->paces[schedule->members->rank].model;
    return model->tasks > 0 ? ftmr_model_predict(model, ftmr_task_weight(schedule->stage, task))
                            : 0;
}

/* The last task of the rank that would finish last, if this one would be done with it sooner. Never
 * one that a rank has died in, lest two more run it at once. */
FTMR_FN uint32_t ftmr_task_to_take(ftmr_schedule *schedule, double now)
{
    FTMR_EACH (rank, schedule->members->plan.ring) {
        ftmr_pace *pace = &schedule->paces[*rank];
        double spent = now - pace->running_since;
        double left = pace->running ? ftmr_predict(schedule, *rank, pace->running - 1) - spent : 0;
        /* What is overdue may take as long again. */
        pace->seconds_left = left > 0 ? left : pace->running || spent > 0.02 ? spent / 2 : -1e9;
    }
    uint32_t best = FTMR_NO_BIT;
    double latest = 0;
    for (uint32_t task = 0; task < schedule->stage->tasks; task++) {
        const ftmr_assignment *assignment = &schedule->assignments.at[task];
        if (!assignment->expected || assignment->claimed || ftmr_deaths_in(schedule, task))
            continue;
        double end = schedule->paces[assignment->runner].seconds_left +=
            ftmr_predict(schedule, assignment->runner, task);
        if (end >= latest &&
            end > ftmr_predict(schedule, schedule->members->rank, task) + FTMR_LEAST_GAIN_SECONDS)
            latest = end, best = task;
    }
    return best;
}

/* Whether other ranks have made a task needless. Racing replicas run on while any task is open. */
FTMR_FN bool ftmr_is_overtaken(const ftmr_schedule *schedule, uint32_t task)
{
    if (schedule->members->execution == FTMR_RUN_ONCE)
        return schedule->assignments.at[task].resolved;
    return schedule->members->execution == FTMR_RACE &&
           !schedule->unresolved[task >= schedule->stage->tasks];
}

FTMR_FN bool ftmr_has_open_tasks(const ftmr_schedule *schedule)
{
    return schedule->unresolved[0] || schedule->unresolved[1];
}

FTMR_FN bool ftmr_owes_tasks(const ftmr_schedule *schedule)
{
    return schedule->members->execution == FTMR_RUN_ALL && schedule->next < schedule->queue.count;
}

/* FTMR_NO_BIT if this rank must wait. It must not keep others waiting for its last blocks, so
 * follow-ups wait while it `is_sending`. */
FTMR_FN uint32_t ftmr_next_task(ftmr_schedule *schedule, bool is_sending, double now)
{
    while (schedule->next < schedule->queue.count) {
        uint32_t task = schedule->queue.at[schedule->next];
        bool follow_up = task >= schedule->stage->tasks;
        if (follow_up && (schedule->unresolved[0] || (is_sending && !schedule->following_up)))
            break;
        schedule->following_up = follow_up;
        schedule->next++;
        if (schedule->members->execution == FTMR_RUN_ONCE ? !schedule->assignments.at[task].claimed
                                                          : !ftmr_is_overtaken(schedule, task))
            return task;
    }
    if (!schedule->unresolved[0] || !ftmr_tasks_can_move(schedule) ||
        now - schedule->weighed < 1e-3)
        return FTMR_NO_BIT;
    uint32_t task = ftmr_task_to_take(schedule, now);
    schedule->weighed = task == FTMR_NO_BIT ? now : 0;
    return task;
}

#endif
