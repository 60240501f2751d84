#include "papillon/commands/stat/event_list.h"

#include <string.h>

#include "common/events.h"
#include "papillon/groups/event_names.h"
#include "papillon/groups/groups.h"
#include "papillon/groups/metrics.h"
#include "papillon/groups/suggestions.h"
#include "papillon/launch/ranks.h"
#include "util/text.h"

static const char *const fallback_events[] = {"perf::TASK-CLOCK", "perf::PAGE-FAULTS",
                                              "perf::CONTEXT-SWITCHES"};

bool listed_event_needs_engine(const struct listed_event *event)
{
    return engine_event_counters(&event->engine) != 0;
}

bool event_list_needs_engine(const struct event_list *list)
{
    for (int i = 0; i < list->count; i++)
        if (listed_event_needs_engine(&list->events[i]))
            return true;
    return false;
}

bool listed_event_is_gauge(const struct listed_event *event)
{
    return event->scope != SCOPE_THREAD && event->provenance == PAPILLON_KERNEL;
}

/* A utilisation, whose greatest reading is nearly always 100. */
bool listed_event_is_averaged(const struct listed_event *event)
{
    return event->is_level && strcmp(event->info.units, "%") == 0;
}

struct measurement listed_event_measurement(const struct listed_event *event, struct count count)
{
    struct measurement measurement = {intern(event->info.symbol),  intern(event->info.units),
                                      number_integer(count.value), count.origin,
                                      .scope = event->scope,       .device = event->device,
                                      .span_ns = count.span_ns};
    measurement.origin.flags |= (event->scope == SCOPE_NODE ? ORIGIN_SHARED : 0) |
                                measurement_coarseness(&measurement, count.span_ns);
    if (event->is_level)
        measurement.origin.flags |= listed_event_is_averaged(event) ? ORIGIN_MEAN : ORIGIN_GREATEST;
    return measurement;
}

static enum scope scope_of(const PAPI_event_info_t *info)
{
    if (info->location == PAPI_LOCATION_UNCORE)
        return SCOPE_NODE;
    return info->component_index == PAPI_get_component_index("io") ||
                   info->component_index == PAPI_get_component_index("appio") ||
                   info->component_index == PAPI_get_component_index("mem")
               ? SCOPE_PROCESS
               : SCOPE_THREAD;
}

static enum clock_kind clock_of(const struct listed_event *event)
{
    const char *name = event->info.symbol;
    if (event->engine.term_count || event->scope != SCOPE_THREAD)
        return NO_CLOCK;
    if (event->provenance == PAPILLON_ESTIMATED)
        return CLOCK_CYCLES;
    return strcmp(event->info.units, "ns") == 0 && !strcasestr(name, "system_time") &&
                   !strcasestr(name, "duration_time")
               ? CLOCK_TIME
               : NO_CLOCK;
}

static int position_of(const struct event_list *list, int code)
{
    int position = 0;
    while (position < list->count && list->events[position].info.event_code != (unsigned)code)
        position++;
    return position;
}

/* Returns why it cannot be counted, or NULL. */
static const char *add(struct event_list *list, int code, bool is_fallback)
{
    papillon_origin_t origin;
    if (position_of(list, code) < list->count)
        return NULL;
    if (papillon_event_origin(code, &origin) != PAPI_OK)
        return intern(papillon_last_reason());
    if (origin.provenance == PAPILLON_REPORTED)
        return "it belongs to a library, which only the program itself can ask";
    static PAPI_event_info_t info;
    event_describe(code, &info);
    if (info.data_type == PAPI_DATATYPE_FP64)
        return "a percentage cannot be added up over threads; `-g topdown` gives the first level's";
    if (list->count == MOST_EVENTS && is_fallback)
        return NULL;
    if (list->count == MOST_EVENTS)
        tool_refuse("at most %d events can be counted at once", MOST_EVENTS);
    struct listed_event *event = &list->events[list->count++];
    *event = (struct listed_event){
        .info = info, .provenance = origin.provenance, .is_fallback = is_fallback};
    event->scope = scope_of(&event->info);
    const char *device;
    if (papillon_event_device(code, &device) == PAPI_OK && *device)
        event->device = intern(device);
    event->engine = engine_event_of(&event->info);
    event->clock = clock_of(event);
    event->is_level = event->info.value_type == PAPI_VALUETYPE_ABSOLUTE;
    return NULL;
}

static const char *add_matches(struct event_list *list, const char *pattern)
{
    const char *reason;
    struct strings names = patterns_expand(pattern, &reason);
    for (size_t i = 0; i < names.count; i++)
        if (!add(list, event_named(names.items[i]), false))
            reason = NULL;
    struct strings gaps = patterns_gaps(pattern);
    for (size_t i = 0; !reason && i < gaps.count; i++) {
        const char *why = add(list, event_named(gaps.items[i]), false);
        if (why)
            uncounted_events_add(&list->uncounted, gaps.items[i], why);
    }
    return reason;
}

static const char *explain_refusal(const struct event_list *list, const char *name,
                                   const char *reason)
{
    for (size_t i = 0; i < list->displaced.count; i++)
        if (list->displaced.items[i].name == name)
            return list->displaced.items[i].reason;
    return intern(reason);
}

/* `name` is interned. */
static const char *add_named(struct event_list *list, const char *name)
{
    int code, earlier = list->count;
    const char *reason = pattern_is_one(name)                              ? add_matches(list, name)
                         : PAPI_event_name_to_code(name, &code) == PAPI_OK ? add(list, code, false)
                                                                           : papillon_last_reason();
    if (reason)
        return explain_refusal(list, name, reason);
    if (list->count > earlier && list->events[earlier].provenance == PAPILLON_HARDWARE)
        strings_add(&list->on_pmu, name);
    return NULL;
}

void event_list_add_events(struct event_list *list, const char *names)
{
    bool has_any = false;
    for (struct text rest = text_of(names); rest.length;) {
        struct text item = text_trim(text_split_event(&rest));
        char name[PAPI_HUGE_STR_LEN + 1];
        int code;
        snprintf(name, sizeof name, "%.*s", TEXT_ARGUMENT(item));
        if (!*name)
            continue;
        has_any = true;
        if (!pattern_is_one(name) && PAPI_event_name_to_code(name, &code) != PAPI_OK)
            suggestions_refuse_event(name);
        const char *reason = add_named(list, intern(name));
        if (reason) {
            uncounted_events_add(&list->refused, name, reason);
            strings_add(&list->missed, name);
        }
    }
    if (!has_any)
        tool_refuse("-e names no event");
}

void event_list_add_group(struct event_list *list, const char *name)
{
    const struct group *group = groups_find(name);
    struct strings counted = {0};
    size_t earlier = list->uncounted.count;
    const char *first_reason = "it has no events";
    for (size_t i = 0; i < group->event_count; i++) {
        const char *reason = add_named(list, intern(group->events[i]));
        first_reason = i == 0 ? reason : first_reason;
        if (reason)
            uncounted_events_add(&list->uncounted, group->events[i], reason);
        else
            strings_add(&counted, group->events[i]);
    }
    if (counted.count == 0 && !list->empty_group.name)
        list->empty_group = (struct uncounted_event){group->name, first_reason};
    /* The PMU is worth more than an event or two, as long as it gives some of the metrics. */
    if (earlier < list->uncounted.count && !metrics_can_follow(group, counted))
        for (size_t i = earlier; i < list->uncounted.count; i++)
            strings_add(&list->missed, list->uncounted.items[i].name);
    free(counted.items);
}

/* Returns why the library has left the PMU, or NULL if it has not. */
static const char *leave_pmu(const struct event_list *list)
{
    for (int i = 0; i < list->count; i++) {
        if (event_is_filtered((int)list->events[i].info.event_code)) {
            events_avoid_pmu();
            return intern_print("this guest's host filters %s", list->events[i].info.symbol);
        }
    }
    const char *lacking = events_avoid_pmu_for(list->missed.items, list->missed.count);
    return lacking ? intern_print("the PMU cannot count %s", lacking) : NULL;
}

bool event_list_leave_pmu(struct event_list *list)
{
    const char *cause = leave_pmu(list);
    if (!cause && list->missed.count == 0)
        return false;
    struct uncounted_events displaced = list->uncounted;
    for (size_t i = 0; i < list->refused.count; i++)
        uncounted_events_add(&displaced, list->refused.items[i].name,
                             list->refused.items[i].reason);
    for (size_t i = 0; cause && i < list->on_pmu.count; i++)
        uncounted_events_add(&displaced, list->on_pmu.items[i],
                             intern_print("it needs hardware counters, and this run is counted in "
                                          "software, since %s; count the two in separate runs",
                                          cause));
    free(list->refused.items);
    free(list->missed.items);
    free(list->on_pmu.items);
    memset(list, 0, sizeof *list);
    list->displaced = displaced;
    list->why_in_software = cause;
    return true;
}

static void check_selections(const struct event_list *list)
{
    if (list->refused.count)
        suggestions_refuse_to_count(list->refused.items->name, list->refused.items->reason);
    if (list->empty_group.name)
        tool_refuse("no event of the group %s can be counted here: %s", list->empty_group.name,
                    list->empty_group.reason);
    if (list->why_in_software && ranks_describe_run((char *[]){NULL}).rank <= 0)
        tool_complain(
            "%s, so this run is counted in software (PAPILLON_SOURCE=hardware forbids that)",
            list->why_in_software);
}

static void add_terms(struct event_list *list, struct listed_event *event)
{
    for (unsigned i = 0; i < event->engine.term_count; i++) {
        const struct engine_term *term = &event->engine.terms[i];
        int position = event->term_positions[i] = position_of(list, term->code);
        if (term->counters || position < list->count)
            continue;
        const char *reason = add(list, term->code, false);
        if (reason)
            tool_refuse("%s cannot be counted: %s", event->info.symbol, reason);
        list->events[position].is_hidden = true;
    }
}

/* Returns its position, or NO_POSITION. */
static int add_hidden(struct event_list *list, int code)
{
    int position = position_of(list, code);
    if (position == list->count && position < MOST_EVENTS && !add(list, code, false))
        list->events[position].is_hidden = true;
    return position < list->count ? position : NO_POSITION;
}

/* Under the engine a thread's time is no measure of its work. */
static void add_measure_of_work(struct event_list *list)
{
    int position = add_hidden(
        list, event_list_needs_engine(list) ? PAPI_TOT_INS : event_named("perf::TASK-CLOCK"));
    if (position != NO_POSITION)
        list->events[position].tells_work = list->events[position].is_hidden;
}

static void add_clocks(struct event_list *list)
{
    bool has_cycles = false;
    for (int i = 0; i < list->count; i++)
        has_cycles |= list->events[i].clock == CLOCK_CYCLES;
    bool corrects_time = has_cycles || event_list_needs_engine(list);
    list->task_clock =
        corrects_time ? add_hidden(list, event_named("perf::TASK-CLOCK")) : NO_POSITION;
    list->system_time =
        corrects_time ? add_hidden(list, event_named("perf::SYSTEM_TIME")) : NO_POSITION;
}

void event_list_finish(struct event_list *list, bool by_thread)
{
    check_selections(list);
    for (int i = 0; i < list->count; i++)
        add_terms(list, &list->events[i]);
    if (by_thread)
        add_measure_of_work(list);
    for (size_t i = 0; event_list_needs_engine(list) && i < LENGTH(fallback_events); i++)
        add(list, event_named(fallback_events[i]), true);
    add_clocks(list);
    for (int i = 0; i < list->count; i++)
        if (!list->events[i].is_hidden)
            metrics_expect_event(list->events[i].info.symbol);
    int set = set_of((char *[]){NULL});
    for (int i = 0; i < list->count; i++)
        if (list->events[i].provenance == PAPILLON_HARDWARE)
            list->is_multiplexed |=
                PAPI_add_event(set, (int)list->events[i].info.event_code) == PAPI_ECNFLCT;
    set_discard(set);
}
