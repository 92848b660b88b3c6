/* The ranges of a sorted dataset. Its stage first runs over a sample of the input, and the keys
 * that come out are cut into shares of equal bytes. */
#ifndef FTMR_WORKER_SAMPLE_H
#define FTMR_WORKER_SAMPLE_H

#include "task.h"

enum { FTMR_SAMPLES_PER_PARTITION = 512, FTMR_SAMPLED_KEY_BYTES = 1024 };

/* Keeps an even selection of what a sampling task emitted: each key, and the bytes it stands for.
 */
FTMR_FN void ftmr_take_samples(ftmr_task *task, const ftmr_pieces *pieces)
{
    const ftmr_shape *shape = task->stage->call.sample;
    size_t wanted =
        ftmr_min((size_t)ftmr_parts_of_input(task->stage) * FTMR_SAMPLES_PER_PARTITION, 1 << 20);
    size_t step = ftmr_total_bytes(pieces) / (wanted / task->stage->tasks + 1) + 1, passed = 0;
    FTMR_EACH (piece, *pieces) {
        if (!ftmr_pin(task->pager, *piece))
            return;
        for (const char *at = ftmr_payload(*piece), *end = at + (*piece)->frame.size; at < end;) {
            const char *start = at;
            ftmr_str key = ftmr_read_record(&at, shape).key;
            if ((passed += (size_t)(at - start)) < step && at < end)
                continue;
            if (!shape->compare_keys) /* The start of a string cuts as well as all of it. */
                key.size = ftmr_min(key.size, FTMR_SAMPLED_KEY_BYTES);
            ftmr_pack_bytes(task->status, &task->result.bytes, key.data, key.size);
            ftmr_pack_number(task->status, &task->result.bytes, passed);
            passed = 0;
        }
        ftmr_unpin(task->pager, *piece);
    }
}

FTMR_FN int ftmr_compare_samples(const void *context, const char *a, const char *b)
{
    return ftmr_compare_keys((const ftmr_shape *)context, ftmr_item_from(a, 0),
                             ftmr_item_from(b, 0));
}

/* The least key of each grain but the first, from packed keys with the bytes that each stands for.
 * Adds those to `*bytes`. */
FTMR_FN ftmr_bytes ftmr_cut_samples(const ftmr_lineage *lineage, const ftmr_shape *shape,
                                    ftmr_str samples, uint64_t *bytes)
{
    ftmr_status *status = lineage->status;
    const uint32_t grains = lineage->layout.grains;
    FTMR_LIST(ftmr_entry) entries = FTMR_ZERO;
    ftmr_bytes chosen = FTMR_ZERO;
    uint64_t total = 0, before = 0;
    for (ftmr_str packed = samples; packed.size;) {
        ftmr_entry entry = {0, packed.data};
        entry.order = shape->key_prefix(ftmr_unpack_bytes(&packed));
        total += ftmr_unpack_number(&packed);
        FTMR_PUSH(status, entries, entry);
    }
    FTMR_LIST_RESERVE(status, entries, 2 * entries.count);
    ftmr_sort_entries(entries.at, entries.at + entries.count, entries.count, ftmr_compare_samples,
                      shape);
    for (size_t i = 0, next = 1; i < entries.count; i++) {
        const char *at = entries.at[i].item;
        ftmr_str key = ftmr_read_item(&at, FTMR_VARIABLE);
        uint64_t weight = ftmr_read_varint(&at);
        for (; next < grains && (before + weight / 2) * grains >= total * next; next++)
            ftmr_pack_bytes(status, &chosen, key.data, key.size);
        before += weight;
    }
    free(entries.at);
    *bytes += total;
    return chosen;
}

/* Replaces a sampling stage's samples by the keys that cut them, and its tallies by their bytes. */
FTMR_FN void ftmr_choose_ranges(ftmr_stage *stage)
{
    uint64_t bytes = 0;
    const ftmr_bytes chosen = ftmr_cut_samples(stage->lineage, stage->call.sample,
                                               ftmr_view(&stage->result.bytes), &bytes);
    ftmr_result_free(&stage->result);
    stage->result.bytes = chosen;
    FTMR_PUSH(stage->lineage->status, stage->result.tallies, bytes);
}

/* Takes over the packed keys. */
FTMR_FN const ftmr_ranges *ftmr_new_ranges(ftmr_lineage *lineage, const ftmr_shape *shape,
                                           ftmr_bytes *chosen)
{
    ftmr_status *status = lineage->status;
    ftmr_ranges *ranges = FTMR_NEW(status, ftmr_ranges, 1);
    ranges->packed = *chosen;
    memset(chosen, 0, sizeof *chosen);
    for (ftmr_str rest = ftmr_view(&ranges->packed); rest.size;) {
        ftmr_str key = ftmr_unpack_bytes(&rest);
        FTMR_PUSH(status, ranges->keys, key);
        FTMR_PUSH(status, ranges->orders, shape->key_prefix(key));
    }
    FTMR_PUSH(status, ranges->orders, UINT64_MAX);
    FTMR_PUSH(status, lineage->ranges, ranges);
    return ranges;
}

#endif
