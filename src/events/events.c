#include "events/events.h"

#include <string.h>

#include "base/error.h"
#include "events/components.h"
#include "events/derived.h"
#include "events/natives.h"
#include "events/presets.h"
#include "events/user_events.h"
#include "machine/hardware.h"
#include "sources/sources.h"

const struct event *events_by_code(int code)
{
    const struct event *event = user_events_by_code(code);
    if (!event)
        event = IS_PRESET(code) ? presets_by_code(code) : natives_by_code(code);
    if (!event)
        error_set(PAPI_ENOEVNT, "there is no event with the code %#x", (unsigned)code);
    return event;
}

/* The events of neither have a prefix. */
static const struct event *native_of_core_or_uncore(struct text name)
{
    struct failure earlier;
    error_save(&earlier);
    const struct event *event = natives_by_name(COMPONENT_CPU, name);
    if (event || error_last() != PAPI_ECMP)
        return event;
    error_restore(&earlier);
    return natives_by_name(COMPONENT_UNCORE, name);
}

const struct event *events_by_name(const char *name)
{
    if (!name) {
        error_null_argument("the event's name");
        return NULL;
    }
    struct text text = {name, strnlen(name, EVENT_NAME_LIMIT + 1)};
    if (text.length > EVENT_NAME_LIMIT) {
        error_set(PAPI_EINVAL, "an event's name may have at most %d bytes", EVENT_NAME_LIMIT);
        return NULL;
    }
    text = text_trim(text);
    int component = components_take_prefix(&text);
    if (component != COMPONENT_CPU)
        return natives_by_name(component, text);
    const struct event *event = user_events_by_name(text);
    if (!event)
        event = presets_by_name(text);
    return event ? event : native_of_core_or_uncore(text);
}

/* Of an event that the user has not defined. */
static int find_counter(const struct event *event, bool avoids_pmu, struct counter *counter)
{
    int result = components_check_enabled(event->component);
    if (result != PAPI_OK)
        return result;
    if (IS_PRESET(event->code))
        return sources_find_preset(event->code, event->name, avoids_pmu, counter);
    const struct native native = natives_now(event);
    if (native.ratio)
        return error_set(PAPI_ECOMBO, "%s is a ratio, which no other event can rest on",
                         event->name);
    *counter = native.counter;
    return sources_find_native(counter, avoids_pmu);
}

static bool uses_hertz(const struct formula *formula)
{
    for (size_t i = 0; i < formula->count; i++)
        if (formula->operations[i].kind == '#')
            return true;
    return false;
}

static int define_derived(const struct derived *derived, bool avoids_pmu,
                          struct definition *definition)
{
    definition->count = derived->count;
    definition->formula = derived_is_alias(derived) ? NULL : &derived->formula;
    for (size_t i = 0; i < derived->count; i++) {
        int result = find_counter(derived->bases[i], avoids_pmu, &definition->counters[i]);
        if (result != PAPI_OK)
            return result;
        if (definition->formula && definition->counters[i].is_double)
            return error_set(PAPI_ECOMBO,
                             "%s has floating-point values, which a formula cannot take",
                             derived->bases[i]->name);
    }
    if (uses_hertz(&derived->formula) && (definition->hertz = hardware_nominal_khz() * 1000) == 0)
        return error_set(PAPI_ENOEVNT,
                         "the event needs this processor's frequency, which nothing tells");
    return PAPI_OK;
}

static int define_ratio(const struct ratio *ratio, bool avoids_pmu, struct definition *definition)
{
    definition->count = ratio->count;
    definition->formula = &ratio->formula;
    int result = PAPI_OK;
    for (size_t i = 0; result == PAPI_OK && i < ratio->count; i++) {
        definition->counters[i] = ratio->counters[i];
        result = sources_find_native(&definition->counters[i], avoids_pmu);
    }
    return result;
}

static int find_counters(const struct event *event, bool avoids_pmu, struct definition *definition)
{
    *definition = (struct definition){.count = 1};
    if (event->derived)
        return define_derived(event->derived, avoids_pmu, definition);
    if (IS_NATIVE(event->code) && natives_of(event)->ratio)
        return define_ratio(natives_of(event)->ratio, avoids_pmu, definition);
    return find_counter(event, avoids_pmu, definition->counters);
}

/* A formula's terms are counted together, so one that is filtered takes the rest off the PMU. */
static int settle_filtered(const struct event *event, struct definition *definition)
{
    bool is_filtered = false;
    for (size_t i = 0; i < definition->count; i++)
        is_filtered |= definition->counters[i].is_filtered;
    int result =
        is_filtered && definition->count > 1 ? find_counters(event, true, definition) : PAPI_OK;
    definition->is_filtered = is_filtered;
    if (result != PAPI_ECNFLCT)
        return result;
    return error_set(PAPI_ENOEVNT, "this guest's host filters one of the terms of %s, and %s",
                     event->name, error_reason());
}

int events_define(const struct event *event, bool avoids_pmu, struct definition *definition)
{
    if (event->flaw)
        return error_set(PAPI_EATTR, "%s: %s", event->name, event->flaw);
    int result = find_counters(event, avoids_pmu, definition);
    if (result == PAPI_OK)
        result = settle_filtered(event, definition);
    for (size_t i = 0; i < definition->count; i++)
        if (definition->counters[i].provenance > definition->provenance)
            definition->provenance = definition->counters[i].provenance;
    return result;
}

int events_check(const struct event *event, bool avoids_pmu, struct definition *definition)
{
    struct group *groups[SOURCE_COUNT] = {0};
    struct placement placement;
    int result = events_define(event, avoids_pmu, definition);
    for (size_t i = 0; result == PAPI_OK && i < definition->count; i++)
        result = sources_add(groups, &definition->counters[i], &OWN_THREAD, 0, &placement);
    sources_close(groups);
    return result;
}

void events_forget(void)
{
    user_events_forget();
    natives_forget();
    components_forget();
    sources_forget();
}
