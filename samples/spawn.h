/* Running another program from a callback: with no shell, and keeping the job moving meanwhile. */
#ifndef SPAWN_H
#define SPAWN_H

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include "ftmr.h"

/* A file in memory. It has no name, so no death leaves it behind. */
static inline FILE *scratch_file(void)
{
    int file = memfd_create("scratch", MFD_CLOEXEC);
    return file < 0 ? NULL : fdopen(file, "w+");
}

/* Waits for a child, or kills it if the task is no longer wanted. Returns its wait status. */
static inline int await_child(ftmr_task *task, pid_t child)
{
    int status = -1;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (!ftmr_poll(task))
            kill(child, SIGKILL);
        poll(NULL, 0, 2);
    }
    return status;
}

/* Runs `command` in `directory` on `input`, which it closes. Returns the command's output, for the
 * caller to close, or NULL if the task has failed. */
static inline FILE *run_program(ftmr_task *task, const char *directory, const char *const *command,
                                FILE *input)
{
    posix_spawn_file_actions_t files;
    pid_t child = 0;
    FILE *output = scratch_file(), *errors = scratch_file();
    int problem = input && output && errors && !fflush(input) ? 0
                  : errno                                     ? errno
                                                              : EIO,
        status = -1;
    char complaint[400] = "";
    if (!problem) {
        rewind(input);
        posix_spawn_file_actions_init(&files);
        posix_spawn_file_actions_adddup2(&files, fileno(input), STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&files, fileno(output), STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&files, fileno(errors), STDERR_FILENO);
        posix_spawn_file_actions_addchdir_np(&files, directory);
        problem = posix_spawnp(&child, command[0], &files, NULL, (char *const *)command, environ);
        posix_spawn_file_actions_destroy(&files);
    }
    if (problem) {
        ftmr_fail(task, "cannot run %s: %s", command[0], strerror(problem));
    } else if ((status = await_child(task, child)) != 0) {
        rewind(errors);
        ftmr_str said =
            ftmr_trim(ftmr_str_of(complaint, fread(complaint, 1, sizeof complaint, errors)));
        ftmr_fail(task, "%s %s: %.*s", command[0], WIFEXITED(status) ? "failed" : "was killed",
                  (int)said.size, said.data);
    } else {
        rewind(output);
    }
    FILE *spent[] = {input, errors, status ? output : NULL};
    for (size_t i = 0; i < 3; i++)
        if (spent[i])
            fclose(spent[i]);
    return status ? NULL : output;
}

#endif
