/* Keeping the plan in step with the members: after deaths, and when a rank has been outvoted too
 * often. */
#ifndef FTMR_COORDINATOR_REPLAN_H
#define FTMR_COORDINATOR_REPLAN_H

#include "../checkpoint/crash_notes.h"
#include "progress_line.h"
#include "saving.h"

FTMR_FN void ftmr_replan(ftmr_coordinator *co)
{
    FTMR_ASSERT(!co->transport.unsent_bytes); /* All that was sent by the old plan has arrived. */
    ftmr_update_plan(&co->members);
    ftmr_choose_aggregator(&co->saving, &co->members, co->settings->scope);
    if (!co->is_closing && co->members.plan.seats.count)
        ftmr_require_voters(&co->votes, co->checkpoints->enabled ? FTMR_STOPPED : FTMR_FAILED);
}

FTMR_FN void ftmr_remove_dead(ftmr_coordinator *co)
{
    ftmr_members *members = &co->members;
    ftmr_recovery *recovery = &co->recovery;
    if (!ftmr_bits_any(&recovery->dead) && recovery->noticed <= 0)
        recovery->noticed = ftmr_seconds();
    FTMR_EACH_BIT (rank, &co->transport.dead)
        if (ftmr_bits_has(&members->live, rank)) {
            ftmr_blame_open_tasks(&co->schedule, (int)rank);
            ftmr_bits_remove(&members->live, rank);
            ftmr_bits_add(co->status, &recovery->dead, rank);
        }
    for (size_t seat = 0; seat < members->plan.seats.count; seat++)
        if (!ftmr_is_fit(members, members->plan.seats.at[seat]))
            FTMR_EACH_IN (partition,
                          ftmr_items_of_seat(&members->plan, seat, members->plan.partitions))
                if (ftmr_is_dead(&co->transport, ftmr_owner_of(&members->plan, partition)))
                    ftmr_bits_add(co->status, &recovery->orphans, partition);
    co->checkpoints->may_hold_work = co->checkpoints->enabled;
    ftmr_replan(co);
    if (co->settings->scope != FTMR_SCOPE_RANK) /* An aggregator may have died with its offers. */
        ftmr_forget_saves(co->store);
    if (ftmr_leads(members) && co->checkpoints->job_directory.text[0])
        ftmr_check_crash_notes(co->checkpoints);
}

/* The fault `lose` is a death that one process can live through: all that it holds is gone. */
FTMR_FN void ftmr_lose_data(ftmr_coordinator *co)
{
    FTMR_EACH (dataset, co->store->resident)
        if (co->injector->loses_data)
            ftmr_clear_dataset(co->store, *dataset);
    if (co->injector->loses_data)
        ftmr_drop_retained_logs(co->store);
    co->injector->loses_data = false;
    co->checkpoints->may_hold_work = co->checkpoints->enabled;
    co->members.epoch++;
}

/* One line for each recovery, when work goes on. */
FTMR_FN void ftmr_announce_recovery(ftmr_coordinator *co)
{
    ftmr_recovery *recovery = &co->recovery;
    if (ftmr_bits_any(&recovery->dead) && ftmr_reports_news(co)) {
        ftmr_description dead = ftmr_describe_ranks(&recovery->dead);
        ftmr_clear_progress(co);
        ftmr_log("%s died; %" PRIu32 " go on after %.0f ms, with %" PRIu32
                 " partitions restored from "
                 "memory, %" PRIu32 " from checkpoints, and %" PRIu32 " tasks to redo",
                 dead.text, ftmr_bits_count(&co->members.live),
                 (ftmr_seconds() - recovery->noticed) * 1e3, recovery->from_memory,
                 recovery->from_disk, recovery->redone);
    }
    co->recovered.from_memory += recovery->from_memory;
    co->recovered.from_disk += recovery->from_disk;
    co->recovered.redone += recovery->redone;
    free(recovery->dead.at);
    free(recovery->orphans.at);
    memset(recovery, 0, sizeof *recovery);
}

/* After a clean round. */
FTMR_FN void ftmr_dismiss_distrusted(ftmr_coordinator *co)
{
    FTMR_EACH_BIT (rank, &co->round.agreed.status.sets[FTMR_DISTRUSTED])
        if (ftmr_dismiss(&co->votes, rank))
            ftmr_replan(co);
}

#endif
