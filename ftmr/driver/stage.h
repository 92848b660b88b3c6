/* From a call to a stage: checking it, giving it tasks and datasets, and replaying or running it.
 */
#ifndef FTMR_DRIVER_STAGE_H
#define FTMR_DRIVER_STAGE_H

#include "cut.h"
#include "departure.h"
#include "state.h"

FTMR_FN uint64_t ftmr_sign_call(const ftmr_stage *stage)
{
    const ftmr_call *call = &stage->call;
    uint64_t signature = ftmr_fingerprint_text(stage->grains, call->name);
    signature = ftmr_fingerprint(signature, call->parameters.data, call->parameters.size);
    signature = ftmr_fingerprint_number(signature, call->sample ? 1 + call->sampled_side : 0);
    signature = ftmr_fingerprint_text(signature, call->output_path ? call->output_path : "");
    if (call->carries.count)
        signature = ftmr_fingerprint(signature, call->carries.at, call->carries.count);
    for (unsigned side = 0; side < FTMR_SIDES; side++) {
        if (call->inputs[side])
            signature = ftmr_fingerprint_number(signature, call->inputs[side]->signature);
        if (call->outputs[side])
            signature = ftmr_fingerprint_text(signature, call->outputs[side]->types);
    }
    return signature;
}

FTMR_FN void ftmr_add_outputs(ftmr_stage *stage)
{
    ftmr_job *job = stage->lineage->job;
    for (unsigned side = 0; !stage->call.sample && side < FTMR_SIDES && stage->call.outputs[side];
         side++) {
        ftmr_dataset *dataset =
            ftmr_new_dataset(&job->lineage, FTMR_FROM_STAGE, stage->call.outputs[side],
                             ftmr_fingerprint_number(stage->signature, side));
        dataset->stage = stage;
        dataset->id = stage->id * FTMR_SIDES + side;
        dataset->holds = 1;
        dataset->ranges = stage->call.ranges[side];
        dataset->lane_shift = ftmr_choose_lanes(stage, dataset->shape, stage->call.sampled_bytes);
        FTMR_PUSH(&job->status, dataset->members, dataset);
        stage->outputs[side] = dataset;
        FTMR_PUSH(&job->status, job->lineage.live, dataset);
        stage->all_tasks += job->lineage.layout.partitions;
    }
    if (stage->call.output_path && ftmr_verifies(&job->coordinator.votes))
        stage->all_tasks += stage->tasks;
}

/* A stage with no `run` has no tasks: it only puts an answer in the journal. */
FTMR_FN ftmr_stage *ftmr_new_stage(ftmr_job *job, const ftmr_call *call)
{
    ftmr_status *status = &job->status;
    ftmr_stage *stage = FTMR_NEW(status, ftmr_stage, 1);
    stage->lineage = &job->lineage;
    stage->call = *call;
    stage->id = (uint32_t)job->lineage.stages.count;
    stage->started = ftmr_seconds();

    stage->random_seed = ftmr_fingerprint_text(job->settings.seed, call->name);
    const ftmr_stage *last = NULL;
    for (size_t id = stage->id; id-- && !last;)
        if (!strcmp(job->lineage.stages.at[id]->call.name, call->name))
            last = job->lineage.stages.at[id];
    stage->repeat = last ? last->repeat + 1 : 0;
    FTMR_PUSH(status, job->lineage.stages, stage);
    FTMR_PUSH(status, job->store.unarchived, stage);
    ftmr_archive_stages(&job->store);
    ftmr_bytes_add(status, &stage->parameters, call->parameters.data, call->parameters.size);
    stage->call.parameters = ftmr_view(&stage->parameters);
    memset(&stage->call.carries, 0, sizeof call->carries);
    ftmr_bytes_add(status, &stage->call.carries, call->carries.at, call->carries.count);
    if (call->run) {
        ftmr_fix_layout(job);
        ftmr_cut_tasks(stage, last);
    }
    stage->signature = ftmr_sign_call(stage);
    ftmr_note_call(&job->lineage, call->name, stage->signature);
    ftmr_add_outputs(stage);
    ftmr_cut_ledger(stage);
    stage->digests = FTMR_NEW(status, ftmr_digest, stage->entries);
    stage->results = FTMR_NEW(status, ftmr_bytes, stage->entries);
    if (job->checkpoints.journal.to_replay.size &&
        !ftmr_replay_stage(&job->checkpoints.journal, stage))
        ftmr_depart_at_call(job, stage->id, call->name);
    return stage;
}

/* Fails the job if a file has not as many records as its head says, as when it was cut short. */
FTMR_FN void ftmr_check_promises(ftmr_stage *stage)
{
    const ftmr_listing *listing = &stage->call.inputs[0]->listing;
    if (!listing->files.count || stage->call.sample || stage->call.measures ||
        !stage->result.bytes.count)
        return;
    int64_t *surplus = FTMR_NEW(stage->lineage->status, int64_t, listing->files.count);
    for (ftmr_str shares = ftmr_view(&stage->result.bytes); shares.size;) {
        size_t file = ftmr_unpack_number(&shares) % listing->files.count;
        surplus[file] = (int64_t)((uint64_t)surplus[file] + ftmr_unpack_number(&shares));
    }
    for (size_t file = 0; file < listing->files.count; file++)
        if (surplus[file])
            ftmr_fail_job(stage->lineage->job, "%s has %" PRIu64 " %s than its head says",
                          listing->files.at[file].path,
                          surplus[file] < 0 ? -(uint64_t)surplus[file] : (uint64_t)surplus[file],
                          surplus[file] < 0 ? "records fewer" : "records more");
    free(surplus);
}

FTMR_FN void ftmr_journal_stage(ftmr_stage *stage)
{
    ftmr_checkpoints *checkpoints = &stage->lineage->job->checkpoints;
    if (checkpoints->enabled)
        ftmr_add_to_journal(&checkpoints->journal, checkpoints->pager, stage);
}

/* Takes back all that the journal gave, and all that has been made of that. */
FTMR_FN void ftmr_forget_stage(ftmr_stage *stage)
{
    ftmr_job *job = stage->lineage->job;
    ftmr_forget_task_results(stage);
    ftmr_result_free(&stage->result);
    stage->results = FTMR_NEW(&job->status, ftmr_bytes, stage->entries);
    stage->own_outcomes.count = 0;
    stage->known.count = stage->rechecks.count = stage->marks.count = stage->result_bytes = 0;
    stage->attempted = stage->finished = stage->on_trial = stage->refuted = false;
    FTMR_EACH_OUTPUT (dataset, stage) {
        dataset->size.records = dataset->size.bytes = dataset->whole_epoch = dataset->copied_epoch =
            0;
        dataset->is_surveyed = false;
        ftmr_clear_dataset(&job->store, dataset);
    }
}

/* If a task has shown the journal to be another run's, the stage starts anew. */
FTMR_FN bool ftmr_start_anew_if_refuted(ftmr_stage *stage)
{
    ftmr_job *job = stage->lineage->job;
    if (!stage->refuted || !ftmr_ok(job))
        return false;
    ftmr_depart(job, stage->id,
                "%s now gives another result, since something that it reads has changed",
                stage->call.name);
    if (ftmr_ok(job))
        ftmr_forget_stage(stage);
    return ftmr_ok(job);
}

FTMR_FN void ftmr_recheck(ftmr_stage *stage)
{
    if (stage->on_trial && ftmr_ok(stage->lineage->job))
        ftmr_choose_rechecks(&stage->lineage->job->checkpoints, stage);
    if (ftmr_is_rechecking(stage))
        ftmr_complete(&stage->lineage->job->coordinator, stage);
    ftmr_start_anew_if_refuted(stage);
}

FTMR_FN void ftmr_flip_in_input(ftmr_store *store, const ftmr_members *members,
                                const ftmr_stage *stage, uint64_t flip)
{
    FTMR_EACH (member, stage->call.inputs[0]->members)
        if (flip && members->held.count)
            ftmr_flip_in_pieces(
                &store->pager, (*member)->shape,
                &ftmr_partition_of(store, *member, members->held.at[flip % members->held.count])
                     ->run,
                flip, false);
}

FTMR_FN void ftmr_compute(ftmr_stage *stage)
{
    ftmr_job *job = stage->lineage->job;
    ftmr_coordinator *co = &job->coordinator;
    ftmr_flip_in_input(&job->store, &co->members, stage,
                       ftmr_pass_point(&job->injector, FTMR_AT_STAGE));
    ftmr_choose_copies(co, stage);
    if (!co->review.first) {
        job->checkpoints.live_bytes = 0;
        FTMR_EACH (dataset, job->lineage.live)
            job->checkpoints.live_bytes += (*dataset)->holds ? (*dataset)->held_bytes : 0;
    }
    do
        ftmr_complete(co, stage);
    while (ftmr_start_anew_if_refuted(stage));
    stage->seconds = ftmr_seconds() - stage->started;

    ftmr_trim_worker(&job->worker);
    if (!stage->finished || !job->checkpoints.enabled)
        return;
    const ftmr_range kept = ftmr_partitions_to_keep(stage);
    FTMR_EACH (index, co->members.held)
        if (*index >= kept.first && *index < kept.end && !ftmr_own_index(&co->members, *index))
            ftmr_keep_recheck_inputs(&job->checkpoints, &job->store, stage, *index);
}

FTMR_FN void ftmr_run_stage(ftmr_stage *stage)
{
    ftmr_job *job = stage->lineage->job;
    if (job->status.code && ftmr_ok(job))
        ftmr_synchronise(&job->coordinator);
    ftmr_recheck(stage);
    /* The journal can be ahead of the data, and the caller's arrays cannot be asked for again. */
    FTMR_EACH_OUTPUT (dataset, stage)
        ftmr_keep_inputs(dataset, stage->finished);
    if (!stage->finished && ftmr_ok(job))
        ftmr_compute(stage);
    stage->on_trial = false;
    if (stage->finished) {
        ftmr_check_promises(stage);
        ftmr_journal_stage(stage);
    }
    if (job->coordinator.halted == FTMR_STOPPED)
        ftmr_save_and_stop(&job->coordinator);
}

FTMR_FN bool ftmr_check_inputs(ftmr_job *job, const ftmr_call *call)
{
    for (unsigned side = 0; ftmr_enter(job) && side < FTMR_SIDES && call->inputs[side]; side++)
        if (call->inputs[side]->job != job)
            ftmr_fail_job(job, "%s was given datasets of two different jobs", call->name);
        else if (call->inputs[side]->dropped)
            ftmr_fail_job(job, "%s was given a dataset that has been dropped", call->name);
    return ftmr_ok(job);
}

/* Runs a call over a sample of its input, to choose the ranges of a sorted output. */
FTMR_FN void ftmr_sample_output(ftmr_job *job, ftmr_call *call, unsigned side)
{
    ftmr_call sampling = *call;
    sampling.sample = call->outputs[side];
    sampling.sampled_side = side;
    sampling.conclude = ftmr_choose_ranges;
    ftmr_stage *stage = ftmr_new_stage(job, &sampling);
    ftmr_run_stage(stage);
    if (!ftmr_ok(job))
        return;
    call->ranges[side] = ftmr_new_ranges(&job->lineage, sampling.sample, &stage->result.bytes);
    call->sampled_bytes += ftmr_amount_in(&stage->result.tallies, 0) *
                           (ftmr_input_bytes(call) > FTMR_MIB ? FTMR_SAMPLE_THINNING : 1);
}

/* Runs a call on all ranks. After an error or a stop, the stage that comes back is an empty one. */
FTMR_FN ftmr_stage *ftmr_run_call(const ftmr_call *given)
{
    ftmr_job *job = given->inputs[0]->job;
    ftmr_call call = *given;
    ftmr_check_inputs(job, &call);
    for (unsigned side = 0; ftmr_ok(job) && side < FTMR_SIDES && call.outputs[side]; side++)
        if (call.outputs[side]->key_prefix && !call.ranges[side])
            ftmr_sample_output(job, &call, side);
    if (!ftmr_ok(job))
        return &job->lineage.no_stage;
    ftmr_stage *stage = ftmr_new_stage(job, &call);
    ftmr_run_stage(stage);
    return !ftmr_ok(job) ? &job->lineage.no_stage : stage;
}

/* A call that does no work, but has a place in the journal. It is not finished yet. */
FTMR_FN ftmr_stage *ftmr_new_entry(ftmr_job *job, const char *name, ftmr_str question)
{
    ftmr_call call = FTMR_ZERO;
    call.name = name;
    call.parameters = question;
    call.inputs[0] = &job->lineage.nothing;
    return ftmr_new_stage(job, &call);
}

FTMR_FN ftmr_str ftmr_finish_entry(ftmr_stage *stage, ftmr_str answer)
{
    if (!stage->finished) {
        ftmr_bytes_add(stage->lineage->status, &stage->result.bytes, answer.data, answer.size);
        ftmr_conclude(stage);
    }
    stage->on_trial = false;
    ftmr_journal_stage(stage);
    return ftmr_view(&stage->result.bytes);
}

/* Returns `now`, or on a restart what it was the first time, so that the driver goes the same way.
 */
FTMR_FN ftmr_str ftmr_remember(ftmr_job *job, const char *name, ftmr_str question, ftmr_str now)
{
    return ftmr_finish_entry(ftmr_new_entry(job, name, question), now);
}

#endif
