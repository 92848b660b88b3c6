/* Virtual time. Everything that happens is an event in one queue, and a thread is a coroutine whose
 * next turn is such an event. Nothing here looks at the real clock. */
#undef _FORTIFY_SOURCE /* Which refuses to jump from stack to stack. */
#include <setjmp.h>
#include <ucontext.h>

#include "sim.h"

#define STACK_BYTES FTMR_MIB
#define MOST_STEPS       \
    (UINT64_C(6250000) * \
     MOST_RANKS) /* In a launch. Only one that goes round in circles has as many. */
enum { MOST_FIBERS = 2 * MOST_RANKS };

struct fiber {
    ucontext_t start;
    jmp_buf place; /* Once it has started. A switch by ucontext would cost a system call. */
    char *stack;
    process *owner;
    void *(*run)(void *);
    void *argument;
    double time;
    uint64_t turn; /* The event that is to resume it; any other is stale. */
    bool has_started, is_suspended, is_idle, has_ended;
    fiber *joiner;
    const ftmr_monitor *monitor; /* That it waits on. */
};

typedef struct {
    double time;
    uint64_t number;
    void (*act)(void *); /* NULL to resume a fiber. */
    void *argument;
} event;

static struct {
    event events[MOST_RANKS * 2048 + (1 << 20)]; /* A heap. */
    size_t count;
    uint64_t numbered, random;
    double time;
    fiber fibers[MOST_FIBERS], *running;
    size_t fiber_count;
    jmp_buf place;
} scheduler;

/* ---- Chance */

static uint64_t scrambled(uint64_t x)
{
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

void seed_random(uint64_t seed)
{
    scheduler.random = scrambled(seed);
    scheduler.time = 1;
}

uint64_t below(uint64_t end)
{
    return (uint64_t)((ftmr_u128)scrambled(scheduler.random += 0x9e3779b97f4a7c15U) * end >> 64);
}

/* Without pow, whose last bit may differ between machines. */
double between(double least, double most)
{
    uint64_t doublings = ftmr_log2_up((size_t)(most / least));
    double value =
        least * (double)((uint64_t)1 << below(doublings)) * (1 + (double)below(1024) / 1024);
    return value < most ? value : most;
}

void mix_into_digest(uint64_t number) { world.digest = scrambled(world.digest + number + 1); }

/* ---- Events */

double now(void) { return scheduler.running ? scheduler.running->time : scheduler.time; }
process *self(void) { return scheduler.running ? scheduler.running->owner : NULL; }

static bool is_before(const event *a, const event *b)
{
    return a->time < b->time || (a->time <= b->time && a->number < b->number);
}

static uint64_t add_event(double time, void (*act)(void *), void *argument)
{
    event added = {time, ++scheduler.numbered, act, argument};
    event *heap = scheduler.events;
    if (scheduler.count == sizeof scheduler.events / sizeof *heap)
        fail("too many things are about to happen at once");

    size_t at = scheduler.count++;
    for (; at && is_before(&added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
    return added.number;
}

static event take_event(void)
{
    event *heap = scheduler.events, first = heap[0], last = heap[--scheduler.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < scheduler.count; at = child) {
        child += child + 1 < scheduler.count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

void after(double seconds, void (*act)(void *), void *argument)
{
    add_event(now() + seconds, act, argument);
}

/* ---- Fibers */

static void give_way(void)
{
    int error = errno;
    if (!_setjmp(scheduler.running->place))
        _longjmp(scheduler.place, 1);
    errno = error;
}

static void enter_fiber(void)
{
    fiber *own = scheduler.running;
    own->run(own->argument);
    own->has_ended = true;
    if (own->joiner)
        wake(own->joiner);
    give_way();
}

fiber *start_fiber(process *owner, void *(*run)(void *), void *argument)
{
    assert(scheduler.fiber_count < MOST_FIBERS);
    fiber *made = &scheduler.fibers[scheduler.fiber_count++];
    char *stack = made->stack ? made->stack
                              : mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (!made->stack)
        mprotect(stack, 16 * FTMR_KIB, PROT_NONE);
    *made =
        (fiber){.stack = stack, .owner = owner, .run = run, .argument = argument, .time = now()};
    getcontext(&made->start);
    made->start.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&made->start, enter_fiber, 0);
    made->turn = add_event(now() + between(1e-6, 1e-2), NULL, made);
    return made;
}

/* A fiber may run a little ahead of the others, which to them looks like delay. */
void spend(double seconds)
{
    fiber *own = scheduler.running;
    process *owner = own->owner;
    if (++world.steps == MOST_STEPS)
        fail("the launch does not end");
    own->time += seconds * owner->slowness;
    maybe_strike(owner);
    if (owner->alive && owner->frozen_until <= own->time &&
        (!scheduler.count || own->time <= scheduler.events[0].time + world.run_ahead_seconds))
        return;
    own->turn = add_event(own->time, NULL, own);
    give_way();
}

void suspend(double most_seconds)
{
    fiber *own = scheduler.running;
    own->is_suspended = true;
    own->turn = most_seconds > 0 ? add_event(own->time + most_seconds, NULL, own) : 0;
    give_way();
}

void wake(fiber *sleeper)
{
    if (!sleeper->is_suspended)
        return;
    sleeper->is_suspended = false;
    sleeper->turn = add_event(now() > sleeper->time ? now() : sleeper->time, NULL, sleeper);
}

void bring_news(process *to)
{
    to->has_news = true;
    if (to->main->is_idle)
        wake(to->main);
}

static void resume(fiber *next)
{
    if (next->owner->frozen_until > scheduler.time) {
        next->turn = add_event(next->owner->frozen_until, NULL, next);
        return;
    }
    mix_into_digest((uint64_t)(next - scheduler.fibers) + world.steps * MOST_FIBERS);
    next->is_suspended = false;
    next->time = scheduler.time;
    scheduler.running = next;
    if (_setjmp(scheduler.place)) {
        scheduler.running = NULL;
        return;
    }
    if (next->has_started)
        _longjmp(next->place, 1);
    next->has_started = true;
    setcontext(&next->start);
}

static bool any_is_alive(void)
{
    for (int rank = 0; rank < world.ranks; rank++)
        if (world.processes[rank].alive)
            return true;
    return false;
}

void run_until_all_have_ended(void)
{
    while (any_is_alive()) {
        event next = take_event();
        fiber *turn_of = next.act ? NULL : next.argument;
        scheduler.time = next.time > scheduler.time ? next.time : scheduler.time;
        if (next.act)
            next.act(next.argument);
        else if (turn_of->turn == next.number && turn_of->owner->alive)
            resume(turn_of);
    }
    for (size_t i = 0; i < scheduler.fiber_count; i++)
        if (scheduler.fibers[i].time > scheduler.time)
            scheduler.time = scheduler.fibers[i].time;
    scheduler.count = scheduler.fiber_count = 0;
}

/* ---- The platform's clock */

/* Work costs nothing here, so reading the clock in a task stands for the records before it. */
double ftmr_seconds(void)
{
    const process *own = self();
    bool works = own->is_in_task && scheduler.running == own->main;
    spend((works ? world.record_seconds : 1e-6) * (double)(1 + below(8)) / 4);
    return now();
}

double ftmr_thread_seconds(void) { return now(); }
uint64_t ftmr_calendar_seconds(void) { return (uint64_t)now(); }

/* Sleeps may last longer than asked, and one that polls a slow disk had better. */
void ftmr_sleep(double seconds) { spend(seconds + world.disk_seconds * 10); }

void await_news(double most_seconds)
{
    process *own = self();
    own->main->is_idle = true;
    if (!own->has_news)
        suspend(most_seconds);
    own->has_news = own->main->is_idle = false;
}

/* Until something comes, or for as long again. So a long wait takes few steps. */
void ftmr_net_idle(double quiet_seconds)
{
    await_news(quiet_seconds < 10 ? quiet_seconds + 1e-4 : 10);
}

/* ---- The platform's threads. None gives way inside a monitor, so those need no lock. */

bool ftmr_start_thread(ftmr_thread *thread, void *(*run)(void *), void *argument)
{
    *thread = (ftmr_thread)(start_fiber(self(), run, argument) - scheduler.fibers);
    return true;
}

void ftmr_join_thread(ftmr_thread thread)
{
    scheduler.fibers[thread].joiner = scheduler.running;
    while (!scheduler.fibers[thread].has_ended)
        suspend(0);
}

void ftmr_monitor_init(ftmr_monitor *monitor) { (void)monitor; }
void ftmr_monitor_free(ftmr_monitor *monitor) { (void)monitor; }
void ftmr_monitor_enter(ftmr_monitor *monitor) { (void)monitor; }
void ftmr_monitor_leave(ftmr_monitor *monitor) { (void)monitor; }

void ftmr_monitor_notify(ftmr_monitor *monitor)
{
    for (size_t i = 0; i < scheduler.fiber_count; i++)
        if (scheduler.fibers[i].monitor == monitor)
            wake(&scheduler.fibers[i]);
}

/* The limit never passes, so a notice that is missed shows as a hang. */
void ftmr_monitor_wait(ftmr_monitor *monitor, double most_seconds)
{
    (void)most_seconds;
    scheduler.running->monitor = monitor;
    suspend(0);
    scheduler.running->monitor = NULL;
}
