/* The generators of stages. Each makes a function that runs a callback over its input on all ranks.
 *
 * After the callback, each takes an optional type of parameters. The stage's function and the
 * callback then have one more argument, of that type. */
#ifndef FTMR_API_STAGES_H
#define FTMR_API_STAGES_H

#include "dataset.h"

/* `out name(in)`, which calls void (out_out, in_record) for each record. */
#define FTMR_MAPPER(name, in, out, ...) \
    FTMR_APPLY(FTMR_MAPPER_, name, in, out, FTMR_CALLBACK(__VA_ARGS__))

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
    const ftmr_stage *stage;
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

/* What the callback gets besides its records, and the task function that sets that up and loops. */
#define FTMR_CONTEXT(name, out_type, P) \
    typedef struct {                    \
        out_type out;                   \
        P parameters;                   \
    } name##_ftmr_context;

#define FTMR_TASK(name, start, P, loop)                                                         \
    FTMR_INLINE void name##_ftmr_task(ftmr_task *task_)                                         \
    {                                                                                           \
        name##_ftmr_context context_ = {start, ftmr_decode_##P(task_->stage->call.parameters)}; \
        loop;                                                                                   \
    }

/* Declares `call`, with the parameters encoded in `encoder`. */
#define FTMR_CALL(name, input, P, WITH)                                       \
    ftmr_call call_ = ftmr_call_on(#name, name##_ftmr_task, (input).dataset); \
    call_.has_callback = true;                                                \
    ftmr_encoder encoder_ = {&(input).dataset->job->status, FTMR_ZERO};       \
    WITH(char room_[sizeof parameters_];                                      \
         call_.parameters = ftmr_encode_##P(&parameters_, room_, &encoder_);)

#define FTMR_RUN_CALL(O)                        \
    O##_ftmr_declare(&call_, 0);                \
    ftmr_stage *stage_ = ftmr_run_call(&call_); \
    free(encoder_.bytes.at);                    \
    return O##_ftmr_made(stage_, 0);

#define FTMR_MAPPER_(name, I, O, callback, P, WITH)                                                \
    FTMR_EXPECT(name##_ftmr_callback, void, callback, O##_out, I##_record WITH(, P));              \
    FTMR_CONTEXT(name, O##_out, P)                                                                 \
    FTMR_INLINE void name##_ftmr_visit(const void *opaque_, const void *record_)                   \
    {                                                                                              \
        const name##_ftmr_context *context_ = (const name##_ftmr_context *)opaque_;                \
        FTMR_CHECKED(name##_ftmr_callback, callback)                                               \
        (context_->out, *(const I##_record *)record_ WITH(, context_->parameters));                \
    }                                                                                              \
    FTMR_TASK(name, O##_ftmr_out(task_, 0), P, I##_ftmr_each(task_, name##_ftmr_visit, &context_)) \
    FTMR_FN O name(I input_ WITH(, P parameters_))                                                 \
    {                                                                                              \
        FTMR_CALL(name, input_, P, WITH)                                                           \
        FTMR_RUN_CALL(O)                                                                           \
    }                                                                                              \
    FTMR_END_OF_GENERATOR

#define FTMR_REDUCER_(name, I, O, callback, P, WITH)                                               \
    FTMR_EXPECT(name##_ftmr_callback, void, callback, O##_out, I##_key, I##_values WITH(, P));     \
    FTMR_CONTEXT(name, O##_out, P)                                                                 \
    FTMR_INLINE void name##_ftmr_visit(const void *opaque_, ftmr_str key_, ftmr_values values_,    \
                                       ftmr_values same_)                                          \
    {                                                                                              \
        const name##_ftmr_context *context_ = (const name##_ftmr_context *)opaque_;                \
        (void)same_;                                                                               \
        FTMR_CHECKED(name##_ftmr_callback, callback)                                               \
        (context_->out, I##_ftmr_key(key_), I##_ftmr_group(values_) WITH(, context_->parameters)); \
    }                                                                                              \
    FTMR_TASK(name, O##_ftmr_out(task_, 0), P,                                                     \
              ftmr_each_group(task_, &I##_ftmr_shape, NULL, false, name##_ftmr_visit, &context_))  \
    FTMR_FN O name(I input_ WITH(, P parameters_))                                                 \
    {                                                                                              \
        FTMR_CALL(name, input_, P, WITH)                                                           \
        call_.groups = true;                                                                       \
        FTMR_RUN_CALL(O)                                                                           \
    }                                                                                              \
    FTMR_END_OF_GENERATOR

#ifdef __cplusplus
#define FTMR_SAME_TYPE(a, b) std::is_same<a, b>::value
#else
#define FTMR_SAME_TYPE(a, b) __builtin_types_compatible_p(a, b)
#endif

#define FTMR_JOIN_(name, L, R, O, outer, callback, P, WITH)                                      \
    FTMR_STATIC_ASSERT((FTMR_SAME_TYPE(L##_key, R##_key)),                                       \
                       "ftmr joins only datasets with one type of key, unlike " #L " and " #R);  \
    FTMR_EXPECT(name##_ftmr_callback, void, callback, O##_out, L##_key, L##_values,              \
                R##_values WITH(, P));                                                           \
    FTMR_CONTEXT(name, O##_out, P)                                                               \
    FTMR_INLINE void name##_ftmr_visit(const void *opaque_, ftmr_str key_, ftmr_values first_,   \
                                       ftmr_values second_)                                      \
    {                                                                                            \
        const name##_ftmr_context *context_ = (const name##_ftmr_context *)opaque_;              \
        FTMR_CHECKED(name##_ftmr_callback, callback)                                             \
        (context_->out, L##_ftmr_key(key_), L##_ftmr_group(first_),                              \
         R##_ftmr_group(second_) WITH(, context_->parameters));                                  \
    }                                                                                            \
    FTMR_TASK(name, O##_ftmr_out(task_, 0), P,                                                   \
              ftmr_each_group(task_, &L##_ftmr_shape, &R##_ftmr_shape, outer, name##_ftmr_visit, \
                              &context_))                                                        \
    FTMR_FN O name(L first_input_, R second_input_ WITH(, P parameters_))                        \
    {                                                                                            \
        FTMR_CALL(name, first_input_, P, WITH)                                                   \
        call_.inputs[1] = second_input_.dataset;                                                 \
        call_.groups = true;                                                                     \
        FTMR_RUN_CALL(O)                                                                         \
    }                                                                                            \
    FTMR_END_OF_GENERATOR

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
    FTMR_TASK(name, ftmr_out_of(task_), P, I##_ftmr_each(task_, name##_ftmr_visit, &context_)) \
    FTMR_FN void name(I input_, const char *output_ WITH(, P parameters_))                     \
    {                                                                                          \
        FTMR_CALL(name, input_, P, WITH)                                                       \
        ftmr_write_output(&call_, output_);                                                    \
        free(encoder_.bytes.at);                                                               \
    }                                                                                          \
    FTMR_END_OF_GENERATOR

#endif
