/* What each rank tells ftmr-run, in a small file that it rewrites a few times a second. */
#ifndef FTMR_IO_HEARTBEAT_H
#define FTMR_IO_HEARTBEAT_H

#include "../base/file.h"

#define FTMR_HEARTBEAT_SECONDS 0.2

/* With the backend's name after it, this is in every program, where ftmr-run looks for it. */
#define FTMR_BACKEND_MARK "ftmr backend: "

typedef enum {
    FTMR_HEARTBEAT_BUSY = 1,  /* In a job or in the caller's code, perhaps in one long record. */
    FTMR_HEARTBEAT_WAITING,   /* For other ranks. */
    FTMR_HEARTBEAT_CLOSED,    /* Its last job is closed, with `status`. */
    FTMR_HEARTBEAT_FINALIZING /* As closed, and no job can follow. */
} ftmr_heartbeat_state;

#define FTMR_HEARTBEAT_GET(field) \
    __atomic_load_n(&ftmr_process()->heartbeat.field, __ATOMIC_RELAXED)
#define FTMR_HEARTBEAT_SET(field, value) \
    __atomic_store_n(&ftmr_process()->heartbeat.field, (uint64_t)(value), __ATOMIC_RELAXED)
#define FTMR_HEARTBEAT_RAISE(field) FTMR_HEARTBEAT_SET(field, FTMR_HEARTBEAT_GET(field) + 1)

/* Opened and closed each time, since only that makes a write visible over NFS. */
FTMR_FN void ftmr_write_heartbeat(void)
{
    const char *path = ftmr_process()->heartbeat_path;
    ftmr_heartbeat now = {FTMR_HEARTBEAT_GET(state), FTMR_HEARTBEAT_GET(status),
                          FTMR_HEARTBEAT_GET(beats), FTMR_HEARTBEAT_GET(activity),
                          FTMR_HEARTBEAT_GET(jobs),  FTMR_HEARTBEAT_GET(saves)};
    int file = *path ? ftmr_open_file(path, O_WRONLY | O_CREAT, 0600) : -1;
    if (file >= 0) {
        ftmr_write_at(file, &now, sizeof now, 0);
        ftmr_close_file(file);
    }
}

/* Where no thread does it. */
FTMR_FN void ftmr_beat_in_line(double now)
{
    ftmr_process_state *process = ftmr_process();
    if (!process->heartbeat_path[0] ||
        __atomic_load_n(&process->beating_threads, __ATOMIC_RELAXED) ||
        now - process->beat_seconds < FTMR_HEARTBEAT_SECONDS)
        return;
    process->beat_seconds = now;
    ftmr_write_heartbeat();
}

#endif
