/* Who a job is, so that a restart finds its checkpoints and no other job does. */
#ifndef FTMR_DRIVER_IDENTITY_H
#define FTMR_DRIVER_IDENTITY_H

#include "../checkpoint/directory.h"
#include "job.h"

FTMR_FN uint64_t ftmr_program_fingerprint(ftmr_status *status)
{
    const char *path = "/proc/self/exe";
    if (!ftmr_process()->program && ftmr_may_access(path, false))
        ftmr_process()->program = ftmr_fingerprint_file(status, path);
    return ftmr_process()->program;
}

typedef struct {
    const ftmr_options *options;
    uint64_t earlier_jobs;
    int first_world_rank; /* Of the communicator as it was given, dead or alive. */
} ftmr_opening;

/* Sets the identity, which a restart has too, and the launch, which is this attempt's alone. */
FTMR_FN void ftmr_identify(ftmr_job *job, const ftmr_opening *opening)
{
    if (!ftmr_read_file(&job->status, "/proc/self/cmdline", &job->checkpoints.journal.command))
        ftmr_file_error(&job->status, "read", "/proc/self/cmdline");
    ftmr_str command = ftmr_view(&job->checkpoints.journal.command);
    const char *program = ftmr_base_name(command.data), *name = opening->options->name;
    ftmr_take(&command, (size_t)(program - command.data));
    uint64_t identity = ftmr_fingerprint(0, command.data, command.size);
    identity = name ? ftmr_fingerprint_text(identity, name)
                    : ftmr_fingerprint_number(identity, opening->earlier_jobs);
    /* Jobs may run side by side on parts of the world. */
    job->identity = ftmr_fingerprint_number(identity, (uint64_t)opening->first_world_rank);
    job->checkpoints.launch =
        ftmr_entropy() ^ ftmr_fingerprint(0, &job->metrics.opened, sizeof job->metrics.opened);
    job->checkpoints.journal.program = ftmr_program_fingerprint(&job->status);
    ftmr_list_libraries(&job->status, &job->checkpoints.journal.libraries);

    const char *given = job->settings.checkpoint_dir.text;
    ftmr_path base;
    if (!ftmr_resolve_path(*given ? given : FTMR_DEFAULT_CHECKPOINT_DIR, &base))
        base = ftmr_path_of("%s", *given ? given : FTMR_DEFAULT_CHECKPOINT_DIR);
    job->checkpoints.job_directory =
        ftmr_path_of("%s/%.64s-%016" PRIx64, base.text, program, job->identity);
}

#endif
