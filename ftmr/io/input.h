/* Reading one range of one file through a reader, so that all ranges together give every record
 * once: a record belongs to the range that holds its first byte. */
#ifndef FTMR_IO_INPUT_H
#define FTMR_IO_INPUT_H

#include "../data/shape.h"
#include "encoding.h"
#include "gzip.h"
#include "listing.h"

#define FTMR_READ_BYTES (128 * FTMR_KIB) /* Stays in the second-level cache. */
enum { FTMR_HEAD_STATE_BYTES = 2048, FTMR_MOST_NOTES = 10 };

typedef struct ftmr_in ftmr_in;

/* A step of a reader takes what it has used off `text`, and returns true when it has succeeded.
 * After false it is called again, with more bytes if it took none. */
typedef bool (*ftmr_reader_step)(ftmr_in *in, ftmr_str *text);

typedef enum {
    FTMR_TEXT,     /* A UTF-8 byte order mark is dropped; other encodings are refused. */
    FTMR_RAW_TEXT, /* As FTMR_TEXT, but the mark is data. */
    FTMR_BINARY    /* Any bytes; only a name that ends in .gz means gzip. */
} ftmr_content;

typedef struct {
    const char *name;
    ftmr_content content;
    ftmr_reader_step head; /* Takes what comes before the records. May be NULL. */
    ftmr_reader_step sync; /* Takes at least a byte, up to a record. NULL if files stay whole. */
    ftmr_reader_step skip; /* Parses, and drops the record. Given with `sync`. */
} ftmr_reader;

struct ftmr_in {
    /* For readers. */
    bool at_end; /* No bytes will follow those in the text. */
    const char *path;
    ftmr_str argument; /* What the source was opened with. */
    uint64_t
        head_state[FTMR_HEAD_STATE_BYTES / 8]; /* Zero before `head`; theirs until the next file. */

    bool promises_records;     /* A `head` may say how many records the file has, */
    uint64_t promised_records; /* and the stage then fails if it has another number. */

    ftmr_status *status;
    const ftmr_reader *reader;
    const ftmr_file *file;
    int descriptor;
    ftmr_gzip gzip;
    bool whole, speaks;    /* The file cannot be split; notes are shown. */
    bool scans;            /* A range is found by parsing all before it, and so without fail. */
    bool rejected;         /* The error is about the bytes, not about the machine. */
    bool has_bare_returns; /* A carriage return alone ends a line of this file. */
    unsigned notes;
    ftmr_buffer buffer;
    ftmr_str text;                             /* In the buffer, and not yet used. */
    uint64_t buffer_offset, first_record, end; /* In the file. */
    uint64_t last_stop; /* Where the last window of a sample ended, and so a record may start. */
};

/* Where in the file `at`, which points into the text, is. */
FTMR_HOT uint64_t ftmr_in_offset(const ftmr_in *in, const char *at)
{
    return in->buffer_offset + (uint64_t)(at - in->buffer.data);
}

/* A reader may rewrite the bytes of a record that it has taken. */
FTMR_HOT char *ftmr_in_writable(const ftmr_in *in, const char *at)
{
    return in->buffer.data + (at - in->buffer.data);
}

/* Reads from `offset`, which for gzip is always where the last read ended. */
FTMR_FN ssize_t ftmr_in_read(ftmr_in *in, char *to, size_t size, uint64_t offset)
{
#ifdef FTMR_WITH_ZLIB
    if (in->gzip.stream) {
        const char *problem = NULL;
        size = ftmr_gzip_read(&in->gzip, to, size, &problem);
        if (problem)
            ftmr_end_with(in->status, FTMR_FAILED,
                          "%s: damaged gzip data after byte %" PRIu64 ": %s", in->path,
                          offset + size, problem);
        return problem ? -1 : (ssize_t)size;
    }
#endif
    if (in->file->literal) {
        size = ftmr_min(size, in->file->size - ftmr_min(offset, in->file->size));
        memcpy(to, in->file->literal + (size ? offset : 0), size);
        return (ssize_t)size;
    }
    ssize_t got = ftmr_read_at(in->descriptor, to, size, offset);
    if (got < 0)
        ftmr_file_error(in->status, "read", in->path);
    return got;
}

FTMR_FN void ftmr_in_seek(ftmr_in *in, uint64_t offset)
{
    in->buffer_offset = offset;
    in->text = ftmr_str_of(in->buffer.data, 0);
    in->at_end = false;
}

/* Lines are counted only when there is something to say. */
FTMR_FN uint64_t ftmr_in_line_at(ftmr_in *in, uint64_t offset)
{
    char bytes[16384];
    uint64_t feeds = 0, returns = 0;
#ifdef FTMR_WITH_ZLIB
    if (in->gzip.stream)
        ftmr_gzip_rewind(&in->gzip);
#endif
    ssize_t got = 1;
    for (uint64_t at = 0; at < offset && got > 0; at += sizeof bytes) {
        got = ftmr_in_read(in, bytes, ftmr_min(sizeof bytes, offset - at), at);
        for (ssize_t i = 0; i < got; i++)
            feeds += bytes[i] == '\n', returns += bytes[i] == '\r';
    }
    return 1 + (feeds ? feeds : returns);
}

/* Ends the job with an error about `text`, which is part of what the reader was given. */
FTMR_FN FTMR_PRINTF(3) bool ftmr_bad_input(ftmr_in *in, ftmr_str text, const char *format, ...)
{
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    uint64_t offset = ftmr_in_offset(in, text.data);
    in->rejected |= !in->status->code;
    if (in->status->code || in->reader->content == FTMR_BINARY)
        return FTMR_ERROR(in->status, "%s, byte %" PRIu64 ": %s", in->path, offset, reason);
    ftmr_str line = ftmr_take(&text, ftmr_span_before(text, '\n', '\r'));
    ftmr_excerpt shown = ftmr_excerpt_of(ftmr_trim(line));
    uint64_t number = ftmr_in_line_at(in, offset);
    return FTMR_ERROR(in->status, "%s:%" PRIu64 " (byte %" PRIu64 "): %s: \"%s\"", in->path, number,
                      offset, reason, shown.text);
}

/* Tells the user what was done with `text`. From a `head`, it is shown once for the file. */
FTMR_FN void ftmr_note_input(ftmr_in *in, ftmr_str text, const char *what)
{
    ftmr_excerpt shown = ftmr_excerpt_of(ftmr_trim(text));
    if (in->speaks && in->notes++ < FTMR_MOST_NOTES)
        ftmr_log("%s: %s: \"%s\"%s", in->path, what, shown.text,
                 in->notes == FTMR_MOST_NOTES ? " (and perhaps in more files)" : "");
}

/* Adds bytes to the text: at least as many as it has, so that a long record takes linear time. */
FTMR_FN bool ftmr_in_refill(ftmr_in *in)
{
    size_t kept = in->text.size;
    if (in->at_end)
        return ftmr_bad_input(in, in->text, "the file ends in the middle of a record");
    if (kept >= FTMR_MOST_RECORD_BYTES)
        return ftmr_bad_input(in, in->text, "a record is longer than the limit of 1 GiB");
    in->buffer_offset = ftmr_in_offset(in, in->text.data);
    memmove(in->buffer.data, in->text.data, kept);
    uint64_t next = in->buffer_offset + kept;
    size_t wanted = ftmr_min(FTMR_READ_BYTES,
                             4 * FTMR_KIB + ftmr_min(in->end - ftmr_min(next, in->end), FTMR_GIB));
    wanted = ftmr_min(ftmr_max(wanted, kept / 2), FTMR_MOST_RECORD_BYTES - kept);
    if (!ftmr_buffer_reserve(in->status, &in->buffer, kept + wanted, kept))
        return false;
    ssize_t got = ftmr_in_read(in, in->buffer.data + kept, wanted, next);
    in->text = ftmr_str_of(in->buffer.data, kept + (size_t)(got > 0 ? got : 0));
    in->at_end = (size_t)got < wanted;
    if (got > 0 && !in->gzip.stream && next + (size_t)got > in->file->size)
        return FTMR_ERROR(in->status, "input %s has grown, or is longer than its size says",
                          in->path);
    return got >= 0;
}

/* Makes the text at least so long, unless the file ends. False after an error. */
FTMR_FN bool ftmr_in_demand(ftmr_in *in, size_t size)
{
    while (in->text.size < size && !in->at_end && !in->status->code)
        ftmr_in_refill(in);
    return !in->status->code;
}

/* Calls `step` until it succeeds, or the range or the file ends. False after an error. */
FTMR_FN bool ftmr_in_complete(ftmr_in *in, ftmr_reader_step step, uint64_t end)
{
    while (!in->status->code && ftmr_in_offset(in, in->text.data) < end) {
        size_t before = in->text.size;
        if ((before || (in->at_end && step != in->reader->skip)) && step(in, &in->text))
            break;
        if (in->status->code || (in->at_end && !before))
            break;
        if (in->text.size == before)
            ftmr_in_refill(in);
    }
    return !in->status->code;
}

FTMR_FN bool ftmr_in_is_unchanged(ftmr_in *in)
{
    ftmr_file_info info;
    if (in->file->literal)
        return true;
    if (!ftmr_stat_file(in->descriptor, &info))
        return ftmr_file_error(in->status, "read", in->path);
    return (info.size == in->file->size && info.modified == in->file->modified) ||
           FTMR_ERROR(in->status, "input %s changed while the job was running", in->path);
}

FTMR_FN void ftmr_in_close(ftmr_in *in)
{
    if (!in->file)
        return;
    ftmr_in_is_unchanged(in);
#ifdef FTMR_WITH_ZLIB
    if (in->gzip.stream)
        ftmr_gzip_close(&in->gzip);
#endif
    if (in->descriptor >= 0)
        ftmr_close_file(in->descriptor);
    in->file = NULL;
}

FTMR_FN bool ftmr_in_start_gzip(ftmr_in *in)
{
#ifdef FTMR_WITH_ZLIB
    if (!ftmr_gzip_open(&in->gzip, in->status, in->descriptor))
        return false;
    in->whole = true;
    ftmr_in_seek(in, 0);
    return ftmr_in_refill(in);
#else
    return FTMR_ERROR(in->status,
                      "input %s is compressed with gzip; decompress it, or build with "
                      "-DFTMR_WITH_ZLIB and -lz",
                      in->path);
#endif
}

/* Refuses what is not text, and notes how lines end. Every split must judge by the same bytes. */
FTMR_FN bool ftmr_in_inspect_text(ftmr_in *in)
{
    ftmr_str head = ftmr_str_of(in->text.data, ftmr_min(in->text.size, 4 * FTMR_KIB));
    const char *reason = ftmr_why_not_text(head);
    if (!reason && in->reader->content == FTMR_TEXT && ftmr_looks_binary(head))
        reason = "binary data, and not text";
    if (reason)
        return FTMR_ERROR(in->status, "input %s is %s", in->path, reason);
    if (in->reader->content == FTMR_RAW_TEXT)
        return true;
    if (ftmr_span_before(head, '\n', '\r') + 1 >= head.size && ftmr_in_demand(in, FTMR_MIB))
        head = ftmr_str_of(in->text.data, ftmr_min(in->text.size, FTMR_MIB));
    in->has_bare_returns = ftmr_has_bare_returns(head);
    in->text = ftmr_without_bom(in->text);
    return !in->status->code;
}

/* Opens a file and reads its head. */
FTMR_FN bool ftmr_in_open(ftmr_in *in, const ftmr_file *file)
{
    const ftmr_reader *reader = in->reader;
    ftmr_in_close(in);
    in->path = file->path;
    in->descriptor = file->literal ? -1 : ftmr_open_file(file->path, O_RDONLY, 0);
    if (in->descriptor < 0 && !file->literal)
        return ftmr_file_error(in->status, "read input", file->path);
    in->file = file;
    in->whole = !reader->sync;
    in->promises_records = in->has_bare_returns = false;
    in->last_stop = 0;
    memset(in->head_state, 0, sizeof in->head_state);
    if (!ftmr_buffer_reserve(in->status, &in->buffer, FTMR_READ_BYTES, 0))
        return false;
    ftmr_in_seek(in, 0);
    if (!ftmr_in_is_unchanged(in) || !ftmr_in_refill(in))
        return false;
    bool is_text = reader->content != FTMR_BINARY;
    if (!file->literal && ftmr_is_gzip(in->text) &&
        (is_text || !strcmp(ftmr_suffix_of(file->path), ".gz")) && !ftmr_in_start_gzip(in))
        return false;
    if (is_text && !ftmr_in_inspect_text(in))
        return false;
    bool good = !reader->head || ftmr_in_complete(in, reader->head, UINT64_MAX);
    in->first_record = ftmr_in_offset(in, in->text.data);
    return good;
}

/* Gets ready to read the records that start in [begin, end). False if there are none. A file that
 * cannot be split is read whole if `takes_whole`, and otherwise not at all. */
FTMR_FN bool ftmr_in_start(ftmr_in *in, const ftmr_file *file, uint64_t begin, uint64_t end,
                           bool takes_whole)
{
    in->end = begin ? 0 : end; /* Of the head, read no more than is needed. */
    bool opened = in->file != file;
    if ((opened && !ftmr_in_open(in, file)) || (in->whole && !(takes_whole && opened)))
        return false;
    in->end = in->whole ? UINT64_MAX : end;
    if (in->whole || (opened && begin <= in->first_record))
        return true;
    if (begin > in->first_record && !in->scans) {
        ftmr_in_seek(in, begin - 1);
        return ftmr_in_complete(in, in->reader->sync, end);
    }
    ftmr_in_seek(in, in->first_record);
    while (ftmr_in_offset(in, in->text.data) < begin && (in->text.size || !in->at_end) &&
           ftmr_in_complete(in, in->reader->skip, begin))
        continue;
    return !in->status->code;
}

/* Call when the text is used up or the reader wants more. False when the range is done. */
FTMR_FN bool ftmr_in_continue(ftmr_in *in, bool starved)
{
    if (in->status->code || ftmr_in_offset(in, in->text.data) >= in->end)
        return false;
    if (starved || (!in->text.size && !in->at_end))
        return ftmr_in_refill(in) && in->text.size;
    return in->text.size;
}

/* Records that start here or later are not in the text, or not in the range. */
FTMR_HOT const char *ftmr_in_stop(const ftmr_in *in)
{
    return in->text.data + ftmr_min(in->text.size, in->end - ftmr_in_offset(in, in->text.data));
}

#endif
