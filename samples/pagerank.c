/* PageRank, as LDBC Graphalytics defines it: what sinks hold is shared among all vertices.
 * Ranks are kept with a mean of 1, so the first are known before the vertices are counted. */
#include "graph.h"

enum { SINKS = 0, CHANGE = 0, MOST_ITERATIONS = 10000 };

static void add(double *sum, double share) { *sum += share; }
FTMR_DATASET_COMBINED(shares, uint64_t, double, add);
FTMR_DATASET(ranks, uint64_t, double);

FTMR_MAPPER(load, ftmr_edges, links, link_edge, bool);

static void share(shares_out out, double rank, links_values targets)
{
    double each = rank / (double)targets.count;
    for (uint64_t target; links_next(&targets, &target);)
        shares_emit(out, target, each);
}

static void share_one(shares_out out, uint64_t vertex, links_values targets)
{
    (void)vertex;
    share(out, 1, targets);
}
FTMR_REDUCER(spread_first, links, shares, share_one);

/* Every vertex has received a share, or has links. */
static void start(ranks_out out, uint64_t vertex, shares_values received, links_values targets)
{
    (void)received;
    ftmr_add(out.task, SINKS, !targets.count);
    ranks_emit(out, vertex, 1);
}
FTMR_OUTER_JOIN(seed, shares, links, ranks, start);

static void share_rank(shares_out out, uint64_t vertex, ranks_values rank, links_values targets)
{
    (void)vertex;
    if (targets.count)
        share(out, ranks_first(rank, 0), targets);
    else
        ftmr_add(out.task, SINKS, ranks_first(rank, 0));
}
FTMR_JOIN(spread, ranks, links, shares, share_rank);

typedef struct {
    double base, damping;
} weights;
FTMR_STRUCT(weights, base, damping);

static void renew(ranks_out out, uint64_t vertex, ranks_values old, shares_values received,
                  weights by)
{
    double rank = by.base + by.damping * shares_first(received, 0);
    ftmr_add(out.task, CHANGE, fabs(rank - ranks_first(old, 0)));
    ranks_emit(out, vertex, rank);
}
FTMR_JOIN(update, ranks, shares, ranks, renew, weights);

static void print(ftmr_out out, uint64_t vertex, double rank, double count)
{
    ftmr_put_u64(out, vertex, '\t');
    ftmr_put_double(out, rank / count, '\n');
}
FTMR_WRITER(save, ranks, print, double);

int main(int argc, char **argv)
{
    const char *usage =
        "pagerank -o OUT [--iterations N] [--tolerance T] [--damping D] [--undirected] "
        "[--columns A,B] EDGES...\n"
        "Writes a line of vertex<TAB>rank for each vertex.\n"
        "  --iterations N     stop after N iterations; alone, it means exactly N\n"
        "  --tolerance T      stop when the ranks change by less than T in sum (default 1e-9)\n"
        "  --damping D        the chance of following a link, from 0 to 1 (default 0.85)\n"
        "  --undirected       every edge goes both ways\n" COLUMNS_HELP;
    const char *columns = NULL;
    uint64_t iterations = MOST_ITERATIONS;
    double tolerance = 1e-9, damping = 0.85;
    bool undirected = false;
    sample_option options[] = {
        {.name = "iterations", .count = &iterations},
        {.name = "tolerance", .real = &tolerance, .least = 1e-300, .most = 1e300},
        {.name = "damping", .real = &damping, .most = 1},
        {.name = "undirected", .flag = &undirected},
        {.name = "columns", .text = &columns},
        {0}};
    sample run = sample_start(argc, argv, usage, options);
    if (!run.has_work)
        return sample_finish(run);
    if (options[0].given && !options[1].given)
        tolerance = 0;

    links graph = load(ftmr_read_edge_columns(run.job, run.inputs, columns), undirected);
    shares received = spread_first(graph);
    ranks now = seed(received, graph);
    double count = (double)ranks_count(now), change = count > 0 ? HUGE_VAL : -1;
    for (uint64_t i = 0; i < iterations && change >= tolerance && ftmr_ok(run.job); i++) {
        if (i > 0)
            received = spread(now, graph); /* A join; the graph stays where it is. */
        double sinks = i > 0 ? shares_total(received, SINKS) : ranks_total(now, SINKS);
        weights by = {1 - damping + damping * sinks / count, damping};
        ranks next = update(now, received, by);
        shares_drop(received);
        ranks_drop(now);
        now = next;
        change = ranks_total(now, CHANGE) / count;
    }
    if (change >= tolerance && !options[0].given)
        ftmr_fail_job(run.job,
                      "the ranks still change by %g after %d iterations; give --iterations, "
                      "or a larger --tolerance",
                      change, MOST_ITERATIONS);
    save(now, run.output, count);
    return sample_finish(run);
}
