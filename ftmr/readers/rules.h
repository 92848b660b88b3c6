/* All that the readers of tables take for granted about words and lines. */
#ifndef FTMR_READERS_RULES_H
#define FTMR_READERS_RULES_H

#include "cells.h"

#define FTMR_SEPARATORS "\t;,|" /* In the order that they are tried, with blanks last. */
#define FTMR_TOTAL_WORDS "total|totals|grand total"
enum { FTMR_MOST_TITLE_LINES = 20 };

typedef enum {
    FTMR_ANY_WORD,
    FTMR_SOURCE_WORD,
    FTMR_TARGET_WORD,
    FTMR_WEIGHT_WORD,
    FTMR_MEASURE_WORD, /* A weight, unless another column is named so. */
    FTMR_LABEL_WORD,   /* Neither a vertex nor a weight. */
    FTMR_MISSING_WORD,
    FTMR_WORD_KINDS
} ftmr_word_kind;

/* Without case, blanks and punctuation, and without "id", "node" or "vertex" at the end. */
static const char *const ftmr_known_words[FTMR_WORD_KINDS] = {
    "",
    "source|src|from|node1|vertex1|id1",
    "target|tgt|dst|dest|destination|to|node2|vertex2|id2",
    "weight|weights|wt|w",
    "value|cost|length|distance|dist|capacity|rating|score|count|sign",
    "|unnamed|unnamed0|index|idx|row|edge|time|timestamp|ts|date|year|type|label",
    "na|nan|null|none|inf|infinity",
};

typedef enum {
    FTMR_ANY_LINE,
    FTMR_CELL_ERROR_LINE, /* It only looks like a comment. */
    FTMR_PREAMBLE_LINE,
    FTMR_MATRIX_LINE,
    FTMR_SYMMETRIC_LINE,
    FTMR_BIPARTITE_LINE,
    FTMR_COMMENT_LINE,
    FTMR_MARKED_LINE, /* A comment in an edge list, and perhaps a row in other tables. */
    FTMR_LINE_KINDS
} ftmr_line_kind;

/* How lines start, in any case. The first that matches counts. */
static const char *const ftmr_known_starts[FTMR_LINE_KINDS] = {
    "",
    "#n/a|#value!|#ref!|#div/0!|#name?|#num!|#null!",                      /* spreadsheets */
    "sep=|@hd\t|@sq\t|@rg\t|@pg\t|@co\t|track name=|track type=|browser ", /* Excel, SAM, BED */
    "%%matrixmarket|%matrixmarket",
    "% sym |# undirected graph", /* KONECT, SNAP */
    "% bip ",                    /* KONECT */
    "# |##|```",                 /* the last is a fence of Markdown */
    "#|%",
};

/* Whether `text` is one of `choices`, such as "a|b", or with `is_start` starts with one. */
FTMR_FN bool ftmr_is_among(ftmr_str text, const char *choices, bool is_start)
{
    for (ftmr_str rest = ftmr_cstr(choices); rest.size;) {
        ftmr_cell choice = {ftmr_take_field(&rest, '|'), false}, given = {text, false};
        given.text.size = is_start ? ftmr_min(text.size, choice.text.size) : text.size;
        if (ftmr_cells_equal(given, choice, true))
            return true;
    }
    return false;
}

FTMR_FN ftmr_word_kind ftmr_kind_of_word(ftmr_str text)
{
    char letters[32] = "";
    ftmr_str word = ftmr_str_of(letters, 0);
    for (size_t i = 0; i < text.size && word.size < sizeof letters; i++) {
        char byte = ftmr_lower(text.data[i]);
        if ((byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || byte & 0x80)
            letters[word.size++] = byte;
    }
    for (ftmr_str endings = ftmr_cstr("id|node|vertex"); endings.size;) {
        ftmr_str ending = ftmr_take_field(&endings, '|');
        if (word.size > ending.size &&
            !memcmp(letters + word.size - ending.size, ending.data, ending.size))
            word.size -= ending.size;
    }
    int kind = FTMR_WORD_KINDS - 1;
    while (kind && !ftmr_is_among(word, ftmr_known_words[kind], false))
        kind--;
    return (ftmr_word_kind)kind;
}

FTMR_FN ftmr_line_kind ftmr_kind_of_line(ftmr_str line)
{
    line = ftmr_trim(line);
    for (int kind = 1;
         line.size && (*line.data < '0' || *line.data > '9') && kind < FTMR_LINE_KINDS; kind++)
        if (ftmr_is_among(line, ftmr_known_starts[kind], true))
            return (ftmr_line_kind)kind;
    return FTMR_ANY_LINE;
}

/* A number, well written or not, or a word for a missing one. No column has such a name. */
FTMR_FN bool ftmr_looks_numeric(ftmr_str text)
{
    ftmr_str rest = text;
    while (rest.size && *rest.data && strchr("+-.,", *rest.data))
        ftmr_take(&rest, 1);
    return (rest.size && *rest.data >= '0' && *rest.data <= '9') ||
           ftmr_kind_of_word(text) == FTMR_MISSING_WORD ||
           ftmr_kind_of_line(text) == FTMR_CELL_ERROR_LINE;
}

#endif
