/* What a backend decides: what a death means, what is copied, and what is saved. */
#ifndef FTMR_BACKENDS_INTERFACE_H
#define FTMR_BACKENDS_INTERFACE_H

#include "../ftmr/base/status.h"
#include "../ftmr/platform/network.h"

/* Data that this rank holds, and that could be copied or saved. */
typedef struct {
    bool from_datasets; /* To make it again takes other datasets, and not only files or numbers. */
    bool is_irreplaceable;
    uint32_t workers;
    size_t bytes;
    size_t logged_bytes; /* The rest of a task's blocks, where these are the runner's own. */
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

    /* Which tasks' blocks their sender keeps, while the budget allows. NULL for none. */
    bool (*logs)(ftmr_candidate data);
    /* Which logs outlive their dataset, for a recovery that goes back past it. NULL for none. */
    bool (*retains)(ftmr_candidate data);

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
