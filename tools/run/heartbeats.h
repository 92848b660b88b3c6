/* What the ranks' heartbeats say about an attempt. */
#ifndef TOOLS_HEARTBEATS_H
#define TOOLS_HEARTBEATS_H

#include "../../ftmr/io/heartbeat.h"
#include "children.h"

typedef struct {
    size_t ranks;   /* That have opened a job. */
    uint64_t life;  /* Changes for as long as the job is getting anywhere. */
    bool unwatched; /* A rank is in the program's own code, or has no thread to beat with. */
    bool finished;  /* A rank has closed its last job with success, and is leaving MPI. */
    int failure;    /* The status of a job that was closed without success. */
    uint64_t jobs, saves;
} heartbeats;

static inline heartbeats read_heartbeats(const char *directory)
{
    heartbeats all = {0};
    ftmr_names names = {0};
    ftmr_bytes bytes = {0};
    ftmr_list_directory(&heap, directory, "heartbeat-", &names);
    FTMR_EACH (name, names) {
        ftmr_path path = ftmr_path_of("%s/%s", directory, *name);
        ftmr_heartbeat heartbeat;
        if (!ftmr_read_file(&heap, path.text, &bytes) || bytes.count != sizeof heartbeat)
            continue;
        memcpy(&heartbeat, bytes.at, sizeof heartbeat);
        bool busy = heartbeat.state == FTMR_HEARTBEAT_BUSY,
             closed = heartbeat.state >= FTMR_HEARTBEAT_CLOSED;
        all.ranks++;
        all.life += heartbeat.activity + heartbeat.jobs + (busy ? heartbeat.beats : 0);
        all.unwatched |= closed || (busy && !heartbeat.beats);
        all.finished |= heartbeat.state == FTMR_HEARTBEAT_FINALIZING && !heartbeat.status;
        all.failure = closed && heartbeat.status ? (int)heartbeat.status : all.failure;
        all.jobs = ftmr_max(all.jobs, heartbeat.jobs);
        all.saves += heartbeat.saves;
    }
    free(bytes.at);
    ftmr_names_free(&names);
    return all;
}

#endif
