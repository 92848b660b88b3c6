/* Linked into a program that runs on SimGrid's SMPI, with the linker's --wrap for each function
 * below. It counts what each rank sends and holds, and stands in for calls that SMPI lacks. */
#include <malloc.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) real_##name
#define WRAP(result, name, ...)                               \
    result REAL(name)(__VA_ARGS__) __asm__("__real_" #name);  \
    result wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name); \
    result wrap_##name(__VA_ARGS__)

enum { MESSAGES, BYTES, PEAK_HEAP, COUNTS };

/* SMPI gives each rank its own. */
static double counts[COUNTS], heap_bytes;
static MPI_Status probed;
static MPI_Comm probed_on;

/* All of ftmr's bookkeeping is on the heap, and none of its records. */
static void *count_allocation(void *memory)
{
    heap_bytes += (double)malloc_usable_size(memory);
    counts[PEAK_HEAP] = heap_bytes > counts[PEAK_HEAP] ? heap_bytes : counts[PEAK_HEAP];
    return memory;
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return count_allocation(REAL(calloc)(count, size));
}

WRAP(void *, realloc, void *memory, size_t size)
{
    heap_bytes -= (double)malloc_usable_size(memory);
    return count_allocation(REAL(realloc)(memory, size));
}

WRAP(void, free, void *memory)
{
    heap_bytes -= (double)malloc_usable_size(memory);
    REAL(free)(memory);
}

/* Thousands of ranks could not each have their huge pages in one machine. */
WRAP(int, madvise, void *start, size_t size, int advice)
{
    (void)start, (void)size, (void)advice;
    return 0;
}

/* All ranks are in one process, so its map would show each rank's copy of the program as a library.
 */
WRAP(int, open, const char *path, int flags, int mode)
{
    return REAL(open)(strcmp(path, "/proc/self/maps") ? path : "/dev/null", flags, mode);
}

WRAP(int, MPI_Issend, const void *data, int size, MPI_Datatype type, int to, int tag, MPI_Comm comm,
     MPI_Request *request)
{
    counts[MESSAGES]++;
    counts[BYTES] += size;
    return REAL(MPI_Issend)(data, size, type, to, tag, comm, request);
}

WRAP(int, MPI_Improbe, int from, int tag, MPI_Comm comm, int *found, MPI_Message *message,
     MPI_Status *about)
{
    int result = MPI_Iprobe(from, tag, probed_on = comm, found, about);
    (void)message;
    probed = *about;
    if (!*found) /* Nothing else makes time pass for a rank that spins. */
        usleep(30);
    return result;
}

WRAP(int, MPI_Imrecv, void *data, int size, MPI_Datatype type, MPI_Message *message,
     MPI_Request *request)
{
    (void)message;
    return MPI_Irecv(data, size, type, probed.MPI_SOURCE, probed.MPI_TAG, probed_on, request);
}

/* SMPI's own can say that a request is complete while waiting for it would still block. */
WRAP(int, MPI_Request_get_status, MPI_Request request, int *complete, MPI_Status *about)
{
    return MPI_Test(&request, complete, about);
}

WRAP(int, MPI_Wait, MPI_Request *request, MPI_Status *about)
{
    (void)request, (void)about;
    return MPI_SUCCESS;
}

/* Prints the mean and the greatest of each count. */
WRAP(int, MPI_Finalize, void)
{
    double sums[COUNTS], most[COUNTS];
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Reduce(counts, sums, COUNTS, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Reduce(counts, most, COUNTS, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    for (int i = 0; !rank && i < COUNTS; i++)
        printf("%s%.0f %.0f%s", i ? "" : "counts ", sums[i] / ranks, most[i],
               i + 1 < COUNTS ? " " : "\n");
    return REAL(MPI_Finalize)();
}
