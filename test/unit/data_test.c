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

FTMR_DATASET_TOP(least, uint64_t, double, 3, ftmr_ascending);
FTMR_DATASET_TOP(many_least, ftmr_str, double, 100, ftmr_ascending);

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

static void read_run(ftmr_pager *pager, const ftmr_shape *shape, const ftmr_pieces *run,
                     outcome *found)
{
    ftmr_cursor cursor;
    uint64_t last_order = 0;
    ftmr_cursor_open(&cursor, pager, shape, true);
    ftmr_cursor_add(&cursor, run);
    for (const ftmr_head *lead; (lead = ftmr_cursor_step(&cursor, shape)); found->keys++) {
        ftmr_values values = ftmr_cursor_values(&cursor, shape, lead);
        double last = 0, value;
        assert_true(lead->order >= last_order);
        last_order = lead->order;
        for (ftmr_str bytes; ftmr_values_next(&values, shape, &bytes); last = value) {
            FTMR_ASSUME(bytes.data);
            memcpy(&value, bytes.data, sizeof value);
            assert_true(!shape->compare_values || value >= last);
            found->sum += value;
            found->records++;
        }
    }
    ftmr_cursor_close(&cursor);
}

static outcome group(const ftmr_shape *shape, uint64_t keys, conditions under)
{
    static ftmr_emitter emitter;
    static ftmr_grouper grouper;
    ftmr_status status = {0};
    ftmr_pager pager;
    ftmr_partition partition = {0};
    ftmr_ranges one = {.orders = {&(uint64_t){UINT64_MAX}, 1, 1}};
    const ftmr_layout whole = ftmr_layout_of(1, 0, 0);
    outcome found = {0};
    ftmr_pager_init(&pager, &status);
    pager.spill_directory = ftmr_temporary_directory();
    pager.budget_bytes = under.budget_bytes;
    grouper = (ftmr_grouper){.pager = &pager,
                             .table = {.status = &status},
                             .work_bytes = under.budget_bytes,
                             .shape = shape,
                             .hash_scale = 1 << 16,
                             .page_bytes = 8192};
    random_state = keys;
    for (uint32_t task = 0; task < 6; task++) {
        ftmr_emitter_start(&emitter, &pager, shape, ftmr_frame_of(FTMR_FRAME_RECORDS, 0, task, 0),
                           ftmr_placement_in(&whole, 0, &one));
        emit_task(&emitter, shape, keys, under.drains_often);
        FTMR_EACH (piece, emitter.sealed)
            FTMR_PUSH(&status, partition.blocks, *piece);
        emitter.sealed.count = 0;
        ftmr_bits_add(&status, &partition.tasks, task);
        if (task == 5 || (under.folds_early && task % 2))
            ftmr_partition_fold(&grouper, ftmr_frame_of(FTMR_FRAME_GROUPS, 0, 0, 0), &partition, 6);
    }
    read_run(&pager, shape, &partition.run, &found);
    assert_int_equal(found.records, partition.size.records);
    found.digest = ftmr_digest_run(&pager, shape, &partition.run);
    found.spilled = pager.spilled_bytes;
    ftmr_partition_free(&pager, &partition);
    assert_string_equal(status.message, "");
    assert_int_equal(pager.pool.used_bytes, 0);
    ftmr_grouper_free(&grouper);
    ftmr_pager_free(&pager);
    return found;
}

static void check_shape(const ftmr_shape *shape)
{
    const conditions others[] = {
        {FTMR_GIB, true, true}, {256 * FTMR_KIB, false, false}, {2 * FTMR_MIB, true, false}};
    for (uint64_t keys = 1; keys <= 1000000; keys *= 1000) {
        outcome plain = group(shape, keys, (conditions){FTMR_GIB, false, false});
        outcome listed = group(&lists_ftmr_shape, keys, (conditions){FTMR_GIB, false, false});
        assert_int_equal(plain.keys, listed.keys);
        assert_int_equal(plain.records, shape->combine ? listed.keys : 360000);
        assert_true(fabs(plain.sum / listed.sum - 1) < 1e-9);
        for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
            outcome other = group(shape, keys, others[i]);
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

static void check_top(const ftmr_shape *shape)
{
    for (uint64_t keys = 1; keys <= 1000000; keys *= 1000) {
        outcome plain = group(shape, keys, (conditions){FTMR_GIB, false, false});
        outcome tight = group(shape, keys, (conditions){256 * FTMR_KIB, true, true});
        assert_true(ftmr_digest_equal(tight.digest, plain.digest));
        assert_true(plain.records <= plain.keys * shape->most_values);
        assert_true(keys > 1 || (plain.records == shape->most_values && plain.sum <= 0));
    }
}

TEST(a_few_best_values) { check_top(&least_ftmr_shape); }
TEST(many_best_values) { check_top(&many_least_ftmr_shape); }

/* Keys below `count` have `copies` values each, and the others none. */
static void check_table(const ftmr_shape *shape, uint64_t count, uint64_t copies)
{
    ftmr_status status = {0};
    ftmr_pager pager;
    ftmr_bytes records = {0};
    ftmr_pager_init(&pager, &status);
    for (uint64_t i = 0, key; key = i / copies, key < count; i++)
        ftmr_add_record(&status, &records, shape,
                        (ftmr_record){ftmr_str_of(&key, 8), ftmr_str_of(&i, 8)});
    ftmr_lookup_table table = ftmr_make_lookup_table(&pager, shape, ftmr_view(&records));
    FTMR_ASSUME(table.piece);
    table.tags = ftmr_payload(table.piece);
    for (uint64_t key = 0; key < 2 * count + 9; key++) {
        ftmr_values values = ftmr_look_up(&table, shape, ftmr_str_of(&key, 8));
        assert_int_equal(values.near, key < count ? copies : 0);
        for (uint64_t i = 0; i < values.near; i++)
            assert_int_equal(ftmr_load_u64(values.at + 8 * i), key * copies + i);
    }
    free(records.at);
    ftmr_release(&pager, table.piece);
    ftmr_pager_free(&pager);
}

TEST(a_lookup_table_has_its_keys_and_no_others)
{
    for (uint64_t count = 0; count < 30000; count += 1 + count / 3) {
        check_table(&lists_ftmr_shape, count, 1 + (count % 2 ? below(count < 99 ? 300 : 3) : 0));
        check_table(&words_ftmr_shape, count, 1);
    }
}

/* A hash of a sequence of numbers. Joining two is associative, but their order matters. */
typedef struct {
    uint32_t hash, power;
} sequence;
FTMR_STRUCT(sequence, hash, power);

static void append(sequence *all, sequence more)
{
    *all = (sequence){all->hash * more.power + more.hash, all->power * more.power};
}
FTMR_DATASET_COMBINED(sequences, uint64_t, sequence, append);

enum { MOST_KEYS = 1 << 21 };

/* Keys have a long tail, so that the combining cache grows, pushes out, and with `even` ones steps
 * aside. */
static void check_combining_cache(size_t keys, size_t records, bool even)
{
    static ftmr_emitter emitter;
    static sequence wanted[MOST_KEYS], found[MOST_KEYS];
    const ftmr_shape *shape = &sequences_ftmr_shape;
    ftmr_status status = {0};
    ftmr_pager pager;
    size_t passed = 0;
    ftmr_pager_init(&pager, &status);
    const ftmr_layout three = ftmr_layout_of(3, 0, 0);
    ftmr_emitter_start(&emitter, &pager, shape, ftmr_frame_of(FTMR_FRAME_RECORDS, 0, 0, 0),
                       ftmr_placement_in(&three, 0, NULL));
    for (size_t key = 0; key < keys; key++)
        wanted[key] = found[key] = (sequence){0, 1};
    for (size_t i = 0; i < records; i++) {
        uint64_t key = below(even ? keys : 1 + ((keys - 1) >> below(12)));
        sequence one = {(uint32_t)any(), 2654435761U};
        append(&wanted[key], one);
        ftmr_emit(&emitter, shape, ftmr_str_of(&key, sizeof key), ftmr_str_of(&one, sizeof one));
    }
    ftmr_emitter_finish(&emitter);
    FTMR_EACH (piece, emitter.sealed)
        for (const char *at = ftmr_payload(*piece), *end = at + (*piece)->frame.size; at < end;
             passed++) {
            sequences_record record = sequences_ftmr_record(ftmr_read_record(&at, shape));
            append(&found[record.key], record.value);
        }
    assert_memory_equal(found, wanted, keys * sizeof *found);
    assert_true(even || records < 1000 || passed < records / 2);
    ftmr_release_all(&pager, &emitter.sealed);
    ftmr_pager_free(&pager);
}

TEST(the_combining_cache_keeps_each_keys_order)
{
    for (size_t records = 0; records < 1000; records += 37)
        check_combining_cache(1 + records % 5, records, false);
    check_combining_cache(3000, 100000, false);
    check_combining_cache(MOST_KEYS, 3000000, false);
    check_combining_cache(MOST_KEYS, 3000000, true);
}

TEST(a_hot_key_is_combined_though_the_others_do_not_pay)
{
    static ftmr_emitter emitter;
    const ftmr_layout three = ftmr_layout_of(3, 0, 0);
    const uint64_t records = 2000000, others = records / 10 * 9;
    const double one = 1;
    ftmr_status status = {0};
    ftmr_pager pager;
    size_t bytes = 0;
    ftmr_pager_init(&pager, &status);
    ftmr_emitter_start(&emitter, &pager, &numbers_ftmr_shape,
                       ftmr_frame_of(FTMR_FRAME_RECORDS, 0, 0, 0),
                       ftmr_placement_in(&three, 0, NULL));
    for (uint64_t i = 0; i < records; i++) {
        const uint64_t key = i % 10 ? i : 0;
        ftmr_emit(&emitter, &numbers_ftmr_shape, ftmr_str_of(&key, 8), ftmr_str_of(&one, 8));
    }
    ftmr_emitter_finish(&emitter);
    FTMR_EACH (piece, emitter.sealed)
        bytes += (*piece)->frame.size;
    assert_in_range(bytes / 16 - others, 1, (records - others) / 10);
    ftmr_release_all(&pager, &emitter.sealed);
    ftmr_pager_free(&pager);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_by_string),
        cmocka_unit_test(sums_by_number),
        cmocka_unit_test(sums_by_sorted_key),
        cmocka_unit_test(values_in_the_order_of_emits),
        cmocka_unit_test(values_in_their_own_order),
        cmocka_unit_test(a_few_best_values),
        cmocka_unit_test(many_best_values),
        cmocka_unit_test(a_lookup_table_has_its_keys_and_no_others),
        cmocka_unit_test(a_hot_key_is_combined_though_the_others_do_not_pay),
        cmocka_unit_test(the_combining_cache_keeps_each_keys_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
