/* Two sorted datasets can be read together, by a join or a union, once they have the same ranges.
 * So the smaller is moved to those of the larger; or both to new ones, if their keys lie far apart.
 * They stay in order on the way. */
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

/* Whether moving `small` would add to no sixteenth of the keys over twice its share. Its ranges
 * tell where its bytes are. */
FTMR_FN bool ftmr_fits_ranges(const ftmr_dataset *small, const ftmr_dataset *large)
{
    uint64_t bytes[16] = {0}, most = 0;
    FTMR_EACH (key, small->ranges->keys) {
        uint64_t *share = &bytes[ftmr_range_of(large->ranges, large->shape, *key, 0) * 16 /
                                 large->layout->grains];
        most = ftmr_max(most, *share += small->size.bytes / small->layout->grains);
    }
    return most <= 2 * (small->size.bytes + large->size.bytes) / 16;
}

/* The keys that cut each serve as a sample of both. */
FTMR_FN const ftmr_ranges *ftmr_ranges_of_both(ftmr_dataset *const *inputs)
{
    ftmr_lineage *lineage = &inputs[0]->job->lineage;
    ftmr_bytes samples = FTMR_ZERO;
    uint64_t unused = 0;
    for (unsigned side = 0; side < FTMR_SIDES; side++)
        FTMR_EACH (key, inputs[side]->ranges->keys) {
            ftmr_pack_bytes(lineage->status, &samples, key->data, key->size);
            ftmr_pack_number(lineage->status, &samples,
                             inputs[side]->size.bytes / lineage->layout.grains + 1);
        }
    ftmr_bytes chosen = ftmr_cut_samples(lineage, inputs[0]->shape, ftmr_view(&samples), &unused);
    free(samples.at);
    return ftmr_new_ranges(lineage, inputs[0]->shape, &chosen);
}

/* A join's first input stays if it is indexed, since its callback may ask for indices. */
FTMR_FN void ftmr_align_inputs(ftmr_call *call)
{
    ftmr_dataset **inputs = call->inputs;
    if (!ftmr_check_inputs(inputs[0]->job, call) || inputs[0]->ranges == inputs[1]->ranges)
        return;
    const unsigned large = inputs[1]->size.bytes > inputs[0]->size.bytes;
    const ftmr_ranges *ranges = call->groups && inputs[0]->firsts.count ? inputs[0]->ranges
                                : ftmr_fits_ranges(inputs[!large], inputs[large])
                                    ? inputs[large]->ranges
                                    : ftmr_ranges_of_both(inputs);
    for (unsigned side = 0; side < FTMR_SIDES; side++)
        if (inputs[side]->ranges != ranges)
            inputs[side] = call->temporaries[side] = ftmr_move_to_ranges(inputs[side], ranges);
}

#endif
