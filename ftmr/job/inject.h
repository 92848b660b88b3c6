/* Faults on request, at named points (FTMR_INJECT), so that anyone can watch a job survive them. */
#ifndef FTMR_JOB_INJECT_H
#define FTMR_JOB_INJECT_H

#include "../data/piece.h"
#include "../data/shape.h"
#include "settings.h"

typedef struct {
    const ftmr_settings *settings;
    int rank;
    uint64_t visits[FTMR_POINTS];
    bool loses_data; /* At the end of this round. */
} ftmr_injector;

/* Returns a random number if a bit is to be flipped here, and otherwise 0. Tasks that have been
 * joined pass a point as many times as they would have apart, so that timing does not move a fault.
 */
FTMR_FN uint64_t ftmr_pass_point_times(ftmr_injector *injector, ftmr_point point, uint64_t times)
{
    uint64_t visit = injector->visits[point] += times, flip = 0;
    for (size_t i = 0; i < injector->settings->fault_count; i++) {
        const ftmr_fault *fault = &injector->settings->faults[i];
        if (fault->point != (uint64_t)point || fault->rank != (uint64_t)injector->rank ||
            (fault->visit && visit - fault->visit >= times))
            continue;
        if (fault->action == FTMR_FAULT_FLIP)
            flip = ftmr_fingerprint_number(injector->settings->seed + fault->rank, visit) | 1;
        else if (fault->action == FTMR_FAULT_LOSE)
            injector->loses_data = true;
        else
            ftmr_raise(fault->action == FTMR_FAULT_KILL   ? SIGKILL
                       : fault->action == FTMR_FAULT_STOP ? SIGUSR1
                                                          : SIGSTOP);
    }
    return flip;
}

FTMR_HOT uint64_t ftmr_pass_point(ftmr_injector *injector, ftmr_point point)
{
    return ftmr_pass_point_times(injector, point, 1);
}

/* Or a user might believe that a job had survived what never happened. */
FTMR_FN void ftmr_tell_of_unmet_faults(const ftmr_injector *injector, int ranks, bool leads)
{
    for (size_t i = 0; i < injector->settings->fault_count; i++) {
        const ftmr_fault *fault = &injector->settings->faults[i];
        bool has_rank = fault->rank < (uint64_t)ranks;
        if (has_rank ? fault->rank == (uint64_t)injector->rank &&
                           injector->visits[fault->point] < ftmr_max(fault->visit, 1)
                     : leads)
            ftmr_log("fault %zu of FTMR_INJECT never happened: rank %" PRIu64 " %s", i + 1,
                     fault->rank, has_rank ? "did not come to that point" : "does not exist");
    }
}

FTMR_FN void ftmr_flip_bit(ftmr_str bytes, uint64_t random)
{
    if (!random || !bytes.size)
        return;
    char *byte = (char *)bytes.data + (random >> 8) % bytes.size;
    *byte = (char)(*byte ^ 1 << (random >> 1 & 7));
}

/* In a key or a value, since damage to the layout would show as a crash. */
FTMR_FN void ftmr_flip_in_pieces(ftmr_pager *pager, const ftmr_shape *shape,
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
    if (before_checksum && ftmr_pin(pager, piece)) {
        piece->frame.checksum = ftmr_checksum(&piece->frame, ftmr_payload(piece));
        ftmr_piece_seal(pager, piece);
    }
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
    ftmr_close_file(file);
}

#endif
