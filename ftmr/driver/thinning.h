/* A seeded sample of a dataset. Whether a record is in it depends on the seed, its key, and its
 * place among that key's values, and on nothing else. */
#ifndef FTMR_DRIVER_THINNING_H
#define FTMR_DRIVER_THINNING_H

#include "operations.h"

typedef struct {
    uint64_t bar, seed; /* A record is kept if its draw, of 53 bits, is below the bar. */
} ftmr_thinning;

FTMR_INLINE void ftmr_thin_values(const void *context, ftmr_str key, ftmr_values values,
                                  ftmr_values same)
{
    const ftmr_call *call = &ftmr_task_in(context)->stage->call;
    ftmr_thinning by;
    memcpy(&by, call->parameters.data, sizeof by);
    uint64_t state = ftmr_fingerprint_number(by.seed, ftmr_key_of(call->outputs[0], key).hash);
    (void)same;
    for (ftmr_record record = {key, key};
         ftmr_values_next(&values, call->outputs[0], &record.value);)
        if (state += FTMR_SALT_D, ftmr_mix(ftmr_mix(state, state), state) >> 11 < by.bar)
            ftmr_copy_record(context, record, NULL);
}

FTMR_OUTLINE void ftmr_thin_task(ftmr_task *task)
{
    ftmr_each_group(task, task->stage->call.outputs[0], NULL, false, ftmr_thin_values, &task);
}

FTMR_FN ftmr_dataset *ftmr_thin(ftmr_dataset *dataset, const ftmr_shape *shape, double fraction,
                                uint64_t seed)
{
    ftmr_call call = ftmr_call_on("ftmr_sample", ftmr_thin_task, dataset);
    const bool is_sound = fraction >= 0 && fraction <= 1;
    const ftmr_thinning by = {is_sound ? (uint64_t)(fraction * 9007199254740992.0) : 0, seed};
    if (!is_sound)
        ftmr_fail_job(dataset->job, "%s_sample needs a fraction from 0 to 1", shape->name);
    call.parameters = ftmr_str_of(&by, sizeof by);
    call.outputs[0] = shape;
    ftmr_keep_keys(&call, ftmr_group_any_in_order);
    return ftmr_run_call(&call)->outputs[0];
}

#endif
