/* Running a task away from its input: because it has been given away, or because it reads
 * partitions of several ranks. The runner borrows copies until the round ends. */
#ifndef FTMR_COORDINATOR_LEND_H
#define FTMR_COORDINATOR_LEND_H

#include "copies.h"

/* Whether a task's input is all here. */
FTMR_FN bool ftmr_has_input(const ftmr_stage *stage, uint32_t task)
{
    if (task >= stage->tasks)
        return true;
    FTMR_EACH_INPUT (member, stage)
        FTMR_EACH_IN (index, ftmr_partitions_of_task(stage, task)) {
            const ftmr_partition *partition = ftmr_find_partition(*member, index);
            if (!ftmr_is_known_empty(*member, index) && (*member)->stage->tasks &&
                !(partition && ftmr_is_complete(*member, partition)))
                return false;
        }
    return true;
}

FTMR_FN void ftmr_lend_partition(ftmr_coordinator *co, const ftmr_stage *stage, uint32_t index,
                                 int rank)
{
    FTMR_EACH_INPUT (member, stage)
        if (!ftmr_is_known_empty(*member, index))
            ftmr_send_partition(co, *member, ftmr_fold(co->store, *member, index), NULL, false,
                                rank);
}

/* At the start of a round. A partition's i-th holder lends it to its task's i-th runner. */
FTMR_FN void ftmr_lend_to_runners(ftmr_coordinator *co, const ftmr_stage *stage)
{
    const ftmr_members *members = &co->members;
    const uint32_t shift = stage->task_shift + stage->grain_shift,
                   partition_shift = co->lineage->layout.partition_shift;
    if (!ftmr_reads_partitions(stage) || shift <= partition_shift)
        return;
    FTMR_EACH (index, members->held) {
        const uint32_t task = *index >> (shift - partition_shift),
                       place = ftmr_own_index(members, *index);
        const int runner = place < members->active ? ftmr_runners_of(members, stage, task).at[place]
                                                   : members->rank;
        if (runner != members->rank && ftmr_bits_has(&stage->todo, task))
            ftmr_lend_partition(co, stage, *index, runner);
    }
}

FTMR_FN bool ftmr_is_own_to_hold(const void *context, const ftmr_dataset *dataset,
                                 ftmr_partition *partition)
{
    const ftmr_members *members = (const ftmr_members *)context;
    (void)dataset;
    if (partition->copied_to && ftmr_holder_index(&members->plan, partition->index,
                                                  partition->copied_to - 1) == members->plan.copies)
        partition->copied_to = 0; /* That rank lets go of it now. */
    return ftmr_own_index(members, partition->index) < members->plan.copies;
}

/* Once all of a dataset is with its holders, the other ranks let go of it. */
FTMR_FN void ftmr_keep_only_own(ftmr_coordinator *co, ftmr_dataset *dataset)
{
    if (dataset->whole_epoch == co->members.epoch)
        ftmr_filter_partitions(&co->store->pager, dataset, ftmr_is_own_to_hold, &co->members);
}

/* ---- Gifts */

/* Several tasks may read one partition. */
FTMR_FN void ftmr_lend_once(ftmr_coordinator *co, uint32_t index, int rank)
{
    const uint64_t loan = (uint64_t)index << 32 | (uint32_t)rank;
    FTMR_EACH (earlier, co->schedule.lent)
        if (*earlier == loan)
            return;
    FTMR_PUSH(co->status, co->schedule.lent, loan);
    ftmr_lend_partition(co, co->schedule.stage, index, rank);
}

FTMR_FN void ftmr_give_task(ftmr_coordinator *co, uint32_t task, int rank)
{
    const ftmr_stage *stage = co->schedule.stage;
    const ftmr_gift gift = {task};
    if (ftmr_reads_partitions(stage))
        FTMR_EACH_IN (index, ftmr_partitions_of_task(stage, task))
            ftmr_lend_once(co, index, rank);
    ftmr_send(&co->transport, rank, ftmr_pack_gift(&co->store->pager, gift));
    /* An injected fault must come even if the task that it was meant for has gone. */
    if (stage->call.inputs[0]->origin == FTMR_FROM_FILES)
        ftmr_pass_point(co->injector, FTMR_AT_READ);
    ftmr_pass_point_times(co->injector,
                          stage->call.output_path ? FTMR_AT_OUTPUT
                          : stage->call.groups    ? FTMR_AT_REDUCE
                                                  : FTMR_AT_MAP,
                          1U << stage->joining);
    if (stage->outputs[0])
        ftmr_pass_point_times(co->injector, FTMR_AT_SHUFFLE, 1U << stage->joining);
}

/* After a wave that has brought all loads. */
FTMR_FN void ftmr_give_tasks(ftmr_coordinator *co, double now)
{
    ftmr_schedule *schedule = &co->schedule;
    ftmr_helpers helpers = FTMR_ZERO;
    ftmr_model model;
    ftmr_load own = ftmr_own_load(schedule, now, &model);
    if (own.waiting_tasks && own.seconds_left > FTMR_LEAST_GAIN_SECONDS)
        ftmr_find_helpers(&co->members, ftmr_view(&co->round.latest.notes), &helpers);
    for (size_t turn = 0, refusals = 0;
         refusals < helpers.count && schedule->next < schedule->queue.count &&
         ftmr_has_input(schedule->stage, schedule->queue.at[schedule->queue.count - 1]);
         turn++) {
        ftmr_helper *helper = &helpers.at[turn % helpers.count];
        const uint32_t task = ftmr_task_to_give(schedule, &model, &own, &helper->load);
        refusals = task == FTMR_NO_BIT ? refusals + 1 : 0;
        if (task != FTMR_NO_BIT)
            ftmr_give_task(co, task, helper->rank);
    }
    free(helpers.at);
}

#endif
