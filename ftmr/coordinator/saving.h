/* Taking checkpoints together. Each owner offers what it has not saved yet to its aggregator, which
 * writes it: that is the rank itself, or the first of its domain or job. */
#ifndef FTMR_COORDINATOR_SAVING_H
#define FTMR_COORDINATOR_SAVING_H

#include "../checkpoint/recheck.h"
#include "../checkpoint/save.h"
#include "copies.h"

/* Whenever the plan has changed. */
FTMR_FN void ftmr_choose_aggregator(ftmr_saving *saving, const ftmr_members *members,
                                    uint64_t scope)
{
    const ftmr_plan *plan = &members->plan;
    const uint32_t *domains = plan->domains, own = domains[members->rank];
    saving->aggregator = members->rank;
    saving->group_ranks = 1;
    saving->group_partitions = 0;
    FTMR_EACH (partition, members->held)
        saving->group_partitions += !ftmr_own_index(members, *partition);
    if (scope == FTMR_SCOPE_RANK)
        return;
    saving->group_ranks = saving->group_partitions = 0;
    FTMR_EACH_BIT (rank, &members->live)
        if (scope == FTMR_SCOPE_JOB || domains[rank] == own)
            saving->aggregator = saving->group_ranks++ ? saving->aggregator : (int)rank;
    for (uint32_t partition = 0; partition < plan->partitions; partition++)
        saving->group_partitions +=
            scope == FTMR_SCOPE_JOB || domains[ftmr_owner_of(plan, partition)] == own;
}

/* ---- The aggregator's part */

/* Writes what has been offered: once all of the group have offered, or else if `anyway`. */
FTMR_FN void ftmr_commit_offers(ftmr_coordinator *co, bool anyway)
{
    ftmr_saving *saving = &co->saving;
    bool all = saving->offers == saving->group_ranks;
    if (!saving->offers || !(all || anyway) || co->status->code == FTMR_FAILED)
        return;
    saving->offered.count = saving->offers = 0;
    ftmr_write_checkpoint(co->checkpoints, co->store, saving->group_partitions,
                          all && !saving->is_partial ? (uint32_t)co->lineage->stages.count : 0,
                          co->members.rank == (int)ftmr_bits_next(&co->members.live, 0));
    ftmr_pass_point(co->injector, FTMR_AT_CHECKPOINT);
}

FTMR_FN void ftmr_receive_all_offered(ftmr_coordinator *co, int rank)
{
    FTMR_ASSERT(co->saving.aggregator == co->members.rank);
    if (!co->saving.offers)
        co->saving.first_offered = ftmr_seconds();
    co->saving.offers += !ftmr_bits_has(&co->saving.offered, (uint32_t)rank);
    ftmr_bits_add(co->status, &co->saving.offered, (uint32_t)rank);
    ftmr_commit_offers(co, false);
}

/* A rank with no news makes no offer, so the others' must not wait for that. */
FTMR_FN void ftmr_commit_old_offers(ftmr_coordinator *co, double now)
{
    if (now - co->saving.first_offered > co->checkpoints->interval_seconds + 1)
        ftmr_commit_offers(co, true);
}

/* ---- Every rank's part */

FTMR_FN void ftmr_offer_dataset(ftmr_coordinator *co, ftmr_dataset *dataset)
{
    FTMR_EACH (index, co->members.held) {
        ftmr_partition *partition = ftmr_partition_of(co->store, dataset, *index);
        bool whole = partition->folded != partition->saved_folded;
        if (ftmr_own_index(&co->members, *index) || ftmr_is_saved(partition))
            continue;
        ftmr_send_partition(co, dataset, partition, whole ? NULL : &partition->saved_tasks, true,
                            co->saving.aggregator);
        ftmr_note_saved(co->status, partition);
    }
}

/* Offers what is new in this rank's partitions of the live datasets. */
FTMR_FN void ftmr_offer_checkpoint(ftmr_coordinator *co, bool with_unfinished)
{
    FTMR_ASSERT(co->checkpoints->enabled && !ftmr_is_replaying(&co->checkpoints->journal));
    ftmr_save_recheck_inputs(co->checkpoints);
    FTMR_EACH (dataset, co->lineage->live) {
        const ftmr_stage *stage = (*dataset)->stage;
        /* Until all of the caller's arrays are in, their signature does not tell them from others.
         */
        if ((*dataset)->holds && (*dataset)->is_resident &&
            (stage->finished || (with_unfinished && !ftmr_is_from_arrays(stage))) &&
            co->backend->saves(
                ftmr_candidate_of(co, stage, (*dataset)->held_bytes, stage->seconds)))
            ftmr_offer_dataset(co, *dataset);
    }
    ftmr_send(&co->transport, co->saving.aggregator,
              ftmr_pack_notice(&co->store->pager, FTMR_FRAME_ALL_OFFERED));
    co->checkpoints->last_seconds = ftmr_seconds();
    co->checkpoints->records = 0;
    co->saving.has_news = false;
}

/* Only in a stage that has lasted a whole interval, since its blocks may be many times the size of
 * what it will leave. */
FTMR_FN bool ftmr_should_save_in_stage(const ftmr_coordinator *co, double now)
{
    return co->saving.has_news && ftmr_save_is_due(co->checkpoints, now) &&
           !co->checkpoints->in_flight && !ftmr_is_ending(co) &&
           ftmr_has_run_long(co->checkpoints, (now - co->schedule.started) / 2, false);
}

FTMR_FN void ftmr_heed_writes(ftmr_coordinator *co)
{
    ftmr_collect_batches(co->checkpoints);
    if (!co->checkpoints->write_failed)
        return;
    co->checkpoints->write_failed = false;
    co->saving.has_news |= co->saving.retries++ < FTMR_MOST_SAVE_RETRIES;
    co->round.own.flags |= FTMR_ROUND_SAVE_FAILED;
    ftmr_forget_saves(co->store);
}

/* ---- At the end of a round */

FTMR_FN void ftmr_tell_of_checkpoints(ftmr_coordinator *co)
{
    ftmr_round_status *own = &co->round.own;
    ftmr_heed_writes(co);
    if (co->saving.saved_in_stage || ftmr_save_is_due(co->checkpoints, ftmr_seconds()))
        own->flags |= FTMR_ROUND_SAVE_DUE;
    if (co->checkpoints->in_flight)
        own->flags |= FTMR_ROUND_SAVING;
    if (co->saving.aggregator == co->members.rank)
        ftmr_spread_add(&own->durable, co->checkpoints->durable_stage);
}

/* Between stages all ranks save together, or their checkpoints would never add up to one. */
FTMR_FN void ftmr_heed_checkpoints(ftmr_coordinator *co)
{
    ftmr_saving *saving = &co->saving;
    const ftmr_round_status *agreed = &co->round.agreed.status;
    saving->due = (agreed->flags & FTMR_ROUND_SAVE_DUE) && !(agreed->flags & FTMR_ROUND_SAVING);
    if (agreed->flags & FTMR_ROUND_SAVE_FAILED)
        ftmr_forget_saves(co->store);
    if (!co->is_closing && ftmr_are_alike(agreed->durable) &&
        agreed->durable.most > saving->swept_stage) {
        saving->swept_stage = (uint32_t)agreed->durable.most;
        if (ftmr_leads(&co->members))
            ftmr_remove_old_files(co->checkpoints, saving->swept_stage);
    }
}

#endif
