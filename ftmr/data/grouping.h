/* Grouping: making one run of a partition's records, however many they are.
 *
 * What does not fit the budget becomes several runs, which are merged. Only the first of them is
 * combined early, so values are always added from left to right, and no sum depends on the budget.
 */
#ifndef FTMR_DATA_GROUPING_H
#define FTMR_DATA_GROUPING_H

#include "cursor.h"
#include "group_by_sorting.h"
#include "group_by_table.h"

/* Runs that are about to be merged have small pieces, so that many can be open at once. */
#define FTMR_MERGE_PAGE_BYTES (32 * FTMR_KIB)

enum { FTMR_MOST_RUNS = 512 }; /* A merge looks at each of them for every key. */

typedef FTMR_LIST(ftmr_pieces) ftmr_runs;

/* The head, among those at the current key, whose value comes next. */
FTMR_FN ftmr_head *ftmr_head_with_next_value(ftmr_cursor *cursor, ftmr_head *first)
{
    const ftmr_shape *shape = cursor->shape;
    ftmr_head *least = NULL;
    for (ftmr_head *head = first; head < cursor->heads.at + cursor->heads.count; head++) {
        if (!head->taken || head->done)
            continue;
        if (!head->now.count && head->now.later)
            ftmr_head_next_any_segment(cursor->pager, shape, head);
        if (!head->now.count)
            continue;
        if (!shape->compare_values)
            return head;
        if (!least ||
            ftmr_compare_value_items(shape, head->now.values.data, least->now.values.data) < 0)
            least = head;
    }
    return least;
}

/* Streams the `count` values of the current key from the heads into the run, using them up. */
FTMR_FN void ftmr_merge_group(ftmr_grouper *grouper, ftmr_cursor *cursor, ftmr_head *lead,
                              uint64_t count, ftmr_bytes *held)
{
    const ftmr_shape *shape = cursor->shape;
    ftmr_status *status = grouper->pager->status;
    size_t key_size = lead->now.key.size;
    held->count = 0; /* The key, which may not stay pinned, then values. */
    FTMR_LIST_RESERVE(status, *held, key_size);
    ftmr_bytes_add(status, held, lead->now.key.data, key_size);
    for (uint64_t held_values = 0; count;) {
        ftmr_head *head = ftmr_head_with_next_value(cursor, lead);
        if (!head)
            return;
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

/* Replaces the runs by their merger. */
FTMR_OUTLINE void ftmr_merge_runs(ftmr_grouper *grouper, ftmr_frame frame, ftmr_runs *runs)
{
    const ftmr_shape *shape = grouper->shape;
    ftmr_cursor cursor;
    ftmr_bytes held = FTMR_ZERO;
    ftmr_cursor_open(&cursor, grouper->pager, shape, true);
    FTMR_EACH (run, *runs)
        ftmr_cursor_add(&cursor, run);
    ftmr_run_start(&grouper->run, grouper->pager, frame, grouper->page_bytes);
    for (ftmr_head *lead; grouper->pager->status->code != FTMR_FAILED &&
                          (lead = ftmr_cursor_step(&cursor, shape));) {
        const ftmr_head *last;
        uint64_t count = ftmr_cursor_take(&cursor, shape, lead, &last);
        if (count == (shape->combine ? 1 : lead->now.count))
            ftmr_run_put_in_parts(&grouper->run, shape, lead->now);
        else
            ftmr_merge_group(grouper, &cursor, lead, count, &held);
    }
    ftmr_cursor_close(&cursor);
    free(held.at);
    FTMR_EACH (run, *runs)
        ftmr_release_all(grouper->pager, run);
    runs->count = 0;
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

/* Adds `count` pieces of records to `*run`, releases them, and returns how many records the run
 * then has. */
FTMR_FN uint64_t ftmr_group_records(ftmr_grouper *grouper, const ftmr_shape *shape,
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
    size_t merge_bytes = 0;
    while (count) {
        grouper->records = records;
        grouper->offered = count;
        grouper->taken = 0;
        ftmr_run_start(&grouper->run, pager, frame,
                       runs.count ? FTMR_MERGE_PAGE_BYTES : grouper->page_bytes);
        bool good = shape->combine && runs.count ? ftmr_group_uncombined(grouper)
                                                 : shape->make_run(grouper);
        ftmr_finish_run(grouper, &runs);
        for (size_t spent = good ? grouper->taken : count; spent; spent--, count--)
            ftmr_release(pager, *records++);
        merge_bytes += ftmr_largest_piece(&runs.at[runs.count - 1]);
        if (runs.count > 1 &&
            (!count || merge_bytes > pager->budget_bytes / 2 || runs.count == FTMR_MOST_RUNS)) {
            ftmr_merge_runs(grouper, frame, &runs);
            merge_bytes = 0;
        }
    }
    if (runs.count) {
        ftmr_release_all(pager, run);
        *run = runs.at[0];
    }
    free(runs.at);
    return grouper->run.records;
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
    ftmr_buffer_free(&grouper->values);
    ftmr_buffer_free(&grouper->value_entries);
}

#endif
