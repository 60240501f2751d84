#include "papillon/commands/stat/event_list.h"

#include <string.h>

#include "common/events.h"
#include "papillon/groups/event_names.h"
#include "papillon/groups/groups.h"
#include "papillon/groups/metrics.h"
#include "papillon/groups/suggestions.h"
#include "util/text.h"

static const char *const fallback_events[] = {"perf::TASK-CLOCK", "perf::PAGE-FAULTS",
                                              "perf::CONTEXT-SWITCHES"};

bool listed_event_needs_engine(const struct listed_event *event)
{
    return origin_is_engine(event->provenance);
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

struct measurement listed_event_measurement(const struct listed_event *event, struct count count)
{
    count.origin.flags |=
        (event->scope == SCOPE_NODE ? ORIGIN_SHARED : 0) | (event->is_level ? ORIGIN_GREATEST : 0);
    return (struct measurement){intern(event->info.symbol), intern(event->info.units),
                                number_integer(count.value), count.origin, .scope = event->scope};
}

static enum scope scope_of(const PAPI_event_info_t *info)
{
    if (info->location == PAPI_LOCATION_UNCORE)
        return SCOPE_NODE;
    return info->component_index == PAPI_get_component_index("io") ||
                   info->component_index == PAPI_get_component_index("mem")
               ? SCOPE_PROCESS
               : SCOPE_THREAD;
}

/* Returns why it cannot be counted, or NULL. */
static const char *add(struct event_list *list, int code, bool is_fallback)
{
    papillon_origin_t origin;
    for (int i = 0; i < list->count; i++)
        if (list->events[i].info.event_code == (unsigned)code)
            return NULL;
    if (papillon_event_origin(code, &origin) != PAPI_OK)
        return papillon_last_reason();
    if (origin.provenance == PAPILLON_REPORTED)
        return "it belongs to a library, which only the program itself can ask";
    if (list->count == MOST_EVENTS && is_fallback)
        return NULL;
    if (list->count == MOST_EVENTS)
        tool_refuse("at most %d events can be counted at once", MOST_EVENTS);
    struct listed_event *event = &list->events[list->count++];
    *event = (struct listed_event){.provenance = origin.provenance, .is_fallback = is_fallback};
    event_describe(code, &event->info);
    event->scope = scope_of(&event->info);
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
    return reason;
}

static const char *add_named(struct event_list *list, const char *name)
{
    int code;
    if (patterns_is_one(name))
        return add_matches(list, name);
    return PAPI_event_name_to_code(name, &code) == PAPI_OK ? add(list, code, false)
                                                           : papillon_last_reason();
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
        if (!patterns_is_one(name) && PAPI_event_name_to_code(name, &code) != PAPI_OK)
            suggestions_refuse_event(name);
        const char *reason = add_named(list, name);
        if (reason)
            suggestions_refuse_to_count(name, reason);
    }
    if (!has_any)
        tool_refuse("-e names no event");
}

void event_list_add_group(struct event_list *list, const char *name)
{
    const struct group *group = groups_find(name);
    bool has_any = false;
    const char *reason = "it has no events";
    for (size_t i = 0; i < group->event_count; i++) {
        reason = add_named(list, group->events[i]);
        has_any |= !reason;
        if (reason)
            uncounted_events_add(&list->uncounted, group->events[i], reason);
    }
    if (!has_any)
        tool_refuse("no event of the group %s can be counted here: %s", group->name, reason);
}

void event_list_finish(struct event_list *list)
{
    for (size_t i = 0; event_list_needs_engine(list) && i < LENGTH(fallback_events); i++)
        add(list, event_named(fallback_events[i]), true);
    for (int i = 0; i < list->count; i++)
        metrics_expect_event(list->events[i].info.symbol);
    int set = set_of((char *[]){NULL});
    for (int i = 0; i < list->count; i++)
        if (list->events[i].provenance == PAPILLON_HARDWARE)
            list->is_multiplexed |=
                PAPI_add_event(set, (int)list->events[i].info.event_code) == PAPI_ECNFLCT;
    set_discard(set);
}
