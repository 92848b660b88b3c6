/* Sending a task's blocks to their holders, and logging them. */
#ifndef FTMR_COORDINATOR_SHUFFLE_H
#define FTMR_COORDINATOR_SHUFFLE_H

#include "copies.h"

/* A task's blocks go through the grid if they are no more than this for each rank. */
#define FTMR_SMALL_SHUFFLE_BYTES (4 * FTMR_KIB)
#define FTMR_LEAST_BACKUP_SECONDS 1e-3 /* A shorter task is not worth a message. */

/* The blocks for this rank's own partitions would die with it, so a standby logs those. */
FTMR_FN void ftmr_log_task(ftmr_coordinator *co, ftmr_dataset *dataset, double work_seconds)
{
    const ftmr_pieces *blocks = &co->worker->emitters[dataset->id % FTMR_SIDES].sealed;
    const ftmr_range home = co->members.home;
    const ftmr_backup backup = {dataset->signature, dataset->id, co->worker->index, home};
    ftmr_candidate data =
        ftmr_candidate_of(co, dataset->stage, ftmr_total_bytes(blocks), work_seconds);
    ftmr_pieces own = FTMR_ZERO;
    if (data.workers == 1 || !co->backend->logs(data))
        return;
    ftmr_log_blocks(co->store, dataset, backup.task, blocks, home, false);
    if (!ftmr_has_standbys(co) || home.first == home.end ||
        work_seconds < FTMR_LEAST_BACKUP_SECONDS)
        return;
    FTMR_EACH (block, *blocks)
        if ((*block)->frame.partition - home.first < home.end - home.first)
            FTMR_PUSH(co->status, own, *block);
    data.logged_bytes = data.bytes - ftmr_total_bytes(&own);
    data.bytes -= data.logged_bytes;
    if (co->backend->copies(data))
        ftmr_send_enclosing(&co->transport, ftmr_holders_of(&co->members.plan, home.first).at[1],
                            own.at, own.count, ftmr_pack_backup(&co->store->pager, backup));
    free(own.at);
}

/* Returns which of each partition's holders were served. Only the partitions that this round is
 * filling get anything. */
FTMR_FN uint16_t ftmr_send_blocks(ftmr_coordinator *co, const ftmr_stage *stage,
                                  double work_seconds)
{
    const ftmr_members *members = &co->members;
    const ftmr_emitter *emitters = co->worker->emitters;
    const uint32_t task = co->worker->index;
    const size_t bytes = ftmr_bytes_of_blocks(co->worker), living = co->transport.living.count;
    const bool runs_once = members->execution == FTMR_RUN_ONCE;
    const bool is_small = runs_once && living > FTMR_MOST_RANKS_WITHOUT_GRID &&
                          bytes <= living * FTMR_SMALL_SHUFFLE_BYTES;
    const uint32_t served =
        runs_once
            ? 1
            : ftmr_holders_to_serve(&co->votes, ftmr_count_runners(members, stage, task),
                                    ftmr_place_among_runners(members, stage, task, members->rank));
    uint64_t flip = stage->outputs[0]
                        ? ftmr_pass_point_times(co->injector, FTMR_AT_SHUFFLE, 1U << stage->joining)
                        : 0;
    ftmr_flip_in_pieces(&co->store->pager, stage->call.outputs[0], &emitters[0].sealed, flip,
                        false);
    co->reports.unreported_bytes += bytes;
    ftmr_spread_add(&co->round.own.blocks, emitters[0].sealed.count + emitters[1].sealed.count);
    FTMR_EACH_OUTPUT (dataset, stage) {
        FTMR_EACH (piece, emitters[dataset->id % FTMR_SIDES].sealed) {
            const uint32_t partition = (*piece)->frame.partition;
            if (!ftmr_bits_has(&stage->incomplete, ftmr_grouping_task(dataset, partition)))
                continue;
            const ftmr_holders holders =
                ftmr_first_holders(&members->plan, partition, members->active);
            for (uint32_t i = 0; i < members->active; i++)
                if (is_small)
                    ftmr_grid_send(&co->round.grid, holders.at[i], *piece);
                else if (served >> i & 1 && holders.at[i] != FTMR_NOBODY)
                    ftmr_transport_send(&co->transport, holders.at[i], *piece);
        }
        /* One that runs again is not logged: a recheck may stop early, and a recovery is in a
         * hurry. */
        if (runs_once && co->backend->logs && !ftmr_bits_has(&co->known_tasks, task))
            ftmr_log_task(co, dataset, work_seconds);
    }
    return (uint16_t)served;
}

#endif
