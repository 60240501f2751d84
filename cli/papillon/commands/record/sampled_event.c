#include "papillon/commands/record/sampled_event.h"

#include <string.h>

#include "common/events.h"
#include "common/tool.h"
#include "papillon/groups/nearest.h"
#include "papillon/results/measurement.h"

/* None is round, so that samples do not keep step with a loop or a timer. */
enum {
    PERIOD_OF_TIME_NS = 4100000,
    PERIOD_OF_CYCLES = 10000019,
    PERIOD_OF_HARDWARE = 100003,
    PERIOD_OF_COUNTED = 100003,
    PERIOD_OF_MODELLED = 1009,
    PERIOD_OF_KERNEL = 11,
};

static bool keeps_pace_with_cycles(const char *name)
{
    static const char *const parts[] = {"_CYC",    "cycles",       "_CLK",
                                        "TOT_INS", "instructions", "INST_RETIRED"};
    for (size_t i = 0; i < LENGTH(parts); i++)
        if (strcasestr(name, parts[i]))
            return true;
    return false;
}

static int usual_period(const struct sampled_event *event)
{
    if (strcmp(event->info.units, "ns") == 0)
        return PERIOD_OF_TIME_NS;
    switch (event->provenance) {
    case PAPILLON_COUNTED:
        return PERIOD_OF_COUNTED;
    case PAPILLON_MODELLED:
        return PERIOD_OF_MODELLED;
    case PAPILLON_KERNEL:
        return PERIOD_OF_KERNEL;
    default:
        return keeps_pace_with_cycles(event->info.symbol) ? PERIOD_OF_CYCLES : PERIOD_OF_HARDWARE;
    }
}

static void ignore_sample(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
}

/* So that a refusal comes now, and not after the command has run for nothing. */
static void try_sampling(const struct sampled_event *event, const char *name)
{
    int set = set_of((char *[]){NULL}), code = (int)event->info.event_code;
    if (PAPI_add_event(set, code) != PAPI_OK ||
        PAPI_overflow(set, code, event->period, 0, ignore_sample) != PAPI_OK)
        tool_refuse("cannot sample %s: %s", name, papillon_last_reason());
    set_discard(set);
}

void sampled_event_choose(struct sampled_event *event, const char *name, int period)
{
    int code;
    papillon_origin_t origin;
    if (PAPI_event_name_to_code(name, &code) != PAPI_OK) {
        if (strchr(name, ',') && !strchr(name, '/'))
            tool_refuse("a recording has one event, and `%s` is a list", name);
        nearest_refuse_event(name);
    }
    if (papillon_event_origin(code, &origin) != PAPI_OK)
        nearest_refuse_to_count(name, papillon_last_reason());
    event_describe(code, &event->info);
    if (event->info.component_index != PAPI_get_component_index("perf_event") ||
        strcasestr(event->info.symbol, "duration_time"))
        tool_refuse("cannot sample %s: it is not counted for each thread", name);
    event->provenance = origin.provenance;
    event->needs_engine = quantity_is_engines(origin.provenance);
    event->period = period ? period : usual_period(event);
    try_sampling(event, name);
}
