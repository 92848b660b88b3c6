/* Hashes that place keys, and digests that guard data. Both are part of the stored formats and of
 * the order of output, so their values are fixed by tests. Neither resists an adversary. */
#ifndef FTMR_BASE_HASH_H
#define FTMR_BASE_HASH_H

#include "str.h"

/* Fractional bits of the square roots of 2, 3, 5 and 7, made odd. */
#define FTMR_SALT_A UINT64_C(0x6a09e667f3bcc909)
#define FTMR_SALT_B UINT64_C(0xbb67ae8584caa73b)
#define FTMR_SALT_C UINT64_C(0x3c6ef372fe94f82b)
#define FTMR_SALT_D UINT64_C(0xa54ff53a5f1d36f1)

FTMR_HOT uint64_t ftmr_mix(uint64_t a, uint64_t b)
{
    a ^= FTMR_SALT_A;
    b ^= FTMR_SALT_B;
#ifdef FTMR_SSE2 /* gcc passes a 128-bit product through the stack when registers are short. */
    __asm__("mulq %2" : "+a"(a), "=d"(b) : "r"(b) : "cc");
    return a ^ b;
#else
    return a * b ^ (uint64_t)((ftmr_u128)a * b >> 64);
#endif
}

/* Adding the words back keeps each of them counting when the product happens to be zero. */
FTMR_HOT uint64_t ftmr_absorb(uint64_t state, const char *sixteen_bytes)
{
    uint64_t low = ftmr_load_u64(sixteen_bytes), high = ftmr_load_u64(sixteen_bytes + 8) ^ state;
    return ftmr_mix(low, high) + (low ^ high);
}

/* For at least 16 bytes. */
FTMR_INLINE uint64_t ftmr_hash_long(ftmr_str text)
{
    uint64_t state = text.size * FTMR_SALT_C;
    for (size_t at = 0; at + 16 < text.size; at += 16)
        state = ftmr_absorb(state, text.data + at);
    return ftmr_mix(ftmr_absorb(state, text.data + text.size - 16), FTMR_SALT_D);
}

typedef ftmr_words ftmr_digest;

FTMR_FN bool ftmr_digest_equal(ftmr_digest a, ftmr_digest b)
{
    return a.low == b.low && a.high == b.high;
}

/* Extends `digest` by one run of bytes; where runs are cut matters. */
FTMR_OUTLINE ftmr_digest ftmr_digest_add(ftmr_digest digest, const void *data, size_t size)
{
    const char *bytes = (const char *)data;
    uint64_t a = digest.low ^ size, b = digest.high, c = a + FTMR_SALT_C, d = b + FTMR_SALT_D;
    char tail[64] = FTMR_ZERO;
    if (size % 64)
        memcpy(tail, bytes + size / 64 * 64, size % 64);
    for (size_t left = size / 64 + 1; left--; bytes += 64) {
        const char *stripe = left ? bytes : tail;
        __builtin_prefetch(stripe + 1024);
        /* Each lane feeds the next, so that a change soon spreads beyond 64 bits of state. */
        uint64_t next_a = ftmr_absorb(d, stripe) + a, next_b = ftmr_absorb(a, stripe + 16) + b;
        uint64_t next_c = ftmr_absorb(b, stripe + 32) + c;
        d += ftmr_absorb(c, stripe + 48);
        a = next_a, b = next_b, c = next_c;
        if (!left)
            break;
    }
    digest.low = ftmr_mix(a, b) + ftmr_mix(c, d) + a + c;
    digest.high = ftmr_mix(c, a) + ftmr_mix(d, b) + b + d;
    return digest;
}

/* Extends a 64-bit fingerprint. */
FTMR_FN uint64_t ftmr_fingerprint(uint64_t so_far, const void *data, size_t size)
{
    ftmr_digest start = {so_far, 0};
    return ftmr_digest_add(start, data, size).low;
}

FTMR_FN uint64_t ftmr_fingerprint_text(uint64_t so_far, const char *text)
{
    return ftmr_fingerprint(so_far, text, strlen(text));
}

FTMR_FN uint64_t ftmr_fingerprint_number(uint64_t so_far, uint64_t number)
{
    return ftmr_fingerprint(so_far, &number, sizeof number);
}

#endif
