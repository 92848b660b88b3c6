/* Bringing all records of a dataset, or the first few by some order, to every rank.
 *
 * A stage's result is held several times over on its way, so a large one comes in slices. Their
 * bounds are taken from a sample. Records that the order ties, or all if there is none, go by their
 * position. */
#ifndef FTMR_DRIVER_GATHER_H
#define FTMR_DRIVER_GATHER_H

#include "operations.h"

#define FTMR_SLICE_BYTES FTMR_MIB
enum { FTMR_MOST_SLICES = 16, FTMR_SAMPLES_PER_SLICE = 32, FTMR_POSITION_SHIFT = 40 };

typedef struct {
    const char *record; /* NULL for no bound. */
    uint64_t position;
} ftmr_bound;

typedef struct {
    size_t most;
    ftmr_compare_items compare; /* NULL to keep all. */
    const void *user_function;
    uint64_t step; /* If not 0, a sample: one record in so many, followed by its position. */
    ftmr_bound after, last; /* Of a slice. */
} ftmr_selection;

FTMR_FN ftmr_selection ftmr_selection_of(size_t most, ftmr_compare_items compare,
                                         const void *user_function)
{
    ftmr_selection selection = {most, compare, user_function, 0, {NULL, 0}, {NULL, 0}};
    return selection;
}

/* ---- One stage */

/* A sample without an order needs only positions. */
FTMR_HOT const char *ftmr_end_of_selected(const ftmr_selection *selection, const ftmr_shape *shape,
                                          const char *at)
{
    if (selection->compare || !selection->step)
        ftmr_read_record(&at, shape);
    return at + (selection->step ? 8 : 0);
}

/* Keeps the first records by the selection's order. Ties stay as they came. */
FTMR_OUTLINE void ftmr_select(const ftmr_stage *stage, ftmr_bytes *records)
{
    ftmr_status *status = stage->lineage->status;
    const ftmr_selection *selection = (const ftmr_selection *)stage->call.context;
    FTMR_LIST(ftmr_entry) entries = FTMR_ZERO;
    ftmr_bytes kept = FTMR_ZERO;
    for (size_t offset = 0; offset < records->count;) {
        ftmr_entry entry = {0, records->at + offset};
        offset += entry.order =
            (size_t)(ftmr_end_of_selected(selection, stage->call.inputs[0]->shape, entry.item) -
                     entry.item);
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

FTMR_HOT bool ftmr_is_past(const ftmr_selection *selection, ftmr_bound record, ftmr_bound bound)
{
    const int order = selection->compare ? selection->compare(selection->user_function,
                                                              record.record, bound.record)
                                         : 0;
    return order ? order > 0 : record.position > bound.position;
}

FTMR_OUTLINE void ftmr_gather_record(const void *context, ftmr_record record, ftmr_visit unused)
{
    ftmr_task *task = ftmr_task_in(context);
    const ftmr_selection *selection = (const ftmr_selection *)task->stage->call.context;
    ftmr_bytes *bytes = &task->result.bytes;
    const size_t start = bytes->count;
    const uint64_t position =
        ftmr_task_number(task) << FTMR_POSITION_SHIFT | ftmr_record_number(task);
    (void)unused;
    if (selection->step && ftmr_fingerprint_number(0, position) % selection->step)
        return;
    if (selection->compare || !selection->step)
        ftmr_add_record(task->status, bytes, task->stage->call.inputs[0]->shape, record);
    if (selection->step)
        ftmr_bytes_add(task->status, bytes, &position, sizeof position);
    const ftmr_bound here = {bytes->at + start, position};
    if ((selection->last.record && ftmr_is_past(selection, here, selection->last)) ||
        (selection->after.record && !ftmr_is_past(selection, here, selection->after))) {
        bytes->count = start;
        return;
    }
    if (task->stage->outputs[0]) {
        bytes->count = start;
        ftmr_copy_record(context, record, NULL);
        return;
    }
    ftmr_add_amount(task, 0, 1, false);
    if (selection->compare && task->result.tallies.at[0] / 2 > ftmr_max(selection->most, 256)) {
        ftmr_select(task->stage, bytes);
        task->result.tallies.at[0] = selection->most;
    }
}

FTMR_FN void ftmr_gather_task(ftmr_task *task)
{
    const ftmr_selection *selection = (const ftmr_selection *)task->stage->call.context;
    const uint64_t first = (uint64_t)task->index << task->stage->task_shift,
                   end = first + (1U << task->stage->task_shift);
    if (selection->compare ||
        (end << FTMR_POSITION_SHIFT > selection->after.position &&
         (!selection->last.record || first << FTMR_POSITION_SHIFT <= selection->last.position)))
        ftmr_each_stored_record(task, ftmr_gather_record);
    if (selection->compare)
        ftmr_select(task->stage, &task->result.bytes);
}

FTMR_FN void ftmr_conclude_top(ftmr_stage *stage) { ftmr_select(stage, &stage->result.bytes); }

/* Adds what is selected to `records`. Slices would only crowd the journal. */
FTMR_FN void ftmr_run_selection(ftmr_dataset *dataset, const ftmr_selection *selection,
                                ftmr_bytes *records)
{
    const uint64_t parameters[] = {selection->most, selection->step, selection->after.position,
                                   selection->last.position};
    ftmr_call call =
        ftmr_call_on(selection->compare ? "ftmr_top" : "ftmr_gather", ftmr_gather_task, dataset);
    call.never_replays = selection->after.record || selection->last.record;
    call.parameters =
        ftmr_str_of(parameters, call.never_replays || selection->step ? sizeof parameters : 8);
    call.context = selection;
    call.has_callback = selection->compare != NULL;
    call.conclude = selection->compare ? ftmr_conclude_top : NULL;
    ftmr_bytes *bytes = &ftmr_run_call(&call)->result.bytes;
    ftmr_bytes_add(&dataset->job->status, records, bytes->at, bytes->count);
    FTMR_LIST_FREE(*bytes);
}

/* ---- All slices */

FTMR_FN size_t ftmr_count_encoded(const ftmr_shape *shape, const ftmr_bytes *records, size_t start)
{
    size_t count = 0;
    for (const char *at = ftmr_view(records).data + start, *end = at + (records->count - start);
         at < end; count++)
        ftmr_read_record(&at, shape);
    return count;
}

FTMR_FN ftmr_bytes ftmr_sample_selection(ftmr_dataset *dataset, ftmr_selection *sampling,
                                         uint64_t step)
{
    ftmr_bytes samples = FTMR_ZERO;
    sampling->step = ftmr_max(step, 1);
    sampling->most = sampling->most / sampling->step / 3 * 4 +
                     FTMR_SAMPLES_PER_SLICE; /* Nearly always enough. */
    ftmr_run_selection(dataset, sampling, &samples);
    return samples;
}

/* Takes up to `count` samples, and returns the last of them. */
FTMR_FN ftmr_bound ftmr_take_bound(ftmr_str *samples, const ftmr_selection *sampling,
                                   const ftmr_shape *shape, size_t count)
{
    ftmr_bound bound = {NULL, 0};
    for (; count && samples->size; count--) {
        bound.record = samples->data;
        ftmr_take(samples,
                  (size_t)(ftmr_end_of_selected(sampling, shape, bound.record) - bound.record));
        bound.position = ftmr_load_u64(samples->data - 8);
    }
    return bound;
}

FTMR_FN void ftmr_select_in_slices(ftmr_dataset *dataset, ftmr_selection slice, uint64_t step,
                                   ftmr_bytes *records)
{
    ftmr_selection sampling = slice;
    const ftmr_bytes samples = ftmr_sample_selection(dataset, &sampling, step);
    ftmr_str rest = ftmr_view(&samples);
    do {
        const size_t start = records->count;
        slice.after = slice.last;
        slice.last = ftmr_take_bound(&rest, &sampling, dataset->shape, FTMR_SAMPLES_PER_SLICE);
        ftmr_run_selection(dataset, &slice, records);
        slice.most -= ftmr_count_encoded(dataset->shape, records, start);
    } while (slice.most && slice.last.record && ftmr_ok(dataset->job));
    free(samples.at);
}

/* For a small share of a dataset: first copies somewhat more than is wanted, so that each slice
 * need not read all. Returns false if that has turned out too little. */
FTMR_FN bool ftmr_select_from_shortlist(ftmr_dataset *dataset, ftmr_selection selection,
                                        uint64_t step, ftmr_bytes *records)
{
    ftmr_selection sampling = selection, bounded = selection;
    const ftmr_bytes samples = ftmr_sample_selection(dataset, &sampling, step);
    ftmr_str rest = ftmr_view(&samples);
    ftmr_call call = ftmr_call_on("ftmr_shortlist", ftmr_gather_task, dataset);
    bounded.last = ftmr_take_bound(&rest, &sampling, dataset->shape, SIZE_MAX);
    call.parameters = ftmr_str_of(&bounded.last.position, sizeof bounded.last.position);
    call.context = &bounded;
    call.outputs[0] = dataset->shape;
    call.has_callback = true;
    ftmr_keep_keys(&call, ftmr_group_any_in_order);
    ftmr_dataset *shortlist = ftmr_run_call(&call)->outputs[0];
    const bool suffices = shortlist->size.records >= selection.most;
    if (suffices)
        ftmr_select_in_slices(shortlist, selection, step, records);
    ftmr_drop_dataset(shortlist);
    free(samples.at);
    return suffices;
}

/* The records, one after another. Each task gives its own first few, so even a short list can be
 * large on its way. */
FTMR_FN ftmr_bytes ftmr_select_records(ftmr_dataset *dataset, ftmr_selection selection)
{
    ftmr_bytes records = FTMR_ZERO;
    const uint64_t all = dataset->size.records - dataset->repeated_keys,
                   wanted = ftmr_min(selection.most, all);
    const uint64_t each =
        dataset->size.bytes ? (dataset->size.bytes - 1) / dataset->size.records + 1 : 0;
    const uint64_t bytes =
        (uint64_t)((ftmr_u128)dataset->size.bytes * wanted / ftmr_max(dataset->size.records, 1));
    if (bytes > FTMR_MOST_RESULT_BYTES)
        ftmr_fail_job(dataset->job,
                      "dataset %s is too large to gather to every rank: that would take %" PRIu64
                      " MiB, and the limit is 1 GiB",
                      dataset->shape->name, bytes / FTMR_MIB);
    if (!ftmr_ok(dataset->job))
        return records;
    const uint64_t step =
        ftmr_min(ftmr_max(FTMR_SLICE_BYTES, bytes / FTMR_MOST_SLICES) / ftmr_max(each, 1), wanted) /
        FTMR_SAMPLES_PER_SLICE;
    if (ftmr_min(all, wanted * dataset->layout->grains) * each <= 4 * FTMR_SLICE_BYTES ||
        (!step && selection.compare)) {
        ftmr_run_selection(dataset, &selection, &records);
    } else {
        selection.most = wanted;
        const bool is_small_share = bytes > 2 * FTMR_SLICE_BYTES && wanted < all / 3;
        if (!is_small_share || !ftmr_select_from_shortlist(dataset, selection, step, &records))
            ftmr_select_in_slices(dataset, selection, step, &records);
    }
    records.count = ftmr_ok(dataset->job) ? records.count : 0;
    return records;
}

/* Returns one allocation: room for `*count` decoded records, and at `*encoded` what they are. If
 * those point nowhere once decoded, they lie at the end of that very room. */
FTMR_FN void *ftmr_gather_records(ftmr_dataset *dataset, const ftmr_selection *selection,
                                  size_t record_size, size_t *count, const char **encoded)
{
    const ftmr_bytes records = ftmr_select_records(dataset, *selection);
    *count = ftmr_count_encoded(dataset->shape, &records, 0);
    const size_t start =
        *count * record_size - (*count && !ftmr_varies(dataset->shape) ? records.count : 0);
    char *memory = (char *)ftmr_resize(&dataset->job->status, records.at, start + records.count);
    *encoded = (const char *)memmove(memory + start, memory, records.count);
    return memory;
}

/* Returns the table's id, which tells its contents, so that a stage's parameters do. */
FTMR_FN uint64_t ftmr_broadcast(ftmr_dataset *dataset)
{
    ftmr_job *job = dataset->job;
    const ftmr_bytes records =
        ftmr_select_records(dataset, ftmr_selection_of(SIZE_MAX, NULL, NULL));
    ftmr_lookup_table table = FTMR_ZERO;
    if (job->worker.tables.count == FTMR_MOST_TABLES)
        ftmr_fail_job(job, "a job can broadcast at most %d tables", FTMR_MOST_TABLES);
    if (ftmr_ok(job)) {
        table = ftmr_make_lookup_table(&job->store.pager, dataset->shape, ftmr_view(&records));
        table.id = (dataset->signature | 1) * FTMR_MOST_TABLES + job->worker.tables.count;
    }
    if (table.piece)
        FTMR_PUSH(&job->status, job->worker.tables, table);
    free(records.at);
    return table.id;
}

#endif
