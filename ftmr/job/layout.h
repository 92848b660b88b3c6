/* How finely a job can be cut. It does not depend on any input, and a restart keeps it.
 *
 * Keys are placed in grains, and runs of neighbouring grains make parts, partitions, lanes and
 * tasks. The bytes of an output depend on the grains and the parts alone. Partitions suit the
 * ranks, and each stage cuts its parts, lanes and tasks by the size of its own data. */
#ifndef FTMR_JOB_LAYOUT_H
#define FTMR_JOB_LAYOUT_H

#include "../data/emitter.h"

typedef struct {
    uint32_t parts;  /* Users call these partitions. 0 before the first stage. */
    uint32_t grains; /* Of a dataset. */
    uint32_t partitions;
    uint32_t part_shift, partition_shift; /* The logs of the grains in one. */
    uint32_t least_tasks;                 /* Of a stage over files, if they are large enough. */
    uint32_t combiner_shift;              /* As in a placement. */
    bool has_fixed_parts;                 /* They do not follow the data. */
    bool is_version_1; /* The job began with a checkpoint of that format, and keeps its ways. */
} ftmr_layout;

/* How many runs of 2^shift hold so many things. */
FTMR_FN uint32_t ftmr_runs_in(uint64_t count, uint32_t shift)
{
    return (uint32_t)((count + ((uint64_t)1 << shift) - 1) >> shift);
}

FTMR_FN ftmr_layout ftmr_layout_of(uint32_t parts, uint32_t part_shift, uint32_t partition_shift)
{
    ftmr_layout layout = {parts, parts << part_shift, 0, part_shift, partition_shift, 0, 0, false,
                          false};
    layout.partitions = ftmr_runs_in(layout.grains, partition_shift);
    return layout;
}

/* With 2^shift grains in a lane. */
FTMR_FN ftmr_placement ftmr_placement_in(const ftmr_layout *layout, uint32_t shift,
                                         const ftmr_ranges *ranges)
{
    const uint64_t grain = (uint64_t)1 << (16 - shift);
    ftmr_placement placement = {ftmr_runs_in(layout->grains, shift),
                                shift,
                                layout->partition_shift - shift,
                                layout->parts,
                                grain * layout->grains,
                                grain << layout->part_shift,
                                ranges,
                                layout->combiner_shift,
                                layout->is_version_1};
    return placement;
}

#endif
