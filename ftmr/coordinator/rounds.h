/* Ending a round: what this rank has to tell, and what follows from what all have told. */
#ifndef FTMR_COORDINATOR_ROUNDS_H
#define FTMR_COORDINATOR_ROUNDS_H

#include "inbox.h"
#include "replan.h"
#include "waves.h"

FTMR_FN void ftmr_tell_own_status(ftmr_coordinator *co)
{
    ftmr_round_status *own = &co->round.own;
    ftmr_tell_of_checkpoints(co);
    own->flags |= co->was_signalled ? (uint64_t)FTMR_ROUND_SIGNALLED : 0;
    own->flags |= co->injector->loses_data ? (uint64_t)(FTMR_ROUND_CUT_SHORT | FTMR_ROUND_LOST) : 0;
    ftmr_list_distrusted(&co->votes, &own->sets[FTMR_DISTRUSTED]);
}

/* Joins waves until one is the round's last, and this rank's relays have left. False if a death
 * came first. */
FTMR_FN bool ftmr_hear_from_all(ftmr_coordinator *co)
{
    ftmr_round *round = &co->round;
    bool is_over = false;
    for (double quiet_since = ftmr_seconds(); !ftmr_knows_of_death(&co->transport);) {
        if (!is_over && round->step == FTMR_BETWEEN_WAVES)
            ftmr_join(co, 0, true);

        bool moved = ftmr_advance_wave(round);
        if (moved) {
            ftmr_commit_wave(co);
            is_over = !(round->latest.status.flags & (FTMR_ROUND_WORKING | FTMR_ROUND_FORWARDED));
        }
        if (is_over && !co->transport.unsent_bytes)
            return true;

        ftmr_idle(round, ftmr_exchange(round) || moved, &quiet_since);
    }
    return false;
}

/* Returns whether the round was clean. If not, the survivors have agreed on the deaths, and have
 * then taken in all that they have sent each other. */
FTMR_FN bool ftmr_close_round(ftmr_coordinator *co)
{
    bool heard_all = ftmr_hear_from_all(co), clean = true;
    ftmr_pass_point(co->injector, FTMR_AT_AGREE);
    for (; !ftmr_transport_agree(&co->transport, heard_all); clean = false) {
        ftmr_restart_waves(&co->round);
        if (co->schedule.stage)
            ftmr_report_again(co);
        heard_all = ftmr_hear_from_all(co);
    }
    ftmr_turn_round(&co->round);
    return clean;
}

/* An error that came after this rank's status outranks an agreed stop, and is told in the next
 * round. */
FTMR_FN void ftmr_halt(ftmr_coordinator *co)
{
    const ftmr_round_status *agreed = &co->round.agreed.status;
    co->halted = agreed->code;
    co->was_signalled |= (agreed->flags & FTMR_ROUND_SIGNALLED) != 0;
    if (co->halted == FTMR_STOPPED && co->status->code == FTMR_FAILED)
        return;
    co->status->code = agreed->code;
    memcpy(co->status->message, agreed->message, sizeof co->status->message);
}

/* Returns whether the round was clean. If not, the plan has changed, and the caller starts over. */
FTMR_FN bool ftmr_end_round(ftmr_coordinator *co)
{
    double started = ftmr_seconds();
    FTMR_HEARTBEAT_SET(state, FTMR_HEARTBEAT_WAITING);
    ftmr_tell_own_status(co);
    bool clean = ftmr_close_round(co);
    ftmr_commit_offers(co, true);
    FTMR_HEARTBEAT_SET(state, FTMR_HEARTBEAT_BUSY);
    ftmr_record_time(co, FTMR_IN_WAIT, started, 0);
    if (!clean)
        ftmr_remove_dead(co);
    else if (co->round.agreed.status.code)
        ftmr_halt(co);
    else
        ftmr_heed_checkpoints(co);
    if (clean && !co->halted && co->round.agreed.status.flags & FTMR_ROUND_LOST) {
        ftmr_lose_data(co);
        clean = false;
    }
    return clean;
}

/* Brings all ranks to one view of errors and deaths. Returns whether the job goes on. */
FTMR_FN bool ftmr_synchronise(ftmr_coordinator *co)
{
    while (!ftmr_end_round(co))
        continue;
    return !co->halted;
}

/* After a stop: every rank saves all it has, and waits until that is durable. */
FTMR_FN void ftmr_save_and_stop(ftmr_coordinator *co)
{
    ftmr_checkpoints *checkpoints = co->checkpoints;
    double started = ftmr_seconds();
    FTMR_ASSERT(co->halted == FTMR_STOPPED);
    if (ftmr_is_replaying(&checkpoints->journal) || !co->lineage->stages.count)
        return;
    checkpoints->error = 0;
    do
        ftmr_offer_checkpoint(co, true);
    while (!ftmr_end_round(co));
    ftmr_await_batches(checkpoints);
    if (checkpoints->error)
        ftmr_end_with(co->status, FTMR_FAILED, "stopped, but cannot write a checkpoint in %s: %s",
                      checkpoints->job_directory.text, strerror(checkpoints->error));
    ftmr_record_time(co, FTMR_IN_CHECKPOINT, started, 0);
    ftmr_synchronise(co);
}

#endif
