/* A rank that crashes in a callback leaves a note. That is how survivors, and the next attempt,
 * tell a record that kills its rank from a kill that came from outside. */
#ifndef FTMR_CHECKPOINT_CRASH_NOTES_H
#define FTMR_CHECKPOINT_CRASH_NOTES_H

#include "checkpoints.h"

/* In a signal handler, so it allocates nothing. */
FTMR_FN void ftmr_write_crash_note(const ftmr_checkpoints *checkpoints, const ftmr_stage *stage,
                                   uint32_t task, const char *how)
{
    const char *directory = checkpoints->job_directory.text;
    ftmr_description where = ftmr_describe_task(stage, task);
    ftmr_path path =
        ftmr_path_of("%s/crash-%016" PRIx64 "-%" PRIu32 "-%016" PRIx64 "-%d", directory,
                     stage->signature, task, checkpoints->launch, checkpoints->rank);
    ftmr_path note = ftmr_path_of("ftmr: rank %d %s in %s\n", checkpoints->rank, how, where.text);
    if (ftmr_make_directories(directory, 0700))
        ftmr_write_file(path.text, ftmr_cstr(strstr(note.text, how)), 0600);
    ftmr_write_log(note.text);
}

/* Fails the job if two ranks have crashed in one task. */
FTMR_FN void ftmr_check_crash_notes(const ftmr_checkpoints *checkpoints)
{
    const char *directory = checkpoints->job_directory.text;
    ftmr_names names = FTMR_ZERO;
    ftmr_bytes note = FTMR_ZERO;
    ftmr_list_directory(checkpoints->status, directory, "crash-", &names);
    for (size_t i = 1; i < names.count; i++) {
        size_t task_end = strlen("crash-0123456789abcdef-");
        if (strlen(names.at[i]) <= task_end)
            continue;
        task_end += strcspn(names.at[i] + task_end, "-") + 1;
        ftmr_path path = ftmr_path_of("%s/%s", directory, names.at[i]);
        if (!strncmp(names.at[i - 1], names.at[i], task_end) &&
            ftmr_read_file(checkpoints->status, path.text, &note)) {
            ftmr_str text = ftmr_trim(ftmr_view(&note));
            ftmr_end_with(checkpoints->status, FTMR_FAILED,
                          "giving up, since a second rank %.*s: the callback cannot handle a "
                          "record there",
                          (int)text.size, text.data);
        }
    }
    free(note.at);
    ftmr_names_free(&names);
}

#endif
