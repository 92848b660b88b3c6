/* Holding runs in memory, and parts on disk, against the results that were accepted. */
#ifndef FTMR_VOTE_AUDIT_H
#define FTMR_VOTE_AUDIT_H

#include "../io/part.h"
#include "../store/store.h"
#include "judge.h"

/* Gives the result of grouping a partition, and returns what else is voted on. */
FTMR_FN ftmr_digest ftmr_summarise_run(const ftmr_votes *votes, const ftmr_dataset *dataset,
                                       const ftmr_partition *partition, ftmr_result *result)
{
    ftmr_digest none = FTMR_ZERO;
    ftmr_bytes_add(votes->status, &result->bytes, &partition->records, sizeof(uint64_t));
    return ftmr_verifies(votes) ? ftmr_digest_run(votes->pager, dataset->shape, &partition->run)
                                : none;
}

FTMR_FN bool ftmr_run_is_accepted(const ftmr_votes *votes, const ftmr_dataset *dataset,
                                  uint32_t index)
{
    const ftmr_partition *partition = &dataset->partitions[index];
    ftmr_result result = FTMR_ZERO;
    ftmr_bytes packed = FTMR_ZERO;
    if (partition->folded < dataset->stage->tasks)
        return false;
    ftmr_digest digest = ftmr_summarise_run(votes, dataset, partition, &result);
    ftmr_result_pack(votes->status, &result, &packed);
    digest = ftmr_digest_add(digest, packed.at, packed.count);
    ftmr_result_free(&result);
    free(packed.at);
    return ftmr_is_accepted(dataset->stage, ftmr_grouping_task(dataset, index), digest);
}

/* Discards the runs that are not as they were voted. */
FTMR_FN void ftmr_audit_runs(const ftmr_votes *votes, const ftmr_stage *stage)
{
    FTMR_EACH_OUTPUT (dataset, stage)
        for (uint32_t index = 0;
             ftmr_verifies(votes) && dataset->partitions && index < stage->lineage->partitions;
             index++)
            if (dataset->partitions[index].folded && !ftmr_run_is_accepted(votes, dataset, index))
                ftmr_partition_clear(votes->pager, &dataset->partitions[index]);
}

/* Adds to `missing` the parts that read back differently. */
FTMR_FN void ftmr_audit_parts(ftmr_votes *votes, ftmr_stage *stage, ftmr_bits *missing)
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
        ftmr_strike(votes, ftmr_part_writer(votes, part), stage, part, "wrote a bad file");
        ftmr_bits_remove(&stage->known, check);
        ftmr_bits_add(votes->status, missing, part);
    }
}

#endif
