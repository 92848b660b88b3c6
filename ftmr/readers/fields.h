/* Cutting a line of a table into fields, as spreadsheets and scripts write them. */
#ifndef FTMR_READERS_FIELDS_H
#define FTMR_READERS_FIELDS_H

#include "../base/number.h"
#include "../io/input.h"

/* A line that ends in LF, CRLF or, as old Macs and some spreadsheets save them, CR. */
FTMR_INLINE bool ftmr_take_row(ftmr_in *in, ftmr_str *text, ftmr_str *line)
{
    size_t size = ftmr_span_before(*text, '\n', '\r');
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

typedef struct {
    ftmr_str rest;
    char separator; /* Two in a row enclose an empty field. If 0, any run of blanks separates. */
    bool done, bad_quotes;
    bool doubled_quotes; /* The last field has "" for each quotation mark. */
} ftmr_fields;

FTMR_HOT ftmr_fields ftmr_fields_of(ftmr_str line, uint64_t separator)
{
    ftmr_fields fields = {line, (char)separator, false, false, false};
    return fields;
}

FTMR_HOT void ftmr_skip_padding(ftmr_fields *fields)
{
    ftmr_str *rest = &fields->rest;
    while (rest->size && FTMR_UNLIKELY(ftmr_is_space(*rest->data)) &&
           *rest->data != fields->separator)
        ftmr_take(rest, 1);
}

FTMR_HOT ftmr_str ftmr_take_quoted(ftmr_fields *fields)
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
FTMR_HOT bool ftmr_scan_field(ftmr_fields *fields, ftmr_str *field)
{
    ftmr_str *rest = &fields->rest;
    const char separator = fields->separator;
    if (fields->done)
        return false;
    fields->doubled_quotes = false;
    ftmr_skip_padding(fields);
    if (rest->size && *rest->data == '"')
        *field = ftmr_take_quoted(fields);
    else
        *field =
            ftmr_trim(ftmr_take(rest, separator ? ftmr_span_before(*rest, separator, separator)
                                                : ftmr_word_size(*rest, ftmr_space_bits(*rest))));
    size_t before = rest->size;
    ftmr_skip_padding(fields);
    if (rest->size && separator && *rest->data == separator)
        ftmr_take(rest, 1);
    else if (!(fields->done = !rest->size))
        fields->bad_quotes |= separator || rest->size == before;
    return true;
}

/* The same, out of line, for headers and rare rows. */
FTMR_OUTLINE bool ftmr_next_field(ftmr_fields *fields, ftmr_str *field)
{
    return ftmr_scan_field(fields, field);
}

/* Nothing, or only the separators of empty cells. */
FTMR_INLINE bool ftmr_is_blank_row(ftmr_str line)
{
    for (size_t i = 0; i < line.size; i++)
        if (!ftmr_is_space(line.data[i]) && line.data[i] != ',' && line.data[i] != ';' &&
            line.data[i] != '|' && line.data[i] != '"')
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
