/* Grouping: making one run of a partition's records, however many they are.
 *
 * What does not fit the budget becomes several runs, which are merged. Only the first of them is
 * combined early, so values are always added from left to right, and no sum depends on the budget.
 */
#ifndef FTMR_DATA_GROUPING_H
#define FTMR_DATA_GROUPING_H

#include "group_by_sorting.h"
#include "group_by_table.h"
#include "group_in_order.h"
#include "heap.h"

/* Runs that are about to be merged have small pieces, so that many can be open at once. */
#define FTMR_MERGE_PAGE_BYTES (32 * FTMR_KIB)

enum { FTMR_MOST_RUNS = 512 }; /* A merge looks at each of them for every key. */

typedef FTMR_LIST(ftmr_pieces) ftmr_runs;

/* Streams the `count` values of the current key from the heads into the run, using them up. */
FTMR_OUTLINE void ftmr_merge_group(ftmr_grouper *grouper, ftmr_cursor *cursor, ftmr_head *lead,
                                   uint64_t count, ftmr_bytes *held)
{
    const ftmr_shape *shape = cursor->shape;
    ftmr_status *status = grouper->pager->status;
    ftmr_contender contenders[FTMR_MOST_RUNS], *heap = contenders;
    size_t key_size = lead->now.key.size, heads = 0;
    held->count = 0; /* The key, which may not stay pinned, then values. */
    FTMR_LIST_RESERVE(status, *held, key_size);
    ftmr_bytes_add(status, held, lead->now.key.data, key_size);
    FTMR_EACH (head, cursor->heads) {
        heap[heads].head = head;
        heads += head->taken && ftmr_load_next_value(cursor, &heap[heads]);
    }
    for (size_t at = heads / 2; at--;)
        shape->sift_down(heap, heads, at);
    for (uint64_t held_values = 0; count && heads;) {
        ftmr_head *head = heap->head;
        uint64_t step = shape->combine || shape->compare_values ? 1 : head->now.count;
        const char *end = head->now.values.data;
        ftmr_read_item(&end, step == 1 ? shape->value_size : head->now.values.size);
        ftmr_str values = ftmr_take(&head->now.values, (size_t)(end - head->now.values.data));
        head->now.count -= step;
        count -= step;
        if (shape->combine && held_values) {
            shape->combine(held->at + key_size, values.data);
        } else {
            ftmr_bytes_add(status, held, values.data, values.size);
            held_values += step;
        }
        const bool is_spent = !ftmr_load_next_value(cursor, heap);
        heads -= is_spent;
        if (shape->compare_values) {
            heap[0] = heap[is_spent ? heads : 0];
            shape->sift_down(heap, heads, 0);
        } else {
            heap += is_spent;
        }
        if (count && (shape->combine || held->count - key_size < grouper->page_bytes / 4))
            continue;
        const ftmr_segment segment = {ftmr_str_of(held->at, key_size),
                                      ftmr_str_of(held->at + key_size, held->count - key_size),
                                      held_values, count};
        ftmr_run_put_in_parts(&grouper->run, shape, segment);
        held->count = key_size;
        held_values = 0;
    }
}

FTMR_FN void ftmr_finish_run(ftmr_grouper *grouper, ftmr_runs *runs)
{
    ftmr_run_seal(&grouper->run);
    FTMR_PUSH(grouper->pager->status, *runs, grouper->run.pieces);
}

/* Replaces the runs from `first` on by their merger. */
FTMR_OUTLINE void ftmr_merge_runs(ftmr_grouper *grouper, ftmr_frame frame, ftmr_runs *runs,
                                  size_t first)
{
    const ftmr_shape *shape = grouper->shape;
    ftmr_cursor cursor;
    ftmr_bytes held = FTMR_ZERO;
    ftmr_cursor_open(&cursor, grouper->pager, shape, true);
    for (size_t run = first; run < runs->count; run++)
        ftmr_cursor_add(&cursor, &runs->at[run]);
    ftmr_run_start(&grouper->run, grouper->pager, frame,
                   first ? FTMR_MERGE_PAGE_BYTES : grouper->page_bytes);
    for (ftmr_head *lead; grouper->pager->status->code != FTMR_FAILED &&
                          (lead = ftmr_cursor_step(&cursor, shape));) {
        const ftmr_head *last;
        uint64_t count = ftmr_cursor_take(&cursor, shape, lead, &last);
        if (count == (shape->combine ? 1 : lead->now.count))
            ftmr_run_put_in_parts(&grouper->run, shape, lead->now);
        else
            ftmr_merge_group(grouper, &cursor, lead,
                             shape->most_values ? ftmr_min(count, shape->most_values) : count,
                             &held);
    }
    ftmr_cursor_close(&cursor);
    free(held.at);
    while (runs->count > first)
        ftmr_release_all(grouper->pager, &runs->at[--runs->count]);
    ftmr_finish_run(grouper, runs);
}

/* A merge has one piece of every run in memory. */
FTMR_FN size_t ftmr_largest_piece(const ftmr_pieces *run)
{
    size_t bytes = FTMR_MERGE_PAGE_BYTES;
    FTMR_EACH (piece, *run)
        bytes = ftmr_max(bytes, ftmr_piece_bytes(*piece));
    return bytes;
}

/* Adds `count` pieces of records to `*run`, releases them, and returns the run's size. */
FTMR_FN ftmr_size ftmr_group_records(ftmr_grouper *grouper, const ftmr_shape *shape,
                                     ftmr_frame frame, ftmr_pieces *run, ftmr_piece *const *records,
                                     size_t count)
{
    ftmr_pager *pager = grouper->pager;
    ftmr_runs runs = FTMR_ZERO;
    bool run_fits =
        shape->combine && !shape->key_prefix && ftmr_total_bytes(run) < grouper->work_bytes / 16;
    grouper->shape = shape;
    grouper->sums = run_fits ? run : NULL;
    if (!run_fits && run->count) {
        FTMR_PUSH(pager->status, runs, *run);
        memset(run, 0, sizeof *run);
    }
    size_t merge_bytes = 0, merged = 0,
           merged_bytes = 0; /* The latter two are of earlier mergers. */
    while (count) {
        grouper->records = records;
        grouper->offered = count;
        grouper->taken = 0;
        ftmr_run_start(&grouper->run, pager, frame,
                       runs.count ? FTMR_MERGE_PAGE_BYTES : grouper->page_bytes);
        bool good = shape->combine && runs.count ? ftmr_group_uncombined(grouper)
                                                 : (grouper->group_in_order && !runs.count &&
                                                    grouper->group_in_order(grouper)) ||
                                                       shape->make_run(grouper);
        ftmr_finish_run(grouper, &runs);
        for (size_t spent = good ? grouper->taken : count; spent; spent--, count--)
            ftmr_release(pager, *records++);
        merge_bytes += ftmr_largest_piece(&runs.at[runs.count - 1]);
        if (runs.count > 1 &&
            (!count || merge_bytes > pager->budget_bytes / 2 || runs.count == FTMR_MOST_RUNS)) {
            /* Earlier mergers wait for the end if they can, or the work would grow with the square.
             */
            if (!count || shape->combine || merged_bytes > pager->budget_bytes / 4 ||
                merged > FTMR_MOST_RUNS / 2)
                merged = merged_bytes = 0;
            ftmr_merge_runs(grouper, frame, &runs, merged++);
            merge_bytes = merged_bytes += ftmr_largest_piece(&runs.at[runs.count - 1]);
        }
    }
    if (runs.count) {
        ftmr_release_all(pager, run);
        *run = runs.at[0];
    }
    free(runs.at);
    return grouper->run.size;
}

FTMR_FN void ftmr_grouper_init(ftmr_grouper *grouper, ftmr_pager *pager)
{
    grouper->pager = pager;
    grouper->page_bytes = FTMR_PAGE_BYTES;
    grouper->table.status = pager->status;
}

FTMR_FN void ftmr_grouper_free(ftmr_grouper *grouper)
{
    ftmr_table_free(&grouper->table);
    ftmr_emitter_free(&grouper->splitter);
    ftmr_buffer_free(&grouper->values);
    ftmr_buffer_free(&grouper->value_entries);
}

#endif
