/* queries NAME INPUT OUT: what a user might otherwise ask of a database. Each input has two whole
 * numbers on a line. */
#include "ftmr.h"

FTMR_DATASET(rows, uint64_t, uint64_t);

static void add(uint64_t *sum, uint64_t n) { *sum += n; }
FTMR_DATASET_COMBINED(sums, uint64_t, uint64_t, add);

static void keep_row(rows_out out, ftmr_edge row) { rows_emit(out, row.source, row.target); }
FTMR_MAPPER(load, ftmr_edges, rows, keep_row);

static void print(ftmr_out out, uint64_t key, uint64_t value)
{
    ftmr_put_u64(out, key, '\t');
    ftmr_put_u64(out, value, '\n');
}
FTMR_WRITER(save_sums, sums, print);

/* ---- A skewed join: the sales of each brand. INPUT has products and amounts, and INPUT.brands
 * their brands. */

static rows brands_of(ftmr_job *job, const char *input)
{
    const ftmr_path path = ftmr_path_of("%s.brands", input);
    return load(ftmr_read_edges(job, ftmr_input(path.text)));
}

static void credit_brands(sums_out out, ftmr_edge sale, rows_table brands)
{
    rows_values found = rows_lookup(out.task, brands, sale.source);
    for (uint64_t brand; rows_next(&found, &brand);)
        sums_emit(out, brand, sale.target);
}
FTMR_MAPPER(look_up_brands, ftmr_edges, sums, credit_brands, rows_table);

static void lookup(ftmr_job *job, const char *input, const char *output)
{
    const rows_table brands = rows_broadcast(brands_of(job, input));
    save_sums(look_up_brands(ftmr_read_edges(job, ftmr_input(input)), brands), output);
}

static void credit(sums_out out, uint64_t product, uint64_t amount, uint64_t brand)
{
    (void)product;
    sums_emit(out, brand, amount);
}
FTMR_INNER_JOIN(join_brands, rows, rows, sums, credit);

static void pairs(ftmr_job *job, const char *input, const char *output)
{
    const rows brands = brands_of(job, input);
    save_sums(join_brands(load(ftmr_read_edges(job, ftmr_input(input))), brands), output);
}

/* ---- The three greatest amounts of each product. */

static int greater(uint64_t a, uint64_t b) { return (a < b) - (a > b); }
FTMR_DATASET_TOP(greatest, uint64_t, uint64_t, 3, greater);

static void offer(greatest_out out, ftmr_edge sale)
{
    greatest_emit(out, sale.source, sale.target);
}
FTMR_MAPPER(rank_sales, ftmr_edges, greatest, offer);
FTMR_WRITER(save_greatest, greatest, print);

static void top(ftmr_job *job, const char *input, const char *output)
{
    save_greatest(rank_sales(ftmr_read_edges(job, ftmr_input(input))), output);
}

/* ---- In the order of time, the sum of each reading and the two before it. */

FTMR_DATASET_SORTED(series, uint64_t, uint64_t);
FTMR_WINDOWS(recent, series);

static void place(series_out out, ftmr_edge tick) { series_emit(out, tick.source, tick.target); }
FTMR_MAPPER(sort_ticks, ftmr_edges, series, place);

static bool add_up(ftmr_task *task, recent_record window, uint64_t *sum)
{
    (void)task;
    for (size_t i = 0; i < window.count; i++)
        *sum += recent_at(window, i).value;
    return true;
}
FTMR_VALUE_MAPPER(smooth, recent, series, add_up);
FTMR_WRITER(save_series, series, print);

static void window(ftmr_job *job, const char *input, const char *output)
{
    save_series(smooth(recent_of(sort_ticks(ftmr_read_edges(job, ftmr_input(input))), 3)), output);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(ftmr_job *job, const char *input, const char *output);
    } queries[] = {{"lookup", lookup}, {"pairs", pairs}, {"top", top}, {"window", window}};
    int threads, status = FTMR_USAGE;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
    for (size_t i = 0; argc == 4 && i < sizeof queries / sizeof *queries; i++)
        if (!strcmp(argv[1], queries[i].name)) {
            ftmr_job *job = ftmr_open(MPI_COMM_WORLD, NULL);
            queries[i].run(job, argv[2], argv[3]);
            status = ftmr_close(job);
        }
    MPI_Finalize();
    return status;
}
