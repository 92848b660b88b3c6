/* How work is cut. Parts and grains fix the bytes: they follow the size of a stage's own input, and
 * not the number of ranks, up to 16. Partitions and tasks are as fine as the ranks need for their
 * balance. */
#ifndef FTMR_DRIVER_CUT_H
#define FTMR_DRIVER_CUT_H

#include "job.h"

#define FTMR_PART_INPUT_BYTES (8 * FTMR_MIB)
#define FTMR_LEAST_PART_BYTES (64 * FTMR_KIB)
#define FTMR_LEAST_SPLIT_BYTES (64 * FTMR_KIB) /* Below this, files are scanned. */
enum {
    FTMR_LEAST_PARTS = 16,
    FTMR_LEAST_GRAINS = 256,
    FTMR_MOST_LANES = 256,
    FTMR_MOST_TASKS = 1 << 22
};
enum { FTMR_FINE_SHIFT = 3 }; /* A part or a split has at least 2^this grains. */
enum { FTMR_PARTITIONS_PER_RANK = 16, FTMR_SPLITS_PER_RANK = 8, FTMR_NUMBERED_TASKS = 1024 };
enum {
    FTMR_MOST_SOURCE_ENTRIES = 1024,
    FTMR_MOST_DATASET_ENTRIES = 64,
    FTMR_MOST_FOLLOW_UP_ENTRIES = 16
};

/* Sums of reals are combined within a grain only. So where there is more than this to a fine grain,
 * they get coarse ones. */
enum { FTMR_FEW_RECORDS_IN_A_GRAIN = 1024, FTMR_FEW_BYTES_IN_A_GRAIN = 16384 };

/* A task makes a block for each partition that it emits to, and should last this long for each. */
#define FTMR_TASK_SECONDS_PER_BLOCK 1e-5

/* ---- The job */

FTMR_FN uint32_t ftmr_parts_for(uint64_t input_bytes, size_t ranks)
{
    size_t by_size = ftmr_clamp(input_bytes / FTMR_PART_INPUT_BYTES, FTMR_LEAST_PARTS, 1024);
    size_t by_ranks = ranks > FTMR_LEAST_PARTS ? 2 * ranks : 0;
    return 1U << ftmr_log2_up(ftmr_min(ftmr_max(by_size, by_ranks), FTMR_MOST_PARTITIONS));
}

/* The greatest shift up to `most` that leaves at least `wanted` runs. */
FTMR_FN uint32_t ftmr_shift_for(uint64_t count, size_t wanted, uint32_t most)
{
    uint32_t shift = 0;
    while (shift < most && ftmr_runs_in(count, shift + 1) >= wanted)
        shift++;
    return shift;
}

/* Fewer under a small budget, or pieces get so small that their number tells. */
FTMR_FN size_t ftmr_most_lanes(uint32_t combiner_shift)
{
    return FTMR_MOST_LANES >> (combiner_shift > 1);
}

FTMR_FN ftmr_layout ftmr_choose_layout(uint32_t parts, size_t ranks, size_t budget_bytes)
{
    uint32_t part_shift = 0, combiner_shift = 0;
    while ((part_shift < FTMR_FINE_SHIFT || parts << part_shift < FTMR_LEAST_GRAINS) &&
           parts << part_shift <= FTMR_MOST_PARTITIONS / 2)
        part_shift++;
    while (budget_bytes / 2 < FTMR_COMBINER_BYTES >> combiner_shift)
        combiner_shift++;
    const size_t by_parts = ftmr_min(parts, ftmr_most_lanes(combiner_shift));
    const size_t by_ranks = ranks > 2 ? FTMR_PARTITIONS_PER_RANK * ranks : ranks;
    ftmr_layout layout = ftmr_layout_of(
        parts, part_shift, ftmr_shift_for(parts << part_shift, ftmr_max(by_parts, by_ranks), 16));
    layout.least_tasks = (uint32_t)(ranks > 1 ? FTMR_SPLITS_PER_RANK * ranks : 1);
    layout.combiner_shift = combiner_shift;
    return layout;
}

/* At the first stage. A restart takes it from the journal. */
FTMR_FN void ftmr_fix_layout(ftmr_job *job)
{
    ftmr_layout *layout = &job->lineage.layout;
    ftmr_plan *plan = &job->coordinator.members.plan;
    if (layout->parts)
        return;

    const ftmr_head_of_journal saved =
        ftmr_split_journal(ftmr_view(&job->checkpoints.journal.saved)).head;
    const bool is_version_1 = layout->is_version_1;
    const uint32_t parts = job->settings.partitions ? (uint32_t)job->settings.partitions
                                                    : ftmr_parts_for(0, plan->seats.count);
    if (job->checkpoints.journal.to_replay.size && saved.partitions && saved.part_shift <= 16 &&
        saved.partition_shift <= 16 &&
        saved.partitions <= (uint64_t)FTMR_MOST_PARTITIONS >> saved.part_shift) {
        *layout = ftmr_layout_of((uint32_t)saved.partitions, (uint32_t)saved.part_shift,
                                 (uint32_t)saved.partition_shift);
        layout->least_tasks = (uint32_t)saved.least_tasks;
        layout->combiner_shift = (uint32_t)saved.combiner_shift % 8;
    } else {
        *layout = is_version_1
                      ? ftmr_layout_of(parts, 0, 0)
                      : ftmr_choose_layout(parts, plan->seats.count,
                                           job->settings.memory_bytes ? job->settings.memory_bytes
                                                                      : SIZE_MAX);
    }
    layout->is_version_1 = is_version_1;
    layout->has_fixed_parts = is_version_1 || job->settings.partitions;
    plan->partitions = layout->partitions;
    ftmr_replan(&job->coordinator);
}

/* ---- A stage */

FTMR_FN bool ftmr_emits_sums_of_reals(const ftmr_call *call)
{
    return ftmr_rounds(call->outputs[0]) || ftmr_rounds(call->outputs[1]);
}

FTMR_FN bool ftmr_has_fixed_parts(const ftmr_stage *stage)
{
    const ftmr_shape *shape = stage->call.inputs[0]->shape;
    return stage->lineage->layout.has_fixed_parts || (shape && shape->partition);
}

FTMR_FN uint64_t ftmr_input_bytes(const ftmr_call *call)
{
    return call->inputs[0]->size.bytes + (call->inputs[1] ? call->inputs[1]->size.bytes : 0);
}

/* The log of the grains in a share of so many bytes that is worth a task, a lane or a part. */
FTMR_FN uint32_t ftmr_shift_by_size(const ftmr_layout *layout, uint64_t bytes)
{
    return ftmr_shift_for(layout->grains, ftmr_clamp(bytes / FTMR_PART_INPUT_BYTES, 1, 1024),
                          ftmr_log2_up(layout->grains));
}

/* An output is taken to be as large as the input, or as its sample shows. If it turns out larger,
 * its holders split its lanes. */
FTMR_FN uint32_t ftmr_choose_lanes(const ftmr_stage *stage, const ftmr_shape *shape,
                                   uint64_t sampled_bytes)
{
    const ftmr_layout *layout = &stage->lineage->layout;
    const uint32_t shift =
        ftmr_shift_by_size(layout, ftmr_max(ftmr_input_bytes(&stage->call), sampled_bytes));
    return shape->partition || stage->call.group_in_order
               ? layout->partition_shift
               : (uint32_t)ftmr_clamp(shift,
                                      ftmr_shift_for(layout->grains,
                                                     ftmr_most_lanes(layout->combiner_shift),
                                                     layout->partition_shift),
                                      layout->partition_shift);
}

/* What a sample takes depends on its tasks, so those must not on the ranks. */
FTMR_FN uint32_t ftmr_least_tasks(const ftmr_stage *stage)
{
    return stage->call.sample ? (uint32_t)FTMR_LEAST_PARTS : stage->lineage->layout.least_tasks;
}

/* Few enough splits for each to combine well, but more where the parts show many ranks. */
FTMR_FN uint64_t ftmr_split_bytes_for(uint64_t input_bytes, uint32_t parts)
{
    size_t tasks = parts > ftmr_parts_for(input_bytes, 1) ? ftmr_max(parts, 32) : 32;
    size_t bytes = ftmr_clamp(input_bytes / tasks + 1, FTMR_LEAST_SPLIT_BYTES, 64 * FTMR_MIB);
    return ftmr_max(bytes, input_bytes / (FTMR_MOST_TASKS / 64));
}

/* This and the next three return the stage's grains. A small input may be a list of long jobs, so
 * it is cut finely all the same; and more so where most of its span is the gaps between files. */
FTMR_FN uint64_t ftmr_cut_small_files(ftmr_stage *stage)
{
    const ftmr_listing *listing = &stage->call.inputs[0]->listing;
    const ftmr_file *last = &listing->files.at[listing->files.count - 1];
    const uint64_t span = last->start + last->size + 1, tasks = ftmr_least_tasks(stage);
    stage->scans = true;
    stage->grain_bytes = ftmr_max(listing->bytes / 256, span / 4096) + 1;
    const uint64_t grains = (span + stage->grain_bytes - 1) / stage->grain_bytes;
    stage->task_shift = ftmr_shift_for(
        grains, tasks * ftmr_clamp(span / (listing->bytes + 1), 1, tasks > 1 ? 16 : 1),
        ftmr_log2_up(grains));
    stage->split_bytes = stage->grain_bytes << stage->task_shift;
    return grains;
}

FTMR_FN uint64_t ftmr_cut_files(ftmr_stage *stage, uint64_t given_bytes)
{
    const ftmr_layout *layout = &stage->lineage->layout;
    const uint64_t span = stage->call.inputs[0]->listing.span;
    const uint64_t split = given_bytes ? given_bytes : ftmr_split_bytes_for(span, layout->parts);
    const bool counts = stage->call.measures || stage->firsts; /* Then all cut the same grains. */
    const bool is_free = !given_bytes && !layout->is_version_1 && (!stage->call.sample || counts);
    const bool is_fine = is_free && (counts || !ftmr_emits_sums_of_reals(&stage->call) ||
                                     split >> FTMR_FINE_SHIFT <= FTMR_FEW_BYTES_IN_A_GRAIN);
    if (is_free && span && span <= FTMR_LEAST_SPLIT_BYTES)
        return ftmr_cut_small_files(stage);
    stage->grain_bytes = is_fine ? ((split - 1) >> FTMR_FINE_SHIFT) + 1 : split;
    const uint64_t grains = (span + stage->grain_bytes - 1) / stage->grain_bytes;
    const unsigned most =
        ftmr_log2_up(ftmr_max((ftmr_split_bytes_for(span, 1) + 7) / stage->grain_bytes, 1) + 1) - 1;
    stage->task_shift = is_free ? ftmr_shift_for(grains, ftmr_least_tasks(stage), most) : 0;
    stage->split_bytes = stage->grain_bytes << stage->task_shift;
    return grains;
}

FTMR_FN uint64_t ftmr_cut_numbers(ftmr_stage *stage)
{
    const ftmr_layout *layout = &stage->lineage->layout;
    const uint64_t grains =
        ftmr_min(stage->call.inputs[0]->size.records,
                 ftmr_max(FTMR_NUMBERED_TASKS, ftmr_max(4 * layout->parts, layout->grains)));
    if (!layout->is_version_1 && !stage->call.sample)
        stage->task_shift =
            ftmr_shift_for(grains, ftmr_max(FTMR_NUMBERED_TASKS, layout->partitions), 16);
    return grains;
}

/* In a loop, tasks that were too short the last time are joined, down to two for each rank. A
 * restart cuts them as the journal has them. */
FTMR_FN uint32_t ftmr_choose_joining(const ftmr_stage *stage, const ftmr_stage *last,
                                     uint32_t tasks)
{
    const ftmr_job *job = stage->lineage->job;
    const ftmr_members *members = &job->coordinator.members;

    ftmr_str journal = job->checkpoints.journal.to_replay;
    if (journal.size)
        return (uint32_t)ftmr_min(ftmr_take_entry(&journal).joining, ftmr_log2_up(tasks));
    if (!last || last->work_seconds <= 0 || members->replicas > 1 ||
        job->lineage.layout.is_version_1)
        return 0;
    const size_t blocks = ftmr_min(last->most_blocks, job->lineage.layout.partitions);
    const double wanted = (double)blocks * FTMR_TASK_SECONDS_PER_BLOCK + 1e-4;
    return ftmr_shift_for(
        tasks, members->plan.workers * ftmr_max(2, (size_t)(last->work_seconds / wanted)), 16);
}

/* A small output has few parts. But a part's writer is sent all of it, so with many ranks there are
 * enough for none to hear from more than a few times their square root. */
FTMR_FN uint32_t ftmr_shift_for_output(const ftmr_layout *layout, uint64_t bytes)
{
    const size_t least = (size_t)1 << (ftmr_log2_up(2 * layout->parts / FTMR_LEAST_PARTS) / 2);
    return ftmr_shift_for(layout->grains, ftmr_max(bytes / FTMR_LEAST_PART_BYTES, least),
                          ftmr_log2_up(layout->grains));
}

FTMR_FN uint64_t ftmr_cut_datasets(ftmr_stage *stage, const ftmr_stage *last)
{
    const ftmr_layout *layout = &stage->lineage->layout;
    const ftmr_call *call = &stage->call;
    const uint64_t records =
        call->inputs[0]->size.records + (call->inputs[1] ? call->inputs[1]->size.records : 0);
    const uint64_t bytes = ftmr_input_bytes(call);
    const uint32_t most_shift =
        (uint32_t)ftmr_min(layout->partition_shift, ftmr_shift_by_size(layout, bytes));
    /* A task of these has but one grain. */
    const bool is_by_part = call->by_part || call->output_path || call->inputs[0]->shape->partition;
    const bool is_single = is_by_part || call->sample || (call->inputs[1] && !call->groups);
    if (is_by_part || (ftmr_emits_sums_of_reals(call) &&
                       records > (uint64_t)FTMR_FEW_RECORDS_IN_A_GRAIN * layout->grains))
        stage->grain_shift = stage->part_shift;
    if (call->output_path && !ftmr_has_fixed_parts(stage))
        stage->grain_shift =
            (uint32_t)ftmr_max(stage->part_shift, ftmr_shift_for_output(layout, bytes));
    if (!is_single && stage->grain_shift < most_shift)
        stage->task_shift = most_shift - stage->grain_shift;
    if (!is_single)
        stage->task_shift += stage->joining = ftmr_choose_joining(
            stage, last, ftmr_runs_in(layout->grains, stage->grain_shift + stage->task_shift));
    return layout->grains >> stage->grain_shift;
}

/* `last` is the latest stage of the same name, or NULL. */
FTMR_FN void ftmr_cut_tasks(ftmr_stage *stage, const ftmr_stage *last)
{
    ftmr_job *job = stage->lineage->job;
    const ftmr_origin origin = stage->call.inputs[0]->origin;
    const ftmr_layout *layout = &job->lineage.layout;
    stage->firsts = stage->call.makes_pairs ? NULL : stage->call.inputs[0]->firsts.at;
    stage->part_shift =
        ftmr_has_fixed_parts(stage)
            ? layout->part_shift
            : (uint32_t)ftmr_min(
                  layout->part_shift,
                  ftmr_shift_by_size(layout, ftmr_input_bytes(&stage->call) /
                                                 (origin == FTMR_FROM_FILES ? 1 : 2)));
    uint64_t grains = origin == FTMR_FROM_FILES ? ftmr_cut_files(stage, job->settings.split_bytes)
                      : origin == FTMR_FROM_NUMBERS ? ftmr_cut_numbers(stage)
                      : origin == FTMR_FROM_MEMORY  ? (uint64_t)job->coordinator.members.ranks
                                                    : ftmr_cut_datasets(stage, last);
    if (grains > FTMR_MOST_TASKS) {
        ftmr_end_with(&job->status, FTMR_FAILED,
                      "FTMR_SPLIT_SIZE=%" PRIu64 " would make %" PRIu64 " tasks; the limit is %d",
                      stage->split_bytes, grains, FTMR_MOST_TASKS);
        grains = 0;
    }
    stage->grains = (uint32_t)grains;
    stage->tasks = stage->all_tasks = ftmr_runs_in(grains, stage->task_shift);
}

/* The least shift that leaves at most so many runs. */
FTMR_FN uint32_t ftmr_shift_to_fit(uint32_t count, uint32_t most)
{
    return ftmr_log2_up((count + most - 1) / most);
}

/* Once the follow-ups are known. A recheck runs a whole entry, so a source has more of them;
 * but not so many where its tasks run side by side anyway. */
FTMR_FN void ftmr_cut_ledger(ftmr_stage *stage)
{
    const uint32_t follow_ups = stage->all_tasks - stage->tasks;
    const bool has_many_ranks = stage->lineage->layout.least_tasks > FTMR_MOST_SOURCE_ENTRIES / 4;
    if (!stage->lineage->layout.is_version_1 &&
        !ftmr_verifies(&stage->lineage->job->coordinator.votes)) {
        stage->entry_shift =
            ftmr_shift_to_fit(stage->tasks, ftmr_reads_partitions(stage) ? FTMR_MOST_DATASET_ENTRIES
                                            : has_many_ranks ? FTMR_MOST_SOURCE_ENTRIES / 4
                                                             : FTMR_MOST_SOURCE_ENTRIES);
        stage->follow_up_shift = ftmr_shift_to_fit(follow_ups, FTMR_MOST_FOLLOW_UP_ENTRIES);
    }
    stage->entries =
        ftmr_callback_entries(stage) + ftmr_runs_in(follow_ups, stage->follow_up_shift);
}

#endif
