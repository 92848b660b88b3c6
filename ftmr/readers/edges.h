/* Edge lists, as they are published and saved: tables of a source, a target and perhaps a weight.
 */
#ifndef FTMR_READERS_EDGES_H
#define FTMR_READERS_EDGES_H

#include "edge_head.h"
#include "table_sync.h"

typedef struct {
    uint64_t source, target;
    bool symmetric; /* The file says that the edge goes both ways. */
    double weight;  /* 1 if the file has none, and NaN if this edge lacks its own. */
} ftmr_edge;

/* ---- Any row */

FTMR_FN bool ftmr_parse_vertex(ftmr_in *in, ftmr_str row, ftmr_str cell, uint64_t *id)
{
    const ftmr_edge_layout *edges = ftmr_edge_layout_in(in);
    const char *problem = cell.size ? ftmr_read_vertex(cell, id) : "";
    if (!problem && *id - edges->least_id <= edges->id_span)
        return true;
    ftmr_excerpt shown = ftmr_excerpt_of(cell);
    if (!problem)
        return ftmr_bad_input(in, row,
                              "the entry lies outside the %" PRIu64 " x %" PRIu64 " matrix",
                              edges->id_span + 1, edges->id_span + 1);
    if (!cell.size)
        return ftmr_bad_input(in, row, "an edge needs two vertex ids");
    return ftmr_bad_input(in, row, "vertex id \"%s\" is %s", shown.text, problem);
}

FTMR_FN bool ftmr_parse_weight(ftmr_in *in, ftmr_str row, ftmr_str cell, double *weight)
{
    const ftmr_edge_layout *edges = ftmr_edge_layout_in(in);
    if (!(edges->has_decimal_commas && ftmr_has_thousands(cell, '.')) &&
        ftmr_read_weight(cell, edges->table.separator, weight))
        return true;
    ftmr_excerpt shown = ftmr_excerpt_of(cell);
    bool negative = ftmr_starts_with(cell, FTMR_LITERAL("-"));
    ftmr_take(&cell, negative);
    *weight = !ftmr_is_among(cell, "inf|infinity", false) ? NAN : negative ? -HUGE_VAL : HUGE_VAL;
    return !cell.size || ftmr_kind_of_word(cell) == FTMR_MISSING_WORD ||
           ftmr_kind_of_line(cell) == FTMR_CELL_ERROR_LINE ||
           ftmr_bad_input(
               in, row,
               "weight \"%s\" is not a plain number; to do without weights, " FTMR_HOW_TO_SAY,
               shown.text);
}

FTMR_OUTLINE bool ftmr_parse_edge_slowly(ftmr_in *in, ftmr_str *text, ftmr_edge *edge)
{
    const ftmr_edge_layout *edges = ftmr_edge_layout_in(in);
    const ftmr_str *fields = edges->table.fields;
    ftmr_cut cut;
    if (!ftmr_take_data_row(in, text, &cut) ||
        !ftmr_parse_vertex(in, cut.text, fields[FTMR_SOURCE_FIELD], &edge->source) ||
        !ftmr_parse_vertex(in, cut.text, fields[FTMR_TARGET_FIELD], &edge->target))
        return false;
    edge->weight = edges->no_weight;
    if (edges->table.wanted > FTMR_WEIGHT_FIELD)
        return ftmr_parse_weight(in, cut.text, fields[FTMR_WEIGHT_FIELD], &edge->weight);
    /* NetworkX writes {'weight': 3}. */
    for (ftmr_str rest = cut.tail; !in->argument.size && rest.size && *cut.tail.data == '{';
         ftmr_take(&rest, 1))
        if (ftmr_starts_with(rest, FTMR_LITERAL("'weight': "))) {
            ftmr_take_field(&rest, ' ');
            return ftmr_parse_weight(
                in, cut.text, ftmr_take(&rest, ftmr_span_before(rest, ',', '}')), &edge->weight);
        }
    return true;
}

/* ---- The usual row: two ids and plain cells, with one byte between */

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

/* Takes the rest of a row after its ids, and returns its size; or 0 if it is not a usual one. */
FTMR_OUTLINE size_t ftmr_usual_rest(const ftmr_edge_layout *edges, ftmr_str text, double *weight)
{
    const ftmr_table_layout *table = &edges->table;
    ftmr_str rest = text;
    uint32_t width = 2;
    for (char after = edges->usual_byte; !ftmr_ends_row(after); after = *ftmr_take(&rest, 1).data) {
        ftmr_str cell = ftmr_take(&rest, ftmr_span_before_any(rest, edges->usual_byte, '\n', '\r'));
        if (!rest.size ||
            (cell.size ? *cell.data <= '%' || *cell.data == '{' : !ftmr_ends_row(*rest.data)))
            return 0;
        if (width == table->columns[2] &&
            (edges->has_decimal_commas || !ftmr_parse_double(cell, weight)))
            return 0;
        width += cell.size != 0;
    }
    return width >= table->least_width && width <= table->most_width ? text.size - rest.size : 0;
}

FTMR_HOT bool ftmr_parse_edge(ftmr_in *in, ftmr_str *text, ftmr_edge *edge)
{
    const ftmr_edge_layout *edges = ftmr_edge_layout_in(in);
    ftmr_str rest = *text;
    char between = 0, end = 0;
    edge->symmetric = edges->symmetric;
    edge->weight = edges->no_weight;
    if (FTMR_LIKELY(rest.size >= 32 && ftmr_take_id(&rest, &edge->source, &between) &&
                    between == edges->usual_byte && between &&
                    ftmr_take_id(&rest, &edge->target, &end) &&
                    edge->source - edges->least_id <= edges->id_span &&
                    edge->target - edges->least_id <= edges->id_span)) {
        bool is_usual = ftmr_ends_row(end) && edges->table.least_width == 2;
        if (FTMR_UNLIKELY(end == between)) {
            double weight = edge->weight;
            is_usual = ftmr_take(&rest, ftmr_usual_rest(edges, rest, &weight)).size;
            edge->weight = weight;
            end = rest.data[-1];
        }
        if (FTMR_LIKELY(is_usual)) {
            ftmr_take(&rest, FTMR_UNLIKELY(end == '\r') && rest.size && *rest.data == '\n');
            *text = rest;
            return true;
        }
    }
    ftmr_edge slow = FTMR_ZERO; /* Copies, so that the fast path's stay in registers. */
    ftmr_str after = ftmr_str_of(text->data, text->size);
    bool parsed = ftmr_parse_edge_slowly(in, &after, &slow);
    ftmr_take(text, text->size - after.size);
    edge->source = slow.source;
    edge->target = slow.target;
    edge->weight = slow.weight;
    return parsed;
}

FTMR_READER(ftmr_edges, ftmr_edge, FTMR_TEXT, ftmr_edges_head, ftmr_sync_table, ftmr_parse_edge);

/* `columns` are the source, the target and perhaps the weight, as in "from,to" or "2,3,1". With
 * NULL, the file must tell. */
FTMR_FN ftmr_edges ftmr_read_edge_columns(ftmr_job *job, ftmr_paths paths, const char *columns)
{
    if (columns)
        ftmr_check_asked(job, "ftmr_read_edge_columns", columns, 2, 3);
    return ftmr_edges_open(job, paths, ftmr_cstr(columns ? columns : ""));
}

FTMR_FN ftmr_edges ftmr_read_edges(ftmr_job *job, ftmr_paths paths)
{
    return ftmr_read_edge_columns(job, paths, NULL);
}

#endif
