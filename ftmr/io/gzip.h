/* A gzip file, as a stream of bytes. Inflating takes as long as most mapping, and one task must do
 * all of it, so where threads are allowed the next chunk is inflated while the last is used.
 *
 * zlib's gzread is not used, since it passes over whatever follows the last member. */
#ifndef FTMR_IO_GZIP_H
#define FTMR_IO_GZIP_H

#include "../base/file.h"

typedef struct {
    struct z_stream_s *stream; /* NULL if no file is open. */
    int descriptor;
    uint64_t offset;
    bool in_member;
    bool awaits_block;  /* BGZF ends with an empty member, so that a cut between two is seen. */
    ftmr_buffer buffer; /* Two chunks, and then the compressed bytes. */
    ftmr_str ready;
    char *next;
    size_t wanted, got;
    const char *problem;
    bool may_thread, is_ahead;
    ftmr_thread thread;
} ftmr_gzip;

#ifdef FTMR_WITH_ZLIB
#include <zlib.h>

/* Chunks start small, since often only the head of a file is wanted. */
#define FTMR_FIRST_CHUNK_BYTES (128 * FTMR_KIB)
#define FTMR_CHUNK_BYTES (2 * FTMR_MIB)
enum { FTMR_BGZF_HEADER_BYTES = 16 };

/* Returns the compressed bytes at hand: at least `least`, unless the file ends. */
FTMR_FN ftmr_str ftmr_gzip_input(ftmr_gzip *gzip, size_t least)
{
    z_stream *stream = gzip->stream;
    if (stream->avail_in < least) {
        gzip->offset -= stream->avail_in;
        stream->next_in = (Bytef *)gzip->buffer.data + 2 * FTMR_CHUNK_BYTES;
        ssize_t got =
            ftmr_read_at(gzip->descriptor, stream->next_in, FTMR_FIRST_CHUNK_BYTES, gzip->offset);
        gzip->problem = got < 0 ? strerror(errno) : gzip->problem;
        gzip->offset += stream->avail_in = got < 0 ? 0 : (uInt)got;
    }
    return ftmr_str_of(stream->next_in, stream->avail_in);
}

/* Passes over zeros, with which tapes and some tools pad a file. False if no member follows. */
FTMR_FN bool ftmr_start_member(ftmr_gzip *gzip)
{
    ftmr_str input;
    while ((input = ftmr_gzip_input(gzip, 1)).size && !*input.data)
        gzip->stream->next_in++, gzip->stream->avail_in--;
    input = ftmr_gzip_input(gzip, FTMR_BGZF_HEADER_BYTES);
    if (gzip->problem || (!input.size && !gzip->awaits_block))
        return false;
    if (!input.size || *input.data != '\x1f') {
        gzip->problem = input.size ? "what follows is not gzip data"
                                   : "the BGZF file has no end-of-file block, and may be cut short";
        return false;
    }
    gzip->awaits_block = input.size >= FTMR_BGZF_HEADER_BYTES && input.data[3] & 4 &&
                         !memcmp(input.data + 12, "BC\2", 4);
    return gzip->in_member = inflateReset(gzip->stream) == Z_OK;
}

FTMR_FN void *ftmr_inflate_next(void *argument)
{
    ftmr_gzip *gzip = (ftmr_gzip *)argument;
    z_stream *stream = gzip->stream;
    stream->next_out = (Bytef *)gzip->next;
    stream->avail_out = (uInt)gzip->wanted;
    while (stream->avail_out && !gzip->problem && (gzip->in_member || ftmr_start_member(gzip))) {
        ftmr_gzip_input(gzip, 1);
        int result = inflate(stream, Z_NO_FLUSH);
        gzip->in_member = result != Z_STREAM_END;
        gzip->awaits_block &= gzip->in_member || stream->total_out;
        if (result != Z_OK && result != Z_STREAM_END && !gzip->problem)
            gzip->problem = result == Z_BUF_ERROR ? "unexpected end of file"
                            : stream->msg         ? stream->msg
                                                  : zError(result);
    }
    gzip->got = gzip->wanted - stream->avail_out;
    return NULL;
}

/* Returns whether the next chunk was being inflated. */
FTMR_FN bool ftmr_gzip_catch_up(ftmr_gzip *gzip)
{
    bool was_ahead = gzip->is_ahead;
    if (was_ahead)
        ftmr_join_thread(gzip->thread);
    gzip->is_ahead = false;
    return was_ahead;
}

FTMR_FN void ftmr_gzip_rewind(ftmr_gzip *gzip)
{
    ftmr_gzip_catch_up(gzip);
    gzip->problem = NULL; /* Damage that was met ahead must not hide an earlier error. */
    gzip->offset = gzip->ready.size = gzip->stream->avail_in = 0;
    gzip->in_member = gzip->awaits_block = false;
    gzip->wanted = FTMR_FIRST_CHUNK_BYTES;
}

FTMR_FN bool ftmr_gzip_open(ftmr_gzip *gzip, ftmr_status *status, int descriptor)
{
    if (!ftmr_buffer_reserve(status, &gzip->buffer, 2 * FTMR_CHUNK_BYTES + FTMR_FIRST_CHUNK_BYTES,
                             0))
        return false;
    z_stream *stream = FTMR_NEW(status, z_stream, 1);
    if (inflateInit2(stream, MAX_WBITS + 16) != Z_OK) { /* The 16 asks for gzip. */
        free(stream);
        return ftmr_out_of_memory(status, FTMR_FIRST_CHUNK_BYTES);
    }
    gzip->stream = stream;
    gzip->descriptor = descriptor;
    gzip->next = gzip->buffer.data;
    ftmr_gzip_rewind(gzip);
    return true;
}

/* Returns what is wrong with the file, once all before that has been read. At its end, nothing is
 * ready. */
FTMR_FN const char *ftmr_gzip_advance(ftmr_gzip *gzip)
{
    if (!ftmr_gzip_catch_up(gzip))
        ftmr_inflate_next(gzip);
    if (!gzip->got)
        return gzip->problem;
    gzip->ready = ftmr_str_of(gzip->next, gzip->got);
    gzip->next = gzip->buffer.data + (gzip->next == gzip->buffer.data ? FTMR_CHUNK_BYTES : 0);
    bool is_long = gzip->ready.size == FTMR_CHUNK_BYTES;
    gzip->wanted = ftmr_min(2 * gzip->wanted, FTMR_CHUNK_BYTES);
    gzip->is_ahead =
        is_long && gzip->may_thread && ftmr_start_thread(&gzip->thread, ftmr_inflate_next, gzip);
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
    inflateEnd(gzip->stream);
    free(gzip->stream);
    gzip->stream = NULL;
}
#endif

#endif
