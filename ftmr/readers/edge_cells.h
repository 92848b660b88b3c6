/* Vertex ids and weights, as they are written. */
#ifndef FTMR_READERS_EDGE_CELLS_H
#define FTMR_READERS_EDGE_CELLS_H

#include "rules.h"

/* Whether a whole number that is written as a real one has surely lost no digit. It has not if it
 * shows them all. Nor has R's 1e+05, which R writes only where that is exact and shorter. */
FTMR_FN bool ftmr_is_unrounded(ftmr_str text, uint64_t value)
{
    char plain[FTMR_NUMBER_BYTES];
    size_t needed = (size_t)(ftmr_format_u64(plain, value) - plain), shown = 0;
    size_t size = ftmr_span_before(text, 'e', 'E');
    for (size_t i = 0; i < size; i++) {
        if (text.data[i] == '.' || (!shown && value && text.data[i] == '0'))
            continue;
        if (text.data[i] != (shown < needed ? plain[shown] : '0'))
            return false;
        shown++;
    }
    return shown >= needed ||
           (needed <= 15 && (size == 1 || (size < text.size && text.data[size] == 'e' &&
                                           text.size < needed && shown < 6)));
}

/* Returns what is wrong with the id, or NULL. */
FTMR_OUTLINE const char *ftmr_read_vertex(ftmr_str text, uint64_t *id)
{
    double real;
    if (FTMR_LIKELY(ftmr_parse_u64(text, id)))
        return NULL;
    if (!ftmr_parse_double(text, &real))
        return text.size && *text.data >= '0' && *text.data <= '9'
                   ? "not a whole number in plain digits"
                   : "not a number, and a title or comment must start with #";
    if (*text.data == '-')
        return "negative";
    if (real >= 18446744073709551616.0)
        return "too large for 64 bits";
    *id = (uint64_t)real;
    if ((double)*id < real)
        return "not a whole number";
    return *id >> 53 || !ftmr_is_unrounded(text, *id)
               ? "in a form that may have been rounded; write ids in plain digits"
               : NULL;
}

/* Whether `mark` may stand between thousands in a number, as in 1,234. */
FTMR_FN bool ftmr_has_thousands(ftmr_str text, char mark)
{
    uint64_t number = 0;
    ftmr_take(&text, text.size && *text.data == '-');
    ftmr_str lead = ftmr_take_field(&text, mark);
    size_t size = text.size;
    return lead.size <= 3 && ftmr_parse_u64(lead, &number) && number &&
           ftmr_take_u64(&text, &number) && size - text.size == 3;
}

/* Where commas do not separate cells, one may be the decimal mark. */
FTMR_OUTLINE bool ftmr_read_weight(ftmr_str text, char separator, double *weight)
{
    char copy[64];
    const char *comma = text.size ? (const char *)memchr(text.data, ',', text.size) : NULL;
    if (!comma)
        return ftmr_parse_double(text, weight);
    if (separator == ',' || text.size > sizeof copy || ftmr_has_thousands(text, ','))
        return false;
    memcpy(copy, text.data, text.size);
    copy[comma - text.data] = '.';
    return ftmr_parse_double(ftmr_str_of(copy, text.size), weight);
}

#endif
