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
        stages_in_call += stage->call.outputs[side]->key_prefix && !stage->call.keeps_keys;
    return stage->repeat < stages_in_call;
}

/* Of an entry whose tasks gave nothing, and so would show little. */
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
    digest.low <<= stage->entry_shift;
    digest.high <<= stage->entry_shift;
    return digest;
}

/* A few entries, evenly spread. Over partitions it is one, and in a loop the same one. */
FTMR_FN void ftmr_spread_rechecks(const ftmr_stage *stage, ftmr_bits *chosen)
{
    const uint32_t entries = ftmr_callback_entries(stage);
    const ftmr_digest empty = ftmr_empty_digest(stage);
    const bool stays = ftmr_reads_partitions(stage);
    size_t count =
        stays || !ftmr_is_first_call(stage) ? 1 : ftmr_clamp(entries / 32, 2, FTMR_MOST_RECHECKS);
    uint64_t start = ftmr_fingerprint_text(stays ? 0 : stage->repeat, stage->call.name) / 2;
    for (size_t nth = 0; nth < count; nth++) {
        uint32_t best = FTMR_NO_BIT;
        for (size_t step = 0; step < entries; step++) {
            uint32_t entry = (uint32_t)((start + nth * entries / count + step) % entries);
            if (!ftmr_bits_has(&stage->known, entry))
                continue;
            bool gave_something = !ftmr_digest_equal(stage->digests[entry], empty);
            best = best == FTMR_NO_BIT || gave_something ? entry : best;
            if (gave_something)
                break;
        }
        if (best != FTMR_NO_BIT)
            ftmr_bits_add(stage->lineage->status, chosen, best);
    }
}

/* A host that restarts further on makes the same call on a later state. The journal has that as a
 * twin: a later stage with the same signature. So one entry that tells the two apart is rechecked.
 */
FTMR_FN void ftmr_tell_from_twins(ftmr_stage *stage, ftmr_str later, ftmr_bits *chosen)
{
    const uint32_t entries = ftmr_callback_entries(stage);
    size_t left = ftmr_is_first_call(stage) ? SIZE_MAX : (size_t)FTMR_TWINS_COMPARED;
    for (; later.size && left; left--) {
        ftmr_journal_entry twin = ftmr_take_entry(&later);
        if (twin.signature != stage->signature || !twin.finished ||
            twin.tasks.size < entries * sizeof(ftmr_digest))
            continue;
        uint32_t telling = FTMR_NO_BIT;
        for (uint32_t entry = entries; entry-- && !ftmr_bits_has(chosen, telling);)
            if (memcmp(&stage->digests[entry], twin.tasks.data + entry * sizeof(ftmr_digest),
                       sizeof(ftmr_digest)) != 0)
                telling = entry;
        if (telling < stage->marks.count) /* They may differ only past it. */
            stage->marks.at[telling].records = 0;
        if (telling != FTMR_NO_BIT && ftmr_bits_count(chosen) < 4 * FTMR_MOST_RECHECKS)
            ftmr_bits_add(stage->lineage->status, chosen, telling);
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
    ftmr_bits chosen = FTMR_ZERO;
    bool has_inputs = true;
    FTMR_EACH_INPUT (member, stage)
        has_inputs &= (*member)->whole_epoch || ftmr_bits_has(&checkpoints->on_disk, (*member)->id);
    if (stage->call.inputs[0]->is_in_doubt) { /* All is read again, to the end of each task. */
        ftmr_bits_slice(checkpoints->status, &chosen, &stage->known, 0,
                        ftmr_callback_entries(stage));
        /* Half an entry cannot be compared. */
        stage->refuted = stage->fragments.count && stage->fragments.at->first < stage->tasks;
        FTMR_LIST_FREE(stage->marks);
    } else if (stage->call.has_callback && (has_inputs || ftmr_must_recheck(checkpoints, stage))) {
        ftmr_spread_rechecks(stage, &chosen);
        ftmr_tell_from_twins(stage, checkpoints->journal.to_replay, &chosen);
    }
    FTMR_EACH_BIT (entry, &chosen) { /* A mark vouches for all of its entry. */
        const ftmr_range tasks = ftmr_tasks_in_entry(stage, entry);
        ftmr_bits_add_range(checkpoints->status, &stage->rechecks, tasks.first,
                            ftmr_mark_of(stage, tasks.first).records ? tasks.first + 1 : tasks.end);
    }
    free(chosen.at);
}

/* ---- Their inputs */

/* For a stage that has just run: the partitions of its input that should be kept. In a loop, only
 * iterations 1, 2, 3, 5, 9, ... have any. */
FTMR_FN ftmr_range ftmr_partitions_to_keep(const ftmr_stage *stage)
{
    ftmr_bits entries = FTMR_ZERO;
    ftmr_range partitions = {0, 0};
    if (stage->call.has_callback && ftmr_reads_partitions(stage) &&
        !(stage->repeat & (stage->repeat - 1)))
        ftmr_spread_rechecks(stage, &entries);
    FTMR_EACH_BIT (entry, &entries) {
        const ftmr_range tasks = ftmr_tasks_in_entry(stage, entry);
        partitions.first = ftmr_partitions_of_task(stage, tasks.first).first;
        partitions.end = ftmr_partitions_of_task(stage, tasks.end - 1).end;
    }
    free(entries.at);
    return partitions;
}

/* On the owner of one of those. */
FTMR_FN void ftmr_keep_recheck_inputs(ftmr_checkpoints *checkpoints, ftmr_store *store,
                                      const ftmr_stage *stage, uint32_t index)
{
    FTMR_EACH_INPUT (each, stage) {
        ftmr_dataset *member = *each;
        const ftmr_partition *partition = ftmr_find_partition(member, index);
        if (ftmr_is_from_arrays(member->stage) || ftmr_bits_has(&member->kept_for_recheck, index) ||
            !partition || !ftmr_is_complete(member, partition))
            continue;
        ftmr_bits_add(checkpoints->status, &member->kept_for_recheck, index);
        ftmr_copy_partition(store, member, partition, NULL, false, &checkpoints->recheck_inputs);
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
