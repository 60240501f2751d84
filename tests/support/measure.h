/* Counting through the public interface, as a user would. Each helper asserts that its calls
 * succeed. */
#ifndef SUPPORT_MEASURE_H
#define SUPPORT_MEASURE_H

#include <papillon.h>

#include "support/check.h"

void check_result(int result, int expected, const char *call, const char *file, int line);
#define assert_ok(call) check_result(call, PAPI_OK, #call, __FILE__, __LINE__)
/* The call must give this error, and a reason that contains `words`. */
#define assert_fails(call, code, words)                                                            \
    (check_result(call, code, #call, __FILE__, __LINE__),                                          \
     assert_contains(papillon_last_reason(), words))

/* Fixtures. The library comes up quiet, and with no PMU, so that counts are the same everywhere. */
int start_library(void **state);
int stop_library(void **state);
#define LIBRARY_TEST(name) cmocka_unit_test_setup_teardown(name, start_library, stop_library)

/* Shuts the library down, and brings it up with another PAPILLON_SOURCE. */
void restart_library(const char *source);

/* `names` are separated by spaces. */
int set_of(const char *names);
int code_of(const char *name);
void destroy_set(int set);

/* One instruction, whatever the compiler's options. */
void only_return(void);

/* Starts the set, calls `work`, and stops it. */
void measure(int set, void (*work)(void), long long *values);

/* What `work` alone adds to each event, its return instruction included only in PAPI_TOT_INS. */
void measure_net(const char *names, void (*work)(void), long long *values);

/* The first event's net count. */
long long net_count(const char *names, void (*work)(void));

/* What the library says that it can count is no ground for leaving a check out, but this is. */
#ifdef PAPILLON_ENGINE
#define HAS_ENGINE 1
#else
#define HAS_ENGINE 0
#endif

/* Event lists that put the engine in each of its modes; PAPI_TOT_INS comes first. */
#define COUNTING  "PAPI_TOT_INS"
#define MODELLING "PAPI_TOT_INS PAPI_L1_DCA"

/* The origin of one value of the set's latest reading, in words. */
const char *origin_at(int set, int position);

/* Skips the test unless the event can be counted. */
void need_event(const char *name);

#endif
