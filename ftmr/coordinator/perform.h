/* Having one task run on this rank: setting it up, and reporting what it gave. */
#ifndef FTMR_COORDINATOR_PERFORM_H
#define FTMR_COORDINATOR_PERFORM_H

#include "../worker/run.h"
#include "shuffle.h"
#include "supervise.h"

FTMR_FN void ftmr_note_crash(const void *context, const char *how)
{
    const ftmr_coordinator *co = (const ftmr_coordinator *)context;
    ftmr_write_crash_note(co->checkpoints, co->worker->stage, co->worker->index, how);
}

/* Neighbouring partitions' runs make one. A holder may have all blocks, and not have grouped them.
 */
FTMR_FN void ftmr_supply_runs(ftmr_store *store, ftmr_task *task)
{
    for (unsigned side = 0; side < FTMR_SIDES; side++)
        while (task->runs[side].count)
            free(task->runs[side].at[--task->runs[side].count].at);
    FTMR_EACH_INPUT (member, task->stage) {
        ftmr_pieces run = FTMR_ZERO;
        FTMR_EACH_IN (index, ftmr_partitions_of_task(task->stage, task->index)) {
            if (ftmr_is_known_empty(*member, index))
                continue;
            const ftmr_partition *partition = ftmr_fold(store, *member, index);
            FTMR_ASSERT(partition->folded == (*member)->stage->tasks || store->status->code);
            FTMR_EACH (piece, partition->run)
                FTMR_PUSH(store->status, run, *piece);
        }
        FTMR_PUSH(store->status, task->runs[ftmr_side], run);
    }
}

/* Gives the worker its inputs, and what an earlier run of the task has saved. */
FTMR_FN void ftmr_supply_task(ftmr_coordinator *co, const ftmr_stage *stage, uint32_t index)
{
    ftmr_task *task = co->worker;
    ftmr_checkpoints *checkpoints = co->checkpoints;
    ftmr_supply_runs(co->store, task);
    task->writes_part =
        stage->call.output_path && ftmr_part_writer(&co->votes, stage, index) == task->rank;
    task->leaves_mark =
        checkpoints->enabled && !stage->call.sample && ftmr_starts_entry(stage, index);
    if (co->suspension.stage == stage && co->suspension.task == index) {
        free(task->progress.at);
        task->progress = co->suspension.snapshot;
        task->mark = co->suspension.mark;
        memset(&co->suspension, 0, sizeof co->suspension);
    } else if (stage->call.output_path) { /* There is room for one open part. */
        ftmr_drop_suspension(co);
    } else if (checkpoints->may_hold_work && co->may_find_progress &&
               ftmr_keeps_progress(checkpoints, stage, index) &&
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
    const uint32_t partitions = co->lineage->layout.partitions;
    uint32_t number = task->index - stage->tasks, index = number % partitions;
    if (stage->call.output_path) {
        ftmr_read_part_back(task, number);
        ftmr_summarise_part(task, 0);
        return ftmr_bits_has(&stage->known, number);
    }
    ftmr_dataset *dataset = stage->outputs[number / partitions];
    if (!ftmr_is_complete(dataset, ftmr_partition_of(co->store, dataset, index)))
        return false;
    const ftmr_partition *partition = ftmr_fold(co->store, dataset, index);
    ftmr_flip_in_pieces(&co->store->pager, dataset->shape, &partition->run,
                        ftmr_pass_point(co->injector, FTMR_AT_REDUCE), true);
    *digest = ftmr_digest_of_grouping(&co->votes, dataset, partition);
    ftmr_add_tally(task, number / partitions, partition->size.records);
    ftmr_add_tally(task, FTMR_SIDES + number / partitions, partition->size.bytes);
    return true;
}

/* Fills in a vote on the result, which it packs into `*result`. False if the task was given up. */
FTMR_FN bool ftmr_run_task(ftmr_coordinator *co, ftmr_stage *stage, ftmr_vote *vote,
                           ftmr_bytes *result)
{
    const uint32_t index = vote->task;
    const ftmr_crash_note note = {ftmr_note_crash, co};
    ftmr_task *task = co->worker;
    ftmr_digest digest = FTMR_ZERO;
    ftmr_start_task(task, stage, index);
    /* A snapshot has all that a user's writer has made so far, but not what the library's own hold.
     * And under a quorum, another rank may be the one to write afterwards. */
    const bool may_suspend =
        !ftmr_is_rechecking(stage) && !stage->call.sample &&
        (!stage->call.output_path || (stage->call.has_callback && !ftmr_verifies(&co->votes)));
    ftmr_supervision supervision = {true, false, false, may_suspend, task->started};
    co->supervision = supervision;
    ftmr_set_crash_note(&note);
    if (index < stage->tasks) {
        ftmr_supply_task(co, stage, index);
        digest = ftmr_run_callback(task);
    } else {
        vote->abstains = !ftmr_run_follow_up(co, stage, &digest);
    }
    ftmr_set_crash_note(NULL);
    co->supervision.is_running = false;
    co->metrics->own.resumed_records += task->resumed_at;

    result->count = 0;
    if (task->missed_mark && (!task->ended_at_mark || !ftmr_verifies(&co->votes)))
        ftmr_note_changed_result(stage, index, 1);
    if ((vote->failed = task->raised && ftmr_put_error_to_vote(&co->votes, result))) {
        ftmr_discard_blocks(task);
        digest.low = digest.high = 0;
    } else if ((task->abandoned && !task->ended_at_mark) || task->torn || co->status->code) {
        return false;
    } else {
        ftmr_result_pack(co->status, &task->result, result);
    }
    const bool is_grouping = index >= stage->tasks && !stage->call.output_path;
    vote->digest = is_grouping ? digest : ftmr_digest_add(digest, result->at, result->count);
    if (task->ended_at_mark) { /* A recheck that meets the mark vouches for the whole entry. */
        vote->digest = stage->digests[ftmr_entry_of(stage, index)];
        vote->digest.low += task->missed_mark;
    } else if (task->awaits_mark && ftmr_is_rechecking(stage) && !ftmr_verifies(&co->votes)) {
        ftmr_note_changed_result(stage, index, 1); /* It has ended before its mark. */
    }
    return true;
}

/* Takes over the result. */
FTMR_FN void ftmr_tell_of_task(ftmr_coordinator *co, ftmr_stage *stage, ftmr_vote vote,
                               ftmr_bytes result)
{
    const ftmr_mark_note mark = {ftmr_entry_of(stage, vote.task), co->worker->mark};
    ftmr_outcome outcome = {vote.task, 1, vote.digest, FTMR_ZERO};
    ftmr_note note = {FTMR_NOTE_MARK, co->members.rank, ftmr_str_of(&mark, sizeof mark)};
    if (mark.mark.records && ftmr_starts_entry(stage, vote.task) && !stage->finished &&
        !ftmr_is_rechecking(stage))
        ftmr_add_note(co->status, &co->reports.notes, note, ftmr_cstr(""));
    if (co->members.execution != FTMR_RUN_ONCE) {
        note.kind = FTMR_NOTE_VOTE;
        note.body = ftmr_str_of(&vote, sizeof vote);
        ftmr_add_note(co->status, &co->reports.notes, note, ftmr_view(&result));
    } else if (!vote.abstains) {
        if (result.count > 3 && !stage->finished) {
            outcome.result = result;
            result.at = NULL;
        }
        if (stage->entry_shift && vote.task < stage->tasks && !ftmr_is_rechecking(stage))
            FTMR_PUSH(co->status, stage->own_outcomes, ftmr_copy_outcome(co->status, &outcome));
        ftmr_report(co, outcome);
    }
    free(result.at);
}

FTMR_FN ftmr_phase ftmr_phase_of(const ftmr_stage *stage, uint32_t index)
{
    return stage->call.output_path ? FTMR_IN_WRITE
           : index >= stage->tasks ? FTMR_IN_GROUP
           : stage->call.groups    ? FTMR_IN_REDUCE
                                   : FTMR_IN_MAP;
}

FTMR_FN void ftmr_count_run(ftmr_coordinator *co, const ftmr_stage *stage, uint32_t index)
{
    ftmr_counters *counters = &co->metrics->own;
    bool counts = index < stage->tasks && !ftmr_is_rechecking(stage);
    counters->tasks += counts;
    counters->rechecked_tasks += ftmr_is_rechecking(stage);
    counters->redone_tasks += counts && ftmr_bits_has(&co->known_tasks, index);
}

FTMR_FN void ftmr_perform(ftmr_coordinator *co, ftmr_stage *stage, uint32_t index)
{
    ftmr_schedule *schedule = &co->schedule;
    ftmr_vote vote = FTMR_ZERO;
    ftmr_bytes result = FTMR_ZERO;
    size_t unused = 0;
    const double started = ftmr_seconds();
    FTMR_ASSERT(ftmr_bits_has(&stage->todo, index));
    vote.task = index;
    FTMR_HEARTBEAT_SET(state, FTMR_HEARTBEAT_BUSY);
    if (index < stage->tasks) {
        schedule->running_since = started;
        schedule->running_weight = ftmr_task_weight(stage, index, &unused);
    }
    bool done = ftmr_run_task(co, stage, &vote, &result);
    ftmr_digest first = vote.digest;
    if (done && co->settings->check_determinism &&
        (done = ftmr_run_task(co, stage, &vote, &result)) && !ftmr_digest_equal(first, vote.digest))
        ftmr_note_changed_result(stage, index, 1);
    const double seconds = ftmr_record_time(co, ftmr_phase_of(stage, index), started, index);
    schedule->running_since = 0;
    if (done && index < stage->tasks) {
        ftmr_model_observe(&schedule->model, schedule->running_weight, seconds);
        vote.holders = ftmr_send_blocks(co, stage, seconds);
    }
    if (done) {
        FTMR_HEARTBEAT_RAISE(activity);
        ftmr_count_run(co, stage, index);
        ftmr_tell_of_task(co, stage, vote, result);
        if (co->supervision.has_progress_file)
            ftmr_spend_progress(co->checkpoints, stage, index);
    } else {
        free(result.at);
    }
    ftmr_discard_blocks(co->worker);
}

#endif
