/* FTMR_REPORT and FTMR_TRACE: what the job did, as JSON. */
#ifndef FTMR_DRIVER_REPORT_H
#define FTMR_DRIVER_REPORT_H

#include "../base/json.h"
#include "job.h"

FTMR_FN void ftmr_json_counters(FILE *file, const ftmr_counters *counters)
{
    const char *phases[] = FTMR_PHASE_NAMES;
    for (int phase = 0; phase < FTMR_PHASES; phase++) {
        ftmr_json_string(file, phase ? ", " : "\"seconds\": {", phases[phase]);
        ftmr_json_number(file, ": ", counters->seconds[phase]);
    }
    ftmr_json_number(file, "}, \"copier_processor_seconds\": ", counters->copier_seconds);
    fprintf(file,
            ", \"tasks\": %" PRIu64 ", \"tasks_taken_over\": %" PRIu64
            ", \"tasks_redone\": %" PRIu64 ", \"tasks_rechecked\": %" PRIu64
            ", \"records_resumed\": %" PRIu64 ", \"bytes_shuffled\": %" PRIu64
            ", \"bytes_spilled\": %" PRIu64 ", \"bytes_checkpointed\": %" PRIu64
            ", \"checkpoints\": %" PRIu64,
            counters->tasks, counters->stolen_tasks, counters->redone_tasks,
            counters->rechecked_tasks, counters->resumed_records, counters->sent_bytes,
            counters->spilled_bytes, counters->checkpoint_bytes, counters->checkpoints);
}

/* Returns the busiest rank's working time over the mean. */
FTMR_FN double ftmr_sum_counters(const ftmr_job *job, ftmr_counters *sum)
{
    double busiest = 0, all = 0;
    FTMR_EACH_BIT (rank, &job->coordinator.members.live) {
        const ftmr_counters *counters = &job->metrics.all[rank];
        double busy = 0;
        for (int phase = 0; phase < FTMR_PHASES; phase++) {
            sum->seconds[phase] += counters->seconds[phase];
            busy += phase < FTMR_IN_WAIT ? counters->seconds[phase] : 0;
        }
        sum->copier_seconds += counters->copier_seconds;
        sum->tasks += counters->tasks;
        sum->stolen_tasks += counters->stolen_tasks;
        sum->redone_tasks += counters->redone_tasks;
        sum->rechecked_tasks += counters->rechecked_tasks;
        sum->resumed_records += counters->resumed_records;
        sum->sent_bytes += counters->sent_bytes;
        sum->spilled_bytes += counters->spilled_bytes;
        sum->checkpoint_bytes += counters->checkpoint_bytes;
        sum->checkpoints += counters->checkpoints;
        busiest = busy > busiest ? busy : busiest;
        all += busy;
    }
    return all > 0 ? busiest * ftmr_bits_count(&job->coordinator.members.live) / all : 1;
}

FTMR_FN void ftmr_json_stages(FILE *file, const ftmr_job *job)
{
    const char *before = "\n    {\"name\": ";
    fputs(",\n  \"stages\": [", file);
    FTMR_EACH (each, job->lineage.stages) {
        const ftmr_stage *stage = *each;
        if (!stage->call.run)
            continue;
        ftmr_json_string(file, before, stage->call.name);
        ftmr_json_number(file, ", \"start\": ", stage->started - job->metrics.opened);
        ftmr_json_number(file, ", \"seconds\": ", stage->seconds);
        fprintf(file, ", \"tasks\": %" PRIu32 ", \"records\": %" PRIu64 ", \"is_sample\": %s}",
                stage->tasks, stage->outputs[0] ? stage->outputs[0]->size.records : 0,
                stage->call.sample ? "true" : "false");
        before = ",\n    {\"name\": ";
    }
    fputs("\n  ]", file);
}

FTMR_FN void ftmr_write_report(FILE *file, const ftmr_job *job)
{
    ftmr_counters sum = FTMR_ZERO;
    double skew = ftmr_sum_counters(job, &sum);
    fputs("{\n  \"command\": [", file);
    for (size_t at = 0; at < job->checkpoints.journal.command.count;
         at += strlen(job->checkpoints.journal.command.at + at) + 1)
        ftmr_json_string(file, at ? ", " : "", job->checkpoints.journal.command.at + at);
    ftmr_json_string(file, "],\n  \"backend\": ", job->backend.name);
    ftmr_json_string(file, ",\n  \"message\": ", job->outcome.message);
    ftmr_json_number(file, ",\n  \"elapsed_seconds\": ", ftmr_seconds() - job->metrics.opened);
    ftmr_json_number(file, ",\n  \"skew\": ", skew);
    fprintf(file,
            ",\n  \"status\": %d,\n  \"partitions\": %" PRIu32 ",\n  \"deaths\": %" PRIu32
            ",\n  \"partitions_restored_from_memory\": %" PRIu32
            ",\n  \"partitions_restored_from_checkpoints\": %" PRIu32 ",\n  \"total\": {",
            job->outcome.code, job->lineage.layout.parts,
            (uint32_t)job->coordinator.members.ranks -
                ftmr_bits_count(&job->coordinator.members.live),
            job->coordinator.recovered.from_memory, job->coordinator.recovered.from_disk);
    ftmr_json_counters(file, &sum);
    fputs("},\n  \"ranks\": [", file);
    for (int rank = 0; rank < job->coordinator.members.ranks; rank++) {
        bool alive = ftmr_bits_has(&job->coordinator.members.live, (uint32_t)rank);
        fprintf(file, "%s\n    {\"rank\": %d, \"alive\": %s", rank ? "," : "", rank,
                alive ? "true" : "false");
        ftmr_json_string(file, ", \"host\": ", job->coordinator.members.hosts[rank].name);
        fputs(", ", file);
        ftmr_json_counters(file, &job->metrics.all[rank]);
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
    for (int rank = 0; rank < job->coordinator.members.ranks; rank++)
        fprintf(file,
                "%s\n{\"name\": \"thread_name\", \"ph\": \"M\", \"pid\": 1, \"tid\": %d, \"args\": "
                "{\"name\": \"rank %d%s\"}}",
                rank ? "," : "", rank + 1, rank,
                ftmr_bits_has(&job->coordinator.members.live, (uint32_t)rank) ? "" : " (died)");
    FTMR_EACH (span, job->metrics.spans) {
        /* After an error, another rank may have begun a stage that this one has not. */
        if (span->stage >= job->lineage.stages.count)
            continue;
        const char *stage = job->lineage.stages.at[span->stage]->call.name;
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
    if (!*path || !job->metrics.all)
        return;
    FILE *file = ftmr_open_stream(path);
    if (file)
        write(file, job);
    if (!file || (ferror(file) | fclose(file)))
        ftmr_log("cannot write %s: %s", path, strerror(errno));
}

#endif
