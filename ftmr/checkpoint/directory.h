/* A job's checkpoint directory: claiming it, deciding whether to trust it, and clearing it away.
 *
 *     DIRECTORY/PROGRAM-IDENTITY/lock
 *                               /attempt-LAUNCH/journal, data-*, task-*, test-*
 *
 * Each launch renames the attempt directory, so ranks left over from another cannot write there. */
#ifndef FTMR_CHECKPOINT_DIRECTORY_H
#define FTMR_CHECKPOINT_DIRECTORY_H

#include "../io/publish.h"
#include "save.h"

#define FTMR_DEFAULT_CHECKPOINT_DIR ".ftmr"
#define FTMR_HOW_TO_FORCE "set FTMR_RESUME=force if it computes the same, or "

FTMR_FN ftmr_path ftmr_attempt_directory(const ftmr_checkpoints *checkpoints)
{
    return ftmr_path_of("%s/attempt-%016" PRIx64, checkpoints->job_directory.text,
                        checkpoints->launch);
}

FTMR_FN void ftmr_empty_attempt(ftmr_status *status, const char *directory)
{
    const char *kinds[] = {"journal", "data-", "task-", "test-", "partial-"};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        ftmr_remove_files(status, directory, kinds[i]);
}

/* The lock goes with the processes that hold it. Those of a job that was just killed may linger. */
FTMR_FN bool ftmr_lock_job(ftmr_checkpoints *checkpoints)
{
    ftmr_path path = ftmr_path_of("%s/lock", checkpoints->job_directory.text);
    for (int tries = 0; tries < 20; tries++) {
        /* Another job may remove the parent, once that is empty, between these two steps. */
        int lock = ftmr_make_directories(checkpoints->job_directory.text, 0700)
                       ? ftmr_open_file(path.text, O_RDWR | O_CREAT, 0600)
                       : -1;
        if (lock < 0 && errno != ENOENT)
            return false;
        if (lock >= 0 && (ftmr_lock_file(lock, true) || errno != EWOULDBLOCK)) {
            ftmr_lock_file(checkpoints->lock = lock, false);
            return true;
        }
        if (lock >= 0) {
            ftmr_close_file(lock);
            ftmr_sleep(0.1);
            errno = EWOULDBLOCK;
        }
    }
    return errno == EWOULDBLOCK &&
           FTMR_ERROR(checkpoints->status, "this job is already running: another copy holds %s",
                      path.text);
}

/* Ranks save at their own pace, so some files may be of work that the journal knows nothing of, and
 * that can therefore not be rechecked. They go; of the others, this notes which datasets they hold.
 */
FTMR_FN void ftmr_take_inventory(ftmr_checkpoints *checkpoints, const char *directory,
                                 ftmr_str journal)
{
    ftmr_journal_entry last = FTMR_ZERO;
    uint32_t stages = ftmr_count_entries(ftmr_split_journal(journal).stages, &last);
    ftmr_names names = FTMR_ZERO;
    ftmr_remove_files(checkpoints->status, directory, "partial-");
    ftmr_list_directory(checkpoints->status, directory, "", &names);
    FTMR_EACH (name, names) {
        ftmr_path path = ftmr_path_of("%s/%s", directory, *name);
        bool is_data = !ftmr_is_progress_file(*name);
        if (ftmr_number_in_name(*name) == UINT32_MAX)
            continue;
        if (ftmr_stage_of_file(*name) + (is_data && !last.known.size && last.tasks.size <= 1) >=
            stages)
            ftmr_remove_file(path.text);
        else if (is_data)
            ftmr_bits_add(checkpoints->status, &checkpoints->on_disk, ftmr_number_in_name(*name));
    }
    ftmr_names_free(&names);
}

/* What differs between a checkpoint and this job, or NULL. */
FTMR_FN const char *ftmr_what_changed(const ftmr_checkpoints *checkpoints,
                                      const ftmr_head_of_journal *saved)
{
    ftmr_head_of_journal now = ftmr_journal_head(&checkpoints->journal);
    if (now.partitions_setting != saved->partitions_setting &&
        now.partitions_setting != saved->partitions && now.partitions_setting)
        return "FTMR_PARTITIONS has changed; restore it, or ";
    if (now.split_setting != saved->split_setting)
        return "FTMR_SPLIT_SIZE has changed; restore it, or ";
    if (now.seed != saved->seed)
        return "FTMR_SEED has changed; restore it, or ";
    if (now.votes != saved->votes)
        return "FTMR_QUORUM has changed; restore it, or ";
    if (now.partitions_setting != saved->partitions_setting && !now.partitions_setting)
        return "FTMR_PARTITIONS was set and is not now; restore it, or ";
    if (now.program != saved->program && checkpoints->settings->resume != FTMR_RESUME_FORCE)
        return "the program has changed; " FTMR_HOW_TO_FORCE;
    return NULL;
}

/* Reads the journal of an earlier attempt, unless it is to be discarded or cannot be used. */
FTMR_FN void ftmr_consider_attempt(ftmr_checkpoints *checkpoints, const char *directory,
                                   ftmr_bytes *journal)
{
    ftmr_journal_state state = checkpoints->settings->resume == FTMR_RESUME_DISCARD
                                   ? FTMR_NO_JOURNAL
                                   : ftmr_read_journal(checkpoints->pager, directory, journal);
    if (state == FTMR_JOURNAL_UNREADABLE)
        ftmr_file_error(checkpoints->status, "read the checkpoint in", directory);
    const char *change = state == FTMR_JOURNAL_NEWER ? "a newer ftmr made it; use that, or " : NULL;
    ftmr_path words;
    if (state == FTMR_JOURNAL_READ) {
        ftmr_journal_parts parts = ftmr_split_journal(ftmr_view(journal));
        ftmr_str library = ftmr_changed_library(checkpoints->status, parts.libraries,
                                                ftmr_view(&checkpoints->journal.libraries));
        words = ftmr_path_of("the program has changed, in its library %.*s; " FTMR_HOW_TO_FORCE,
                             (int)library.size, library.data);
        change = ftmr_what_changed(checkpoints, &parts.head);
        if (!change && library.size && checkpoints->settings->resume != FTMR_RESUME_FORCE)
            change = words.text;
    }
    if (change)
        ftmr_end_with(checkpoints->status, FTMR_FAILED,
                      "cannot resume from the checkpoint in %s: %s" FTMR_HOW_TO_DISCARD,
                      checkpoints->job_directory.text, change);
    if (state == FTMR_JOURNAL_DAMAGED)
        ftmr_log("checkpoint file %s/journal is damaged; the job starts again", directory);
    if (!checkpoints->status->code && state != FTMR_JOURNAL_READ)
        ftmr_empty_attempt(checkpoints->status, directory);
}

/* The leader's part of opening a job. Returns whether checkpoints can be written. */
FTMR_FN bool ftmr_claim_directory(ftmr_checkpoints *checkpoints, ftmr_bytes *journal)
{
    const char *directory = checkpoints->job_directory.text;
    ftmr_path attempt = ftmr_attempt_directory(checkpoints);
    ftmr_names names = FTMR_ZERO;
    bool usable = ftmr_lock_job(checkpoints) &&
                  ftmr_list_directory(checkpoints->status, directory, "attempt-", &names);
    for (size_t i = 0; usable && i < names.count && !journal->count && !checkpoints->status->code;
         i++) {
        ftmr_path earlier = ftmr_path_of("%s/%s", directory, names.at[i]);
        ftmr_consider_attempt(checkpoints, earlier.text, journal);
        if (journal->count && !checkpoints->status->code &&
            (usable = ftmr_rename(earlier.text, attempt.text)))
            ftmr_take_inventory(checkpoints, attempt.text, ftmr_view(journal));
    }
    usable = usable && !checkpoints->status->code && ftmr_make_directories(attempt.text, 0700);
    int reason = errno;
    ftmr_names_free(&names);
    if (usable || checkpoints->status->code)
        return usable;
    if (checkpoints->settings->checkpoint_dir.text[0])
        return FTMR_ERROR(checkpoints->status, "cannot use FTMR_CHECKPOINT_DIR=%s: %s",
                          checkpoints->settings->checkpoint_dir.text, strerror(reason));
    if (!checkpoints->settings->checkpoints_off)
        ftmr_log("cannot create %s: %s; no checkpoints will be written unless FTMR_CHECKPOINT_DIR "
                 "is set",
                 directory, strerror(reason));
    return false;
}

/* Every rank's part, once the leader has made the directory. */
FTMR_FN void ftmr_join_directory(ftmr_checkpoints *checkpoints, const char *host,
                                 const char *local_directory)
{
    ftmr_path lock = ftmr_path_of("%s/lock", checkpoints->job_directory.text);
    ftmr_file_info shared, local;
    checkpoints->copier.directory = ftmr_attempt_directory(checkpoints);
    if (!ftmr_stat_path(checkpoints->copier.directory.text, &shared)) {
        ftmr_end_with(
            checkpoints->status, FTMR_FAILED,
            "rank %d on %s cannot see %s: %s; set FTMR_CHECKPOINT_DIR to a directory that "
            "all nodes share",
            checkpoints->rank, host, checkpoints->job_directory.text, strerror(errno));
        return;
    }
    if (checkpoints->lock < 0)
        checkpoints->lock = ftmr_hold(lock.text);
    if (ftmr_stat_path(local_directory, &local) && local.device != shared.device)
        checkpoints->copier.local_directory = ftmr_path_of("%s", local_directory);
}

/* Keeps a checkpoint if `keep` and there is one, and removes all else that ftmr has made. */
FTMR_FN void ftmr_clear_directory(ftmr_checkpoints *checkpoints, bool keep)
{
    const char *directory = checkpoints->job_directory.text;
    ftmr_path attempt = ftmr_attempt_directory(checkpoints), parent = ftmr_parent_of(directory);
    ftmr_path journal = ftmr_path_of("%s/journal", attempt.text);
    ftmr_names attempts = FTMR_ZERO;
    if (!*directory)
        return;
    if (!keep || !ftmr_exists(journal.text))
        ftmr_empty_attempt(checkpoints->status, attempt.text);
    ftmr_remove_files(checkpoints->status, directory, "crash-");
    ftmr_list_directory(checkpoints->status, directory, "attempt-", &attempts);
    if (!attempts.count)
        ftmr_remove_files(checkpoints->status, directory, "lock");
    ftmr_names_free(&attempts);
    if (!checkpoints->settings->checkpoint_dir.text[0])
        ftmr_remove_directory(parent.text);
}

#endif
