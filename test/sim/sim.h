/* The simulator: all ranks of a job in one process, on a platform that does what a seed says.
 *
 *   clock.c    virtual time, events, and threads as coroutines
 *   process.c  processes: their memory, signals, log and death
 *   disk.c     a shared disk that forgets what was not synced
 *   network.c  MPI and ULFM, as unkind as they are in practice
 *   faults.c   when each fault strikes
 *   program.c  the library, and the random program that runs on it
 *   trial.c    one seed: what is drawn, and what must hold
 *   main.c     many seeds
 *   scale.c    in place of the last three: timed jobs on thousands of ranks */
#ifndef SIM_H
#define SIM_H

#include "ftmr/base/status.h"
#include "ftmr/platform/network.h"

#ifndef MOST_RANKS
#define MOST_RANKS 64
#endif

typedef struct {
    uint64_t words[MOST_RANKS / 64];
    int count;
} rank_set;

static inline bool has_rank(const rank_set *set, int rank)
{
    return set->words[rank / 64] >> rank % 64 & 1;
}

static inline void add_rank(rank_set *set, int rank)
{
    set->count += !has_rank(set, rank);
    set->words[rank / 64] |= (uint64_t)1 << rank % 64;
}

/* X(name, words) */
#define FAULT_KINDS(X)                                                   \
    X(DEATH, "a death")                                                  \
    X(BURST, "deaths in a burst")                                        \
    X(DEATH_IN_RECOVERY, "a death during a recovery")                    \
    X(DEATH_IN_AGREEMENT, "a death inside an agreement")                 \
    X(LOST_NODE, "a lost node")                                          \
    X(LOST_DATA, "a rank that loses its data")                           \
    X(LATE_WRITE, "a buffer written after its sender's death")           \
    X(LATE_LINK, "a link that is held up, and overtaken")                \
    X(SLOW_RANK, "a slow rank")                                          \
    X(PAUSE, "a rank frozen for a while")                                \
    X(FREEZE, "a rank frozen for good")                                  \
    X(FULL_DISK, "a full disk")                                          \
    X(FAILING_DISK, "a failing disk")                                    \
    X(POWER_LOSS, "a power loss")                                        \
    X(FLIP_IN_CHECKPOINT, "a flipped bit in a checkpoint")               \
    X(FLIP_IN_SCRATCH, "a flipped bit in a spill or another local file") \
    X(FLIP_IN_RANK, "a flipped bit in a rank, under a quorum")           \
    X(STOP, "a stop, by signal or time limit")                           \
    X(RESUME, "a restart from a checkpoint")                             \
    X(OTHER_RANKS, "a restart on another rank count")                    \
    X(CHANGE, "a restart after a change that ftmr cannot see")           \
    X(SPILL, "a budget that forces spills")                              \
    X(TAKE_OVER, "a task taken over by an idle rank")                    \
    X(SPARE, "a spare that takes a dead rank's seat")                    \
    X(SUSPENSION, "a task that goes on from the middle")
#define FAULT_NAME(name, words) name,
typedef enum { FAULT_KINDS(FAULT_NAME) FAULT_KIND_COUNT } fault_kind;
#define KIND(name) (1U << (name))
#define DEATHS                                                                        \
    (KIND(DEATH) | KIND(BURST) | KIND(DEATH_IN_RECOVERY) | KIND(DEATH_IN_AGREEMENT) | \
     KIND(LOST_NODE))

#define FAULT_WORDS(name, words) words,
extern const char *const fault_words[FAULT_KIND_COUNT];

typedef struct fiber fiber;

typedef struct {
    int rank, host;
    bool alive, has_exited, has_news, is_in_task;
    int status;
    double slowness, frozen_until;
    fiber *main;
    ftmr_process_state state;
    void *job;
    size_t heap_bytes, mapped_bytes;
    rank_set known_dead, peers; /* The latter are those that it has sent to. */
    uint64_t messages;
} process;

/* One launch. */
typedef struct {
    uint64_t seed;
    bool verbose;
    uint64_t digest;
    unsigned struck, struck_in_launch; /* Sets of kinds. */
    uint64_t steps;
    int deaths;
    bool died_giving_arrays, has_resumed,
        has_begun;                    /* The last two as the program's end sees it. */
    char closing[FTMR_MESSAGE_BYTES]; /* Why the job says that it has not succeeded. */

    int ranks, hosts;
    bool has_ulfm, has_threads, has_local_disk, is_ending;
    process processes[MOST_RANKS];
    size_t most_bytes; /* That a rank may use for data. */
    bool fills_budget;

    /* How this machine behaves. */
    double record_seconds, disk_seconds, link_seconds, notice_seconds, run_ahead_seconds;
    double message_seconds, byte_seconds; /* Of a rank's own time, to send or to receive. */
    size_t eager_bytes;
    bool has_late_links;
} simulation;

extern simulation world;

/* ---- clock.c */

void seed_random(uint64_t seed);
uint64_t below(uint64_t end);
double between(double least, double most); /* Evenly on a logarithmic scale. */
static inline bool one_in(uint64_t odds) { return !below(odds); }
void mix_into_digest(uint64_t number);

double now(void);
process *self(void); /* NULL outside a rank. */
void after(double seconds, void (*act)(void *), void *argument);
fiber *start_fiber(process *owner, void *(*run)(void *), void *argument);
void spend(double seconds);        /* A step: others may run, and a fault may strike. */
void suspend(double most_seconds); /* Until `wake`; 0 for no limit. */
void wake(fiber *sleeper);
void await_news(double most_seconds);
void bring_news(process *to);
void run_until_all_have_ended(void);

/* ---- process.c */

void *sim_allocate(size_t bytes); /* Zeroed, and freed with the seed at the latest. */
void free_launch_memory(void);
void free_seed_memory(void);
void note_struck(fault_kind kind);
FTMR_PRINTF(1) void trace(const char *format, ...);
void start_log(void);
void kill_process(process *victim);
void kill_all(void *unused);
void exit_process(int status);
void signal_process(process *target, int number);
FTMR_PRINTF(1) __attribute__((noreturn)) void fail(const char *format, ...);

/* ---- disk.c */

void format_disk(void);
void put_file(const char *path, const char *bytes, size_t size);
void close_files_of(const process *owner);
void fail_disk(int error, uint64_t calls);
void flip_in_scratch(void);
void flip_in_checkpoint(void);
void lose_power(void);
/* Of all the parts in a directory, which must be whole. 0 if it is absent. */
uint64_t digest_output(const char *path);

/* ---- network.c */

void start_network(void);
void disconnect(const process *gone);

/* ---- faults.c */

void plan_faults(unsigned count, uint64_t rounds);
void maybe_strike(process *running);
void maybe_strike_in_collective(process *waiting);
void note_recovery(process *survivor);

/* ---- program.c */

typedef struct {
    uint64_t seed, records, steps, side_data, batch;
    bool with_arrays;
    int backend; /* abort-restart, ulfm-wc, ulfm-nwc */
    uint64_t partitions, split_bytes, memory_bytes, replicas, quorum, spares;
    size_t
        tight_budget_bytes; /* Unless 0, less than a user could set, so that small data spills. */
    bool overwrite, discards, check_determinism, reports;
    const char *interval, *scope;
    char time_limit[32], inject[64];
} program;

enum { ABORT_RESTART, ULFM_WC, ULFM_NWC };
#define OUTPUT "/work/results/out"

void *run_rank(void *what);
uint64_t rounds_of(const process *rank);
uint64_t rounds_of_last_job(void);
bool is_giving_arrays(const process *rank);
void describe_rank(const process *rank);

/* ---- trial.c */

void run_trial(uint64_t seed);

#endif
