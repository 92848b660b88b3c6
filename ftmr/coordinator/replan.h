/* Keeping the plan in step with the members: after deaths, when a rank has been outvoted too often,
 * and when some are much slower than others. */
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
    if (!co->is_closing)
        ftmr_require_voters(&co->votes, co->checkpoints->enabled ? FTMR_STOPPED : FTMR_FAILED);
}

FTMR_FN void ftmr_remove_dead(ftmr_coordinator *co, const ftmr_bits *survivors)
{
    ftmr_members *members = &co->members;
    ftmr_recovery *recovery = &co->recovery;
    if (!ftmr_bits_any(&recovery->dead) && recovery->noticed <= 0)
        recovery->noticed = ftmr_seconds();
    FTMR_EACH_BIT (rank, &members->live) {
        if (ftmr_bits_has(survivors, rank))
            continue;
        ftmr_bits_remove(&members->live, rank);
        ftmr_bits_add(co->status, &recovery->dead, rank);
        members->plan.members[rank].speed = 0;
        ftmr_blame_last_task(&co->schedule, (int)rank);
    }
    for (uint32_t partition = 0; partition < members->plan.partitions; partition++)
        if (!ftmr_bits_has(&members->live, (uint32_t)*ftmr_holders(&members->plan, partition)))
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
    FTMR_EACH_BIT (rank, &co->round.agreed.distrusted)
        if (ftmr_dismiss(&co->votes, rank))
            ftmr_replan(co);
}

/* Between stages. */
FTMR_FN void ftmr_rebalance(ftmr_coordinator *co)
{
    if (ftmr_weigh_speeds(&co->members))
        ftmr_replan(co);
}

#endif
