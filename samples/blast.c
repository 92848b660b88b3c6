/* Protein search with NCBI's blastp, over blocks of queries and parts of the database.
 *
 * The table equals that of one search of the whole database. For that, blastp is told the whole
 * database's size, and the limit on subjects for each query is applied again to all parts. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for what spawn.h uses. */
#include "sample.h"
#include "spawn.h"

enum { RESIDUES = 0, MOST_SUBJECTS = 500, BLOCK_RESIDUES = 5000, E_VALUE_COLUMN = 8 };

/* ---- Proteins, in the order of their files, which is how blastp breaks ties */

typedef struct {
    ftmr_str name, sequence;
} protein;
FTMR_STRUCT(protein, name, sequence);

typedef struct {
    uint64_t task, record;
} place;
FTMR_STRUCT(place, task, record);
FTMR_DATASET_SORTED(proteins, place, protein);

static void keep(proteins_out out, ftmr_sequence read)
{
    ftmr_add_tally(out.task, RESIDUES, read.sequence.size);
    if (read.sequence.size)
        proteins_emit(out, (place){ftmr_task_number(out.task), ftmr_record_number(out.task)},
                      (protein){read.name, read.sequence});
}
FTMR_MAPPER(load, ftmr_sequences, proteins, keep);

/* Every rank has both lists whole. They are too large to pass with each stage, and never change. */
static proteins_list database, queries;

/* Sequences are named by their numbers, so that no name can confuse blastp. */
static FILE *as_fasta(proteins_list list, size_t share, size_t shares)
{
    FILE *file = scratch_file();
    for (size_t i = list.count * share / shares; file && i < list.count * (share + 1) / shares; i++)
        fprintf(file, ">s%zu\n%.*s\n", i, (int)list.at[i].value.sequence.size,
                list.at[i].value.sequence.data);
    return file;
}

/* ---- Each rank formats a part of the database when it first needs it */

typedef struct {
    ftmr_path directory;
    uint64_t part; /* Plus one. */
} workspace;

static void make_workspace(ftmr_task *task, workspace *own)
{
    own->directory = ftmr_path_of("%s/ftmr-blast-XXXXXX", ftmr_local_directory(task));
    if (!mkdtemp(own->directory.text))
        ftmr_fail(task, "cannot create %s: %s", own->directory.text, strerror(errno));
    setenv("BLAST_USAGE_REPORT", "false", 1);
}

static void remove_workspace(workspace *own)
{
    ftmr_status ignored = {0};
    ftmr_remove_files(&ignored, own->directory.text, "part");
}
FTMR_PER_RANK(own_workspace, workspace, make_workspace, remove_workspace);

static bool format_part(ftmr_task *task, workspace *own, uint64_t part, uint64_t parts)
{
    const char *command[] = {"makeblastdb", "-dbtype", "prot", "-title",
                             "part",        "-out",    "part", NULL};
    if (own->part == part + 1)
        return true;
    FILE *log = run_program(task, own->directory.text, command, as_fasta(database, part, parts));
    own->part = log && !fclose(log) ? part + 1 : 0;
    return own->part;
}

/* ---- Searching */

typedef struct {
    uint64_t parts, blocks, residues;
} search;
FTMR_STRUCT(search, parts, blocks, residues);

/* One line of the table. A subject's alignments all rank as its best one does. */
typedef struct {
    double e_value;
    uint64_t score, subject;
    ftmr_str columns; /* Those after the two names. */
} hit;
FTMR_STRUCT(hit, e_value, score, subject, columns);

static int better(hit a, hit b)
{
    if (a.e_value < b.e_value || a.e_value > b.e_value)
        return a.e_value < b.e_value ? -1 : 1;
    if (a.score != b.score)
        return a.score > b.score ? -1 : 1;
    return (a.subject < b.subject) - (a.subject > b.subject);
}
FTMR_DATASET_WITH(hits, uint64_t, hit, ftmr_default, ftmr_default, better, ftmr_default);

static bool take_index(ftmr_str *line, proteins_list list, uint64_t *index)
{
    ftmr_str name = ftmr_take_field(line, '\t');
    ftmr_take(&name, name.size != 0);
    return ftmr_parse_u64(name, index) && *index < list.count;
}

static ftmr_str column(ftmr_str line, int number)
{
    while (number--)
        ftmr_take_field(&line, '\t');
    return ftmr_take_field(&line, '\t');
}

static void emit_hits(hits_out out, FILE *table)
{
    hit best = {.subject = UINT64_MAX}, found;
    char text[512];
    for (uint64_t query, last_query = 0; fgets(text, sizeof text, table); last_query = query) {
        ftmr_str line = ftmr_trim(ftmr_cstr(text));
        if (!ftmr_parse_u64(ftmr_take_field(&line, '\t'), &found.score) ||
            !take_index(&line, queries, &query) || !take_index(&line, database, &found.subject) ||
            !ftmr_parse_double(column(line, E_VALUE_COLUMN), &found.e_value)) {
            ftmr_fail(out.task, "blastp wrote a line that was not expected: %s", text);
            return;
        }
        best = query == last_query && found.subject == best.subject ? best : found;
        best.columns = line;
        hits_emit(out, query, best);
    }
}

/* Neighbouring numbers share a part, so a rank seldom formats another. */
static void search_block(hits_out out, uint64_t number, search plan)
{
    workspace *own = own_workspace(out.task);
    ftmr_path size = ftmr_path_of("%" PRIu64, plan.residues);
    const char *columns = "6 score qseqid sseqid pident length mismatch gapopen qstart qend sstart "
                          "send evalue bitscore";
    const char *command[] = {"blastp",  "-db",     "part",  "-dbsize",
                             size.text, "-outfmt", columns, NULL};
    if (!format_part(out.task, own, number / plan.blocks, plan.parts))
        return;
    FILE *table = run_program(out.task, own->directory.text, command,
                              as_fasta(queries, number % plan.blocks, plan.blocks));
    if (table) {
        emit_hits(out, table);
        fclose(table);
    }
}
FTMR_MAPPER(search_all, ftmr_numbers, hits, search_block, search);

FTMR_DATASET_SORTED(rows, uint64_t, hit);

static void keep_best(rows_out out, uint64_t query, hits_values all)
{
    uint64_t subjects = 0, last = UINT64_MAX;
    for (hit one; hits_next(&all, &one) && (subjects += one.subject != last) <= MOST_SUBJECTS;
         last = one.subject)
        rows_emit(out, query, one);
}
FTMR_REDUCER(merge_parts, hits, rows, keep_best);

static void print(ftmr_out out, uint64_t query, hit one)
{
    ftmr_put_str(out, queries.at[query].value.name, '\t');
    ftmr_put_str(out, database.at[one.subject].value.name, '\t');
    ftmr_put_str(out, one.columns, '\n');
}
FTMR_WRITER(save, rows, print);

/* Returns how many residues they have. */
static uint64_t gather_proteins(ftmr_job *job, ftmr_paths paths, proteins_list *list)
{
    proteins all = load(ftmr_read_sequences(job, paths));
    *list = proteins_gather(all);
    proteins_drop(all);
    return proteins_tally(all, RESIDUES);
}

int main(int argc, char **argv)
{
    const char *usage = "blast -o OUT --db PROTEINS.fasta [--partitions N] QUERIES.fasta\n"
                        "Writes BLAST's tabular format 6, each query's hits by E-value.\n"
                        "  --db FILE          the proteins to search, up to 1 GiB\n"
                        "  --partitions N     search them in N parts (default 1)";
    const char *path = NULL;
    search plan = {.parts = 1};
    sample_option options[] = {
        {.name = "db", .required = true, .text = &path},
        {.name = "partitions", .count = &plan.parts, .least = 1, .most = 1e6},
        {0}};
    sample run = sample_start(argc, argv, usage, options);
    if (!run.has_work)
        return sample_finish(run);

    plan.residues = gather_proteins(run.job, ftmr_input(path), &database);
    plan.blocks = gather_proteins(run.job, run.inputs, &queries) / BLOCK_RESIDUES + 1;
    plan.blocks = ftmr_min(plan.blocks, queries.count);
    plan.parts = ftmr_min(plan.parts, database.count);
    if (!database.count)
        ftmr_fail_job(run.job, "the database %s has no sequences", path);
    save(merge_parts(search_all(ftmr_count_to(run.job, plan.parts * plan.blocks), plan)),
         run.output);
    free(database.at);
    free(queries.at);
    return sample_finish(run);
}
