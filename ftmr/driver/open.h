/* Opening a job: its settings, its share of the machine, and any checkpoint to resume from. */
#ifndef FTMR_DRIVER_OPEN_H
#define FTMR_DRIVER_OPEN_H

#include "../job/node.h"
#include "../job/process.h"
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
    if (needs_checkpoints && !job->backend.saves)
        ftmr_end_with(
            &job->status, FTMR_FAILED,
            "%s is set, but the %s backend writes no checkpoints; unset it, or build with "
            "-DFTMR_BACKEND_ULFM_WC",
            needs_checkpoints, job->backend.name);
    if (settings->replicas > ftmr_bits_count(&job->coordinator.members.live))
        ftmr_end_with(&job->status, FTMR_FAILED,
                      "FTMR_REPLICAS=%" PRIu64 " needs as many ranks, and there are %" PRIu32,
                      settings->replicas, ftmr_bits_count(&job->coordinator.members.live));
    if (settings->spares + settings->replicas > (uint64_t)job->coordinator.members.ranks)
        ftmr_end_with(&job->status, FTMR_FAILED,
                      "FTMR_SPARES=%" PRIu64 " leaves too few of the %d ranks to work",
                      settings->spares, job->coordinator.members.ranks);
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
    bool enabled =
        job->backend.saves && !status->code && ftmr_claim_directory(&job->checkpoints, &journal);
    if (enabled)
        ftmr_check_crash_notes(&job->checkpoints);
    ftmr_pack_settings(status, &job->settings, answer);
    ftmr_pack_number(status, answer, job->identity);
    ftmr_pack_number(status, answer, job->checkpoints.launch);
    ftmr_pack_number(status, answer, job->checkpoints.journal.program);
    ftmr_pack_number(status, answer, enabled);
    ftmr_pack_text(status, answer, job->checkpoints.job_directory.text);
    ftmr_pack_bytes(status, answer, job->checkpoints.journal.command.at,
                    job->checkpoints.journal.command.count);
    ftmr_pack_bytes(status, answer, job->checkpoints.on_disk.at, job->checkpoints.on_disk.count);
    ftmr_bytes_add(status, answer, journal.at, journal.count);
    free(journal.at);
}

FTMR_FN void ftmr_adopt_preparations(ftmr_job *job, ftmr_str answer)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    ftmr_unpack_settings(&answer, &job->settings);
    job->identity = ftmr_unpack_number(&answer);
    job->checkpoints.launch = ftmr_unpack_number(&answer);
    checkpoints->journal.program = ftmr_unpack_number(&answer);
    checkpoints->enabled = ftmr_unpack_number(&answer) != 0;
    checkpoints->job_directory = ftmr_path_of("%s", ftmr_unpack_text(&answer));
    ftmr_str command = ftmr_unpack_bytes(&answer);
    job->checkpoints.journal.command.count = 0;
    ftmr_bytes_add(&job->status, &job->checkpoints.journal.command, command.data, command.size);
    ftmr_bits_merge(&job->status, &checkpoints->on_disk, ftmr_unpack_bytes(&answer));
    ftmr_bytes_add(&job->status, &checkpoints->journal.saved, answer.data, answer.size);
    checkpoints->last_seconds = job->metrics.opened;
    checkpoints->interval_seconds = ftmr_checkpoint_interval(&job->settings, 0);
}

/* Half of the budget is for data that can be spilled, and half for tables and sorting. */
FTMR_FN void ftmr_share_out_memory(ftmr_job *job, size_t sharers)
{
    size_t budget = job->settings.memory_bytes;
    budget = budget ? budget
                    : ftmr_max(ftmr_default_memory(&job->status, ftmr_max(sharers, 1)),
                               FTMR_LEAST_MEMORY_BYTES);
    job->store.grouper.work_bytes =
        ftmr_min(budget / 2, ftmr_clamp(budget / 4, 256 * FTMR_MIB, FTMR_MOST_WORK_BYTES));
    job->store.pager.budget_bytes = budget - job->store.grouper.work_bytes;
    const char *given = job->settings.local_dir.text;
    job->store.pager.spill_directory = *given ? given : ftmr_default_spill_directory();
}

FTMR_FN void ftmr_resume(ftmr_job *job)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    ftmr_journal_parts saved = ftmr_split_journal(ftmr_view(&checkpoints->journal.saved));
    checkpoints->journal.to_replay = saved.stages;
    job->lineage.layout.is_version_1 = !saved.head.has_grains;
    checkpoints->may_hold_work = job->lineage.is_resumed = true;
    ftmr_journal_entry last;
    checkpoints->journal.uncounted_stages = saved.head.first_counting
                                                ? (uint32_t)saved.head.first_counting - 1
                                                : ftmr_count_entries(saved.stages, &last);
    ftmr_prefetch_checkpoint(checkpoints, &job->coordinator.members);
    if (ftmr_reports_news(&job->coordinator))
        ftmr_log("resuming from a checkpoint: %" PRIu64 " stages done, and %" PRIu64 " of %" PRIu64
                 " tasks of %s",
                 saved.head.stages_done, saved.head.tasks_done, saved.head.tasks, saved.stage);
}

/* Returns how many ranks share this one's host. Names are gathered only where they may be shown. */
FTMR_FN size_t ftmr_gather_hosts(ftmr_coordinator *co, const char *domain, bool with_names)
{
    ftmr_members *members = &co->members;
    struct {
        uint32_t domain, host;
        ftmr_host name;
    } own = FTMR_ZERO, other;
    size_t sharers = 0;
    ftmr_path name;
    ftmr_host_name(name.text);
    memcpy(members->host.name, name.text,
           ftmr_min(strlen(name.text), sizeof members->host.name - 1));
    own.name = members->host;
    own.host = (uint32_t)ftmr_fingerprint_text(0, name.text);
    own.domain = domain ? (uint32_t)ftmr_fingerprint_text(0, domain) : own.host;
    const size_t size = sizeof own - (with_names ? 0 : sizeof own.name);
    ftmr_str all = ftmr_gather_from_all(co, &own, size);
    members->hosts = with_names ? FTMR_NEW(co->status, ftmr_host, members->ranks) : NULL;
    for (ftmr_note note; ftmr_next_note(&all, FTMR_NOTE_ITEM, &note, &other, size);) {
        members->plan.domains[note.rank] = other.domain;
        sharers += other.host == own.host;
        if (with_names)
            members->hosts[note.rank] = other.name;
    }
    return sharers;
}

/* Every rank's part, once it has the settings. */
FTMR_FN void ftmr_set_up(ftmr_job *job, const char *domain)
{
    const ftmr_settings *settings = &job->settings;
    const char *local =
        settings->local_dir.text[0] ? settings->local_dir.text : ftmr_temporary_directory();
    ftmr_coordinator *co = &job->coordinator;
    uint32_t replicas = (uint32_t)settings->replicas;
    const size_t sharers = ftmr_gather_hosts(co, domain, replicas > 1 || settings->report.text[0]);
    co->members.plan.copies = job->backend.holders ? job->backend.holders(replicas) : replicas;
    ftmr_make_seats(&co->members, settings->spares);
    ftmr_votes_start(&co->votes, settings);
    co->round.checks_data = job->store.checksums_runs = ftmr_verifies(&co->votes);
    job->checkpoints.saves_progress = !ftmr_verifies(&co->votes);
    co->on_terminal = ftmr_logs_to_terminal() || ftmr_setting("FTMR_LAUNCHER_TERMINAL", NULL);
    ftmr_replan(co);
    if (replicas > 1 && co->members.plan.domain_count == 1 && ftmr_reports_news(co))
        ftmr_log("all ranks are in one failure domain, so replicas are only on separate ranks; "
                 "FTMR_DOMAIN names each rank's domain");
    ftmr_share_out_memory(job, sharers);
    if (job->checkpoints.enabled)
        ftmr_join_directory(&job->checkpoints, co->members.host.name, local);
    if (job->checkpoints.journal.saved.count && !job->status.code)
        ftmr_resume(job);
}

FTMR_FN ftmr_job *ftmr_open_on(ftmr_backend backend, MPI_Comm comm, const ftmr_options *options)
{
    ftmr_options defaults = FTMR_ZERO;
    ftmr_opening opening = {options ? options : &defaults,
                            ftmr_process_enter(backend.find_dead != NULL),
                            ftmr_comm_first_world_rank(comm)};
    ftmr_job *job = ftmr_new_job(comm, backend);
    ftmr_note_call(&job->lineage, "ftmr_open",
                   ftmr_fingerprint_text(0, FTMR_BACKEND_MARK FTMR_BACKEND_NAME));
    job->keeps_errors = opening.options->keep_errors;
    if (ftmr_ask_leader(job, ftmr_prepare, &opening)) {
        ftmr_adopt_preparations(job, ftmr_leaders_answer(job));
        ftmr_set_up(job, ftmr_setting("FTMR_DOMAIN", opening.options->domain));
        ftmr_synchronise(&job->coordinator);
    } else { /* Only the leader may have read them, and all must close alike. */
        memset(&job->settings, 0, sizeof job->settings);
    }
    return job;
}

/* Opens a job on every rank of `comm`. `options` may be NULL. It always returns a job: if anything
 * is wrong, that job has already failed, and ftmr_close says why. */
FTMR_FN ftmr_job *ftmr_open(MPI_Comm comm, const ftmr_options *options)
{
    return ftmr_open_on(FTMR_BACKEND(), comm, options);
}

#endif
