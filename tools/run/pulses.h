/* What the ranks' pulses say about an attempt. */
#ifndef TOOLS_PULSES_H
#define TOOLS_PULSES_H

#include "../../ftmr/io/pulse.h"
#include "children.h"

typedef struct {
    size_t ranks;   /* That have opened a job. */
    uint64_t life;  /* Changes for as long as the job is getting anywhere. */
    bool unwatched; /* A rank is in the program's own code, or has no thread to beat with. */
    bool finished;  /* A rank has closed its last job with success, and is leaving MPI. */
    int failure;    /* The status of a job that was closed without success. */
    uint64_t jobs, saves;
} pulses;

static inline pulses read_pulses(const char *directory)
{
    pulses all = {0};
    ftmr_names names = {0};
    ftmr_bytes bytes = {0};
    ftmr_list_directory(&heap, directory, "pulse-", &names);
    FTMR_EACH (name, names) {
        ftmr_path path = ftmr_path_of("%s/%s", directory, *name);
        ftmr_pulse pulse;
        if (!ftmr_read_file(&heap, path.text, &bytes) || bytes.count != sizeof pulse)
            continue;
        memcpy(&pulse, bytes.at, sizeof pulse);
        bool busy = pulse.state == FTMR_PULSE_BUSY, closed = pulse.state >= FTMR_PULSE_CLOSED;
        all.ranks++;
        all.life += pulse.activity + pulse.jobs + (busy ? pulse.beats : 0);
        all.unwatched |= closed || (busy && !pulse.beats);
        all.finished |= pulse.state == FTMR_PULSE_FINALIZING && !pulse.status;
        all.failure = closed && pulse.status ? (int)pulse.status : all.failure;
        all.jobs = ftmr_max(all.jobs, pulse.jobs);
        all.saves += pulse.saves;
    }
    free(bytes.at);
    ftmr_names_free(&names);
    return all;
}

#endif
