/* relational index|join INPUT OUT: two jobs as a user would write them, for the sweep. */
#include "ftmr.h"

/* ---- An inverted index of "document<TAB>text" lines: each word, then its documents in order. */

FTMR_DATASET(postings, ftmr_str, uint32_t);

static void post(postings_out out, ftmr_str line)
{
    uint64_t document = 0;
    ftmr_take_u64(&line, &document);
    for (ftmr_str word; ftmr_next_word(&line, &word);)
        postings_emit(out, word, (uint32_t)document);
}
FTMR_MAPPER(invert, ftmr_lines, postings, post);

FTMR_ARRAY(documents, uint32_t);
FTMR_DATASET(entries, ftmr_str, documents);

typedef struct {
    uint32_t *at;
    size_t capacity;
} room;
static void no_room(ftmr_task *task, room *own) { (void)task, *own = (room){0}; }
static void free_room(room *own) { free(own->at); }
FTMR_PER_RANK(own_room, room, no_room, free_room);

static void list(entries_out out, ftmr_str word, postings_values all)
{
    room *own = own_room(out.task);
    size_t count = 0;
    if (own->capacity < all.count) {
        free(own->at);
        if (!(own->at = malloc((own->capacity = 2 * all.count) * sizeof *own->at)))
            abort();
    }
    for (uint32_t document; postings_next(&all, &document);)
        if (!count || own->at[count - 1] != document)
            own->at[count++] = document;
    entries_emit(out, word, documents_of(own->at, count));
}
FTMR_REDUCER(collect, postings, entries, list);

static void print_entry(ftmr_out out, ftmr_str word, documents found)
{
    ftmr_put_str(out, word, '\t');
    for (size_t i = 0; i < found.count; i++)
        ftmr_put_u64(out, documents_at(found, i), i + 1 < found.count ? ' ' : '\n');
}
FTMR_WRITER(save_index, entries, print_entry);

/* ---- A join of an edge list with itself: the two-step paths from each vertex, by sparse 64-bit
 * ids. */

FTMR_DATASET(links, uint64_t, uint64_t);
FTMR_PAIR(directions, links, links);

static void add(uint64_t *sum, uint64_t n) { *sum += n; }
FTMR_DATASET_COMBINED(paths, uint64_t, uint64_t, add);

static void both_ways(directions_out out, ftmr_edge edge)
{
    links_emit(out.first, edge.target, edge.source);
    links_emit(out.second, edge.source, edge.target);
}
FTMR_MAPPER(load, ftmr_edges, directions, both_ways);

static void through(paths_out out, uint64_t middle, links_values sources, links_values targets)
{
    (void)middle;
    for (uint64_t source; targets.count && links_next(&sources, &source);)
        paths_emit(out, source, targets.count);
}
FTMR_JOIN(count_paths, links, links, paths, through);

static void print_count(ftmr_out out, uint64_t vertex, uint64_t count)
{
    ftmr_put_u64(out, vertex, '\t');
    ftmr_put_u64(out, count, '\n');
}
FTMR_WRITER(save_counts, paths, print_count);

int main(int argc, char **argv)
{
    int threads;
    if (argc != 4)
        return FTMR_USAGE;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
    ftmr_job *job = ftmr_open(MPI_COMM_WORLD, NULL);
    if (!strcmp(argv[1], "index")) {
        save_index(collect(invert(ftmr_read_lines(job, ftmr_input(argv[2])))), argv[3]);
    } else {
        directions edges = load(ftmr_read_edges(job, ftmr_input(argv[2])));
        save_counts(count_paths(edges.first, edges.second), argv[3]);
    }
    int status = ftmr_close(job);
    MPI_Finalize();
    return status;
}
