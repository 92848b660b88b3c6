/* Runs: keys in order, each with its values, as a list of pieces that can be read one at a time.
 *
 * A piece holds segments, then the offsets of some of them (marks, to search by), then the number
 * of marks. A segment is a key, counts, and values; a key with many values has several. */
#ifndef FTMR_DATA_RUN_H
#define FTMR_DATA_RUN_H

#include "piece.h"
#include "shape.h"

enum { FTMR_MARK_SPACING_BYTES = 256, FTMR_SEGMENT_COUNTS_BYTES = 3 * FTMR_VARINT_BYTES };

typedef struct {
    ftmr_str key, values;
    uint64_t count; /* Values in this segment. */
    uint64_t later; /* Values of the same key in the segments that follow. */
} ftmr_segment;

FTMR_HOT ftmr_segment ftmr_read_segment(const char **at, const ftmr_shape *shape)
{
    ftmr_segment segment;
    segment.key = ftmr_read_item(at, shape->key_size);
    uint64_t counts = ftmr_read_varint(at);
    segment.count = counts / 2;
    segment.later = FTMR_UNLIKELY(counts % 2) ? ftmr_read_varint(at) : 0;
    segment.values = ftmr_read_item(
        at, shape->value_size == FTMR_VARIABLE ? FTMR_VARIABLE : segment.count * shape->value_size);
    return segment;
}

FTMR_HOT ftmr_size ftmr_size_of_segment(ftmr_segment segment)
{
    ftmr_size size = {segment.count, segment.count * segment.key.size + segment.values.size};
    return size;
}

FTMR_HOT uint32_t ftmr_load_u32(const char *bytes)
{
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

/* The marks of a pinned piece. Its segments end where they start. */
FTMR_HOT ftmr_str ftmr_marks_of(const ftmr_piece *piece)
{
    const char *end = ftmr_payload(piece) + piece->frame.size - 4;
    size_t bytes = (size_t)4 * ftmr_load_u32(end);
    return ftmr_str_of(end - bytes, bytes);
}

typedef struct {
    ftmr_pager *pager;
    ftmr_frame frame;
    size_t page_bytes;
    ftmr_pieces pieces;
    ftmr_size size;
    ftmr_piece *open;
    char *at, *end, *next_mark;
    uint32_t mark_count, marks[FTMR_PAGE_BYTES / FTMR_MARK_SPACING_BYTES + 1];
} ftmr_run_writer;

FTMR_FN void ftmr_run_start(ftmr_run_writer *run, ftmr_pager *pager, ftmr_frame frame,
                            size_t page_bytes)
{
    memset(run, 0, offsetof(ftmr_run_writer, marks));
    run->pager = pager;
    run->frame = frame;
    run->page_bytes = page_bytes;
}

FTMR_FN void ftmr_run_seal(ftmr_run_writer *run)
{
    ftmr_piece *piece = run->open;
    if (!piece)
        return;
    size_t mark_bytes = (size_t)4 * run->mark_count;
    memcpy(run->at, run->marks, mark_bytes);
    memcpy(run->at + mark_bytes, &run->mark_count, 4);
    piece->frame.size = (size_t)(run->at - ftmr_payload(piece)) + mark_bytes + 4;
    FTMR_PUSH(run->pager->status, run->pieces, ftmr_piece_seal(run->pager, piece));
    run->open = NULL;
    run->at = run->end = NULL;
}

FTMR_FN bool ftmr_run_turn_page(ftmr_run_writer *run, uint64_t first, size_t room)
{
    ftmr_run_seal(run);
    size_t overhead = FTMR_FRAME_BYTES + run->page_bytes / FTMR_MARK_SPACING_BYTES * 4 + 8;
    size_t capacity = ftmr_max(run->page_bytes, room + overhead);
    run->open = ftmr_piece_new(run->pager, capacity);
    if (!run->open)
        return false;
    run->open->frame = run->frame;
    run->open->frame.first_order = first;
    run->at = run->next_mark = ftmr_payload(run->open);
    run->end = run->at + capacity - overhead;
    run->mark_count = 0;
    return true;
}

FTMR_HOT void ftmr_run_put_segment(ftmr_run_writer *run, const ftmr_shape *shape,
                                   ftmr_segment segment)
{
    size_t room = ftmr_item_room(shape->key_size, segment.key) + FTMR_SEGMENT_COUNTS_BYTES +
                  segment.values.size + 16;
    if (FTMR_UNLIKELY(room > (size_t)(run->end - run->at)) &&
        !ftmr_run_turn_page(run, ftmr_order_of(shape, segment.key), room))
        return;
    char *at = run->at;
    if (at >= run->next_mark) {
        run->marks[run->mark_count++] = (uint32_t)(at - ftmr_payload(run->open));
        run->next_mark = at + FTMR_MARK_SPACING_BYTES;
    }
    at = ftmr_write_item(at, shape->key_size, segment.key);
    at = ftmr_write_varint(at, 2 * segment.count + (segment.later != 0));
    if (segment.later)
        at = ftmr_write_varint(at, segment.later);
    if (shape->value_size == FTMR_VARIABLE)
        at = ftmr_write_varint(at, segment.values.size);
    run->at = shape->value_size ? ftmr_copy_loosely(at, segment.values) : at;
    ftmr_add_size(&run->size, ftmr_size_of_segment(segment));
}

/* For any shape, and any number of values. */
FTMR_OUTLINE void ftmr_run_put_in_parts(ftmr_run_writer *run, const ftmr_shape *shape,
                                        ftmr_segment whole)
{
    const size_t most_bytes = ftmr_max(run->page_bytes / 9 * 2, whole.key.size);
    while (whole.count) {
        ftmr_segment part = whole;
        if (whole.values.size > most_bytes) {
            const char *end = whole.values.data;
            for (part.count = 0; part.count < whole.count && end < whole.values.data + most_bytes;
                 part.count++)
                ftmr_read_item(&end, shape->value_size);
            part.values.size = (size_t)(end - whole.values.data);
        }
        ftmr_take(&whole.values, part.values.size);
        whole.count -= part.count;
        part.later += whole.count;
        ftmr_run_put_segment(run, shape, part);
    }
}

/* Adds `count` values of `key`, which are laid out one after another; `later` more will follow. */
FTMR_HOT void ftmr_run_put(ftmr_run_writer *run, const ftmr_shape *shape, ftmr_str key,
                           ftmr_str values, uint64_t count, uint64_t later)
{
    ftmr_segment segment = {key, values, count, later};
    if (FTMR_UNLIKELY(values.size > run->page_bytes / 2))
        ftmr_run_put_in_parts(run, shape, segment);
    else
        ftmr_run_put_segment(run, shape, segment);
}

#endif
