/* All that ftmr asks of the operating system. posix.h and process.h do it, or with FTMR_SIMULATED
 * the simulator. Calls on files leave the reason for a failure in errno. */
#ifndef FTMR_PLATFORM_SYSTEM_CALLS_H
#define FTMR_PLATFORM_SYSTEM_CALLS_H

#include "prelude.h"

#ifdef FTMR_SIMULATED
#define FTMR_EFFECT extern
#else
#define FTMR_EFFECT FTMR_FN
#endif

/* ---- The clock */

FTMR_EFFECT double ftmr_seconds(void); /* Never goes back. Any thread may ask. */
FTMR_EFFECT double ftmr_thread_seconds(void);
FTMR_EFFECT uint64_t ftmr_calendar_seconds(void);
FTMR_EFFECT void ftmr_sleep(double seconds);

/* ---- Files */

enum { FTMR_PATH_BYTES = 4096 };

typedef struct {
    bool is_file, is_directory;
    uint64_t size, device, inode;
    uint64_t modified; /* In nanoseconds. */
    uint64_t changed_seconds, changed_nanoseconds;
} ftmr_file_info;

FTMR_EFFECT int ftmr_open_file(const char *path, int flags, mode_t mode);
/* A file with no name, which no death can leave behind. The pattern ends in XXXXXX. */
FTMR_EFFECT int ftmr_open_unnamed(char *pattern);
FTMR_EFFECT FILE *ftmr_open_stream(const char *path); /* To write. It may be a pipe. */
FTMR_EFFECT ssize_t ftmr_read_some(int file, void *data, size_t size, uint64_t offset);
FTMR_EFFECT ssize_t ftmr_write_some(int file, const void *data, size_t size, uint64_t offset);
FTMR_EFFECT bool ftmr_sync_file(int file);
FTMR_EFFECT bool ftmr_close_file(int file);
FTMR_EFFECT bool ftmr_lock_file(int file, bool exclusive); /* Never waits. */
FTMR_EFFECT void ftmr_advise_cache(int file, bool will_read);
FTMR_EFFECT bool ftmr_stat_file(int file, ftmr_file_info *info);

FTMR_EFFECT bool ftmr_stat_path(const char *path, ftmr_file_info *info);
FTMR_EFFECT bool ftmr_stat_link(const char *path, ftmr_file_info *info);
FTMR_EFFECT bool ftmr_real_path(const char *path, char *resolved);
FTMR_EFFECT bool ftmr_may_access(const char *path, bool to_write);
FTMR_EFFECT bool ftmr_is_on_disk(const char *path); /* It is there, and not on a RAM disk. */
FTMR_EFFECT bool ftmr_rename(const char *from, const char *to);
FTMR_EFFECT bool ftmr_link_file(const char *from, const char *to);
FTMR_EFFECT bool ftmr_remove_file(const char *path);
FTMR_EFFECT bool ftmr_make_directory(const char *path, mode_t mode);
FTMR_EFFECT bool ftmr_remove_directory(const char *path);
FTMR_EFFECT bool ftmr_read_directory(const char *path, void (*add)(void *context, const char *name),
                                     void *context);

/* ---- Memory */

#define FTMR_HUGE_PAGE_BYTES (2 * FTMR_MIB)

FTMR_EFFECT char *
ftmr_map_pages(size_t bytes); /* NULL if there are none. They may hold anything. */
FTMR_EFFECT void ftmr_unmap_pages(void *pages, size_t bytes);
FTMR_EFFECT size_t ftmr_system_page_bytes(void);
FTMR_EFFECT size_t ftmr_node_memory_bytes(void);
FTMR_EFFECT size_t ftmr_address_limit_bytes(void); /* SIZE_MAX for none. */

/* ---- Threads */

typedef pthread_t ftmr_thread;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t wake;
} ftmr_monitor;

/* It takes no signal from outside, so the host's handlers run where they would without it. */
FTMR_EFFECT bool ftmr_start_thread(ftmr_thread *thread, void *(*run)(void *), void *argument);
FTMR_EFFECT void ftmr_join_thread(ftmr_thread thread);
FTMR_EFFECT void ftmr_monitor_init(ftmr_monitor *monitor);
FTMR_EFFECT void ftmr_monitor_free(ftmr_monitor *monitor);
FTMR_EFFECT void ftmr_monitor_enter(ftmr_monitor *monitor);
FTMR_EFFECT void ftmr_monitor_leave(ftmr_monitor *monitor);
FTMR_EFFECT void ftmr_monitor_notify(ftmr_monitor *monitor);
FTMR_EFFECT void ftmr_monitor_wait(ftmr_monitor *monitor, double most_seconds);

/* ---- The process */

/* What a rank tells ftmr-run; see io/heartbeat.h. */
typedef struct {
    uint64_t state, status;
    uint64_t beats;    /* Rises while the process runs; stays 0 if it may not have a thread. */
    uint64_t activity; /* Rises whenever the job gets anything done. */
    uint64_t jobs;     /* That have succeeded. */
    uint64_t saves;    /* Checkpoints with something new in them, since the last of those. */
} ftmr_heartbeat;

/* All that belongs to the process, and not to a job. */
typedef struct {
    volatile sig_atomic_t stop_signal;
    int open_jobs, beating_threads;
    uint64_t jobs_opened, program; /* The latter is a fingerprint of the executable. */
    bool told_of_signal;
    ftmr_heartbeat heartbeat;
    double beat_seconds;
    char heartbeat_path[FTMR_PATH_BYTES];
    void (*at_finalize)(void);
} ftmr_process_state;

/* What to do if this thread crashes or calls exit. `how` says which. */
typedef struct {
    void (*leave)(const void *context, const char *how);
    const void *context;
} ftmr_crash_note;

FTMR_EFFECT ftmr_process_state *ftmr_process(void);
FTMR_EFFECT long ftmr_process_id(void);
FTMR_EFFECT uint64_t ftmr_entropy(void);
FTMR_EFFECT const char *ftmr_environment(const char *name);
FTMR_EFFECT bool ftmr_logs_to_terminal(void);
FTMR_EFFECT void ftmr_write_log(const char *text); /* In one piece, and safe in a signal handler. */
FTMR_EFFECT void ftmr_raise(int number);

/* From now on SIGUSR1 and SIGTERM set `stop_signal`, and crashes leave their note. */
FTMR_EFFECT void ftmr_take_signals(bool ignore_broken_pipes);
FTMR_EFFECT void ftmr_give_signals_back(void);
FTMR_EFFECT bool ftmr_owes_signal(void); /* One has come that would have ended the process. */
FTMR_EFFECT void ftmr_set_crash_note(const ftmr_crash_note *note); /* NULL for none. */

#endif
