/* The top of an edge list: which columns are the source, the target and the weight. */
#ifndef FTMR_READERS_EDGE_HEAD_H
#define FTMR_READERS_EDGE_HEAD_H

#include "edge_cells.h"
#include "header.h"

#define FTMR_NO_COLUMN UINT32_MAX
#define FTMR_TWO_SETS_OF_IDS \
    "its sources and targets are two sets of ids; if they are one all the same, " FTMR_HOW_TO_SAY
enum { FTMR_SOURCE_FIELD, FTMR_TARGET_FIELD, FTMR_WEIGHT_FIELD };

typedef struct {
    ftmr_table_layout table;
    uint64_t least_id, id_span; /* A matrix bounds its ids. */
    double no_weight;           /* What an edge has if there is no such column. */
    bool symmetric, has_decimal_commas;
    char usual_byte; /* Between all cells of a row that takes the fast path; 0 if none can. */
} ftmr_edge_layout;

FTMR_STATIC_ASSERT(sizeof(ftmr_edge_layout) <= FTMR_HEAD_STATE_BYTES, "a reader has no more room");

FTMR_HOT ftmr_edge_layout *ftmr_edge_layout_in(ftmr_in *in)
{
    return (ftmr_edge_layout *)in->head_state;
}

/* ---- What comments say of the graph */

FTMR_FN void ftmr_read_matrix_head(ftmr_in *in, const ftmr_line *banner, const ftmr_line *line)
{
    ftmr_edge_layout *edges = ftmr_edge_layout_in(in);
    ftmr_str kind = ftmr_cell_at(banner, 0, 4);
    uint64_t sizes[3] = {0, 0, 0};
    edges->symmetric = ftmr_is_among(kind, "symmetric|skew-symmetric|hermitian", false);
    if (!ftmr_is_among(ftmr_cell_at(banner, 0, 2), "coordinate", false) ||
        !(edges->symmetric || ftmr_is_among(kind, "general", false)))
        ftmr_bad_input(
            in, banner->text,
            "only general and symmetric Matrix Market files in coordinate format are edge lists");
    for (uint32_t i = 0; i < 3; i++)
        if (!ftmr_parse_u64(ftmr_cell_at(line, 0, i), &sizes[i]))
            ftmr_bad_input(in, line->text,
                           "a Matrix Market file needs its rows, columns and entries here");
    if (sizes[0] != sizes[1] && !in->argument.size)
        ftmr_bad_input(in, line->text, "the matrix is not square, so " FTMR_TWO_SETS_OF_IDS);
    /* One real number cannot stand for these entries, in both directions. */
    if (ftmr_is_among(kind, "skew-symmetric", false) ||
        ftmr_is_among(ftmr_cell_at(banner, 0, 3), "complex", false))
        edges->no_weight = NAN;
    edges->least_id = 1;
    edges->id_span = ftmr_max(ftmr_max(sizes[0], sizes[1]), 1) - 1;
    in->promises_records = true;
    in->promised_records = sizes[2];
}

/* Moves `*ahead` on only past a matrix's size line, since a comment may be the header. */
FTMR_FN void ftmr_heed_comments(ftmr_lookahead *ahead)
{
    ftmr_in *in = ahead->in;
    ftmr_lookahead below = *ahead;
    ftmr_line line, banner = FTMR_ZERO;
    while (ftmr_look_at_line(&below, &line) && line.kind > FTMR_CELL_ERROR_LINE) {
        banner = line.kind == FTMR_MATRIX_LINE ? line : banner;
        ftmr_edge_layout_in(in)->symmetric |= line.kind == FTMR_SYMMETRIC_LINE;
        if (line.kind == FTMR_BIPARTITE_LINE && !in->argument.size)
            ftmr_bad_input(in, line.text, "the graph is bipartite, so " FTMR_TWO_SETS_OF_IDS);
    }
    if (banner.text.size && !below.starved)
        ftmr_read_matrix_head(in, &banner, &line);
    if (banner.text.size || below.starved)
        *ahead = below;
}

/* ---- The columns */

FTMR_FN void ftmr_want_ends(ftmr_table_layout *table, const uint32_t *ends)
{
    table->wanted = 0;
    ftmr_want_column(table, ends[FTMR_SOURCE_FIELD]);
    ftmr_want_column(table, ends[FTMR_TARGET_FIELD]);
}

FTMR_FN bool ftmr_want_named_ends(ftmr_in *in, const ftmr_line *line, char separator)
{
    ftmr_cells cells = ftmr_cells_in(line, separator);
    uint32_t found[2] = {0, 0}, ends[2] = {0, 0}, column = 0;
    for (ftmr_cell cell; ftmr_next_cell(&cells, &cell); column++) {
        ftmr_word_kind kind = ftmr_kind_of_word(cell.text);
        if (kind == FTMR_SOURCE_WORD || kind == FTMR_TARGET_WORD)
            found[kind == FTMR_TARGET_WORD]++, ends[kind == FTMR_TARGET_WORD] = column;
    }
    ftmr_want_ends(ftmr_layout_in(in), ends);
    return found[0] == 1 && found[1] == 1;
}

/* Under a header that does not name them, there must be only two columns that can be the ends. */
FTMR_FN void ftmr_want_possible_ends(ftmr_in *in, const ftmr_line *header, const ftmr_line *first)
{
    ftmr_cells names = ftmr_cells_in(header, ftmr_separator_of(in, header));
    ftmr_cells cells = ftmr_cells_in(first, ftmr_separator_of(in, first));
    uint32_t ends[3] = {0, 1, 0}, possible = 0, column = 0;
    uint64_t id;
    for (ftmr_cell name, cell; ftmr_next_cell(&names, &name) && ftmr_next_cell(&cells, &cell);
         column++)
        if (ftmr_kind_of_word(name.text) < FTMR_WEIGHT_WORD &&
            (possible < 2 || !ftmr_read_vertex(cell.text, &id)))
            ends[ftmr_min(possible++, 2)] = column;
    if (column > 2 && possible != 2)
        ftmr_bad_input(in, header->text,
                       "the header does not tell which columns are the source and the "
                       "target; " FTMR_HOW_TO_SAY);
    else if (column > 2)
        ftmr_want_ends(ftmr_layout_in(in), ends);
}

/* The column of that name, or else the one after the ends if it holds numbers. */
FTMR_FN void ftmr_want_weight(ftmr_in *in, const ftmr_line *header, const ftmr_line *first)
{
    ftmr_table_layout *table = ftmr_layout_in(in);
    ftmr_cells names = ftmr_cells_in(header, ftmr_separator_of(in, header));
    ftmr_str third = ftmr_cell_at(first, table->separator, table->columns[1] + 1);
    double number;
    bool is_number = ftmr_read_weight(third, table->separator, &number) ||
                     ftmr_has_thousands(third, ',') ||
                     ftmr_kind_of_word(third) == FTMR_MISSING_WORD;
    uint32_t weight = FTMR_NO_COLUMN, column = 0;
    for (ftmr_cell name; header->text.size && ftmr_next_cell(&names, &name); column++) {
        ftmr_word_kind kind = ftmr_kind_of_word(name.text);
        if (column != table->columns[0] && column != table->columns[1] &&
            (kind == FTMR_WEIGHT_WORD || (kind == FTMR_MEASURE_WORD && weight == FTMR_NO_COLUMN)))
            weight = column;
        is_number &= column != table->columns[1] + 1 || kind != FTMR_LABEL_WORD;
    }
    is_number &= !header->text.size || table->columns[1] + 1 < column;
    if (weight != FTMR_NO_COLUMN || is_number)
        ftmr_want_column(table, weight != FTMR_NO_COLUMN ? weight : table->columns[1] + 1);
}

/* ---- The whole */

/* The first separator that leaves ids in the columns of the ends, if any does. */
FTMR_FN char ftmr_separator_of_edge(ftmr_in *in, const ftmr_line *line)
{
    const ftmr_str *fields = ftmr_layout_in(in)->fields;
    const char separators[] = FTMR_SEPARATORS;
    uint64_t id;
    for (size_t i = 0; i < sizeof separators; i++)
        if (ftmr_cut_line(in, line, separators[i]).width > ftmr_layout_in(in)->columns[1] &&
            !ftmr_read_vertex(fields[FTMR_SOURCE_FIELD], &id) &&
            !ftmr_read_vertex(fields[FTMR_TARGET_FIELD], &id))
            return separators[i];
    return ftmr_separator_of(in, line);
}

/* Whether it is no header, but an edge, well written or not. pandas numbers the columns that have
 * no names, after an empty cell over its index. */
FTMR_FN bool ftmr_is_meant_as_edge(ftmr_in *in, const ftmr_line *line)
{
    const uint32_t *columns = ftmr_layout_in(in)->columns;
    char separator = ftmr_separator_of_edge(in, line);
    return !ftmr_is_among(line->text, ",0,1|\t0\t1|;0;1", true) &&
           (ftmr_looks_numeric(ftmr_cell_at(line, separator, columns[0])) ||
            ftmr_looks_numeric(ftmr_cell_at(line, separator, columns[1])));
}

/* Sets what the first edge shows: how wide the rows are, and whether they can take the fast path.
 */
FTMR_FN void ftmr_follow_first_edge(ftmr_in *in, const ftmr_line *first, bool by_number)
{
    ftmr_edge_layout *edges = ftmr_edge_layout_in(in);
    ftmr_table_layout *table = &edges->table;
    const ftmr_cut cut = ftmr_cut_line(in, first, table->separator);
    const uint32_t needed = table->columns[table->wanted - 1] + 1;
    ftmr_str weight = table->fields[FTMR_WEIGHT_FIELD], rest = first->text;
    uint64_t id;
    if (!table->has_header) {
        table->least_width = (uint32_t)ftmr_max(in->argument.size ? 0 : cut.filled, needed);
        table->most_width = in->argument.size ? UINT32_MAX : (uint32_t)ftmr_max(cut.width, needed);
    } else if (by_number) { /* R has no name over its row names. */
        table->most_width = UINT32_MAX;
    }
    /* METIS starts with its counts of vertices and edges. If all rows are as wide, those are equal.
     */
    if (!in->argument.size &&
        ftmr_is_among(ftmr_cstr(ftmr_suffix_of(in->path)), ".graph|.metis", false) &&
        ftmr_str_equal(table->fields[FTMR_SOURCE_FIELD], table->fields[FTMR_TARGET_FIELD]))
        ftmr_bad_input(
            in, first->text,
            "this looks like a METIS adjacency list; if it is an edge list, " FTMR_HOW_TO_SAY);
    edges->has_decimal_commas =
        table->wanted > 2 && cut.width >= needed && memchr(weight.data, ',', weight.size);
    if (table->columns[1] == 1 && table->field_of[0] == FTMR_SOURCE_FIELD &&
        table->field_of[1] == FTMR_TARGET_FIELD && ftmr_take_u64(&rest, &id) && rest.size &&
        (table->separator ? *rest.data == table->separator : ftmr_is_space(*rest.data)))
        edges->usual_byte = *rest.data;
}

FTMR_FN bool ftmr_edges_head(ftmr_in *in, ftmr_str *text)
{
    const uint32_t first_two[] = {0, 1};
    ftmr_edge_layout *edges = ftmr_edge_layout_in(in);
    ftmr_table_layout *table = &edges->table;
    ftmr_lookahead ahead = {in, *text, false};
    ftmr_line header = FTMR_ZERO, first;
    table->is_edges = true;
    edges->id_span = UINT64_MAX;
    edges->no_weight = 1;
    ftmr_heed_comments(&ahead);
    const bool is_told = in->argument.size, is_matrix = in->promises_records;
    const bool is_named =
        is_told ? ftmr_want_by_number(in) == FTMR_BY_NAME && ftmr_need_header(&ahead, &header)
                : !is_matrix && ftmr_find_header(&ahead, ftmr_want_named_ends, &header);
    if (!is_named && !is_told)
        ftmr_want_ends(table, first_two);
    bool has_edge = ftmr_look_at_row(&ahead, &first);
    bool has_header = is_named || (has_edge && !is_matrix && !ftmr_is_meant_as_edge(in, &first));
    if (has_header && !is_named) {
        header = first;
        if ((has_edge = ftmr_look_at_row(&ahead, &first)) && !is_told)
            ftmr_want_possible_ends(in, &header, &first);
    }
    if (!has_edge)
        return ftmr_start_rows(&ahead, text, ahead.rest.data);
    if (!has_header)
        header.text = header.span = ftmr_cstr("");
    const char above = (char)(is_named ? table->separator : ftmr_separator_of(in, &header));
    table->separator = above;
    if (!has_header || !above || ftmr_cut_line(in, &first, above).width < 2)
        table->separator = ftmr_separator_of_edge(in, &first);
    if (!is_told && !isnan(edges->no_weight))
        ftmr_want_weight(in, &header, &first);
    if (has_header)
        ftmr_adopt_header(in, &header, above);
    if (has_header && !is_told && !header.kind)
        ftmr_note_input(in, header.text, "skipped the header");
    ftmr_follow_first_edge(in, &first, is_told && !is_named);
    return ftmr_start_rows(&ahead, text, first.text.data);
}

#endif
