/* A writer's stage, from refusing an existing output to publishing the new one. */
#ifndef FTMR_DRIVER_OUTPUT_H
#define FTMR_DRIVER_OUTPUT_H

#include "sources.h"

/* The same program, arguments and settings give the same fingerprint. */
FTMR_FN uint64_t ftmr_job_fingerprint(const ftmr_job *job)
{
    const ftmr_settings *settings = &job->settings;
    uint64_t parts[] = {job->checkpoints.program, settings->partitions, settings->split_bytes,
                        settings->seed};
    return ftmr_fingerprint(job->identity, parts, sizeof parts);
}

typedef struct {
    const char *path;
    const ftmr_stage *stage; /* NULL when the stage that will write is not known yet. */
} ftmr_output_question;

FTMR_FN bool ftmr_is_own_output(const ftmr_job *job, const ftmr_stage *stage, const char *success)
{
    return ftmr_success_field(success, "job", 16) == ftmr_job_fingerprint(job) &&
           (stage ? ftmr_success_field(success, "stage", 16) == stage->signature
                  : ftmr_inputs_are_unchanged(success));
}

/* Answers whether the output is still to be written, then its absolute path. */
FTMR_FN void ftmr_examine_output(ftmr_job *job, const void *context, ftmr_bytes *answer)
{
    const ftmr_output_question *question = (const ftmr_output_question *)context;
    ftmr_status *status = &job->status;
    ftmr_bytes success = FTMR_ZERO;
    ftmr_path path;
    errno = ENOENT;
    if (!*question->path || !ftmr_resolve_path(question->path, &path)) {
        ftmr_file_error(status, "create output", *question->path ? question->path : "\"\"");
        return;
    }
    FTMR_EACH (dataset, job->datasets)
        FTMR_EACH (root, (*dataset)->listing.roots)
            ftmr_check_overlap(job, root->path, path.text);
    ftmr_output_state state = ftmr_inspect_output(status, path.text, &success);
    bool done = state == FTMR_OUTPUT_WHOLE && !job->settings.overwrite &&
                ftmr_is_own_output(job, question->stage, success.at);
    if (state == FTMR_OUTPUT_FOREIGN)
        ftmr_end_with(status, FTMR_FAILED,
                      "output %s already exists, and is not an ftmr output alone; remove it, or "
                      "choose another",
                      question->path);
    else if (state != FTMR_OUTPUT_ABSENT && !done && !job->settings.overwrite)
        ftmr_end_with(
            status, FTMR_FAILED,
            "output %s already exists, %s; remove it, or give --overwrite or FTMR_OVERWRITE=1",
            question->path,
            state == FTMR_OUTPUT_DAMAGED ? "with parts missing or changed"
                                         : "from another program, arguments or input");
    else if (done && !job->settings.quiet)
        ftmr_say("output %s is already complete", question->path);
    ftmr_path staging = ftmr_staging_path(path.text, job->launch),
              parent = ftmr_parent_of(path.text);
    if (!status->code && !done && question->stage)
        ftmr_make_staging(status, path.text, staging.text);
    else if (!status->code && !done && ftmr_exists(parent.text) && access(parent.text, W_OK) != 0)
        ftmr_file_error(status, "create output", question->path);
    ftmr_pack_number(status, answer, !done);
    ftmr_pack_text(status, answer, path.text);
    free(success.at);
}

/* False if the job has halted, or if the output is already there. */
FTMR_FN bool ftmr_ask_about_output(ftmr_job *job, const char *given, const ftmr_stage *stage,
                                   ftmr_path *path)
{
    ftmr_output_question question = {given, stage};
    path->text[0] = 0;
    if (!ftmr_ask_leader(job, ftmr_examine_output, &question))
        return false;
    ftmr_str answer = ftmr_view(&job->agreed.bits);
    bool needed = ftmr_unpack_number(&answer) != 0;
    *path = ftmr_path_of("%s", ftmr_unpack_text(&answer));
    return needed;
}

/* Call before the work: true if `output` is still to be written. False if this very job has already
 * written it from the same inputs, or if something else is in the way, which fails the job. */
FTMR_FN bool ftmr_needs_output(ftmr_job *job, const char *output)
{
    ftmr_path path;
    if (!ftmr_enter(job))
        return false;
    char needed = (char)ftmr_ask_about_output(job, output ? output : "", NULL, &path);
    if (job->halted)
        return false;
    FTMR_PUSH(&job->status, job->outputs_to_come, ftmr_copy_text(&job->status, path.text));
    ftmr_str before = ftmr_remember(job, "ftmr_needs_output", ftmr_cstr(output ? output : ""),
                                    ftmr_str_of(&needed, 1));
    if (!needed && !job->checkpoints.to_replay.size)
        return false;
    return ftmr_synchronise(job) && (needed || (before.size && *before.data));
}

FTMR_FN FTMR_PRINTF(3) void ftmr_add_line(ftmr_job *job, ftmr_bytes *text, const char *format, ...)
{
    char line[FTMR_PATH_BYTES + 64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *at = line; (at = strchr(at, '\n'));)
        *at = '?';
    ftmr_bytes_add(&job->status, text, line, strlen(line));
    FTMR_PUSH(&job->status, *text, '\n');
}

FTMR_FN void ftmr_compose_success(ftmr_job *job, const ftmr_stage *stage, ftmr_bytes *text)
{
    ftmr_part_summary all = FTMR_ZERO, part;
    for (ftmr_str parts = ftmr_view(&stage->result.bytes); parts.size;) {
        memcpy(&part, ftmr_take(&parts, sizeof part).data, sizeof part);
        all.digest = ftmr_digest_add(all.digest, &part.digest, sizeof part.digest);
        all.bytes += part.bytes;
        all.records += part.records;
    }
    ftmr_bytes_add(&job->status, text, FTMR_SUCCESS_FIRST_LINE, strlen(FTMR_SUCCESS_FIRST_LINE));
    ftmr_add_line(job, text, "records %" PRIu64, all.records);
    ftmr_add_line(job, text, "bytes %" PRIu64, all.bytes);
    ftmr_add_line(job, text, "parts %" PRIu32, stage->tasks);
    ftmr_add_line(job, text, "digest %016" PRIx64 "%016" PRIx64, all.digest.high, all.digest.low);
    ftmr_add_line(job, text, "job %016" PRIx64, ftmr_job_fingerprint(job));
    ftmr_add_line(job, text, "stage %016" PRIx64, stage->signature);
    FTMR_EACH (dataset, job->datasets) {
        const ftmr_listing *listing = &(*dataset)->listing;
        if ((*dataset)->origin == FTMR_FROM_MEMORY ||
            (listing->files.count && !listing->roots.count))
            ftmr_add_line(job, text, "input memory");
        FTMR_EACH (root, listing->roots)
            ftmr_add_line(job, text, "input %016" PRIx64 " %s", root->fingerprint, root->given);
    }
}

FTMR_FN void ftmr_commit_output(ftmr_job *job, const void *context, ftmr_bytes *answer)
{
    const ftmr_output_question *question = (const ftmr_output_question *)context;
    const char *staging = question->stage->call.staging_path;
    ftmr_bytes success = FTMR_ZERO;
    (void)answer;
    ftmr_compose_success(job, question->stage, &success);
    ftmr_pass_point(job, FTMR_AT_COMMIT);
    ftmr_remove_files(&job->status, staging, "part-of-rank-");
    if (!job->status.code)
        ftmr_publish(&job->status, staging, question->path, ftmr_view(&success),
                     job->settings.overwrite);
    ftmr_pass_point(job, FTMR_AT_COMMIT);
    free(success.at);
}

FTMR_FN void ftmr_write_and_publish(ftmr_stage *stage, const char *path)
{
    ftmr_job *job = stage->job;
    ftmr_path staging = ftmr_staging_path(path, job->launch);
    ftmr_output_question question = {path, stage};
    int held = ftmr_hold(staging.text);
    if (held < 0)
        ftmr_end_with(
            &job->status, FTMR_FAILED,
            "rank %d on %s cannot see %s: %s; the output must be on a file system that all "
            "nodes share",
            job->wire.rank, job->peers[job->wire.rank].host, staging.text, strerror(errno));
    stage->call.staging_path = staging.text;
    ftmr_run_stage(stage);
    if (!job->halted)
        ftmr_ask_leader(job, ftmr_commit_output, &question);
    if (job->halted && ftmr_leads(job))
        ftmr_remove_output(&job->status, staging.text);
    stage->call.staging_path = NULL;
    if (held >= 0)
        close(held);
}

FTMR_FN void ftmr_write_output(const ftmr_call *given, const char *output)
{
    ftmr_job *job = given->inputs[0]->job;
    ftmr_call call = *given;
    ftmr_path path;
    if (!ftmr_check_inputs(job, &call))
        return;
    call.output_path = output ? output : "";
    call.never_replays = true;
    ftmr_stage *stage = ftmr_new_stage(job, &call);
    if (ftmr_ask_about_output(job, call.output_path, stage, &path)) {
        ftmr_write_and_publish(stage, path.text);
    } else if (!job->halted) {
        ftmr_forget_task_results(stage);
        stage->finished = true;
        ftmr_journal_stage(stage);
    }
    stage->call.output_path = "";          /* The caller's string may not last. */
    FTMR_EACH (name, job->outputs_to_come) /* From now on it may be read. */
        if (!strcmp(*name, path.text))
            (*name)[0] = '-';
}

#endif
