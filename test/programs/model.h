/* A seeded chain of stages of every kind, over every kind of type, checked step by step against a
 * serial reference. What it writes includes floating-point sums, so it is also a test of "the same
 * bytes". */
#ifndef MODEL_H
#define MODEL_H

#include "reference.h"

/* ---- The types. All carry pairs of numbers, so that one reference serves. */

FTMR_DATASET(plain, uint64_t, uint64_t);

static void add(uint64_t *sum, uint64_t n) { *sum += n; }
FTMR_DATASET_COMBINED(named, ftmr_str, uint64_t, add);

static void add_real(double *sum, double x) { *sum += x; }
FTMR_DATASET_COMBINED(reals, uint64_t, double, add_real);

typedef struct {
    uint8_t low;
    uint64_t high; /* After padding. */
} split_key;
FTMR_STRUCT(split_key, low, high);

typedef struct {
    ftmr_str filler;
    uint64_t number;
} bulky;
FTMR_STRUCT(bulky, filler, number);

static int descending(bulky a, bulky b) { return (a.number < b.number) - (a.number > b.number); }
static uint64_t by_low(split_key key) { return key.low; }
FTMR_DATASET_WITH(ordered, split_key, bulky, ftmr_default, ftmr_default, descending, by_low);

FTMR_ARRAY(halves, uint32_t);
FTMR_DATASET_SORTED(sorted, int64_t, halves);

FTMR_PAIR(both, plain, plain);

/* ---- The stages */

typedef struct {
    uint64_t keys, count, size;
} batches;
FTMR_STRUCT(batches, keys, count, size);

static uint64_t side_data; /* A callback reads it, and ftmr does not know. */

static void generate(plain_out out, uint64_t batch, batches all)
{
    ftmr_add_tally(out.task, 0, side_data);
    for (uint64_t index = batch * all.size; index < ftmr_min((batch + 1) * all.size, all.count);
         index++)
        plain_emit(out, key_for(index, all.keys), index);
}
FTMR_MAPPER(source, ftmr_numbers, plain, generate, batches);

static plain generated(ftmr_job *job, batches all)
{
    return source(ftmr_count_to(job, (all.count + all.size - 1) / all.size), all);
}

static void check_ascending(ftmr_totals_out out, uint64_t key, plain_values values)
{
    for (uint64_t value, seen = 0, last = 0; plain_next(&values, &value); last = value)
        if (seen++ && value <= last)
            ftmr_fail(out.task,
                      "WRONG: the values of key %" PRIu64 " are not in the order of emits", key);
}
FTMR_REDUCER(check_order, plain, ftmr_totals, check_ascending);

static void scramble(plain_out out, plain_record record, uint64_t keys)
{
    for (uint64_t copy = 0; copy < copies_of(record.value); copy++)
        plain_emit(out, key_for(record.key + record.value + copy, keys),
                   mixed(record.value + copy));
}
FTMR_MAPPER(rekey, plain, plain, scramble, uint64_t);

static void to_name(named_out out, plain_record record)
{
    char name[400];
    int size = snprintf(name, sizeof name, "%0*" PRIu64,
                        (int)(record.key % 7 ? record.key % 19 : record.key % 300), record.key);
    named_emit(out, ftmr_str_of(name, (size_t)size), record.value);
}
FTMR_MAPPER(sum_by_name, plain, named, to_name);

static void from_name(plain_out out, named_record record)
{
    uint64_t key = 0;
    ftmr_parse_u64(record.key, &key);
    plain_emit(out, key, record.value);
}
FTMR_MAPPER(unname, named, plain, from_name);

static void to_bulky(ordered_out out, plain_record record, ftmr_str filler)
{
    split_key key;
    memset(&key, (int)record.value, sizeof key); /* Padding must not matter. */
    key.low = (uint8_t)record.key;
    key.high = record.key >> 8;
    filler.size = record.value % 1009 ? record.value % 23 : filler.size;
    ordered_emit(out, key, (bulky){filler, record.value});
}
FTMR_MAPPER(order_values, plain, ordered, to_bulky, ftmr_str);

static void chain_values(plain_out out, split_key key, ordered_values values, uint64_t filler_size)
{
    uint64_t chain = values.count;
    for (bulky value; ordered_next(&values, &value); chain = mixed(chain + value.number))
        if (value.filler.size != (value.number % 1009 ? value.number % 23 : filler_size))
            ftmr_fail(out.task, "WRONG: a value came back with another size");
    plain_emit(out, key.high << 8 | key.low, chain);
}
FTMR_REDUCER(chain, ordered, plain, chain_values, uint64_t);

static void to_sorted(sorted_out out, plain_record record)
{
    uint32_t parts[] = {(uint32_t)record.value, (uint32_t)(record.value >> 32)};
    sorted_emit(out, (int64_t)record.key, halves_of(parts, parts[1] ? 2 : 1));
}
FTMR_MAPPER(sort, plain, sorted, to_sorted);

static void from_sorted(plain_out out, sorted_record record)
{
    uint64_t high = record.value.count > 1 ? halves_at(record.value, 1) : 0;
    plain_emit(out, (uint64_t)record.key, high << 32 | halves_at(record.value, 0));
}
FTMR_MAPPER(unsort, sorted, plain, from_sorted);

static void meet(plain_out out, uint64_t key, plain_values left, plain_values right)
{
    uint64_t sum = 3 * left.count + 5 * right.count, value;
    for (int pass = 0; pass < 2; pass++) /* A copy of the values starts again. */
        for (plain_values again = right; plain_next(&again, &value);)
            sum += value;
    while (plain_next(&left, &value))
        sum += value;
    plain_emit(out, key, sum);
}
FTMR_JOIN(join, plain, plain, plain, meet);
FTMR_OUTER_JOIN(outer_join, plain, plain, plain, meet);

static void deal(both_out out, plain_record record)
{
    plain_emit(record.value % 3 ? out.first : out.second, record.key, record.value);
}
FTMR_MAPPER(split, plain, both, deal);

static void measure(reals_out out, plain_record record)
{
    double amount = ftmr_random_unit(out.task) / (double)(record.value % 1000 + 1);
    ftmr_add_tally(out.task, 0, checksum_of(record.key, record.value));
    ftmr_add(out.task, record.key % 3, amount);
    ftmr_add(out.task, 1000000 + record.value % 5,
             amount * (double)(ftmr_task_number(out.task) + ftmr_record_number(out.task)));
    reals_emit(out, record.key % 50021, amount);
}
FTMR_MAPPER(summarise, plain, reals, measure);

static void print_pair(ftmr_out out, uint64_t key, uint64_t value)
{
    ftmr_put_u64(out, key, ' ');
    ftmr_put_u64(out, value, '\n');
}
FTMR_WRITER(save_pairs, plain, print_pair);

static void scan_pair(plain_out out, ftmr_edge edge) { plain_emit(out, edge.source, edge.target); }
FTMR_MAPPER(scan_pairs, ftmr_edges, plain, scan_pair);

static void print(ftmr_out out, uint64_t key, double sum, double total)
{
    ftmr_put_u64(out, key, '\t');
    ftmr_put_double(out, sum / total, '\n');
}
FTMR_WRITER(save, reals, print, double);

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
    static twin (*const steps[])(model *) = {step_rekey, step_rekey, step_sum,   step_chain,
                                             step_sort,  step_join,  step_union, step_split,
                                             step_store, step_print};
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
