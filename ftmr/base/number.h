/* Decimal numbers, read and written a word at a time, whatever the locale. */
#ifndef FTMR_BASE_NUMBER_H
#define FTMR_BASE_NUMBER_H

#include "str.h"

/* Room that the formatters below may write to. */
enum { FTMR_NUMBER_BYTES = 40 };

#define FTMR_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* How many bytes at the start of `word` are digits. */
FTMR_HOT unsigned ftmr_count_digits(uint64_t word)
{
    uint64_t values = word ^ FTMR_EACH_BYTE('0');
    uint64_t others = ((values + FTMR_EACH_BYTE(0x76)) | values) & FTMR_EACH_BYTE(0x80);
    return others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
}

/* The value of the first 1 to 8 digits of `word`. */
FTMR_HOT uint64_t ftmr_value_of_digits(uint64_t word, unsigned count)
{
    word = (word << (64 - 8 * count)) & FTMR_EACH_BYTE(0x0f);
    word = (word * (10 * 256 + 1) >> 8) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * (100 * 65536 + 1) >> 16) & UINT64_C(0x0000ffff0000ffff);
    return word * ((UINT64_C(10000) << 32) + 1) >> 32;
}

/* Takes the digits at the start of `text`. False, taking nothing, if there are none or if they
 * overflow. */
FTMR_HOT bool ftmr_take_u64(ftmr_str *text, uint64_t *number)
{
    static const uint32_t scale[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    ftmr_str rest = *text;
    uint64_t value = 0;
    unsigned count;
    do {
        uint64_t word = rest.size >= 8 ? ftmr_load_u64(rest.data) : ftmr_first_words(rest).low;
        count = ftmr_count_digits(word);
        if (!count)
            break;
        if (__builtin_mul_overflow(value, (uint64_t)scale[count], &value) ||
            __builtin_add_overflow(value, ftmr_value_of_digits(word, count), &value))
            return false;
        ftmr_take(&rest, count);
    } while (count == 8);
    if (rest.size == text->size)
        return false;
    *text = rest;
    *number = value;
    return true;
}

/* False unless all of `text` is one unsigned number. */
FTMR_HOT bool ftmr_parse_u64(ftmr_str text, uint64_t *number)
{
    return ftmr_take_u64(&text, number) && !text.size;
}

/* Puts this thread in the C locale, whatever the host has set, and returns the one to go back to.
 */
FTMR_FN locale_t ftmr_enter_c_locale(void) { return uselocale(newlocale(0, "C", NULL)); }
FTMR_FN void ftmr_leave_c_locale(locale_t hosts) { freelocale(uselocale(hosts)); }

FTMR_OUTLINE bool ftmr_parse_rare_double(ftmr_str text, double *number)
{
    char copy[128], *end;
    if (!text.size || text.size >= sizeof copy)
        return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = 0;
    if (strspn(copy, "0123456789+-.eE") < text.size)
        return false;
    locale_t hosts = ftmr_enter_c_locale();
    *number = strtod(copy, &end);
    ftmr_leave_c_locale(hosts);
    return end == copy + text.size && *number >= -DBL_MAX && *number <= DBL_MAX;
}

/* False unless all of `text` is one finite number, with a point as its decimal mark. */
FTMR_HOT bool ftmr_parse_double(ftmr_str text, double *number)
{
    static const double tens[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    ftmr_str rest = text;
    uint64_t whole = 0, fraction = 0;
    size_t places = 0;
    bool negative = rest.size && *rest.data == '-';
    ftmr_take(&rest, negative);
    /* Up to 15 digits are exact, and so is the power of ten; one division then rounds rightly. */
    bool plain = rest.size <= 15 && ftmr_take_u64(&rest, &whole);
    if (plain && rest.size) {
        places = rest.size - 1;
        plain = *ftmr_take(&rest, 1).data == '.' && ftmr_parse_u64(rest, &fraction);
    }
    if (FTMR_UNLIKELY(!plain))
        return ftmr_parse_rare_double(text, number);
    double digits = (double)(int64_t)whole * tens[places] + (double)(int64_t)fraction;
    *number = digits / tens[places] * (1 - 2 * (double)negative);
    return true;
}

/* The eight digits of a number below 10^8, one in each byte, in the order of writing. */
FTMR_HOT uint64_t ftmr_spread_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return tens | (twos - tens * 10) << 8;
}

FTMR_HOT char *ftmr_format_8_digits(char *at, uint64_t number)
{
    ftmr_store_u64(at, ftmr_spread_digits(number) | FTMR_EACH_BYTE('0'));
    return at + 8;
}

FTMR_HOT char *ftmr_format_up_to_8_digits(char *at, uint64_t number)
{
    uint64_t digits = ftmr_spread_digits(number);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    ftmr_store_u64(at, (digits | FTMR_EACH_BYTE('0')) >> 8 * zeros);
    return at + 8 - zeros;
}

/* Returns the end of what it wrote. */
FTMR_HOT char *ftmr_format_u64(char *at, uint64_t number)
{
    const uint64_t eight = 100000000;
    if (number < eight)
        return ftmr_format_up_to_8_digits(at, number);
    if (number < eight * eight)
        at = ftmr_format_up_to_8_digits(at, number / eight);
    else
        at = ftmr_format_8_digits(ftmr_format_up_to_8_digits(at, number / eight / eight),
                                  number / eight % eight);
    return ftmr_format_8_digits(at, number % eight);
}

/* Rounds a positive number times 10^power, for a power from 0 to 27, exactly. */
FTMR_INLINE uint64_t ftmr_scale_exactly(uint64_t double_bits, int power)
{
    uint64_t fives = 1;
    for (uint64_t left = (uint64_t)power, square = 5; left; left /= 2, square *= square)
        fives *= left % 2 ? square : 1;
    uint64_t hidden_bit = UINT64_C(1) << 52;
    ftmr_u128 scaled = (ftmr_u128)(double_bits % hidden_bit + hidden_bit) * fives;
    int shift = 1075 - (int)(double_bits >> 52) - power;
    if (shift <= 0)
        return (uint64_t)(scaled << -shift);
    ftmr_u128 below_half = ((ftmr_u128)1 << (shift - 1)) - 1;
    return (uint64_t)((scaled + below_half + (scaled >> shift & 1)) >> shift);
}

FTMR_FN char *ftmr_format_rare_double(char *at, double number)
{
    locale_t hosts = ftmr_enter_c_locale();
    at += snprintf(at, FTMR_NUMBER_BYTES, "%.17g", number);
    ftmr_leave_c_locale(hosts);
    return at;
}

/* As printf's "%.17g", which reads back as the same number. */
FTMR_INLINE char *ftmr_format_double(char *at, double number)
{
    double magnitude = number < 0 ? -number : number;
    if (!(magnitude >= 1e-10 && magnitude < 1e16))
        return ftmr_format_rare_double(at, number);
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    int exponent = ((int)(bits >> 52) - 1023) * 1233 >> 12; /* Right, or one too low. */
    uint64_t scaled = ftmr_scale_exactly(bits, 16 - exponent);
    if (scaled >= UINT64_C(100000000000000000))
        scaled = ftmr_scale_exactly(bits, 16 - ++exponent);

    char digits[FTMR_NUMBER_BYTES] = "0000";
    ftmr_format_u64(digits + 4, scaled);
    size_t zeros = exponent < 0 && exponent >= -4 ? (size_t)-exponent : 0;
    size_t whole = exponent > 0 ? (size_t)exponent + 1 : 1;
    if (number < 0)
        *at++ = '-';
    memcpy(at, digits + 4 - zeros, 16);
    at[whole] = '.';
    memcpy(at + whole + 1, digits + 4 - zeros + whole, 17 + zeros - whole);
    for (at += 18 + zeros; at[-1] == '0';)
        at--;
    at -= at[-1] == '.';
    if (exponent < -4) {
        const char suffix[] = {'e', '-', (char)('0' - exponent / 10), (char)('0' - exponent % 10)};
        at = (char *)memcpy(at, suffix, sizeof suffix) + sizeof suffix;
    }
    return at;
}

#endif
