/* Acting on what other ranks send. */
#ifndef FTMR_COORDINATOR_INBOX_H
#define FTMR_COORDINATOR_INBOX_H

#include "saving.h"

/* False for news from a rank that has gone another way, which the round's end will find. */
FTMR_FN bool ftmr_is_of_this_stage(ftmr_coordinator *co, uint64_t signature)
{
    bool is = signature == co->lineage->signature && co->schedule.stage;
    if (!is)
        ftmr_spread_add(&co->round.heard.signature, signature);
    return is;
}

FTMR_FN void ftmr_receive_claim(ftmr_coordinator *co, int rank, ftmr_claim claim)
{
    if (ftmr_is_of_this_stage(co, claim.signature))
        ftmr_note_claim(&co->schedule, rank, (uint32_t)claim.task, ftmr_seconds());
}

/* Takes a task's blocks into those partitions that this round is filling, and that the sender has
 * served. */
FTMR_FN void ftmr_adopt_blocks(ftmr_coordinator *co, const ftmr_stage *stage,
                               const ftmr_ballot *ballot)
{
    FTMR_EACH (block, ballot->blocks) {
        FTMR_ASSERT(ballot->holders >> ftmr_own_index(&co->members, (*block)->frame.partition) & 1);
        co->unfolded_bytes += (*block)->frame.size;
    }
    ftmr_add_blocks(co->store, stage, ballot->task, &ballot->blocks);
    FTMR_EACH_OUTPUT (dataset, stage)
        FTMR_EACH (index, co->members.held)
            if (ftmr_bits_has(&stage->todo, ftmr_grouping_task(dataset, *index)) &&
                ballot->holders >> ftmr_own_index(&co->members, *index) & 1)
                ftmr_bits_add(co->status, &ftmr_partition_of(co->store, dataset, *index)->tasks,
                              ballot->task);
}

FTMR_FN void ftmr_receive_report(ftmr_coordinator *co, ftmr_delivery delivery)
{
    ftmr_report report = ftmr_unpack_report(delivery.message);
    ftmr_stage *stage = co->schedule.stage;
    bool adopted = false;
    if (!ftmr_is_of_this_stage(co, report.signature))
        return;
    co->saving.has_news = true;
    co->saving.retries = 0;
    if (!report.abstains)
        ftmr_cast_ballot(&co->votes, stage, delivery.rank, report, delivery.data,
                         delivery.is_intact);
    for (ftmr_ballot ballot; ftmr_take_accepted(&co->votes, stage, report.task, &ballot);) {
        ftmr_bits_remove(&stage->unconfirmed, report.task);
        if (report.task < stage->tasks)
            ftmr_adopt_blocks(co, stage, &ballot);
        adopted |= report.task >= stage->tasks || !(~ballot.holders % (1U << co->members.active));
        ftmr_release_all(&co->store->pager, &ballot.blocks);
    }
    ftmr_note_report(&co->schedule, delivery.rank, report.task, report.seconds, adopted);
}

/* ---- For the report */

FTMR_FN void ftmr_send_metrics(ftmr_coordinator *co)
{
    const ftmr_metrics *metrics = co->metrics;
    size_t spans = ftmr_leads(&co->members) ? 0 : metrics->spans.count;
    ftmr_rank_metrics own = {metrics->own,
                             ftmr_str_of(metrics->spans.at, spans * sizeof(ftmr_span))};
    own.counters.reported = 1;
    own.counters.sent_bytes = co->transport.sent_bytes;
    own.counters.spilled_bytes = co->store->pager.spilled_bytes;
    ftmr_send(&co->transport, ftmr_leader(&co->members),
              ftmr_pack_rank_metrics(&co->store->pager, own));
}

FTMR_FN void ftmr_receive_metrics(ftmr_coordinator *co, int rank, ftmr_rank_metrics theirs)
{
    ftmr_metrics *metrics = co->metrics;
    if (!metrics->all)
        metrics->all = FTMR_NEW(co->status, ftmr_counters, co->members.ranks);
    for (ftmr_span span; !metrics->all[rank].reported && theirs.spans.size >= sizeof span;) {
        memcpy(&span, ftmr_take(&theirs.spans, sizeof span).data, sizeof span);
        FTMR_PUSH(co->status, metrics->spans, span);
    }
    metrics->all[rank] = theirs.counters;
}

/* ---- The whole */

FTMR_FN void ftmr_deliver(void *context, ftmr_delivery delivery)
{
    ftmr_coordinator *co = (ftmr_coordinator *)context;
    uint32_t kind = delivery.message->frame.kind;
    if (kind == FTMR_FRAME_CLAIM)
        ftmr_receive_claim(co, delivery.rank, ftmr_unpack_claim(delivery.message));
    else if (kind == FTMR_FRAME_REPORT)
        ftmr_receive_report(co, delivery);
    else if (kind == FTMR_FRAME_COPY || kind == FTMR_FRAME_COPY_TO_SAVE)
        ftmr_receive_copy(co, delivery);
    else if (kind == FTMR_FRAME_ALL_OFFERED)
        ftmr_receive_all_offered(co, delivery.rank);
    else
        ftmr_receive_metrics(co, delivery.rank, ftmr_unpack_rank_metrics(delivery.message));
}

#endif
