/* The suffix array of a file, by prefix doubling. Suffixes that agree so far are a group, whose
 * rank is the index of its first. Each round orders a group by the ranks of what follows, and
 * leaves out the suffixes that then stand alone. */
#include "sample.h"

enum { FIRST_DEPTH = 24, CHUNK_BYTES = 4096, FILES = 0 };

FTMR_DATASET(chunks, uint64_t, ftmr_str);
FTMR_DATASET_SORTED(prefixes, ftmr_str, uint64_t);
FTMR_DATASET_SORTED(offsets, uint64_t, uint64_t);

static void refine(uint64_t *rank, uint64_t later) { *rank = later > *rank ? later : *rank; }
FTMR_DATASET_COMBINED(ranks, uint64_t, uint64_t, refine);

typedef struct {
    uint64_t rank, offset;
} suffix;
FTMR_STRUCT(suffix, rank, offset);
FTMR_DATASET(questions, uint64_t, suffix); /* By the offset whose rank they need. */
FTMR_DATASET_WITH(groups, uint64_t, suffix, ftmr_default, ftmr_default, ftmr_ascending,
                  ftmr_default);
FTMR_PAIR(progress, ranks, questions);

static void cut(chunks_out out, ftmr_whole_file file)
{
    const ftmr_str all = file.contents;
    ftmr_add_tally(out.task, FILES, 1);
    for (size_t at = 0; at < all.size; at += CHUNK_BYTES)
        chunks_emit(out, at,
                    ftmr_str_of(all.data + at, ftmr_min(all.size - at, CHUNK_BYTES + FIRST_DEPTH)));
}
FTMR_MAPPER(load, ftmr_files, chunks, cut);

static void list_prefixes(prefixes_out out, chunks_record chunk)
{
    const ftmr_str text = chunk.value;
    for (size_t at = 0; at < CHUNK_BYTES && at < text.size; at++)
        prefixes_emit(out, ftmr_str_of(text.data + at, ftmr_min(text.size - at, FIRST_DEPTH)),
                      chunk.key + at);
}
FTMR_MAPPER(sort_prefixes, chunks, prefixes, list_prefixes);

static void settle(progress_out out, suffix one, bool is_alone, uint64_t depth)
{
    ranks_emit(out.first, one.offset, one.rank);
    if (!is_alone)
        questions_emit(out.second, one.offset + depth, one);
}

/* Ranks start at 1, so that the end of the file comes before all. */
static void rank_prefix(progress_out out, ftmr_str prefix, prefixes_values all)
{
    (void)prefix;
    for (uint64_t offset; prefixes_next(&all, &offset);)
        settle(out, (suffix){1 + ftmr_record_index(out.task), offset}, all.count == 1, FIRST_DEPTH);
}
FTMR_REDUCER(rank_first, prefixes, progress, rank_prefix);

static void answer(groups_out out, uint64_t offset, questions_values asking, ranks_values rank)
{
    (void)offset;
    for (suffix one; questions_next(&asking, &one);)
        groups_emit(out, one.rank, (suffix){ranks_first(rank, 0), one.offset});
}
FTMR_JOIN(look_ahead, questions, ranks, groups, answer);

static void divide(progress_out out, uint64_t rank, groups_values all, uint64_t depth)
{
    suffix one, last = {UINT64_MAX, 0}, end = last;
    for (uint64_t index = rank; groups_next(&all, &one); last = one, index++) {
        rank = one.rank == last.rank ? rank : index;
        settle(out, (suffix){rank, one.offset},
               one.rank != last.rank && one.rank != groups_first(all, end).rank, depth);
    }
}
FTMR_REDUCER(rank_again, groups, progress, divide, uint64_t);

static void swap(offsets_out out, ranks_record one) { offsets_emit(out, one.value, one.key); }
FTMR_MAPPER(sort_by_rank, ranks, offsets, swap);

static void print(ftmr_out out, uint64_t rank, uint64_t offset)
{
    (void)rank;
    ftmr_put_u64(out, offset, '\n');
}
FTMR_WRITER(save, offsets, print);

int main(int argc, char **argv)
{
    const char *usage =
        "suffixes -o OUT FILE\n"
        "Writes the offset of each suffix of the file's bytes, in the order of the suffixes.";
    sample run = sample_start(argc, argv, usage, NULL);
    if (!run.has_work)
        return sample_finish(run);

    chunks text = load(ftmr_read_files(run.job, run.inputs));
    if (chunks_tally(text, FILES) > 1)
        ftmr_fail_job(run.job, "suffixes takes one file, and was given %" PRIu64,
                      chunks_tally(text, FILES));
    prefixes sorted = sort_prefixes(text);
    progress now = rank_first(prefixes_indexed(sorted));
    prefixes_drop(sorted);
    for (uint64_t depth = UINT64_C(2) * FIRST_DEPTH; questions_count(now.second); depth *= 2) {
        groups answered = look_ahead(now.second, now.first);
        progress next = rank_again(answered, depth);
        ranks all = ranks_union(now.first, next.first);
        groups_drop(answered);
        questions_drop(now.second);
        ranks_drop(now.first);
        ranks_drop(next.first);
        now = (progress){all, next.second};
    }
    save(sort_by_rank(now.first), run.output);
    return sample_finish(run);
}
