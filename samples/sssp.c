/* Shortest paths from one vertex, by Bellman and Ford. A round follows only the links of the
 * vertices that have just come nearer, and costs what those touch. */
#include "graph.h"

enum { MENTIONS = 0 };

typedef struct {
    uint64_t target;
    double length;
} road;
FTMR_STRUCT(road, target, length);
FTMR_DATASET(roads, uint64_t, road);

static void shorten(double *least, double other) { *least = other < *least ? other : *least; }
FTMR_DATASET_COMBINED(distances, uint64_t, double, shorten);

typedef struct {
    uint64_t source;
    bool undirected;
} search;
FTMR_STRUCT(search, source, undirected);

static void add_road(roads_out out, ftmr_edge edge, search from)
{
    if (!(edge.weight >= 0))
        ftmr_fail(out.task,
                  "the edge from %" PRIu64 " to %" PRIu64
                  " has a weight that is negative or missing",
                  edge.source, edge.target);
    roads_emit(out, edge.source, (road){edge.target, edge.weight});
    if (from.undirected || edge.symmetric)
        roads_emit(out, edge.target, (road){edge.source, edge.weight});
    if (edge.source == from.source || edge.target == from.source)
        ftmr_add_tally(out.task, MENTIONS, 1);
}
FTMR_MAPPER(load, ftmr_edges, roads, add_road, search);

static void start(distances_out out, uint64_t only, uint64_t source)
{
    (void)only;
    distances_emit(out, source, 0);
}
FTMR_MAPPER(seed, ftmr_numbers, distances, start, uint64_t);

static void follow(distances_out out, uint64_t vertex, distances_values here, roads_values onward)
{
    const double distance = distances_first(here, 0);
    (void)vertex;
    for (road next; roads_next(&onward, &next);)
        distances_emit(out, next.target, distance + next.length);
}
FTMR_JOIN(expand, distances, roads, distances, follow);

static void keep_nearer(distances_out out, uint64_t vertex, distances_values found,
                        distances_values known)
{
    if (distances_first(found, 0) < distances_first(known, HUGE_VAL))
        distances_emit(out, vertex, distances_first(found, 0));
}
FTMR_JOIN(improve, distances, distances, distances, keep_nearer);

static void print(ftmr_out out, uint64_t vertex, double distance)
{
    ftmr_put_u64(out, vertex, '\t');
    ftmr_put_double(out, distance, '\n');
}
FTMR_WRITER(save, distances, print);

int main(int argc, char **argv)
{
    const char *usage =
        "sssp -o OUT --source V [--undirected] [--columns A,B,W] EDGES...\n"
        "Writes a line of vertex<TAB>distance for each vertex that is reached.\n"
        "  --source V         the vertex to start from\n"
        "  --undirected       every edge goes both ways\n"
        "  --columns A,B,W    the source, the target and the weight, if the file does not tell";
    const char *columns = NULL;
    search from = {0};
    sample_option options[] = {{.name = "source", .required = true, .count = &from.source},
                               {.name = "undirected", .flag = &from.undirected},
                               {.name = "columns", .text = &columns},
                               {0}};
    sample run = sample_start(argc, argv, usage, options);
    if (!run.has_work)
        return sample_finish(run);

    roads graph = load(ftmr_read_edge_columns(run.job, run.inputs, columns), from);
    if (!roads_tally(graph, MENTIONS))
        ftmr_fail_job(run.job, "source vertex %" PRIu64 " is not in the graph", from.source);
    distances known = seed(ftmr_count_to(run.job, 1), from.source), nearer = known;
    while (distances_count(nearer)) {
        distances found = expand(nearer, graph);
        distances next = improve(found, known), all = distances_union(known, next);
        distances_drop(found);
        distances_drop(nearer);
        distances_drop(known);
        nearer = next;
        known = all;
    }
    save(known, run.output);
    return sample_finish(run);
}
