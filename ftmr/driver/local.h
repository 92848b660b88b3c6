/* Reading this rank's share of a dataset, in the driver. An iterator has its own holds on the
 * pieces, so nothing that the job does meanwhile can free them under it. */
#ifndef FTMR_DRIVER_LOCAL_H
#define FTMR_DRIVER_LOCAL_H

#include "union.h"

typedef struct ftmr_local {
    ftmr_job *job; /* NULL once that is closed. */
    const ftmr_shape *shape;
    uint32_t epoch;
    ftmr_runs runs; /* For each partition, one of each member. */
    size_t members, next_run;
    ftmr_cursor cursor;
    ftmr_str key;
    ftmr_values values;
} ftmr_local;

/* Gives back all that it has of its job. */
FTMR_FN void ftmr_detach_local(ftmr_local *local)
{
    ftmr_job *job = local->job;
    ftmr_cursor_close(&local->cursor);
    FTMR_EACH (run, local->runs)
        ftmr_release_all(&job->store.pager, run);
    free(local->runs.at);
    FTMR_EACH (each, job->locals)
        if (*each == local)
            *each = job->locals.at[--job->locals.count];
    local->job = NULL;
}

FTMR_FN void ftmr_hold_own_runs(ftmr_local *local, const ftmr_dataset *dataset)
{
    ftmr_job *job = local->job;
    const ftmr_members *members = &job->coordinator.members;
    FTMR_EACH (index, members->held) {
        if (ftmr_own_index(members, *index))
            continue;
        FTMR_EACH (member, dataset->members) {
            ftmr_pieces run = FTMR_ZERO;
            const ftmr_partition *partition = ftmr_fold(&job->store, *member, *index);
            FTMR_EACH (piece, partition->run)
                FTMR_PUSH(&job->status, run, ftmr_share(*piece));
            FTMR_PUSH(&job->status, local->runs, run);
        }
    }
    local->members = dataset->members.count;
}

FTMR_FN void ftmr_no_work(ftmr_task *task) { (void)task; }

FTMR_FN ftmr_local *ftmr_open_local(ftmr_dataset *dataset)
{
    ftmr_job *job = dataset->job;
    ftmr_call call = ftmr_call_on("ftmr_local", ftmr_no_work, dataset);
    ftmr_local *local = FTMR_NEW(&job->status, ftmr_local, 1);
    call.never_replays = true; /* It is run only to bring every partition to its owner. */
    do {
        local->epoch = job->coordinator.members.epoch;
        ftmr_run_call(&call);
    } while (local->epoch != job->coordinator.members.epoch && ftmr_ok(job));
    local->job = job;
    local->shape = dataset->shape;
    FTMR_PUSH(&job->status, job->locals, local);
    job->detach_local = ftmr_detach_local;
    if (ftmr_ok(job))
        ftmr_hold_own_runs(local, dataset);
    ftmr_cursor_open(&local->cursor, &job->store.pager, local->shape, false);
    return local;
}

FTMR_FN bool ftmr_next_local(ftmr_local *local, ftmr_record *record)
{
    ftmr_job *job = local->job;
    if (!job || !ftmr_ok(job))
        return false;
    if (local->epoch !=
        job->coordinator.members.epoch) /* A rank may have died with its share unread. */
        return FTMR_ERROR(&job->status, "a dataset moved while it was being read locally; finish "
                                        "reading before the next stage");
    while (!ftmr_values_next(&local->values, local->shape, &record->value)) {
        const ftmr_head *lead = ftmr_cursor_step(&local->cursor, local->shape);
        if (lead) {
            local->key = lead->now.key;
            local->values = ftmr_cursor_values(&local->cursor, local->shape, lead);
            continue;
        }
        if (local->next_run == local->runs.count)
            return false;
        ftmr_cursor_close(&local->cursor);
        ftmr_cursor_open(&local->cursor, &job->store.pager, local->shape, false);
        for (size_t member = 0; member < local->members; member++)
            ftmr_cursor_add(&local->cursor, &local->runs.at[local->next_run++]);
    }
    record->key = local->key;
    return true;
}

FTMR_FN void ftmr_close_local(ftmr_local *local)
{
    if (local->job)
        ftmr_detach_local(local);
    free(local);
}

#endif
