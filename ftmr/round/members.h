/* Who is in the job, and keeping the plan in step with them: after deaths, when a rank has been
 * outvoted too often, and when some are much slower than others. */
#ifndef FTMR_ROUND_MEMBERS_H
#define FTMR_ROUND_MEMBERS_H

#include "../checkpoint/save.h"
#include "../job/account.h"
#include "../job/blame.h"
#include "../job/process.h"
#include "../job/progress_line.h"

#define FTMR_FIRST_BALANCE_SECONDS 0.25

/* Each rank fills in its own place in one array, and leaves the others zero. */
FTMR_FN void ftmr_say_in_own_place(ftmr_job *job, const void *item, size_t size)
{
    ftmr_bytes_extend(&job->status, &job->says.bits, (size_t)job->wire.rank * size);
    ftmr_bytes_add(&job->status, &job->says.bits, item, size);
}

typedef struct {
    char host[FTMR_HOST_BYTES];
    uint64_t domain;
} ftmr_hello;

FTMR_FN void ftmr_say_hello(ftmr_job *job, const char *domain)
{
    char host[MPI_MAX_PROCESSOR_NAME + 1] = "";
    int size;
    ftmr_hello hello = FTMR_ZERO;
    MPI_Get_processor_name(host, &size);
    memcpy(hello.host, host, ftmr_min(strlen(host), sizeof hello.host - 1));
    hello.domain = ftmr_fingerprint_text(0, domain ? domain : host);
    ftmr_say_in_own_place(job, &hello, sizeof hello);
}

FTMR_FN void ftmr_hear_hellos(ftmr_job *job)
{
    ftmr_str all = ftmr_view(&job->agreed.bits);
    for (int rank = 0; all.size; rank++) {
        ftmr_hello hello;
        memcpy(&hello, ftmr_take(&all, sizeof hello).data, sizeof hello);
        memcpy(job->peers[rank].host, hello.host, sizeof hello.host);
        job->plan.members[rank].domain = hello.domain;
    }
}

/* A new epoch: no dataset is known to be where it should be, until a census says so. */
FTMR_FN void ftmr_replan(ftmr_job *job)
{
    ftmr_plan *plan = &job->plan;
    if (plan->members[ftmr_leader(job)].speed <= 0) /* Only the distrusted are left. */
        plan->members[ftmr_leader(job)].speed = 1;
    ftmr_plan_update(&job->status, plan);
    ftmr_choose_scribe(job);
    job->epoch++;
    job->held.count = 0;
    for (uint32_t partition = 0; partition < plan->partitions; partition++)
        if (ftmr_own_index(job, partition) < plan->copies)
            FTMR_PUSH(&job->status, job->held, partition);
    for (int rank = 0; rank < plan->ranks; rank++)
        job->peers[rank].held_seconds = 0;
    if (plan->ring.count < job->settings.quorum)
        ftmr_end_with(&job->status, job->checkpoints.enabled ? FTMR_STOPPED : FTMR_FAILED,
                      "only %zu ranks are left, and FTMR_QUORUM needs %" PRIu64, plan->ring.count,
                      job->settings.quorum);
}

/* The task that a dead rank was most likely in. */
FTMR_FN uint32_t ftmr_last_task_of(const ftmr_job *job, int rank)
{
    if (job->peers[rank].running)
        return job->peers[rank].running - 1;
    FTMR_EACH (assignment, job->schedule.assignments)
        if (assignment->runner == rank && assignment->expected && !assignment->claimed)
            return (uint32_t)(assignment - job->schedule.assignments.at);
    return FTMR_NO_BIT;
}

FTMR_FN void ftmr_mourn(ftmr_job *job, const ftmr_bits *survivors)
{
    if (!ftmr_bits_any(&job->recovery.dead) && job->recovery.noticed <= 0)
        job->recovery.noticed = ftmr_seconds();
    FTMR_EACH_BIT (rank, &job->live) {
        if (ftmr_bits_has(survivors, rank))
            continue;
        ftmr_bits_remove(&job->live, rank);
        ftmr_bits_add(&job->status, &job->recovery.dead, rank);
        job->plan.members[rank].speed = 0;
        uint32_t task = job->schedule.stage ? ftmr_last_task_of(job, (int)rank) : FTMR_NO_BIT;
        if (task != FTMR_NO_BIT)
            ftmr_blame_task(job, job->schedule.stage, task);
    }
    for (uint32_t partition = 0; partition < job->plan.partitions; partition++)
        if (!ftmr_bits_has(&job->live, (uint32_t)*ftmr_holders(&job->plan, partition)))
            ftmr_bits_add(&job->status, &job->recovery.orphans, partition);
    job->checkpoints.may_hold_work = job->checkpoints.enabled;
    ftmr_replan(job);
    if (job->settings.scope != FTMR_SCOPE_RANK) /* A scribe may have died with its offers. */
        ftmr_forget_saves(job);
    if (ftmr_leads(job) && job->checkpoints.job_directory.text[0])
        ftmr_check_crash_notes(job);
}

/* One line for each recovery, when work goes on. */
FTMR_FN void ftmr_announce_recovery(ftmr_job *job)
{
    ftmr_recovery *recovery = &job->recovery;
    if (ftmr_bits_any(&recovery->dead) && ftmr_leads(job) && !job->settings.quiet) {
        ftmr_description dead = ftmr_describe_ranks(&recovery->dead);
        ftmr_clear_progress(job);
        ftmr_say("%s died; %" PRIu32 " go on after %.0f ms, with %" PRIu32
                 " partitions restored from "
                 "memory, %" PRIu32 " from checkpoints, and %" PRIu32 " tasks to redo",
                 dead.text, ftmr_bits_count(&job->live), (ftmr_seconds() - recovery->noticed) * 1e3,
                 recovery->from_memory, recovery->from_disk, recovery->redone);
    }
    job->recovered.from_memory += recovery->from_memory;
    job->recovered.from_disk += recovery->from_disk;
    job->recovered.redone += recovery->redone;
    free(recovery->dead.at);
    free(recovery->orphans.at);
    memset(recovery, 0, sizeof *recovery);
}

/* After a clean round. A distrusted rank stays in the job, but gets no work. */
FTMR_FN void ftmr_dismiss_distrusted(ftmr_job *job)
{
    FTMR_EACH_BIT (rank, &job->agreed.distrusted) {
        if (job->plan.members[rank].speed <= 0 || job->plan.ring.count <= job->settings.quorum)
            continue;
        job->plan.members[rank].speed = 0;
        ftmr_replan(job);
        if (ftmr_leads(job))
            ftmr_say("rank %" PRIu32 " on %s has been wrong %d times, and gets no more work", rank,
                     job->peers[rank].host, FTMR_MOST_STRIKES);
    }
}

/* Between stages: moves partitions away from ranks that take much longer over theirs. All ranks
 * have the same times, since only those of clean rounds are counted. */
FTMR_FN void ftmr_rebalance(ftmr_job *job)
{
    ftmr_plan *plan = &job->plan;
    double longest = 0, usual = 0;
    FTMR_EACH (rank, plan->ring) {
        double seconds = job->peers[*rank].held_seconds;
        longest = seconds > longest ? seconds : longest;
        usual += seconds / plan->partitions;
    }
    if (job->settings.replicas > 1 || longest < job->balance_seconds)
        return;
    double *speeds = FTMR_NEW(&job->status, double, plan->ranks);
    FTMR_EACH (rank, plan->ring) {
        ftmr_member *member = &plan->members[*rank];
        double seconds = job->peers[*rank].held_seconds;
        speeds[*rank] = member->speed;
        if (member->load > 1 && seconds > 0)
            member->speed = usual * member->load / seconds;
        job->peers[*rank].held_seconds = 0;
    }
    if (ftmr_plan_set_quotas(plan) * usual < 0.75 * longest) {
        job->balance_seconds *= 2; /* One heavy partition would otherwise be chased for ever. */
        ftmr_replan(job);
    } else {
        FTMR_EACH (rank, plan->ring)
            plan->members[*rank].speed = speeds[*rank];
    }
    free(speeds);
}

#endif
