/* The lineage: a job's datasets, and the stages that made them. It is the same on every rank. */
#ifndef FTMR_JOB_LINEAGE_H
#define FTMR_JOB_LINEAGE_H

#include "../base/bits.h"
#include "../data/emit.h"
#include "../data/partition.h"
#include "../io/input.h"
#include "layout.h"
#include "result.h"

typedef struct ftmr_job ftmr_job;   /* Only the driver can look inside. */
typedef struct ftmr_task ftmr_task; /* See worker/task.h. */
typedef struct ftmr_lineage ftmr_lineage;
typedef struct ftmr_stage ftmr_stage;
typedef struct ftmr_dataset ftmr_dataset;

enum { FTMR_SIDES = 2 }; /* A stage has up to two inputs, and up to two outputs. */

typedef enum {
    FTMR_FROM_STAGE,
    FTMR_FROM_UNION,
    FTMR_FROM_FILES,
    FTMR_FROM_NUMBERS,
    FTMR_FROM_MEMORY
} ftmr_origin;

typedef FTMR_LIST(ftmr_dataset *) ftmr_datasets;
typedef FTMR_LIST(uint64_t) ftmr_counts;

/* Blocks that are kept in case their holder dies: all that `tasks` emitted for the partitions from
 * `first` to `end`, or else for all the others. */
typedef struct {
    uint32_t first, end;
    bool is_inside;
    ftmr_bits tasks;
    ftmr_pieces blocks;
} ftmr_log_of_blocks;

struct ftmr_dataset {
    ftmr_job *job;
    const ftmr_shape *shape;
    const ftmr_layout *layout;
    uint64_t signature;        /* Of all that went into it. */
    ftmr_size size;            /* Its bytes are 0 in a job of version 1. */
    uint64_t repeated_keys;    /* Of its records, how many a union combines with others. */
    const ftmr_ranges *ranges; /* If it is sorted. */
    ftmr_counts firsts; /* Once it is indexed: the records before each grain, and last all. */

    ftmr_datasets members; /* Those that hold its records: itself, or a union's parts. */
    ftmr_origin origin;
    bool dropped;
    bool is_uncounted; /* `repeated_keys` is not known, as when an old journal replays a union. */

    /* From files. */
    bool is_in_doubt; /* Touched since the checkpoint, though sizes and times are the same. */
    ftmr_listing listing;
    const ftmr_reader *reader;
    ftmr_bytes argument;

    /* From a stage. */
    ftmr_stage *stage;
    uint32_t lane_shift; /* The log of the grains in a lane. */
    uint32_t id;
    uint32_t holds;     /* By the user and by unions. */
    uint32_t unheld_at; /* How many stages there were when the last hold went. */

    /* What the coordinator has decided about it. */
    uint32_t needed_until; /* The last stage that reads it, for a recovery that has rebuilt it. */
    uint32_t whole_epoch;  /* While this is the current epoch, all of it is where the plan says. */
    ftmr_bits wanted;
    ftmr_bits filled;  /* The partitions that have records, */
    bool is_surveyed;  /* if that is known. */
    bool is_copied;    /* The backend wants it to be, */
    bool keeps_inputs; /* and until it is, they must stay. */
    uint32_t copied_epoch;
    uint32_t copied_tasks; /* While its stage runs: those that were in this rank's last copies. */
    uint32_t dependants;   /* Datasets that would be made again from this one. */
    size_t held_bytes;     /* By the rank that has most of it. */
    double inherited_seconds; /* Of the stages before it that would have to run again too. */

    /* What this rank's store has of it. */
    FTMR_LIST(ftmr_partition *) partitions; /* In order. */
    FTMR_LIST(ftmr_log_of_blocks) logs;
    size_t place;                /* Among the resident ones, */
    bool is_resident, is_unheld; /* if it is one; and whether it is listed as unheld too. */
    bool retains_logs;           /* They stay when it is swept. */
    ftmr_pieces to_save;
    ftmr_bits whole_to_save, kept_for_recheck;
    FTMR_LIST(uint32_t) own_files;
};

typedef struct {
    const char *name;
    void (*run)(ftmr_task *task);
    bool (*group_in_order)(ftmr_grouper *grouper); /* Given if it emits its keys in order. */
    void (*conclude)(ftmr_stage *stage);           /* May boil down the result's bytes. */
    ftmr_dataset *inputs[FTMR_SIDES];
    const ftmr_shape *outputs[FTMR_SIDES];
    const ftmr_ranges *ranges[FTMR_SIDES]; /* Of sorted outputs. They are sampled if not given. */
    ftmr_dataset *temporaries[FTMR_SIDES]; /* Inputs that were made for this call alone. */
    ftmr_str parameters;
    ftmr_bytes carries; /* What each part needs to know of those before it; see worker/carry.h. */
    bool
        keeps_keys; /* It emits only the key that it is given, to a dataset that is placed alike. */
    bool makes_pairs;         /* It is an inner join. */
    bool by_part;             /* Each task reads one part. */
    bool measures;            /* Its result is each grain's first tally. */
    bool groups;              /* The callback sees a key's values together. */
    bool has_callback;        /* It runs the user's code, which may read anything. */
    bool only_compares;       /* A writer whose output is there already. */
    bool never_replays;       /* It runs on a restart too, since its effect is not in its result. */
    const ftmr_shape *sample; /* If set, the stage only samples the keys that go to this side. */
    unsigned sampled_side;
    uint64_t sampled_bytes;                 /* What the samples say that the outputs will have. */
    const char *output_path, *staging_path; /* For a writer. */
    const void *context;                    /* For `run` and `conclude`, during the call only. */
} ftmr_call;

/* How a long task stood early on, so that it can be rechecked without running all of it. */
typedef struct {
    uint64_t records; /* 0 for none. */
    ftmr_digest digest;
} ftmr_mark;

/* What some neighbouring tasks gave: the sum of their digests, and of their results, packed. */
typedef struct {
    uint32_t first, count;
    ftmr_digest digest;
    ftmr_bytes result;
} ftmr_outcome;

typedef FTMR_LIST(ftmr_outcome) ftmr_outcomes; /* In order, and apart. */

/* Tasks are numbered: first those that run the callback, and then the follow-ups. Those group each
 * partition of each output; or for a writer under a quorum, read each part back. */
struct ftmr_stage {
    ftmr_lineage *lineage;
    ftmr_call call;
    ftmr_bytes parameters;
    ftmr_piece *archive; /* Holds what is large, once the stage is old; see store/archive.h. */
    uint32_t id, repeat; /* How many earlier stages have its name. */
    uint32_t tasks, all_tasks;
    uint32_t grains;              /* A task is 2^task_shift of these; */
    uint32_t task_shift, joining; /* The latter is the part of that which timing has chosen. */
    uint32_t grain_shift;         /* and over datasets, one is 2^grain_shift of the layout's. */
    uint32_t part_shift;          /* The log of the layout's grains in a part of its input. */
    const uint64_t *firsts;       /* Its input's, if that is indexed. */
    bool scans; /* Its files are so small that each task reads from their start. */
    uint64_t signature, grain_bytes,
        split_bytes; /* The latter are of files: a grain's, a task's. */
    ftmr_dataset *outputs[FTMR_SIDES];
    uint64_t random_seed;
    double started, seconds;
    double work_seconds; /* These two as all ranks have agreed; */
    size_t most_blocks;  /* the latter of any one task. */
    bool attempted, finished;
    ftmr_bits todo;
    ftmr_bits incomplete,
        lacking; /* Partitions, as the last census found; see recovery/census.h. */

    /* Its ledger. An entry is for 2^entry_shift of the callback's tasks, or 2^follow_up_shift
     * others. */
    uint32_t entry_shift, follow_up_shift, entries;
    ftmr_bits
        known; /* Entries whose digest, and until the stage is finished whose result, is here. */
    ftmr_digest *digests;
    ftmr_bytes *results;
    size_t result_bytes;
    ftmr_outcomes fragments;    /* Of entries that are not whole yet. */
    ftmr_outcomes own_outcomes; /* Of this rank's tasks, if those share entries; in any order. */
    ftmr_result result;
    FTMR_LIST(ftmr_mark) marks; /* Of the first task in each of the first so many entries. */

    bool on_trial, refuted; /* It is from the journal, and still the newest; a task has differed. */
    ftmr_bits rechecks;     /* Tasks that must match before it is believed, */
    ftmr_bits unconfirmed;  /* and have yet to. */
};

struct ftmr_lineage {
    ftmr_job *job;
    ftmr_status *status;
    ftmr_layout layout;

    uint64_t signature; /* Of the calls so far, */
    const char *call;   /* of which this is the latest. */
    bool is_resumed;
    FTMR_LIST(ftmr_stage *) stages;
    ftmr_datasets datasets;
    FTMR_LIST(ftmr_ranges *) ranges;
    ftmr_datasets live;   /* Those of stages that are held, or that others depend on. */
    ftmr_dataset nothing; /* These two are what calls give once the job has halted. */
    ftmr_stage no_stage;
};

FTMR_FN void ftmr_lineage_init(ftmr_lineage *lineage, ftmr_job *job, ftmr_status *status)
{
    lineage->job = lineage->nothing.job = job;
    lineage->status = status;
    lineage->nothing.stage = &lineage->no_stage;
    lineage->no_stage.lineage = lineage;
    lineage->no_stage.outputs[0] = lineage->no_stage.outputs[1] = &lineage->nothing;
}

FTMR_FN ftmr_dataset *ftmr_new_dataset(ftmr_lineage *lineage, ftmr_origin origin,
                                       const ftmr_shape *shape, uint64_t signature)
{
    ftmr_dataset *dataset = FTMR_NEW(lineage->status, ftmr_dataset, 1);
    dataset->job = lineage->job;
    dataset->origin = origin;
    dataset->shape = shape;
    dataset->layout = &lineage->layout;
    dataset->signature = signature;
    dataset->stage = &lineage->no_stage;
    FTMR_PUSH(lineage->status, lineage->datasets, dataset);
    return dataset;
}

/* Every collective call is noted, so that the next round finds ranks that have parted ways. */
FTMR_FN void ftmr_note_call(ftmr_lineage *lineage, const char *name, uint64_t arguments)
{
    lineage->call = name;
    lineage->signature = ftmr_fingerprint_text(lineage->signature + arguments, name);
}

/* NULL for an id that names none, as in a message from a rank that has gone another way. */
FTMR_FN ftmr_dataset *ftmr_dataset_by_id(const ftmr_lineage *lineage, uint32_t id)
{
    return id / FTMR_SIDES < lineage->stages.count
               ? lineage->stages.at[id / FTMR_SIDES]->outputs[id % FTMR_SIDES]
               : NULL;
}

/* ---- Small questions about a stage */

/* Over the members of all of a stage's inputs. */
#define FTMR_EACH_INPUT(member, stage)                                                      \
    for (unsigned ftmr_side = 0; ftmr_side < FTMR_SIDES && (stage)->call.inputs[ftmr_side]; \
         ftmr_side++)                                                                       \
        FTMR_EACH (member, (stage)->call.inputs[ftmr_side]->members)

#define FTMR_EACH_OUTPUT(dataset, stage)                         \
    for (ftmr_dataset *dataset = (stage)->outputs[0]; (dataset); \
         (dataset) = (dataset) == (stage)->outputs[1] ? NULL : (stage)->outputs[1])

/* Whether its tasks are partitions of its inputs, and so run where those are. */
FTMR_FN bool ftmr_reads_partitions(const ftmr_stage *stage)
{
    return stage->call.inputs[0]->origin <= FTMR_FROM_UNION;
}

FTMR_FN uint32_t ftmr_parts_of_input(const ftmr_stage *stage)
{
    return ftmr_runs_in(stage->lineage->layout.grains, stage->part_shift);
}

FTMR_FN bool ftmr_is_from_arrays(const ftmr_stage *stage)
{
    return stage->call.inputs[0]->origin == FTMR_FROM_MEMORY;
}

FTMR_FN bool ftmr_is_rechecking(const ftmr_stage *stage) { return stage->rechecks.count; }

FTMR_FN uint32_t ftmr_grouping_task(const ftmr_dataset *dataset, uint32_t partition)
{
    const ftmr_stage *stage = dataset->stage;
    FTMR_ASSERT(partition < stage->lineage->layout.partitions);
    return stage->tasks + dataset->id % FTMR_SIDES * stage->lineage->layout.partitions + partition;
}

/* The numbers that a grain of a numbered source covers start here. */
FTMR_FN uint64_t ftmr_first_number(const ftmr_stage *stage, uint32_t grain)
{
    return (uint64_t)((ftmr_u128)stage->call.inputs[0]->size.records *
                      ftmr_min(grain, stage->grains) / stage->grains);
}

typedef struct {
    uint32_t first, end;
} ftmr_range;

/* The layout's grains that a task over datasets reads, */
FTMR_FN ftmr_range ftmr_grains_of_task(const ftmr_stage *stage, uint32_t task)
{
    const uint32_t shift = stage->task_shift + stage->grain_shift;
    ftmr_range grains = {task << shift,
                         (uint32_t)ftmr_min((task + 1) << shift, stage->lineage->layout.grains)};
    return grains;
}

/* and the partitions that they lie in. */
FTMR_FN ftmr_range ftmr_partitions_of_task(const ftmr_stage *stage, uint32_t task)
{
    const uint32_t shift = stage->lineage->layout.partition_shift;
    ftmr_range grains = ftmr_grains_of_task(stage, task);
    ftmr_range partitions = {grains.first >> shift, ftmr_runs_in(grains.end, shift)};
    return partitions;
}

#define FTMR_EACH_IN(number, range)                                                            \
    for (uint32_t number = (range).first, number##_end = (range).end; (number) < number##_end; \
         (number)++)

#endif
