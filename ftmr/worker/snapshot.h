/* A task's state between two records. It is taken just as it is, the combiner's table too, so that
 * when this happens has no effect on what the task gives.
 *
 * A digest of that state, early in the task, is its mark. A later run must come to the same mark
 * before it goes on from a snapshot. */
#ifndef FTMR_WORKER_SNAPSHOT_H
#define FTMR_WORKER_SNAPSHOT_H

#include "grain.h"

#define FTMR_MARK_SECONDS 0.5

/* ---- Emitters */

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
    for (uint32_t number = 0; number < emitter->placement.lanes; number++) {
        const ftmr_lane *lane = &emitter->lanes[number];
        const char *start = lane->at ? ftmr_payload(emitter->open.at[number]) : NULL;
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
    for (uint32_t number = 0; number < emitter->placement.lanes; number++) {
        size_t room = ftmr_unpack_number(packed);
        ftmr_str held = ftmr_unpack_bytes(packed);
        ftmr_lane *lane = &emitter->lanes[number];
        if (room && ftmr_lane_turn_page(emitter, number, room))
            lane->at = (char *)memcpy(lane->at, held.data, held.size) + held.size;
    }
}

/* ---- Marks */

FTMR_FN uint64_t ftmr_records_done(const ftmr_task *task) { return task->records - 1; }

FTMR_FN void ftmr_pack_state(ftmr_task *task, ftmr_packer pack, ftmr_bytes *packed)
{
    const bool is_version_1 = task->stage->lineage->layout.is_version_1;
    ftmr_pack_number(task->status, packed, ftmr_records_done(task));
    ftmr_pack_number(task->status, packed, task->random_state);
    ftmr_store_result(task->status, &task->result, is_version_1, packed);
    for (unsigned side = 0; side < FTMR_SIDES && task->stage->outputs[side]; side++)
        ftmr_pack_emitter(task->status, &task->emitters[side], pack, packed);
    if (is_version_1)
        return;
    ftmr_pack_number(task->status, packed, task->grain);
    ftmr_pack_number(task->status, packed, task->grain_start);
    FTMR_EACH (subtree, task->totals) {
        ftmr_result held = FTMR_ZERO;
        held.totals = subtree->totals;
        ftmr_pack_number(task->status, packed, subtree->leaf);
        ftmr_store_result(task->status, &held, false, packed);
    }
}

FTMR_FN ftmr_mark ftmr_take_mark(ftmr_task *task)
{
    const ftmr_part *part = &task->part;
    ftmr_bytes packed = FTMR_ZERO;
    ftmr_pack_state(task, ftmr_pack_fingerprint, &packed);
    ftmr_mark mark = {ftmr_records_done(task),
                      ftmr_digest_add(ftmr_digest_blocks(task), packed.at, packed.count)};
    if (task->stage->call.output_path)
        mark.digest = ftmr_digest_add(part->digest, part->buffer.data,
                                      (size_t)(part->at - part->buffer.data));
    free(packed.at);
    return mark;
}

FTMR_FN void ftmr_leave_mark(ftmr_task *task, double now)
{
    if (task->leaves_mark && !task->mark.records && now - task->started >= FTMR_MARK_SECONDS &&
        ftmr_records_done(task) && !task->torn && !task->resumed_at)
        task->mark = ftmr_take_mark(task);
}

/* ---- Snapshots */

FTMR_FN bool ftmr_can_take_snapshot(const ftmr_task *task)
{
    return !task->torn && !task->awaits_mark && ftmr_records_done(task) > task->resumed_at;
}

/* Adds holds on the blocks so far to `blocks`. False if it has gone wrong. */
FTMR_FN bool ftmr_take_snapshot(ftmr_task *task, ftmr_pieces *blocks, ftmr_bytes *state)
{
    FTMR_ASSERT(ftmr_can_take_snapshot(task));
    if (!task->mark.records && !task->resumed_at)
        task->mark = ftmr_take_mark(task);
    ftmr_pack_state(task, ftmr_pack_bytes, state);
    if (task->status->code == FTMR_FAILED)
        return false;
    for (unsigned side = 0; side < FTMR_SIDES; side++)
        FTMR_EACH (piece, task->emitters[side].sealed)
            FTMR_PUSH(task->status, *blocks, ftmr_share(*piece));
    return true;
}

FTMR_FN void ftmr_unpack_state(ftmr_task *task, ftmr_str packed)
{
    task->resumed_at = ftmr_unpack_number(&packed);
    task->random_state = ftmr_unpack_number(&packed);
    ftmr_end_grains(task);
    ftmr_result_free(&task->result);
    ftmr_load_result(task->status, &task->result, task->stage->lineage->layout.is_version_1,
                     &packed);
    for (unsigned side = 0; side < FTMR_SIDES && task->stage->outputs[side]; side++) {
        ftmr_emitter *emitter = &task->emitters[side];
        ftmr_seal_lanes(emitter);
        ftmr_release_all(task->pager, &emitter->sealed);
        ftmr_restart_combining(emitter);
        ftmr_unpack_emitter(task->status, emitter, &packed);
    }
    if (packed.size) {
        task->grain = (uint32_t)ftmr_unpack_number(&packed);
        task->grain_start = ftmr_unpack_number(&packed);
    }
    while (packed.size) {
        ftmr_result held = FTMR_ZERO;
        ftmr_subtree subtree = {(uint32_t)ftmr_unpack_number(&packed), FTMR_ZERO};
        ftmr_load_result(task->status, &held, false, &packed);
        subtree.totals = held.totals;
        FTMR_PUSH(task->status, task->totals, subtree);
    }
}

/* Replaces what the task has made so far by its `progress`: blocks, and last the state. */
FTMR_FN void ftmr_restore_snapshot(ftmr_task *task)
{
    FTMR_ASSERT(task->progress.count);
    ftmr_piece *state = task->progress.at[--task->progress.count];
    if (ftmr_pin(task->pager, state))
        ftmr_unpack_state(task, ftmr_contents(state));
    ftmr_release(task->pager, state);
    FTMR_EACH (piece, task->progress)
        FTMR_PUSH(task->status, task->emitters[(*piece)->frame.dataset % FTMR_SIDES].sealed,
                  *piece);
    task->progress.count = 0;
}

/* At the record of the mark that the task awaits. False if there is no need to go on. */
FTMR_FN bool ftmr_meet_mark(ftmr_task *task)
{
    task->awaits_mark = false;
    task->missed_mark = !ftmr_digest_equal(task->mark.digest, ftmr_take_mark(task).digest);
    task->ended_at_mark = ftmr_is_rechecking(task->stage);
    if (task->missed_mark || task->ended_at_mark)
        return false;
    ftmr_restore_snapshot(task);
    return true;
}

#endif
