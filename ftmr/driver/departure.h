/* When a restart departs from its checkpoint, as a host does that resumes from a restart file of
 * its own. The job goes on from there and computes; the checkpoint is kept, since it may have taken
 * hours. */
#ifndef FTMR_DRIVER_DEPARTURE_H
#define FTMR_DRIVER_DEPARTURE_H

#include "../checkpoint/directory.h"
#include "state.h"

typedef struct {
    uint32_t stage; /* The first that is not as the journal has it. */
    const char *reason;
} ftmr_departure;

/* The leader moves the checkpoint to a directory that FTMR_CHECKPOINT_DIR could name. The files of
 * earlier stages are linked back, and where links fail those stages are computed again. */
FTMR_FN void ftmr_keep_checkpoint(ftmr_job *job, const void *context, ftmr_bytes *answer)
{
    const ftmr_departure *departure = (const ftmr_departure *)context;
    const char *directory = job->checkpoints.job_directory.text;
    ftmr_path attempt = ftmr_attempt_directory(&job->checkpoints), base = ftmr_parent_of(directory);
    ftmr_path shelf = ftmr_path_of("%s/kept-%016" PRIx64, base.text, job->checkpoints.launch);
    ftmr_path parent = ftmr_path_of("%s/%s", shelf.text, ftmr_base_name(directory));
    ftmr_path kept = ftmr_path_of("%s/%s", parent.text, ftmr_base_name(attempt.text));
    ftmr_names names = FTMR_ZERO;
    (void)answer;
    /* A leader that has died may have moved it already. */
    if (!ftmr_make_directories(parent.text, 0700) ||
        !(ftmr_rename(attempt.text, kept.text) || errno == ENOENT || errno == ENOTEMPTY ||
          errno == EEXIST) ||
        !ftmr_make_directories(attempt.text, 0700) || !ftmr_sync_directory(directory)) {
        ftmr_file_error(&job->status, "move the checkpoint to", shelf.text);
        return;
    }
    ftmr_list_directory(&job->status, kept.text, "", &names);
    FTMR_EACH (name, names) {
        ftmr_path from = ftmr_path_of("%s/%s", kept.text, *name);
        ftmr_path to = ftmr_path_of("%s/%s", attempt.text, *name);
        if (ftmr_stage_of_file(*name) < departure->stage)
            ftmr_link_file(from.text, to.text);
    }
    ftmr_names_free(&names);
    ftmr_log("%s, so the job goes on from here without its checkpoint. That is kept in %s: remove "
             "it, or resume it with FTMR_CHECKPOINT_DIR set to that",
             departure->reason, shelf.text);
}

/* On every rank. */
FTMR_FN FTMR_PRINTF(3) void ftmr_depart(ftmr_job *job, uint32_t stage, const char *format, ...)
{
    ftmr_checkpoints *checkpoints = &job->checkpoints;
    char reason[768];
    ftmr_departure departure = {stage, reason};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    ftmr_await_batches(checkpoints);
    if (ftmr_synchronise(&job->coordinator))
        ftmr_ask_leader(job, ftmr_keep_checkpoint, &departure);
    if (!ftmr_ok(job))
        return;
    checkpoints->journal.to_replay.size = checkpoints->journal.written = 0;
    checkpoints->journal.uncounted_stages =
        (uint32_t)ftmr_min(checkpoints->journal.uncounted_stages, stage);
    ftmr_forget_saves(&job->store);
}

/* For a call that is not the journal's next. */
FTMR_FN void ftmr_depart_at_call(ftmr_job *job, uint32_t stage, const char *now)
{
    ftmr_str rest = job->checkpoints.journal.to_replay;
    const char *before = ftmr_take_entry(&rest).name;
    ftmr_depart(job, stage, "the program now calls %s, where it called %s%s", now, before,
                strcmp(now, before) ? "" : " with other parameters or data");
}

#endif
