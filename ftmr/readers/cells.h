/* The tokenizer of all tables: it cuts a row into cells, as spreadsheets and scripts write them.
 * A row ends at LF, CRLF or CR. */
#ifndef FTMR_READERS_CELLS_H
#define FTMR_READERS_CELLS_H

#include "../base/number.h"

typedef enum { FTMR_QUOTES_IN_LINE, FTMR_QUOTES_SPAN_LINES, FTMR_QUOTES_ARE_TEXT } ftmr_quoting;

typedef struct {
    ftmr_str text; /* Without padding and quotes. */
    bool quoted;   /* Then "" still stands for ". */
} ftmr_cell;

typedef struct {
    ftmr_str rest;  /* It may go on past this row. */
    char separator; /* Two in a row enclose an empty cell. If 0, any run of blanks separates. */
    ftmr_quoting quoting;
    bool done, bad_quotes;
    bool unclosed; /* More text might close the last quote. */
} ftmr_cells;

FTMR_HOT ftmr_cells ftmr_cells_of(ftmr_str text, char separator, ftmr_quoting quoting)
{
    ftmr_cells cells = {text, separator, quoting, false, false, false};
    return cells;
}

FTMR_HOT bool ftmr_ends_row(char byte) { return byte == '\n' || byte == '\r'; }

FTMR_HOT void ftmr_skip_padding(ftmr_str *text, char separator)
{
    while (text->size && FTMR_UNLIKELY((unsigned char)*text->data <= ' ') &&
           ftmr_is_space(*text->data) && !ftmr_ends_row(*text->data) && *text->data != separator)
        ftmr_take(text, 1);
}

/* How many bytes come before the first quotation mark that is not doubled. */
FTMR_OUTLINE size_t ftmr_before_closing_quote(ftmr_str text)
{
    ftmr_str rest = text, skipped;
    for (; ftmr_take_until(&rest, '"', &skipped); ftmr_take(&rest, 1))
        if (!rest.size || *rest.data != '"')
            return text.size - rest.size - 1;
    return text.size;
}

/* Whether a cell can end where `*after` starts. If so, its padding is taken. */
FTMR_HOT bool ftmr_can_end_cell(ftmr_str *after, char separator)
{
    ftmr_str rest = *after;
    ftmr_skip_padding(&rest, separator);
    bool can = !rest.size || ftmr_ends_row(*rest.data) ||
               (separator ? *rest.data == separator : rest.size < after->size);
    *after = can ? rest : *after;
    return can;
}

/* False if the quotes do not enclose the cell. Where they hold no separator, as in "Up" and down,
 * they can only be text. */
FTMR_HOT bool ftmr_take_quoted(ftmr_cells *cells, ftmr_str *inside)
{
    ftmr_str rest = ftmr_str_of(cells->rest.data + 1, cells->rest.size - 1), reach = rest;
    if (cells->quoting == FTMR_QUOTES_IN_LINE)
        reach.size = ftmr_span_before(reach, '\n', '\r');
    *inside = ftmr_take(&rest, ftmr_before_closing_quote(reach));
    bool closed = inside->size < reach.size;
    ftmr_take(&rest, closed);
    if (closed && ftmr_can_end_cell(&rest, cells->separator)) {
        cells->rest = rest;
        return true;
    }
    cells->unclosed |= !closed;
    char separator = (char)(cells->separator ? cells->separator : ' ');
    cells->bad_quotes |=
        !closed || ftmr_span_before_any(*inside, separator, '\n', '\r') < inside->size;
    return false;
}

/* False when the row has no more. `rest` then starts with the row's end. */
FTMR_HOT bool ftmr_scan_cell(ftmr_cells *cells, ftmr_cell *cell)
{
    ftmr_str *rest = &cells->rest;
    const char separator = cells->separator;
    if (cells->done)
        return false;
    ftmr_skip_padding(rest, separator);
    cell->quoted = rest->size && FTMR_UNLIKELY(*rest->data == '"') &&
                   cells->quoting != FTMR_QUOTES_ARE_TEXT && ftmr_take_quoted(cells, &cell->text);
    if (!cell->quoted) {
        cell->text = ftmr_take(rest, separator ? ftmr_span_before_any(*rest, separator, '\n', '\r')
                                               : ftmr_word_size(*rest, ftmr_space_bits(*rest)));
        while (cell->text.size &&
               FTMR_UNLIKELY(ftmr_is_space(cell->text.data[cell->text.size - 1])))
            cell->text.size--;
    }
    if (!separator)
        ftmr_skip_padding(rest, 0);
    cells->done =
        !rest->size || (separator ? *rest->data != separator : ftmr_ends_row(*rest->data));
    ftmr_take(rest, separator && !cells->done);
    return true;
}

/* The same, out of line, for headers and rare rows. */
FTMR_OUTLINE bool ftmr_next_cell(ftmr_cells *cells, ftmr_cell *cell)
{
    return ftmr_scan_cell(cells, cell);
}

FTMR_INLINE char ftmr_lower(char byte)
{
    return (char)(byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte);
}

/* Takes the next byte of what a cell stands for, in which a line ends in LF. */
FTMR_INLINE char ftmr_take_cell_byte(ftmr_cell *cell)
{
    char byte = *ftmr_take(&cell->text, 1).data;
    if (cell->quoted && cell->text.size &&
        (byte == '"' || (byte == '\r' && *cell->text.data == '\n')))
        ftmr_take(&cell->text, 1);
    return (char)(byte == '\r' ? '\n' : byte);
}

FTMR_FN bool ftmr_cells_equal(ftmr_cell a, ftmr_cell b, bool in_any_case)
{
    while (a.text.size && b.text.size) {
        char first = ftmr_take_cell_byte(&a), second = ftmr_take_cell_byte(&b);
        if (in_any_case ? ftmr_lower(first) != ftmr_lower(second) : first != second)
            return false;
    }
    return !a.text.size && !b.text.size;
}

#endif
