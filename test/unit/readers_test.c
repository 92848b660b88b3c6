/* Every reader, at every split size, on files as people save them and on broken ones. */
#include "unit.h"

#include "transcript.h"

/* `wanted` is the transcript, or with `fails` part of the error. */
static void check(reader_kind kind, ftmr_str input, const char *wanted, bool fails)
{
    ftmr_bytes found = {0};
    for (size_t split = 1; split <= input.size + 1; split += 1 + split / 40) {
        ftmr_job *job = ftmr_test_open(&(ftmr_options){.split_bytes = split, .partitions = 1});
        bool good = transcribe(job, kind, ftmr_literal(input), &found);
        ftmr_close(job);
        if (good == fails || (fails ? !strstr(found.at, wanted) : strcmp(found.at, wanted) != 0))
            fail_msg("at split size %zu, \"%s\" gave \"%s\", not \"%s\"", split,
                     ftmr_excerpt_of(input).text, found.at, wanted);
    }
    free(found.at);
}

#define GIVES(kind, input, wanted) check(kind, FTMR_LITERAL(input), wanted, false)
#define FAILS(kind, input, wanted) check(kind, FTMR_LITERAL(input), wanted, true)
#define BOM "\xef\xbb\xbf"

TEST(lines)
{
    GIVES(LINES, "", "");
    GIVES(LINES, "a\r\nb\r\nc\r\n", "a|b|c|");
    GIVES(LINES, "\n\nlast has no end", "||last has no end|");
    GIVES(LINES, BOM "one\n\xff\xfe two\n", "one|\xff\xfe two|");
    GIVES(LINES, BOM, "");
    GIVES(RAW_LINES, BOM "one\r\ntwo", BOM "one\r|two|");
}

TEST(other_encodings_are_refused_by_name)
{
    FAILS(LINES, "\xff\xfeh\0i\0", "UTF-16");
    FAILS(EDGES, "\xfe\xff\0001\0 \0002", "UTF-16");
    FAILS(LINES, "h\0e\0l\0l\0o\0\n\0", "UTF-16");
    FAILS(LINES, "\xff\xfe\0\0h\0\0\0", "UTF-32");
    FAILS(RAW_LINES, "BZh91AY&SY....", "bzip2");
    FAILS(LINES,
          "\xfd"
          "7zXZ\0...",
          "xz");
    FAILS(SEQUENCES, "\x28\xb5\x2f\xfd....", "zstd");
    FAILS(COLUMNS, "PK\3\4....", "zip");
    GIVES(LINES, "BZh is a word\n", "BZh is a word|");
}

TEST(edges_as_they_are_published)
{
    const char *wanted = "1>2|30>4|";
    GIVES(EDGES, "1 2\n30 4", wanted);
    GIVES(EDGES, BOM "# comment\r\n% too\r\n\r\n1\t2\r\n  \r\n# 7 8\r\n30\t4\r\n", wanted);
    GIVES(EDGES, "1 2\r30 4\r", wanted);
    GIVES(EDGES, "  1   2  0.5 # note, with a comma\n30\t4\t1,5\n", wanted);
    GIVES(EDGES, "a,b\n1,2\n,\n30, 4,extra\n", wanted);
    GIVES(EDGES, "sep=;\n\"from node\";\"to node\";weight\n\"1\";\"2\";0,5\n;;\n30;4;1,5\n",
          wanted);
    GIVES(EDGES, ",source,target\n0,1,2\n1,30,4\n", wanted);
    GIVES(EDGES, "\"\",\"x\",\"y\"\n\"1\",1,2\n\"2\",30,4\n", wanted);
    GIVES(EDGES, ",0,1\n0,1,2\n1,30,4\n", wanted);
    GIVES(EDGES, "\tu\tv\n0\t1\t2\n1\t30\t4\n", wanted);
    GIVES(EDGES, "Id,Target,Source\n9,2,1\n8,4,30\n", wanted);
    GIVES(EDGES, "1.0,2.0\n030,4\n", wanted);
    GIVES(EDGES,
          "18446744073709551615 0\n12345678 1234567\n1 2\n3 4\n5 6\n7 8\n9 10\n11 12\n13 14\n15 "
          "16\n17 18\n",
          "18446744073709551615>0|12345678>1234567|1>2|3>4|5>6|7>8|9>10|11>12|13>14|15>16|17>18|");
    GIVES(EDGES,
          "%%MatrixMarket matrix coordinate real symmetric\n% c\n30 30 2\n1 2 .5\n30 4 1e3\n",
          "1=2|30=4|");
    GIVES(EDGES, "%%MatrixMarket matrix coordinate pattern general\n30 30 2\n1 2\n30 4\n", wanted);
    GIVES(EDGES, "source,target\n", "");
}

TEST(edges_that_are_not)
{
    FAILS(EDGES, "1 2\n3 -4\n", ":2 (byte 4): vertex id \"-4\" is negative: \"3 -4\"");
    FAILS(EDGES, "1 2\n3 x\n", "\"x\" is not a number");
    FAILS(EDGES, "1 2\n18446744073709551616 1\n", "too large");
    FAILS(EDGES, "1 2\n3\n", "needs two vertex ids");
    FAILS(EDGES, "1,2\n3,,4\n", "needs two vertex ids");
    FAILS(EDGES, "1 2\n1e5 2\n", "not a whole number");
    FAILS(EDGES, "1;2\n1,234;5\n", "not a whole number");
    FAILS(EDGES, "1,2\n\"3,4\n", "quotation marks");
    FAILS(EDGES, "1 x\n3 4\n", ":1 ");
    FAILS(EDGES, "x 1\n3 4\n", ":1 ");
    FAILS(EDGES, "-1 -2\n3 4\n", ":1 ");
    FAILS(EDGES, "NaN,NaN\n3,4\n", ":1 ");
    FAILS(EDGES, "1 2\r3 4\r5 x\r7 8\r", ":3 (byte 8)");
    FAILS(EDGES, "1,2\n#N/A,3\n", ":2 (byte 4): vertex id \"#N/A\"");
    FAILS(EDGES, "a,b\n#REF!,3\n", ":2 ");
    FAILS(EDGES, ",5\n3,4\n", ":1 ");
    FAILS(EDGES, "a b\n1 2\nc d\n", ":3 ");
    FAILS(EDGES, "\"from\" \"to\"\n\"1\" 5 6\n", "one more column than the header");
    FAILS(EDGES, "%%MatrixMarket matrix array real general\n2 2\n1\n", "coordinate");
    FAILS(EDGES, "%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n0 1\n",
          "outside the 3 x 3");
    FAILS(EDGES, "%%MatrixMarket matrix coordinate pattern general\n3 3 3\n1 2\n2 1\n",
          "1 records fewer");
}

TEST(fasta_and_fastq)
{
    GIVES(SEQUENCES, ">a first\nAC\nGT\n\n>b\n>c\r\nAC GT\r\n;note\r\nacgtacgtacgtn*",
          "a:ACGT:|b::|c:ACGTacgtacgtacgtn*:|");
    GIVES(SEQUENCES, BOM "; old comment\n\n>a >b\nAC\n", "a:AC:|");
    GIVES(SEQUENCES, "@a\nAC\n+\n@@\n@b x\r\nGT\r\n+b\r\n+@\r\n\n@c\n\n+\n\n@d\nA\n+\n@",
          "a:AC:@@|b:GT:+@|c::|d:A:@|");
    FAILS(SEQUENCES, "ACGT\n", "starts with >");
    FAILS(SEQUENCES, ">a\nAC\n>b\nA1C\n", ":4 (byte 9): a sequence cannot hold \"1\"");
    FAILS(SEQUENCES, "@a\nAC\n+\nII\n@b\nAC\n+\nI\n", "the quality has 1 characters");
    FAILS(SEQUENCES, "@a\nAC\n+\nII\nb\nAC\n+\nII\n@c\nAC\n+\nII\n", "starts with @");
    FAILS(SEQUENCES, "@a\nAC\n+\nII\n@b\nAC\nGT\n+\nIIII\n", "cannot be wrapped");
    FAILS(SEQUENCES, "@a\nAC\n+\nII\n@b\nAC\n", "ends in the middle");
    FAILS(SEQUENCES, ">a\rAC\r>b\rAC\r", "carriage return");
}

TEST(columns)
{
    const char *wanted = "Oslo:7|La Paz:8|";
    GIVES(COLUMNS, "city,people\nOslo,7\nLa Paz,8\n", wanted);
    GIVES(COLUMNS,
          BOM "Title\r\n\r\n# note\r\nPeople;x;City\r\n7;1,5;Oslo\r\n;;\r\n# note\r\n\"8\";; \"La "
              "Paz\" \r\n",
          wanted);
    GIVES(COLUMNS, "#city\tpeople\nOslo\t7\t\nLa Paz\t8", wanted);
    GIVES(COLUMNS, ",city,people\n0,Oslo,7\n1,La Paz,8\n", wanted);
    GIVES(COLUMNS, "city   people\nOslo   7\n\"La Paz\" 8\n", wanted);
    GIVES(COLUMNS, "city,people\n\"a, \"\"b\"\"\",\n#1,2\n", "a, \"b\":|#1:2|");
    FAILS(COLUMNS, "town,people\nOslo,7\n", "names all of the columns city,people");
    FAILS(COLUMNS, "city,people,city\n", "more than one column");
    FAILS(COLUMNS, "city,people\nOslo,7\nLa Paz,8,000\n", ":3 (byte 19): the row has 3 columns");
    FAILS(COLUMNS, "city,people\nOslo\n", "the row has 1 columns");
    FAILS(COLUMNS, "people,city\n7,\"Os\nlo\n", "quotation marks");
}

TEST(binary)
{
    GIVES(FIXED, "abc\xff\xfe\ndefghi", "abc|\xff\xfe\n|def|ghi|");
    FAILS(FIXED, "abcdefgh", "byte 6: the file ends in the middle of a record");
    GIVES(FILES, "one\ntwo\n", "one\ntwo\n|");
    GIVES(FILES, "", "|");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lines),
                                       cmocka_unit_test(other_encodings_are_refused_by_name),
                                       cmocka_unit_test(edges_as_they_are_published),
                                       cmocka_unit_test(edges_that_are_not),
                                       cmocka_unit_test(fasta_and_fastq),
                                       cmocka_unit_test(columns),
                                       cmocka_unit_test(binary)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
