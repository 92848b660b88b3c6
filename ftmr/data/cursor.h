/* Reading one or several runs key by key, as one. */
#ifndef FTMR_DATA_CURSOR_H
#define FTMR_DATA_CURSOR_H

#include "../base/thread.h"
#include "run.h"

/* A place in one run. Its piece is pinned. */
typedef struct {
    ftmr_piece *const *piece, *const *pieces_end;
    const char *at, *end; /* The segments after `now`. */
    size_t mark;          /* None of the piece's earlier marks is of use any more. */
    ftmr_segment now;
    uint64_t order;
    bool done;
    bool taken; /* `now` is part of the current group. */
} ftmr_head;

/* A piece that is pinned for as long as one iterator's last value may be in use. */
typedef struct {
    const void *iterator;
    ftmr_piece *piece;
} ftmr_window;

typedef struct {
    ftmr_pager *pager;
    const ftmr_shape *shape;
    FTMR_LIST(ftmr_head) heads;
    uintptr_t thread;               /* If not 0, the only one that may fetch values. */
    bool ordered;                   /* Keys will be compared, so their order is needed. */
    ftmr_pieces pinned;             /* For iterators that have gone past their heads' pieces. */
    FTMR_LIST(ftmr_window) windows; /* In their place, once those are too many. */
    ftmr_bytes sum;
} ftmr_cursor;

/* Iterates over one key's values. A copy goes on from the same place, on its own. */
typedef struct {
    const char *at; /* The next value, */
    uint64_t near;  /* and how many lie together there. */
    uint64_t far;   /* How many follow those, and are found from the place below. */
    ftmr_cursor *cursor;
    uint32_t next_head, piece, offset, left_in_segment;
    uint64_t left_in_run;
} ftmr_values;

/* ---- Heads */

FTMR_FN bool ftmr_head_enter(ftmr_pager *pager, ftmr_head *head, ftmr_piece *const *piece)
{
    if (!head->done)
        ftmr_unpin(pager, *head->piece);
    head->piece = piece;
    head->done = piece == head->pieces_end || !ftmr_pin(pager, *piece);
    if (head->done)
        return false;
    head->at = ftmr_payload(*piece);
    head->end = ftmr_marks_of(*piece).data;
    head->mark = 0;
    return true;
}

/* Before a run's first segment. */
FTMR_FN ftmr_head ftmr_head_of(ftmr_pager *pager, const ftmr_pieces *run)
{
    ftmr_head head = FTMR_ZERO;
    head.pieces_end = run->count ? run->at + run->count : run->at;
    head.done = true;
    head.taken = ftmr_head_enter(pager, &head, run->at); /* So a cursor's first step reads. */
    return head;
}

FTMR_HOT bool ftmr_head_next_segment(ftmr_pager *pager, const ftmr_shape *shape, ftmr_head *head)
{
    if (FTMR_UNLIKELY(head->at == head->end) && !ftmr_head_enter(pager, head, head->piece + 1))
        return false;
    const char *at = head->at;
    head->now = ftmr_read_segment(&at, shape);
    head->at = at;
    __builtin_prefetch(at + 512);
    return true;
}

/* One copy for the loops that serve every shape. */
FTMR_OUTLINE bool ftmr_head_next_any_segment(ftmr_pager *pager, const ftmr_shape *shape,
                                             ftmr_head *head)
{
    return ftmr_head_next_segment(pager, shape, head);
}

FTMR_HOT void ftmr_head_next_key(ftmr_cursor *cursor, const ftmr_shape *shape, ftmr_head *head)
{
    for (bool same_key = true; same_key;) {
        same_key = head->now.later != 0;
        if (!ftmr_head_next_segment(cursor->pager, shape, head))
            return;
    }
    if (cursor->ordered)
        head->order = ftmr_order_of(shape, head->now.key);
}

FTMR_HOT int ftmr_compare_heads(const ftmr_shape *shape, const ftmr_head *a, const ftmr_head *b)
{
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return ftmr_compare_keys(shape, a->now.key, b->now.key);
}

FTMR_HOT uint64_t ftmr_order_at_mark(const ftmr_shape *shape, const ftmr_piece *piece,
                                     ftmr_str marks, size_t mark)
{
    const char *at = ftmr_payload(piece) + ftmr_load_u32(marks.data + 4 * mark);
    return ftmr_order_of(shape, ftmr_read_item(&at, shape->key_size));
}

/* Skips to the last mark before `order`, so that a search costs the log of the distance. */
FTMR_HOT void ftmr_head_skip(ftmr_pager *pager, const ftmr_shape *shape, ftmr_head *head,
                             uint64_t order)
{
    ftmr_piece *const *piece = head->piece;
    while (piece + 1 < head->pieces_end && piece[1]->frame.first_order < order)
        piece++;
    if (piece != head->piece && !ftmr_head_enter(pager, head, piece))
        return;
    ftmr_str marks = ftmr_marks_of(*piece);
    size_t mark = head->mark, count = marks.size / 4, step = 1;
    for (bool widening = true; step; step = widening ? 2 * step : step / 2) {
        if (mark + step < count && ftmr_order_at_mark(shape, *piece, marks, mark + step) < order)
            mark += step;
        else
            widening = false;
    }
    head->mark = mark;
    const char *at = ftmr_payload(*piece) + ftmr_load_u32(marks.data + 4 * mark);
    if (at >= head->at) {
        head->at = at;
        head->now.later = 0;
    }
}

/* Before the first step: goes to the last piece that starts before `key`, where orders cannot tell.
 */
FTMR_FN void ftmr_head_skip_ties(ftmr_pager *pager, const ftmr_shape *shape, ftmr_head *head,
                                 ftmr_str key)
{
    const uint64_t order = ftmr_order_of(shape, key);
    for (ftmr_piece *const *high = head->pieces_end; !head->done && high - head->piece > 1;) {
        ftmr_piece *const *middle = head->piece + (high - head->piece) / 2;
        bool is_before = (*middle)->frame.first_order <= order && ftmr_pin(pager, *middle);
        if (is_before) {
            const char *at = ftmr_payload(*middle);
            is_before = ftmr_compare_keys(shape, ftmr_read_item(&at, shape->key_size), key) < 0;
            ftmr_unpin(pager, *middle);
        }
        if (is_before)
            ftmr_head_enter(pager, head, middle);
        else
            high = middle;
    }
}

/* ---- Cursors */

FTMR_FN void ftmr_cursor_open(ftmr_cursor *cursor, ftmr_pager *pager, const ftmr_shape *shape,
                              bool ordered)
{
    memset(cursor, 0, sizeof *cursor);
    cursor->pager = pager;
    cursor->shape = shape;
    cursor->ordered = ordered;
}

/* Where runs share a key, the values of the run added first come first. */
FTMR_FN void ftmr_cursor_add(ftmr_cursor *cursor, const ftmr_pieces *run)
{
    if (!run->count)
        return;
    FTMR_PUSH(cursor->pager->status, cursor->heads, ftmr_head_of(cursor->pager, run));
    cursor->ordered |= cursor->heads.count > 1;
}

FTMR_FN void ftmr_cursor_unpin_values(ftmr_cursor *cursor)
{
    while (cursor->pinned.count)
        ftmr_unpin(cursor->pager, cursor->pinned.at[--cursor->pinned.count]);
    while (cursor->windows.count)
        ftmr_unpin(cursor->pager, cursor->windows.at[--cursor->windows.count].piece);
}

FTMR_FN void ftmr_cursor_close(ftmr_cursor *cursor)
{
    ftmr_cursor_unpin_values(cursor);
    free(cursor->pinned.at);
    FTMR_EACH (head, cursor->heads)
        ftmr_head_enter(cursor->pager, head, head->pieces_end);
    free(cursor->windows.at);
    free(cursor->heads.at);
    free(cursor->sum.at);
}

/* Leaves the current group, and returns a head at the next key, or NULL at the end. */
FTMR_HOT ftmr_head *ftmr_cursor_step(ftmr_cursor *cursor, const ftmr_shape *shape)
{
    ftmr_head *least = NULL;
    FTMR_EACH (head, cursor->heads) {
        if (head->taken && !head->done)
            ftmr_head_next_key(cursor, shape, head);
        head->taken = false;
        if (!head->done && (!least || ftmr_compare_heads(shape, head, least) < 0))
            least = head;
    }
    return least;
}

/* Leaves the current group, and passes over all keys before that of `lead`. */
FTMR_HOT void ftmr_cursor_seek(ftmr_cursor *cursor, const ftmr_shape *shape, const ftmr_head *lead)
{
    FTMR_EACH (head, cursor->heads) {
        for (unsigned steps = 0;
             !head->done && (head->taken || ftmr_compare_heads(shape, head, lead) < 0); steps++) {
            if (steps == 3)
                ftmr_head_skip(cursor->pager, shape, head, lead->order);
            if (!head->done)
                ftmr_head_next_key(cursor, shape, head);
            head->taken = false;
        }
    }
}

FTMR_OUTLINE const char *ftmr_cursor_sum(ftmr_cursor *cursor)
{
    cursor->sum.count = 0;
    FTMR_EACH (head, cursor->heads)
        if (head->taken && cursor->sum.count)
            cursor->shape->combine(cursor->sum.at, head->now.values.data);
        else if (head->taken)
            ftmr_bytes_add(cursor->pager->status, &cursor->sum, head->now.values.data,
                           cursor->shape->value_size);
    return cursor->sum.at;
}

/* Makes the key of `lead` the current group, and returns how many values it has. */
FTMR_HOT uint64_t ftmr_cursor_take(ftmr_cursor *cursor, const ftmr_shape *shape,
                                   const ftmr_head *lead, const ftmr_head **last_taken)
{
    uint64_t count = 0;
    FTMR_EACH (head, cursor->heads) {
        head->taken = head == lead || (!head->done && !ftmr_compare_heads(shape, head, lead));
        if (head->taken) {
            count += head->now.count + head->now.later;
            *last_taken = head;
        }
    }
    return count;
}

FTMR_HOT ftmr_values ftmr_cursor_values(ftmr_cursor *cursor, const ftmr_shape *shape,
                                        const ftmr_head *lead)
{
    ftmr_values values = FTMR_ZERO;
    const ftmr_head *head = lead;
    values.cursor = cursor;
    values.near = ftmr_cursor_take(cursor, shape, lead, &head);
    values.at = head->now.values.data;
    if (FTMR_LIKELY(values.near == head->now.count) || !values.near)
        return values;
    if (shape->combine) {
        values.at = ftmr_cursor_sum(cursor);
        values.near = 1;
    } else {
        ftmr_cursor_unpin_values(cursor);
        values.far = values.near;
        values.near = 0;
    }
    return values;
}

/* ---- Values */

/* Brings a piece into memory. `*lasting` says whether it stays until the next key, and not only
 * until `iterator` moves on. */
FTMR_FN bool ftmr_cursor_show(ftmr_cursor *cursor, const void *iterator, ftmr_piece *const *pieces,
                              size_t index, bool *lasting)
{
    ftmr_pager *pager = cursor->pager;
    ftmr_piece *piece = pieces[index];
    ftmr_window *window = NULL;
    *lasting = !index;
    FTMR_EACH (each, cursor->windows)
        window = each->iterator == iterator ? each : window;
    if (!index || (window && window->piece == piece))
        return true;
    for (size_t i = cursor->pinned.count; i-- && !*lasting && cursor->pinned.count - i <= 64;)
        *lasting = cursor->pinned.at[i] == piece;
    if (*lasting)
        return true;
    if (!ftmr_pin(pager, piece))
        return false;
    size_t bytes = ftmr_max(ftmr_piece_bytes(piece), FTMR_PAGE_BYTES);
    ftmr_window opened = {iterator, piece};
    if ((*lasting = (cursor->pinned.count + 1) * bytes <= pager->budget_bytes / 8)) {
        FTMR_PUSH(pager->status, cursor->pinned, piece);
    } else if (window) {
        ftmr_unpin(pager, window->piece);
        *window = opened;
    } else {
        FTMR_PUSH(pager->status, cursor->windows, opened);
    }
    return true;
}

/* Finds the next of scattered values, or none if they cannot be read. It keeps offsets, since
 * pieces may move between calls. */
FTMR_OUTLINE void ftmr_values_fetch(ftmr_values *values, const void *iterator)
{
    ftmr_cursor *cursor = values->cursor;
    if (cursor->thread && !FTMR_ON_THREAD(cursor->thread, cursor->pager->status, "took values"))
        return;
    while (!values->left_in_run) {
        const ftmr_head *next = &cursor->heads.at[values->next_head++];
        if (!next->taken)
            continue;
        values->piece = 0;
        values->offset = (uint32_t)(next->now.values.data - ftmr_payload(*next->piece));
        values->left_in_segment = (uint32_t)ftmr_min(next->now.count, UINT32_MAX);
        values->left_in_run = next->now.count + next->now.later;
    }
    ftmr_piece *const *pieces =
        cursor->heads.at[values->next_head - 1].piece; /* From the head's on. */
    bool lasting;
    if (!ftmr_cursor_show(cursor, iterator, pieces, values->piece, &lasting))
        return;
    const char *at = ftmr_payload(pieces[values->piece]) + values->offset;
    if (!values->left_in_segment) {
        if (at == ftmr_marks_of(pieces[values->piece]).data) {
            if (!ftmr_cursor_show(cursor, iterator, pieces, ++values->piece, &lasting))
                return;
            at = ftmr_payload(pieces[values->piece]);
        }
        ftmr_segment segment = ftmr_read_segment(&at, cursor->shape);
        at = segment.values.data;
        values->left_in_segment = (uint32_t)ftmr_min(segment.count, UINT32_MAX);
    }
    values->at = at;
    values->near = !cursor->shape->value_size ? values->left_in_run
                   : lasting                  ? values->left_in_segment
                                              : 1;
    if (cursor->shape->value_size == FTMR_VARIABLE)
        for (uint64_t i = 0; i < values->near; i++)
            ftmr_read_item(&at, FTMR_VARIABLE);
    else
        at += values->near * cursor->shape->value_size;
    values->offset = (uint32_t)(at - ftmr_payload(pieces[values->piece]));
    values->left_in_segment -= (uint32_t)values->near;
    values->left_in_run -= values->near;
    values->far -= values->near;
}

FTMR_HOT bool ftmr_values_next(ftmr_values *values, const ftmr_shape *shape, ftmr_str *value)
{
    if (!values->near) {
        if (FTMR_LIKELY(!values->far))
            return false;
        ftmr_values copy = *values; /* So that the caller's can stay in registers. */
        /* Only values that vary in size point into their piece once they are decoded. */
        ftmr_values_fetch(&copy, shape->value_size == FTMR_VARIABLE ? values : NULL);
        *values = copy;
        if (!values->near)
            return false;
    }
    values->near--;
    __builtin_prefetch(values->at + 512);
    *value = ftmr_read_item(&values->at, shape->value_size);
    return true;
}

#endif
