/* The clock, files, memory and threads of Linux. */
#ifndef FTMR_PLATFORM_POSIX_H
#define FTMR_PLATFORM_POSIX_H

#include "strict_c.h"
#include "system_calls.h"

/* ---- The clock */

FTMR_FN double ftmr_seconds_by(int clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

FTMR_EFFECT double ftmr_seconds(void) { return ftmr_seconds_by(CLOCK_MONOTONIC); }
FTMR_EFFECT double ftmr_thread_seconds(void) { return ftmr_seconds_by(CLOCK_THREAD_CPUTIME_ID); }
FTMR_EFFECT uint64_t ftmr_calendar_seconds(void) { return (uint64_t)time(NULL); }

FTMR_EFFECT void ftmr_sleep(double seconds)
{
    struct timespec span;
    span.tv_sec = (time_t)seconds;
    span.tv_nsec = (long)((seconds - (double)span.tv_sec) * 1e9);
    nanosleep(&span, NULL);
}

/* ---- Files */

FTMR_EFFECT int ftmr_open_file(const char *path, int flags, mode_t mode)
{
    int file;
    do
        file = open(path, flags | O_CLOEXEC, mode);
    while (file < 0 && errno == EINTR);
    return file;
}

FTMR_EFFECT int ftmr_open_unnamed(char *pattern)
{
    int file = mkstemp(pattern);
    if (file >= 0) {
        unlink(pattern);
        fcntl(file, F_SETFD, FD_CLOEXEC);
    }
    return file;
}

FTMR_EFFECT FILE *ftmr_open_stream(const char *path) { return fopen(path, "w"); }

FTMR_EFFECT ssize_t ftmr_read_some(int file, void *data, size_t size, uint64_t offset)
{
    return pread(file, data, size, (off_t)offset);
}

FTMR_EFFECT ssize_t ftmr_write_some(int file, const void *data, size_t size, uint64_t offset)
{
    return pwrite(file, data, size, (off_t)offset);
}

FTMR_EFFECT bool ftmr_sync_file(int file) { return fsync(file) == 0; }
FTMR_EFFECT bool ftmr_close_file(int file) { return close(file) == 0; }

FTMR_EFFECT bool ftmr_lock_file(int file, bool exclusive)
{
    return flock(file, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0;
}

FTMR_EFFECT void ftmr_advise_cache(int file, bool will_read)
{
    posix_fadvise(file, 0, 0, will_read ? POSIX_FADV_WILLNEED : POSIX_FADV_DONTNEED);
}

FTMR_FN bool ftmr_take_info(const struct stat *about, ftmr_file_info *info)
{
    info->is_file = S_ISREG(about->st_mode);
    info->is_directory = S_ISDIR(about->st_mode);
    info->size = (uint64_t)about->st_size;
    info->device = about->st_dev;
    info->inode = about->st_ino;
    info->modified =
        (uint64_t)about->st_mtime * 1000000000 + (uint64_t)FTMR_NANOSECONDS(about, mtim);
    info->changed_seconds = (uint64_t)about->st_ctime;
    info->changed_nanoseconds = (uint64_t)FTMR_NANOSECONDS(about, ctim);
    return true;
}

FTMR_EFFECT bool ftmr_stat_file(int file, ftmr_file_info *info)
{
    struct stat about;
    return fstat(file, &about) == 0 && ftmr_take_info(&about, info);
}

FTMR_EFFECT bool ftmr_stat_path(const char *path, ftmr_file_info *info)
{
    struct stat about;
    return stat(path, &about) == 0 && ftmr_take_info(&about, info);
}

FTMR_EFFECT bool ftmr_stat_link(const char *path, ftmr_file_info *info)
{
    struct stat about;
    return lstat(path, &about) == 0 && ftmr_take_info(&about, info);
}

FTMR_EFFECT bool ftmr_real_path(const char *path, char *resolved)
{
    return realpath(path, resolved) != NULL;
}

FTMR_EFFECT bool ftmr_may_access(const char *path, bool to_write)
{
    return access(path, to_write ? W_OK : R_OK) == 0;
}

FTMR_EFFECT bool ftmr_is_on_disk(const char *path)
{
    const unsigned tmpfs = 0x01021994, ramfs = 0x858458f6;
    struct statfs about;
    return statfs(path, &about) == 0 && (unsigned)about.f_type != tmpfs &&
           (unsigned)about.f_type != ramfs;
}

FTMR_EFFECT bool ftmr_rename(const char *from, const char *to) { return rename(from, to) == 0; }
FTMR_EFFECT bool ftmr_link_file(const char *from, const char *to) { return link(from, to) == 0; }
FTMR_EFFECT bool ftmr_remove_file(const char *path) { return unlink(path) == 0; }
FTMR_EFFECT bool ftmr_make_directory(const char *path, mode_t mode)
{
    return mkdir(path, mode) == 0;
}
FTMR_EFFECT bool ftmr_remove_directory(const char *path) { return rmdir(path) == 0; }

FTMR_EFFECT bool ftmr_read_directory(const char *path, void (*add)(void *context, const char *name),
                                     void *context)
{
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    for (struct dirent *entry; errno = 0, (entry = readdir(directory));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            add(context, entry->d_name);
    int reason = errno;
    closedir(directory);
    errno = reason;
    return reason == 0;
}

/* ---- Memory */

/* Aligned, so that the kernel can back them with huge pages. */
FTMR_EFFECT char *ftmr_map_pages(size_t bytes)
{
    size_t slack = FTMR_HUGE_PAGE_BYTES;
    void *mapped =
        mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t lead = ftmr_round_up((uintptr_t)mapped, slack) - (uintptr_t)mapped;
    char *pages = (char *)mapped + lead;
    if (lead)
        munmap(mapped, lead);
    munmap(pages + bytes, slack - lead);
    madvise(pages, bytes, MADV_HUGEPAGE);
    return pages;
}

FTMR_EFFECT void ftmr_unmap_pages(void *pages, size_t bytes) { munmap(pages, bytes); }
FTMR_EFFECT size_t ftmr_system_page_bytes(void) { return (size_t)sysconf(_SC_PAGESIZE); }

FTMR_EFFECT size_t ftmr_node_memory_bytes(void)
{
    return (size_t)sysconf(_SC_PHYS_PAGES) * ftmr_system_page_bytes();
}

FTMR_EFFECT size_t ftmr_address_limit_bytes(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur
                                                                                : SIZE_MAX;
}

/* ---- Threads */

FTMR_EFFECT bool ftmr_start_thread(ftmr_thread *thread, void *(*run)(void *), void *argument)
{
    sigset_t blocked, hosts;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    pthread_sigmask(SIG_BLOCK, &blocked, &hosts);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &hosts, NULL);
    return started;
}

FTMR_EFFECT void ftmr_join_thread(ftmr_thread thread) { pthread_join(thread, NULL); }

FTMR_EFFECT void ftmr_monitor_init(ftmr_monitor *monitor)
{
    pthread_mutex_init(&monitor->lock, NULL);
    pthread_cond_init(&monitor->wake, NULL);
}

FTMR_EFFECT void ftmr_monitor_free(ftmr_monitor *monitor)
{
    pthread_mutex_destroy(&monitor->lock);
    pthread_cond_destroy(&monitor->wake);
}

FTMR_EFFECT void ftmr_monitor_enter(ftmr_monitor *monitor) { pthread_mutex_lock(&monitor->lock); }
FTMR_EFFECT void ftmr_monitor_leave(ftmr_monitor *monitor) { pthread_mutex_unlock(&monitor->lock); }
FTMR_EFFECT void ftmr_monitor_notify(ftmr_monitor *monitor) { pthread_cond_signal(&monitor->wake); }

FTMR_EFFECT void ftmr_monitor_wait(ftmr_monitor *monitor, double most_seconds)
{
    struct timespec until;
    timespec_get(&until, TIME_UTC);
    until.tv_nsec += (long)(most_seconds * 1e9);
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&monitor->wake, &monitor->lock, &until);
}

#endif
