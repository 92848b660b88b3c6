/* scenario NAME OUT [NUMBER]: small jobs that misbehave, take their time, or live inside a host
 * program, for the tests of guards and recovery. $TWIST varies one without changing who it is. */
#include "ftmr.h"

static uint64_t twist;
static int world_rank;

static void add(double *sum, double x) { *sum += x; }
FTMR_DATASET_COMBINED(sums, uint64_t, double, add);

static void print(ftmr_out out, uint64_t key, double sum)
{
    ftmr_printf(out, "%" PRIu64 "\t%a\n", key, sum);
}
FTMR_WRITER(save, sums, print);

/* ---- Callbacks that go wrong at number 77 */

enum { FAILS, EXITS, CRASHES, VARIES, IS_KILLED, OVERFLOWS };

static void stumble(sums_out out, uint64_t number, int how)
{
    sums_emit(out, number % 100, how == VARIES ? ftmr_seconds() : 1);
    if (number == 77 && how == FAILS)
        ftmr_fail(out.task, "number %d is unwelcome", 77);
    for (size_t kibibytes = 0; number == 77 && how == OVERFLOWS && kibibytes < 1 << 20; kibibytes++)
        *(volatile char *)alloca(1024) = 0;
    if (number == 77 && how == EXITS)
        exit(1);
    if (number == 77 && (how == CRASHES || how == IS_KILLED))
        raise(how == CRASHES ? SIGSEGV : SIGKILL);
}
FTMR_MAPPER(stumble_on, ftmr_numbers, sums, stumble, int);

static void fail(ftmr_job *job, const char *output, uint64_t how)
{
    save(stumble_on(ftmr_count_to(job, 1000), (int)how), output);
}

/* ---- Drivers that go wrong */

static void scale(sums_out out, sums_record record, double factor)
{
    ftmr_add(out.task, 0, record.value);
    sums_emit(out, (record.key * 7 + 1) % 1000, record.value * factor + ftmr_random_unit(out.task));
}
FTMR_MAPPER(step, sums, sums, scale, double);

static void one_each(sums_out out, uint64_t number) { sums_emit(out, number, 1); }
FTMR_MAPPER(seed, ftmr_numbers, sums, one_each);

static void count_one(ftmr_totals_out out, uint64_t number) { ftmr_add_tally(out.task, 0, number); }
FTMR_MAPPER(count_all, ftmr_numbers, ftmr_totals, count_one);

static void diverge(ftmr_job *job, const char *output, uint64_t how)
{
    sums data = seed(ftmr_count_to(job, 100));
    if (how == 2)
        sums_drop(data);
    if (how == 3 && world_rank == 1) /* It has no task to tell of, only a checkpoint to offer. */
        count_all(ftmr_count_to(job, 0));
    if (how == 4 && world_rank == 1)
        ftmr_fail_job(job, "one rank is enough");
    if (how == 4 && world_rank != 1) {
        MPI_Comm survivors = ftmr_survivors(job);
        MPI_Comm_free(&survivors);
    }
    if (how != 1 || world_rank != 1)
        save(step(data, how == 0 ? world_rank : 1), output);
}

/* A loop that is steered by totals. With a twist, it takes another path. */
static void iterate(ftmr_job *job, const char *output, uint64_t iterations)
{
    sums now = seed(ftmr_count_to(job, 1000));
    for (uint64_t i = 0; i < iterations && ftmr_ok(job); i++) {
        sums next = step(now, (1 + (double)twist) / (2 + sums_total(now, 0) / 1000));
        sums_drop(now);
        now = next;
    }
    save(now, output);
}

static void store(ftmr_job *job, const char *output, uint64_t count)
{
    sums_save(seed(ftmr_count_to(job, count)), output);
}

FTMR_DATASET(unlike, uint64_t, uint64_t);

static void load(ftmr_job *job, const char *output, uint64_t as_another_type)
{
    if (as_another_type)
        unlike_load(job, "first");
    save(sums_load(job, "first"), output);
}

/* One key's strings, far more than the budget, in nested loops that emit as they go. */
FTMR_DATASET(texts, uint64_t, ftmr_str);

static void write_text(texts_out out, uint64_t number)
{
    char text[20000];
    texts_emit(out, 0, ftmr_str_of(memset(text, (int)number, sizeof text), sizeof text));
}
FTMR_MAPPER(make_texts, ftmr_numbers, texts, write_text);

static void pair_up(texts_out out, uint64_t key, texts_values all)
{
    texts_values outer = all;
    ftmr_str first, second;
    for (uint64_t number = 0; texts_next(&outer, &first); number++)
        for (texts_values inner = all; number % 700 == 699 && texts_next(&inner, &second);) {
            texts_emit(out, key, second);
            if (first.data[0] != (char)number || first.data[first.size - 1] != (char)number)
                ftmr_fail(out.task, "the outer value changed");
        }
}
FTMR_REDUCER(nest, texts, texts, pair_up);

static void count_texts(sums_out out, uint64_t key, texts_values all)
{
    for (ftmr_str text; texts_next(&all, &text);)
        sums_emit(out, key, (double)text.size);
}
FTMR_REDUCER(measure, texts, sums, count_texts);

static void one_key(ftmr_job *job, const char *output, uint64_t count)
{
    save(measure(make_texts(ftmr_count_to(job, count))), output);
}

static void nested(ftmr_job *job, const char *output, uint64_t count)
{
    save(seed(ftmr_count_to(job, texts_count(nest(make_texts(ftmr_count_to(job, count)))))),
         output);
}

/* ---- Time */

static void pause_for(ftmr_task *task, double seconds)
{
    for (double end = ftmr_seconds() + seconds; ftmr_seconds() < end && (!task || ftmr_poll(task));)
        ftmr_sleep(2e-4);
}

/* Each word is a record's worth of work. The twist is a line at which to send a signal. */
static void crawl(sums_out out, ftmr_str line, uint64_t signal_number)
{
    uint64_t number = 0;
    ftmr_parse_u64(line, &number);
    ftmr_add(out.task, 0, ftmr_random_unit(out.task));
    for (uint64_t i = 0; i < 200; i++)
        sums_emit(out, ftmr_random(out.task) % 3000, 1 / (double)(number + 1));
    if (twist && number == twist) {
        pause_for(NULL, 0.6); /* The task is now long, and earlier checkpoints are on disk. */
        raise((int)signal_number);
    }
}

/* The same with keys that are strings, which have the other kind of combiner. */
FTMR_DATASET_COMBINED(named_sums, ftmr_str, double, add);
FTMR_PAIR(both_sums, sums, named_sums);

static void crawl_both(both_sums_out out, ftmr_str line, uint64_t signal_number)
{
    char name[40] = {0};
    for (uint64_t i = 0; i < 20; i++) {
        uint64_t key = ftmr_random(out.task) % 3000;
        memcpy(name, &key, sizeof key);
        named_sums_emit(out.second, ftmr_str_of(name, 2 + key % 30), ftmr_random_unit(out.task));
    }
    crawl(out.first, line, signal_number);
}
FTMR_MAPPER(crawl_lines, ftmr_lines, both_sums, crawl_both, uint64_t);

static void add_up(ftmr_totals_out out, named_sums_record record)
{
    ftmr_add(out.task, 0, record.value);
}
FTMR_MAPPER(add_all, named_sums, ftmr_totals, add_up);

static void long_task(ftmr_job *job, const char *output, uint64_t signal_number)
{
    both_sums all = crawl_lines(ftmr_read_lines(job, ftmr_input("lines")), signal_number);
    save(step(all.first, sums_total(all.first, 0) + ftmr_total(add_all(all.second), 0)), output);
}

/* With a twist, rank 1 is that many times slower; without, costs vary a hundredfold. */
static void cost(sums_out out, uint64_t number, double seconds)
{
    double weight =
        twist ? (world_rank == 1 ? (double)twist : 1) : pow(100, (double)(number % 97) / 96) / 21.5;
    pause_for(NULL, seconds * weight);
    sums_emit(out, number % 10, (double)number);
}
FTMR_MAPPER(work, ftmr_numbers, sums, cost, double);

static void uneven(ftmr_job *job, const char *output, uint64_t milliseconds)
{
    save(work(ftmr_count_to(job, 200), (double)milliseconds / 1000), output);
}

static void sleep_long(sums_out out, uint64_t number, double seconds)
{
    pause_for(twist ? out.task : NULL, seconds);
    sums_emit(out, number, 1);
}
FTMR_MAPPER(sleep_once, ftmr_numbers, sums, sleep_long, double);

static void long_record(ftmr_job *job, const char *output, uint64_t seconds)
{
    save(sleep_once(ftmr_count_to(job, 1), (double)seconds), output);
}

/* As `cost`, but for work that stays with its partition. */
static void linger(sums_out out, sums_record record)
{
    pause_for(NULL, 1e-3 * (world_rank == 1 ? (double)twist : 1));
    sums_emit(out, record.key, record.value);
}
FTMR_MAPPER(slow_copy, sums, sums, linger);

static void slow_loop(ftmr_job *job, const char *output, uint64_t iterations)
{
    sums now = seed(ftmr_count_to(job, 256));
    for (uint64_t i = 0; i < iterations; i++)
        now = slow_copy(now);
    save(now, output);
}

static void nothing(sums_out out, sums_record record) { sums_emit(out, record.key, record.value); }
FTMR_MAPPER(copy, sums, sums, nothing);

static void empty_stages(ftmr_job *job, const char *output, uint64_t count)
{
    sums none = seed(ftmr_count_to(job, 0));
    double started = ftmr_seconds();
    for (uint64_t i = 0; i < count; i++)
        sums_drop(copy(none));
    if (ftmr_should_print(job))
        printf("%.4f ms for each empty stage\n", (ftmr_seconds() - started) * 1e3 / (double)count);
    save(none, output);
}

/* ---- All that could show how the records in ./in were shared among tasks */

static void note_place(ftmr_task *task, sums_out out, uint64_t key)
{
    const double amount =
        ftmr_random_unit(task) * (double)(1 + ftmr_task_number(task) + ftmr_record_number(task));
    ftmr_add(task, 0, amount);
    ftmr_add(task, 16000000 - key % 3, amount);
    sums_emit(out, key % 100, amount);
}

static void place_line(sums_out out, ftmr_str line) { note_place(out.task, out, line.size); }
FTMR_MAPPER(place_lines, ftmr_lines, sums, place_line);
static void place_file(sums_out out, ftmr_whole_file file)
{
    note_place(out.task, out, file.contents.size);
}
FTMR_MAPPER(place_files, ftmr_files, sums, place_file);

static void places(ftmr_job *job, const char *output, uint64_t whole_files)
{
    sums all = whole_files ? place_files(ftmr_read_files(job, ftmr_input("in")))
                           : place_lines(ftmr_read_lines(job, ftmr_input("in")));
    save(step(all, sums_total(all, 0) / sums_total(all, 16000000)), output);
}

/* ---- The first task has 100 slow records, and with a twist rank 1 dies meanwhile */

static void plod(sums_out out, uint64_t number, double seconds)
{
    if (number < 100)
        usleep((useconds_t)(seconds * 1e6));
    if (twist && world_rank == 1 && number >= 100)
        usleep(50000), raise(SIGKILL);
    note_place(out.task, out, number);
}
FTMR_MAPPER(plod_on, ftmr_numbers, sums, plod, double);

static void suspended(ftmr_job *job, const char *output, uint64_t milliseconds)
{
    save(plod_on(ftmr_count_to(job, 102400), (double)milliseconds / 1e3), output);
}

/* ---- Inside a host */

static void arrays(ftmr_job *job, const char *output, uint64_t count)
{
    uint64_t *keys = calloc(count + 1, sizeof *keys), local = 0;
    double *values = calloc(count + 1, sizeof *values);
    for (uint64_t i = 0; keys && values && i < count; i++)
        keys[i] = i, values[i] = world_rank + 1;
    sums data = sums_from_arrays(job, keys, values, keys && values ? count : 0);
    free(keys);
    free(values);
    sums next = step(data, 1);
    sums_iterator own = sums_local(data);
    for (sums_record record; sums_local_next(own, &record);)
        local++;
    sums_local_close(own);
    printf("%" PRIu64 "\n", local);
    save(next, output);
}

/* Jobs side by side on halves of the world, and in turn, while the host has messages in flight. */
static int guest(const char *output)
{
    struct sigaction before, after;
    MPI_Comm half;
    MPI_Request request;
    int ranks, status = 0, got = -1;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, 0, &half);
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    sigaction(SIGTERM, NULL, &before);
    for (int turn = 0; turn < 3; turn++) {
        ftmr_job *first = ftmr_open(half, NULL), *second = ftmr_open(MPI_COMM_WORLD, NULL);
        iterate(first, ftmr_path_of("%s-%d-%d", output, world_rank % 2, turn).text, 3);
        iterate(second, ftmr_path_of("%s-world-%d", output, turn).text, 3);
        status |= ftmr_close(first);
        status |= ftmr_close(second);
    }
    sigaction(SIGTERM, NULL, &after);
    MPI_Send(&world_rank, 1, MPI_INT, (world_rank + 1) % ranks, 1, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&half);
    return status || before.sa_handler != after.sa_handler ||
           got != (world_rank + ranks - 1) % ranks;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(ftmr_job *job, const char *output, uint64_t number);
    } scenarios[] = {
        {"fail", fail},           {"diverge", diverge},         {"iterate", iterate},
        {"long-task", long_task}, {"long-record", long_record}, {"uneven", uneven},
        {"empty", empty_stages},  {"arrays", arrays},           {"store", store},
        {"load", load},           {"nested", nested},           {"slow-loop", slow_loop},
        {"one-key", one_key},     {"places", places},           {"suspended", suspended}};
    int threads, status = FTMR_USAGE;
    MPI_Init_thread(&argc, &argv, getenv("NO_THREADS") ? MPI_THREAD_SINGLE : MPI_THREAD_FUNNELED,
                    &threads);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    ftmr_parse_u64(ftmr_cstr(ftmr_setting("TWIST", "0")), &twist);
    if (argc == 3 && !strcmp(argv[1], "guest"))
        status = guest(argv[2]);
    for (size_t i = 0; argc == 4 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (!strcmp(argv[1], scenarios[i].name)) {
            ftmr_job *job = ftmr_open(MPI_COMM_WORLD, NULL);
            scenarios[i].run(job, argv[2], strtoull(argv[3], NULL, 10));
            status = ftmr_close(job);
        }
    MPI_Finalize();
    return status;
}
