/* A writer's stage, from refusing an existing output to publishing the new one. */
#ifndef FTMR_DRIVER_OUTPUT_H
#define FTMR_DRIVER_OUTPUT_H

#include "sources.h"

/* The same program, arguments and settings give the same fingerprint. */
FTMR_FN uint64_t ftmr_job_fingerprint(const ftmr_job *job)
{
    const ftmr_settings *settings = &job->settings;
    uint64_t parts[] = {job->checkpoints.journal.program, settings->partitions,
                        settings->split_bytes, settings->seed};
    return ftmr_fingerprint(job->identity, parts, sizeof parts);
}

typedef struct {
    const char *path;
    const ftmr_stage *stage; /* NULL when the stage that will write is not known yet. */
} ftmr_output_question;

typedef enum {
    FTMR_OUTPUT_REFUSED,
    FTMR_OUTPUT_TO_WRITE,
    FTMR_OUTPUT_TO_COMPARE, /* One is there. The job computes, and succeeds if it has those bytes.
                             */
    FTMR_OUTPUT_WRITTEN
} ftmr_output_need;

/* Of all the parts of a finished writer. */
FTMR_FN ftmr_part_summary ftmr_sum_parts(const ftmr_stage *stage)
{
    ftmr_part_summary all = FTMR_ZERO, part;
    for (ftmr_str parts = ftmr_view(&stage->result.bytes); parts.size >= sizeof part;) {
        memcpy(&part, ftmr_take(&parts, sizeof part).data, sizeof part);
        all.digest = ftmr_digest_add(all.digest, &part.digest, sizeof part.digest);
        all.bytes += part.bytes;
        all.records += part.records;
    }
    return all;
}

FTMR_FN ftmr_path ftmr_digest_line(const ftmr_stage *stage)
{
    ftmr_digest digest = ftmr_sum_parts(stage).digest;
    return ftmr_path_of("digest %016" PRIx64 "%016" PRIx64, digest.high, digest.low);
}

/* Before any work: what is to be done about an output that is whole, if its inputs are as they
 * were. */
FTMR_FN ftmr_output_need ftmr_need_of_job(ftmr_job *job, const char *success)
{
    ftmr_names inputs = FTMR_ZERO;
    bool is_own = ftmr_success_field(success, "job", 16) == ftmr_job_fingerprint(job);
    if (job->settings.overwrite)
        return FTMR_OUTPUT_TO_WRITE;
    ftmr_inputs_in_success(&job->status, success, &inputs);
    FTMR_EACH (input, inputs)
        is_own = is_own && ftmr_exists(*input);
    ftmr_names_free(&inputs);
    if (!is_own)
        return FTMR_OUTPUT_REFUSED;
    ftmr_list_libraries(&job->status, &job->checkpoints.journal.libraries);
    bool is_sure = ftmr_success_field(success, "declared", 16) == job->declared &&
                   !strstr(success, "\ninput memory\n") &&
                   !ftmr_changed_library(&job->status, ftmr_cstr(success),
                                         ftmr_view(&job->checkpoints.journal.libraries))
                        .size;
    return is_sure ? FTMR_OUTPUT_WRITTEN : FTMR_OUTPUT_TO_COMPARE;
}

/* On all ranks: refuses the output if its inputs have changed. Returns whether they have not even
 * been touched. */
FTMR_FN bool ftmr_compare_inputs(ftmr_job *job, const char *output, const char *success)
{
    ftmr_names inputs = FTMR_ZERO;
    ftmr_listing listing = FTMR_ZERO;
    const uint64_t stamp_before = ftmr_success_field(success, "stamp", 16);
    const uint64_t before = ftmr_inputs_in_success(&job->status, success, &inputs);
    const ftmr_paths paths = ftmr_inputs(inputs.at, (int)inputs.count);
    uint64_t now = 0, stamp = 0;
    ftmr_list_inputs(job, &paths, &listing);
    FTMR_EACH (root, listing.roots) {
        now = ftmr_fingerprint_number(now, root->fingerprint);
        stamp = ftmr_fingerprint_number(stamp, root->stamp);
    }
    ftmr_listing_free(&listing);
    ftmr_names_free(&inputs);
    if (now != before && ftmr_ok(job)) {
        ftmr_refuse_output(&job->status, output, FTMR_FROM_ANOTHER_JOB);
        ftmr_synchronise(&job->coordinator);
    }
    return stamp == stamp_before;
}

/* The same for a writer. Only an interrupted job may skip it: one whose journal has its digest, or
 * in version 1 goes on past it. */
FTMR_FN ftmr_output_need ftmr_need_of_stage(const ftmr_stage *stage, const char *success)
{
    const ftmr_job *job = stage->lineage->job;
    ftmr_path digest = ftmr_digest_line(stage);
    if (stage->on_trial && ftmr_success_field(success, "stage", 16) == stage->signature &&
        (stage->result.bytes.count ? strstr(success, digest.text) != NULL
                                   : job->checkpoints.journal.to_replay.size != 0))
        return FTMR_OUTPUT_WRITTEN;
    if (job->settings.overwrite)
        return FTMR_OUTPUT_TO_WRITE;
    return ftmr_success_field(success, "parts", 10) == stage->tasks ? FTMR_OUTPUT_TO_COMPARE
                                                                    : FTMR_OUTPUT_REFUSED;
}

/* Answers with the need, the output's absolute path, and any _SUCCESS whose inputs must be
 * compared. */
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
    FTMR_EACH (dataset, job->lineage.datasets)
        FTMR_EACH (root, (*dataset)->listing.roots)
            ftmr_check_overlap(job, root->path, path.text);
    ftmr_output_state state = ftmr_inspect_output(status, path.text, &success);
    ftmr_output_need need = state == FTMR_OUTPUT_ABSENT || job->settings.overwrite
                                ? FTMR_OUTPUT_TO_WRITE
                                : FTMR_OUTPUT_REFUSED;
    if (state == FTMR_OUTPUT_WHOLE)
        need = question->stage ? ftmr_need_of_stage(question->stage, success.at)
                               : ftmr_need_of_job(job, success.at);
    if (state == FTMR_OUTPUT_FOREIGN)
        ftmr_end_with(status, FTMR_FAILED,
                      "output %s already exists, and is not an ftmr output alone; remove it, or "
                      "choose another",
                      question->path);
    else if (need == FTMR_OUTPUT_REFUSED)
        ftmr_refuse_output(status, question->path,
                           state == FTMR_OUTPUT_DAMAGED ? "with parts missing or changed"
                                                        : FTMR_FROM_ANOTHER_JOB);
    else if (need != FTMR_OUTPUT_TO_WRITE && !ftmr_sync_way_to(path.text))
        ftmr_file_error(status, "write output",
                        question->path); /* Its writer may have died before that. */
    ftmr_path staging = ftmr_staging_path(path.text, job->checkpoints.launch),
              parent = ftmr_parent_of(path.text);
    bool writes = !status->code && need == FTMR_OUTPUT_TO_WRITE;
    if (writes && question->stage)
        ftmr_make_staging(status, path.text, staging.text);
    else if (writes && ftmr_exists(parent.text) && !ftmr_may_access(parent.text, true))
        ftmr_file_error(status, "create output", question->path);
    ftmr_pack_number(status, answer, need);
    ftmr_pack_text(status, answer, path.text);
    ftmr_pack_text(status, answer,
                   state == FTMR_OUTPUT_WHOLE && !question->stage && need != FTMR_OUTPUT_TO_WRITE
                       ? success.at
                       : "");
    free(success.at);
}

FTMR_FN ftmr_output_need ftmr_ask_about_output(ftmr_job *job, const char *given,
                                               const ftmr_stage *stage, ftmr_path *path)
{
    ftmr_output_question question = {given, stage};
    path->text[0] = 0;
    if (!ftmr_ok(job) || !ftmr_ask_leader(job, ftmr_examine_output, &question))
        return FTMR_OUTPUT_REFUSED;
    ftmr_str answer = ftmr_leaders_answer(job);
    ftmr_output_need need = (ftmr_output_need)ftmr_unpack_number(&answer);
    *path = ftmr_path_of("%s", ftmr_unpack_text(&answer));
    const char *success = ftmr_unpack_text(&answer);
    return *success && !ftmr_compare_inputs(job, given, success) ? FTMR_OUTPUT_TO_COMPARE : need;
}

FTMR_FN void ftmr_tell_of_output(const ftmr_job *job, const char *output, const char *news)
{
    if (ftmr_ok(job) && ftmr_reports_news(&job->coordinator))
        ftmr_log("output %s %s", output, news);
}

/* Call before the work: true if `output` is still to be written. False if this very job has already
 * written it from the same inputs, or if something else is in the way, which fails the job. */
FTMR_FN bool ftmr_needs_output(ftmr_job *job, const char *output)
{
    ftmr_path path;
    if (!ftmr_enter(job))
        return false;
    output = output ? output : "";
    ftmr_note_call(&job->lineage, "ftmr_needs_output", ftmr_fingerprint_text(0, output));
    char needed = (char)(ftmr_ask_about_output(job, output, NULL, &path) != FTMR_OUTPUT_WRITTEN);
    if (!ftmr_ok(job))
        return false;
    if (!needed)
        ftmr_tell_of_output(job, output, "is already complete");
    FTMR_PUSH(&job->status, job->outputs_to_come, ftmr_copy_text(&job->status, path.text));
    ftmr_str before =
        ftmr_remember(job, "ftmr_needs_output", ftmr_cstr(output), ftmr_str_of(&needed, 1));
    if (!needed && !job->checkpoints.journal.to_replay.size)
        return false;
    return ftmr_synchronise(&job->coordinator) && (needed || (before.size && *before.data));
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
    ftmr_part_summary all = ftmr_sum_parts(stage);
    ftmr_path digest = ftmr_digest_line(stage);
    ftmr_bytes *libraries = &job->checkpoints.journal.libraries;
    uint64_t stamp = 0;
    ftmr_bytes_add(&job->status, text, FTMR_SUCCESS_FIRST_LINE, strlen(FTMR_SUCCESS_FIRST_LINE));
    ftmr_add_line(job, text, "records %" PRIu64, all.records);
    ftmr_add_line(job, text, "bytes %" PRIu64, all.bytes);
    ftmr_add_line(job, text, "parts %" PRIu32, stage->tasks);
    ftmr_add_line(job, text, "%s", digest.text);
    ftmr_add_line(job, text, "job %016" PRIx64, ftmr_job_fingerprint(job));
    ftmr_add_line(job, text, "stage %016" PRIx64, stage->signature);
    FTMR_EACH (dataset, job->lineage.datasets) {
        const ftmr_listing *listing = &(*dataset)->listing;
        if ((*dataset)->origin == FTMR_FROM_MEMORY ||
            (listing->files.count && !listing->roots.count))
            ftmr_add_line(job, text, "input memory");
        FTMR_EACH (root, listing->roots) {
            ftmr_add_line(job, text, "input %016" PRIx64 " %s", root->fingerprint, root->given);
            stamp = ftmr_fingerprint_number(stamp, root->stamp);
        }
    }
    ftmr_add_line(job, text, "stamp %016" PRIx64, stamp);
    ftmr_add_line(job, text, "declared %016" PRIx64, job->declared);
    ftmr_list_libraries(&job->status, libraries);
    ftmr_bytes_add(&job->status, text, libraries->at, libraries->count);
}

FTMR_FN void ftmr_commit_output(ftmr_job *job, const void *context, ftmr_bytes *answer)
{
    const ftmr_output_question *question = (const ftmr_output_question *)context;
    const char *staging = question->stage->call.staging_path;
    ftmr_bytes success = FTMR_ZERO;
    (void)answer;
    ftmr_compose_success(job, question->stage, &success);
    ftmr_pass_point(&job->injector, FTMR_AT_COMMIT);
    ftmr_remove_files(&job->status, staging, "part-of-rank-");
    if (!job->status.code)
        ftmr_publish(&job->status, staging, question->path, ftmr_view(&success),
                     job->settings.overwrite);
    ftmr_pass_point(&job->injector, FTMR_AT_COMMIT);
    free(success.at);
}

FTMR_FN void ftmr_write_and_publish(ftmr_stage *stage, const char *path)
{
    ftmr_job *job = stage->lineage->job;
    ftmr_path staging = ftmr_staging_path(path, job->checkpoints.launch);
    ftmr_output_question question = {path, stage};
    int held = ftmr_hold(staging.text);
    if (held < 0)
        ftmr_end_with(
            &job->status, FTMR_FAILED,
            "rank %d on %s cannot see %s: %s; the output must be on a file system that all "
            "nodes share",
            job->worker.rank, job->coordinator.members.host.name, staging.text, strerror(errno));
    stage->call.staging_path = staging.text;
    ftmr_run_stage(stage);
    if (ftmr_ok(job))
        ftmr_ask_leader(job, ftmr_commit_output, &question);
    if (!ftmr_ok(job) && ftmr_should_print(job))
        ftmr_remove_output(&job->status, staging.text);
    if (held >= 0)
        ftmr_close_file(held);
}

/* Whether the journal's word can be taken that the output is written. */
FTMR_FN bool ftmr_skip_writer(ftmr_stage *stage)
{
    ftmr_recheck(stage);
    if (stage->lineage->job->coordinator.halted == FTMR_STOPPED)
        ftmr_save_and_stop(&stage->lineage->job->coordinator);
    if (!stage->on_trial || !ftmr_ok(stage->lineage->job))
        return false;
    ftmr_forget_task_results(stage);
    stage->finished = true;
    stage->on_trial = false;
    ftmr_journal_stage(stage);
    return true;
}

FTMR_FN void ftmr_write_output(const ftmr_call *given, const char *output)
{
    ftmr_job *job = given->inputs[0]->job;
    ftmr_call call = *given;
    ftmr_path path;
    if (!ftmr_check_inputs(job, &call))
        return;
    call.output_path = output ? output : "";
    call.only_compares = true;
    ftmr_stage *stage = ftmr_new_stage(job, &call);
    ftmr_output_need need = ftmr_ask_about_output(job, call.output_path, stage, &path);
    stage->call.staging_path = path.text;
    if (need == FTMR_OUTPUT_WRITTEN && ftmr_skip_writer(stage))
        ftmr_tell_of_output(job, call.output_path, "is already complete");
    else if (need == FTMR_OUTPUT_WRITTEN)
        need = ftmr_ask_about_output(job, call.output_path, stage, &path);
    if (need == FTMR_OUTPUT_TO_WRITE || need == FTMR_OUTPUT_TO_COMPARE) {
        ftmr_forget_stage(stage);
        if ((stage->call.only_compares = need == FTMR_OUTPUT_TO_COMPARE)) {
            ftmr_run_stage(stage);
            ftmr_tell_of_output(job, call.output_path, "has these very bytes already");
        } else {
            ftmr_write_and_publish(stage, path.text);
        }
    }
    stage->call.staging_path = NULL;
    stage->call.output_path = "";          /* The caller's string may not last. */
    FTMR_EACH (name, job->outputs_to_come) /* From now on it may be read. */
        if (!strcmp(*name, path.text))
            (*name)[0] = '-';
}

#endif
