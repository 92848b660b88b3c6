/* ftmr: fault-tolerant MapReduce on MPI. MIT licence.
 *
 * A whole program, which counts words and survives the death of any rank:
 *
 *     #include "ftmr.h"
 *
 *     static void add(uint64_t *sum, uint64_t n) { *sum += n; }
 *     FTMR_DATASET_COMBINED(counts, ftmr_str, uint64_t, add);
 *
 *     static void split(counts_out out, ftmr_str line)
 *     {
 *         for (ftmr_str word; ftmr_next_word(&line, &word);)
 *             counts_emit(out, word, 1);
 *     }
 *     FTMR_MAPPER(count_words, ftmr_lines, counts, split);
 *
 *     static void print(ftmr_out out, ftmr_str word, uint64_t count)
 *     {
 *         ftmr_put_str(out, word, '\t');
 *         ftmr_put_u64(out, count, '\n');
 *     }
 *     FTMR_WRITER(save, counts, print);
 *
 *     int main(int argc, char **argv)
 *     {
 *         int threads;
 *         MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
 *         ftmr_job *job = ftmr_open(MPI_COMM_WORLD, NULL);
 *         save(count_words(ftmr_read_lines(job, ftmr_input(argv[1]))), argv[2]);
 *         int status = ftmr_close(job);
 *         MPI_Finalize();
 *         return status;
 *     }
 *
 * Compile with mpicc -O2 -pthread, and one of -DFTMR_BACKEND_ABORT_RESTART (the default),
 * -DFTMR_BACKEND_ULFM_WC or -DFTMR_BACKEND_ULFM_NWC. Add -DFTMR_WITH_ZLIB and -lz to read gzip.
 * The public names are those in docs/api.md. */
#ifndef FTMR_H
#define FTMR_H

#define FTMR_VERSION_MAJOR 0
#define FTMR_VERSION_MINOR 1
#define FTMR_VERSION_PATCH 0
#define FTMR_VERSION "0.1.0"

/* docs/architecture.md has a map of the layers under these. */
#include "ftmr/driver/close.h"
#include "ftmr/driver/depend.h"
#include "ftmr/driver/open.h"

#include "ftmr/api/reader.h"
#include "ftmr/api/stages.h"
#include "ftmr/api/views.h"

#include "ftmr/readers/binary.h"
#include "ftmr/readers/columns.h"
#include "ftmr/readers/edges.h"
#include "ftmr/readers/lines.h"
#include "ftmr/readers/sequences.h"

#include "ftmr/testing/testing.h"

#endif
