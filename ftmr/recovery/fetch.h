/* Bringing lost partitions back from copies: first other ranks' memory, then the checkpoints. */
#ifndef FTMR_RECOVERY_FETCH_H
#define FTMR_RECOVERY_FETCH_H

#include "../checkpoint/batches.h"
#include "../coordinator/copies.h"

FTMR_FN bool ftmr_is_lacking(const ftmr_dataset *dataset, uint32_t partition)
{
    return partition < dataset->stage->lineage->partitions &&
           ftmr_bits_has(&dataset->stage->todo, ftmr_grouping_task(dataset, partition));
}

FTMR_FN void ftmr_offer_from_memory(ftmr_coordinator *co, const ftmr_dataset *dataset)
{
    const ftmr_members *members = &co->members;
    for (uint32_t index = 0; dataset->partitions && index < members->plan.partitions; index++) {
        const int *holders = ftmr_holders(&members->plan, index);
        if (!ftmr_is_lacking(dataset, index) || !ftmr_bits_any(&dataset->partitions[index].tasks))
            continue;
        for (uint32_t i = 0; i < members->active; i++)
            if (holders[i] != FTMR_NOBODY && holders[i] != members->rank)
                ftmr_send_partition(co, dataset, index, NULL, false, holders[i]);
    }
}

/* Sends on the partitions in one file that are lacking. A damaged piece leaves its partition's copy
 * incomplete, so that the holder ignores it. */
FTMR_FN void ftmr_offer_from_file(ftmr_coordinator *co, const ftmr_dataset *dataset,
                                  const char *path)
{
    ftmr_transport *transport = &co->transport;
    ftmr_pager *pager = &co->store->pager;
    ftmr_pieces copy = FTMR_ZERO;
    ftmr_frame_file file;
    double quiet_since = ftmr_seconds();
    if (!ftmr_frames_open(&file, pager, path))
        return;
    while (ftmr_frames_next(&file) && !co->status->code && !ftmr_knows_of_death(transport)) {
        uint32_t index = file.frame.partition;
        bool wanted = file.frame.dataset == dataset->id && ftmr_is_lacking(dataset, index) &&
                      file.frame.kind <= FTMR_FRAME_COPY;
        ftmr_piece *piece = wanted ? ftmr_frames_load(&file) : NULL;
        if (!piece || (copy.count && copy.at[0]->frame.partition != index))
            ftmr_release_all(pager, &copy);
        if (piece)
            FTMR_PUSH(co->status, copy, piece);
        if (!piece || piece->frame.kind != FTMR_FRAME_COPY)
            continue;
        const int *holders = ftmr_holders(&co->members.plan, index);
        for (uint32_t i = 0; i < co->members.active && holders[i] != FTMR_NOBODY; i++)
            ftmr_send_copy(transport, &copy, holders[i]);
        ftmr_release_all(pager, &copy);
        for (bool moved;
             moved = ftmr_exchange(&co->round),
             transport->unsent_bytes > 4 * FTMR_WINDOW_BYTES && !ftmr_knows_of_death(transport);)
            ftmr_idle(moved, &quiet_since);
    }
    if (file.damaged)
        ftmr_log("checkpoint file %s is damaged; what is lost from it will be computed again",
                 path);
    ftmr_release_all(pager, &copy);
    ftmr_frames_close(&file);
}

/* The files whose names start with `prefix` and that this rank is to read: those that it wrote, if
 * the ranks are as they were. */
FTMR_FN ftmr_names ftmr_own_share_of_files(const ftmr_members *members, const char *directory,
                                           const char *prefix)
{
    const ftmr_plan *plan = &members->plan;
    ftmr_names names = FTMR_ZERO;
    size_t kept = 0;
    ftmr_list_directory(members->status, directory, prefix, &names);
    FTMR_EACH (name, names) {
        const char *dash = strchr(*name + strlen("data-"), '-');
        size_t writer = dash ? strtoul(dash + 1, NULL, 10) : 0;
        bool alive = writer < (size_t)plan->ranks && plan->members[writer].speed > 0;
        if ((alive ? (int)writer : plan->ring.at[writer % plan->ring.count]) == members->rank)
            names.at[kept++] = *name;
        else
            free(*name);
    }
    names.count = kept;
    return names;
}

FTMR_FN void ftmr_offer_from_disk(ftmr_coordinator *co, const ftmr_dataset *dataset)
{
    const char *directory = co->checkpoints->copier.directory.text;
    for (int kept_for_recheck = 0; kept_for_recheck < 2; kept_for_recheck++) {
        ftmr_path prefix =
            ftmr_path_of("%s-%" PRIu32 "-", kept_for_recheck ? "test" : "data", dataset->id);
        ftmr_names names = ftmr_own_share_of_files(&co->members, directory, prefix.text);
        FTMR_EACH (name, names) {
            ftmr_path path = ftmr_path_of("%s/%s", directory, *name);
            ftmr_offer_from_file(co, dataset, path.text);
        }
        ftmr_names_free(&names);
    }
}

/* At a restart, has the copier read ahead while the driver replays. */
FTMR_FN void ftmr_prefetch_checkpoint(ftmr_checkpoints *checkpoints, const ftmr_members *members)
{
    ftmr_names names =
        ftmr_own_share_of_files(members, checkpoints->copier.directory.text, "data-");
    ftmr_batch *batch = FTMR_NEW(checkpoints->status, ftmr_batch, 1);
    FTMR_EACH (name, names)
        ftmr_add_file_op(checkpoints, batch, FTMR_PREFETCH_FILE, *name);
    ftmr_names_free(&names);
    ftmr_submit(checkpoints, batch);
}

#endif
