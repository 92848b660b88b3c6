/* scale JOB BACKEND RANKS [calm]: one job with the same work for each rank, on the simulator's
 * clock. For wordcount and pagerank it prints the seconds and the output's digest, with one death
 * at 70%, unless it is to be calm, and then without. For shuffle, one of PageRank's that takes no
 * work, it prints the most messages that a rank sent, and the most peers.
 *
 * The model: a message takes 2 microseconds on average, and costs each end 1 microsecond and 2 ns a
 * byte; an agreement takes 2 log2(ranks) messages; a death is noticed after up to 20 ms; a call on
 * a file takes 0.1 ms, and a sync 1 ms. The data is small, so that thousands of ranks fit in one
 * machine, and each record takes as long as many real ones. Outputs have the parts that
 * so many real ones would get. */
#include <sys/wait.h>

#include "ftmr.h"
#include "sim.h"

enum { SPLITS = 32, WORDS_IN_A_SPLIT = 4, WORD_BYTES = 256, VOCABULARY = 32 }; /* For each rank. */
enum { VERTICES = 64, LINKS = 2, ITERATIONS = 7 };
#define COUNTING_SECONDS 8.0
#define ITERATION_SECONDS 0.8
#define WORD_SECONDS (COUNTING_SECONDS / (SPLITS * WORDS_IN_A_SPLIT))
#define LINK_SECONDS (ITERATION_SECONDS / (VERTICES * LINKS))
#define LINE_SECONDS 2e-3

static struct {
    bool counts_words, is_free, has_death;
    ftmr_backend (*backend)(void);
    uint64_t messages;
    int peers;
} job_is;

/* It stands for many quick records, between which a rank looks at its messages. */
static void work_for(ftmr_task *task, double seconds)
{
    for (const double end = now() + seconds; !job_is.is_free && now() < end && ftmr_poll(task);) {
        const double poll = now() + FTMR_POLL_SECONDS;
        spend((poll < end ? poll : end) - now());
        if (now() < end)
            await_news(end - now());
    }
}

/* ---- Word count */

static void add(uint64_t *sum, uint64_t n) { *sum += n; }
FTMR_DATASET_COMBINED(counts, ftmr_str, uint64_t, add);

static void count(counts_out out, ftmr_str word)
{
    work_for(out.task, WORD_SECONDS);
    counts_emit(out, ftmr_trim(word), 1);
}
FTMR_MAPPER(count_words, ftmr_lines, counts, count);

static void print_count(ftmr_out out, ftmr_str word, uint64_t times)
{
    work_for(out.task, LINE_SECONDS);
    ftmr_put_str(out, word, '\t');
    ftmr_put_u64(out, times, '\n');
}
FTMR_WRITER(save_counts, counts, print_count);

static void make_words(void)
{
    const size_t words = (size_t)world.ranks * SPLITS * WORDS_IN_A_SPLIT;
    char *text = sim_allocate(words * WORD_BYTES + 1);
    for (size_t i = 0; i < words; i++)
        sprintf(text + i * WORD_BYTES, "%-*u\n", WORD_BYTES - 1,
                (unsigned)(ftmr_mix(i, i) % ((size_t)world.ranks * VOCABULARY)));
    put_file("/work/words", text, words * WORD_BYTES);
}

/* ---- PageRank */

FTMR_DATASET(links, uint64_t, uint64_t);
FTMR_DATASET(ranks, uint64_t, double);
static void add_real(double *sum, double share) { *sum += share; }
FTMR_DATASET_COMBINED(shares, uint64_t, double, add_real);
FTMR_PAIR(graph, links, ranks);

static void make_vertex(graph_out out, uint64_t vertex, uint64_t vertices)
{
    work_for(out.task, LINKS * LINK_SECONDS);
    for (uint64_t link = 0; link < LINKS; link++)
        links_emit(out.first, vertex, ftmr_mix(ftmr_mix(vertex, link), 0) % vertices);
    ranks_emit(out.second, vertex, 1);
}
FTMR_MAPPER(load, ftmr_numbers, graph, make_vertex, uint64_t);

static void share(shares_out out, uint64_t vertex, ranks_values rank, links_values targets)
{
    (void)vertex;
    work_for(out.task, LINKS * LINK_SECONDS);
    for (uint64_t target; links_next(&targets, &target);)
        shares_emit(out, target, ranks_first(rank, 0) / LINKS);
}
FTMR_JOIN(spread, ranks, links, shares, share);

static void renew(ranks_out out, uint64_t vertex, ranks_values old, shares_values received)
{
    const double rank = 0.15 + 0.85 * shares_first(received, 0);
    work_for(out.task, 1e-5);
    ftmr_add(out.task, 0, fabs(rank - ranks_first(old, 0)));
    ranks_emit(out, vertex, rank);
}
FTMR_JOIN(update, ranks, shares, ranks, renew);

static void print_rank(ftmr_out out, uint64_t vertex, double rank)
{
    work_for(out.task, LINE_SECONDS);
    ftmr_put_u64(out, vertex, '\t');
    ftmr_put_double(out, rank, '\n');
}
FTMR_WRITER(save_ranks, ranks, print_rank);

/* ---- A launch */

static void start_counting(void)
{
    self()->peers = (rank_set){0};
    self()->messages = 0;
}

static void stop_counting(void)
{
    job_is.messages = ftmr_max(job_is.messages, self()->messages);
    job_is.peers = self()->peers.count > job_is.peers ? self()->peers.count : job_is.peers;
}

static void rank_pages(ftmr_job *job)
{
    const uint64_t vertices = (uint64_t)world.ranks * VERTICES;
    const graph loaded = load(ftmr_count_to(job, vertices), vertices);
    ranks now = loaded.second;
    for (int i = 0; i < (job_is.is_free ? 1 : ITERATIONS); i++) {
        start_counting();
        shares received = spread(now, loaded.first);
        stop_counting();
        ranks next = update(now, received);
        shares_drop(received);
        ranks_drop(now);
        now = next;
        if (ftmr_should_print(job))
            trace("iteration %d has ended", i);
    }
    if (!job_is.is_free)
        save_ranks(now, OUTPUT);
}

void *run_rank(void *unused)
{
    const ftmr_options options = {.partitions = (uint64_t)1
                                                << ftmr_log2_up(2 * (size_t)world.ranks),
                                  .split_bytes = (uint64_t)WORDS_IN_A_SPLIT * WORD_BYTES,
                                  .quiet = !world.verbose};
    ftmr_job *job = ftmr_open_on(job_is.backend(), MPI_COMM_WORLD, &options);
    if (job_is.counts_words)
        save_counts(count_words(ftmr_read_lines(job, ftmr_input("words"))), OUTPUT);
    else
        rank_pages(job);
    exit_process(ftmr_close(job));
    return unused;
}

/* No fault is planned here, so nothing depends on these. */
uint64_t rounds_of(__attribute__((unused)) const process *rank) { return 0; }
bool is_giving_arrays(__attribute__((unused)) const process *rank) { return false; }
void describe_rank(__attribute__((unused)) const process *rank) {}

/* The process forks, so that the run up to the death need not be made twice. */
static void try_a_death(void *victim)
{
    int status;
    fflush(stdout);
    if ((job_is.has_death = !fork()))
        kill_process(victim);
    else if (wait(&status) < 0 || status)
        exit(FTMR_FAILED);
}

static void launch(bool is_calm)
{
    const double started = now();
    const double work_seconds =
        job_is.counts_words ? COUNTING_SECONDS : (1 + ITERATIONS) * ITERATION_SECONDS;
    format_disk();
    if (job_is.counts_words)
        make_words();
    start_network();
    for (int rank = 0; rank < world.ranks; rank++) {
        process *made = &world.processes[rank];
        *made = (process){.rank = rank, .host = rank / 32, .alive = true, .slowness = 1};
        made->main = start_fiber(made, run_rank, NULL);
    }
    if (!is_calm)
        after(0.72 * work_seconds, try_a_death, &world.processes[world.ranks / 3]);
    run_until_all_have_ended();
    if (world.processes[0].status)
        fail("the job has failed");
    if (job_is.is_free)
        printf("%" PRIu64 " %d\n", job_is.messages, job_is.peers);
    else
        printf("%.3f %016" PRIx64 "%c", now() - started, digest_output(OUTPUT),
               job_is.has_death ? ' ' : '\n');
}

int main(int argc, char **argv)
{
    if (argc < 4 || (world.ranks = (int)strtol(argv[3], NULL, 10)) < 2 ||
        world.ranks > MOST_RANKS) {
        fputs("usage: scale wordcount|pagerank|shuffle ulfm-wc|ulfm-nwc RANKS [calm]\n", stderr);
        return FTMR_USAGE;
    }
    job_is.counts_words = !strcmp(argv[1], "wordcount");
    job_is.is_free = !strcmp(argv[1], "shuffle");
    job_is.backend = strcmp(argv[2], "ulfm-wc") ? ftmr_ulfm_nwc : ftmr_ulfm_wc;
    world.verbose = getenv("VERBOSE");
    world.has_ulfm = world.has_threads = true;
    world.most_bytes = SIZE_MAX;
    world.link_seconds = world.message_seconds = world.record_seconds = 1e-6;
    world.byte_seconds = 2e-9;
    world.notice_seconds = 5e-3;
    world.disk_seconds = 1e-4;
    world.run_ahead_seconds = 2e-6;
    world.eager_bytes = 16 * FTMR_KIB;
    seed_random(1);
    launch(job_is.is_free || argc > 4);
    return FTMR_DONE;
}
