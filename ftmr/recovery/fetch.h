/* Bringing lost partitions back from copies: first other ranks' memory, then the checkpoints. */
#ifndef FTMR_RECOVERY_FETCH_H
#define FTMR_RECOVERY_FETCH_H

#include "../round/round.h"

FTMR_FN bool ftmr_is_lacking(const ftmr_dataset *dataset, uint32_t partition)
{
    return partition < dataset->job->plan.partitions &&
           ftmr_bits_has(&dataset->stage->todo, ftmr_settling_task(dataset, partition));
}

FTMR_FN void ftmr_offer_from_memory(ftmr_dataset *dataset)
{
    ftmr_job *job = dataset->job;
    for (uint32_t index = 0; dataset->partitions && index < job->plan.partitions; index++) {
        const int *holders = ftmr_holders(&job->plan, index);
        if (!ftmr_is_lacking(dataset, index) || !ftmr_bits_any(&dataset->partitions[index].tasks))
            continue;
        for (uint32_t i = 0; i < job->active; i++)
            if (holders[i] != FTMR_NOBODY && holders[i] != job->wire.rank)
                ftmr_send_partition(dataset, index, NULL, holders[i], FTMR_FRAME_PARTITION);
    }
}

/* Sends on the partitions in one file that are lacking. A damaged piece leaves its partition's copy
 * incomplete, so that the holder ignores it. */
FTMR_FN void ftmr_offer_from_file(ftmr_dataset *dataset, const char *path)
{
    ftmr_job *job = dataset->job;
    ftmr_pieces pieces = FTMR_ZERO;
    ftmr_frame_file file;
    double quiet_since = ftmr_seconds();
    if (!ftmr_frames_open(&file, &job->store, path))
        return;
    while (ftmr_frames_next(&file) && !job->status.code && !ftmr_knows_of_death(&job->wire)) {
        uint32_t index = file.frame.partition;
        bool wanted = file.frame.dataset == dataset->id && ftmr_is_lacking(dataset, index) &&
                      file.frame.kind <= FTMR_FRAME_PARTITION;
        ftmr_piece *piece = wanted ? ftmr_frames_load(&file) : NULL;
        if (!piece || (pieces.count && pieces.at[0]->frame.partition != index))
            ftmr_release_all(&job->store, &pieces);
        if (piece)
            FTMR_PUSH(&job->status, pieces, piece);
        if (!piece || piece->frame.kind != FTMR_FRAME_PARTITION)
            continue;
        const int *holders = ftmr_holders(&job->plan, index);
        for (uint32_t i = 0; i < job->active && holders[i] != FTMR_NOBODY; i++)
            FTMR_EACH (each, pieces)
                ftmr_wire_send(&job->wire, holders[i], *each);
        ftmr_release_all(&job->store, &pieces);
        for (bool moved;
             moved = ftmr_exchange(job),
             job->wire.unsent_bytes > 4 * FTMR_WINDOW_BYTES && !ftmr_knows_of_death(&job->wire);)
            ftmr_idle(job, moved, &quiet_since);
    }
    if (file.damaged)
        ftmr_say("checkpoint file %s is damaged; what is lost from it will be computed again",
                 path);
    ftmr_release_all(&job->store, &pieces);
    ftmr_frames_close(&file);
}

/* The files whose names start with `prefix` and that this rank is to read: those that it wrote, if
 * the ranks are as they were. */
FTMR_FN ftmr_names ftmr_own_share_of_files(ftmr_job *job, const char *prefix)
{
    ftmr_names names = FTMR_ZERO;
    size_t kept = 0;
    ftmr_list_directory(&job->status, job->checkpoints.copier.directory.text, prefix, &names);
    FTMR_EACH (name, names) {
        const char *dash = strchr(*name + strlen("data-"), '-');
        size_t writer = dash ? strtoul(dash + 1, NULL, 10) : 0;
        bool alive = writer < (size_t)job->wire.ranks && job->plan.members[writer].speed > 0;
        if ((alive ? (int)writer : job->plan.ring.at[writer % job->plan.ring.count]) ==
            job->wire.rank)
            names.at[kept++] = *name;
        else
            free(*name);
    }
    names.count = kept;
    return names;
}

FTMR_FN void ftmr_offer_from_disk(ftmr_dataset *dataset)
{
    ftmr_job *job = dataset->job;
    for (int kept_for_recheck = 0; kept_for_recheck < 2; kept_for_recheck++) {
        ftmr_path prefix =
            ftmr_path_of("%s-%" PRIu32 "-", kept_for_recheck ? "test" : "data", dataset->id);
        ftmr_names names = ftmr_own_share_of_files(job, prefix.text);
        FTMR_EACH (name, names) {
            ftmr_path path = ftmr_path_of("%s/%s", job->checkpoints.copier.directory.text, *name);
            ftmr_offer_from_file(dataset, path.text);
        }
        ftmr_names_free(&names);
    }
}

/* At a restart, has the copier read ahead while the driver replays. */
FTMR_FN void ftmr_prefetch_checkpoint(ftmr_job *job)
{
    ftmr_names names = ftmr_own_share_of_files(job, "data-");
    ftmr_batch *batch = FTMR_NEW(&job->status, ftmr_batch, 1);
    FTMR_EACH (name, names)
        ftmr_add_errand(job, batch, FTMR_PREFETCH_FILE, *name);
    ftmr_names_free(&names);
    ftmr_submit(job, batch);
}

#endif
