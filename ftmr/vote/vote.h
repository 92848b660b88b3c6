/* Whether a task's result is accepted: once FTMR_QUORUM ranks have given it, which by default is
 * one. With replicas, the waves bring every vote to every rank, which counts for itself.
 *
 * Only this folder knows of replicas and quorums. The other parts are told what follows for them.
 */
#ifndef FTMR_VOTE_VOTE_H
#define FTMR_VOTE_VOTE_H

#include "../job/ledger.h"
#include "../round/members.h"
#include "../round/notes.h"

enum { FTMR_MOST_STRIKES = 3 }; /* Times outvoted before a rank gets no more work. */

typedef struct {
    int rank;
    uint32_t stage, task;
    ftmr_digest digest;
    uint32_t holders; /* As in its vote. */
    ftmr_pieces blocks;
    bool is_cast; /* Its blocks come first. */
    bool abstains, is_damaged, is_taken;
} ftmr_ballot;

typedef FTMR_LIST(ftmr_ballot) ftmr_ballots;

typedef struct {
    ftmr_ballots ballots;
    uint32_t cast;
    bool is_decided;
    ftmr_digest accepted;
} ftmr_box;

typedef struct {
    ftmr_status *status;
    ftmr_pager *pager;
    ftmr_members *members;
    uint32_t replicas, quorum;
    FTMR_LIST(ftmr_box) boxes; /* One for each task, in this round. */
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
    votes->members->replicas = votes->replicas = (uint32_t)settings->replicas;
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
FTMR_FN int ftmr_part_writer(const ftmr_votes *votes, const ftmr_stage *stage, uint32_t part)
{
    const ftmr_members *members = votes->members;
    size_t writers = ftmr_min(members->active, members->plan.workers);
    return ftmr_verifies(votes)
               ? ftmr_holders_of(&members->plan, ftmr_partitions_of_task(stage, part).first)
                     .at[votes->writer_turn % writers]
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
    ftmr_take_back_error(status);
    return true;
}

/* ---- Counting */

FTMR_FN void ftmr_open_ballots(ftmr_votes *votes, const ftmr_stage *stage)
{
    FTMR_ASSERT(!votes->boxes.count); /* The last round's have been judged. */
    FTMR_LIST_RESERVE(votes->status, votes->boxes, stage->all_tasks);
    votes->boxes.count = stage->all_tasks;
    memset(votes->boxes.at, 0, stage->all_tasks * sizeof(ftmr_box));
}

/* Under a quorum, each task has an entry of its own. */
FTMR_FN bool ftmr_is_accepted(const ftmr_stage *stage, uint32_t task, ftmr_digest digest)
{
    FTMR_ASSERT(stage->entries == stage->all_tasks);
    return ftmr_bits_has(&stage->known, task) && ftmr_digest_equal(stage->digests[task], digest);
}

FTMR_FN ftmr_ballot *ftmr_ballot_of(ftmr_votes *votes, const ftmr_stage *stage, uint32_t task,
                                    int rank)
{
    ftmr_ballots *ballots = &votes->boxes.at[task].ballots;
    FTMR_ASSERT(task < votes->boxes.count);
    FTMR_EACH (ballot, *ballots)
        if (ballot->rank == rank)
            return ballot;
    ftmr_ballot *grown =
        FTMR_NEW(votes->status, ftmr_ballot, ballots->capacity = ballots->count + 1);
    if (ballots->at)
        memcpy(grown, ballots->at, ballots->count * sizeof *grown);
    free(ballots->at);
    ballots->at = grown;
    ftmr_ballot *fresh = &grown[ballots->count++];
    fresh->rank = rank;
    fresh->stage = stage->id;
    fresh->task = task;
    return fresh;
}

/* Takes a hold on it, until its sender's vote has been counted. */
FTMR_FN void ftmr_hold_block(ftmr_votes *votes, const ftmr_stage *stage, int rank,
                             ftmr_piece *block, bool is_intact)
{
    ftmr_ballot *ballot = ftmr_ballot_of(votes, stage, block->frame.task, rank);
    ballot->is_damaged |= !is_intact;
    FTMR_PUSH(votes->status, ballot->blocks, ftmr_share(block));
}

/* Once enough agree, the stage knows the task's result. A vote that comes again is ignored. */
FTMR_FN void ftmr_cast_ballot(ftmr_votes *votes, ftmr_stage *stage, int rank, ftmr_vote vote,
                              ftmr_str result)
{
    ftmr_box *box = &votes->boxes.at[vote.task];
    ftmr_ballot *cast = ftmr_ballot_of(votes, stage, vote.task, rank);
    uint32_t agreeing = 0;
    if (cast->is_cast || cast->abstains)
        return;
    box->cast++;
    if ((cast->abstains = vote.abstains))
        return;
    cast->is_cast = true;
    cast->digest = vote.digest;
    cast->holders = vote.holders;
    FTMR_EACH (ballot, box->ballots)
        agreeing += ballot->is_cast && ftmr_digest_equal(ballot->digest, vote.digest);
    if (agreeing < votes->quorum && !(vote.task < stage->tasks && ftmr_is_from_arrays(stage)))
        return;
    if (vote.failed) {
        ftmr_end_with(votes->status, FTMR_FAILED, "%.*s", (int)result.size, result.data);
    } else if (!box->is_decided) {
        ftmr_outcome outcome = {vote.task, 1, vote.digest, {(char *)result.data, result.size, 0}};
        ftmr_bytes packed = FTMR_ZERO;
        ftmr_pack_outcome(votes->status, &outcome, &packed);
        ftmr_learn(stage, ftmr_view(&packed));
        free(packed.at);
        box->is_decided = true;
        box->accepted = vote.digest;
    } else if (!ftmr_digest_equal(box->accepted, vote.digest)) {
        ftmr_note_changed_result(stage, vote.task, 1);
    }
}

/* Takes out the next ballot that has the accepted result. Unless it is damaged, its blocks may be
 * used; the caller has their holds. */
FTMR_FN bool ftmr_take_accepted(ftmr_votes *votes, const ftmr_stage *stage, uint32_t task,
                                ftmr_ballot *taken)
{
    ftmr_box *box = &votes->boxes.at[task];
    if (votes->status->code == FTMR_FAILED)
        return false;
    FTMR_EACH (ballot, box->ballots)
        if (ballot->is_cast && !ballot->is_taken &&
            (ftmr_verifies(votes) ? ftmr_is_accepted(stage, task, ballot->digest)
                                  : ftmr_digest_equal(box->accepted, ballot->digest))) {
            *taken = *ballot;
            ballot->is_taken = true;
            memset(&ballot->blocks, 0, sizeof ballot->blocks);
            return true;
        }
    return false;
}

#endif
