/* The journal: what each stage was and what it gave. A restart runs `main` again, and stages that
 * are in the journal return at once; their data is loaded only if a later stage needs it. */
#ifndef FTMR_CHECKPOINT_JOURNAL_H
#define FTMR_CHECKPOINT_JOURNAL_H

#include "../io/journal_head.h"
#include "../io/libraries.h"
#include "../job/result.h"
#include "../job/settings.h"

/* Results, such as gathered datasets, are stored while they take a small part of what is left of
 * this. Others are computed again. */
#define FTMR_JOURNAL_ROOM_BYTES (64 * FTMR_MIB)

typedef struct {
    const ftmr_lineage *lineage;
    const ftmr_settings *settings;
    uint64_t program; /* A fingerprint of the executable. */
    ftmr_bytes command, libraries;
    ftmr_bytes entries;        /* Of this launch's finished stages. */
    ftmr_bytes saved;          /* All that a restart has read, */
    ftmr_str to_replay;        /* and the entries of it that are left. */
    uint32_t uncounted_stages; /* So many came from a journal of version 1. */
} ftmr_journal;

FTMR_FN void ftmr_journal_free(ftmr_journal *journal)
{
    void *lists[] = {journal->command.at, journal->libraries.at, journal->entries.at,
                     journal->saved.at};
    FTMR_FREE_ALL(lists);
}

/* Until the journal has been believed to its end, there is nothing new to save. */
FTMR_FN bool ftmr_is_replaying(const ftmr_journal *journal)
{
    const ftmr_lineage *lineage = journal->lineage;
    return journal->to_replay.size ||
           (lineage->stages.count &&
            ftmr_is_rechecking(lineage->stages.at[lineage->stages.count - 1]));
}

/* Whether a restart may take the stage's result from the journal. Parts that were not published
 * are gone by then. */
FTMR_FN bool ftmr_can_replay(const ftmr_journal *journal, const ftmr_stage *stage)
{
    size_t used = ftmr_min(journal->entries.count, FTMR_JOURNAL_ROOM_BYTES);
    return !stage->call.never_replays && (stage->finished || !stage->call.output_path) &&
           stage->result.bytes.count <= (FTMR_JOURNAL_ROOM_BYTES - used) / 16 + 4 * FTMR_KIB;
}

FTMR_FN void ftmr_pack_stage(const ftmr_journal *journal, const ftmr_stage *stage,
                             ftmr_bytes *packed)
{
    ftmr_status *status = journal->lineage->status;
    ftmr_bytes body = FTMR_ZERO;
    bool replays = ftmr_can_replay(journal, stage);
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
        FTMR_EACH_OUTPUT (dataset, stage)
            ftmr_pack_number(status, &body, dataset->records);
    }
    if (replays)
        ftmr_bytes_add(status, &body, stage->marks.at, stage->marks.count * sizeof(ftmr_mark));
    ftmr_pack_text(status, packed, stage->call.name);
    ftmr_pack_number(status, packed, stage->signature);
    ftmr_pack_bytes(status, packed, body.at, body.count);
    free(body.at);
}

/* Gives a new stage what the journal has of it. False if the journal has another call here. */
FTMR_FN bool ftmr_replay_stage(ftmr_journal *journal, ftmr_stage *stage)
{
    ftmr_status *status = journal->lineage->status;
    ftmr_str rest = journal->to_replay;
    ftmr_journal_entry entry = ftmr_take_entry(&rest);
    ftmr_str body = entry.tasks;
    ftmr_bits known = FTMR_ZERO;
    if (entry.signature != stage->signature)
        return false;
    journal->to_replay = rest;
    stage->on_trial = true;
    ftmr_bits_merge(status, &known, entry.known);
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
        ftmr_result_add(status, &stage->result, &body);
        FTMR_EACH_OUTPUT (dataset, stage)
            dataset->records = ftmr_unpack_number(&body);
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

FTMR_FN ftmr_head_of_journal ftmr_journal_head(const ftmr_journal *journal)
{
    ftmr_head_of_journal head = FTMR_ZERO;
    head.program = journal->program;
    head.partitions_setting = journal->settings->partitions;
    head.split_setting = journal->settings->split_bytes;
    head.seed = journal->settings->seed;
    head.votes = journal->settings->quorum > 1;
    head.partitions = journal->lineage->partitions;
    return head;
}

/* The whole journal as it stands, with the stage under way. NULL if memory has run out. */
FTMR_FN ftmr_piece *ftmr_journal_piece(ftmr_journal *journal, ftmr_pager *pager)
{
    ftmr_status *status = pager->status;
    const ftmr_lineage *lineage = journal->lineage;
    const ftmr_stage *last = lineage->stages.at[lineage->stages.count - 1];
    ftmr_head_of_journal head = ftmr_journal_head(journal);
    ftmr_bytes packed = FTMR_ZERO;
    head.saved_at = ftmr_calendar_seconds();
    head.tasks = last->tasks;
    FTMR_EACH_BIT (task, &last->known)
        head.tasks_done += task < last->tasks;
    FTMR_EACH (stage, lineage->stages)
        head.stages_done += (*stage)->finished && (*stage)->all_tasks;
    ftmr_list_libraries(status, &journal->libraries);
    head.library_bytes = journal->libraries.count;
    head.first_counting = journal->uncounted_stages + 1;
    ftmr_pack_bytes(status, &packed, &head, sizeof head);
    ftmr_bytes_add(status, &packed, journal->libraries.at, head.library_bytes);
    ftmr_pack_bytes(status, &packed, journal->command.at, journal->command.count);
    ftmr_pack_text(status, &packed, last->call.name);
    ftmr_bytes_add(status, &packed, journal->entries.at, journal->entries.count);
    if (!last->finished)
        ftmr_pack_stage(journal, last, &packed);
    ftmr_piece *piece =
        ftmr_piece_of(pager, ftmr_frame_of(FTMR_FRAME_JOURNAL, 0, 0, 0), ftmr_view(&packed));
    free(packed.at);
    return piece;
}

#endif
