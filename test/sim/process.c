/* Processes: their memory, their log, their signals, and their end. */
#include "sim.h"

simulation world;

/* ---- The heap. The linker sends all allocations here, so that a dead rank's can be freed. */

typedef struct allocation {
    struct allocation *next, **link;
    process *owner; /* NULL for the simulator's own. */
    size_t bytes;
} allocation;

static allocation *of_launch, *of_seed;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size);
void __real_free(void *memory);

static void *adopt(process *owner, allocation *made, size_t bytes)
{
    allocation **list = owner ? &of_launch : &of_seed;
    *made = (allocation){*list, list, owner, bytes};
    if (made->next)
        made->next->link = &made->next;
    *list = made;
    if (owner && !owner->heap_bytes && !owner->has_exited) /* It allocates nothing before that. */
        owner->job = made + 1;
    if (owner)
        owner->heap_bytes += sizeof *made + bytes;
    return made + 1;
}

static void *allocate(process *owner, size_t bytes)
{
    return adopt(owner, __real_malloc(sizeof(allocation) + bytes), bytes);
}

void __wrap_free(void *memory)
{
    if (!memory)
        return;
    allocation *gone = (allocation *)memory - 1;
    if ((*gone->link = gone->next))
        gone->next->link = gone->link;
    if (gone->owner)
        gone->owner->heap_bytes -= sizeof *gone + gone->bytes;
    if (gone->owner && gone->owner->job == memory)
        gone->owner->job = NULL;
    __real_free(gone);
}

void *__wrap_malloc(size_t bytes) { return allocate(self(), bytes); }
void *__wrap_calloc(size_t count, size_t size)
{
    return adopt(self(), __real_calloc(1, sizeof(allocation) + count * size), count * size);
}

void *__wrap_realloc(void *memory, size_t bytes)
{
    void *moved = allocate(self(), bytes);
    if (memory)
        memcpy(moved, memory, ftmr_min(bytes, ((allocation *)memory - 1)->bytes));
    __wrap_free(memory);
    return moved;
}

void *__wrap_reallocarray(void *memory, size_t count, size_t size)
{
    return __wrap_realloc(memory, count * size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

void *sim_allocate(size_t bytes) { return memset(allocate(NULL, bytes), 0, bytes); }

/* ---- Pages. Fresh ones are dear, so they go from rank to rank and from seed to seed. */

typedef struct {
    char *pages;
    size_t bytes;
    process *owner;
} mapping;

static mapping mappings[MOST_RANKS * 16 + 16384];
static size_t mapping_count;

/* In huge pages, as a kernel would give them. Only that is in use which has been touched. */
static size_t resident_bytes(const mapping *of)
{
    unsigned char is_resident[FTMR_HUGE_PAGE_BYTES / 4096];
    size_t total = 0;
    for (size_t at = 0; at < of->bytes; at += FTMR_HUGE_PAGE_BYTES) {
        size_t bytes = ftmr_min(of->bytes - at, FTMR_HUGE_PAGE_BYTES);
        mincore(of->pages + at, bytes, is_resident);
        total += memchr(is_resident, 1, bytes / 4096) ? bytes : 0;
    }
    return total;
}

static void check_budget(const process *own)
{
    size_t bytes = 0;
    for (size_t i = 0; own->mapped_bytes > world.most_bytes && i < mapping_count; i++)
        bytes += mappings[i].owner == own ? resident_bytes(&mappings[i]) : 0;
    if (bytes > world.most_bytes)
        fail("rank %d uses %zu MiB, which is beyond its budget", own->rank, bytes >> 20);
}

char *ftmr_map_pages(size_t bytes)
{
    process *own = self();
    mapping *found = mappings;
    check_budget(own);
    while (found < mappings + mapping_count && (found->owner || found->bytes != bytes))
        found++;
    assert(found < mappings + sizeof mappings / sizeof *mappings);
    if (found == mappings + mapping_count) {
        mapping_count++;
        *found = (mapping){mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
                           bytes, NULL};
        madvise(found->pages, bytes, MADV_NOHUGEPAGE);
    }
    if (world.fills_budget ||
        bytes > FTMR_HUGE_PAGE_BYTES) /* So that an earlier use does not count. */
        madvise(found->pages, bytes, MADV_DONTNEED);
    own->mapped_bytes += bytes;
    found->owner = own;
    return found->pages;
}

void ftmr_unmap_pages(void *pages, size_t bytes)
{
    mapping *found = mappings;
    while (found < mappings + mapping_count && found->pages != pages)
        found++;
    if (found->owner != self() || found->bytes != bytes)
        fail("rank %d unmaps what it has not mapped", self()->rank);
    check_budget(self());
    found->owner->mapped_bytes -= bytes;
    found->owner = NULL;
}

size_t ftmr_system_page_bytes(void) { return 4096; }
size_t ftmr_node_memory_bytes(void) { return 64 * FTMR_GIB; }
size_t ftmr_address_limit_bytes(void) { return SIZE_MAX; }

void free_launch_memory(void)
{
    while (of_launch)
        __wrap_free(of_launch + 1);
    for (size_t i = 0; i < mapping_count; i++)
        mappings[i].owner = NULL;
}

void free_seed_memory(void)
{
    while (of_seed)
        __wrap_free(of_seed + 1);
}

/* ---- The log, which is shown if the seed fails */

static struct {
    char text[1 << 16];
    size_t size;
} history;

void start_log(void) { history.text[history.size = 0] = 0; }

void trace(const char *format, ...)
{
    char words[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    if (world.verbose)
        printf("%12.6f  %s\n", now(), words);
    if (history.size + sizeof words + 32 < sizeof history.text)
        history.size += (size_t)sprintf(history.text + history.size, "%12.6f  %s\n", now(), words);
}

void ftmr_write_log(const char *text)
{
    trace("rank %d: %.*s", self()->rank, (int)strcspn(text, "\n"), text);
    if (strstr(text, "ftmr: error: ") || strstr(text, "run the same command again"))
        snprintf(world.closing, sizeof world.closing, "%s", text);
}

void note_struck(fault_kind kind)
{
    world.struck |= KIND(kind);
    world.struck_in_launch |= KIND(kind);
}

void fail(const char *format, ...)
{
    va_list arguments;
    printf("seed %" PRIu64 " FAILED: ", world.seed);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\n%s", world.verbose ? "" : history.text);
    for (int rank = 0; rank < world.ranks; rank++)
        describe_rank(&world.processes[rank]);
    fflush(stdout);
    signal(SIGABRT, SIG_DFL);
    abort(); /* Where a debugger stops. */
}

/* ---- Ends */

static void end_process(process *gone)
{
    gone->alive = false;
    close_files_of(gone);
    disconnect(gone);
}

void kill_all(void *unused)
{
    (void)unused;
    for (int rank = 0; rank < world.ranks; rank++)
        if (world.processes[rank].alive)
            end_process(&world.processes[rank]);
}

static void terminate_all(void *unused)
{
    (void)unused;
    for (int rank = 0; rank < world.ranks; rank++)
        signal_process(&world.processes[rank], SIGTERM);
}

/* Without ULFM the launcher then ends the others, perhaps after a SIGTERM. */
void kill_process(process *victim)
{
    if (!victim->alive)
        return;
    trace("rank %d dies", victim->rank);
    world.deaths++;
    world.died_giving_arrays |= is_giving_arrays(victim);
    end_process(victim);
    if (world.has_ulfm || world.is_ending)
        return;
    double delay = between(1e-3, 1);
    world.is_ending = true;
    if (one_in(2))
        after(delay / 2, terminate_all, NULL);
    after(delay, kill_all, NULL);
}

void exit_process(int status)
{
    process *own = self();
    own->has_exited = true;
    own->status = status;
    if (own->heap_bytes ||
        (own->mapped_bytes && !own->known_dead.count)) /* MPI may write to those yet. */
        fail("rank %d has leaked %zu bytes, and %zu of pages", own->rank, own->heap_bytes,
             own->mapped_bytes);
    end_process(own);
}

/* ---- The rest of the platform */

void signal_process(process *target, int number)
{
    target->state.stop_signal = number;
    bring_news(target);
}

void ftmr_raise(int number)
{
    assert(number == SIGKILL);
    if (!(world.struck_in_launch & (KIND(FULL_DISK) | KIND(FAILING_DISK) | KIND(FLIP_IN_SCRATCH))))
        fail("rank %d has ended itself, with no cause", self()->rank);
    note_struck(DEATH);
    kill_process(self());
    spend(0);
}

ftmr_process_state *ftmr_process(void) { return &self()->state; }
long ftmr_process_id(void) { return 1000 + self()->rank; }
uint64_t ftmr_entropy(void) { return below(UINT64_MAX); }
bool ftmr_logs_to_terminal(void) { return false; }
void ftmr_take_signals(bool ignore_broken_pipes) { assert(ignore_broken_pipes == world.has_ulfm); }
void ftmr_give_signals_back(void) {}
bool ftmr_owes_signal(void) { return self()->state.stop_signal; }
void ftmr_set_crash_note(const ftmr_crash_note *note) { self()->is_in_task = note; }

const char *ftmr_environment(const char *name)
{
    (void)name;
    return NULL;
}
