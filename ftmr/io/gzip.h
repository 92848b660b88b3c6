/* A gzip file, as a stream of bytes. Inflating takes as long as most mapping, and one task must do
 * all of it, so where threads are allowed the next chunk is inflated while the last is used. */
#ifndef FTMR_IO_GZIP_H
#define FTMR_IO_GZIP_H

#include "../base/memory.h"
#include "../base/str.h"

typedef struct {
    struct gzFile_s *file; /* NULL if none is open. */
    ftmr_buffer buffer;    /* Two chunks. */
    ftmr_str ready;
    char *next;
    size_t wanted;
    int got, code;
    bool may_thread, is_ahead;
    pthread_t thread;
} ftmr_gzip;

#ifdef FTMR_WITH_ZLIB
#include <zlib.h>

/* Chunks start small, since often only the head of a file is wanted. */
#define FTMR_FIRST_CHUNK_BYTES (128 * FTMR_KIB)
#define FTMR_CHUNK_BYTES (2 * FTMR_MIB)

FTMR_FN void *ftmr_inflate_next(void *argument)
{
    ftmr_gzip *gzip = (ftmr_gzip *)argument;
    gzip->got = gzread(gzip->file, gzip->next, (unsigned)gzip->wanted);
    gzerror(gzip->file, &gzip->code);
    return NULL;
}

/* Returns whether the next chunk was being inflated. */
FTMR_FN bool ftmr_gzip_catch_up(ftmr_gzip *gzip)
{
    bool was_ahead = gzip->is_ahead;
    if (was_ahead)
        pthread_join(gzip->thread, NULL);
    gzip->is_ahead = false;
    return was_ahead;
}

FTMR_FN void ftmr_gzip_rewind(ftmr_gzip *gzip)
{
    ftmr_gzip_catch_up(gzip);
    gzclearerr(gzip->file); /* Damage that was met ahead must not hide an earlier error. */
    gzrewind(gzip->file);
    gzip->ready.size = 0;
    gzip->wanted = FTMR_FIRST_CHUNK_BYTES;
}

/* Takes over the descriptor, unless it fails. */
FTMR_FN bool ftmr_gzip_open(ftmr_gzip *gzip, ftmr_status *status, int descriptor)
{
    if (!ftmr_buffer_reserve(status, &gzip->buffer, 2 * FTMR_CHUNK_BYTES, 0))
        return false;
    if (!(gzip->file = gzdopen(descriptor, "rb")))
        return ftmr_out_of_memory(status, FTMR_FIRST_CHUNK_BYTES);
    gzbuffer(gzip->file, FTMR_FIRST_CHUNK_BYTES);
    gzip->next = gzip->buffer.data;
    ftmr_gzip_rewind(gzip);
    return true;
}

/* Returns what is wrong with the file, or NULL. At its end, nothing is ready. */
FTMR_FN const char *ftmr_gzip_advance(ftmr_gzip *gzip)
{
    if (!ftmr_gzip_catch_up(gzip))
        ftmr_inflate_next(gzip);
    if (gzip->code != Z_OK) {
        const char *reason = gzerror(gzip->file, NULL), *space = strchr(reason, ' ');
        return space ? space + 1 : reason; /* After zlib's name for the descriptor. */
    }
    gzip->ready = ftmr_str_of(gzip->next, (size_t)gzip->got);
    gzip->next = gzip->buffer.data + (gzip->next == gzip->buffer.data ? FTMR_CHUNK_BYTES : 0);
    bool is_long = gzip->ready.size == FTMR_CHUNK_BYTES;
    gzip->wanted = ftmr_min(2 * gzip->wanted, FTMR_CHUNK_BYTES);
    gzip->is_ahead = is_long && gzip->may_thread &&
                     pthread_create(&gzip->thread, NULL, ftmr_inflate_next, gzip) == 0;
    return NULL;
}

/* Reads `size` bytes, or fewer at the end or if it sets `*problem`. */
FTMR_FN size_t ftmr_gzip_read(ftmr_gzip *gzip, char *to, size_t size, const char **problem)
{
    size_t done = 0;
    while (done < size &&
           (gzip->ready.size || (!(*problem = ftmr_gzip_advance(gzip)) && gzip->ready.size))) {
        ftmr_str step = ftmr_take(&gzip->ready, ftmr_min(size - done, gzip->ready.size));
        memcpy(to + done, step.data, step.size);
        done += step.size;
    }
    return done;
}

FTMR_FN void ftmr_gzip_close(ftmr_gzip *gzip)
{
    ftmr_gzip_catch_up(gzip);
    gzclose(gzip->file);
    gzip->file = NULL;
}
#endif

#endif
