/* Declaring what a result depends on besides its inputs. Each declaration is a call in the journal
 * whose parameter is a fingerprint, so a restart believes nothing past one that has changed. */
#ifndef FTMR_DRIVER_DEPEND_H
#define FTMR_DRIVER_DEPEND_H

#include "sources.h"

FTMR_FN void ftmr_declare(ftmr_job *job, const char *name, uint64_t fingerprint)
{
    job->declared = ftmr_fingerprint_number(job->declared, fingerprint);
    ftmr_remember(job, name, ftmr_str_of(&fingerprint, sizeof fingerprint), ftmr_cstr(""));
}

/* The bytes may differ from rank to rank. Where they do not, the number of ranks does not matter.
 */
FTMR_FN void ftmr_depend_on_bytes(ftmr_job *job, const void *data, size_t size)
{
    uint64_t own = ftmr_fingerprint(0, data, size) | 1, all = 0, last = 0;
    if (!ftmr_enter(job))
        return;
    ftmr_note_call(&job->lineage, "ftmr_depend_on_bytes", 0);
    ftmr_str notes = ftmr_gather_from_all(&job->coordinator, &own, sizeof own);
    if (!ftmr_ok(job))
        return;
    uint64_t *places = FTMR_NEW(&job->status, uint64_t, job->coordinator.members.ranks);
    for (ftmr_note note; ftmr_next_note(&notes, FTMR_NOTE_ITEM, &note, &own, sizeof own);)
        places[note.rank] = own;
    for (int rank = 0; rank < job->coordinator.members.ranks; rank++)
        if (places[rank] && places[rank] != last)
            all = ftmr_fingerprint_number(all, last = places[rank]);
    free(places);
    ftmr_declare(job, "ftmr_depend_on_bytes", all);
}

FTMR_FN void ftmr_fingerprint_files(ftmr_job *job, const void *context, ftmr_bytes *answer)
{
    const ftmr_listing *listing = (const ftmr_listing *)context;
    uint64_t all = 0;
    FTMR_EACH (file, listing->files) {
        const char *name = file->path + strlen(listing->roots.at->path);
        all = ftmr_fingerprint_number(ftmr_fingerprint_text(all, name),
                                      ftmr_fingerprint_file(&job->status, file->path));
    }
    ftmr_pack_number(&job->status, answer, all);
}

/* A file, or a directory as the readers see it. One rank reads all of it. */
FTMR_FN void ftmr_depend_on_file(ftmr_job *job, const char *path)
{
    if (!ftmr_enter(job))
        return;
    ftmr_note_call(&job->lineage, "ftmr_depend_on_file",
                   ftmr_fingerprint_text(0, path ? path : ""));
    const ftmr_paths paths = ftmr_input(path);
    ftmr_listing listing = FTMR_ZERO;
    if (ftmr_list_inputs(job, &paths, &listing) &&
        ftmr_ask_leader(job, ftmr_fingerprint_files, &listing)) {
        ftmr_str answer = ftmr_leaders_answer(job);
        ftmr_declare(job, "ftmr_depend_on_file", ftmr_unpack_number(&answer));
    }
    ftmr_listing_free(&listing);
}

#endif
