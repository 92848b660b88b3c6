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
    ranked_list list = ranked_gather(joined);
    uint64_t read =
        ftmr_tally(count_rows(ftmr_read_columns(job, ftmr_literal(ftmr_cstr("a,b\n1,22\n")), "b")),
                   0) +
        ftmr_tally(count_edges(ftmr_read_edges(job, ftmr_literal(ftmr_cstr("1 30\n")))), 0) +
        ftmr_tally(count_reads(ftmr_read_sequences(job, ftmr_literal(ftmr_cstr(">a\nACGT\n")))), 0);
    if (list.count != 10 || list.at[0].key != 9 || list.at[0].value.only != 25 || read != 36)
        ftmr_fail_job(job, "wrong result");
    free(list.at);
    if (output) {
        save(joined, output);
        items_save(items_union(made.second, items_load(job, output)), output);
    }
}
