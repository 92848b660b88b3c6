/* host NAME: programs whose callbacks read what ftmr cannot see, as real ones do. What varies
 * between launches comes from the environment, so that they are all one job to ftmr. */
#include <dlfcn.h>

#include "ftmr.h"

static int rank;

static uint64_t given(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : 0;
}

static void add(uint64_t *sum, uint64_t n) { *sum += n; }
FTMR_DATASET_COMBINED(sums, uint64_t, uint64_t, add);

static void add_record(ftmr_totals_out out, sums_record one)
{
    ftmr_add_tally(out.task, 0, one.value);
}
FTMR_MAPPER(sum_records, sums, ftmr_totals, add_record);

/* ---- A pipeline. Its Nth callback multiplies by the Nth number of the file `factors`. */

static uint64_t factors[4] = {1, 1, 1, 1};

static void start(sums_out out, uint64_t number) { sums_emit(out, number, number * factors[0]); }
FTMR_MAPPER(first_step, ftmr_numbers, sums, start);

static void scale(sums_out out, sums_record one)
{
    sums_emit(out, one.key / 2, one.value * factors[1]);
}
FTMR_MAPPER(second_step, sums, sums, scale);

static void halve(sums_out out, sums_record one)
{
    sums_emit(out, one.key / 2, one.value + (one.key == 77 ? factors[3] : 0));
}
FTMR_MAPPER(later_step, sums, sums, halve);

static void print(ftmr_out out, uint64_t key, uint64_t sum)
{
    ftmr_put_u64(out, key, '\t');
    ftmr_put_u64(out, sum * factors[2], '\n');
}
FTMR_WRITER(save, sums, print);

static void read_factors(ftmr_job *job)
{
    FILE *file = fopen("factors", "r");
    char word[32];
    for (size_t i = 0; file && i < 4 && fscanf(file, "%31s", word) == 1; i++)
        factors[i] = strtoull(word, NULL, 10);
    if (file)
        fclose(file);
    if (given("DECLARE") == 1)
        ftmr_depend_on_file(job, "factors");
    if (given("DECLARE") == 2)
        ftmr_depend_on_bytes(job, factors, rank == 1 ? sizeof factors : 0);
    if (getenv("PLUGIN") && !dlopen(getenv("PLUGIN"), RTLD_NOW))
        ftmr_fail_job(job, "%s", dlerror());
}

static sums then(sums (*step)(sums), sums data)
{
    sums next = step(data);
    sums_drop(data);
    return next;
}

static void pipeline(ftmr_job *job)
{
    read_factors(job);
    if (given("ASK") && !ftmr_needs_output(job, "out"))
        return;
    sums data = then(second_step, first_step(ftmr_count_to(job, 20000)));
    if (given("EARLY"))
        save(data, "early");
    for (int i = 0; i < 4; i++)
        data = then(later_step, data);
    save(data, "out");
}

/* ---- One long task over the file `lines`, which stops at line $STOP_AT. It prints how many it
 * saw. */

static uint64_t lines_seen;

static void crawl(sums_out out, ftmr_str line)
{
    uint64_t number = 0;
    ftmr_parse_u64(line, &number);
    sums_emit(out, number % 10, number * factors[0]);
    if (++lines_seen % 10 == 0)
        usleep(5000);
    if (number == given("STOP_AT"))
        raise(SIGUSR1);
}
FTMR_MAPPER(crawl_lines, ftmr_lines, sums, crawl);

static void long_task(ftmr_job *job)
{
    read_factors(job);
    save(crawl_lines(ftmr_read_lines(job, ftmr_input("lines"))), "out");
    printf("%" PRIu64 "\n", lines_seen);
}

/* ---- A simulation that starts at step $FROM, and hands over its state as $STATE says */

enum { CELLS = 1000, GLOBAL = 0, ONE_CELL, ARRAYS, MESH, PARAMETER };
static uint64_t cells[CELLS], ids[CELLS];

static void add_cell(ftmr_totals_out out, uint64_t i, uint64_t step)
{
    (void)step;
    ftmr_add_tally(out.task, 0, cells[i]);
}
FTMR_MAPPER(sum_cells, ftmr_numbers, ftmr_totals, add_cell, uint64_t);

static void add_node(ftmr_totals_out out, sums_record node)
{
    ftmr_add_tally(out.task, 0, cells[node.key]);
}
FTMR_MAPPER(sum_mesh, sums, ftmr_totals, add_node);

static void simulation(ftmr_job *job)
{
    const uint64_t state = given("STATE");
    for (uint64_t step = given("FROM"); step < given("UNTIL") && ftmr_ok(job); step++) {
        uint64_t wanted = 0;
        for (uint64_t i = 0; i < CELLS; i++)
            ids[i] = i, wanted += cells[i] = state != ONE_CELL ? i * (step + 1)
                                             : i == 613        ? step
                                                               : i;
        sums data = state == ARRAYS ? sums_from_arrays(job, ids, cells, rank ? 0 : CELLS)
                                    : first_step(ftmr_count_to(job, state == MESH ? CELLS : 0));
        ftmr_totals sum = state == ARRAYS ? sum_records(data)
                          : state == MESH
                              ? sum_mesh(data)
                              : sum_cells(ftmr_count_to(job, CELLS), state == PARAMETER ? step : 0);
        sums_drop(data);
        if (ftmr_ok(job) && ftmr_should_print(job))
            puts(ftmr_tally(sum, 0) == wanted ? "right" : "WRONG");
    }
}

/* ---- Arrays that no stage touches for a long time */

static void idle_arrays(ftmr_job *job)
{
    for (uint64_t i = 0; i < CELLS; i++)
        ids[i] = (uint64_t)rank * CELLS + i;
    sums all = sums_from_arrays(job, ids, ids, CELLS);
    for (int i = 0; i < 30; i++)
        sum_cells(ftmr_count_to(job, 100), 0);
    ftmr_totals sum = sum_records(all);
    if (ftmr_ok(job) && ftmr_should_print(job))
        printf("%" PRIu64 "\n", ftmr_tally(sum, 0));
}

/* ---- A signal that comes while the job closes, when its status is settled */

static void set_nothing_up(ftmr_task *task, int *state) { *state = task != NULL; }
static void signal_self(int *state) { *state = raise(SIGTERM); }
FTMR_PER_RANK(alarm_at_close, int, set_nothing_up, signal_self);

static void arm(ftmr_totals_out out, uint64_t number) { *alarm_at_close(out.task) = (int)number; }
FTMR_MAPPER(arm_all, ftmr_numbers, ftmr_totals, arm);

static void late_signal(ftmr_job *job) { arm_all(ftmr_count_to(job, 1)); }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(ftmr_job *job);
    } hosts[] = {{"pipeline", pipeline},
                 {"long-task", long_task},
                 {"simulation", simulation},
                 {"idle-arrays", idle_arrays},
                 {"late-signal", late_signal}};
    int threads, status = FTMR_USAGE;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (size_t i = 0; argc == 2 && i < sizeof hosts / sizeof *hosts; i++)
        if (!strcmp(argv[1], hosts[i].name)) {
            ftmr_job *job = ftmr_open(MPI_COMM_WORLD, NULL);
            hosts[i].run(job);
            status = ftmr_close(job);
        }
    MPI_Finalize();
    return status;
}
