/* What a backend decides: what a death means, what is copied, and what is saved. */
#ifndef FTMR_BACKENDS_INTERFACE_H
#define FTMR_BACKENDS_INTERFACE_H

#include "../ftmr/base/status.h"
#include "../ftmr/platform/network.h"

/* Data that this rank holds, and that could be copied or saved. */
typedef struct {
    bool is_run;        /* Its runs of a dataset; otherwise the blocks of one task. */
    bool from_datasets; /* To make it again takes other datasets, and not only files or numbers, */
    bool inputs_are_kept; /* and those are kept for that. */
    bool is_irreplaceable;
    size_t bytes;
    double work_seconds; /* That would be lost with it. */
} ftmr_candidate;

typedef struct {
    const char *name;

    /* Makes the job's own communicator. False if there is none. */
    bool (*join)(ftmr_status *status, MPI_Comm given, MPI_Comm *own);
    bool (*survivors)(MPI_Comm comm, MPI_Comm *survivors);
    /* As the platform's calls of these names. NULL if a death ends the job. */
    void (*find_dead)(MPI_Comm comm, int *known, void (*add)(void *context, int rank),
                      void *context);
    bool (*agree)(MPI_Comm comm, int *flags);

    /* How many ranks hold each partition, and what those beyond the replicas are sent. NULL if
     * there are none. */
    uint32_t (*holders)(uint32_t replicas);
    bool (*copies)(ftmr_candidate data);

    /* What goes into a checkpoint. NULL if there are none. */
    bool (*saves)(ftmr_candidate data);
} ftmr_backend;

/* For `saves`: a restart then redoes only what came after the checkpoint. */
FTMR_FN bool ftmr_saves_all(ftmr_candidate data)
{
    (void)data;
    return true;
}

#endif
