/* Where each rank's time goes, and what it has done, for FTMR_REPORT and FTMR_TRACE. */
#ifndef FTMR_JOB_METRICS_H
#define FTMR_JOB_METRICS_H

#include "../base/memory.h"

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

enum { FTMR_MOST_SPANS = 1000000 };

typedef struct {
    uint64_t reported; /* Not 0; so one that is 0 is a dead rank's. */
    double seconds[FTMR_PHASES], copier_seconds;
    uint64_t tasks, stolen_tasks, redone_tasks, rechecked_tasks, resumed_records;
    uint64_t sent_bytes, spilled_bytes, checkpoint_bytes, checkpoints;
} ftmr_counters;

typedef struct {
    uint32_t phase, stage, task, rank;
    double start, seconds;
} ftmr_span;

typedef struct {
    double opened;
    ftmr_counters own, *all; /* The latter on the leader, at the end. */
    FTMR_LIST(ftmr_span) spans;
} ftmr_metrics;

#endif
