/* Lines of text. The last needs no line feed. */
#ifndef FTMR_READERS_LINES_H
#define FTMR_READERS_LINES_H

#include "../api/reader.h"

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
