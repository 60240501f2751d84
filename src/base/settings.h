/* Every environment variable that the library reads, but for launchers' (util/run.c). */
#ifndef BASE_SETTINGS_H
#define BASE_SETTINGS_H

#include "util/text.h"

enum setting {
    SETTING_SOURCE,
    SETTING_QUIET,
    SETTING_CACHES,
    SETTING_SYSROOT,
    SETTING_FORCED_PMU,
    SETTING_USER_EVENTS,
    SETTING_DISABLED_COMPONENTS,
    SETTING_NVML_LIBRARY,
    SETTING_VISIBLE_GPUS,
    SETTING_REGION_EVENTS,
    SETTING_REGION_DIRECTORY,
    SETTING_REGION_PRINT,
    SETTING_REGION_MULTIPLEX,
    SETTING_REGION_VERBOSE,
    SETTING_REGION_THREADS,
    SETTING_REGION_RECORDS,
    SETTING_KEEPER,
    SETTING_TEMPORARY_DIRECTORY,
    SETTING_COUNT
};

enum source_choice { SOURCE_AUTO, SOURCE_HARDWARE, SOURCE_SOFTWARE };

/* Takes the values of the settings that are choices from the environment; refuses a wrong one. */
int settings_load(void);

/* A choice as of the last settings_load, such as an enum source_choice. */
int settings_choice(enum setting setting);

/* The variable's text now; NULL if it is unset or empty. */
const char *settings_text(enum setting setting);

/* Be it to nothing. */
bool settings_is_set(enum setting setting);

/* The text without the blanks around it, and empty in place of NULL. */
struct text settings_trimmed(enum setting setting);

/* One of PAPI's switches now: any text turns it on, except 0, no, false and off. */
bool settings_is_on(enum setting setting, bool if_unset);

#endif
