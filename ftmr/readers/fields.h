/* Cutting a line of a table into fields, as spreadsheets and scripts write them. */
#ifndef FTMR_READERS_FIELDS_H
#define FTMR_READERS_FIELDS_H

#include "../base/number.h"
#include "../io/input.h"

/* A line that ends in LF, CRLF or, as old Macs and some spreadsheets save them, CR. */
FTMR_INLINE bool ftmr_take_row(ftmr_in *in, ftmr_str *text, ftmr_str *line)
{
    size_t size = 0;
    for (; size + 8 <= text->size; size += 8) {
        uint64_t word = ftmr_load_u64(text->data + size);
        if ((word - FTMR_EACH_BYTE('\r' + 1)) & ~word & FTMR_EACH_BYTE(0x80) &&
            (memchr(text->data + size, '\n', 8) || memchr(text->data + size, '\r', 8)))
            break;
    }
    while (size < text->size && text->data[size] != '\n' && text->data[size] != '\r')
        size++;
    if (size == text->size && (!in->at_end || !size))
        return false;
    *line = ftmr_take(text, size);
    ftmr_take(text, text->size != 0); /* The LF of a CRLF is then a blank row. */
    return true;
}

FTMR_INLINE bool ftmr_sync_to_row(ftmr_in *in, ftmr_str *text)
{
    ftmr_str skipped;
    if (ftmr_take_row(in, text, &skipped))
        return true;
    ftmr_take(text, text->size);
    return false;
}

FTMR_INLINE bool ftmr_is_one_of(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

/* The separators between fields: `hard` ones, of which two in a row enclose an empty field, and
 * with `blanks` any run of spaces and tabs too. */
typedef struct {
    const char *hard;
    bool blanks;
} ftmr_separators;

typedef struct {
    ftmr_str rest;
    ftmr_separators separators;
    bool done, bad_quotes;
    bool doubled_quotes; /* The last field has "" for each quotation mark. */
} ftmr_fields;

FTMR_INLINE ftmr_fields ftmr_fields_of(ftmr_str line, ftmr_separators separators)
{
    ftmr_fields fields = {line, separators, false, false, false};
    return fields;
}

FTMR_INLINE void ftmr_skip_padding(ftmr_fields *fields)
{
    ftmr_str *rest = &fields->rest;
    while (rest->size && ftmr_is_space(*rest->data) &&
           !ftmr_is_one_of(*rest->data, fields->separators.hard))
        ftmr_take(rest, 1);
}

FTMR_INLINE ftmr_str ftmr_take_quoted(ftmr_fields *fields)
{
    ftmr_str *rest = &fields->rest, part;
    const char *start = ftmr_take(rest, 1).data + 1;
    while (ftmr_take_until(rest, '"', &part)) {
        if (!rest->size || *rest->data != '"')
            return ftmr_str_of(start, (size_t)(rest->data - 1 - start));
        fields->doubled_quotes = true;
        ftmr_take(rest, 1);
    }
    fields->bad_quotes = true;
    return ftmr_take(rest, rest->size);
}

/* Takes the next field, without its padding and quotes. False when there are no more. */
FTMR_INLINE bool ftmr_next_field(ftmr_fields *fields, ftmr_str *field)
{
    ftmr_str *rest = &fields->rest;
    const ftmr_separators *separators = &fields->separators;
    if (fields->done)
        return false;
    fields->doubled_quotes = false;
    ftmr_skip_padding(fields);
    if (rest->size && *rest->data == '"') {
        *field = ftmr_take_quoted(fields);
    } else {
        size_t size = 0;
        if (!separators->blanks && !separators->hard[1]) {
            const char *end =
                rest->size ? (const char *)memchr(rest->data, *separators->hard, rest->size) : NULL;
            size = end ? (size_t)(end - rest->data) : rest->size;
        }
        while (size < rest->size && !ftmr_is_one_of(rest->data[size], separators->hard) &&
               !(separators->blanks && ftmr_is_space(rest->data[size])))
            size++;
        *field = ftmr_trim(ftmr_take(rest, size));
    }
    size_t before = rest->size;
    ftmr_skip_padding(fields);
    if (rest->size && ftmr_is_one_of(*rest->data, separators->hard))
        ftmr_take(rest, 1);
    else if (!(fields->done = !rest->size))
        fields->bad_quotes |= !separators->blanks || rest->size == before;
    return true;
}

/* Nothing, or only the separators of empty cells. */
FTMR_INLINE bool ftmr_is_blank_row(ftmr_str line)
{
    for (size_t i = 0; i < line.size; i++)
        if (!ftmr_is_space(line.data[i]) && !ftmr_is_one_of(line.data[i], ",;|\""))
            return false;
    return true;
}

/* Excel's way to name the separator. */
FTMR_INLINE bool ftmr_is_separator_hint(ftmr_str line)
{
    return line.size == 5 && ftmr_starts_with(line, FTMR_LITERAL("sep="));
}

FTMR_INLINE bool ftmr_equal_ignoring_case(ftmr_str a, ftmr_str b)
{
    for (size_t i = 0; a.size == b.size && i < a.size; i++) {
        int lower = a.data[i] | 0x20;
        if (a.data[i] != b.data[i] && (lower != (b.data[i] | 0x20) || lower < 'a' || lower > 'z'))
            return false;
    }
    return a.size == b.size;
}

#endif
