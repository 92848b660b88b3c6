/* Ranks that are outvoted, and votes that come to nothing. */
#ifndef FTMR_VOTE_JUDGE_H
#define FTMR_VOTE_JUDGE_H

#include "vote.h"

FTMR_FN void ftmr_strike(ftmr_votes *votes, int rank, const ftmr_stage *stage, uint32_t task,
                         const char *offence)
{
    ftmr_description where = ftmr_describe_task(stage, task);
    if (++votes->strikes[rank] <= FTMR_MOST_STRIKES && ftmr_leads(votes->members))
        ftmr_log("rank %d on %s %s in %s", rank, votes->members->hosts[rank].name, offence,
                 where.text);
}

/* After a round: names the ranks whose ballots have turned out wrong, now or in an earlier round.
 */
FTMR_FN void ftmr_judge_ballots(ftmr_votes *votes, const ftmr_lineage *lineage)
{
    FTMR_EACH (box, votes->boxes) {
        FTMR_EACH (ballot, box->ballots) {
            ftmr_release_all(votes->pager, &ballot->blocks);
            if (ftmr_verifies(votes) && ballot->is_cast)
                FTMR_PUSH(votes->status, votes->unjudged, *ballot);
        }
        free(box->ballots.at);
    }
    votes->boxes.count = 0;
    size_t kept = 0;
    FTMR_EACH (ballot, votes->unjudged) {
        const ftmr_stage *stage = lineage->stages.at[ballot->stage];
        if (!ftmr_bits_has(&stage->known, ballot->task))
            votes->unjudged.at[kept++] = *ballot;
        else if (!ftmr_is_accepted(stage, ballot->task, ballot->digest))
            ftmr_strike(votes, ballot->rank, stage, ballot->task, "was outvoted");
    }
    votes->unjudged.count = kept;
}

FTMR_FN void ftmr_list_distrusted(const ftmr_votes *votes, ftmr_bits *distrusted)
{
    for (int rank = 0; ftmr_verifies(votes) && rank < votes->members->ranks; rank++)
        if (votes->strikes[rank] >= FTMR_MOST_STRIKES)
            ftmr_bits_add(votes->status, distrusted, (uint32_t)rank);
}

/* A distrusted rank stays in the job, but gets no work. Returns whether the plan must change. */
FTMR_FN bool ftmr_dismiss(ftmr_votes *votes, uint32_t rank)
{
    ftmr_members *members = votes->members;
    if (!ftmr_works(&members->plan, (int)rank) || members->plan.workers <= votes->quorum)
        return false;
    ftmr_bits_add(votes->status, &members->distrusted, rank);
    if (ftmr_leads(members))
        ftmr_log("rank %" PRIu32 " on %s has been wrong %d times, and gets no more work", rank,
                 members->hosts[rank].name, FTMR_MOST_STRIKES);
    return true;
}

/* Ends the job with `code` unless enough ranks are left. */
FTMR_FN void ftmr_require_voters(const ftmr_votes *votes, int code)
{
    size_t left = votes->members->plan.workers;
    if (left < votes->quorum)
        ftmr_end_with(votes->status, code,
                      "only %zu ranks are left, and FTMR_QUORUM needs %" PRIu32, left,
                      votes->quorum);
}

/* For a stage whose `todo` will not shrink. */
FTMR_FN void ftmr_refuse_stuck_stage(const ftmr_votes *votes, const ftmr_stage *stage)
{
    ftmr_bits ranks = FTMR_ZERO;
    uint32_t task = ftmr_bits_next(&stage->todo, 0);
    FTMR_EACH (ballot, votes->unjudged)
        if (ballot->stage == stage->id && (!ranks.count || ballot->task == task)) {
            task = ballot->task;
            ftmr_bits_add(votes->status, &ranks, (uint32_t)ballot->rank);
        }
    ftmr_description where = ftmr_describe_task(stage, task), who = ftmr_describe_ranks(&ranks);
    if (ranks.count)
        ftmr_end_with(votes->status, FTMR_FAILED,
                      "no quorum in %s: no %" PRIu32 " of %s gave the same result. A node may be "
                      "faulty; a callback that is not deterministic looks the same",
                      where.text, votes->quorum, who.text);
    else
        ftmr_end_with(votes->status, FTMR_FAILED,
                      "the data of %s is damaged each time that it is sent or written", where.text);
    free(ranks.at);
}

#endif
