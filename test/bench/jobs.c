/* jobs NAME INPUT OUT: jobs as a user would write them. With the samples, they use every generator
 * and reader. */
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

static void index_words(ftmr_job *job, ftmr_paths input, const char *output)
{
    save_index(collect(invert(ftmr_read_lines(job, input))), output);
}

static void tally(ftmr_totals_out out, ftmr_str word, postings_values all)
{
    (void)word, (void)all;
    ftmr_add_tally(out.task, 0, 1);
}
FTMR_REDUCER(count_keys, postings, ftmr_totals, tally);

/* Only the grouping; it prints how many words there are. */
static void group(ftmr_job *job, ftmr_paths input, const char *output)
{
    uint64_t keys = ftmr_tally(count_keys(invert(ftmr_read_lines(job, input))), 0);
    (void)output;
    if (ftmr_should_print(job))
        printf("%" PRIu64 "\n", keys);
}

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

static void join(ftmr_job *job, ftmr_paths input, const char *output)
{
    directions edges = load(ftmr_read_edges(job, input));
    save_counts(count_paths(edges.first, edges.second), output);
}

/* ---- Edges in order, by a struct key. */

typedef struct {
    uint64_t source, target;
} pair;
FTMR_STRUCT(pair, source, target);
FTMR_DATASET_SORTED(pairs, pair, ftmr_none);

static void keep_pair(pairs_out out, ftmr_edge edge)
{
    pairs_emit(out, (pair){edge.source, edge.target}, FTMR_NONE);
}
FTMR_MAPPER(order_edges, ftmr_edges, pairs, keep_pair);

static void print_pair(ftmr_out out, pair edge, ftmr_none none)
{
    (void)none;
    print_count(out, edge.source, edge.target);
}
FTMR_WRITER(save_pairs, pairs, print_pair);

static void order(ftmr_job *job, ftmr_paths input, const char *output)
{
    save_pairs(order_edges(ftmr_read_edges(job, input)), output);
}

/* ---- A table of readings: how many each station has in each year, and the lowest in tenths. */

typedef struct {
    ftmr_str station;
    uint16_t year;
} period;
FTMR_STRUCT(period, station, year);

typedef struct {
    uint64_t count;
    double lowest;
} summary;
FTMR_STRUCT(summary, count, lowest);

static void merge(summary *all, summary more)
{
    all->count += more.count;
    all->lowest = more.lowest < all->lowest ? more.lowest : all->lowest;
}
FTMR_DATASET_COMBINED(summaries, period, summary, merge);

static void note(summaries_out out, ftmr_row row)
{
    ftmr_str date = row.fields[1];
    uint64_t year;
    double degrees;
    if (ftmr_take_u64(&date, &year) && ftmr_parse_double(row.fields[2], &degrees))
        summaries_emit(out, (period){row.fields[0], (uint16_t)year}, (summary){1, degrees});
    else
        ftmr_bad_input(row.in, row.fields[1], "not a date and a temperature");
}
FTMR_MAPPER(summarise, ftmr_columns, summaries, note);

static void print_summary(ftmr_out out, period key, summary all)
{
    ftmr_put_str(out, key.station, '\t');
    ftmr_put_u64(out, key.year, '\t');
    ftmr_put_u64(out, all.count, '\t');
    ftmr_put_i64(out, llround(10 * all.lowest), '\n');
}
FTMR_WRITER(save_summaries, summaries, print_summary);

static void table(ftmr_job *job, ftmr_paths input, const char *output)
{
    save_summaries(summarise(ftmr_read_columns(job, input, "station,date,temperature")), output);
}

/* ---- Large values: records of 100 kB, grouped by their first byte, through a saved dataset. */

FTMR_DATASET(blobs, char, ftmr_str);

static void keep_blob(blobs_out out, ftmr_str record) { blobs_emit(out, *record.data, record); }
FTMR_MAPPER(group_blobs, ftmr_fixed, blobs, keep_blob);

static void print_blob(ftmr_out out, char key, ftmr_str record)
{
    ftmr_printf(out, "%c\t%zu\n", key, record.size);
}
FTMR_WRITER(save_blobs, blobs, print_blob);

static void reload(ftmr_job *job, ftmr_paths input, const char *output)
{
    ftmr_path saved = ftmr_path_of("%s.saved", output);
    blobs all = group_blobs(ftmr_read_fixed(job, input, 100000));
    blobs_save(all, saved.text);
    blobs_drop(all);
    save_blobs(blobs_load(job, saved.text), output);
}

/* ---- Whole files: the sizes that are the most common, by a serialised key. */

typedef struct {
    uint64_t bytes;
} size;
static void encode_size(ftmr_encoder *to, size one) { ftmr_encode_bytes(to, &one, sizeof one); }
static size decode_size(ftmr_str bytes) { return (size){ftmr_load_u64(bytes.data)}; }
FTMR_SERIALISED(size, encode_size, decode_size);
FTMR_DATASET_COMBINED(sizes, size, uint64_t, add);

static void weigh(sizes_out out, ftmr_whole_file file)
{
    sizes_emit(out, (size){file.contents.size}, 1);
}
FTMR_MAPPER(weigh_files, ftmr_files, sizes, weigh);

static int commonest_first(sizes_record a, sizes_record b)
{
    return (a.value < b.value) - (a.value > b.value);
}

static void print_size(ftmr_out out, size key, uint64_t count)
{
    print_count(out, key.bytes, count);
}
FTMR_WRITER(save_sizes, sizes, print_size);

static void files(ftmr_job *job, ftmr_paths input, const char *output)
{
    sizes all = weigh_files(ftmr_read_files(job, input));
    free(sizes_top(all, 10, commonest_first).at);
    save_sizes(all, output);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(ftmr_job *job, ftmr_paths input, const char *output);
    } jobs[] = {{"index", index_words}, {"group", group},   {"join", join},  {"order", order},
                {"table", table},       {"reload", reload}, {"files", files}};
    int threads, status = FTMR_USAGE;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
    for (size_t i = 0; argc == 4 && i < sizeof jobs / sizeof *jobs; i++)
        if (!strcmp(argv[1], jobs[i].name)) {
            ftmr_job *job = ftmr_open(MPI_COMM_WORLD, NULL);
            jobs[i].run(job, ftmr_input(argv[2]), argv[3]);
            status = ftmr_close(job);
        }
    MPI_Finalize();
    return status;
}
