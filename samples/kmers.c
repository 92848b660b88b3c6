/* Counts canonical k-mers: each window of K bases, or its reverse complement if that is smaller. */
#include "sample.h"

static void add(uint64_t *sum, uint64_t n) { *sum += n; }
FTMR_DATASET_COMBINED(counts, uint64_t, uint64_t, add);

/* Two bits for each base, plus one; 0 for anything else. RNA's U counts as T. */
static const uint8_t code[256] = {['A'] = 1, ['C'] = 2, ['G'] = 3, ['T'] = 4, ['a'] = 1,
                                  ['c'] = 2, ['g'] = 3, ['t'] = 4, ['U'] = 4, ['u'] = 4};

static void slide(counts_out out, ftmr_sequence read, uint64_t k)
{
    uint64_t forward = 0, backward = 0, mask = (UINT64_C(1) << 2 * k) - 1, run = 0;
    for (size_t i = 0; i < read.sequence.size; i++) {
        uint64_t base = code[(unsigned char)read.sequence.data[i]];
        run = base ? run + 1 : 0;
        forward = (forward << 2 | ((base - 1) & 3)) & mask;
        backward = (backward | ((4 - base) & 3) << 2 * k) >> 2;
        if (run >= k)
            counts_emit(out, forward < backward ? forward : backward, 1);
    }
}
FTMR_MAPPER(count_kmers, ftmr_sequences, counts, slide, uint64_t);

static void print(ftmr_out out, uint64_t kmer, uint64_t count, uint64_t k)
{
    static const char pairs[] = "AAACAGATCACCCGCTGAGCGGGTTATCTGTT";
    char bases[32];
    for (size_t end = sizeof bases; end + k > sizeof bases; end -= 2, kmer >>= 4)
        memcpy(bases + end - 2, pairs + 2 * (kmer & 15), 2);
    ftmr_put_str(out, ftmr_str_of(bases + sizeof bases - k, k), '\t');
    ftmr_put_u64(out, count, '\n');
}
FTMR_WRITER(save, counts, print, uint64_t);

int main(int argc, char **argv)
{
    const char *usage =
        "kmers -o OUT -k K READS...\n"
        "Writes a line of kmer<TAB>count for each canonical k-mer in FASTA or FASTQ.\n"
        "  -k K               the length, from 1 to 31";
    uint64_t k = 0;
    sample_option options[] = {{.name = "k", .required = true, .count = &k, .least = 1, .most = 31},
                               {0}};
    sample run = sample_start(argc, argv, usage, options);
    if (run.has_work)
        save(count_kmers(ftmr_read_sequences(run.job, run.inputs), k), run.output, k);
    return sample_finish(run);
}
