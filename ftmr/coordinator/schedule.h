/* Who runs which task in a round. Every rank works out the same assignment for itself, and hears of
 * the others' progress as they go. One that runs dry takes tasks from whoever would finish last; it
 * asks nobody, since a task that runs twice counts once. There is no effect here. */
#ifndef FTMR_COORDINATOR_SCHEDULE_H
#define FTMR_COORDINATOR_SCHEDULE_H

#include "../job/describe.h"
#include "../job/settings.h"
#include "../round/members.h"

#define FTMR_LEAST_GAIN_SECONDS 2e-3

/* For deaths that leave no note, such as by the kernel's out-of-memory killer. */
enum { FTMR_MOST_DEATHS_IN_A_TASK = 8 };

typedef struct {
    int runner, claimant; /* By the plan; and of those that have claimed it, the one to go on. */
    uint8_t expected, reported, own_place; /* The last is this rank's among the runners. */
    bool claimed, adopted, resolved;
} ftmr_assignment;

/* How a rank is getting on. */
typedef struct {
    uint32_t running; /* The task that it last claimed, plus one. */
    double running_since, seconds_left;
    ftmr_model model;
    double held_seconds, longest; /* On its own partitions, but for the longest. */
} ftmr_pace;

typedef struct {
    ftmr_status *status;
    const ftmr_members *members;
    ftmr_stage *stage; /* NULL in a round that runs no tasks. */
    FTMR_LIST(ftmr_assignment) assignments;
    FTMR_LIST(uint32_t) queue; /* This rank's tasks, */
    size_t next;               /* and how far it has come. */
    uint32_t unresolved[2];    /* Of the callback's tasks, and of the follow-ups. */
    uint32_t assigned;
    bool following_up;
    double started, weighed;
    ftmr_pace *paces;
    FTMR_LIST(uint64_t) fatal_tasks; /* For each death, the task that it may have been in. */
} ftmr_schedule;

FTMR_FN void ftmr_schedule_free(ftmr_schedule *schedule)
{
    void *lists[] = {schedule->assignments.at, schedule->queue.at, schedule->paces,
                     schedule->fatal_tasks.at};
    FTMR_FREE_ALL(lists);
}

/* ---- The assignment */

/* Fills in who runs a task, the `nth` of `count` in this round, and returns how many do. */
FTMR_FN uint32_t ftmr_runners(const ftmr_members *members, const ftmr_stage *stage, uint32_t task,
                              size_t nth, size_t count, int *runners)
{
    const ftmr_plan *plan = &members->plan;
    ftmr_origin origin = stage->call.inputs[0]->origin;
    if (task >= stage->tasks || ftmr_reads_partitions(stage)) {
        uint32_t partition = task < stage->tasks ? task : (task - stage->tasks) % plan->partitions;
        memcpy(runners, ftmr_holders(plan, partition), plan->copies * sizeof *runners);
    } else if (origin == FTMR_FROM_MEMORY) {
        runners[0] = ftmr_bits_has(&members->live, task) ? (int)task : ftmr_leader(members);
        return 1;
    } else {
        /* Splits go round, so that blocks come in order and can be folded early. Numbers go in
         * stretches, since neighbours are likely to share what a rank has cached. */
        size_t ranks = plan->ring.count;
        FTMR_ASSERT(ranks && nth < count);
        runners[0] = plan->ring.at[origin == FTMR_FROM_FILES ? nth % ranks : nth * ranks / count];
        ftmr_plan_spread(plan, runners, NULL, nth);
    }
    return (uint32_t)ftmr_min(members->active, plan->ring.count);
}

/* Shares out the stage's `todo`. */
FTMR_FN void ftmr_assign(ftmr_schedule *schedule, ftmr_stage *stage, double now)
{
    const ftmr_members *members = schedule->members;
    FTMR_ASSERT(!schedule->stage);
    FTMR_LIST_RESERVE(schedule->status, schedule->assignments, stage->all_tasks);
    schedule->assignments.count = stage->all_tasks;
    memset(schedule->assignments.at, 0, stage->all_tasks * sizeof(ftmr_assignment));
    schedule->stage = stage;
    schedule->next = schedule->queue.count = schedule->unresolved[0] = schedule->unresolved[1] = 0;
    schedule->following_up = false;
    schedule->started = schedule->weighed = now;
    FTMR_EACH_BIT (task, &stage->todo)
        schedule->unresolved[task >= stage->tasks]++;
    schedule->assigned = schedule->unresolved[0];
    size_t nth = 0;
    FTMR_EACH_BIT (task, &stage->todo) {
        int runners[FTMR_MOST_REPLICAS];
        ftmr_assignment *assignment = &schedule->assignments.at[task];
        assignment->expected =
            (uint8_t)ftmr_runners(members, stage, task, nth++, schedule->assigned, runners);
        assignment->runner = runners[0];
        for (uint32_t i = 0; i < assignment->expected; i++) {
            FTMR_ASSERT(ftmr_bits_has(&members->live, (uint32_t)runners[i]));
            if (runners[i] == members->rank) {
                FTMR_PUSH(schedule->status, schedule->queue, task);
                assignment->own_place = (uint8_t)i;
            }
        }
    }
    memset(schedule->paces, 0, (size_t)members->ranks * sizeof(ftmr_pace));
    for (int rank = 0; rank < members->ranks; rank++)
        schedule->paces[rank].running_since = now;
}

/* ---- News */

FTMR_FN double ftmr_task_weight(const ftmr_stage *stage, uint32_t task)
{
    const ftmr_dataset *input = stage->call.inputs[0];
    if (input->origin == FTMR_FROM_FILES)
        return (double)ftmr_min(stage->split_bytes,
                                input->listing.span - task * stage->split_bytes);
    if (input->origin == FTMR_FROM_NUMBERS)
        return (double)(ftmr_first_number(stage, task + 1) - ftmr_first_number(stage, task));
    return 1;
}

/* Where claims cross, the planned runner goes on, or else the lowest rank. */
FTMR_FN void ftmr_note_claim(ftmr_schedule *schedule, int rank, uint32_t task, double now)
{
    ftmr_assignment *assignment = &schedule->assignments.at[task];
    FTMR_ASSERT(task < schedule->stage->tasks && assignment->expected);
    if (!assignment->claimed || rank == assignment->runner ||
        (assignment->claimant != assignment->runner && rank < assignment->claimant))
        assignment->claimant = rank;
    assignment->claimed = true;
    schedule->paces[rank].running = task + 1;
    schedule->paces[rank].running_since = now;
}

/* `adopted` says that all holders now have what they need of the task. */
FTMR_FN void ftmr_note_report(ftmr_schedule *schedule, int rank, uint32_t task, double seconds,
                              bool adopted)
{
    const ftmr_stage *stage = schedule->stage;
    ftmr_assignment *assignment = &schedule->assignments.at[task];
    ftmr_pace *pace = &schedule->paces[rank];
    FTMR_ASSERT(task < stage->all_tasks && assignment->expected);
    pace->running = 0;
    if (task < stage->tasks && !ftmr_reads_partitions(stage)) {
        ftmr_model_observe(&pace->model, ftmr_task_weight(stage, task), seconds);
    } else { /* The longest may be a heavy partition, and no sign of a slow rank. */
        pace->held_seconds += seconds < pace->longest ? seconds : pace->longest;
        pace->longest = seconds > pace->longest ? seconds : pace->longest;
    }
    assignment->adopted |= adopted;
    assignment->claimed = true;
    assignment->reported++;
    /* A part is read back only once its writer too has finished. */
    bool awaits_all = stage->call.output_path && stage->all_tasks > stage->tasks;
    if (!assignment->resolved &&
        ((assignment->adopted && !awaits_all) || assignment->reported >= assignment->expected)) {
        FTMR_ASSERT(schedule->unresolved[task >= stage->tasks]);
        assignment->resolved = true;
        schedule->unresolved[task >= stage->tasks]--;
    }
}

/* ---- Tasks that kill their rank */

FTMR_FN unsigned ftmr_deaths_in(const ftmr_schedule *schedule, uint32_t task)
{
    unsigned deaths = 0;
    FTMR_EACH (name, schedule->fatal_tasks)
        deaths += *name == ((uint64_t)schedule->stage->id << 32 | task);
    return deaths;
}

/* The task that a dead rank was most likely in. */
FTMR_FN uint32_t ftmr_last_task_of(const ftmr_schedule *schedule, int rank)
{
    if (schedule->paces[rank].running)
        return schedule->paces[rank].running - 1;
    FTMR_EACH (assignment, schedule->assignments)
        if (assignment->runner == rank && assignment->expected && !assignment->claimed)
            return (uint32_t)(assignment - schedule->assignments.at);
    return FTMR_NO_BIT;
}

FTMR_FN void ftmr_blame_last_task(ftmr_schedule *schedule, int dead_rank)
{
    uint32_t task = schedule->stage ? ftmr_last_task_of(schedule, dead_rank) : FTMR_NO_BIT;
    if (task == FTMR_NO_BIT)
        return;
    FTMR_PUSH(schedule->status, schedule->fatal_tasks, (uint64_t)schedule->stage->id << 32 | task);
    unsigned deaths = ftmr_deaths_in(schedule, task);
    if (deaths < FTMR_MOST_DEATHS_IN_A_TASK)
        return;
    ftmr_description where = ftmr_describe_task(schedule->stage, task);
    ftmr_end_with(schedule->status, FTMR_FAILED,
                  "giving up, since %u ranks have been killed in %s; it may need more memory than "
                  "the nodes have",
                  deaths, where.text);
}

#endif
