/* The protocol's parts, each by itself and with no MPI: links, statuses, votes, the schedule and
 * the ledger. The simulator tests them together. */
#include "unit.h"

static ftmr_status status;
static ftmr_pager pager;

static int open_pager(__attribute__((unused)) void **state)
{
    status.code = 0;
    ftmr_pager_init(&pager, &status);
    return 0;
}

static int close_pager(__attribute__((unused)) void **state)
{
    size_t left = pager.pool.used_bytes;
    ftmr_pager_free(&pager);
    return left != 0;
}

/* ---- Links */

/* As MPI would: each message arrives in a buffer of its own. */
static void carry(ftmr_link *from, ftmr_link *to, ftmr_queue *inbox)
{
    ftmr_close_envelope(&pager, from);
    for (ftmr_transfer *sent; (sent = ftmr_dequeue(&from->waiting));) {
        ftmr_piece *came = ftmr_piece_new(&pager, sent->bytes);
        assert_true(sent->bytes <= FTMR_MESSAGE_MOST_BYTES);
        memcpy(came->block.data, sent->piece->block.data + sent->offset, sent->bytes);
        ftmr_release(&pager, sent->piece);
        sent->piece = came;
        ftmr_link_take(&pager, to, sent, inbox);
    }
}

TEST(a_link_gives_pieces_of_any_size_in_order)
{
    static char bytes[3 * FTMR_MESSAGE_MOST_BYTES];
    size_t sizes[300];
    ftmr_flow flow = {0};
    ftmr_link from = {.outflow = &flow}, to = {0};
    ftmr_queue inbox = {0};
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)any();
    for (uint32_t i = 0; i < 300; i++) {
        sizes[i] = i % 10 ? below((size_t)1 << below(20))
                          : FTMR_MESSAGE_MOST_BYTES - FTMR_FRAME_BYTES + i / 10 % 3 - 1;
        ftmr_piece *piece = ftmr_piece_of(&pager, ftmr_frame_of(FTMR_FRAME_RECORDS, 0, i, 0),
                                          ftmr_str_of(bytes + i, sizes[i]));
        ftmr_link_put(&pager, &from, piece);
        ftmr_release(&pager, piece);
        if (!below(7) || i == 299)
            carry(&from, &to, &inbox);
    }
    uint32_t count = 0;
    for (ftmr_transfer *came; (came = ftmr_dequeue(&inbox)); free(came), count++) {
        assert_int_equal(came->piece->frame.task, count);
        assert_true(
            ftmr_str_equal(ftmr_contents(came->piece), ftmr_str_of(bytes + count, sizes[count])));
        ftmr_release(&pager, came->piece);
    }
    assert_int_equal(count, 300);
}

/* ---- Statuses */

static ftmr_bytes random_status(int rank)
{
    const int codes[] = {0, 0, FTMR_FAILED, FTMR_STOPPED};
    ftmr_round_status own = {.flags = 1U << below(7), .callers = {{below(2), rank, "call"}}};
    ftmr_bytes packed = {0};
    ftmr_spread_add(&own.signature, own.callers[0].signature);
    ftmr_bits_add(&status, &own.sets[FTMR_MISSING], (uint32_t)below(100));
    ftmr_add_error(&own, rank, codes[below(4)], ftmr_path_of("of rank %d", rank).text);
    ftmr_pack_round_status(&status, &own, &packed);
    ftmr_round_status_clear(&own);
    return packed;
}

TEST(statuses_merge_alike_in_any_order_and_however_often)
{
    for (int trial = 0; trial < 200; trial++) {
        ftmr_bytes all[6], merged[2] = {0};
        for (int rank = 0; rank < 6; rank++)
            all[rank] = random_status(rank);
        for (int way = 0; way < 2; way++) {
            ftmr_round_status heard = {0};
            for (int i = way ? -9 : 0; i < 6; i++) {
                ftmr_str packed = ftmr_view(&all[i < 0 ? below(6) : (size_t)(way ? 5 - i : i)]);
                ftmr_merge_round_status(&status, &heard, &packed);
            }
            ftmr_pack_round_status(&status, &heard, &merged[way]);
            ftmr_round_status_clear(&heard);
        }
        assert_true(ftmr_str_equal(ftmr_view(&merged[0]), ftmr_view(&merged[1])));
        for (int i = 0; i < 8; i++)
            free(i < 6 ? all[i].at : merged[i - 6].at);
    }
}

/* ---- A stage of numbered tasks, as one rank sees it */

enum { TASKS = 12, RANKS = 4 };

typedef struct {
    ftmr_lineage lineage;
    ftmr_dataset numbers;
    ftmr_stage stage;
    ftmr_digest digests[TASKS];
    ftmr_members members;
    ftmr_votes votes;
    ftmr_schedule schedule;
} view;

static view *open_view(int rank, uint64_t replicas, uint64_t quorum)
{
    static ftmr_settings settings;
    view *own = FTMR_NEW(&status, view, 1);
    own->lineage = (ftmr_lineage){.status = &status, .layout = ftmr_layout_of(4, 0, 0)};
    own->numbers = (ftmr_dataset){.origin = FTMR_FROM_NUMBERS, .size.records = TASKS};
    own->stage = (ftmr_stage){.lineage = &own->lineage,
                              .call = {.name = "stage", .inputs = {&own->numbers}},
                              .tasks = TASKS,
                              .all_tasks = TASKS,
                              .grains = TASKS,
                              .entries = TASKS,
                              .digests = own->digests};
    FTMR_PUSH(&status, own->lineage.stages, &own->stage);
    ftmr_bits_add_below(&status, &own->stage.todo, TASKS);
    ftmr_members_init(&own->members, &status, rank, RANKS);
    ftmr_make_seats(&own->members, 0);
    own->votes =
        (ftmr_votes){&status, &pager, &own->members, .strikes = FTMR_NEW(&status, unsigned, RANKS)};
    own->schedule = (ftmr_schedule){.status = &status, .members = &own->members};
    settings.replicas = own->members.plan.copies = (uint32_t)replicas;
    settings.quorum = quorum;
    ftmr_votes_start(&own->votes, &settings);
    ftmr_update_plan(&own->members);
    ftmr_open_ballots(&own->votes, &own->stage);
    ftmr_assign(&own->schedule, &own->stage, FTMR_NO_BIT, 0);
    return own;
}

static void close_view(view *own)
{
    ftmr_judge_ballots(&own->votes, &own->lineage);
    ftmr_schedule_free(&own->schedule);
    ftmr_votes_free(&own->votes);
    ftmr_members_free(&own->members);
    ftmr_forget_task_results(&own->stage);
    ftmr_result_free(&own->stage.result);
    void *lists[] = {own->lineage.stages.at, own->stage.todo.at, own->stage.known.at, own};
    FTMR_FREE_ALL(lists);
}

/* Returns the ranks whose blocks may now be used. */
static unsigned vote(view *own, int rank, uint64_t digest, bool is_intact)
{
    ftmr_piece *block = ftmr_pack_notice(&pager, FTMR_FRAME_RECORDS);
    unsigned usable = 0;
    ftmr_hold_block(&own->votes, &own->stage, rank, block, is_intact);
    ftmr_release(&pager, block);
    ftmr_cast_ballot(&own->votes, &own->stage, rank, (ftmr_vote){.digest = {digest, 0}},
                     ftmr_cstr(""));
    for (ftmr_ballot taken; ftmr_take_accepted(&own->votes, &own->stage, 0, &taken);) {
        usable |= taken.is_damaged ? 0 : 1U << taken.rank;
        ftmr_release_all(&pager, &taken.blocks);
    }
    return usable;
}

TEST(a_result_is_accepted_once_a_quorum_has_given_it)
{
    view *own = open_view(1, 4, 3);
    assert_int_equal(vote(own, 0, 7, true), 0);
    assert_int_equal(vote(own, 1, 666, true), 0);
    assert_int_equal(vote(own, 2, 7, false), 0);
    assert_false(ftmr_is_accepted(&own->stage, 0, (ftmr_digest){7, 0}));
    assert_int_equal(vote(own, 3, 7, true), 1 | 8);
    assert_true(ftmr_is_accepted(&own->stage, 0, (ftmr_digest){7, 0}));
    ftmr_judge_ballots(&own->votes, &own->lineage);
    assert_memory_equal(own->votes.strikes, ((unsigned[]){0, 1, 0, 0}), RANKS * sizeof(unsigned));
    close_view(own);
}

TEST(with_no_quorum_a_second_result_is_an_error)
{
    view *own = open_view(0, 1, 1);
    assert_int_equal(vote(own, 2, 7, true), 4);
    assert_int_equal(vote(own, 3, 7, true), 8);
    assert_int_equal(vote(own, 1, 8, true), 0);
    assert_non_null(strstr(status.message, "another result"));
    close_view(own);
}

TEST(each_task_is_given_to_as_many_ranks_as_must_run_it)
{
    for (uint64_t quorum = 1; quorum <= 3; quorum++) {
        unsigned runs[TASKS] = {0};
        for (int rank = 0; rank < RANKS; rank++) {
            view *own = open_view(rank, 3, quorum);
            for (uint32_t task; (task = ftmr_next_task(&own->schedule)) != FTMR_NO_BIT;
                 ftmr_take_task(&own->schedule, task))
                runs[task]++;
            close_view(own);
        }
        for (size_t task = 0; task < TASKS; task++)
            assert_int_equal(runs[task], quorum == 1 ? 3 : quorum);
    }
}

TEST(the_idlest_rank_is_given_the_last_task_of_the_busiest)
{
    ftmr_model unused;
    const ftmr_load idle = ftmr_own_load(&(ftmr_schedule){0}, 1, &unused);
    const ftmr_load loads[RANKS] = {idle, {4, 2, 1}, {6, 3, 2}, {2.5F, 1, 1}};
    const int helper_of[RANKS] = {FTMR_NOBODY, 3, 0, FTMR_NOBODY};
    ftmr_bytes notes = {0};
    for (int rank = 0; rank < RANKS; rank++)
        ftmr_add_note(&status, &notes,
                      (ftmr_note){FTMR_NOTE_LOAD, rank, ftmr_str_of(&loads[rank], sizeof *loads)},
                      ftmr_cstr(""));
    for (int rank = 0; rank < RANKS; rank++) {
        view *own = open_view(rank, 1, 1);
        ftmr_helpers helpers = {0};
        ftmr_find_helpers(&own->members, ftmr_view(&notes), &helpers);
        assert_int_equal(helpers.count ? helpers.at[0].rank : FTMR_NOBODY, helper_of[rank]);
        ftmr_load load = loads[rank];
        ftmr_model_observe(&own->schedule.model, 1, load.seconds_per_weight);
        FTMR_EACH (helper, helpers) /* Rank 3 would finish a task of rank 1 too late. */
            assert_int_equal(
                ftmr_task_to_give(&own->schedule, &own->schedule.model, &load, &helper->load),
                rank == 2 ? 8 : FTMR_NO_BIT);
        free(helpers.at);
        close_view(own);
    }
    free(notes.at);
}

/* Each task adds to a near slot and a far one. They come in any order and batches, some twice. */
static double total_by_entries(uint32_t entry_shift, const double *amounts)
{
    view *own = open_view(0, 1, 1);
    ftmr_stage *stage = &own->stage;
    stage->entries = ftmr_runs_in(TASKS, stage->entry_shift = entry_shift);
    stage->results = FTMR_NEW(&status, ftmr_bytes, stage->entries);
    while (ftmr_bits_count(&stage->known) < stage->entries) {
        ftmr_outcomes batch = {0};
        ftmr_bytes packed = {0};
        for (uint32_t task = (uint32_t)below(TASKS); task < TASKS; task += 1 + (uint32_t)below(3)) {
            ftmr_result result = {0};
            ftmr_outcome outcome = {.first = task, .count = 1, .digest = {task, 1}};
            for (uint64_t slot = 2; slot < FTMR_MOST_TOTALS; slot += 9000000)
                ftmr_add_to_slot(&status, &result.totals,
                                 (ftmr_far_slot){slot, ftmr_bits_of_real(amounts[task])}, true);
            ftmr_result_pack(&status, &result, &outcome.result);
            ftmr_result_free(&result);
            ftmr_append_outcome(stage, &batch, outcome);
        }
        ftmr_pack_outcomes(&status, &batch, &packed);
        ftmr_learn(stage, ftmr_view(&packed));
        ftmr_outcomes_free(&batch);
        free(packed.at);
    }
    ftmr_conclude(stage);
    const double total = ftmr_total_in(stage, 2);
    assert_int_equal(ftmr_bits_of_real(ftmr_total_in(stage, 9000002)), ftmr_bits_of_real(total));
    assert_int_equal(stage->result.totals.count + stage->result.totals.far.count, 4);
    assert_string_equal(status.message, "");
    close_view(own);
    return total;
}

TEST(totals_have_the_same_bits_however_their_tasks_meet)
{
    status.message[0] = 0;
    for (int trial = 0; trial < 50; trial++) {
        double x[TASKS];
        for (size_t task = 0; task < TASKS; task++)
            x[task] = 1 / (double)(1 + below(1000));
        const double tree = (((x[0] + x[1]) + (x[2] + x[3])) + ((x[4] + x[5]) + (x[6] + x[7]))) +
                            ((x[8] + x[9]) + (x[10] + x[11]));
        for (uint32_t shift = 0; shift < 6; shift++)
            assert_int_equal(ftmr_bits_of_real(total_by_entries(shift, x)),
                             ftmr_bits_of_real(tree));
    }
}

TEST(slots_add_up_as_an_array_would)
{
    enum { SLOTS = 40000 };
    for (uint64_t step = 1; step < SLOTS; step *= 7) {
        static double plain[SLOTS];
        ftmr_slots slots = {0};
        memset(plain, 0, sizeof plain);
        for (int i = 0; i < 30000; i++) {
            const uint64_t slot = below(SLOTS) / step * step;
            const double amount = 1 / (double)(1 + below(1000));
            plain[slot] += amount;
            ftmr_add_to_slot(&status, &slots, (ftmr_far_slot){slot, ftmr_bits_of_real(amount)},
                             true);
        }
        ftmr_normalise_slots(&status, &slots, true);
        assert_true(slots.count <= FTMR_NEAR_SLOTS);
        for (size_t slot = 0; slot < SLOTS; slot++)
            assert_int_equal(ftmr_amount_in(&slots, slot), ftmr_bits_of_real(plain[slot]));
        ftmr_slots_free(&slots);
    }
}

#define WITH_PAGER(test) cmocka_unit_test_setup_teardown(test, open_pager, close_pager)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_PAGER(a_link_gives_pieces_of_any_size_in_order),
        WITH_PAGER(statuses_merge_alike_in_any_order_and_however_often),
        WITH_PAGER(a_result_is_accepted_once_a_quorum_has_given_it),
        WITH_PAGER(with_no_quorum_a_second_result_is_an_error),
        WITH_PAGER(each_task_is_given_to_as_many_ranks_as_must_run_it),
        WITH_PAGER(the_idlest_rank_is_given_the_last_task_of_the_busiest),
        WITH_PAGER(totals_have_the_same_bits_however_their_tasks_meet),
        WITH_PAGER(slots_add_up_as_an_array_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
