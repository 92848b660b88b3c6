/* Having one task run on this rank: setting it up, sending its blocks to their holders, and
 * reporting to all. */
#ifndef FTMR_COORDINATOR_PERFORM_H
#define FTMR_COORDINATOR_PERFORM_H

#include "../worker/run.h"
#include "supervise.h"

FTMR_FN void ftmr_note_crash(const void *context, const char *how)
{
    const ftmr_coordinator *co = (const ftmr_coordinator *)context;
    ftmr_write_crash_note(co->checkpoints, co->worker->stage, co->worker->index, how);
}

/* Gives the worker its inputs, and what an earlier run of the task has saved. */
FTMR_FN void ftmr_supply_task(ftmr_coordinator *co, const ftmr_stage *stage, uint32_t index)
{
    ftmr_task *task = co->worker;
    ftmr_checkpoints *checkpoints = co->checkpoints;
    FTMR_EACH_INPUT (member, stage) { /* A holder may have all blocks, and not have grouped them. */
        const ftmr_partition *partition = ftmr_fold(co->store, *member, index);
        FTMR_ASSERT(partition->folded == (*member)->stage->tasks || co->status->code);
        FTMR_PUSH(co->status, task->runs[ftmr_side], &partition->run);
    }
    task->writes_part =
        stage->call.output_path && ftmr_part_writer(&co->votes, index) == task->rank;
    task->leaves_mark = checkpoints->enabled && !stage->call.sample;
    if (checkpoints->may_hold_work && ftmr_keeps_progress(checkpoints, stage, index) &&
        !stage->call.inputs[0]->is_in_doubt) {
        co->supervision.has_progress_file =
            ftmr_load_progress(checkpoints, stage, index, &task->progress, &task->mark);
        task->awaits_mark = task->mark.records != 0;
    }
}

/* Groups a partition, or reads back a part. False if this rank lacks what that takes. */
FTMR_FN bool ftmr_run_follow_up(ftmr_coordinator *co, const ftmr_stage *stage, ftmr_digest *digest)
{
    ftmr_task *task = co->worker;
    const uint32_t partitions = co->lineage->partitions;
    uint32_t number = task->index - stage->tasks, index = number % partitions;
    if (stage->call.output_path) {
        ftmr_read_part_back(task, index);
        ftmr_summarise_part(task, 0);
        return ftmr_bits_has(&stage->known, index);
    }
    ftmr_dataset *dataset = stage->outputs[number / partitions];
    if (!ftmr_is_complete(dataset, ftmr_partition_of(co->store, dataset, index)))
        return false;
    const ftmr_partition *partition = ftmr_fold(co->store, dataset, index);
    ftmr_flip_in_pieces(&co->store->pager, dataset->shape, &partition->run,
                        ftmr_pass_point(co->injector, FTMR_AT_REDUCE), true);
    *digest = ftmr_summarise_run(&co->votes, dataset, partition, &task->result);
    return true;
}

/* Fills in what the report says of the result, which it keeps in `*result`. False if the task was
 * given up. */
FTMR_FN bool ftmr_run_task(ftmr_coordinator *co, ftmr_stage *stage, ftmr_report *report,
                           ftmr_bytes *result)
{
    const uint32_t index = report->task;
    const ftmr_crash_note note = {ftmr_note_crash, co};
    ftmr_task *task = co->worker;
    ftmr_digest digest = FTMR_ZERO;
    ftmr_start_task(task, stage, index);
    ftmr_supervision supervision = {true, false, false, task->started};
    co->supervision = supervision;
    ftmr_set_crash_note(&note);
    if (index < stage->tasks) {
        ftmr_supply_task(co, stage, index);
        digest = ftmr_run_callback(task);
    } else {
        report->abstains = !ftmr_run_follow_up(co, stage, &digest);
    }
    ftmr_set_crash_note(NULL);
    co->supervision.is_running = false;
    co->metrics->own.resumed_records += task->resumed_at;
    if (task->missed_mark && !task->ended_at_mark)
        ftmr_note_changed_result(stage, index);

    result->count = 0;
    if ((report->failed = task->raised && ftmr_put_error_to_vote(&co->votes, result))) {
        ftmr_discard_blocks(task);
        digest.low = digest.high = 0;
    } else if ((task->abandoned && !task->ended_at_mark) || task->torn || co->status->code) {
        return false;
    } else {
        ftmr_result_pack(co->status, &task->result, result);
    }
    report->digest = ftmr_digest_add(digest, result->at, result->count);
    if (task->ended_at_mark) { /* A recheck that meets the mark vouches for the whole task. */
        report->digest = stage->digests[index];
        report->digest.low += task->missed_mark;
    }
    report->mark = task->mark;
    report->result = ftmr_view(result);
    return true;
}

/* Returns which of each partition's holders were served. Only the partitions that this round is
 * filling get anything. */
FTMR_FN uint16_t ftmr_send_blocks(ftmr_coordinator *co, const ftmr_stage *stage,
                                  double work_seconds)
{
    const ftmr_plan *plan = &co->members.plan;
    const ftmr_emitter *emitters = co->worker->emitters;
    const ftmr_assignment *assignment = &co->schedule.assignments.at[co->worker->index];
    size_t bytes = ftmr_bytes_of_blocks(co->worker);
    uint32_t served =
        ftmr_holders_to_serve(&co->votes, assignment->expected, assignment->own_place);
    if (ftmr_has_standbys(co) &&
        co->backend->copies(ftmr_candidate_of(stage, false, bytes, work_seconds)))
        served = (1U << plan->copies) - 1;
    uint64_t flip = stage->outputs[0] ? ftmr_pass_point(co->injector, FTMR_AT_SHUFFLE) : 0;
    ftmr_flip_in_pieces(&co->store->pager, stage->call.outputs[0], &emitters[0].sealed, flip,
                        false);
    FTMR_EACH_OUTPUT (dataset, stage)
        FTMR_EACH (piece, emitters[dataset->id % FTMR_SIDES].sealed) {
            uint32_t partition = (*piece)->frame.partition;
            const int *holders = ftmr_holders(plan, partition);
            if (!ftmr_bits_has(&stage->todo, ftmr_grouping_task(dataset, partition)))
                continue;
            for (uint32_t i = 0; i < plan->copies; i++)
                if (served >> i & 1 && holders[i] != FTMR_NOBODY)
                    ftmr_transport_send(&co->transport, holders[i], *piece);
        }
    return (uint16_t)served;
}

FTMR_FN ftmr_phase ftmr_phase_of(const ftmr_stage *stage, uint32_t index)
{
    return stage->call.output_path ? FTMR_IN_WRITE
           : index >= stage->tasks ? FTMR_IN_GROUP
           : stage->call.groups    ? FTMR_IN_REDUCE
                                   : FTMR_IN_MAP;
}

FTMR_FN void ftmr_count_run(ftmr_counters *counters, const ftmr_schedule *schedule, uint32_t index)
{
    const ftmr_stage *stage = schedule->stage;
    bool counts = index < stage->tasks && !ftmr_is_rechecking(stage);
    counters->tasks += counts;
    counters->rechecked_tasks += ftmr_is_rechecking(stage);
    counters->stolen_tasks += schedule->members->execution == FTMR_RUN_ONCE &&
                              schedule->assignments.at[index].runner != schedule->members->rank;
    counters->redone_tasks += counts && ftmr_bits_has(&stage->known, index);
}

FTMR_FN void ftmr_perform(ftmr_coordinator *co, ftmr_stage *stage, uint32_t index)
{
    ftmr_report report = FTMR_ZERO;
    ftmr_bytes result = FTMR_ZERO;
    double started = ftmr_seconds();
    FTMR_ASSERT(ftmr_bits_has(&stage->todo, index));
    report.signature = co->lineage->signature;
    report.task = index;
    FTMR_HEARTBEAT_SET(state, FTMR_HEARTBEAT_BUSY);
    bool done = ftmr_run_task(co, stage, &report, &result);
    ftmr_digest first = report.digest;
    if (done && co->settings->check_determinism &&
        (done = ftmr_run_task(co, stage, &report, &result)) &&
        !ftmr_digest_equal(first, report.digest))
        ftmr_note_changed_result(stage, index);
    report.seconds = ftmr_record_time(co, ftmr_phase_of(stage, index), started, index);
    if (done) {
        ftmr_count_run(&co->metrics->own, &co->schedule, index);
        if (index < stage->tasks)
            report.holders = ftmr_send_blocks(co, stage, report.seconds);
        ftmr_broadcast(&co->transport, ftmr_pack_report(&co->store->pager, report));
        ftmr_read_inbox(&co->round);
        if (co->supervision.has_progress_file)
            ftmr_spend_progress(co->checkpoints, stage, index);
    }
    ftmr_discard_blocks(co->worker);
    free(result.at);
}

#endif
