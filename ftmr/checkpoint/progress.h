/* Checkpoints in the middle of a long task. All its state is saved just as it is, the combiner's
 * table too, so that when this happens has no effect on what the task gives.
 *
 * A digest of that state, early in the task, is its mark. A later run must come to the same mark
 * before it takes over what was saved. */
#ifndef FTMR_CHECKPOINT_PROGRESS_H
#define FTMR_CHECKPOINT_PROGRESS_H

#include "save.h"

#define FTMR_MARK_SECONDS 0.5
enum { FTMR_STATE_FRAME, FTMR_MARK_FRAME }; /* In the `partition` of a progress frame. */

FTMR_FN ftmr_path ftmr_progress_file_name(const ftmr_task *task)
{
    return ftmr_path_of("task-%" PRIu32 "-%" PRIu32, task->stage->id, task->index);
}

/* Under a quorum, replicas that went on from one saved state would not be independent. */
FTMR_FN bool ftmr_keeps_progress(const ftmr_task *task)
{
    const ftmr_stage *stage = task->stage;
    return task->job->checkpoints.enabled && !ftmr_votes(task->job) && task->index < stage->tasks &&
           !stage->call.sample && ftmr_can_replay(stage) && !ftmr_is_rechecking(stage);
}

FTMR_FN void ftmr_pack_fingerprint(ftmr_status *status, ftmr_bytes *packed, const void *data,
                                   size_t size)
{
    ftmr_pack_number(status, packed, ftmr_fingerprint(0, data, size));
}

/* ftmr_pack_bytes, or for a mark ftmr_pack_fingerprint. */
typedef void (*ftmr_packer)(ftmr_status *status, ftmr_bytes *packed, const void *data, size_t size);

FTMR_FN void ftmr_pack_emitter(ftmr_status *status, ftmr_emitter *emitter, ftmr_packer pack,
                               ftmr_bytes *packed)
{
    const ftmr_table *table = &emitter->table;
    const ftmr_shape *shape = emitter->shape;
    shape->drain(emitter, false);
    bool in_use = emitter->combiner.limit != 0, started = table->index.capacity != 0;
    ftmr_pack_bytes(status, packed, &emitter->combiner, sizeof emitter->combiner);
    ftmr_pack_number(status, packed, emitter->waiting);
    pack(status, packed, emitter->small, emitter->waiting * (shape->key_size + shape->value_size));
    ftmr_pack_number(status, packed, started ? 64 - table->index.shift : 0);
    ftmr_pack_number(status, packed, started ? table->slot_bytes : 0);
    ftmr_pack_number(status, packed, started ? table->count : 0);
    ftmr_pack_number(status, packed, started && table->has_zero_key);
    pack(status, packed, table->index.slots,
         in_use ? (table->index.capacity + 1) * table->slot_bytes : 0);
    pack(status, packed, table->long_keys.data, in_use ? table->long_key_bytes : 0);
    for (uint32_t partition = 0; partition < emitter->partitions; partition++) {
        const ftmr_lane *lane = &emitter->lanes[partition];
        const char *start = lane->at ? ftmr_payload(emitter->open.at[partition]) : NULL;
        ftmr_pack_number(status, packed, start ? (size_t)(lane->end - start) : 0);
        pack(status, packed, start, start ? (size_t)(lane->at - start) : 0);
    }
}

FTMR_FN void ftmr_unpack_emitter(ftmr_status *status, ftmr_emitter *emitter, ftmr_str *packed)
{
    ftmr_table *table = &emitter->table;
    ftmr_unpack_into(packed, &emitter->combiner, sizeof emitter->combiner);
    emitter->waiting = ftmr_unpack_number(packed);
    ftmr_unpack_into(packed, emitter->small, sizeof emitter->small);
    unsigned log2_capacity = (unsigned)ftmr_unpack_number(packed);
    size_t slot_bytes = ftmr_unpack_number(packed), count = ftmr_unpack_number(packed);
    bool has_zero_key = ftmr_unpack_number(packed) != 0;
    ftmr_str slots = ftmr_unpack_bytes(packed);
    ftmr_str long_keys = ftmr_unpack_bytes(packed);
    if (log2_capacity && ftmr_table_start(table, slot_bytes, log2_capacity, FTMR_COMBINER_SALT) &&
        ftmr_buffer_reserve(status, &table->long_keys, long_keys.size, 0)) {
        memcpy(table->index.slots, slots.data, slots.size);
        memcpy(table->long_keys.data, long_keys.data, long_keys.size);
        table->count = count;
        table->has_zero_key = has_zero_key;
        table->long_key_bytes = long_keys.size;
    } else {
        emitter->combiner.limit = 0;
    }
    for (uint32_t partition = 0; partition < emitter->partitions; partition++) {
        size_t room = ftmr_unpack_number(packed);
        ftmr_str held = ftmr_unpack_bytes(packed);
        ftmr_lane *lane = &emitter->lanes[partition];
        if (room && ftmr_lane_turn_page(emitter, partition, room))
            lane->at = (char *)memcpy(lane->at, held.data, held.size) + held.size;
    }
}

/* Each save writes all that the task has made, so they must grow rarer as that grows. */
FTMR_FN bool ftmr_progress_pays(const ftmr_task *task, double now)
{
    const ftmr_emitter *emitters = task->job->emitters;
    size_t bytes = ftmr_total_bytes(&emitters[0].sealed) + ftmr_total_bytes(&emitters[1].sealed);
    return bytes <= FTMR_MIB || (double)bytes <= (now - task->saved) * FTMR_COPY_BYTES_PER_SECOND;
}

/* These are all called between records, of which `done` have been seen. */
FTMR_FN void ftmr_pack_state(ftmr_task *task, uint64_t done, ftmr_packer pack, ftmr_bytes *packed)
{
    ftmr_status *status = &task->job->status;
    ftmr_pack_number(status, packed, done);
    ftmr_pack_number(status, packed, task->random_state);
    ftmr_result_pack(status, &task->result, packed);
    for (unsigned side = 0; side < FTMR_SIDES && task->stage->outputs[side]; side++)
        ftmr_pack_emitter(status, &task->job->emitters[side], pack, packed);
}

FTMR_FN ftmr_mark ftmr_take_mark(ftmr_task *task, uint64_t done)
{
    ftmr_job *job = task->job;
    const ftmr_part *part = &job->part;
    ftmr_bytes packed = FTMR_ZERO;
    ftmr_pack_state(task, done, ftmr_pack_fingerprint, &packed);
    ftmr_mark mark = {done, ftmr_digest_add(ftmr_digest_blocks(job), packed.at, packed.count)};
    if (task->stage->call.output_path)
        mark.digest = ftmr_digest_add(part->digest, part->buffer.data,
                                      (size_t)(part->at - part->buffer.data));
    free(packed.at);
    return mark;
}

FTMR_FN void ftmr_save_progress(ftmr_task *task, uint64_t done)
{
    ftmr_job *job = task->job;
    ftmr_status *status = &job->status;
    ftmr_bytes packed = FTMR_ZERO;
    if (!task->mark.records && !task->resumed_at)
        task->mark = ftmr_take_mark(task, done);
    ftmr_pack_state(task, done, ftmr_pack_bytes, &packed);
    if (status->code != FTMR_FAILED) {
        ftmr_path name = ftmr_progress_file_name(task);
        ftmr_batch *batch = FTMR_NEW(status, ftmr_batch, 1);
        ftmr_errand *errand = ftmr_add_errand(job, batch, FTMR_WRITE_FILE, name.text);
        for (unsigned side = 0; side < FTMR_SIDES; side++)
            FTMR_EACH (piece, job->emitters[side].sealed)
                ftmr_add_to_file(job, errand, ftmr_share(*piece));
        ftmr_frame frame = ftmr_frame_of(FTMR_FRAME_PROGRESS, 0, task->index, FTMR_MARK_FRAME);
        frame.first = task->stage->signature;
        ftmr_add_to_file(
            job, errand,
            ftmr_piece_of(&job->store, frame, ftmr_str_of(&task->mark, sizeof task->mark)));
        frame.partition = FTMR_STATE_FRAME;
        ftmr_add_to_file(job, errand, ftmr_piece_of(&job->store, frame, ftmr_view(&packed)));
        batch->is_news = task->has_progress_file = true;
        task->saved = ftmr_seconds();
        ftmr_submit(job, batch);
    }
    free(packed.at);
}

/* Replaces what the task has made so far by what was saved: blocks, and last the state. */
FTMR_FN void ftmr_take_over_progress(ftmr_task *task)
{
    ftmr_job *job = task->job;
    ftmr_piece *state = task->progress.at[--task->progress.count];
    if (ftmr_pin(&job->store, state)) {
        ftmr_str packed = ftmr_contents(state);
        job->account.resumed_records += task->resumed_at = ftmr_unpack_number(&packed);
        task->random_state = ftmr_unpack_number(&packed);
        ftmr_result_clear(&task->result);
        ftmr_result_add(&job->status, &task->result, &packed);
        for (unsigned side = 0; side < FTMR_SIDES && task->stage->outputs[side]; side++) {
            ftmr_emitter_reset(&job->emitters[side]);
            ftmr_unpack_emitter(&job->status, &job->emitters[side], &packed);
        }
    }
    ftmr_release(&job->store, state);
    FTMR_EACH (piece, task->progress)
        FTMR_PUSH(&job->status, job->emitters[(*piece)->frame.dataset % FTMR_SIDES].sealed, *piece);
    task->progress.count = 0;
}

/* Reads whatever an earlier run of a task saved. */
FTMR_FN void ftmr_load_progress(ftmr_task *task)
{
    ftmr_job *job = task->job;
    ftmr_path name = ftmr_progress_file_name(task);
    ftmr_path path = ftmr_path_of("%s/%s", job->checkpoints.copier.directory.text, name.text);
    ftmr_mark mark = FTMR_ZERO;
    bool whole = false;
    ftmr_frame_file file;
    if (!ftmr_frames_open(&file, &job->store, path.text))
        return;
    task->has_progress_file = true;
    for (ftmr_piece *piece;
         !whole && ftmr_frames_next(&file) && (piece = ftmr_frames_load(&file));) {
        bool is_own = piece->frame.kind == FTMR_FRAME_PROGRESS &&
                      piece->frame.task == task->index &&
                      piece->frame.first == task->stage->signature;
        whole = is_own && piece->frame.partition == FTMR_STATE_FRAME;
        if (is_own && !whole)
            memcpy(&mark, ftmr_payload(piece), ftmr_min(sizeof mark, piece->frame.size));
        if (whole || piece->frame.kind == FTMR_FRAME_RECORDS)
            FTMR_PUSH(&job->status, task->progress, piece);
        else
            ftmr_release(&job->store, piece);
    }
    if (file.damaged)
        ftmr_say("checkpoint file %s is damaged; its task starts again", path.text);
    ftmr_frames_close(&file);
    if (!whole) {
        ftmr_release_all(&job->store, &task->progress);
        return;
    }
    task->mark = mark;
    if (!(task->awaits_mark = mark.records != 0)) /* Version 1 has none. */
        ftmr_take_over_progress(task);
}

FTMR_FN void ftmr_leave_mark(ftmr_task *task, uint64_t done, double now)
{
    if (!task->mark.records && now - task->started >= FTMR_MARK_SECONDS && done && !task->torn &&
        !task->resumed_at && task->job->checkpoints.enabled && !task->stage->call.sample)
        task->mark = ftmr_take_mark(task, done);
}

/* At the record of the mark that the task awaits. False if there is no need to go on. */
FTMR_FN bool ftmr_meet_mark(ftmr_task *task)
{
    ftmr_stage *stage = task->stage;
    bool same =
        ftmr_digest_equal(task->mark.digest, ftmr_take_mark(task, task->mark.records).digest);
    task->awaits_mark = false;
    if (ftmr_is_rechecking(stage)) {
        task->verdict = stage->digests[task->index];
        task->verdict.low += !same;
        task->has_verdict = true;
    } else if (same) {
        ftmr_take_over_progress(task);
    } else {
        ftmr_note_changed_result(stage, task->index);
    }
    return same && !task->has_verdict;
}

#endif
