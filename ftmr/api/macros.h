/* The little preprocessor machinery that the generators need. Their variables end in an underscore,
 * so that they hide none of the user's types or callbacks. */
#ifndef FTMR_API_MACROS_H
#define FTMR_API_MACROS_H

#ifdef __cplusplus
#include <type_traits>
#endif

#define FTMR_SECOND_(first, second, ...) second
#define FTMR_SECOND(...) FTMR_SECOND_(__VA_ARGS__)
#define FTMR_KEEP(...) __VA_ARGS__
#define FTMR_OMIT(...)

/* Expands to FTMR_KEEP or FTMR_OMIT, by whether a name is the word ftmr_default. */
#define FTMR_MARK_ftmr_default ~, FTMR_OMIT
#define FTMR_IF_GIVEN(name) FTMR_SECOND(FTMR_MARK_##name, FTMR_KEEP, ~)

/* The same for a callback that compares, which may also be the word ftmr_ascending. */
#define FTMR_ORDER_MARK_ftmr_default ~, FTMR_OMIT
#define FTMR_ORDER_MARK_ftmr_ascending ~, FTMR_OMIT
#define FTMR_IF_ORDER_GIVEN(name) FTMR_SECOND(FTMR_ORDER_MARK_##name, FTMR_KEEP, ~)

/* Calls `generate` with a callback, the type of its parameters, and whether it has any. */
#define FTMR_PICK_THIRD(first, second, third, ...) third
#define FTMR_CALLBACK_ALONE(callback) callback, ftmr_none, FTMR_OMIT
#define FTMR_CALLBACK_WITH(callback, type) callback, type, FTMR_KEEP
#define FTMR_CALLBACK(...) \
    FTMR_PICK_THIRD(__VA_ARGS__, FTMR_CALLBACK_WITH, FTMR_CALLBACK_ALONE, ~)(__VA_ARGS__)
#define FTMR_APPLY(generate, ...) generate(__VA_ARGS__)

/* Applies `each` to up to 16 names. */
#define FTMR_MAP_1(each, type, name) each(type, name)
#define FTMR_MAP_2(each, type, name, ...) each(type, name) FTMR_MAP_1(each, type, __VA_ARGS__)
#define FTMR_MAP_3(each, type, name, ...) each(type, name) FTMR_MAP_2(each, type, __VA_ARGS__)
#define FTMR_MAP_4(each, type, name, ...) each(type, name) FTMR_MAP_3(each, type, __VA_ARGS__)
#define FTMR_MAP_5(each, type, name, ...) each(type, name) FTMR_MAP_4(each, type, __VA_ARGS__)
#define FTMR_MAP_6(each, type, name, ...) each(type, name) FTMR_MAP_5(each, type, __VA_ARGS__)
#define FTMR_MAP_7(each, type, name, ...) each(type, name) FTMR_MAP_6(each, type, __VA_ARGS__)
#define FTMR_MAP_8(each, type, name, ...) each(type, name) FTMR_MAP_7(each, type, __VA_ARGS__)
#define FTMR_MAP_9(each, type, name, ...) each(type, name) FTMR_MAP_8(each, type, __VA_ARGS__)
#define FTMR_MAP_10(each, type, name, ...) each(type, name) FTMR_MAP_9(each, type, __VA_ARGS__)
#define FTMR_MAP_11(each, type, name, ...) each(type, name) FTMR_MAP_10(each, type, __VA_ARGS__)
#define FTMR_MAP_12(each, type, name, ...) each(type, name) FTMR_MAP_11(each, type, __VA_ARGS__)
#define FTMR_MAP_13(each, type, name, ...) each(type, name) FTMR_MAP_12(each, type, __VA_ARGS__)
#define FTMR_MAP_14(each, type, name, ...) each(type, name) FTMR_MAP_13(each, type, __VA_ARGS__)
#define FTMR_MAP_15(each, type, name, ...) each(type, name) FTMR_MAP_14(each, type, __VA_ARGS__)
#define FTMR_MAP_16(each, type, name, ...) each(type, name) FTMR_MAP_15(each, type, __VA_ARGS__)
#define FTMR_PICK_MAP(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) FTMR_MAP_##count
#define FTMR_MAP(each, type, ...)                                                        \
    FTMR_PICK_MAP(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, ~) \
    (each, type, __VA_ARGS__)

/* Checks a callback against a signature. Each compiler is given the form for which it reports one
 * error, on the user's line, that spells out what is wanted. FTMR_CHECKED is then the callback. */
#define FTMR_TEXT_OF_(...) #__VA_ARGS__
#define FTMR_TEXT_OF(...) FTMR_TEXT_OF_(__VA_ARGS__)
#if defined(__cplusplus)
#define FTMR_EXPECT(checked, result, callback, ...) \
    static result (*const checked)(__VA_ARGS__) = callback
#define FTMR_CHECKED(checked, callback) checked
#elif defined(__clang__)
#define FTMR_EXPECT(checked, result, callback, ...)               \
    typedef result (*checked)(__VA_ARGS__);                       \
    _Static_assert(_Generic(&callback, checked : 1, default : 0), \
                   "ftmr needs: " #result " " #callback "(" FTMR_TEXT_OF(__VA_ARGS__) ")")
#define FTMR_CHECKED(checked, callback) ((checked)(void (*)(void))callback)
#else
#define FTMR_EXPECT(checked, result, callback, ...) result callback(__VA_ARGS__)
#define FTMR_CHECKED(checked, callback) callback
#endif

#ifdef __cplusplus
#define FTMR_STATIC_ASSERT static_assert
#else
#define FTMR_STATIC_ASSERT _Static_assert
#endif

/* Takes the semicolon that users write after a generator. */
#define FTMR_END_OF_GENERATOR FTMR_STATIC_ASSERT(1, "")

/* How a dataset's keys are placed, by the names of their order and partitioner, so that two can be
 * compared at compile time. */
#ifdef __cplusplus
#define FTMR_SAME_TYPE(a, b) std::is_same<a, b>::value

#define FTMR_PLACED_BY(name, key_order, partitioner)                      \
    struct name##_ftmr_placing {                                          \
        static constexpr const char *names = #key_order " " #partitioner; \
    };

#define FTMR_PLACED_ALIKE(a, b) \
    (!__builtin_strcmp(a##_ftmr_placing::names, b##_ftmr_placing::names))
#else
#define FTMR_SAME_TYPE(a, b) __builtin_types_compatible_p(a, b)

#define FTMR_PLACED_BY(name, key_order, partitioner) \
    typedef struct ftmr_placed_by_##key_order##_and_##partitioner name##_ftmr_placing;

#define FTMR_PLACED_ALIKE(a, b) FTMR_SAME_TYPE(a##_ftmr_placing *, b##_ftmr_placing *)
#endif

/* For an input that needs nothing done before its stage. */
#define FTMR_PLAIN_INPUT(name)                                          \
    FTMR_INLINE void name##_ftmr_prepare(ftmr_call *call_, name input_) \
    {                                                                   \
        (void)call_, (void)input_;                                      \
    }

#endif
