/* For programs that are compiled as strict ISO C, where glibc hides much of POSIX. In any other
 * mode this file is empty.
 *
 * A header cannot ask for those names: it may come after <stdio.h>, which has decided the matter.
 * So the types come from glibc's own files, and the functions are declared as POSIX allows. */
#ifndef FTMR_PLATFORM_STRICT_C_H
#define FTMR_PLATFORM_STRICT_C_H

#include "prelude.h"

#if defined(__GLIBC__) && !defined(__USE_MISC)
#include <bits/types/locale_t.h>
#include <bits/types/stack_t.h>
#include <linux/mman.h>

#ifndef __USE_POSIX
#include <bits/types/sigset_t.h>

#include <bits/sigaction.h>
int sigaction(int, const struct sigaction *, struct sigaction *);
int sigfillset(sigset_t *);
int sigdelset(sigset_t *, int);
#endif
int sigaltstack(const stack_t *, stack_t *);
int pthread_sigmask(int, const sigset_t *, sigset_t *);
locale_t newlocale(int, const char *, locale_t);
locale_t uselocale(locale_t);
void freelocale(locale_t);
ssize_t pread(int, void *, size_t, off_t);
ssize_t pwrite(int, const void *, size_t, off_t);
int madvise(void *, size_t, int);
int lstat(const char *, struct stat *);
int mkstemp(char *);
char *realpath(const char *, char *);
int nanosleep(const struct timespec *, struct timespec *);
int clock_gettime(__clockid_t, struct timespec *);
int posix_fadvise(int, off_t, off_t, int);

#ifndef SA_RESTART
#define SA_ONSTACK 0x08000000
#define SA_RESTART 0x10000000
#define SA_RESETHAND 0x80000000
#endif
#ifndef CLOCK_MONOTONIC
#define CLOCK_MONOTONIC 1
#define CLOCK_THREAD_CPUTIME_ID 3
#endif
#ifndef POSIX_FADV_WILLNEED
#define POSIX_FADV_WILLNEED 3
#define POSIX_FADV_DONTNEED 4
#endif
#ifndef O_CLOEXEC
#define O_CLOEXEC __O_CLOEXEC
#define FTMR_NANOSECONDS(about, time) ((about)->st_##time##ensec)
#endif
#endif

#ifndef FTMR_NANOSECONDS
#define FTMR_NANOSECONDS(about, time) ((about)->st_##time.tv_nsec)
#endif

#endif
