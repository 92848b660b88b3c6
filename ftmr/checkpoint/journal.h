/* The journal: what each stage was and what it gave. A restart runs `main` again, and stages that
 * are in the journal return at once; their data is loaded only if a later stage needs it. */
#ifndef FTMR_CHECKPOINT_JOURNAL_H
#define FTMR_CHECKPOINT_JOURNAL_H

#include "../io/journal_head.h"
#include "../io/libraries.h"
#include "../job/result.h"

/* Results, such as gathered datasets, are stored while they take a small part of what is left of
 * this. Others are computed again. */
#define FTMR_JOURNAL_ROOM_BYTES (64 * FTMR_MIB)

/* Whether a restart may take the stage's result from the journal. Parts that were not published
 * are gone by then. */
FTMR_FN bool ftmr_can_replay(const ftmr_stage *stage)
{
    size_t used = ftmr_min(stage->job->checkpoints.journal.count, FTMR_JOURNAL_ROOM_BYTES);
    return !stage->call.never_replays && (stage->finished || !stage->call.output_path) &&
           stage->result.bytes.count <= (FTMR_JOURNAL_ROOM_BYTES - used) / 16 + 4 * FTMR_KIB;
}

FTMR_FN void ftmr_pack_stage(const ftmr_stage *stage, ftmr_bytes *journal)
{
    ftmr_status *status = &stage->job->status;
    ftmr_bytes body = FTMR_ZERO;
    bool replays = ftmr_can_replay(stage);
    ftmr_pack_number(status, &body, replays && stage->finished);
    ftmr_pack_bytes(status, &body, stage->known.at, replays ? stage->known.count : 0);
    for (uint32_t task = 0; replays && task < stage->all_tasks; task++) {
        if (!ftmr_bits_has(&stage->known, task))
            continue;
        ftmr_bytes_add(status, &body, &stage->digests[task], sizeof(ftmr_digest));
        if (!stage->finished)
            ftmr_pack_bytes(status, &body, stage->results[task].at, stage->results[task].count);
    }
    if (replays && stage->finished) {
        ftmr_result_pack(status, &stage->result, &body);
        for (unsigned side = 0; side < FTMR_SIDES && stage->outputs[side]; side++)
            ftmr_pack_number(status, &body, stage->outputs[side]->records);
    }
    if (replays)
        ftmr_bytes_add(status, &body, stage->marks.at, stage->marks.count * sizeof(ftmr_mark));
    ftmr_pack_text(status, journal, stage->call.name);
    ftmr_pack_number(status, journal, stage->signature);
    ftmr_pack_bytes(status, journal, body.at, body.count);
    free(body.at);
}

FTMR_FN void ftmr_journal_stage(const ftmr_stage *stage)
{
    if (stage->job->checkpoints.enabled)
        ftmr_pack_stage(stage, &stage->job->checkpoints.journal);
}

/* Gives a new stage what the journal has of it. False if the journal has another call here. */
FTMR_FN bool ftmr_replay_stage(ftmr_stage *stage)
{
    ftmr_job *job = stage->job;
    ftmr_str rest = job->checkpoints.to_replay;
    ftmr_journal_entry entry = ftmr_take_entry(&rest);
    ftmr_str body = entry.tasks;
    ftmr_bits known = FTMR_ZERO;
    if (entry.signature != stage->signature)
        return false;
    job->checkpoints.to_replay = rest;
    stage->on_trial = true;
    ftmr_bits_merge(&job->status, &known, entry.known);
    for (uint32_t task = 0; task < stage->all_tasks; task++) {
        ftmr_digest digest;
        if (!ftmr_bits_has(&known, task) || body.size < sizeof digest)
            continue;
        memcpy(&digest, ftmr_take(&body, sizeof digest).data, sizeof digest);
        ftmr_learn(stage, task, digest, entry.finished ? ftmr_cstr("") : ftmr_unpack_bytes(&body));
        stage->attempted = true;
    }
    free(known.at);
    if (entry.finished) {
        ftmr_result_add(&job->status, &stage->result, &body);
        for (unsigned side = 0; side < FTMR_SIDES && stage->outputs[side]; side++)
            stage->outputs[side]->records = ftmr_unpack_number(&body);
        ftmr_forget_task_results(stage);
        stage->attempted = stage->finished = true;
    }
    ftmr_mark mark;
    for (uint32_t task = 0; body.size >= sizeof mark; task++) {
        memcpy(&mark, ftmr_take(&body, sizeof mark).data, sizeof mark);
        ftmr_learn_mark(stage, task, mark);
    }
    return true;
}

/* Takes back all that the journal gave, and all that has been made of that. */
FTMR_FN void ftmr_forget_stage(ftmr_stage *stage)
{
    ftmr_job *job = stage->job;
    ftmr_forget_task_results(stage);
    ftmr_result_clear(&stage->result);
    stage->results = FTMR_NEW(&job->status, ftmr_bytes, stage->all_tasks);
    stage->known.count = stage->rechecks.count = stage->marks.count = stage->result_bytes = 0;
    stage->attempted = stage->finished = stage->on_trial = stage->refuted = false;
    for (unsigned side = 0; side < FTMR_SIDES && stage->outputs[side]; side++) {
        ftmr_dataset *dataset = stage->outputs[side];
        dataset->records = dataset->whole_epoch = dataset->copied_epoch = 0;
        for (uint32_t index = 0; dataset->partitions && index < job->plan.partitions; index++)
            ftmr_partition_clear(&job->store, &dataset->partitions[index]);
    }
}

FTMR_FN ftmr_head_of_journal ftmr_journal_head(const ftmr_job *job)
{
    ftmr_head_of_journal head = FTMR_ZERO;
    head.program = job->checkpoints.program;
    head.partitions_setting = job->settings.partitions;
    head.split_setting = job->settings.split_bytes;
    head.seed = job->settings.seed;
    head.votes = ftmr_votes(job);
    head.partitions = job->plan.partitions;
    return head;
}

/* The whole journal as it stands, with the stage under way. NULL if memory has run out. */
FTMR_FN ftmr_piece *ftmr_journal_piece(ftmr_job *job)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    const ftmr_stage *last = job->stages.at[job->stages.count - 1];
    ftmr_head_of_journal head = ftmr_journal_head(job);
    ftmr_bytes packed = FTMR_ZERO;
    head.saved_at = (uint64_t)time(NULL);
    head.tasks = last->tasks;
    FTMR_EACH_BIT (task, &last->known)
        head.tasks_done += task < last->tasks;
    FTMR_EACH (stage, job->stages)
        head.stages_done += (*stage)->finished && (*stage)->all_tasks;
    ftmr_list_libraries(&job->status, &checkpoints->libraries);
    head.library_bytes = checkpoints->libraries.count;
    head.first_counting = checkpoints->uncounted_stages + 1;
    ftmr_pack_bytes(&job->status, &packed, &head, sizeof head);
    ftmr_bytes_add(&job->status, &packed, checkpoints->libraries.at, head.library_bytes);
    ftmr_pack_bytes(&job->status, &packed, job->command.at, job->command.count);
    ftmr_pack_text(&job->status, &packed, last->call.name);
    ftmr_bytes_add(&job->status, &packed, checkpoints->journal.at, checkpoints->journal.count);
    if (!last->finished)
        ftmr_pack_stage(last, &packed);
    ftmr_piece *piece =
        ftmr_piece_of(&job->store, ftmr_frame_of(FTMR_FRAME_JOURNAL, 0, 0, 0), ftmr_view(&packed));
    free(packed.at);
    return piece;
}

#endif
