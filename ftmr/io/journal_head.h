/* The start of a journal: what the checkpoint belongs to, and how far it has come. */
#ifndef FTMR_IO_JOURNAL_HEAD_H
#define FTMR_IO_JOURNAL_HEAD_H

#include "../base/pack.h"
#include "frames.h"

typedef struct {
    uint64_t program, partitions_setting, split_setting, seed, votes; /* A restart must match. */
    uint64_t partitions;
    uint64_t saved_at, stages_done, tasks, tasks_done; /* For people. */
    uint64_t library_bytes;                            /* Of the list that follows. */
    uint64_t first_counting; /* Plus one, the stage from which unions count their keys; 0 in
                                version 1. */
    /* Its layout, from version 3. */
    uint64_t has_grains, part_shift, partition_shift, least_tasks, combiner_shift;
} ftmr_head_of_journal;

typedef struct {
    ftmr_head_of_journal head;
    ftmr_str libraries;
    ftmr_str command; /* Arguments, each ended by a NUL. */
    const char *stage;
    ftmr_str stages;
} ftmr_journal_parts;

FTMR_FN ftmr_journal_parts ftmr_split_journal(ftmr_str journal)
{
    ftmr_journal_parts parts;
    ftmr_unpack_into(&journal, &parts.head, sizeof parts.head);
    parts.libraries = ftmr_take(&journal, ftmr_min(parts.head.library_bytes, journal.size));
    parts.command = ftmr_unpack_bytes(&journal);
    parts.stage = ftmr_unpack_text(&journal);
    parts.stages = journal;
    return parts;
}

typedef struct {
    const char *name;
    uint64_t signature;
    bool finished;
    uint64_t joining; /* How its tasks were cut; see driver/cut.h. */
    ftmr_str known;   /* A bit for each entry of its ledger that has a digest. */
    ftmr_str tasks;   /* The digests, and what follows them. */
} ftmr_journal_entry;

FTMR_FN ftmr_journal_entry ftmr_take_entry(ftmr_str *stages)
{
    ftmr_journal_entry entry;
    entry.name = ftmr_unpack_text(stages);
    entry.signature = ftmr_unpack_number(stages);
    entry.tasks = ftmr_unpack_bytes(stages);
    entry.joining = ftmr_unpack_number(&entry.tasks);
    entry.finished = entry.joining % 2;
    entry.joining /= 2;
    entry.known = ftmr_unpack_bytes(&entry.tasks);
    return entry;
}

FTMR_FN uint32_t ftmr_count_entries(ftmr_str stages, ftmr_journal_entry *last)
{
    uint32_t count = 0;
    for (; stages.size; count++)
        *last = ftmr_take_entry(&stages);
    return count;
}

typedef enum {
    FTMR_NO_JOURNAL,
    FTMR_JOURNAL_READ,
    FTMR_JOURNAL_UNREADABLE, /* The reason is in errno. */
    FTMR_JOURNAL_DAMAGED,
    FTMR_JOURNAL_NEWER
} ftmr_journal_state;

/* Each frame has a head, and the stages that came after the `kept_bytes` of the frames before.
 * Gives the last head with all stages, up to any frame that is not whole. */
FTMR_FN void ftmr_join_journal_frames(ftmr_frame_file *file, ftmr_bytes *journal)
{
    ftmr_status *status = file->pager->status;
    ftmr_bytes stages = FTMR_ZERO;
    while (ftmr_frames_next(file) || !file->damaged) {
        if (file->frame.kind == FTMR_FRAME_SEAL)
            continue;
        ftmr_piece *piece =
            file->frame.kind == FTMR_FRAME_JOURNAL && file->frame.kept_bytes <= stages.count
                ? ftmr_frames_load(file)
                : NULL;
        if (!piece)
            break;
        const ftmr_str added = ftmr_split_journal(ftmr_contents(piece)).stages;
        journal->count = 0;
        stages.count = piece->frame.kept_bytes;
        ftmr_bytes_add(status, journal, ftmr_payload(piece), piece->frame.size - added.size);
        ftmr_bytes_add(status, &stages, added.data, added.size);
        ftmr_release(file->pager, piece);
    }
    ftmr_bytes_add(status, journal, stages.at, stages.count);
    free(stages.at);
}

FTMR_FN ftmr_journal_state ftmr_read_journal(ftmr_pager *pager, const char *directory,
                                             ftmr_bytes *journal)
{
    ftmr_path path = ftmr_path_of("%s/journal", directory);
    ftmr_frame_file file;
    if (!ftmr_frames_open(&file, pager, path.text))
        return file.error ? FTMR_JOURNAL_UNREADABLE : FTMR_NO_JOURNAL;
    ftmr_join_journal_frames(&file, journal);
    ftmr_frames_close(&file);
    if ((errno = file.error)) {
        journal->count = 0;
        return FTMR_JOURNAL_UNREADABLE;
    }
    return journal->count       ? FTMR_JOURNAL_READ
           : file.other_version ? FTMR_JOURNAL_NEWER
                                : FTMR_JOURNAL_DAMAGED;
}

#endif
