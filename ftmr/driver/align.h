/* Two sorted datasets can be read together, by a join or a union, once they have the same ranges.
 * So the smaller is moved to those of the larger. It stays in order on the way. */
#ifndef FTMR_DRIVER_ALIGN_H
#define FTMR_DRIVER_ALIGN_H

#include "operations.h"

FTMR_FN ftmr_dataset *ftmr_move_to_ranges(ftmr_dataset *dataset, const ftmr_ranges *ranges)
{
    ftmr_call call = ftmr_call_on("ftmr_align", ftmr_copy_task, dataset);
    call.parameters = ftmr_view(&ranges->packed);
    call.outputs[0] = dataset->shape;
    call.ranges[0] = ranges;
    ftmr_emit_in_order(&call, ftmr_group_any_in_order);
    return ftmr_run_call(&call)->outputs[0];
}

FTMR_FN void ftmr_align_inputs(ftmr_call *call)
{
    ftmr_dataset **inputs = call->inputs;
    if (!ftmr_check_inputs(inputs[0]->job, call) || inputs[0]->ranges == inputs[1]->ranges)
        return;
    const unsigned side = inputs[1]->size.bytes <= inputs[0]->size.bytes;
    inputs[side] = call->temporaries[side] =
        ftmr_move_to_ranges(inputs[side], inputs[!side]->ranges);
}

/* Whether moving one would leave no sixteenth of the keys with over three times its share. The
 * ranges of the smaller tell where its bytes are. A job of version 1 does not know its sizes. */
FTMR_FN bool ftmr_are_spread_alike(const ftmr_dataset *first, const ftmr_dataset *second)
{
    const ftmr_dataset *small = second->size.bytes <= first->size.bytes ? second : first;
    const ftmr_dataset *large = small == first ? second : first;
    const size_t shares = 16;
    uint64_t bytes[16] = {0}, most = 0;
    if (first->layout->is_version_1)
        return false;
    FTMR_EACH (key, small->ranges->keys) {
        uint64_t *share = &bytes[ftmr_range_of(large->ranges, large->shape, *key, 0) * shares /
                                 large->layout->grains];
        most = ftmr_max(most, *share += small->size.bytes / small->layout->grains);
    }
    return first->ranges == second->ranges ||
           most <= 2 * (small->size.bytes + large->size.bytes) / shares;
}

#endif
