/* What belongs to the process and not to a job: signals, exit, and the pulse for ftmr-run.
 *
 * A rank that crashes in a callback leaves a note. That is how survivors, and the next attempt,
 * tell a record that kills its rank from a kill that came from outside. */
#ifndef FTMR_JOB_PROCESS_H
#define FTMR_JOB_PROCESS_H

#include "describe.h"

/* Strict C hides struct sigaction and stack_t, so here they are as glibc lays them out. */
typedef struct {
    void (*handler)(int);
    uint64_t blocked[16];
    int flags;
    void (*restorer)(void);
} ftmr_disposition;

typedef struct {
    void *start;
    int flags;
    size_t size;
} ftmr_signal_stack;

enum {
    FTMR_SA_SIGINFO = 4,
    FTMR_SA_ONSTACK = 0x08000000,
    FTMR_SA_RESTART = 0x10000000,
    FTMR_SA_RESETHAND = INT32_MIN
};
typedef void (*ftmr_informed_handler)(int number, void *information, void *context);

#ifdef __cplusplus
extern "C" {
#endif
int ftmr_sigaction(int, const ftmr_disposition *, ftmr_disposition *) __asm__("sigaction");
int ftmr_sigaltstack(const ftmr_signal_stack *, ftmr_signal_stack *) __asm__("sigaltstack");
#ifdef __cplusplus
}
#endif

enum { FTMR_CRASH_SIGNALS = 5, FTMR_SIGNALS = FTMR_CRASH_SIGNALS + 3 };

typedef struct {
    volatile sig_atomic_t stop_signal;
    volatile sig_atomic_t owed[FTMR_SIGNALS]; /* It has come, and would have ended the process. */
    volatile sig_atomic_t passing_on[FTMR_SIGNALS];
    int open_jobs;
    uint64_t jobs_opened, program; /* The latter is a fingerprint of the executable. */
    bool watches_exit, told_of_signal;
    ftmr_disposition former[FTMR_SIGNALS];
    void (*own[FTMR_SIGNALS])(int);
    ftmr_signal_stack former_stack;
    char stack[128 * 1024]; /* For a crash that comes of having run out of the usual one. */
    ftmr_pulse pulse;
    ftmr_path pulse_path;
} ftmr_process_state;

/* Weak, so that all translation units share them. */
/* NOLINTBEGIN(misc-definitions-in-headers) */
__attribute__((weak)) ftmr_process_state ftmr_process;
__attribute__((weak)) __thread ftmr_task *volatile ftmr_running_task;
/* NOLINTEND(misc-definitions-in-headers) */

FTMR_FN int ftmr_watched_signal(int index)
{
    const int signals[FTMR_SIGNALS] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,
                                       SIGABRT, SIGUSR1, SIGTERM, SIGPIPE};
    return signals[index];
}

FTMR_FN ftmr_path ftmr_crash_prefix(const ftmr_stage *stage, uint32_t task)
{
    return ftmr_path_of("crash-%016" PRIx64 "-%" PRIu32 "-", stage->signature, task);
}

FTMR_FN void ftmr_leave_crash_note(const char *how)
{
    ftmr_task *task = ftmr_running_task;
    if (!task)
        return;
    ftmr_running_task = NULL;
    const ftmr_job *job = task->job;
    const char *directory = job->checkpoints.job_directory.text;
    ftmr_description where = ftmr_describe_task(task->stage, task->index);
    ftmr_path prefix = ftmr_crash_prefix(task->stage, task->index);
    ftmr_path path =
        ftmr_path_of("%s/%s%016" PRIx64 "-%d", directory, prefix.text, job->launch, job->wire.rank);
    ftmr_path note = ftmr_path_of("ftmr: rank %d %s in %s\n", job->wire.rank, how, where.text);
    if (ftmr_make_directories(directory, 0700))
        ftmr_write_file(path.text, ftmr_cstr(strstr(note.text, how)), 0600);
    ssize_t ignored = write(STDERR_FILENO, note.text, strlen(note.text));
    (void)ignored;
}

FTMR_FN void ftmr_on_crash(int number)
{
    const char *how[] = {"crashed (SIGSEGV)", "crashed (SIGBUS)", "crashed (SIGFPE)",
                         "crashed (SIGILL)", "aborted (SIGABRT)"};
    for (int i = 0; i < FTMR_CRASH_SIGNALS; i++)
        if (ftmr_watched_signal(i) == number) {
            ftmr_sigaction(number, &ftmr_process.former[i], NULL);
            ftmr_leave_crash_note(how[i]);
        }
    raise(number);
}

/* Stops the job, and then does what the host had asked for. Its handler may call this one in turn,
 * if it was set while an earlier job was open. */
FTMR_FN void ftmr_on_stop(int number, void *information, void *context)
{
    int index = FTMR_CRASH_SIGNALS + (number == SIGTERM);
    ftmr_disposition hosts = ftmr_process.former[index];
    ftmr_task *task = ftmr_running_task;
    ftmr_process.stop_signal = number;
    if (hosts.handler == SIG_DFL)
        ftmr_process.owed[index] = true;
    if (hosts.handler == SIG_DFL || hosts.handler == SIG_IGN || ftmr_process.passing_on[index])
        return;
    if (hosts.flags & FTMR_SA_RESETHAND)
        ftmr_process.former[index].handler = SIG_DFL;
    ftmr_running_task = NULL; /* If the handler calls exit, that is no fault of a callback's. */
    ftmr_process.passing_on[index] = true;
    if (hosts.flags & FTMR_SA_SIGINFO)
        ((ftmr_informed_handler)(void (*)(void))hosts.handler)(number, information, context);
    else
        hosts.handler(number);
    ftmr_process.passing_on[index] = false;
    ftmr_running_task = task;
}

FTMR_FN bool ftmr_owes_signal(void)
{
    return ftmr_process.owed[FTMR_CRASH_SIGNALS] || ftmr_process.owed[FTMR_CRASH_SIGNALS + 1];
}

/* Open MPI can leave the others waiting for a rank that exits, but never for one that is killed. */
FTMR_FN void ftmr_on_exit(void)
{
    if (!ftmr_running_task)
        return;
    ftmr_leave_crash_note("called exit instead of ftmr_fail");
    fflush(NULL);
    raise(SIGKILL);
}

FTMR_FN int ftmr_on_finalize(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    if (ftmr_process.pulse.state == FTMR_PULSE_CLOSED)
        ftmr_pulse_set(&ftmr_process.pulse.state, FTMR_PULSE_FINALIZING);
    ftmr_pulse_write(ftmr_process.pulse_path.text, &ftmr_process.pulse);
    return MPI_SUCCESS;
}

FTMR_FN void ftmr_start_pulse(void)
{
    const char *launcher_directory = ftmr_setting("FTMR_LAUNCHER_DIR", NULL);
    int rank, key;
    if (!launcher_directory || ftmr_process.pulse_path.text[0])
        return;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    ftmr_process.pulse_path = ftmr_path_of("%s/pulse-%d", launcher_directory, rank);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, ftmr_on_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
}

FTMR_FN void ftmr_beat_without_thread(ftmr_job *job, double now)
{
    if (job->checkpoints.copier.running || !ftmr_process.pulse_path.text[0] ||
        now - job->pulsed < FTMR_PULSE_SECONDS)
        return;
    job->pulsed = now;
    ftmr_pulse_write(ftmr_process.pulse_path.text, &ftmr_process.pulse);
}

FTMR_FN void ftmr_take_signals(void)
{
    ftmr_signal_stack stack = {ftmr_process.stack, 0, sizeof ftmr_process.stack};
    ftmr_sigaltstack(&stack, &ftmr_process.former_stack);
    for (int i = 0; i < FTMR_SIGNALS; i++) {
        int number = ftmr_watched_signal(i);
        ftmr_disposition own = FTMR_ZERO, *hosts = &ftmr_process.former[i];
        ftmr_sigaction(number, NULL, hosts);
        bool has_handler = hosts->handler != SIG_DFL && hosts->handler != SIG_IGN;
        if (i < FTMR_CRASH_SIGNALS) {
            own.handler = ftmr_on_crash;
            own.flags = FTMR_SA_ONSTACK;
        } else if (number == SIGPIPE) { /* Writing to a dead rank's socket raises it. */
            own = *hosts;
            own.handler = FTMR_SURVIVES_DEATHS && !has_handler ? SIG_IGN : hosts->handler;
        } else {
            own = *hosts;
            own.handler = (void (*)(int))(void (*)(void))ftmr_on_stop;
            own.flags =
                FTMR_SA_SIGINFO | (has_handler ? hosts->flags & (FTMR_SA_RESTART | FTMR_SA_ONSTACK)
                                               : FTMR_SA_RESTART);
        }
        ftmr_process.owed[i] = ftmr_process.passing_on[i] = false;
        ftmr_process.own[i] = own.handler;
        ftmr_sigaction(number, &own, NULL);
    }
}

/* A handler that the host has set meanwhile stays. A signal of which no job's status has told then
 * takes its course. */
FTMR_FN void ftmr_give_signals_back(void)
{
    ftmr_sigaltstack(&ftmr_process.former_stack, NULL);
    for (int i = 0; i < FTMR_SIGNALS; i++) {
        ftmr_disposition now;
        ftmr_sigaction(ftmr_watched_signal(i), NULL, &now);
        if (now.handler == ftmr_process.own[i])
            ftmr_sigaction(ftmr_watched_signal(i), &ftmr_process.former[i], NULL);
        if (ftmr_process.owed[i] && !ftmr_process.told_of_signal)
            raise(ftmr_watched_signal(i));
    }
}

/* Returns how many jobs this process has opened before. */
FTMR_FN uint64_t ftmr_process_enter(void)
{
    ftmr_process_state *process = &ftmr_process;
    if (!__atomic_fetch_add(&process->open_jobs, 1, __ATOMIC_SEQ_CST)) {
        process->stop_signal = process->told_of_signal = false;
        ftmr_take_signals();
        process->watches_exit = process->watches_exit || atexit(ftmr_on_exit) == 0;
    }
    ftmr_start_pulse();
    ftmr_pulse_set(&process->pulse.state,
                   FTMR_PULSE_WAITING); /* Until its first round has ended. */
    return __atomic_fetch_add(&process->jobs_opened, 1, __ATOMIC_SEQ_CST);
}

FTMR_FN void ftmr_process_leave(int status, bool told_of_signal)
{
    ftmr_process_state *process = &ftmr_process;
    process->told_of_signal |= told_of_signal;
    if (status == FTMR_DONE) {
        ftmr_pulse_raise(&process->pulse.jobs);
        ftmr_pulse_set(&process->pulse.saves, 0);
    }
    if (__atomic_sub_fetch(&process->open_jobs, 1, __ATOMIC_SEQ_CST))
        return;
    ftmr_pulse_set(&process->pulse.status, (uint64_t)status);
    ftmr_pulse_set(&process->pulse.state, FTMR_PULSE_CLOSED);
    ftmr_pulse_write(process->pulse_path.text, &process->pulse);
    ftmr_give_signals_back();
}

#endif
