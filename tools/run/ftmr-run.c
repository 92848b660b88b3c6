/* ftmr-run: starts an ftmr program under MPI, and starts it again until its job is complete. */
#include <getopt.h>

#include "../../ftmr/job/settings.h"
#include "command.h"
#include "heartbeats.h"
#include "status.h"

static const char usage[] =
    "usage: ftmr-run -n RANKS [options] PROGRAM ARGS...\n"
    "       ftmr-run --status [DIRECTORY]\n"
    "Runs an ftmr program, and runs it again until its job is complete.\n"
    "  -n RANKS              how many ranks to start\n"
    "  --hosts A,B:SLOTS,... where to run; hosts that have gone are left out of later attempts\n"
    "  --mpirun PATH         the MPI launcher (default " FTMR_MPIRUN ")\n"
    "  --mpi-options 'TEXT'  more options for it\n"
    "  --launch 'COMMAND'    use this instead, such as srun; {n} and {hosts} are filled in,\n"
    "                        and -n RANKS is added if there is no {n}\n"
    "  --ulfm                the program is built for ULFM (found out unless it is a script)\n"
    "  --tcp                 have Open MPI use TCP\n"
    "  --timeout TIME        end an attempt that has not responded for this long (default 30s)\n"
    "  --start-timeout TIME  the same, before it has opened a job (default 10m)\n"
    "  --attempts N          give up after N in a row that saved nothing new (default 10)\n"
    "  --status              say how far the checkpointed jobs in DIRECTORY have come\n"
    "SIGUSR1, SIGTERM and Ctrl-C stop the job at a checkpoint; SIGQUIT or a second Ctrl-C kill "
    "it.\n"
    "Exit status: 0 done; 1 failed; 2 usage; 75 stopped, run again to go on.\n";

typedef struct {
    launcher with;
    double timeout, start_timeout;
    uint64_t attempts;
    char **program;
    ftmr_path directory; /* Where the ranks keep their heartbeats. */
    bool stopping;
} run;

#define SAY(format, ...) fprintf(stderr, "ftmr-run: " format "\n", __VA_ARGS__)

static _Noreturn void refuse(const char *problem, const char *about)
{
    SAY("%s%s; see ftmr-run --help", problem, about);
    exit(FTMR_USAGE);
}

static const char *checkpoint_directory(void)
{
    return ftmr_setting("FTMR_CHECKPOINT_DIR", ".ftmr");
}

static uint64_t count_argument(const char *option)
{
    uint64_t count;
    if (!ftmr_parse_u64(ftmr_cstr(optarg), &count) || !count || count > INT32_MAX)
        refuse("a positive number is needed for ", option);
    return count;
}

static double time_argument(const char *option)
{
    double seconds;
    if (!ftmr_parse_quantity(optarg, FTMR_TIME_UNITS, &seconds) || seconds < 1)
        refuse("a time of at least 1s is needed for ", option);
    return seconds;
}

static void parse_options(int argc, char **argv, run *job)
{
    static const struct option known[] = {
        {"hosts", 1, NULL, 'H'},   {"mpirun", 1, NULL, 'm'},        {"mpi-options", 1, NULL, 'o'},
        {"launch", 1, NULL, 'l'},  {"ulfm", 0, NULL, 'u'},          {"tcp", 0, NULL, 'p'},
        {"timeout", 1, NULL, 't'}, {"start-timeout", 1, NULL, 's'}, {"attempts", 1, NULL, 'a'},
        {"status", 0, NULL, 'S'},  {"help", 0, NULL, 'h'},          {0}};
    launcher *with = &job->with;
    for (int found; (found = getopt_long(argc, argv, "+n:h", known, NULL)) != -1;) {
        if (found == '?')
            refuse("bad option", "");
        if (found == 'h')
            exit(fputs(usage, stdout) < 0);
        if (found == 'S')
            exit(show_status(optind < argc ? argv[optind] : checkpoint_directory()));
        for (char *host = found == 'H' ? strtok(optarg, ",") : NULL; host; host = strtok(NULL, ","))
            add_word(&with->hosts, host);
        with->ranks = found == 'n' ? count_argument("-n") : with->ranks;
        with->mpirun = found == 'm' ? optarg : with->mpirun;
        with->mpi_options = found == 'o' ? optarg : with->mpi_options;
        with->launch = found == 'l' ? optarg : with->launch;
        with->ulfm |= found == 'u';
        with->tcp |= found == 'p';
        job->timeout = found == 't' ? time_argument("--timeout") : job->timeout;
        job->start_timeout = found == 's' ? time_argument("--start-timeout") : job->start_timeout;
        job->attempts = found == 'a' ? count_argument("--attempts") : job->attempts;
    }
    if (!with->ranks || optind == argc)
        refuse("missing ", with->ranks ? "PROGRAM" : "-n RANKS");
    job->program = argv + optind;
}

/* ---- One attempt */

/* Stops are passed on as SIGUSR1, after which launchers wait; after SIGTERM they kill. Returns
 * whether to kill the attempt instead. */
static bool forward(run *job, pid_t child, int number)
{
    if (number == SIGQUIT || (number == SIGINT && job->stopping))
        return job->stopping = true;
    if (number && !job->stopping) {
        SAY("stopping the job on SIG%s", sigabbrev_np(number));
        kill(child, SIGUSR1);
    }
    job->stopping |= number != 0;
    return false;
}

static bool has_frozen_process(void)
{
    pids frozen = descendants("T");
    free(frozen.at);
    return frozen.count;
}

/* Returns the launcher's status, or -1 if the attempt had to be ended. */
static int watch(run *job, pid_t child)
{
    double alive = ftmr_seconds(), thawed = alive, looked = alive;
    uint64_t life = 0;
    int status = -1;
    while (!has_ended(child, &status) && !forward(job, child, await_signal())) {
        double now = ftmr_seconds();
        if (now - looked < job->timeout / 10)
            continue;
        looked = now;
        heartbeats all = read_heartbeats(job->directory.text);
        alive = all.life != life || all.unwatched ? now : alive;
        thawed = has_frozen_process() ? thawed : now;
        life = all.life;
        if (now - thawed < job->timeout &&
            now - alive < (all.ranks ? job->timeout : job->start_timeout))
            continue;
        SAY("%s; ending this attempt", now - thawed >= job->timeout ? "a process is frozen"
                                       : all.ranks ? "the job has stopped responding"
                                                   : "no job was opened within --start-timeout");
        break;
    }
    if (status < 0) { /* The launcher gets a moment to end the ranks on other nodes. */
        kill(child, SIGTERM);
        int ignored;
        for (int tries = 0; tries < 30 && !has_ended(child, &ignored); tries++)
            ftmr_sleep(0.1);
    }
    kill_descendants();
    return status;
}

static int attempt(run *job, uint64_t ranks)
{
    ftmr_names command = launch_words(&job->with, ranks, job->with.hosts.at, job->with.hosts.count);
    if (!command.count)
        refuse("cannot split the words of ", job->with.launch ? "--launch" : "--mpi-options");
    for (char **word = job->program; *word; word++)
        add_word(&command, *word);
    pid_t child = start_child(&command, false);
    if (!child)
        SAY("cannot run %s: %s", command.at[0], strerror(errno));
    ftmr_names_free(&command);
    return child ? watch(job, child) : 127;
}

/* ---- Between attempts */

/* Keeps the hosts on which the launcher can still run something. */
static void drop_lost_hosts(run *job)
{
    ftmr_names *hosts = &job->with.hosts;
    pid_t *probes = FTMR_NEW(&heap, pid_t, hosts->count);
    size_t kept = 0;
    for (size_t i = 0; i < hosts->count; i++) {
        ftmr_names command = launch_words(&job->with, 1, hosts->at + i, 1);
        add_word(&command, "true");
        probes[i] = start_child(&command, true);
        ftmr_names_free(&command);
    }
    double deadline = ftmr_seconds() + job->timeout;
    for (size_t i = 0; i < hosts->count; i++) {
        int status = -1;
        while (probes[i] && !has_ended(probes[i], &status) && ftmr_seconds() < deadline)
            ftmr_sleep(0.02);
        if (status == 0) {
            hosts->at[kept++] = hosts->at[i];
        } else {
            SAY("host %s does not answer, and is left out", hosts->at[i]);
            free(hosts->at[i]);
        }
    }
    hosts->count = kept;
    kill_descendants();
    free(probes);
}

/* A directory for each attempt, so that ranks left over from one cannot speak for the next. */
static void make_heartbeat_directory(run *job)
{
    const char *parents[] = {checkpoint_directory(), ftmr_setting("TMPDIR", "/tmp")};
    ftmr_path parent;
    for (size_t i = 0; i < 6; i++) { /* A job that ends may just have removed the empty parent. */
        if (!ftmr_resolve_path(parents[i / 3], &parent) ||
            !ftmr_make_directories(parent.text, 0700))
            continue;
        job->directory = ftmr_path_of("%s/ftmr-run-XXXXXX", parent.text);
        if (mkdtemp(job->directory.text) &&
            setenv("FTMR_LAUNCHER_DIR", job->directory.text, 1) == 0)
            return;
    }
    SAY("cannot create a directory in %s: %s", parents[0], strerror(errno));
    exit(FTMR_FAILED);
}

static bool only_asks_for_help(char **program)
{
    for (; *program; program++)
        if (!strcmp(*program, "--help") || !strcmp(*program, "-h") ||
            !strcmp(*program, "--version"))
            return true;
    return false;
}

/* The exit status if this attempt settles it, or else -1. The launcher's own cannot be trusted:
 * under ULFM it is 0 even when every rank has died. */
static int verdict(const run *job, const heartbeats *all, int status)
{
    bool killed =
        status < 0 || status > 128 || status == SIGKILL || status == SIGTERM; /* MPICH's way. */
    if (all->failure)
        return all->failure;
    if (all->finished)
        return killed ? FTMR_DONE : status;
    if (!all->ranks && (status == FTMR_USAGE || status == 127 || only_asks_for_help(job->program)))
        return status == 127 ? FTMR_FAILED : status;
    return job->stopping ? FTMR_STOPPED : -1;
}

/* What was meant for the first attempt must not be done again, and its time limit runs on. */
static bool carry_settings_over(const heartbeats *all, double started, double time_limit)
{
    const char *resume = getenv("FTMR_RESUME");
    double left = time_limit - (ftmr_seconds() - started);
    if (resume && !strcmp(resume, "discard") && (all->saves || all->jobs))
        unsetenv("FTMR_RESUME");
    unsetenv("FTMR_INJECT");
    if (time_limit > 0)
        setenv("FTMR_TIME_LIMIT", ftmr_path_of("%.3fs", left).text, 1);
    return time_limit <= 0 || left > 1;
}

static int run_until_complete(run *job)
{
    const size_t hosts = job->with.hosts.count;
    double started = ftmr_seconds(), time_limit = ftmr_time_setting(&heap, "FTMR_TIME_LIMIT", NULL);
    uint64_t ranks = job->with.ranks, fruitless = 0, unopened = 0, most_jobs = 0;
    for (uint64_t number = 1;; number++) {
        make_heartbeat_directory(job);
        int status = attempt(job, ranks);
        heartbeats all = read_heartbeats(job->directory.text);
        ftmr_remove_files(&heap, job->directory.text, "heartbeat-");
        int result = verdict(job, &all, status);
        if (result >= 0)
            return result;
        fruitless =
            all.jobs > most_jobs || (all.jobs == most_jobs && all.saves) ? 0 : fruitless + 1;
        unopened = all.ranks ? 0 : unopened + 1;
        most_jobs = ftmr_max(most_jobs, all.jobs);
        if (fruitless >= job->attempts || unopened > 3) {
            SAY("giving up: %" PRIu64 " attempts in a row %s", unopened > 3 ? unopened : fruitless,
                unopened > 3 ? "ended before the program opened an ftmr job"
                             : "ended without saving anything new");
            return FTMR_FAILED;
        }
        if (!carry_settings_over(&all, started, time_limit))
            return FTMR_STOPPED;
        if (hosts)
            drop_lost_hosts(job);
        if (hosts && !job->with.hosts.count) {
            SAY("giving up: %s", "no host is left");
            return FTMR_FAILED;
        }
        ranks = hosts ? (job->with.ranks * job->with.hosts.count + hosts - 1) / hosts : ranks;
        SAY("attempt %" PRIu64 " ended with the job unfinished; starting again on %" PRIu64
            " ranks",
            number, ranks);
    }
}

int main(int argc, char **argv)
{
    run job = {.with.mpirun = FTMR_MPIRUN, .timeout = 30, .start_timeout = 600, .attempts = 10};
    ftmr_path program;
    parse_options(argc, argv, &job);
    if (!job.with.hosts.count && !job.with.launch && !find_program(*job.program, &program)) {
        SAY("cannot run %s: %s", *job.program, strerror(errno));
        return FTMR_FAILED;
    }
    for (char **word = job.program; *word && word < job.program + 8;
         word++) /* Past env, time and such. */
        job.with.ulfm |= is_built_for_ulfm(*word);
    if (!job.with.launch && (job.with.open_mpi = open_mpi_version(job.with.mpirun)) < 0) {
        SAY("cannot run %s: %s; name the launcher with --mpirun", job.with.mpirun, strerror(errno));
        return FTMR_FAILED;
    }
    if (job.with.ulfm && !job.with.launch && job.with.open_mpi < 5) {
        SAY("%s is built for ULFM, and %s is not Open MPI 5 or later; name one with --mpirun",
            *job.program, job.with.mpirun);
        return FTMR_FAILED;
    }
    if (isatty(STDERR_FILENO))
        setenv("FTMR_LAUNCHER_TERMINAL", "1", 1);
    block_signals();
    int status = run_until_complete(&job);
    if (!ftmr_setting("FTMR_CHECKPOINT_DIR", NULL))
        rmdir(checkpoint_directory());
    ftmr_names_free(&job.with.hosts);
    return status;
}
