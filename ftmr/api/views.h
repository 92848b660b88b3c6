/* The generators of views. A view is a dataset whose records come with something more, from its
 * order. It is the input of a mapper, a value mapper or a writer, and holds nothing of its own. */
#ifndef FTMR_API_VIEWS_H
#define FTMR_API_VIEWS_H

#include "dataset.h"

/* `name name_of(data, size)`. A record is the last of a window of `.count` records, which is `size`
 * but for the first few. `name_at(window, i)` gives those. */
#define FTMR_WINDOWS(name, D)                                                          \
    FTMR_VIEW(name, D, size_t size, size_t count; ftmr_recent recent)                  \
    FTMR_FN name name##_of(D data_, size_t size_)                                      \
    {                                                                                  \
        name view_ = {data_.dataset, size_};                                           \
        return view_;                                                                  \
    }                                                                                  \
    FTMR_HOT D##_record name##_at(name##_record window_, size_t index_)                \
    {                                                                                  \
        const char *at_ = ftmr_recent_record(window_.recent, &D##_ftmr_shape, index_); \
        return D##_ftmr_record(ftmr_read_record(&at_, &D##_ftmr_shape));               \
    }                                                                                  \
    FTMR_INLINE void name##_ftmr_note(ftmr_history *history_, ftmr_record bytes_)      \
    {                                                                                  \
        ftmr_remember_record(history_, &D##_ftmr_shape, bytes_);                       \
    }                                                                                  \
    FTMR_LOOKING_BACK(name, D, input_.size, D##_ftmr_value(bytes_.value),              \
                      ftmr_min(history_->count, history_->wanted), ftmr_recent_in(history_))

/* `name name_of(data)`. A record's `.value` is the sum of all so far, by void add(value *sum,
 * value), and
 * `.own` is its own. */
#define FTMR_PREFIX_SUMS(name, D, add)                                                          \
    FTMR_VIEW(name, D, char unused, D##_value own)                                              \
    FTMR_EXPECT(name##_ftmr_adder, void, add, D##_value *, D##_value);                          \
    FTMR_STATIC_ASSERT(D##_ftmr_value_size >= 0,                                                \
                       "ftmr sums only values of a fixed size, unlike those of " #D);           \
    FTMR_FN name name##_of(D data_)                                                             \
    {                                                                                           \
        name view_ = {data_.dataset, 0};                                                        \
        return view_;                                                                           \
    }                                                                                           \
    FTMR_INLINE void name##_ftmr_add(char *held_, const char *more_)                            \
    {                                                                                           \
        D##_value sum_ = D##_ftmr_value(ftmr_str_of(held_, D##_ftmr_shape.value_size));         \
        FTMR_CHECKED(name##_ftmr_adder, add)                                                    \
        (&sum_, D##_ftmr_value(ftmr_str_of(more_, D##_ftmr_shape.value_size)));                 \
        D##_ftmr_put_value(&sum_, held_);                                                       \
    }                                                                                           \
    FTMR_INLINE void name##_ftmr_note(ftmr_history *history_, ftmr_record bytes_)               \
    {                                                                                           \
        ftmr_add_to_history(history_, &D##_ftmr_shape, name##_ftmr_add, bytes_);                \
    }                                                                                           \
    FTMR_LOOKING_BACK(                                                                          \
        name, D, 1,                                                                             \
        D##_ftmr_value(ftmr_str_of(ftmr_sum_in(history_, &D##_ftmr_shape), bytes_.value.size)), \
        D##_ftmr_value(bytes_.value))

/* `name name_of(data, other)`, for two with as many records. A record's `.other` is the one of
 * `other` that has its index. */
#define FTMR_ZIP(name, D, E)                                                                      \
    FTMR_VIEW(name, D, E other, E##_record other)                                                 \
    FTMR_DATASET_SORTED(name##_ftmr_moved, uint64_t, ftmr_str);                                   \
    FTMR_FN name name##_of(D data_, E other_)                                                     \
    {                                                                                             \
        name view_ = {data_.dataset, other_};                                                     \
        return view_;                                                                             \
    }                                                                                             \
    FTMR_INLINE void name##_ftmr_pass_on(const void *opaque_, ftmr_record bytes_,                 \
                                         ftmr_visit visit_)                                       \
    {                                                                                             \
        const ftmr_zipping *zipping_ = (const ftmr_zipping *)opaque_;                             \
        const char *other_ = ftmr_zipped_record(zipping_, &name##_ftmr_moved_ftmr_shape);         \
        if (!other_)                                                                              \
            return;                                                                               \
        const name##_record record_ = {                                                           \
            D##_ftmr_key(bytes_.key), D##_ftmr_value(bytes_.value),                               \
            E##_ftmr_record(ftmr_read_record(&other_, &E##_ftmr_shape))};                         \
        visit_(zipping_->context, &record_);                                                      \
    }                                                                                             \
    FTMR_HOT void name##_ftmr_each(ftmr_task *task_, ftmr_visit visit_, const void *context_)     \
    {                                                                                             \
        ftmr_each_zipped(task_, &D##_ftmr_shape, name##_ftmr_pass_on, visit_, context_);          \
    }                                                                                             \
    FTMR_FN void name##_ftmr_prepare(ftmr_call *call_, name input_)                               \
    {                                                                                             \
        D##_indexed(D##_ftmr_handle(input_.dataset));                                             \
        ftmr_zip_inputs(call_, E##_indexed(input_.other).dataset, &name##_ftmr_moved_ftmr_shape); \
    }                                                                                             \
    FTMR_END_OF_GENERATOR

/* ---- The parts */

#define FTMR_VIEW(name, D, in_handle, in_record)  \
    typedef D##_key name##_key;                   \
    typedef D##_value name##_value;               \
    typedef D##_ftmr_placing name##_ftmr_placing; \
    typedef struct {                              \
        ftmr_dataset *dataset;                    \
        in_handle;                                \
    } name;                                       \
    typedef struct {                              \
        D##_key key;                              \
        D##_value value;                          \
        in_record;                                \
    } name##_record;

/* The last arguments are a record's fields after the key, from `bytes_` and `history_`. */
#define FTMR_LOOKING_BACK(name, D, wanted, ...)                                               \
    FTMR_INLINE void name##_ftmr_pass_on(const void *opaque_, ftmr_record bytes_,             \
                                         ftmr_visit visit_)                                   \
    {                                                                                         \
        const ftmr_looking_back *looking_ = (const ftmr_looking_back *)opaque_;               \
        ftmr_history *history_ = looking_->history;                                           \
        name##_ftmr_note(history_, bytes_);                                                   \
        const name##_record record_ = {D##_ftmr_key(bytes_.key), __VA_ARGS__};                \
        if (visit_)                                                                           \
            visit_(looking_->context, &record_);                                              \
    }                                                                                         \
    FTMR_HOT void name##_ftmr_each(ftmr_task *task_, ftmr_visit visit_, const void *context_) \
    {                                                                                         \
        ftmr_each_with_history(task_, &D##_ftmr_shape, name##_ftmr_note, name##_ftmr_pass_on, \
                               visit_, context_);                                             \
    }                                                                                         \
    FTMR_INLINE void name##_ftmr_summarise(ftmr_task *task_)                                  \
    {                                                                                         \
        name##_ftmr_each(task_, NULL, NULL);                                                  \
    }                                                                                         \
    FTMR_FN void name##_ftmr_prepare(ftmr_call *call_, name input_)                           \
    {                                                                                         \
        (void)input_;                                                                         \
        ftmr_find_carries(call_, name##_ftmr_summarise, name##_ftmr_note, wanted);            \
    }                                                                                         \
    FTMR_END_OF_GENERATOR

#endif
