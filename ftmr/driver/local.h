/* Reading this rank's share of a dataset, in the driver. */
#ifndef FTMR_DRIVER_LOCAL_H
#define FTMR_DRIVER_LOCAL_H

#include "union.h"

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
