/* The census: agreeing on which of a stage's tasks must still run. */
#ifndef FTMR_RECOVERY_CENSUS_H
#define FTMR_RECOVERY_CENSUS_H

#include "../task/perform.h"

/* Under a quorum, a run counts only if it has the digest that was voted for. */
FTMR_FN bool ftmr_run_is_sound(ftmr_dataset *dataset, uint32_t index)
{
    const ftmr_stage *stage = dataset->stage;
    const ftmr_partition *partition = &dataset->partitions[index];
    uint32_t task = ftmr_settling_task(dataset, index);
    if (partition->folded < stage->tasks || !ftmr_bits_has(&stage->known, task))
        return false;
    ftmr_result result = FTMR_ZERO;
    ftmr_bytes packed = FTMR_ZERO;
    ftmr_digest digest = ftmr_summarise_run(dataset, partition, &result);
    ftmr_result_pack(&dataset->job->status, &result, &packed);
    digest = ftmr_digest_add(digest, packed.at, packed.count);
    ftmr_result_free(&result);
    free(packed.at);
    return ftmr_digest_equal(digest, stage->digests[task]);
}

FTMR_FN void ftmr_discard_unsound_runs(ftmr_dataset *dataset)
{
    for (uint32_t index = 0; dataset->partitions && index < dataset->job->plan.partitions; index++)
        if (dataset->partitions[index].folded && !ftmr_run_is_sound(dataset, index))
            ftmr_partition_clear(&dataset->job->store, &dataset->partitions[index]);
}

/* A part that reads back differently is written again, by another rank. */
FTMR_FN void ftmr_check_parts(ftmr_stage *stage)
{
    for (uint32_t part = 0; part < stage->all_tasks - stage->tasks; part++) {
        ftmr_part_summary written, found;
        uint32_t check = stage->tasks + part;
        if (!ftmr_bits_has(&stage->known, part) || !ftmr_bits_has(&stage->known, check))
            continue;
        ftmr_task_bytes(stage, part, &written, sizeof written);
        ftmr_task_bytes(stage, check, &found, sizeof found);
        if (ftmr_digest_equal(written.digest, found.digest))
            continue;
        ftmr_strike(stage->job, ftmr_part_writer(stage->job, part), stage, part,
                    "wrote a bad file");
        ftmr_bits_remove(&stage->known, check);
        ftmr_bits_add(&stage->job->status, &stage->job->says.bits, part);
    }
}

/* Says which of the stage's tasks must run, as far as this rank can tell. */
FTMR_FN void ftmr_say_missing(ftmr_stage *stage)
{
    ftmr_job *job = stage->job;
    ftmr_bits *missing = &job->says.bits;
    if (ftmr_is_rechecking(stage)) {
        ftmr_bits_merge(&job->status, missing, ftmr_view(&stage->unconfirmed));
        return;
    }
    if (stage->call.output_path)
        ftmr_check_parts(stage);
    for (uint32_t task = 0; !stage->finished && task < stage->all_tasks; task++)
        if (!ftmr_bits_has(&stage->known, task))
            ftmr_bits_add(&job->status, missing,
                          task >= stage->tasks && stage->call.output_path ? task - stage->tasks
                                                                          : task);
    for (unsigned side = 0; side < FTMR_SIDES && stage->outputs[side]; side++) {
        ftmr_dataset *dataset = stage->outputs[side];
        FTMR_EACH (index, job->held) {
            if (!ftmr_bits_has(&dataset->wanted, *index) ||
                ftmr_own_index(job, *index) >= job->active)
                continue;
            const ftmr_partition *partition = ftmr_partition_of(dataset, *index);
            for (uint32_t task = partition->folded; task < stage->tasks; task++)
                if (!ftmr_bits_has(&partition->tasks, task)) {
                    ftmr_bits_add(&job->status, missing, task);
                    ftmr_bits_add(&job->status, missing, ftmr_settling_task(dataset, *index));
                }
        }
    }
}

/* Ends a round in which the ranks have said what is missing. False if it must all start over. */
FTMR_FN bool ftmr_agree_on_missing(ftmr_stage *stage)
{
    ftmr_job *job = stage->job;
    if (!ftmr_end_round(job) || job->halted)
        return false;
    stage->todo.count = 0;
    ftmr_bits_merge(&job->status, &stage->todo, ftmr_view(&job->agreed.bits));
    for (uint32_t part = 0; stage->call.output_path && stage->tasks + part < stage->all_tasks;
         part++)
        if (ftmr_bits_has(&stage->todo, part)) { /* What is written again is checked again. */
            ftmr_bits_add(&job->status, &stage->todo, stage->tasks + part);
            ftmr_bits_remove(&stage->known, stage->tasks + part);
        }
    for (unsigned side = 0; side < FTMR_SIDES && stage->outputs[side]; side++) {
        ftmr_dataset *dataset = stage->outputs[side];
        if (ftmr_bits_any(&stage->todo) || ftmr_bits_count(&dataset->wanted) < job->plan.partitions)
            continue;
        ftmr_partition_of(dataset, 0); /* Resident on every rank, so that all forget this alike. */
        dataset->whole_epoch = job->epoch;
        for (uint32_t index = 0; index < job->plan.partitions; index++) {
            ftmr_partition *partition = &dataset->partitions[index];
            if (ftmr_own_index(job, index) == job->plan.copies)
                ftmr_partition_clear(&job->store, partition);
            if (ftmr_holder_index(&job->plan, index, partition->copied_to - 1) == job->plan.copies)
                partition->copied_to = 0; /* That rank has just cleared it. */
        }
    }
    return true;
}

FTMR_FN bool ftmr_take_census(ftmr_stage *stage)
{
    for (unsigned side = 0; ftmr_votes(stage->job) && side < FTMR_SIDES && stage->outputs[side];
         side++)
        ftmr_discard_unsound_runs(stage->outputs[side]);
    ftmr_say_missing(stage);
    return ftmr_agree_on_missing(stage);
}

#endif
