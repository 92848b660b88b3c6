/* Runs of bytes, and scanning them 16 at a time. Each vector step has a portable twin, which
 * -DFTMR_PORTABLE selects. */
#ifndef FTMR_BASE_STR_H
#define FTMR_BASE_STR_H

#include "../platform/system.h"

/* Bytes that belong to someone else. There is no final NUL, and there may be NULs inside. */
typedef struct {
    const char *data;
    size_t size;
} ftmr_str;

FTMR_HOT ftmr_str ftmr_str_of(const void *data, size_t size)
{
    ftmr_str text = {(const char *)data, size};
    return text;
}

FTMR_INLINE ftmr_str ftmr_cstr(const char *text) { return ftmr_str_of(text, strlen(text)); }

/* Removes the first `size` bytes of `text`, and returns them. */
FTMR_HOT ftmr_str ftmr_take(ftmr_str *text, size_t size)
{
    ftmr_str taken = ftmr_str_of(text->data, size);
    text->data += size;
    text->size -= size;
    return taken;
}

/* As memcmp, with the shorter first. */
FTMR_HOT int ftmr_str_compare(ftmr_str a, ftmr_str b)
{
    size_t shared = ftmr_min(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

FTMR_HOT bool ftmr_str_equal(ftmr_str a, ftmr_str b)
{
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

FTMR_INLINE bool ftmr_starts_with(ftmr_str text, ftmr_str prefix)
{
    return text.size >= prefix.size && ftmr_str_equal(ftmr_str_of(text.data, prefix.size), prefix);
}

FTMR_HOT uint64_t ftmr_load_u64(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

FTMR_HOT void ftmr_store_u64(char *bytes, uint64_t word) { memcpy(bytes, &word, sizeof word); }

/* ---- Sixteen bytes at once */

#if defined(__SANITIZE_ADDRESS__) || defined(FTMR_PORTABLE) || defined(__clang_analyzer__)
#define FTMR_EXACT_READS 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define FTMR_EXACT_READS 1
#endif
#endif

typedef struct {
    uint64_t low, high;
} ftmr_words;

FTMR_OUTLINE ftmr_words ftmr_words_exactly(const char *data, size_t size)
{
    ftmr_words words = {0, 0};
    if (size)
        memcpy(&words, data, ftmr_min(size, sizeof words));
    return words;
}

/* Whether 16 bytes can be read at the start of `*text`. Reading past its end cannot fault inside
 * the page, and saves a branch on the length, which no processor can predict. */
FTMR_HOT bool ftmr_can_read_16(ftmr_str *text)
{
#ifdef FTMR_EXACT_READS
    return text->size >= 16;
#else
    __asm__("" : "+r"(text->data)); /* Keeps the compiler from reasoning about the object. */
    return FTMR_LIKELY(((uintptr_t)text->data & 4095) <= 4096 - 16) && FTMR_LIKELY(text->size);
#endif
}

/* The first 16 bytes of `text`, with zeros past its end. */
FTMR_HOT ftmr_words ftmr_first_words(ftmr_str text)
{
    static const char masks[33] =
        "\377\377\377\377\377\377\377\377\377\377\377\377\377\377\377\377";
    if (!ftmr_can_read_16(&text))
        return ftmr_words_exactly(text.data, text.size);
    const char *mask = masks + 16 - ftmr_min(text.size, 16);
    ftmr_words words = {ftmr_load_u64(text.data) & ftmr_load_u64(mask),
                        ftmr_load_u64(text.data + 8) & ftmr_load_u64(mask + 8)};
    return words;
}

/* Copies `text`, and may write up to 16 bytes of anything after it. */
FTMR_HOT char *ftmr_copy_loosely(char *to, ftmr_str text)
{
    if (text.size <= 16 && ftmr_can_read_16(&text))
        memcpy(to, text.data, 16);
    else if (text.size - 16 <= 16)
        memcpy(to, text.data, 16), memcpy(to + text.size - 16, text.data + text.size - 16, 16);
    else if (text.size)
        memcpy(to, text.data, text.size);
    return to + text.size;
}

FTMR_HOT bool ftmr_is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

/* Bit i is set where byte i of `text` is ASCII white space or past the end; so is bit 16. */
FTMR_HOT unsigned ftmr_space_bits(ftmr_str text)
{
    size_t size = ftmr_min(text.size, 16);
    unsigned bits = ~0U << size;
#ifdef FTMR_SSE2
    if (ftmr_can_read_16(&text)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)text.data);
        __m128i tab_to_return =
            _mm_cmplt_epi8(_mm_add_epi8(bytes, _mm_set1_epi8(128 - '\t')), _mm_set1_epi8(-128 + 5));
        __m128i blank = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(' '));
        return bits | (unsigned)_mm_movemask_epi8(_mm_or_si128(tab_to_return, blank));
    }
#endif
    for (size_t i = 0; i < size; i++)
        bits |= (unsigned)ftmr_is_space(text.data[i]) << i;
    return bits;
}

/* How many bytes of `text` come before any white space, given its ftmr_space_bits. */
FTMR_HOT size_t ftmr_word_size(ftmr_str text, unsigned spaces)
{
    size_t size = (size_t)__builtin_ctz(spaces);
    for (size_t step = size; FTMR_UNLIKELY(step == 16); size += step)
        step =
            (size_t)__builtin_ctz(ftmr_space_bits(ftmr_str_of(text.data + size, text.size - size)));
    return size;
}

/* Takes the next run of bytes between ASCII white space off `text`. False when there is none. */
FTMR_HOT bool ftmr_next_word(ftmr_str *text, ftmr_str *word)
{
    while (text->size) {
        unsigned spaces = ftmr_space_bits(*text);
        if (spaces & 1) {
            size_t blanks = (size_t)__builtin_ctz(~spaces | 1U << 16);
            ftmr_take(text, ftmr_min(blanks, text->size));
            continue;
        }
        size_t size = ftmr_word_size(*text, spaces);
        *word = ftmr_str_of(text->data, size);
        ftmr_take(text, ftmr_min(size + 1, text->size));
        return true;
    }
    return false;
}

/* How many bytes of `text` come before the first `a`, `b` or `c`. For short ways, where a call to
 * memchr would cost more than the search. */
FTMR_HOT size_t ftmr_span_before_any(ftmr_str text, char a, char b, char c)
{
    size_t size = 0;
#ifdef FTMR_SSE2
    for (ftmr_str rest = text; size < text.size && ftmr_can_read_16(&rest); size += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)rest.data);
        __m128i a_or_b = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(a)),
                                      _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b)));
        unsigned found = (unsigned)_mm_movemask_epi8(
            _mm_or_si128(a_or_b, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c))));
        if (found || rest.size <= 16)
            return ftmr_min(size + (size_t)__builtin_ctz(found | 1U << 16), text.size);
        ftmr_take(&rest, 16);
    }
#endif
    while (size < text.size && text.data[size] != a && text.data[size] != b && text.data[size] != c)
        size++;
    return size;
}

FTMR_HOT size_t ftmr_span_before(ftmr_str text, char a, char b)
{
    return ftmr_span_before_any(text, a, b, b);
}

FTMR_INLINE bool ftmr_is_one_of(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

/* Takes the bytes before `separator` off `text`, and the separator. False if there is none. */
FTMR_HOT bool ftmr_take_until(ftmr_str *text, char separator, ftmr_str *taken)
{
    const char *end = text->size ? (const char *)memchr(text->data, separator, text->size) : NULL;
    if (!end)
        return false;
    *taken = ftmr_take(text, (size_t)(end - text->data));
    ftmr_take(text, 1);
    return true;
}

/* Takes what comes before `separator`, or all that is left. */
FTMR_INLINE ftmr_str ftmr_take_field(ftmr_str *text, char separator)
{
    ftmr_str field;
    return ftmr_take_until(text, separator, &field) ? field : ftmr_take(text, text->size);
}

FTMR_HOT ftmr_str ftmr_trim(ftmr_str text)
{
    while (text.size && ftmr_is_space(text.data[0]))
        ftmr_take(&text, 1);
    while (text.size && ftmr_is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

/* Users' bytes, made safe to show in a message. */
typedef struct {
    char text[256];
} ftmr_excerpt;

FTMR_FN ftmr_excerpt ftmr_excerpt_of(ftmr_str text)
{
    ftmr_excerpt excerpt = FTMR_ZERO;
    size_t shown = ftmr_min(text.size, 60), used = 0;
    for (size_t i = 0; i < shown; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        bool plain = byte == '\t' || (byte >= ' ' && byte <= '~');
        used += (size_t)snprintf(excerpt.text + used, 5, plain ? "%c" : "\\x%02x", byte);
    }
    if (shown < text.size)
        memcpy(excerpt.text + used, "...", 4);
    return excerpt;
}

#endif
