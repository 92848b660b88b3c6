/* ftmr-run --status: how far the checkpointed jobs in a directory have come. */
#ifndef TOOLS_STATUS_H
#define TOOLS_STATUS_H

#include "../../ftmr/io/journal_head.h"
#include "../../ftmr/io/publish.h"
#include "children.h"

static inline uint64_t bytes_in(const char *directory)
{
    ftmr_names names = {0};
    struct stat info;
    uint64_t bytes = 0;
    ftmr_list_directory(&heap, directory, "", &names);
    FTMR_EACH (name, names)
        if (stat(ftmr_path_of("%s/%s", directory, *name).text, &info) == 0)
            bytes += (uint64_t)info.st_size;
    ftmr_names_free(&names);
    return bytes;
}

static inline void show_checkpoint(const char *attempt, ftmr_str journal)
{
    ftmr_journal_parts parts = ftmr_split_journal(journal);
    printf("  command:   ");
    for (ftmr_str rest = parts.command; rest.size;)
        printf(" %s", ftmr_excerpt_of(ftmr_take_field(&rest, 0)).text);
    printf("\n  progress:   %" PRIu64 " stages done, and %" PRIu64 " of %" PRIu64 " tasks of %s\n"
           "  checkpoint: %.1f MB, %" PRId64 " s old\n",
           parts.head.stages_done, parts.head.tasks_done, parts.head.tasks,
           ftmr_excerpt_of(ftmr_cstr(parts.stage)).text, (double)bytes_in(attempt) / 1e6,
           (int64_t)((uint64_t)time(NULL) - parts.head.saved_at));
}

static inline bool show_job(const char *directory)
{
    ftmr_names attempts = {0};
    ftmr_pager pager;
    ftmr_pager_init(&pager, &heap);
    ftmr_list_directory(&heap, directory, "attempt-", &attempts);
    FTMR_EACH (name, attempts) {
        ftmr_path attempt = ftmr_path_of("%s/%s", directory, *name);
        ftmr_bytes journal = {0};
        ftmr_journal_state state = ftmr_read_journal(&pager, attempt.text, &journal);
        printf("%s: %s\n", directory,
               ftmr_is_held(ftmr_path_of("%s/lock", directory).text) ? "running" : "not running");
        if (state == FTMR_JOURNAL_READ)
            show_checkpoint(attempt.text, ftmr_view(&journal));
        else
            printf("  checkpoint: %s\n", state == FTMR_NO_JOURNAL      ? "none yet"
                                         : state == FTMR_JOURNAL_NEWER ? "made by a newer ftmr"
                                                                       : "damaged or unreadable");
        free(journal.at);
    }
    bool is_job = attempts.count;
    ftmr_names_free(&attempts);
    ftmr_pager_free(&pager);
    return is_job;
}

/* Jobs lie in the directory, or in one that is kept inside it. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static inline bool show_jobs(const char *directory, int depth)
{
    ftmr_names names = {0};
    bool any = show_job(directory);
    if (!any && depth)
        ftmr_list_directory(&heap, directory, "", &names);
    FTMR_EACH (name, names)
        any |= show_jobs(ftmr_path_of("%s/%s", directory, *name).text, depth - 1);
    ftmr_names_free(&names);
    return any;
}

static inline int show_status(const char *directory)
{
    if (!show_jobs(directory, 2))
        printf("no unfinished job in %s\n", directory);
    return FTMR_DONE;
}

#endif
