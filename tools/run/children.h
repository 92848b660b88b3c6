/* Starting a process, and ending it with all that it has started. */
#ifndef TOOLS_CHILDREN_H
#define TOOLS_CHILDREN_H

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "../../ftmr/base/file.h"

/* These tools have nothing to save if memory runs out, so its status is never looked at. */
static ftmr_status heap;

typedef FTMR_LIST(pid_t) pids;

static inline void add_word(ftmr_names *words, const char *word)
{
    FTMR_PUSH(&heap, *words, ftmr_copy_text(&heap, word));
}

/* In a process group of its own, so that a terminal's signals reach it only through us. Returns 0,
 * with errno set, if it cannot be started. */
static inline pid_t start_child(ftmr_names *command, bool silent)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t files;
    sigset_t none;
    pid_t child = 0;
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* Orphans come to us, and so can be found. */
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&files);
    for (int file = isatty(STDIN_FILENO) || silent ? 0 : 3; file < (silent ? 3 : 1); file++)
        posix_spawn_file_actions_addopen(&files, file, "/dev/null", O_RDWR, 0);
    FTMR_LIST_RESERVE(&heap, *command, command->count + 1)[command->count] = NULL;
    errno = posix_spawnp(&child, command->at[0], &files, &attributes, command->at, environ);
    int reason = errno;
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    errno = reason;
    return reason ? 0 : child;
}

/* Whether the child has ended; then `*status` is what a shell would say. */
static inline bool has_ended(pid_t child, int *status)
{
    int raw;
    if (waitpid(child, &raw, WNOHANG) != child)
        return false;
    *status = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
    return true;
}

typedef struct {
    pid_t pid, parent;
    char state;
} process;

static inline bool read_process(const char *name, process *found)
{
    ftmr_path path = ftmr_path_of("/proc/%s/stat", name);
    ftmr_bytes text = {0};
    bool is_process = *name >= '1' && *name <= '9' && ftmr_read_file(&heap, path.text, &text);
    const char *after_name = is_process ? strrchr(text.at, ')') : NULL;
    if ((is_process = after_name && strlen(after_name) > 4))
        *found = (process){(pid_t)strtol(name, NULL, 10), (pid_t)strtol(after_name + 4, NULL, 10),
                           after_name[2]};
    free(text.at);
    return is_process;
}

/* The processes below this one whose state is one of `states`. */
static inline pids descendants(const char *states)
{
    FTMR_LIST(process) all = {0};
    ftmr_names names = {0};
    pids family = {0}, chosen = {0};
    process found;
    ftmr_list_directory(&heap, "/proc", "", &names);
    FTMR_EACH (name, names)
        if (read_process(*name, &found))
            FTMR_PUSH(&heap, all, found);
    FTMR_PUSH(&heap, family, getpid());
    for (size_t next = 0; next < family.count; next++)
        FTMR_EACH (each, all)
            if (each->parent == family.at[next]) {
                FTMR_PUSH(&heap, family, each->pid);
                if (strchr(states, each->state))
                    FTMR_PUSH(&heap, chosen, each->pid);
            }
    ftmr_names_free(&names);
    free(all.at);
    free(family.at);
    return chosen;
}

static inline void kill_descendants(void)
{
    for (int tries = 0; tries < 200; tries++) {
        pid_t reaped;
        while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
            continue;
        if (reaped < 0)
            return;
        pids living = descendants("RSDTtI");
        FTMR_EACH (pid, living)
            kill(*pid, SIGKILL);
        free(living.at);
        ftmr_sleep(0.01);
    }
}

/* Blocks the signals that the tools act on; they take them with await_signal. */
static inline sigset_t block_signals(void)
{
    const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGUSR1, SIGHUP, SIGQUIT};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&signals, numbers[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

/* Waits a little, or until a child ends. Returns any other signal that came, or 0. */
static inline int await_signal(void)
{
    sigset_t signals = block_signals();
    struct sigaction action;
    int number = sigtimedwait(&signals, NULL, &(struct timespec){0, 100000000});
    if (number <= 0 || number == SIGCHLD)
        return 0;
    sigaction(number, NULL, &action);
    return number == SIGHUP && action.sa_handler == SIG_IGN ? 0 : number; /* As under nohup. */
}

#endif
