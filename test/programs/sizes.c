/* sizes CASE ARGUMENT: jobs whose data is not the size of their input, or is skewed. Each checks
 * its own answer, and prints the seconds that matter. */
#include "ftmr.h"

static void add(uint64_t *sum, uint64_t n) { *sum += n; }
static int greater(uint64_t a, uint64_t b) { return (a < b) - (a > b); }
FTMR_DATASET(pairs, uint64_t, uint64_t);
FTMR_DATASET_COMBINED(counts, uint64_t, uint64_t, add);
FTMR_DATASET_WITH(falling, uint64_t, uint64_t, ftmr_default, ftmr_default, greater, ftmr_default);

static double started;

static void expect(ftmr_job *job, uint64_t found, uint64_t wanted)
{
    if (found != wanted)
        ftmr_fail_job(job, "WRONG: %" PRIu64 " in place of %" PRIu64, found, wanted);
}

static uint64_t number_in(const char *text) { return strtoull(text, NULL, 10); }

/* ---- A loop over 100 keys, after reading a file. They are written to ./out. */

static void hundred(counts_out out, ftmr_str record)
{
    for (uint64_t key = 0; key < 100; key++)
        counts_emit(out, key, record.size);
}
FTMR_MAPPER(load, ftmr_fixed, counts, hundred);

static void shift(counts_out out, counts_record one)
{
    counts_emit(out, (one.key + 1) % 100, one.value);
}
FTMR_MAPPER(rotate, counts, counts, shift);

static void print(ftmr_out out, uint64_t key, uint64_t count)
{
    ftmr_put_u64(out, key + count, '\n');
}
FTMR_WRITER(save, counts, print);

static void shrink(ftmr_job *job, const char *path)
{
    counts now = load(ftmr_read_fixed(job, ftmr_input(path), 1 << 20));
    started = MPI_Wtime();
    for (int round = 0; round < 1000; round++) {
        counts next = rotate(now);
        counts_drop(now);
        now = next;
    }
    expect(job, counts_count(now), 100);
    save(now, "out");
}

/* ---- So many distinct keys, from 8 numbers. */

static void multiply(pairs_out out, uint64_t eighth, uint64_t count)
{
    for (uint64_t key = eighth; key < count; key += 8)
        pairs_emit(out, key, key);
}
FTMR_MAPPER(expand, ftmr_numbers, pairs, multiply, uint64_t);

static void grow(ftmr_job *job, const char *count)
{
    expect(job, pairs_count(expand(ftmr_count_to(job, 8), number_in(count))), number_in(count));
}

/* ---- Each line of a file takes 100 ms. */

static void work(ftmr_totals_out out, ftmr_str line)
{
    usleep(100000);
    ftmr_add_tally(out.task, 0, line.size != 0);
}
FTMR_MAPPER(work_through, ftmr_lines, ftmr_totals, work);

static void list(ftmr_job *job, const char *path)
{
    expect(job, ftmr_tally(work_through(ftmr_read_lines(job, ftmr_input(path))), 0), 16);
}

/* ---- So many rounds, each with a new parameter of 8 MB, and a dataset that depends on it. */

FTMR_ARRAY(weights, uint64_t);

static void weigh(counts_out out, counts_record one, weights model)
{
    counts_emit(out, one.key, one.value + weights_at(model, one.key));
}
FTMR_MAPPER(train, counts, counts, weigh, weights);

static void name(counts_out out, uint64_t number) { counts_emit(out, number, 0); }
FTMR_MAPPER(zeros, ftmr_numbers, counts, name);

static void model(ftmr_job *job, const char *rounds)
{
    static uint64_t numbers[1 << 20];
    counts now = zeros(ftmr_count_to(job, 100));
    for (uint64_t round = 0; round < number_in(rounds); round++) {
        numbers[round % 100] = 1;
        counts next = train(now, weights_of(numbers, 1 << 20));
        numbers[round % 100] = 0;
        counts_drop(now);
        now = next;
    }
    counts_list all = counts_gather(now);
    uint64_t sum = 0;
    for (size_t i = 0; i < all.count; i++)
        sum += all.at[i].value;
    expect(job, sum, number_in(rounds));
    free(all.at);
}

/* ---- So many small datasets, which all stay. */

static void live(ftmr_job *job, const char *count)
{
    for (uint64_t left = number_in(count); left && ftmr_ok(job); left--)
        expect(job, counts_count(zeros(ftmr_count_to(job, 100))), 100);
}

/* ---- The greatest tenth of so many records, each value twice; or all of them. */

static void halve(pairs_out out, uint64_t number) { pairs_emit(out, number, number / 2); }
FTMR_MAPPER(halves, ftmr_numbers, pairs, halve);

static int greatest_first(pairs_record a, pairs_record b) { return greater(a.value, b.value); }

static void top(ftmr_job *job, const char *count)
{
    const uint64_t all = number_in(count);
    pairs_list best = pairs_top(halves(ftmr_count_to(job, all)), all / 10, greatest_first);
    expect(job, best.count, all / 10);
    for (size_t i = 0; i < best.count; i++)
        expect(job, best.at[i].key ^ best.at[i ^ 1].key ^ 1 ^ best.at[i].value, (all - 1 - i) / 2);
    free(best.at);
}

static void gather(ftmr_job *job, const char *count)
{
    pairs_list all = pairs_gather(halves(ftmr_count_to(job, number_in(count))));
    uint64_t sum = 0;
    for (size_t i = 0; i < all.count; i++)
        sum += all.at[i].key;
    expect(job, sum, number_in(count) * (number_in(count) - 1) / 2);
    free(all.at);
}

/* ---- One key with so many values, in order. */

static void pile(falling_out out, uint64_t number)
{
    falling_emit(out, 0, number * 2654435761U % 4294967291U);
}
FTMR_MAPPER(pile_up, ftmr_numbers, falling, pile);

static void follow(ftmr_totals_out out, uint64_t key, falling_values all)
{
    (void)key;
    for (uint64_t last = UINT64_MAX, value; falling_next(&all, &value); last = value)
        ftmr_add_tally(out.task, 0, value < last);
}
FTMR_REDUCER(count_falling, falling, ftmr_totals, follow);

static void values(ftmr_job *job, const char *count)
{
    expect(job, ftmr_tally(count_falling(pile_up(ftmr_count_to(job, number_in(count)))), 0),
           number_in(count));
}

/* ---- A join in which one key has so many pairs, that each take 1 ms. */

static void heap(pairs_out out, uint64_t number) { pairs_emit(out, 7, number); }
FTMR_MAPPER(one_key, ftmr_numbers, pairs, heap);

static void meet(ftmr_totals_out out, uint64_t key, uint64_t left, uint64_t right)
{
    usleep(1000);
    ftmr_add_tally(out.task, 0, key + left + right);
}
FTMR_INNER_JOIN(join_slowly, pairs, pairs, ftmr_totals, meet);

static void join(ftmr_job *job, const char *count)
{
    const uint64_t rights = number_in(count) / 2;
    ftmr_totals met =
        join_slowly(one_key(ftmr_count_to(job, 2)), one_key(ftmr_count_to(job, rights)));
    expect(job, ftmr_tally(met, 0), 15 * rights + rights * (rights - 1));
}

/* ---- Sums of so many records, of which a tenth have one key and the others each their own. */

static void skew(counts_out out, uint64_t eighth, uint64_t count)
{
    for (uint64_t key = eighth; key < count; key += 8)
        counts_emit(out, key / 8 % 10 ? key : 0, 1);
}
FTMR_MAPPER(skewed, ftmr_numbers, counts, skew, uint64_t);

static void sum(ftmr_job *job, const char *count)
{
    expect(job, counts_count(skewed(ftmr_count_to(job, 8), number_in(count))),
           number_in(count) / 10 * 9 + 1);
}

/* ---- The lines of files, sorted by their index and written to ./out with a random number each. */

FTMR_DATASET_SORTED(numbered, uint64_t, uint64_t);

static void take_index(numbered_out out, ftmr_str line)
{
    numbered_emit(out, ftmr_record_index(out.task), line.size);
}
FTMR_MAPPER(number_lines, ftmr_lines, numbered, take_index);

static void print_draw(ftmr_out out, uint64_t index, uint64_t size)
{
    ftmr_put_u64(out, index, ' ');
    ftmr_put_u64(out, size + ftmr_random(out.task) % 1000, '\n');
}
FTMR_WRITER(save_draws, numbered, print_draw);

static void lines(ftmr_job *job, const char *path)
{
    save_draws(number_lines(ftmr_lines_indexed(ftmr_read_lines(job, ftmr_input(path)))), "out");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(ftmr_job *job, const char *argument);
    } cases[] = {{"shrink", shrink}, {"grow", grow}, {"list", list},     {"model", model},
                 {"live", live},     {"top", top},   {"gather", gather}, {"values", values},
                 {"join", join},     {"sum", sum},   {"lines", lines}};
    int threads, status = FTMR_USAGE;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
    for (size_t i = 0; argc == 3 && i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(argv[1], cases[i].name)) {
            ftmr_job *job = ftmr_open(MPI_COMM_WORLD, NULL);
            started = MPI_Wtime();
            cases[i].run(job, argv[2]);
            if (ftmr_ok(job) && ftmr_should_print(job))
                printf("%.4f\n", MPI_Wtime() - started);
            status = ftmr_close(job);
        }
    MPI_Finalize();
    return status;
}
