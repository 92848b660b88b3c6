/* Windows and prefix sums, in which a record's callback sees something of the records before it.
 *
 * What is remembered is a short list of records: the last few, or one that holds the sum. A first
 * stage gives each part's list. Those of earlier parts, noted in turn, are the carry with which a
 * task starts. */
#ifndef FTMR_WORKER_CARRY_H
#define FTMR_WORKER_CARRY_H

#include "loops.h"

typedef struct {
    ftmr_status *status;
    size_t wanted; /* Records to remember, with the current one. */
    size_t count;
    ftmr_bytes records;
    FTMR_LIST(size_t) starts; /* Of each, if they vary in size. */
} ftmr_history;

typedef void (*ftmr_note_record)(ftmr_history *history, ftmr_record record);

/* The last records of a history. */
typedef struct {
    const char *records;
    const size_t *starts;
    size_t first;
} ftmr_recent;

FTMR_HOT ftmr_recent ftmr_recent_in(const ftmr_history *history)
{
    ftmr_recent recent = {history->records.at, history->starts.at,
                          history->count - ftmr_min(history->count, history->wanted)};
    return recent;
}

FTMR_HOT const char *ftmr_recent_record(ftmr_recent recent, const ftmr_shape *shape, size_t index)
{
    index += recent.first;
    return recent.records + (ftmr_varies(shape) && recent.starts
                                 ? recent.starts[index]
                                 : index * (shape->key_size + shape->value_size));
}

FTMR_FN void ftmr_forget_old_records(ftmr_history *history, const ftmr_shape *shape)
{
    const ftmr_recent recent = ftmr_recent_in(history);
    if (!recent.first)
        return;
    const char *kept = ftmr_recent_record(recent, shape, 0);
    const size_t offset = (size_t)(kept - recent.records);
    memmove(history->records.at, kept, history->records.count -= offset);
    history->count -= recent.first;
    history->starts.count = ftmr_varies(shape) ? history->count : 0;
    for (size_t i = 0; i < history->starts.count; i++)
        history->starts.at[i] = history->starts.at[recent.first + i] - offset;
}

FTMR_HOT void ftmr_remember_record(ftmr_history *history, const ftmr_shape *shape,
                                   ftmr_record record)
{
    if (FTMR_UNLIKELY(history->records.count > 16 * FTMR_KIB) &&
        history->count / 2 > history->wanted)
        ftmr_forget_old_records(history, shape);
    if (ftmr_varies(shape))
        FTMR_PUSH(history->status, history->starts, history->records.count);
    ftmr_add_record(history->status, &history->records, shape, record);
    history->count++;
}

/* The sum is the value of the one record. */
FTMR_HOT char *ftmr_sum_in(const ftmr_history *history, const ftmr_shape *shape)
{
    return history->records.at + history->records.count - shape->value_size;
}

FTMR_HOT void ftmr_add_to_history(ftmr_history *history, const ftmr_shape *shape,
                                  void (*add)(char *sum, const char *value), ftmr_record record)
{
    if (FTMR_LIKELY(history->count))
        add(ftmr_sum_in(history, shape), record.value.data);
    else
        ftmr_remember_record(history, shape, record);
}

FTMR_FN void ftmr_note_records(ftmr_history *history, const ftmr_shape *shape,
                               ftmr_note_record note, ftmr_str records)
{
    for (const char *at = records.data; at < records.data + records.size;)
        note(history, ftmr_read_record(&at, shape));
}

FTMR_FN void ftmr_pack_history(ftmr_history *history, const ftmr_shape *shape, ftmr_bytes *packed)
{
    ftmr_forget_old_records(history, shape);
    ftmr_pack_bytes(history->status, packed, history->records.at, history->records.count);
}

FTMR_FN void ftmr_history_free(ftmr_history *history)
{
    free(history->records.at);
    free(history->starts.at);
}

/* A call's carries start with how many records are wanted. In the first stage, that is all. */
FTMR_FN ftmr_history ftmr_carry_of(const ftmr_task *task, ftmr_note_record note)
{
    const ftmr_stage *stage = task->stage;
    ftmr_str carries = ftmr_view(&stage->call.carries);
    ftmr_history history = {task->status, ftmr_unpack_number(&carries), 0, FTMR_ZERO, FTMR_ZERO};
    for (uint32_t part = ftmr_grains_of_task(stage, task->index).first >> stage->part_shift;
         part && carries.size; part--)
        ftmr_unpack_bytes(&carries);
    ftmr_note_records(&history, stage->call.inputs[0]->shape, note, ftmr_unpack_bytes(&carries));
    return history;
}

typedef struct {
    ftmr_history *history;
    const void *context;
} ftmr_looking_back;

/* `pass_on` notes each record, and is given an ftmr_looking_back. Without `visit`, this is the
 * first stage. A task that resumes passes over its early records, and so needs no history saved. */
FTMR_HOT void ftmr_each_with_history(ftmr_task *task, const ftmr_shape *shape,
                                     ftmr_note_record note, ftmr_visit_record pass_on,
                                     ftmr_visit visit, const void *context)
{
    ftmr_history history = ftmr_carry_of(task, note);
    const ftmr_looking_back looking = {&history, context};
    ftmr_each_record_of(task, 0, shape, true, pass_on, &looking, visit);
    if (!visit)
        ftmr_pack_history(&history, shape, &task->shares);
    ftmr_history_free(&history);
}

#endif
