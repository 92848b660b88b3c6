/* Reports of finished tasks, and when to believe them: once FTMR_QUORUM agree, which by default is
 * one. Every rank gets every report and counts for itself. */
#ifndef FTMR_ROUND_VOTE_H
#define FTMR_ROUND_VOTE_H

#include "../job/describe.h"
#include "../job/holdings.h"
#include "../job/result.h"

/* Precedes the packed result, or the error message, in a report. */
typedef struct {
    ftmr_digest digest;
    ftmr_mark mark;
    double seconds;
    uint32_t holders;  /* As in a ballot. */
    uint16_t abstains; /* The rank lacked what the task needs. */
    uint16_t failed;   /* The task raised an error, which may be outvoted like any result. */
} ftmr_report;

FTMR_FN double ftmr_task_weight(const ftmr_stage *stage, uint32_t task)
{
    const ftmr_dataset *input = stage->call.inputs[0];
    if (input->origin == FTMR_FROM_FILES)
        return (double)ftmr_min(stage->split_bytes,
                                input->listing.span - task * stage->split_bytes);
    if (input->origin == FTMR_FROM_NUMBERS)
        return (double)(ftmr_first_number(stage, task + 1) - ftmr_first_number(stage, task));
    return 1;
}

FTMR_FN uint32_t ftmr_quorum_for(const ftmr_stage *stage, uint32_t task)
{
    bool has_one_source = task < stage->tasks && ftmr_is_from_arrays(stage);
    return has_one_source ? 1 : (uint32_t)stage->job->settings.quorum;
}

/* Counts a ballot, and takes the blocks of one that agrees with the accepted result. */
FTMR_FN void ftmr_count_ballot(ftmr_stage *stage, ftmr_ballot cast, const ftmr_report *report,
                               ftmr_str result)
{
    ftmr_job *job = stage->job;
    ftmr_assignment *assignment = &job->schedule.assignments.at[cast.task];
    uint32_t agreeing = 0;
    FTMR_PUSH(&job->status, assignment->ballots, cast);
    FTMR_EACH (ballot, assignment->ballots)
        agreeing += ftmr_digest_equal(ballot->digest, cast.digest);
    bool known = ftmr_bits_has(&stage->known, cast.task);
    if (agreeing >= ftmr_quorum_for(stage, cast.task)) {
        if (report->failed)
            ftmr_end_with(&job->status, FTMR_FAILED, "%.*s", (int)result.size, result.data);
        else if (!known)
            ftmr_learn(stage, cast.task, cast.digest, result);
        else if (!ftmr_digest_equal(stage->digests[cast.task], cast.digest))
            ftmr_note_changed_result(stage, cast.task);
        if (!known)
            ftmr_learn_mark(stage, cast.task, report->mark);
    }
    if (job->status.code == FTMR_FAILED || !ftmr_bits_has(&stage->known, cast.task))
        return;
    FTMR_EACH (ballot, assignment->ballots) {
        if (ballot->intact && ftmr_digest_equal(ballot->digest, stage->digests[cast.task])) {
            ftmr_bits_remove(&stage->unconfirmed, cast.task);
            if (cast.task < stage->tasks)
                ftmr_adopt_blocks(stage, cast.task, &ballot->pieces, ballot->holders);
            assignment->adopted |=
                cast.task >= stage->tasks || !(~ballot->holders % (1U << job->active));
        }
        ballot->intact = false;
        ftmr_release_all(&job->store, &ballot->pieces);
    }
    if (!ftmr_votes(job)) /* Nobody will be judged, and there is one for every task. */
        FTMR_LIST_FREE(assignment->ballots);
}

FTMR_FN void ftmr_receive_report(ftmr_job *job, int rank, const ftmr_piece *piece)
{
    ftmr_schedule *schedule = &job->schedule;
    ftmr_stage *stage = schedule->stage;
    ftmr_peer *peer = &job->peers[rank];
    uint32_t task = piece->frame.task;
    ftmr_str result = ftmr_contents(piece);
    ftmr_report report;
    memcpy(&report, ftmr_take(&result, sizeof report).data, sizeof report);
    peer->running = 0;
    if (task < stage->tasks && !ftmr_reads_partitions(stage)) {
        ftmr_model_observe(&peer->model, ftmr_task_weight(stage, task), report.seconds);
    } else { /* All but the longest, which may be a heavy partition and no sign of a slow rank. */
        peer->round_seconds += report.seconds < peer->longest ? report.seconds : peer->longest;
        peer->longest = report.seconds > peer->longest ? report.seconds : peer->longest;
    }

    ftmr_assignment *assignment = &schedule->assignments.at[task];
    if (!report.abstains) {
        ftmr_ballot ballot = {rank,
                              stage->id,
                              task,
                              report.digest,
                              peer->pending,
                              report.holders,
                              !peer->pending_damaged};
        memset(&peer->pending, 0, sizeof peer->pending);
        ftmr_count_ballot(stage, ballot, &report, result);
    }
    assignment->claimed = true;
    assignment->reported++;
    /* A part is read back only once its writer too has finished. */
    bool awaits_all = stage->call.output_path && ftmr_votes(job);
    if (!assignment->resolved &&
        ((assignment->adopted && !awaits_all) || assignment->reported >= assignment->expected)) {
        assignment->resolved = true;
        schedule->unresolved[task >= stage->tasks]--;
    }
}

FTMR_FN void ftmr_strike(ftmr_job *job, int rank, const ftmr_stage *stage, uint32_t task,
                         const char *offence)
{
    ftmr_description where = ftmr_describe_task(stage, task);
    ftmr_peer *peer = &job->peers[rank];
    if (++peer->strikes <= FTMR_MOST_STRIKES && ftmr_leads(job))
        ftmr_say("rank %d on %s %s in %s", rank, peer->host, offence, where.text);
}

/* After a round: names the ranks whose ballots have turned out wrong, now or in an earlier round.
 */
FTMR_FN void ftmr_judge_ballots(ftmr_job *job)
{
    FTMR_EACH (assignment, job->schedule.assignments) {
        FTMR_EACH (ballot, assignment->ballots) {
            ftmr_release_all(&job->store, &ballot->pieces);
            if (ftmr_votes(job))
                FTMR_PUSH(&job->status, job->unjudged, *ballot);
        }
        free(assignment->ballots.at);
    }
    job->schedule.assignments.count = 0;
    size_t kept = 0;
    FTMR_EACH (ballot, job->unjudged) {
        const ftmr_stage *stage = job->stages.at[ballot->stage];
        if (!ftmr_bits_has(&stage->known, ballot->task))
            job->unjudged.at[kept++] = *ballot;
        else if (!ftmr_digest_equal(ballot->digest, stage->digests[ballot->task]))
            ftmr_strike(job, ballot->rank, stage, ballot->task, "was outvoted");
    }
    job->unjudged.count = kept;
}

FTMR_FN void ftmr_refuse_without_quorum(ftmr_stage *stage)
{
    ftmr_job *job = stage->job;
    ftmr_bits ranks = FTMR_ZERO;
    uint32_t task = ftmr_bits_next(&stage->todo, 0);
    FTMR_EACH (ballot, job->unjudged)
        if (ballot->stage == stage->id && (!ranks.count || ballot->task == task)) {
            task = ballot->task;
            ftmr_bits_add(&job->status, &ranks, (uint32_t)ballot->rank);
        }
    ftmr_description where = ftmr_describe_task(stage, task), who = ftmr_describe_ranks(&ranks);
    if (ranks.count)
        ftmr_end_with(&job->status, FTMR_FAILED,
                      "no quorum in %s: no %" PRIu64 " of %s gave the same result. A node may be "
                      "faulty; a callback that is not deterministic looks the same",
                      where.text, job->settings.quorum, who.text);
    else
        ftmr_end_with(&job->status, FTMR_FAILED,
                      "the data of %s is damaged each time that it is sent or written", where.text);
    free(ranks.at);
}

#endif
