/* Acting on what other ranks send. */
#ifndef FTMR_COORDINATOR_INBOX_H
#define FTMR_COORDINATOR_INBOX_H

#include "saving.h"

/* One from a rank that has gone another way is never committed, and the next wave will tell. */
FTMR_FN void ftmr_receive_block(ftmr_coordinator *co, ftmr_delivery delivery)
{
    const ftmr_stage *stage = co->schedule.stage;
    if (!stage || delivery.message->frame.task >= stage->tasks)
        return;
    if (co->members.execution == FTMR_RUN_ONCE)
        FTMR_PUSH(co->status, co->store->arrivals, ftmr_share(delivery.message));
    else
        ftmr_hold_block(&co->votes, stage, delivery.rank, delivery.message, delivery.is_intact);
}

FTMR_FN void ftmr_receive_copy(ftmr_coordinator *co, ftmr_delivery delivery)
{
    if (delivery.is_intact)
        ftmr_take_copy(co->store, delivery.enclosed, delivery.message);
    else
        co->lacks_input |= co->schedule.stage && delivery.message->frame.kind == FTMR_FRAME_COPY;
}

FTMR_FN void ftmr_receive_backup(ftmr_coordinator *co, ftmr_delivery delivery)
{
    const ftmr_backup backup = ftmr_unpack_backup(delivery.message);
    ftmr_dataset *dataset = ftmr_dataset_by_id(co->lineage, backup.dataset);
    if (dataset && dataset->signature == backup.signature && delivery.is_intact)
        ftmr_log_blocks(co->store, dataset, backup.task, delivery.enclosed, backup.partitions,
                        true);
}

FTMR_FN void ftmr_receive_gift(ftmr_coordinator *co, ftmr_gift gift)
{
    FTMR_ASSERT(ftmr_bits_has(&co->schedule.open, (uint32_t)gift.task));
    FTMR_PUSH(co->status, co->schedule.queue, (uint32_t)gift.task);
    co->metrics->own.stolen_tasks++;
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
    if (kind == FTMR_FRAME_RECORDS)
        ftmr_receive_block(co, delivery);
    else if (kind == FTMR_FRAME_GIFT)
        ftmr_receive_gift(co, ftmr_unpack_gift(delivery.message));
    else if (kind == FTMR_FRAME_BACKUP)
        ftmr_receive_backup(co, delivery);
    else if (kind == FTMR_FRAME_COPY || kind == FTMR_FRAME_COPY_TO_SAVE)
        ftmr_receive_copy(co, delivery);
    else if (kind == FTMR_FRAME_ALL_OFFERED)
        ftmr_receive_all_offered(co, delivery.rank);
    else
        ftmr_receive_metrics(co, delivery.rank, ftmr_unpack_rank_metrics(delivery.message));
}

#endif
