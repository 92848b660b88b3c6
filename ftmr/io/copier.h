/* The background thread. It writes checkpoint files and the heartbeat, and touches nothing else:
 * not MPI, not the store. Where threads are not allowed, the caller does the same work in line. */
#ifndef FTMR_IO_COPIER_H
#define FTMR_IO_COPIER_H

#include "frames.h"
#include "heartbeat.h"

#define FTMR_COPY_BYTES (4 * FTMR_MIB)

typedef struct {
    ftmr_piece *piece; /* Only the calling thread looks at this. */
    ftmr_frame frame;
    const char *payload; /* NULL if it lies in the spill file. */
    uint64_t spill_offset, spill_checksum;
} ftmr_saved_piece;

typedef enum {
    FTMR_WRITE_FILE,
    FTMR_START_JOURNAL,
    FTMR_EXTEND_JOURNAL,
    FTMR_REMOVE_FILE,
    FTMR_PREFETCH_FILE
} ftmr_file_op_kind;

typedef struct {
    ftmr_file_op_kind kind;
    char name[96];
    FTMR_LIST(ftmr_saved_piece) pieces;
} ftmr_file_op;

/* Operations are run in order, and none after a failure: so a file is removed only once those that
 * replace it are durable. */
typedef struct ftmr_batch {
    struct ftmr_batch *next;
    FTMR_LIST(ftmr_file_op) ops;
    int spill_file;
    uint32_t durable_stage; /* What finishing it means to the job. */
    bool is_news;

    bool done;
    int error;
    uint64_t bytes;
    double seconds, processor_seconds;
} ftmr_batch;

typedef struct {
    ftmr_path directory, local_directory; /* The latter may be empty. */
    double beat_seconds;
    bool may_thread, running, quitting;
    bool cancelled; /* The job is over, and its checkpoints no longer matter. */
    ftmr_thread thread;
    ftmr_monitor monitor;
    ftmr_batch *batches;
    ftmr_status status; /* Apart from the job's, which is not the thread's to touch. */
    ftmr_buffer buffer;
    uint64_t journal_bytes; /* 0 unless the file has all that was meant for it. */
    int last_error;
} ftmr_copier;

FTMR_FN void ftmr_copier_beat(ftmr_copier *copier)
{
    if (copier->may_thread)
        FTMR_HEARTBEAT_RAISE(beats);
    ftmr_write_heartbeat();
    copier->beat_seconds = ftmr_seconds();
}

/* Asked before each write, so a long one is no reason for the heartbeat to stop. */
FTMR_FN bool ftmr_copier_goes_on(ftmr_copier *copier)
{
    if (ftmr_seconds() - copier->beat_seconds > FTMR_HEARTBEAT_SECONDS)
        ftmr_copier_beat(copier);
    errno = ECANCELED;
    return !__atomic_load_n(&copier->cancelled, __ATOMIC_RELAXED);
}

/* Gathers small frames in the buffer, so that writes are few and large. */
typedef struct {
    int file;
    uint64_t offset;
    size_t held;
} ftmr_appender;

FTMR_FN bool ftmr_append_flush(ftmr_copier *copier, ftmr_appender *to)
{
    bool written = ftmr_copier_goes_on(copier) &&
                   ftmr_write_at(to->file, copier->buffer.data, to->held, to->offset);
    to->offset += to->held;
    to->held = 0;
    return written;
}

FTMR_FN bool ftmr_append_frame(ftmr_copier *copier, ftmr_appender *to,
                               const ftmr_saved_piece *saved, int spill_file)
{
    ftmr_frame frame = saved->frame;
    size_t bytes = FTMR_FRAME_BYTES + frame.size;
    errno = ENOMEM;
    if (!ftmr_buffer_reserve(&copier->status, &copier->buffer, to->held + bytes, to->held))
        return false;
    char *header = copier->buffer.data + to->held, *payload = header + FTMR_FRAME_BYTES;
    if (saved->payload)
        memcpy(payload, saved->payload, frame.size);
    else if (frame.size && !ftmr_read_spilled(spill_file, payload, frame.size, saved->spill_offset,
                                              saved->spill_checksum))
        return false;
    if (!frame.checksum.low && !frame.checksum.high) /* An earlier one covers more of its life. */
        frame.checksum = ftmr_checksum(&frame, payload);
    memcpy(header, &frame, sizeof frame);
    to->held += bytes;
    return to->held < FTMR_COPY_BYTES / 4 || ftmr_append_flush(copier, to);
}

/* Returns the size of what it wrote, or 0. */
FTMR_FN uint64_t ftmr_write_frames(ftmr_copier *copier, const ftmr_file_op *op, int file,
                                   int spill_file)
{
    ftmr_appender to = {file, 0, FTMR_SIGNATURE_BYTES};
    ftmr_saved_piece seal = {NULL, ftmr_frame_of(FTMR_FRAME_SEAL, 0, 0, 0), NULL, 0, 0};
    if (file < 0 || !ftmr_buffer_reserve(&copier->status, &copier->buffer, FTMR_COPY_BYTES, 0))
        return 0;
    memcpy(copier->buffer.data, FTMR_CHECKPOINT_SIGNATURE, FTMR_SIGNATURE_BYTES);
    FTMR_EACH (saved, op->pieces)
        if (!ftmr_append_frame(copier, &to, saved, spill_file))
            return 0;
    return ftmr_append_frame(copier, &to, &seal, -1) && ftmr_append_flush(copier, &to) ? to.offset
                                                                                       : 0;
}

/* A file on the local disk, or -1. */
FTMR_FN int ftmr_open_local_file(const ftmr_copier *copier)
{
    ftmr_path path = ftmr_path_of("%s/ftmr-checkpoint-XXXXXX", copier->local_directory.text);
    return copier->local_directory.text[0] ? ftmr_open_unnamed(path.text) : -1;
}

FTMR_FN bool ftmr_copy_file(ftmr_copier *copier, int from, int file, uint64_t bytes)
{
    ftmr_appender to = {file, 0, 0};
    bool good = file >= 0;
    while (good && to.offset < bytes) {
        to.held = ftmr_min(bytes - to.offset, FTMR_COPY_BYTES);
        good = ftmr_read_exactly(from, copier->buffer.data, to.held, to.offset) &&
               ftmr_append_flush(copier, &to);
    }
    return good;
}

/* Through the local disk if there is one that works, and under a temporary name until durable. */
FTMR_FN bool ftmr_write_checkpoint_file(ftmr_copier *copier, ftmr_batch *batch,
                                        const ftmr_file_op *op, const char *path)
{
    ftmr_path partial =
        ftmr_path_of("%s/partial-%ld-%s", copier->directory.text, ftmr_process_id(), op->name);
    int local = ftmr_open_local_file(copier);
    uint64_t bytes = ftmr_write_frames(copier, op, local, batch->spill_file);
    int file = ftmr_open_file(partial.text, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    bool good = bytes ? ftmr_copy_file(copier, local, file, bytes)
                      : (bytes = ftmr_write_frames(copier, op, file, batch->spill_file)) != 0;
    good = ftmr_sync_and_close(file, good) && ftmr_rename(partial.text, path) &&
           ftmr_sync_directory(copier->directory.text);
    int reason = errno;
    if (local >= 0)
        ftmr_close_file(local);
    if (!good)
        ftmr_remove_file(partial.text);
    batch->bytes += good ? bytes : 0;
    if (op->kind == FTMR_START_JOURNAL)
        copier->journal_bytes = bytes;
    errno = reason;
    return good;
}

/* A frame that a power loss tears is ignored, and those before it still count. */
FTMR_FN bool ftmr_extend_journal(ftmr_copier *copier, ftmr_batch *batch, const ftmr_file_op *op,
                                 const char *path)
{
    errno = copier->last_error;
    ftmr_appender to = {copier->journal_bytes ? ftmr_open_file(path, O_WRONLY, 0) : -1,
                        copier->journal_bytes, 0};
    bool good = to.file >= 0 && ftmr_append_frame(copier, &to, op->pieces.at, batch->spill_file) &&
                ftmr_append_flush(copier, &to);
    batch->bytes += to.offset - copier->journal_bytes;
    copier->journal_bytes = to.offset;
    return to.file >= 0 && ftmr_sync_and_close(to.file, good);
}

/* Brings a file into this node's cache, where recovery will find it. */
FTMR_FN void ftmr_prefetch_file(const char *path)
{
    int file = ftmr_open_file(path, O_RDONLY, 0);
    if (file >= 0) {
        ftmr_advise_cache(file, true);
        ftmr_close_file(file);
    }
}

FTMR_FN void ftmr_run_batch(ftmr_copier *copier, ftmr_batch *batch)
{
    double started = ftmr_seconds(), used = ftmr_thread_seconds();
    FTMR_EACH (op, batch->ops) {
        ftmr_path path = ftmr_path_of("%s/%s", copier->directory.text, op->name);
        if (op->kind == FTMR_REMOVE_FILE) {
            ftmr_remove_file(path.text);
        } else if (op->kind == FTMR_PREFETCH_FILE) {
            ftmr_prefetch_file(path.text);
        } else if (!(op->kind == FTMR_EXTEND_JOURNAL
                         ? ftmr_extend_journal
                         : ftmr_write_checkpoint_file)(copier, batch, op, path.text)) {
            copier->journal_bytes = 0;
            copier->last_error = batch->error = errno ? errno : EIO;
            break;
        }
    }
    batch->seconds = ftmr_seconds() - started;
    batch->processor_seconds = ftmr_thread_seconds() - used;
    if (batch->is_news && !batch->error)
        FTMR_HEARTBEAT_RAISE(saves);
}

FTMR_FN ftmr_batch *ftmr_first_undone(const ftmr_copier *copier)
{
    ftmr_batch *batch = copier->batches;
    while (batch && batch->done)
        batch = batch->next;
    return batch;
}

FTMR_FN void *ftmr_copier_main(void *argument)
{
    ftmr_copier *copier = (ftmr_copier *)argument;
    ftmr_monitor_enter(&copier->monitor);
    while (!copier->quitting) {
        ftmr_batch *batch = ftmr_first_undone(copier);
        ftmr_monitor_leave(&copier->monitor);
        if (batch)
            ftmr_run_batch(copier, batch);
        ftmr_copier_beat(copier);
        ftmr_monitor_enter(&copier->monitor);
        if (batch) {
            batch->done = true;
        } else if (!copier->quitting && !ftmr_first_undone(copier)) {
            ftmr_monitor_wait(&copier->monitor, FTMR_HEARTBEAT_SECONDS);
        }
    }
    ftmr_monitor_leave(&copier->monitor);
    return NULL;
}

FTMR_FN void ftmr_copier_init(ftmr_copier *copier, bool may_thread)
{
    copier->may_thread = may_thread;
    ftmr_monitor_init(&copier->monitor);
}

FTMR_FN void ftmr_copier_start(ftmr_copier *copier)
{
    if (copier->may_thread && !copier->running &&
        (copier->running = ftmr_start_thread(&copier->thread, ftmr_copier_main, copier)))
        __atomic_add_fetch(&ftmr_process()->beating_threads, 1, __ATOMIC_RELAXED);
}

FTMR_FN void ftmr_copier_submit(ftmr_copier *copier, ftmr_batch *batch)
{
    ftmr_copier_start(copier);
    if (!copier->running) {
        ftmr_run_batch(copier, batch);
        batch->done = true;
    }
    ftmr_monitor_enter(&copier->monitor);
    ftmr_batch **link = &copier->batches;
    while (*link)
        link = &(*link)->next;
    *link = batch;
    ftmr_monitor_notify(&copier->monitor);
    ftmr_monitor_leave(&copier->monitor);
}

/* The oldest batch if it is done; otherwise NULL. */
FTMR_FN ftmr_batch *ftmr_copier_collect(ftmr_copier *copier)
{
    ftmr_monitor_enter(&copier->monitor);
    ftmr_batch *batch = copier->batches;
    if (batch && batch->done)
        copier->batches = batch->next;
    else
        batch = NULL;
    ftmr_monitor_leave(&copier->monitor);
    return batch;
}

FTMR_FN void ftmr_copier_cancel(ftmr_copier *copier)
{
    __atomic_store_n(&copier->cancelled, true, __ATOMIC_RELAXED);
}

FTMR_FN void ftmr_copier_stop(ftmr_copier *copier)
{
    ftmr_monitor_enter(&copier->monitor);
    copier->quitting = true;
    ftmr_monitor_notify(&copier->monitor);
    ftmr_monitor_leave(&copier->monitor);
    if (copier->running) {
        ftmr_join_thread(copier->thread);
        __atomic_sub_fetch(&ftmr_process()->beating_threads, 1, __ATOMIC_RELAXED);
    }
}

FTMR_FN void ftmr_copier_free(ftmr_copier *copier)
{
    ftmr_monitor_free(&copier->monitor);
    ftmr_buffer_free(&copier->buffer);
}

#endif
