/* Acting on what other ranks send, and waiting for it. */
#ifndef FTMR_ROUND_INBOX_H
#define FTMR_ROUND_INBOX_H

#include "members.h"
#include "vote.h"

FTMR_FN void ftmr_send_fence(ftmr_job *job, int rank)
{
    ftmr_frame frame = ftmr_frame_of(FTMR_FRAME_FENCE, 0, 0, 0);
    frame.first =
        job->signature; /* A peer in another stage must stop waiting for this rank's tasks. */
    job->peers[rank].fence_sent = true;
    job->open_fences += !job->peers[rank].fence_heard;
    ftmr_send(job, rank, frame, ftmr_cstr(""));
}

FTMR_FN void ftmr_receive_fence(ftmr_job *job, int rank, const ftmr_piece *piece)
{
    ftmr_spread_add(&job->hears.signature, piece->frame.first);
    job->peers[rank].fence_heard = true;
    if (job->peers[rank].fence_sent)
        job->open_fences--;
    else if (job->meets_fences)
        ftmr_send_fence(job, rank);
}

FTMR_FN void ftmr_receive_sayings(ftmr_job *job, const ftmr_piece *piece)
{
    ftmr_sayings_merge(&job->status, &job->hears, ftmr_contents(piece));
    job->steps_heard |= piece->frame.task;
}

FTMR_FN void ftmr_receive_task_news(ftmr_job *job, int rank, const ftmr_piece *piece)
{
    ftmr_schedule *schedule = &job->schedule;
    if (piece->frame.first != job->signature || !schedule->stage) {
        ftmr_spread_add(&job->hears.signature, piece->frame.first);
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
    if (kind == FTMR_FRAME_SAYINGS)
        ftmr_receive_sayings(job, piece);
    else if (kind == FTMR_FRAME_FENCE)
        ftmr_receive_fence(job, rank, piece);
    else if (kind == FTMR_FRAME_LAST)
        peer->last_heard = true;
    else if (kind == FTMR_FRAME_CLAIM || kind == FTMR_FRAME_REPORT)
        ftmr_receive_task_news(job, rank, piece);
    else if (kind == FTMR_FRAME_PARTITION)
        ftmr_receive_partition(job, peer, piece);
    else if (kind == FTMR_FRAME_TO_SAVE)
        ftmr_receive_offer(job, peer, piece);
    else if (kind == FTMR_FRAME_ALL_TO_SAVE)
        ftmr_receive_all_offered(job, rank);
    else if (kind == FTMR_FRAME_ACCOUNT)
        ftmr_receive_account(job, rank, ftmr_contents(piece));
    ftmr_unpin(&job->store, piece);
    ftmr_release_all(&job->store, &peer->pending);
    peer->pending_damaged = false;
}

FTMR_FN bool ftmr_read_inbox(ftmr_job *job)
{
    bool any = false;
    int rank;
    for (ftmr_piece *piece; (piece = ftmr_wire_next(&job->wire, &rank)); any = true) {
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
    return ftmr_read_inbox(job) || moved;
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

#endif
