/* Ending a job whose record kills one rank after another. */
#ifndef FTMR_JOB_BLAME_H
#define FTMR_JOB_BLAME_H

#include "describe.h"

/* For deaths that leave no note, such as by the kernel's out-of-memory killer. */
enum { FTMR_MOST_DEATHS_IN_A_TASK = 8 };

/* Fails the job if two ranks have crashed in one task. */
FTMR_FN void ftmr_check_crash_notes(ftmr_job *job)
{
    const char *directory = job->checkpoints.job_directory.text;
    ftmr_names names = FTMR_ZERO;
    ftmr_bytes note = FTMR_ZERO;
    ftmr_list_directory(&job->status, directory, "crash-", &names);
    for (size_t i = 1; i < names.count; i++) {
        size_t task_end = strlen("crash-0123456789abcdef-");
        if (strlen(names.at[i]) <= task_end)
            continue;
        task_end += strcspn(names.at[i] + task_end, "-") + 1;
        ftmr_path path = ftmr_path_of("%s/%s", directory, names.at[i]);
        if (!strncmp(names.at[i - 1], names.at[i], task_end) &&
            ftmr_read_file(&job->status, path.text, &note)) {
            ftmr_str text = ftmr_trim(ftmr_view(&note));
            ftmr_end_with(&job->status, FTMR_FAILED,
                          "giving up, since a second rank %.*s: the callback cannot handle a "
                          "record there",
                          (int)text.size, text.data);
        }
    }
    free(note.at);
    ftmr_names_free(&names);
}

FTMR_FN unsigned ftmr_deaths_in(const ftmr_job *job, const ftmr_stage *stage, uint32_t task)
{
    unsigned deaths = 0;
    FTMR_EACH (name, job->fatal_tasks)
        deaths += *name == ((uint64_t)stage->id << 32 | task);
    return deaths;
}

FTMR_FN void ftmr_blame_task(ftmr_job *job, const ftmr_stage *stage, uint32_t task)
{
    FTMR_PUSH(&job->status, job->fatal_tasks, (uint64_t)stage->id << 32 | task);
    unsigned deaths = ftmr_deaths_in(job, stage, task);
    if (deaths < FTMR_MOST_DEATHS_IN_A_TASK)
        return;
    ftmr_description where = ftmr_describe_task(stage, task);
    ftmr_end_with(&job->status, FTMR_FAILED,
                  "giving up, since %u ranks have been killed in %s; it may need more memory than "
                  "the nodes have",
                  deaths, where.text);
}

#endif
