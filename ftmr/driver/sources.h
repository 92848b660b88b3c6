/* Where records come from: files, numbers, and the caller's arrays. */
#ifndef FTMR_DRIVER_SOURCES_H
#define FTMR_DRIVER_SOURCES_H

#include "../io/publish.h"
#include "stage.h"

/* Files or directories to read. */
typedef struct {
    const char *one;
    char *const *many;
    int count;
    ftmr_str literal;
} ftmr_paths;

FTMR_FN ftmr_paths ftmr_input(const char *path)
{
    ftmr_paths paths = {path, NULL, 1, {NULL, 0}};
    return paths;
}

FTMR_FN ftmr_paths ftmr_inputs(char *const *many, int count)
{
    ftmr_paths paths = {NULL, many, count, {NULL, 0}};
    return paths;
}

/* In place of a file: its contents, which must be the same on every rank. */
FTMR_FN ftmr_paths ftmr_literal(ftmr_str contents)
{
    ftmr_paths paths = {NULL, NULL, 0,
                        ftmr_str_of(contents.data ? contents.data : "", contents.size)};
    return paths;
}

FTMR_FN void ftmr_list_literal(ftmr_dataset *source, ftmr_str contents)
{
    ftmr_status *status = &source->job->status;
    ftmr_listing *listing = &source->listing;
    ftmr_bytes_add(status, &listing->packed, contents.data, contents.size);
    ftmr_file file = {"(literal)", contents.size, 0, 0, ftmr_view(&listing->packed).data};
    FTMR_PUSH(status, listing->files, file);
    listing->span = (listing->bytes = contents.size) + 1;
    source->signature = ftmr_fingerprint(source->signature, contents.data, contents.size);
}

FTMR_FN const char *ftmr_path_at(const ftmr_paths *paths, int index)
{
    const char *path = paths->many ? paths->many[index] : paths->one;
    return path ? path : "";
}

/* Answers with a walk, as far as it is not worth sharing. */
FTMR_FN void ftmr_start_walk(ftmr_job *job, const void *context, ftmr_bytes *answer)
{
    const ftmr_paths *paths = (const ftmr_paths *)context;
    ftmr_walk walk = FTMR_ZERO;
    for (int i = 0; i < paths->count && !job->status.code; i++)
        if (!*ftmr_path_at(paths, i))
            ftmr_end_with(&job->status, FTMR_FAILED, "the path of an input is empty or NULL");
        else
            ftmr_add_root(&job->status, &walk, ftmr_path_at(paths, i));
    ftmr_walk_alone(&job->status, &walk);
    ftmr_pack_number(&job->status, answer, walk.open);
    ftmr_bytes_add(&job->status, answer, walk.items.at, walk.items.count);
    free(walk.items.at);
}

/* Each living rank looks at a share of the open items. */
FTMR_FN void ftmr_walk_together(ftmr_coordinator *co, ftmr_walk *walk)
{
    const ftmr_ranks *living = &co->transport.living;
    ftmr_bytes findings = FTMR_ZERO;
    ftmr_look_at_share(co->status, walk, co->transport.place, living->count, &findings);
    ftmr_contribute(&co->round, ftmr_view(&findings));
    findings.count = 0;
    if (ftmr_end_round(co) && !co->halted) {
        ftmr_str *shares = FTMR_NEW(co->status, ftmr_str, co->members.ranks),
                 notes = ftmr_view(&co->round.agreed.notes);
        for (ftmr_note note; ftmr_next_note(&notes, FTMR_NOTE_ITEM, &note, NULL, 0);)
            shares[note.rank] = note.body;
        FTMR_EACH (rank, *living)
            ftmr_bytes_add(co->status, &findings, shares[*rank].data, shares[*rank].size);
        free(shares);
        FTMR_LIST_FREE(co->round.agreed.notes);
        ftmr_take_step(co->status, walk, ftmr_view(&findings));
        walk->open += co->status->code != 0; /* The next round tells all. */
    }
    free(findings.at);
}

/* Returns whether the job goes on. */
FTMR_FN bool ftmr_list_inputs(ftmr_job *job, const ftmr_paths *paths, ftmr_listing *listing)
{
    ftmr_walk walk = FTMR_ZERO;
    if (!ftmr_ask_leader(job, ftmr_start_walk, paths))
        return false;
    ftmr_str answer = ftmr_leaders_answer(job);
    walk.open = ftmr_unpack_number(&answer);
    ftmr_bytes_add(&job->status, &walk.items, answer.data, answer.size);
    while (walk.open && ftmr_ok(job))
        ftmr_walk_together(&job->coordinator, &walk);
    ftmr_list_walk(&job->status, &walk, listing);
    return ftmr_ok(job) && (!job->status.code || ftmr_synchronise(&job->coordinator));
}

/* Writing would change what is being read, or replace it. */
FTMR_FN void ftmr_check_overlap(ftmr_job *job, const char *input, const char *output)
{
    if (ftmr_is_within(output, input))
        ftmr_end_with(&job->status, FTMR_FAILED, "output %s is inside input %s; put it elsewhere",
                      output, input);
    else if (ftmr_is_within(input, output))
        ftmr_end_with(&job->status, FTMR_FAILED, "input %s is inside output %s; put that elsewhere",
                      input, output);
}

/* On a restart, whether an input is what the checkpoint was made from. A host may well write new
 * files as it goes; but a job that has asked ftmr_needs_output takes its inputs to be fixed. */
FTMR_FN void ftmr_compare_root(ftmr_dataset *source, const ftmr_root *root)
{
    ftmr_job *job = source->job;
    const uint64_t now[] = {root->fingerprint, root->stamp};
    uint64_t before[] = {root->fingerprint, root->stamp}; /* Version 1 has no stamp. */
    ftmr_stage *entry = ftmr_new_entry(job, source->reader->name, ftmr_cstr(""));
    ftmr_str saved = ftmr_view(&entry->result.bytes);
    memcpy(before, saved.data, ftmr_min(saved.size, sizeof before));
    if (before[0] == now[0])
        source->is_in_doubt |= before[1] != now[1] && job->settings.resume != FTMR_RESUME_FORCE;
    else if (!job->outputs_to_come.count)
        ftmr_depart(job, entry->id, "input %s has changed", root->path);
    else
        ftmr_fail_job(job,
                      "cannot resume from the checkpoint in %s: input %s has changed (in the "
                      "names, sizes or times of its files); " FTMR_HOW_TO_DISCARD,
                      job->checkpoints.job_directory.text, root->path);
    ftmr_forget_stage(entry);
    ftmr_finish_entry(entry, ftmr_str_of(now, sizeof now));
}

FTMR_FN void ftmr_check_roots(ftmr_job *job, ftmr_dataset *source)
{
    FTMR_EACH (root, source->listing.roots) {
        if (ftmr_ok(job))
            ftmr_compare_root(source, root);
        const char *saves = job->checkpoints.job_directory.text;
        if (job->checkpoints.enabled && ftmr_is_within(saves, root->path) &&
            !strstr(saves + strlen(root->path), "/.") && !strstr(saves + strlen(root->path), "/_"))
            ftmr_end_with(&job->status, FTMR_FAILED,
                          "FTMR_CHECKPOINT_DIR is inside input %s; put it elsewhere", root->path);
        FTMR_EACH (output, job->outputs_to_come)
            ftmr_check_overlap(job, root->path, *output);
    }
}

/* Lists the files now; they are read by the stages that use the source. */
FTMR_FN ftmr_dataset *ftmr_open_files(ftmr_job *job, const ftmr_reader *reader, ftmr_paths paths,
                                      ftmr_str argument)
{
    if (!ftmr_enter(job))
        return &job->lineage.nothing;
    uint64_t signature =
        ftmr_fingerprint(ftmr_fingerprint_text(0, reader->name), argument.data, argument.size);
    uint64_t arguments = signature;
    for (int i = 0; i < paths.count; i++)
        arguments = ftmr_fingerprint_text(arguments, ftmr_path_at(&paths, i));
    ftmr_note_call(&job->lineage, reader->name, arguments);
    ftmr_dataset *source = ftmr_new_dataset(&job->lineage, FTMR_FROM_FILES, NULL, 0);
    if (!ftmr_list_inputs(job, &paths, &source->listing))
        return &job->lineage.nothing;
    source->signature =
        ftmr_fingerprint(signature, source->listing.packed.at, source->listing.packed.count);
    source->reader = reader;
    ftmr_bytes_add(&job->status, &source->argument, argument.data, argument.size);
    if (paths.literal.data)
        ftmr_list_literal(source, paths.literal);
    source->size.bytes = source->listing.bytes;
    ftmr_check_roots(job, source);
    ftmr_synchronise(&job->coordinator);
    return source;
}

FTMR_FN ftmr_dataset *ftmr_open_numbers(ftmr_job *job, uint64_t count)
{
    ftmr_dataset *source =
        ftmr_new_dataset(&job->lineage, FTMR_FROM_NUMBERS, NULL, ftmr_fingerprint_number(0, count));
    source->size.records = count;
    source->size.bytes = ftmr_min(count, UINT64_MAX / 16) * sizeof count;
    return source;
}

typedef struct {
    const void *keys, *values;
    size_t count;
} ftmr_arrays;

/* This rank's arrays; none if it stands in for a rank that the caller knows to be dead. */
FTMR_FN ftmr_arrays ftmr_arrays_of(const ftmr_task *task)
{
    ftmr_arrays arrays = *(const ftmr_arrays *)task->stage->call.context;
    arrays.count = task->index == (uint32_t)task->rank ? arrays.count : 0;
    return arrays;
}

FTMR_FN ftmr_dataset *ftmr_take_arrays(ftmr_job *job, const char *name, const ftmr_shape *shape,
                                       void (*run)(ftmr_task *task), const ftmr_arrays *arrays)
{
    ftmr_call call = FTMR_ZERO;
    call.name = name;
    call.run = run;
    call.inputs[0] = ftmr_new_dataset(&job->lineage, FTMR_FROM_MEMORY, NULL, 0);
    call.outputs[0] = shape;
    call.context = arrays;
    call.never_replays = true;
    ftmr_stage *stage = ftmr_run_call(&call);
    ftmr_dataset *dataset = stage->outputs[0];
    /* Only now are the contents known, on which all that follows from them depends. */
    dataset->signature = ftmr_fingerprint(dataset->signature, stage->digests,
                                          ftmr_callback_entries(stage) * sizeof(ftmr_digest));
    dataset->is_copied = ftmr_has_standbys(&job->coordinator);
    return dataset;
}

#endif
