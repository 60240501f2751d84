/* A library named "L" for each test, and short ways to read its events. */
#ifndef SDE_COMMON_H
#define SDE_COMMON_H

#include <sde_lib.h>
#include <stdlib.h>
#include <string.h>

#include "support/measure.h"

#define L "sde:::L::"

enum { MOST_EVENTS = 16 };

static papi_handle_t library;

static inline int start_both(void **state)
{
    library = papi_sde_init("L");
    return library ? start_library(state) : -1;
}

static inline int stop_both(void **state)
{
    return papi_sde_shutdown(library) | stop_library(state);
}

#define SDE_TEST(name) cmocka_unit_test_setup_teardown(name, start_both, stop_both)

#define assert_done(call)    assert_int_equal(call, SDE_OK)
#define assert_refused(call) assert_int_equal(call, SDE_EINVAL)

static inline void register_total(const char *name, long long *variable)
{
    assert_done(
        papi_sde_register_counter(library, name, PAPI_SDE_DELTA, PAPI_SDE_long_long, variable));
}

static inline void *create(const char *name, int mode)
{
    void *counter;
    assert_done(papi_sde_create_counter(library, name, mode, &counter));
    return counter;
}

static inline int started(const char *names)
{
    int set = set_of(names);
    assert_ok(PAPI_start(set));
    return set;
}

static inline long long value_at(int set, int position)
{
    long long values[MOST_EVENTS];
    assert_ok(PAPI_read(set, values));
    return values[position];
}

static inline long long bits_of(double real)
{
    long long bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

#define assert_reads(set, ...)                                                                     \
    do {                                                                                           \
        const long long expected[MOST_EVENTS] = {__VA_ARGS__};                                     \
        long long values_read[MOST_EVENTS] = {0};                                                  \
        assert_ok(PAPI_read(set, values_read));                                                    \
        for (int at = 0; at < PAPI_num_events(set); at++)                                          \
            assert_int_equal(values_read[at], expected[at]);                                       \
    } while (0)

#endif
