/* Notes: what one rank tells all the others in a wave, besides its status. Each has fields of a
 * fixed size, and then any number of bytes. */
#ifndef FTMR_ROUND_NOTES_H
#define FTMR_ROUND_NOTES_H

#include "../job/lineage.h"

typedef enum { FTMR_NOTE_ITEM, FTMR_NOTE_LOAD, FTMR_NOTE_MARK, FTMR_NOTE_VOTE } ftmr_note_kind;

typedef struct {
    uint64_t kind;
    int rank;
    ftmr_str body;
} ftmr_note;

/* How a rank is getting on with a stage. */
typedef struct {
    float seconds_left, seconds_per_weight;
    uint32_t waiting_tasks;
} ftmr_load;

typedef struct {
    uint64_t entry;
    ftmr_mark mark;
} ftmr_mark_note;

/* A replica has run a task. Its packed result follows, or its error's message. */
typedef struct {
    ftmr_digest digest;
    uint32_t task;
    uint16_t holders; /* Bit i is set if each partition's i-th holder was sent its blocks. */
    bool abstains;    /* The rank lacked what the task needs. */
    bool failed;      /* The task raised an error, which may be outvoted like any result. */
} ftmr_vote;

FTMR_FN void ftmr_add_note(ftmr_status *status, ftmr_bytes *notes, ftmr_note note, ftmr_str rest)
{
    ftmr_pack_number(status, notes, note.kind);
    ftmr_pack_number(status, notes, (uint64_t)note.rank);
    ftmr_pack_number(status, notes, note.body.size + rest.size);
    ftmr_bytes_add(status, notes, note.body.data, note.body.size);
    ftmr_bytes_add(status, notes, rest.data, rest.size);
}

FTMR_FN ftmr_note ftmr_take_note(ftmr_str *notes)
{
    ftmr_note note;
    note.kind = ftmr_unpack_number(notes);
    note.rank = (int)ftmr_unpack_number(notes);
    note.body = ftmr_unpack_bytes(notes);
    return note;
}

/* Takes notes up to the next of a kind, and its fields off its body. False if there is none. */
FTMR_FN bool ftmr_next_note(ftmr_str *notes, ftmr_note_kind kind, ftmr_note *note, void *fields,
                            size_t size)
{
    while (notes->size)
        if ((*note = ftmr_take_note(notes)).kind == (uint64_t)kind) {
            if (size)
                memcpy(fields, ftmr_take(&note->body, size).data, size);
            return true;
        }
    return false;
}

#endif
