/* The generator of dataset types. It makes types, checks and adapters; the loops are the kernel's.
 */
#ifndef FTMR_API_DATASET_H
#define FTMR_API_DATASET_H

#include "../driver/gather.h"
#include "../driver/local.h"
#include "../driver/ordered.h"
#include "../driver/stored.h"
#include "../driver/thinning.h"
#include "types.h"

#define FTMR_DATASET(name, key, value) \
    FTMR_DATASET_WITH(name, key, value, ftmr_default, ftmr_default, ftmr_default, ftmr_default)

/* One value for each key: `combine` is void (value *sum, value), and is applied as records are
 * made. */
#define FTMR_DATASET_COMBINED(name, key, value, combine) \
    FTMR_DATASET_WITH(name, key, value, combine, ftmr_default, ftmr_default, ftmr_default)

/* Keys ascend, within each partition and from one to the next. */
#define FTMR_DATASET_SORTED(name, key, value) \
    FTMR_DATASET_WITH(name, key, value, ftmr_default, ftmr_ascending, ftmr_default, ftmr_default)

/* Of each key, only the first `count` values by `order`. */
#define FTMR_DATASET_TOP(name, key, value, count, order)                        \
    FTMR_STATIC_ASSERT((count) > 0 && 0 FTMR_IF_GIVEN(order)(+1),               \
                       "ftmr needs a count above 0, and an order, for " #name); \
    FTMR_DATASET_(name, key, value, count, ftmr_default, ftmr_default, order, ftmr_default)

/* Any of the last four may be ftmr_default, and the orders may be ftmr_ascending. */
#define FTMR_DATASET_WITH(name, key, value, combine, key_order, value_order, partitioner) \
    FTMR_DATASET_(name, key, value, 0, combine, key_order, value_order, partitioner)

/* clang-format off */
#define FTMR_DATASET_(name, key, value, most, combine, key_order, value_order, partitioner) \
    FTMR_DATASET_TYPES(name, key, value) \
    FTMR_PLACED_BY(name, key_order, partitioner) \
    FTMR_IF_GIVEN(combine)(FTMR_COMBINER(name, value, combine)) \
    FTMR_IF_ORDER_GIVEN(key_order)(FTMR_COMPARISON(name##_ftmr_keys, key, key_order)) \
    FTMR_IF_ORDER_GIVEN(value_order)(FTMR_COMPARISON(name##_ftmr_values, value, value_order)) \
    FTMR_IF_GIVEN(partitioner)(FTMR_PARTITIONER(name, key, partitioner)) \
    FTMR_DATASET_SHAPE(name, key, value, most, combine, key_order, value_order, partitioner) \
    FTMR_DATASET_RECORDS(name, key, value) \
    FTMR_DATASET_IN_STAGES(name, key, value) \
    FTMR_DATASET_OPERATIONS(name) \
    FTMR_DATASET_IN_MEMORY(name, key, value) \
    FTMR_DATASET_AS_TABLE(name, key)
/* clang-format on */

/* For a dataset of keys alone that should hold each key once. */
FTMR_HOT void ftmr_distinct(ftmr_none *kept, ftmr_none other) { (void)kept, (void)other; }

/* ---- The parts. Handles are distinct structs, so that the wrong one is a compile error. */

#define FTMR_DATASET_TYPES(name, K, V)                                       \
    typedef K name##_key;                                                    \
    typedef V name##_value;                                                  \
    FTMR_STATIC_ASSERT(ftmr_size_of_##K != 0 || ftmr_size_of_##V != 0,       \
                       "ftmr needs a key or a value that is not ftmr_none"); \
    typedef struct {                                                         \
        ftmr_dataset *dataset;                                               \
    } name;                                                                  \
    typedef struct {                                                         \
        ftmr_task *task;                                                     \
        ftmr_emitter *emitter;                                               \
        uintptr_t thread;                                                    \
    } name##_out;                                                            \
    typedef struct {                                                         \
        K key;                                                               \
        V value;                                                             \
    } name##_record;                                                         \
    typedef struct {                                                         \
        uint64_t count;                                                      \
        ftmr_values rest;                                                    \
    } name##_values;                                                         \
    typedef struct {                                                         \
        name##_record *at;                                                   \
        size_t count;                                                        \
    } name##_list;                                                           \
    typedef struct {                                                         \
        ftmr_local *state;                                                   \
    } name##_iterator;

#define FTMR_COMBINER(name, V, combine)                                                     \
    FTMR_EXPECT(name##_ftmr_combiner, void, combine, V *, V);                               \
    FTMR_STATIC_ASSERT(ftmr_size_of_##V >= 0,                                               \
                       "ftmr combines only values of a fixed size; use a reducer for " #V); \
    FTMR_INLINE void name##_ftmr_combine(char *held_, const char *more_)                    \
    {                                                                                       \
        V sum_ = ftmr_decode_##V(ftmr_str_of(held_, (size_t)ftmr_size_of_##V));             \
        FTMR_CHECKED(name##_ftmr_combiner, combine)                                         \
        (&sum_, ftmr_decode_##V(ftmr_str_of(more_, (size_t)ftmr_size_of_##V)));             \
        ftmr_encode_##V(&sum_, held_, NULL);                                                \
    }

#define FTMR_COMPARISON(adapter, T, compare)                                                    \
    FTMR_EXPECT(adapter##_type, int, compare, T, T);                                            \
    FTMR_INLINE int adapter(ftmr_str a_, ftmr_str b_)                                           \
    {                                                                                           \
        return FTMR_CHECKED(adapter##_type, compare)(ftmr_decode_##T(a_), ftmr_decode_##T(b_)); \
    }

#define FTMR_PARTITIONER(name, K, partitioner)                                            \
    FTMR_EXPECT(name##_ftmr_partitioner, uint64_t, partitioner, K);                       \
    FTMR_INLINE uint64_t name##_ftmr_partition(ftmr_str key_)                             \
    {                                                                                     \
        return FTMR_CHECKED(name##_ftmr_partitioner, partitioner)(ftmr_decode_##K(key_)); \
    }

/* Nothing is known of a user's order but what the comparison says. */
FTMR_INLINE uint64_t ftmr_no_prefix(ftmr_str key)
{
    (void)key;
    return 0;
}

#define FTMR_OR_ELSE(given, chosen) given(1 ? (chosen) :)

#define FTMR_DATASET_SHAPE(name, K, V, most, combine, key_order, value_order, partitioner)      \
    FTMR_STATIC_ASSERT(2 > 0 FTMR_IF_GIVEN(key_order)(+1) FTMR_IF_GIVEN(partitioner)(+1),       \
                       "ftmr places sorted keys by their order, so they take no partitioner");  \
    FTMR_OUTLINE void name##_ftmr_drain(ftmr_emitter *emitter_, bool flush_);                   \
    FTMR_OUTLINE bool name##_ftmr_make_run(ftmr_grouper *grouper_);                             \
    FTMR_OUTLINE void name##_ftmr_split(ftmr_grouper *grouper_, const ftmr_piece *piece_);      \
    FTMR_OUTLINE void name##_ftmr_sift_down(ftmr_contender *heap_, size_t count_, size_t top_); \
    FTMR_FN uint64_t name##_ftmr_layout(void)                                                   \
    {                                                                                           \
        return ftmr_fingerprint_number(ftmr_layout_of_##K(), ftmr_layout_of_##V());             \
    }                                                                                           \
    static const ftmr_shape name##_ftmr_shape = {                                               \
        #name,                                                                                  \
        #K ", " #V,                                                                             \
        (size_t)ftmr_size_of_##K,                                                               \
        (size_t)ftmr_size_of_##V,                                                               \
        (size_t)(most),                                                                         \
        ftmr_has_reals_##V,                                                                     \
        name##_ftmr_layout,                                                                     \
        ftmr_unifier_of_##K,                                                                    \
        FTMR_OR_ELSE(FTMR_IF_GIVEN(combine), name##_ftmr_combine) NULL,                         \
        FTMR_OR_ELSE(FTMR_IF_ORDER_GIVEN(key_order), ftmr_no_prefix)                            \
            FTMR_OR_ELSE(FTMR_IF_GIVEN(key_order), ftmr_prefix_of_##K) NULL,                    \
        FTMR_OR_ELSE(FTMR_IF_ORDER_GIVEN(key_order), name##_ftmr_keys)                          \
            FTMR_IF_GIVEN(key_order)(!ftmr_bytewise_##K ? ftmr_order_of_##K :) NULL,            \
        FTMR_OR_ELSE(FTMR_IF_ORDER_GIVEN(value_order), name##_ftmr_values)                      \
            FTMR_OR_ELSE(FTMR_IF_GIVEN(value_order), ftmr_order_of_##V) NULL,                   \
        FTMR_IF_ORDER_GIVEN(value_order)(1 ? ftmr_no_prefix :) ftmr_prefix_of_##V,              \
        FTMR_OR_ELSE(FTMR_IF_GIVEN(partitioner), name##_ftmr_partition) NULL,                   \
        #partitioner,                                                                           \
        name##_ftmr_drain,                                                                      \
        name##_ftmr_make_run,                                                                   \
        name##_ftmr_split,                                                                      \
        name##_ftmr_sift_down};                                                                 \
    FTMR_OUTLINE void name##_ftmr_sift_down(ftmr_contender *heap_, size_t count_, size_t top_)  \
    {                                                                                           \
        ftmr_sift_down(&name##_ftmr_shape, heap_, count_, top_);                                \
    }                                                                                           \
    FTMR_OUTLINE void name##_ftmr_split(ftmr_grouper *grouper_, const ftmr_piece *piece_)       \
    {                                                                                           \
        ftmr_split_piece(grouper_, &name##_ftmr_shape, piece_);                                 \
    }                                                                                           \
    FTMR_OUTLINE void name##_ftmr_drain(ftmr_emitter *emitter_, bool flush_)                    \
    {                                                                                           \
        ftmr_drain(emitter_, &name##_ftmr_shape, flush_);                                       \
    }                                                                                           \
    FTMR_OUTLINE bool name##_ftmr_make_run(ftmr_grouper *grouper_)                              \
    {                                                                                           \
        return FTMR_OR_ELSE(FTMR_IF_GIVEN(key_order),                                           \
                            ftmr_group_by_sorting(grouper_, &name##_ftmr_shape))                \
                   ftmr_group_if_ordered(grouper_, &name##_ftmr_shape) ||                       \
               ftmr_group_by_table(grouper_, &name##_ftmr_shape);                               \
    }

#define FTMR_DATASET_RECORDS(name, K, V)                                                      \
    FTMR_HOT void name##_emit(name##_out out_, K key_, V value_)                              \
    {                                                                                         \
        char key_room_[sizeof key_], value_room_[sizeof value_];                              \
        if (FTMR_ON_THREAD(out_.thread, out_.task->status, "emitted"))                        \
            ftmr_emit(out_.emitter, &name##_ftmr_shape,                                       \
                      ftmr_key_bytes_of_##K(&key_, key_room_, &out_.task->encoders[0]),       \
                      ftmr_encode_##V(&value_, value_room_, &out_.task->encoders[1]));        \
    }                                                                                         \
    FTMR_HOT bool name##_next(name##_values *values_, V *value_)                              \
    {                                                                                         \
        ftmr_str bytes_;                                                                      \
        if (!ftmr_values_next(&values_->rest, &name##_ftmr_shape, &bytes_))                   \
            return false;                                                                     \
        *value_ = ftmr_decode_##V(bytes_);                                                    \
        return true;                                                                          \
    }                                                                                         \
    FTMR_HOT V name##_first(name##_values values_, V otherwise_)                              \
    {                                                                                         \
        name##_next(&values_, &otherwise_);                                                   \
        return otherwise_;                                                                    \
    }                                                                                         \
    FTMR_HOT K name##_ftmr_key(ftmr_str bytes_) { return ftmr_decode_##K(bytes_); }           \
    FTMR_HOT V name##_ftmr_value(ftmr_str bytes_) { return ftmr_decode_##V(bytes_); }         \
    enum { name##_ftmr_value_size = ftmr_size_of_##V };                                       \
    FTMR_HOT void name##_ftmr_put_value(const V *value_, char *room_)                         \
    {                                                                                         \
        if (ftmr_size_of_##V >= 0)                                                            \
            ftmr_encode_##V(value_, room_, NULL);                                             \
    }                                                                                         \
    FTMR_HOT name##_record name##_ftmr_record(ftmr_record bytes_)                             \
    {                                                                                         \
        name##_record record_ = {ftmr_decode_##K(bytes_.key), ftmr_decode_##V(bytes_.value)}; \
        return record_;                                                                       \
    }                                                                                         \
    FTMR_HOT name##_values name##_ftmr_group(ftmr_values rest_)                               \
    {                                                                                         \
        name##_values values_ = {rest_.near + rest_.far, rest_};                              \
        return values_;                                                                       \
    }

/* What the stage generators ask of an input, and of an output. */
#define FTMR_DATASET_IN_STAGES(name, K, V)                                                      \
    FTMR_INLINE void name##_ftmr_pass_on(const void *context_, ftmr_record bytes_,              \
                                         ftmr_visit visit_)                                     \
    {                                                                                           \
        name##_record record_ = name##_ftmr_record(bytes_);                                     \
        visit_(context_, &record_);                                                             \
    }                                                                                           \
    FTMR_HOT void name##_ftmr_each(ftmr_task *task_, ftmr_visit visit_, const void *context_)   \
    {                                                                                           \
        ftmr_each_record_of(task_, 0, &name##_ftmr_shape, false, name##_ftmr_pass_on, context_, \
                            visit_);                                                            \
    }                                                                                           \
    FTMR_PLAIN_INPUT(name)                                                                      \
    FTMR_INLINE void name##_ftmr_count(ftmr_task *task_)                                        \
    {                                                                                           \
        ftmr_each_group(task_, &name##_ftmr_shape, NULL, false, ftmr_count_values, &task_);     \
    }                                                                                           \
    FTMR_INLINE bool name##_ftmr_group_in_order(ftmr_grouper *grouper_)                         \
    {                                                                                           \
        return ftmr_group_in_order(grouper_, &name##_ftmr_shape);                               \
    }                                                                                           \
    FTMR_HOT name##_out name##_ftmr_out(ftmr_task *task_, unsigned side_)                       \
    {                                                                                           \
        name##_out out_ = {task_, &task_->emitters[side_], ftmr_this_thread()};                 \
        return out_;                                                                            \
    }                                                                                           \
    FTMR_FN void name##_ftmr_declare(ftmr_call *call_, unsigned side_)                          \
    {                                                                                           \
        call_->outputs[side_] = &name##_ftmr_shape;                                             \
    }                                                                                           \
    FTMR_FN name name##_ftmr_handle(ftmr_dataset *dataset_)                                     \
    {                                                                                           \
        name handle_ = {dataset_};                                                              \
        return handle_;                                                                         \
    }                                                                                           \
    FTMR_FN name name##_ftmr_made(ftmr_stage *stage_, unsigned side_)                           \
    {                                                                                           \
        return name##_ftmr_handle(stage_->outputs[side_]);                                      \
    }

#define FTMR_DATASET_OPERATIONS(name)                                                              \
    FTMR_FN void name##_drop(name data_) { ftmr_drop_dataset(data_.dataset); }                     \
    FTMR_FN uint64_t name##_count(name data_) { return ftmr_count_records(data_.dataset); }        \
    FTMR_FN double name##_total(name data_, size_t slot_)                                          \
    {                                                                                              \
        return ftmr_total_in(data_.dataset->stage, slot_);                                         \
    }                                                                                              \
    FTMR_FN uint64_t name##_tally(name data_, size_t slot_)                                        \
    {                                                                                              \
        return ftmr_tally_in(data_.dataset->stage, slot_);                                         \
    }                                                                                              \
    FTMR_FN name name##_union(name first_, name second_)                                           \
    {                                                                                              \
        return name##_ftmr_handle(ftmr_unite(first_.dataset, second_.dataset));                    \
    }                                                                                              \
    FTMR_FN name name##_indexed(name data_)                                                        \
    {                                                                                              \
        ftmr_index_records(data_.dataset, name##_ftmr_count);                                      \
        return data_;                                                                              \
    }                                                                                              \
    FTMR_FN name name##_sample(name data_, double fraction_, uint64_t seed_)                       \
    {                                                                                              \
        return name##_ftmr_handle(ftmr_thin(data_.dataset, &name##_ftmr_shape, fraction_, seed_)); \
    }                                                                                              \
    FTMR_FN void name##_save(name data_, const char *output_)                                      \
    {                                                                                              \
        ftmr_save_dataset(data_.dataset, output_);                                                 \
    }                                                                                              \
    FTMR_FN name name##_load(ftmr_job *job_, const char *path_)                                    \
    {                                                                                              \
        return name##_ftmr_handle(ftmr_load_dataset(job_, &name##_ftmr_shape, path_));             \
    }

#define FTMR_DATASET_IN_MEMORY(name, K, V)                                                         \
    FTMR_INLINE void name##_ftmr_emit_arrays(ftmr_task *task_)                                     \
    {                                                                                              \
        ftmr_arrays arrays_ = ftmr_arrays_of(task_);                                               \
        name##_record zeros_ = FTMR_ZERO;                                                          \
        for (size_t i_ = 0; i_ < arrays_.count; i_++) {                                            \
            const ftmr_verdict verdict_ = ftmr_admit(task_);                                       \
            if (verdict_ == FTMR_QUIT_TASK)                                                        \
                break;                                                                             \
            if (verdict_ == FTMR_RUN_RECORD)                                                       \
                name##_emit(name##_ftmr_out(task_, 0),                                             \
                            arrays_.keys ? ((const K *)arrays_.keys)[i_] : zeros_.key,             \
                            arrays_.values ? ((const V *)arrays_.values)[i_] : zeros_.value);      \
        }                                                                                          \
    }                                                                                              \
    FTMR_FN name name##_from_arrays(ftmr_job *job_, const K *keys_, const V *values_,              \
                                    size_t count_)                                                 \
    {                                                                                              \
        ftmr_arrays arrays_ = {keys_, values_, count_};                                            \
        return name##_ftmr_handle(ftmr_take_arrays(job_, #name "_from_arrays", &name##_ftmr_shape, \
                                                   name##_ftmr_emit_arrays, &arrays_));            \
    }                                                                                              \
    FTMR_FN name##_list name##_ftmr_select(name data_, ftmr_selection selection_)                  \
    {                                                                                              \
        name##_list list_;                                                                         \
        const char *at_;                                                                           \
        list_.at = (name##_record *)ftmr_gather_records(data_.dataset, &selection_,                \
                                                        sizeof *list_.at, &list_.count, &at_);     \
        for (size_t i_ = 0; i_ < list_.count; i_++)                                                \
            list_.at[i_] = name##_ftmr_record(ftmr_read_record(&at_, &name##_ftmr_shape));         \
        return list_;                                                                              \
    }                                                                                              \
    FTMR_FN name##_list name##_gather(name data_)                                                  \
    {                                                                                              \
        ftmr_selection all_ = ftmr_selection_of(SIZE_MAX, NULL, NULL);                             \
        return name##_ftmr_select(data_, all_);                                                    \
    }                                                                                              \
    typedef int (*name##_ranking)(name##_record, name##_record);                                   \
    FTMR_INLINE int name##_ftmr_rank(const void *ranking_, const char *a_, const char *b_)         \
    {                                                                                              \
        return (*(const name##_ranking *)ranking_)(                                                \
            name##_ftmr_record(ftmr_read_record(&a_, &name##_ftmr_shape)),                         \
            name##_ftmr_record(ftmr_read_record(&b_, &name##_ftmr_shape)));                        \
    }                                                                                              \
    FTMR_FN name##_list name##_top(name data_, size_t count_, name##_ranking ranking_)             \
    {                                                                                              \
        ftmr_selection first_ =                                                                    \
            ftmr_selection_of(count_, name##_ftmr_rank, (const void *)&ranking_);                  \
        return name##_ftmr_select(data_, first_);                                                  \
    }                                                                                              \
    FTMR_FN name##_iterator name##_local(name data_)                                               \
    {                                                                                              \
        name##_iterator iterator_ = {ftmr_open_local(data_.dataset)};                              \
        return iterator_;                                                                          \
    }                                                                                              \
    FTMR_INLINE bool name##_local_next(name##_iterator iterator_, name##_record *record_)          \
    {                                                                                              \
        ftmr_record bytes_;                                                                        \
        if (!ftmr_next_local(iterator_.state, &bytes_))                                            \
            return false;                                                                          \
        *record_ = name##_ftmr_record(bytes_);                                                     \
        return true;                                                                               \
    }                                                                                              \
    FTMR_FN void name##_local_close(name##_iterator iterator_)                                     \
    {                                                                                              \
        ftmr_close_local(iterator_.state);                                                         \
    }

#define FTMR_DATASET_AS_TABLE(name, K)                                                          \
    typedef struct {                                                                            \
        uint64_t id;                                                                            \
    } name##_table;                                                                             \
    FTMR_FN name##_table name##_broadcast(name data_)                                           \
    {                                                                                           \
        name##_table table_ = {ftmr_broadcast(data_.dataset)};                                  \
        return table_;                                                                          \
    }                                                                                           \
    FTMR_HOT name##_values name##_lookup(ftmr_task *task_, name##_table table_, K key_)         \
    {                                                                                           \
        char room_[sizeof key_];                                                                \
        ftmr_values found_ = FTMR_ZERO;                                                         \
        if (ftmr_on_task_thread(task_, "looked up a key"))                                      \
            found_ = ftmr_look_up_in(task_, table_.id, &name##_ftmr_shape,                      \
                                     ftmr_key_bytes_of_##K(&key_, room_, &task_->encoders[0])); \
        return name##_ftmr_group(found_);                                                       \
    }                                                                                           \
    FTMR_FIELDS(name##_table, .id)

#endif
