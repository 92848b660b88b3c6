/* Breadth-first search. Each level costs what its frontier touches: both joins are led by the small
 * side, and a union does not copy what has been reached. */
#include "graph.h"

enum { MENTIONS = 0 };

FTMR_DATASET_COMBINED(vertices, uint64_t, ftmr_none, ftmr_distinct);
FTMR_DATASET(depths, uint64_t, uint64_t);

typedef struct {
    uint64_t source;
    bool undirected;
} search;
FTMR_STRUCT(search, source, undirected);

static void link_and_look(links_out out, ftmr_edge edge, search from)
{
    link_edge(out, edge, from.undirected);
    if (edge.source == from.source || edge.target == from.source)
        ftmr_add_tally(out.task, MENTIONS, 1);
}
FTMR_MAPPER(load, ftmr_edges, links, link_and_look, search);

static void start(depths_out out, uint64_t depth, uint64_t source)
{
    depths_emit(out, source, depth);
}
FTMR_MAPPER(seed, ftmr_numbers, depths, start, uint64_t);

static void follow(vertices_out out, uint64_t vertex, depths_values depth, links_values targets)
{
    (void)vertex, (void)depth;
    for (uint64_t target; links_next(&targets, &target);)
        vertices_emit(out, target, FTMR_NONE);
}
FTMR_JOIN(expand, depths, links, vertices, follow);

static void keep_new(depths_out out, uint64_t vertex, vertices_values found, depths_values known,
                     uint64_t depth)
{
    (void)found;
    if (!known.count)
        depths_emit(out, vertex, depth);
}
FTMR_JOIN(discover, vertices, depths, depths, keep_new, uint64_t);

FTMR_WRITER(save, depths, print_pair);

int main(int argc, char **argv)
{
    const char *usage = "bfs -o OUT --source V [--undirected] [--columns A,B] EDGES...\n"
                        "Writes a line of vertex<TAB>depth for each vertex that is reached.\n"
                        "  --source V         the vertex to start from\n"
                        "  --undirected       every edge goes both ways\n" COLUMNS_HELP;
    const char *columns = NULL;
    search from = {0};
    sample_option options[] = {{.name = "source", .required = true, .count = &from.source},
                               {.name = "undirected", .flag = &from.undirected},
                               {.name = "columns", .text = &columns},
                               {0}};
    sample run = sample_start(argc, argv, usage, options);
    if (!run.has_work)
        return sample_finish(run);

    links graph = load(ftmr_read_edge_columns(run.job, run.inputs, columns), from);
    if (!links_tally(graph, MENTIONS))
        ftmr_fail_job(run.job, "source vertex %" PRIu64 " is not in the graph", from.source);
    depths reached = seed(ftmr_count_to(run.job, 1), from.source), frontier = reached;
    for (uint64_t depth = 1; depths_count(frontier); depth++) {
        vertices neighbours = expand(frontier, graph);
        depths next = discover(neighbours, reached, depth), all = depths_union(reached, next);
        vertices_drop(neighbours);
        depths_drop(frontier);
        depths_drop(reached);
        frontier = next;
        reached = all;
    }
    save(reached, run.output);
    return sample_finish(run);
}
