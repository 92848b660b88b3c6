/* The process on Linux: its environment, its log, and its signals, which are the host's too. */
#ifndef FTMR_PLATFORM_PROCESS_H
#define FTMR_PLATFORM_PROCESS_H

#include <sys/random.h>

#include "strict_c.h"
#include "system_calls.h"

enum { FTMR_CRASH_SIGNALS = 5, FTMR_SIGNALS = FTMR_CRASH_SIGNALS + 3 };

typedef struct {
    volatile sig_atomic_t owed[FTMR_SIGNALS]; /* It has come, and would have ended the process. */
    volatile sig_atomic_t passing_on[FTMR_SIGNALS];
    bool watches_exit;
    struct sigaction former[FTMR_SIGNALS];
    void (*own[FTMR_SIGNALS])(int);
    stack_t former_stack;
    char stack[128 * 1024]; /* For a crash that comes of having run out of the usual one. */
} ftmr_signal_state;

/* Weak, so that all translation units share them. */
/* NOLINTBEGIN(misc-definitions-in-headers) */
__attribute__((weak)) ftmr_process_state ftmr_this_process;
__attribute__((weak)) ftmr_signal_state ftmr_signals;
__attribute__((weak)) __thread const ftmr_crash_note *volatile ftmr_due_crash_note;
/* NOLINTEND(misc-definitions-in-headers) */

FTMR_EFFECT ftmr_process_state *ftmr_process(void) { return &ftmr_this_process; }
FTMR_EFFECT long ftmr_process_id(void) { return (long)getpid(); }
FTMR_EFFECT const char *ftmr_environment(const char *name) { return getenv(name); }
FTMR_EFFECT bool ftmr_logs_to_terminal(void) { return isatty(STDERR_FILENO); }
FTMR_EFFECT void ftmr_raise(int number) { raise(number); }

FTMR_EFFECT uint64_t ftmr_entropy(void)
{
    uint64_t bits = 0;
    getentropy(&bits, sizeof bits);
    return bits;
}

FTMR_EFFECT void ftmr_write_log(const char *text)
{
    while (write(STDERR_FILENO, text, strlen(text)) < 0 && errno == EINTR)
        continue;
}

/* ---- Crashes */

FTMR_FN int ftmr_watched_signal(int index)
{
    const int signals[FTMR_SIGNALS] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,
                                       SIGABRT, SIGUSR1, SIGTERM, SIGPIPE};
    return signals[index];
}

FTMR_EFFECT void ftmr_set_crash_note(const ftmr_crash_note *note) { ftmr_due_crash_note = note; }

/* False if none is due. */
FTMR_FN bool ftmr_leave_crash_note(const char *how)
{
    const ftmr_crash_note *note = ftmr_due_crash_note;
    ftmr_due_crash_note = NULL;
    if (note)
        note->leave(note->context, how);
    return note != NULL;
}

FTMR_FN void ftmr_on_crash(int number)
{
    const char *how[] = {"crashed (SIGSEGV)", "crashed (SIGBUS)", "crashed (SIGFPE)",
                         "crashed (SIGILL)", "aborted (SIGABRT)"};
    for (int i = 0; i < FTMR_CRASH_SIGNALS; i++)
        if (ftmr_watched_signal(i) == number) {
            sigaction(number, &ftmr_signals.former[i], NULL);
            ftmr_leave_crash_note(how[i]);
        }
    raise(number);
}

/* Open MPI can leave the others waiting for a rank that exits, but never for one that is killed. */
FTMR_FN void ftmr_on_exit(void)
{
    if (!ftmr_leave_crash_note("called exit instead of ftmr_fail"))
        return;
    fflush(NULL);
    raise(SIGKILL);
}

/* ---- Stops */

typedef void (*ftmr_informed_handler)(int number, void *information, void *context);

/* Stops the job, and then does what the host had asked for. Its handler may call this one in turn,
 * if it was set while an earlier job was open. */
FTMR_FN void ftmr_on_stop(int number, void *information, void *context)
{
    int index = FTMR_CRASH_SIGNALS + (number == SIGTERM);
    struct sigaction hosts = ftmr_signals.former[index];
    const ftmr_crash_note *note = ftmr_due_crash_note;
    ftmr_this_process.stop_signal = number;
    if (hosts.sa_handler == SIG_DFL)
        ftmr_signals.owed[index] = true;
    if (hosts.sa_handler == SIG_DFL || hosts.sa_handler == SIG_IGN ||
        ftmr_signals.passing_on[index])
        return;
    if ((unsigned)hosts.sa_flags & SA_RESETHAND)
        ftmr_signals.former[index].sa_handler = SIG_DFL;
    ftmr_due_crash_note = NULL; /* If the handler calls exit, that is no fault of a callback's. */
    ftmr_signals.passing_on[index] = true;
    if (hosts.sa_flags & SA_SIGINFO)
        ((ftmr_informed_handler)(void (*)(void))hosts.sa_handler)(number, information, context);
    else
        hosts.sa_handler(number);
    ftmr_signals.passing_on[index] = false;
    ftmr_due_crash_note = note;
}

FTMR_EFFECT bool ftmr_owes_signal(void)
{
    return ftmr_signals.owed[FTMR_CRASH_SIGNALS] || ftmr_signals.owed[FTMR_CRASH_SIGNALS + 1];
}

/* ---- Taking and giving back */

FTMR_EFFECT void ftmr_take_signals(bool ignore_broken_pipes)
{
    stack_t stack = {ftmr_signals.stack, 0, sizeof ftmr_signals.stack};
    sigaltstack(&stack, &ftmr_signals.former_stack);
    for (int i = 0; i < FTMR_SIGNALS; i++) {
        int number = ftmr_watched_signal(i);
        struct sigaction *hosts = &ftmr_signals.former[i];
        sigaction(number, NULL, hosts);
        struct sigaction own = *hosts;
        bool has_handler = hosts->sa_handler != SIG_DFL && hosts->sa_handler != SIG_IGN;
        if (i < FTMR_CRASH_SIGNALS) {
            own.sa_handler = ftmr_on_crash;
            own.sa_flags = SA_ONSTACK;
        } else if (number == SIGPIPE) {
            own.sa_handler = ignore_broken_pipes && !has_handler ? SIG_IGN : hosts->sa_handler;
        } else {
            own.sa_handler = (void (*)(int))(void (*)(void))ftmr_on_stop;
            own.sa_flags = SA_SIGINFO |
                           (has_handler ? hosts->sa_flags & (SA_RESTART | SA_ONSTACK) : SA_RESTART);
        }
        ftmr_signals.owed[i] = ftmr_signals.passing_on[i] = false;
        ftmr_signals.own[i] = own.sa_handler;
        sigaction(number, &own, NULL);
    }
    ftmr_signals.watches_exit = ftmr_signals.watches_exit || atexit(ftmr_on_exit) == 0;
}

/* A handler that the host has set meanwhile stays. A signal of which no job's status has told then
 * takes its course. */
FTMR_EFFECT void ftmr_give_signals_back(void)
{
    sigaltstack(&ftmr_signals.former_stack, NULL);
    for (int i = 0; i < FTMR_SIGNALS; i++) {
        struct sigaction now;
        sigaction(ftmr_watched_signal(i), NULL, &now);
        if (now.sa_handler == ftmr_signals.own[i])
            sigaction(ftmr_watched_signal(i), &ftmr_signals.former[i], NULL);
        if (ftmr_signals.owed[i] && !ftmr_this_process.told_of_signal)
            raise(ftmr_watched_signal(i));
    }
}

#endif
