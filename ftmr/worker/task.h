/* The worker. It runs one task at a time, and keeps its buffers from one to the next.
 *
 * It knows nothing of other ranks. Between records it checks in with its supervisor, which sees to
 * messages, stops and checkpoints, and says whether the task is still wanted. */
#ifndef FTMR_WORKER_TASK_H
#define FTMR_WORKER_TASK_H

#include "../data/lookup.h"
#include "../io/part.h"
#include "../job/inject.h"
#include "../job/ledger.h"

typedef struct {
    /* Returns whether the task is to go on. Only `between_records` can its progress be saved. */
    bool (*check_in)(void *context, double now, bool between_records);
    void *context;
} ftmr_supervisor;

typedef struct ftmr_per_rank {
    struct ftmr_per_rank *next;
    const char *name;
    void *state;
    void (*tear_down)(void *state);
} ftmr_per_rank;

struct ftmr_task {
    uint32_t countdown, stride; /* Records until the next check-in; and between them. */
    uintptr_t thread;
    ftmr_status *status;
    ftmr_pager *pager;
    const ftmr_settings *settings;
    ftmr_injector *injector;
    ftmr_supervisor supervisor;
    int rank;

    /* What it is to do. */
    const ftmr_stage *stage;
    uint32_t index;
    ftmr_runs
        runs[FTMR_SIDES]; /* Of each member of an input: all that its grains lie in, not held. */
    bool writes_part;     /* Or a writer's bytes are only digested. */
    bool leaves_mark;
    bool awaits_mark;
    ftmr_mark mark;       /* Its own; or while `awaits_mark`, the one that it must come to. */
    ftmr_pieces progress; /* What an earlier run saved, to go on from once the mark is met. */

    /* How far it has come. */
    uint32_t thinning;            /* When sampling, the callback sees one record in this many. */
    uint64_t records, resumed_at; /* Counted at each check-in; those that `progress` stood for. */
    uint64_t new_records;         /* Since the supervisor last took note. */
    uint32_t grain;               /* Of the stage. */
    uint64_t grain_start;         /* The records that came before it. */
    uint64_t key_index; /* Over an indexed input, that of the current key's first value. */
    uint64_t random_state;
    double started, checked_in;
    bool abandoned;
    bool torn;   /* A callback has been told to give up, so its record may be half done. */
    bool raised; /* The error is its callback's or its reader's, and not the machine's. */
    bool ended_at_mark, missed_mark;

    /* What it makes, and what with. */
    ftmr_result result; /* Its totals are of this grain, */
    ftmr_tree totals;   /* and these of the earlier ones. */
    ftmr_bytes shares; /* More of its result's bytes; not saved, since resuming finds them again. */
    ftmr_encoder encoders[2]; /* For a key and a value. */
    ftmr_emitter emitters[FTMR_SIDES];
    FTMR_LIST(ftmr_lookup_table) tables;
    FTMR_LIST(size_t) pinned_tables;
    ftmr_in in;
    ftmr_part part;
    bool keeps_part;         /* It stays open while the task is suspended. */
    ftmr_per_rank *per_rank; /* The newest first. A callback's own threads may read the list. */
};

FTMR_HOT uint64_t ftmr_records_seen(const ftmr_task *task)
{
    return task->records + task->stride - task->countdown;
}

/* Of the pieces that the task has filled. */
FTMR_FN ftmr_digest ftmr_digest_blocks(const ftmr_task *task)
{
    ftmr_digest digest = FTMR_ZERO;
    for (unsigned side = 0; side < FTMR_SIDES; side++)
        FTMR_EACH (piece, task->emitters[side].sealed)
            digest = ftmr_digest_add(digest, &(*piece)->frame.checksum, sizeof(ftmr_digest));
    return digest;
}

FTMR_FN size_t ftmr_bytes_of_blocks(const ftmr_task *task)
{
    return ftmr_total_bytes(&task->emitters[0].sealed) +
           ftmr_total_bytes(&task->emitters[1].sealed);
}

FTMR_FN void ftmr_discard_blocks(ftmr_task *task)
{
    for (unsigned side = 0; side < FTMR_SIDES; side++)
        ftmr_release_all(task->pager, &task->emitters[side].sealed);
}

FTMR_FN void ftmr_unpin_tables(ftmr_task *task)
{
    while (task->pinned_tables.count) {
        ftmr_lookup_table *table =
            &task->tables.at[task->pinned_tables.at[--task->pinned_tables.count]];
        ftmr_unpin(task->pager, table->piece);
        table->tags = NULL;
    }
}

/* Between stages. The combiners' tables are kept for the next, unless they are large beside the
 * budget. */
FTMR_FN void ftmr_trim_worker(ftmr_task *task)
{
    for (unsigned side = 0; side < FTMR_SIDES; side++)
        if (task->emitters[side].table.slots.capacity >
            task->pager->budget_bytes / 2 + FTMR_HUGE_PAGE_BYTES)
            ftmr_table_free(&task->emitters[side].table);
}

FTMR_FN void ftmr_worker_free(ftmr_task *task)
{
    for (ftmr_per_rank *each; (each = task->per_rank); free(each)) {
        task->per_rank = each->next;
        each->tear_down(each->state);
        free(each->state);
    }
    for (unsigned side = 0; side < FTMR_SIDES; side++) {
        ftmr_emitter_free(&task->emitters[side]);
        free(task->encoders[side].bytes.at);
        FTMR_EACH (run, task->runs[side])
            free(run->at);
        free(task->runs[side].at);
    }
    FTMR_EACH (table, task->tables)
        ftmr_release(task->pager, table->piece);
    free(task->tables.at);
    free(task->pinned_tables.at);
    ftmr_result_free(&task->result);
    ftmr_buffer_free(&task->in.buffer);
    ftmr_buffer_free(&task->in.gzip.buffer);
    ftmr_buffer_free(&task->part.buffer);
    free(task->shares.at);
    free(task->totals.at);
    free(task->progress.at);
}

#endif
