/* Sorts lines by their bytes, as `LC_ALL=C sort` does. */
#include "sample.h"

FTMR_DATASET_SORTED(ordered, ftmr_str, ftmr_none);

static void keep(ordered_out out, ftmr_str line) { ordered_emit(out, line, FTMR_NONE); }
FTMR_MAPPER(sort_lines, ftmr_raw_lines, ordered, keep);

static void print(ftmr_out out, ftmr_str line, ftmr_none none)
{
    (void)none;
    ftmr_put_str(out, line, '\n');
}
FTMR_WRITER(save, ordered, print);

int main(int argc, char **argv)
{
    const char *usage = "sort -o OUT INPUT...\n"
                        "Writes all lines in the order of their bytes.";
    sample run = sample_start(argc, argv, usage, NULL);
    if (run.has_work)
        save(sort_lines(ftmr_read_raw_lines(run.job, run.inputs)), run.output);
    return sample_finish(run);
}
