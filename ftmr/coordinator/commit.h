/* Committing tasks. A runner tells of a task in a wave that it joins after sending the blocks. So
 * when that wave ends, the holders have them all, and every rank takes the task as done. */
#ifndef FTMR_COORDINATOR_COMMIT_H
#define FTMR_COORDINATOR_COMMIT_H

#include "coordinator.h"

/* ---- The runner's part */

/* Takes over the outcome. */
FTMR_FN void ftmr_report(ftmr_coordinator *co, ftmr_outcome outcome)
{
    ftmr_outcomes *own = &co->reports.own;
    ftmr_bytes packed = FTMR_ZERO;
    if (!own->count || own->at[own->count - 1].first < outcome.first) {
        ftmr_append_outcome(co->schedule.stage, own, outcome);
        return;
    }
    ftmr_pack_outcome(co->status, &outcome, &packed);
    ftmr_merge_outcomes(co->schedule.stage, own, ftmr_view(&packed));
    free(packed.at);
    free(outcome.result.at);
}

/* Only a whole entry can be compared with the ledger. So where some of its tasks run again, the
 * ranks that ran the others give their outcomes once more. */
FTMR_FN void ftmr_report_old_outcomes(ftmr_coordinator *co, const ftmr_stage *stage)
{
    FTMR_EACH (old, stage->own_outcomes) {
        const ftmr_range tasks = ftmr_tasks_in_entry(stage, ftmr_entry_of(stage, old->first));
        if (!ftmr_is_rechecking(stage) && !ftmr_bits_has(&stage->todo, old->first) &&
            ftmr_bits_next(&stage->todo, tasks.first) < tasks.end)
            ftmr_report(co, ftmr_copy_outcome(co->status, old));
    }
}

/* To the wave that this rank has just joined. */
FTMR_FN void ftmr_add_reports(ftmr_coordinator *co)
{
    ftmr_reports *reports = &co->reports;
    ftmr_news *heard = &co->round.heard;
    ftmr_bytes packed = FTMR_ZERO;
    ftmr_pack_outcomes(co->status, &reports->own, &packed);
    ftmr_merge_outcomes(co->schedule.stage, &heard->outcomes, ftmr_view(&packed));
    free(packed.at);
    if (reports->notes.count)
        ftmr_bytes_add(co->status, &heard->notes, reports->notes.at + reports->notes_sent,
                       reports->notes.count - reports->notes_sent);
    reports->notes_sent = reports->notes.count;
    reports->unreported_bytes = 0;
}

/* After a death, some ranks may not have ended the last wave, so all is told again. But not of
 * tasks whose blocks may have died on their way. */
FTMR_FN void ftmr_report_again(ftmr_coordinator *co)
{
    ftmr_reports *reports = &co->reports;
    if (ftmr_has_lost_forwarder(&co->round.grid))
        ftmr_outcomes_free(&reports->own);
    ftmr_merge_outcomes(co->schedule.stage, &reports->own, ftmr_view(&reports->last));
    reports->delayed.count = reports->notes_sent = 0;
}

/* ---- Every rank's part */

/* Notes that the partitions which this round is filling have some tasks, where this rank is one of
 * the `holders` that were served. */
FTMR_FN void ftmr_note_tasks_here(ftmr_coordinator *co, const ftmr_bits *tasks, uint32_t holders)
{
    const ftmr_stage *stage = co->schedule.stage;
    FTMR_EACH_OUTPUT (dataset, stage)
        FTMR_EACH (index, co->members.held)
            if (ftmr_bits_has(&stage->incomplete, ftmr_grouping_task(dataset, *index)) &&
                holders >> ftmr_own_index(&co->members, *index) & 1)
                ftmr_bits_merge(co->status, &ftmr_partition_of(co->store, dataset, *index)->tasks,
                                ftmr_view(tasks));
}

/* Takes over the holds on the blocks of `tasks`, and leaves the others. */
FTMR_FN void ftmr_adopt_blocks(ftmr_coordinator *co, const ftmr_bits *tasks, ftmr_pieces *blocks,
                               uint32_t holders)
{
    size_t kept = 0;
    FTMR_EACH (block, *blocks)
        if (ftmr_bits_has(tasks, (*block)->frame.task)) {
            FTMR_ASSERT(holders >> ftmr_own_index(&co->members, (*block)->frame.partition) & 1);
            co->unfolded_bytes += (*block)->frame.size;
            ftmr_add_block(co->store, co->schedule.stage, *block);
        } else {
            blocks->at[kept++] = *block;
        }
    blocks->count = kept;
    ftmr_note_tasks_here(co, tasks, holders);
    ftmr_bits_subtract(&co->schedule.stage->unconfirmed, tasks);
    co->saving.has_news = true;
    co->saving.retries = 0;
}

FTMR_FN void ftmr_commit(ftmr_coordinator *co, ftmr_str outcomes)
{
    ftmr_schedule *schedule = &co->schedule;
    ftmr_outcomes *own = &co->reports.own;
    ftmr_bits done = FTMR_ZERO, closed = FTMR_ZERO;
    size_t kept = 0;
    ftmr_learn(schedule->stage, outcomes);
    for (ftmr_str rest = outcomes; rest.size; ftmr_unpack_bytes(&rest)) {
        ftmr_outcome outcome;
        memcpy(&outcome, ftmr_take(&rest, offsetof(ftmr_outcome, result)).data,
               offsetof(ftmr_outcome, result));
        ftmr_bits_add_range(co->status, &done, outcome.first, outcome.first + outcome.count);
    }
    ftmr_bits_merge(co->status, &closed, ftmr_view(&done));
    ftmr_bits_subtract(&closed, &schedule->open);
    ftmr_bits_subtract(&done, &closed);
    free(closed.at);
    ftmr_bits_subtract(&schedule->open, &done);
    ftmr_count_open(schedule);
    FTMR_EACH (outcome, *own)
        if (ftmr_bits_next(&schedule->open, outcome->first) < outcome->first + outcome->count)
            own->at[kept++] = *outcome;
        else
            free(outcome->result.at);
    own->count = kept;
    done.count = ftmr_min(done.count, schedule->stage->tasks / 8 + 1);
    for (uint32_t follow_up = schedule->stage->tasks; follow_up < 8 * done.count; follow_up++)
        ftmr_bits_remove(&done, follow_up);
    /* Those who ended a wave tell its tasks again, also a dead rank's whose blocks were still
     * coming here. Which they are is not known, so none are taken, and the census finds them
     * lacking. */
    const bool is_unsure = co->round.may_have_missed_wave && co->transport.has_lost_mail;
    if (ftmr_bits_any(&done) && !is_unsure && !schedule->stage->refuted &&
        co->status->code != FTMR_FAILED)
        ftmr_adopt_blocks(co, &done, &co->store->arrivals, 1);
    free(done.at);
}

/* A task is resolved once all holders have what they need of it, or all of its runners have voted.
 * A part is read back only once its writer too has finished. */
FTMR_FN void ftmr_count_vote(ftmr_coordinator *co, int rank, ftmr_vote vote, ftmr_str result)
{
    ftmr_stage *stage = co->schedule.stage;
    const bool awaits_all = stage->call.output_path && stage->all_tasks > stage->tasks;
    ftmr_bits task = FTMR_ZERO;
    ftmr_cast_ballot(&co->votes, stage, rank, vote, result);
    bool is_resolved =
        co->votes.boxes.at[vote.task].cast >= ftmr_count_runners(&co->members, stage, vote.task);
    for (ftmr_ballot ballot; ftmr_take_accepted(&co->votes, stage, vote.task, &ballot);) {
        ftmr_bits_add(co->status, &task, vote.task);
        if (vote.task < stage->tasks && !ballot.is_damaged)
            ftmr_adopt_blocks(co, &task, &ballot.blocks, ballot.holders);
        is_resolved |= !awaits_all && (vote.task >= stage->tasks ||
                                       !(~ballot.holders % (1U << co->members.active)));
        ftmr_release_all(&co->store->pager, &ballot.blocks);
    }
    if (is_resolved)
        ftmr_bits_remove(&co->schedule.open, vote.task);
    free(task.at);
}

/* Once a wave has ended. Where blocks were to be passed on, their tasks wait for the next. */
FTMR_FN void ftmr_commit_wave(ftmr_coordinator *co)
{
    ftmr_reports *reports = &co->reports;
    ftmr_news *news = &co->round.latest;
    ftmr_stage *stage = co->schedule.stage;
    ftmr_outcomes ready = FTMR_ZERO;
    ftmr_str notes = ftmr_view(&news->notes);
    ftmr_note note;
    if (!stage || !ftmr_are_alike(news->status.signature))
        return;
    const bool waits = news->status.flags & FTMR_ROUND_FORWARDED;
    ftmr_outcomes *now = waits ? &ready : &news->outcomes;
    ftmr_merge_outcomes(stage, now, ftmr_view(&reports->delayed));
    reports->delayed.count = reports->last.count = 0;
    ftmr_pack_outcomes(co->status, now, &reports->last);
    ftmr_outcomes_free(now);
    ftmr_pack_outcomes(co->status, &news->outcomes, &reports->delayed);
    if (reports->last.count)
        ftmr_commit(co, ftmr_view(&reports->last));
    for (ftmr_mark_note mark; ftmr_next_note(&notes, FTMR_NOTE_MARK, &note, &mark, sizeof mark);)
        ftmr_learn_mark(stage, (uint32_t)mark.entry, mark.mark);
    if (co->members.execution == FTMR_RUN_ONCE)
        return;
    notes = ftmr_view(&news->notes);
    for (ftmr_vote vote; ftmr_next_note(&notes, FTMR_NOTE_VOTE, &note, &vote, sizeof vote);)
        ftmr_count_vote(co, note.rank, vote, note.body);
    ftmr_count_open(&co->schedule);
}

/* At the end of a round of tasks. Those that are still open have left nothing. */
FTMR_FN void ftmr_end_reports(ftmr_coordinator *co)
{
    ftmr_reports *reports = &co->reports;
    ftmr_stage *stage = co->schedule.stage;
    void *lists[] = {reports->notes.at, reports->delayed.at, reports->last.at};
    FTMR_FREE_ALL(lists);
    ftmr_outcomes_free(&reports->own);
    memset(reports, 0, sizeof *reports);
    ftmr_release_all(&co->store->pager, &co->store->arrivals);
    ftmr_enter_fragments(stage, true);
    FTMR_EACH_OUTPUT (dataset, stage)
        if (co->schedule.unresolved[0])
            ftmr_strike_from_logs(&co->store->pager, dataset, &co->schedule.open);
    co->schedule.stage = co->round.stage = NULL;
}

#endif
