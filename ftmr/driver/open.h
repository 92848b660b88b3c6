/* Opening a job: its settings, its share of the machine, and any checkpoint to resume from. */
#ifndef FTMR_DRIVER_OPEN_H
#define FTMR_DRIVER_OPEN_H

#include "../job/node.h"
#include "identity.h"
#include "stage.h"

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
    ftmr_pack_bytes(status, answer, job->checkpoints.on_disk.at, job->checkpoints.on_disk.count);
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
    ftmr_bits_merge(&job->status, &checkpoints->on_disk, ftmr_unpack_bytes(&answer));
    ftmr_bytes_add(&job->status, &checkpoints->saved, answer.data, answer.size);
    checkpoints->last_seconds = job->opened;
    checkpoints->interval_seconds = ftmr_checkpoint_interval(&job->settings, 0);
}

/* Half of the budget is for data that can be spilled, and half for tables and sorting. */
FTMR_FN void ftmr_share_out_memory(ftmr_job *job)
{
    size_t sharers = 0, budget = job->settings.memory_bytes;
    for (int rank = 0; !budget && rank < job->wire.ranks; rank++)
        sharers += !strcmp(job->peers[rank].host, job->peers[job->wire.rank].host);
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
    ftmr_journal_entry last;
    checkpoints->uncounted_stages = saved.head.first_counting
                                        ? (uint32_t)saved.head.first_counting - 1
                                        : ftmr_count_entries(saved.stages, &last);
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
    ftmr_note_call(job, "ftmr_open", ftmr_fingerprint_text(0, FTMR_BACKEND_MARK FTMR_BACKEND_NAME));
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
    job->settler.store = &job->store;
    job->settler.table = &job->emitters[0].table; /* Tasks and settling take turns. */
    job->settler.table->status = job->task.encoders[0].status = job->task.encoders[1].status =
        status;
    job->nothing.job = job->no_stage.job = job;
    job->nothing.stage = &job->no_stage;
    job->no_stage.outputs[0] = job->no_stage.outputs[1] = &job->nothing;
    job->checkpoints.lock = -1;
    MPI_Query_thread(&threads);
    job->in.gzip.may_thread = threads != MPI_THREAD_SINGLE;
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
    ftmr_hear_hellos(job);
    if (!job->halted && ftmr_ask_leader(job, ftmr_prepare, &opening)) {
        ftmr_adopt_preparations(job, ftmr_view(&job->agreed.bits));
        ftmr_set_up(job);
        ftmr_synchronise(job);
    } else { /* Only the leader may have read them, and all must close alike. */
        memset(&job->settings, 0, sizeof job->settings);
    }
    return job;
}

#endif
