/* The journal: what each stage was and what it gave. A restart runs `main` again, and stages that
 * are in the journal return at once; their data is loaded only if a later stage needs it. */
#ifndef FTMR_CHECKPOINT_JOURNAL_H
#define FTMR_CHECKPOINT_JOURNAL_H

#include "../io/journal_head.h"
#include "../io/libraries.h"
#include "../job/ledger.h"
#include "../job/settings.h"

/* Results, such as gathered datasets, are stored while they take a small part of what is left of
 * this. Others are computed again. */
#define FTMR_JOURNAL_ROOM_BYTES (64 * FTMR_MIB)

typedef struct {
    const ftmr_lineage *lineage;
    const ftmr_settings *settings;
    uint64_t program; /* A fingerprint of the executable. */
    ftmr_bytes command, libraries;
    ftmr_pieces earlier; /* The entries of this launch's finished stages, */
    size_t earlier_bytes;
    ftmr_bytes entries;             /* and the latest of them, which cannot spill yet. */
    size_t written, appended_bytes; /* Of those, what its file has; and how that has grown. */
    ftmr_bytes saved;               /* All that a restart has read, */
    ftmr_str to_replay;             /* and the entries of it that are left. */
    uint32_t uncounted_stages;      /* So many came from a journal of version 1. */
} ftmr_journal;

FTMR_FN size_t ftmr_bytes_of_entries(const ftmr_journal *journal)
{
    return journal->earlier_bytes + journal->entries.count;
}

FTMR_FN void ftmr_journal_free(ftmr_journal *journal, ftmr_pager *pager)
{
    ftmr_release_all(pager, &journal->earlier);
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
    size_t used = ftmr_min(ftmr_bytes_of_entries(journal), FTMR_JOURNAL_ROOM_BYTES);
    return !stage->call.never_replays && (stage->finished || !stage->call.output_path) &&
           stage->result.bytes.count <= (FTMR_JOURNAL_ROOM_BYTES - used) / 16 + 4 * FTMR_KIB;
}

FTMR_FN void ftmr_pack_stage(const ftmr_journal *journal, ftmr_stage *stage, ftmr_bytes *packed)
{
    ftmr_status *status = journal->lineage->status;
    ftmr_bytes body = FTMR_ZERO;
    bool replays = ftmr_can_replay(journal, stage);
    ftmr_pack_number(status, &body, 2 * stage->joining + (replays && stage->finished));
    ftmr_pack_bytes(status, &body, stage->known.at, replays ? stage->known.count : 0);
    for (uint32_t entry = 0; replays && entry < stage->entries; entry++) {
        if (!ftmr_bits_has(&stage->known, entry))
            continue;
        ftmr_bytes_add(status, &body, &stage->digests[entry], sizeof(ftmr_digest));
        if (!stage->finished)
            ftmr_pack_bytes(status, &body, stage->results[entry].at, stage->results[entry].count);
    }
    if (replays && !stage->finished && stage->entries < stage->all_tasks) {
        ftmr_bytes fragments = FTMR_ZERO;
        ftmr_pack_outcomes(status, &stage->fragments, &fragments);
        ftmr_pack_bytes(status, &body, fragments.at, fragments.count);
        free(fragments.at);
    }
    if (replays && stage->finished) {
        ftmr_store_result(status, &stage->result, journal->lineage->layout.is_version_1, &body);
        FTMR_EACH_OUTPUT (dataset, stage) {
            ftmr_pack_number(status, &body, dataset->size.records);
            if (!journal->lineage->layout.is_version_1)
                ftmr_pack_number(status, &body, dataset->size.bytes);
        }
    }
    if (replays)
        ftmr_bytes_add(status, &body, stage->marks.at, stage->marks.count * sizeof(ftmr_mark));
    ftmr_pack_text(status, packed, stage->call.name);
    ftmr_pack_number(status, packed, stage->signature);
    ftmr_pack_bytes(status, packed, body.at, body.count);
    free(body.at);
}

FTMR_FN void ftmr_add_to_journal(ftmr_journal *journal, ftmr_pager *pager, ftmr_stage *stage)
{
    ftmr_pack_stage(journal, stage, &journal->entries);
    ftmr_piece *piece = journal->entries.count > ftmr_min(FTMR_MIB, pager->budget_bytes / 64)
                            ? ftmr_piece_of(pager, ftmr_frame_of(FTMR_FRAME_JOURNAL, 0, 0, 0),
                                            ftmr_view(&journal->entries))
                            : NULL;
    if (!piece)
        return;
    FTMR_PUSH(pager->status, journal->earlier, piece);
    journal->earlier_bytes += journal->entries.count;
    FTMR_LIST_FREE(journal->entries);
}

/* In version 1, a follow-up gave its partition's records as bytes. */
FTMR_FN void ftmr_replay_entry(ftmr_stage *stage, uint32_t entry, ftmr_digest digest,
                               ftmr_str packed)
{
    ftmr_status *status = stage->lineage->status;
    ftmr_str rest = packed, records = ftmr_unpack_bytes(&rest);
    ftmr_result result = FTMR_ZERO;
    ftmr_bytes converted = FTMR_ZERO;
    if (stage->lineage->layout.is_version_1 && entry >= stage->tasks && stage->outputs[0] &&
        records.size == 8) {
        const ftmr_far_slot tally = {(entry - stage->tasks) / stage->lineage->layout.partitions,
                                     ftmr_load_u64(records.data)};
        ftmr_add_to_slot(status, &result.tallies, tally, false);
        ftmr_result_pack(status, &result, &converted);
    }
    ftmr_learn_entry(stage, entry, digest, converted.count ? ftmr_view(&converted) : packed);
    ftmr_result_free(&result);
    free(converted.at);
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
    for (uint32_t number = 0; number < stage->entries; number++) {
        ftmr_digest digest;
        if (!ftmr_bits_has(&known, number) || body.size < sizeof digest)
            continue;
        memcpy(&digest, ftmr_take(&body, sizeof digest).data, sizeof digest);
        ftmr_replay_entry(stage, number, digest,
                          entry.finished ? ftmr_cstr("") : ftmr_unpack_bytes(&body));
        stage->attempted = true;
    }
    free(known.at);
    if (!entry.finished && stage->entries < stage->all_tasks) {
        ftmr_learn(stage, ftmr_unpack_bytes(&body));
        stage->attempted |= stage->fragments.count != 0;
    }
    if (entry.finished) {
        ftmr_load_result(status, &stage->result, journal->lineage->layout.is_version_1, &body);
        FTMR_EACH_OUTPUT (dataset, stage) {
            dataset->size.records = ftmr_unpack_number(&body);
            dataset->size.bytes =
                journal->lineage->layout.is_version_1 ? 0 : ftmr_unpack_number(&body);
        }
        ftmr_forget_task_results(stage);
        stage->attempted = stage->finished = true;
    }
    ftmr_mark mark;
    for (uint32_t number = 0; body.size >= sizeof mark; number++) {
        memcpy(&mark, ftmr_take(&body, sizeof mark).data, sizeof mark);
        ftmr_learn_mark(stage, number, mark);
    }
    return true;
}

FTMR_FN ftmr_head_of_journal ftmr_journal_head(const ftmr_journal *journal)
{
    const ftmr_layout *layout = &journal->lineage->layout;
    ftmr_head_of_journal head = FTMR_ZERO;
    head.program = journal->program;
    head.partitions_setting = journal->settings->partitions;
    head.split_setting = journal->settings->split_bytes;
    head.seed = journal->settings->seed;
    head.votes = journal->settings->quorum > 1;
    head.partitions = layout->parts;
    head.has_grains = !layout->is_version_1;
    head.part_shift = layout->part_shift;
    head.partition_shift = layout->partition_shift;
    head.least_tasks = layout->least_tasks;
    head.combiner_shift = layout->combiner_shift;
    return head;
}

/* What each frame starts with. */
FTMR_FN void ftmr_pack_journal_head(ftmr_journal *journal, const ftmr_stage *last,
                                    ftmr_bytes *packed)
{
    ftmr_status *status = journal->lineage->status;
    ftmr_head_of_journal head = ftmr_journal_head(journal);
    ftmr_bits known = FTMR_ZERO;
    head.saved_at = ftmr_calendar_seconds();
    head.tasks = last->tasks;
    ftmr_list_known(last, &known);
    FTMR_EACH_BIT (task, &known)
        head.tasks_done += task < last->tasks;
    free(known.at);
    FTMR_EACH (stage, journal->lineage->stages)
        head.stages_done += (*stage)->finished && (*stage)->all_tasks;
    ftmr_list_libraries(status, &journal->libraries);
    head.library_bytes = journal->libraries.count;
    head.first_counting = journal->uncounted_stages + 1;
    ftmr_pack_bytes(status, packed, &head, sizeof head);
    ftmr_bytes_add(status, packed, journal->libraries.at, head.library_bytes);
    ftmr_pack_bytes(status, packed, journal->command.at, journal->command.count);
    ftmr_pack_text(status, packed, last->call.name);
}

/* The journal as it stands, with the stage under way, but without what its file has. Once that is
 * mostly out of date, it starts anew. No frames after an error. */
FTMR_FN ftmr_pieces ftmr_journal_frames(ftmr_journal *journal, ftmr_pager *pager)
{
    ftmr_stage *last = journal->lineage->stages.at[journal->lineage->stages.count - 1];
    ftmr_frame frame = ftmr_frame_of(FTMR_FRAME_JOURNAL, 0, 0, 0);
    ftmr_pieces frames = FTMR_ZERO;
    ftmr_bytes packed = FTMR_ZERO;
    if (journal->appended_bytes > 2 * ftmr_bytes_of_entries(journal) + FTMR_MIB)
        journal->written = 0;
    ftmr_pack_journal_head(journal, last, &packed);
    const size_t head_bytes = packed.count;
    for (size_t i = 0, start = 0, end; i <= journal->earlier.count; i++, start = end) {
        ftmr_piece *earlier = i < journal->earlier.count ? journal->earlier.at[i] : NULL,
                   *piece = NULL;
        end = start + (earlier ? earlier->frame.size : journal->entries.count);
        if (earlier && end <= journal->written)
            continue;
        if (!earlier || ftmr_pin(pager, earlier)) {
            const ftmr_str entries =
                earlier ? ftmr_contents(earlier) : ftmr_view(&journal->entries);
            packed.count = head_bytes;
            ftmr_bytes_add(pager->status, &packed, entries.data + (journal->written - start),
                           end - journal->written);
            if (earlier)
                ftmr_unpin(pager, earlier);
            else if (!last->finished)
                ftmr_pack_stage(journal, last, &packed);
            frame.kept_bytes = journal->written;
            piece = ftmr_piece_of(pager, frame, ftmr_view(&packed));
        }
        journal->appended_bytes = journal->written ? journal->appended_bytes + packed.count : 0;
        journal->written = piece ? end : 0;
        if (!piece) {
            ftmr_release_all(pager, &frames);
            break;
        }
        FTMR_PUSH(pager->status, frames, piece);
    }
    free(packed.at);
    return frames;
}

#endif
