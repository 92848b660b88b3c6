/* What a user's callback may ask of its task. */
#ifndef FTMR_TASK_CALLBACK_H
#define FTMR_TASK_CALLBACK_H

#include "task.h"

/* Ends the job with an error. The callback should then return. */
FTMR_FN FTMR_PRINTF(2) void ftmr_fail(ftmr_task *task, const char *format, ...)
{
    char reason[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    ftmr_description where = ftmr_describe_task(task->stage, task->index);
    ftmr_path record = ftmr_path_of("record %" PRIu64 " of ", ftmr_records_seen(task));
    bool reads_files = task->stage->call.inputs[0]->origin == FTMR_FROM_FILES;
    task->raised |= !task->job->status.code;
    if (!task->torn) /* After it was told to give up, a callback's complaints mean nothing. */
        ftmr_end_with(&task->job->status, FTMR_FAILED, "%s, in %s%s", reason,
                      reads_files ? record.text : "", where.text);
    ftmr_look_at_next_record(task);
}

/* For a callback that takes long over one record: keeps messages and checkpoints moving. False
 * means that its work is no longer wanted, and that it should return. */
FTMR_FN bool ftmr_poll(ftmr_task *task)
{
    ftmr_job *job = task->job;
    double now = ftmr_seconds();
    ftmr_pulse_raise(&ftmr_process.pulse.activity);
    if (now - job->polled >= FTMR_POLL_SECONDS)
        ftmr_attend(job, now);
    task->torn |= ftmr_is_ending(job) || ftmr_is_overtaken(task);
    ftmr_look_at_next_record(task);
    return !task->torn;
}

FTMR_FN bool ftmr_open_slots(ftmr_task *task, size_t totals, size_t tallies)
{
    if (totals > FTMR_MOST_TOTALS || tallies > FTMR_MOST_TOTALS) {
        ftmr_fail(task, "a stage can have at most %d totals and as many tallies", FTMR_MOST_TOTALS);
        return false;
    }
    FTMR_EXTEND_WITH_ZEROS(&task->job->status, task->result.totals, totals);
    FTMR_EXTEND_WITH_ZEROS(&task->job->status, task->result.tallies, tallies);
    return true;
}

/* Adds to one of the stage's totals. */
FTMR_HOT void ftmr_add(ftmr_task *task, size_t slot, double amount)
{
    if (FTMR_LIKELY(slot < task->result.totals.count) ||
        ftmr_open_slots(task, ftmr_min(slot, FTMR_MOST_TOTALS) + 1, 0))
        task->result.totals.at[slot] += amount;
}

/* Adds to `count` totals, from slot `first` on. */
FTMR_INLINE void ftmr_add_vector(ftmr_task *task, size_t first, const double *amounts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ftmr_add(task, first + i, amounts[i]);
}

/* Adds to one of the stage's tallies, which are whole numbers. */
FTMR_HOT void ftmr_add_tally(ftmr_task *task, size_t slot, uint64_t amount)
{
    if (FTMR_LIKELY(slot < task->result.tallies.count) ||
        ftmr_open_slots(task, 0, ftmr_min(slot, FTMR_MOST_TOTALS) + 1))
        task->result.tallies.at[slot] += amount;
}

/* The task's own stream, which is the same whenever and wherever it runs. */
FTMR_HOT uint64_t ftmr_random(ftmr_task *task)
{
    uint64_t state = task->random_state += FTMR_SALT_D;
    return ftmr_mix(ftmr_mix(state, state), state);
}

/* In [0, 1). */
FTMR_HOT double ftmr_random_unit(ftmr_task *task)
{
    return (double)(ftmr_random(task) >> 11) / 9007199254740992.0;
}

/* These two name the current record, in the order of the input, whenever and wherever it is run. */
FTMR_HOT uint64_t ftmr_task_number(const ftmr_task *task) { return task->index; }
FTMR_HOT uint64_t ftmr_record_number(const ftmr_task *task) { return ftmr_records_seen(task) - 1; }

FTMR_HOT ftmr_out ftmr_out_of(ftmr_task *task)
{
    ftmr_out out = {task, &task->job->part};
    return out;
}

/* Scratch space on this node. */
FTMR_FN const char *ftmr_local_directory(const ftmr_task *task)
{
    return task->job->store.spill_directory;
}

/* This rank's state of that name, or NULL if it has none yet. */
FTMR_INLINE void *ftmr_find_cache(const ftmr_job *job, const char *name)
{
    FTMR_EACH (cache, job->caches)
        if (cache->name == name || !strcmp(cache->name, name))
            return cache->state;
    return NULL;
}

FTMR_FN void *ftmr_add_cache(ftmr_job *job, const char *name, size_t size,
                             void (*tear_down)(void *state))
{
    ftmr_cache cache = {name, ftmr_zeroed(&job->status, size), tear_down};
    FTMR_PUSH(&job->status, job->caches, cache);
    return cache.state;
}

#endif
