/* The rows of a table, once its head has said how they are laid out. */
#ifndef FTMR_READERS_TABLE_H
#define FTMR_READERS_TABLE_H

#include "lines.h"
#include "rules.h"

#define FTMR_HOW_TO_SAY \
    "name the columns, or number them as in \"1,2\" (--columns, or ftmr_read_edge_columns)"
#define FTMR_HOW_TO_READ_ALL "to take every row as data, number the columns as in \"$1,$2\""
enum { FTMR_MOST_COLUMNS = 64, FTMR_SUSPECT_BITS = 4096 };

typedef struct {
    uint64_t in_order, in_any_order, wanted; /* Fingerprints of a row's cells, and of some. */
} ftmr_row_names;

typedef struct {
    ftmr_str fields[FTMR_MOST_COLUMNS]; /* Of the latest row, as they were asked for. */
    uint32_t
        columns[FTMR_MOST_COLUMNS + 1]; /* Those that are wanted, ascending; then UINT32_MAX. */
    uint8_t field_of[FTMR_MOST_COLUMNS];
    uint32_t wanted, least_width, most_width;
    char separator;
    bool is_edges, has_header;
    ftmr_row_names header;
    uint8_t suspects[FTMR_SUSPECT_BITS / 8]; /* First cells that call for a closer look at a row. */
} ftmr_table_layout;

FTMR_HOT ftmr_table_layout *ftmr_layout_in(ftmr_in *in)
{
    return (ftmr_table_layout *)in->head_state;
}

/* Makes `column`, from 0, the next field. */
FTMR_FN void ftmr_want_column(ftmr_table_layout *table, uint32_t column)
{
    uint32_t at = table->wanted;
    for (; at && table->columns[at - 1] > column; at--) {
        table->columns[at] = table->columns[at - 1];
        table->field_of[at] = table->field_of[at - 1];
    }
    table->columns[at] = column;
    table->field_of[at] = (uint8_t)table->wanted++;
    table->columns[table->wanted] = UINT32_MAX;
}

/* ---- Cutting one row */

typedef struct {
    ftmr_str text, first;   /* All of it but its end; its first cell. */
    ftmr_str tail;          /* After an edge: a comment, or attributes in braces. */
    uint32_t width, filled; /* Its cells; those up to the last that is not empty. */
    uint64_t quoted;        /* A bit for each field. */
    bool bad_quotes, unclosed;
} ftmr_cut;

/* Also fills in the table's fields. */
FTMR_HOT ftmr_cut ftmr_scan_row(ftmr_table_layout *table, ftmr_str text, char separator,
                                ftmr_quoting quoting)
{
    ftmr_cells cells = ftmr_cells_of(text, separator, quoting);
    ftmr_cut cut = FTMR_ZERO;
    size_t next = 0;
    for (ftmr_cell cell; ftmr_scan_cell(&cells, &cell); cut.width++) {
        if (!separator && table->is_edges && cut.width && !cell.quoted &&
            ftmr_is_one_of(*cell.text.data, "#%{")) {
            ftmr_take(&cells.rest, ftmr_span_before(cells.rest, '\n', '\r'));
            cut.tail = ftmr_str_of(cell.text.data, (size_t)(cells.rest.data - cell.text.data));
            break;
        }
        cut.first = cut.width ? cut.first : cell.text;
        cut.filled = cell.text.size ? cut.width + 1 : cut.filled;
        for (; table->columns[next] == cut.width && next < table->wanted; next++) {
            table->fields[table->field_of[next]] = cell.text;
            cut.quoted |= (uint64_t)cell.quoted << table->field_of[next];
        }
    }
    cut.text = ftmr_str_of(text.data, text.size - cells.rest.size);
    cut.bad_quotes = cells.bad_quotes;
    cut.unclosed = cells.unclosed;
    return cut;
}

FTMR_OUTLINE ftmr_cut ftmr_cut_row(ftmr_table_layout *table, ftmr_str text, char separator,
                                   ftmr_quoting quoting)
{
    return ftmr_scan_row(table, text, separator, quoting);
}

FTMR_HOT bool ftmr_row_fits(const ftmr_table_layout *table, const ftmr_cut *cut)
{
    return !cut->bad_quotes && cut->width >= table->least_width && cut->filled <= table->most_width;
}

/* Between tabs, quotes are often just text. They are here if this line, and where a quote stays
 * open the next one too, is a whole row as it stands. */
FTMR_FN bool ftmr_are_quotes_text(ftmr_in *in, ftmr_str text, bool unclosed, bool *starved)
{
    ftmr_table_layout *table = ftmr_layout_in(in);
    for (int line = 0; line <= unclosed; line++) {
        while (text.size && ftmr_ends_row(*text.data))
            ftmr_take(&text, 1);
        ftmr_cut cut = ftmr_cut_row(table, text, '\t', FTMR_QUOTES_ARE_TEXT);
        *starved = cut.text.size == text.size && !in->at_end;
        if (cut.filled && !ftmr_row_fits(table, &cut))
            return false;
        ftmr_take(&text, cut.text.size);
    }
    return true;
}

/* For a line that does not fit as it stands. False if that takes more text. */
FTMR_FN bool ftmr_cut_again(ftmr_in *in, ftmr_str text, ftmr_cut *cut)
{
    ftmr_table_layout *table = ftmr_layout_in(in);
    const char separator = table->separator;
    bool starved = false;
    ftmr_line_kind kind = ftmr_kind_of_line(cut->text);
    if (!cut->filled || kind == FTMR_COMMENT_LINE ||
        (table->is_edges && kind > FTMR_CELL_ERROR_LINE))
        return true;
    if (table->is_edges && (separator ? separator == '\t' && !table->has_header : true)) {
        ftmr_cut other = ftmr_cut_row(table, text, separator ? 0 : '\t', FTMR_QUOTES_IN_LINE);
        *cut = ftmr_row_fits(table, &other) ? other : *cut; /* Edge lists mix tabs and blanks. */
        return true;
    }
    ftmr_quoting quoting =
        separator == '\t' && ftmr_are_quotes_text(in, text, cut->unclosed, &starved)
            ? FTMR_QUOTES_ARE_TEXT
        : separator ? FTMR_QUOTES_SPAN_LINES
                    : FTMR_QUOTES_IN_LINE;
    *cut = ftmr_cut_row(table, text, separator, quoting);
    starved |= cut->text.size == text.size || (cut->unclosed && quoting == FTMR_QUOTES_SPAN_LINES);
    return !starved || in->at_end;
}

/* Takes a row of any kind. False if it is not complete yet. */
FTMR_HOT bool ftmr_take_table_row(ftmr_in *in, ftmr_str *text, ftmr_cut *cut)
{
    ftmr_table_layout *table = ftmr_layout_in(in);
    ftmr_str rest = ftmr_without_bom(*text);
    *cut = ftmr_scan_row(table, rest, table->separator, FTMR_QUOTES_IN_LINE);
    if (FTMR_UNLIKELY(cut->text.size == rest.size) && (!in->at_end || !text->size))
        return false;
    if (FTMR_UNLIKELY(!ftmr_row_fits(table, cut))) {
        ftmr_cut again = *cut; /* So that the other can stay in registers. */
        if (!ftmr_cut_again(in, rest, &again))
            return false;
        *cut = again;
    }
    ftmr_take(&rest, cut->text.size);
    ftmr_take_line_end(&rest);
    *text = rest;
    return true;
}

/* ---- Rows that are not data */

/* Of its first eight bytes in any case, and its size. */
FTMR_HOT size_t ftmr_suspect_bit(ftmr_str cell)
{
    return ((ftmr_first_words(cell).low | FTMR_EACH_BYTE(0x20)) + cell.size) * FTMR_SALT_A >> 52;
}

FTMR_FN void ftmr_add_suspect(ftmr_table_layout *table, ftmr_str cell)
{
    size_t bit = ftmr_suspect_bit(cell);
    table->suspects[bit / 8] |= (uint8_t)(1 << bit % 8);
}

FTMR_FN ftmr_str ftmr_without_comment_mark(ftmr_str line)
{
    ftmr_skip_padding(&line, '\t');
    while (line.size && ftmr_is_one_of(*line.data, "#%"))
        ftmr_take(&line, 1);
    return line;
}

FTMR_FN ftmr_row_names ftmr_names_in(const ftmr_table_layout *table, ftmr_str line, char separator)
{
    ftmr_cells cells =
        ftmr_cells_of(ftmr_without_comment_mark(line), separator, FTMR_QUOTES_SPAN_LINES);
    ftmr_row_names names = FTMR_ZERO;
    ftmr_cell cell;
    for (uint32_t column = 0, next = 0; ftmr_next_cell(&cells, &cell); column++) {
        uint64_t name = 0;
        while (cell.text.size)
            name = ftmr_mix(name, (unsigned char)ftmr_lower(ftmr_take_cell_byte(&cell)));
        names.in_any_order += name;
        names.in_order += name * (2 * column + 1);
        for (; table->columns[next] == column; next++)
            names.wanted = ftmr_mix(names.wanted, name);
    }
    return names;
}

/* Files that cat has joined repeat their header. */
FTMR_FN bool ftmr_repeats_header(ftmr_in *in, const ftmr_cut *cut)
{
    const ftmr_table_layout *table = ftmr_layout_in(in);
    ftmr_row_names names = ftmr_names_in(table, cut->text, table->separator);
    bool same = names.in_order == table->header.in_order ||
                (!table->is_edges && table->wanted > 1 && names.wanted == table->header.wanted);
    if (same && table->most_width == 1)
        ftmr_bad_input(in, cut->text,
                       "this may be a value, or the header again; " FTMR_HOW_TO_READ_ALL);
    else if (!same && names.in_any_order == table->header.in_any_order)
        ftmr_bad_input(in, cut->text,
                       "the header comes again with its columns in another order; give each table "
                       "as a file of its own");
    return same;
}

/* In an edge list, no row starts with #. Elsewhere one may, so only what cannot be a row is
 * dropped. */
FTMR_FN bool ftmr_is_comment_row(ftmr_in *in, const ftmr_cut *cut)
{
    const ftmr_table_layout *table = ftmr_layout_in(in);
    ftmr_line_kind kind = ftmr_kind_of_line(table->is_edges ? cut->first : cut->text);
    bool fits = ftmr_row_fits(table, cut);
    if (table->is_edges || kind <= FTMR_CELL_ERROR_LINE)
        return kind > FTMR_PREAMBLE_LINE;
    if (kind != FTMR_COMMENT_LINE || (cut->first.size == 1 && table->separator == '\t'))
        return !fits && (cut->width == 1 || !table->separator) &&
               (kind == FTMR_PREAMBLE_LINE || *ftmr_trim(cut->text).data == '#');
    if (fits && table->separator && (cut->filled > 1 || table->most_width == 1))
        ftmr_bad_input(
            in, cut->text,
            "this may be a comment or a row; remove it, or put its first cell in quotes");
    return true;
}

/* Whether a row that has been taken off `*text` is data. It is put back if that takes more text. */
FTMR_FN bool ftmr_is_data_row(ftmr_in *in, ftmr_str before, ftmr_str *text, const ftmr_cut *cut)
{
    const ftmr_table_layout *table = ftmr_layout_in(in);
    if (!cut->filled || (table->has_header && ftmr_repeats_header(in, cut)) ||
        ftmr_is_comment_row(in, cut))
        return false;
    if (cut->bad_quotes)
        return ftmr_bad_input(in, cut->text, "the quotation marks do not pair up");
    if (!ftmr_row_fits(table, cut))
        return ftmr_bad_input(
            in, cut->text, "the row has %" PRIu32 " columns, and %s %" PRIu32 "%s", cut->width,
            table->has_header                 ? "the header"
            : table->most_width == UINT32_MAX ? "needs"
                                              : "the first",
            cut->width < table->least_width ? table->least_width : table->most_width,
            table->is_edges && table->most_width != UINT32_MAX
                ? "; if this is an edge list all the same, and no adjacency list as METIS "
                  "has, " FTMR_HOW_TO_SAY
                : "");
    if (!table->has_header || !ftmr_is_among(cut->first, FTMR_TOTAL_WORDS, false))
        return !in->status->code;
    ftmr_str after = *text;
    while (after.size && (ftmr_is_space(*after.data) || *after.data == table->separator))
        ftmr_take(&after, 1);
    if (!after.size && in->at_end)
        ftmr_bad_input(
            in, cut->text,
            "the last row may be the total of the others; remove it, or " FTMR_HOW_TO_READ_ALL);
    *text = after.size ? *text : before;
    return after.size;
}

/* Turns "" into ", where the field lies: those bytes of the buffer are used up. */
FTMR_INLINE ftmr_str ftmr_unquote(ftmr_in *in, ftmr_str field)
{
    ftmr_cell cell = {field, true};
    char *to = ftmr_in_writable(in, field.data);
    for (field.size = 0; cell.text.size; field.size++)
        to[field.size] = ftmr_take_cell_byte(&cell);
    return field;
}

/* As a reader's `parse`: takes one row, and returns whether it is data, now in the table's fields.
 */
FTMR_HOT bool ftmr_take_data_row(ftmr_in *in, ftmr_str *text, ftmr_cut *cut)
{
    ftmr_table_layout *table = ftmr_layout_in(in);
    const ftmr_str before = *text;
    if (!ftmr_take_table_row(in, text, cut))
        return false;
    size_t bit = ftmr_suspect_bit(cut->first);
    if (FTMR_UNLIKELY(!cut->first.size || (*cut->first.data | 6) == ('#' | '%') ||
                      table->suspects[bit / 8] >> bit % 8 & 1 || !ftmr_row_fits(table, cut))) {
        ftmr_cut copy = *cut;
        if (!ftmr_is_data_row(in, before, text, &copy))
            return false;
    }
    for (uint64_t left = cut->quoted; FTMR_UNLIKELY(left); left &= left - 1) {
        ftmr_str *field = &table->fields[__builtin_ctzll(left)];
        if (ftmr_span_before(*field, '"', '\r') < field->size)
            *field = ftmr_unquote(in, *field);
    }
    return true;
}

#endif
