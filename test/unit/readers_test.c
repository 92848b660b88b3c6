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
        if (good == fails || (fails ? !strstr(found.at, wanted) : strcmp(found.at, wanted) != 0)) {
            fail_msg("at split size %zu, \"%s\" gave \"%s\", not \"%s\"", split,
                     ftmr_excerpt_of(input).text, found.at, wanted);
        }
    }
    free(found.at);
}

#define GIVES(kind, input, wanted) check(kind, FTMR_LITERAL(input), wanted, false)
#define FAILS(kind, input, wanted) check(kind, FTMR_LITERAL(input), wanted, true)
#define ASKING(columns, check) (asked_columns = (columns), check, asked_columns = NULL)
#define BOM "\xef\xbb\xbf"

TEST(lines)
{
    GIVES(LINES, "", "");
    GIVES(LINES, "a\r\nb\r\nc\r\n", "a|b|c|");
    GIVES(LINES, "\n\nlast has no end", "||last has no end|");
    GIVES(LINES, BOM "one\n\xff\xfe two\n", "one|\xff\xfe two|");
    GIVES(LINES, BOM, "");
    GIVES(LINES, "one\rtwo\r\rthree\r", "one|two||three|");
    GIVES(LINES, "one\rtwo\rthree\r\nfour", "one|two|three|four|");
    GIVES(LINES, "50%\rdone\nnext\n", "50%\rdone|next|");
    GIVES(LINES, BOM "one\n" BOM "two\n", "one|two|");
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
    FAILS(LINES, "\x93NUMPY\1\0v\0{'descr': '<i8'}\n", "NumPy");
    FAILS(RAW_LINES, "PAR1\x15\4\x15", "Parquet");
    FAILS(EDGES, "\x89HDF\r\n\x1a\n", "HDF5");
    char noise[300];
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)(i * 7);
    check(LINES, ftmr_str_of(noise, sizeof noise), "binary data", true);
    GIVES(LINES, "PAR1 is a gene\n", "PAR1 is a gene|");
    GIVES(LINES, "BZh is a word\n", "BZh is a word|");
}

TEST(edges_as_they_are_published)
{
    const char *wanted = "1>2|30>4|";
    GIVES(EDGES, "1 2\n30 4", wanted);
    GIVES(EDGES, BOM "# comment\r\n% too\r\n\r\n1\t2\r\n  \r\n# 7 8\r\n30\t4\r\n", wanted);
    GIVES(EDGES, "1 2\r30 4\r", wanted);
    GIVES(EDGES, "  1   2  0.5 # note, with a comma\n30\t4\t1,5\n", "1>2*0.5|30>4*1.5|");
    GIVES(EDGES, "a,b,note\n1,2,x\n,\n30, 4\n", wanted);
    GIVES(EDGES, "sep=;\n\"from node\";\"to node\";weight\n\"1\";\"2\";0,5\n;;\n30;4;1,5\n",
          "1>2*0.5|30>4*1.5|");
    GIVES(EDGES, "Flights in 2024,\n,\nsrc,dst\n1,2\n" BOM "src,dst\n30,4\n", wanted);
    GIVES(EDGES, ",0,1\n0,1,2\n,0,1\n0,30,4\n", wanted);
    GIVES(EDGES, "id,node1,node2\n0,1,2\n1,30,4\n", wanted);
    GIVES(EDGES, "# time src dst\n1700000000 1 2\n1700000060 30 4\n", wanted);
    GIVES(EDGES, "# columns: time src dst\n# ----\n17 1 2\n18 30 4\n", wanted);
    GIVES(EDGES, "# made from a to b\n# FromNodeId\tToNodeId\n1\t2\n30\t4\n", wanted);
    GIVES(EDGES, "src,dst,note\n1,2,\"two\n7,8,lines\"\n30,4,\n", wanted);
    GIVES(EDGES, "\"from\",\"to\"\n99999,1e+05\n1.5e+07,1.000001000e+06\n",
          "99999>100000|15000000>1000001|");
    GIVES(EDGES, "%MatrixMarket matrix coordinate pattern symmetric\n4 4 2\n2 1\n4 3\n",
          "2=1|4=3|");
    GIVES(EDGES, "% sym unweighted\n% 2 3 3\n1 2\n2 3\n", "1=2|2=3|");
    GIVES(EDGES, "% asym unweighted\n1 2\n30 4\n", wanted);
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
          "1=2*0.5|30=4*1000|");
    GIVES(EDGES, "%%MatrixMarket matrix coordinate pattern general\n30 30 2\n1 2\n30 4\n", wanted);
    GIVES(EDGES, "source,target\n", "");
}

TEST(edges_with_weights_and_columns)
{
    GIVES(EDGES, "weight,target,source\n2.5,2,1\nNA,4,30\n,5,6\n", "1>2*2.5|30>4*nan|6>5*nan|");
    GIVES(EDGES, "u,v,time\n1,2,1700000000\n", "1>2|");
    GIVES(EDGES, "1 2 {'weight': 3}\n30 4 {}\n", "1>2*3|30>4|");
    GIVES(
        EDGES,
        "1 2 0.25\n3 4 7\n5 6 -1e3\n7 8 inf\n9 10 2 \n11 12 3\r\n13 14 4\n15 16 5\n17 18 6\n19 20 "
        "7\n21 22 8\n",
        "1>2*0.25|3>4*7|5>6*-1000|7>8*inf|9>10*2|11>12*3|13>14*4|15>16*5|17>18*6|19>20*7|21>22*8|");
    FAILS(EDGES, "1;2;0,5\n3;4;1,234\n", "weight \"1,234\" is not a plain number");
    FAILS(EDGES, "x,y,z\n0,5,6\n", ":1 (byte 0): the header does not tell");
    ASKING("y,z", GIVES(EDGES, "x,y,z\n0,5,6\n", "5>6|"));
    ASKING("3,2,1", GIVES(EDGES, "x,y,z\n7,5,6\n", "6>5*7|"));
    ASKING("2,3", GIVES(EDGES, "\"from\" \"to\"\n\"1\" 5 6\n", "5>6|"));
    ASKING("1,2", GIVES(EDGES, "% bip\n1 2\n2 1 5 5\n", "1>2|2>1|"));
    ASKING("a,b", FAILS(EDGES, "1 2\n", "names all of the columns a,b"));
    ASKING("a", FAILS(EDGES, "1 2\n", "takes 2 to 3 columns"));
}

TEST(edges_that_are_not)
{
    FAILS(EDGES, "4 5\n2 3 4\n1 3\n1 2 4\n1 3\n",
          ":2 (byte 4): the row has 3 columns, and the first 2");
    FAILS(EDGES, "1 2 3\n4 5 6\n7 8\n1 2 3\n1 2 3\n1 2 3\n1 2 3\n1 2 3\n1 2 3\n",
          ":3 (byte 12): the row has 2 columns");
    FAILS(EDGES, "% bip unweighted\n% 2 2 2\n1 2\n2 1\n", ":1 (byte 0): the graph is bipartite");
    FAILS(EDGES, "%%MatrixMarket matrix coordinate pattern general\n3 4 1\n1 4\n", "not square");
    FAILS(EDGES, "1 2\n1.23457e+06 2\n", "may have been rounded");
    FAILS(EDGES, "1 2\n1.23E+11 2\n", "may have been rounded");
    FAILS(EDGES, "1 2\n1e+17 2\n", "may have been rounded");
    FAILS(EDGES, "src,dst\n1,2\ndst,src\n3,4\n", "in another order");
    FAILS(EDGES, "1 2\nsrc dst\n3 4\n", ":2 ");
    FAILS(EDGES, "alice bob\ncarol dan\n", ":2 ");
    FAILS(EDGES, "1 2\n3 -4\n", ":2 (byte 4): vertex id \"-4\" is negative: \"3 -4\"");
    FAILS(EDGES, "1 2\n3 x\n", "\"x\" is not a number");
    FAILS(EDGES, "1 2\n18446744073709551616 1\n", "too large");
    FAILS(EDGES, "1 2\n3\n", "the row has 1 columns");
    FAILS(EDGES, "1,2,5\n3,,4\n", "needs two vertex ids");
    FAILS(EDGES, "1 2\n1.5 2\n", "not a whole number");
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
    FAILS(EDGES, "\"from\" \"to\"\n\"1\" 5 6\n", "the row has 3 columns, and the header 2");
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
    GIVES(SEQUENCES, "@a\nAC\n+\nII\n@b\nAC\nGT\n+\nIIII\n", "a:AC:II|b:ACGT:IIII|");
    GIVES(SEQUENCES, "@r1\nACGT\nACGT\nACGT\nACGT\n+\n@III\nIIII\n+III\nIIII\n@r2\nGGCC\n+\n@III\n",
          "r1:ACGTACGTACGTACGT:@IIIIIII+IIIIIII|r2:GGCC:@III|");
    FAILS(SEQUENCES, "@a\nACGT\n+\nI\x7fII\n",
          ":4 (byte 10): a quality has only characters from ! to ~");
    FAILS(SEQUENCES, "@a\nACGTACGTA\n+\nIIII IIII\n", "from ! to ~");
    FAILS(SEQUENCES, "@a\nAC\n+\nII\n@b\nAC\n", "ends in the middle");
    GIVES(SEQUENCES, ">a\rAC\rG\r>b\rAC\r", "a:ACG:|b:AC:|");
    GIVES(SEQUENCES, "@a\rAC\r+\rII\r@b\rG\r+\r@\r", "a:AC:II|b:G:@|");
    GIVES(SEQUENCES, BOM ">a\nAC\n" BOM ">b\nG\n", "a:AC:|b:G:|");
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

TEST(columns_that_were_joined_or_quoted)
{
    const char *wanted = "A:4|B:2|";
    GIVES(COLUMNS, "city,people\nA,4\ncity,people\nB,2\n", wanted);
    GIVES(COLUMNS, BOM "city,people\nA,4\n" BOM "\"City\",People\nB,2\n", wanted);
    GIVES(COLUMNS, "#city\tpeople\nA\t4\n#city\tpeople\nB\t2\n", wanted);
    FAILS(COLUMNS, "city,people\nA,4\npeople,city\n2,B\n", ":3 (byte 16): the header comes again");
    GIVES(COLUMNS, "city,people\ncity,4\n", "city:4|");
    GIVES(COLUMNS, "city,note,people\nA,\"first\nsecond\",4\nB,none,2\n", wanted);
    GIVES(COLUMNS, "city,people\r\n\"a\r\nb,1\r\n# c\r\n\",4\r\n", "a\nb,1\n# c\n:4|");
    GIVES(COLUMNS, "city,\"a\nnote\",people\nA,,4\nB,,2\n", wanted);
    GIVES(COLUMNS, "city\tpeople\n\"Up\" and down\t1999\n\"Open\t1\nshut\"\t2\n",
          "\"Up\" and down:1999|\"Open:1|shut\":2|");
    GIVES(COLUMNS, "city\tpeople\n\"two\nlines\"\t1\n", "two\nlines:1|");
    ASKING("\"a,b\",\"say \"\"x\"\"\"",
           GIVES(COLUMNS, "\"say \"\"x\"\"\",\"a,b\"\n4,A\n2,B\n", wanted));
    FAILS(COLUMNS, "city,people\nA,4\nTotal,4\n\n", "may be the total");
    GIVES(COLUMNS, "city,people\nTotal,4\nB,2\n", "Total:4|B:2|");
    FAILS(COLUMNS, "city,people\n,thousands\nA,4\n", "may hold units");
}

TEST(rows_that_start_with_a_hash)
{
    GIVES(COLUMNS, "city,people\n#1,\n#N/A,2\n# note\n# a, b, c\n# padded,\n#note\n",
          "#1:|#N/A:2|");
    FAILS(COLUMNS, "city,people\n#1,2,3\n", "the row has 3 columns");
    FAILS(COLUMNS, "city,people\n# 2 pencil,5\n", "a comment or a row");
    GIVES(COLUMNS, "city,people\n\"# 2 pencil\",5\n", "# 2 pencil:5|");
    ASKING("tag,$1", GIVES(COLUMNS, "tag\n#one\n#two\n", "#one:#one|#two:#two|"));
}

TEST(columns_by_number)
{
    const char *wanted = "chr1:20|chr2:45|";
    asked_columns = "1,3";
    GIVES(COLUMNS, "chr1\t10\t20\nchr2\t30\t45\n", wanted);
    GIVES(COLUMNS, "track name=a\n##gff-version 3\n#!build 7\nchr1\t10\t20\n###\nchr2\t30\t45\n",
          wanted);
    GIVES(COLUMNS, "@HD\tVN:1.6\n@SQ\tSN:x\tLN:9\nchr1\t\"I\t20\tNM:i:0\nchr2\tI\"\t45\n", wanted);
    GIVES(COLUMNS, "name,start,end\nchr1,10,20\nchr2,30,45\n", wanted);
    FAILS(COLUMNS, "chr1\t10\t20\nchr2\t30\n", "the row has 2 columns");
    FAILS(COLUMNS, "1,2,3\n4,5,6\n", "by number, or as named");
    ASKING("$1,$3", GIVES(COLUMNS, "1,2,3\n4,5,6\n", "1:3|4:6|"));
    ASKING("\"3\",\"1\"", GIVES(COLUMNS, "1,2,3\n4,5,6\n", "6:4|"));
    ASKING("2020,2019", GIVES(COLUMNS, "city,2019,2020\nA,5,6\n", "6:5|"));
}

/* Cells made of the very bytes that separate them, in tables long enough to be entered in mid-cell.
 */
TEST(random_tables_at_random_splits)
{
    const char *parts[] = {"\"", ",", "\n", "x", "7,8\n", "", "word word word word word word"};
    ftmr_status status = {0};
    for (int round = 0; round < 40; round++) {
        ftmr_bytes file = {0}, wanted = {0}, found = {0};
        ftmr_bytes_add(&status, &file, "city,people\n", 12);
        for (size_t cell = 0, cells = 2 * below(3000), most = 1 + below(12); cell < cells; cell++) {
            size_t count = below(50) ? below(most) : below(400), kinds = round % 2 ? 7 : 6;
            bool quoted = cell && below(3);
            ftmr_bytes_add(&status, &file, quoted ? "\"" : "5\"",
                           quoted ? 1 : 2 - (size_t)(round % 4 / 2));
            ftmr_bytes_add(&status, &wanted, "5\"", quoted ? 0 : 2 - (size_t)(round % 4 / 2));
            for (size_t i = 0; quoted && i <= count; i++) {
                const char *part =
                    i == count / 2 ? "x" : parts[round % 3 ? below(kinds) : 1 + below(kinds - 1)];
                ftmr_bytes_add(&status, &wanted, part, strlen(part));
                ftmr_bytes_add(&status, &file, *part == '"' ? "\"\"" : part,
                               strlen(part) + (*part == '"'));
            }
            ftmr_bytes_add(&status, &file, cell % 2 ? &"\"\n"[!quoted] : &"\","[!quoted],
                           1U + quoted);
            ftmr_bytes_add(&status, &wanted, cell % 2 ? "|" : ":", 1);
        }
        ftmr_job *job =
            ftmr_test_open(&(ftmr_options){.split_bytes = 200 + below(5000), .partitions = 1});
        if (!transcribe(job, COLUMNS, ftmr_literal(ftmr_view(&file)), &found))
            fail_msg("round %d: %s", round, found.at);
        assert_true(ftmr_str_equal(ftmr_view(&found), ftmr_view(&wanted)));
        ftmr_close(job);
        free(file.at), free(wanted.at), free(found.at);
    }
}

TEST(a_sync_that_misleads_is_an_error)
{
    ftmr_bytes found = {0};
    int refusals = 0;
    for (size_t split = 1; split < 20; split++) {
        ftmr_job *job = ftmr_test_open(&(ftmr_options){.split_bytes = split, .partitions = 1});
        bool good =
            transcribe(job, PARAGRAPHS, ftmr_literal(ftmr_cstr("one\n\n\ntwo\n\nthree")), &found);
        ftmr_close(job);
        assert_non_null(strstr(found.at, good ? "one|\ntwo|three|"
                                              : "the reader paragraphs finds other records"));
        refusals += !good;
    }
    assert_in_range(refusals, 1, 17);
    free(found.at);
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
                                       cmocka_unit_test(edges_with_weights_and_columns),
                                       cmocka_unit_test(columns_that_were_joined_or_quoted),
                                       cmocka_unit_test(rows_that_start_with_a_hash),
                                       cmocka_unit_test(columns_by_number),
                                       cmocka_unit_test(random_tables_at_random_splits),
                                       cmocka_unit_test(a_sync_that_misleads_is_an_error),
                                       cmocka_unit_test(binary)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
