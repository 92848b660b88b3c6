/* Results: the totals, tallies and bytes that tasks give back, besides their records. */
#ifndef FTMR_JOB_RESULT_H
#define FTMR_JOB_RESULT_H

#include "totals.h"

typedef struct {
    ftmr_slots tallies, totals;
    ftmr_bytes bytes;
} ftmr_result;

FTMR_FN void ftmr_result_free(ftmr_result *result)
{
    ftmr_slots_free(&result->tallies);
    ftmr_slots_free(&result->totals);
    FTMR_LIST_FREE(result->bytes);
}

/* Three strings, and two more if there are far slots. */
FTMR_FN void ftmr_result_pack(ftmr_status *status, ftmr_result *result, ftmr_bytes *packed)
{
    ftmr_sort_slots(status, &result->tallies, false);
    ftmr_sort_slots(status, &result->totals, true);
    const ftmr_str parts[] = {ftmr_view(&result->bytes), ftmr_near_slots(&result->tallies),
                              ftmr_near_slots(&result->totals), ftmr_far_slots(&result->tallies),
                              ftmr_far_slots(&result->totals)};
    for (size_t i = 0; i < (parts[3].size || parts[4].size ? 5U : 3U); i++)
        ftmr_pack_bytes(status, packed, parts[i].data, parts[i].size);
}

FTMR_FN void ftmr_result_add(ftmr_status *status, ftmr_result *sum, ftmr_str packed)
{
    ftmr_str parts[5];
    for (size_t i = 0; i < 5; i++)
        parts[i] = ftmr_unpack_bytes(&packed);
    ftmr_bytes_add(status, &sum->bytes, parts[0].data, parts[0].size);
    ftmr_add_slots(status, &sum->tallies, parts[1], parts[3], false);
    ftmr_add_slots(status, &sum->totals, parts[2], parts[4], true);
}

/* ---- In a file, where more follows. Version 1 has no far slots. */

FTMR_FN void ftmr_store_result(ftmr_status *status, ftmr_result *result, bool is_version_1,
                               ftmr_bytes *packed)
{
    ftmr_result_pack(status, result, packed);
    if (!is_version_1 && !result->tallies.far.count && !result->totals.far.count)
        ftmr_bytes_extend(status, packed, 2);
}

FTMR_FN void ftmr_load_result(ftmr_status *status, ftmr_result *sum, bool is_version_1,
                              ftmr_str *packed)
{
    const char *start = packed->data;
    for (int parts = is_version_1 ? 3 : 5; parts; parts--)
        ftmr_unpack_bytes(packed);
    ftmr_result_add(status, sum, ftmr_str_of(start, (size_t)(packed->data - start)));
}

#endif
