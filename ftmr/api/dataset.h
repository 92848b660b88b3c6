/* The generator of dataset types. It makes types, checks and adapters; the loops are the kernel's. */
#ifndef FTMR_API_DATASET_H
#define FTMR_API_DATASET_H

#include "../engine/stored.h"
#include "types.h"

#define FTMR_DATASET(name, key, value) \
    FTMR_DATASET_WITH(name, key, value, ftmr_default, ftmr_default, ftmr_default, ftmr_default)

/* One value for each key: `combine` is void (value *sum, value), and is applied as records are made. */
#define FTMR_DATASET_COMBINED(name, key, value, combine) \
    FTMR_DATASET_WITH(name, key, value, combine, ftmr_default, ftmr_default, ftmr_default)

/* Keys ascend, within each partition and from one to the next. */
#define FTMR_DATASET_SORTED(name, key, value) \
    FTMR_DATASET_WITH(name, key, value, ftmr_default, ftmr_ascending, ftmr_default, ftmr_default)

/* Any of the last four may be ftmr_default, and the orders may be ftmr_ascending. */
#define FTMR_DATASET_WITH(name, key, value, combine, key_order, value_order, partitioner) \
    FTMR_DATASET_TYPES(name, key, value) \
    FTMR_IF_GIVEN(combine)(FTMR_COMBINER(name, value, combine)) \
    FTMR_IF_ORDER_GIVEN(key_order)(FTMR_COMPARISON(name##_ftmr_keys, key, key_order)) \
    FTMR_IF_ORDER_GIVEN(value_order)(FTMR_COMPARISON(name##_ftmr_values, value, value_order)) \
    FTMR_IF_GIVEN(partitioner)(FTMR_PARTITIONER(name, key, partitioner)) \
    FTMR_DATASET_SHAPE(name, key, value, combine, key_order, value_order, partitioner) \
    FTMR_DATASET_RECORDS(name, key, value) \
    FTMR_DATASET_IN_STAGES(name, key, value) \
    FTMR_DATASET_OPERATIONS(name) \
    FTMR_DATASET_IN_MEMORY(name, key, value) \
    FTMR_END_OF_GENERATOR

/* For a dataset of keys alone that should hold each key once. */
FTMR_HOT void ftmr_distinct(ftmr_none *kept, ftmr_none other) { (void)kept, (void)other; }

/* ---- The parts. Handles are distinct structs, so that the wrong one is a compile error. */

#define FTMR_DATASET_TYPES(name, K, V) \
    typedef K name##_key; \
    typedef V name##_value; \
    FTMR_STATIC_ASSERT(ftmr_size_of_##K != 0 || ftmr_size_of_##V != 0, \
                       "ftmr needs a key or a value that is not ftmr_none"); \
    typedef struct { \
        ftmr_dataset *dataset; \
    } name; \
    typedef struct { \
        ftmr_task *task; \
        ftmr_emitter *emitter; \
    } name##_out; \
    typedef struct { \
        K key; \
        V value; \
    } name##_record; \
    typedef struct { \
        uint64_t count; \
        ftmr_values rest; \
    } name##_values; \
    typedef struct { \
        name##_record *at; \
        size_t count; \
    } name##_list; \
    typedef struct { \
        ftmr_local *state; \
    } name##_iterator;

#define FTMR_COMBINER(name, V, combine) \
    FTMR_EXPECT(name##_ftmr_combiner, void, combine, V *, V); \
    FTMR_STATIC_ASSERT(ftmr_size_of_##V >= 0, \
                       "ftmr combines only values of a fixed size; use a reducer for " #V); \
    FTMR_INLINE void name##_ftmr_combine(char *held, const char *more) \
    { \
        V sum = ftmr_decode_##V(ftmr_str_of(held, (size_t)ftmr_size_of_##V)); \
        FTMR_AS(name##_ftmr_combiner, combine)(&sum, ftmr_decode_##V(ftmr_str_of(more, (size_t)ftmr_size_of_##V))); \
        ftmr_encode_##V(&sum, held, NULL); \
    }

#define FTMR_COMPARISON(adapter, T, compare) \
    FTMR_EXPECT(adapter##_type, int, compare, T, T); \
    FTMR_INLINE int adapter(ftmr_str a, ftmr_str b) \
    { \
        return FTMR_AS(adapter##_type, compare)(ftmr_decode_##T(a), ftmr_decode_##T(b)); \
    }

#define FTMR_PARTITIONER(name, K, partitioner) \
    FTMR_EXPECT(name##_ftmr_partitioner, uint64_t, partitioner, K); \
    FTMR_INLINE uint64_t name##_ftmr_partition(ftmr_str key) \
    { \
        return FTMR_AS(name##_ftmr_partitioner, partitioner)(ftmr_decode_##K(key)); \
    }

/* Nothing is known of a user's order but what the comparison says. */
FTMR_INLINE uint64_t ftmr_no_prefix(ftmr_str key)
{
    (void)key;
    return 0;
}

#define FTMR_OR_ELSE(given, chosen) given(1 ? (chosen) :)

#define FTMR_DATASET_SHAPE(name, K, V, combine, key_order, value_order, partitioner) \
    FTMR_STATIC_ASSERT(2 > 0 FTMR_IF_GIVEN(key_order)(+1) FTMR_IF_GIVEN(partitioner)(+1), \
                       "ftmr places sorted keys by their order, so they take no partitioner"); \
    FTMR_OUTLINE void name##_ftmr_drain(ftmr_emitter *emitter, bool flush); \
    FTMR_OUTLINE bool name##_ftmr_settle(ftmr_settler *settler); \
    FTMR_FN uint64_t name##_ftmr_layout(void) \
    { \
        return ftmr_fingerprint_number(ftmr_layout_of_##K(), ftmr_layout_of_##V()); \
    } \
    static const ftmr_shape name##_ftmr_shape = { \
        #name, \
        #K ", " #V, \
        (size_t)ftmr_size_of_##K, \
        (size_t)ftmr_size_of_##V, \
        name##_ftmr_layout, \
        FTMR_OR_ELSE(FTMR_IF_GIVEN(combine), name##_ftmr_combine) NULL, \
        FTMR_OR_ELSE(FTMR_IF_ORDER_GIVEN(key_order), ftmr_no_prefix) \
        FTMR_OR_ELSE(FTMR_IF_GIVEN(key_order), ftmr_prefix_of_##K) NULL, \
        FTMR_OR_ELSE(FTMR_IF_ORDER_GIVEN(key_order), name##_ftmr_keys) \
        FTMR_IF_GIVEN(key_order)(!ftmr_bytewise_##K ? ftmr_order_of_##K :) NULL, \
        FTMR_OR_ELSE(FTMR_IF_ORDER_GIVEN(value_order), name##_ftmr_values) \
        FTMR_OR_ELSE(FTMR_IF_GIVEN(value_order), ftmr_order_of_##V) NULL, \
        FTMR_IF_ORDER_GIVEN(value_order)(1 ? ftmr_no_prefix :) ftmr_prefix_of_##V, \
        FTMR_OR_ELSE(FTMR_IF_GIVEN(partitioner), name##_ftmr_partition) NULL, \
        #partitioner, \
        name##_ftmr_drain, \
        name##_ftmr_settle}; \
    FTMR_OUTLINE void name##_ftmr_drain(ftmr_emitter *emitter, bool flush) \
    { \
        ftmr_drain(emitter, &name##_ftmr_shape, flush); \
    } \
    FTMR_OUTLINE bool name##_ftmr_settle(ftmr_settler *settler) \
    { \
        return ftmr_group(settler, &name##_ftmr_shape); \
    }

#define FTMR_DATASET_RECORDS(name, K, V) \
    FTMR_HOT void name##_emit(name##_out out, K key, V value) \
    { \
        char key_room[sizeof key], value_room[sizeof value]; \
        ftmr_emit(out.emitter, &name##_ftmr_shape, ftmr_encode_##K(&key, key_room, &out.task->encoders[0]), \
                  ftmr_encode_##V(&value, value_room, &out.task->encoders[1])); \
    } \
    FTMR_HOT bool name##_next(name##_values *values, V *value) \
    { \
        ftmr_str bytes; \
        if (!ftmr_values_next(&values->rest, &name##_ftmr_shape, &bytes)) \
            return false; \
        *value = ftmr_decode_##V(bytes); \
        return true; \
    } \
    FTMR_HOT V name##_first(name##_values values, V otherwise) \
    { \
        name##_next(&values, &otherwise); \
        return otherwise; \
    } \
    FTMR_HOT K name##_ftmr_key(ftmr_str bytes) { return ftmr_decode_##K(bytes); } \
    FTMR_HOT name##_record name##_ftmr_record(ftmr_record bytes) \
    { \
        name##_record record = {ftmr_decode_##K(bytes.key), ftmr_decode_##V(bytes.value)}; \
        return record; \
    } \
    FTMR_HOT name##_values name##_ftmr_group(ftmr_values rest) \
    { \
        name##_values values = {rest.near + rest.far, rest}; \
        return values; \
    }

/* What the stage generators ask of an input, and of an output. */
#define FTMR_DATASET_IN_STAGES(name, K, V) \
    FTMR_INLINE void name##_ftmr_pass_on(const void *context, ftmr_record bytes, ftmr_visit visit) \
    { \
        name##_record record = name##_ftmr_record(bytes); \
        visit(context, &record); \
    } \
    FTMR_HOT void name##_ftmr_each(ftmr_task *task, ftmr_visit visit, const void *context) \
    { \
        ftmr_each_record_of(task, 0, &name##_ftmr_shape, name##_ftmr_pass_on, context, visit); \
    } \
    FTMR_HOT name##_out name##_ftmr_out(ftmr_task *task, unsigned side) \
    { \
        name##_out out = {task, &task->job->emitters[side]}; \
        return out; \
    } \
    FTMR_FN void name##_ftmr_declare(ftmr_call *call, unsigned side) \
    { \
        call->outputs[side] = &name##_ftmr_shape; \
    } \
    FTMR_FN name name##_ftmr_handle(ftmr_dataset *dataset) \
    { \
        name handle = {dataset}; \
        return handle; \
    } \
    FTMR_FN name name##_ftmr_made(ftmr_stage *stage, unsigned side) \
    { \
        return name##_ftmr_handle(stage->outputs[side]); \
    }

#define FTMR_DATASET_OPERATIONS(name) \
    FTMR_FN void name##_drop(name data) { ftmr_drop_dataset(data.dataset); } \
    FTMR_FN uint64_t name##_count(name data) { return ftmr_count_records(data.dataset); } \
    FTMR_FN double name##_total(name data, size_t slot) { return ftmr_total_in(data.dataset->stage, slot); } \
    FTMR_FN uint64_t name##_tally(name data, size_t slot) { return ftmr_tally_in(data.dataset->stage, slot); } \
    FTMR_FN name name##_union(name first, name second) \
    { \
        return name##_ftmr_handle(ftmr_unite(first.dataset, second.dataset)); \
    } \
    FTMR_FN void name##_save(name data, const char *output) { ftmr_save_dataset(data.dataset, output); } \
    FTMR_FN name name##_load(ftmr_job *job, const char *path) \
    { \
        return name##_ftmr_handle(ftmr_load_dataset(job, &name##_ftmr_shape, path)); \
    }

#define FTMR_DATASET_IN_MEMORY(name, K, V) \
    FTMR_INLINE void name##_ftmr_emit_arrays(ftmr_task *task) \
    { \
        ftmr_arrays arrays = ftmr_arrays_of(task); \
        name##_record zeros = FTMR_ZERO; \
        for (size_t i = 0; i < arrays.count && ftmr_admit(task) != FTMR_QUIT_TASK; i++) \
            name##_emit(name##_ftmr_out(task, 0), arrays.keys ? ((const K *)arrays.keys)[i] : zeros.key, \
                        arrays.values ? ((const V *)arrays.values)[i] : zeros.value); \
    } \
    FTMR_FN name name##_from_arrays(ftmr_job *job, const K *keys, const V *values, size_t count) \
    { \
        ftmr_arrays arrays = {keys, values, count}; \
        return name##_ftmr_handle(ftmr_take_arrays(job, #name "_from_arrays", &name##_ftmr_shape, \
                                                   name##_ftmr_emit_arrays, &arrays)); \
    } \
    FTMR_FN name##_list name##_ftmr_select(name data, ftmr_selection selection) \
    { \
        name##_list list; \
        const char *at; \
        list.at = (name##_record *)ftmr_gather_records(data.dataset, &selection, sizeof *list.at, &list.count, &at); \
        for (size_t i = 0; i < list.count; i++) \
            list.at[i] = name##_ftmr_record(ftmr_read_record(&at, &name##_ftmr_shape)); \
        return list; \
    } \
    FTMR_FN name##_list name##_gather(name data) \
    { \
        ftmr_selection all = {SIZE_MAX, NULL, NULL}; \
        return name##_ftmr_select(data, all); \
    } \
    typedef int (*name##_ranking)(name##_record, name##_record); \
    FTMR_INLINE int name##_ftmr_rank(const void *ranking, const char *a, const char *b) \
    { \
        return (*(const name##_ranking *)ranking)(name##_ftmr_record(ftmr_read_record(&a, &name##_ftmr_shape)), \
                                                  name##_ftmr_record(ftmr_read_record(&b, &name##_ftmr_shape))); \
    } \
    FTMR_FN name##_list name##_top(name data, size_t count, name##_ranking ranking) \
    { \
        ftmr_selection first = {count, name##_ftmr_rank, (const void *)&ranking}; \
        return name##_ftmr_select(data, first); \
    } \
    FTMR_FN name##_iterator name##_local(name data) \
    { \
        name##_iterator iterator = {ftmr_open_local(data.dataset)}; \
        return iterator; \
    } \
    FTMR_INLINE bool name##_local_next(name##_iterator iterator, name##_record *record) \
    { \
        ftmr_record bytes; \
        if (!ftmr_next_local(iterator.state, &bytes)) \
            return false; \
        *record = name##_ftmr_record(bytes); \
        return true; \
    } \
    FTMR_FN void name##_local_close(name##_iterator iterator) { ftmr_close_local(iterator.state); }

#endif
