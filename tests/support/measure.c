#include "support/measure.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_EVENTS = 32 };

void check_result(int result, int expected, const char *call, const char *file, int line)
{
    if (result == expected)
        return;
    print_error("%s gave %d, not %d; last reason: %s\n", call, result, expected,
                papillon_last_reason());
    _fail(file, line);
}

void restart_library(const char *source)
{
    PAPI_shutdown();
    setenv("PAPILLON_SOURCE", source, 1);
    assert_int_equal(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
}

int start_library(void **state)
{
    (void)state;
    setenv("PAPILLON_QUIET", "1", 1);
    restart_library("software");
    return 0;
}

int stop_library(void **state)
{
    (void)state;
    PAPI_shutdown();
    return 0;
}

int set_of(const char *names)
{
    int set = PAPI_NULL;
    char copy[1024];
    assert_in_range(strlen(names), 0, sizeof copy - 1);
    memcpy(copy, names, strlen(names) + 1);
    assert_ok(PAPI_create_eventset(&set));
    for (char *rest = copy, *name; (name = strsep(&rest, " "));)
        if (*name)
            assert_ok(PAPI_add_named_event(set, name));
    return set;
}

int code_of(const char *name)
{
    int code = 0;
    assert_ok(PAPI_event_name_to_code(name, &code));
    return code;
}

void destroy_set(int set)
{
    assert_ok(PAPI_cleanup_eventset(set));
    assert_ok(PAPI_destroy_eventset(&set));
}

__attribute__((noinline)) void measure(int set, void (*work)(void), long long *values)
{
    int started = PAPI_start(set);
    work();
    int stopped = PAPI_stop(set, values);
    assert_ok(started);
    assert_ok(stopped);
}

__asm__(".pushsection .text\n.globl only_return\nonly_return: ret\n.popsection");

void measure_net(const char *names, void (*work)(void), long long *values)
{
    long long empty[MOST_EVENTS] = {0};
    int codes[MOST_EVENTS];
    int count = MOST_EVENTS;
    int set = set_of(names);
    assert_ok(PAPI_list_events(set, codes, &count));
    measure(set, only_return, empty); /* binds the calls, where that is lazy */
    measure(set, only_return, empty);
    measure(set, work, values);
    for (int i = 0; i < count; i++)
        values[i] -= empty[i] - (codes[i] == PAPI_TOT_INS);
    destroy_set(set);
}

long long net_count(const char *names, void (*work)(void))
{
    long long values[MOST_EVENTS] = {0};
    measure_net(names, work, values);
    return values[0];
}

const char *origin_at(int set, int position)
{
    papillon_origin_t origin;
    assert_ok(papillon_value_origin(set, position, &origin));
    return papillon_origin_text(origin);
}

void need_event(const char *name)
{
    if (PAPI_query_named_event(name) != PAPI_OK)
        skip_because(papillon_last_reason());
}
