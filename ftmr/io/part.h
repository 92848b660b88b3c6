/* Writing one part file, and the ftmr_put_ functions that writers call. */
#ifndef FTMR_IO_PART_H
#define FTMR_IO_PART_H

#include "../base/file.h"
#include "../base/hash.h"
#include "../base/number.h"
#include "../base/thread.h"

/* Written, and digested, in steps of exactly this, so the digest depends on the bytes alone. */
#define FTMR_WRITE_BYTES (256 * FTMR_KIB)
enum { FTMR_PUT_SLACK_BYTES = 256 };

typedef struct {
    char *at, *full; /* A put may go past `full`, into the slack. */
    ftmr_status *status;
    ftmr_buffer buffer;
    const char *shown_as;
    int descriptor;
    uint64_t bytes;
    ftmr_digest digest;
} ftmr_part;

typedef struct {
    struct ftmr_task *task;
    ftmr_part *part;
    uintptr_t thread;
} ftmr_out;

/* The result of a task that writes a part, or reads one back. */
typedef struct {
    ftmr_digest digest;
    uint64_t bytes, records;
} ftmr_part_summary;

/* With no path, the bytes are only digested. */
FTMR_FN bool ftmr_part_open(ftmr_part *part, ftmr_status *status, const char *path,
                            const char *shown_as)
{
    part->status = status;
    part->shown_as = shown_as;
    part->descriptor = -1;
    part->bytes = part->digest.low = part->digest.high = 0;
    if (!ftmr_buffer_reserve(status, &part->buffer, FTMR_WRITE_BYTES + FTMR_PUT_SLACK_BYTES, 0))
        return false;
    part->at = part->buffer.data;
    part->full = part->at + FTMR_WRITE_BYTES;
    if (!path)
        return true;
    part->descriptor = ftmr_open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    return part->descriptor >= 0 || ftmr_file_error(status, "write output", shown_as);
}

FTMR_FN void ftmr_part_flush(ftmr_part *part)
{
    char *start = part->buffer.data;
    size_t held = (size_t)(part->at - start), size = ftmr_min(held, FTMR_WRITE_BYTES);
    part->digest = ftmr_digest_add(part->digest, start, size);
    if (part->descriptor >= 0 && !part->status->code &&
        !ftmr_write_at(part->descriptor, start, size, part->bytes))
        ftmr_file_error(part->status, "write output", part->shown_as);
    part->bytes += size;
    memmove(start, start + size, held - size);
    part->at = start + held - size;
}

FTMR_FN void ftmr_part_close(ftmr_part *part, bool complete)
{
    if (part->at != part->buffer.data)
        ftmr_part_flush(part);
    complete &= !part->status->code;
    if (part->descriptor >= 0 && !ftmr_sync_and_close(part->descriptor, complete) && complete)
        ftmr_file_error(part->status, "write output", part->shown_as);
}

/* Sets the size and the digest from what is in a file, as if it had just been written. False, with
 * the reason in errno, if it cannot all be read. */
FTMR_FN bool ftmr_part_read_back(ftmr_part *part, const char *path)
{
    int file = ftmr_open_file(path, O_RDONLY, 0);
    ssize_t got;
    if (file < 0)
        return false;
    ftmr_advise_cache(file, false); /* From the disk, not from the cache. */
    while ((got = ftmr_read_at(file, part->at, FTMR_WRITE_BYTES, part->bytes)) > 0) {
        part->at += got;
        ftmr_part_flush(part);
    }
    int reason = errno;
    ftmr_close_file(file);
    errno = reason;
    return got == 0;
}

FTMR_HOT void ftmr_part_advance(ftmr_part *part, char *at)
{
    part->at = at;
    if (FTMR_UNLIKELY(at >= part->full))
        ftmr_part_flush(part);
}

FTMR_HOT bool ftmr_may_put(ftmr_out out)
{
    return FTMR_ON_THREAD(out.thread, out.part->status, "wrote");
}

FTMR_OUTLINE void ftmr_put_bytes(ftmr_out out, const void *data, size_t size)
{
    ftmr_part *part = out.part;
    if (!ftmr_may_put(out))
        return;
    for (ftmr_str rest = ftmr_str_of(data, size); rest.size;) {
        ftmr_str step = ftmr_take(&rest, ftmr_min(rest.size, (size_t)(part->full - part->at)));
        ftmr_part_advance(part, (char *)memcpy(part->at, step.data, step.size) + step.size);
    }
}

/* Each of these writes its value, then the character `after` unless that is 0. */

FTMR_HOT void ftmr_finish_put(ftmr_out out, char *at, char after)
{
    *at = after;
    ftmr_part_advance(out.part, at + (after != 0));
}

FTMR_HOT void ftmr_put_str(ftmr_out out, ftmr_str text, char after)
{
    if (!ftmr_may_put(out))
        return;
    if (FTMR_UNLIKELY(text.size >= FTMR_PUT_SLACK_BYTES - 16)) {
        ftmr_put_bytes(out, text.data, text.size);
        text.size = 0;
    }
    ftmr_finish_put(out, ftmr_copy_loosely(out.part->at, text), after);
}

FTMR_HOT void ftmr_put_u64(ftmr_out out, uint64_t number, char after)
{
    if (ftmr_may_put(out))
        ftmr_finish_put(out, ftmr_format_u64(out.part->at, number), after);
}

FTMR_HOT void ftmr_put_i64(ftmr_out out, int64_t number, char after)
{
    if (!ftmr_may_put(out))
        return;
    char *at = out.part->at;
    *at = '-';
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    ftmr_finish_put(out, ftmr_format_u64(at + (number < 0), magnitude), after);
}

/* With 17 significant digits, which read back as the same number. */
FTMR_HOT void ftmr_put_double(ftmr_out out, double number, char after)
{
    if (ftmr_may_put(out))
        ftmr_finish_put(out, ftmr_format_double(out.part->at, number), after);
}

/* Slower than the others; for formats that they lack. It does not follow the host's locale. */
FTMR_FN FTMR_PRINTF(2) void ftmr_printf(ftmr_out out, const char *format, ...)
{
    ftmr_part *part = out.part;
    va_list arguments;
    if (!ftmr_may_put(out))
        return;
    locale_t hosts = ftmr_enter_c_locale();
    va_start(arguments, format);
    int size = vsnprintf(part->at, FTMR_PUT_SLACK_BYTES, format, arguments);
    va_end(arguments);
    if (size < 0) {
        ftmr_file_error(part->status, "format output for", part->shown_as);
    } else if (size < FTMR_PUT_SLACK_BYTES) {
        ftmr_part_advance(part, part->at + size);
    } else {
        char *text = FTMR_NEW(part->status, char, (size_t)size + 1);
        va_start(arguments, format);
        vsnprintf(text, (size_t)size + 1, format, arguments);
        va_end(arguments);
        ftmr_put_bytes(out, text, (size_t)size);
        free(text);
    }
    ftmr_leave_c_locale(hosts);
}

#endif
