/* The generators of stages. Each makes a function that runs a callback over its input on all ranks.
 *
 * After the callback, each takes an optional type of parameters. The stage's function and the
 * callback then have one more argument, of that type. */
#ifndef FTMR_API_STAGES_H
#define FTMR_API_STAGES_H

#include "../driver/pairs.h"
#include "dataset.h"

/* `out name(in)`, which calls void (out_out, in_record) for each record. */
#define FTMR_MAPPER(name, in, out, ...) \
    FTMR_APPLY(FTMR_MAPPER_, name, in, out, FTMR_CALLBACK(__VA_ARGS__))

/* `out name(in)`, which keeps keys, and so their order and place. It calls bool (ftmr_task *,
 * in_record, out_value *) for each record, and leaves the record out on false. */
#define FTMR_VALUE_MAPPER(name, in, out, ...) \
    FTMR_APPLY(FTMR_VALUE_MAPPER_, name, in, out, FTMR_CALLBACK(__VA_ARGS__))

/* `data name(data)`, the same with bool (ftmr_task *, data_record). */
#define FTMR_FILTER(name, data, ...) \
    FTMR_APPLY(FTMR_FILTER_, name, data, FTMR_CALLBACK(__VA_ARGS__))

/* `out name(in)`, which calls void (out_out, key, in_values) for each key. */
#define FTMR_REDUCER(name, in, out, ...) \
    FTMR_APPLY(FTMR_REDUCER_, name, in, out, FTMR_CALLBACK(__VA_ARGS__))

/* `out name(left, right)`, which calls void (out_out, key, left_values, right_values) for each key
 * of the left dataset. It costs little if that is small, however large the right one is. */
#define FTMR_JOIN(name, left, right, out, ...) \
    FTMR_APPLY(FTMR_JOIN_, name, left, right, out, false, FTMR_CALLBACK(__VA_ARGS__))

/* The same, for each key of either dataset. */
#define FTMR_OUTER_JOIN(name, left, right, out, ...) \
    FTMR_APPLY(FTMR_JOIN_, name, left, right, out, true, FTMR_CALLBACK(__VA_ARGS__))

/* `out name(left, right)`, which calls void (out_out, key, left_value, right_value) for each pair
 * of values with one key. The pairs of a hot key are shared among all ranks. */
#define FTMR_INNER_JOIN(name, left, right, out, ...) \
    FTMR_APPLY(FTMR_INNER_JOIN_, name, left, right, out, FTMR_CALLBACK(__VA_ARGS__))

/* `void name(in, const char *output)`, which calls void (ftmr_out, key, value) for each record. */
#define FTMR_WRITER(name, in, ...) FTMR_APPLY(FTMR_WRITER_, name, in, FTMR_CALLBACK(__VA_ARGS__))

/* An output that is two datasets: `name` and `name_out` have the fields `first` and `second`. */
#define FTMR_PAIR(name, A, B)                                                          \
    typedef struct {                                                                   \
        A first;                                                                       \
        B second;                                                                      \
    } name;                                                                            \
    typedef struct {                                                                   \
        ftmr_task *task;                                                               \
        A##_out first;                                                                 \
        B##_out second;                                                                \
    } name##_out;                                                                      \
    FTMR_HOT name##_out name##_ftmr_out(ftmr_task *task_, unsigned side_)              \
    {                                                                                  \
        name##_out out_ = {task_, A##_ftmr_out(task_, side_), B##_ftmr_out(task_, 1)}; \
        return out_;                                                                   \
    }                                                                                  \
    FTMR_FN void name##_ftmr_declare(ftmr_call *call_, unsigned side_)                 \
    {                                                                                  \
        call_->outputs[side_] = &A##_ftmr_shape;                                       \
        call_->outputs[1] = &B##_ftmr_shape;                                           \
    }                                                                                  \
    FTMR_FN name name##_ftmr_made(ftmr_stage *stage_, unsigned side_)                  \
    {                                                                                  \
        name made_ = {A##_ftmr_made(stage_, side_), B##_ftmr_made(stage_, 1)};         \
        return made_;                                                                  \
    }                                                                                  \
    FTMR_END_OF_GENERATOR

/* `type *name(ftmr_task *)`: this rank's own, zeroed and set up at its first use by
 * void set_up(ftmr_task *, type *), and given to void tear_down(type *) when the job closes. */
#define FTMR_PER_RANK(name, type, set_up, tear_down)                                        \
    FTMR_EXPECT(name##_ftmr_set_up, void, set_up, ftmr_task *, type *);                     \
    FTMR_EXPECT(name##_ftmr_tear_down, void, tear_down, type *);                            \
    FTMR_FN void name##_ftmr_finish(void *state_)                                           \
    {                                                                                       \
        FTMR_CHECKED(name##_ftmr_tear_down, tear_down)((type *)state_);                     \
    }                                                                                       \
    FTMR_FN void name##_ftmr_start(ftmr_task *task_, void *state_)                          \
    {                                                                                       \
        FTMR_CHECKED(name##_ftmr_set_up, set_up)(task_, (type *)state_);                    \
    }                                                                                       \
    FTMR_INLINE type *name(ftmr_task *task_)                                                \
    {                                                                                       \
        void *state_ = ftmr_find_per_rank(task_, __FILE__ ":" #name);                       \
        return (type *)(state_ ? state_                                                     \
                               : ftmr_add_per_rank(task_, __FILE__ ":" #name, sizeof(type), \
                                                   name##_ftmr_start, name##_ftmr_finish)); \
    }                                                                                       \
    FTMR_END_OF_GENERATOR

/* ---- The output of a stage that only adds to totals and tallies */

typedef struct {
    ftmr_stage *stage;
} ftmr_totals;

typedef struct {
    ftmr_task *task;
} ftmr_totals_out;

FTMR_FN double ftmr_total(ftmr_totals totals, size_t slot)
{
    return ftmr_total_in(totals.stage, slot);
}
FTMR_FN uint64_t ftmr_tally(ftmr_totals totals, size_t slot)
{
    return ftmr_tally_in(totals.stage, slot);
}

FTMR_HOT ftmr_totals_out ftmr_totals_ftmr_out(ftmr_task *task, unsigned side)
{
    ftmr_totals_out out = {task};
    (void)side;
    return out;
}

FTMR_FN void ftmr_totals_ftmr_declare(ftmr_call *call, unsigned side)
{
    call->outputs[side] = NULL;
}

FTMR_FN ftmr_totals ftmr_totals_ftmr_made(ftmr_stage *stage, unsigned side)
{
    ftmr_totals totals = {stage};
    (void)side;
    return totals;
}

/* ---- The parts */

/* What the callback gets besides its records. */
#define FTMR_CONTEXT(name, out_type, P)                                   \
    static const ftmr_codec *const name##_ftmr_codec = &FTMR_CODEC_OF(P); \
    typedef struct {                                                      \
        out_type out;                                                     \
        P parameters;                                                     \
    } name##_ftmr_context;

/* A task function, which sets that up and loops. */
#define FTMR_TASK(name, suffix, start, P, loop)                                                 \
    FTMR_INLINE void name##_ftmr_##suffix(ftmr_task *task_)                                     \
    {                                                                                           \
        name##_ftmr_context context_ = {                                                        \
            start, ((P(*)(ftmr_str))name##_ftmr_codec->decode)(task_->stage->call.parameters)}; \
        loop;                                                                                   \
    }

/* Declares `call`, with the parameters encoded in `encoder`. */
#define FTMR_CALL(name, I, input, P, WITH)                                                \
    ftmr_call call_ = ftmr_call_on(#name, name##_ftmr_task, (input).dataset);             \
    call_.has_callback = true;                                                            \
    ftmr_encoder encoder_ = {&(input).dataset->job->status, FTMR_ZERO};                   \
    WITH(char room_[sizeof parameters_];                                                  \
         call_.parameters =                                                               \
             ((ftmr_str(*)(const P *, char *, ftmr_encoder *))name##_ftmr_codec->encode)( \
                 &parameters_, room_, &encoder_);)                                        \
    I##_ftmr_prepare(&call_, input);

#define FTMR_RUN_CALL(O, last_step)             \
    O##_ftmr_declare(&call_, 0);                \
    last_step;                                  \
    ftmr_stage *stage_ = ftmr_run_call(&call_); \
    ftmr_end_call(&call_);                      \
    free(encoder_.bytes.at);                    \
    return O##_ftmr_made(stage_, 0);

/* `visit` has `context_` and `record_`. */
#define FTMR_OVER_RECORDS(name, I, O, P, WITH, last_step, visit)                    \
    FTMR_CONTEXT(name, O##_out, P)                                                  \
    FTMR_INLINE void name##_ftmr_visit(const void *opaque_, const void *item_)      \
    {                                                                               \
        const name##_ftmr_context *context_ = (const name##_ftmr_context *)opaque_; \
        const I##_record *record_ = (const I##_record *)item_;                      \
        visit;                                                                      \
    }                                                                               \
    FTMR_TASK(name, task, O##_ftmr_out(task_, 0), P,                                \
              I##_ftmr_each(task_, name##_ftmr_visit, &context_))                   \
    FTMR_FN O name(I input_ WITH(, P parameters_))                                  \
    {                                                                               \
        FTMR_CALL(name, I, input_, P, WITH)                                         \
        FTMR_RUN_CALL(O, last_step)                                                 \
    }                                                                               \
    FTMR_END_OF_GENERATOR

#define FTMR_MAPPER_(name, I, O, callback, P, WITH)                                   \
    FTMR_EXPECT(name##_ftmr_callback, void, callback, O##_out, I##_record WITH(, P)); \
    FTMR_OVER_RECORDS(name, I, O, P, WITH, ,                                          \
                      FTMR_CHECKED(name##_ftmr_callback, callback)(                   \
                          context_->out, *record_ WITH(, context_->parameters)))

#define FTMR_ASSERT_ALIKE(A, B, does)                                                       \
    FTMR_STATIC_ASSERT((FTMR_SAME_TYPE(A##_key, B##_key)) && FTMR_PLACED_ALIKE(A, B),       \
                       "ftmr " does                                                         \
                       " datasets with one key type, key order and partitioner, unlike " #A \
                       " and " #B)

#define FTMR_VALUE_MAPPER_(name, I, O, callback, P, WITH)                                          \
    FTMR_ASSERT_ALIKE(I, O, "keeps keys only between");                                            \
    FTMR_EXPECT(name##_ftmr_callback, bool, callback, ftmr_task *, I##_record,                     \
                O##_value *WITH(, P));                                                             \
    FTMR_OVER_RECORDS(name, I, O, P, WITH, ftmr_keep_keys(&call_, O##_ftmr_group_in_order),        \
                      O##_value value_ = FTMR_ZERO;                                                \
                      if (FTMR_CHECKED(name##_ftmr_callback, callback)(                            \
                              context_->out.task, *record_, &value_ WITH(, context_->parameters))) \
                          O##_emit(context_->out, record_->key, value_))

#define FTMR_FILTER_(name, D, callback, P, WITH)                                            \
    FTMR_EXPECT(name##_ftmr_callback, bool, callback, ftmr_task *, D##_record WITH(, P));   \
    FTMR_OVER_RECORDS(name, D, D, P, WITH, ftmr_keep_keys(&call_, D##_ftmr_group_in_order), \
                      if (FTMR_CHECKED(name##_ftmr_callback, callback)(                     \
                              context_->out.task, *record_ WITH(, context_->parameters)))   \
                          D##_emit(context_->out, record_->key, record_->value))

/* `visit` has `context_`, `key_`, `first_` and `second_`. */
#define FTMR_OVER_KEYS(name, L, right_shape, outer, O, P, visit)                                 \
    FTMR_CONTEXT(name, O##_out, P)                                                               \
    FTMR_INLINE void name##_ftmr_visit(const void *opaque_, ftmr_str bytes_, ftmr_values first_, \
                                       ftmr_values second_)                                      \
    {                                                                                            \
        const name##_ftmr_context *context_ = (const name##_ftmr_context *)opaque_;              \
        const L##_key key_ = L##_ftmr_key(bytes_);                                               \
        (void)second_;                                                                           \
        visit;                                                                                   \
    }                                                                                            \
    FTMR_TASK(                                                                                   \
        name, task, O##_ftmr_out(task_, 0), P,                                                   \
        ftmr_each_group(task_, &L##_ftmr_shape, right_shape, outer, name##_ftmr_visit, &context_))

#define FTMR_REDUCER_(name, I, O, callback, P, WITH)                                              \
    FTMR_EXPECT(name##_ftmr_callback, void, callback, O##_out, I##_key, I##_values WITH(, P));    \
    FTMR_OVER_KEYS(name, I, NULL, false, O, P,                                                    \
                   FTMR_CHECKED(name##_ftmr_callback, callback)(                                  \
                       context_->out, key_, I##_ftmr_group(first_) WITH(, context_->parameters))) \
    FTMR_FN O name(I input_ WITH(, P parameters_))                                                \
    {                                                                                             \
        FTMR_CALL(name, I, input_, P, WITH)                                                       \
        FTMR_RUN_CALL(O, call_.groups = true)                                                     \
    }                                                                                             \
    FTMR_END_OF_GENERATOR

#define FTMR_JOIN_FUNCTION(name, L, R, O, P, WITH, last_step)             \
    FTMR_FN O name(L first_input_, R second_input_ WITH(, P parameters_)) \
    {                                                                     \
        FTMR_CALL(name, L, first_input_, P, WITH)                         \
        call_.inputs[1] = second_input_.dataset;                          \
        call_.groups = true;                                              \
        if (L##_ftmr_shape.key_prefix)                                    \
            ftmr_align_inputs(&call_);                                    \
        FTMR_RUN_CALL(O, last_step)                                       \
    }                                                                     \
    FTMR_END_OF_GENERATOR

#define FTMR_JOIN_(name, L, R, O, outer, callback, P, WITH)                                      \
    FTMR_ASSERT_ALIKE(L, R, "joins only");                                                       \
    FTMR_EXPECT(name##_ftmr_callback, void, callback, O##_out, L##_key, L##_values,              \
                R##_values WITH(, P));                                                           \
    FTMR_OVER_KEYS(name, L, &R##_ftmr_shape, outer, O, P,                                        \
                   FTMR_CHECKED(name##_ftmr_callback,                                            \
                                callback)(context_->out, key_, L##_ftmr_group(first_),           \
                                          R##_ftmr_group(second_) WITH(, context_->parameters))) \
    FTMR_JOIN_FUNCTION(name, L, R, O, P, WITH, )

#define FTMR_INNER_JOIN_(name, L, R, O, callback, P, WITH)                                         \
    FTMR_ASSERT_ALIKE(L, R, "joins only");                                                         \
    FTMR_EXPECT(name##_ftmr_callback, void, callback, O##_out, L##_key, L##_value,                 \
                R##_value WITH(, P));                                                              \
    FTMR_DATASET_SORTED(name##_ftmr_tiles, uint64_t, ftmr_str);                                    \
    FTMR_OVER_KEYS(                                                                                \
        name, L, &R##_ftmr_shape, false, O, P,                                                     \
        for (ftmr_str left_, right_;                                                               \
             second_.near + second_.far &&                                                         \
             ftmr_values_next(&first_, &L##_ftmr_shape,                                            \
                              &left_);) for (ftmr_values rest_ = second_;                          \
                                             ftmr_values_next(&rest_, &R##_ftmr_shape, &right_);)  \
            FTMR_CHECKED(name##_ftmr_callback,                                                     \
                         callback)(context_->out, key_, L##_ftmr_value(left_),                     \
                                   R##_ftmr_value(right_) WITH(, context_->parameters)))           \
    FTMR_INLINE void name##_ftmr_visit_tile(const void *context_, ftmr_record tile_,               \
                                            ftmr_visit unused_)                                    \
    {                                                                                              \
        (void)unused_;                                                                             \
        ftmr_visit_tile(context_, tile_.value, name##_ftmr_visit);                                 \
    }                                                                                              \
    FTMR_TASK(name, tile_task, O##_ftmr_out(task_, 0), P,                                          \
              ftmr_each_record_of(task_, 0, &name##_ftmr_tiles_ftmr_shape, false,                  \
                                  name##_ftmr_visit_tile, &context_, NULL))                        \
    FTMR_INLINE void name##_ftmr_count(ftmr_task *task_)                                           \
    {                                                                                              \
        ftmr_each_group(task_, &L##_ftmr_shape, &R##_ftmr_shape, false, ftmr_count_pairs, &task_); \
    }                                                                                              \
    FTMR_JOIN_FUNCTION(name, L, R, O, P, WITH,                                                     \
                       ftmr_spread_pairs(&call_, name##_ftmr_count, name##_ftmr_tile_task,         \
                                         &name##_ftmr_tiles_ftmr_shape))

#define FTMR_WRITER_(name, I, callback, P, WITH)                                               \
    FTMR_EXPECT(name##_ftmr_callback, void, callback, ftmr_out, I##_key, I##_value WITH(, P)); \
    FTMR_CONTEXT(name, ftmr_out, P)                                                            \
    FTMR_INLINE void name##_ftmr_visit(const void *opaque_, const void *item_)                 \
    {                                                                                          \
        const name##_ftmr_context *context_ = (const name##_ftmr_context *)opaque_;            \
        const I##_record *record_ = (const I##_record *)item_;                                 \
        FTMR_CHECKED(name##_ftmr_callback, callback)                                           \
        (context_->out, record_->key, record_->value WITH(, context_->parameters));            \
    }                                                                                          \
    FTMR_TASK(name, task, ftmr_out_of(task_), P,                                               \
              I##_ftmr_each(task_, name##_ftmr_visit, &context_))                              \
    FTMR_FN void name(I input_, const char *output_ WITH(, P parameters_))                     \
    {                                                                                          \
        FTMR_CALL(name, I, input_, P, WITH)                                                    \
        ftmr_write_output(&call_, output_);                                                    \
        ftmr_end_call(&call_);                                                                 \
        free(encoder_.bytes.at);                                                               \
    }                                                                                          \
    FTMR_END_OF_GENERATOR

#endif
