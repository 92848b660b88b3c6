/* Counts words: runs of bytes between ASCII white space. */
#include "sample.h"

static void add(uint64_t *sum, uint64_t n) { *sum += n; }
FTMR_DATASET_COMBINED(counts, ftmr_str, uint64_t, add);

static void split(counts_out out, ftmr_str line)
{
    for (ftmr_str word; ftmr_next_word(&line, &word);)
        counts_emit(out, word, 1);
}
FTMR_MAPPER(count_words, ftmr_lines, counts, split);

static void print(ftmr_out out, ftmr_str word, uint64_t count)
{
    ftmr_put_str(out, word, '\t');
    ftmr_put_u64(out, count, '\n');
}
FTMR_WRITER(save, counts, print);

int main(int argc, char **argv)
{
    const char *usage = "wordcount -o OUT INPUT...\n"
                        "Writes a line of word<TAB>count for each word.";
    sample run = sample_start(argc, argv, usage, NULL);
    if (run.has_work)
        save(count_words(ftmr_read_lines(run.job, run.inputs)), run.output);
    return sample_finish(run);
}
