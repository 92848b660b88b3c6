/* Numbers and strings in messages and files. */
#ifndef FTMR_BASE_PACK_H
#define FTMR_BASE_PACK_H

#include "memory.h"
#include "str.h"

enum { FTMR_VARINT_BYTES = 10 };

FTMR_HOT char *ftmr_write_varint(char *at, uint64_t number)
{
    for (; FTMR_UNLIKELY(number >= 128); number >>= 7)
        *at++ = (char)(number | 128);
    *at++ = (char)number;
    return at;
}

/* For bytes that ftmr has written and checked. */
FTMR_HOT uint64_t ftmr_read_varint(const char **at)
{
    uint64_t byte = (unsigned char)*(*at)++, number = byte;
    for (unsigned shift = 7; FTMR_UNLIKELY(byte >= 128); shift += 7) {
        byte = (unsigned char)*(*at)++;
        number += (byte - 1) << shift; /* The 1 cancels the flag of the byte before. */
    }
    return number;
}

FTMR_FN void ftmr_pack_number(ftmr_status *status, ftmr_bytes *bytes, uint64_t number)
{
    char varint[FTMR_VARINT_BYTES];
    ftmr_bytes_add(status, bytes, varint, (size_t)(ftmr_write_varint(varint, number) - varint));
}

FTMR_FN void ftmr_pack_bytes(ftmr_status *status, ftmr_bytes *bytes, const void *data, size_t size)
{
    ftmr_pack_number(status, bytes, size);
    ftmr_bytes_add(status, bytes, data, size);
}

/* Keeps the final NUL, so that the text can be used where it lies. */
FTMR_FN void ftmr_pack_text(ftmr_status *status, ftmr_bytes *bytes, const char *text)
{
    ftmr_pack_bytes(status, bytes, text, strlen(text) + 1);
}

FTMR_INLINE ftmr_str ftmr_view(const ftmr_bytes *bytes)
{
    return ftmr_str_of(bytes->at ? bytes->at : "", bytes->count);
}

/* Room in which to lay out an item whose size varies. */
typedef struct {
    ftmr_status *status;
    ftmr_bytes bytes;
} ftmr_encoder;

/* Unpacking never reads past the end of `packed`: what is missing comes back as zero or empty. */
FTMR_OUTLINE uint64_t ftmr_unpack_number(ftmr_str *packed)
{
    uint64_t number = 0, byte = 128;
    for (unsigned shift = 0; packed->size && byte >= 128 && shift < 64; shift += 7) {
        byte = (unsigned char)*ftmr_take(packed, 1).data;
        number |= (byte & 127) << shift;
    }
    return number;
}

FTMR_INLINE ftmr_str ftmr_unpack_bytes(ftmr_str *packed)
{
    size_t size = ftmr_unpack_number(packed);
    return ftmr_take(packed, ftmr_min(size, packed->size));
}

FTMR_FN const char *ftmr_unpack_text(ftmr_str *packed)
{
    ftmr_str text = ftmr_unpack_bytes(packed);
    return text.size && !text.data[text.size - 1] ? text.data : "";
}

FTMR_FN void ftmr_unpack_into(ftmr_str *packed, void *object, size_t size)
{
    ftmr_str bytes = ftmr_unpack_bytes(packed);
    memset(object, 0, size);
    if (bytes.size)
        memcpy(object, bytes.data, ftmr_min(size, bytes.size));
}

#endif
