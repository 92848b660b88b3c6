/* From a callback's records to pieces: straight to their lanes, or through a combiner.
 *
 * What comes out depends only on the records and the grains. The combiners' sizes are
 * fixed for a job, and they step aside by counts, never by time or free memory. */
#ifndef FTMR_DATA_EMIT_H
#define FTMR_DATA_EMIT_H

#include "combiner.h"
#include "combining_cache.h"

FTMR_HOT void ftmr_emit(ftmr_emitter *emitter, const ftmr_shape *shape, ftmr_str key,
                        ftmr_str value)
{
    ftmr_record record = {key, value};
    if (ftmr_is_small(shape)) {
        size_t index = emitter->waiting;
        char *at =
            ftmr_write_item(ftmr_small_record(emitter, shape, index), shape->key_size, record.key);
        ftmr_write_item(at, shape->value_size, record.value);
        emitter->waiting = index + 1;
        if (FTMR_UNLIKELY(index == FTMR_SMALL_BATCH - 1))
            shape->drain(emitter, false);
        return;
    }
    if (ftmr_combines(shape) && !emitter->combiner.pause_pages) {
        ftmr_combine_large(emitter, shape, record);
        return;
    }
    uint64_t hash = shape->key_prefix || shape->partition ? 0 : ftmr_key_of(shape, key).hash;
    ftmr_lane_put(emitter, shape, hash, key, value);
}

/* The body of a shape's `drain`. */
FTMR_HOT void ftmr_drain(ftmr_emitter *emitter, const ftmr_shape *shape, bool flush)
{
    if (ftmr_is_small(shape))
        ftmr_drain_small(emitter, shape, flush);
    else if (ftmr_combines(shape))
        ftmr_drain_large(emitter, shape, flush);
}

/* Leaves all that was emitted in `sealed`. */
FTMR_FN void ftmr_emitter_finish(ftmr_emitter *emitter)
{
    emitter->shape->drain(emitter, true);
    ftmr_seal_lanes(emitter);
}

#endif
