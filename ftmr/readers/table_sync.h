/* Finding the first row of a split, when a quoted cell may span lines.
 *
 * A line starts either a row or the rest of such a cell. Both readings are followed from a little
 * before the split: where one is impossible, or they meet, a row starts. If not, it starts earlier.
 */
#ifndef FTMR_READERS_TABLE_SYNC_H
#define FTMR_READERS_TABLE_SYNC_H

#include "table.h"

/* So many bytes of rows with no quote among them are taken not to lie inside one cell. If they do,
 * the split before finds that out, and the job fails. */
#define FTMR_UNQUOTED_BYTES (128 * FTMR_KIB)
enum { FTMR_FIRST_REACH_BYTES = 2048, FTMR_ROWS_TO_CONVINCE = 16 };

FTMR_OUTLINE bool ftmr_take_any_row(ftmr_in *in, ftmr_str *text, ftmr_cut *cut)
{
    return ftmr_take_table_row(in, text, cut);
}

FTMR_FN bool ftmr_pass_row(ftmr_in *in, ftmr_str *text)
{
    ftmr_cut cut;
    ftmr_take_any_row(in, text, &cut);
    return false;
}

FTMR_FN bool ftmr_pass_line(ftmr_in *in, ftmr_str *text)
{
    (void)in;
    ftmr_take(text, ftmr_span_before(*text, '\n', '\r'));
    return ftmr_take(text, text->size != 0).size;
}

FTMR_FN bool ftmr_are_rows(ftmr_in *in, ftmr_str text)
{
    ftmr_cut cut;
    for (int row = 0; row < FTMR_ROWS_TO_CONVINCE && ftmr_take_any_row(in, &text, &cut); row++)
        if (cut.filled && !ftmr_row_fits(ftmr_layout_in(in), &cut) && !ftmr_kind_of_line(cut.text))
            return false;
    return true;
}

/* From the start of a line, moves to that of a row, `reach` bytes on at most. False if it cannot
 * tell. */
FTMR_FN bool ftmr_move_to_row(ftmr_in *in, size_t reach)
{
    ftmr_table_layout *table = ftmr_layout_in(in);
    ftmr_str outside = in->text, inside = in->text;
    const char *limit = outside.data + reach;
    size_t size =
        ftmr_before_closing_quote(ftmr_str_of(inside.data, ftmr_min(reach + 1, inside.size)));
    if (size >= reach) {
        if (reach < FTMR_UNQUOTED_BYTES / 2 || !ftmr_are_rows(in, outside))
            return false;
        while (reach && !ftmr_ends_row(outside.data[reach - 1]))
            reach--;
        ftmr_take(&in->text, reach);
        return true;
    }
    ftmr_take(&inside, size + 1);
    if (!ftmr_can_end_cell(&inside, table->separator))
        return true;
    ftmr_cut cut = ftmr_cut_row(table, inside, table->separator, FTMR_QUOTES_SPAN_LINES);
    ftmr_take(&inside, cut.text.size);
    if (cut.unclosed || !inside.size)
        return false;
    ftmr_take_line_end(&inside);
    while (outside.data != inside.data && outside.data <= limit && inside.data <= limit)
        if (!ftmr_take_any_row(in, outside.data < inside.data ? &outside : &inside, &cut))
            return false;
    in->text = outside;
    return outside.data == inside.data && outside.data <= limit;
}

FTMR_FN bool ftmr_sync_table(ftmr_in *in, ftmr_str *text)
{
    const uint64_t begin = ftmr_in_offset(in, text->data) + 1,
                   known = ftmr_max(in->first_record, in->last_stop);
    if (!ftmr_layout_in(in)->separator) /* Between blanks, a row is a line. */
        return ftmr_pass_line(in, text);
    for (uint64_t reach = FTMR_FIRST_REACH_BYTES; !in->status->code; reach *= 8) {
        bool is_sure = begin <= known + reach || reach > FTMR_MOST_RECORD_BYTES / 4;
        ftmr_in_seek(in, is_sure ? known : begin - reach);
        if (is_sure || !ftmr_in_complete(in, ftmr_pass_line, begin))
            break;
        uint64_t line = ftmr_in_offset(in, in->text.data);
        if (line < begin && ftmr_in_demand(in, begin - line + 2) &&
            ftmr_move_to_row(in, begin - line))
            break;
    }
    return ftmr_in_complete(in, ftmr_pass_row, begin);
}

#endif
