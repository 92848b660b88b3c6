/* Tables with a header row, separated by tabs, commas, semicolons, bars or blanks. Columns are
 * asked for by name, so their order may differ from file to file. */
#ifndef FTMR_READERS_COLUMNS_H
#define FTMR_READERS_COLUMNS_H

#include "../api/reader.h"
#include "fields.h"

enum { FTMR_MOST_COLUMNS = 64, FTMR_MOST_TITLE_LINES = 20 };

typedef struct {
    const ftmr_str
        *fields; /* Those that were asked for, in that order, without quotes or padding. */
    ftmr_in *in; /* For ftmr_bad_input. */
} ftmr_row;

typedef struct {
    ftmr_str fields[FTMR_MOST_COLUMNS];
    uint64_t columns[FTMR_MOST_COLUMNS]; /* Where each of those is. */
    uint64_t wanted, width, titles;
    uint64_t first_title; /* Its offset in the file. */
    uint64_t separator;   /* 0 for blanks. */
} ftmr_table_format;

FTMR_HOT ftmr_table_format *ftmr_table_format_of(ftmr_in *in)
{
    return (ftmr_table_format *)in->head_state;
}

FTMR_FN bool ftmr_is_comment(ftmr_str line)
{
    return ftmr_starts_with(ftmr_trim(line), FTMR_LITERAL("#"));
}

/* How many of the wanted names the line has once, when cut at the format's separator. A name in
 * another case counts if the exact one is not there. */
FTMR_FN size_t ftmr_match_header(ftmr_in *in, ftmr_str line, ftmr_str *repeated)
{
    ftmr_table_format *format = ftmr_table_format_of(in);
    size_t found = 0;
    format->wanted = 0;
    for (ftmr_str names = in->argument; names.size; format->wanted++) {
        ftmr_str name = ftmr_trim(ftmr_take_field(&names, ','));
        ftmr_fields fields = ftmr_fields_of(line, format->separator);
        size_t matches[2] = {0, 0}, columns[2] = {0, 0};
        format->width = 0;
        for (ftmr_str field; ftmr_next_field(&fields, &field); format->width++)
            if (ftmr_equal_ignoring_case(field, name)) {
                matches[!ftmr_str_equal(field, name)]++;
                columns[!ftmr_str_equal(field, name)] = format->width;
            }
        format->columns[format->wanted] = columns[!matches[0]];
        found += matches[!matches[0]] != 0;
        *repeated = matches[!matches[0]] > 1 ? name : *repeated;
    }
    return found;
}

FTMR_FN bool ftmr_is_table_header(ftmr_in *in, ftmr_str line)
{
    ftmr_table_format *format = ftmr_table_format_of(in);
    /* A table of one column has no separator; with a comma for one, its blanks stay. */
    bool single = !memchr(line.data, ' ', line.size) ||
                  ftmr_equal_ignoring_case(ftmr_trim(line), in->argument);
    for (const char *separator = "\t;,| "; *separator; separator++) {
        ftmr_str repeated = FTMR_ZERO;
        format->separator = (uint64_t)(*separator != ' ' ? *separator : single ? ',' : 0);
        if ((*separator != ' ' && !memchr(line.data, *separator, line.size)) ||
            ftmr_match_header(in, line, &repeated) < format->wanted)
            continue;
        ftmr_excerpt name = ftmr_excerpt_of(repeated);
        if (repeated.data)
            ftmr_bad_input(in, line, "more than one column is named \"%s\"", name.text);
        return true;
    }
    return false;
}

/* The header is the first line that has all the names. It may start with a #. */
FTMR_FN bool ftmr_columns_head(ftmr_in *in, ftmr_str *text)
{
    ftmr_table_format *format = ftmr_table_format_of(in);
    ftmr_str line = *text;
    bool more = ftmr_take_row(in, text, &line), comment = more && ftmr_is_comment(line);
    if (more && (comment || !ftmr_is_blank_row(line))) {
        ftmr_str names = line, next = *text, below = FTMR_ZERO;
        if (comment)
            ftmr_take(&names, (size_t)(ftmr_trim(line).data + 1 - line.data));
        while (comment && ftmr_take_row(in, &next, &below) && ftmr_is_blank_row(below))
            continue;
        /* A comment is the header only if it is the last, and no plain header follows it. */
        if (!(comment &&
              (ftmr_is_comment(below) || (below.size && ftmr_is_table_header(in, below)))) &&
            (ftmr_is_table_header(in, line) || (comment && ftmr_is_table_header(in, names))))
            return true;
        if (!comment && !format->titles++)
            format->first_title = ftmr_in_offset(in, line.data);
        if (!comment && format->titles == 1)
            ftmr_note_input(in, line, "skipped a line above the header");
    }
    ftmr_excerpt names = ftmr_excerpt_of(in->argument);
    if (format->titles > FTMR_MOST_TITLE_LINES || (!more && in->at_end && format->titles))
        return FTMR_ERROR(in->status,
                          "%s:%" PRIu64
                          ": no header row here or just below names all of the columns %s",
                          in->path, ftmr_in_line_at(in, format->first_title), names.text);
    return false;
}

/* Turns each "" into ", where the field lies: those bytes of the buffer are used up. */
FTMR_FN ftmr_str ftmr_undouble_quotes(ftmr_in *in, ftmr_str field)
{
    char *to = ftmr_in_writable(in, field.data);
    size_t size = 0;
    for (size_t i = 0; i < field.size; i += 1 + (size_t)(to[size - 1] == '"'))
        to[size++] = field.data[i];
    return ftmr_str_of(to, size);
}

FTMR_OUTLINE bool ftmr_parse_row(ftmr_in *in, ftmr_str *text, ftmr_row *row)
{
    ftmr_table_format *format = ftmr_table_format_of(in);
    ftmr_str line;
    if (!ftmr_take_row(in, text, &line) || ftmr_is_blank_row(line))
        return false;
    ftmr_fields fields = ftmr_fields_of(line, format->separator);
    uint64_t width = 0, filled = 0, doubled = 0;
    for (ftmr_str field; ftmr_scan_field(&fields, &field); width++) {
        filled = field.size ? width + 1 : filled;
        for (size_t i = 0; i < format->wanted; i++)
            if (format->columns[i] == width) {
                format->fields[i] = field;
                doubled |= (uint64_t)fields.doubled_quotes << i;
            }
    }
    bool fits = !fields.bad_quotes && width >= format->width && filled <= format->width;
    if (FTMR_UNLIKELY(*line.data == '#' || *line.data == ' ') && ftmr_is_comment(line) &&
        (!fits || filled == 1))
        return false;
    if (fields.bad_quotes)
        return ftmr_bad_input(in, line,
                              "the quotation marks do not pair up; a field cannot span lines");
    if (!fits)
        return ftmr_bad_input(in, line, "the row has %" PRIu64 " columns, and the header %" PRIu64,
                              width, format->width);
    for (size_t i = 0; doubled; i++, doubled >>= 1)
        if (doubled & 1)
            format->fields[i] = ftmr_undouble_quotes(in, format->fields[i]);
    row->fields = format->fields;
    row->in = in;
    return true;
}

FTMR_READER(ftmr_columns, ftmr_row, FTMR_TEXT, ftmr_columns_head, ftmr_sync_to_row, ftmr_parse_row);

/* `names` has commas between, as in "city,population". */
FTMR_FN ftmr_columns ftmr_read_columns(ftmr_job *job, ftmr_paths paths, const char *names)
{
    size_t count = 0;
    for (ftmr_str rest = ftmr_cstr(names); rest.size; count++) {
        ftmr_str name = ftmr_trim(ftmr_take_field(&rest, ','));
        for (ftmr_str later = rest; later.size;)
            if (ftmr_str_equal(name, ftmr_trim(ftmr_take_field(&later, ','))))
                ftmr_fail_job(job, "ftmr_read_columns was asked for a column twice, in \"%s\"",
                              names);
    }
    if (!count || count > FTMR_MOST_COLUMNS)
        ftmr_fail_job(job, "ftmr_read_columns takes 1 to %d names, not %zu", FTMR_MOST_COLUMNS,
                      count);
    return ftmr_columns_open(job, paths, ftmr_cstr(names));
}

#endif
