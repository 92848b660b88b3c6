/* Sending copies of partitions, and keeping those that the backend wants in another rank's memory.
 *
 * A dataset that has no copy keeps its inputs, so that what a death costs is the work since the
 * last copy. The backend weighs that against the bytes, at the start of each stage: by then a loop
 * has dropped its messages. */
#ifndef FTMR_COORDINATOR_COPIES_H
#define FTMR_COORDINATOR_COPIES_H

#include "../store/copy.h"
#include "coordinator.h"

/* The one way in which a copy travels, wherever it is from and whatever it is for. */
FTMR_FN void ftmr_send_copy(ftmr_transport *transport, const ftmr_pieces *copy, int rank)
{
    if (copy->count)
        ftmr_send_enclosing(transport, rank, copy->at, copy->count - 1,
                            ftmr_share(copy->at[copy->count - 1]));
}

FTMR_FN void ftmr_send_partition(ftmr_coordinator *co, const ftmr_dataset *dataset,
                                 const ftmr_partition *partition, const ftmr_bits *known,
                                 bool to_save, int rank)
{
    ftmr_pieces copy = FTMR_ZERO;
    ftmr_copy_partition(co->store, dataset, partition, known, to_save, &copy);
    ftmr_send_copy(&co->transport, &copy, rank);
    ftmr_release_all(&co->store->pager, &copy);
}

/* Whether partitions have a holder that only keeps a copy. */
FTMR_FN bool ftmr_has_standbys(const ftmr_coordinator *co)
{
    return co->members.plan.copies > co->members.replicas && co->members.plan.workers > 1;
}

FTMR_FN ftmr_candidate ftmr_candidate_of(const ftmr_coordinator *co, const ftmr_stage *stage,
                                         size_t bytes, double work_seconds)
{
    ftmr_candidate data = {ftmr_reads_partitions(stage),
                           ftmr_is_from_arrays(stage),
                           co->members.plan.workers,
                           bytes,
                           0,
                           work_seconds};
    return data;
}

/* Sends the runs that have changed, or whose standby has. */
FTMR_FN void ftmr_copy_runs(ftmr_coordinator *co, ftmr_dataset *dataset)
{
    FTMR_EACH (index, co->members.held) {
        ftmr_partition *partition = ftmr_find_partition(dataset, *index);
        if (!partition || ftmr_is_known_empty(dataset, *index))
            continue;
        const int standby = ftmr_holders_of(&co->members.plan, *index).at[1];
        if (ftmr_is_complete(dataset, partition)) /* A rank that has taken over may hold blocks. */
            ftmr_fold(co->store, dataset, *index);
        if (partition->folded && partition->copied_to != standby + 1) {
            ftmr_send_partition(co, dataset, partition, NULL, false, standby);
            partition->copied_to = standby + 1;
        }
    }
}

enum { FTMR_ALWAYS_REVIEWED = 32 };

/* Each stage looks at the newest live datasets, and at all so seldom that their number costs
 * nothing. */
FTMR_FN void ftmr_start_review(ftmr_coordinator *co)
{
    ftmr_review *review = &co->review;
    const size_t count = co->lineage->live.count;
    const bool is_due =
        review->epoch != co->members.epoch || ++review->stages >= count / FTMR_ALWAYS_REVIEWED;
    review->first = is_due ? 0 : count - FTMR_ALWAYS_REVIEWED;
    review->stages = is_due ? 0 : review->stages;
    review->epoch = co->members.epoch;
}

FTMR_FN ftmr_datasets ftmr_under_review(const ftmr_coordinator *co)
{
    ftmr_datasets live = co->lineage->live;
    const size_t first =
        co->review.epoch == co->members.epoch ? ftmr_min(co->review.first, live.count) : 0;
    live.at = first ? live.at + first : live.at;
    live.count -= first;
    return live;
}

FTMR_FN void ftmr_make_copies(ftmr_coordinator *co)
{
    const ftmr_datasets live = ftmr_under_review(co);
    FTMR_EACH (each, live) {
        ftmr_dataset *dataset = *each;
        if (!dataset->is_copied || !dataset->holds || dataset->copied_epoch == co->members.epoch ||
            dataset->whole_epoch != co->members.epoch || !ftmr_has_standbys(co) || co->status->code)
            continue;
        ftmr_copy_runs(co, dataset);
        dataset->copied_epoch = co->members.epoch;
    }
}

/* ---- Which datasets */

FTMR_FN void ftmr_keep_inputs(ftmr_dataset *dataset, bool keeps)
{
    if (dataset->keeps_inputs == keeps)
        return;
    dataset->keeps_inputs = keeps;
    FTMR_EACH_INPUT (member, dataset->stage) {
        FTMR_ASSERT(keeps || (*member)->dependants);
        (*member)->dependants += keeps ? 1 : UINT32_MAX;
    }
}

/* Before a stage runs. */
FTMR_FN void ftmr_choose_copies(ftmr_coordinator *co, const ftmr_stage *stage)
{
    ftmr_start_review(co);
    const ftmr_datasets live = ftmr_under_review(co);
    FTMR_EACH (each, live) {
        ftmr_dataset *dataset = *each;
        if (dataset->is_copied || (dataset->holds && !dataset->whole_epoch))
            continue;
        FTMR_EACH_INPUT (member, dataset->stage) {
            double seconds = (*member)->inherited_seconds + (*member)->stage->work_seconds;
            if (!(*member)->holds && !(*member)->is_copied && seconds > dataset->inherited_seconds)
                dataset->inherited_seconds = seconds;
        }
        const double seconds = dataset->inherited_seconds + dataset->stage->work_seconds;
        dataset->is_copied = dataset->holds && ftmr_has_standbys(co) &&
                             co->backend->copies(ftmr_candidate_of(co, dataset->stage,
                                                                   dataset->held_bytes, seconds));
    }
    FTMR_EACH_OUTPUT (dataset, stage)
        ftmr_keep_inputs(dataset, ftmr_has_standbys(co));
}

/* After a clean round, when all copies have arrived. */
FTMR_FN void ftmr_release_inputs(ftmr_coordinator *co)
{
    const ftmr_datasets live = ftmr_under_review(co);
    size_t kept = 0;
    for (size_t i = live.count; i--;) {
        ftmr_dataset *dataset = live.at[i];
        const bool has_copies = dataset->copied_epoch == co->members.epoch;
        const bool is_safe =
            has_copies || (!ftmr_has_standbys(co) && dataset->whole_epoch == co->members.epoch);
        if (has_copies)
            ftmr_drop_logs(&co->store->pager, dataset);
        if (is_safe || (!dataset->holds && !dataset->dependants))
            ftmr_keep_inputs(dataset, false);
    }
    FTMR_EACH (dataset, live)
        if ((*dataset)->holds || (*dataset)->dependants)
            live.at[kept++] = *dataset;
    co->lineage->live.count -= live.count - kept;
}

/* Once a stage has finished. */
FTMR_FN void ftmr_choose_logs_to_retain(const ftmr_coordinator *co, const ftmr_stage *stage)
{
    FTMR_EACH_OUTPUT (dataset, stage)
        if (co->backend->retains &&
            co->backend->retains(
                ftmr_candidate_of(co, stage, ftmr_memory_of_logs(dataset), stage->work_seconds)))
            ftmr_retain_logs(co->store, dataset);
}

#endif
