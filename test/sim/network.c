/* MPI with ULFM, as it behaves in practice. Each link keeps its order, and no more: links overtake
 * each other, a probe may miss what has come, and each rank learns of a death at a time of its own.
 * A transfer with the dead fails, or never ends, and may write to its buffer long afterwards. */
#include "sim.h"

enum { MOST_COMMS = 1024 };

typedef struct sim_request {
    process *peer;
    bool is_complete;
} request;

typedef struct sim_message {
    struct sim_message *next;
    process *from, *to;
    MPI_Comm comm;
    int tag;
    size_t bytes;
    bool is_large;
    const void *data; /* A large one is read from the sender's buffer, when it is received. */
    request *sent, *taken;
    void *buffer;
    char copy[];
} message;

typedef enum { DUPLICATE, AGREE, SHRINK } collective;

typedef struct {
    int size, members[MOST_RANKS],
        ranks[MOST_RANKS]; /* The world's rank of each; and the reverse. */
    rank_set acknowledged[MOST_RANKS];
    rank_set entered; /* The collective that is under way. */
    collective kind;
} communicator;

typedef struct {
    message *first, **last;
    double link_free[MOST_RANKS]; /* When the last message from each has come. */
    rank_set cut_off;             /* Those from which a message has been lost. */
    int flags;                    /* For the collective that it is in, */
    bool has_result, succeeded;   /* and from it. */
    MPI_Comm made;
} endpoint;

static struct {
    communicator *comms[MOST_COMMS];
    int comm_count;
    endpoint endpoints[MOST_RANKS];
    rank_set dead;
} net;

/* Without members. */
static MPI_Comm new_comm(void)
{
    if (net.comm_count == MOST_COMMS)
        fail("the ranks have made too many communicators");
    net.comms[net.comm_count] = sim_allocate(sizeof(communicator));
    return net.comm_count++;
}

static MPI_Comm add_member(MPI_Comm number, int rank)
{
    communicator *comm = net.comms[number];
    comm->members[comm->ranks[rank] = comm->size++] = rank;
    return number;
}

void start_network(void)
{
    memset(&net, 0, sizeof net);
    for (int rank = new_comm(); rank < world.ranks; rank++) {
        add_member(MPI_COMM_WORLD, rank);
        net.endpoints[rank].last = &net.endpoints[rank].first;
    }
}

static int rank_in(MPI_Comm comm, const process *member)
{
    return net.comms[comm]->ranks[member->rank];
}
static process *member_of(MPI_Comm comm, int rank)
{
    return &world.processes[net.comms[comm]->members[rank]];
}

#define EACH_MEMBER(rank, comm) \
    for (const int *rank = (comm)->members; (rank) < (comm)->members + (comm)->size; (rank)++)

static double latency(void) { return world.link_seconds * (double)(1 + below(16)) / 4; }

/* ---- Messages */

static void arrive(void *what)
{
    message *sent = what;
    endpoint *at = &net.endpoints[sent->to->rank];
    if (!sent->from->alive && !sent->from->has_exited && one_in(2))
        add_rank(&at->cut_off, sent->from->rank);
    if (has_rank(&at->cut_off, sent->from->rank))
        return;
    *at->last = sent;
    at->last = &sent->next;
    bring_news(sent->to);
}

bool ftmr_net_send(MPI_Comm comm, int peer, int tag, const void *data, size_t bytes,
                   MPI_Request *made)
{
    spend(world.message_seconds + (double)bytes * world.byte_seconds);
    process *from = self(), *to = member_of(comm, peer);
    add_rank(&from->peers, to->rank);
    from->messages++;
    bool is_large = bytes > world.eager_bytes;
    message *sent = sim_allocate(sizeof *sent + (is_large ? 0 : bytes));
    *made = sim_allocate(sizeof **made);
    **made = (request){to, false};
    *sent = (message){NULL, from, to, comm, tag, bytes, is_large, data, *made, NULL, NULL};
    if (!is_large)
        sent->data = memcpy(sent->copy, data, bytes);
    mix_into_digest(bytes * MOST_RANKS + (size_t)to->rank);
    double delay = latency(), *link_free = &net.endpoints[to->rank].link_free[from->rank];
    if (world.has_late_links && one_in(100)) {
        delay += between(1e-3, 0.3);
        note_struck(LATE_LINK);
    }
    *link_free = now() + delay > *link_free + 1e-7 ? now() + delay : *link_free + 1e-7;
    after(*link_free - now(), arrive, sent);
    return to->alive || !world.has_ulfm || one_in(2);
}

bool ftmr_net_probe(MPI_Comm comm, int tag, ftmr_probed *probed)
{
    spend(1e-7);
    endpoint *own = &net.endpoints[self()->rank];
    message **link = &own->first;
    while (*link && ((*link)->comm != comm || (*link)->tag != tag))
        link = &(*link)->next;
    message *found = *link;
    if (!found)
        return false;
    self()->has_news = true;
    if (one_in(8))
        return false;
    if (!(*link = found->next))
        own->last = link;
    *probed = (ftmr_probed){found, rank_in(comm, found->from), (int)found->bytes};
    return true;
}

static void scribble(void *what)
{
    const message *lost = what;
    if (!lost->to->alive)
        return;
    memset(lost->buffer, 0xa5, one_in(2) ? lost->bytes : below(lost->bytes));
    note_struck(LATE_WRITE);
    if (!one_in(3))
        after(between(1e-4, 1), scribble, what);
}

static void acknowledge(void *what)
{
    message *sent = what;
    if (sent->to->alive || sent->to->has_exited || one_in(2))
        sent->sent->is_complete = true;
    bring_news(sent->from);
    free(sent);
}

static void land(void *what)
{
    message *sent = what;
    sent->taken->is_complete = true;
    bring_news(sent->to);
    free(sent);
}

/* A send can be complete while the last of its bytes are still on their way. */
static void transfer(void *what)
{
    message *sent = what;
    if (!sent->to->alive)
        return;
    if (sent->is_large && !sent->from->alive) {
        scribble(sent);
        return;
    }
    memcpy(sent->buffer, sent->data, sent->bytes);
    message *rest = memcpy(sim_allocate(sizeof *sent), sent, sizeof *sent);
    if (world.has_late_links && one_in(100))
        after(between(1e-4, 0.1), land, rest);
    else
        land(rest);
    after(sent->is_large ? 0 : latency(), acknowledge, sent);
}

bool ftmr_net_receive(ftmr_probed *probed, void *data, MPI_Request *made)
{
    message *sent = probed->message;
    spend(world.message_seconds + (double)sent->bytes * world.byte_seconds);
    *made = sent->taken = sim_allocate(sizeof **made);
    sent->taken->peer = sent->from;
    sent->buffer = data;
    if (sent->is_large)
        after(latency() + (double)sent->bytes * 1e-9, transfer, sent);
    else
        transfer(sent);
    return true;
}

bool ftmr_net_test(MPI_Request asked, bool *is_complete)
{
    spend(1e-7);
    *is_complete = asked->is_complete;
    return asked->is_complete || asked->peer->alive || !world.has_ulfm || !one_in(4);
}

bool ftmr_net_finish(MPI_Request *done)
{
    if (!(*done)->is_complete)
        fail("rank %d waits for a transfer that may never end", self()->rank);
    free(*done);
    *done = NULL;
    return true;
}

void ftmr_net_progress(MPI_Comm comm) { (void)comm; }

/* ---- Collectives */

static void hand_result(void *member)
{
    const process *to = member;
    net.endpoints[to->rank].has_result = true;
    wake(to->main);
}

/* Finds the members that have not taken part. False while any of them still may. One that has died
 * in the collective may count as having taken part. */
static bool find_absent(const communicator *comm, rank_set *absent)
{
    if (!comm->entered.count || comm->entered.count + net.dead.count < comm->size)
        return false;
    EACH_MEMBER (rank, comm)
        if (!has_rank(&comm->entered, *rank) && !(world.has_ulfm && has_rank(&net.dead, *rank)))
            return false;
    EACH_MEMBER (rank, comm)
        if (has_rank(&net.dead, *rank) && (!has_rank(&comm->entered, *rank) || one_in(2)))
            add_rank(absent, *rank);
    return true;
}

/* It takes as long as a message up a binary tree, and down again. */
static void try_to_complete(communicator *comm)
{
    rank_set absent = {0};
    if (!find_absent(comm, &absent))
        return;
    const MPI_Comm made = comm->kind == AGREE ? MPI_COMM_NULL : new_comm();
    int flags = -1;
    bool all_knew = true;
    EACH_MEMBER (rank, comm) {
        if (comm->kind == DUPLICATE || (comm->kind == SHRINK && !has_rank(&absent, *rank)))
            add_member(made, *rank);
        for (size_t i = 0; !has_rank(&absent, *rank) && i < MOST_RANKS / 64; i++)
            all_knew &= !(absent.words[i] & ~comm->acknowledged[*rank].words[i]);
        flags &= has_rank(&absent, *rank) ? -1 : net.endpoints[*rank].flags;
    }
    EACH_MEMBER (rank, comm) {
        endpoint *at = &net.endpoints[*rank];
        if (has_rank(&net.dead, *rank))
            continue;
        at->flags = flags;
        at->made = made;
        at->succeeded =
            comm->kind == AGREE ? all_knew : comm->kind == SHRINK || !absent.count || one_in(2);
        for (int other = 0; world.has_ulfm && absent.count && other < world.ranks; other++)
            if (has_rank(&absent, other))
                add_rank(&world.processes[*rank].known_dead, other);
        double delay = latency() * 2 * ftmr_log2_up((size_t)comm->size) +
                       (all_knew ? 0 : world.notice_seconds);
        if (world.has_late_links && net.dead.count &&
            one_in(2)) /* The others are long in the next one by then. */
            delay += 8 * world.notice_seconds;
        after(delay, hand_result, &world.processes[*rank]);
    }
    comm->entered = (rank_set){0};
}

static const endpoint *take_part(MPI_Comm number, collective kind, int flags)
{
    spend(1e-6);
    communicator *comm = net.comms[number];
    endpoint *own = &net.endpoints[self()->rank];
    if (comm->entered.count > net.dead.count && comm->kind != kind)
        fail("rank %d is in another collective call than the others", self()->rank);
    comm->kind = kind;
    add_rank(&comm->entered, self()->rank);
    own->flags = flags;
    own->has_result = false;
    try_to_complete(comm);
    maybe_strike_in_collective(self());
    while (!own->has_result)
        suspend(0);
    return own;
}

bool ftmr_comm_duplicate(MPI_Comm comm, MPI_Comm *duplicate)
{
    const endpoint *own = comm == MPI_COMM_SELF ? NULL : take_part(comm, DUPLICATE, 0);
    *duplicate = own ? own->made : add_member(new_comm(), self()->rank);
    return !own || own->succeeded;
}

bool ftmr_comm_agree(MPI_Comm comm, int *flags)
{
    const endpoint *own = take_part(comm, AGREE, *flags);
    *flags = own->flags;
    return own->succeeded;
}

bool ftmr_comm_shrink(MPI_Comm comm, MPI_Comm *survivors)
{
    *survivors = take_part(comm, SHRINK, 0)->made;
    return true;
}

/* ---- Deaths. A rank that has left counts as dead too. */

typedef struct {
    process *to;
    int dead_rank;
} notice;

static void give_notice(void *what)
{
    const notice *news = what;
    add_rank(&news->to->known_dead, news->dead_rank);
    bring_news(news->to);
    free(what);
}

void disconnect(const process *gone)
{
    add_rank(&net.dead, gone->rank);
    if (!world.has_ulfm ||
        (gone->has_exited && world.ranks > 64)) /* Thousands would each tell all. */
        return;
    for (int rank = 0; rank < world.ranks; rank++) {
        if (has_rank(&net.dead, rank))
            continue;
        notice *news = sim_allocate(sizeof *news);
        *news = (notice){&world.processes[rank], gone->rank};
        after(world.notice_seconds * (double)(1 + below(64)) / 16, give_notice, news);
    }
    for (int comm = 0, count = net.comm_count; comm < count; comm++)
        try_to_complete(net.comms[comm]);
}

void ftmr_comm_find_dead(MPI_Comm comm, int *known, void (*add)(void *context, int rank),
                         void *context)
{
    process *own = self();
    rank_set dead = {0};
    if (own->known_dead.count <= *known)
        return;
    EACH_MEMBER (rank, net.comms[comm])
        if (has_rank(&own->known_dead, *rank))
            add_rank(&dead, *rank);
    if (dead.count <= *known)
        return;
    EACH_MEMBER (rank, net.comms[comm])
        if (has_rank(&dead, *rank))
            add(context, rank_in(comm, &world.processes[*rank]));
    net.comms[comm]->acknowledged[own->rank] = dead;
    *known = dead.count;
    note_recovery(own);
}

/* ---- The rest of the platform */

bool ftmr_ulfm_is_on(void) { return world.has_ulfm; }
bool ftmr_may_start_threads(void) { return world.has_threads; }
void ftmr_host_name(char *name) { sprintf(name, "node%d", self()->host); }
int ftmr_comm_rank(MPI_Comm comm) { return rank_in(comm, self()); }
int ftmr_comm_size(MPI_Comm comm) { return net.comms[comm]->size; }
int ftmr_comm_first_world_rank(MPI_Comm comm) { return member_of(comm, 0)->rank; }
void ftmr_comm_free(MPI_Comm *comm) { *comm = MPI_COMM_NULL; }
void ftmr_comm_abort_on_errors(MPI_Comm comm) { (void)comm; }
MPI_Errhandler ftmr_comm_return_errors(MPI_Comm comm) { return comm; }
void ftmr_comm_restore_errors(MPI_Comm comm, MPI_Errhandler former) { assert(comm == former); }
void ftmr_at_finalize(void (*call)(void)) { self()->state.at_finalize = call; }
void ftmr_start_mpi(void) {}
