/* A round of tasks. Every rank works out the same assignment for itself, and hears of the others'
 * progress as they go. One that runs dry takes tasks from whoever would finish last; it asks
 * nobody, since a task that runs twice counts once. */
#ifndef FTMR_TASK_SCHEDULE_H
#define FTMR_TASK_SCHEDULE_H

#include "fold.h"
#include "perform.h"

#define FTMR_LEAST_GAIN_SECONDS 2e-3

FTMR_FN bool ftmr_tasks_can_move(const ftmr_stage *stage)
{
    ftmr_origin origin = stage->call.inputs[0]->origin;
    return stage->job->settings.replicas == 1 && stage->job->plan.ring.count > 1 &&
           (origin == FTMR_FROM_FILES || origin == FTMR_FROM_NUMBERS);
}

/* Fills in who runs a task, the `nth` of `count` in this round, and returns how many do. */
FTMR_FN uint32_t ftmr_runners(const ftmr_stage *stage, uint32_t task, size_t nth, size_t count,
                              int *runners)
{
    const ftmr_job *job = stage->job;
    const ftmr_plan *plan = &job->plan;
    ftmr_origin origin = stage->call.inputs[0]->origin;
    if (task >= stage->tasks || ftmr_reads_partitions(stage)) {
        uint32_t partition = task < stage->tasks ? task : (task - stage->tasks) % plan->partitions;
        memcpy(runners, ftmr_holders(plan, partition), plan->copies * sizeof *runners);
    } else if (origin == FTMR_FROM_MEMORY) {
        runners[0] = ftmr_bits_has(&job->live, task) ? (int)task : ftmr_leader(job);
        return 1;
    } else {
        /* Splits go round, so that blocks come in order and can be folded early. Numbers go in
         * stretches, since neighbours are likely to share what a rank has cached. */
        size_t ranks = plan->ring.count;
        runners[0] = plan->ring.at[origin == FTMR_FROM_FILES ? nth % ranks : nth * ranks / count];
        ftmr_plan_spread(plan, runners, NULL, nth);
    }
    return (uint32_t)ftmr_min(job->active, plan->ring.count);
}

FTMR_FN void ftmr_assign(ftmr_stage *stage)
{
    ftmr_job *job = stage->job;
    ftmr_schedule *schedule = &job->schedule;
    assert(!schedule->assignments.count); /* The last round's ballots have been judged. */
    FTMR_LIST_RESERVE(&job->status, schedule->assignments, stage->all_tasks);
    schedule->assignments.count = stage->all_tasks;
    memset(schedule->assignments.at, 0, stage->all_tasks * sizeof(ftmr_assignment));
    schedule->stage = stage;
    schedule->queue.count = schedule->unresolved[0] = schedule->unresolved[1] = 0;
    schedule->started = schedule->folded = ftmr_seconds();
    FTMR_EACH_BIT (task, &stage->todo)
        schedule->unresolved[task >= stage->tasks]++;
    schedule->assigned = schedule->unresolved[0];
    size_t nth = 0;
    FTMR_EACH_BIT (task, &stage->todo) {
        int runners[FTMR_MOST_REPLICAS];
        ftmr_assignment *assignment = &schedule->assignments.at[task];
        assignment->expected =
            (uint8_t)ftmr_runners(stage, task, nth++, schedule->assigned, runners);
        assignment->runner = runners[0];
        for (uint32_t i = 0; i < assignment->expected; i++)
            if (runners[i] == job->wire.rank) {
                FTMR_PUSH(&job->status, schedule->queue, task);
                assignment->own_place = (uint8_t)i;
            }
    }
    for (int rank = 0; rank < job->wire.ranks; rank++) {
        ftmr_peer *peer = &job->peers[rank];
        memset(&peer->model, 0, sizeof peer->model);
        peer->running = 0;
        peer->round_seconds = peer->longest = 0;
        peer->running_since = schedule->started;
    }
}

/* A rank that has finished nothing yet is taken to be like this one. */
FTMR_FN double ftmr_predict(const ftmr_stage *stage, int rank, uint32_t task)
{
    const ftmr_job *job = stage->job;
    const ftmr_model *model = &job->peers[rank].model;
    model = model->tasks > 0 ? model : &job->peers[job->wire.rank].model;
    return model->tasks > 0 ? ftmr_model_predict(model, ftmr_task_weight(stage, task)) : 0;
}

/* The last task of the rank that would finish last, if this one would be done with it sooner. Never
 * one that a rank has died in, lest two more run it at once. */
FTMR_FN uint32_t ftmr_task_to_take(const ftmr_stage *stage, double now)
{
    ftmr_job *job = stage->job;
    FTMR_EACH (rank, job->plan.ring) {
        ftmr_peer *peer = &job->peers[*rank];
        double spent = now - peer->running_since;
        double left = peer->running ? ftmr_predict(stage, *rank, peer->running - 1) - spent : 0;
        /* What is overdue may take as long again. */
        peer->seconds_left = left > 0 ? left : peer->running || spent > 0.02 ? spent / 2 : -1e9;
    }
    uint32_t best = FTMR_NO_BIT;
    double latest = 0;
    for (uint32_t task = 0; task < stage->tasks; task++) {
        const ftmr_assignment *assignment = &job->schedule.assignments.at[task];
        if (!assignment->expected || assignment->claimed || ftmr_deaths_in(job, stage, task) ||
            ftmr_awaits_fault(job, assignment->runner))
            continue;
        double end = job->peers[assignment->runner].seconds_left +=
            ftmr_predict(stage, assignment->runner, task);
        if (end >= latest &&
            end > ftmr_predict(stage, job->wire.rank, task) + FTMR_LEAST_GAIN_SECONDS)
            latest = end, best = task;
    }
    return best;
}

/* Ranks often run dry together, and want the same task. So one that takes another's listens for a
 * moment, and returns false if it should give way. */
FTMR_FN bool ftmr_claim(const ftmr_stage *stage, uint32_t task)
{
    ftmr_job *job = stage->job;
    const ftmr_assignment *assignment = &job->schedule.assignments.at[task];
    double now = ftmr_seconds(), pause = 2e-4 + ftmr_predict(stage, job->wire.rank, task) / 50;
    double until = now + (pause < FTMR_LEAST_GAIN_SECONDS ? pause : FTMR_LEAST_GAIN_SECONDS);
    ftmr_frame frame = ftmr_frame_of(FTMR_FRAME_CLAIM, 0, task, 0);
    frame.first = job->signature;
    ftmr_broadcast(job, frame, ftmr_cstr(""));
    ftmr_exchange(job);
    while (assignment->runner != job->wire.rank && assignment->claimant == job->wire.rank &&
           ftmr_seconds() < until)
        ftmr_idle(job, ftmr_exchange(job), &now);
    return assignment->claimant == job->wire.rank;
}

FTMR_FN bool ftmr_is_interrupted(const ftmr_job *job)
{
    ftmr_spread signatures = job->hears.signature;
    ftmr_spread_add(&signatures, job->signature);
    return ftmr_is_ending(job) || job->schedule.stage->refuted || !ftmr_are_alike(signatures) ||
           ((job->hears.flags | job->says.flags) & FTMR_SAYS_CUT_SHORT) ||
           ftmr_knows_of_death(&job->wire);
}

/* This rank's next task, or FTMR_NO_BIT if it must wait. `next` is its place in its queue. */
FTMR_FN uint32_t ftmr_next_task(ftmr_stage *stage, size_t *next, double *weighed, double now)
{
    ftmr_job *job = stage->job;
    ftmr_schedule *schedule = &job->schedule;
    /* A task must not start on top of a backlog, nor keep others waiting for their last blocks. */
    if (job->wire.unsent_bytes > ftmr_min(job->store.budget_bytes / 4, 256 * FTMR_MIB))
        return FTMR_NO_BIT;
    for (; *next < schedule->queue.count; ++*next) {
        uint32_t task = schedule->queue.at[*next];
        bool follow_up = task >= stage->tasks;
        if (follow_up &&
            (schedule->unresolved[0] || (job->wire.unsent_bytes && !schedule->following_up)))
            break;
        schedule->following_up = follow_up;
        if (job->settings.replicas == 1 ? !schedule->assignments.at[task].claimed
                                        : ftmr_votes(job) || schedule->unresolved[follow_up])
            return schedule->queue.at[(*next)++];
    }
    if (!schedule->unresolved[0] || !ftmr_tasks_can_move(stage) || now - *weighed < 1e-3)
        return FTMR_NO_BIT;
    uint32_t task = ftmr_task_to_take(stage, now);
    *weighed = task == FTMR_NO_BIT ? now : 0;
    return task;
}

/* Works until every task in `stage->todo` is resolved, or the round is cut short. */
FTMR_FN void ftmr_work(ftmr_stage *stage)
{
    ftmr_job *job = stage->job;
    ftmr_schedule *schedule = &job->schedule;
    size_t next = 0;
    ftmr_assign(stage);
    schedule->following_up = false;
    double now = schedule->started, weighed = now, quiet_since = now, idle_since = now;
    ftmr_attend(job, now);
    while (!ftmr_is_interrupted(job) && (schedule->unresolved[0] || schedule->unresolved[1] ||
                                         (ftmr_votes(job) && next < schedule->queue.count))) {
        uint32_t task = ftmr_next_task(stage, &next, &weighed, now);
        if (task == FTMR_NO_BIT) {
            ftmr_idle(job, ftmr_attend(job, now), &quiet_since);
            now = ftmr_seconds();
            continue;
        }
        ftmr_book(job, FTMR_IN_WAIT, idle_since, 0);
        if (task >= stage->tasks || !ftmr_tasks_can_move(stage) || ftmr_claim(stage, task))
            ftmr_perform(stage, task);
        if (schedule->unresolved[0] > job->plan.ring.count)
            ftmr_fold_early(stage, ftmr_should_save_in_stage(job, ftmr_seconds()));
        if ((now = ftmr_seconds()) - job->polled >= FTMR_POLL_SECONDS)
            ftmr_attend(job, now);
        now = quiet_since = idle_since = ftmr_seconds();
    }
    ftmr_book(job, FTMR_IN_WAIT, idle_since, 0);
    if (schedule->unresolved[0] || schedule->unresolved[1])
        job->says.flags |= FTMR_SAYS_CUT_SHORT;
    if (stage->refuted)
        job->says.flags |= FTMR_SAYS_REFUTED;
}

#endif
