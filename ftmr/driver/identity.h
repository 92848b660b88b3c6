/* Who a job is, so that a restart finds its checkpoints and no other job does. */
#ifndef FTMR_DRIVER_IDENTITY_H
#define FTMR_DRIVER_IDENTITY_H

#include "../checkpoint/directory.h"
#include "../job/process.h"

FTMR_FN uint64_t ftmr_program_fingerprint(ftmr_status *status)
{
    const char *path = "/proc/self/exe";
    if (!ftmr_process.program && access(path, R_OK) == 0)
        ftmr_process.program = ftmr_fingerprint_file(status, path);
    return ftmr_process.program;
}

/* Tells apart jobs that run side by side on parts of the world. */
FTMR_FN uint64_t ftmr_first_world_rank(MPI_Comm comm)
{
    MPI_Group group, world;
    int first = 0, in_world = 0;
    MPI_Comm_group(comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_translate_ranks(group, 1, &first, world, &in_world);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    return (uint64_t)in_world;
}

typedef struct {
    const ftmr_options *options;
    uint64_t earlier_jobs;
} ftmr_opening;

/* Sets the identity, which a restart has too, and the launch, which is this attempt's alone. */
FTMR_FN void ftmr_identify(ftmr_job *job, const ftmr_opening *opening)
{
    if (!ftmr_read_file(&job->status, "/proc/self/cmdline", &job->command))
        ftmr_file_error(&job->status, "read", "/proc/self/cmdline");
    ftmr_str command = ftmr_view(&job->command);
    const char *program = ftmr_base_name(command.data), *name = opening->options->name;
    ftmr_take(&command, (size_t)(program - command.data));
    uint64_t identity = ftmr_fingerprint(0, command.data, command.size);
    identity = name ? ftmr_fingerprint_text(identity, name)
                    : ftmr_fingerprint_number(identity, opening->earlier_jobs);
    job->identity = ftmr_fingerprint_number(identity, ftmr_first_world_rank(job->wire.comm));
    getentropy(&job->launch, sizeof job->launch);
    job->launch ^= ftmr_fingerprint(0, &job->opened, sizeof job->opened);
    job->checkpoints.program = ftmr_program_fingerprint(&job->status);
    ftmr_list_libraries(&job->status, &job->checkpoints.libraries);

    const char *given = job->settings.checkpoint_dir.text;
    ftmr_path base;
    if (!ftmr_resolve_path(*given ? given : FTMR_DEFAULT_CHECKPOINT_DIR, &base))
        base = ftmr_path_of("%s", *given ? given : FTMR_DEFAULT_CHECKPOINT_DIR);
    job->checkpoints.job_directory =
        ftmr_path_of("%s/%.64s-%016" PRIx64, base.text, program, job->identity);
}

#endif
