/* Running one task, from its start to its digest. */
#ifndef FTMR_WORKER_RUN_H
#define FTMR_WORKER_RUN_H

#include "../io/publish.h"
#include "loops.h"
#include "sample.h"

/* The caller then sets `runs`, `writes_part` and `leaves_mark`, and may give it `progress`. */
FTMR_FN void ftmr_start_task(ftmr_task *task, const ftmr_stage *stage, uint32_t index)
{
    const ftmr_dataset *input = stage->call.inputs[0];
    FTMR_ASSERT(index < stage->all_tasks && !task->progress.count);
    ftmr_discard_blocks(task);
    task->thread = ftmr_this_thread();
    task->stage = stage;
    task->index = index;

    task->countdown = task->stride = 1;
    task->thinning =
        stage->call.sample && input->size.records > FTMR_FEW_RECORDS ? FTMR_SAMPLE_THINNING : 1;
    task->records = task->resumed_at = 0;
    ftmr_start_grain(task, index << stage->task_shift);
    task->started = task->checked_in = ftmr_seconds();
    task->abandoned = task->torn = task->raised = task->ended_at_mark = task->missed_mark = false;
    task->mark = ftmr_mark_of(stage, ftmr_is_rechecking(stage) ? index : FTMR_NO_BIT);
    task->awaits_mark = task->mark.records != 0;
    ftmr_result_free(&task->result);
}

/* ---- Writing */

FTMR_FN ftmr_path ftmr_part_path(const ftmr_stage *stage, uint32_t part)
{
    return ftmr_path_of("%s/part-%05" PRIu32, stage->call.staging_path, part);
}

FTMR_FN void ftmr_summarise_part(ftmr_task *task, uint64_t records)
{
    ftmr_part_summary summary = {task->part.digest, task->part.bytes, records};
    ftmr_bytes_add(task->status, &task->result.bytes, &summary, sizeof summary);
}

/* Leaves the size and digest of a part's file in `task->part`. */
FTMR_FN bool ftmr_read_part_back(ftmr_task *task, uint32_t index)
{
    ftmr_path path = ftmr_part_path(task->stage, index);
    return ftmr_part_open(&task->part, task->status, NULL, task->stage->call.output_path) &&
           ftmr_part_read_back(&task->part, path.text);
}

FTMR_FN void ftmr_compare_part(ftmr_task *task)
{
    ftmr_digest made = task->part.digest;
    if (!ftmr_read_part_back(task, task->index))
        ftmr_file_error(task->status, "read output", task->stage->call.output_path);
    if (ftmr_digest_equal(made, task->part.digest))
        return;
    task->raised |= !task->status->code;
    ftmr_refuse_output(task->status, task->stage->call.output_path, FTMR_WITH_OTHER_BYTES);
}

FTMR_FN void ftmr_write_part(ftmr_task *task)
{
    const ftmr_call *call = &task->stage->call;
    bool writes = task->writes_part && !call->only_compares;
    ftmr_path part = ftmr_part_path(task->stage, task->index);
    /* Under a name of its own until it is whole, since another rank may have finished this part. */
    ftmr_path path = ftmr_path_of("%s/part-of-rank-%d", call->staging_path, task->rank);
    if (task->keeps_part)
        ftmr_restore_snapshot(task);
    else if (!ftmr_part_open(&task->part, task->status, writes ? path.text : NULL,
                             call->output_path))
        return;
    task->keeps_part = false;
    call->run(task);
    ftmr_end_grains(task);
    if (task->keeps_part)
        return;
    uint64_t flip = ftmr_pass_point(task->injector, FTMR_AT_OUTPUT);
    bool complete = !task->abandoned && !task->torn;
    ftmr_part_close(&task->part, complete);
    ftmr_flip_in_file(path.text, writes ? task->part.bytes : 0, flip);
    if (writes && complete && !task->status->code && !ftmr_rename(path.text, part.text))
        ftmr_file_error(task->status, "write output", call->output_path);
    ftmr_summarise_part(task, ftmr_records_seen(task));
    if (complete && call->only_compares && !ftmr_is_rechecking(task->stage))
        ftmr_compare_part(task);
}

/* ---- Emitting */

FTMR_FN void ftmr_emit_records(ftmr_task *task)
{
    const ftmr_stage *stage = task->stage;
    const ftmr_call *call = &stage->call;
    uint64_t only_order = UINT64_MAX;
    ftmr_ranges one_range = FTMR_ZERO;
    one_range.orders.at = &only_order;
    one_range.orders.count = 1;
    const ftmr_layout one_partition = ftmr_layout_of(1, 0, 0);
    for (unsigned side = 0; side < FTMR_SIDES && call->outputs[side]; side++)
        ftmr_emitter_start(
            &task->emitters[side], task->pager, call->outputs[side],
            ftmr_frame_of(FTMR_FRAME_RECORDS, stage->id * FTMR_SIDES + side, task->index, 0),
            call->sample ? ftmr_placement_in(&one_partition, 0, &one_range)
                         : ftmr_placement_in(&stage->lineage->layout,
                                             stage->outputs[side]->lane_shift, call->ranges[side]));
    if (task->progress.count && !task->awaits_mark) /* It is this rank's own, or of version 1. */
        ftmr_restore_snapshot(task);
    call->run(task);
    ftmr_end_grains(task);
    ftmr_release_all(task->pager, &task->progress);
    for (unsigned side = 0; side < FTMR_SIDES && call->outputs[side]; side++) {
        ftmr_emitter_finish(&task->emitters[side]);
        task->emitters[side].placement.ranges = NULL;
    }
    ftmr_bytes_add(task->status, &task->result.bytes, task->shares.at, task->shares.count);
    task->shares.count = 0;
    uint64_t flip = ftmr_pass_point_times(
        task->injector, call->groups ? FTMR_AT_REDUCE : FTMR_AT_MAP, 1U << stage->joining);
    ftmr_flip_in_pieces(task->pager, call->outputs[0], &task->emitters[0].sealed, flip, true);
    if (call->sample) {
        ftmr_take_samples(task, &task->emitters[call->sampled_side].sealed);
        ftmr_discard_blocks(task);
    }
}

/* Leaves the task's blocks in its emitters, and returns their digest. */
FTMR_FN ftmr_digest ftmr_run_callback(ftmr_task *task)
{
    FTMR_ASSERT(task->index < task->stage->tasks);
    if (task->stage->call.output_path)
        ftmr_write_part(task);
    else
        ftmr_emit_records(task);
    ftmr_refuse_stray_call(task);
    if (!task->stage->lineage->layout.is_version_1) {
        ftmr_normalise_slots(task->status, &task->result.tallies, false);
        ftmr_normalise_slots(task->status, &task->result.totals, true);
    }
    return ftmr_digest_blocks(task);
}

#endif
