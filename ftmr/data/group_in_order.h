/* Grouping records that are known to come in order, as from a stage that keeps its keys. A key and
 * its values so far are held in a buffer, since they may go on in the next piece. */
#ifndef FTMR_DATA_GROUP_IN_ORDER_H
#define FTMR_DATA_GROUP_IN_ORDER_H

#include "group.h"

typedef struct {
    size_t key_bytes, bytes, count;
} ftmr_held_group;

FTMR_HOT void ftmr_put_held_group(ftmr_grouper *grouper, const ftmr_shape *shape,
                                  ftmr_held_group held)
{
    const char *key = grouper->values.data;
    if (held.count)
        ftmr_put_group(grouper, shape, ftmr_str_of(key, held.key_bytes),
                       ftmr_str_of(key + held.key_bytes, held.bytes - held.key_bytes), held.count);
}

/* The buffer has room for all of the piece. */
FTMR_HOT ftmr_held_group ftmr_follow_groups(ftmr_grouper *grouper, const ftmr_shape *shape,
                                            const ftmr_piece *piece, ftmr_held_group held)
{
    char *buffer = grouper->values.data;
    for (const char *at = ftmr_payload(piece), *end = at + piece->frame.size; at < end;) {
        const ftmr_record record = ftmr_read_record(&at, shape);
        if (!held.count || record.key.size != held.key_bytes ||
            memcmp(buffer, record.key.data, record.key.size) != 0) {
            ftmr_put_held_group(grouper, shape, held);
            memcpy(buffer, record.key.data, record.key.size);
            held.key_bytes = held.bytes = record.key.size;
            held.count = 0;
        }
        held.bytes =
            (size_t)(ftmr_write_item(buffer + held.bytes, shape->value_size, record.value) -
                     buffer);
        held.count++;
    }
    return held;
}

/* False, with nothing taken, if a key has too many values to hold. */
FTMR_HOT bool ftmr_group_in_order(ftmr_grouper *grouper, const ftmr_shape *shape)
{
    ftmr_pager *pager = grouper->pager;
    ftmr_held_group held = {0, 0, 0};
    for (; grouper->taken < grouper->offered; grouper->taken++) {
        ftmr_piece *piece = grouper->records[grouper->taken];
        if (held.bytes + 32 * held.count > grouper->work_bytes / 4 ||
            !ftmr_buffer_reserve(pager->status, &grouper->values,
                                 held.bytes + piece->frame.size + 32, held.bytes) ||
            !ftmr_pin(pager, piece)) {
            ftmr_run_seal(&grouper->run);
            ftmr_release_all(pager, &grouper->run.pieces);
            grouper->run.size.records = grouper->run.size.bytes = grouper->taken = 0;
            return false;
        }
        held = ftmr_follow_groups(grouper, shape, piece, held);
        ftmr_unpin(pager, piece);
    }
    ftmr_put_held_group(grouper, shape, held);
    return true;
}

FTMR_OUTLINE bool ftmr_group_any_in_order(ftmr_grouper *grouper)
{
    return ftmr_group_in_order(grouper, grouper->shape);
}

#endif
