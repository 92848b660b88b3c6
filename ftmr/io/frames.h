/* Checkpoint files: a signature with the format's version, then frames, each with its checksum. */
#ifndef FTMR_IO_FRAMES_H
#define FTMR_IO_FRAMES_H

#include "../data/piece.h"

#define FTMR_CHECKPOINT_SIGNATURE "ftmr-ckpt 00003\n"
enum { FTMR_CHECKPOINT_VERSION = 3, FTMR_SIGNATURE_BYTES = 16, FTMR_SIGNATURE_NAME_BYTES = 10 };

typedef struct {
    ftmr_pager *pager;
    int descriptor;
    uint64_t offset, size;
    ftmr_frame frame; /* At the offset. */
    bool damaged, other_version;
    int error; /* Not 0 if it may only seem damaged, since the file system failed. */
} ftmr_frame_file;

FTMR_FN bool ftmr_frames_read(ftmr_frame_file *file, void *data, size_t size, uint64_t offset)
{
    ssize_t got = ftmr_read_at(file->descriptor, data, size, offset);
    file->error = got < 0 ? errno : file->error;
    return got == (ssize_t)size;
}

/* False if it cannot be opened. One that cannot be used just has no frames. */
FTMR_FN bool ftmr_frames_open(ftmr_frame_file *file, ftmr_pager *pager, const char *path)
{
    char signature[FTMR_SIGNATURE_BYTES + 1] = FTMR_ZERO;
    ftmr_file_info info;
    memset(file, 0, sizeof *file);
    file->pager = pager;
    if ((file->descriptor = ftmr_open_file(path, O_RDONLY, 0)) < 0) {
        file->error = errno == ENOENT ? 0 : errno;
        return false;
    }
    file->error = !ftmr_stat_file(file->descriptor, &info) ? errno : 0;
    bool is_signed = !file->error && ftmr_frames_read(file, signature, FTMR_SIGNATURE_BYTES, 0) &&
                     !strncmp(signature, FTMR_CHECKPOINT_SIGNATURE, FTMR_SIGNATURE_NAME_BYTES);
    unsigned long version =
        is_signed ? strtoul(signature + FTMR_SIGNATURE_NAME_BYTES, NULL, 10) : 0;
    file->other_version = version > FTMR_CHECKPOINT_VERSION;
    file->damaged = !version || file->other_version;
    if (!file->error && !file->damaged)
        file->size = info.size;
    file->offset = FTMR_SIGNATURE_BYTES;
    return true;
}

/* Moves to the next frame, and reads its header. False at the end. */
FTMR_FN bool ftmr_frames_next(ftmr_frame_file *file)
{
    if (file->frame.kind)
        file->offset += FTMR_FRAME_BYTES + file->frame.size;
    bool readable = file->offset + FTMR_FRAME_BYTES <= file->size &&
                    ftmr_frames_read(file, &file->frame, FTMR_FRAME_BYTES, file->offset) &&
                    file->frame.kind && file->frame.kind <= FTMR_FRAME_SEAL &&
                    file->frame.size <= file->size - file->offset - FTMR_FRAME_BYTES;
    file->damaged |= !readable;
    return readable && file->frame.kind != FTMR_FRAME_SEAL;
}

/* The current frame as a piece, or NULL if it is damaged. */
FTMR_FN ftmr_piece *ftmr_frames_load(ftmr_frame_file *file)
{
    ftmr_piece *piece = ftmr_piece_new(file->pager, FTMR_FRAME_BYTES + file->frame.size);
    if (!piece)
        return NULL;
    piece->frame = file->frame;
    if (ftmr_frames_read(file, ftmr_payload(piece), piece->frame.size,
                         file->offset + FTMR_FRAME_BYTES) &&
        ftmr_digest_equal(piece->frame.checksum, ftmr_checksum(&piece->frame, ftmr_payload(piece))))
        return ftmr_piece_seal(file->pager, piece);
    file->damaged = true;
    ftmr_release(file->pager, piece);
    return NULL;
}

FTMR_FN void ftmr_frames_close(ftmr_frame_file *file) { ftmr_close_file(file->descriptor); }

#endif
