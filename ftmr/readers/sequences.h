/* FASTA and FASTQ. Each file's first record says which it is. */
#ifndef FTMR_READERS_SEQUENCES_H
#define FTMR_READERS_SEQUENCES_H

#include "fields.h"
#include "lines.h"

typedef struct {
    ftmr_str header;   /* Without the > or @. */
    ftmr_str name;     /* The header's first word. */
    ftmr_str sequence; /* Without line breaks and blanks. */
    ftmr_str quality;  /* Empty in FASTA. */
} ftmr_sequence;

/* The head's state is one word: the byte that starts a record. */
FTMR_HOT bool ftmr_is_fastq(const ftmr_in *in) { return in->head_state[0] == '@'; }

FTMR_FN bool ftmr_sequences_head(ftmr_in *in, ftmr_str *text)
{
    ftmr_str rest = *text, line;
    if (!text->size)
        return false;
    if (*text->data == '>' || *text->data == '@') {
        in->head_state[0] = (unsigned char)*text->data;
        ftmr_take_row(in, &rest, &line);
        if (rest.size && rest.data[-1] == '\r' && *rest.data != '\n' && *rest.data != '\r')
            return ftmr_bad_input(
                in, line, "lines end in a bare carriage return; convert them to LF or CRLF");
        return true;
    }
    if (!ftmr_take_row(in, &rest, &line))
        return false;
    if (ftmr_trim(line).size && !ftmr_is_one_of(*line.data, ";#"))
        return ftmr_bad_input(in, line, "a FASTA record starts with >, and a FASTQ record with @");
    *text = rest;
    return false;
}

FTMR_HOT void ftmr_set_header(ftmr_sequence *record, ftmr_str line)
{
    ftmr_take(&line, 1);
    record->header = line;
    if (!ftmr_next_word(&line, &record->name))
        record->name = ftmr_str_of(line.data, 0);
}

/* Whether all bytes are letters, eight at a time; other lines get a closer look. */
FTMR_HOT bool ftmr_looks_like_letters(ftmr_str line)
{
    uint64_t others = 0;
    if (line.size < 8)
        return false;
    for (size_t at = 0; at < line.size; at += 8) {
        uint64_t word = ftmr_load_u64(line.data + ftmr_min(at, line.size - 8));
        uint64_t lower = word | FTMR_EACH_BYTE(0x20);
        others |= word | (lower - FTMR_EACH_BYTE('a')) | (lower + FTMR_EACH_BYTE(0x7f - 'z'));
    }
    return !(others & FTMR_EACH_BYTE(0x80));
}

/* Moves the residues of a line to `to`, and returns where they end, or NULL after an error. */
FTMR_INLINE char *ftmr_move_residues(ftmr_in *in, char *to, ftmr_str line)
{
    if (FTMR_LIKELY(ftmr_looks_like_letters(line)))
        return (to == line.data ? to : (char *)memmove(to, line.data, line.size)) + line.size;
    for (size_t i = 0; i < line.size; i++) {
        int lower = line.data[i] | 0x20;
        if ((lower < 'a' || lower > 'z') && !ftmr_is_one_of(line.data[i], "*-. \t\r")) {
            ftmr_excerpt byte = ftmr_excerpt_of(ftmr_str_of(line.data + i, 1));
            ftmr_bad_input(in, line, "a sequence cannot hold \"%s\"", byte.text);
            return NULL;
        }
    }
    for (size_t i = 0; i < line.size; i++)
        if (!ftmr_is_space(line.data[i]))
            *to++ = line.data[i];
    return to;
}

/* ---- FASTA */

/* How many bytes come before the next > that starts a line; all of them if there is none. */
FTMR_INLINE size_t ftmr_before_next_fasta(ftmr_str text)
{
    ftmr_str rest = text, skipped;
    for (ftmr_take(&rest, 1); ftmr_take_until(&rest, '>', &skipped);)
        if (rest.data[-2] == '\n')
            return text.size - rest.size - 1;
    return text.size;
}

FTMR_INLINE bool ftmr_parse_fasta(ftmr_in *in, ftmr_str *text, ftmr_sequence *record)
{
    size_t size = ftmr_before_next_fasta(*text);
    if (size == text->size && !in->at_end)
        return false;
    ftmr_str lines = ftmr_take(text, size), header = ftmr_take_field(&lines, '\n');
    header.size -= header.data[header.size - 1] == '\r';
    ftmr_set_header(record, header);
    char *start = ftmr_in_writable(in, lines.data), *end = start;
    while (lines.size && end) {
        ftmr_str line = ftmr_take_field(&lines, '\n');
        line.size -= line.size && line.data[line.size - 1] == '\r';
        if (line.size && *line.data != ';' && *line.data != '#')
            end = ftmr_move_residues(in, end, line);
    }
    record->sequence = ftmr_str_of(start, end ? (size_t)(end - start) : 0);
    record->quality = ftmr_str_of(start, 0);
    return end != NULL;
}

/* ---- FASTQ, with four lines to a record. A quality line may start with @, but the line after the
 * next is then a sequence, which never starts with +. */

FTMR_HOT bool ftmr_take_lines(ftmr_in *in, ftmr_str *text, ftmr_str *lines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!ftmr_take_line(in, text, &lines[i]))
            return false;
    return true;
}

FTMR_HOT bool ftmr_starts_fastq(const ftmr_str *lines)
{
    return lines[0].size && *lines[0].data == '@' && lines[2].size && *lines[2].data == '+';
}

FTMR_FN bool ftmr_reject_fastq(ftmr_in *in, const ftmr_str *lines)
{
    if (*lines[0].data != '@')
        return ftmr_bad_input(in, lines[0], "a FASTQ record starts with @");
    if (!ftmr_starts_fastq(lines))
        return ftmr_bad_input(
            in, lines[2],
            "a FASTQ record's third line starts with +; its sequence cannot be wrapped");
    return ftmr_bad_input(in, lines[3], "the quality has %zu characters, and the sequence %zu",
                          lines[3].size, lines[1].size);
}

/* The next range would take a broken first record for the end of this one's last, and pass over it.
 * So this range looks at it. False if that needs more bytes, or it is broken. */
FTMR_FN bool ftmr_check_following_fastq(ftmr_in *in, ftmr_str text)
{
    ftmr_str lines[4] = FTMR_ZERO, start = text;
    for (ftmr_str rest = text; ftmr_take_line(in, &rest, lines) && !ftmr_trim(lines[0]).size;)
        start = text = rest;
    if (ftmr_take_lines(in, &text, lines, 3))
        return ftmr_starts_fastq(lines) || ftmr_reject_fastq(in, lines);
    return in->at_end &&
           (!start.size || ftmr_bad_input(in, start, "the file ends in the middle of a record"));
}

FTMR_INLINE bool ftmr_parse_fastq(ftmr_in *in, ftmr_str *text, ftmr_sequence *record)
{
    ftmr_str rest = *text, lines[4];
    if (!ftmr_take_line(in, &rest, lines))
        return false;
    bool blank = !ftmr_trim(lines[0]).size;
    if (!blank && !ftmr_take_lines(in, &rest, lines + 1, 3))
        return false;
    for (size_t i = 1; !blank && i < 4; i += 2)
        lines[i] = ftmr_trim(lines[i]);
    if (!blank && (!ftmr_starts_fastq(lines) || lines[1].size != lines[3].size))
        return ftmr_reject_fastq(in, lines);
    if (ftmr_in_offset(in, rest.data) >= in->end && !ftmr_check_following_fastq(in, rest))
        return false;
    *text = rest;
    if (blank)
        return false;
    ftmr_set_header(record, lines[0]);
    record->sequence = lines[1];
    record->quality = lines[3];
    char *end = ftmr_move_residues(in, ftmr_in_writable(in, lines[1].data), lines[1]);
    return end == lines[1].data + lines[1].size ||
           ftmr_bad_input(in, lines[0], "this record's sequence has blanks in it");
}

/* ---- Either */

FTMR_FN bool ftmr_sync_sequences(ftmr_in *in, ftmr_str *text)
{
    ftmr_str rest = *text, lines[3];
    if (!text->size)
        return false;
    if (!ftmr_is_fastq(in)) {
        size_t size = ftmr_before_next_fasta(*text);
        bool found = size < text->size;
        ftmr_take(text, found || in->at_end ? size : size - 1); /* The last may be a line feed. */
        return found;
    }
    if (!ftmr_sync_to_line(in, &rest)) {
        *text = rest;
        return false;
    }
    ftmr_str start = rest;
    bool complete = ftmr_take_lines(in, &rest, lines, 3);
    if (complete || in->at_end)
        *text = start;
    return complete && ftmr_starts_fastq(lines);
}

FTMR_INLINE bool ftmr_parse_sequence(ftmr_in *in, ftmr_str *text, ftmr_sequence *record)
{
    return ftmr_is_fastq(in) ? ftmr_parse_fastq(in, text, record)
                             : ftmr_parse_fasta(in, text, record);
}

FTMR_READER(ftmr_sequences, ftmr_sequence, FTMR_TEXT, ftmr_sequences_head, ftmr_sync_sequences,
            ftmr_parse_sequence);

FTMR_FN ftmr_sequences ftmr_read_sequences(ftmr_job *job, ftmr_paths paths)
{
    return ftmr_sequences_open(job, paths, ftmr_cstr(""));
}

#endif
