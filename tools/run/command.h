/* The command that starts the ranks. */
#ifndef TOOLS_COMMAND_H
#define TOOLS_COMMAND_H

#include <wordexp.h>

#include "../../ftmr/base/pack.h"
#include "../../ftmr/io/heartbeat.h"
#include "children.h"

#ifndef FTMR_MPIRUN
#define FTMR_MPIRUN "mpirun"
#endif

typedef struct {
    uint64_t ranks;
    const char *mpirun, *launch, *mpi_options;
    ftmr_names hosts; /* Each perhaps with :SLOTS. */
    bool ulfm, tcp;
    int open_mpi; /* Its major version, or 0 for another MPI. */
} launcher;

/* Splits as a shell would, but runs nothing. */
static inline bool add_words(ftmr_names *words, const char *text)
{
    wordexp_t split;
    if (wordexp(text, &split, WRDE_NOCMD) != 0)
        return false;
    for (size_t i = 0; i < split.we_wordc; i++)
        add_word(words, split.we_wordv[i]);
    wordfree(&split);
    return true;
}

static inline bool find_program(const char *name, ftmr_path *path)
{
    const char *directories = getenv("PATH");
    *path = ftmr_path_of("%s", name);
    for (ftmr_str rest = ftmr_cstr(directories ? directories : "");
         !strchr(name, '/') && rest.size;) {
        ftmr_str directory = ftmr_take_field(&rest, ':');
        ftmr_path candidate = ftmr_path_of("%.*s/%s", (int)directory.size, directory.data, name);
        if (access(candidate.text, X_OK) == 0) {
            *path = candidate;
            break;
        }
    }
    return access(path->text, X_OK) == 0;
}

static inline bool is_built_for_ulfm(const char *name)
{
    const char mark[] = FTMR_BACKEND_MARK "ulfm";
    struct stat info;
    ftmr_path path;
    int file = find_program(name, &path) ? open(path.text, O_RDONLY) : -1;
    void *program = file >= 0 && fstat(file, &info) == 0 && S_ISREG(info.st_mode)
                        ? mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                        : MAP_FAILED;
    bool found =
        program != MAP_FAILED && memmem(program, (size_t)info.st_size, mark, sizeof mark - 1);
    if (program != MAP_FAILED)
        munmap(program, (size_t)info.st_size);
    if (file >= 0)
        close(file);
    return found;
}

/* Open MPI's major version, or 0 for another MPI, or -1 if the launcher cannot be run. */
static inline int open_mpi_version(const char *mpirun)
{
    posix_spawn_file_actions_t files;
    char said[256] = "", *command[] = {(char *)mpirun, "--version", NULL};
    int ends[2] = {-1, -1};
    pid_t child = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
    int problem = posix_spawnp(&child, mpirun, &files, NULL, command, environ);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    if (!problem && waitpid(child, NULL, 0) == child && read(ends[0], said, sizeof said - 1) < 0)
        problem = errno;
    close(ends[0]);
    const char *version = strstr(said, "Open MPI)")  ? strstr(said, ") ")
                          : strstr(said, "OpenRTE)") ? strstr(said, ") ")
                                                     : NULL;
    errno = problem;
    return problem ? -1 : version ? (int)strtol(version + 2, NULL, 10) : 0;
}

static inline bool is_one_node(const launcher *with)
{
    const char *nodes = getenv("SLURM_JOB_NUM_NODES");
    return !with->hosts.count && !with->mpi_options && !getenv("PBS_NODEFILE") &&
           !getenv("LSB_HOSTS") && !getenv("PE_HOSTFILE") && (!nodes || !strcmp(nodes, "1"));
}

static inline void add_open_mpi_options(const launcher *with, ftmr_names *words)
{
    bool five = with->open_mpi >= 5;
    add_words(words,
              five ? "--map-by :OVERSUBSCRIBE --bind-to none" : "--oversubscribe --bind-to none");
    if (!geteuid())
        add_word(words, "--allow-run-as-root");
    if (with->ulfm) /* Without the other two, Finalize and agreements can hang after a death. */
        add_words(words,
                  "--with-ft ulfm --mca async_mpi_finalize 1 --mca coll_ftagree_era_topology 2");
    if (with->tcp)
        add_words(words, "--mca pml ob1 --mca btl self,tcp");
    if (with->tcp && is_one_node(with))
        add_words(words, "--mca btl_tcp_if_include lo");
    if (!with->tcp && is_one_node(with) &&
        !getenv("OMPI_MCA_btl")) /* Looking for networks takes a second. */
        add_words(words,
                  five ? "--mca pml ob1 --mca btl self,sm" : "--mca pml ob1 --mca btl self,vader");
    if (is_one_node(with) || with->ulfm)
        setenv("UCX_MEM_EVENTS", "no", 0);
    for (char **variable = environ; *variable; variable++) {
        ftmr_path name = ftmr_path_of("%.*s", (int)strcspn(*variable, "="), *variable);
        if ((!strncmp(name.text, "FTMR_", 5) && strcmp(name.text, "FTMR_DOMAIN") != 0) ||
            !strcmp(name.text, "UCX_MEM_EVENTS")) {
            add_word(words, "-x");
            add_word(words, name.text);
        }
    }
}

/* Replaces each `mark` in the words. Returns whether there was any. */
static inline bool fill_in(ftmr_names *words, const char *mark, const char *value)
{
    bool any = false;
    FTMR_EACH (word, *words)
        for (size_t from = 0; strstr(*word + from, mark); any = true) {
            char *filled;
            int before = (int)(strstr(*word + from, mark) - *word);
            if (asprintf(&filled, "%.*s%s%s", before, *word, value, *word + before + strlen(mark)) <
                0)
                abort();
            free(*word);
            *word = filled;
            from = (size_t)before + strlen(value);
        }
    return any;
}

/* What comes before the program, for `ranks` ranks on the given hosts. Empty if it cannot be split.
 */
static inline ftmr_names launch_words(const launcher *with, uint64_t ranks, char *const *hosts,
                                      size_t host_count)
{
    ftmr_names words = {0};
    ftmr_bytes list = {0};
    ftmr_path count = ftmr_path_of("%" PRIu64, ranks);
    for (size_t i = 0; i < host_count; i++) {
        ftmr_path slots =
            ftmr_path_of(":%" PRIu64, (ranks + host_count - 1 - i) / host_count + (i >= ranks));
        ftmr_path host = ftmr_path_of("%s%s%s", i ? "," : "", hosts[i],
                                      with->launch || strchr(hosts[i], ':') ? "" : slots.text);
        ftmr_bytes_add(&heap, &list, host.text, strlen(host.text));
    }
    FTMR_PUSH(&heap, list, 0);
    bool good = true;
    if (with->launch) {
        ftmr_names text = {0};
        add_word(&text, with->launch);
        bool has_count = fill_in(&text, "{n}", "FTMR-RANKS");
        fill_in(&text, "{hosts}", "FTMR-HOSTS");
        good = add_words(&words, text.at[0]) && words.count;
        if (!has_count)
            add_words(&words, "-n FTMR-RANKS");
        fill_in(&words, "FTMR-RANKS", count.text);
        fill_in(&words, "FTMR-HOSTS", list.at);
        ftmr_names_free(&text);
    } else {
        add_word(&words, with->mpirun);
        if (with->open_mpi)
            add_open_mpi_options(with, &words);
        good = !with->mpi_options || add_words(&words, with->mpi_options);
        const char *rest[] = {with->open_mpi ? "--host" : "-hosts", list.at, "-n", count.text};
        for (size_t i = host_count ? 0 : 2; i < 4; i++)
            add_word(&words, rest[i]);
    }
    free(list.at);
    if (!good)
        ftmr_names_free(&words);
    return words;
}

#endif
