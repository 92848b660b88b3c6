/* FASTA and FASTQ. Each file's first record says which it is. */
#ifndef FTMR_READERS_SEQUENCES_H
#define FTMR_READERS_SEQUENCES_H

#include "../base/number.h"
#include "lines.h"

typedef struct {
    ftmr_str header;   /* Without the > or @. */
    ftmr_str name;     /* The header's first word. */
    ftmr_str sequence; /* Without line breaks and blanks. */
    ftmr_str quality;  /* Empty in FASTA. */
} ftmr_sequence;

/* The head's state: the byte that starts a record, and if the first FASTQ record is wrapped, the
 * style of its + line. A wrapped quality can look like a whole record, but for that line. */
enum { FTMR_RECORD_MARK, FTMR_PLUS_STYLE };
enum { FTMR_ANY_PLUS, FTMR_BARE_PLUS, FTMR_PLUS_WITH_HEADER };

FTMR_HOT bool ftmr_is_fastq(const ftmr_in *in) { return in->head_state[FTMR_RECORD_MARK] == '@'; }

/* One copy for all that is not the loop over a sequence's lines. */
FTMR_OUTLINE bool ftmr_next_line(ftmr_in *in, ftmr_str *text, ftmr_str *line)
{
    return ftmr_take_line(in, text, line);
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

/* How many bytes come before the next > that starts a line, or before its byte order mark; all of
 * them if there is none. */
FTMR_INLINE size_t ftmr_before_next_fasta(const ftmr_in *in, ftmr_str text)
{
    ftmr_str rest = text, skipped;
    for (ftmr_take(&rest, 1); ftmr_take_until(&rest, '>', &skipped);) {
        size_t size = text.size - rest.size - 1;
        size -= size > 3 && !memcmp(text.data + size - 3, "\xef\xbb\xbf", 3) ? 3 : 0;
        if (text.data[size - 1] == '\n' || (in->has_bare_returns && text.data[size - 1] == '\r'))
            return size;
    }
    return text.size;
}

/* Takes a line off a record that is known to be whole. */
FTMR_HOT ftmr_str ftmr_take_record_line(ftmr_in *in, ftmr_str *lines)
{
    ftmr_str line;
    if (FTMR_LIKELY(ftmr_take_line(in, lines, &line)))
        return line;
    line = ftmr_without_bom(ftmr_take(lines, ftmr_span_before(*lines, '\n', '\r')));
    ftmr_take(lines, lines->size);
    return line;
}

FTMR_INLINE bool ftmr_parse_fasta(ftmr_in *in, ftmr_str *text, ftmr_sequence *record)
{
    size_t size = ftmr_before_next_fasta(in, *text);
    if (size == text->size && !in->at_end)
        return false;
    ftmr_str lines = ftmr_take(text, size);
    ftmr_set_header(record, ftmr_take_record_line(in, &lines));
    char *start = ftmr_in_writable(in, lines.data), *end = start;
    while (lines.size && end) {
        ftmr_str line = ftmr_take_record_line(in, &lines);
        if (line.size && *line.data != ';' && *line.data != '#')
            end = ftmr_move_residues(in, end, line);
    }
    record->sequence = ftmr_str_of(start, end ? (size_t)(end - start) : 0);
    record->quality = ftmr_str_of(start, 0);
    return end != NULL;
}

/* ---- FASTQ. A quality line may start with @ or +, so only the lengths tell where a record ends.
 */

typedef struct {
    ftmr_str header, plus;
    ftmr_str sequence, quality; /* Their lines. */
    size_t bases, scores;
    const char *problem, *problem_at;
} ftmr_fastq;

/* Whether all bytes are from ! to ~. */
FTMR_HOT bool ftmr_is_quality(ftmr_str line)
{
    uint64_t others = 0;
    for (size_t at = 0; line.size >= 8 && at < line.size; at += 8) {
        uint64_t word = ftmr_load_u64(line.data + ftmr_min(at, line.size - 8));
        others |= word | (word - FTMR_EACH_BYTE('!')) | (word + FTMR_EACH_BYTE(0x7f - '~'));
    }
    for (size_t at = 0; line.size < 8 && at < line.size; at++)
        others |= line.data[at] < '!' || line.data[at] > '~' ? 0x80 : 0;
    return !(others & FTMR_EACH_BYTE(0x80));
}

FTMR_INLINE bool ftmr_fastq_is_broken(ftmr_fastq *read, ftmr_str line, const char *problem)
{
    read->problem = problem;
    read->problem_at = line.data;
    return true;
}

/* Takes a record's lines, and changes nothing. False if it is not complete yet. */
FTMR_OUTLINE bool ftmr_measure_fastq(ftmr_in *in, ftmr_str *text, ftmr_fastq *read)
{
    ftmr_str line;
    memset(read, 0, sizeof *read);
    if (!ftmr_take_line(in, text, &read->header))
        return false;
    if (!ftmr_starts_with(read->header, FTMR_LITERAL("@")))
        return ftmr_fastq_is_broken(read, read->header, "a FASTQ record starts with @");
    for (read->sequence.data = text->data;; read->bases += ftmr_trim(line).size) {
        read->sequence.size = (size_t)(text->data - read->sequence.data);
        if (!ftmr_take_line(in, text, &line))
            return false;
        if (line.size && *line.data == '+')
            break;
        if (line.size && *line.data == '@')
            return ftmr_fastq_is_broken(read, line,
                                        "a FASTQ record needs a + line and a quality before this");
    }
    read->plus = line;
    for (read->quality.data = text->data; read->scores < read->bases; read->scores += line.size) {
        if (!ftmr_take_line(in, text, &line))
            return read->scores && in->at_end;
        line = ftmr_trim(line);
        if (read->scores && read->scores + line.size > read->bases && *line.data == '@')
            break; /* The next record, after a quality that is too short. */
        if (!ftmr_is_quality(line))
            return ftmr_fastq_is_broken(read, line, "a quality has only characters from ! to ~");
    }
    read->quality.size = (size_t)(text->data - read->quality.data);
    return true;
}

FTMR_FN uint64_t ftmr_plus_style(const ftmr_fastq *read)
{
    ftmr_str plus = ftmr_trim(read->plus), header = ftmr_trim(read->header);
    if (plus.size < 2)
        return FTMR_BARE_PLUS;
    ftmr_take(&plus, 1), ftmr_take(&header, 1);
    return ftmr_starts_with(header, plus) ? FTMR_PLUS_WITH_HEADER : FTMR_ANY_PLUS;
}

/* Joins lines where they lie, which have `size` bytes without their blanks and ends. */
FTMR_HOT ftmr_str ftmr_join_lines(ftmr_in *in, ftmr_str lines, size_t size)
{
    ftmr_str first = ftmr_trim(lines);
    if (FTMR_LIKELY(first.size == size))
        return first;
    char *start = ftmr_in_writable(in, lines.data), *end = start;
    while (lines.size) {
        ftmr_str line = ftmr_trim(ftmr_take_record_line(in, &lines));
        end = (char *)memmove(end, line.data, line.size) + line.size;
    }
    return ftmr_str_of(start, (size_t)(end - start));
}

FTMR_INLINE bool ftmr_parse_fastq(ftmr_in *in, ftmr_str *text, ftmr_sequence *record)
{
    ftmr_str rest = *text;
    ftmr_fastq read;
    if (!ftmr_measure_fastq(in, &rest, &read))
        return false;
    if (!ftmr_trim(read.header).size) {
        *text = rest;
        return false;
    }
    const char *end = text->data + text->size,
               *at = read.problem ? read.problem_at : read.quality.data;
    if (read.problem)
        return ftmr_bad_input(in, ftmr_str_of(at, (size_t)(end - at)), "%s", read.problem);
    if (read.scores != read.bases)
        return ftmr_bad_input(in, ftmr_str_of(at, (size_t)(end - at)),
                              "the quality has %zu characters, and the sequence %zu", read.scores,
                              read.bases);
    *text = rest;
    ftmr_set_header(record, read.header);
    record->sequence = ftmr_join_lines(in, read.sequence, read.bases);
    record->quality = ftmr_join_lines(in, read.quality, read.scores);
    char *bases = ftmr_in_writable(in, record->sequence.data);
    return ftmr_move_residues(in, bases, record->sequence) == bases + read.bases ||
           ftmr_bad_input(in, read.header, "this record's sequence has blanks in it");
}

/* ---- Either */

FTMR_FN bool ftmr_sequences_head(ftmr_in *in, ftmr_str *text)
{
    ftmr_str rest = *text, line;
    ftmr_fastq first;
    if (!text->size)
        return false;
    in->head_state[FTMR_RECORD_MARK] = (unsigned char)*text->data;
    if (*text->data == '@' && ftmr_measure_fastq(in, &rest, &first))
        in->head_state[FTMR_PLUS_STYLE] =
            ftmr_trim(first.sequence).size > first.bases ? ftmr_plus_style(&first) : 0;
    else if (*text->data == '@')
        return in->at_end;
    if (*text->data == '>' || *text->data == '@')
        return true;
    if (!ftmr_next_line(in, &rest, &line))
        return false;
    if (ftmr_trim(line).size && !ftmr_is_one_of(*line.data, ";#"))
        return ftmr_bad_input(in, line, "a FASTA record starts with >, and a FASTQ record with @");
    *text = rest;
    return false;
}

FTMR_FN bool ftmr_sync_sequences(ftmr_in *in, ftmr_str *text)
{
    ftmr_str rest = *text;
    ftmr_fastq read;
    if (!text->size)
        return false;
    if (!ftmr_is_fastq(in)) {
        size_t size = ftmr_before_next_fasta(in, *text);
        bool found = size < text->size;
        /* The last bytes may be a line's end and a byte order mark. */
        ftmr_take(text, found || in->at_end ? size : size - ftmr_min(size, 4));
        return found;
    }
    if (!ftmr_sync_to_line(in, &rest)) {
        *text = rest;
        return false;
    }
    ftmr_str start = rest;
    bool complete = ftmr_measure_fastq(in, &rest, &read);
    bool is_record = complete && !read.problem && read.bases == read.scores &&
                     (ftmr_plus_style(&read) == FTMR_BARE_PLUS ||
                      ftmr_plus_style(&read) == in->head_state[FTMR_PLUS_STYLE] ||
                      !in->head_state[FTMR_PLUS_STYLE]);
    if (complete || in->at_end)
        *text = start;
    return is_record;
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
