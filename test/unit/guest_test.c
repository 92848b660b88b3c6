/* ftmr inside a host: its threads, signals and locale, and keys that are real numbers. */
#include "unit.h"

static void add(uint64_t *sum, uint64_t n) { *sum += n; }
FTMR_DATASET_COMBINED(counts, uint64_t, uint64_t, add);

static void count_one(counts_out out, uint64_t number, uint64_t first)
{
    counts_emit(out, first + number, 1);
}
FTMR_MAPPER(count_from, ftmr_numbers, counts, count_one, uint64_t);

static ftmr_path first_part(const char *output)
{
    ftmr_status status = {0};
    ftmr_bytes text = {0};
    assert_true(ftmr_read_file(&status, ftmr_path_of("%s/part-00000", output).text, &text));
    ftmr_path contents = ftmr_path_of("%s", text.at);
    free(text.at);
    return contents;
}

/* ---- Threads */

enum { EMITS, TALLIES, ADDS, DRAWS, FAILS, POLLS, SETS_UP, WAYS };

static void set_up(ftmr_task *task, int *state) { *state = task != NULL; }
static void tear_down(int *state) { *state = 0; }
FTMR_PER_RANK(cache, int, set_up, tear_down);

typedef struct {
    counts_out out;
    int way;
} op;

static void *stray(void *argument)
{
    const op *given = argument;
    ftmr_task *task = given->out.task;
    if (given->way == EMITS)
        counts_emit(given->out, 1, 1);
    else if (given->way == TALLIES)
        ftmr_add_tally(task, 0, 1);
    else if (given->way == ADDS)
        ftmr_add(task, 0, 1);
    else if (given->way == DRAWS)
        ftmr_random(task);
    else if (given->way == FAILS)
        ftmr_fail(task, "no");
    else if (given->way == POLLS)
        ftmr_poll(task);
    else
        cache(task);
    return NULL;
}

static void on_a_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run, argument), 0);
    pthread_join(thread, NULL);
}

static void delegate(counts_out out, uint64_t number, int way)
{
    if (number == 2)
        on_a_thread(stray, &(op){out, way});
}
FTMR_MAPPER(delegate_all, ftmr_numbers, counts, delegate, int);

static void *put_stray(void *out)
{
    ftmr_put_u64(*(ftmr_out *)out, 1, '\n');
    return NULL;
}

static void delegate_put(ftmr_out out, uint64_t key, uint64_t count)
{
    (void)key, (void)count;
    on_a_thread(put_stray, &out);
}
FTMR_WRITER(save_by_thread, counts, delegate_put);

TEST(a_call_from_another_thread_fails_the_job)
{
    for (int way = 0; way <= WAYS; way++) {
        ftmr_job *job = ftmr_test_open(NULL);
        if (way < WAYS)
            delegate_all(ftmr_count_to(job, 3), way);
        else
            save_by_thread(count_from(ftmr_count_to(job, 3), 0), "never");
        assert_false(ftmr_ok(job));
        assert_non_null(strstr(ftmr_error(job), "from another thread"));
        assert_int_equal(ftmr_close(job), FTMR_FAILED);
    }
}

/* ---- Signals */

static volatile sig_atomic_t heard, sender;
static void hear(int number) { heard += number; }
static void hear_from(int number, siginfo_t *information, void *context)
{
    (void)context;
    heard += number;
    sender = information->si_pid;
}

static ftmr_job *open_stoppable(void)
{
    return ftmr_test_open(&(ftmr_options){.checkpoint_dir = "stopped"});
}

TEST(the_hosts_handlers_are_called_and_kept)
{
    struct sigaction informed = {.sa_sigaction = hear_from, .sa_flags = SA_SIGINFO};
    ftmr_close(open_stoppable()); /* MPI has started, and has set any handlers of its own. */
    signal(SIGTERM, hear);
    sigaction(SIGUSR1, &informed, NULL);
    ftmr_job *job = open_stoppable();
    raise(SIGTERM);
    raise(SIGUSR1);
    assert_int_equal(heard, SIGTERM + SIGUSR1);
    assert_int_equal(sender, getpid());
    signal(SIGUSR1, hear);
    assert_int_equal(ftmr_close(job), FTMR_DONE);
    assert_ptr_equal(signal(SIGUSR1, SIG_DFL), hear);
    assert_ptr_equal(signal(SIGTERM, SIG_DFL), hear);
}

TEST(a_signal_with_no_handler_stops_the_next_call)
{
    for (int stages_after = 0; stages_after < 2; stages_after++) {
        ftmr_job *job = open_stoppable();
        count_from(ftmr_count_to(job, 3), 0);
        raise(SIGTERM);
        if (stages_after)
            count_from(ftmr_count_to(job, 3), 0);
        assert_int_equal(ftmr_close(job), FTMR_STOPPED);
    }
}

/* ---- Locale */

static void print_half(ftmr_out out, uint64_t key, uint64_t count)
{
    double parsed = 0;
    (void)key;
    ftmr_parse_double(ftmr_cstr("2.5e-1"), &parsed);
    ftmr_printf(out, "%.2f", (double)count / 2);
    ftmr_printf(out, "%300.1f\n", 1.5);
    ftmr_put_double(out, parsed * 0x1p100, '\n');
}
FTMR_WRITER(save_halves, counts, print_half);

TEST(numbers_do_not_follow_the_hosts_locale)
{
    ftmr_job *job = ftmr_test_open(&(ftmr_options){.partitions = 1});
    assert_non_null(setlocale(LC_ALL, "commas"));
    save_halves(count_from(ftmr_count_to(job, 1), 0), "halves");
    assert_string_equal(ftmr_path_of("%.1f", 0.5).text, "0,5");
    setlocale(LC_ALL, "C");
    assert_string_equal(first_part("halves").text,
                        ftmr_path_of("0.50%300s\n3.1691265005705735e+29\n", "1.5").text);
    assert_int_equal(ftmr_close(job), 0);
}

/* ---- Real keys */

typedef struct {
    ftmr_str name;
    float at[2];
} spot;
FTMR_STRUCT(spot, name, at);
FTMR_ARRAY(reals, double);
FTMR_DATASET_COMBINED(bins, double, uint64_t, add);
FTMR_DATASET_WITH(spots, spot, uint64_t, add, ftmr_ascending, ftmr_default, ftmr_default);
FTMR_DATASET_COMBINED(paths, reals, uint64_t, add);
FTMR_DATASET(signs, uint64_t, double);

TEST(keys_that_compare_equal_are_one)
{
    const double keys[] = {0.0, -0.0, NAN, -NAN, nan("7"), INFINITY, -INFINITY};
    spot places[7];
    reals walks[7];
    for (size_t i = 0; i < 7; i++) {
        places[i] = (spot){ftmr_cstr("a name"), {1, (float)keys[i]}};
        walks[i] = reals_of(keys + i, 1);
    }
    ftmr_job *job = ftmr_test_open(NULL);
    assert_int_equal(bins_count(bins_from_arrays(job, keys, NULL, 7)), 4);
    assert_int_equal(spots_count(spots_from_arrays(job, places, NULL, 7)), 4);
    assert_int_equal(paths_count(paths_from_arrays(job, walks, NULL, 7)), 4);
    signs_list values = signs_gather(signs_from_arrays(job, NULL, keys, 2));
    assert_true(!signbit(values.at[0].value) && signbit(values.at[1].value) && signbit(keys[1]));
    free(values.at);
    assert_int_equal(ftmr_close(job), 0);
}

/* ---- Datasets in the driver */

TEST(counting_a_union_runs_no_stage)
{
    ftmr_job *job = ftmr_test_open(NULL);
    counts all = count_from(ftmr_count_to(job, 100), 0);
    for (uint64_t step = 1; step < 12; step++) {
        all = counts_union(count_from(ftmr_count_to(job, 100), 60 * step), all);
        size_t stages = job->lineage.stages.count;
        assert_int_equal(counts_count(all), 100 + 60 * step);
        assert_int_equal(job->lineage.stages.count, stages);
    }
    assert_int_equal(ftmr_close(job), 0);
}

TEST(an_iterator_can_be_closed_after_its_misuse)
{
    ftmr_job *job = ftmr_test_open(&(ftmr_options){.inject = "lose:0:stage:3"});
    counts data = count_from(ftmr_count_to(job, 100000), 0);
    counts_iterator misused = counts_local(data);
    counts_record record;
    assert_true(counts_local_next(misused, &record));
    counts_iterator outliving = counts_local(data);
    assert_true(counts_local_next(outliving, &record));
    assert_false(counts_local_next(misused, &record));
    counts_local_close(misused);
    assert_int_equal(ftmr_close(job), FTMR_FAILED);
    assert_false(counts_local_next(outliving, &record));
    counts_local_close(outliving);
}

TEST(damage_to_spilled_data_is_an_error)
{
    ftmr_job *job = ftmr_test_open(&(ftmr_options){.memory_bytes = 16 << 20, .local_dir = "."});
    counts data = count_from(ftmr_count_to(job, 1000000), 0);
    for (uint64_t at = 1000; at < job->store.pager.spill_end; at += 4096)
        assert_int_equal(pwrite(job->store.pager.spill_file, "damage", 6, (off_t)at), 6);
    free(counts_gather(data).at);
    assert_false(ftmr_ok(job));
    assert_non_null(strstr(ftmr_error(job), "spilled data in .: it is damaged"));
    ftmr_close(job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_from_another_thread_fails_the_job),
        cmocka_unit_test(the_hosts_handlers_are_called_and_kept),
        cmocka_unit_test(a_signal_with_no_handler_stops_the_next_call),
        cmocka_unit_test(numbers_do_not_follow_the_hosts_locale),
        cmocka_unit_test(keys_that_compare_equal_are_one),
        cmocka_unit_test(counting_a_union_runs_no_stage),
        cmocka_unit_test(an_iterator_can_be_closed_after_its_misuse),
        cmocka_unit_test(damage_to_spilled_data_is_an_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
