/* What each simulated rank runs: the real library, and one of the model's programs. */
#include "../programs/model.h"
#include "sim.h"

static uint64_t last_rounds;

static ftmr_options options_for(const program *what)
{
    return (ftmr_options){.partitions = what->partitions,
                          .split_bytes = what->split_bytes,
                          .memory_bytes = what->memory_bytes,
                          .replicas = what->replicas,
                          .quorum = what->quorum,
                          .spares = what->spares,
                          .overwrite = what->overwrite,
                          .resume = what->discards ? "discard" : NULL,
                          .check_determinism = what->check_determinism,
                          .report = what->reports ? "report" : NULL,
                          .trace = what->reports ? "trace" : NULL,
                          .checkpoint_interval = what->interval,
                          .checkpoint_scope = what->scope,
                          .time_limit = what->time_limit,
                          .inject = what->inject};
}

static void note_what_happened(const ftmr_job *job)
{
    const ftmr_fault *fault = &job->settings.faults[0];
    if (job->settings.fault_count && fault->rank == (uint64_t)job->injector.rank &&
        job->injector.visits[fault->point] >= ftmr_max(fault->visit, 1))
        note_struck(fault->action == FTMR_FAULT_FLIP ? FLIP_IN_RANK : LOST_DATA);
    if (job->store.pager.spilled_bytes)
        note_struck(SPILL);
    if (job->metrics.own.stolen_tasks)
        note_struck(TAKE_OVER);
    if (job->coordinator.members.next_spare > (int)job->coordinator.members.plan.seats.count)
        note_struck(SPARE);
    if (job->metrics.own.resumed_records)
        note_struck(SUSPENSION);
    if (job->lineage.is_resumed)
        note_struck(RESUME);
    world.has_resumed |= job->lineage.is_resumed;
    world.has_begun |= job->lineage.stages.count != 0;
    last_rounds = job->coordinator.round.number + 3; /* Closing takes those. */
}

void *run_rank(void *argument)
{
    ftmr_backend (*const backends[])(void) = {ftmr_abort_restart, ftmr_ulfm_wc, ftmr_ulfm_nwc};
    const program *what = argument;
    const ftmr_options options = options_for(what);
    ftmr_job *job = ftmr_open_on(backends[what->backend](), MPI_COMM_WORLD, &options);
    assert(job == self()->job);
    if (what->tight_budget_bytes) {
        job->store.pager.budget_bytes = what->tight_budget_bytes;
        job->store.grouper.work_bytes = what->tight_budget_bytes + 8 * what->records;
    }
    run_model(job, (model_shape){what->seed, what->records, what->steps, what->side_data,
                                 what->batch, what->with_arrays, OUTPUT});
    note_what_happened(job);
    exit_process(ftmr_close(job));
    return NULL;
}

uint64_t rounds_of(const process *rank)
{
    const ftmr_job *job = rank->job;
    return job ? job->coordinator.round.number : 0;
}

uint64_t rounds_of_last_job(void) { return last_rounds; }

bool is_giving_arrays(const process *rank)
{
    const char *call = rank->job ? ((const ftmr_job *)rank->job)->lineage.call : NULL;
    return call && (strstr(call, "from_arrays") || strstr(call, "survivors"));
}

void describe_rank(const process *rank)
{
    const ftmr_job *job = rank->job;
    printf("  rank %d: ", rank->rank);
    if (!rank->alive || !job || !job->lineage.call) {
        printf(rank->has_exited ? "left with %d\n"
               : rank->alive    ? "outside a job\n"
                                : "dead\n",
               rank->status);
        return;
    }
    const ftmr_coordinator *co = &job->coordinator;
    printf("in %s, stage %zu, round %" PRIu64 ", epoch %" PRIu32
           "; %s, at step %d and distance %zu of wave %#" PRIx64 "; %" PRIu32 " + %" PRIu32
           " tasks open; %zu bytes unsent; knows of %" PRIu32 " deaths, %" PRIu32
           " agreed; status %d %s\n",
           job->lineage.call, job->lineage.stages.count, co->round.number, co->members.epoch,
           rank->is_in_task ? "in a task" : "in no task", co->round.step, co->round.distance,
           co->round.wave, co->schedule.unresolved[0], co->schedule.unresolved[1],
           co->transport.unsent_bytes, co->transport.deaths, co->transport.agreed_deaths,
           job->status.code, job->status.code ? job->status.message : "");
}
