/* Edge lists, as they are published and saved. Every line is an edge, a comment, blank, the one
 * header, or an error. */
#ifndef FTMR_READERS_EDGES_H
#define FTMR_READERS_EDGES_H

#include "../api/reader.h"
#include "fields.h"

typedef struct {
    uint64_t source, target;
    bool symmetric; /* The file says that the edge goes both ways. */
} ftmr_edge;

/* What the head of a file says about its rows. */
typedef struct {
    uint64_t source_column, target_column;
    uint64_t header_columns; /* 0 without a header. */
    uint64_t rows, columns;  /* Of a Matrix Market matrix; 0 for other files. */
    uint64_t symmetric, is_matrix;
    uint64_t separator; /* That of the header or first edge if it is not blanks, or else 0. */
    uint64_t usual_byte, least_id, id_span; /* What lets a row take the fast path. */
} ftmr_edge_format;

FTMR_HOT ftmr_edge_format *ftmr_edge_format_of(ftmr_in *in)
{
    return (ftmr_edge_format *)in->head_state;
}

/* What a spreadsheet leaves in a cell whose formula failed. Taken for a comment, it would lose an
 * edge. */
FTMR_FN bool ftmr_starts_with_cell_error(ftmr_str line)
{
    ftmr_str errors = FTMR_LITERAL("#N/A #VALUE! #REF! #DIV/0! #NAME? #NUM! #NULL!"), error;
    while (ftmr_next_word(&errors, &error))
        if (ftmr_starts_with(line, error))
            return true;
    return false;
}

FTMR_INLINE bool ftmr_is_edge_comment(ftmr_str line)
{
    line = ftmr_trim(line);
    ftmr_take(&line, line.size > 1 && *line.data == '"');
    return ftmr_is_blank_row(line) || (*line.data == '#' && !ftmr_starts_with_cell_error(line)) ||
           *line.data == '%';
}

/* Once a file has shown a separator, blanks within a field no longer split it, nor do the other
 * separators: so 1 234,5 and 1,234;5 are errors rather than other edges. */
FTMR_INLINE ftmr_fields ftmr_edge_fields(const ftmr_edge_format *format, ftmr_str line)
{
    return ftmr_fields_of(line, format->separator);
}

/* The separator that ends the first field, but a semicolon or tab rather than a comma or blank that
 * may lie inside a number. */
FTMR_FN uint64_t ftmr_guess_separator(ftmr_str line, bool is_header)
{
    char first = 0;
    bool quoted = false, after_blank = false;
    line = is_header ? line : ftmr_trim(line);
    for (size_t i = 0; i < line.size && (quoted || line.data[i] != '#' || !i); i++) {
        char byte = line.data[i];
        if ((quoted ^= byte == '"') || byte == '"')
            continue;
        if (byte == ';' || (byte == '\t' && is_header))
            return first == ' ' ? 0 : (uint64_t)byte;
        if (byte == '\t' && first == ',' && !after_blank)
            return 0;
        if (!first && byte == ',')
            first = byte;
        else if (!first && after_blank && !ftmr_is_space(byte) && !is_header)
            first = ' ';
        after_blank = ftmr_is_space(byte) || (first && byte == ',');
    }
    return first == ',' ? ',' : 0;
}

/* ---- Rows */

/* Whole numbers may be written as 12.0, as tools that hold them as floats do, up to 2^53. */
FTMR_INLINE bool ftmr_parse_vertex(ftmr_in *in, ftmr_str line, ftmr_str field, uint64_t *vertex)
{
    ftmr_str rest = ftmr_trim(field);
    ftmr_excerpt shown = ftmr_excerpt_of(field);
    if (!rest.size)
        return ftmr_bad_input(in, line, "an edge needs two vertex ids");
    if (!ftmr_take_u64(&rest, vertex))
        return ftmr_bad_input(in, line, "vertex id \"%s\" is %s", shown.text,
                              *rest.data == '-' ? "negative"
                              : *rest.data >= '0' && *rest.data <= '9'
                                  ? "too large for 64 bits"
                                  : "not a number, and a title or comment must start with #");
    if (!rest.size || (ftmr_str_equal(rest, FTMR_LITERAL(".0")) && *vertex < UINT64_C(1) << 53))
        return true;
    return ftmr_bad_input(in, line, "vertex id \"%s\" is not a whole number in plain digits",
                          shown.text);
}

FTMR_INLINE bool ftmr_parse_edge_row(ftmr_in *in, ftmr_str line, ftmr_edge *edge)
{
    const ftmr_edge_format *format = ftmr_edge_format_of(in);
    ftmr_fields fields = ftmr_edge_fields(format, line);
    ftmr_str source = ftmr_str_of(line.data, 0), target = source, field;
    for (uint64_t column = 0; column <= ftmr_max(format->source_column, format->target_column) &&
                              ftmr_next_field(&fields, &field);
         column++)
        *(column == format->source_column   ? &source
          : column == format->target_column ? &target
                                            : &field) = field;
    if (fields.bad_quotes)
        return ftmr_bad_input(in, line, "the quotation marks do not pair up");
    if (!ftmr_parse_vertex(in, line, source, &edge->source) ||
        !ftmr_parse_vertex(in, line, target, &edge->target))
        return false;
    if (format->is_matrix &&
        (edge->source - 1 >= format->rows || edge->target - 1 >= format->columns))
        return ftmr_bad_input(in, line,
                              "the entry lies outside the %" PRIu64 " x %" PRIu64 " matrix",
                              format->rows, format->columns);
    return true;
}

FTMR_OUTLINE bool ftmr_parse_edge_slowly(ftmr_in *in, ftmr_str *text, ftmr_edge *edge)
{
    ftmr_str line;
    return ftmr_take_row(in, text, &line) && !ftmr_is_edge_comment(line) &&
           ftmr_parse_edge_row(in, line, edge);
}

/* A number, and the byte after it. Most ids have under eight digits, and so fit one word with it.
 */
FTMR_HOT bool ftmr_take_id(ftmr_str *text, uint64_t *id, char *after)
{
    uint64_t word = ftmr_load_u64(text->data);
    unsigned digits = ftmr_count_digits(word);
    if (FTMR_LIKELY(digits - 1 < 7)) {
        *id = ftmr_value_of_digits(word, digits);
        *after = ftmr_take(text, digits + 1).data[digits];
        return true;
    }
    if (!ftmr_take_u64(text, id) || text->size < 16)
        return false;
    *after = *ftmr_take(text, 1).data;
    return true;
}

FTMR_HOT bool ftmr_skip_columns(ftmr_in *in, ftmr_str *text)
{
    ftmr_str after = ftmr_str_of(text->data, text->size), skipped;
    bool complete = ftmr_take_row(in, &after, &skipped);
    ftmr_take(text, text->size - after.size);
    return complete;
}

FTMR_HOT bool ftmr_parse_edge(ftmr_in *in, ftmr_str *text, ftmr_edge *edge)
{
    const ftmr_edge_format *format = ftmr_edge_format_of(in);
    ftmr_str rest = *text;
    char between = 0, end = 0;
    edge->symmetric = format->symmetric != 0;
    if (FTMR_LIKELY(
            rest.size >= 32 && ftmr_take_id(&rest, &edge->source, &between) &&
            (uint64_t)(unsigned char)between == format->usual_byte &&
            ftmr_take_id(&rest, &edge->target, &end) &&
            edge->source - format->least_id <= format->id_span &&
            edge->target - format->least_id <= format->id_span &&
            (end == '\n' || end == '\r' || (end == between && ftmr_skip_columns(in, &rest))))) {
        ftmr_take(&rest, FTMR_UNLIKELY(end == '\r') && rest.size && *rest.data == '\n');
        *text = rest;
        return true;
    }
    ftmr_edge slow = FTMR_ZERO; /* Copies, so that the fast path's stay in registers. */
    ftmr_str after = ftmr_str_of(text->data, text->size);
    bool parsed = ftmr_parse_edge_slowly(in, &after, &slow);
    ftmr_take(text, text->size - after.size);
    edge->source = slow.source;
    edge->target = slow.target;
    return parsed;
}

/* ---- The head */

FTMR_FN bool ftmr_is_named(ftmr_str field, const char *names)
{
    for (ftmr_str rest = ftmr_cstr(names), name; ftmr_next_word(&rest, &name);)
        if (ftmr_equal_ignoring_case(field, name))
            return true;
    return false;
}

FTMR_FN bool ftmr_read_banner(ftmr_in *in, ftmr_str line)
{
    ftmr_edge_format *format = ftmr_edge_format_of(in);
    ftmr_str rest = line, words[5] = FTMR_ZERO;
    for (size_t i = 0; i < 5 && ftmr_next_word(&rest, &words[i]);)
        i++;
    format->is_matrix = true;
    format->symmetric = ftmr_is_named(words[4], "symmetric skew-symmetric hermitian");
    if (ftmr_is_named(words[2], "coordinate") &&
        (format->symmetric || ftmr_is_named(words[4], "general")))
        return true;
    return ftmr_bad_input(
        in, line,
        "only general and symmetric Matrix Market files in coordinate format are edge lists");
}

FTMR_FN bool ftmr_read_size_line(ftmr_in *in, ftmr_str line)
{
    ftmr_edge_format *format = ftmr_edge_format_of(in);
    ftmr_str rest = line, word;
    uint64_t *sizes[] = {&format->rows, &format->columns, &in->promised_records};
    for (size_t i = 0; i < 3; i++)
        if (!ftmr_next_word(&rest, &word) || !ftmr_parse_u64(word, sizes[i]))
            return ftmr_bad_input(in, line,
                                  "a Matrix Market file needs its rows, columns and entries here");
    in->promises_records = true;
    return true;
}

/* A header starts with two names, or with an empty cell over an index. A name starts with a letter
 * and is no spelling of a missing number; anything else is a malformed edge. */
FTMR_FN bool ftmr_is_edge_header(ftmr_fields fields)
{
    ftmr_str field;
    for (int column = 0; column < 2; column++) {
        if (!ftmr_next_field(&fields, &field))
            return false;
        if (!column && !field.size) { /* pandas numbers its columns when they have no names. */
            ftmr_fields after = fields;
            ftmr_str second;
            if (ftmr_next_field(&after, &field) && ftmr_next_field(&after, &second) &&
                ftmr_is_named(field, "0") && ftmr_is_named(second, "1"))
                return true;
            continue;
        }
        unsigned char first = field.size ? (unsigned char)*field.data : 0;
        if (!((first | 0x20) >= 'a' && (first | 0x20) <= 'z') && first < 0xc3 && first != '_' &&
            first != ':')
            return false;
        if (ftmr_is_named(field, "na nan null none n/a inf"))
            return false;
    }
    return true;
}

/* Columns named as a source and a target are those; otherwise the first two after any index. */
FTMR_FN bool ftmr_read_edge_header(ftmr_in *in, ftmr_str line)
{
    ftmr_edge_format *format = ftmr_edge_format_of(in);
    ftmr_fields fields = ftmr_edge_fields(format, line);
    uint64_t source = UINT64_MAX, target = UINT64_MAX, column = 0, first = 0;
    for (ftmr_str name; ftmr_next_field(&fields, &name); column++) {
        if (column == first && (!name.size || ftmr_starts_with(name, FTMR_LITERAL("Unnamed")) ||
                                ftmr_is_named(name, "index idx row edge edge_id edgeid")))
            first++;
        if (ftmr_is_named(name, "source src from source_id from_id fromnodeid"))
            source = ftmr_min(source, column);
        if (ftmr_is_named(name, "target dst dest destination to target_id to_id tonodeid"))
            target = ftmr_min(target, column);
    }
    bool named = source != UINT64_MAX && target != UINT64_MAX;
    format->header_columns = column;
    format->source_column = named ? source : first;
    format->target_column = named ? target : first + 1;
    ftmr_path note = ftmr_path_of("skipped the header, and took edges from column %" PRIu64
                                  " to column %" PRIu64,
                                  format->source_column + 1, format->target_column + 1);
    ftmr_note_input(in, line, note.text);
    return true;
}

/* The first edge settles the separator, and shows whether the header leaves a column unnamed. */
FTMR_FN bool ftmr_inspect_first_edge(ftmr_in *in, ftmr_str line)
{
    ftmr_edge_format *format = ftmr_edge_format_of(in);
    ftmr_fields fields = ftmr_edge_fields(format, line);
    uint64_t columns = 0, id;
    for (ftmr_str field; ftmr_next_field(&fields, &field) && !(field.size && *field.data == '#');)
        columns += field.size || !fields.done;
    if (format->header_columns && columns == format->header_columns + 1)
        return ftmr_bad_input(in, line,
                              "this row has one more column than the header has names, so the "
                              "first may be an index or the source; name every column");
    ftmr_take_u64(&line, &id);
    bool is_simple = format->source_column == 0 && format->target_column == 1 && line.size &&
                     (format->separator ? (uint64_t)*line.data == format->separator
                                        : ftmr_is_one_of(*line.data, " \t"));
    format->usual_byte = is_simple ? (unsigned char)*line.data : UINT64_MAX;
    format->least_id = format->is_matrix;
    format->id_span = format->is_matrix ? ftmr_min(format->rows, format->columns) - 1 : UINT64_MAX;
    return true;
}

/* Takes one line that comes before the edges, until it sees the first edge. */
FTMR_FN bool ftmr_edges_head(ftmr_in *in, ftmr_str *text)
{
    ftmr_edge_format *format = ftmr_edge_format_of(in);
    ftmr_str rest = *text, line, banner = FTMR_LITERAL("%%MatrixMarket");
    if (!ftmr_take_row(in, &rest, &line))
        return false;
    format->target_column += !format->source_column && !format->target_column;
    ftmr_str trimmed = ftmr_trim(line);
    if (ftmr_equal_ignoring_case(ftmr_str_of(trimmed.data, ftmr_min(trimmed.size, banner.size)),
                                 banner)) {
        ftmr_read_banner(in, line);
    } else if (ftmr_is_separator_hint(trimmed) && !format->header_columns) {
        ftmr_note_input(in, line, "skipped the line that names the separator");
    } else if (!ftmr_is_edge_comment(line) && format->is_matrix && !in->promises_records) {
        ftmr_read_size_line(in, line);
    } else if (!ftmr_is_edge_comment(line)) {
        format->separator =
            format->header_columns ? format->separator : ftmr_guess_separator(line, true);
        if (format->header_columns || format->is_matrix ||
            !ftmr_is_edge_header(ftmr_edge_fields(format, line))) {
            format->separator = format->separator == '\t' && format->header_columns
                                    ? '\t'
                                    : ftmr_guess_separator(line, false);
            return ftmr_inspect_first_edge(in, line);
        }
        ftmr_read_edge_header(in, line);
    }
    *text = rest;
    return false;
}

FTMR_READER(ftmr_edges, ftmr_edge, FTMR_TEXT, ftmr_edges_head, ftmr_sync_to_row, ftmr_parse_edge);

FTMR_FN ftmr_edges ftmr_read_edges(ftmr_job *job, ftmr_paths paths)
{
    return ftmr_edges_open(job, paths, ftmr_cstr(""));
}

#endif
