/* sim SEED COUNT [JOBS]: runs so many seeds, on so many cores. Prints how often each kind of fault
 * has struck, and a digest of all that happened. One seed runs in this process, and tells all it
 * does:
 *
 *     gdb --args build/sim/sim SEED 1 */
#include <sys/wait.h>

#include "sim.h"

/* In memory that the workers share. Sums do not depend on who ran which seed. */
typedef struct {
    uint64_t next, end, finished, digest;
    uint64_t struck[FAULT_KIND_COUNT];
} totals;

static void on_crash(int number)
{
    fail("%s", number == SIGABRT ? "an assertion has failed" : strsignal(number));
}

static void run_seeds(totals *all)
{
    static char stack[1 << 18];
    const int crashes[] = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGALRM};
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_ONSTACK},
                  NULL);
    for (uint64_t seed; (seed = __atomic_fetch_add(&all->next, 1, __ATOMIC_RELAXED)) < all->end;) {
        alarm(world.verbose ? 0 : 120); /* For a loop that never calls the platform. */
        run_trial(seed);
        __atomic_fetch_add(&all->digest, world.digest, __ATOMIC_RELAXED);
        __atomic_fetch_add(&all->finished, 1, __ATOMIC_RELAXED);
        for (int kind = 0; kind < FAULT_KIND_COUNT; kind++)
            __atomic_fetch_add(&all->struck[kind], world.struck >> kind & 1, __ATOMIC_RELAXED);
    }
}

/* A failure ends its worker, and no more seeds are then started. */
static void run_in_workers(totals *all, long jobs)
{
    for (long job = 0; job < jobs; job++)
        if (!fork()) {
            run_seeds(all);
            exit(0);
        }
    for (int status; wait(&status) > 0;)
        if (status)
            __atomic_store_n(&all->next, all->end, __ATOMIC_RELAXED);
}

int main(int argc, char **argv)
{

    if (argc < 3) {
        fputs("usage: sim SEED COUNT [JOBS]\n", stderr);
        return FTMR_USAGE;
    }
    const uint64_t first = strtoull(argv[1], NULL, 10), count = strtoull(argv[2], NULL, 10);
    totals *all =
        mmap(NULL, sizeof *all, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct timespec start, end;
    *all = (totals){.next = first, .end = first + count};
    clock_gettime(CLOCK_MONOTONIC, &start);
    if ((world.verbose = count == 1))
        run_seeds(all);
    else
        run_in_workers(all, argc > 3 ? strtol(argv[3], NULL, 10) : sysconf(_SC_NPROCESSORS_ONLN));
    clock_gettime(CLOCK_MONOTONIC, &end);
    if (all->finished != count) {
        printf("failed after %" PRIu64 " seeds; `%s SEED 1` replays one\n", all->finished, argv[0]);
        return FTMR_FAILED;
    }
    double seconds =
        (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9;
    puts("Seeds that had:");
    for (int kind = 0; kind < FAULT_KIND_COUNT; kind++)
        printf("%8" PRIu64 "  %s\n", all->struck[kind], fault_words[kind]);
    for (int kind = 0; count >= 1000 && kind < FAULT_KIND_COUNT; kind++)
        if (!all->struck[kind]) {
            printf("FAILED: no seed had %s\n", fault_words[kind]);
            return FTMR_FAILED;
        }
    printf("%.0f seeds a minute\n%" PRIu64 " seeds from %" PRIu64 " passed, with digest %016" PRIx64
           "\n",
           (double)count * 60 / seconds, count, first, all->digest);
    return FTMR_DONE;
}
