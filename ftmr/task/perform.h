/* Performing one task on this rank: run it, send its blocks to their holders, and report to all. */
#ifndef FTMR_TASK_PERFORM_H
#define FTMR_TASK_PERFORM_H

#include "../io/publish.h"
#include "loops.h"
#include "sample.h"

FTMR_FN ftmr_path ftmr_part_path(const ftmr_stage *stage, uint32_t part)
{
    return ftmr_path_of("%s/part-%05" PRIu32, stage->call.staging_path, part);
}

/* Under a quorum one replica writes and the others only digest; after a bad file, another writes.
 */
FTMR_FN int ftmr_part_writer(const ftmr_job *job, uint32_t part)
{
    return ftmr_holders(&job->plan,
                        part)[job->writer_turn % ftmr_min(job->active, job->plan.ring.count)];
}

FTMR_FN void ftmr_summarise_part(ftmr_task *task, uint64_t records)
{
    const ftmr_part *part = &task->job->part;
    ftmr_part_summary summary = {part->digest, part->bytes, records};
    ftmr_bytes_add(&task->job->status, &task->result.bytes, &summary, sizeof summary);
}

/* Leaves the size and digest of a part's file in `job->part`. */
FTMR_FN void ftmr_read_part_back(const ftmr_stage *stage, uint32_t index)
{
    ftmr_job *job = stage->job;
    ftmr_path path = ftmr_part_path(stage, index);
    if (ftmr_part_open(&job->part, &job->status, NULL, stage->call.output_path))
        ftmr_part_read_back(&job->part, path.text);
}

FTMR_FN void ftmr_compare_part(ftmr_task *task)
{
    ftmr_job *job = task->job;
    ftmr_digest made = job->part.digest;
    ftmr_read_part_back(task->stage, task->index);
    if (ftmr_digest_equal(made, job->part.digest))
        return;
    task->raised |= !job->status.code;
    ftmr_refuse_output(&job->status, task->stage->call.output_path, FTMR_WITH_OTHER_BYTES);
}

FTMR_FN void ftmr_write_part(ftmr_task *task)
{
    ftmr_job *job = task->job;
    const ftmr_call *call = &task->stage->call;
    bool writes = !call->only_compares &&
                  (!ftmr_votes(job) || ftmr_part_writer(job, task->index) == job->wire.rank);
    ftmr_path part = ftmr_part_path(task->stage, task->index);
    /* Under a name of its own until it is whole, since another rank may have finished this part. */
    ftmr_path path = ftmr_path_of("%s/part-of-rank-%d", call->staging_path, job->wire.rank);
    if (!ftmr_part_open(&job->part, &job->status, writes ? path.text : NULL, call->output_path))
        return;
    call->run(task);
    uint64_t flip = ftmr_pass_point(job, FTMR_AT_OUTPUT);
    bool complete = !task->abandoned && !task->torn;
    ftmr_part_close(&job->part, complete);
    ftmr_flip_in_file(path.text, writes ? job->part.bytes : 0, flip);
    if (writes && complete && !job->status.code && rename(path.text, part.text) != 0)
        ftmr_file_error(&job->status, "write output", call->output_path);
    ftmr_summarise_part(task, ftmr_records_seen(task));
    if (complete && call->only_compares && !ftmr_is_rechecking(task->stage))
        ftmr_compare_part(task);
}

FTMR_FN void ftmr_emit_records(ftmr_task *task)
{
    ftmr_job *job = task->job;
    const ftmr_stage *stage = task->stage;
    const ftmr_call *call = &stage->call;
    uint64_t only_order = UINT64_MAX;
    ftmr_ranges one_range = FTMR_ZERO;
    one_range.orders.at = &only_order;
    one_range.orders.count = 1;
    for (unsigned side = 0; side < FTMR_SIDES && call->outputs[side]; side++)
        ftmr_emitter_start(
            &job->emitters[side], &job->store, call->outputs[side],
            ftmr_frame_of(FTMR_FRAME_RECORDS, stage->id * FTMR_SIDES + side, task->index, 0),
            call->sample ? 1 : job->plan.partitions,
            call->sample ? &one_range : &stage->outputs[side]->ranges);
    if (job->checkpoints.may_hold_work && ftmr_keeps_progress(task) &&
        !call->inputs[0]->is_in_doubt)
        ftmr_load_progress(task);
    call->run(task);
    ftmr_release_all(&job->store, &task->progress);
    for (unsigned side = 0; side < FTMR_SIDES && call->outputs[side]; side++) {
        ftmr_emitter_finish(&job->emitters[side]);
        job->emitters[side].ranges = NULL;
    }
    ftmr_bytes_add(&job->status, &task->result.bytes, task->shares.at, task->shares.count);
    task->shares.count = 0;
    uint64_t flip = ftmr_pass_point(job, call->groups ? FTMR_AT_REDUCE : FTMR_AT_MAP);
    ftmr_flip_in_pieces(&job->store, call->outputs[0], &job->emitters[0].sealed, flip, true);
    if (call->sample)
        ftmr_take_samples(task, &job->emitters[call->sampled_side].sealed);
}

FTMR_FN void ftmr_discard_blocks(ftmr_job *job)
{
    for (unsigned side = 0; side < FTMR_SIDES; side++)
        ftmr_release_all(&job->store, &job->emitters[side].sealed);
}

FTMR_FN ftmr_task *ftmr_start_task(ftmr_stage *stage, uint32_t index)
{
    ftmr_job *job = stage->job;
    ftmr_task *task = &job->task;
    const ftmr_dataset *input = stage->call.inputs[0];
    task->thread = ftmr_this_thread();
    task->job = job;
    task->stage = stage;
    task->index = index;
    task->countdown = task->stride = 1;
    task->thinning =
        stage->call.sample && input->records > FTMR_FEW_RECORDS ? FTMR_SAMPLE_THINNING : 1;
    task->records = task->resumed_at = 0;
    task->random_state =
        ftmr_fingerprint_number(ftmr_fingerprint_text(job->settings.seed, stage->call.name),
                                (uint64_t)stage->repeat << 32 | index);
    task->started = task->looked = task->saved = ftmr_seconds();
    task->abandoned = task->torn = task->raised = task->save_due = task->has_progress_file = false;
    task->mark = ftmr_mark_of(stage, ftmr_is_rechecking(stage) ? index : FTMR_NO_BIT);
    task->awaits_mark = task->mark.records != 0;
    task->has_verdict = false;
    ftmr_result_clear(&task->result);
    return task;
}

/* A holder that has all of an input's blocks may not have settled them yet. */
FTMR_FN void ftmr_settle_inputs(const ftmr_stage *stage, uint32_t index)
{
    FTMR_EACH_INPUT (member, stage)
        ftmr_fold(*member, index);
}

/* Returns the digest of the task's blocks. */
FTMR_FN ftmr_digest ftmr_run_callback(ftmr_task *task)
{
    ftmr_job *job = task->job;
    if (task->stage->call.output_path)
        ftmr_write_part(task);
    else
        ftmr_emit_records(task);
    if (task->stage->call.sample)
        ftmr_discard_blocks(job);
    return ftmr_digest_blocks(job);
}

/* Gives the result of settling a partition, and under a quorum returns the digest of its run. */
FTMR_FN ftmr_digest ftmr_summarise_run(const ftmr_dataset *dataset, const ftmr_partition *partition,
                                       ftmr_result *result)
{
    ftmr_job *job = dataset->job;
    ftmr_digest none = FTMR_ZERO;
    ftmr_bytes_add(&job->status, &result->bytes, &partition->records, sizeof(uint64_t));
    return ftmr_votes(job) ? ftmr_digest_run(&job->store, dataset->shape, &partition->run) : none;
}

/* Settles a partition, or reads back a part. False if this rank lacks some of the blocks. */
FTMR_FN bool ftmr_run_follow_up(ftmr_task *task, ftmr_digest *digest)
{
    ftmr_job *job = task->job;
    const ftmr_stage *stage = task->stage;
    uint32_t number = task->index - stage->tasks, index = number % job->plan.partitions;
    if (stage->call.output_path) {
        ftmr_read_part_back(stage, index);
        ftmr_summarise_part(task, 0);
        return ftmr_bits_has(&stage->known, index);
    }
    ftmr_dataset *dataset = stage->outputs[number / job->plan.partitions];
    ftmr_partition *partition = ftmr_partition_of(dataset, index);
    if (!ftmr_is_complete(dataset, partition))
        return false;
    ftmr_fold(dataset, index);
    ftmr_flip_in_pieces(&job->store, dataset->shape, &partition->run,
                        ftmr_pass_point(job, FTMR_AT_REDUCE), true);
    *digest = ftmr_summarise_run(dataset, partition, &task->result);
    return true;
}

/* Fills in the report's digest and verdicts, and packs the result. False if the task was given up.
 */
FTMR_FN bool ftmr_run_task(ftmr_stage *stage, uint32_t index, ftmr_report *report,
                           ftmr_bytes *result)
{
    ftmr_job *job = stage->job;
    ftmr_task *task = ftmr_start_task(stage, index);
    ftmr_digest digest = FTMR_ZERO;
    ftmr_discard_blocks(job);
    ftmr_running_task = task;
    if (index < stage->tasks && ftmr_reads_partitions(stage))
        ftmr_settle_inputs(stage, index);
    if (index < stage->tasks)
        digest = ftmr_run_callback(task);
    else
        report->abstains = !ftmr_run_follow_up(task, &digest);
    ftmr_running_task = NULL;
    ftmr_refuse_stray_call(task);
    result->count = 0;
    if (task->raised && ftmr_votes(job) && job->status.code == FTMR_FAILED) {
        ftmr_bytes_add(&job->status, result, job->status.message, strlen(job->status.message));
        ftmr_discard_blocks(job);
        report->failed = true;
        job->status.code = FTMR_DONE;
        digest.low = digest.high = 0;
    } else if ((task->abandoned && !task->has_verdict) || task->torn || job->status.code) {
        return false;
    } else {
        ftmr_result_pack(&job->status, &task->result, result);
    }
    report->digest =
        task->has_verdict ? task->verdict : ftmr_digest_add(digest, result->at, result->count);
    report->mark = task->mark;
    return true;
}

/* Which of each partition's holders get a task's blocks, as in a ballot. Where every replica must
 * agree anyway, each serves one holder. */
FTMR_FN uint32_t ftmr_holders_to_serve(const ftmr_stage *stage, uint32_t task, double work_seconds)
{
    const ftmr_job *job = stage->job;
    const ftmr_assignment *assignment = &job->schedule.assignments.at[task];
    size_t bytes = 0;
    for (unsigned side = 0; side < FTMR_SIDES; side++)
        bytes += ftmr_total_bytes(&job->emitters[side].sealed);
    if (ftmr_votes(job) && assignment->expected == job->settings.quorum &&
        job->active == assignment->expected)
        return 1U << assignment->own_place;
    bool copied = ftmr_keeps_copies(job) && ftmr_is_worth_copying(stage, bytes, work_seconds);
    return (1U << (copied ? job->plan.copies : job->active)) - 1;
}

/* Only those of the partitions that this round is filling. */
FTMR_FN void ftmr_send_blocks(ftmr_stage *stage, uint32_t served)
{
    ftmr_job *job = stage->job;
    uint64_t flip = stage->outputs[0] ? ftmr_pass_point(job, FTMR_AT_SHUFFLE) : 0;
    ftmr_flip_in_pieces(&job->store, stage->call.outputs[0], &job->emitters[0].sealed, flip, false);
    for (unsigned side = 0; side < FTMR_SIDES; side++)
        FTMR_EACH (piece, job->emitters[side].sealed) {
            uint32_t partition = (*piece)->frame.partition;
            const int *holders = ftmr_holders(&job->plan, partition);
            if (!ftmr_bits_has(&stage->todo, ftmr_settling_task(stage->outputs[side], partition)))
                continue;
            for (uint32_t i = 0; i < job->plan.copies; i++)
                if (served >> i & 1 && holders[i] != FTMR_NOBODY)
                    ftmr_wire_send(&job->wire, holders[i], *piece);
        }
}

FTMR_FN ftmr_phase ftmr_phase_of(const ftmr_stage *stage, uint32_t index)
{
    return stage->call.output_path ? FTMR_IN_WRITE
           : index >= stage->tasks ? FTMR_IN_GROUP
           : stage->call.groups    ? FTMR_IN_REDUCE
                                   : FTMR_IN_MAP;
}

FTMR_FN void ftmr_perform(ftmr_stage *stage, uint32_t index)
{
    ftmr_job *job = stage->job;
    ftmr_report report = FTMR_ZERO, again = FTMR_ZERO;
    ftmr_bytes result = FTMR_ZERO, packed = FTMR_ZERO;
    double started = ftmr_seconds();
    ftmr_pulse_set(&ftmr_process.pulse.state, FTMR_PULSE_BUSY);
    bool done = ftmr_run_task(stage, index, &report, &result);
    if (done && job->settings.check_determinism &&
        (done = ftmr_run_task(stage, index, &again, &result)) &&
        !ftmr_digest_equal(report.digest, again.digest))
        ftmr_note_changed_result(stage, index);
    report.seconds = ftmr_book(job, ftmr_phase_of(stage, index), started, index);
    if (done) {
        bool counts = index < stage->tasks && !ftmr_is_rechecking(stage);
        job->account.tasks += counts;
        job->account.rechecked_tasks += ftmr_is_rechecking(stage);
        job->account.stolen_tasks += job->settings.replicas == 1 &&
                                     job->schedule.assignments.at[index].runner != job->wire.rank;
        job->account.redone_tasks += counts && ftmr_bits_has(&stage->known, index);
        if (index < stage->tasks)
            ftmr_send_blocks(stage,
                             report.holders = ftmr_holders_to_serve(stage, index, report.seconds));
        ftmr_bytes_add(&job->status, &packed, &report, sizeof report);
        ftmr_bytes_add(&job->status, &packed, result.at, result.count);
        ftmr_frame frame = ftmr_frame_of(FTMR_FRAME_REPORT, 0, index, 0);
        frame.first = job->signature;
        ftmr_broadcast(job, frame, ftmr_view(&packed));
        ftmr_read_inbox(job);
    }
    if (done && job->task.has_progress_file) {
        ftmr_path name = ftmr_progress_file_name(&job->task);
        FTMR_PUSH(&job->status, job->checkpoints.spent_files,
                  ftmr_copy_text(&job->status, name.text));
    }
    ftmr_discard_blocks(job);
    free(result.at);
    free(packed.at);
}

#endif
