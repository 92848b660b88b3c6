/* Bringing all records of a dataset, or the first few by some order, to every rank. */
#ifndef FTMR_DRIVER_GATHER_H
#define FTMR_DRIVER_GATHER_H

#include "operations.h"

typedef struct {
    size_t most;
    int (*compare)(const void *user_function, const char *a, const char *b); /* NULL to keep all. */
    const void *user_function;
} ftmr_selection;

/* Keeps the first records by the selection's order. Ties stay as they came. */
FTMR_FN void ftmr_select(const ftmr_stage *stage, ftmr_bytes *records)
{
    ftmr_status *status = stage->lineage->status;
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
    ftmr_add_record(task->status, bytes, shape, record);
    ftmr_add_tally(task, 0, 1);
    if (selection->compare && task->result.tallies.at[0] / 2 > ftmr_max(selection->most, 256)) {
        ftmr_select(stage, bytes);
        task->result.tallies.at[0] = selection->most;
    }
    /* Judged by this partition's share, so that the refusal comes before the memory has gone. */
    if (bytes->count >
        ftmr_max(2 * FTMR_MOST_RESULT_BYTES / ftmr_min(stage->tasks, stage->lineage->layout.parts),
                 64 * FTMR_MIB))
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
    call.has_callback = selection->compare != NULL;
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

#endif
