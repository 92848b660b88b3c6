/* From emitted records to runs, without MPI: the budget, early folds and batch ends change nothing.
 */
#include "unit.h"

static void add(double *sum, double x) { *sum += x; }
FTMR_DATASET_COMBINED(words, ftmr_str, double, add);
FTMR_DATASET_COMBINED(numbers, uint64_t, double, add);
FTMR_DATASET_WITH(ordered_sums, ftmr_str, double, add, ftmr_ascending, ftmr_default, ftmr_default);
FTMR_DATASET(lists, uint64_t, double);
FTMR_DATASET_WITH(ordered_lists, ftmr_str, double, ftmr_default, ftmr_default, ftmr_ascending,
                  ftmr_default);

typedef struct {
    size_t budget_bytes;
    bool folds_early, drains_often;
} conditions;

typedef struct {
    ftmr_digest digest;
    uint64_t keys, records;
    double sum;
    bool spilled;
} outcome;

static void emit_task(ftmr_emitter *emitter, const ftmr_shape *shape, uint64_t keys,
                      bool drains_often)
{
    for (size_t i = 0; i < 60000; i++) {
        uint64_t number = below(3) ? below(keys) : 0;
        double value = (double)below(1000) / 7;
        char text[200] = {0};
        memcpy(text, &number, sizeof number);
        ftmr_str key =
            ftmr_str_of(text, shape->key_size == 8 ? 8 : 4 + number % (number % 50 ? 20 : 190));
        ftmr_emit(emitter, shape, key, ftmr_str_of(&value, sizeof value));
        if (drains_often && i % 37 == 0)
            shape->drain(emitter, false);
    }
    ftmr_emitter_finish(emitter);
}

static void read_run(ftmr_store *store, const ftmr_shape *shape, const ftmr_pieces *run,
                     outcome *found)
{
    ftmr_cursor cursor;
    uint64_t last_order = 0;
    ftmr_cursor_open(&cursor, store, shape, true);
    ftmr_cursor_add(&cursor, run);
    for (const ftmr_head *lead; (lead = ftmr_cursor_step(&cursor, shape)); found->keys++) {
        ftmr_values values = ftmr_cursor_values(&cursor, shape, lead);
        double last = 0, value;
        assert_true(lead->order >= last_order);
        last_order = lead->order;
        for (ftmr_str bytes; ftmr_values_next(&values, shape, &bytes); last = value) {
            memcpy(&value, bytes.data, sizeof value);
            assert_true(!shape->compare_values || value >= last);
            found->sum += value;
            found->records++;
        }
    }
    ftmr_cursor_close(&cursor);
}

static outcome settle(const ftmr_shape *shape, uint64_t keys, conditions under)
{
    static ftmr_emitter emitter;
    static ftmr_settler settler;
    ftmr_status status = {0};
    ftmr_store store;
    ftmr_partition partition = {0};
    ftmr_ranges one = {.orders = {&(uint64_t){UINT64_MAX}, 1, 1}};
    outcome found = {0};
    ftmr_store_init(&store, &status);
    store.spill_directory = ftmr_temporary_directory();
    store.budget_bytes = under.budget_bytes;
    settler = (ftmr_settler){.store = &store,
                             .table = &emitter.table,
                             .work_bytes = under.budget_bytes,
                             .page_bytes = 8192};
    random_state = keys;
    for (uint32_t task = 0; task < 6; task++) {
        ftmr_emitter_start(&emitter, &store, shape, ftmr_frame_of(FTMR_FRAME_RECORDS, 0, task, 0),
                           1, &one);
        emit_task(&emitter, shape, keys, under.drains_often);
        FTMR_EACH (piece, emitter.sealed)
            FTMR_PUSH(&status, partition.blocks, *piece);
        emitter.sealed.count = 0;
        ftmr_bits_add(&status, &partition.tasks, task);
        if (task == 5 || (under.folds_early && task % 2))
            ftmr_partition_fold(&settler, shape, ftmr_frame_of(FTMR_FRAME_GROUPS, 0, 0, 0),
                                &partition);
    }
    read_run(&store, shape, &partition.run, &found);
    assert_int_equal(found.records, partition.records);
    found.digest = ftmr_digest_run(&store, shape, &partition.run);
    found.spilled = store.spilled_bytes;
    ftmr_partition_clear(&store, &partition);
    assert_string_equal(status.message, "");
    assert_int_equal(store.pool.used_bytes, 0);
    ftmr_settler_free(&settler);
    ftmr_store_free(&store);
    return found;
}

static void check_shape(const ftmr_shape *shape)
{
    const conditions others[] = {
        {FTMR_GIB, true, true}, {256 * FTMR_KIB, false, false}, {2 * FTMR_MIB, true, false}};
    for (uint64_t keys = 1; keys <= 1000000; keys *= 1000) {
        outcome plain = settle(shape, keys, (conditions){FTMR_GIB, false, false});
        outcome listed = settle(&lists_ftmr_shape, keys, (conditions){FTMR_GIB, false, false});
        assert_int_equal(plain.keys, listed.keys);
        assert_int_equal(plain.records, shape->combine ? listed.keys : 360000);
        assert_true(fabs(plain.sum / listed.sum - 1) < 1e-9);
        for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
            outcome other = settle(shape, keys, others[i]);
            assert_true(ftmr_digest_equal(other.digest, plain.digest));
            assert_true(other.spilled || i == 0 || keys < 1000000);
        }
    }
}

TEST(sums_by_string) { check_shape(&words_ftmr_shape); }
TEST(sums_by_number) { check_shape(&numbers_ftmr_shape); }
TEST(sums_by_sorted_key) { check_shape(&ordered_sums_ftmr_shape); }
TEST(values_in_the_order_of_emits) { check_shape(&lists_ftmr_shape); }
TEST(values_in_their_own_order) { check_shape(&ordered_lists_ftmr_shape); }

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_by_string), cmocka_unit_test(sums_by_number),
        cmocka_unit_test(sums_by_sorted_key), cmocka_unit_test(values_in_the_order_of_emits),
        cmocka_unit_test(values_in_their_own_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
