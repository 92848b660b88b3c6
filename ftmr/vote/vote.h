/* Whether a task's result is accepted: once FTMR_QUORUM ranks have given it, which by default is
 * one. Every rank gets every report and counts for itself.
 *
 * Only this folder knows of replicas and quorums. The other parts are told what follows for them.
 */
#ifndef FTMR_VOTE_VOTE_H
#define FTMR_VOTE_VOTE_H

#include "../job/result.h"
#include "../job/settings.h"
#include "../round/members.h"
#include "../round/messages.h"

enum { FTMR_MOST_STRIKES = 3 }; /* Times outvoted before a rank gets no more work. */

typedef struct {
    int rank;
    uint32_t stage, task;
    ftmr_digest digest;
    uint32_t holders; /* As in its report. */
    ftmr_pieces blocks;
    bool is_usable; /* Its blocks came intact, and have not been taken yet. */
} ftmr_ballot;

typedef FTMR_LIST(ftmr_ballot) ftmr_ballots;

typedef struct {
    ftmr_status *status;
    ftmr_pager *pager;
    ftmr_members *members;
    uint32_t replicas, quorum;
    FTMR_LIST(ftmr_ballots) boxes; /* One for each task, in this round. */
    ftmr_ballots unjudged;
    unsigned *strikes;
    uint32_t writer_turn;
} ftmr_votes;

/* Whether no rank is taken at its word. Data is then checked whenever it changes hands, parts are
 * read back, and no task goes on from what another run saved. */
FTMR_FN bool ftmr_verifies(const ftmr_votes *votes) { return votes->quorum > 1; }

/* Only as many replicas work as are needed if all agree. */
FTMR_FN void ftmr_stand_down(ftmr_votes *votes)
{
    votes->members->active = ftmr_verifies(votes) ? votes->quorum : votes->replicas;
    votes->writer_turn = 0;
}

/* Replicas disagree, or data was damaged: calls in all the others, and distrusts all data. */
FTMR_FN void ftmr_call_in_all(ftmr_votes *votes)
{
    votes->members->active = votes->replicas;
    votes->members->epoch++;
    votes->writer_turn++;
}

FTMR_FN void ftmr_votes_start(ftmr_votes *votes, const ftmr_settings *settings)
{
    votes->replicas = (uint32_t)settings->replicas;
    votes->quorum = (uint32_t)settings->quorum;
    votes->members->execution = ftmr_verifies(votes)  ? FTMR_RUN_ALL
                                : votes->replicas > 1 ? FTMR_RACE
                                                      : FTMR_RUN_ONCE;
    ftmr_stand_down(votes);
}

FTMR_FN void ftmr_votes_free(ftmr_votes *votes)
{
    void *lists[] = {votes->boxes.at, votes->unjudged.at, votes->strikes};
    FTMR_FREE_ALL(lists);
}

/* ---- Who does what */

/* One replica writes a part and the others only digest it; after a bad file, another writes. */
FTMR_FN int ftmr_part_writer(const ftmr_votes *votes, uint32_t part)
{
    const ftmr_members *members = votes->members;
    size_t writers = ftmr_min(members->active, members->plan.ring.count);
    return ftmr_verifies(votes) ? ftmr_holders(&members->plan, part)[votes->writer_turn % writers]
                                : members->rank;
}

/* Which of each partition's active holders get the blocks of a task that so many run. Where all of
 * those must agree anyway, each serves one. */
FTMR_FN uint32_t ftmr_holders_to_serve(const ftmr_votes *votes, uint32_t runners,
                                       uint32_t own_place)
{
    uint32_t active = votes->members->active;
    return ftmr_verifies(votes) && runners == votes->quorum && active == runners
               ? 1U << own_place
               : (1U << active) - 1;
}

/* Takes back the error that a task has raised, if it is to be voted on like any result. */
FTMR_FN bool ftmr_put_error_to_vote(ftmr_votes *votes, ftmr_bytes *message)
{
    ftmr_status *status = votes->status;
    if (!ftmr_verifies(votes) || status->code != FTMR_FAILED)
        return false;
    ftmr_bytes_add(status, message, status->message, strlen(status->message));
    status->code = FTMR_DONE;
    return true;
}

/* ---- Counting */

FTMR_FN void ftmr_open_ballots(ftmr_votes *votes, const ftmr_stage *stage)
{
    FTMR_ASSERT(!votes->boxes.count); /* The last round's have been judged. */
    FTMR_LIST_RESERVE(votes->status, votes->boxes, stage->all_tasks);
    votes->boxes.count = stage->all_tasks;
    memset(votes->boxes.at, 0, stage->all_tasks * sizeof(ftmr_ballots));
}

FTMR_FN bool ftmr_is_accepted(const ftmr_stage *stage, uint32_t task, ftmr_digest digest)
{
    return ftmr_bits_has(&stage->known, task) && ftmr_digest_equal(stage->digests[task], digest);
}

/* Takes over `*blocks`. Once enough agree, the stage knows the task's result. */
FTMR_FN void ftmr_cast_ballot(ftmr_votes *votes, ftmr_stage *stage, int rank, ftmr_report report,
                              ftmr_pieces *blocks, bool is_intact)
{
    const uint32_t task = report.task;
    ftmr_ballot cast = {rank, stage->id, task, report.digest, report.holders, *blocks, is_intact};
    uint32_t agreeing = 1;
    FTMR_ASSERT(task < votes->boxes.count);
    memset(blocks, 0, sizeof *blocks);
    FTMR_EACH (ballot, votes->boxes.at[task]) {
        FTMR_ASSERT(ballot->rank != rank || !ftmr_verifies(votes));
        agreeing += ftmr_digest_equal(ballot->digest, cast.digest);
    }
    FTMR_PUSH(votes->status, votes->boxes.at[task], cast);
    bool has_one_source = task < stage->tasks && ftmr_is_from_arrays(stage);
    if (agreeing < votes->quorum && !has_one_source)
        return;
    if (report.failed) {
        ftmr_end_with(votes->status, FTMR_FAILED, "%.*s", (int)report.result.size,
                      report.result.data);
    } else if (!ftmr_bits_has(&stage->known, task)) {
        ftmr_learn(stage, task, cast.digest, report.result);
        ftmr_learn_mark(stage, task, report.mark);
    } else if (!ftmr_is_accepted(stage, task, cast.digest)) {
        ftmr_note_changed_result(stage, task);
    }
}

/* Takes out the next ballot that has the accepted result, and whose blocks may so be used. The
 * caller releases those. */
FTMR_FN bool ftmr_take_accepted(ftmr_votes *votes, const ftmr_stage *stage, uint32_t task,
                                ftmr_ballot *taken)
{
    if (votes->status->code == FTMR_FAILED || !ftmr_bits_has(&stage->known, task))
        return false;
    FTMR_EACH (ballot, votes->boxes.at[task]) {
        *taken = *ballot;
        ballot->is_usable = false;
        memset(&ballot->blocks, 0, sizeof ballot->blocks);
        if (taken->is_usable && ftmr_is_accepted(stage, task, taken->digest))
            return true;
        ftmr_release_all(votes->pager, &taken->blocks);
    }
    if (!ftmr_verifies(votes)) /* Nobody will be judged, and there is a box for every task. */
        FTMR_LIST_FREE(votes->boxes.at[task]);
    return false;
}

#endif
