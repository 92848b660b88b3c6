/* What the machine under this rank offers: memory, and a disk to spill to. */
#ifndef FTMR_JOB_NODE_H
#define FTMR_JOB_NODE_H

#include "../base/file.h"

/* The least limit in `file` of a control group and those above it. */
FTMR_FN size_t ftmr_cgroup_limit(ftmr_status *status, const char *mount, const char *group,
                                 const char *file)
{
    size_t least = SIZE_MAX;
    ftmr_bytes text = FTMR_ZERO;
    ftmr_path path = ftmr_path_of("%.*s", (int)strcspn(group, "\n"), group);
    for (char *slash = path.text + strlen(path.text); slash; slash = strrchr(path.text, '/')) {
        *slash = 0;
        ftmr_path limit = ftmr_path_of("%s%s/%s", mount, path.text, file);
        size_t bytes = ftmr_read_file(status, limit.text, &text) ? strtoull(text.at, NULL, 10) : 0;
        least = bytes ? ftmr_min(least, bytes) : least; /* "max" reads as 0. */
    }
    free(text.at);
    return least;
}

/* Half of what the node, the control group and the process's limits allow each of `sharers`. */
FTMR_FN size_t ftmr_default_memory(ftmr_status *status, size_t sharers)
{
    size_t bytes = ftmr_node_memory_bytes();
    ftmr_bytes text = FTMR_ZERO;
    if (ftmr_read_file(status, "/proc/self/cgroup", &text)) {
        const char *unified = strstr(text.at, "0::"), *split = strstr(text.at, ":memory:");
        if (unified)
            bytes = ftmr_min(
                bytes, ftmr_cgroup_limit(status, "/sys/fs/cgroup", unified + 3, "memory.max"));
        if (split)
            bytes = ftmr_min(bytes, ftmr_cgroup_limit(status, "/sys/fs/cgroup/memory", split + 8,
                                                      "memory.limit_in_bytes"));
    }
    bytes /= sharers;
    size_t limit = ftmr_address_limit_bytes();
    if (limit != SIZE_MAX && ftmr_read_file(status, "/proc/self/statm", &text)) {
        size_t mapped = strtoull(text.at, NULL, 10) * ftmr_system_page_bytes();
        bytes = ftmr_min(bytes, limit - ftmr_min(mapped, limit));
    }
    free(text.at);
    return bytes / 2;
}

FTMR_FN const char *ftmr_temporary_directory(void)
{
    const char *directory = ftmr_environment("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

/* Spilling to a RAM disk would free nothing. */
FTMR_FN const char *ftmr_default_spill_directory(void)
{
    const char *candidates[] = {ftmr_temporary_directory(), "/var/tmp"};
    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++)
        if (ftmr_is_on_disk(candidates[i]) && ftmr_may_access(candidates[i], true))
            return candidates[i];
    return ".";
}

#endif
