/* What can be done with any dataset: dropping, uniting, counting, gathering, and reading it
 * locally. These need no callback, so one copy of each serves all types. */
#ifndef FTMR_ENGINE_OPERATIONS_H
#define FTMR_ENGINE_OPERATIONS_H

#include "stage.h"

FTMR_FN void ftmr_drop_dataset(ftmr_dataset *dataset)
{
    ftmr_job *job = dataset->job;
    if (dataset->dropped || job->halted)
        return;
    dataset->dropped = true;
    FTMR_EACH (member, dataset->members)
        if (!--(*member)->holds) {
            (*member)->unheld_at = (uint32_t)job->stages.count;
            ftmr_set_leaning(*member, false);
        }
    /* In a replay, what was made from it may not exist yet; the next stage that runs will sweep. */
    if (!job->checkpoints.to_replay.size)
        ftmr_sweep(job, UINT32_MAX);
}

FTMR_FN double ftmr_total_in(const ftmr_stage *stage, size_t slot)
{
    const ftmr_result *result = &stage->result;
    return slot < result->totals.count ? result->totals.at[slot] : 0;
}

FTMR_FN uint64_t ftmr_tally_in(const ftmr_stage *stage, size_t slot)
{
    const ftmr_result *result = &stage->result;
    return slot < result->tallies.count ? result->tallies.at[slot] : 0;
}

FTMR_FN ftmr_call ftmr_call_on(const char *name, void (*run)(ftmr_task *task), ftmr_dataset *input)
{
    ftmr_call call = FTMR_ZERO;
    call.name = name;
    call.run = run;
    call.inputs[0] = input;
    return call;
}

typedef void (*ftmr_visit_record)(const void *task, ftmr_record record, ftmr_visit unused);

/* Each record of the task's partition of each input, as bytes. */
FTMR_OUTLINE void ftmr_each_stored_record(ftmr_task *task, ftmr_visit_record visit)
{
    ftmr_dataset *const *inputs = task->stage->call.inputs;
    for (unsigned side = 0; side < FTMR_SIDES && inputs[side]; side++)
        ftmr_each_record_of(task, side, inputs[side]->shape, visit, &task, NULL);
}

FTMR_INLINE ftmr_task *ftmr_task_in(const void *context) { return *(ftmr_task *const *)context; }

/* ---- Unions. One is a list of datasets that are read together, so making it moves nothing. */

enum { FTMR_MEMBERS_TO_MERGE = 6 };

FTMR_OUTLINE void ftmr_copy_record(const void *context, ftmr_record record, ftmr_visit unused)
{
    ftmr_emitter *emitter = &ftmr_task_in(context)->job->emitters[0];
    (void)unused;
    ftmr_emit(emitter, emitter->shape, record.key, record.value);
}

FTMR_FN void ftmr_copy_task(ftmr_task *task) { ftmr_each_stored_record(task, ftmr_copy_record); }

FTMR_FN ftmr_dataset *ftmr_copy_of(ftmr_dataset *first, ftmr_dataset *second)
{
    ftmr_call call = ftmr_call_on("ftmr_union", ftmr_copy_task, first);
    call.inputs[1] = second;
    call.outputs[0] = first->shape;
    return ftmr_run_call(&call)->outputs[0];
}

FTMR_FN void ftmr_add_members(ftmr_dataset *to, ftmr_dataset *const *members, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        FTMR_PUSH(&to->job->status, to->members, members[i]);
        to->signature = ftmr_fingerprint_number(to->signature, members[i]->signature);
        to->records += members[i]->records;
        members[i]->holds++;
    }
}

/* Where the last members start that are of like size, and so cheap to merge beside what they have
 * cost. A dataset that grows by small steps is thus rewritten a logarithmic number of times. */
FTMR_FN size_t ftmr_start_of_tail(const ftmr_datasets *members)
{
    size_t start = members->count - 1;
    assert(members->at);
    for (uint64_t after = members->at[start]->records;
         start && members->at[start - 1]->records <= 2 * after + 1024;)
        after += members->at[--start]->records;
    return start;
}

FTMR_FN ftmr_dataset *ftmr_unite(ftmr_dataset *first, ftmr_dataset *second)
{
    ftmr_job *job = first->job;
    ftmr_call call = ftmr_call_on("ftmr_union", NULL, first);
    call.inputs[1] = second;
    if (!ftmr_check_inputs(job, &call))
        return &job->nothing;
    if (first->shape->key_prefix || first->shape->compare_values) /* An order must be restored. */
        return ftmr_copy_of(first, second);
    ftmr_dataset *all = ftmr_new_dataset(job, FTMR_FROM_UNION, first->shape, 0);
    ftmr_add_members(all, first->members.at, first->members.count);
    ftmr_add_members(all, second->members.at, second->members.count);
    size_t start = ftmr_start_of_tail(&all->members);
    if (all->members.count - start < FTMR_MEMBERS_TO_MERGE)
        return all;

    ftmr_dataset *tail = ftmr_new_dataset(job, FTMR_FROM_UNION, first->shape, 0);
    ftmr_dataset *united = ftmr_new_dataset(job, FTMR_FROM_UNION, first->shape, 0);
    ftmr_add_members(tail, all->members.at + start, all->members.count - start);
    ftmr_dataset *merged = ftmr_copy_of(tail, NULL);
    ftmr_add_members(united, all->members.at, start);
    ftmr_add_members(united, &merged, 1);
    ftmr_drop_dataset(merged);
    ftmr_drop_dataset(tail);
    ftmr_drop_dataset(all);
    return job->halted ? &job->nothing : united;
}

/* ---- Counting */

FTMR_FN void ftmr_count_record(const void *context, ftmr_record record, ftmr_visit unused)
{
    (void)record, (void)unused;
    ftmr_add_tally(ftmr_task_in(context), 0, 1);
}

FTMR_FN void ftmr_count_task(ftmr_task *task) { ftmr_each_stored_record(task, ftmr_count_record); }

/* Known already, except where a union has keys that combine. */
FTMR_FN uint64_t ftmr_count_records(ftmr_dataset *dataset)
{
    if (dataset->job->halted)
        return 0;
    if (dataset->members.count == 1 || !dataset->shape->combine)
        return dataset->records;
    ftmr_call call = ftmr_call_on("ftmr_count", ftmr_count_task, dataset);
    return ftmr_tally_in(ftmr_run_call(&call), 0);
}

/* ---- Gathering */

typedef struct {
    size_t most;
    int (*compare)(const void *user_function, const char *a, const char *b); /* NULL to keep all. */
    const void *user_function;
} ftmr_selection;

/* Keeps the first records by the selection's order. Ties stay as they came. */
FTMR_FN void ftmr_select(const ftmr_stage *stage, ftmr_bytes *records)
{
    ftmr_status *status = &stage->job->status;
    const ftmr_selection *selection = (const ftmr_selection *)stage->call.context;
    const ftmr_shape *shape = stage->call.inputs[0]->shape;
    FTMR_LIST(ftmr_entry) entries = FTMR_ZERO;
    ftmr_bytes kept = FTMR_ZERO;
    for (size_t offset = 0; offset < records->count;) {
        const char *at = records->at + offset;
        ftmr_entry entry = {0, at};
        ftmr_read_record(&at, shape);
        offset += entry.order = (size_t)(at - entry.item);
        FTMR_PUSH(status, entries, entry);
    }
    FTMR_LIST_RESERVE(status, entries, 2 * entries.count);
    ftmr_merge_sort(entries.at, entries.at + entries.count, entries.count, selection->compare,
                    selection->user_function);
    for (size_t i = 0; i < ftmr_min(entries.count, selection->most); i++)
        ftmr_bytes_add(status, &kept, entries.at[i].item, entries.at[i].order);
    free(entries.at);
    free(records->at);
    *records = kept;
}

FTMR_FN void ftmr_gather_record(const void *context, ftmr_record record, ftmr_visit unused)
{
    ftmr_task *task = ftmr_task_in(context);
    const ftmr_stage *stage = task->stage;
    const ftmr_selection *selection = (const ftmr_selection *)stage->call.context;
    const ftmr_shape *shape = stage->call.inputs[0]->shape;
    ftmr_bytes *bytes = &task->result.bytes;
    (void)unused;
    ftmr_add_record(&task->job->status, bytes, shape, record);
    ftmr_add_tally(task, 0, 1);
    if (selection->compare && task->result.tallies.at[0] / 2 > ftmr_max(selection->most, 256)) {
        ftmr_select(stage, bytes);
        task->result.tallies.at[0] = selection->most;
    }
    /* Judged by this partition's share, so that the refusal comes before the memory has gone. */
    if (bytes->count > ftmr_max(2 * FTMR_MOST_RESULT_BYTES / stage->tasks, 64 * FTMR_MIB))
        ftmr_fail(task,
                  "dataset %s is too large to gather to every rank: the limit is 1 GiB, spread "
                  "over its partitions",
                  shape->name);
}

FTMR_FN void ftmr_gather_task(ftmr_task *task)
{
    ftmr_each_stored_record(task, ftmr_gather_record);
    if (((const ftmr_selection *)task->stage->call.context)->compare)
        ftmr_select(task->stage, &task->result.bytes);
}

FTMR_FN void ftmr_conclude_top(ftmr_stage *stage) { ftmr_select(stage, &stage->result.bytes); }

/* Returns one allocation: room for `*count` decoded records, then at `*encoded` what they are. */
FTMR_FN void *ftmr_gather_records(ftmr_dataset *dataset, const ftmr_selection *selection,
                                  size_t record_size, size_t *count, const char **encoded)
{
    ftmr_call call =
        ftmr_call_on(selection->compare ? "ftmr_top" : "ftmr_gather", ftmr_gather_task, dataset);
    call.parameters = ftmr_str_of(&selection->most, sizeof selection->most);
    call.context = selection;
    call.conclude = selection->compare ? ftmr_conclude_top : NULL;
    ftmr_bytes *bytes = &ftmr_run_call(&call)->result.bytes;
    ftmr_str all = ftmr_view(bytes);
    *count = 0;
    for (const char *at = all.data; at < all.data + all.size; ++*count)
        ftmr_read_record(&at, dataset->shape);
    char *memory = FTMR_NEW(&dataset->job->status, char, *count *record_size + all.size);
    *encoded = (const char *)memcpy(memory + *count * record_size, all.data, all.size);
    FTMR_LIST_FREE(*bytes);
    return memory;
}

/* ---- This rank's share of a dataset */

typedef struct {
    ftmr_dataset *dataset;
    uint32_t epoch;
    size_t next_held;
    ftmr_cursor cursor;
    ftmr_str key;
    ftmr_values values;
} ftmr_local;

FTMR_FN void ftmr_no_work(ftmr_task *task) { (void)task; }

FTMR_FN ftmr_local *ftmr_open_local(ftmr_dataset *dataset)
{
    ftmr_job *job = dataset->job;
    ftmr_call call = ftmr_call_on("ftmr_local", ftmr_no_work, dataset);
    ftmr_local *local = FTMR_NEW(&job->status, ftmr_local, 1);
    call.never_replays = true; /* It is run only to bring every partition to its owner. */
    do {
        local->epoch = job->epoch;
        ftmr_run_call(&call);
    } while (local->epoch != job->epoch && !job->halted);
    local->dataset = ftmr_new_dataset(job, FTMR_FROM_UNION, dataset->shape, 0);
    ftmr_add_members(local->dataset, dataset->members.at, job->halted ? 0 : dataset->members.count);
    ftmr_cursor_open(&local->cursor, &job->store, dataset->shape, false);
    return local;
}

FTMR_FN bool ftmr_next_local(ftmr_local *local, ftmr_record *record)
{
    ftmr_job *job = local->dataset->job;
    const ftmr_shape *shape = local->dataset->shape;
    if (job->halted)
        return false;
    if (local->epoch != job->epoch)
        return FTMR_ERROR(&job->status, "a dataset moved while it was being read locally; finish "
                                        "reading before the next stage");
    while (!ftmr_values_next(&local->values, shape, &record->value)) {
        const ftmr_head *lead = ftmr_cursor_step(&local->cursor, shape);
        if (lead) {
            local->key = lead->now.key;
            local->values = ftmr_cursor_values(&local->cursor, shape, lead);
            continue;
        }
        if (local->next_held == job->held.count)
            return false;
        uint32_t index = job->held.at[local->next_held++];
        ftmr_cursor_close(&local->cursor);
        ftmr_cursor_open(&local->cursor, &job->store, shape, false);
        FTMR_EACH (member, local->dataset->members)
            if (!ftmr_own_index(job, index)) {
                ftmr_fold(*member, index);
                ftmr_cursor_add(&local->cursor, &(*member)->partitions[index].run);
            }
    }
    record->key = local->key;
    return true;
}

FTMR_FN void ftmr_close_local(ftmr_local *local)
{
    ftmr_cursor_close(&local->cursor);
    ftmr_drop_dataset(local->dataset);
    free(local);
}

#endif
