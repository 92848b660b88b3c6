/* Rechecking a stage before a restart believes it. Callbacks read more than ftmr can see: side
 * files, and the host's arrays. So a few tasks run again, and must give the digests in the journal.
 *
 * This file picks those tasks, and keeps their inputs, which the job itself may soon drop. */
#ifndef FTMR_CHECKPOINT_RECHECK_H
#define FTMR_CHECKPOINT_RECHECK_H

#include "../io/part.h"
#include "../store/copy.h"
#include "batches.h"

enum { FTMR_MOST_RECHECKS = 8, FTMR_TWINS_COMPARED = 64 };

/* Whether no earlier call has run this callback. A sorted output's sample has the same name. */
FTMR_FN bool ftmr_is_first_call(const ftmr_stage *stage)
{
    uint32_t stages_in_call = 1;
    for (unsigned side = 0; side < FTMR_SIDES && stage->call.outputs[side]; side++)
        stages_in_call += stage->call.outputs[side]->key_prefix != NULL;
    return stage->repeat < stages_in_call;
}

/* Of a task that gave nothing, and so would show little. */
FTMR_FN ftmr_digest ftmr_empty_digest(const ftmr_stage *stage)
{
    ftmr_status *status = stage->lineage->status;
    ftmr_result result = FTMR_ZERO;
    ftmr_bytes packed = FTMR_ZERO;
    ftmr_digest digest = FTMR_ZERO;
    ftmr_bytes_extend(status, &result.bytes,
                      stage->call.output_path ? sizeof(ftmr_part_summary) : 0);
    ftmr_result_pack(status, &result, &packed);
    digest = ftmr_digest_add(digest, packed.at, packed.count);
    ftmr_result_free(&result);
    free(packed.at);
    return digest;
}

/* A few tasks, evenly spread. Over partitions it is one, and in a loop the same one. */
FTMR_FN void ftmr_spread_rechecks(const ftmr_stage *stage, ftmr_bits *tasks)
{
    const ftmr_digest empty = ftmr_empty_digest(stage);
    const bool stays = ftmr_reads_partitions(stage);
    size_t count = stays || !ftmr_is_first_call(stage)
                       ? 1
                       : ftmr_clamp(stage->tasks / 32, 2, FTMR_MOST_RECHECKS);
    uint64_t start = ftmr_fingerprint_text(stays ? 0 : stage->repeat, stage->call.name) / 2;
    for (size_t nth = 0; nth < count; nth++) {
        uint32_t best = FTMR_NO_BIT;
        for (size_t step = 0; step < stage->tasks; step++) {
            uint32_t task = (uint32_t)((start + nth * stage->tasks / count + step) % stage->tasks);
            if (!ftmr_bits_has(&stage->known, task))
                continue;
            bool gave_something = !ftmr_digest_equal(stage->digests[task], empty);
            best = best == FTMR_NO_BIT || gave_something ? task : best;
            if (gave_something)
                break;
        }
        if (best != FTMR_NO_BIT)
            ftmr_bits_add(stage->lineage->status, tasks, best);
    }
}

/* A host that restarts further on makes the same call on a later state. The journal has that as a
 * twin: a later stage with the same signature. So one task that tells the two apart is rechecked.
 */
FTMR_FN void ftmr_tell_from_twins(ftmr_stage *stage, ftmr_str later)
{
    ftmr_bits *tasks = &stage->rechecks;

    size_t left = ftmr_is_first_call(stage) ? SIZE_MAX : (size_t)FTMR_TWINS_COMPARED;
    for (; later.size && left; left--) {
        ftmr_journal_entry twin = ftmr_take_entry(&later);
        if (twin.signature != stage->signature || !twin.finished ||
            twin.tasks.size < stage->tasks * sizeof(ftmr_digest))
            continue;
        uint32_t telling = FTMR_NO_BIT;
        for (uint32_t task = stage->tasks; task-- && !ftmr_bits_has(tasks, telling);)
            if (memcmp(&stage->digests[task], twin.tasks.data + task * sizeof(ftmr_digest),
                       sizeof(ftmr_digest)) != 0)
                telling = task;
        if (telling < stage->marks.count) /* They may differ only past it. */
            stage->marks.at[telling].records = 0;
        if (telling != FTMR_NO_BIT && ftmr_bits_count(tasks) < 4 * FTMR_MOST_RECHECKS)
            ftmr_bits_add(stage->lineage->status, tasks, telling);
    }
}

/* Whether inputs that are gone are computed again for this. With FTMR_RESUME=force, the user
 * vouches for what cannot be rechecked cheaply. */
FTMR_FN bool ftmr_must_recheck(const ftmr_checkpoints *checkpoints, const ftmr_stage *stage)
{
    return ftmr_is_first_call(stage) && checkpoints->settings->resume != FTMR_RESUME_FORCE;
}

/* For a stage that has just come from the journal. */
FTMR_FN void ftmr_choose_rechecks(const ftmr_checkpoints *checkpoints, ftmr_stage *stage)
{
    bool has_inputs = true;
    FTMR_EACH_INPUT (member, stage)
        has_inputs &= (*member)->whole_epoch || ftmr_bits_has(&checkpoints->on_disk, (*member)->id);
    if (stage->call.inputs[0]->is_in_doubt) { /* All is read again, to the end of each task. */
        FTMR_EACH_BIT (task, &stage->known)
            if (task < stage->tasks)
                ftmr_bits_add(checkpoints->status, &stage->rechecks, task);
        FTMR_LIST_FREE(stage->marks);
    } else if (stage->call.has_callback && (has_inputs || ftmr_must_recheck(checkpoints, stage))) {
        ftmr_spread_rechecks(stage, &stage->rechecks);
        ftmr_tell_from_twins(stage, checkpoints->journal.to_replay);
    }
}

/* ---- Their inputs */

/* For a stage that has just run: the task whose input should be kept, or FTMR_NO_BIT. In a loop,
 * only iterations 1, 2, 3, 5, 9, ... have one. */
FTMR_FN uint32_t ftmr_task_to_keep(const ftmr_stage *stage)
{
    ftmr_bits tasks = FTMR_ZERO;
    if (stage->call.has_callback && ftmr_reads_partitions(stage) &&
        !(stage->repeat & (stage->repeat - 1)))
        ftmr_spread_rechecks(stage, &tasks);
    uint32_t index = ftmr_bits_next(&tasks, 0);
    free(tasks.at);
    return index;
}

/* On the owner of that task's partition. */
FTMR_FN void ftmr_keep_recheck_inputs(ftmr_checkpoints *checkpoints, ftmr_store *store,
                                      const ftmr_stage *stage, uint32_t index)
{
    FTMR_EACH_INPUT (each, stage) {
        ftmr_dataset *member = *each;
        if (ftmr_is_from_arrays(member->stage) || ftmr_bits_has(&member->kept_for_recheck, index) ||
            !member->partitions || !ftmr_is_complete(member, &member->partitions[index]))
            continue;
        ftmr_bits_add(checkpoints->status, &member->kept_for_recheck, index);
        ftmr_copy_partition(store, member, index, NULL, false, &checkpoints->recheck_inputs);
    }
}

/* With the next checkpoint, each gets a file that stays until the job is done. */
FTMR_FN void ftmr_save_recheck_inputs(ftmr_checkpoints *checkpoints)
{
    ftmr_pieces *pieces = &checkpoints->recheck_inputs;
    if (!pieces->count)
        return;
    ftmr_batch *batch = FTMR_NEW(checkpoints->status, ftmr_batch, 1);
    ftmr_file_op *file = NULL;
    FTMR_EACH (piece, *pieces) {
        ftmr_frame frame = (*piece)->frame;
        ftmr_path name = ftmr_path_of("test-%" PRIu32 "-%d-%" PRIu32, frame.dataset,
                                      checkpoints->rank, frame.partition);
        file = file ? file : ftmr_add_file_op(checkpoints, batch, FTMR_WRITE_FILE, name.text);
        ftmr_add_to_file(checkpoints, file, *piece);
        file = frame.kind == FTMR_FRAME_COPY ? NULL : file;
    }
    pieces->count = 0;
    ftmr_submit(checkpoints, batch);
}

#endif
