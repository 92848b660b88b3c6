/* A job's past. A recovery may run any old stage again, so its parameters and its ledger must stay;
 * and its totals can be asked for at any time. They are kept as a piece, which can spill. */
#ifndef FTMR_STORE_ARCHIVE_H
#define FTMR_STORE_ARCHIVE_H

#include "store.h"

#define FTMR_LEAST_ARCHIVED_BYTES 256

FTMR_FN void ftmr_free_stage_details(ftmr_stage *stage)
{
    FTMR_LIST_FREE(stage->parameters);
    FTMR_LIST_FREE(stage->call.carries);
    FTMR_LIST_FREE(stage->own_outcomes);
    free(stage->digests);
    stage->digests = NULL;
    stage->call.parameters = ftmr_view(&stage->parameters);
}

FTMR_FN size_t ftmr_bytes_of_slots(const ftmr_slots *slots)
{
    return slots->count * sizeof *slots->at + slots->far.count * sizeof *slots->far.at;
}

/* A stage without outputs never runs again. */
FTMR_FN void ftmr_archive_stage(ftmr_store *store, ftmr_stage *stage)
{
    ftmr_result *result = &stage->result, slots = FTMR_ZERO;
    ftmr_bytes packed = FTMR_ZERO;
    if (!stage->outputs[0])
        ftmr_free_stage_details(stage);
    const bool has_many_slots =
        ftmr_bytes_of_slots(&result->totals) + ftmr_bytes_of_slots(&result->tallies) >
        FTMR_LEAST_ARCHIVED_BYTES;
    ftmr_pack_bytes(store->status, &packed, stage->parameters.at, stage->parameters.count);
    ftmr_pack_bytes(store->status, &packed, stage->call.carries.at, stage->call.carries.count);
    ftmr_pack_bytes(store->status, &packed, stage->digests,
                    stage->digests ? stage->entries * sizeof(ftmr_digest) : 0);
    ftmr_pack_number(store->status, &packed, stage->own_outcomes.count);
    ftmr_pack_outcomes(store->status, &stage->own_outcomes, &packed);
    if (has_many_slots) {
        slots.totals = result->totals;
        slots.tallies = result->tallies;
        ftmr_result_pack(store->status, &slots, &packed);
        result->totals = slots.totals;
        result->tallies = slots.tallies;
    }
    if (packed.count > FTMR_LEAST_ARCHIVED_BYTES)
        stage->archive = ftmr_piece_of(&store->pager, ftmr_frame_of(FTMR_FRAME_JOURNAL, 0, 0, 0),
                                       ftmr_view(&packed));
    free(packed.at);
    if (!stage->archive)
        return;
    ftmr_free_stage_details(stage);
    if (has_many_slots) {
        ftmr_slots_free(&result->totals);
        ftmr_slots_free(&result->tallies);
    }
}

/* All but the newest. */
FTMR_FN void ftmr_archive_stages(ftmr_store *store)
{
    size_t kept = 0;
    FTMR_EACH (stage, store->unarchived)
        if ((*stage)->id + 1 == store->lineage->stages.count)
            store->unarchived.at[kept++] = *stage;
        else if ((*stage)->finished && store->status->code != FTMR_FAILED)
            ftmr_archive_stage(store, *stage);
    store->unarchived.count = kept;
}

/* If its archive cannot be read, the job fails, and the ledger is zeros. */
FTMR_FN void ftmr_unarchive_stage(ftmr_store *store, ftmr_stage *stage)
{
    ftmr_status *status = store->status;
    if (!stage->archive)
        return;
    ftmr_str packed =
        ftmr_pin(&store->pager, stage->archive) ? ftmr_contents(stage->archive) : ftmr_cstr("");
    const ftmr_str parameters = ftmr_unpack_bytes(&packed), carries = ftmr_unpack_bytes(&packed);
    ftmr_bytes_add(status, &stage->parameters, parameters.data, parameters.size);
    ftmr_bytes_add(status, &stage->call.carries, carries.data, carries.size);
    stage->call.parameters = ftmr_view(&stage->parameters);
    stage->digests = FTMR_NEW(status, ftmr_digest, stage->entries);
    ftmr_unpack_into(&packed, stage->digests, stage->entries * sizeof(ftmr_digest));
    for (uint64_t left = ftmr_unpack_number(&packed); left; left--)
        FTMR_PUSH(status, stage->own_outcomes, ftmr_unpack_outcome(status, &packed));
    ftmr_result_add(status, &stage->result, packed);
    ftmr_release(&store->pager, stage->archive);
    stage->archive = NULL;
    FTMR_PUSH(status, store->unarchived, stage);
}

#endif
