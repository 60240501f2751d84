#include "papillon/commands/doctor/probe.h"

#include <sched.h>

#include "common/events.h"
#include "common/tool.h"
#include "util/text.h"

static void loop(long rounds)
{
#ifdef __x86_64__
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#else
    while (rounds--)
        __asm__ volatile("");
#endif
}

__attribute__((noinline)) static int count_loop(int set, long rounds, long long *value)
{
    int result = PAPI_start(set);
    loop(rounds);
    return result == PAPI_OK ? PAPI_stop(set, value) : result;
}

static int attach_to_processor(int set)
{
    int processor = sched_getcpu();
    PAPI_option_t option = {.cpu = {set, processor < 0 ? 0 : (unsigned)processor}};
    int result = PAPI_assign_eventset_component(set, 0);
    return result == PAPI_OK ? PAPI_set_opt(PAPI_CPU_ATTACH, &option) : result;
}

static struct probe try_event(const char *event, bool on_processor)
{
    /* The first run takes the cost of binding functions. */
    static const long rounds[] = {1, 1, 1 + PROBE_INSTRUCTIONS / 2};
    long long values[LENGTH(rounds)] = {0};
    int set = set_of(NULL);
    struct probe probe = {.error = on_processor ? attach_to_processor(set) : PAPI_OK};
    if (probe.error == PAPI_OK)
        probe.error = PAPI_add_named_event(set, event);
    for (size_t i = 0; i < LENGTH(rounds) && probe.error == PAPI_OK; i++)
        probe.error = count_loop(set, rounds[i], &values[i]);
    if (probe.error == PAPI_OK)
        probe.error = papillon_value_origin(set, 0, &probe.origin);
    if (probe.error != PAPI_OK)
        text_copy(probe.reason, sizeof probe.reason, papillon_last_reason());
    probe.value = values[2] - values[1];
    set_discard(set);
    return probe;
}

struct probe probe_on_thread(const char *event)
{
    return try_event(event, false);
}

struct probe probe_on_processor(const char *event)
{
    return try_event(event, true);
}

void probe_use_source(const char *source)
{
    PAPI_shutdown();
    setenv("PAPILLON_SOURCE", source, true);
    tool_need(PAPI_library_init(PAPI_VER_CURRENT), "initialise the library");
}
