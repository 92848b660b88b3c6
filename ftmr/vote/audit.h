/* Holding runs in memory, and parts on disk, against the results that were accepted. */
#ifndef FTMR_VOTE_AUDIT_H
#define FTMR_VOTE_AUDIT_H

#include "../io/part.h"
#include "../store/store.h"
#include "judge.h"

/* What is voted on when a partition has been grouped. */
FTMR_FN ftmr_digest ftmr_digest_of_grouping(const ftmr_votes *votes, const ftmr_dataset *dataset,
                                            const ftmr_partition *partition)
{
    ftmr_digest digest = FTMR_ZERO;
    char count[11] = {8}; /* A packed result with the records as its bytes, as version 1 has it. */
    memcpy(count + 1, &partition->size.records, 8);
    if (ftmr_verifies(votes))
        digest = ftmr_digest_run(votes->pager, dataset->shape, &partition->run);
    return ftmr_digest_add(digest, count, sizeof count);
}

FTMR_FN bool ftmr_run_is_accepted(const void *votes, const ftmr_dataset *dataset,
                                  ftmr_partition *partition)
{
    return !partition->folded ||
           (partition->folded == dataset->stage->tasks &&
            ftmr_is_accepted(
                dataset->stage, ftmr_grouping_task(dataset, partition->index),
                ftmr_digest_of_grouping((const ftmr_votes *)votes, dataset, partition)));
}

/* Discards the runs that are not as they were voted. */
FTMR_FN void ftmr_audit_runs(const ftmr_votes *votes, const ftmr_stage *stage)
{
    FTMR_EACH_OUTPUT (dataset, stage)
        if (ftmr_verifies(votes))
            ftmr_filter_partitions(votes->pager, dataset, ftmr_run_is_accepted, votes);
}

/* Adds to `missing` the parts that read back differently. */
FTMR_FN void ftmr_audit_parts(ftmr_votes *votes, ftmr_stage *stage, ftmr_bits *missing)
{
    for (uint32_t part = 0; part < stage->all_tasks - stage->tasks; part++) {
        ftmr_part_summary written, found;
        uint32_t check = stage->tasks + part;
        if (!ftmr_bits_has(&stage->known, part) || !ftmr_bits_has(&stage->known, check))
            continue;
        ftmr_entry_bytes(stage, part, &written, sizeof written);
        ftmr_entry_bytes(stage, check, &found, sizeof found);
        if (ftmr_digest_equal(written.digest, found.digest))
            continue;
        ftmr_strike(votes, ftmr_part_writer(votes, stage, part), stage, part, "wrote a bad file");
        ftmr_bits_remove(&stage->known, check);
        ftmr_bits_add(votes->status, missing, part);
    }
}

#endif
