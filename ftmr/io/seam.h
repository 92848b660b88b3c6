/* The seams between splits. A split's task finds its first record by the reader's `sync`, from
 * bytes that may mislead it. The task before knows where the next record really is, so it checks.
 */
#ifndef FTMR_IO_SEAM_H
#define FTMR_IO_SEAM_H

#include "input.h"

#define FTMR_NO_RECORD UINT64_MAX

/* Where the first record from `offset` on starts, if that is in the range. */
FTMR_FN uint64_t ftmr_in_first_record(ftmr_in *in, uint64_t offset)
{
    ftmr_in_seek(in, offset);
    for (bool starved = false; ftmr_in_continue(in, starved);) {
        offset = ftmr_in_offset(in, in->text.data);
        bool parsed = in->reader->skip(in, &in->text);
        if (!(starved = ftmr_in_offset(in, in->text.data) == offset) && parsed)
            return offset;
    }
    return FTMR_NO_RECORD;
}

/* Once a range has been read: the ranges after it must find no record until they find the next. */
FTMR_FN void ftmr_in_check_seam(ftmr_in *in, uint64_t split_bytes)
{
    uint64_t truth = ftmr_in_offset(in, in->text.data);
    while (in->end < in->file->size &&
           ftmr_in_start(in, in->file, in->end, in->end + split_bytes, false)) {
        uint64_t found = ftmr_in_offset(in, in->text.data);
        if (found >= in->end && truth >= in->end)
            continue;
        if (found == truth)
            return;
        uint64_t next = ftmr_in_first_record(in, truth);
        truth = ftmr_in_offset(in, in->text.data);
        if (in->status->code)
            return;
        if (ftmr_in_first_record(in, found) != next || in->rejected) {
            if (in->rejected) /* The input is sound, and only seems bad from there. */
                ftmr_take_back_error(in->status);
            in->rejected |= !in->status->code;
            ftmr_end_with(in->status, FTMR_FAILED,
                          "%s cannot be split near byte %" PRIu64
                          ": the reader %s finds other records from "
                          "there than from the start. Mend its sync, give it none, or set "
                          "FTMR_SPLIT_SIZE above the size of the input",
                          in->path, in->end - split_bytes, in->reader->name);
        }
        if (next != FTMR_NO_RECORD || in->status->code)
            return;
    }
}

#endif
