/* The values that several runs have for one key, in their order: a heap of the runs' heads. Of
 * equal values, or if they have no order, those of the earlier run come first. */
#ifndef FTMR_DATA_HEAP_H
#define FTMR_DATA_HEAP_H

#include "cursor.h"

typedef struct ftmr_contender {
    ftmr_head *head;
    uint64_t order; /* These two are of its next value. */
    ftmr_str value;
} ftmr_contender;

/* False if the head has no more values of the key. */
FTMR_HOT bool ftmr_load_next_value(ftmr_cursor *cursor, ftmr_contender *contender)
{
    const ftmr_shape *shape = cursor->shape;
    ftmr_head *head = contender->head;
    if (!head->now.count &&
        !(head->now.later && ftmr_head_next_any_segment(cursor->pager, shape, head)))
        return false;
    const char *at = head->now.values.data;
    __builtin_prefetch(at + 128);
    contender->value = ftmr_read_item(&at, shape->value_size);
    contender->order = shape->compare_values ? shape->value_prefix(contender->value) : 0;
    return true;
}

FTMR_HOT bool ftmr_comes_first(const ftmr_shape *shape, const ftmr_contender *a,
                               const ftmr_contender *b)
{
    if (a->order != b->order)
        return a->order < b->order;
    return shape->compare_values(a->value, b->value) < (a->head < b->head);
}

/* The body of a shape's `sift_down`. A new value mostly belongs near the bottom. So the gap goes
 * all the way down, at one comparison a level, and the value then rises. */
FTMR_HOT void ftmr_sift_down(const ftmr_shape *shape, ftmr_contender *heap, size_t count,
                             size_t top)
{
    const ftmr_contender moved = heap[top];
    size_t at = top;
    if (!shape->compare_values)
        return;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && ftmr_comes_first(shape, &heap[child + 1], &heap[child]);
        heap[at] = heap[child];
    }
    for (; at > top && ftmr_comes_first(shape, &moved, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = moved;
}

#endif
