#include "sources/perf/names/generic.h"

#include <linux/perf_event.h>
#include <stdio.h>

#include "base/error.h"
#include "sources/perf/names/qualifiers.h"
#include "sources/perf/sum.h"
#include "sources/system/system.h"

#define PREFIX "perf::"

/* Older kernel headers lack this one. */
#define PERF_COUNT_SW_CGROUP_SWITCHES 11

/* Of the times that perf itself measures. */
enum { TYPE_USAGE = PERF_TYPE_MAX };

#define CACHE_CONFIG(cache, operation, result)                                                     \
    (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |                       \
     PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static const struct generic_event {
    const char *name;
    uint32_t type;
    uint64_t config;
    const char *description;
    bool is_rare; /* and so is not listed */
} events[] = {
#define SOFTWARE(name, config, text)                                                               \
    {PREFIX name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config, text, false},
#define RARE(name, config, text)                                                                   \
    {PREFIX name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config, text, true},
#define TIME(name, config, text) {PREFIX name, TYPE_USAGE, USAGE_##config, text, true},
#define HARDWARE(name, config, text)                                                               \
    {PREFIX name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config, text, false},
#define CACHE(name, cache, operation, result, text)                                                \
    {PREFIX name, PERF_TYPE_HW_CACHE, CACHE_CONFIG(cache, operation, result), text, false},
#include "generic_events.def"
#undef HARDWARE
#undef CACHE
};

static const struct {
    uint32_t type, config;
    int preset;
} equivalents[] = {
#define HARDWARE(config, preset) {PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config, PAPI_##preset},
#define CACHE(cache, operation, result, preset)                                                    \
    {PERF_TYPE_HW_CACHE, CACHE_CONFIG(cache, operation, result), PAPI_##preset},
#include "generic_presets.def"
};

static const struct generic_event *find_event(struct text name)
{
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (text_is(name, events[i].name + sizeof PREFIX - 1))
            return &events[i];
    return NULL;
}

static bool is_software(const struct generic_event *event, uint64_t config)
{
    return event->type == PERF_TYPE_SOFTWARE && event->config == config;
}

static bool is_hardware(const struct generic_event *event)
{
    return event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
}

/* These happen in the kernel alone, so in user mode they would read a silent zero. */
static bool is_scheduling(const struct generic_event *event)
{
    return is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS) ||
           is_software(event, PERF_COUNT_SW_CGROUP_SWITCHES);
}

static struct counter counter_for(const struct generic_event *event, int domain)
{
    bool is_clock = event->type == TYPE_USAGE || is_software(event, PERF_COUNT_SW_CPU_CLOCK) ||
                    is_software(event, PERF_COUNT_SW_TASK_CLOCK);
    return (struct counter){
        .source = is_hardware(event)          ? SOURCE_PMU
                  : event->type == TYPE_USAGE ? SOURCE_USAGE
                                              : SOURCE_KERNEL,
        .provenance = is_hardware(event) ? PAPILLON_HARDWARE : PAPILLON_KERNEL,
        /* A signal sent at a context switch would interrupt the very call that is about to sleep.
         */
        .wake = is_clock || is_scheduling(event) ? WAKE_BY_TIMER : WAKE_BY_SIGNAL,
        .per_millisecond = is_clock ? 1000000 : 0,
        .name = event->name,
        .unit = is_clock ? "ns" : "",
        .type = event->type,
        .config = event->config,
        /* A clock counts both modes whatever is asked, and asking for less needs less permission.
         */
        .domain = is_scheduling(event) ? PAPI_DOM_USER | PAPI_DOM_KERNEL
                  : is_clock           ? PAPI_DOM_USER
                                       : domain,
    };
}

/* Clocks and scheduling events have modes of their own. */
static bool heeds_qualifiers(const struct generic_event *event)
{
    return counter_for(event, 0).domain == 0;
}

int generic_find_native(struct text name, struct native *native)
{
    struct text rest = name;
    text_skip_prefix(&rest, PREFIX);
    const struct generic_event *event = find_event(text_trim(text_split(&rest, ':')));
    if (!event)
        return error_set(PAPI_ENOEVNT, "there is no event named \"%.*s\"", (int)name.length,
                         name.start);
    int domain;
    int result = qualifiers_parse_modes(rest, &domain);
    if (result != PAPI_OK)
        return result;
    *native = (struct native){.counter = counter_for(event, domain),
                              .description = event->description,
                              .listed_at = (size_t)(event - events)};
    for (size_t i = 0; i < MODE_COUNT; i++) {
        if (domain == modes[i].domain && heeds_qualifiers(event)) {
            native->next_mask = i + 1;
            native->mask_description = modes[i].description;
        }
    }
    if (is_software(event, PERF_COUNT_SW_DUMMY) || is_software(event, PERF_COUNT_SW_BPF_OUTPUT))
        native->flaw = "it carries records, and counts nothing";
    return is_hardware(event) ? sum_on_cores(&native->counter, NULL, false, NULL) : PAPI_OK;
}

bool generic_list_qualifiers(size_t index, size_t qualifier, char name[PAPI_HUGE_STR_LEN])
{
    if (qualifier >= MODE_COUNT || !modes[qualifier].description ||
        !heeds_qualifiers(&events[index]))
        return false;
    snprintf(name, PAPI_HUGE_STR_LEN, "%s:%c", events[index].name, modes[qualifier].letter);
    return true;
}

const char *generic_name(size_t index)
{
    return events[index].is_rare ? "" : events[index].name;
}

size_t generic_count(void)
{
    return COUNT_OF(events);
}

struct counter generic_task_clock(void)
{
    return counter_for(find_event(text_of("TASK-CLOCK")), 0);
}

int generic_preset(const struct counter *counter, size_t choice)
{
    for (size_t i = 0; counter->sum && counter->sum->is_generic && i < COUNT_OF(equivalents); i++)
        if (equivalents[i].type == counter->type && equivalents[i].config == counter->config &&
            choice-- == 0)
            return equivalents[i].preset;
    return 0;
}

bool generic_find_hardware(struct text name, uint32_t *type, uint64_t *config)
{
    const struct generic_event *event = find_event(name);
    if (!event || !is_hardware(event))
        return false;
    *type = event->type;
    *config = event->config;
    return true;
}
