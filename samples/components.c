/* Weakly connected components, by the alternating stars of Kiveris, Lattanzi, Mirrokni, Rastogi and
 * Vassilvitskii. Each round hands neighbours over to smaller vertices, until every component is a
 * star around its smallest. That takes few rounds even on a long path. */
#include "graph.h"

enum { UNSETTLED = 0 };

/* A vertex's smallest neighbour comes first, and repeats lie together. */
FTMR_DATASET_WITH(neighbours, uint64_t, uint64_t, ftmr_default, ftmr_default, ftmr_ascending,
                  ftmr_default);

static void connect(neighbours_out out, uint64_t a, uint64_t b)
{
    neighbours_emit(out, a, b);
    if (a != b)
        neighbours_emit(out, b, a);
}

static void connect_ends(neighbours_out out, ftmr_edge edge)
{
    connect(out, edge.source, edge.target);
}
FTMR_MAPPER(load, ftmr_edges, neighbours, connect_ends);

/* Points every larger neighbour at the smallest one. A vertex that has none smaller is a root, and
 * points at itself. */
static void hand_over_larger(neighbours_out out, uint64_t vertex, neighbours_values all)
{
    uint64_t first = neighbours_first(all, vertex), least = first < vertex ? first : vertex;
    if (least == vertex)
        neighbours_emit(out, vertex, vertex);
    for (uint64_t last = least, other; neighbours_next(&all, &other); last = other) {
        if (other == last || other == vertex)
            continue;
        if (other > vertex)
            neighbours_emit(out, other, least);
        ftmr_add_tally(out.task, UNSETTLED, least != vertex);
    }
}
FTMR_REDUCER(large_star, neighbours, neighbours, hand_over_larger);

/* Connects a vertex, and all that it points at, to the smallest of those. */
static void hand_over_smaller(neighbours_out out, uint64_t vertex, neighbours_values smaller)
{
    uint64_t least = neighbours_first(smaller, vertex);
    connect(out, vertex, least);
    for (uint64_t last = least, other; neighbours_next(&smaller, &other); last = other)
        if (other != last && other != vertex)
            connect(out, other, least);
}
FTMR_REDUCER(small_star, neighbours, neighbours, hand_over_smaller);

FTMR_WRITER(save, neighbours, print_pair);

int main(int argc, char **argv)
{
    const char *usage =
        "components -o OUT [--columns A,B] EDGES...\n"
        "Writes a line of vertex<TAB>smallest vertex of its weak component.\n" COLUMNS_HELP;
    const char *columns = NULL;
    sample_option options[] = {{.name = "columns", .text = &columns}, {0}};
    sample run = sample_start(argc, argv, usage, options);
    if (!run.has_work)
        return sample_finish(run);

    neighbours graph = load(ftmr_read_edge_columns(run.job, run.inputs, columns)), pointers;
    for (;;) {
        pointers = large_star(graph);
        neighbours_drop(graph);
        if (!neighbours_tally(pointers, UNSETTLED))
            break;
        graph = small_star(pointers);
        neighbours_drop(pointers);
    }
    save(pointers, run.output);
    return sample_finish(run);
}
