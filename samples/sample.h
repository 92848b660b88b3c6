/* What the samples share: the command line, and starting and ending MPI and the job. */
#ifndef SAMPLE_H
#define SAMPLE_H

#include <getopt.h>

#include "ftmr.h"

/* An option of one sample. Exactly one of the pointers says where its value goes. */
typedef struct {
    const char *name;
    bool *flag;
    uint64_t *count;
    double *real;
    const char **text;
    double least, most; /* For a number, unless `most` is 0. */
    bool required, given;
} sample_option;

typedef struct {
    ftmr_job *job;
    const char *output;
    ftmr_paths inputs;
    bool has_work; /* False if the output is already complete, or cannot be written. */
} sample;

enum { SAMPLE_MOST_OPTIONS = 16, SAMPLE_FIRST_OWN = 256 };

/* Ends every rank, with the help text or, if `problem` is given, with that. */
static inline _Noreturn void sample_quit(const char *usage, const char *problem, const char *about)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (!rank && problem)
        fprintf(stderr, "%s%s\nusage: %.*s\n", problem, about, (int)strcspn(usage, "\n"), usage);
    else if (!rank)
        printf("usage: %s\n%s"
               "  -q, --quiet        print only errors and warnings\n"
               "Settings are FTMR_ variables; see docs/settings.md.\n",
               usage,
               strstr(usage, "-o OUT")
                   ? "  -o, --output OUT   the directory to create; the result is OUT/part-*\n"
                     "  --overwrite        replace an earlier ftmr output\n"
                   : "");
    MPI_Finalize();
    exit(problem ? FTMR_USAGE : FTMR_DONE);
}

static inline bool sample_set(sample_option *option, const char *text)
{
    option->given = true;
    if (option->flag)
        *option->flag = true;
    if (option->text)
        *option->text = text;
    if ((option->count && !ftmr_parse_u64(ftmr_cstr(text), option->count)) ||
        (option->real && !ftmr_parse_double(ftmr_cstr(text), option->real)))
        return false;
    double number = option->count ? (double)*option->count : option->real ? *option->real : 0;
    return option->most <= 0 || (number >= option->least && number <= option->most);
}

/* Starts MPI, and returns where the arguments after the options start. `own` ends with an option
 * that has no name, or is NULL; so is `output` for a sample that writes none. */
static inline int sample_parse(int argc, char **argv, const char *usage, sample_option *own,
                               ftmr_options *options, const char **output)
{
    struct option known[SAMPLE_MOST_OPTIONS] = {{"output", required_argument, NULL, 'o'},
                                                {"overwrite", no_argument, NULL, 'w'},
                                                {"quiet", no_argument, NULL, 'q'},
                                                {"help", no_argument, NULL, 'h'}};
    int threads, count = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
    for (; own && own[count].name; count++)
        known[4 + count] =
            (struct option){own[count].name, !own[count].flag, NULL, SAMPLE_FIRST_OWN + count};
    opterr = 0; /* Or every rank would complain. */
    for (int found; (found = getopt_long_only(argc, argv, ":o:qh", known, NULL)) != -1;) {
        if (found == 'h')
            sample_quit(usage, NULL, NULL);
        if (found == '?' || found == ':' || (found == 'o' && !output))
            sample_quit(usage, found == ':' ? "no value for " : "unknown option ",
                        found == 'o' ? "-o" : argv[optind - 1]);
        if (own && found >= SAMPLE_FIRST_OWN && !sample_set(&own[found - SAMPLE_FIRST_OWN], optarg))
            sample_quit(usage, "bad value for --", own[found - SAMPLE_FIRST_OWN].name);
        if (found == 'o')
            *output = optarg;
        options->overwrite |= found == 'w';
        options->quiet |= found == 'q';
    }
    for (int i = 0; i < count; i++)
        if (own[i].required && !own[i].given)
            sample_quit(usage, own[i].name[1] ? "missing --" : "missing -", own[i].name);
    return optind;
}

/* For a sample that takes -o OUT and inputs. */
static inline sample sample_start(int argc, char **argv, const char *usage, sample_option *own)
{
    ftmr_options options = {0};
    sample run = {0};
    int first = sample_parse(argc, argv, usage, own, &options, &run.output);
    if (!run.output || first == argc)
        sample_quit(usage, "missing ", run.output ? "input" : "-o OUT");
    run.inputs = ftmr_inputs(argv + first, argc - first);
    run.job = ftmr_open(MPI_COMM_WORLD, &options);
    run.has_work = ftmr_needs_output(run.job, run.output);
    return run;
}

static inline int sample_finish(sample run)
{
    int status = ftmr_close(run.job); /* The first error sticks, and is reported here. */
    MPI_Finalize();
    return status;
}

#endif
