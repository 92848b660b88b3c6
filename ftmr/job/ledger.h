/* A stage's ledger: what its tasks have given. A task that runs twice counts once, and must give
 * the same again.
 *
 * Every rank keeps it, so it has a bounded number of entries, each the sum of neighbouring tasks.
 * Their outcomes join up a binary tree, wherever they happen to meet. */
#ifndef FTMR_JOB_LEDGER_H
#define FTMR_JOB_LEDGER_H

#include "describe.h"

#define FTMR_HOW_TO_DISCARD "set FTMR_RESUME=discard to start again"
#define FTMR_MOST_RESULT_BYTES FTMR_GIB

/* ---- Entries. Those of the follow-ups come after those of the callback's tasks. */

FTMR_FN uint32_t ftmr_callback_entries(const ftmr_stage *stage)
{
    return ftmr_runs_in(stage->tasks, stage->entry_shift);
}

FTMR_FN uint32_t ftmr_entry_of(const ftmr_stage *stage, uint32_t task)
{
    return task < stage->tasks
               ? task >> stage->entry_shift
               : ftmr_callback_entries(stage) + ((task - stage->tasks) >> stage->follow_up_shift);
}

FTMR_FN ftmr_range ftmr_tasks_in_entry(const ftmr_stage *stage, uint32_t entry)
{
    const uint32_t callbacks = ftmr_callback_entries(stage);
    const bool follows = entry >= callbacks;
    const uint32_t shift = follows ? stage->follow_up_shift : stage->entry_shift;
    ftmr_range tasks;
    tasks.first = follows ? stage->tasks + ((entry - callbacks) << shift) : entry << shift;
    tasks.end =
        (uint32_t)ftmr_min(tasks.first + (1U << shift), follows ? stage->all_tasks : stage->tasks);
    return tasks;
}

/* Adds the tasks that have an outcome. */
FTMR_FN void ftmr_list_known(const ftmr_stage *stage, ftmr_bits *known)
{
    ftmr_status *status = stage->lineage->status;
    FTMR_EACH_BIT (entry, &stage->known) {
        ftmr_range tasks = ftmr_tasks_in_entry(stage, entry);
        ftmr_bits_add_range(status, known, tasks.first, tasks.end);
    }
    FTMR_EACH (fragment, stage->fragments)
        ftmr_bits_add_range(status, known, fragment->first, fragment->first + fragment->count);
}

/* A task has not given what it gave before. That only shows a checkpoint to be another run's, as
 * long as the driver has been told nothing of the stage. */
FTMR_FN void ftmr_note_changed_result(ftmr_stage *stage, uint32_t task, uint32_t count)
{
    ftmr_description where = ftmr_describe_task(stage, task);
    stage->refuted = stage->on_trial;
    if (!stage->on_trial)
        ftmr_end_with(
            stage->lineage->status, FTMR_FAILED,
            "%s%s gave another result when it ran again: its callback is not deterministic, or "
            "something that it reads has changed%s",
            where.text, count > 1 ? ", or one soon after it," : "",
            stage->lineage->is_resumed ? "; " FTMR_HOW_TO_DISCARD : "");
}

/* ---- Outcomes */

FTMR_FN void ftmr_outcomes_free(ftmr_outcomes *outcomes)
{
    FTMR_EACH (outcome, *outcomes)
        free(outcome->result.at);
    FTMR_LIST_FREE(*outcomes);
}

FTMR_FN ftmr_outcome ftmr_copy_outcome(ftmr_status *status, const ftmr_outcome *outcome)
{
    ftmr_outcome copy = {outcome->first, outcome->count, outcome->digest, FTMR_ZERO};
    ftmr_bytes_add(status, &copy.result, outcome->result.at, outcome->result.count);
    return copy;
}

FTMR_FN void ftmr_pack_outcome(ftmr_status *status, const ftmr_outcome *outcome, ftmr_bytes *packed)
{
    ftmr_bytes_add(status, packed, outcome, offsetof(ftmr_outcome, result));
    /* Three zeros are the empty result. */
    ftmr_pack_bytes(status, packed, outcome->result.at,
                    outcome->result.count > 3 ? outcome->result.count : 0);
}

FTMR_FN void ftmr_pack_outcomes(ftmr_status *status, const ftmr_outcomes *outcomes,
                                ftmr_bytes *packed)
{
    FTMR_EACH (outcome, *outcomes)
        ftmr_pack_outcome(status, outcome, packed);
}

FTMR_FN ftmr_outcome ftmr_unpack_outcome(ftmr_status *status, ftmr_str *packed)
{
    ftmr_outcome outcome = FTMR_ZERO;
    ftmr_str head = ftmr_take(packed, ftmr_min(packed->size, offsetof(ftmr_outcome, result)));
    ftmr_str result = ftmr_unpack_bytes(packed);
    memcpy(&outcome, head.data, head.size);
    ftmr_bytes_add(status, &outcome.result, result.data, result.size);
    return outcome;
}

/* Whether two are the halves of one node of the tree, within an entry. */
FTMR_FN bool ftmr_are_siblings(const ftmr_stage *stage, const ftmr_outcome *left,
                               const ftmr_outcome *right)
{
    const bool follows = left->first >= stage->tasks;
    const uint32_t end = follows ? stage->all_tasks : stage->tasks, size = 2 * left->count;
    return right->first == left->first + left->count && right->first < end &&
           size <= 1U << (follows ? stage->follow_up_shift : stage->entry_shift) &&
           !((left->first - (follows ? stage->tasks : 0)) % size) &&
           right->count == ftmr_min(left->count, end - right->first);
}

FTMR_FN void ftmr_join_outcomes(ftmr_status *status, ftmr_outcome *left, ftmr_outcome *right)
{
    ftmr_result sum = FTMR_ZERO;
    left->count += right->count;
    left->digest.low += right->digest.low;
    left->digest.high += right->digest.high;
    if (right->result.count) {
        ftmr_result_add(status, &sum, ftmr_view(&left->result));
        ftmr_result_add(status, &sum, ftmr_view(&right->result));
        left->result.count = 0;
        ftmr_result_pack(status, &sum, &left->result);
        ftmr_result_free(&sum);
    }
    free(right->result.at);
}

/* Takes over an outcome that starts no earlier than the last, and is no larger if it starts there.
 */
FTMR_FN void ftmr_append_outcome(ftmr_stage *stage, ftmr_outcomes *outcomes, ftmr_outcome added)
{
    ftmr_outcome *last = outcomes->count ? &outcomes->at[outcomes->count - 1] : NULL;
    if (!added.count || added.first + added.count > stage->all_tasks ||
        (last && added.first < last->first + last->count)) {
        if (last && added.first == last->first && added.count == last->count &&
            !ftmr_digest_equal(added.digest, last->digest))
            ftmr_note_changed_result(stage, added.first, added.count);
        free(added.result.at);
        return;
    }
    FTMR_PUSH(stage->lineage->status, *outcomes, added);
    for (last = &outcomes->at[outcomes->count - 1];
         last > outcomes->at && ftmr_are_siblings(stage, last - 1, last); last--, outcomes->count--)
        ftmr_join_outcomes(stage->lineage->status, last - 1, last);
}

/* Adds packed outcomes, which are in order. Nodes of a tree are nested or apart, so it does not
 * matter how often, or within which others, one comes. */
FTMR_FN void ftmr_merge_outcomes(ftmr_stage *stage, ftmr_outcomes *outcomes, ftmr_str packed)
{
    const ftmr_outcomes former = *outcomes;
    size_t next = 0;
    if (!packed.size)
        return;
    memset(outcomes, 0, sizeof *outcomes);
    while (packed.size) {
        ftmr_outcome added = ftmr_unpack_outcome(stage->lineage->status, &packed);
        while (next < former.count &&
               (former.at[next].first != added.first ? former.at[next].first < added.first
                                                     : former.at[next].count >= added.count))
            ftmr_append_outcome(stage, outcomes, former.at[next++]);
        ftmr_append_outcome(stage, outcomes, added);
    }
    while (next < former.count)
        ftmr_append_outcome(stage, outcomes, former.at[next++]);
    free(former.at);
}

/* ---- Learning */

FTMR_FN void ftmr_learn_entry(ftmr_stage *stage, uint32_t entry, ftmr_digest digest,
                              ftmr_str result)
{
    ftmr_status *status = stage->lineage->status;
    const ftmr_range tasks = ftmr_tasks_in_entry(stage, entry);
    FTMR_ASSERT(entry < stage->entries);
    if (ftmr_bits_has(&stage->known, entry)) {
        if (!ftmr_digest_equal(digest, stage->digests[entry]))
            ftmr_note_changed_result(stage, tasks.first, tasks.end - tasks.first);
        return;
    }
    ftmr_bits_add(status, &stage->known, entry);
    stage->digests[entry] = digest;
    if (!stage->results)
        return;
    stage->results[entry].count = 0;
    if ((stage->result_bytes += result.size) > FTMR_MOST_RESULT_BYTES)
        ftmr_end_with(
            status, FTMR_FAILED,
            "the tasks of %s gather or total more than the limit of 1 GiB, which every rank "
            "would have to hold; leave it in a dataset",
            stage->call.name);
    else
        ftmr_bytes_add(status, &stage->results[entry], result.data, result.size);
}

/* Moves the fragments that are whole to their entries. With `finally`, drops those of entries that
 * are known: too few of their tasks have run again for them to be compared. */
FTMR_FN void ftmr_enter_fragments(ftmr_stage *stage, bool finally)
{
    size_t kept = 0;
    FTMR_EACH (fragment, stage->fragments) {
        uint32_t entry = ftmr_entry_of(stage, fragment->first);
        ftmr_range tasks = ftmr_tasks_in_entry(stage, entry);
        bool is_whole = fragment->count == tasks.end - tasks.first;
        if (is_whole)
            ftmr_learn_entry(stage, entry, fragment->digest, ftmr_view(&fragment->result));
        if (is_whole || (finally && ftmr_bits_has(&stage->known, entry)))
            free(fragment->result.at);
        else
            stage->fragments.at[kept++] = *fragment;
    }
    if (!(stage->fragments.count = kept))
        FTMR_LIST_FREE(stage->fragments);
}

FTMR_FN void ftmr_learn(ftmr_stage *stage, ftmr_str outcomes)
{
    ftmr_merge_outcomes(stage, &stage->fragments, outcomes);
    ftmr_enter_fragments(stage, false);
}

FTMR_FN void ftmr_forget_task_results(ftmr_stage *stage)
{
    for (uint32_t entry = 0; stage->results && entry < stage->entries; entry++)
        free(stage->results[entry].at);
    free(stage->results);
    stage->results = NULL;
    ftmr_outcomes_free(&stage->fragments);
    FTMR_EACH (outcome, stage->own_outcomes)
        FTMR_LIST_FREE(outcome->result);
}

/* The bytes in the result of one entry of an unfinished stage, as an object. */
FTMR_FN void ftmr_entry_bytes(const ftmr_stage *stage, uint32_t entry, void *object, size_t size)
{
    ftmr_str packed = ftmr_view(&stage->results[entry]);
    ftmr_unpack_into(&packed, object, size);
}

FTMR_FN bool ftmr_starts_entry(const ftmr_stage *stage, uint32_t task)
{
    return task < stage->tasks && !(task % (1U << stage->entry_shift));
}

FTMR_FN ftmr_mark ftmr_mark_of(const ftmr_stage *stage, uint32_t task)
{
    ftmr_mark none = FTMR_ZERO;
    return ftmr_starts_entry(stage, task) && task >> stage->entry_shift < stage->marks.count
               ? stage->marks.at[task >> stage->entry_shift]
               : none;
}

FTMR_FN void ftmr_learn_mark(ftmr_stage *stage, uint32_t entry, ftmr_mark mark)
{
    ftmr_mark none = FTMR_ZERO;
    if (!mark.records || entry >= ftmr_callback_entries(stage))
        return;
    while (stage->marks.count <= entry)
        FTMR_PUSH(stage->lineage->status, stage->marks, none);
    if (!stage->marks.at[entry].records)
        stage->marks.at[entry] = mark;
}

/* Once every entry is known. A follow-up tallies its partition's records in its side's slot, and
 * their bytes in a later one.
 */
FTMR_FN void ftmr_conclude(ftmr_stage *stage)
{
    ftmr_status *status = stage->lineage->status;
    ftmr_result grouped = FTMR_ZERO;
    ftmr_tree tree = FTMR_ZERO;
    FTMR_ASSERT(!stage->finished && ftmr_bits_count(&stage->known) == stage->entries);
    for (uint32_t entry = 0; entry < stage->entries; entry++) {
        ftmr_result_add(status, entry < ftmr_callback_entries(stage) ? &stage->result : &grouped,
                        ftmr_view(&stage->results[entry]));
        if (!stage->lineage->layout.is_version_1) /* That adds from left to right. */
            ftmr_add_leaf(status, &tree, entry, &stage->result.totals);
    }
    ftmr_sum_tree(status, &tree, &stage->result.totals);
    FTMR_EACH_OUTPUT (dataset, stage) {
        dataset->size.records = ftmr_amount_in(&grouped.tallies, dataset->id % FTMR_SIDES);
        if (!stage->lineage->layout.is_version_1)
            dataset->size.bytes =
                ftmr_amount_in(&grouped.tallies, FTMR_SIDES + dataset->id % FTMR_SIDES);
    }
    free(tree.at);
    ftmr_result_free(&grouped);
    if (stage->call.conclude)
        stage->call.conclude(stage);
    ftmr_forget_task_results(stage);
    stage->finished = true;
}

#endif
