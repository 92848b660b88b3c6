/* Unit tests for an ftmr program, with cmocka. Run it as it is: it needs no mpirun. */
#include <setjmp.h>

#include "ftmr.h"

#include <cmocka.h>

/* ---- The code under test, which a real program would keep in a header */

static void add(uint64_t *sum, uint64_t n) { *sum += n; }
FTMR_DATASET_COMBINED(counts, ftmr_str, uint64_t, add);
FTMR_DATASET(by_length, uint64_t, uint64_t);
FTMR_DATASET_SORTED(totals, uint64_t, uint64_t);

static void split(counts_out out, ftmr_str line)
{
    for (ftmr_str word; ftmr_next_word(&line, &word);)
        counts_emit(out, word, 1);
}
FTMR_MAPPER(count_words, ftmr_lines, counts, split);

static void measure(by_length_out out, counts_record word)
{
    by_length_emit(out, word.key.size, word.value);
}
FTMR_MAPPER(group_by_length, counts, by_length, measure);

static void sum(totals_out out, uint64_t length, by_length_values uses)
{
    uint64_t total = 0;
    for (uint64_t count; by_length_next(&uses, &count);)
        total += count;
    totals_emit(out, length, total);
}
FTMR_REDUCER(sum_uses, by_length, totals, sum);

static void number_lines(totals_out out, ftmr_str line)
{
    static uint64_t number; /* A bug: a task that runs again goes on counting. */
    totals_emit(out, number++, line.size);
}
FTMR_MAPPER(number_badly, ftmr_lines, totals, number_lines);

/* ---- The tests */

static ftmr_lines text(ftmr_job *job, const char *contents)
{
    return ftmr_read_lines(job, ftmr_literal(ftmr_cstr(contents)));
}

static void a_reader_and_a_mapper_on_literal_text(void **state)
{
    ftmr_job *job = ftmr_test_open(NULL);
    counts_list words = counts_gather(count_words(text(job, "again\r\n  again")));
    (void)state;
    assert_true(words.count == 1 && ftmr_str_equal(words.at[0].key, ftmr_cstr("again")) &&
                words.at[0].value == 2);
    free(words.at);
    assert_int_equal(ftmr_close(job), 0);
}

static void a_reducer_on_literal_records(void **state)
{
    const uint64_t lengths[] = {5, 2, 5}, uses[] = {10, 1, 20};
    ftmr_job *job = ftmr_test_open(NULL);
    totals_list sums = totals_gather(sum_uses(by_length_from_arrays(job, lengths, uses, 3)));
    (void)state;
    assert_true(sums.count == 2 && sums.at[1].key == 5 && sums.at[1].value == 30);
    free(sums.at);
    assert_int_equal(ftmr_close(job), 0);
}

/* The one rank loses all that it holds as the second stage starts, as if it had died. */
static void a_whole_job_with_a_death(void **state)
{
    ftmr_job *job = ftmr_test_open(&(ftmr_options){.inject = "lose:0:stage:2"});
    totals_list sums =
        totals_gather(sum_uses(group_by_length(count_words(text(job, "to be or not to be")))));
    (void)state;
    assert_true(sums.count == 2 && sums.at[0].value == 5);
    free(sums.at);
    assert_int_equal(ftmr_close(job), 0);
}

static void a_callback_that_is_not_deterministic_is_named(void **state)
{
    ftmr_job *job = ftmr_test_open(NULL);
    (void)state;
    number_badly(text(job, "one\ntwo\n"));
    assert_non_null(strstr(ftmr_error(job), "number_badly"));
    assert_int_equal(ftmr_close(job), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reader_and_a_mapper_on_literal_text),
        cmocka_unit_test(a_reducer_on_literal_records), cmocka_unit_test(a_whole_job_with_a_death),
        cmocka_unit_test(a_callback_that_is_not_deterministic_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
