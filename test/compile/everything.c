/* Every generator, in the common part of C11 and C++17, for the lint to compile in every way. */
#include <stdio.h>

#include "ftmr.h"

typedef struct {
    char tag;
    double position[3];
    ftmr_str label;
    struct {
        int16_t x;
    } inner;
} item;
FTMR_STRUCT(item, tag, position, label, inner.x);

typedef unsigned long long wide;
FTMR_NUMBER(wide);
FTMR_ARRAY(floats, float);

typedef struct {
    int only;
} custom;
static void encode(ftmr_encoder *encoder, custom value)
{
    ftmr_encode_bytes(encoder, &value.only, sizeof value.only);
}
static custom decode(ftmr_str bytes)
{
    custom value = {0};
    memcpy(&value.only, bytes.data, ftmr_min(bytes.size, sizeof value.only));
    return value;
}
FTMR_SERIALISED(custom, encode, decode);

static void add(wide *sum, wide more) { *sum += more; }
static int falling(wide a, wide b) { return (a < b) - (a > b); }
FTMR_DATASET_COMBINED(sums, wide, wide, add);
FTMR_DATASET(items, wide, item);
FTMR_DATASET_WITH(ranked, wide, custom, ftmr_default, falling, ftmr_default, ftmr_default);
FTMR_PAIR(both, sums, items);

static void set_up(ftmr_task *task, int *state) { *state = task != NULL; }
static void tear_down(int *state) { *state = 0; }
FTMR_PER_RANK(one, int, set_up, tear_down);

static void make(both_out out, uint64_t number, floats weights)
{
    item made = {'a', {floats_at(weights, 0), 0, 0}, ftmr_cstr("label"), {-1}};
    sums_emit(out.first, number % 10, (wide)*one(out.task));
    items_emit(out.second, number % 10, made);
}
FTMR_MAPPER(make_both, ftmr_numbers, both, make, floats);

static void meet(ranked_out out, wide key, sums_values sum, items_values all)
{
    custom value = {0};
    for (item each; items_next(&all, &each);)
        value.only -= each.inner.x * (int)sums_first(sum, 0);
    ranked_emit(out, key, value);
}
FTMR_JOIN(join, sums, items, ranked, meet);

FTMR_DATASET_SORTED(series, wide, wide);
FTMR_DATASET_TOP(best, wide, wide, 2, falling);
FTMR_WINDOWS(recent, series);
FTMR_PREFIX_SUMS(running, series, add);
FTMR_ZIP(zipped, series, items);

static void line_up(series_out out, wide key, wide sum, item each)
{
    series_emit(out, key, sum + (wide)each.tag);
}
FTMR_INNER_JOIN(pair_up, sums, items, series, line_up);

static bool subtract(ftmr_task *task, recent_record window, wide *step)
{
    *step = window.value - recent_at(window, 0).value + ftmr_record_index(task);
    return true;
}
FTMR_VALUE_MAPPER(steps, recent, series, subtract);

static bool take_sum(ftmr_task *task, running_record record, wide *sum)
{
    *sum = record.value - record.own;
    return task != NULL;
}
FTMR_VALUE_MAPPER(sum_up, running, series, take_sum);

static void offer(best_out out, zipped_record record)
{
    best_emit(out, record.key, record.value + (wide)record.other.value.inner.x);
}
FTMR_MAPPER(rank, zipped, best, offer);

static bool is_known(ftmr_task *task, best_record record, sums_table known)
{
    return sums_lookup(task, known, record.key).count != 0;
}
FTMR_FILTER(keep_known, best, is_known, sums_table);

static void count_row(ftmr_totals_out out, ftmr_row row)
{
    ftmr_add_tally(out.task, 0, row.fields[0].size);
}
FTMR_MAPPER(count_rows, ftmr_columns, ftmr_totals, count_row);
static void count_edge(ftmr_totals_out out, ftmr_edge edge)
{
    ftmr_add_tally(out.task, 0, edge.target);
}
FTMR_MAPPER(count_edges, ftmr_edges, ftmr_totals, count_edge);
static void count_read(ftmr_totals_out out, ftmr_sequence read)
{
    ftmr_add_tally(out.task, 0, read.sequence.size);
}
FTMR_MAPPER(count_reads, ftmr_sequences, ftmr_totals, count_read);

static void print(ftmr_out out, wide key, custom value)
{
    ftmr_put_u64(out, key, ' ');
    ftmr_put_double(out, value.only, '\n');
}
FTMR_WRITER(save, ranked, print);

#ifdef __cplusplus
extern "C"
#endif
    void
    run_everything(ftmr_job *job, const char *output)
{
    const float weight = 2;
    both made = make_both(ftmr_count_to(job, 50), floats_of(&weight, 1));
    ranked joined = join(made.first, made.second);
    series all =
        sum_up(running_of(steps(recent_of(series_indexed(pair_up(made.first, made.second)), 2))));
    best kept = keep_known(rank(zipped_of(series_sample(all, 1, 0), made.second)),
                           sums_broadcast(made.first));
    ranked_list list = ranked_gather(joined);
    uint64_t read =
        ftmr_tally(count_rows(ftmr_read_columns(job, ftmr_literal(ftmr_cstr("a,b\n1,22\n")), "b")),
                   0) +
        ftmr_tally(count_edges(ftmr_read_edges(job, ftmr_literal(ftmr_cstr("1 30\n")))), 0) +
        ftmr_tally(count_reads(ftmr_read_sequences(job, ftmr_literal(ftmr_cstr(">a\nACGT\n")))), 0);
    if (list.count != 10 || list.at[0].key != 9 || list.at[0].value.only != 25 || read != 36 ||
        best_count(kept) != 20)
        ftmr_fail_job(job, "wrong result");
    free(list.at);
    if (output) {
        save(joined, output);
        items_save(items_union(made.second, items_load(job, output)), output);
    }
}
