/* What each rank tells ftmr-run, in a small file that it rewrites a few times a second. */
#ifndef FTMR_IO_PULSE_H
#define FTMR_IO_PULSE_H

#include "../base/file.h"

#define FTMR_PULSE_SECONDS 0.2

/* With the backend's name after it, this is in every program, where ftmr-run looks for it. */
#define FTMR_BACKEND_MARK "ftmr backend: "

enum {
    FTMR_PULSE_BUSY = 1,  /* In a job or in the caller's code, perhaps in one long record. */
    FTMR_PULSE_WAITING,   /* For other ranks. */
    FTMR_PULSE_CLOSED,    /* Its last job is closed, with `status`. */
    FTMR_PULSE_FINALIZING /* As closed, and no job can follow. */
};

typedef struct {
    uint64_t state, status;
    uint64_t beats;    /* Rises while the process runs; stays 0 if it may not have a thread. */
    uint64_t activity; /* Rises whenever the job gets anything done. */
    uint64_t jobs;     /* That have succeeded. */
    uint64_t saves;    /* Checkpoints with something new in them, since the last of those. */
} ftmr_pulse;

FTMR_HOT void ftmr_pulse_set(uint64_t *field, uint64_t value)
{
    __atomic_store_n(field, value, __ATOMIC_RELAXED);
}

FTMR_HOT void ftmr_pulse_raise(uint64_t *field)
{
    ftmr_pulse_set(field, __atomic_load_n(field, __ATOMIC_RELAXED) + 1);
}

/* Opened and closed each time, since only that makes a write visible over NFS. */
FTMR_FN void ftmr_pulse_write(const char *path, ftmr_pulse *pulse)
{
    ftmr_pulse now;
    now.state = __atomic_load_n(&pulse->state, __ATOMIC_RELAXED);
    now.status = __atomic_load_n(&pulse->status, __ATOMIC_RELAXED);
    now.beats = __atomic_load_n(&pulse->beats, __ATOMIC_RELAXED);
    now.activity = __atomic_load_n(&pulse->activity, __ATOMIC_RELAXED);
    now.saves = __atomic_load_n(&pulse->saves, __ATOMIC_RELAXED);
    now.jobs = __atomic_load_n(&pulse->jobs, __ATOMIC_RELAXED);
    int file = *path ? ftmr_open_file(path, O_WRONLY | O_CREAT, 0600) : -1;
    if (file >= 0) {
        ftmr_write_at(file, &now, sizeof now, 0);
        close(file);
    }
}

#endif
