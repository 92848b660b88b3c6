/* Lines of text. The last needs no line feed. */
#ifndef FTMR_READERS_LINES_H
#define FTMR_READERS_LINES_H

#include "../api/reader.h"

/* Takes a line, without its line feed. False if it is not complete yet. */
FTMR_INLINE bool ftmr_take_raw_line(ftmr_in *in, ftmr_str *text, ftmr_str *line)
{
    if (FTMR_LIKELY(ftmr_take_until(text, '\n', line)))
        return true;
    if (!in->at_end || !text->size)
        return false;
    *line = ftmr_take(text, text->size);
    return true;
}

/* Takes an LF, a CRLF or a CR, if `text` starts with anything. */
FTMR_HOT void ftmr_take_line_end(ftmr_str *text)
{
    ftmr_take(text, text->size > 1 && FTMR_UNLIKELY(!memcmp(text->data, "\r\n", 2))
                        ? 2
                        : text->size != 0);
}

/* For a file whose lines end in a CR. One at the end of the text may yet be half of a CRLF. */
FTMR_OUTLINE bool ftmr_take_any_line(ftmr_in *in, ftmr_str *text, ftmr_str *line)
{
    size_t size = ftmr_span_before(*text, '\n', '\r');
    if (!text->size || (size + 1 >= text->size && !in->at_end))
        return false;
    *line = ftmr_take(text, size);
    ftmr_take_line_end(text);
    return true;
}

/* Takes a line, without its end and without a byte order mark. False if it is not complete yet. */
FTMR_HOT bool ftmr_take_line(ftmr_in *in, ftmr_str *text, ftmr_str *line)
{
    if (FTMR_UNLIKELY(in->has_bare_returns)) {
        ftmr_str rest = *text, taken = rest; /* Copies, so that the caller's stay in registers. */
        if (!ftmr_take_any_line(in, &rest, &taken))
            return false;
        *text = rest;
        *line = taken;
    } else if (!ftmr_take_raw_line(in, text, line)) {
        return false;
    }
    line->size -= line->size && line->data[line->size - 1] == '\r';
    *line = ftmr_without_bom(*line);
    return true;
}

/* The `sync` of any reader whose records are single lines. */
FTMR_FN bool ftmr_sync_to_line(ftmr_in *in, ftmr_str *text)
{
    ftmr_str skipped;
    if (in->has_bare_returns ? ftmr_take_any_line(in, text, &skipped)
                             : ftmr_take_until(text, '\n', &skipped))
        return true;
    ftmr_take(text, text->size - (in->has_bare_returns && text->size));
    return false;
}

/* Without a byte order mark, and without its end: LF, CRLF, or CR in a file that has mostly those.
 */
FTMR_READER(ftmr_lines, ftmr_str, FTMR_TEXT, NULL, ftmr_sync_to_line, ftmr_take_line);

FTMR_FN ftmr_lines ftmr_read_lines(ftmr_job *job, ftmr_paths paths)
{
    return ftmr_lines_open(job, paths, ftmr_cstr(""));
}

/* With every byte but the line feed. */
FTMR_READER(ftmr_raw_lines, ftmr_str, FTMR_RAW_TEXT, NULL, ftmr_sync_to_line, ftmr_take_raw_line);

FTMR_FN ftmr_raw_lines ftmr_read_raw_lines(ftmr_job *job, ftmr_paths paths)
{
    return ftmr_raw_lines_open(job, paths, ftmr_cstr(""));
}

#endif
