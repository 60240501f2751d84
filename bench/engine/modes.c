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
    int threshold; /* of the first event */
} modes[MODE_COUNT] = {
    [NATIVE] = {"native", "no set is running", {0}, 0, 0},
    [COUNTED] = {"counted", "PAPI_TOT_INS", {PAPI_TOT_INS}, 0, 0},
    [COUNTED_FIVE] = {"five",
                      "PAPI_TOT_INS, PAPI_LD_INS, PAPI_SR_INS, PAPI_BR_INS and PAPI_FP_OPS",
                      {PAPI_TOT_INS, PAPI_LD_INS, PAPI_SR_INS, PAPI_BR_INS, PAPI_FP_OPS},
                      0,
                      0},
    [L1_MODEL] = {"l1", "PAPI_L1_DCM", {PAPI_L1_DCM}, 0, 0},
    [WHOLE_MODEL] = {"caches",
                     "PAPI_L1_DCM, PAPI_L2_TCM and, if there is an L3, PAPI_L3_TCM",
                     {PAPI_L1_DCM, PAPI_L2_TCM},
                     PAPI_L3_TCM,
                     0},
    [TLB_MODEL] = {"tlb", "PAPI_TLB_DM", {PAPI_TLB_DM}, 0, 0},
    [PREDICTOR] = {"predictor", "PAPI_BR_MSP", {PAPI_BR_MSP}, 0, 0},
    [ALL_MODELS] = {"models",
                    "the events of caches, tlb and predictor together",
                    {PAPI_L1_DCM, PAPI_L2_TCM, PAPI_TLB_DM, PAPI_BR_MSP},
                    PAPI_L3_TCM,
                    0},
    [SAMPLED] =
        {"sampled", "PAPI_L1_DCM, with a handler for every 10,000th", {PAPI_L1_DCM}, 0, 10000},
    [CACHEGRIND] = {"cachegrind", "valgrind --tool=cachegrind --cache-sim=yes", {0}, 0, 0},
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

static void ignore_sample(int set, void *address, long long events, void *context)
{
    (void)set, (void)address, (void)events, (void)context;
}

static int create_set(enum mode mode, bool has_cycles)
{
    int set = PAPI_NULL, optional = modes[mode].event_if_present;
    if (!modes[mode].events[0] && !has_cycles)
        return set;
    CHECK(PAPI_create_eventset(&set));
    if (has_cycles)
        CHECK(PAPI_add_event(set, PAPI_TOT_CYC));
    for (int i = 0; i < MOST_EVENTS && modes[mode].events[i]; i++)
        CHECK(PAPI_add_event(set, modes[mode].events[i]));
    if (optional && PAPI_query_event(optional) == PAPI_OK)
        CHECK(PAPI_add_event(set, optional));
    if (modes[mode].threshold)
        CHECK(PAPI_overflow(set, modes[mode].events[0], modes[mode].threshold, 0, ignore_sample));
    return set;
}

int mode_create_set(enum mode mode)
{
    return create_set(mode, false);
}

int mode_create_set_with_cycles(enum mode mode)
{
    return create_set(mode, true);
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

long long mode_stop_for_cycles(int set)
{
    long long values[MOST_EVENTS + 1];
    CHECK(PAPI_stop(set, values));
    return values[0];
}
