#include "events/catalogue.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/sample_signal.h"
#include "events/components.h"
#include "events/derived.h"
#include "events/natives.h"
#include "events/presets.h"
#include "sources/perf/sum.h"
#include "sources/sources.h"

#define WITH_TWO(word, tail)                                                                       \
    word tail, word ", scaled" tail, word ", perturbed" tail, word ", scaled, perturbed" tail
#define WITH_FLAGS(word)                                                                           \
    {                                                                                              \
        WITH_TWO(word, ""), WITH_TWO(word, ", user mode only")                                     \
    }

static const char *const origin_texts[][8] = {
    [PAPILLON_HARDWARE] = WITH_FLAGS("hardware"),   [PAPILLON_KERNEL] = WITH_FLAGS("kernel"),
    [PAPILLON_COUNTED] = WITH_FLAGS("counted"),     [PAPILLON_MODELLED] = WITH_FLAGS("modelled"),
    [PAPILLON_ESTIMATED] = WITH_FLAGS("estimated"), [PAPILLON_REPORTED] = WITH_FLAGS("reported"),
};

const char *catalogue_origin_text(papillon_origin_t origin)
{
    if (origin.provenance < PAPILLON_HARDWARE || origin.provenance >= COUNT_OF(origin_texts))
        return "unknown";
    return origin_texts[origin.provenance][origin.flags % COUNT_OF(*origin_texts)];
}

static void describe_names(const struct event *event, PAPI_event_info_t *info)
{
    const char *mask = IS_NATIVE(event->code) ? natives_of(event)->mask_description : NULL;
    memset(info, 0, sizeof *info);
    info->event_code = (unsigned)event->code;
    info->event_type = event->categories;
    info->component_index = event->component;
    text_copy(info->symbol, sizeof info->symbol, event->name);
    text_copy(info->short_descr, sizeof info->short_descr, event->short_description);
    snprintf(info->long_descr, sizeof info->long_descr, "%s%s%s",
             IS_NATIVE(event->code) ? natives_now(event).description : event->description,
             mask ? ", masks:" : "", mask ? mask : "");
    if (!IS_NATIVE(event->code))
        text_copy(info->derived, sizeof info->derived, "NOT_DERIVED");
}

static const char *kind_of_sum(const struct sum *sum)
{
    bool is_addition = true, is_subtraction = true;
    for (size_t i = 0; i < sum->count; i++) {
        is_addition &= sum->parts[i].weight == 1;
        is_subtraction &= sum->parts[i].weight == (i ? -1 : 1);
    }
    if (is_addition)
        return sum->count == 1 ? "NOT_DERIVED" : "DERIVED_ADD";
    return is_subtraction ? "DERIVED_SUB" : "DERIVED_POSTFIX";
}

/* MAX_TERMS parts always fit. */
static void append_part(struct formula *formula, size_t term, long long weight)
{
    struct failure unused;
    formula_append(formula, (struct operation){.kind = 'N', .term = (uint8_t)term}, &unused);
    if (llabs(weight) != 1) {
        formula_append(formula, (struct operation){.kind = 'C', .digits = (uint64_t)llabs(weight)},
                       &unused);
        formula_append(formula, (struct operation){.kind = '*'}, &unused);
    }
    if (term)
        formula_append(formula, (struct operation){.kind = weight < 0 ? '-' : '+'}, &unused);
}

static void describe_sum(const struct sum *sum, PAPI_event_info_t *info)
{
    struct formula formula = {0};
    for (size_t i = 0; i < sum->count && i < MAX_TERMS; i++, info->count++) {
        const struct part *part = &sum->parts[i];
        const struct event *native = natives_by_name(COMPONENT_CPU, text_of(part->name));
        info->code[i] = native ? (unsigned)native->code : 0;
        text_copy(info->name[i], sizeof info->name[i], part->name);
        append_part(&formula, i, part->weight);
    }
    text_copy(info->derived, sizeof info->derived, kind_of_sum(sum));
    if (formula.count > 1)
        formula_print(&formula, info->postfix, sizeof info->postfix);
}

/* A preset that has a rule is described by it, also where a source adds the parts up itself. */
static void describe_terms(const struct event *event, const struct counter *counter,
                           PAPI_event_info_t *info)
{
    const struct derived *derived = event->derived ? event->derived : presets_rule(event->code);
    info->count = derived ? (unsigned)derived->count : 1;
    for (size_t i = 0; i < info->count; i++) {
        info->code[i] = (unsigned)(derived ? derived->bases[i] : event)->code;
        text_copy(info->name[i], sizeof info->name[i],
                  derived ? derived->bases[i]->name : counter->name);
    }
    if (derived)
        text_copy(info->derived, sizeof info->derived, derived->kind);
    if (derived && !derived_is_alias(derived))
        formula_print(&derived->formula, info->postfix, sizeof info->postfix);
}

/* A generic event that software counts has its preset as its one term. */
static void describe_equivalent(const struct event *native, PAPI_event_info_t *info)
{
    const struct event *preset =
        presets_by_code(sources_equivalent_preset(&natives_of(native)->counter));
    if (!preset)
        return;
    info->count = 1;
    info->code[0] = (unsigned)preset->code;
    text_copy(info->name[0], sizeof info->name[0], preset->name);
}

static const char *source_name(const struct event *event, const struct counter *counter)
{
    if (!counter->sum || IS_NATIVE(event->code) || !counter->sum->parts->name)
        return counter->name;
    return counter->sum->count == 1 ? counter->sum->parts->name : "a sum of the PMU's events";
}

static const char *const natures[][2] = {
    [SCOPE_TARGET] = {"", ""},
    [SCOPE_PROCESS] = {"; a running total of the whole process", "; a level of the whole process"},
    [SCOPE_NODE] = {"; a running total that processes share", "; a level that processes share"},
};

static void describe_counting(const struct event *event, const struct definition *definition,
                              PAPI_event_info_t *info)
{
    const struct counter *counter = definition->counters;
    bool has_nature = !definition->formula && counter->provenance != PAPILLON_REPORTED;
    bool warns =
        sources_traits(counter)->is_perturbed && definition->provenance != PAPILLON_HARDWARE;
    snprintf(info->note, sizeof info->note, "%s: %s%s%s%s%s%s",
             catalogue_origin_text((papillon_origin_t){definition->provenance, 0}),
             definition->formula ? "a formula of other events" : source_name(event, counter),
             has_nature ? natures[sources_scope(counter)][counter->is_level] : "",
             definition->is_filtered ? "; this guest's host filters its hardware events, so a set "
                                       "that has it is counted wholly in software"
                                     : "",
             warns ? "; perturbed while the engine runs on the thread" : "",
             event->note ? "; " : "", event->note ? event->note : "");
    if (!definition->formula || definition_is_ratio(definition)) {
        text_copy(info->units, sizeof info->units, counter->unit);
        info->data_type = counter->is_double ? PAPI_DATATYPE_FP64 : PAPI_DATATYPE_INT64;
    }
    bool is_level = definition_is_level(definition), is_nodes = true;
    for (size_t i = 0; i < definition->count; i++)
        is_nodes &= sources_scope(&definition->counters[i]) == SCOPE_NODE;
    info->value_type = is_level ? PAPI_VALUETYPE_ABSOLUTE : PAPI_VALUETYPE_RUNNING_SUM;
    info->timescope = is_level ? PAPI_TIMESCOPE_POINT : PAPI_TIMESCOPE_SINCE_START;
    info->location = is_nodes ? PAPI_LOCATION_UNCORE : PAPI_LOCATION_CORE;
    if (!IS_NATIVE(event->code) && !event->derived && !definition->formula && counter->sum)
        describe_sum(counter->sum, info);
    else if (!IS_NATIVE(event->code))
        describe_terms(event, counter, info);
    else if (definition->provenance != PAPILLON_HARDWARE)
        describe_equivalent(event, info);
}

int catalogue_describe(const struct event *event, PAPI_event_info_t *info)
{
    describe_names(event, info);
    struct failure earlier;
    error_save(&earlier);
    struct definition definition;
    int result = events_check(event, false, &definition);
    if (error_may_pass(result))
        return result;
    if (result == PAPI_OK)
        describe_counting(event, &definition, info);
    else
        snprintf(info->note, sizeof info->note, "unavailable: %s", error_reason());
    error_restore(&earlier);
    return PAPI_OK;
}

/* Returns 1 or 0, or an error. `event` may be the NULL of a failed search. */
static int can_count(const struct event *event)
{
    struct definition definition;
    int result = event ? events_check(event, false, &definition) : error_code();
    return error_may_pass(result) ? result : result == PAPI_OK;
}

/* The steps below return 1 and set `*found`, or 0 at the end of the list, or an error. */

static int preset_suits(const struct event *preset, int modifier)
{
    if (modifier == PAPI_PRESET_ENUM_AVAIL || modifier == PAPI_PRESET_ENUM_CPU_AVAIL)
        return can_count(preset);
    if (modifier >= PAPI_PRESET_ENUM_MSC && modifier <= PAPI_PRESET_ENUM_FP)
        return (preset->categories & 1U << modifier) != 0;
    return modifier != PAPI_PRESET_ENUM_FIRST_COMP; /* no component has presets of its own */
}

/* Of presets, and of the events that users define. */
static int step_numbered(int code, int modifier, const struct event **found)
{
    if (modifier > PAPI_PRESET_ENUM_CPU_AVAIL)
        return error_set(PAPI_EINVAL, "%d is not a way to list presets", modifier);
    int kind = code & PAPI_UE_MASK;
    int suits = 0;
    for (unsigned next = modifier == PAPI_ENUM_FIRST ? (unsigned)kind : (unsigned)code + 1;
         suits == 0 && ((int)next & PAPI_UE_MASK) == kind && (*found = events_by_code((int)next));
         next++)
        suits = preset_suits(*found, modifier);
    return suits;
}

static int step_masks(const struct event *event, const struct event **found)
{
    const struct family *family = components[event->component].family;
    const struct native *native = natives_of(event);
    char name[PAPI_HUGE_STR_LEN];
    int suits = 0;
    for (size_t mask = native->next_mask; suits == 0 && family->list_masks &&
                                          family->list_masks(family, native->listed_at, mask, name);
         mask++) {
        *found = natives_by_name(event->component, text_of(name));
        suits = *found && natives_of(*found)->next_mask <= mask ? 0 : can_count(*found);
    }
    return suits;
}

/* An event that needs a unit mask is listed if it can be counted with one. */
static int step_natives(int component, size_t index, const struct event **found)
{
    const struct family *family = components[component].family;
    char name[PAPI_HUGE_STR_LEN];
    int suits = 0;
    for (; suits == 0 && family && family->list(family, index, name); index++) {
        const struct event *with_mask;
        if (!*name)
            continue;
        *found = natives_by_name(component, text_of(name));
        if (*found && natives_of(*found)->listed_at != index)
            continue; /* another name for an event that has its own place */
        suits = *found && (*found)->flaw ? step_masks(*found, &with_mask) : can_count(*found);
    }
    return suits;
}

static int step(int code, int modifier, int component, const struct event **found)
{
    if (modifier < PAPI_ENUM_EVENTS || modifier > PAPI_NTV_ENUM_GROUPS)
        return error_set(PAPI_EINVAL, "%d is not a way to list events", modifier);
    if (code & PAPI_PRESET_MASK)
        return component == COMPONENT_CPU ? step_numbered(code, modifier, found) : 0;
    if (!IS_NATIVE(code))
        return error_set(PAPI_EINVAL, "%#x is neither a preset's code nor a native event's",
                         (unsigned)code);
    if (modifier == PAPI_ENUM_FIRST)
        return step_natives(component, 0, found);
    const struct event *event = events_by_code(code);
    if (!event)
        return error_code();
    if (modifier == PAPI_ENUM_EVENTS)
        return step_natives(event->component, natives_of(event)->listed_at + 1, found);
    return modifier == PAPI_NTV_ENUM_UMASKS ? step_masks(event, found) : 0;
}

int catalogue_step(int *code, int modifier, int component)
{
    struct failure earlier;
    error_save(&earlier);
    const struct event *found = NULL;
    int result = step(*code, modifier, component, &found);
    if (result < 0)
        return result;
    if (result == 0 || !found)
        return error_set(PAPI_ENOEVNT, "there are no more events to list");
    *code = found->code;
    error_restore(&earlier);
    return PAPI_OK;
}

/* Software counters have no limit of their own, but programs size arrays and loops by this number,
 * and an overflow vector has a bit for each. */
enum { SOFTWARE_COUNTERS = 32 };

/* Of a component that has events, and is there. */
static int count_counters(int component)
{
    const struct family *family = components[component].family;
    int count = family->count_counters ? family->count_counters(family) : -1;
    return count < 0 ? SOFTWARE_COUNTERS : count;
}

int catalogue_component_counters(int component)
{
    struct failure earlier;
    error_save(&earlier);
    bool is_absent =
        !components[component].family || components_check_present(component) != PAPI_OK;
    error_restore(&earlier);
    return is_absent ? 0 : count_counters(component);
}

static int count_events(int code, int component)
{
    int count = 0;
    struct definition definition;
    for (int how = PAPI_ENUM_FIRST; catalogue_step(&code, how, component) == PAPI_OK;
         how = PAPI_ENUM_EVENTS)
        count +=
            IS_NATIVE(code) || events_check(events_by_code(code), false, &definition) == PAPI_OK;
    return count;
}

/* A PMU has hundreds, each of which is tried, and programs ask for this again and again. */
static int count_natives(int component)
{
    _Atomic int *known = &component_defaults[component].native_count;
    if (*known)
        return *known;
    int count = count_events(PAPI_NATIVE_MASK, component);
    const struct family *family = components[component].family;
    if (family && family->has_fixed_list && error_last() == PAPI_ENOEVNT)
        *known = count;
    return count;
}

static bool can_count_preset(int code, struct target target)
{
    struct group *groups[SOURCE_COUNT] = {0};
    struct counter counter;
    struct placement placement;
    bool can = sources_find_preset(code, "", false, &counter) == PAPI_OK &&
               sources_add(groups, &counter, &target, 0, &placement) == PAPI_OK;
    sources_close(groups);
    return can;
}

/* A component's domains are those in which its presets count. */
static int further_domains(int component)
{
    struct target kernel = {.domain = PAPI_DOM_KERNEL, .cpu = -1};
    return component == COMPONENT_CPU && can_count_preset(PAPI_TOT_CYC, kernel)
               ? PAPI_DOM_KERNEL | PAPI_DOM_SUPERVISOR
               : 0;
}

void catalogue_describe_component(int component, bool with_events, PAPI_component_info_t *info)
{
    const struct component *own = &components[component];
    *info = (PAPI_component_info_t){
        .CmpIdx = component,
        .default_domain = components_default_domain(component),
        .available_domains = PAPI_DOM_USER,
        .default_granularity = components_default_granularity(component),
        .available_granularities = PAPI_GRN_THR,
        .hardware_intr_sig = sample_signal_number() ? sample_signal_number() : SIGURG,
        .hardware_intr = own->family != NULL,
    };
    struct utsname system;
    text_copy(info->name, sizeof info->name, own->name);
    text_copy(info->short_name, sizeof info->short_name, own->short_name);
    text_copy(info->description, sizeof info->description, own->description);
    text_copy(info->version, sizeof info->version, PAPILLON_VERSION);
    text_copy(info->support_version, sizeof info->support_version, "Papillon " PAPILLON_VERSION);
    text_copy(info->kernel_version, sizeof info->kernel_version,
              uname(&system) == 0 ? system.release : "");

    struct failure earlier;
    error_save(&earlier);
    info->disabled = (with_events ? components_check_present : components_check_enabled)(component);
    if (info->disabled) {
        text_copy(info->disabled_reason, sizeof info->disabled_reason, error_reason());
    } else if (with_events) {
        info->initialized = true;
        info->num_cntrs = own->family ? count_counters(component) : 0;
        info->num_mpx_cntrs = own->family ? MAX_COUNTERS : 0;
        info->num_native_events = count_natives(component);
        info->num_preset_events = count_events(PAPI_PRESET_MASK, component);
        info->available_domains |= further_domains(component);
        if (own->family && own->family->describe)
            own->family->describe(own->family, info);
    }
    error_restore(&earlier);
}
