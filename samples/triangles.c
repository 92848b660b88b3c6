/* Counts the triangles through each vertex. Vertices are ranked by degree. Each sends a neighbour
 * that ranks higher the list of those that rank higher still, and so no list is long, even at a
 * hub. */
#include "graph.h"

FTMR_DATASET_WITH(neighbours, uint64_t, uint64_t, ftmr_default, ftmr_default, ftmr_ascending,
                  ftmr_default);

typedef struct {
    uint64_t degree, vertex;
} rank;
FTMR_STRUCT(rank, degree, vertex);
FTMR_DATASET_WITH(ranks, uint64_t, rank, ftmr_default, ftmr_default, ftmr_ascending, ftmr_default);

FTMR_ARRAY(list, uint64_t);
FTMR_DATASET(lists, uint64_t, list);
FTMR_PAIR(wedges, lists, lists);

static void add(uint64_t *sum, uint64_t n) { *sum += n; }
FTMR_DATASET_COMBINED(counts, uint64_t, uint64_t, add);

static void connect(neighbours_out out, ftmr_edge edge)
{
    if (edge.source == edge.target)
        return;
    neighbours_emit(out, edge.source, edge.target);
    neighbours_emit(out, edge.target, edge.source);
}
FTMR_MAPPER(load, ftmr_edges, neighbours, connect);

static void tell_rank(ranks_out out, uint64_t vertex, neighbours_values all)
{
    rank own = {0, vertex};
    neighbours_values again = all;
    for (uint64_t last = vertex, other; neighbours_next(&all, &other); last = other)
        own.degree += other != last;
    for (uint64_t last = vertex, other; neighbours_next(&again, &other); last = other)
        if (other != last)
            ranks_emit(out, other, own);
}
FTMR_REDUCER(rank_neighbours, neighbours, ranks, tell_rank);

static void *zeros(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory)
        abort();
    return memory;
}

/* A list that is sent starts with its sender. */
static void send_higher(wedges_out out, uint64_t vertex, ranks_values all)
{
    uint64_t *higher = zeros(all.count, sizeof *higher), count = 0;
    for (rank other; ranks_next(&all, &other);)
        if (other.degree > all.count || (other.degree == all.count && other.vertex > vertex))
            higher[count++] = other.vertex;
    lists_emit(out.first, vertex, list_of(higher, count));
    for (size_t i = 0; i + 1 < count; i++) {
        const uint64_t middle = higher[i];
        higher[i] = vertex;
        lists_emit(out.second, middle, list_of(higher + i, count - i));
    }
    free(higher);
}
FTMR_REDUCER(open_wedges, ranks, wedges, send_higher);

typedef struct {
    uint64_t vertex, seen; /* In the vertex's own list, and then in others. */
} slot;

static slot *find(slot *slots, unsigned bits, uint64_t vertex)
{
    size_t at = vertex * 0x9e3779b97f4a7c15U >> (64 - bits);
    while ((slots[at].vertex != vertex) & (slots[at].seen != 0))
        at = (at + 1) % ((size_t)1 << bits);
    return &slots[at];
}

static void count_shared(counts_out out, uint64_t middle, lists_values sent, lists_values kept)
{
    const list own = lists_first(kept, list_of(NULL, 0));
    unsigned bits = 1;
    while (8 * own.count >> bits)
        bits++;
    slot *slots = zeros((size_t)1 << bits, sizeof *slots);
    for (size_t i = 0; i < own.count; i++)
        *find(slots, bits, list_at(own, i)) = (slot){list_at(own, i), 1};
    for (list theirs; lists_next(&sent, &theirs);) {
        uint64_t shared = 0;
        for (size_t i = 1; i < theirs.count; i++) {
            slot *third = find(slots, bits, list_at(theirs, i));
            shared += third->seen != 0;
            third->seen += third->seen != 0;
        }
        if (shared) {
            counts_emit(out, list_at(theirs, 0), shared);
            counts_emit(out, middle, shared);
        }
    }
    for (size_t i = 0; i < own.count; i++)
        if (find(slots, bits, list_at(own, i))->seen > 1)
            counts_emit(out, list_at(own, i), find(slots, bits, list_at(own, i))->seen - 1);
    free(slots);
}
FTMR_JOIN(close_wedges, lists, lists, counts, count_shared);

FTMR_WRITER(save, counts, print_pair);

int main(int argc, char **argv)
{
    const char *usage = "triangles -o OUT [--columns A,B] EDGES...\n"
                        "Writes a line of vertex<TAB>triangles through it, where there are any. "
                        "Directions, loops and\n"
                        "repeated edges are ignored.\n" COLUMNS_HELP;
    const char *columns = NULL;
    sample_option options[] = {{.name = "columns", .text = &columns}, {0}};
    sample run = sample_start(argc, argv, usage, options);
    if (!run.has_work)
        return sample_finish(run);

    neighbours graph = load(ftmr_read_edge_columns(run.job, run.inputs, columns));
    ranks ranked = rank_neighbours(graph);
    neighbours_drop(graph);
    wedges open = open_wedges(ranked);
    ranks_drop(ranked);
    save(close_wedges(open.second, open.first), run.output);
    return sample_finish(run);
}
