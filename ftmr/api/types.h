/* Types that can be keys, values and parameters. Each has a size, and functions that encode, decode
 * and order it, found by the type's name, which must therefore be one word.
 *
 * Structs are encoded field by field, so their padding is never hashed or stored. */
#ifndef FTMR_API_TYPES_H
#define FTMR_API_TYPES_H

#include "../data/shape.h"
#include "count_fields.h"

/* ---- Fields: numbers, arrays of them, and strings. A kind is one of these plus a number's size.
 */

enum { FTMR_UNSIGNED = 0x10, FTMR_SIGNED = 0x20, FTMR_REAL = 0x30, FTMR_STRING = 0x40 };

#ifdef __cplusplus
template <class Field, class T = typename std::remove_all_extents<Field>::type> struct ftmr_kind {
    static const int value = std::is_same<Field, ftmr_str>::value ? FTMR_STRING
                             : !(std::is_arithmetic<T>::value || std::is_enum<T>::value) ||
                                     sizeof(T) > 8
                                 ? 0
                                 : (int)sizeof(T) +
                                       (std::is_floating_point<T>::value ? FTMR_REAL
                                        : std::is_signed<T>::value && !std::is_same<T, char>::value
                                            ? FTMR_SIGNED
                                            : FTMR_UNSIGNED);
};
#define FTMR_KIND(field) ftmr_kind<typename std::remove_reference<decltype(field)>::type>::value
#else
#define FTMR_KIND_CASE(type, kind) \
    type:                          \
    (kind) + (int)sizeof(type), type * : (kind) + (int)sizeof(type),
#define FTMR_IS_POINTER(field)                                               \
    (__builtin_classify_type(field) == __builtin_classify_type((char *)0) && \
     __builtin_types_compatible_p(__typeof__(field), __typeof__((void)0, (field))))
/* clang-format off */
#define FTMR_KIND(field) \
    (FTMR_IS_POINTER(field) ? 0 : _Generic((field), \
        FTMR_KIND_CASE(bool, FTMR_UNSIGNED) FTMR_KIND_CASE(char, FTMR_UNSIGNED) \
        FTMR_KIND_CASE(signed char, FTMR_SIGNED) FTMR_KIND_CASE(unsigned char, FTMR_UNSIGNED) \
        FTMR_KIND_CASE(short, FTMR_SIGNED) FTMR_KIND_CASE(unsigned short, FTMR_UNSIGNED) \
        FTMR_KIND_CASE(int, FTMR_SIGNED) FTMR_KIND_CASE(unsigned, FTMR_UNSIGNED) \
        FTMR_KIND_CASE(long, FTMR_SIGNED) FTMR_KIND_CASE(unsigned long, FTMR_UNSIGNED) \
        FTMR_KIND_CASE(long long, FTMR_SIGNED) FTMR_KIND_CASE(unsigned long long, FTMR_UNSIGNED) \
        FTMR_KIND_CASE(float, FTMR_REAL) FTMR_KIND_CASE(double, FTMR_REAL) \
        ftmr_str : FTMR_STRING, default : 0))
/* clang-format on */
#endif

FTMR_HOT ftmr_str ftmr_string_field(const void *field)
{
    ftmr_str text;
    memcpy(&text, field, sizeof text);
    return text;
}

FTMR_HOT size_t ftmr_field_room(const void *field, size_t size, int kind)
{
    return kind == FTMR_STRING ? ftmr_item_room(FTMR_VARIABLE, ftmr_string_field(field)) : size;
}

FTMR_HOT char *ftmr_write_field(char *at, const void *field, size_t size, int kind)
{
    if (kind == FTMR_STRING)
        return ftmr_write_item(at, FTMR_VARIABLE, ftmr_string_field(field));
    return (char *)memcpy(at, field, size) + size;
}

/* The bytes of a struct that varies in size may have come from a file, so they are not trusted. */
FTMR_HOT void ftmr_read_field(ftmr_str *bytes, void *field, size_t size, int kind, bool varies)
{
    if (kind == FTMR_STRING) {
        bool is_short = bytes->size && (unsigned char)*bytes->data < ftmr_min(bytes->size, 128);
        ftmr_str text = FTMR_LIKELY(is_short) ? ftmr_take(bytes, (size_t)*ftmr_take(bytes, 1).data)
                                              : ftmr_unpack_bytes(bytes);
        memcpy(field, &text, ftmr_min(size, sizeof text));
    } else if (!varies || FTMR_LIKELY(size <= bytes->size)) {
        memcpy(field, ftmr_take(bytes, size).data, size);
    }
}

/* A number whose order is that of the field's first number, or of its string's first bytes. */
FTMR_HOT uint64_t ftmr_field_prefix(const void *field, int kind)
{
    const uint64_t sign = UINT64_C(1) << 63;
    uint64_t bits = 0;
    if (kind == FTMR_STRING)
        return ftmr_prefix_of_bytes(ftmr_string_field(field));
    memcpy(&bits, field, (size_t)kind % 16);
    bits <<= (64 - 8 * (kind % 16)) % 64;
    if (kind / 16 == FTMR_REAL / 16 && bits & sign)
        return ~bits;
    return kind / 16 == FTMR_UNSIGNED / 16 ? bits : bits ^ sign;
}

FTMR_HOT int ftmr_compare_field(const void *a, const void *b, size_t size, int kind)
{
    if (kind == FTMR_STRING)
        return ftmr_str_compare(ftmr_string_field(a), ftmr_string_field(b));
    for (size_t at = 0; at < size; at += ftmr_max((size_t)kind % 16, 1)) {
        uint64_t first = ftmr_field_prefix((const char *)a + at, kind);
        uint64_t second = ftmr_field_prefix((const char *)b + at, kind);
        if (first != second)
            return first < second ? -1 : 1;
    }
    return 0;
}

/* Keys are equal when their bytes are. So in an encoded key, -0 becomes 0 and all NaNs become one.
 * It works on bits, which raises no trap and outlasts -ffast-math. */
FTMR_HOT void ftmr_unify_reals(char *at, size_t size, int kind)
{
    const size_t width = kind == FTMR_REAL + 4 ? 4 : 8;
    const uint64_t sign = UINT64_C(1) << (8 * width - 1);
    const uint64_t infinity = width == 4 ? 0x7f800000 : UINT64_C(0x7ff) << 52;
    for (; kind / 16 == FTMR_REAL / 16 && size >= width; at += width, size -= width) {
        uint64_t bits = 0;
        memcpy(&bits, at, width);
        bits = bits == sign ? 0 : (bits & ~sign) > infinity ? infinity | infinity >> 1 : bits;
        memcpy(at, &bits, width);
    }
}

/* Does that for the field at the start of `bytes`, and takes it off. */
FTMR_HOT void ftmr_unify_field(ftmr_str *bytes, size_t size, int kind)
{
    ftmr_str field = kind == FTMR_STRING ? ftmr_unpack_bytes(bytes)
                                         : ftmr_take(bytes, ftmr_min(size, bytes->size));
    ftmr_unify_reals((char *)field.data, field.size, kind);
}

/* ---- What every type gets */

#define FTMR_ENCODE_HEAD(type) \
    FTMR_HOT ftmr_str ftmr_encode_##type(const type *item_, char *room_, ftmr_encoder *encoder_)

/* How a stage finds the functions of its parameters' type. It is one name, so that a type without
 * them gives one error, and that name says what is wrong. */
typedef struct {
    void (*encode)(void), (*decode)(void);
} ftmr_codec;

#define FTMR_CODEC_OF(type) ftmr_needs_FTMR_STRUCT_or_the_like_for_##type

#define FTMR_AS_PARAMETER(type)                                                       \
    FTMR_HOT type ftmr_decode_##type(ftmr_str bytes);                                 \
    FTMR_INLINE ftmr_str ftmr_encode_parameter_##type(const type *item_, char *room_, \
                                                      ftmr_encoder *encoder_)         \
    {                                                                                 \
        return ftmr_encode_##type(item_, room_, encoder_);                            \
    }                                                                                 \
    FTMR_INLINE type ftmr_decode_parameter_##type(ftmr_str bytes_)                    \
    {                                                                                 \
        return ftmr_decode_##type(bytes_);                                            \
    }                                                                                 \
    __attribute__((unused)) static const ftmr_codec FTMR_CODEC_OF(type) = {           \
        (void (*)(void))ftmr_encode_parameter_##type,                                 \
        (void (*)(void))ftmr_decode_parameter_##type};

/* `has_reals` says whether `unify` has anything to do to `bytes_`. */
#define FTMR_AS_KEY(type, has_reals, unify)                                    \
    enum { ftmr_has_reals_##type = (has_reals) };                              \
    FTMR_AS_PARAMETER(type)                                                    \
    FTMR_INLINE void ftmr_unifier_of_##type(char *key_, size_t size_)          \
    {                                                                          \
        ftmr_str bytes_ = ftmr_str_of(key_, size_);                            \
        unify(void) bytes_;                                                    \
    }                                                                          \
    FTMR_HOT ftmr_str ftmr_key_bytes_of_##type(const type *item_, char *room_, \
                                               ftmr_encoder *encoder_)         \
    {                                                                          \
        ftmr_str bytes_ = ftmr_encode_##type(item_, room_, encoder_);          \
        if (!(has_reals))                                                      \
            return bytes_;                                                     \
        if (ftmr_size_of_##type < 0)                                           \
            room_ = ftmr_in_encoder(encoder_, bytes_);                         \
        ftmr_unifier_of_##type(room_, bytes_.size);                            \
        return ftmr_str_of(room_, bytes_.size);                                \
    }

/* Where `bytes` can be changed: they are copied if they are still the user's. */
FTMR_INLINE char *ftmr_in_encoder(ftmr_encoder *encoder, ftmr_str bytes)
{
    if (bytes.data != encoder->bytes.at) {
        encoder->bytes.count = 0;
        ftmr_bytes_add(encoder->status, &encoder->bytes, bytes.data, bytes.size);
    }
    return encoder->bytes.at;
}

/* For a type that is ordered as the bytes that encode it. */
#define FTMR_BYTEWISE(type, size, layout)                                                     \
    enum { ftmr_size_of_##type = (size), ftmr_bytewise_##type = 1 };                          \
    FTMR_FN uint64_t ftmr_layout_of_##type(void) { return ftmr_fingerprint_text(0, layout); } \
    FTMR_INLINE uint64_t ftmr_prefix_of_##type(ftmr_str bytes_)                               \
    {                                                                                         \
        return ftmr_prefix_of_bytes(bytes_);                                                  \
    }                                                                                         \
    FTMR_INLINE int ftmr_order_of_##type(ftmr_str a_, ftmr_str b_)                            \
    {                                                                                         \
        return ftmr_str_compare(a_, b_);                                                      \
    }

/* `access` is what follows an object to name one field, such as `.x`, or nothing. */
#define FTMR_KIND_AT(type, access) FTMR_KIND(((type *)0)[0] access)
#define FTMR_SIZE_AT(type, access) sizeof(((type *)0)[0] access)
#define FTMR_FIELD_OF(type, object, access) \
    &(object)access, FTMR_SIZE_AT(type, access), FTMR_KIND_AT(type, access)
#define FTMR_DO_CHECK(type, access)                                                              \
    FTMR_STATIC_ASSERT(FTMR_KIND_AT(type, access) != 0,                                          \
                       "ftmr needs " #type #access " to be a number, an array of numbers or an " \
                       "ftmr_str; name the fields of an inner struct one by one, as in inner.x");
#define FTMR_DO_VARY(type, access) || FTMR_KIND_AT(type, access) == FTMR_STRING
#define FTMR_DO_REAL(type, access) || FTMR_KIND_AT(type, access) / 16 == FTMR_REAL / 16
#define FTMR_DO_UNIFY(type, access) \
    ftmr_unify_field(&bytes_, FTMR_SIZE_AT(type, access), FTMR_KIND_AT(type, access));
#define FTMR_DO_SIZE(type, access) +FTMR_SIZE_AT(type, access)
#define FTMR_DO_ROOM(type, access) +ftmr_field_room(FTMR_FIELD_OF(type, *item_, access))
#define FTMR_DO_WRITE(type, access) \
    at_ = ftmr_write_field(at_, FTMR_FIELD_OF(type, *item_, access));
#define FTMR_DO_READ(type, access) \
    ftmr_read_field(&bytes_, FTMR_FIELD_OF(type, item_, access), ftmr_size_of_##type < 0);
#define FTMR_DO_LAYOUT(type, access) \
    , FTMR_SIZE_AT(type, access), (uint64_t)FTMR_KIND_AT(type, access)
#define FTMR_DO_PREFIX(type, access) ftmr_field_prefix(&(item_)access, FTMR_KIND_AT(type, access)),
#define FTMR_DO_COMPARE(type, access) \
    order_ = order_ ? order_          \
                    : ftmr_compare_field(&(first_)access, FTMR_FIELD_OF(type, second_, access));

#define FTMR_FIELDS(type, ...)                                                          \
    FTMR_MAP(FTMR_DO_CHECK, type, __VA_ARGS__)                                          \
    enum {                                                                              \
        ftmr_size_of_##type = (0 FTMR_MAP(FTMR_DO_VARY, type, __VA_ARGS__))             \
                                  ? -1                                                  \
                                  : (int)(0 FTMR_MAP(FTMR_DO_SIZE, type, __VA_ARGS__)), \
        ftmr_bytewise_##type = 0                                                        \
    };                                                                                  \
    FTMR_ENCODE_HEAD(type)                                                              \
    {                                                                                   \
        if (ftmr_size_of_##type < 0)                                                    \
            room_ = FTMR_LIST_RESERVE(encoder_->status, encoder_->bytes,                \
                                      0 FTMR_MAP(FTMR_DO_ROOM, type, __VA_ARGS__));     \
        char *at_ = room_;                                                              \
        FTMR_MAP(FTMR_DO_WRITE, type, __VA_ARGS__)                                      \
        return ftmr_str_of(room_, (size_t)(at_ - room_));                               \
    }                                                                                   \
    FTMR_AS_KEY(type, 0 FTMR_MAP(FTMR_DO_REAL, type, __VA_ARGS__),                      \
                FTMR_MAP(FTMR_DO_UNIFY, type, __VA_ARGS__))                             \
    FTMR_HOT type ftmr_decode_##type(ftmr_str bytes_)                                   \
    {                                                                                   \
        type item_ = FTMR_ZERO;                                                         \
        FTMR_MAP(FTMR_DO_READ, type, __VA_ARGS__)                                       \
        return item_;                                                                   \
    }                                                                                   \
    FTMR_FN uint64_t ftmr_layout_of_##type(void)                                        \
    {                                                                                   \
        const uint64_t fields_[] = {0 FTMR_MAP(FTMR_DO_LAYOUT, type, __VA_ARGS__)};     \
        return ftmr_fingerprint(0, fields_, sizeof fields_);                            \
    }                                                                                   \
    FTMR_INLINE uint64_t ftmr_prefix_of_##type(ftmr_str bytes_)                         \
    {                                                                                   \
        type item_ = ftmr_decode_##type(bytes_);                                        \
        const uint64_t prefixes_[] = {FTMR_MAP(FTMR_DO_PREFIX, type, __VA_ARGS__)};     \
        return prefixes_[0];                                                            \
    }                                                                                   \
    FTMR_INLINE int ftmr_order_of_##type(ftmr_str a_, ftmr_str b_)                      \
    {                                                                                   \
        type first_ = ftmr_decode_##type(a_), second_ = ftmr_decode_##type(b_);         \
        int order_ = 0;                                                                 \
        FTMR_MAP(FTMR_DO_COMPARE, type, __VA_ARGS__)                                    \
        return order_;                                                                  \
    }                                                                                   \
    FTMR_END_OF_GENERATOR

/* ---- Generators */

/* A typedef of a number. */
#define FTMR_NUMBER(type) FTMR_FIELDS(type, )

/* A struct, by up to 16 of its fields. It is ordered by them in turn; others come back as zero. */
#define FTMR_DO_DOT(type, field) , .field
#define FTMR_STRUCT_PART(type, ...) \
    FTMR_APPLY(FTMR_FIELDS, type FTMR_MAP(FTMR_DO_DOT, type, __VA_ARGS__))

/* The same, by all of its fields. One that is forgotten, or named twice, is a compile error. */
#define FTMR_DO_BYTES(type, field) +FTMR_SIZE_AT(type, .field)
#define FTMR_DO_SCALARS(type, field) \
    +FTMR_SIZE_AT(type, .field) /    \
        (FTMR_KIND_AT(type, .field) % 16 ? FTMR_KIND_AT(type, .field) % 16 : 8)
#define FTMR_DO_CASE(type, field) case offsetof(type, field):
#define FTMR_STRUCT(type, ...)                                                                     \
    enum {                                                                                         \
        ftmr_scalars_in_##type = (int)(0 FTMR_MAP(FTMR_DO_SCALARS, type, __VA_ARGS__)),            \
        ftmr_has_gaps_##type = sizeof(type) != 0 FTMR_MAP(FTMR_DO_BYTES, type, __VA_ARGS__)        \
    };                                                                                             \
    FTMR_ASSERT_SCALARS(type, ftmr_has_gaps_##type &&FTMR_CAN_COUNT(type, ftmr_scalars_in_##type), \
                        ftmr_scalars_in_##type,                                                    \
                        "ftmr needs every field of " #type                                         \
                        "; to store only some, use FTMR_STRUCT_PART")                              \
    FTMR_STATIC_ASSERT(!ftmr_has_gaps_##type || FTMR_CAN_COUNT(type, ftmr_scalars_in_##type),      \
                       "ftmr cannot tell whether every field of " #type " is named, since it has " \
                       "padding, and a constructor or over 16383 numbers; use FTMR_STRUCT_PART");  \
    FTMR_INLINE void ftmr_no_field_twice_in_##type(size_t offset_)                                 \
    {                                                                                              \
        switch (offset_) {                                                                         \
            FTMR_MAP(FTMR_DO_CASE, type, __VA_ARGS__) break;                                       \
        default:                                                                                   \
            return;                                                                                \
        }                                                                                          \
    }                                                                                              \
    FTMR_STRUCT_PART(type, __VA_ARGS__)

FTMR_INLINE void ftmr_encode_bytes(ftmr_encoder *encoder, const void *data, size_t size)
{
    ftmr_bytes_add(encoder->status, &encoder->bytes, data, size);
}

/* Any type, by functions of the user's: void encode(ftmr_encoder *, type), type decode(ftmr_str).
 */
#define FTMR_SERIALISED(type, encode, decode)                                \
    FTMR_EXPECT(ftmr_encoder_of_##type, void, encode, ftmr_encoder *, type); \
    FTMR_EXPECT(ftmr_decoder_of_##type, type, decode, ftmr_str);             \
    FTMR_BYTEWISE(type, -1, #type)                                           \
    FTMR_ENCODE_HEAD(type)                                                   \
    {                                                                        \
        (void)room_;                                                         \
        encoder_->bytes.count = 0;                                           \
        FTMR_CHECKED(ftmr_encoder_of_##type, encode)(encoder_, *item_);      \
        return ftmr_view(&encoder_->bytes);                                  \
    }                                                                        \
    FTMR_AS_KEY(type, false, )                                               \
    FTMR_HOT type ftmr_decode_##type(ftmr_str bytes_)                        \
    {                                                                        \
        return FTMR_CHECKED(ftmr_decoder_of_##type, decode)(bytes_);         \
    }                                                                        \
    FTMR_END_OF_GENERATOR

/* Declares `name` as any number of numbers. Stored ones are not aligned, hence name_at. */
#define FTMR_ARRAY(name, element)                                                              \
    typedef struct {                                                                           \
        const void *data;                                                                      \
        size_t count;                                                                          \
    } name;                                                                                    \
    FTMR_DO_CHECK(element, )                                                                   \
    FTMR_HOT name name##_of(const element *data_, size_t count_)                               \
    {                                                                                          \
        name array_ = {data_, count_};                                                         \
        return array_;                                                                         \
    }                                                                                          \
    FTMR_HOT element name##_at(name array_, size_t index_)                                     \
    {                                                                                          \
        element number_;                                                                       \
        memcpy(&number_, (const char *)array_.data + index_ * sizeof number_, sizeof number_); \
        return number_;                                                                        \
    }                                                                                          \
    FTMR_BYTEWISE(name, -1, "array of " #element)                                              \
    FTMR_ENCODE_HEAD(name)                                                                     \
    {                                                                                          \
        (void)room_, (void)encoder_;                                                           \
        return ftmr_str_of(item_->data, item_->count * sizeof(element));                       \
    }                                                                                          \
    FTMR_AS_KEY(name, 0 FTMR_DO_REAL(element, ),                                               \
                ftmr_unify_field(&bytes_, size_, FTMR_KIND_AT(element, ));)                    \
    FTMR_HOT name ftmr_decode_##name(ftmr_str bytes_)                                          \
    {                                                                                          \
        name array_ = {bytes_.data, bytes_.size / sizeof(element)};                            \
        return array_;                                                                         \
    }                                                                                          \
    FTMR_END_OF_GENERATOR

/* ---- Types that are ready to use */

FTMR_BYTEWISE(ftmr_str, -1, "string")
FTMR_ENCODE_HEAD(ftmr_str)
{
    (void)room_, (void)encoder_;
    return *item_;
}
FTMR_AS_KEY(ftmr_str, false, )
FTMR_HOT ftmr_str ftmr_decode_ftmr_str(ftmr_str bytes) { return bytes; }

/* For records that are only a key. It takes no room. */
typedef struct {
    char unused;
} ftmr_none;
static const ftmr_none FTMR_NONE = {0};

FTMR_BYTEWISE(ftmr_none, 0, "none")
FTMR_ENCODE_HEAD(ftmr_none)
{
    (void)item_, (void)encoder_;
    return ftmr_str_of(room_, 0);
}
FTMR_AS_KEY(ftmr_none, false, )
FTMR_HOT ftmr_none ftmr_decode_ftmr_none(ftmr_str bytes)
{
    (void)bytes;
    return FTMR_NONE;
}

FTMR_NUMBER(int8_t);
FTMR_NUMBER(int16_t);
FTMR_NUMBER(int32_t);
FTMR_NUMBER(int64_t);
FTMR_NUMBER(uint8_t);
FTMR_NUMBER(uint16_t);
FTMR_NUMBER(uint32_t);
FTMR_NUMBER(uint64_t);
FTMR_NUMBER(bool);
FTMR_NUMBER(char);
FTMR_NUMBER(int);
FTMR_NUMBER(unsigned);
FTMR_NUMBER(long);
FTMR_NUMBER(size_t);
FTMR_NUMBER(float);
FTMR_NUMBER(double);

#endif
