/* A copy of a partition: its pieces, and then a summary of them. It has this one form on its way to
 * a replica, to ulfm-wc's second holder, or to the rank that saves it; and in a checkpoint. */
#ifndef FTMR_STORE_COPY_H
#define FTMR_STORE_COPY_H

#include "store.h"

typedef struct {
    uint32_t dataset, partition;
    uint64_t signature; /* Of the dataset. */
    bool is_whole;      /* Otherwise it has only the blocks of some tasks. */
    bool to_save;
    ftmr_str contents; /* As ftmr_partition_describe gives it. */
} ftmr_copy_summary;

FTMR_FN ftmr_piece *ftmr_pack_copy_summary(ftmr_pager *pager, ftmr_copy_summary summary)
{
    ftmr_frame frame = ftmr_frame_of(summary.to_save ? FTMR_FRAME_COPY_TO_SAVE : FTMR_FRAME_COPY,
                                     summary.dataset, summary.is_whole, summary.partition);
    frame.signature = summary.signature;
    return ftmr_piece_of(pager, frame, summary.contents);
}

FTMR_FN ftmr_copy_summary ftmr_unpack_copy_summary(const ftmr_piece *piece)
{
    const ftmr_frame *frame = &piece->frame;
    ftmr_copy_summary summary = {frame->dataset,
                                 frame->partition,
                                 frame->signature,
                                 frame->task != 0,
                                 frame->kind == FTMR_FRAME_COPY_TO_SAVE,
                                 ftmr_contents(piece)};
    return summary;
}

/* Adds to `copy` all of a partition, or only the blocks of tasks not in `known`. */
FTMR_FN void ftmr_copy_partition(ftmr_store *store, const ftmr_dataset *dataset,
                                 const ftmr_partition *partition, const ftmr_bits *known,
                                 bool to_save, ftmr_pieces *copy)
{
    ftmr_pieces pieces = FTMR_ZERO;
    ftmr_bytes contents = FTMR_ZERO;

    ftmr_partition_describe(store->status, partition, known, &pieces, &contents);
    ftmr_copy_summary summary = {dataset->id, partition->index, dataset->signature,
                                 !known,      to_save,          ftmr_view(&contents)};
    ftmr_piece *last = ftmr_pack_copy_summary(&store->pager, summary);
    for (size_t i = 0; last && i <= pieces.count; i++)
        FTMR_PUSH(store->status, *copy, i < pieces.count ? ftmr_share(pieces.at[i]) : last);
    free(pieces.at);
    free(contents.at);
}

/* Takes a copy's pieces into their partition, or keeps them for the next checkpoint. Returns their
 * dataset, or NULL if this job has no such one. */
FTMR_FN ftmr_dataset *ftmr_take_copy(ftmr_store *store, ftmr_pieces *pieces, ftmr_piece *last)
{
    ftmr_copy_summary summary = ftmr_unpack_copy_summary(last);
    ftmr_dataset *dataset = ftmr_dataset_by_id(store->lineage, summary.dataset);
    if (!dataset || dataset->signature != summary.signature ||
        summary.partition >= store->lineage->layout.partitions)
        return NULL;
    ftmr_partition *partition = ftmr_partition_of(store, dataset, summary.partition);
    if (!summary.to_save) {
        const bool stays_saved = store->is_loading && ftmr_is_saved(partition);
        ftmr_partition_merge(&store->pager, partition, pieces, summary.contents);
        if (stays_saved)
            ftmr_note_saved(store->status, partition);
        FTMR_EACH (block, partition->blocks)
            FTMR_ASSERT((*block)->frame.task >= partition->folded);
        return dataset;
    }
    FTMR_EACH (piece, *pieces)
        FTMR_PUSH(store->status, dataset->to_save, *piece);
    pieces->count = 0;
    FTMR_PUSH(store->status, dataset->to_save, ftmr_share(last));
    if (summary.is_whole)
        ftmr_bits_add(store->status, &dataset->whole_to_save, summary.partition);
    return dataset;
}

#endif
