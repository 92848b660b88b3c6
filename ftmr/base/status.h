/* How things stand on this rank: the first error sticks, and outranks a stop. */
#ifndef FTMR_BASE_STATUS_H
#define FTMR_BASE_STATUS_H

#include "../platform/system.h"

/* What ftmr_close returns, fit to be the exit status. */
enum { FTMR_DONE = 0, FTMR_FAILED = 1, FTMR_USAGE = 2, FTMR_STOPPED = 75 };

enum { FTMR_MESSAGE_BYTES = 1536 };

typedef struct {
    int code;
    char message[FTMR_MESSAGE_BYTES];
    void *reserve; /* Memory given back when an allocation fails, to unwind and report with. */
    const char *stray_call; /* One that came from the wrong thread; see thread.h. */
} ftmr_status;

FTMR_FN void ftmr_status_set(ftmr_status *status, int code, const char *format, va_list arguments)
{
    if (status->code && (status->code != FTMR_STOPPED || code == FTMR_STOPPED))
        return;
    status->code = code;
    vsnprintf(status->message, sizeof status->message, format, arguments);
}

/* Returns false, so that a caller can fail and return in one statement. */
FTMR_FN FTMR_PRINTF(3) bool ftmr_end_with(ftmr_status *status, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ftmr_status_set(status, code, format, arguments);
    va_end(arguments);
    return false;
}

/* For a caller that has another use for the error that it has just met. */
FTMR_FN void ftmr_take_back_error(ftmr_status *status) { status->code = FTMR_DONE; }

#define FTMR_ERROR(status, ...) (ftmr_end_with(status, FTMR_FAILED, __VA_ARGS__), false)

/* Reports errno as the reason why `action`, such as "read", failed on `path`. */
FTMR_FN bool ftmr_file_error(ftmr_status *status, const char *action, const char *path)
{
    return FTMR_ERROR(status, "cannot %s %s: %s", action, path, strerror(errno));
}

/* One write, so that lines from different ranks do not mix. */
FTMR_FN FTMR_PRINTF(1) void ftmr_log(const char *format, ...)
{
    char line[FTMR_MESSAGE_BYTES + 256] = "ftmr: ";
    size_t used = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + used, sizeof line - used - 1, format, arguments);
    va_end(arguments);
    memcpy(line + strlen(line), "\n", 2);
    ftmr_write_log(line);
}

/* For a rank that cannot even report. Under ULFM, exit and MPI_Abort can hang the others. */
FTMR_FN __attribute__((noreturn)) void ftmr_die(const char *reason)
{
    ftmr_log("%s; this rank ends", reason);
    ftmr_raise(SIGKILL);
    abort();
}

#endif
