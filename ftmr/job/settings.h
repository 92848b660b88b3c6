/* A job's settings: the caller's options, overridden by the environment, and checked. */
#ifndef FTMR_JOB_SETTINGS_H
#define FTMR_JOB_SETTINGS_H

#include "../base/file.h"
#include "../base/number.h"
#include "../base/pack.h"

/* Zero means the default. Each field with a variable beside it is overridden by that variable. */
typedef struct {
    const char *name;                /* Tells this job from others with the same command line. */
    bool overwrite;                  /* FTMR_OVERWRITE */
    bool quiet;                      /* FTMR_QUIET */
    uint64_t seed;                   /* FTMR_SEED */
    uint64_t memory_bytes;           /* FTMR_MEMORY */
    uint64_t partitions;             /* FTMR_PARTITIONS */
    uint64_t split_bytes;            /* FTMR_SPLIT_SIZE */
    const char *local_dir;           /* FTMR_LOCAL_DIR */
    const char *checkpoint_dir;      /* FTMR_CHECKPOINT_DIR */
    const char *checkpoint_interval; /* FTMR_CHECKPOINT_INTERVAL */
    const char *checkpoint_scope;    /* FTMR_CHECKPOINT_SCOPE */
    const char *mtbf;                /* FTMR_MTBF */
    const char *resume;              /* FTMR_RESUME */
    const char *time_limit;          /* FTMR_TIME_LIMIT */
    uint64_t replicas;               /* FTMR_REPLICAS */
    uint64_t quorum;                 /* FTMR_QUORUM */
    const char *domain;              /* FTMR_DOMAIN */
    const char *report;              /* FTMR_REPORT */
    const char *trace;               /* FTMR_TRACE */
    const char *inject;              /* FTMR_INJECT */
    bool check_determinism;          /* FTMR_CHECK_DETERMINISM */
    bool keep_errors;                /* Do not print them; the caller uses ftmr_error. */
    uint64_t spares;                 /* FTMR_SPARES */
} ftmr_options;

enum { FTMR_MOST_PARTITIONS = 65536, FTMR_MOST_REPLICAS = 15, FTMR_MOST_FAULTS = 64 };
#define FTMR_LEAST_MEMORY_BYTES (16 * FTMR_MIB)

enum { FTMR_SCOPE_RANK, FTMR_SCOPE_DOMAIN, FTMR_SCOPE_JOB };
enum { FTMR_RESUME_AUTO, FTMR_RESUME_DISCARD, FTMR_RESUME_FORCE };

#define FTMR_FAULT_NAMES "kill|freeze|stop|flip|lose"
enum { FTMR_FAULT_KILL, FTMR_FAULT_FREEZE, FTMR_FAULT_STOP, FTMR_FAULT_FLIP, FTMR_FAULT_LOSE };
#define FTMR_POINT_NAMES \
    "stage|read|map|shuffle|reduce|output|commit|checkpoint|recover|agree|close"
typedef enum {
    FTMR_AT_STAGE,
    FTMR_AT_READ,
    FTMR_AT_MAP,
    FTMR_AT_SHUFFLE,
    FTMR_AT_REDUCE,
    FTMR_AT_OUTPUT,
    FTMR_AT_COMMIT,
    FTMR_AT_CHECKPOINT,
    FTMR_AT_RECOVER,
    FTMR_AT_AGREE,
    FTMR_AT_CLOSE,
    FTMR_POINTS
} ftmr_point;

typedef struct {
    uint64_t action, rank, point, visit; /* Visit 0 is every visit. */
} ftmr_fault;

typedef struct {
    uint64_t overwrite, quiet, check_determinism, seed, memory_bytes, partitions, split_bytes;
    uint64_t checkpoints_off, interval_records, scope, resume, replicas, quorum, spares;
    double interval_seconds, mtbf_seconds, time_limit_seconds;
    uint64_t fault_count;
    ftmr_fault faults[FTMR_MOST_FAULTS];
    ftmr_path local_dir, checkpoint_dir, report, trace; /* Empty if not given. */
} ftmr_settings;

#define FTMR_PATHS_IN(settings) \
    &(settings)->local_dir, &(settings)->checkpoint_dir, &(settings)->report, &(settings)->trace

/* ---- Values */

/* One copy for all the settings, which is quicker to compile. */
FTMR_OUTLINE bool ftmr_take_number(ftmr_str *text, uint64_t *number)
{
    return ftmr_take_u64(text, number);
}

FTMR_FN bool ftmr_parse_number(ftmr_str text, uint64_t *number)
{
    return ftmr_take_number(&text, number) && !text.size;
}

/* A decimal number and a unit from `units`, such as "s=1|m=60", in either case. */
FTMR_FN bool ftmr_parse_quantity(const char *text, const char *units, double *quantity)
{
    ftmr_str rest = ftmr_trim(ftmr_cstr(text)), unit, choices = ftmr_cstr(units);
    uint64_t whole = 0, scale = 0;
    bool has_digits = ftmr_take_number(&rest, &whole);
    double number = (double)whole, place = 1;
    if (rest.size && *rest.data == '.')
        for (ftmr_take(&rest, 1); rest.size && *rest.data >= '0' && *rest.data <= '9';
             has_digits = true)
            number += (place /= 10) * (*ftmr_take(&rest, 1).data - '0');
    rest = ftmr_trim(rest);
    while (has_digits && ftmr_take_until(&choices, '=', &unit) &&
           ftmr_take_number(&choices, &scale)) {
        bool same = unit.size == rest.size;
        for (size_t i = 0; same && i < unit.size; i++)
            same = (rest.data[i] | 0x20) == unit.data[i];
        if (same) {
            *quantity = number * (double)scale;
            return true;
        }
        ftmr_take(&choices, choices.size != 0);
    }
    return false;
}

#define FTMR_TIME_UNITS "=1|s=1|m=60|min=60|h=3600|d=86400"
#define FTMR_SIZE_UNITS                                                             \
    "=1|b=1|k=1024|kb=1024|kib=1024|m=1048576|mb=1048576|mib=1048576|g=1073741824|" \
    "gb=1073741824|gib=1073741824|t=1099511627776|tb=1099511627776|tib=1099511627776"

/* Finds `word` among `choices`, such as "a|b". */
FTMR_FN bool ftmr_parse_choice(ftmr_str word, const char *choices, uint64_t *index)
{
    for (uint64_t i = 0; *choices; i++) {
        size_t size = strcspn(choices, "|");
        if (ftmr_str_equal(word, ftmr_str_of(choices, size))) {
            *index = i;
            return true;
        }
        choices += size + (choices[size] != 0);
    }
    return false;
}

/* ---- Settings */

/* An empty variable counts as unset. */
FTMR_FN const char *ftmr_setting(const char *variable, const char *option)
{
    const char *text = ftmr_environment(variable);
    return text && *text ? text : option && *option ? option : NULL;
}

FTMR_FN void ftmr_bad_setting(ftmr_status *status, const char *variable, const char *text,
                              const char *wanted)
{
    ftmr_excerpt shown = ftmr_excerpt_of(ftmr_cstr(text));
    ftmr_end_with(status, FTMR_FAILED, "%s=%s is not valid: it takes %s", variable, shown.text,
                  wanted);
}

/* With no `units`, a whole number. */
FTMR_FN uint64_t ftmr_number_setting(ftmr_status *status, const char *variable, uint64_t option,
                                     const char *units, uint64_t least, uint64_t most,
                                     const char *wanted)
{
    ftmr_path given = ftmr_path_of("%" PRIu64, option);
    const char *text = ftmr_setting(variable, option ? given.text : NULL);
    uint64_t number = 0;
    double quantity = 0;
    if (!text)
        return 0;
    bool valid = units ? ftmr_parse_quantity(text, units, &quantity) && quantity <= (double)most
                       : ftmr_parse_number(ftmr_trim(ftmr_cstr(text)), &number);
    number = units && valid ? (uint64_t)quantity : number;
    if (!valid || number < least || number > most)
        ftmr_bad_setting(status, variable, text, wanted);
    return number;
}

FTMR_FN double ftmr_time_setting(ftmr_status *status, const char *variable, const char *option)
{
    const char *text = ftmr_setting(variable, option);
    double seconds = 0;
    if (text && !(ftmr_parse_quantity(text, FTMR_TIME_UNITS, &seconds) && seconds > 0))
        ftmr_bad_setting(status, variable, text, "a time, such as 90s, 10m or 4h");
    return seconds;
}

FTMR_FN uint64_t ftmr_choice_setting(ftmr_status *status, const char *variable, const char *option,
                                     const char *choices)
{
    const char *text = ftmr_setting(variable, option);
    uint64_t index = 0;
    if (text && !ftmr_parse_choice(ftmr_cstr(text), choices, &index))
        ftmr_bad_setting(status, variable, text, choices);
    return index;
}

FTMR_FN ftmr_path ftmr_path_setting(const char *variable, const char *option)
{
    const char *text = ftmr_setting(variable, option);
    return ftmr_path_of("%s", text ? text : "");
}

FTMR_FN void ftmr_read_interval(ftmr_status *status, const char *option, ftmr_settings *settings)
{
    const char *variable = "FTMR_CHECKPOINT_INTERVAL", *text = ftmr_setting(variable, option);
    double quantity = 0;
    if (!text || ftmr_parse_choice(ftmr_cstr(text), "auto|off", &settings->checkpoints_off))
        return;
    if (ftmr_parse_quantity(text, "rec=1", &quantity) && quantity >= 1 && quantity < 1e18)
        settings->interval_records = (uint64_t)quantity;
    else if (ftmr_parse_quantity(text, FTMR_TIME_UNITS, &quantity) && quantity > 0)
        settings->interval_seconds = quantity;
    else
        ftmr_bad_setting(status, variable, text,
                         "auto, off, a time such as 0.5s or 10m, or records such as 100000rec");
}

FTMR_FN void ftmr_read_faults(ftmr_status *status, const char *option, ftmr_settings *settings)
{
    const char *text = ftmr_setting("FTMR_INJECT", option);
    for (ftmr_str list = ftmr_cstr(text ? text : ""); list.size;) {
        ftmr_str item = ftmr_take_field(&list, ',');
        ftmr_fault fault = {0, 0, 0, 1};
        if (settings->fault_count == FTMR_MOST_FAULTS ||
            !ftmr_parse_choice(ftmr_take_field(&item, ':'), FTMR_FAULT_NAMES, &fault.action) ||
            !ftmr_parse_number(ftmr_take_field(&item, ':'), &fault.rank) ||
            !ftmr_parse_choice(ftmr_take_field(&item, ':'), FTMR_POINT_NAMES, &fault.point) ||
            (item.size && !ftmr_parse_number(item, &fault.visit))) {
            ftmr_bad_setting(
                status, "FTMR_INJECT", text,
                "up to 64 of FAULT:RANK:POINT[:VISIT] with commas between, where FAULT "
                "is " FTMR_FAULT_NAMES " and POINT is " FTMR_POINT_NAMES);
            return;
        }
        settings->faults[settings->fault_count++] = fault;
    }
}

FTMR_FN void ftmr_read_settings(ftmr_status *status, const ftmr_options *options,
                                ftmr_settings *settings)
{
    const uint64_t vast = (uint64_t)1 << 60;
    memset(settings, 0, sizeof *settings);
    settings->overwrite =
        ftmr_number_setting(status, "FTMR_OVERWRITE", options->overwrite, NULL, 0, 1, "0 or 1");
    settings->quiet =
        ftmr_number_setting(status, "FTMR_QUIET", options->quiet, NULL, 0, 1, "0 or 1");
    settings->check_determinism = ftmr_number_setting(
        status, "FTMR_CHECK_DETERMINISM", options->check_determinism, NULL, 0, 1, "0 or 1");
    settings->seed =
        ftmr_number_setting(status, "FTMR_SEED", options->seed, NULL, 0, UINT64_MAX, "a number");
    settings->memory_bytes = ftmr_number_setting(status, "FTMR_MEMORY", options->memory_bytes,
                                                 FTMR_SIZE_UNITS, FTMR_LEAST_MEMORY_BYTES, vast,
                                                 "a size of at least 16M, such as 512M or 2G");
    settings->partitions = ftmr_number_setting(status, "FTMR_PARTITIONS", options->partitions, NULL,
                                               1, FTMR_MOST_PARTITIONS, "a number from 1 to 65536");
    settings->split_bytes =
        ftmr_number_setting(status, "FTMR_SPLIT_SIZE", options->split_bytes, FTMR_SIZE_UNITS, 1,
                            vast, "a size, such as 64K or 32M");
    settings->replicas = ftmr_number_setting(status, "FTMR_REPLICAS", options->replicas, NULL, 1,
                                             FTMR_MOST_REPLICAS, "a number from 1 to 15");
    settings->replicas += !settings->replicas;
    settings->quorum = ftmr_number_setting(status, "FTMR_QUORUM", options->quorum, NULL, 1,
                                           settings->replicas, "a number from 1 to FTMR_REPLICAS");
    settings->quorum = settings->quorum ? settings->quorum : settings->replicas / 2 + 1;
    settings->spares = ftmr_number_setting(status, "FTMR_SPARES", options->spares, NULL, 0,
                                           INT32_MAX, "a number of ranks");
    settings->scope = ftmr_choice_setting(status, "FTMR_CHECKPOINT_SCOPE",
                                          options->checkpoint_scope, "rank|domain|job");
    settings->resume =
        ftmr_choice_setting(status, "FTMR_RESUME", options->resume, "auto|discard|force");
    settings->mtbf_seconds = ftmr_time_setting(status, "FTMR_MTBF", options->mtbf);
    settings->time_limit_seconds =
        ftmr_time_setting(status, "FTMR_TIME_LIMIT", options->time_limit);
    settings->local_dir = ftmr_path_setting("FTMR_LOCAL_DIR", options->local_dir);
    settings->checkpoint_dir = ftmr_path_setting("FTMR_CHECKPOINT_DIR", options->checkpoint_dir);
    settings->report = ftmr_path_setting("FTMR_REPORT", options->report);
    settings->trace = ftmr_path_setting("FTMR_TRACE", options->trace);
    ftmr_read_interval(status, options->checkpoint_interval, settings);
    ftmr_read_faults(status, options->inject, settings);
}

FTMR_FN void ftmr_pack_settings(ftmr_status *status, const ftmr_settings *settings,
                                ftmr_bytes *packed)
{
    const ftmr_path *paths[] = {FTMR_PATHS_IN(settings)};
    ftmr_pack_bytes(status, packed, settings,
                    offsetof(ftmr_settings, faults) + settings->fault_count * sizeof(ftmr_fault));
    for (size_t i = 0; i < sizeof paths / sizeof(void *); i++)
        ftmr_pack_text(status, packed, paths[i]->text);
}

FTMR_FN void ftmr_unpack_settings(ftmr_str *packed, ftmr_settings *settings)
{
    ftmr_path *paths[] = {FTMR_PATHS_IN(settings)};
    ftmr_unpack_into(packed, settings, sizeof *settings);
    for (size_t i = 0; i < sizeof paths / sizeof(void *); i++)
        *paths[i] = ftmr_path_of("%s", ftmr_unpack_text(packed));
}

#endif
