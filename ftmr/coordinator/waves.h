/* When this rank joins a wave while it works, and what it does after one. */
#ifndef FTMR_COORDINATOR_WAVES_H
#define FTMR_COORDINATOR_WAVES_H

#include "commit.h"
#include "lend.h"

#define FTMR_LEAST_WAVE_SECONDS 1e-3
#define FTMR_WAVE_SECONDS_PER_RANK 1e-5 /* Since each may bring a note from every rank. */
#define FTMR_MOST_WAVE_SECONDS 0.25
#define FTMR_REPORT_SECONDS_PER_RANK \
    1e-3 /* Early reports join up badly, and each rank hears all. */

enum {
    FTMR_MOST_RANKS_TO_TELL_LOADS = 64
}; /* More do so only once a wave has shown them uneven. */

FTMR_FN void ftmr_join(ftmr_coordinator *co, uint64_t flags, bool reports)
{
    ftmr_caller caller = {co->lineage->signature, co->members.rank, ""};
    memcpy(caller.name, co->lineage->call,
           ftmr_min(strlen(co->lineage->call), sizeof caller.name - 1));
    ftmr_join_wave(&co->round, caller, flags);
    if (reports && co->schedule.stage)
        ftmr_add_reports(co);
}

/* Whether the round's tasks are being given up. */
FTMR_FN bool ftmr_is_interrupted(const ftmr_coordinator *co)
{
    const ftmr_round_status *told = &co->round.latest.status;
    return ftmr_is_ending(co) || co->schedule.stage->refuted || !ftmr_are_alike(told->signature) ||
           told->flags & FTMR_ROUND_CUT_SHORT || co->injector->loses_data || co->lacks_input ||
           ftmr_knows_of_death(&co->transport);
}

/* Waves come often early and late in a stage, when tasks may have to move; and often enough for a
 * checkpoint to have nearly all that is done. */
FTMR_FN void ftmr_time_next_wave(ftmr_coordinator *co, double now, double spent, double left)
{
    const double limits[] = {left > 0 ? left / 3 : spent, co->checkpoints->interval_seconds / 16,
                             FTMR_MOST_WAVE_SECONDS};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        spent = limits[i] < spent ? limits[i] : spent;
    co->reports.next_wave =
        now + spent + FTMR_LEAST_WAVE_SECONDS +
        (co->reports.follows ? 0 : co->members.ranks * FTMR_WAVE_SECONDS_PER_RANK);
}

FTMR_FN void ftmr_join_if_due(ftmr_coordinator *co, double now, bool is_waiting)
{
    const ftmr_schedule *schedule = &co->schedule;
    ftmr_reports *reports = &co->reports;
    const bool is_idle = is_waiting && ftmr_next_task(schedule) == FTMR_NO_BIT;
    const bool is_full = reports->unreported_bytes > co->store->pager.budget_bytes / 8;
    if (co->round.step != FTMR_BETWEEN_WAVES ||
        (!is_full && now < (is_idle ? reports->next_idle_wave : reports->next_wave)))
        return;
    const bool tells = is_idle || is_full || now >= reports->next_report;
    ftmr_join(co,
              FTMR_ROUND_WORKING | (is_idle && ftmr_works(&co->members.plan, co->members.rank)
                                        ? (uint64_t)FTMR_ROUND_IDLE
                                        : 0),
              tells);
    if (tells)
        reports->next_report = now + (co->members.ranks - 1) * FTMR_REPORT_SECONDS_PER_RANK;
    if (!ftmr_tasks_can_move(schedule))
        return;
    ftmr_model model;
    const ftmr_load load = ftmr_own_load(schedule, now, &model);
    const ftmr_note note = {FTMR_NOTE_LOAD, co->members.rank, ftmr_str_of(&load, sizeof load)};
    if (ftmr_works(&co->members.plan, co->members.rank))
        ftmr_spread_add(&co->round.heard.status.load, (uint64_t)(load.seconds_left * 1e6));
    if (co->members.ranks <= FTMR_MOST_RANKS_TO_TELL_LOADS || reports->tells_load)
        ftmr_add_note(co->status, &co->round.heard.notes, note, ftmr_cstr(""));
}

/* After a wave. A rank that may be given tasks lets them come before it says again that it has
 * none. */
FTMR_FN void ftmr_balance(ftmr_coordinator *co, double now)
{
    ftmr_reports *reports = &co->reports;
    const ftmr_spread load = co->round.latest.status.load;
    const bool is_uneven = ftmr_tasks_can_move(&co->schedule) && !ftmr_is_interrupted(co) &&
                           ~load.not_least <= load.most / 2 &&
                           (double)load.most > FTMR_LEAST_GAIN_SECONDS * 1e6;
    const bool has_loads =
        reports->tells_load || co->members.ranks <= FTMR_MOST_RANKS_TO_TELL_LOADS;
    if (is_uneven && has_loads)
        ftmr_give_tasks(co, now);
    /* The next follows at once if it has the loads to bring, or has tasks to commit. */
    reports->follows = (is_uneven && !has_loads) || (reports->delayed.count && !reports->follows);
    ftmr_time_next_wave(co, now, reports->follows ? 0 : now - co->schedule.started,
                        (double)load.most * 1e-6);
    reports->next_idle_wave = is_uneven ? now + FTMR_LEAST_WAVE_SECONDS : 0;
    reports->tells_load = is_uneven;
}

/* Moves messages and waves along. Returns whether anything happened. */
FTMR_FN bool ftmr_drive_waves(ftmr_coordinator *co, double now, bool is_waiting)
{
    if (!ftmr_is_interrupted(co))
        ftmr_join_if_due(co, now, is_waiting);

    bool moved = ftmr_exchange(&co->round), has_ended = ftmr_advance_wave(&co->round);
    if (has_ended) {
        ftmr_commit_wave(co);
        ftmr_balance(co, now);
        ftmr_transport_push(&co->transport); /* Gifts must not wait for the next poll. */
    }
    return moved || has_ended;
}

#endif
