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

/* As ftmr_take_raw_line, also without a carriage return at its end. */
FTMR_INLINE bool ftmr_take_line(ftmr_in *in, ftmr_str *text, ftmr_str *line)
{
    if (!ftmr_take_raw_line(in, text, line))
        return false;
    line->size -= line->size && line->data[line->size - 1] == '\r';
    return true;
}

/* The `sync` of any reader whose records are single lines. */
FTMR_FN bool ftmr_sync_to_line(ftmr_in *in, ftmr_str *text)
{
    ftmr_str skipped;
    (void)in;
    if (ftmr_take_until(text, '\n', &skipped))
        return true;
    ftmr_take(text, text->size);
    return false;
}

/* Without a byte order mark, and without the carriage return of a CRLF. */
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
