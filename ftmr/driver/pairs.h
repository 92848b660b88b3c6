/* An inner join, whose callback sees one pair of values at a time, so that a hot key can be shared
 * out.
 *
 * A first stage counts the pairs in each grain. If one has far more than its share, a second cuts
 * the keys' values into tiles, and lays those out evenly. A tile is a key and some values of each
 * side. */
#ifndef FTMR_DRIVER_PAIRS_H
#define FTMR_DRIVER_PAIRS_H

#include "align.h"
#include "ordered.h"

#define FTMR_TILE_SIDE_BYTES (256 * FTMR_KIB)
enum { FTMR_MOST_SKEW = 16, FTMR_FEW_PAIRS = 64, FTMR_TILES_PER_GRAIN = 4 };

FTMR_INLINE void ftmr_count_pairs(const void *context, ftmr_str key, ftmr_values left,
                                  ftmr_values right)
{
    (void)key;
    ftmr_add_amount(ftmr_task_in(context), 0, (left.near + left.far) * (right.near + right.far),
                    false);
}

/* ---- Making tiles */

/* Adds a count, a size and up to `most` values to `tile`. Returns the count. */
FTMR_OUTLINE uint64_t ftmr_take_side(ftmr_status *status, ftmr_values *values,
                                     const ftmr_shape *shape, uint64_t most, ftmr_bytes *tile)
{
    const size_t head = tile->count;
    uint32_t sizes[] = {0, 0};
    if (shape->value_size && shape->value_size != FTMR_VARIABLE) /* However they happen to lie. */
        most = ftmr_min(most, FTMR_TILE_SIDE_BYTES / shape->value_size + 1);
    ftmr_bytes_extend(status, tile, sizeof sizes);
    for (ftmr_str value; sizes[0] < most && sizes[1] <= FTMR_TILE_SIDE_BYTES &&
                         ftmr_values_next(values, shape, &value);) {
        /* Values of a fixed size that lie together are taken at once. */
        const size_t more =
            shape->value_size == FTMR_VARIABLE ? 0 : ftmr_min(values->near, most - sizes[0] - 1);
        FTMR_LIST_RESERVE(status, *tile, tile->count + ftmr_item_room(shape->value_size, value));
        tile->count =
            (size_t)(ftmr_write_item(tile->at + tile->count, shape->value_size, value) - tile->at);
        ftmr_bytes_add(status, tile, values->at, more * value.size);
        values->at += more * value.size;
        values->near -= more;
        sizes[0] += (uint32_t)(1 + more);
        sizes[1] = (uint32_t)(tile->count - head - sizeof sizes);
    }
    memcpy(tile->at + head, sizes, sizeof sizes);
    return sizes[0];
}

/* The stage's parameters are the pairs before each grain, and last all. */
FTMR_OUTLINE void ftmr_emit_tiles(const void *context, ftmr_str key, ftmr_values left,
                                  ftmr_values right)
{
    ftmr_task *task = ftmr_task_in(context);
    const ftmr_call *call = &task->stage->call;
    ftmr_bytes *tile = &task->encoders[1].bytes;
    const uint64_t lefts = left.near + left.far, rights = right.near + right.far;
    const uint64_t all = ftmr_load_u64(call->parameters.data + call->parameters.size - 8);
    const uint64_t area =
        ftmr_clamp(all / (call->parameters.size / 8 * FTMR_TILES_PER_GRAIN), 1, 1 << 30);
    const uint64_t width = ftmr_min(
        rights, ftmr_max(area / ftmr_max(lefts, 1), (uint64_t)1 << ftmr_log2_up(area) / 2));
    const uint64_t first = ftmr_load_u64(call->parameters.data +
                                         (size_t)8 * (task->grain << task->stage->grain_shift));
    while (rights && left.near + left.far && (lefts * rights <= area || ftmr_poll(task))) {
        tile->count = 0;
        ftmr_pack_bytes(task->status, tile, key.data, key.size);
        const uint64_t height = ftmr_take_side(task->status, &left, call->inputs[0]->shape,
                                               ftmr_max(area / width, 1), tile);
        ftmr_values again = right;
        for (size_t half = tile->count; height && again.near + again.far && !task->status->code;
             tile->count = half) {
            const uint64_t position = first + ftmr_amount_in(&task->result.tallies, 0);
            ftmr_add_amount(
                task, 0,
                height * ftmr_take_side(task->status, &again, call->inputs[1]->shape, width, tile),
                false);
            const ftmr_record record = {ftmr_str_of(&position, sizeof position), ftmr_view(tile)};
            ftmr_copy_record(context, record, NULL);
        }
    }
}

FTMR_OUTLINE void ftmr_tile_task(ftmr_task *task)
{
    ftmr_dataset *const *inputs = task->stage->call.inputs;
    ftmr_each_group(task, inputs[0]->shape, inputs[1]->shape, false, ftmr_emit_tiles, &task);
}

/* If the join is skewed, turns its call into one of `over_tiles`. `count` runs ftmr_count_pairs. */
FTMR_FN void ftmr_spread_pairs(ftmr_call *call, void (*count)(ftmr_task *task),
                               void (*over_tiles)(ftmr_task *task), const ftmr_shape *by_position)
{
    ftmr_call first = ftmr_call_on("ftmr_count_pairs", count, call->inputs[0]);
    first.inputs[1] = call->inputs[1];
    first.groups = call->makes_pairs = true;
    ftmr_counts firsts = ftmr_sum_by_grain(&first), even = FTMR_ZERO;
    const uint64_t all = firsts.count ? firsts.at[firsts.count - 1] : 0;
    uint64_t most = 0;
    for (size_t grain = 0; grain < firsts.count; grain++) {
        most = ftmr_max(most, firsts.at[grain] - firsts.at[grain - !!grain]);
        FTMR_PUSH(&call->inputs[0]->job->status, even,
                  (uint64_t)((ftmr_u128)all * grain / ftmr_max(firsts.count - 1, 1)));
    }
    if (most > FTMR_FEW_PAIRS && most / FTMR_MOST_SKEW > all / firsts.count) {
        first.name = "ftmr_tile";
        first.run = ftmr_tile_task;
        first.parameters = ftmr_str_of(firsts.at, firsts.count * sizeof *firsts.at);
        ftmr_dataset *tiles = ftmr_lay_out(&first, by_position, &even);
        ftmr_end_call(call);
        call->inputs[0] = call->temporaries[0] = tiles;
        call->inputs[1] = call->temporaries[1] = NULL;
        call->run = over_tiles;
        call->groups = false;
    }
    free(firsts.at);
    free(even.at);
}

/* ---- Reading them */

FTMR_HOT ftmr_values ftmr_take_side_of_tile(const char **at)
{
    ftmr_values values = FTMR_ZERO;
    values.near = ftmr_load_u32(*at);
    values.at = *at + 8;
    *at = values.at + ftmr_load_u32(*at + 4);
    return values;
}

FTMR_HOT void ftmr_visit_tile(const void *context, ftmr_str tile, ftmr_visit_groups visit)
{
    const char *at = tile.data;
    const ftmr_str key = ftmr_read_item(&at, FTMR_VARIABLE);
    const ftmr_values left = ftmr_take_side_of_tile(&at);
    visit(context, key, left, ftmr_take_side_of_tile(&at));
}

#endif
