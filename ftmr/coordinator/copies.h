/* Sending copies of partitions, and keeping those that the backend wants in another rank's memory.
 */
#ifndef FTMR_COORDINATOR_COPIES_H
#define FTMR_COORDINATOR_COPIES_H

#include "../store/copy.h"
#include "coordinator.h"

/* The one way in which a copy travels, wherever it is from and whatever it is for. */
FTMR_FN void ftmr_send_copy(ftmr_transport *transport, const ftmr_pieces *copy, int rank)
{
    FTMR_EACH (piece, *copy)
        ftmr_transport_send(transport, rank, *piece);
}

FTMR_FN void ftmr_send_partition(ftmr_coordinator *co, const ftmr_dataset *dataset, uint32_t index,
                                 const ftmr_bits *known, bool to_save, int rank)
{
    ftmr_pieces copy = FTMR_ZERO;
    ftmr_copy_partition(co->store, dataset, index, known, to_save, &copy);
    ftmr_send_copy(&co->transport, &copy, rank);
    ftmr_release_all(&co->store->pager, &copy);
}

FTMR_FN void ftmr_receive_copy(ftmr_coordinator *co, ftmr_delivery delivery)
{
    ftmr_copy_summary summary = ftmr_unpack_copy_summary(delivery.message);
    ftmr_dataset *dataset =
        delivery.is_intact ? ftmr_take_copy(co->store, delivery.data, delivery.message) : NULL;
    if (dataset && !summary.to_save && !ftmr_own_index(&co->members, summary.partition))
        dataset->copied_epoch = 0;
}

/* Whether partitions have a holder that only keeps a copy. */
FTMR_FN bool ftmr_has_standbys(const ftmr_coordinator *co)
{
    return co->members.plan.copies > co->settings->replicas;
}

FTMR_FN ftmr_candidate ftmr_candidate_of(const ftmr_stage *stage, bool is_run, size_t bytes,
                                         double work_seconds)
{
    ftmr_candidate data = {is_run, ftmr_reads_partitions(stage),
                           false,  ftmr_is_from_arrays(stage),
                           bytes,  work_seconds};
    return data;
}

/* ---- Deferring. What a stage makes is often dropped after the next one, as a loop's messages are.
 * So until then its inputs are kept, and the backend may do without a copy. */

FTMR_FN void ftmr_set_deferred(ftmr_dataset *dataset, bool defers)
{
    if (dataset->defers_copy == defers)
        return;
    dataset->defers_copy = defers;
    FTMR_EACH_INPUT (member, dataset->stage) {
        FTMR_ASSERT(defers || (*member)->dependants);
        (*member)->dependants += defers ? 1 : UINT32_MAX;
    }
}

/* Before a stage runs. Never two in a row, so that a death costs at most two stages. */
FTMR_FN void ftmr_defer_copies(const ftmr_coordinator *co, const ftmr_stage *stage)
{
    bool defers = ftmr_has_standbys(co) && ftmr_reads_partitions(stage);
    FTMR_EACH_INPUT (member, stage)
        defers &= !(*member)->defers_copy;
    FTMR_EACH_OUTPUT (dataset, stage)
        ftmr_set_deferred(dataset, defers);
}

FTMR_FN bool ftmr_may_still_defer(const ftmr_dataset *dataset)
{
    const ftmr_stage *stage = dataset->stage;
    bool may = dataset->defers_copy && stage->lineage->stages.count <= stage->id + 2;
    FTMR_EACH_INPUT (member, stage)
        may &= (*member)->holds != 0;
    return may;
}

/* After a clean round, in which all that could wait no longer were copied. */
FTMR_FN void ftmr_end_deferring(const ftmr_store *store)
{
    FTMR_EACH (dataset, store->resident)
        if (!ftmr_may_still_defer(*dataset))
            ftmr_set_deferred(*dataset, false);
}

/* ---- Copying to standbys */

FTMR_FN void ftmr_copy_runs(ftmr_coordinator *co, ftmr_dataset *dataset)
{
    const ftmr_members *members = &co->members;
    const ftmr_stage *stage = dataset->stage;
    /* What came from files grows dearer to lose with all that is made from it. */
    ftmr_candidate data = ftmr_candidate_of(stage, true, 0,
                                            stage->finished && ftmr_reads_partitions(stage)
                                                ? stage->seconds
                                                : ftmr_seconds() - stage->started);
    data.inputs_are_kept = ftmr_may_still_defer(dataset);
    FTMR_EACH (index, members->held) {
        if (ftmr_own_index(members, *index))
            continue;
        if (ftmr_is_complete(dataset, &dataset->partitions[*index]))
            ftmr_fold(co->store, dataset, *index); /* A rank that has taken over may hold blocks. */
        data.bytes += ftmr_total_bytes(&dataset->partitions[*index].run);
    }
    if (!co->backend->copies(data))
        return;
    FTMR_EACH (index, members->held) {
        ftmr_partition *partition = &dataset->partitions[*index];
        int standby = ftmr_holders(&members->plan, *index)[co->settings->replicas];
        if (!ftmr_own_index(members, *index) && partition->folded && standby != FTMR_NOBODY &&
            partition->copied_to != standby + 1) {
            ftmr_send_partition(co, dataset, *index, NULL, false, standby);
            partition->copied_to = standby + 1;
        }
    }
    dataset->copied_epoch = members->epoch;
}

FTMR_FN void ftmr_make_copies(ftmr_coordinator *co)
{
    if (!ftmr_has_standbys(co) || co->members.plan.ring.count == 1)
        return;
    FTMR_EACH (dataset, co->store->resident)
        if (!co->status->code && (*dataset)->holds && (*dataset)->copied_epoch != co->members.epoch)
            ftmr_copy_runs(co, *dataset);
}

#endif
