/* Opening and closing jobs, as the process and ftmr-run see it. */
#ifndef FTMR_JOB_PROCESS_H
#define FTMR_JOB_PROCESS_H

#include "../io/heartbeat.h"
#include "../platform/network.h"
#include "settings.h"

FTMR_FN void ftmr_beat_at_finalize(void)
{
    if (FTMR_HEARTBEAT_GET(state) == FTMR_HEARTBEAT_CLOSED)
        FTMR_HEARTBEAT_SET(state, FTMR_HEARTBEAT_FINALIZING);
    ftmr_write_heartbeat();
}

FTMR_FN void ftmr_start_heartbeat(ftmr_process_state *process)
{
    const char *launcher_directory = ftmr_setting("FTMR_LAUNCHER_DIR", NULL);
    if (!launcher_directory || process->heartbeat_path[0])
        return;
    snprintf(process->heartbeat_path, sizeof process->heartbeat_path, "%s/heartbeat-%d",
             launcher_directory, ftmr_comm_rank(MPI_COMM_WORLD));
    ftmr_at_finalize(ftmr_beat_at_finalize);
}

/* Returns how many jobs this process has opened before. */
FTMR_FN uint64_t ftmr_process_enter(bool outlives_deaths)
{
    ftmr_process_state *process = ftmr_process();
    if (!__atomic_fetch_add(&process->open_jobs, 1, __ATOMIC_SEQ_CST)) {
        process->stop_signal = process->told_of_signal = false;
        ftmr_take_signals(outlives_deaths); /* Writing to a dead rank's socket raises SIGPIPE. */
    }
    ftmr_start_heartbeat(process);
    FTMR_HEARTBEAT_SET(state, FTMR_HEARTBEAT_WAITING); /* Until its first round has ended. */
    return __atomic_fetch_add(&process->jobs_opened, 1, __ATOMIC_SEQ_CST);
}

FTMR_FN void ftmr_process_leave(int status, bool told_of_signal)
{
    ftmr_process_state *process = ftmr_process();
    process->told_of_signal |= told_of_signal;
    if (status == FTMR_DONE) {
        FTMR_HEARTBEAT_RAISE(jobs);
        FTMR_HEARTBEAT_SET(saves, 0);
    }
    if (__atomic_sub_fetch(&process->open_jobs, 1, __ATOMIC_SEQ_CST))
        return;
    FTMR_HEARTBEAT_SET(status, status);
    FTMR_HEARTBEAT_SET(state, FTMR_HEARTBEAT_CLOSED);
    ftmr_write_heartbeat();
    ftmr_give_signals_back();
}

#endif
