/* libFuzzer's targets, of which FUZZ_TARGET names one: a reader, the settings, a checkpoint file, a
 * journal, or a saved dataset. Readers must also give one result at two split sizes.
 *
 * A job for each input would be slow. So one stage is run once, and its worker then gets each
 * input. */
#include "../unit/transcript.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define TARGETS \
    "lines|raw-lines|edges|sequences|columns|fixed|files|dataset|journal|settings|checkpoint"
enum { DATASET = READERS, JOURNAL, SETTINGS, CHECKPOINT };

static uint64_t target;
static ftmr_status status;
static ftmr_job *job;
static ftmr_stage *stage;

static bool goes_on(void *context, double now, bool between_records)
{
    (void)context, (void)now, (void)between_records;
    return !job->status.code;
}

/* Leaves what the stage's tasks emit for `input`. False if it is refused. */
static bool run_tasks(ftmr_str input, size_t split_bytes, ftmr_bytes *emitted)
{
    ftmr_listing *listing = &stage->call.inputs[0]->listing;
    listing->files.at->literal = input.data;
    listing->span = (listing->files.at->size = input.size) + 1;
    stage->grain_bytes = stage->split_bytes = split_bytes;
    stage->task_shift = 0;
    stage->grains = stage->tasks = stage->all_tasks =
        (uint32_t)((listing->span + split_bytes - 1) / split_bytes);
    job->status.code = 0;
    emitted->count = 0;
    for (uint32_t task = 0; task < stage->tasks && !job->status.code; task++) {
        ftmr_start_task(&job->worker, stage, task);
        ftmr_run_callback(&job->worker);
        FTMR_EACH (piece, job->worker.emitters[0].sealed)
            ftmr_bytes_add(&status, emitted, ftmr_payload(*piece), (*piece)->frame.size);
    }
    return !job->status.code;
}

/* A quality on several lines can look like records, and such a file may be refused where it is
 * split. */
static bool is_wrapped_fastq(ftmr_str input, uint64_t records)
{
    uint64_t lines = 0;
    bool is_regular = true;
    for (; input.size; ftmr_take_line_end(&input), lines++) {
        is_regular &= lines % 2 || *input.data == (lines % 4 ? '+' : '@');
        ftmr_take(&input, ftmr_span_before(input, '\n', '\r'));
    }
    return target == SEQUENCES && ftmr_is_fastq(&job->worker.in) &&
           !(is_regular && lines == 4 * records);
}

static void fuzz_reader(ftmr_str input, size_t split_bytes)
{
    static ftmr_bytes whole, cut;
    bool good = run_tasks(input, input.size + 1, &whole);
    bool may_refuse = good && is_wrapped_fastq(input, ftmr_records_seen(&job->worker));
    if (good == run_tasks(input, split_bytes, &cut) &&
        (!good || ftmr_str_equal(ftmr_view(&whole), ftmr_view(&cut))))
        return;
    if (may_refuse && job->status.code && strstr(job->status.message, "cannot be split"))
        return;
    fprintf(stderr, "it gave\n%.*s\nbut at split size %zu\n%.*s\n%s\n", (int)whole.count, whole.at,
            split_bytes, (int)cut.count, cut.at, job->status.message);
    abort();
}

static void add_frame(ftmr_bytes *file, ftmr_frame frame, ftmr_str payload)
{
    frame.size = payload.size;
    frame.checksum = ftmr_checksum(&frame, payload.data);
    ftmr_bytes_add(&status, file, &frame, sizeof frame);
    ftmr_bytes_add(&status, file, payload.data, payload.size);
}

/* The input follows a sound head, as it is or inside a sound frame. */
static ftmr_str saved_dataset(ftmr_str input, bool framed)
{
    static ftmr_bytes file;
    file.count = 0;
    ftmr_bytes_add(&status, &file, FTMR_DATASET_SIGNATURE, FTMR_DATASET_SIGNATURE_BYTES);
    add_frame(&file,
              (ftmr_frame){.kind = FTMR_FRAME_JOURNAL,
                           .dataset = FTMR_DATASET_VERSION,
                           .layout = notes_ftmr_layout()},
              ftmr_cstr("types"));
    if (framed)
        add_frame(&file, (ftmr_frame){.kind = FTMR_FRAME_SEAL, .sequence = 1}, input);
    else
        ftmr_bytes_add(&status, &file, input.data, input.size);
    return ftmr_view(&file);
}

static void fuzz_dataset(ftmr_str input, bool framed)
{
    static ftmr_bytes emitted;
    run_tasks(saved_dataset(input, framed), FTMR_MIB, &emitted);
}

/* Past the checksum and the signature, which the fuzzer would never guess. */
static void fuzz_journal(ftmr_str input)
{
    ftmr_str stages = ftmr_split_journal(input).stages;
    ftmr_bytes entry = {0};
    ftmr_pack_text(&status, &entry, stage->call.name);
    ftmr_pack_number(&status, &entry, stage->signature);
    ftmr_bytes_add(&status, &entry, stages.data, stages.size);
    job->checkpoints.journal.to_replay = ftmr_view(&entry);
    ftmr_forget_stage(stage);
    if (ftmr_replay_stage(&job->checkpoints.journal, stage))
        ftmr_choose_rechecks(&job->checkpoints, stage);
    free(entry.at);
}

static void fuzz_settings(ftmr_str input, size_t choice)
{
    static ftmr_settings settings;
    static ftmr_path variable;
    const char *names[] = {"FTMR_MEMORY", "FTMR_PARTITIONS", "FTMR_CHECKPOINT_INTERVAL",
                           "FTMR_MTBF",   "FTMR_RESUME",     "FTMR_INJECT"};
    const char *name = names[choice % (sizeof names / sizeof *names)];
    ftmr_status own = {0};
    variable = ftmr_path_of("%s=%.*s", name, (int)input.size, input.data);
    putenv(variable.text);
    ftmr_read_settings(&own, &(ftmr_options){0}, &settings);
    unsetenv(name);
}

static void fuzz_checkpoint_file(ftmr_str input)
{
    int memory = memfd_create("fuzz", 0);
    ftmr_pager *pager = &job->store.pager;
    ftmr_frame_file file;
    ftmr_write_at(memory, FTMR_CHECKPOINT_SIGNATURE, FTMR_SIGNATURE_BYTES, 0);
    ftmr_write_at(memory, input.data, input.size, FTMR_SIGNATURE_BYTES);
    if (ftmr_frames_open(&file, pager, ftmr_path_of("/proc/self/fd/%d", memory).text)) {
        while (ftmr_frames_next(&file))
            ftmr_release(pager, ftmr_frames_load(&file));
        ftmr_frames_close(&file);
    }
    close(memory);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) /* NOLINT(readability-non-const-parameter) */
{
    const char *name = getenv("FUZZ_TARGET");
    (void)argc, (void)argv;
    if (!name || !ftmr_parse_choice(ftmr_cstr(name), TARGETS, &target)) {
        puts(TARGETS);
        exit(0);
    }
    job = ftmr_test_open(&(ftmr_options){.partitions = 1});
    if (target == DATASET)
        stage = ftmr_load_parts(job, &notes_ftmr_shape,
                                ftmr_literal(saved_dataset(ftmr_cstr(""), true)))
                    ->stage;
    else if (target == JOURNAL)
        stage = read_with(job, LINES, ftmr_literal(ftmr_cstr(""))).dataset->stage;
    else if (target < READERS)
        stage = read_with(job, (reader_kind)target, ftmr_literal(ftmr_cstr(""))).dataset->stage;
    job->worker.supervisor.check_in = goes_on;
    return !ftmr_ok(job);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    ftmr_str input = ftmr_str_of(data + 1, size - 1);
    if (target < READERS)
        fuzz_reader(input, 1 + data[0] % 40 + size / 4);
    else if (target == DATASET)
        fuzz_dataset(input, data[0] % 2);
    else if (target == JOURNAL)
        fuzz_journal(input);
    else if (target == SETTINGS)
        fuzz_settings(input, data[0]);
    else
        fuzz_checkpoint_file(input);
    return 0;
}
