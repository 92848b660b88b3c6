/* One seed. A program runs once on one calm rank. Then it is launched under faults, again and again
 * until it is done; the last launch has none. It must give the same bytes, or an error that one of
 * the faults explains. */
#include "sim.h"

#define WATCH_SECONDS 200.0 /* Far longer than any pause, record or write. */
#define DISK_FAULTS (KIND(FULL_DISK) | KIND(FAILING_DISK))
enum { MOST_FAULTED_LAUNCHES = 3, NOBODY_LEFT = -1 };

static const char *pick_text(const char *const *choices)
{
    size_t count = 0;
    while (choices[count])
        count++;
    return choices[below(count)];
}

/* ---- Drawing */

static program draw_program(bool is_large)
{
    static const uint64_t partitions[] = {0, 0, 1, 2, 3, 4, 4, 5, 8, 8, 16};
    program what = {
        .seed = below(UINT64_MAX), .memory_bytes = 16 * FTMR_MIB, .replicas = 1, .quorum = 1};

    what.records = is_large     ? 600000
                   : one_in(20) ? below(3)
                                : (uint64_t)between(4, one_in(30) ? 20000 : 400);
    what.batch = what.records / (uint64_t)between(1, 24) + 1;
    what.steps = 1 + below(one_in(4) && !is_large ? 6 : 2);
    what.with_arrays = one_in(4);
    what.partitions = one_in(50) ? (one_in(8) ? 300 : 64)
                                 : partitions[below(sizeof partitions / sizeof *partitions)];
    what.split_bytes = one_in(3) ? 0 : what.records * (1 + below(20)) + 1024;
    return what;
}

static void draw_settings(program *what)
{
    what->backend = one_in(2) ? ULFM_WC : one_in(2) ? ULFM_NWC : ABORT_RESTART;
    what->replicas = one_in(3) ? 2 + below(one_in(4) ? 4 : 2) : 1;
    what->quorum = one_in(3) ? 1 : what->replicas / 2 + 1;
    what->tight_budget_bytes = what->records < 100000 && one_in(3)
                                   ? (size_t)between(8, 4096) * (1 + what->records / 256)
                                   : 0;
    what->overwrite = one_in(8);
    what->check_determinism = one_in(16);
    what->reports = one_in(16);
    if (what->backend == ULFM_NWC)
        return;
    what->scope = pick_text((const char *[]){"rank", "rank", "domain", "job", NULL});
    what->interval =
        pick_text(what->records > 1000 ? (const char *[]){"auto", "1s", "5000rec", NULL}
                                       : (const char *[]){"auto", "off", "0.001s", "0.05s", "1s",
                                                          "40rec", "400rec", NULL});
}

static void draw_machine(program *what)
{
    int ranks = what->records > 1000 ? 1 + (int)below(4)
                : one_in(30)         ? (one_in(4) ? MOST_RANKS : 17 + (int)below(48))
                                     : 1 + (int)below(one_in(8) ? 16 : 6);
    if (!what->partitions && ranks > 16) /* Or the default would be another. */
        ranks = 16;
    world.ranks = ranks > (int)what->replicas ? ranks : (int)(what->replicas + below(2));
    what->spares = one_in(6) ? below(ftmr_min((uint64_t)world.ranks - what->replicas, 3) + 1) : 0;
    world.hosts = 1 + (int)below((uint64_t)world.ranks);
    world.has_threads = !one_in(5);
    world.has_local_disk = one_in(3);
    world.has_late_links = one_in(3);
    world.record_seconds = between(1e-6, what->records > 1000 ? 1e-5 : 0.1);
    world.disk_seconds = between(1e-6, 3e-3);
    world.link_seconds = between(1e-6, 1e-3);
    world.notice_seconds = between(1e-5, 0.1);
    world.run_ahead_seconds = between(1e-6, 1e-3);
    world.message_seconds = 3e-7;
    world.eager_bytes = (size_t)between(32, 65536);
}

/* Those that the library causes itself. One rank may lie, if the others can outvote it. */
static void draw_injection(program *what, bool is_calm)
{
    const char *point =
        pick_text((const char *[]){"stage", "read", "map", "shuffle", "reduce", "output", NULL});
    bool flips = what->quorum > 1 && what->replicas > what->quorum && !one_in(4) &&
                 !what->with_arrays && !what->check_determinism;
    what->inject[0] = what->time_limit[0] = 0;
    if (is_calm)
        return;
    if (flips || one_in(12))
        snprintf(what->inject, sizeof what->inject, "%s:%d:%s:%d", flips ? "flip" : "lose",
                 (int)below((uint64_t)world.ranks), point,
                 flips && one_in(2) ? 0 : 1 + (int)below(5));
    if (what->backend != ULFM_NWC && one_in(20))
        snprintf(what->time_limit, sizeof what->time_limit, "%.3fs", between(0.01, 10));
}

/* ---- A launch */

static uint64_t watched_activity;

/* As ftmr-run would: a job hangs if no rank gets anything done. Only a frozen rank excuses that. */
static void watch(void *unused)
{
    uint64_t activity = 1;
    for (int rank = 0; rank < world.ranks; rank++)
        activity +=
            world.processes[rank].state.heartbeat.activity + rounds_of(&world.processes[rank]);
    if (activity == watched_activity && !(world.struck_in_launch & KIND(FREEZE)))
        fail("the job hangs");
    if (activity == watched_activity)
        kill_all(NULL);
    watched_activity = activity;
    after(WATCH_SECONDS, watch, unused);
}

/* Returns the status, which all that are left must share. */
static int launch(program *what, unsigned faults, uint64_t rounds)
{

    trace("launch on %d ranks and %d hosts, inject '%s', time limit '%s'", world.ranks, world.hosts,
          what->inject, what->time_limit);
    world.has_ulfm = what->backend != ABORT_RESTART;
    world.is_ending = world.died_giving_arrays = world.has_resumed = world.has_begun = false;
    world.deaths = 0;
    world.closing[0] = 0;
    world.steps = world.struck_in_launch = 0;
    world.most_bytes = what->memory_bytes + 48 * FTMR_MIB; /* As the docs allow. */
    world.fills_budget = what->records > 100000;
    start_network();
    plan_faults(faults, rounds);
    for (int rank = 0; rank < world.ranks; rank++) {
        process *made = &world.processes[rank];
        *made = (process){.rank = rank, .host = rank % world.hosts, .alive = true, .slowness = 1};
        made->main = start_fiber(made, run_rank, what);
    }
    watched_activity = 0;
    watch(NULL);
    run_until_all_have_ended();
    free_launch_memory();
    int status = NOBODY_LEFT;
    for (const process *each = world.processes; each < world.processes + world.ranks; each++) {
        if (each->has_exited && status != NOBODY_LEFT && status != each->status)
            fail("the ranks have left with different statuses");
        status = each->has_exited ? each->status : status;
    }
    trace("status %d", status);
    mix_into_digest((uint64_t)status + world.steps);
    return status;
}

/* ---- What must hold */

/* Whether this launch's faults explain that it has not succeeded. */
static bool is_excused(const program *what, int status)
{
    const unsigned struck = world.struck_in_launch;
    const bool lies = what->inject[0] == 'f', loses = what->inject[0] == 'l';
    const bool has_copies = what->backend == ULFM_WC || what->replicas > 1;
    const uint64_t left = (uint64_t)(world.ranks - world.deaths);
    const int stop = what->backend == ULFM_NWC || struck & DISK_FAULTS ? status : FTMR_STOPPED;
    const struct {
        const char *words;
        int status;
        bool has_cause;
    } excuses[] = {
        {"stopped by SIGUSR1", stop, struck & KIND(STOP)},
        {"stopped by SIGTERM", stop, world.deaths && !world.has_ulfm},
        {"stopped by FTMR_TIME_LIMIT", stop, what->time_limit[0]},
        {"ranks are left, and FTMR_QUORUM", stop, left < what->quorum + lies},
        {"needs as many ranks", FTMR_FAILED, left < what->replicas},
        {"leaves too few of the", FTMR_FAILED, left < what->replicas + what->spares},
        {"from the program's arrays was lost", FTMR_FAILED,
         world.died_giving_arrays || world.deaths + loses > has_copies ||
             (loses && world.ranks == 1)},
        {"ranks have been killed in task", FTMR_FAILED, world.deaths >= 8},
        {"no quorum", FTMR_FAILED, lies && left <= what->quorum},
        {"damaged each time", FTMR_FAILED, lies && left <= what->quorum},
        {"spilled data in /tmp: it is damaged", FTMR_FAILED, struck & KIND(FLIP_IN_SCRATCH)},
        {"stopped, but cannot write", FTMR_FAILED, struck & KIND(FLIP_IN_SCRATCH)},
        {"a newer ftmr made it", FTMR_FAILED, world.struck & KIND(FLIP_IN_CHECKPOINT)},
        {"No space left", FTMR_FAILED, struck & KIND(FULL_DISK)},
        {"Input/output error", FTMR_FAILED, struck & KIND(FAILING_DISK)},
    };
    if (status == NOBODY_LEFT)
        return struck & (KIND(POWER_LOSS) | KIND(FREEZE)) || world.is_ending || !left;
    for (size_t i = 0; i < sizeof excuses / sizeof *excuses; i++)
        if (excuses[i].has_cause && excuses[i].status == status &&
            strstr(world.closing, excuses[i].words))
            return true;
    return false;
}

/* Returns whether the job is done. */
static bool judge(const program *what, int status, uint64_t right)
{
    if (strstr(world.closing, "stopped by FTMR_TIME_LIMIT"))
        note_struck(STOP);
    if (status != FTMR_DONE && !is_excused(what, status))
        fail("the job has ended with status %d, which no fault explains", status);
    if (status == FTMR_DONE || world.struck_in_launch & KIND(POWER_LOSS)) /* Done means durable. */
        lose_power();
    uint64_t found = digest_output(OUTPUT);
    if (found != right && (found || status == FTMR_DONE))
        fail(found ? "the output has other bytes than the reference"
                   : "the job is done, and has no output");
    return status == FTMR_DONE;
}

/* Returns the digest of the output. */
static uint64_t run_reference(program what)
{
    format_disk();
    what.backend = ULFM_NWC;
    if (launch(&what, 0, 0) != FTMR_DONE)
        fail("the reference run has failed");
    mix_into_digest(digest_output(OUTPUT));
    return digest_output(OUTPUT);
}

/* Between launches. Returns whether the next must resume, since this one has saved and stopped. */
static bool prepare_restart(program *what, int status)
{
    const int ranks = world.ranks;
    bool has_saved = status == FTMR_STOPPED && world.has_begun && !world.deaths &&
                     !(world.struck & KIND(FLIP_IN_CHECKPOINT)) &&
                     !(world.struck & (DISK_FAULTS | KIND(FLIP_IN_SCRATCH) | KIND(POWER_LOSS)));
    what->discards =
        strstr(world.closing, "a newer ftmr made it"); /* A bit in its version has flipped. */
    if (one_in(4)) {
        flip_in_checkpoint();
        has_saved = false;
    }
    if (one_in(2))
        draw_machine(what);
    if (world.ranks != ranks)
        note_struck(OTHER_RANKS);
    return has_saved;
}

void run_trial(uint64_t seed)
{
    world = (simulation){.seed = seed,
                         .verbose = world.verbose,
                         .ranks = 1,
                         .hosts = 1,
                         .record_seconds = 1e-6,
                         .disk_seconds = 1e-6};
    seed_random(seed);
    start_log();
    program what = draw_program(seed % 1000 == 500), changed = what;
    changed.side_data = 1;
    uint64_t right_if_changed = one_in(6) ? run_reference(changed) : 0, right = run_reference(what);
    const uint64_t rounds = rounds_of_last_job();

    format_disk();
    draw_settings(&what);
    draw_machine(&what);
    world.struck = 0;
    trace("%" PRIu64 " records, %" PRIu64 " steps, %" PRIu64 " partitions; backend %d, %" PRIu64
          " of %" PRIu64 " replicas, budget %zu, checkpoints %s by %s",
          what.records, what.steps, what.partitions, what.backend, what.quorum, what.replicas,
          what.tight_budget_bytes, what.interval ? what.interval : "none",
          what.scope ? what.scope : "none");
    bool must_resume = false;
    for (int launches = 0;; launches++) {
        bool is_calm = launches >= MOST_FAULTED_LAUNCHES;
        draw_injection(&what, is_calm);
        unsigned faults = is_calm || one_in(launches ? 3 : 20) ? 0 : 1 + (unsigned)below(4);
        int status = launch(&what, faults, rounds);
        if (must_resume && world.has_begun && !world.has_resumed && !(world.struck & DISK_FAULTS))
            fail("the job has started again, though it had saved its work");
        if (judge(&what, status, right))
            break;
        if (launches > MOST_FAULTED_LAUNCHES)
            fail("the job cannot be finished");
        if (right_if_changed && !what.side_data && !digest_output(OUTPUT) && !one_in(3)) {
            trace("the side data changes");
            note_struck(CHANGE);
            what.side_data = changed.side_data;
            right = right_if_changed;
        }
        must_resume = prepare_restart(&what, status);
    }
    free_seed_memory();
}
