/* The plan, without MPI and for far more ranks than can be started here; and the settings. */
#include "unit.h"

static ftmr_status status;

static ftmr_plan plan_for(int ranks, int per_domain, uint32_t partitions, uint32_t copies)
{
    ftmr_plan plan = {.ranks = ranks,
                      .members = FTMR_NEW(&status, ftmr_member, ranks),
                      .partitions = partitions,
                      .copies = copies};
    for (int rank = 0; rank < ranks; rank++)
        plan.members[rank] =
            (ftmr_member){.domain = ftmr_mix((uint64_t)(rank / per_domain), 0), .speed = 1};
    ftmr_plan_update(&status, &plan);
    return plan;
}

static void check_even(const ftmr_plan *plan)
{
    size_t ranks = plan->ring.count, copies = ftmr_min(plan->copies, ranks);
    FTMR_EACH (rank, plan->ring)
        assert_true(plan->members[*rank].load <= (plan->partitions + ranks - 1) / ranks);
    for (uint32_t partition = 0; partition < plan->partitions; partition++) {
        const int *holders = ftmr_holders(plan, partition);
        size_t domains = 0;
        for (uint32_t i = 0; i < copies; i++) {
            uint32_t crowding = ftmr_plan_crowding(plan, holders, i, holders[i]);
            assert_int_not_equal(crowding, UINT32_MAX); /* Alive, and not there twice. */
            domains += !crowding;
        }
        assert_int_equal(domains, ftmr_min(copies, plan->domains));
    }
}

TEST(deaths_leave_the_plan_even_and_move_only_what_was_lost)
{
    for (int round = 0; round < 200; round++) {
        int ranks = 1 + (int)below(70);
        ftmr_plan plan =
            plan_for(ranks, 1 + (int)below(12), 1 + (uint32_t)below(200), 1 + (uint32_t)below(5));
        for (check_even(&plan); plan.ring.count > 1; check_even(&plan)) {
            int owners[200] = {0}, victim = plan.ring.at[below(plan.ring.count)];
            for (uint32_t partition = 0; partition < plan.partitions; partition++)
                owners[partition] = *ftmr_holders(&plan, partition);
            plan.members[victim].speed = 0;
            ftmr_plan_update(&status, &plan);
            for (uint32_t partition = 0; partition < plan.partitions; partition++)
                assert_true(owners[partition] == victim ||
                            owners[partition] == *ftmr_holders(&plan, partition));
        }
        ftmr_plan_free(&plan);
    }
}

TEST(no_rack_gets_more_than_two_of_five_copies_when_there_are_three)
{
    ftmr_plan plan = plan_for(12, 4, 64, 5);
    for (uint32_t partition = 0; partition < plan.partitions; partition++)
        for (uint32_t i = 0; i < 5; i++)
            assert_true(ftmr_plan_crowding(&plan, ftmr_holders(&plan, partition), i,
                                           ftmr_holders(&plan, partition)[i]) < 2);
    ftmr_plan_free(&plan);
}

TEST(a_slow_rank_gets_less)
{
    ftmr_plan plan = plan_for(4, 1, 64, 2);
    plan.members[2].speed = 0.25;
    ftmr_plan_update(&status, &plan);
    assert_in_range(plan.members[2].load, 4, 5);
    ftmr_plan_free(&plan);
}

TEST(the_plan_serves_100000_ranks)
{
    double started = ftmr_seconds();
    ftmr_plan plan = plan_for(100000, 128, 200000, 3);
    for (int i = 0; i < 1000; i++)
        plan.members[below(100000)].speed = 0;
    ftmr_plan_update(&status, &plan);
    print_message("planned, and planned again after deaths, in %.3f s\n", ftmr_seconds() - started);
    check_even(&plan);
    ftmr_plan_free(&plan);
}

TEST(the_model_finds_a_and_b)
{
    ftmr_model model = {0};
    for (int bytes = 100; bytes <= 500; bytes += 100)
        ftmr_model_observe(&model, bytes, 2 + 0.01 * bytes);
    assert_true(fabs(ftmr_model_predict(&model, 2000) - 22) < 1e-9);
}

TEST(the_interval_is_youngs_unless_it_is_set)
{
    static ftmr_settings settings;
    ftmr_read_settings(&status, &(ftmr_options){.mtbf = "0.5h"}, &settings);
    assert_true(fabs(ftmr_checkpoint_interval(&settings, 4) - 120) < 1e-9);
    assert_true(fabs(ftmr_checkpoint_interval(&settings, 0) - 10) < 1e-9);
    ftmr_read_settings(&status, &(ftmr_options){.checkpoint_interval = "1.5m"}, &settings);
    assert_true(fabs(ftmr_checkpoint_interval(&settings, 4) - 90) < 1e-9);
}

TEST(a_variable_wins_and_a_bad_one_is_named)
{
    static ftmr_settings settings;
    const char *bad[][2] = {{"FTMR_MEMORY", "1M"},
                            {"FTMR_MEMORY", "12 apples"},
                            {"FTMR_MEMORY", "99999999999T"},
                            {"FTMR_PARTITIONS", "0"},
                            {"FTMR_PARTITIONS", "1.5"},
                            {"FTMR_PARTITIONS", "65537"},
                            {"FTMR_SPLIT_SIZE", "-1"},
                            {"FTMR_MTBF", "soon"},
                            {"FTMR_CHECKPOINT_INTERVAL", "0"},
                            {"FTMR_CHECKPOINT_SCOPE", "rack"},
                            {"FTMR_RESUME", "yes"},
                            {"FTMR_QUORUM", "2"},
                            {"FTMR_INJECT", "kill:1"}};
    setenv("FTMR_MEMORY", "1.5 GiB", 1);
    ftmr_read_settings(&status, &(ftmr_options){.memory_bytes = 64 * FTMR_MIB, .partitions = 5},
                       &settings);
    assert_int_equal(settings.memory_bytes, 1536 * FTMR_MIB);
    assert_int_equal(settings.partitions, 5);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        ftmr_status own = {0};
        setenv(bad[i][0], bad[i][1], 1);
        ftmr_read_settings(&own, &(ftmr_options){0}, &settings);
        unsetenv(bad[i][0]);
        assert_non_null(strstr(own.message, ftmr_path_of("%s=%s", bad[i][0], bad[i][1]).text));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deaths_leave_the_plan_even_and_move_only_what_was_lost),
        cmocka_unit_test(no_rack_gets_more_than_two_of_five_copies_when_there_are_three),
        cmocka_unit_test(a_slow_rank_gets_less),
        cmocka_unit_test(the_plan_serves_100000_ranks),
        cmocka_unit_test(the_model_finds_a_and_b),
        cmocka_unit_test(the_interval_is_youngs_unless_it_is_set),
        cmocka_unit_test(a_variable_wins_and_a_bad_one_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
