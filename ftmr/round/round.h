/* Rounds. Ranks work and send as they please; then each tells all others that it is done and what
 * it has to say; then they agree whether anyone died. Only a clean round changes shared state. */
#ifndef FTMR_ROUND_ROUND_H
#define FTMR_ROUND_ROUND_H

#include "../checkpoint/save.h"
#include "../job/account.h"
#include "members.h"
#include "vote.h"

#define FTMR_DIVERGED                                                                           \
    "the ranks did not make the same ftmr call with the same parameters; the driver must take " \
    "the "                                                                                      \
    "same path on every rank"

/* ---- Hearing */

/* An error outranks a stop, and a lower rank's a higher one's. */
FTMR_FN void ftmr_hear_status(ftmr_sayings *hears, int rank, int code, const char *message)
{
    bool stop = code == FTMR_STOPPED, heard_stop = hears->code == FTMR_STOPPED;
    if (!code || (hears->code && (stop != heard_stop ? stop : rank >= hears->code_rank)))
        return;
    hears->code = code;
    hears->code_rank = rank;
    snprintf(hears->message, sizeof hears->message, "%s", message);
}

FTMR_FN void ftmr_receive_end(ftmr_job *job, int rank, const ftmr_piece *piece)
{
    ftmr_sayings *hears = &job->hears;
    ftmr_str packed = ftmr_contents(piece);
    job->peers[rank].ended = true;
    if (piece->frame.first != job->signature)
        ftmr_hear_status(hears, job->wire.ranks, FTMR_FAILED, FTMR_DIVERGED);
    int code = (int)ftmr_unpack_number(&packed);
    ftmr_hear_status(hears, rank, code, ftmr_unpack_text(&packed));
    hears->flags |= ftmr_unpack_number(&packed);
    hears->least_durable = (uint32_t)ftmr_min(hears->least_durable, ftmr_unpack_number(&packed));
    hears->most_durable = (uint32_t)ftmr_max(hears->most_durable, ftmr_unpack_number(&packed));
    ftmr_str bits = ftmr_unpack_bytes(&packed);
    ftmr_bits_merge(&job->status, &hears->bits, bits.data, bits.size);
    bits = ftmr_unpack_bytes(&packed);
    ftmr_bits_merge(&job->status, &hears->distrusted, bits.data, bits.size);
}

FTMR_FN void ftmr_receive_account(ftmr_job *job, int rank, ftmr_str packed)
{
    if (!job->accounts)
        job->accounts = FTMR_NEW(&job->status, ftmr_account, job->wire.ranks);
    bool repeated = job->accounts[rank].reported;
    ftmr_unpack_into(&packed, &job->accounts[rank], sizeof(ftmr_account));
    for (ftmr_span span; !repeated && packed.size >= sizeof span;) {
        memcpy(&span, ftmr_take(&packed, sizeof span).data, sizeof span);
        FTMR_PUSH(&job->status, job->spans, span);
    }
}

FTMR_FN void ftmr_receive_task_news(ftmr_job *job, int rank, const ftmr_piece *piece)
{
    ftmr_schedule *schedule = &job->schedule;
    if (piece->frame.first != job->signature || !schedule->stage) {
        ftmr_hear_status(&job->hears, job->wire.ranks, FTMR_FAILED, FTMR_DIVERGED);
    } else if (piece->frame.kind == FTMR_FRAME_REPORT) {
        ftmr_receive_report(job, rank, piece);
    } else {
        ftmr_assignment *assignment = &schedule->assignments.at[piece->frame.task];
        if (!assignment->claimed || rank == assignment->runner ||
            (assignment->claimant != assignment->runner && rank < assignment->claimant))
            assignment->claimant = rank;
        assignment->claimed = true;
        job->peers[rank].running = piece->frame.task + 1;
        job->peers[rank].running_since = ftmr_seconds();
    }
}

/* Under a quorum, data is checked whenever it changes hands. */
FTMR_FN bool ftmr_arrived_intact(ftmr_job *job, ftmr_piece *piece)
{
    const ftmr_frame *frame = &piece->frame;
    if (!ftmr_votes(job) || (!frame->checksum.low && !frame->checksum.high) ||
        !ftmr_pin(&job->store, piece))
        return true;
    bool intact = ftmr_digest_equal(frame->checksum, ftmr_checksum(frame, ftmr_payload(piece)));
    ftmr_unpin(&job->store, piece);
    return intact;
}

FTMR_FN void ftmr_receive(ftmr_job *job, int rank, ftmr_piece *piece)
{
    ftmr_peer *peer = &job->peers[rank];
    uint32_t kind = piece->frame.kind;
    if (kind != FTMR_FRAME_ALL_TO_SAVE) /* Which comes at every interval, in a hung job too. */
        ftmr_pulse_raise(&ftmr_process.pulse.activity);
    if (kind == FTMR_FRAME_RECORDS || kind == FTMR_FRAME_GROUPS) {
        if (!peer->pending_damaged && rank != job->wire.rank &&
            (peer->pending_damaged = !ftmr_arrived_intact(job, piece)))
            ftmr_say("data from rank %d on %s was damaged when it reached rank %d", rank,
                     peer->host, job->wire.rank);
        if (job->status.code == FTMR_FAILED)
            peer->pending_damaged = true;
        else
            FTMR_PUSH(&job->status, peer->pending, ftmr_share(piece));
        return;
    }
    if (!ftmr_pin(&job->store, piece))
        ftmr_die(job->status.message);
    if (kind == FTMR_FRAME_END)
        ftmr_receive_end(job, rank, piece);
    else if (kind == FTMR_FRAME_CLAIM || kind == FTMR_FRAME_REPORT)
        ftmr_receive_task_news(job, rank, piece);
    else if (kind == FTMR_FRAME_PARTITION)
        ftmr_receive_partition(job, peer, piece);
    else if (kind == FTMR_FRAME_TO_SAVE)
        ftmr_receive_offer(job, peer, piece);
    else if (kind == FTMR_FRAME_ALL_TO_SAVE)
        ftmr_receive_all_offered(job, rank);
    else if (kind == FTMR_FRAME_HELLO)
        ftmr_receive_hello(job, rank, ftmr_contents(piece));
    else if (kind == FTMR_FRAME_ACCOUNT)
        ftmr_receive_account(job, rank, ftmr_contents(piece));
    ftmr_unpin(&job->store, piece);
    ftmr_release_all(&job->store, &peer->pending);
    peer->pending_damaged = false;
}

FTMR_FN bool ftmr_read_inbox(ftmr_job *job, int rank)
{
    bool any = false;
    ftmr_queue *inbox = &job->wire.links[rank].inbox;
    for (ftmr_piece *piece; !job->peers[rank].ended && (piece = ftmr_next_piece(inbox));
         any = true) {
        ftmr_receive(job, rank, piece);
        ftmr_release(&job->store, piece);
    }
    return any;
}

/* Moves messages along, and acts on those that have come. Returns whether anything happened. */
FTMR_FN bool ftmr_exchange(ftmr_job *job)
{
    uint64_t state = __atomic_load_n(&ftmr_process.pulse.state, __ATOMIC_RELAXED);
    ftmr_pulse_set(&ftmr_process.pulse.state,
                   FTMR_PULSE_WAITING); /* MPI can block on a dead link. */
    bool moved = ftmr_wire_pump(&job->wire);
    ftmr_pulse_set(&ftmr_process.pulse.state, state);
    FTMR_EACH_BIT (rank, &job->live)
        moved |= ftmr_read_inbox(job, (int)rank);
    return moved;
}

/* Spins while an answer is likely to be near, and then leaves the processor to ranks that work. */
FTMR_FN void ftmr_idle(ftmr_job *job, bool moved, double *quiet_since)
{
    double now = ftmr_seconds();
    ftmr_pulse_set(&ftmr_process.pulse.state, FTMR_PULSE_WAITING);
    ftmr_beat_without_thread(job, now);
    if (moved)
        *quiet_since = now;
    else if (now - *quiet_since > 2e-3)
        ftmr_sleep(now - *quiet_since > 0.1 ? 1e-3 : 5e-5);
    else if (now - *quiet_since > 2e-5)
        sched_yield();
}

/* ---- Ending a round */

FTMR_FN void ftmr_say_end(ftmr_job *job)
{
    ftmr_status *status = &job->status;
    ftmr_sayings *says = &job->says;
    ftmr_bytes packed = FTMR_ZERO;
    ftmr_say_checkpoints(job);
    FTMR_EACH_BIT (rank, &job->live)
        if (job->peers[rank].strikes >= FTMR_MOST_STRIKES)
            ftmr_bits_add(status, &says->distrusted, rank);
    for (int tries = 0; tries < 2; tries++) { /* If memory runs out, say that instead. */
        int code = status->code;
        packed.count = 0;
        ftmr_pack_number(status, &packed, (uint64_t)code);
        ftmr_pack_text(status, &packed, code ? status->message : "");
        ftmr_pack_number(status, &packed, says->flags);
        ftmr_pack_number(status, &packed, says->least_durable);
        ftmr_pack_number(status, &packed, says->most_durable);
        ftmr_pack_bytes(status, &packed, says->bits.at, code ? 0 : says->bits.count);
        ftmr_pack_bytes(status, &packed, says->distrusted.at, says->distrusted.count);
        ftmr_frame frame = ftmr_frame_of(FTMR_FRAME_END, 0, 0, 0);
        frame.first = job->signature;
        if (ftmr_broadcast(job, frame, ftmr_view(&packed)))
            break;
    }
    free(packed.at);
    says->flags = says->bits.count = says->distrusted.count = 0;
}

/* Returns whether all ranks have ended; those that have not are dead. */
FTMR_FN bool ftmr_await_ends(ftmr_job *job)
{
    double quiet_since = ftmr_seconds();
    for (;;) {
        bool moved = ftmr_exchange(job), all = true, awaited = job->wire.unsent_bytes != 0;
        FTMR_EACH_BIT (rank, &job->live) {
            all &= job->peers[rank].ended;
            awaited |= !job->peers[rank].ended && !ftmr_is_dead(&job->wire, (int)rank);
        }
        if (!awaited)
            return all;
        ftmr_idle(job, moved, &quiet_since);
    }
}

/* What was heard becomes what is agreed; but only a clean round's may be acted on. */
FTMR_FN void ftmr_turn_sayings(ftmr_job *job)
{
    ftmr_sayings *hears = &job->hears;
    ftmr_bits bits = job->agreed.bits, distrusted = job->agreed.distrusted;
    job->agreed = *hears;
    hears->bits = bits;
    hears->distrusted = distrusted;
    hears->flags = hears->bits.count = hears->distrusted.count = hears->most_durable = 0;
    hears->least_durable = UINT32_MAX;
    hears->code = 0;
    for (int rank = 0; rank < job->wire.ranks; rank++) {
        ftmr_peer *peer = &job->peers[rank];
        peer->ended = peer->pending_damaged = false;
        ftmr_release_all(&job->store, &peer->pending);
    }
}

/* Returns whether the round was clean. If not, the plan has changed, and the caller starts over. */
FTMR_FN bool ftmr_end_round(ftmr_job *job)
{
    double started = ftmr_seconds();
    ftmr_pulse_set(&ftmr_process.pulse.state, FTMR_PULSE_WAITING);
    ftmr_say_end(job);
    bool all = ftmr_await_ends(job);
    ftmr_commit_offers(job, true);
    ftmr_pass_point(job, FTMR_AT_AGREE);
    ftmr_bits was_live = FTMR_ZERO;
    ftmr_bits_merge(&job->status, &was_live, job->live.at, job->live.count);
    bool clean = ftmr_wire_agree(&job->wire, all, &job->live);
    ftmr_pulse_set(&ftmr_process.pulse.state, FTMR_PULSE_BUSY);
    ftmr_book(job, FTMR_IN_WAIT, started, 0);
    ftmr_turn_sayings(job);
    if (!clean) {
        ftmr_mourn(job, &was_live);
        if (job->settings.scope !=
            FTMR_SCOPE_RANK) /* A scribe may have died with what it was offered. */
            ftmr_forget_saves(job);
    } else if (job->agreed.code) {
        job->halted = job->status.code = job->agreed.code;
        memcpy(job->status.message, job->agreed.message, sizeof job->status.message);
    } else {
        ftmr_heed_checkpoints(job);
    }
    if (clean && job->agreed.flags & FTMR_SAYS_LOST) {
        ftmr_lose_data(job);
        clean = false;
    }
    free(was_live.at);
    return clean;
}

/* Brings all ranks to one view of errors and deaths. Returns whether the job goes on. */
FTMR_FN bool ftmr_synchronise(ftmr_job *job)
{
    while (!ftmr_end_round(job))
        continue;
    return !job->halted;
}

typedef void (*ftmr_question)(ftmr_job *job, const void *context, ftmr_bytes *answer);

/* One rank answers for all; if it dies, another answers. The answer is in `job->agreed.bits` until
 * the next round. Returns whether the job goes on. */
FTMR_FN bool ftmr_ask_leader(ftmr_job *job, ftmr_question question, const void *context)
{
    ftmr_bytes answer = FTMR_ZERO;
    bool answered = false;
    do {
        if (ftmr_leads(job) && !answered)
            question(job, context, &answer);
        answered |= ftmr_leads(job);
        ftmr_bits_merge(&job->status, &job->says.bits, answer.at, answer.count);
    } while (!ftmr_end_round(job));
    free(answer.at);
    return !job->halted;
}

#endif
