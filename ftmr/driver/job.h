/* A job: its parts, wired together. Only the driver sees it; each part is given what it needs. */
#ifndef FTMR_DRIVER_JOB_H
#define FTMR_DRIVER_JOB_H

#include "../../backends/backend.h"
#include "../recovery/recover.h"

struct ftmr_local;

struct ftmr_job {
    const char *built_for; /* First, so that code built for another backend can tell. */
    ftmr_backend backend;
    ftmr_status status;
    ftmr_status outcome; /* As agreed at the close. No later error changes it. */
    ftmr_settings settings;
    ftmr_injector injector;
    ftmr_metrics metrics;
    ftmr_lineage lineage;

    ftmr_task worker;
    ftmr_store store;
    ftmr_checkpoints checkpoints;
    ftmr_coordinator coordinator;

    uint64_t identity; /* Which a restart has too. */
    uint64_t declared; /* Of what the program says that it depends on. */
    bool keeps_errors;
    ftmr_names outputs_to_come;
    FTMR_LIST(struct ftmr_local *) locals; /* The iterators that are open. */
    void (*detach_local)(struct ftmr_local *local);
};

/* False once the job has failed or been stopped, on all ranks alike. */
FTMR_FN bool ftmr_ok(const ftmr_job *job) { return !job->coordinator.halted; }

/* ---- Wiring */

FTMR_FN void ftmr_wire_coordinator(ftmr_job *job, MPI_Comm comm)
{
    ftmr_coordinator *co = &job->coordinator;
    ftmr_status *status = co->status = &job->status;
    co->settings = &job->settings;
    co->backend = &job->backend;
    co->lineage = &job->lineage;
    co->worker = &job->worker;
    co->store = &job->store;
    co->checkpoints = &job->checkpoints;
    co->metrics = &job->metrics;
    co->injector = &job->injector;
    co->shown = job->metrics.opened;
    ftmr_transport_open(&co->transport, &job->store.pager, co->backend, comm);
    const int ranks = co->transport.ranks;
    ftmr_members_init(&co->members, status, co->transport.rank, ranks);

    co->round.status = co->schedule.status = co->votes.status = status;
    co->round.members = co->schedule.members = co->votes.members = &co->members;
    co->round.transport = co->round.grid.transport = &co->transport;
    co->round.deliver = ftmr_deliver;
    co->round.context = co;

    co->votes.pager = &job->store.pager;
    co->votes.strikes = FTMR_NEW(status, unsigned, ranks);
}

FTMR_FN void ftmr_wire_worker(ftmr_job *job)
{
    ftmr_task *worker = &job->worker;
    worker->status = worker->encoders[0].status = worker->encoders[1].status = &job->status;
    worker->pager = &job->store.pager;
    worker->settings = job->injector.settings = &job->settings;
    worker->injector = &job->injector;
    worker->supervisor.check_in = ftmr_supervise;
    worker->supervisor.context = &job->coordinator;
    worker->rank = job->injector.rank = job->coordinator.members.rank;
    worker->in.gzip.may_thread = ftmr_may_start_threads();
}

FTMR_FN void ftmr_wire_checkpoints(ftmr_job *job)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    checkpoints->status = &job->status;
    checkpoints->pager = &job->store.pager;
    checkpoints->settings = checkpoints->journal.settings = &job->settings;
    checkpoints->counters = &job->metrics.own;
    checkpoints->rank = job->coordinator.members.rank;
    checkpoints->lock = -1;
    checkpoints->journal.lineage = &job->lineage;
    ftmr_copier_init(&checkpoints->copier, ftmr_may_start_threads());
    if (ftmr_process()->heartbeat_path[0])
        ftmr_copier_start(&checkpoints->copier);
}

FTMR_FN ftmr_job *ftmr_new_job(MPI_Comm comm, ftmr_backend backend)
{
    ftmr_status early = FTMR_ZERO;
    ftmr_job *job = FTMR_NEW(&early, ftmr_job, 1);
    job->built_for = FTMR_BACKEND_NAME;
    job->backend = backend;
    job->status = early;
    job->status.reserve = ftmr_map_pages(FTMR_RESERVE_BYTES);
    job->metrics.opened = ftmr_seconds();
    ftmr_lineage_init(&job->lineage, job, &job->status);
    ftmr_store_init(&job->store, &job->lineage);
    ftmr_wire_coordinator(job, comm);
    ftmr_wire_worker(job);
    ftmr_wire_checkpoints(job);
    return job;
}

/* ---- Freeing */

FTMR_FN void ftmr_free_lineage(ftmr_lineage *lineage)
{
    FTMR_EACH (each, lineage->datasets) {
        ftmr_dataset *dataset = *each;
        ftmr_listing_free(&dataset->listing);
        void *lists[] = {
            dataset->members.at,       dataset->argument.at,         dataset->wanted.at,
            dataset->filled.at,        dataset->firsts.at,           dataset->own_files.at,
            dataset->whole_to_save.at, dataset->kept_for_recheck.at, dataset};
        FTMR_FREE_ALL(lists);
    }
    FTMR_EACH (each, lineage->stages) {
        ftmr_stage *stage = *each;
        ftmr_forget_task_results(stage);
        ftmr_result_free(&stage->result);
        ftmr_free_stage_details(stage);
        void *lists[] = {stage->known.at,       stage->todo.at,  stage->rechecks.at,
                         stage->unconfirmed.at, stage->marks.at, stage};
        FTMR_FREE_ALL(lists);
    }
    FTMR_EACH (ranges, lineage->ranges) {
        void *lists[] = {(*ranges)->keys.at, (*ranges)->orders.at, (*ranges)->packed.at, *ranges};
        FTMR_FREE_ALL(lists);
    }
    free(lineage->ranges.at);
    free(lineage->datasets.at);
    free(lineage->live.at);
    free(lineage->stages.at);
}

FTMR_FN void ftmr_free_job(ftmr_job *job)
{
    while (job->locals.count)
        job->detach_local(job->locals.at[0]);
    ftmr_worker_free(&job->worker);
    ftmr_coordinator_free(&job->coordinator);
    ftmr_checkpoints_free(&job->checkpoints);
    ftmr_store_free(&job->store);
    ftmr_free_lineage(&job->lineage);
    ftmr_names_free(&job->outputs_to_come);
    ftmr_release_reserve(&job->status);
    void *lists[] = {job->locals.at, job->metrics.all, job->metrics.spans.at, job};
    FTMR_FREE_ALL(lists);
}

#endif
