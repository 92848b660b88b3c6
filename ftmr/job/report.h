/* FTMR_REPORT and FTMR_TRACE: what the job did, as JSON. */
#ifndef FTMR_JOB_REPORT_H
#define FTMR_JOB_REPORT_H

#include "job.h"

/* How many bytes the UTF-8 character at `text` has, or 0 if there is none. */
FTMR_FN size_t ftmr_utf8_size(const unsigned char *text)
{
    size_t size = *text < 0xc2 || *text > 0xf4 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < size; i++) {
        unsigned least = i == 1 && *text == 0xe0 ? 0xa0 : i == 1 && *text == 0xf0 ? 0x90 : 0x80;
        unsigned most = i == 1 && *text == 0xed ? 0x9f : i == 1 && *text == 0xf4 ? 0x8f : 0xbf;
        if (text[i] < least || text[i] > most)
            return 0;
    }
    return size;
}

FTMR_FN void ftmr_json_string(FILE *file, const char *before, const char *text)
{
    fprintf(file, "%s\"", before);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        size_t size =
            *at >= ' ' && *at < 0x7f && *at != '"' && *at != '\\' ? 1 : ftmr_utf8_size(at);
        if (size)
            fwrite(at, 1, size, file);
        else
            fprintf(file, "\\u%04x", *at);
        at += ftmr_max(size, 1);
    }
    fputc('"', file);
}

/* Not with %f, which follows the host's locale. */
FTMR_FN void ftmr_json_number(FILE *file, const char *before, double number)
{
    uint64_t millionths = (uint64_t)(number * 1e6);
    fprintf(file, "%s%" PRIu64 ".%06" PRIu64, before, millionths / 1000000, millionths % 1000000);
}

FTMR_FN void ftmr_json_account(FILE *file, const ftmr_account *account)
{
    const char *phases[] = FTMR_PHASE_NAMES;
    for (int phase = 0; phase < FTMR_PHASES; phase++) {
        ftmr_json_string(file, phase ? ", " : "\"seconds\": {", phases[phase]);
        ftmr_json_number(file, ": ", account->seconds[phase]);
    }
    ftmr_json_number(file, "}, \"copier_processor_seconds\": ", account->copier_seconds);
    fprintf(file,
            ", \"tasks\": %" PRIu64 ", \"tasks_taken_over\": %" PRIu64
            ", \"tasks_redone\": %" PRIu64 ", \"tasks_rechecked\": %" PRIu64
            ", \"records_resumed\": %" PRIu64 ", \"bytes_shuffled\": %" PRIu64
            ", \"bytes_spilled\": %" PRIu64 ", \"bytes_checkpointed\": %" PRIu64
            ", \"checkpoints\": %" PRIu64,
            account->tasks, account->stolen_tasks, account->redone_tasks, account->rechecked_tasks,
            account->resumed_records, account->sent_bytes, account->spilled_bytes,
            account->checkpoint_bytes, account->checkpoints);
}

/* Returns the busiest rank's working time over the mean. */
FTMR_FN double ftmr_sum_accounts(const ftmr_job *job, ftmr_account *sum)
{
    double busiest = 0, all = 0;
    FTMR_EACH_BIT (rank, &job->live) {
        const ftmr_account *account = &job->accounts[rank];
        double busy = 0;
        for (int phase = 0; phase < FTMR_PHASES; phase++) {
            sum->seconds[phase] += account->seconds[phase];
            busy += phase < FTMR_IN_WAIT ? account->seconds[phase] : 0;
        }
        sum->copier_seconds += account->copier_seconds;
        sum->tasks += account->tasks;
        sum->stolen_tasks += account->stolen_tasks;
        sum->redone_tasks += account->redone_tasks;
        sum->rechecked_tasks += account->rechecked_tasks;
        sum->resumed_records += account->resumed_records;
        sum->sent_bytes += account->sent_bytes;
        sum->spilled_bytes += account->spilled_bytes;
        sum->checkpoint_bytes += account->checkpoint_bytes;
        sum->checkpoints += account->checkpoints;
        busiest = busy > busiest ? busy : busiest;
        all += busy;
    }
    return all > 0 ? busiest * ftmr_bits_count(&job->live) / all : 1;
}

FTMR_FN void ftmr_json_stages(FILE *file, const ftmr_job *job)
{
    const char *before = "\n    {\"name\": ";
    fputs(",\n  \"stages\": [", file);
    FTMR_EACH (each, job->stages) {
        const ftmr_stage *stage = *each;
        if (!stage->call.run)
            continue;
        ftmr_json_string(file, before, stage->call.name);
        ftmr_json_number(file, ", \"start\": ", stage->started - job->opened);
        ftmr_json_number(file, ", \"seconds\": ", stage->seconds);
        fprintf(file, ", \"tasks\": %" PRIu32 ", \"records\": %" PRIu64 ", \"is_sample\": %s}",
                stage->tasks, stage->outputs[0] ? stage->outputs[0]->records : 0,
                stage->call.sample ? "true" : "false");
        before = ",\n    {\"name\": ";
    }
    fputs("\n  ]", file);
}

FTMR_FN void ftmr_write_report(FILE *file, const ftmr_job *job)
{
    ftmr_account sum = FTMR_ZERO;
    double skew = ftmr_sum_accounts(job, &sum);
    fputs("{\n  \"command\": [", file);
    for (size_t at = 0; at < job->command.count; at += strlen(job->command.at + at) + 1)
        ftmr_json_string(file, at ? ", " : "", job->command.at + at);
    ftmr_json_string(file, "],\n  \"backend\": ", job->backend);
    ftmr_json_string(file, ",\n  \"message\": ", job->halted ? job->status.message : "");
    ftmr_json_number(file, ",\n  \"elapsed_seconds\": ", ftmr_seconds() - job->opened);
    ftmr_json_number(file, ",\n  \"skew\": ", skew);
    fprintf(file,
            ",\n  \"status\": %d,\n  \"partitions\": %" PRIu32 ",\n  \"deaths\": %" PRIu32
            ",\n  \"partitions_restored_from_memory\": %" PRIu32
            ",\n  \"partitions_restored_from_checkpoints\": %" PRIu32 ",\n  \"total\": {",
            job->halted, job->plan.partitions,
            (uint32_t)job->wire.ranks - ftmr_bits_count(&job->live), job->recovered.from_memory,
            job->recovered.from_disk);
    ftmr_json_account(file, &sum);
    fputs("},\n  \"ranks\": [", file);
    for (int rank = 0; rank < job->wire.ranks; rank++) {
        bool alive = ftmr_bits_has(&job->live, (uint32_t)rank);
        fprintf(file, "%s\n    {\"rank\": %d, \"alive\": %s", rank ? "," : "", rank,
                alive ? "true" : "false");
        ftmr_json_string(file, ", \"host\": ", job->peers[rank].host);
        fputs(", ", file);
        ftmr_json_account(file, &job->accounts[rank]);
        fputc('}', file);
    }
    fputs("\n  ]", file);
    ftmr_json_stages(file, job);
    fputs("\n}\n", file);
}

/* Chrome's trace event format, with a thread for each rank. */
FTMR_FN void ftmr_write_trace(FILE *file, const ftmr_job *job)
{
    const char *phases[] = FTMR_PHASE_NAMES;
    fputs("{\"traceEvents\": [", file);
    for (int rank = 0; rank < job->wire.ranks; rank++)
        fprintf(file,
                "%s\n{\"name\": \"thread_name\", \"ph\": \"M\", \"pid\": 1, \"tid\": %d, \"args\": "
                "{\"name\": \"rank %d%s\"}}",
                rank ? "," : "", rank + 1, rank,
                ftmr_bits_has(&job->live, (uint32_t)rank) ? "" : " (died)");
    FTMR_EACH (span, job->spans) {
        const char *stage = job->stages.at[span->stage]->call.name;
        ftmr_json_string(file, ",\n{\"name\": ",
                         span->phase == FTMR_IN_GROUP || span->phase >= FTMR_IN_WAIT
                             ? phases[span->phase]
                             : stage);
        ftmr_json_string(file, ", \"cat\": ", phases[span->phase]);
        ftmr_json_number(file, ", \"ph\": \"X\", \"ts\": ", span->start * 1e6);
        ftmr_json_number(file, ", \"dur\": ", span->seconds * 1e6);
        fprintf(file, ", \"pid\": 1, \"tid\": %" PRIu32 ", \"args\": {\"task\": %" PRIu32,
                span->rank + 1, span->task);
        ftmr_json_string(file, ", \"stage\": ", stage);
        fputs("}}", file);
    }
    fputs("\n]}\n", file);
}

/* The job's result does not depend on this, so a failure is only told. */
FTMR_FN void ftmr_write_json(const ftmr_job *job, const char *path,
                             void (*write)(FILE *, const ftmr_job *))
{
    if (!*path || !job->accounts)
        return;
    FILE *file = fopen(path, "w");
    if (file)
        write(file, job);
    if (!file || (ferror(file) | fclose(file)))
        ftmr_say("cannot write %s: %s", path, strerror(errno));
}

#endif
