#include "papillon/commands/record/sampled_event.h"

#include <math.h>
#include <string.h>

#include "common/events.h"
#include "papillon/groups/suggestions.h"
#include "papillon/launch/engine_event.h"
#include "papillon/launch/program.h"
#include "papillon/results/origin.h"
#include "papillon/sampling/outside_sampler.h"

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
    switch (event->origin.provenance) {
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

/* The usual periods are chosen to give about these. */
enum { INTERVAL_OF_HARDWARE_NS = 1000000, INTERVAL_OF_KERNEL_NS = 10000 };

static long long guess_interval_ns(const struct sampled_event *event)
{
    if (event_terms_are_clock(&event->terms))
        return (long long)(event->period / event->terms.terms->weight);
    long long usual = usual_period(event);
    long long interval_ns = usual == PERIOD_OF_KERNEL   ? INTERVAL_OF_KERNEL_NS
                            : usual == PERIOD_OF_CYCLES ? PERIOD_OF_TIME_NS
                                                        : INTERVAL_OF_HARDWARE_NS;
    return interval_ns * event->period / usual;
}

/* The engine samples a sum of its counters, each taken once. */
static bool is_plain_sum(const struct engine_event *event)
{
    long long terms[PAPI_MAX_INFO_TERMS], sum = 0, value;
    engine_mask counters = 0;
    for (unsigned i = 0; i < event->term_count; i++) {
        if (!event->terms[i].counters || (counters & event->terms[i].counters))
            return false;
        counters |= event->terms[i].counters;
        sum += terms[i] = 1009 + 97LL * i * i;
    }
    return formula_evaluate(&event->formula, terms, 0, &value) && value == sum;
}

static void order_counters(struct sampled_event *event, const char *name)
{
    const struct engine_event counted = engine_event_of(&event->info);
    if (!is_plain_sum(&counted))
        tool_refuse("cannot sample %s: it is not a plain sum of what the engine counts", name);
    engine_event_add_to_order(&counted, &event->order);
    event->order.sampled = engine_event_counters(&counted);
    event->order.period = event->period;
}

static bool engine_can_time(const struct sampled_event *event)
{
    papillon_origin_t origin;
    return event_terms_are_clock(&event->terms) &&
           event_terms_usage_kind(event->terms.terms) == USAGE_TIME &&
           papillon_event_origin(PAPI_TOT_INS, &origin) == PAPI_OK &&
           origin_is_engine(origin.provenance);
}

/* From outside, the code that its library counts in software would have no names. */
static bool may_translate_itself(const char *program)
{
    struct papi_linkage linkage = program_papi_linkage(program);
    return *linkage.soname || linkage.has_papillon;
}

static void order_time(struct sampled_event *event, const char *name)
{
    if (!engine_can_time(event))
        tool_fail(
            "cannot sample %s: both perf_event_open and ptrace are refused. Allow either in the "
            "sandbox",
            name);
    event->order.period =
        llround(fmin(fmax(1, event->period / event->terms.terms->weight), INT32_MAX));
    event->origin.flags = PAPILLON_PERTURBED;
}

void sampled_event_choose(struct sampled_event *event, const char *name, int period,
                          const char *program)
{
    int code;
    if (PAPI_event_name_to_code(name, &code) != PAPI_OK) {
        if (strchr(name, ',') && !strchr(name, '/'))
            tool_refuse("a recording has one event, and `%s` is a list", name);
        suggestions_refuse_event(name);
    }
    if (event_is_filtered(code))
        events_avoid_pmu();
    else if (!event_provenance(code) && events_avoid_pmu_for(&name, 1))
        tool_complain("the PMU cannot count %s, so it is counted in software", name);
    code = event_named(name);
    if (papillon_event_origin(code, &event->origin) != PAPI_OK)
        suggestions_refuse_to_count(name, papillon_last_reason());
    event_describe(code, &event->info);
    if (event->info.component_index != PAPI_get_component_index("perf_event") ||
        strcasestr(event->info.symbol, "duration_time"))
        tool_refuse("cannot sample %s: the kernel does not count it as a perf event of each thread",
                    name);
    event->period = period ? period : usual_period(event);
    if (origin_is_engine(event->origin.provenance))
        order_counters(event, name);
    else if (!event_terms_find(&event->terms, code))
        tool_refuse("cannot sample %s: %s", name, papillon_last_reason());
    else if (program && (!outside_sampler_is_possible(&event->terms) ||
                         (may_translate_itself(program) && engine_can_time(event))))
        order_time(event, name);
    event->interval_ns = guess_interval_ns(event);
}
