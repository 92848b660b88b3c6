/* libFuzzer's target. The first byte picks what reads the rest: a reader, the settings, a
 * checkpoint file, a journal, or a saved dataset. Readers must also give one result at two split
 * sizes. */
#include "../unit/transcript.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static ftmr_status status;

static ftmr_job *open_job(size_t split_bytes)
{
    return ftmr_test_open(&(ftmr_options){.split_bytes = split_bytes, .partitions = 1});
}

static void fuzz_reader(reader_kind kind, ftmr_str input, size_t split_bytes)
{
    ftmr_bytes found[2] = {0};
    bool good[2];
    for (int i = 0; i < 2; i++) {
        ftmr_job *job = open_job(i ? split_bytes : 0);
        good[i] = transcribe(job, kind, ftmr_literal(input), &found[i]);
        ftmr_close(job);
    }
    if (good[0] != good[1] ||
        (good[0] && !ftmr_str_equal(ftmr_view(&found[0]), ftmr_view(&found[1])))) {
        fprintf(stderr, "reader %d gave\n%s\nbut at split size %zu\n%s\n", kind, found[0].at,
                split_bytes, found[1].at);
        abort();
    }
    free(found[0].at);
    free(found[1].at);
}

static void fuzz_settings(ftmr_str input, size_t choice)
{
    static ftmr_settings settings;
    const char *names[] = {"FTMR_MEMORY", "FTMR_PARTITIONS", "FTMR_CHECKPOINT_INTERVAL",
                           "FTMR_MTBF",   "FTMR_RESUME",     "FTMR_INJECT"};
    const char *name = names[choice % (sizeof names / sizeof *names)];
    ftmr_status own = {0};
    setenv(name, ftmr_path_of("%.*s", (int)input.size, input.data).text, 1);
    ftmr_read_settings(&own, &(ftmr_options){0}, &settings);
    unsetenv(name);
}

static void fuzz_checkpoint_file(ftmr_str input)
{
    int memory = memfd_create("fuzz", 0);
    ftmr_pager pager;
    ftmr_frame_file file;
    ftmr_pager_init(&pager, &status);
    ftmr_write_at(memory, FTMR_CHECKPOINT_SIGNATURE, FTMR_SIGNATURE_BYTES, 0);
    ftmr_write_at(memory, input.data, input.size, FTMR_SIGNATURE_BYTES);
    if (ftmr_frames_open(&file, &pager, ftmr_path_of("/proc/self/fd/%d", memory).text)) {
        while (ftmr_frames_next(&file))
            ftmr_release(&pager, ftmr_frames_load(&file));
        ftmr_frames_close(&file);
    }
    close(memory);
    ftmr_pager_free(&pager);
}

/* Past the checksum and the signature, which the fuzzer would never guess. */
static void fuzz_journal(ftmr_str input)
{
    ftmr_job *job = open_job(0);
    ftmr_call call = ftmr_call_on("stage", ftmr_no_work, ftmr_open_numbers(job, 5));
    ftmr_bytes entry = {0};
    call.outputs[0] = &notes_ftmr_shape;
    ftmr_stage *stage = ftmr_new_stage(job, &call);
    ftmr_pack_text(&status, &entry, call.name);
    ftmr_pack_number(&status, &entry, stage->signature);
    ftmr_str stages = ftmr_split_journal(input).stages;
    ftmr_bytes_add(&status, &entry, stages.data, stages.size);
    job->checkpoints.journal.to_replay = ftmr_view(&entry);
    if (ftmr_replay_stage(&job->checkpoints.journal, stage))
        ftmr_choose_rechecks(&job->checkpoints, stage);
    job->checkpoints.journal.to_replay.size = 0;
    ftmr_close(job);
    free(entry.at);
}

static void add_frame(ftmr_bytes *file, ftmr_frame frame, uint64_t number, ftmr_str payload)
{
    frame.sequence = number;
    frame.size = payload.size;
    frame.checksum = ftmr_checksum(&frame, payload.data);
    ftmr_bytes_add(&status, file, &frame, sizeof frame);
    ftmr_bytes_add(&status, file, payload.data, payload.size);
}

/* The input follows a sound head, as it is or inside a sound frame. */
static void fuzz_dataset(ftmr_str input, bool framed)
{
    ftmr_bytes file = {0};
    ftmr_bytes_add(&status, &file, FTMR_DATASET_SIGNATURE, FTMR_DATASET_SIGNATURE_BYTES);
    add_frame(&file, ftmr_frame_of(FTMR_FRAME_JOURNAL, FTMR_DATASET_VERSION, 0, 0),
              notes_ftmr_layout(), ftmr_cstr("types"));
    if (framed)
        add_frame(&file, ftmr_frame_of(FTMR_FRAME_SEAL, 0, 0, 0), 1, input);
    else
        ftmr_bytes_add(&status, &file, input.data, input.size);
    ftmr_job *job = open_job(0);
    notes loaded = {ftmr_load_parts(job, &notes_ftmr_shape, ftmr_literal(ftmr_view(&file)))};
    free(notes_gather(loaded).at);
    ftmr_close(job);
    free(file.at);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    ftmr_str input = ftmr_str_of(data + 2, size - 2);
    unsigned target = data[0] % 16;
    if (target < READERS + 5)
        fuzz_reader(target < READERS ? (reader_kind)target : (reader_kind)(EDGES + target % 3),
                    input, 1 + data[1] % 40 + size / 30);
    else if (target == READERS + 5)
        fuzz_settings(input, data[1]);
    else if (target == READERS + 6)
        fuzz_checkpoint_file(input);
    else if (target == READERS + 7)
        fuzz_journal(input);
    else
        fuzz_dataset(input, data[1] % 2);
    return 0;
}
