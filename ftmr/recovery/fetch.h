/* Bringing lost partitions back from copies: first other ranks' memory and logs, then the
 * checkpoints. */
#ifndef FTMR_RECOVERY_FETCH_H
#define FTMR_RECOVERY_FETCH_H

#include "../checkpoint/batches.h"
#include "../coordinator/copies.h"

FTMR_FN bool ftmr_is_lacking(const ftmr_dataset *dataset, uint32_t partition)
{
    return partition < dataset->layout->partitions &&
           ftmr_bits_has(&dataset->stage->lacking, ftmr_grouping_task(dataset, partition));
}

FTMR_FN void ftmr_offer_partition(ftmr_coordinator *co, const ftmr_dataset *dataset,
                                  const ftmr_partition *partition, bool to_itself)
{
    const ftmr_holders holders = ftmr_holders_of(&co->members.plan, partition->index);
    for (uint32_t i = 0; i < co->members.active; i++)
        if (holders.at[i] != FTMR_NOBODY && (to_itself || holders.at[i] != co->members.rank))
            ftmr_send_partition(co, dataset, partition, NULL, false, holders.at[i]);
}

FTMR_FN void ftmr_offer_from_memory(ftmr_coordinator *co, const ftmr_dataset *dataset)
{
    const uint32_t first = ftmr_grouping_task(dataset, 0);
    FTMR_EACH (partition, dataset->partitions)
        if (ftmr_is_lacking(dataset, (*partition)->index) &&
            ((*partition)->folded || ftmr_bits_any(&(*partition)->tasks)))
            ftmr_offer_partition(co, dataset, *partition, false);
    FTMR_EACH (log, dataset->logs)
        FTMR_EACH_BIT (follow_up, &dataset->stage->lacking) {
            ftmr_partition logged = FTMR_ZERO;
            logged.index = follow_up - first;
            if (logged.index < dataset->layout->partitions &&
                ftmr_read_log(co->status, log, &logged))
                ftmr_offer_partition(co, dataset, &logged, true);
            ftmr_partition_free(&co->store->pager, &logged);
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
        const ftmr_holders holders = ftmr_holders_of(&co->members.plan, index);
        for (uint32_t i = 0; i < co->members.active && holders.at[i] != FTMR_NOBODY; i++)
            ftmr_send_copy(transport, &copy, holders.at[i]);
        ftmr_release_all(pager, &copy);
        for (bool moved;
             moved = ftmr_exchange(&co->round),
             transport->unsent_bytes > 4 * FTMR_WINDOW_BYTES && !ftmr_knows_of_death(transport);)
            ftmr_idle(&co->round, moved, &quiet_since);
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
        const int reader = writer < (size_t)members->ranks && ftmr_works(plan, (int)writer)
                               ? (int)writer
                               : ftmr_choose_holders(plan, (uint32_t)(writer % plan->seats.count),
                                                     (uint32_t)(writer / plan->seats.count), 1)
                                     .at[0];
        if (reader == members->rank)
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
