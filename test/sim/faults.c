/* When faults strike. Each waits until its victim has come to some round, or has learnt of a death,
 * and then for some more of the victim's steps. So it can fall between any two calls. */
#include "sim.h"

#define AFTER_A_DEATH UINT64_MAX
enum { MOST_FAULTS = 8 };

typedef struct {
    fault_kind kind;
    int victim;
    uint64_t round, steps;
} fault;

const char *const fault_words[FAULT_KIND_COUNT] = {FAULT_KINDS(FAULT_WORDS)};

static fault faults[MOST_FAULTS];
static unsigned fault_count;
static rank_set victims;

static uint64_t some_steps(void) { return (uint64_t)between(1, one_in(2) ? 100 : 3000); }

void plan_faults(unsigned count, uint64_t rounds)
{
    static const fault_kind kinds[] = {DEATH, DEATH,  DEATH,          DEATH,        DEATH,
                                       BURST, BURST,  LOST_NODE,      SLOW_RANK,    SLOW_RANK,
                                       PAUSE, FREEZE, FULL_DISK,      FAILING_DISK, POWER_LOSS,
                                       STOP,  STOP,   FLIP_IN_SCRATCH};
    victims = (rank_set){0};
    for (fault_count = 0; fault_count < count;) {
        fault *next = &faults[fault_count++];
        next->kind = kinds[below(sizeof kinds / sizeof *kinds)];
        bool follows =
            fault_count > 1 && world.has_ulfm && faults[0].kind <= LOST_NODE && !one_in(3);
        if (follows)
            next->kind = one_in(2) ? DEATH_IN_RECOVERY : DEATH_IN_AGREEMENT;
        else if (next->kind == DEATH && world.has_ulfm && one_in(5))
            next->kind = DEATH_IN_AGREEMENT;
        next->victim = one_in(4) ? 0 : (int)below((uint64_t)world.ranks); /* The first leads. */
        next->round = follows ? AFTER_A_DEATH : below(rounds + 1);
        next->steps = next->kind == DEATH_IN_AGREEMENT ? 1 + below(3) : some_steps();
        add_rank(&victims, next->victim);
    }
    fail_disk(0, 0);
}

void note_recovery(process *survivor)
{
    for (fault *each = faults; each < faults + fault_count; each++)
        if (each->round == AFTER_A_DEATH && each->victim == survivor->rank &&
            world.struck_in_launch & DEATHS)
            each->round = 0;
}

static void kill_later(void *victim) { kill_process(victim); }

static void lose_node(int host)
{
    for (int rank = 0; rank < world.ranks; rank++)
        if (world.processes[rank].host == host)
            kill_process(&world.processes[rank]);
    if (one_in(3)) { /* With its daemon, which ends the job. */
        world.is_ending = true;
        after(between(1e-3, 1), kill_all, NULL);
    }
}

static void stop_later(void *rank) { signal_process(rank, SIGUSR1); }

static void strike(fault_kind kind, process *victim)
{

    trace("at rank %d, in round %" PRIu64 ": %s", victim->rank, rounds_of(victim),
          fault_words[kind]);
    if (kind == FULL_DISK || kind == FAILING_DISK) { /* These count only if they hit something. */
        fail_disk(kind == FULL_DISK ? ENOSPC : EIO,
                  one_in(3) ? UINT64_MAX : (uint64_t)between(1, 16));
        return;
    }
    if (kind == FLIP_IN_SCRATCH) {
        flip_in_scratch();
        return;
    }
    note_struck(kind);
    for (uint64_t more = kind == BURST ? 1 + below((uint64_t)world.ranks / 2 + 1) : 0; more; more--)
        after(between(1e-6, 0.05), kill_later, &world.processes[below((uint64_t)world.ranks)]);
    for (int rank = 0, all = kind == STOP && one_in(2); all && rank < world.ranks; rank++)
        after(between(1e-6, 0.05), stop_later, &world.processes[rank]);
    if (kind == LOST_NODE)
        lose_node(victim->host);
    else if (kind == SLOW_RANK)
        victim->slowness = between(2, 30);
    else if (kind == PAUSE || kind == FREEZE)
        victim->frozen_until = now() + (kind == PAUSE ? between(0.01, 30) : 1e9);
    else if (kind == POWER_LOSS)
        kill_all(NULL);
    else if (kind == STOP)
        stop_later(victim);
    else
        kill_process(victim);
}

static void count_down(process *running, bool in_collective)
{
    if (!has_rank(&victims, running->rank))
        return;
    for (fault *each = faults; each < faults + fault_count; each++)
        if (each->victim == running->rank && each->steps && running->alive &&
            (each->kind == DEATH_IN_AGREEMENT) == in_collective &&
            rounds_of(running) >= each->round && !--each->steps)
            strike(each->kind, running);
}

void maybe_strike(process *running) { count_down(running, false); }
void maybe_strike_in_collective(process *waiting) { count_down(waiting, true); }
