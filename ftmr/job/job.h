/* The state of a job. Everything that a rank knows of it is in these structs. */
#ifndef FTMR_JOB_JOB_H
#define FTMR_JOB_JOB_H

#include "../data/emit.h"
#include "../data/partition.h"
#include "../io/copier.h"
#include "../io/input.h"
#include "../io/part.h"
#include "../net/wire.h"
#include "plan.h"
#include "sayings.h"
#include "settings.h"

typedef struct ftmr_job ftmr_job;
typedef struct ftmr_stage ftmr_stage;
typedef struct ftmr_dataset ftmr_dataset;
typedef struct ftmr_task ftmr_task;
struct ftmr_local;

enum { FTMR_SIDES = 2 }; /* A stage has up to two inputs, and up to two outputs. */

/* ---- Datasets and stages: the lineage, which is the same on every rank. */

typedef enum {
    FTMR_FROM_STAGE,
    FTMR_FROM_UNION,
    FTMR_FROM_FILES,
    FTMR_FROM_NUMBERS,
    FTMR_FROM_MEMORY
} ftmr_origin;

typedef FTMR_LIST(ftmr_dataset *) ftmr_datasets;

struct ftmr_dataset {
    ftmr_job *job;
    ftmr_origin origin;
    const ftmr_shape *shape;
    uint64_t signature; /* Of all that went into it. */
    uint64_t records;
    uint64_t repeated_keys; /* Of those records, how many a union combines with others. */
    bool is_uncounted;      /* That is not known, as in a union that an old journal replays. */
    ftmr_datasets members;  /* Those that hold its records: itself, or a union's parts. */
    bool dropped;

    /* From files. */
    ftmr_listing listing;
    const ftmr_reader *reader;
    ftmr_bytes argument;
    bool is_in_doubt; /* They have been touched since the checkpoint, but kept their sizes and
                         times. */

    /* From a stage. */
    ftmr_stage *stage;
    uint32_t id;
    uint32_t holds;        /* By the user and by unions. */
    uint32_t unheld_at;    /* How many stages there were when the last hold went. */
    uint32_t needed_until; /* The last stage that reads it, for a recovery that has rebuilt it. */
    uint32_t whole_epoch;  /* While this is the job's epoch, all of it is where the plan says. */
    uint32_t copied_epoch;
    uint32_t leaners; /* Datasets that have no copy, and would be made again from this one. */
    bool leans;
    ftmr_bits wanted;
    ftmr_ranges ranges;
    ftmr_partition *partitions; /* NULL if this rank holds none. */
    ftmr_pieces to_save;
    ftmr_bits whole_to_save, kept_for_recheck;
    FTMR_LIST(uint32_t) own_files;
};

/* What a task found out besides its records. A stage's result is its tasks' results in order. */
typedef struct {
    FTMR_LIST(uint64_t) tallies;
    FTMR_LIST(double) totals;
    ftmr_bytes bytes;
} ftmr_result;

typedef struct {
    const char *name;
    void (*run)(ftmr_task *task);
    void (*conclude)(ftmr_stage *stage); /* May boil down the result's bytes. */
    ftmr_dataset *inputs[FTMR_SIDES];
    const ftmr_shape *outputs[FTMR_SIDES];
    ftmr_str parameters;
    bool groups;              /* The callback sees a key's values together. */
    bool has_callback;        /* It runs the user's code, which may read anything. */
    bool only_compares;       /* A writer whose output is there already. */
    bool never_replays;       /* It runs on a restart too, since its effect is not in its result. */
    const ftmr_shape *sample; /* If set, the stage only samples the keys that go to this side. */
    unsigned sampled_side;
    const char *output_path, *staging_path; /* For a writer. */
    const void *context;                    /* For `run` and `conclude`, during the call only. */
} ftmr_call;

/* How a long task stood early on, so that it can be rechecked without running all of it. */
typedef struct {
    uint64_t records; /* 0 for none. */
    ftmr_digest digest;
} ftmr_mark;

/* Tasks are numbered: first those that run the callback, then one for each partition of each
 * output, which settles it. A writer under a quorum has one for each part, which reads it back. */
struct ftmr_stage {
    ftmr_job *job;
    ftmr_call call;
    ftmr_bytes parameters;
    uint32_t id, repeat; /* How many earlier stages have its name. */
    uint32_t tasks, all_tasks;
    uint64_t signature, split_bytes;
    ftmr_dataset *outputs[FTMR_SIDES];
    double started, seconds;
    bool attempted, finished;
    bool on_trial, refuted; /* It is from the journal, and still the newest; a task has differed. */
    ftmr_bits rechecks,
        unconfirmed;            /* Tasks that must match before it is believed; and have yet to. */
    FTMR_LIST(ftmr_mark) marks; /* Of the first so many tasks. */

    ftmr_bits
        known; /* Tasks whose digest, and until the stage is finished whose result, is here. */
    ftmr_digest *digests;
    ftmr_bytes *results;
    size_t result_bytes;
    ftmr_result result;
    ftmr_bits todo;
};

/* ---- Rounds */

enum { FTMR_MOST_STRIKES = 3 }; /* Times outvoted before a rank gets no more work. */

enum { FTMR_HOST_BYTES = 64 };

typedef struct {
    char host[FTMR_HOST_BYTES];
    bool fence_sent, fence_heard, last_heard; /* In this round. */
    ftmr_pieces pending; /* Pieces that wait for the frame that explains them. */
    bool pending_damaged;
    uint32_t running; /* The task that it last claimed, plus one. */
    double running_since, seconds_left, longest;
    double round_seconds,
        held_seconds; /* Spent on its own partitions: now, and since the last plan. */
    ftmr_model model;
    unsigned strikes;
} ftmr_peer;

typedef struct {
    int rank;
    uint32_t stage, task;
    ftmr_digest digest;
    ftmr_pieces pieces;
    uint32_t holders; /* Bit i is set if each partition's i-th holder was sent its blocks. */
    bool intact;
} ftmr_ballot;

/* One task in one round. */
typedef struct {
    int runner, claimant; /* By the plan; and of those that have claimed it, the one to go on. */
    uint8_t expected, reported, own_place; /* The last is this rank's among the runners. */
    bool claimed, adopted, resolved;
    FTMR_LIST(ftmr_ballot) ballots;
} ftmr_assignment;

typedef struct {
    ftmr_stage *stage; /* NULL in a round that runs no tasks. */
    FTMR_LIST(ftmr_assignment) assignments;
    FTMR_LIST(uint32_t) queue; /* This rank's tasks. */
    uint32_t unresolved[2];    /* Of the callback's tasks, and of the others. */
    uint32_t assigned;
    size_t unfolded_bytes;
    double started, folded;
    bool following_up; /* This rank has begun on the others. */
} ftmr_schedule;

/* ---- The task that is running */

struct ftmr_task {
    uint32_t countdown, stride; /* Records until the next look around; and between looks. */
    uintptr_t thread;
    ftmr_job *job;
    ftmr_stage *stage;
    uint32_t index;
    uint32_t thinning;            /* When sampling, the callback sees one record in this many. */
    uint64_t records, resumed_at; /* Counted at each look; those that a checkpoint stands for. */
    uint64_t random_state;
    double started, looked, saved;
    bool abandoned, raised, save_due, has_progress_file;
    bool torn;      /* A callback has been told to give up, so its record may be half done. */
    ftmr_mark mark; /* Its own; or while `awaits_mark`, the one that it must come to. */
    bool awaits_mark;
    bool has_verdict;     /* A recheck has ended at the mark, */
    ftmr_digest verdict;  /* and reports this: the known digest, if the mark was the same. */
    ftmr_pieces progress; /* What an earlier run saved, until the mark has been met. */
    ftmr_result result;
    ftmr_bytes
        shares; /* Of the records that files promise; not saved, since resuming counts again. */
    ftmr_encoder encoders[2]; /* For a key and a value. */
};

/* ---- Checkpoints, and accounts of where the time went */

typedef struct {
    bool enabled, due, saved_in_stage;
    bool may_hold_work;     /* After a restart or a death, the files may have what ranks lack. */
    bool replaying_lineage; /* The live datasets are not all there, so a checkpoint is partial. */
    ftmr_path job_directory;
    int lock, error;
    ftmr_copier copier;
    unsigned in_flight, warnings;
    int scribe;                             /* Of the ranks that commit together with this one, */
    uint32_t group_ranks, group_partitions; /* which are this many, and own this many. */
    ftmr_bits offered;
    uint32_t offers;
    uint32_t files, durable_stage, swept_stage;
    double last_seconds, interval_seconds, cost_seconds;
    uint64_t records, program;
    ftmr_bytes journal, saved; /* This launch's finished stages; all that a restart has read. */
    ftmr_str to_replay;
    uint32_t uncounted_stages; /* So many came from a journal of version 1. */
    ftmr_bits on_disk;         /* The datasets that had files at the restart. */
    ftmr_pieces recheck_inputs;
    ftmr_bytes libraries;
    ftmr_names spent_files;
} ftmr_checkpoints;

#define FTMR_PHASE_NAMES                                                   \
    {                                                                      \
        "map", "group", "reduce", "write", "wait", "recover", "checkpoint" \
    }
typedef enum {
    FTMR_IN_MAP,
    FTMR_IN_GROUP,
    FTMR_IN_REDUCE,
    FTMR_IN_WRITE,
    FTMR_IN_WAIT,
    FTMR_IN_RECOVER,
    FTMR_IN_CHECKPOINT,
    FTMR_PHASES
} ftmr_phase;

typedef struct {
    uint64_t reported; /* Not 0; so one that is 0 is a dead rank's. */
    double seconds[FTMR_PHASES], copier_seconds;
    uint64_t tasks, stolen_tasks, redone_tasks, rechecked_tasks, resumed_records;
    uint64_t sent_bytes, spilled_bytes, checkpoint_bytes, checkpoints;
} ftmr_account;

typedef struct {
    uint32_t phase, stage, task, rank;
    double start, seconds;
} ftmr_span;

typedef struct {
    ftmr_bits dead, orphans; /* Ranks, and the partitions that they owned. */
    double noticed;
    uint32_t from_memory, from_disk, redone;
} ftmr_recovery;

typedef struct ftmr_cache {
    struct ftmr_cache *next;
    const char *name;
    void *state;
    void (*tear_down)(void *state);
} ftmr_cache;

struct ftmr_job {
    const char *backend; /* First, so that code built for another backend can tell. */
    ftmr_status status;
    int halted; /* The status that all ranks have agreed to end with. */
    ftmr_settings settings;
    uint64_t identity, launch;
    uint64_t signature,
        declared;     /* Of the calls so far; and of what they say the job depends on. */
    const char *call; /* The latest. */
    ftmr_bytes command;
    double opened, polled, shown, pulsed;
    bool on_terminal, line_shown, keeps_errors, loses_data, was_signalled;

    ftmr_store store;
    ftmr_wire wire;
    ftmr_peer *peers;
    ftmr_bits live, excused; /* The dead that the caller has been told of. */
    ftmr_plan plan;
    uint32_t epoch;         /* Rises whenever the plan changes. */
    uint32_t renewed_epoch; /* The last in which idle datasets were brought to their holders. */
    uint32_t active; /* How many of a partition's holders work on it; the others keep copies. */
    FTMR_LIST(uint32_t) held;
    double balance_seconds;
    ftmr_sayings says, hears, agreed;
    bool meets_fences;    /* This rank has sent its own, so it answers any other at once. */
    uint32_t open_fences; /* Sent, and not yet met by the peer's. */
    uint32_t steps_heard; /* A bit for each step of spreading the sayings. */

    FTMR_LIST(ftmr_stage *) stages;
    ftmr_datasets datasets, resident;
    ftmr_dataset nothing; /* These two are what calls give once the job has halted. */
    ftmr_stage no_stage;
    ftmr_names outputs_to_come;
    FTMR_LIST(struct ftmr_local *) locals; /* The iterators that are open. */
    void (*detach_local)(struct ftmr_local *local);
    ftmr_schedule schedule;
    FTMR_LIST(ftmr_ballot) unjudged;
    uint32_t writer_turn;
    FTMR_LIST(uint64_t) fatal_tasks; /* For each death, the task that it may have been in. */

    ftmr_task task;
    ftmr_emitter emitters[FTMR_SIDES];
    ftmr_settler settler;
    ftmr_in in;
    ftmr_part part;
    ftmr_cache *caches; /* The newest first. A callback's own threads may read the list. */

    ftmr_checkpoints checkpoints;
    ftmr_recovery recovery, recovered;
    uint64_t visits[FTMR_POINTS];
    ftmr_account account, *accounts;
    FTMR_LIST(ftmr_span) spans;
};

/* ---- Small questions about a job */

/* The rank that does what one must do for all. It is no master: when it dies, the next one is. */
FTMR_FN int ftmr_leader(const ftmr_job *job)
{
    FTMR_EACH_BIT (rank, &job->live)
        if (job->plan.members[rank].speed > 0)
            return (int)rank;
    return (int)ftmr_bits_next(&job->live, 0);
}

FTMR_FN bool ftmr_leads(const ftmr_job *job) { return ftmr_leader(job) == job->wire.rank; }
FTMR_FN bool ftmr_votes(const ftmr_job *job) { return job->settings.quorum > 1; }

/* Whether this rank knows that the job is to end, though that may not be agreed yet. */
FTMR_FN bool ftmr_is_ending(const ftmr_job *job) { return job->status.code || job->hears.code; }

FTMR_FN uint32_t ftmr_own_index(const ftmr_job *job, uint32_t partition)
{
    return ftmr_holder_index(&job->plan, partition, job->wire.rank);
}

/* Over the members of all of a stage's inputs. */
#define FTMR_EACH_INPUT(member, stage)                                                      \
    for (unsigned ftmr_side = 0; ftmr_side < FTMR_SIDES && (stage)->call.inputs[ftmr_side]; \
         ftmr_side++)                                                                       \
        FTMR_EACH (member, (stage)->call.inputs[ftmr_side]->members)

/* Whether its tasks are partitions of its inputs, and so run where those are. */
FTMR_FN bool ftmr_reads_partitions(const ftmr_stage *stage)
{
    return stage->call.inputs[0]->origin <= FTMR_FROM_UNION;
}

/* Of the pieces that the running task has filled. */
FTMR_FN ftmr_digest ftmr_digest_blocks(const ftmr_job *job)
{
    ftmr_digest digest = FTMR_ZERO;
    for (unsigned side = 0; side < FTMR_SIDES; side++)
        FTMR_EACH (piece, job->emitters[side].sealed)
            digest = ftmr_digest_add(digest, &(*piece)->frame.checksum, sizeof(ftmr_digest));
    return digest;
}

FTMR_FN bool ftmr_is_from_arrays(const ftmr_stage *stage)
{
    return stage->call.inputs[0]->origin == FTMR_FROM_MEMORY;
}

FTMR_FN bool ftmr_is_rechecking(const ftmr_stage *stage) { return stage->rechecks.count; }

/* Until the journal has been believed to its end, there is nothing new to save. */
FTMR_FN bool ftmr_is_replaying(const ftmr_job *job)
{
    return job->checkpoints.to_replay.size ||
           (job->stages.count && ftmr_is_rechecking(job->stages.at[job->stages.count - 1]));
}

/* Every collective call is noted, so that the next round finds ranks that have parted ways. */
FTMR_FN void ftmr_note_call(ftmr_job *job, const char *name, uint64_t arguments)
{
    job->call = name;
    job->signature = ftmr_fingerprint_text(job->signature + arguments, name);
}

FTMR_FN uint32_t ftmr_settling_task(const ftmr_dataset *dataset, uint32_t partition)
{
    return dataset->stage->tasks + dataset->id % FTMR_SIDES * dataset->job->plan.partitions +
           partition;
}

/* NULL for an id that names none, as in a frame from a rank that has gone another way. */
FTMR_FN ftmr_dataset *ftmr_dataset_by_id(const ftmr_job *job, uint32_t id)
{
    return id / FTMR_SIDES < job->stages.count
               ? job->stages.at[id / FTMR_SIDES]->outputs[id % FTMR_SIDES]
               : NULL;
}

#endif
