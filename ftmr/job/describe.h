/* Words for a task, in messages. */
#ifndef FTMR_JOB_DESCRIBE_H
#define FTMR_JOB_DESCRIBE_H

#include "lineage.h"

typedef struct {
    char text[640];
} ftmr_description;

FTMR_FN void ftmr_describe_split(const ftmr_stage *stage, uint32_t task, char *text, size_t size)
{
    const ftmr_listing *listing = &stage->call.inputs[0]->listing;
    uint64_t begin = task * stage->split_bytes, end = begin + stage->split_bytes;
    const ftmr_file *first = ftmr_file_at(listing, begin), *last = ftmr_file_at(listing, end - 1);
    first += first < last && begin - first->start >= first->size;
    begin = ftmr_min(begin - ftmr_min(first->start, begin), first->size);
    end = ftmr_min(end - last->start, last->size);
    if (first == last)
        snprintf(text, size, "%s, bytes %" PRIu64 " to %" PRIu64, first->path, begin, end);
    else
        snprintf(text, size, "%s byte %" PRIu64 " to %s byte %" PRIu64, first->path, begin,
                 last->path, end);
}

/* Allocates nothing, since a crashing rank calls it. */
FTMR_FN ftmr_description ftmr_describe_task(const ftmr_stage *stage, uint32_t task)
{
    ftmr_description description;
    char part[512];
    ftmr_origin origin = stage->call.inputs[0]->origin;
    if (task >= stage->tasks)
        snprintf(part, sizeof part, "%s %" PRIu32,
                 stage->call.output_path ? "checking part" : "grouping partition",
                 (task - stage->tasks) %
                     (stage->call.output_path ? stage->tasks : stage->lineage->layout.partitions));
    else if (origin == FTMR_FROM_FILES)
        ftmr_describe_split(stage, task, part, sizeof part);
    else if (origin == FTMR_FROM_NUMBERS)
        snprintf(part, sizeof part, "numbers %" PRIu64 " to %" PRIu64,
                 ftmr_first_number(stage, task << stage->task_shift),
                 ftmr_first_number(stage, (task + 1) << stage->task_shift) - 1);
    else
        snprintf(part, sizeof part, "%s %" PRIu32,
                 origin == FTMR_FROM_MEMORY ? "the arrays of rank" : "partition", task);
    snprintf(description.text, sizeof description.text, "task %" PRIu32 " of %.80s (%s)", task,
             stage->call.name, part);
    return description;
}

/* Such as "ranks 1, 4". */
FTMR_FN ftmr_description ftmr_describe_ranks(const ftmr_bits *ranks)
{
    ftmr_description description;
    const char *before = ftmr_bits_count(ranks) == 1 ? "rank " : "ranks ";
    size_t used = 0;
    description.text[0] = 0;
    FTMR_EACH_BIT (rank, ranks) {
        if (used > 200) {
            memcpy(description.text + used, ", ...", 6);
            break;
        }
        used += (size_t)snprintf(description.text + used, 32, "%s%" PRIu32, before, rank);
        before = ", ";
    }
    return description;
}

#endif
