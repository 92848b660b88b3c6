/* The top of a table: looking at its first lines, and finding the columns that were asked for. */
#ifndef FTMR_READERS_HEADER_H
#define FTMR_READERS_HEADER_H

#include "table.h"

/* A head looks at lines without taking them, and starts over if it is starved. */
typedef struct {
    ftmr_in *in;
    ftmr_str rest;
    bool starved;
} ftmr_lookahead;

enum { FTMR_HEADER_SPAN_BYTES = 2048 };

typedef struct {
    ftmr_str text;
    ftmr_str span; /* The same, and what a quoted cell in it may go on to. */
    ftmr_line_kind kind;
} ftmr_line;

/* Passes over blank lines, and those of bare separators. */
FTMR_FN bool ftmr_look_at_line(ftmr_lookahead *ahead, ftmr_line *line)
{
    for (bool blank = true; blank;) {
        ftmr_str rest = ftmr_without_bom(ahead->rest);
        size_t size = ftmr_span_before(rest, '\n', '\r');
        ahead->starved |= size + FTMR_HEADER_SPAN_BYTES > rest.size && !ahead->in->at_end;
        if (ahead->starved || !(ahead->rest = rest).size)
            return false;
        line->span = ftmr_str_of(rest.data, ftmr_min(size + FTMR_HEADER_SPAN_BYTES, rest.size));
        line->text = ftmr_take(&rest, size);
        ftmr_take_line_end(&rest);
        ahead->rest = rest;
        for (size_t i = 0; blank && i < size; i++)
            blank = ftmr_is_one_of(line->text.data[i], FTMR_SEPARATORS "\" ");
    }
    line->kind = ftmr_kind_of_line(line->text);
    return true;
}

FTMR_FN ftmr_cells ftmr_cells_in(const ftmr_line *line, char separator)
{
    return ftmr_cells_of(line->span, separator,
                         separator && separator != '\t' ? FTMR_QUOTES_SPAN_LINES
                                                        : FTMR_QUOTES_IN_LINE);
}

FTMR_FN ftmr_cut ftmr_cut_line(ftmr_in *in, const ftmr_line *line, char separator)
{
    return ftmr_cut_row(ftmr_layout_in(in), line->span, separator,
                        ftmr_cells_in(line, separator).quoting);
}

/* Also without a label, as in "# columns: time src dst". */
FTMR_FN ftmr_line ftmr_uncommented(ftmr_line line)
{
    ftmr_str rest = ftmr_without_comment_mark(line.text), after = rest, word;
    if (ftmr_next_word(&after, &word) && word.data[word.size - 1] == ':')
        rest = after;
    ftmr_take(&line.span, line.text.size - rest.size);
    line.text = rest;
    return line;
}

/* Empty if the line has none there. */
FTMR_FN ftmr_str ftmr_cell_at(const ftmr_line *line, char separator, uint32_t column)
{
    ftmr_cells cells = ftmr_cells_in(line, separator);
    for (ftmr_cell cell; ftmr_next_cell(&cells, &cell);)
        if (!column--)
            return cell.text;
    return ftmr_str_of(line->text.data, 0);
}

/* The first that cuts the line; 0, for blanks, if none does. */
FTMR_FN char ftmr_separator_of(ftmr_in *in, const ftmr_line *line)
{
    const char *separator = FTMR_SEPARATORS;
    while (*separator && ftmr_cut_line(in, line, *separator).width == 1)
        separator++;
    return *separator;
}

/* The next line that can be a row. */
FTMR_FN bool ftmr_look_at_row(ftmr_lookahead *ahead, ftmr_line *line)
{
    while (ftmr_look_at_line(ahead, line))
        if (line->kind <= FTMR_CELL_ERROR_LINE ||
            (line->kind == FTMR_MARKED_LINE && !ftmr_layout_in(ahead->in)->is_edges &&
             ftmr_separator_of(ahead->in, line)))
            return true;
    return false;
}

/* Ends a head, unless it was starved: the rows start at `at`. */
FTMR_FN bool ftmr_start_rows(const ftmr_lookahead *ahead, ftmr_str *text, const char *at)
{
    ftmr_take(text, ahead->starved ? 0 : (size_t)(at - text->data));
    return !ahead->starved;
}

/* Once the columns are known. Rows must then be as wide as this header. */
FTMR_FN void ftmr_adopt_header(ftmr_in *in, const ftmr_line *header, char separator)
{
    ftmr_table_layout *table = ftmr_layout_in(in);
    ftmr_cut cut = ftmr_cut_line(in, header, separator);
    ftmr_cells cells = ftmr_cells_in(header, separator);
    table->has_header = true;
    table->least_width =
        (uint32_t)ftmr_max(table->is_edges ? 0 : cut.filled, table->columns[table->wanted - 1] + 1);
    table->most_width = (uint32_t)ftmr_max(cut.width, table->least_width);
    table->header = ftmr_names_in(table, cut.text, separator);
    for (ftmr_cell cell; ftmr_next_cell(&cells, &cell);)
        ftmr_add_suspect(table, cell.text);
    for (ftmr_str words = ftmr_cstr(FTMR_TOTAL_WORDS); words.size;)
        ftmr_add_suspect(table, ftmr_take_field(&words, '|'));
}

/* ---- What is asked for: a row of names and numbers with commas between, such as `site,"a,b",$3`
 */

typedef enum { FTMR_BY_NAME, FTMR_BY_DIGITS, FTMR_BY_PLACE } ftmr_asking;

FTMR_FN ftmr_cells ftmr_asked_cells(ftmr_str asked)
{
    return ftmr_cells_of(asked, ',', FTMR_QUOTES_SPAN_LINES);
}

/* $3 is the third column. So is 3, if all that is asked for is numbers. */
FTMR_FN ftmr_asking ftmr_asking_of(ftmr_cell asked, uint32_t *column)
{
    uint64_t number = 0;
    bool by_place = ftmr_starts_with(asked.text, FTMR_LITERAL("$"));
    ftmr_take(&asked.text, by_place);
    if (asked.quoted || !ftmr_parse_u64(asked.text, &number) || !number || number > INT32_MAX)
        return FTMR_BY_NAME;
    *column = (uint32_t)number - 1;
    return by_place ? FTMR_BY_PLACE : FTMR_BY_DIGITS;
}

/* Wants the columns by number, and returns how sure it is that they are meant so. */
FTMR_FN ftmr_asking ftmr_want_by_number(ftmr_in *in)
{
    ftmr_cells all = ftmr_asked_cells(in->argument);
    ftmr_asking least = FTMR_BY_PLACE;
    uint32_t column = 0;
    ftmr_layout_in(in)->wanted = 0;
    for (ftmr_cell asked; ftmr_next_cell(&all, &asked);
         ftmr_want_column(ftmr_layout_in(in), column))
        least = (ftmr_asking)ftmr_min(least, ftmr_asking_of(asked, &column));
    return least;
}

/* Wants the columns by name, if `line` has them all. A name in another case counts if the exact one
 * is not there. */
FTMR_FN bool ftmr_want_by_name(ftmr_in *in, const ftmr_line *line, char separator)
{
    ftmr_cells all = ftmr_asked_cells(in->argument);
    ftmr_str repeated = FTMR_ZERO;
    ftmr_layout_in(in)->wanted = 0;
    for (ftmr_cell asked, cell; ftmr_next_cell(&all, &asked);) {
        uint32_t matches[2] = {0, 0}, columns[2] = {0, 0};
        ftmr_cells cells = ftmr_cells_in(line, separator);
        for (uint32_t column = 0; ftmr_next_cell(&cells, &cell); column++)
            for (int loosely = 0; loosely < 2; loosely++)
                if (ftmr_cells_equal(cell, asked, loosely))
                    matches[loosely]++, columns[loosely] = column;
        uint32_t column = columns[!matches[0]], found = matches[!matches[0]], place;
        if (ftmr_asking_of(asked, &place) == FTMR_BY_PLACE)
            column = place, found = 1;
        if (!found)
            return false;
        repeated = found > 1 ? asked.text : repeated;
        ftmr_want_column(ftmr_layout_in(in), column);
    }
    ftmr_excerpt name = ftmr_excerpt_of(repeated);
    return !repeated.size || line->kind > FTMR_PREAMBLE_LINE ||
           ftmr_bad_input(in, line->text,
                          "more than one column is named \"%s\"; give its number, as in $2",
                          name.text);
}

/* ---- Finding the header */

/* Wants the columns that `line` names when it is cut at `separator`, if it names them all. */
typedef bool (*ftmr_matcher)(ftmr_in *in, const ftmr_line *line, char separator);

/* Tries each separator, and leaves the table with the one that matches. One column alone is read as
 * between commas, so that its blanks stay. */
FTMR_FN bool ftmr_is_header(ftmr_in *in, const ftmr_line *line, ftmr_matcher match)
{
    const char separators[] = FTMR_SEPARATORS "\0,";
    for (size_t i = 0; i < sizeof separators - 1; i++) {
        ftmr_layout_in(in)->separator = separators[i];
        if ((i == sizeof separators - 2 || ftmr_cut_line(in, line, separators[i]).width > 1) &&
            match(in, line, separators[i]))
            return true;
    }
    return false;
}

FTMR_FN bool ftmr_is_as_wide(ftmr_in *in, const ftmr_line *header, const ftmr_line *row)
{
    char separator = ftmr_layout_in(in)->separator;
    ftmr_cut names = ftmr_cut_line(in, header, separator),
             cells = ftmr_cut_line(in, row, separator);
    if (cells.width == 1 && names.width > 1)
        cells = ftmr_cut_line(in, row, ftmr_separator_of(in, row));
    return names.filled <= cells.width && cells.filled <= names.width;
}

/* The header is the first line that matches, below any titles; or a comment that matches and is as
 * wide as the first row. If there is one, `*ahead` is then past it. */
FTMR_FN bool ftmr_find_header(ftmr_lookahead *ahead, ftmr_matcher match, ftmr_line *header)
{
    ftmr_in *in = ahead->in;
    ftmr_table_layout *table = ftmr_layout_in(in);
    ftmr_lookahead below = *ahead, below_comment = *ahead;
    ftmr_line line, title = FTMR_ZERO, comment = FTMR_ZERO;
    for (int titles = 0; titles <= FTMR_MOST_TITLE_LINES && ftmr_look_at_line(&below, &line);) {
        *header = line.kind > FTMR_PREAMBLE_LINE ? ftmr_uncommented(line) : line;
        bool matches = ftmr_is_header(in, header, match);
        if (!matches && line.kind > FTMR_PREAMBLE_LINE) { /* A name may start with the mark. */
            *header = line;
            matches = ftmr_is_header(in, header, match);
        }
        if (line.kind > FTMR_PREAMBLE_LINE) {
            if (matches)
                comment = *header, below_comment = below;
            continue;
        }
        if (matches) {
            ftmr_cut cut = ftmr_cut_line(in, header, table->separator);
            ftmr_take(&ahead->rest, (size_t)(cut.text.data + cut.text.size - ahead->rest.data));
            if (titles)
                ftmr_note_input(in, title.text, "skipped a line above the header");
            return true;
        }
        if (comment.text.size && ftmr_is_header(in, &comment, match) &&
            ftmr_is_as_wide(in, &comment, &line)) {
            *header = comment;
            *ahead = below_comment;
            return true;
        }
        if (table->is_edges && ftmr_looks_numeric(line.text)) /* No edge may pass for a title. */
            break;
        title = titles++ ? title : line;
    }
    ahead->starved = below.starved;
    return false;
}

/* For columns that were asked for by name. A file with no rows needs no header. */
FTMR_FN bool ftmr_need_header(ftmr_lookahead *ahead, ftmr_line *header)
{
    ftmr_excerpt names = ftmr_excerpt_of(ahead->in->argument);
    if (ftmr_find_header(ahead, ftmr_want_by_name, header))
        return true;
    while (ftmr_look_at_line(ahead, header))
        if (header->kind <= FTMR_PREAMBLE_LINE)
            return ftmr_bad_input(ahead->in, header->text,
                                  "no header row here or just below names all of the columns %s; "
                                  "where there is none, number them as in \"1,3\"",
                                  names.text);
    return false;
}

/* Fails the job unless `asked` is from `least` to `most` different columns. */
FTMR_FN void ftmr_check_asked(ftmr_job *job, const char *call, const char *asked, size_t least,
                              size_t most)
{
    ftmr_cells all = ftmr_asked_cells(ftmr_cstr(asked));
    size_t count = 0;
    for (ftmr_cell name, other; *asked && ftmr_next_cell(&all, &name); count++)
        for (ftmr_cells later = all; count < most && ftmr_next_cell(&later, &other);)
            if (ftmr_cells_equal(name, other, false))
                ftmr_fail_job(job, "%s was asked for a column twice, in \"%s\"", call, asked);
    if (count < least || count > most)
        ftmr_fail_job(job, "%s takes %zu to %zu columns, not %zu", call, least, most, count);
}

#endif
