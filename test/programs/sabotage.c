/* A library to preload, which breaks the program's own calls, and not MPI's or the C library's.
 *
 *   SABOTAGE=RANK:KIND:N:FAULT[,...]   at the Nth call of that kind; with N+, from then on
 *   KIND    transfer, agree, open, read, write, sync, close, rename, mkdir, prefetch or allocate
 *   FAULT   kill, ENOSPC, EIO, EINTR, ENOMEM or short
 *   SABOTAGE_ONLY=TEXT                 count only calls on files whose path has TEXT
 *   SABOTAGE_LOG=FILE                  append a line for each call on a file, and for each fault */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <link.h>

enum {
    TRANSFER,
    AGREE,
    OPEN,
    READ,
    WRITE,
    SYNC,
    CLOSE,
    RENAME,
    MKDIR,
    PREFETCH,
    ALLOCATE,
    KINDS,
    SHORT = -1
};
static const char *const kinds[] = {"transfer", "agree",  "open",  "read",     "write",   "sync",
                                    "close",    "rename", "mkdir", "prefetch", "allocate"};

static uintptr_t program_start, program_end;
static unsigned long calls[KINDS];

/* The first object is the program. */
static int find_program(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_LOAD && info->dlpi_phdr[i].p_flags & PF_X) {
            program_start = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
            program_end = program_start + info->dlpi_phdr[i].p_memsz;
        }
    return 1;
}

static const char *own_rank(void)
{
    return getenv("OMPI_COMM_WORLD_RANK") ? getenv("OMPI_COMM_WORLD_RANK") : getenv("PMI_RANK");
}

__attribute__((constructor)) static void start(void)
{
    if (own_rank())
        dl_iterate_phdr(find_program, NULL);
}

static void record(const char *what, const char *first, const char *second)
{
    const char *path = getenv("SABOTAGE_LOG");
    char line[8400];
    int size = snprintf(line, sizeof line, "%s\t%s\t%s\t%s\n", own_rank(), what, first, second);
    long file =
        path ? syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CREAT, 0600) : -1;
    if (file >= 0) {
        syscall(SYS_write, file, line, size);
        syscall(SYS_close, file);
    }
}

static int inflict(const char *name)
{
    static const struct {
        const char *name;
        int code;
    } faults[] = {
        {"ENOSPC", ENOSPC}, {"EIO", EIO}, {"EINTR", EINTR}, {"ENOMEM", ENOMEM}, {"short", SHORT}};
    record("fault", name, "");
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        if (!strcmp(name, faults[i].name))
            return errno = faults[i].code;
    return raise(SIGKILL);
}

/* Returns the error that this call is to have, or 0. */
static int fault_for(const void *caller, int kind, const char *path, const char *other)
{
    const char *plan = getenv("SABOTAGE"), *only = getenv("SABOTAGE_ONLY");
    if ((uintptr_t)caller < program_start || (uintptr_t)caller >= program_end ||
        strstr(path, "/heartbeat-") || (only && !strstr(path, only)))
        return 0;
    unsigned long call = __atomic_add_fetch(&calls[kind], 1, __ATOMIC_RELAXED);
    char copy[512], *rest = copy;
    snprintf(copy, sizeof copy, "%s", plan ? plan : "");
    for (char *item; (item = strsep(&rest, ","));) {
        const char *rank = strsep(&item, ":"), *name = strsep(&item, ":"),
                   *nth = strsep(&item, ":");
        if (item && !strcmp(rank, own_rank()) && !strcmp(name, kinds[kind]) &&
            (strchr(nth, '+') ? call >= strtoul(nth, NULL, 10) : call == strtoul(nth, NULL, 10)))
            return inflict(item);
    }
    record(kinds[kind], path, other);
    return 0;
}

static int fault_on_file(const void *caller, int kind, int file)
{
    char link[64], path[4096] = "";
    if ((uintptr_t)caller < program_start || (uintptr_t)caller >= program_end)
        return 0;
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 1) > 0 ? fault_for(caller, kind, path, "") : 0;
}

#define CALLER __builtin_return_address(0)
#define NEXT(name) (__extension__(__typeof__(&name)) dlsym(RTLD_NEXT, #name))

int MPI_Issend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    fault_for(CALLER, TRANSFER, "", "");
    return NEXT(MPI_Issend)(data, count, type, to, tag, comm, request);
}

int MPIX_Comm_agree(MPI_Comm comm, int *flag)
{
    fault_for(CALLER, AGREE, "", "");
    return NEXT(MPIX_Comm_agree)(comm, flag);
}

int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode =
        flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return fault_for(CALLER, OPEN, path, "") > 0
               ? -1
               : (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

ssize_t pread(int file, void *data, size_t size, off_t offset)
{
    int fault = fault_on_file(CALLER, READ, file);
    return fault > 0 ? -1 : syscall(SYS_pread64, file, data, fault ? (size + 1) / 2 : size, offset);
}

ssize_t pwrite(int file, const void *data, size_t size, off_t offset)
{
    int fault = fault_on_file(CALLER, WRITE, file);
    return fault > 0 ? -1
                     : syscall(SYS_pwrite64, file, data, fault ? (size + 1) / 2 : size, offset);
}

int fsync(int file)
{
    return fault_on_file(CALLER, SYNC, file) > 0 ? -1 : (int)syscall(SYS_fsync, file);
}

int close(int file)
{
    int fault = fault_on_file(CALLER, CLOSE, file), result = (int)syscall(SYS_close, file);
    errno = fault > 0 ? fault : errno;
    return fault > 0 ? -1 : result;
}

int rename(const char *from, const char *to)
{
    return fault_for(CALLER, RENAME, from, to) > 0 ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int mkdir(const char *path, mode_t mode)
{
    return fault_for(CALLER, MKDIR, path, "") > 0 ? -1 : mkdirat(AT_FDCWD, path, mode);
}

int posix_fadvise(int file, off_t offset, off_t size, int advice)
{
    int fault = fault_on_file(CALLER, PREFETCH, file);
    return fault > 0 ? fault : NEXT(posix_fadvise)(file, offset, size, advice);
}

void *realloc(void *memory, size_t size)
{
    static __typeof__(&realloc) next;
    if (!next)
        next = NEXT(realloc);
    return fault_for(CALLER, ALLOCATE, "", "") > 0 ? NULL : next(memory, size);
}

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    return fault_for(CALLER, ALLOCATE, "", "") > 0
               ? MAP_FAILED
               : mmap64(address, size, protection, flags, file, offset);
}
