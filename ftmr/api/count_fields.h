/* Whether a list of fields is all of a struct's, at compile time.
 *
 * Sizes cannot tell, since a small field can pass for padding. But an initialiser without inner
 * braces takes one value for each number in a struct and none for padding, so those are counted. */
#ifndef FTMR_API_COUNT_FIELDS_H
#define FTMR_API_COUNT_FIELDS_H

#include "macros.h"

#define FTMR_MOST_COUNTED 16384

#ifdef __cplusplus
#include <utility>

struct ftmr_any_scalar {
    template <class T, class = std::enable_if_t<!std::is_aggregate_v<T>>> operator T() const;
};

template <class T, size_t... index>
auto ftmr_takes_values(std::index_sequence<index...>)
    -> decltype(T{((void)index, ftmr_any_scalar{})...}, std::true_type{});
template <class T> std::false_type ftmr_takes_values(...);

#define FTMR_CAN_COUNT(type, scalars) (std::is_aggregate_v<type> && (scalars) < FTMR_MOST_COUNTED)
#define FTMR_ASSERT_SCALARS(type, counted, scalars, message)                                      \
    static_assert(!(counted) ||                                                                   \
                      !decltype(ftmr_takes_values<type>(                                          \
                          std::make_index_sequence < (counted) ? (scalars) + 1 : 0 > ()))::value, \
                  message);
#else
#define FTMR_FOUR_TIMES(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
#define FTMR_64_TIMES(...) FTMR_FOUR_TIMES(FTMR_FOUR_TIMES(FTMR_FOUR_TIMES(__VA_ARGS__)))
#define FTMR_COUNTED_ZEROS FTMR_64_TIMES(FTMR_64_TIMES(0, 0, 0, 0))

/* The struct is filled up to FTMR_MOST_COUNTED numbers if it has as many as were listed. One value
 * more then starts a second element of the array; but not if the struct has more. */
#define FTMR_CAN_COUNT(type, scalars) ((scalars) < FTMR_MOST_COUNTED)
/* clang-format off */
#define FTMR_ASSERT_SCALARS(type, counted, scalars, message)                        \
    typedef struct {                                                                \
        type item;                                                                  \
        char filler[(counted) ? FTMR_MOST_COUNTED - (scalars) : 1];                 \
    } ftmr_filled_##type;                                                           \
    _Pragma("GCC diagnostic push")                                                  \
    _Pragma("GCC diagnostic ignored \"-Wmissing-braces\"")                          \
    _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")              \
    _Static_assert(!(counted) || sizeof((ftmr_filled_##type[]){FTMR_COUNTED_ZEROS, 0}) > \
                                     sizeof(ftmr_filled_##type), message);          \
    _Pragma("GCC diagnostic pop")
/* clang-format on */
#endif

#endif
