/* Sending a frame with a payload that is not a piece yet. */
#ifndef FTMR_JOB_SEND_H
#define FTMR_JOB_SEND_H

#include "job.h"

/* False if there was no memory for a large payload. */
FTMR_FN bool ftmr_send(ftmr_job *job, int rank, ftmr_frame frame, ftmr_str payload)
{
    ftmr_piece *piece = ftmr_piece_of(&job->store, frame, payload);
    if (!piece)
        return false;
    ftmr_wire_send(&job->wire, rank, piece);
    ftmr_release(&job->store, piece);
    return true;
}

/* To every living rank, this one included. */
FTMR_FN void ftmr_broadcast(ftmr_job *job, ftmr_frame frame, ftmr_str payload)
{
    ftmr_piece *piece = ftmr_piece_of(&job->store, frame, payload);
    for (int rank = 0; piece && rank < job->wire.ranks; rank++)
        ftmr_wire_send(&job->wire, rank, piece);
    ftmr_release(&job->store, piece);
}

#endif
