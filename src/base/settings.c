#include "base/settings.h"

#include <stdlib.h>

#include "base/error.h"

struct word {
    const char *text;
    int value;
};

static const struct word sources[] = {
    {"auto", SOURCE_AUTO}, {"hardware", SOURCE_HARDWARE}, {"software", SOURCE_SOFTWARE}, {0}};

static const struct word switches[] = {{"0", 0},    {"1", 1},   {"no", 0}, {"yes", 1}, {"false", 0},
                                       {"true", 1}, {"off", 0}, {"on", 1}, {0}};

/* A choice defaults to 0. */
static const struct {
    const char *variable;
    const struct word *words; /* NULL for free text */
    const char *expected;
} table[SETTING_COUNT] = {
    [SETTING_SOURCE] = {"PAPILLON_SOURCE", sources, "auto, hardware or software"},
    [SETTING_QUIET] = {"PAPILLON_QUIET", NULL, NULL},
    [SETTING_CACHES] = {"PAPILLON_CACHES", NULL, NULL},
    [SETTING_SYSROOT] = {"PAPILLON_SYSROOT", NULL, NULL},
    [SETTING_FORCED_PMU] = {"LIBPFM_FORCE_PMU", NULL, NULL},
    [SETTING_USER_EVENTS] = {"PAPI_USER_EVENTS_FILE", NULL, NULL},
    [SETTING_DISABLED_COMPONENTS] = {"PAPI_DISABLE_COMPONENTS", NULL, NULL},
    [SETTING_NVML_LIBRARY] = {"PAPI_NVML_MAIN", NULL, NULL},
    [SETTING_VISIBLE_GPUS] = {"CUDA_VISIBLE_DEVICES", NULL, NULL},
    [SETTING_REGION_EVENTS] = {"PAPI_EVENTS", NULL, NULL},
    [SETTING_REGION_DIRECTORY] = {"PAPI_OUTPUT_DIRECTORY", NULL, NULL},
    [SETTING_REGION_PRINT] = {"PAPI_REPORT", NULL, NULL},
    [SETTING_REGION_MULTIPLEX] = {"PAPI_MULTIPLEX", NULL, NULL},
    [SETTING_REGION_VERBOSE] = {"PAPI_HL_VERBOSE", NULL, NULL},
    [SETTING_REGION_THREADS] = {"PAPI_HL_THREAD_MULTIPLE", NULL, NULL},
    [SETTING_REGION_RECORDS] = {"PAPILLON_REGION_RECORDS", NULL, NULL},
    [SETTING_KEEPER] = {"PAPILLON_KEEPER", NULL, NULL},
    [SETTING_TEMPORARY_DIRECTORY] = {"TMPDIR", NULL, NULL},
};

static int choices[SETTING_COUNT];

static int load_choice(enum setting setting)
{
    struct text value = settings_trimmed(setting);
    choices[setting] = 0;
    if (value.length == 0)
        return PAPI_OK;
    for (const struct word *word = table[setting].words; word->text; word++) {
        if (text_is(value, word->text)) {
            choices[setting] = word->value;
            return PAPI_OK;
        }
    }
    return error_set(PAPI_EINVAL, "%s must be %s, not \"%.*s\"", table[setting].variable,
                     table[setting].expected, (int)value.length, value.start);
}

int settings_load(void)
{
    int result = PAPI_OK;
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (table[setting].words && load_choice(setting) != PAPI_OK)
            result = error_code();
    return result;
}

int settings_choice(enum setting setting)
{
    return choices[setting];
}

const char *settings_text(enum setting setting)
{
    const char *value = secure_getenv(table[setting].variable);
    return value && *value ? value : NULL;
}

bool settings_is_set(enum setting setting)
{
    return secure_getenv(table[setting].variable) != NULL;
}

struct text settings_trimmed(enum setting setting)
{
    const char *value = settings_text(setting);
    return text_trim(text_of(value ? value : ""));
}

bool settings_is_on(enum setting setting, bool if_unset)
{
    struct text value = settings_trimmed(setting);
    for (const struct word *word = switches; word->text; word++)
        if (text_is(value, word->text))
            return word->value;
    return value.length ? true : if_unset;
}
