/* A seeded chain of stages of every kind, over every kind of type, checked step by step against a
 * serial reference. What it writes includes floating-point sums, so it is also a test of "the same
 * bytes". */
#ifndef MODEL_H
#define MODEL_H

#include "stages.h"

/* ---- The steps. Each does one thing to a dataset, and the same to its reference. */

typedef struct {
    uint64_t seed, records, steps, side_data;
    uint64_t batch;   /* Records that the source makes of each number. */
    bool with_arrays; /* Which a death can lose for good. */
    const char *output;
} model_shape;

typedef struct {
    plain data;
    pairs expected;
} twin;

typedef struct {
    ftmr_job *job;
    uint64_t random, step, side_sum;
    const char *output;
    twin now, earlier;
} model;

static uint64_t draw(model *run, uint64_t below) { return mixed(run->random++) % below; }
static uint64_t draw_keys(model *run)
{
    return draw(run, 8) ? UINT64_C(1) << draw(run, 20) : UINT64_MAX;
}

static void expect(model *run, bool holds, const char *what)
{
    if (!holds)
        ftmr_fail_job(run->job, "WRONG: step %" PRIu64 " differs from the reference in %s",
                      run->step, what);
}

static twin step_rekey(model *run)
{
    uint64_t keys = draw_keys(run);
    return (twin){rekey(run->now.data, keys), rekeyed(run->now.expected, keys)};
}

static twin step_sum(model *run)
{
    named sums = sum_by_name(run->now.data), twice = named_union(sums, sums);
    twin next = {unname(twice), summed_twice(run->now.expected)};
    expect(run, named_count(twice) == next.expected.count, "the count of a union");
    named_drop(sums);
    named_drop(twice);
    return next;
}

static twin step_chain(model *run)
{
    static const char filler[300000] = "";
    uint64_t size = draw(run, 4) ? 100 : sizeof filler;
    ordered groups = order_values(run->now.data, ftmr_str_of(filler, size));
    twin next = {chain(groups, size), chained(run->now.expected)};
    ordered_drop(groups);
    return next;
}

static twin step_sort(model *run)
{
    sorted all = sort(run->now.data);
    sorted_list list = sorted_gather(all);
    bool ascends = list.count == run->now.expected.count;
    for (size_t i = 1; i < list.count; i++)
        ascends &= list.at[i - 1].key <= list.at[i].key;
    expect(run, ascends, "the order of a sorted dataset");
    free(list.at);
    twin next = {unsort(all), united(run->now.expected, (pairs){0})};
    sorted_drop(all);
    return next;
}

static twin step_join(model *run)
{
    bool outer = draw(run, 2);
    return (twin){(outer ? outer_join : join)(run->now.data, run->earlier.data),
                  joined(run->now.expected, run->earlier.expected, outer)};
}

static twin step_union(model *run)
{
    return (twin){plain_union(run->now.data, run->earlier.data),
                  united(run->now.expected, run->earlier.expected)};
}

/* Many small unions, so that some are merged. */
static twin step_split(model *run)
{
    both parts = split(run->now.data);
    plain all = plain_union(parts.second, parts.first);
    pairs expected = united(run->now.expected, (pairs){0});
    plain_drop(parts.first);
    plain_drop(parts.second);
    for (uint64_t count = draw(run, 9); count; count--) {
        plain few = generated(run->job, (batches){5, count, 1}), more = plain_union(all, few);
        add_generated(&expected, count, 5);
        plain_drop(few);
        plain_drop(all);
        all = more;
    }
    return (twin){all, expected};
}

static twin step_store(model *run)
{
    ftmr_path path = ftmr_path_of("%s.%" PRIu64, run->output, run->step);
    plain_save(run->now.data, path.text);
    return (twin){plain_load(run->job, path.text), united(run->now.expected, (pairs){0})};
}

static twin step_print(model *run)
{
    ftmr_path path = ftmr_path_of("%s.%" PRIu64, run->output, run->step);
    save_pairs(run->now.data, path.text);
    return (twin){scan_pairs(ftmr_read_edges(run->job, ftmr_input(path.text))),
                  united(run->now.expected, (pairs){0})};
}

/* The records in the dataset's own order, which no reference could know. */
static pairs listed(plain data)
{
    plain_list list = plain_gather(data);
    pairs all = {0};
    for (size_t i = 0; i < list.count; i++)
        append(&all, list.at[i].key, list.at[i].value);
    free(list.at);
    return all;
}

static twin step_number_lines(model *run)
{
    ftmr_path path = ftmr_path_of("%s.%" PRIu64, run->output, run->step);
    pairs all = listed(run->now.data);
    save_pairs(run->now.data, path.text);
    lined lines =
        number_pairs(ftmr_edges_indexed(ftmr_read_edges(run->job, ftmr_input(path.text))));
    twin next = {unline(lines), numbered(all)};
    lined_drop(lines);
    return next;
}

/* The right side is thinned, or a hot key would have too many pairs. */
static twin step_inner_join(model *run)
{
    const uint64_t bar = UINT64_MAX / (run->earlier.expected.count / 24 + 1);
    plain few = keep_some(run->earlier.data, bar);
    pairs right = filtered(run->earlier.expected, bar);
    twin next = draw(run, 2)
                    ? (twin){inner_join(run->now.data, few), paired(run->now.expected, right)}
                    : (twin){inner_join(few, run->now.data), paired(right, run->now.expected)};
    plain_drop(few);
    free(right.at);
    return next;
}

static twin step_merge(model *run)
{
    lined left = line_up(run->now.data), right = line_up(run->earlier.data),
          all = lined_union(left, right);
    pairs expected = united(run->now.expected, run->earlier.expected);
    twin next = {merge_join(all, left), joined(expected, run->now.expected, true)};
    free(expected.at);
    lined_drop(left);
    lined_drop(right);
    lined_drop(all);
    return next;
}

static twin step_prefix_sums(model *run)
{
    lined all = line_up(run->now.data), sums = sum_up(running_of(lined_indexed(all)));
    twin next = {unline(sums), running_sums(sorted_stably(listed(run->now.data), 0))};
    lined_drop(all);
    lined_drop(sums);
    return next;
}

static twin step_windows(model *run)
{
    const size_t size = 1 + draw(run, draw(run, 4) ? 4 : 70);
    sorted all = sort(run->now.data);
    twin next = {slide(recent_of(all, size)),
                 slid(sorted_stably(listed(run->now.data), UINT64_C(1) << 63), size)};
    sorted_drop(all);
    return next;
}

static twin step_zip(model *run)
{
    sorted all = sort(run->now.data);
    pairs own = listed(run->now.data),
          others = sorted_stably(united(own, (pairs){0}), UINT64_C(1) << 63);
    for (size_t i = 0; i < own.count; i++)
        own.at[i].value += checksum_of(others.at[i].key, others.at[i].value);
    twin next = {zip(zipped_of(run->now.data, all)), own};
    sorted_drop(all);
    free(others.at);
    return next;
}

static twin step_top(model *run)
{
    best kept = rank_values(run->now.data);
    twin next = {unrank(kept), greatest_of_each(run->now.expected)};
    best_drop(kept);
    return next;
}

static twin step_look_up(model *run)
{
    return (twin){broadcast_join(run->now.data, plain_broadcast(run->earlier.data)),
                  joined(run->now.expected, run->earlier.expected, false)};
}

static twin step_sample(model *run)
{
    twin next = {plain_sample(run->now.data, 0.75, run->step), {0}};
    pairs all = listed(run->now.data);
    next.expected = listed(next.data);
    expect(run, is_subsequence(next.expected, all), "the records of a sample");
    expect(run,
           fabs((double)next.expected.count - 0.75 * (double)all.count) <=
               3 * sqrt((double)all.count),
           "the size of a sample");
    free(all.at);
    return next;
}

/* One rank gives all, so that their order does not depend on the ranks. */
static twin step_arrays(model *run)
{
    MPI_Comm survivors = ftmr_survivors(run->job);
    pairs all = united(run->now.expected, (pairs){0});
    uint64_t *numbers = calloc(2 * all.count + 1, sizeof *numbers);
    for (size_t i = 0; numbers && i < all.count; i++)
        numbers[i] = all.at[i].key, numbers[all.count + i] = all.at[i].value;
    plain given = plain_from_arrays(run->job, numbers, numbers + all.count,
                                    ftmr_should_print(run->job) ? all.count : 0);
    ftmr_comm_free(&survivors);
    free(numbers);
    return (twin){given, all};
}

static int greatest_first(plain_record a, plain_record b)
{
    return (a.value < b.value) - (a.value > b.value);
}

static void check(model *run, bool last)
{
    const pairs *expected = &run->now.expected;
    reals sums = summarise(run->now.data);
    plain_list top = plain_top(run->now.data, 3, greatest_first);
    expect(run, plain_count(run->now.data) == expected->count, "its count");
    expect(run, reals_tally(sums, 0) == checksum_of_all(*expected), "its records");
    expect(run,
           top.count == ftmr_min(3, expected->count) &&
               (!top.count || top.at[0].value == greatest_value(*expected)),
           "its top");
    if (last)
        save(sums, run->output,
             1 + (double)run->side_sum + reals_total(sums, 0) + reals_total(sums, 2) +
                 reals_total(sums, 1000001));
    free(top.at);
    reals_drop(sums);
}

static void release(twin *old)
{
    plain_drop(old->data);
    free(old->expected.at);
}

/* Gives the job its calls, up to the close. */
static void run_model(ftmr_job *job, model_shape shape)
{
    static twin (*const steps[])(model *) = {
        step_rekey,        step_rekey,      step_sum,     step_chain,       step_sort,
        step_join,         step_union,      step_split,   step_store,       step_print,
        step_number_lines, step_inner_join, step_merge,   step_prefix_sums, step_windows,
        step_zip,          step_top,        step_look_up, step_sample};
    side_data = shape.side_data;
    model run = {.job = job, .random = mixed(shape.seed), .output = shape.output};
    for (twin *made = &run.now; made <= &run.earlier; made++) {
        uint64_t keys = draw_keys(&run);
        uint64_t count = made == &run.now ? shape.records : draw(&run, shape.records + 1);
        made->data = generated(job, (batches){keys, count, shape.batch});
        add_generated(&made->expected, count, keys);
    }
    run.side_sum = plain_tally(run.now.data, 0);
    check_order(run.now.data);
    for (run.step = 1; run.step <= shape.steps && ftmr_ok(job); run.step++) {
        twin next = shape.with_arrays && !draw(&run, 2)
                        ? step_arrays(&run)
                        : steps[draw(&run, sizeof steps / sizeof *steps)](&run);
        twin *spent = draw(&run, 4) ? &run.now : &run.earlier;
        release(spent);
        *spent = run.now;
        run.now = next;
        check(&run, run.step == shape.steps);
    }
    release(&run.now);
    release(&run.earlier);
}

#endif
