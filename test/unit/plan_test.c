/* The plan, without MPI and for far more ranks than can be started here; and the settings. */
#include "unit.h"

static ftmr_status status;

static ftmr_members members_for(int ranks, int per_domain, uint32_t partitions, uint32_t copies,
                                uint64_t spares)
{
    ftmr_members members = {.plan = {.partitions = partitions, .copies = copies}, .replicas = 1};
    ftmr_members_init(&members, &status, 0, ranks);
    for (int rank = 0; rank < ranks; rank++)
        members.plan.domains[rank] = (uint32_t)(rank / per_domain);
    ftmr_make_seats(&members, spares);
    ftmr_update_plan(&members);
    return members;
}

static void kill_rank(ftmr_members *members, int rank)
{
    ftmr_bits_remove(&members->live, (uint32_t)rank);
    ftmr_update_plan(members);
}

/* Returns the most partitions that a rank owns. */
static uint32_t check_spread(const ftmr_members *members)
{
    const ftmr_plan *plan = &members->plan;
    uint32_t *loads = FTMR_NEW(&status, uint32_t, members->ranks), most = 0;
    size_t copies = ftmr_min(plan->copies, plan->workers);
    for (uint32_t partition = 0; partition < plan->partitions; partition++) {
        const ftmr_holders holders = ftmr_holders_of(plan, partition);
        size_t domains = 0;
        for (uint32_t i = 0; i < copies; i++) {
            uint32_t crowding = ftmr_crowding(plan, holders.at, i, holders.at[i]);
            assert_int_not_equal(crowding, UINT32_MAX); /* It works, and is not there twice. */
            domains += !crowding;
        }
        assert_int_equal(domains, ftmr_min(copies, plan->domain_count));
        most = (uint32_t)ftmr_max(most, ++loads[holders.at[0]]);
    }
    assert_int_equal(loads[0], members->held.count);
    free(loads);
    return most;
}

TEST(deaths_move_only_what_was_lost_and_leave_copies_apart)
{
    for (int round = 0; round < 100; round++) {
        const int ranks = 1 + (int)below(70);
        ftmr_members members =
            members_for(ranks, 1 + (int)below(12), 1 + (uint32_t)below(200), 1 + (uint32_t)below(5),
                        below(ftmr_min((size_t)ranks, 3)));
        const ftmr_plan *plan = &members.plan;
        for (check_spread(&members); ftmr_bits_count(&members.live) > 1; check_spread(&members)) {
            int owners[200] = {0}, victim = 1 + (int)below((uint64_t)ranks - 1);
            for (uint32_t partition = 0; partition < plan->partitions; partition++)
                owners[partition] = ftmr_owner_of(plan, partition);
            kill_rank(&members, victim);
            for (uint32_t partition = 0; partition < plan->partitions; partition++)
                assert_true(owners[partition] == victim ||
                            owners[partition] == ftmr_owner_of(plan, partition));
        }
        ftmr_members_free(&members);
    }
}

TEST(a_dead_ranks_share_is_spread_or_goes_to_a_spare)
{
    for (int ranks = 9; ranks < 200; ranks++) {
        const uint32_t partitions =
            ftmr_choose_layout(ftmr_parts_for(0, (size_t)ranks), (size_t)ranks, SIZE_MAX)
                .partitions;
        ftmr_members members = members_for(ranks + 1, 1000, partitions, 2, 1);
        const uint32_t before = check_spread(&members);
        assert_true(before * (uint32_t)ranks < partitions * 1.07);
        kill_rank(&members, 1);
        assert_int_equal(check_spread(&members), before);
        kill_rank(&members, 2);
        assert_true(check_spread(&members) * (uint32_t)(ranks - 1) < partitions * 1.15);
        ftmr_members_free(&members);
    }
}

TEST(no_rack_gets_more_than_two_of_five_copies_when_there_are_three)
{
    ftmr_members members = members_for(12, 4, 64, 5, 0);
    for (uint32_t partition = 0; partition < 64; partition++) {
        const ftmr_holders holders = ftmr_holders_of(&members.plan, partition);
        for (uint32_t i = 0; i < 5; i++)
            assert_true(ftmr_crowding(&members.plan, holders.at, i, holders.at[i]) < 2);
    }
    ftmr_members_free(&members);
}

TEST(the_plan_serves_100000_ranks)
{
    double started = ftmr_seconds();
    ftmr_members members = members_for(100000, 128, 200000, 3, 0);
    for (int i = 0; i < 1000; i++)
        ftmr_bits_remove(&members.live, 1 + (uint32_t)below(99999));
    ftmr_update_plan(&members);
    print_message("planned, and planned again after deaths, in %.3f s\n", ftmr_seconds() - started);
    assert_true(check_spread(&members) <= 5);
    ftmr_members_free(&members);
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
        cmocka_unit_test(deaths_move_only_what_was_lost_and_leave_copies_apart),
        cmocka_unit_test(no_rack_gets_more_than_two_of_five_copies_when_there_are_three),
        cmocka_unit_test(a_dead_ranks_share_is_spread_or_goes_to_a_spare),
        cmocka_unit_test(the_plan_serves_100000_ranks),
        cmocka_unit_test(the_model_finds_a_and_b),
        cmocka_unit_test(the_interval_is_youngs_unless_it_is_set),
        cmocka_unit_test(a_variable_wins_and_a_bad_one_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
