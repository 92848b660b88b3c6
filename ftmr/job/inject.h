/* Faults on request, at named points (FTMR_INJECT), so that anyone can watch a job survive them. */
#ifndef FTMR_JOB_INJECT_H
#define FTMR_JOB_INJECT_H

#include "job.h"

/* Returns a random number if a bit is to be flipped here, and otherwise 0. */
FTMR_FN uint64_t ftmr_pass_point(ftmr_job *job, ftmr_point point)
{
    uint64_t visit = ++job->visits[point], flip = 0;
    for (size_t i = 0; i < job->settings.fault_count; i++) {
        const ftmr_fault *fault = &job->settings.faults[i];
        if (fault->point != (uint64_t)point || fault->rank != (uint64_t)job->wire.rank ||
            (fault->visit && fault->visit != visit))
            continue;
        if (fault->action == FTMR_FAULT_FLIP)
            flip = ftmr_fingerprint_number(job->settings.seed + fault->rank, visit) | 1;
        else if (fault->action == FTMR_FAULT_LOSE)
            job->says.flags |= FTMR_SAYS_CUT_SHORT | FTMR_SAYS_LOST, job->loses_data = true;
        else
            raise(fault->action == FTMR_FAULT_KILL   ? SIGKILL
                  : fault->action == FTMR_FAULT_STOP ? SIGUSR1
                                                     : SIGSTOP);
    }
    return flip;
}

/* The fault `lose` is a death that one process can live through: all that it holds is gone. */
FTMR_FN void ftmr_lose_data(ftmr_job *job)
{
    FTMR_EACH (dataset, job->resident)
        for (uint32_t index = 0; job->loses_data && index < job->plan.partitions; index++)
            ftmr_partition_clear(&job->store, &(*dataset)->partitions[index]);
    job->loses_data = false;
    job->checkpoints.may_hold_work = job->checkpoints.enabled;
    job->epoch++;
}

/* Or a user might believe that a job had survived what never happened. */
FTMR_FN void ftmr_tell_of_unmet_faults(const ftmr_job *job)
{
    for (size_t i = 0; !job->halted && i < job->settings.fault_count; i++) {
        const ftmr_fault *fault = &job->settings.faults[i];
        bool has_rank = fault->rank < (uint64_t)job->wire.ranks;
        if (has_rank ? fault->rank == (uint64_t)job->wire.rank &&
                           job->visits[fault->point] < ftmr_max(fault->visit, 1)
                     : ftmr_leads(job))
            ftmr_say("fault %zu of FTMR_INJECT never happened: rank %" PRIu64 " %s", i + 1,
                     fault->rank, has_rank ? "did not come to that point" : "does not exist");
    }
}

/* Work is not taken from such a rank, which might then never come to its point. */
FTMR_FN bool ftmr_awaits_fault(const ftmr_job *job, int rank)
{
    for (size_t i = 0; i < job->settings.fault_count; i++)
        if (job->settings.faults[i].rank == (uint64_t)rank)
            return true;
    return false;
}

FTMR_FN void ftmr_flip_bit(ftmr_str bytes, uint64_t random)
{
    if (!random || !bytes.size)
        return;
    char *byte = (char *)bytes.data + (random >> 8) % bytes.size;
    *byte = (char)(*byte ^ 1 << (random >> 1 & 7));
}

/* In a key or a value, since damage to the layout would show as a crash. */
FTMR_FN void ftmr_flip_in_pieces(ftmr_store *store, const ftmr_shape *shape,
                                 const ftmr_pieces *pieces, uint64_t random, bool before_checksum)
{
    ftmr_piece *piece = random && pieces->count ? pieces->at[(random >> 32) % pieces->count] : NULL;
    if (!piece || !piece->block.data)
        return;
    const char *at = ftmr_payload(piece);
    ftmr_str key = ftmr_read_item(&at, shape->key_size);
    if (piece->frame.kind == FTMR_FRAME_GROUPS)
        ftmr_read_varint(&at);
    bool in_value = shape->combine && random & 16;
    ftmr_flip_bit(in_value ? ftmr_str_of(at, shape->value_size) : key, random);
    if (before_checksum && ftmr_pin(store, piece)) {
        piece->frame.checksum = ftmr_checksum(&piece->frame, ftmr_payload(piece));
        ftmr_piece_seal(store, piece);
    }
}

FTMR_FN void ftmr_flip_in_input(ftmr_stage *stage, uint64_t flip)
{
    ftmr_job *job = stage->job;
    FTMR_EACH (member, stage->call.inputs[0]->members)
        if (flip && job->held.count && (*member)->partitions)
            ftmr_flip_in_pieces(&job->store, (*member)->shape,
                                &(*member)->partitions[job->held.at[flip % job->held.count]].run,
                                flip, false);
}

FTMR_FN void ftmr_flip_in_file(const char *path, uint64_t size, uint64_t random)
{
    int file = random && size ? ftmr_open_file(path, O_RDWR, 0) : -1;
    char byte;
    if (file < 0)
        return;
    if (ftmr_read_exactly(file, &byte, 1, (random >> 8) % size)) {
        ftmr_flip_bit(ftmr_str_of(&byte, 1), random);
        ftmr_write_at(file, &byte, 1, (random >> 8) % size);
    }
    close(file);
}

#endif
