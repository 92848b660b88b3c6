/* What a reader makes of some bytes, as text: its records in order, or its error. */
#ifndef TRANSCRIPT_H
#define TRANSCRIPT_H

#include "ftmr.h"

typedef enum {
    LINES,
    RAW_LINES,
    EDGES,
    SEQUENCES,
    COLUMNS,
    FIXED,
    FILES,
    READERS,
    PARAGRAPHS
} reader_kind;

/* With one key, values keep the order of the input. */
FTMR_DATASET(notes, ftmr_none, ftmr_str);

static inline void note(notes_out out, ftmr_str text, char after)
{
    notes_emit(out, FTMR_NONE, text);
    notes_emit(out, FTMR_NONE, ftmr_str_of(&after, 1));
}

static inline void note_text(notes_out out, ftmr_str text) { note(out, text, '|'); }
FTMR_MAPPER(note_lines, ftmr_lines, notes, note_text);
FTMR_MAPPER(note_raw_lines, ftmr_raw_lines, notes, note_text);
FTMR_MAPPER(note_fixed, ftmr_fixed, notes, note_text);

static inline void note_edge(notes_out out, ftmr_edge edge)
{
    char text[96];
    int size = snprintf(text, sizeof text, "%" PRIu64 "%c%" PRIu64, edge.source,
                        edge.symmetric ? '=' : '>', edge.target);
    if (!(edge.weight >= 1 && edge.weight <= 1))
        snprintf(text + size, sizeof text - (size_t)size, "*%g", edge.weight);
    note(out, ftmr_cstr(text), '|');
}
FTMR_MAPPER(note_edges, ftmr_edges, notes, note_edge);

static inline void note_sequence(notes_out out, ftmr_sequence read)
{
    note(out, read.name, ':');
    note(out, read.sequence, ':');
    note(out, read.quality, '|');
}
FTMR_MAPPER(note_sequences, ftmr_sequences, notes, note_sequence);

static inline void note_row(notes_out out, ftmr_row row)
{
    note(out, row.fields[0], ':');
    note(out, row.fields[1], '|');
}
FTMR_MAPPER(note_rows, ftmr_columns, notes, note_row);

static inline void note_file(notes_out out, ftmr_whole_file file) { note(out, file.contents, '|'); }
FTMR_MAPPER(note_files, ftmr_files, notes, note_file);

/* The columns that EDGES and COLUMNS ask for; with NULL, none and "city,people". */
static const char *asked_columns;

/* Paragraphs, with a sync that cannot tell where in a run of blank lines it is. */
static inline bool take_paragraph(ftmr_in *in, ftmr_str *text, ftmr_str *paragraph)
{
    const char *end = memmem(text->data, text->size, "\n\n", 2);
    if (!end && !in->at_end)
        return false;
    *paragraph = ftmr_take(text, end ? (size_t)(end - text->data) : text->size);
    ftmr_take(text, end ? 2 : 0);
    return true;
}
static inline bool find_paragraph(ftmr_in *in, ftmr_str *text)
{
    ftmr_str skipped;
    return take_paragraph(in, text, &skipped);
}
FTMR_READER(paragraphs, ftmr_str, FTMR_TEXT, NULL, find_paragraph, take_paragraph);
FTMR_MAPPER(note_paragraphs, paragraphs, notes, note_text);

static inline notes read_with(ftmr_job *job, reader_kind kind, ftmr_paths input)
{
    switch (kind) {
    case LINES:
        return note_lines(ftmr_read_lines(job, input));
    case RAW_LINES:
        return note_raw_lines(ftmr_read_raw_lines(job, input));
    case EDGES:
        return note_edges(ftmr_read_edge_columns(job, input, asked_columns));
    case SEQUENCES:
        return note_sequences(ftmr_read_sequences(job, input));
    case COLUMNS:
        return note_rows(
            ftmr_read_columns(job, input, asked_columns ? asked_columns : "city,people"));
    case PARAGRAPHS:
        return note_paragraphs(paragraphs_open(job, input, ftmr_cstr("")));
    case FIXED:
        return note_fixed(ftmr_read_fixed(job, input, 3));
    default:
        return note_files(ftmr_read_files(job, input));
    }
}

/* Replaces `text`, and ends it with a NUL that is not counted. Returns false if it is an error. */
static inline bool transcribe(ftmr_job *job, reader_kind kind, ftmr_paths input, ftmr_bytes *text)
{
    ftmr_status status = {0};
    notes_list found = notes_gather(read_with(job, kind, input));
    bool good = ftmr_ok(job);
    text->count = 0;
    for (size_t i = 0; i < found.count; i++)
        ftmr_bytes_add(&status, text, found.at[i].value.data, found.at[i].value.size);
    if (!good)
        ftmr_bytes_add(&status, text, ftmr_error(job), strlen(ftmr_error(job)));
    free(found.at);
    ftmr_bytes_extend(&status, text, 1);
    text->count--;
    return good;
}

#endif
