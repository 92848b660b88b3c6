/* Opening and closing a job. */
#ifndef FTMR_ENGINE_LIFECYCLE_H
#define FTMR_ENGINE_LIFECYCLE_H

#include "../checkpoint/directory.h"
#include "node.h"
#include "report.h"
#include "stage.h"

/* ---- Who this job is */

FTMR_FN uint64_t ftmr_program_fingerprint(void)
{
    char bytes[65536];
    uint64_t fingerprint = 1, offset = 0;
    int file = ftmr_process.program ? -1 : ftmr_open_file("/proc/self/exe", O_RDONLY, 0);
    if (file < 0)
        return ftmr_process.program;
    for (ssize_t got; (got = ftmr_read_at(file, bytes, sizeof bytes, offset)) > 0;
         offset += (uint64_t)got)
        fingerprint = ftmr_fingerprint(fingerprint, bytes, (size_t)got);
    close(file);
    return ftmr_process.program = fingerprint;
}

/* Tells apart jobs that run side by side on parts of the world. */
FTMR_FN uint64_t ftmr_first_world_rank(MPI_Comm comm)
{
    MPI_Group group, world;
    int first = 0, in_world = 0;
    MPI_Comm_group(comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_translate_ranks(group, 1, &first, world, &in_world);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    return (uint64_t)in_world;
}

typedef struct {
    const ftmr_options *options;
    uint64_t earlier_jobs;
} ftmr_opening;

/* Sets the identity, which a restart has too, and the launch, which is this attempt's alone. */
FTMR_FN void ftmr_identify(ftmr_job *job, const ftmr_opening *opening)
{
    ftmr_read_file(&job->status, "/proc/self/cmdline", &job->command);
    ftmr_str command = ftmr_view(&job->command);
    const char *program = ftmr_base_name(command.data), *name = opening->options->name;
    ftmr_take(&command, (size_t)(program - command.data));
    uint64_t identity = ftmr_fingerprint(0, command.data, command.size);
    identity = name ? ftmr_fingerprint_text(identity, name)
                    : ftmr_fingerprint_number(identity, opening->earlier_jobs);
    job->identity = ftmr_fingerprint_number(identity, ftmr_first_world_rank(job->wire.comm));
    getentropy(&job->launch, sizeof job->launch);
    job->launch ^= ftmr_fingerprint(0, &job->opened, sizeof job->opened);
    job->checkpoints.program = ftmr_program_fingerprint();

    const char *given = job->settings.checkpoint_dir.text;
    ftmr_path base;
    if (!ftmr_resolve_path(*given ? given : FTMR_DEFAULT_CHECKPOINT_DIR, &base))
        base = ftmr_path_of("%s", *given ? given : FTMR_DEFAULT_CHECKPOINT_DIR);
    job->checkpoints.job_directory =
        ftmr_path_of("%s/%.64s-%016" PRIx64, base.text, program, job->identity);
}

/* ---- Opening */

FTMR_FN void ftmr_check_settings(ftmr_job *job)
{
    const ftmr_settings *settings = &job->settings;
    const char *needs_checkpoints = settings->interval_seconds > 0 || settings->interval_records
                                        ? "FTMR_CHECKPOINT_INTERVAL"
                                    : settings->time_limit_seconds > 0 ? "FTMR_TIME_LIMIT"
                                    : settings->scope                  ? "FTMR_CHECKPOINT_SCOPE"
                                    : settings->resume == FTMR_RESUME_FORCE ? "FTMR_RESUME"
                                                                            : NULL;
    if (needs_checkpoints && !FTMR_WRITES_CHECKPOINTS)
        ftmr_end_with(&job->status, FTMR_FAILED,
                      "%s is set, but the " FTMR_BACKEND_NAME
                      " backend writes no checkpoints; unset "
                      "it, or build with -DFTMR_BACKEND_ULFM_WC",
                      needs_checkpoints);
    if (settings->replicas > ftmr_bits_count(&job->live))
        ftmr_end_with(&job->status, FTMR_FAILED,
                      "FTMR_REPLICAS=%" PRIu64 " needs as many ranks, and there are %" PRIu32,
                      settings->replicas, ftmr_bits_count(&job->live));
    if (settings->local_dir.text[0] && !ftmr_make_directories(settings->local_dir.text, 0700))
        ftmr_file_error(&job->status, "create FTMR_LOCAL_DIR", settings->local_dir.text);
}

/* The leader reads the settings, and claims the checkpoint directory, for all. */
FTMR_FN void ftmr_prepare(ftmr_job *job, const void *context, ftmr_bytes *answer)
{
    const ftmr_opening *opening = (const ftmr_opening *)context;
    ftmr_status *status = &job->status;
    ftmr_bytes journal = FTMR_ZERO;
    ftmr_read_settings(status, opening->options, &job->settings);
    ftmr_check_settings(job);
    ftmr_identify(job, opening);
    bool enabled = FTMR_WRITES_CHECKPOINTS && !status->code && ftmr_claim_directory(job, &journal);
    if (enabled)
        ftmr_check_crash_notes(job);
    ftmr_pack_settings(status, &job->settings, answer);
    ftmr_pack_number(status, answer, job->identity);
    ftmr_pack_number(status, answer, job->launch);
    ftmr_pack_number(status, answer, job->checkpoints.program);
    ftmr_pack_number(status, answer, enabled);
    ftmr_pack_text(status, answer, job->checkpoints.job_directory.text);
    ftmr_pack_bytes(status, answer, job->command.at, job->command.count);
    ftmr_bytes_add(status, answer, journal.at, journal.count);
    free(journal.at);
}

FTMR_FN void ftmr_adopt_preparations(ftmr_job *job, ftmr_str answer)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    ftmr_unpack_settings(&answer, &job->settings);
    job->identity = ftmr_unpack_number(&answer);
    job->launch = ftmr_unpack_number(&answer);
    checkpoints->program = ftmr_unpack_number(&answer);
    checkpoints->enabled = ftmr_unpack_number(&answer) != 0;
    checkpoints->job_directory = ftmr_path_of("%s", ftmr_unpack_text(&answer));
    ftmr_str command = ftmr_unpack_bytes(&answer);
    job->command.count = 0;
    ftmr_bytes_add(&job->status, &job->command, command.data, command.size);
    ftmr_bytes_add(&job->status, &checkpoints->saved, answer.data, answer.size);
    checkpoints->last_seconds = job->opened;
    checkpoints->interval_seconds = ftmr_checkpoint_interval(&job->settings, 0);
}

/* Half of the budget is for data that can be spilled, and half for tables and sorting. */
FTMR_FN void ftmr_share_out_memory(ftmr_job *job)
{
    size_t sharers = 0, budget = job->settings.memory_bytes;
    for (int rank = 0; !budget && rank < job->wire.ranks; rank++)
        sharers += job->peers[rank].host_id == job->peers[job->wire.rank].host_id;
    budget = budget ? budget
                    : ftmr_max(ftmr_default_memory(&job->status, ftmr_max(sharers, 1)),
                               FTMR_LEAST_MEMORY_BYTES);
    job->settler.work_bytes =
        ftmr_min(budget / 2, ftmr_clamp(budget / 4, 256 * FTMR_MIB, FTMR_MOST_WORK_BYTES));
    job->store.budget_bytes = budget - job->settler.work_bytes;
    const char *given = job->settings.local_dir.text;
    job->store.spill_directory = *given ? given : ftmr_default_spill_directory();
}

FTMR_FN void ftmr_resume(ftmr_job *job)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    ftmr_journal_parts saved = ftmr_split_journal(ftmr_view(&checkpoints->saved));
    checkpoints->to_replay = saved.stages;
    checkpoints->may_hold_work = true;
    if (saved.head.partitions)
        ftmr_fix_partitions(job, (uint32_t)ftmr_min(saved.head.partitions, FTMR_MOST_PARTITIONS));
    ftmr_prefetch_checkpoint(job);
    if (ftmr_leads(job) && !job->settings.quiet)
        ftmr_say("resuming from a checkpoint: %" PRIu64 " stages done, and %" PRIu64 " of %" PRIu64
                 " tasks of %s",
                 saved.head.stages_done, saved.head.tasks_done, saved.head.tasks, saved.stage);
}

/* Every rank's part, once it has the settings. */
FTMR_FN void ftmr_set_up(ftmr_job *job)
{
    const ftmr_settings *settings = &job->settings;
    const char *local =
        settings->local_dir.text[0] ? settings->local_dir.text : ftmr_temporary_directory();
    job->plan.copies = (uint32_t)ftmr_max(settings->replicas, FTMR_KEEPS_COPIES ? 2 : 1);
    job->active = (uint32_t)(ftmr_votes(job) ? settings->quorum : settings->replicas);
    job->on_terminal = isatty(STDERR_FILENO) || ftmr_setting("FTMR_LAUNCHER_TERMINAL", NULL);
    ftmr_replan(job);
    if (settings->replicas > 1 && job->plan.domains == 1 && ftmr_leads(job) && !settings->quiet)
        ftmr_say("all ranks are in one failure domain, so replicas are only on separate ranks; "
                 "FTMR_DOMAIN names each rank's domain");
    ftmr_share_out_memory(job);
    if (job->checkpoints.enabled)
        ftmr_join_directory(job, local);
    if (job->checkpoints.saved.count && !job->status.code)
        ftmr_resume(job);
}

FTMR_FN ftmr_job *ftmr_new_job(MPI_Comm comm)
{
    ftmr_status early = FTMR_ZERO;
    ftmr_job *job = FTMR_NEW(&early, ftmr_job, 1);
    ftmr_status *status = &job->status;
    int threads = MPI_THREAD_SINGLE;
    job->backend = FTMR_BACKEND_NAME;
    job->signature = ftmr_fingerprint_text(0, FTMR_BACKEND_MARK FTMR_BACKEND_NAME);
    job->opened = job->shown = ftmr_seconds();
    job->status = early;
    job->status.reserve = ftmr_map_pages(FTMR_RESERVE_BYTES);
    ftmr_store_init(&job->store, status);
    ftmr_wire_open(&job->wire, &job->store, comm);
    job->peers = FTMR_NEW(status, ftmr_peer, job->wire.ranks);
    job->plan.ranks = job->wire.ranks;
    job->plan.members = FTMR_NEW(status, ftmr_member, job->wire.ranks);
    for (int rank = 0; rank < job->wire.ranks; rank++)
        job->plan.members[rank].speed = 1;
    ftmr_bits_add_below(status, &job->live, (uint32_t)job->wire.ranks);
    job->balance_seconds = FTMR_FIRST_BALANCE_SECONDS;
    job->hears.least_durable = UINT32_MAX;
    job->settler.store = &job->store;
    job->settler.table = &job->emitters[0].table; /* Tasks and settling take turns. */
    job->settler.table->status = job->task.encoders[0].status = job->task.encoders[1].status =
        status;
    job->nothing.job = job->no_stage.job = job;
    job->nothing.stage = &job->no_stage;
    job->no_stage.outputs[0] = job->no_stage.outputs[1] = &job->nothing;
    job->checkpoints.lock = -1;
    MPI_Query_thread(&threads);
    ftmr_copier_init(&job->checkpoints.copier, &ftmr_process.pulse, threads != MPI_THREAD_SINGLE);
    job->checkpoints.copier.pulse_path = ftmr_process.pulse_path;
    if (ftmr_process.pulse_path.text[0])
        ftmr_copier_start(&job->checkpoints.copier);
    return job;
}

/* Opens a job on every rank of `comm`. `options` may be NULL. It always returns a job: if anything
 * is wrong, that job has already failed, and ftmr_close says why. */
FTMR_FN ftmr_job *ftmr_open(MPI_Comm comm, const ftmr_options *options)
{
    ftmr_options defaults = FTMR_ZERO;
    ftmr_opening opening = {options ? options : &defaults, ftmr_process_enter()};
    ftmr_job *job = ftmr_new_job(comm);
    job->keeps_errors = opening.options->keep_errors;
    do
        ftmr_say_hello(job, ftmr_setting("FTMR_DOMAIN", opening.options->domain));
    while (!ftmr_end_round(job));
    if (!job->halted && ftmr_ask_leader(job, ftmr_prepare, &opening)) {
        ftmr_adopt_preparations(job, ftmr_view(&job->agreed.bits));
        ftmr_set_up(job);
        ftmr_synchronise(job);
    }
    return job;
}

/* ---- For drivers that print, or make MPI calls of their own */

/* True on exactly one living rank, as of the last ftmr call. */
FTMR_FN bool ftmr_should_print(const ftmr_job *job) { return ftmr_leads(job); }

/* The message that ftmr_close will print, or NULL. */
FTMR_FN const char *ftmr_error(const ftmr_job *job)
{
    return job->halted ? job->status.message : NULL;
}

/* A new communicator of the living ranks, for the caller to free; it returns errors. Calling this
 * also tells ftmr that the caller knows of the dead, and expects no arrays from them. */
FTMR_FN MPI_Comm ftmr_survivors(ftmr_job *job)
{
    MPI_Comm survivors = MPI_COMM_NULL;
    job->signature = ftmr_fingerprint_text(job->signature, "ftmr_survivors");
    for (ftmr_synchronise(job);;) {
        ftmr_pulse_set(&ftmr_process.pulse.state, FTMR_PULSE_WAITING);
        if (!ftmr_backend_survivors(job->wire.comm, &survivors))
            ftmr_end_with(&job->status, FTMR_FAILED, "cannot make a communicator of the survivors");
        if (ftmr_end_round(job))
            break;
        ftmr_synchronise(job); /* The one just made may hold a dead rank, and is left alone. */
    }
    for (int rank = 0; rank < job->wire.ranks; rank++)
        if (!ftmr_bits_has(&job->live, (uint32_t)rank))
            ftmr_bits_add(&job->status, &job->excused, (uint32_t)rank);
    return survivors;
}

/* ---- Closing */

FTMR_FN void ftmr_free_lineage(ftmr_job *job)
{
    FTMR_EACH (dataset, job->resident)
        (*dataset)->holds = (*dataset)->leaners = 0;
    ftmr_sweep(job, UINT32_MAX);
    FTMR_EACH (each, job->datasets) {
        ftmr_dataset *dataset = *each;
        ftmr_listing_free(&dataset->listing);
        void *lists[] = {dataset->members.at,       dataset->argument.at,
                         dataset->wanted.at,        dataset->ranges.keys.at,
                         dataset->ranges.orders.at, dataset->own_files.at,
                         dataset->whole_to_save.at, dataset};
        FTMR_FREE_ALL(lists);
    }
    FTMR_EACH (each, job->stages) {
        ftmr_stage *stage = *each;
        ftmr_forget_task_results(stage);
        ftmr_result_free(&stage->result);
        void *lists[] = {stage->parameters.at, stage->known.at, stage->digests, stage->todo.at,
                         stage};
        FTMR_FREE_ALL(lists);
    }
}

FTMR_FN void ftmr_free_job(ftmr_job *job)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    FTMR_EACH (cache, job->caches) {
        cache->tear_down(cache->state);
        free(cache->state);
    }
    ftmr_free_lineage(job);
    ftmr_wire_close(&job->wire);
    for (unsigned side = 0; side < FTMR_SIDES; side++) {
        ftmr_emitter_free(&job->emitters[side]);
        free(job->task.encoders[side].bytes.at);
    }
    ftmr_result_free(&job->task.result);
    ftmr_settler_free(&job->settler);
    ftmr_buffer_free(&job->in.buffer);
    ftmr_buffer_free(&job->part.buffer);
    ftmr_plan_free(&job->plan);
    ftmr_names_free(&job->outputs_to_come);
    ftmr_names_free(&checkpoints->spent_files);
    ftmr_copier_free(&checkpoints->copier);
    ftmr_store_free(&job->store);
    ftmr_release_reserve(&job->status);
    if (checkpoints->lock >= 0)
        close(checkpoints->lock);
    void *lists[] = {job->command.at,
                     job->task.shares.at,
                     job->peers,
                     job->live.at,
                     job->excused.at,
                     job->held.at,
                     job->says.bits.at,
                     job->says.distrusted.at,
                     job->hears.bits.at,
                     job->hears.distrusted.at,
                     job->agreed.bits.at,
                     job->agreed.distrusted.at,
                     job->stages.at,
                     job->datasets.at,
                     job->resident.at,
                     job->schedule.assignments.at,
                     job->schedule.queue.at,
                     job->unjudged.at,
                     job->fatal_tasks.at,
                     job->caches.at,
                     job->recovery.dead.at,
                     job->recovery.orphans.at,
                     job->accounts,
                     job->spans.at,
                     checkpoints->offered.at,
                     checkpoints->journal.at,
                     checkpoints->saved.at,
                     job};
    FTMR_FREE_ALL(lists);
}

FTMR_FN void ftmr_wind_up(ftmr_job *job, const void *context, ftmr_bytes *answer)
{
    (void)context, (void)answer;
    ftmr_clear_progress(job);
    ftmr_announce_recovery(job);
    ftmr_clear_directory(job, job->halted != 0);
    ftmr_write_json(job, job->settings.report.text, ftmr_write_report);
    ftmr_write_json(job, job->settings.trace.text, ftmr_write_trace);
    if (job->halted == FTMR_STOPPED)
        ftmr_say("%s; run the same command again to go on", job->status.message);
    else if (job->halted && !job->keeps_errors)
        ftmr_say("error: %s", job->status.message);
}

/* Ends the job on every rank, prints its error if it has one, and returns the exit status. */
FTMR_FN int ftmr_close(ftmr_job *job)
{
    if (ftmr_enter(job) && job->checkpoints.to_replay.size)
        ftmr_refuse_other_path(job, "ftmr_close");
    ftmr_pass_point(job, FTMR_AT_CLOSE);
    ftmr_copier_cancel(&job->checkpoints.copier);
    for (ftmr_collect_batches(job); job->checkpoints.in_flight; ftmr_collect_batches(job))
        ftmr_sleep(1e-4);
    job->checkpoints.enabled = false;
    job->checkpoints.swept_stage = UINT32_MAX;
    job->signature = ftmr_fingerprint_text(job->signature, "ftmr_close");
    if (!job->halted) /* Ranks that are still in a stage meet this round, and then come here too. */
        ftmr_synchronise(job);
    int status = job->halted;
    job->signature = 0;
    for (bool sent = !ftmr_wants_accounts(job); !sent; sent = ftmr_end_round(job))
        ftmr_send_account(job);
    ftmr_tell_of_unmet_faults(job);
    ftmr_ask_leader(job, ftmr_wind_up, NULL);
    /* Ranks that leave count as dead, so this last agreement's outcome must not matter. */
    int votes = 1;
    ftmr_backend_agree(job->wire.comm, &votes);
    ftmr_copier_stop(&job->checkpoints.copier);
    ftmr_free_job(job);
    ftmr_process_leave(status);
    return status;
}

#endif
