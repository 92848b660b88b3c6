/* Results: the totals, tallies and bytes that tasks give back. They commit with their task and are
 * added up in the order of tasks, so a task that runs twice counts once. */
#ifndef FTMR_JOB_RESULT_H
#define FTMR_JOB_RESULT_H

#include "describe.h"

#define FTMR_HOW_TO_DISCARD "set FTMR_RESUME=discard to start again"

#define FTMR_MOST_RESULT_BYTES FTMR_GIB
enum { FTMR_MOST_TOTALS = 1 << 24 };

#define FTMR_EXTEND_WITH_ZEROS(status, list, wanted) \
    while ((list).count < (wanted))                  \
    FTMR_PUSH(status, list, 0)

FTMR_FN void ftmr_result_clear(ftmr_result *result)
{
    result->tallies.count = result->totals.count = result->bytes.count = 0;
}

FTMR_FN void ftmr_result_free(ftmr_result *result)
{
    FTMR_LIST_FREE(result->tallies);
    FTMR_LIST_FREE(result->totals);
    FTMR_LIST_FREE(result->bytes);
}

FTMR_FN void ftmr_result_pack(ftmr_status *status, const ftmr_result *result, ftmr_bytes *packed)
{
    ftmr_pack_bytes(status, packed, result->bytes.at, result->bytes.count);
    ftmr_pack_bytes(status, packed, result->tallies.at, result->tallies.count * sizeof(uint64_t));
    ftmr_pack_bytes(status, packed, result->totals.at, result->totals.count * sizeof(double));
}

/* Takes a packed result off `packed`, and adds it to `sum`. */
FTMR_FN void ftmr_result_add(ftmr_status *status, ftmr_result *sum, ftmr_str *packed)
{
    ftmr_str bytes = ftmr_unpack_bytes(packed);
    ftmr_str tallies = ftmr_unpack_bytes(packed);
    ftmr_str totals = ftmr_unpack_bytes(packed);
    ftmr_bytes_add(status, &sum->bytes, bytes.data, bytes.size);
    FTMR_EXTEND_WITH_ZEROS(status, sum->tallies, tallies.size / 8);
    FTMR_EXTEND_WITH_ZEROS(status, sum->totals, totals.size / 8);
    for (size_t i = 0; i < tallies.size / 8; i++)
        sum->tallies.at[i] += ftmr_load_u64(tallies.data + 8 * i);
    for (size_t i = 0; i < totals.size / 8; i++) {
        double total;
        memcpy(&total, totals.data + 8 * i, sizeof total);
        sum->totals.at[i] += total;
    }
}

/* The bytes in the result of one task of an unfinished stage, as an object. */
FTMR_FN void ftmr_task_bytes(const ftmr_stage *stage, uint32_t task, void *object, size_t size)
{
    ftmr_str packed = ftmr_view(&stage->results[task]);
    ftmr_unpack_into(&packed, object, size);
}

FTMR_FN void ftmr_learn(ftmr_stage *stage, uint32_t task, ftmr_digest digest, ftmr_str result)
{
    ftmr_status *status = stage->lineage->status;
    FTMR_ASSERT(task < stage->all_tasks);
    ftmr_bits_add(status, &stage->known, task);
    stage->digests[task] = digest;
    if (!stage->results)
        return;
    stage->results[task].count = 0;
    if ((stage->result_bytes += result.size) > FTMR_MOST_RESULT_BYTES) {
        ftmr_end_with(
            status, FTMR_FAILED,
            "the tasks of %s gather or total more than the limit of 1 GiB, which every rank "
            "would have to hold; leave it in a dataset",
            stage->call.name);
        return;
    }
    if (result.size > 3) /* Three zeros are the empty result. */
        ftmr_bytes_add(status, &stage->results[task], result.data, result.size);
}

FTMR_FN void ftmr_forget_task_results(ftmr_stage *stage)
{
    for (uint32_t task = 0; stage->results && task < stage->all_tasks; task++)
        free(stage->results[task].at);
    free(stage->results);
    stage->results = NULL;
}

FTMR_FN ftmr_mark ftmr_mark_of(const ftmr_stage *stage, uint32_t task)
{
    ftmr_mark none = FTMR_ZERO;
    return task < stage->marks.count ? stage->marks.at[task] : none;
}

FTMR_FN void ftmr_learn_mark(ftmr_stage *stage, uint32_t task, ftmr_mark mark)
{
    ftmr_mark none = FTMR_ZERO;
    if (!mark.records || task >= stage->tasks)
        return;
    while (stage->marks.count <= task)
        FTMR_PUSH(stage->lineage->status, stage->marks, none);
    stage->marks.at[task] = mark;
}

/* A task has not given what it gave before. That only shows a checkpoint to be another run's, as
 * long as the driver has been told nothing of the stage. */
FTMR_FN void ftmr_note_changed_result(ftmr_stage *stage, uint32_t task)
{
    ftmr_description where = ftmr_describe_task(stage, task);
    stage->refuted = stage->on_trial;
    if (!stage->on_trial)
        ftmr_end_with(
            stage->lineage->status, FTMR_FAILED,
            "%s gave another result when it ran again: its callback is not deterministic, or "
            "something that it reads has changed%s",
            where.text, stage->lineage->is_resumed ? "; " FTMR_HOW_TO_DISCARD : "");
}

/* Once every task is known. */
FTMR_FN void ftmr_conclude(ftmr_stage *stage)
{
    FTMR_ASSERT(!stage->finished && ftmr_bits_count(&stage->known) == stage->all_tasks);
    for (uint32_t task = 0; task < stage->tasks; task++) {
        ftmr_str packed = ftmr_view(&stage->results[task]);
        ftmr_result_add(stage->lineage->status, &stage->result, &packed);
    }
    FTMR_EACH_OUTPUT (dataset, stage)
        for (uint32_t partition = 0; partition < stage->lineage->partitions; partition++) {
            uint64_t records;
            ftmr_task_bytes(stage, ftmr_grouping_task(dataset, partition), &records,
                            sizeof records);
            dataset->records += records;
        }
    if (stage->call.conclude)
        stage->call.conclude(stage);
    ftmr_forget_task_results(stage);
    stage->finished = true;
}

#endif
