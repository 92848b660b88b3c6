/* The generator of readers, and the source that needs none: numbers. */
#ifndef FTMR_API_READER_H
#define FTMR_API_READER_H

#include "../driver/ordered.h"
#include "../driver/sources.h"
#include "macros.h"

/* A source type `name` whose records are `record`, and `name name_open(job, paths, argument)`.
 * `head` and `sync` are ftmr_reader_step functions or NULL; `parse` is one with a third argument,
 * the record to fill in. A call of `parse` takes either one record or something to skip. */
#define FTMR_READER(name, record, content, head, sync, parse)                                 \
    FTMR_EXPECT(name##_ftmr_parser, bool, parse, ftmr_in *, ftmr_str *, record *);            \
    FTMR_INLINE bool name##_ftmr_skip(ftmr_in *in_, ftmr_str *text_)                          \
    {                                                                                         \
        record parsed_ = FTMR_ZERO;                                                           \
        return FTMR_CHECKED(name##_ftmr_parser, parse)(in_, text_, &parsed_);                 \
    }                                                                                         \
    FTMR_SOURCE(name, record, content, head, sync, name##_ftmr_skip)                          \
    FTMR_INLINE bool name##_ftmr_parse(ftmr_in *in_, ftmr_str *text_, void *parsed_)          \
    {                                                                                         \
        return FTMR_CHECKED(name##_ftmr_parser, parse)(in_, text_, (record *)parsed_);        \
    }                                                                                         \
    FTMR_HOT void name##_ftmr_each(ftmr_task *task_, ftmr_visit visit_, const void *context_) \
    {                                                                                         \
        record parsed_ = FTMR_ZERO;                                                           \
        ftmr_each_parsed(task_, name##_ftmr_parse, &parsed_, visit_, context_);               \
    }                                                                                         \
    FTMR_END_OF_GENERATOR

#define FTMR_SOURCE(name, record, content, head, sync, skip)                                \
    typedef record name##_record;                                                           \
    typedef struct {                                                                        \
        ftmr_dataset *dataset;                                                              \
    } name;                                                                                 \
    FTMR_FN name name##_open(ftmr_job *job_, ftmr_paths paths_, ftmr_str argument_)         \
    {                                                                                       \
        static const ftmr_reader reader_ = {#name, content, head, sync, skip};              \
        name source_ = {ftmr_open_files(job_, &reader_, paths_, argument_)};                \
        return source_;                                                                     \
    }                                                                                       \
    FTMR_PLAIN_INPUT(name)                                                                  \
    FTMR_HOT void name##_ftmr_each(ftmr_task *task, ftmr_visit visit, const void *context); \
    FTMR_INLINE void name##_ftmr_count(ftmr_task *task_)                                    \
    {                                                                                       \
        name##_ftmr_each(task_, ftmr_count_one, &task_);                                    \
    }                                                                                       \
    FTMR_FN name name##_indexed(name source_)                                               \
    {                                                                                       \
        ftmr_index_records(source_.dataset, name##_ftmr_count);                             \
        return source_;                                                                     \
    }

/* ---- The numbers from 0 to count - 1, for work that is not in files */

typedef uint64_t ftmr_numbers_record;
typedef struct {
    ftmr_dataset *dataset;
} ftmr_numbers;

FTMR_PLAIN_INPUT(ftmr_numbers)

FTMR_FN ftmr_numbers ftmr_count_to(ftmr_job *job, uint64_t count)
{
    ftmr_numbers source = {ftmr_open_numbers(job, count)};
    return source;
}

FTMR_HOT void ftmr_numbers_ftmr_each(ftmr_task *task, ftmr_visit visit, const void *context)
{
    ftmr_each_number(task, visit, context);
}

#endif
