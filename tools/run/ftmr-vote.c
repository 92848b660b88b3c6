/* ftmr-vote: runs one job several times over, each under its own ftmr-run, and publishes the output
 * that enough of them agree on. It digests their files itself, and trusts nothing that they say. */
#include <ftw.h>
#include <getopt.h>

#include "../../ftmr/io/publish.h"
#include "../../ftmr/job/settings.h"
#include "command.h"

static const char usage[] =
    "usage: ftmr-vote -o OUT [-k QUORUM] --job 'OPTIONS' --job 'OPTIONS'... PROGRAM ARGS...\n"
    "Runs PROGRAM once for each --job, with {out} in ARGS standing for that job's own output.\n"
    "  -o OUT            where to publish the output that QUORUM jobs agree on\n"
    "  -k QUORUM         how many must agree (default a majority); with 1, the first to finish "
    "wins\n"
    "  --job 'OPTIONS'   ftmr-run's options for one job, after any NAME=VALUE settings for it\n"
    "  --overwrite       replace an earlier ftmr output\n"
    "Exit status: 0 published; 1 no quorum; 2 usage; 75 stopped, run again to go on.\n";

#define SAY(format, ...) fprintf(stderr, "ftmr-vote: " format "\n", __VA_ARGS__)

typedef struct {
    const char *options;
    ftmr_path output, checkpoints;
    pid_t child; /* 0 once it has ended. */
    int status;
    bool has_digest;
    ftmr_digest digest;
} replica;

typedef struct {
    replica jobs[FTMR_MOST_REPLICAS];
    size_t count;
    uint64_t quorum;
    bool overwrite;
    ftmr_path output;
    char **program;
} election;

static _Noreturn void refuse(const char *problem)
{
    SAY("%s; see ftmr-vote --help", problem);
    exit(FTMR_USAGE);
}

static void parse_options(int argc, char **argv, election *vote)
{
    static const struct option known[] = {
        {"job", 1, NULL, 'j'}, {"overwrite", 0, NULL, 'w'}, {"help", 0, NULL, 'h'}, {0}};
    bool has_mark = false;
    for (int found; (found = getopt_long(argc, argv, "+o:k:h", known, NULL)) != -1;) {
        if (found == 'h')
            exit(fputs(usage, stdout) < 0);
        if (found == '?' ||
            (found == 'o' && (!*optarg || !ftmr_resolve_path(optarg, &vote->output))) ||
            (found == 'k' && (!ftmr_parse_u64(ftmr_cstr(optarg), &vote->quorum) || !vote->quorum)))
            refuse("bad option or value");
        if (found == 'j' && vote->count == FTMR_MOST_REPLICAS)
            refuse("there can be at most 15 jobs");
        if (found == 'j')
            vote->jobs[vote->count++].options = optarg;
        vote->overwrite |= found == 'w';
    }
    for (char **word = vote->program = argv + optind; *word; word++)
        has_mark |= strstr(*word, "{out}") != NULL;
    vote->quorum = vote->quorum ? vote->quorum : vote->count / 2 + 1;
    if (!vote->output.text[0] || !has_mark)
        refuse(has_mark ? "missing -o OUT"
                        : "the program's arguments need {out} in place of its output");
    if (vote->quorum > vote->count)
        refuse("the quorum is larger than the number of jobs");
}

/* Its output and checkpoints have fixed names, so that the same command resumes it. */
static void start(const election *vote, replica *job, size_t number)
{
    ftmr_names command = {0}, options = {0}, program = {0};
    ftmr_path self = {""}, parent = ftmr_parent_of(vote->output.text);
    job->output =
        ftmr_path_of("%s/.%s.replica-%zu", parent.text, ftmr_base_name(vote->output.text), number);
    job->checkpoints = ftmr_path_of("%s-checkpoints", job->output.text);
    if (!add_words(&options, job->options))
        refuse("cannot split the words of a --job");
    add_word(&command, "env");
    add_word(&command, ftmr_path_of("FTMR_CHECKPOINT_DIR=%s", job->checkpoints.text).text);
    size_t next = 0;
    for (; next < options.count && *options.at[next] != '-' && strchr(options.at[next], '=');
         next++)
        add_word(&command, options.at[next]);
    bool found = realpath("/proc/self/exe", self.text);
    add_word(&command,
             found ? ftmr_path_of("%s/ftmr-run", ftmr_parent_of(self.text).text).text : "ftmr-run");
    for (; next < options.count; next++)
        add_word(&command, options.at[next]);
    for (char **word = vote->program; *word; word++)
        add_word(&program, *word);
    fill_in(&program, "{out}", job->output.text);
    FTMR_EACH (word, program)
        add_word(&command, *word);
    job->child = start_child(&command, false);
    job->status = FTMR_FAILED;
    ftmr_names_free(&command);
    ftmr_names_free(&options);
    ftmr_names_free(&program);
}

/* Of each part's bytes, so the jobs must have the same number of partitions. */
static bool digest_output(const char *output, ftmr_digest *digest)
{
    static char bytes[1 << 20];
    ftmr_bytes success = {0};
    ftmr_names names = {0};
    bool good = ftmr_inspect_output(&heap, output, &success) == FTMR_OUTPUT_WHOLE &&
                ftmr_list_directory(&heap, output, "part-", &names);
    *digest = (ftmr_digest){0, 0};
    FTMR_EACH (name, names) {
        int file = open(ftmr_path_of("%s/%s", output, *name).text, O_RDONLY);
        ssize_t got = -1;
        for (uint64_t at = 0; file >= 0 && (got = ftmr_read_at(file, bytes, sizeof bytes, at)) > 0;
             at += (uint64_t)got)
            *digest = ftmr_digest_add(*digest, bytes, (size_t)got);
        *digest = ftmr_digest_add(*digest, *name, strlen(*name));
        good &= got == 0;
        if (file >= 0)
            close(file);
    }
    free(success.at);
    ftmr_names_free(&names);
    return good;
}

static size_t votes_for(const election *vote, const replica *candidate)
{
    size_t votes = 0;
    for (size_t i = 0; candidate->has_digest && i < vote->count; i++)
        votes +=
            vote->jobs[i].has_digest && ftmr_digest_equal(vote->jobs[i].digest, candidate->digest);
    return votes;
}

/* Returns the job whose output completes a quorum, or NULL once all have ended without one. */
static replica *await_quorum(election *vote)
{
    for (size_t running = vote->count; running;) {
        int number = await_signal();
        running = 0;
        for (replica *job = vote->jobs; job < vote->jobs + vote->count; job++) {
            if (job->child && number)
                kill(job->child, number);
            if (job->child && has_ended(job->child, &job->status)) {
                job->child = 0;
                job->has_digest = !job->status && digest_output(job->output.text, &job->digest);
                if (!job->has_digest && job->status != FTMR_STOPPED)
                    SAY("job %td (%s) ended with status %d and no output", job - vote->jobs + 1,
                        job->options, job->status);
                if (votes_for(vote, job) >= vote->quorum)
                    return job;
            }
            running += job->child != 0;
        }
    }
    return NULL;
}

static void stop_the_rest(election *vote)
{
    for (replica *job = vote->jobs; job < vote->jobs + vote->count; job++)
        if (job->child)
            kill(job->child, SIGQUIT);
    double deadline = ftmr_seconds() + 10;
    for (replica *job = vote->jobs; job < vote->jobs + vote->count; job++)
        while (job->child && !has_ended(job->child, &job->status) && ftmr_seconds() < deadline)
            ftmr_sleep(0.02);
    kill_descendants();
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    remove(path);
    return 0;
}

/* All under these names is this tool's, or was made by the jobs that it started. */
static void clear_away(const replica *job)
{
    ftmr_path parent = ftmr_parent_of(job->output.text);
    ftmr_names staged = {0};
    ftmr_list_directory(&heap, parent.text,
                        ftmr_path_of(".%s.ftmr-", ftmr_base_name(job->output.text)).text, &staged);
    FTMR_EACH (name, staged)
        ftmr_remove_output(&heap, ftmr_path_of("%s/%s", parent.text, *name).text);
    ftmr_names_free(&staged);
    ftmr_remove_output(&heap, job->output.text);
    nftw(job->checkpoints.text, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static int publish(const election *vote, const replica *winner)
{
    ftmr_status status = {0};
    ftmr_bytes success = {0};
    for (const replica *job = vote->jobs; job < vote->jobs + vote->count; job++)
        if (job->has_digest && !ftmr_digest_equal(job->digest, winner->digest))
            SAY("job %td (%s) was outvoted", job - vote->jobs + 1, job->options);
    ftmr_inspect_output(&heap, winner->output.text, &success);
    if (ftmr_publish(&status, winner->output.text, vote->output.text, ftmr_view(&success),
                     vote->overwrite))
        SAY("published the output of job %td, with %zu of %zu agreeing", winner - vote->jobs + 1,
            votes_for(vote, winner), vote->count);
    else
        SAY("%s", status.message);
    for (size_t i = 0; !status.code && i < vote->count; i++)
        clear_away(&vote->jobs[i]);
    free(success.at);
    return status.code;
}

int main(int argc, char **argv)
{
    static election vote;
    ftmr_bytes success = {0};
    parse_options(argc, argv, &vote);
    ftmr_output_state state = ftmr_inspect_output(&heap, vote.output.text, &success);
    free(success.at);
    if (state == FTMR_OUTPUT_FOREIGN || (state != FTMR_OUTPUT_ABSENT && !vote.overwrite)) {
        SAY("output %s already exists; remove it%s", vote.output.text,
            state == FTMR_OUTPUT_FOREIGN ? "" : ", or give --overwrite");
        return FTMR_FAILED;
    }
    block_signals();
    for (size_t i = 0; i < vote.count; i++)
        start(&vote, &vote.jobs[i], i + 1);
    replica *winner = await_quorum(&vote);
    stop_the_rest(&vote);
    if (winner)
        return publish(&vote, winner);
    for (size_t i = 0; i < vote.count; i++)
        if (vote.jobs[i].status == FTMR_STOPPED)
            return FTMR_STOPPED;
    SAY("no %" PRIu64
        " of the %zu jobs gave the same output, so none is published. A cluster may be "
        "faulty; a program that is not deterministic, or unlike FTMR_PARTITIONS, look the same",
        vote.quorum, vote.count);
    for (size_t i = 0; i < vote.count; i++) /* Or a rerun would take them for done. */
        ftmr_remove_output(&heap, vote.jobs[i].output.text);
    return FTMR_FAILED;
}
