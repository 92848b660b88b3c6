/* Datasets on disk, for another job to load. Each part is a signature, then frames: the types, the
 * records, and a seal. Loading emits the records again, so the two jobs need have nothing else in
 * common. */
#ifndef FTMR_DRIVER_STORED_H
#define FTMR_DRIVER_STORED_H

#include "output.h"
#include "union.h"

#define FTMR_DATASET_SIGNATURE \
    "\x89"                     \
    "ftmrds\n"
enum { FTMR_DATASET_VERSION = 1, FTMR_DATASET_SIGNATURE_BYTES = 8 };

/* ---- Saving */

FTMR_FN void ftmr_put_frame(ftmr_task *task, ftmr_frame frame, ftmr_str payload)
{
    ftmr_out out = ftmr_out_of(task);
    frame.size = payload.size;
    frame.checksum = ftmr_checksum(&frame, payload.data);
    ftmr_put_bytes(out, &frame, sizeof frame);
    ftmr_put_bytes(out, payload.data, payload.size);
}

/* Frames are numbered, so that none can go missing unseen. */
FTMR_FN void ftmr_put_held_records(ftmr_task *task, ftmr_frame_kind kind)
{
    ftmr_bytes *held = &task->encoders[0].bytes;
    ftmr_frame frame = ftmr_frame_of(kind, 0, 0, task->index);
    ftmr_add_tally(task, 0, 1);
    frame.sequence = task->result.tallies.at[0];
    ftmr_put_frame(task, frame, ftmr_view(held));
    held->count = 0;
}

FTMR_FN void ftmr_store_record(const void *context, ftmr_record record, ftmr_visit unused)
{
    ftmr_task *task = ftmr_task_in(context);
    ftmr_bytes *held = &task->encoders[0].bytes;
    (void)unused;
    ftmr_add_record(task->status, held, task->stage->call.inputs[0]->shape, record);
    if (held->count >= FTMR_READ_BYTES / 2)
        ftmr_put_held_records(task, FTMR_FRAME_RECORDS);
}

FTMR_FN void ftmr_store_task(ftmr_task *task)
{
    const ftmr_shape *shape = task->stage->call.inputs[0]->shape;
    ftmr_frame types = ftmr_frame_of(FTMR_FRAME_JOURNAL, FTMR_DATASET_VERSION, 0, task->index);
    types.layout = shape->layout();
    ftmr_put_bytes(ftmr_out_of(task), FTMR_DATASET_SIGNATURE, FTMR_DATASET_SIGNATURE_BYTES);
    ftmr_put_frame(task, types, ftmr_cstr(shape->types));
    task->encoders[0].bytes.count = 0;
    ftmr_each_stored_record(task, ftmr_store_record);
    ftmr_put_held_records(task, FTMR_FRAME_SEAL);
}

FTMR_FN void ftmr_save_dataset(ftmr_dataset *dataset, const char *output)
{
    ftmr_call call = ftmr_call_on("ftmr_save", ftmr_store_task, dataset);
    ftmr_write_output(&call, output);
}

/* ---- Loading. The reader's argument is the layout that is wanted, then the names of the types. */

typedef struct {
    uint64_t frames;
    uint32_t partition;
    bool sealed;
} ftmr_stored_state;

FTMR_FN bool ftmr_take_frame(ftmr_in *in, ftmr_str *text, ftmr_frame *frame, ftmr_str *payload)
{
    if (text->size < FTMR_FRAME_BYTES)
        return false;
    memcpy(frame, text->data, sizeof *frame);
    if (frame->size > in->file->size && !in->gzip.stream)
        return ftmr_bad_input(in, *text, "the saved dataset is damaged");
    /* Only the seal may be last, so that a file which is cut between frames is noticed. */
    if (frame->size >= text->size - FTMR_FRAME_BYTES + (frame->kind == FTMR_FRAME_SEAL))
        return false;
    *payload = ftmr_str_of(text->data + FTMR_FRAME_BYTES, frame->size);
    if (!ftmr_digest_equal(frame->checksum, ftmr_checksum(frame, payload->data)))
        return ftmr_bad_input(in, *text, "the saved dataset is damaged");
    ftmr_take(text, FTMR_FRAME_BYTES + frame->size);
    return true;
}

FTMR_FN bool ftmr_stored_head(ftmr_in *in, ftmr_str *text)
{
    ftmr_str rest = *text, types, wanted = in->argument;
    ftmr_frame frame;
    if (!ftmr_starts_with(rest, FTMR_LITERAL(FTMR_DATASET_SIGNATURE)))
        return ftmr_bad_input(in, rest, "this is not a saved ftmr dataset");
    ftmr_take(&rest, FTMR_DATASET_SIGNATURE_BYTES);
    if (!ftmr_take_frame(in, &rest, &frame, &types))
        return false;
    if (frame.dataset != FTMR_DATASET_VERSION)
        return ftmr_bad_input(in, *text, "format version %" PRIu32 " needs a newer ftmr",
                              frame.dataset);
    ftmr_excerpt shown = ftmr_excerpt_of(types);
    if (frame.layout != ftmr_unpack_number(&wanted))
        return ftmr_bad_input(in, *text, "it holds (%s), whose fields are not those of (%s)",
                              shown.text, ftmr_unpack_text(&wanted));
    ftmr_stored_state state = {0, frame.partition, false};
    memcpy(in->head_state, &state, sizeof state);
    *text = rest;
    return true;
}

FTMR_FN bool ftmr_parse_stored(ftmr_in *in, ftmr_str *text, void *record)
{
    ftmr_stored_state state;
    ftmr_str start = *text;
    ftmr_frame frame;
    memcpy(&state, in->head_state, sizeof state);
    if (!ftmr_take_frame(in, text, &frame, (ftmr_str *)record))
        return false;
    if (state.sealed || frame.sequence != ++state.frames || frame.partition != state.partition)
        return ftmr_bad_input(in, start, "the saved dataset has frames out of place");
    state.sealed = frame.kind == FTMR_FRAME_SEAL;
    memcpy(in->head_state, &state, sizeof state);
    return true;
}

FTMR_INLINE bool ftmr_take_item(ftmr_str *bytes, size_t fixed_size, ftmr_str *item)
{
    if (fixed_size == FTMR_VARIABLE && !bytes->size)
        return false;
    size_t size = fixed_size == FTMR_VARIABLE ? ftmr_unpack_number(bytes) : fixed_size;
    if (size > bytes->size)
        return false;
    *item = ftmr_take(bytes, size);
    return true;
}

FTMR_INLINE void ftmr_emit_stored(const void *context, const void *frame)
{
    ftmr_task *task = ftmr_task_in(context);
    const ftmr_shape *shape = task->emitters[0].shape;
    ftmr_record record;
    for (ftmr_str bytes = *(const ftmr_str *)frame; bytes.size;) {
        if (!ftmr_take_item(&bytes, shape->key_size, &record.key) ||
            !ftmr_take_item(&bytes, shape->value_size, &record.value)) {
            ftmr_bad_input(&task->in, bytes, "a record does not fit its frame");
            return;
        }
        shape->unify_key(ftmr_in_writable(&task->in, record.key.data), record.key.size);
        ftmr_copy_record(context, record, NULL);
    }
}

FTMR_FN void ftmr_load_task(ftmr_task *task)
{
    ftmr_str frame = FTMR_ZERO;
    ftmr_each_parsed(task, ftmr_parse_stored, &frame, ftmr_emit_stored, &task);
}

FTMR_FN void ftmr_check_stored(ftmr_job *job, const void *context, ftmr_bytes *answer)
{
    const char *path = (const char *)context;
    ftmr_output_state state = ftmr_inspect_output(&job->status, path, answer);
    if (state != FTMR_OUTPUT_WHOLE)
        ftmr_end_with(&job->status, FTMR_FAILED, "cannot load %s: %s", path,
                      state == FTMR_OUTPUT_ABSENT ? strerror(ENOENT)
                      : state == FTMR_OUTPUT_DAMAGED
                          ? "parts of it are missing or have changed size"
                          : "it is not a saved ftmr dataset alone");
}

FTMR_FN ftmr_dataset *ftmr_load_parts(ftmr_job *job, const ftmr_shape *shape, ftmr_paths parts)
{
    static const ftmr_reader reader = {"ftmr_load", FTMR_BINARY, ftmr_stored_head, NULL, NULL};
    ftmr_bytes wanted = FTMR_ZERO;
    ftmr_pack_number(&job->status, &wanted, shape->layout());
    ftmr_pack_text(&job->status, &wanted, shape->types);
    ftmr_call call = ftmr_call_on("ftmr_load", ftmr_load_task,
                                  ftmr_open_files(job, &reader, parts, ftmr_view(&wanted)));
    call.outputs[0] = shape;
    free(wanted.at);
    return ftmr_run_call(&call)->outputs[0];
}

FTMR_FN ftmr_dataset *ftmr_load_dataset(ftmr_job *job, const ftmr_shape *shape, const char *path)
{
    ftmr_note_call(&job->lineage, "ftmr_load", 0);
    if (!ftmr_enter(job) || !ftmr_ask_leader(job, ftmr_check_stored, path ? path : ""))
        return &job->lineage.nothing;
    return ftmr_load_parts(job, shape, ftmr_input(path));
}

#endif
