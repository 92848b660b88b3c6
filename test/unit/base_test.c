/* Scanning, numbers, hashes, sorting and the pool, against the C library or a plain loop. This is
 * also built with FTMR_PORTABLE, so both twins meet the same references and fixed values. */
#include "unit.h"

static ftmr_str random_text(char *room, size_t most, const char *alphabet, size_t letters)
{
    size_t size = below(most + 1);
    for (size_t i = 0; i < size; i++)
        room[i] = alphabet[below(letters)];
    return ftmr_str_of(room, size);
}

/* The text ends where an unreadable page starts. */
TEST(words_are_runs_between_ascii_white_space)
{
    char *pages = ftmr_map_pages(8192), room[200];
    assert_int_equal(mprotect(pages + 4096, 4096, PROT_NONE), 0);
    for (int round = 0; round < 20000; round++) {
        const char alphabet[] =
            " \t\n\v\f\r\0\x08\x0e\x85\xa0\x89!"
            "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
        ftmr_str text = random_text(room, sizeof room, alphabet, 1 + below(sizeof alphabet - 1)),
                 word = {0};
        const char *at = text.data =
            memcpy(pages + 4096 - text.size - below(2) * 100, room, text.size);
        for (const char *end = at + text.size;; at += word.size) {
            while (at < end && *at && strchr(" \t\n\v\f\r", *at))
                at++;
            assert_int_equal(ftmr_next_word(&text, &word), at < end);
            if (at == end)
                break;
            size_t size = 0;
            while (at + size < end && !(at[size] && strchr(" \t\n\v\f\r", at[size])))
                size++;
            assert_ptr_equal(word.data, at);
            assert_int_equal(word.size, size);
            ftmr_words first = ftmr_first_words(word), wanted = ftmr_words_exactly(at, size);
            assert_memory_equal(&first, &wanted, sizeof first);
        }
    }
    munmap(pages, 8192);
}

TEST(whole_numbers_match_printf)
{
    for (int round = 0; round < 200000; round++) {
        uint64_t number = round < 3 ? UINT64_MAX - (uint64_t)round : any() >> below(64), parsed = 0;
        char ours[FTMR_NUMBER_BYTES], theirs[FTMR_NUMBER_BYTES];
        *ftmr_format_u64(ours, number) = 0;
        snprintf(theirs, sizeof theirs, "%" PRIu64, number);
        assert_string_equal(ours, theirs);
        assert_true(ftmr_parse_u64(ftmr_cstr(ours), &parsed));
        assert_int_equal(parsed, number);
    }
    const char *bad[] = {
        "", "-1", "1x", "x", "1 ", "18446744073709551616", "99999999999999999999", "1\xb1", "1:"};
    for (uint64_t i = 0, number; i < sizeof bad / sizeof *bad; i++)
        assert_false(ftmr_parse_u64(ftmr_cstr(bad[i]), &number));
}

TEST(doubles_match_printf)
{
    for (int round = 0; round < 300000; round++) {
        uint64_t bits = any();
        double number = pow(10, (double)below(34) - 14);
        char ours[FTMR_NUMBER_BYTES], theirs[FTMR_NUMBER_BYTES];
        if (round % 4 == 0)
            memcpy(&number, &bits, sizeof number);
        else if (round % 4 == 1)
            number = nextafter(number, (double)below(3) * number);
        else
            number *= round % 4 == 2 ? (double)(int64_t)bits / 1e18 : (double)below(1000) / 8;
        *ftmr_format_double(ours, number) = 0;
        snprintf(theirs, sizeof theirs, "%.17g", number);
        assert_string_equal(ours, theirs);
    }
}

TEST(doubles_are_read_as_strtod_reads_them)
{
    for (int round = 0; round < 500000; round++) {
        const char alphabet[] = "0123456789012345678901234567890123456789..--e+x";
        char room[24] = {0}, *end;
        ftmr_str text = random_text(room, 1 + below(20), alphabet, sizeof alphabet - 1);
        double ours = 0, theirs = strtod(room, &end);
        bool valid = text.size && !*end && !strchr(room, 'x') && isfinite(theirs);
        assert_int_equal(ftmr_parse_double(text, &ours), valid);
        if (valid)
            assert_memory_equal(&ours, &theirs, sizeof ours);
    }
}

TEST(a_span_ends_at_either_byte)
{
    for (int round = 0; round < 50000; round++) {
        char room[80] = {0};
        ftmr_str text = random_text(room, 70, "abcdefghijklmnopqrstuvwxyz,;", 28);
        text.size = below(text.size + 1);
        assert_int_equal(ftmr_span_before(text, ',', ';'),
                         ftmr_min(strcspn(room, ",;"), text.size));
    }
}

TEST(signed_numbers_are_put_as_printf_puts_them)
{
    ftmr_status status = {0};
    ftmr_part part = {0};
    for (int round = 0; round < 20000; round++) {
        int64_t number = round ? (int64_t)any() >> below(64) : INT64_MIN;
        if (ftmr_part_open(&part, &status, NULL, ""))
            ftmr_put_i64((ftmr_out){NULL, &part, ftmr_this_thread()}, number, 0);
        assert_string_equal(part.buffer.data, ftmr_path_of("%" PRId64, number).text);
    }
    ftmr_buffer_free(&part.buffer);
}

/* Stored data and the order of output depend on these. */
TEST(hashes_have_their_fixed_values)
{
    const ftmr_shape strings = {.key_size = FTMR_VARIABLE}, numbers = {.key_size = 8};
    const char *text = "The same bytes, or a loud error: whatever fails, and whenever it does.";
    uint64_t number = 42;
    ftmr_digest digest = ftmr_digest_add((ftmr_digest){0, 0}, text, strlen(text));
    assert_int_equal(ftmr_key_of(&numbers, ftmr_str_of(&number, 8)).hash, 0xf088f042bec86f7eU);
    assert_int_equal(ftmr_key_of(&strings, ftmr_cstr("word")).hash, 0xbf0c6300bdb10d92U);
    assert_int_equal(ftmr_key_of(&strings, ftmr_cstr(text)).hash, 0x732f9bc40ef203ceU);
    assert_int_equal(digest.low, 0x4755055a04768136U);
    assert_int_equal(digest.high, 0x3dd1961f6cfb7e7cU);
}

TEST(any_flipped_bit_changes_both_halves_of_a_digest)
{
    char bytes[200] = {0};
    for (size_t size = 1; size <= sizeof bytes; size += 7) {
        ftmr_digest clean = ftmr_digest_add((ftmr_digest){0, 0}, bytes, size);
        for (size_t bit = 0; bit < 8 * size; bit++) {
            bytes[bit / 8] = (char)(1 << bit % 8);
            ftmr_digest flipped = ftmr_digest_add((ftmr_digest){0, 0}, bytes, size);
            assert_true(flipped.low != clean.low && flipped.high != clean.high);
            bytes[bit / 8] = 0;
        }
    }
}

TEST(radix_sort_is_stable)
{
    static ftmr_entry entries[2 * 50000];
    static char places[50000];
    for (int round = 0; round < 200; round++) {
        size_t count = below((size_t)1 << below(17)) % sizeof places;
        uint64_t mask = any() & any() >> below(64) << below(32), sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += (entries[i] = (ftmr_entry){any() & mask, places + i}).order * i;
        ftmr_sort_by_order(entries, entries + count, count);
        for (size_t i = 0; i < count; i++) {
            sum -= entries[i].order * (size_t)(entries[i].item - places);
            assert_true(!i || entries[i - 1].order < entries[i].order ||
                        (entries[i - 1].order == entries[i].order &&
                         entries[i - 1].item < entries[i].item));
        }
        assert_int_equal(sum, 0);
    }
}

TEST(strings_sort_by_their_bytes_whatever_they_share)
{
    static ftmr_entry entries[2 * 3000];
    static char items[3000][440];
    for (int round = 0; round < 150; round++) {
        size_t count = below(3000), shared = below(3) * below(100), longest = 1 + below(200),
               letters = 1 + below(3);
        for (size_t i = 0; i < count; i++) {
            char text[400] = {0};
            ftmr_str item = ftmr_str_of(text, shared + random_text(text + shared, longest,
                                                                   "\0\xff"
                                                                   "a",
                                                                   letters)
                                                           .size);
            ftmr_write_item(items[i], FTMR_VARIABLE, item);
            entries[i] = (ftmr_entry){ftmr_prefix_of_bytes(item), items[i]};
        }
        ftmr_sort_strings(entries, entries + count, count, 0, (unsigned)below(17));
        for (size_t i = 1; i < count; i++) {
            int order = ftmr_compare_strings(NULL, entries[i - 1].item, entries[i].item);
            assert_true(order < 0 || (order == 0 && entries[i - 1].item < entries[i].item));
        }
    }
}

TEST(the_pool_keeps_blocks_apart_and_merges_them_again)
{
    ftmr_status status = {0};
    ftmr_pool pool = {0};
    ftmr_block blocks[200] = {0};
    for (int round = 0; round < 20200; round++) {
        size_t index = round < 20000 ? below(200) : (size_t)round - 20000,
               size = 1 + below((size_t)1 << below(20));
        ftmr_block *block = &blocks[index];
        if (block->data) {
            for (size_t i = 0; i < block->capacity; i += 64)
                assert_int_equal((unsigned char)block->data[i], index);
            ftmr_pool_give(&pool, block);
        } else if (round < 20000) {
            assert_true(ftmr_pool_take(&status, &pool, block, size));
            assert_true(block->capacity >= size);
            ftmr_pool_fit(&status, &pool, block, below(size + 1));
            memset(block->data, (int)index, block->capacity);
        }
    }
    assert_int_equal(pool.used_bytes, 0);
    for (int order = 0; order < FTMR_PAGE_ORDER; order++)
        assert_null(pool.holes[order]);
    ftmr_pool_free(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_are_runs_between_ascii_white_space),
        cmocka_unit_test(whole_numbers_match_printf),
        cmocka_unit_test(doubles_match_printf),
        cmocka_unit_test(doubles_are_read_as_strtod_reads_them),
        cmocka_unit_test(a_span_ends_at_either_byte),
        cmocka_unit_test(signed_numbers_are_put_as_printf_puts_them),
        cmocka_unit_test(hashes_have_their_fixed_values),
        cmocka_unit_test(any_flipped_bit_changes_both_halves_of_a_digest),
        cmocka_unit_test(radix_sort_is_stable),
        cmocka_unit_test(strings_sort_by_their_bytes_whatever_they_share),
        cmocka_unit_test(the_pool_keeps_blocks_apart_and_merges_them_again)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
