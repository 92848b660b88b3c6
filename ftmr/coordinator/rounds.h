/* Ending a round: what this rank has to tell, and what follows from what all have told. */
#ifndef FTMR_COORDINATOR_ROUNDS_H
#define FTMR_COORDINATOR_ROUNDS_H

#include "inbox.h"
#include "replan.h"

FTMR_FN void ftmr_tell_own_status(ftmr_coordinator *co)
{
    ftmr_round_status *own = &co->round.own;
    ftmr_caller caller = {co->lineage->signature, co->members.rank, ""};
    snprintf(caller.name, sizeof caller.name, "%s", co->lineage->call);
    ftmr_tell_of_checkpoints(co);
    own->flags |= co->was_signalled ? FTMR_ROUND_SIGNALLED : 0;
    own->flags |= co->injector->loses_data ? FTMR_ROUND_CUT_SHORT | FTMR_ROUND_LOST : 0;
    ftmr_list_distrusted(&co->votes, &own->distrusted);
    ftmr_share_status(&co->round, caller, co->halted);
}

/* An error that came after this rank's status outranks an agreed stop, and is told in the next
 * round. */
FTMR_FN void ftmr_halt(ftmr_coordinator *co)
{
    const ftmr_round_status *agreed = &co->round.agreed;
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
    ftmr_bits survivors = FTMR_ZERO;
    ftmr_bits_merge(co->status, &survivors, ftmr_view(&co->members.live));
    FTMR_HEARTBEAT_SET(state, FTMR_HEARTBEAT_WAITING);
    ftmr_tell_own_status(co);
    bool clean = ftmr_close_round(&co->round, &survivors);
    ftmr_commit_offers(co, true);
    FTMR_HEARTBEAT_SET(state, FTMR_HEARTBEAT_BUSY);
    ftmr_record_time(co, FTMR_IN_WAIT, started, 0);
    if (!clean)
        ftmr_remove_dead(co, &survivors);
    else if (co->round.agreed.code)
        ftmr_halt(co);
    else
        ftmr_heed_checkpoints(co);
    if (clean && co->round.agreed.flags & FTMR_ROUND_LOST) {
        ftmr_lose_data(co);
        clean = false;
    }
    free(survivors.at);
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
