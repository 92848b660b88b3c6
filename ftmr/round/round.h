/* Rounds. Ranks work and send as they please, and then end the round in three steps:
 *
 *   1. Fences. A link that carried anything gets a fence, which the peer meets with its own.
 *   2. Sayings spread to ranks 1, 2, 4, ... places on. Whoever has them all knows that every rank
 *      is past its fences, so that nothing is in flight.
 *   3. They agree whether anyone died. Sayings count only in a clean round, where none did.
 *
 * So a round in which little was sent costs each rank a logarithmic number of messages. A rank that
 * learns of a death leaves steps 1 and 2, and empties all its links instead. */
#ifndef FTMR_ROUND_ROUND_H
#define FTMR_ROUND_ROUND_H

#include "../net/agree.h"
#include "inbox.h"

FTMR_FN void ftmr_pass_on_sayings(ftmr_job *job, int rank, uint32_t step)
{
    ftmr_bytes packed = FTMR_ZERO;
    ftmr_sayings_pack(&job->status, &job->hears, &packed);
    if (!ftmr_send(job, rank, ftmr_frame_of(FTMR_FRAME_SAYINGS, 0, step, 0), ftmr_view(&packed)))
        ftmr_die(job->status.message);
    free(packed.at);
}

/* Adds this rank's sayings to what it has heard. The first to give up raises the alarm, since the
 * others may be waiting for its tasks. */
FTMR_FN void ftmr_have_say(ftmr_job *job)
{
    ftmr_status *status = &job->status;
    ftmr_sayings *says = &job->says;
    ftmr_bytes packed = FTMR_ZERO;
    bool alarmed = job->halted || job->hears.code || job->hears.flags & FTMR_SAYS_CUT_SHORT;
    ftmr_say_checkpoints(job);
    says->flags |= job->was_signalled ? FTMR_SAYS_SIGNALLED : 0;
    for (int rank = 0; ftmr_votes(job) && rank < job->wire.ranks; rank++)
        if (job->peers[rank].strikes >= FTMR_MOST_STRIKES)
            ftmr_bits_add(status, &says->distrusted, (uint32_t)rank);
    ftmr_spread_add(&says->signature, job->signature);
    says->callers[0].signature = job->signature;
    says->callers[0].rank = job->wire.rank;
    snprintf(says->callers[0].name, sizeof says->callers[0].name, "%s", job->call);
    ftmr_say_status(says, job->wire.rank, status->code, status->message);
    bool gives_up = says->code || says->flags & FTMR_SAYS_CUT_SHORT;
    if (says->code)
        says->bits.count = 0;
    ftmr_sayings_pack(status, says, &packed);
    ftmr_sayings_merge(status, &job->hears, ftmr_view(&packed));
    if (gives_up && !alarmed && !ftmr_knows_of_death(&job->wire))
        ftmr_broadcast(job, ftmr_frame_of(FTMR_FRAME_SAYINGS, 0, 0, 0), ftmr_view(&packed));
    free(packed.at);
    ftmr_sayings_clear(says);
}

/* Waits for the fences, for the steps up to `steps`, and with `flush` for all sends. False if a
 * death came first. */
FTMR_FN bool ftmr_await(ftmr_job *job, uint32_t steps, bool flush)
{
    for (double quiet_since = ftmr_seconds(); !ftmr_knows_of_death(&job->wire);) {
        bool moved = ftmr_exchange(job);
        if (!job->open_fences && (job->steps_heard & steps) == steps &&
            !(flush && job->wire.unsent_bytes))
            return true;
        ftmr_idle(job, moved, &quiet_since);
    }
    return false;
}

/* Steps 1 and 2. False if a death came first; `*has_spoken` then says whether any sayings left. */
FTMR_FN bool ftmr_hear_from_all(ftmr_job *job, bool *has_spoken)
{
    uint32_t living = ftmr_bits_count(&job->live), partner = (uint32_t)job->wire.rank, step = 1;
    job->meets_fences = true;
    for (int rank = 0; rank < job->wire.ranks; rank++)
        if (job->wire.links[rank].used || job->peers[rank].fence_heard)
            ftmr_send_fence(job, rank);
    for (uint32_t distance = 0; step < living && ftmr_await(job, step - 1, false); step *= 2) {
        for (; distance < step; distance++)
            partner = ftmr_bits_next_around(&job->live, partner + 1);
        ftmr_pass_on_sayings(job, (int)partner, step);
    }
    *has_spoken = step > 1;
    return ftmr_await(job, step - 1, true);
}

/* After a death: takes in all that the survivors have sent, unless they are silent for too long. */
FTMR_FN void ftmr_empty_links(ftmr_job *job, double most_quiet_seconds)
{
    double quiet_since = ftmr_seconds();
    if (job->meets_fences)
        ftmr_broadcast(job, ftmr_frame_of(FTMR_FRAME_LAST, 0, 0, 0), ftmr_cstr(""));
    job->meets_fences = false; /* Nothing may follow the last frame. */
    for (int rank = 0; rank < job->wire.ranks || job->wire.unsent_bytes;) {
        if (rank < job->wire.ranks &&
            (job->peers[rank].last_heard || ftmr_is_dead(&job->wire, rank)))
            rank++;
        else if (ftmr_seconds() - quiet_since < most_quiet_seconds)
            ftmr_idle(job, ftmr_exchange(job), &quiet_since);
        else
            return;
    }
}

/* Open MPI can hang if ranks die during an agreement, so after a death all should come to it
 * together. But once this rank has spoken, another may have heard everything and be there already.
 * So the wait is bounded, and the links are emptied for certain afterwards. */
FTMR_FN bool ftmr_close_round(ftmr_job *job, ftmr_bits *survivors)
{
    bool has_spoken, heard_all = ftmr_hear_from_all(job, &has_spoken);
    if (!heard_all)
        ftmr_empty_links(job, has_spoken ? 0.05 : 10);
    ftmr_pass_point(job, FTMR_AT_AGREE);
    bool clean = ftmr_wire_agree(&job->wire, heard_all, survivors);
    if (!clean)
        ftmr_empty_links(job, DBL_MAX);
    return clean;
}

/* What was heard becomes what is agreed; but only a clean round's may be acted on. */
FTMR_FN void ftmr_turn_round(ftmr_job *job)
{
    ftmr_sayings heard = job->hears;
    job->hears = job->agreed;
    job->agreed = heard;
    ftmr_sayings_clear(&job->hears);
    if (!ftmr_are_alike(heard.signature))
        ftmr_say_parted(&job->agreed);
    ftmr_wire_turn(&job->wire);
    job->meets_fences = false;
    job->open_fences = job->steps_heard = 0;
    for (int rank = 0; rank < job->wire.ranks; rank++) {
        ftmr_peer *peer = &job->peers[rank];
        peer->fence_sent = peer->fence_heard = peer->last_heard = peer->pending_damaged = false;
        if (peer->pending.count)
            ftmr_release_all(&job->store, &peer->pending);
    }
}

/* An error that came after this rank's say outranks an agreed stop, and is said in the next round.
 */
FTMR_FN void ftmr_halt(ftmr_job *job)
{
    job->halted = job->agreed.code;
    job->was_signalled |= (job->agreed.flags & FTMR_SAYS_SIGNALLED) != 0;
    if (job->halted == FTMR_STOPPED && job->status.code == FTMR_FAILED)
        return;
    job->status.code = job->agreed.code;
    memcpy(job->status.message, job->agreed.message, sizeof job->status.message);
}

/* Returns whether the round was clean. If not, the plan has changed, and the caller starts over. */
FTMR_FN bool ftmr_end_round(ftmr_job *job)
{
    double started = ftmr_seconds();
    ftmr_bits survivors = FTMR_ZERO;
    ftmr_bits_merge(&job->status, &survivors, ftmr_view(&job->live));
    ftmr_pulse_set(&ftmr_process.pulse.state, FTMR_PULSE_WAITING);
    ftmr_have_say(job);
    bool clean = ftmr_close_round(job, &survivors);
    ftmr_commit_offers(job, true);
    ftmr_pulse_set(&ftmr_process.pulse.state, FTMR_PULSE_BUSY);
    ftmr_book(job, FTMR_IN_WAIT, started, 0);
    ftmr_turn_round(job);
    if (!clean) {
        ftmr_mourn(job, &survivors);
    } else if (job->agreed.code) {
        ftmr_halt(job);
    } else {
        ftmr_heed_checkpoints(job);
    }
    if (clean && job->agreed.flags & FTMR_SAYS_LOST) {
        ftmr_lose_data(job);
        clean = false;
    }
    free(survivors.at);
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
        ftmr_bits_merge(&job->status, &job->says.bits, ftmr_view(&answer));
    } while (!ftmr_end_round(job));
    free(answer.at);
    return !job->halted;
}

#endif
