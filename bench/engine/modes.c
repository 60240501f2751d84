#include "modes.h"

#include <papi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "fail.h"

static const struct {
    const char *name, *description;
    int events[MOST_EVENTS];
    int event_if_present;
} modes[MODE_COUNT] = {
    [NATIVE] = {"native", "no set is running", {0}, 0},
    [COUNTED] = {"counted", "PAPI_TOT_INS", {PAPI_TOT_INS}, 0},
    [COUNTED_FIVE] = {"five",
                      "PAPI_TOT_INS, PAPI_LD_INS, PAPI_SR_INS, PAPI_BR_INS and PAPI_FP_OPS",
                      {PAPI_TOT_INS, PAPI_LD_INS, PAPI_SR_INS, PAPI_BR_INS, PAPI_FP_OPS},
                      0},
    [L1_MODEL] = {"l1", "PAPI_L1_DCM", {PAPI_L1_DCM}, 0},
    [WHOLE_MODEL] = {"caches",
                     "PAPI_L1_DCM, PAPI_L2_TCM and, if there is an L3, PAPI_L3_TCM",
                     {PAPI_L1_DCM, PAPI_L2_TCM},
                     PAPI_L3_TCM},
    [CACHEGRIND] = {"cachegrind", "valgrind --tool=cachegrind --cache-sim=yes", {0}, 0},
};

static unsigned long thread_identifier(void)
{
    return (unsigned long)pthread_self();
}

void modes_start_library(void)
{
    setenv("PAPILLON_SOURCE", "software", 1);
    CHECK(PAPI_library_init(PAPI_VER_CURRENT));
    CHECK(PAPI_thread_init(thread_identifier));
}

const char *mode_name(enum mode mode)
{
    return modes[mode].name;
}

const char *mode_description(enum mode mode)
{
    return modes[mode].description;
}

enum mode mode_named(const char *name)
{
    for (enum mode mode = 0; mode < MODE_COUNT; mode++)
        if (strcmp(name, modes[mode].name) == 0)
            return mode;
    fail("there is no mode \"%s\"; --help lists them", name);
}

int mode_create_set(enum mode mode)
{
    int set = PAPI_NULL, optional = modes[mode].event_if_present;
    if (!modes[mode].events[0])
        return set;
    CHECK(PAPI_create_eventset(&set));
    for (int i = 0; i < MOST_EVENTS && modes[mode].events[i]; i++)
        CHECK(PAPI_add_event(set, modes[mode].events[i]));
    if (optional && PAPI_query_event(optional) == PAPI_OK)
        CHECK(PAPI_add_event(set, optional));
    return set;
}

void mode_destroy_set(int set)
{
    if (set == PAPI_NULL)
        return;
    CHECK(PAPI_cleanup_eventset(set));
    CHECK(PAPI_destroy_eventset(&set));
}

void mode_start(int set)
{
    if (set != PAPI_NULL)
        CHECK(PAPI_start(set));
}

void mode_stop(int set)
{
    long long values[MOST_EVENTS];
    if (set != PAPI_NULL)
        CHECK(PAPI_stop(set, values));
}
