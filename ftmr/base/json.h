/* Strings and numbers in JSON. */
#ifndef FTMR_BASE_JSON_H
#define FTMR_BASE_JSON_H

#include "status.h"

/* How many bytes the UTF-8 character at `text` has, or 0 if there is none. */
FTMR_FN size_t ftmr_utf8_size(const unsigned char *text)
{
    size_t size = *text < 0xc2 || *text > 0xf4 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < size; i++) {
        unsigned least = i == 1 && *text == 0xe0 ? 0xa0 : i == 1 && *text == 0xf0 ? 0x90 : 0x80;
        unsigned most = i == 1 && *text == 0xed ? 0x9f : i == 1 && *text == 0xf4 ? 0x8f : 0xbf;
        if (text[i] < least || text[i] > most)
            return 0;
    }
    return size;
}

FTMR_FN void ftmr_json_string(FILE *file, const char *before, const char *text)
{
    fprintf(file, "%s\"", before);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        size_t size =
            *at >= ' ' && *at < 0x7f && *at != '"' && *at != '\\' ? 1 : ftmr_utf8_size(at);
        if (size)
            fwrite(at, 1, size, file);
        else
            fprintf(file, "\\u%04x", *at);
        at += ftmr_max(size, 1);
    }
    fputc('"', file);
}

/* Not with %f, which follows the host's locale. */
FTMR_FN void ftmr_json_number(FILE *file, const char *before, double number)
{
    uint64_t millionths = (uint64_t)(number * 1e6);
    fprintf(file, "%s%" PRIu64 ".%06" PRIu64, before, millionths / 1000000, millionths % 1000000);
}

#endif
