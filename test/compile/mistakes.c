/* Compiled once for each MISTAKE, which must be an error on its own line that says what follows. */
#include "ftmr.h"

/* clang-format off */
FTMR_DATASET(words, ftmr_str, uint64_t);
FTMR_DATASET(numbers, uint64_t, uint64_t);
static void keep(words_out out, words_record record) { words_emit(out, record.key, record.value); }
static void add(int *sum, int more) { *sum += more; }
FTMR_MAPPER(copy, words, words, keep);
typedef struct { const char *name; } pointing;

#if MISTAKE == 1
FTMR_MAPPER(wrong, numbers, words, keep); // keep.*words_out, +numbers_record
#elif MISTAKE == 2
FTMR_DATASET_COMBINED(sums, uint64_t, double, add); // add.*double ., double
#elif MISTAKE == 3
void misuse(numbers data) { copy(data); } // (incompatible type|numbers.*words)
#elif MISTAKE == 4
void misuse(words_out out) { words_emit(out, 1, 1); } // (incompatible type|ftmr_str)
#elif MISTAKE == 5
FTMR_WRITER(save, words, keep); // keep.*ftmr_out, +words_key, +words_value
#elif MISTAKE == 6
static void scale(words_out out, words_record record, pointing by) { (void)out, (void)record, (void)by; }
FTMR_MAPPER(scaled, words, words, scale, pointing);
#elif MISTAKE == 7
FTMR_DATASET_SORTED(lined, uint64_t, uint64_t);
static void meet(words_out out, uint64_t key, lined_values a, numbers_values b) { (void)out, (void)key, (void)a, (void)b; }
FTMR_JOIN(met, lined, numbers, words, meet);
#elif defined(POINTER_FIELD)
FTMR_STRUCT(pointing, name);
#elif defined(FIELDS)
typedef struct { MEMBERS } hit;
FTMR_STRUCT(hit, FIELDS);
#endif
