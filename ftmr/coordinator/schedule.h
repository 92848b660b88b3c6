/* Who runs which task in a round, and what is still open. Each rank works out its own tasks from
 * the plan, and hears from the waves which are done. There is no effect here. */
#ifndef FTMR_COORDINATOR_SCHEDULE_H
#define FTMR_COORDINATOR_SCHEDULE_H

#include "../job/describe.h"
#include "../round/members.h"

/* For deaths that leave no note, such as by the kernel's out-of-memory killer. */
enum { FTMR_MOST_DEATHS_IN_A_TASK = 8 };

/* Sums over this rank's tasks, to which their time is fitted as a + b x weight. */
typedef struct {
    double tasks, weight, seconds, weight_squared, weight_seconds;
} ftmr_model;

typedef struct {
    ftmr_status *status;
    const ftmr_members *members;
    ftmr_stage *stage; /* NULL in a round that runs no tasks. */
    ftmr_bits open;
    uint32_t unresolved[2],
        assigned;              /* The former of the callback's tasks, and of the follow-ups. */
    FTMR_LIST(uint32_t) queue; /* This rank's tasks of the callback, */
    size_t next;               /* and how far it has come. */
    ftmr_bits follow_ups;      /* Its own that are left. */
    FTMR_LIST(uint64_t) lent;  /* With gifts: a partition, times 2^32, plus a rank. */
    double started;
    ftmr_model model;
    double running_weight, running_since; /* The latter is 0 between tasks. */
    uint8_t *deaths; /* For each task of `deadly_stage`, the ranks that died with it to do. */
    uint32_t deadly_stage;
} ftmr_schedule;

FTMR_FN void ftmr_schedule_free(ftmr_schedule *schedule)
{
    void *lists[] = {schedule->open.at, schedule->queue.at, schedule->follow_ups.at,
                     schedule->lent.at, schedule->deaths};
    FTMR_FREE_ALL(lists);
}

/* ---- The assignment */

/* Splits go round, so that blocks come in order and can be folded early. But tiny ones could then
 * fall in step with the records. */
FTMR_FN bool ftmr_tasks_go_round(const ftmr_stage *stage)
{
    return stage->call.inputs[0]->origin == FTMR_FROM_FILES && !stage->scans;
}

/* Who may run a task, in order. Numbers go in stretches, since neighbours are likely to share what
 * a rank has cached. */
FTMR_FN ftmr_holders ftmr_runners_of(const ftmr_members *members, const ftmr_stage *stage,
                                     uint32_t task)
{
    const ftmr_plan *plan = &members->plan;

    const uint32_t seats = (uint32_t)plan->seats.count;
    if (task >= stage->tasks && !stage->call.output_path)
        return ftmr_first_holders(plan, (task - stage->tasks) % plan->partitions, members->active);
    if (ftmr_reads_partitions(stage))
        return ftmr_first_holders(plan, ftmr_partitions_of_task(stage, task % stage->tasks).first,
                                  members->active);
    if (ftmr_tasks_go_round(stage))
        return ftmr_choose_holders(plan, task % seats, task / seats, members->active);
    if (!ftmr_is_from_arrays(stage))
        return ftmr_choose_holders(plan, ftmr_seat_for(plan, task, stage->tasks), task,
                                   members->active);
    ftmr_holders giver = {{ftmr_bits_has(&members->live, task) ? (int)task : ftmr_leader(members)}};
    return giver;
}

/* How many of those do. */
FTMR_FN uint32_t ftmr_count_runners(const ftmr_members *members, const ftmr_stage *stage,
                                    uint32_t task)
{
    return task < stage->tasks && ftmr_is_from_arrays(stage)
               ? 1
               : (uint32_t)ftmr_min(members->active, members->plan.workers);
}

/* FTMR_NO_BIT if the rank is none of them. */
FTMR_FN uint32_t ftmr_place_among_runners(const ftmr_members *members, const ftmr_stage *stage,
                                          uint32_t task, int rank)
{
    const ftmr_holders runners = ftmr_runners_of(members, stage, task);
    for (uint32_t place = ftmr_count_runners(members, stage, task); place--;)
        if (runners.at[place] == rank)
            return place;
    return FTMR_NO_BIT;
}

/* Adds the tasks that fall to a seat. */
FTMR_FN void ftmr_add_tasks_of_seat(ftmr_status *status, const ftmr_plan *plan,
                                    const ftmr_stage *stage, uint32_t seat, ftmr_bits *tasks)
{
    const ftmr_layout *layout = &stage->lineage->layout;
    const ftmr_range partitions = ftmr_items_of_seat(plan, seat, plan->partitions);
    const uint32_t shift = stage->task_shift + stage->grain_shift;
    ftmr_range range = ftmr_items_of_seat(plan, seat, stage->tasks);
    if (ftmr_reads_partitions(stage)) {
        range.first = ftmr_runs_in(partitions.first << layout->partition_shift, shift);
        range.end = ftmr_runs_in(partitions.end << layout->partition_shift, shift);
    }
    if (!ftmr_tasks_go_round(stage))
        ftmr_bits_add_range(status, tasks, range.first, range.end);
    for (size_t task = seat; ftmr_tasks_go_round(stage) && task < stage->tasks;
         task += plan->seats.count)
        ftmr_bits_add(status, tasks, (uint32_t)task);
    FTMR_EACH_OUTPUT (dataset, stage)
        FTMR_EACH_IN (partition, partitions)
            ftmr_bits_add(status, tasks, ftmr_grouping_task(dataset, partition));
}

/* The open tasks that the plan gives to a rank. Without replicas, it need not look at most seats.
 */
FTMR_FN ftmr_bits ftmr_open_tasks_of(const ftmr_schedule *schedule, int rank)
{
    const ftmr_members *members = schedule->members;
    const ftmr_plan *plan = &members->plan;
    const ftmr_stage *stage = schedule->stage;
    ftmr_bits tasks = FTMR_ZERO;
    if (members->replicas > 1 || ftmr_is_from_arrays(stage))
        ftmr_bits_add_below(schedule->status, &tasks,
                            members->replicas > 1 ? stage->all_tasks : stage->tasks);
    for (uint32_t seat = 0; members->replicas == 1 && seat < plan->seats.count; seat++)
        if (plan->seats.at[seat] == rank || !ftmr_works(plan, plan->seats.at[seat]))
            ftmr_add_tasks_of_seat(schedule->status, plan, stage, seat, &tasks);
    FTMR_EACH_BIT (task, &tasks)
        if (!ftmr_bits_has(&schedule->open, task) ||
            ftmr_place_among_runners(members, stage, task, rank) == FTMR_NO_BIT)
            ftmr_bits_remove(&tasks, task);
    return tasks;
}

/* Call when `open` has changed. */
FTMR_FN void ftmr_count_open(ftmr_schedule *schedule)
{
    const uint32_t tasks = schedule->stage->tasks;
    ftmr_bits whole_bytes = {schedule->open.at, ftmr_min(schedule->open.count, tasks / 8), 0};
    schedule->unresolved[0] = ftmr_bits_count(&whole_bytes);
    for (uint32_t task = tasks / 8 * 8; task < tasks; task++)
        schedule->unresolved[0] += ftmr_bits_has(&schedule->open, task);
    schedule->unresolved[1] = ftmr_bits_count(&schedule->open) - schedule->unresolved[0];
}

/* Shares out the stage's `todo`. This rank starts with task `first`, if that is one of its own. */
FTMR_FN void ftmr_assign(ftmr_schedule *schedule, ftmr_stage *stage, uint32_t first, double now)
{
    FTMR_ASSERT(!schedule->stage);
    schedule->stage = stage;
    schedule->next = schedule->queue.count = schedule->lent.count = schedule->open.count = 0;
    schedule->started = now;
    memset(&schedule->model, 0, sizeof schedule->model);
    ftmr_bits_merge(schedule->status, &schedule->open, ftmr_view(&stage->todo));
    ftmr_count_open(schedule);
    schedule->assigned = schedule->unresolved[0];
    ftmr_bits own = ftmr_open_tasks_of(schedule, schedule->members->rank);
    for (uint32_t task = ftmr_bits_has(&own, first) ? first : ftmr_bits_next(&own, 0);
         task < stage->tasks; task = ftmr_bits_next(&own, task == first ? 0 : task)) {
        FTMR_PUSH(schedule->status, schedule->queue, task);
        ftmr_bits_remove(&own, task);
    }
    free(schedule->follow_ups.at);
    schedule->follow_ups = own;
}

/* ---- What is next */

/* Whether other ranks have made a task needless. Racing replicas run on while any task is open. */
FTMR_FN bool ftmr_is_overtaken(const ftmr_schedule *schedule, uint32_t task)
{
    return schedule->members->execution == FTMR_RACE &&
           !schedule->unresolved[task >= schedule->stage->tasks];
}

/* FTMR_NO_BIT if this rank must wait for the others. */
FTMR_FN uint32_t ftmr_next_task(const ftmr_schedule *schedule)
{
    if (schedule->next < schedule->queue.count && !ftmr_is_overtaken(schedule, 0))
        return schedule->queue.at[schedule->next];
    return schedule->unresolved[0] ? FTMR_NO_BIT
                                   : ftmr_bits_next(&schedule->follow_ups, schedule->stage->tasks);
}

FTMR_FN void ftmr_take_task(ftmr_schedule *schedule, uint32_t task)
{
    if (task < schedule->stage->tasks)
        schedule->next++;
    else
        ftmr_bits_remove(&schedule->follow_ups, task);
}

/* Without replicas, the follow-ups' outcomes can wait for the round's last wave. */
FTMR_FN bool ftmr_has_work(const ftmr_schedule *schedule)
{
    const ftmr_execution execution = schedule->members->execution;
    return schedule->unresolved[0] || (execution != FTMR_RUN_ONCE && schedule->unresolved[1]) ||
           (execution != FTMR_RACE && ftmr_next_task(schedule) != FTMR_NO_BIT);
}

/* ---- Tasks that kill their rank */

/* No one knows which of its open tasks a dead rank was in. They scatter among the survivors, so
 * one that meets death after death is the cause. */
FTMR_FN void ftmr_blame_open_tasks(ftmr_schedule *schedule, int dead_rank)
{
    const ftmr_stage *stage = schedule->stage;
    if (!stage)
        return;
    if (!schedule->deaths || schedule->deadly_stage != stage->id) {
        free(schedule->deaths);
        schedule->deaths = FTMR_NEW(schedule->status, uint8_t, stage->all_tasks);
        schedule->deadly_stage = stage->id;
    }
    ftmr_bits tasks = ftmr_open_tasks_of(schedule, dead_rank);
    FTMR_EACH_BIT (task, &tasks)
        if (++schedule->deaths[task] == FTMR_MOST_DEATHS_IN_A_TASK) {
            const ftmr_description where = ftmr_describe_task(stage, task);
            ftmr_end_with(schedule->status, FTMR_FAILED,
                          "giving up, since %d ranks have been killed in %s; it may need more "
                          "memory than the nodes have",
                          FTMR_MOST_DEATHS_IN_A_TASK, where.text);
        }
    free(tasks.at);
}

#endif
