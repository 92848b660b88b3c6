/* What a user's callback may ask of its task. */
#ifndef FTMR_WORKER_CALLBACK_H
#define FTMR_WORKER_CALLBACK_H

#include "check_in.h"

/* `did` says what the callback did, for the error if this is not the task's thread. */
FTMR_HOT bool ftmr_on_task_thread(const ftmr_task *task, const char *did)
{
    return FTMR_ON_THREAD(task->thread, task->status, did);
}

/* Ends the job with an error. The callback should then return. */
FTMR_FN FTMR_PRINTF(2) void ftmr_fail(ftmr_task *task, const char *format, ...)
{
    if (!ftmr_on_task_thread(task, "called ftmr_fail"))
        return;
    char reason[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    ftmr_description where = ftmr_describe_task(task->stage, task->index);
    ftmr_path record = ftmr_path_of("record %" PRIu64 " of ", ftmr_records_seen(task));
    bool reads_files = task->stage->call.inputs[0]->origin == FTMR_FROM_FILES;
    task->raised |= !task->status->code;
    if (!task->torn) /* After it was told to give up, a callback's complaints mean nothing. */
        ftmr_end_with(task->status, FTMR_FAILED, "%s, in %s%s", reason,
                      reads_files ? record.text : "", where.text);
    ftmr_check_in_at_next_record(task);
}

/* For a callback that takes long over one record: keeps messages and checkpoints moving. False
 * means that its work is no longer wanted, and that it should return. */
FTMR_FN bool ftmr_poll(ftmr_task *task)
{
    if (!ftmr_on_task_thread(task, "called ftmr_poll"))
        return false;
    task->torn |= !task->supervisor.check_in(task->supervisor.context, ftmr_seconds(), false);
    ftmr_check_in_at_next_record(task);
    return !task->torn;
}

FTMR_FN void ftmr_add_to_far_slot(ftmr_task *task, size_t slot, uint64_t amount, bool is_real)
{
    ftmr_slots *slots = is_real ? &task->result.totals : &task->result.tallies;
    const ftmr_far_slot added = {slot, amount};
    if (slot >= FTMR_MOST_TOTALS) {
        ftmr_fail(task, "a stage can have at most %d totals and as many tallies", FTMR_MOST_TOTALS);
        return;
    }
    if (task->stage->lineage->layout.is_version_1) /* Its digests are of all slots side by side. */
        ftmr_extend_slots(task->status, slots, slot + 1);
    ftmr_add_to_slot(task->status, slots, added, is_real);
}

FTMR_HOT void ftmr_add_amount(ftmr_task *task, size_t slot, uint64_t amount, bool is_real)
{
    ftmr_slots *slots = is_real ? &task->result.totals : &task->result.tallies;
    if (FTMR_LIKELY(slot < slots->count))
        slots->at[slot] = ftmr_plus(slots->at[slot], amount, is_real);
    else
        ftmr_add_to_far_slot(task, slot, amount, is_real);
}

/* Adds to one of the stage's totals. */
FTMR_HOT void ftmr_add(ftmr_task *task, size_t slot, double amount)
{
    if (ftmr_on_task_thread(task, "added to a total"))
        ftmr_add_amount(task, slot, ftmr_bits_of_real(amount), true);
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
    if (ftmr_on_task_thread(task, "added to a tally"))
        ftmr_add_amount(task, slot, amount, false);
}

/* The task's own stream, which is the same whenever and wherever it runs. */
FTMR_HOT uint64_t ftmr_random(ftmr_task *task)
{
    /* Still random on the wrong thread, or a loop that draws until it is lucky might not end. */
    uint64_t state = ftmr_on_task_thread(task, "drew a random number")
                         ? task->random_state += FTMR_SALT_D
                         : (uint64_t)(ftmr_seconds() * 1e9);
    return ftmr_mix(ftmr_mix(state, state), state);
}

/* In [0, 1). */
FTMR_HOT double ftmr_random_unit(ftmr_task *task)
{
    return (double)(ftmr_random(task) >> 11) / 9007199254740992.0;
}

/* These two name the current record, in the order of the input, whenever and wherever it is run. */
FTMR_HOT uint64_t ftmr_task_number(const ftmr_task *task) { return task->grain; }
FTMR_HOT uint64_t ftmr_record_number(const ftmr_task *task)
{
    return ftmr_records_seen(task) - task->grain_start - 1;
}

/* The current record's place among all of an indexed input, from 0; or that of the current key's
 * first. */
FTMR_HOT uint64_t ftmr_record_index(ftmr_task *task)
{
    const ftmr_stage *stage = task->stage;
    if (FTMR_LIKELY(stage->firsts))
        return stage->call.groups
                   ? task->key_index
                   : stage->firsts[task->grain << stage->grain_shift] + ftmr_record_number(task);
    ftmr_fail(task, "ftmr_record_index needs an input that has been through name_indexed, and is "
                    "not for inner joins");
    return 0;
}

FTMR_HOT ftmr_out ftmr_out_of(ftmr_task *task)
{
    ftmr_out out = {task, &task->part, ftmr_this_thread()};
    return out;
}

enum { FTMR_MOST_TABLES = 1 << 24 }; /* A table's id is its number, plus a multiple of this. */

/* It stays in memory to the end of the round. NULL after an error. */
FTMR_FN const ftmr_lookup_table *ftmr_pin_table(ftmr_task *task, uint64_t id)
{
    const size_t number = id % FTMR_MOST_TABLES;
    if (number >= task->tables.count || task->tables.at[number].id != id) {
        ftmr_fail(task,
                  "name_lookup was given a table that name_broadcast has not made in this job");
        return NULL;
    }
    ftmr_lookup_table *table = &task->tables.at[number];
    if (!ftmr_pin(task->pager, table->piece))
        return NULL;
    table->tags = ftmr_payload(table->piece);
    FTMR_PUSH(task->status, task->pinned_tables, number);
    return table;
}

FTMR_HOT ftmr_values ftmr_look_up_in(ftmr_task *task, uint64_t id, const ftmr_shape *shape,
                                     ftmr_str key)
{
    const size_t number = id % FTMR_MOST_TABLES;
    const ftmr_lookup_table *table = number < task->tables.count ? &task->tables.at[number] : NULL;
    const ftmr_values none = FTMR_ZERO;
    if (FTMR_UNLIKELY(!table || table->id != id || !table->tags) &&
        !(table = ftmr_pin_table(task, id)))
        return none;
    return ftmr_look_up(table, shape, key);
}

/* Scratch space on this node. */
FTMR_FN const char *ftmr_local_directory(const ftmr_task *task)
{
    return task->pager->spill_directory;
}

/* This rank's state of that name, or NULL if it has none yet. */
FTMR_INLINE void *ftmr_find_per_rank(const ftmr_task *task, const char *name)
{
    for (const ftmr_per_rank *cache = __atomic_load_n(&task->per_rank, __ATOMIC_ACQUIRE); cache;
         cache = cache->next)
        if (cache->name == name || !strcmp(cache->name, name))
            return cache->state;
    return NULL;
}

/* Sets up a cache, and only then lets others find it. On the wrong thread the job fails, but the
 * callback must still get one. */
FTMR_FN void *ftmr_add_per_rank(ftmr_task *task, const char *name, size_t size,
                                void (*set_up)(ftmr_task *task, void *state),
                                void (*tear_down)(void *state))
{
    ftmr_status unshared = FTMR_ZERO;
    ftmr_status *status =
        ftmr_on_task_thread(task, "set up an FTMR_PER_RANK") ? task->status : &unshared;
    ftmr_per_rank *cache = FTMR_NEW(status, ftmr_per_rank, 1);
    cache->name = name;
    cache->state = ftmr_zeroed(status, size);
    cache->tear_down = tear_down;
    set_up(task, cache->state);
    while (!__atomic_compare_exchange_n(&task->per_rank, &cache->next, cache, false,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return cache->state;
}

#endif
