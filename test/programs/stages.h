/* Stages of every kind, over every kind of type, for the model to draw from. */
#ifndef STAGES_H
#define STAGES_H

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

static int greater(uint64_t a, uint64_t b) { return (a < b) - (a > b); }
FTMR_DATASET_WITH(lined, uint64_t, uint64_t, ftmr_default, ftmr_ascending, ftmr_default,
                  ftmr_default);
FTMR_DATASET_TOP(best, uint64_t, uint64_t, TOP_COUNT, greater);
FTMR_WINDOWS(recent, sorted);
FTMR_PREFIX_SUMS(running, lined, add);
FTMR_ZIP(zipped, plain, sorted);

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

static uint64_t whole(halves parts)
{
    return (parts.count > 1 ? (uint64_t)halves_at(parts, 1) << 32 : 0) | halves_at(parts, 0);
}

static void from_sorted(plain_out out, sorted_record record)
{
    plain_emit(out, (uint64_t)record.key, whole(record.value));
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

static void pair_up(plain_out out, uint64_t key, uint64_t left, uint64_t right)
{
    if (keeps_pair(left, right))
        plain_emit(out, key, 3 * left + right);
}
FTMR_INNER_JOIN(inner_join, plain, plain, plain, pair_up);

static void to_lined(lined_out out, plain_record record)
{
    lined_emit(out, record.key, record.value);
}
FTMR_MAPPER(line_up, plain, lined, to_lined);

static void from_lined(plain_out out, lined_record record)
{
    plain_emit(out, record.key, record.value);
}
FTMR_MAPPER(unline, lined, plain, from_lined);

static void meet_in_line(plain_out out, uint64_t key, lined_values left, lined_values right)
{
    uint64_t sum = 3 * left.count + 5 * right.count;
    for (uint64_t value; lined_next(&right, &value);)
        sum += 2 * value;
    for (uint64_t value; lined_next(&left, &value);)
        sum += value;
    plain_emit(out, key, sum);
}
FTMR_OUTER_JOIN(merge_join, lined, lined, plain, meet_in_line);

static bool is_below(ftmr_task *task, plain_record record, uint64_t bar)
{
    return (void)task, mixed(record.value) <= bar;
}
FTMR_FILTER(keep_some, plain, is_below, uint64_t);

static bool add_index(ftmr_task *task, running_record record, uint64_t *value)
{
    *value = record.value + record.own * ftmr_record_index(task);
    return true;
}
FTMR_VALUE_MAPPER(sum_up, running, lined, add_index);

static void chain_window(plain_out out, recent_record window)
{
    uint64_t chain = window.count;
    for (size_t i = 0; i < window.count; i++)
        chain =
            mixed(chain + (uint64_t)recent_at(window, i).key + whole(recent_at(window, i).value));
    plain_emit(out, (uint64_t)window.key, chain);
}
FTMR_MAPPER(slide, recent, plain, chain_window);

static bool add_other(ftmr_task *task, zipped_record record, uint64_t *value)
{
    (void)task,
        *value = record.value + checksum_of((uint64_t)record.other.key, whole(record.other.value));
    return true;
}
FTMR_VALUE_MAPPER(zip, zipped, plain, add_other);

static void to_best(best_out out, plain_record record) { best_emit(out, record.key, record.value); }
FTMR_MAPPER(rank_values, plain, best, to_best);

static void from_best(plain_out out, best_record record)
{
    plain_emit(out, record.key, record.value);
}
FTMR_MAPPER(unrank, best, plain, from_best);

static void look_up(plain_out out, uint64_t key, plain_values left, plain_table right)
{
    meet(out, key, left, plain_lookup(out.task, right, key));
}
FTMR_REDUCER(broadcast_join, plain, plain, look_up, plain_table);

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

static void scan_indexed(lined_out out, ftmr_edge edge)
{
    lined_emit(out, ftmr_record_index(out.task), edge.source + edge.target);
}
FTMR_MAPPER(number_pairs, ftmr_edges, lined, scan_indexed);

static void print(ftmr_out out, uint64_t key, double sum, double total)
{
    ftmr_put_u64(out, key, '\t');
    ftmr_put_double(out, sum / total, '\n');
}
FTMR_WRITER(save, reals, print, double);

#endif
