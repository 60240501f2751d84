#include "papillon/commands/stat/event_list.h"

#include <string.h>

#include "common/events.h"
#include "common/tool.h"
#include "papillon/groups/groups.h"
#include "papillon/groups/nearest.h"
#include "papillon/groups/patterns.h"
#include "papillon/results/measurement.h"
#include "papillon/support/output.h"
#include "util/text.h"

static const char *const spare_events[] = {"perf::TASK-CLOCK", "perf::PAGE-FAULTS",
                                           "perf::CONTEXT-SWITCHES"};

bool chosen_needs_engine(const struct chosen *event)
{
    return quantity_is_engines(event->provenance);
}

bool choice_needs_engine(const struct choice *choice)
{
    for (int i = 0; i < choice->count; i++)
        if (chosen_needs_engine(&choice->events[i]))
            return true;
    return false;
}

bool chosen_is_gauge(const struct chosen *event)
{
    return event->scope != SCOPE_THREAD && event->provenance == PAPILLON_KERNEL;
}

json_t *chosen_quantity(const struct chosen *event, json_t *value, papillon_origin_t origin)
{
    origin.flags |= (event->scope == SCOPE_NODE ? QUANTITY_SHARED : 0) |
                    (event->is_level ? QUANTITY_GREATEST : 0);
    json_t *quantity = quantity_make(event->info.symbol, value, event->info.units, origin);
    if (event->scope != SCOPE_THREAD)
        json_object_set_new(quantity, "scope",
                            json_string(event->scope == SCOPE_NODE ? "node" : "process"));
    return quantity;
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
static const char *add(struct choice *choice, int code, bool is_spare)
{
    papillon_origin_t origin;
    for (int i = 0; i < choice->count; i++)
        if (choice->events[i].info.event_code == (unsigned)code)
            return NULL;
    if (papillon_event_origin(code, &origin) != PAPI_OK)
        return papillon_last_reason();
    if (origin.provenance == PAPILLON_REPORTED)
        return "it belongs to a library, which only the program itself can ask";
    if (choice->count == MOST_CHOSEN && is_spare)
        return NULL;
    if (choice->count == MOST_CHOSEN)
        tool_refuse("at most %d events can be counted at once", MOST_CHOSEN);
    struct chosen *event = &choice->events[choice->count++];
    *event = (struct chosen){.provenance = origin.provenance, .is_spare = is_spare};
    event_describe(code, &event->info);
    event->scope = scope_of(&event->info);
    event->is_level = event->info.value_type == PAPI_VALUETYPE_ABSOLUTE;
    return NULL;
}

static const char *add_matches(struct choice *choice, const char *pattern)
{
    const char *reason;
    const json_t *names = patterns_expand(pattern, &reason);
    for (size_t i = 0; i < json_array_size(names); i++)
        if (!add(choice, event_named(json_string_value(json_array_get(names, i))), false))
            reason = NULL;
    return reason;
}

static const char *add_named(struct choice *choice, const char *name)
{
    int code;
    if (patterns_is_one(name))
        return add_matches(choice, name);
    return PAPI_event_name_to_code(name, &code) == PAPI_OK ? add(choice, code, false)
                                                           : papillon_last_reason();
}

void choice_add_events(struct choice *choice, const char *list)
{
    bool has_any = false;
    for (struct text rest = text_of(list); rest.length;) {
        struct text item = text_trim(text_split_event(&rest));
        char name[PAPI_HUGE_STR_LEN + 1];
        int code;
        snprintf(name, sizeof name, "%.*s", TEXT_ARGUMENT(item));
        if (!*name)
            continue;
        has_any = true;
        if (!patterns_is_one(name) && PAPI_event_name_to_code(name, &code) != PAPI_OK)
            nearest_refuse_event(name);
        const char *reason = add_named(choice, name);
        if (reason)
            nearest_refuse_to_count(name, reason);
    }
    if (!has_any)
        tool_refuse("-e names no event");
}

void choice_add_group(struct choice *choice, const char *name)
{
    const struct group *group = groups_find(name);
    bool has_any = false;
    const char *reason = "it has no events";
    for (size_t i = 0; i < group->event_count; i++) {
        reason = add_named(choice, group->events[i]);
        has_any |= !reason;
        if (reason)
            json_array_append_new(choice->unavailable,
                                  json_pack("{so so}", "name", output_text(group->events[i]),
                                            "reason", output_text(reason)));
    }
    if (!has_any)
        tool_refuse("no event of the group %s can be counted here: %s", group->name, reason);
}

void choice_settle(struct choice *choice)
{
    for (size_t i = 0; choice_needs_engine(choice) && i < LENGTH(spare_events); i++)
        add(choice, event_named(spare_events[i]), true);
    for (int i = 0; i < choice->count; i++)
        groups_take_stock(choice->events[i].info.symbol);
    int set = set_of((char *[]){NULL});
    for (int i = 0; i < choice->count; i++)
        if (choice->events[i].provenance == PAPILLON_HARDWARE)
            choice->is_multiplexed |=
                PAPI_add_event(set, (int)choice->events[i].info.event_code) == PAPI_ECNFLCT;
    set_discard(set);
}
