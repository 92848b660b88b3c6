/* Tables whose cells are separated by tabs, semicolons, commas, bars or blanks. Columns are asked
 * for by name, so that their order may differ from file to file, or else by number. */
#ifndef FTMR_READERS_COLUMNS_H
#define FTMR_READERS_COLUMNS_H

#include "header.h"
#include "table_sync.h"

typedef struct {
    const ftmr_str
        *fields; /* Those that were asked for, in that order, without quotes or padding. */
    ftmr_in *in; /* For ftmr_bad_input. */
} ftmr_row;

/* Whether `upper` has no number, and has a word above some number of `lower`; with `only`, above
 * nothing else. */
FTMR_FN bool ftmr_has_words_over_numbers(const ftmr_line *upper, const ftmr_line *lower,
                                         char separator, bool only)
{
    ftmr_cells above = ftmr_cells_in(upper, separator), below = ftmr_cells_in(lower, separator);
    bool has_some = false;
    double number;
    for (ftmr_cell word, cell; ftmr_next_cell(&above, &word) && ftmr_next_cell(&below, &cell);) {
        bool over_number = ftmr_parse_double(cell.text, &number);
        if (ftmr_looks_numeric(word.text) || (only && word.text.size && !over_number))
            return false;
        has_some |= word.text.size && over_number;
    }
    return has_some;
}

FTMR_FN bool ftmr_head_by_name(ftmr_in *in, ftmr_str *text)
{
    ftmr_table_layout *table = ftmr_layout_in(in);
    ftmr_lookahead ahead = {in, *text, false};
    ftmr_line header, first, second;
    bool has_header = ftmr_need_header(&ahead, &header);
    const char *rows = ahead.rest.data;
    if (has_header)
        ftmr_adopt_header(in, &header, table->separator);
    if (table->most_width > 1 && ftmr_look_at_row(&ahead, &first) &&
        ftmr_look_at_row(&ahead, &second) &&
        ftmr_has_words_over_numbers(&first, &second, table->separator, true) &&
        ftmr_names_in(table, first.text, table->separator).in_order != table->header.in_order)
        return ftmr_bad_input(in, first.text,
                              "this row may hold units; remove it, or " FTMR_HOW_TO_READ_ALL);
    return ftmr_start_rows(&ahead, text, rows);
}

/* Digits are names where they cannot be numbers of columns, as 2019 seldom can. */
FTMR_FN bool ftmr_columns_head(ftmr_in *in, ftmr_str *text)
{
    ftmr_table_layout *table = ftmr_layout_in(in);
    ftmr_lookahead ahead = {in, *text, false};
    ftmr_line first, second;
    ftmr_asking asking = ftmr_want_by_number(in);
    if (asking == FTMR_BY_NAME)
        return ftmr_head_by_name(in, text);
    if (!ftmr_look_at_row(&ahead, &first))
        return ftmr_start_rows(&ahead, text, ahead.rest.data);
    const char *below = ahead.rest.data, separator = ftmr_separator_of(in, &first);
    uint32_t needed = table->columns[table->wanted - 1] + 1,
             width = ftmr_cut_line(in, &first, separator).width;
    if (asking == FTMR_BY_DIGITS && width < needed)
        return ftmr_head_by_name(in, text);
    if (asking == FTMR_BY_DIGITS && ftmr_want_by_name(in, &first, separator))
        return ftmr_bad_input(in, first.text,
                              "the columns may be meant by number, or as named in this row; write "
                              "$1 for the first column, or \"1\" in quotes for one of that name");
    ftmr_want_by_number(in);
    table->separator = (char)(width > 1 ? separator : ',');
    table->least_width = separator == '\t' ? needed : (uint32_t)ftmr_max(width, needed);
    table->most_width = separator == '\t' ? UINT32_MAX : table->least_width; /* SAM's rows vary. */
    if (asking == FTMR_BY_PLACE || !ftmr_look_at_row(&ahead, &second) ||
        !ftmr_has_words_over_numbers(&first, &second, table->separator, false))
        return ftmr_start_rows(&ahead, text, first.text.data);
    ftmr_note_input(in, first.text, "skipped the header");
    ftmr_adopt_header(in, &first, table->separator);
    return ftmr_start_rows(&ahead, text, below);
}

FTMR_OUTLINE bool ftmr_parse_row(ftmr_in *in, ftmr_str *text, ftmr_row *row)
{
    ftmr_cut cut;
    row->fields = ftmr_layout_in(in)->fields;
    row->in = in;
    return ftmr_take_data_row(in, text, &cut);
}

FTMR_READER(ftmr_columns, ftmr_row, FTMR_TEXT, ftmr_columns_head, ftmr_sync_table, ftmr_parse_row);

/* `columns` has commas between, as in "city,population" or "1,3". */
FTMR_FN ftmr_columns ftmr_read_columns(ftmr_job *job, ftmr_paths paths, const char *columns)
{
    ftmr_check_asked(job, "ftmr_read_columns", columns, 1, FTMR_MOST_COLUMNS);
    return ftmr_columns_open(job, paths, ftmr_cstr(columns));
}

#endif
