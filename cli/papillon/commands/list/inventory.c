#include "papillon/commands/list/inventory.h"

#include <string.h>

#include "common/banner.h"
#include "common/events.h"
#include "papillon/groups/generic_names.h"
#include "papillon/groups/groups.h"
#include "papillon/groups/patterns.h"
#include "papillon/results/measurement.h"
#include "papillon/support/output.h"

struct search {
    const char *word;
    bool with_unavailable;
    json_t *events;
};

static void set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, text ? output_text(text) : json_null());
}

/* Has the provenance, or the reason why there is none. */
static json_t *try_event(const char *name)
{
    int code;
    const char *reason = NULL;
    const json_t *matches = patterns_is_one(name) ? patterns_expand(name, &reason) : NULL;
    const char *first = matches ? json_string_value(json_array_get(matches, 0)) : name;
    const char *provenance =
        first && PAPI_event_name_to_code(first, &code) == PAPI_OK ? event_provenance(code) : NULL;
    json_t *event =
        json_pack("{so sb}", "name", output_text(name), "available", provenance != NULL);
    set_text(event, provenance ? "provenance" : "reason",
             provenance ? provenance
             : reason   ? reason
                        : papillon_last_reason());
    return event;
}

static bool is_available(const json_t *object)
{
    return json_is_true(json_object_get(object, "available"));
}

static bool is_alias(const char *name)
{
    const struct generic_name *usual = generic_names_usual(name);
    return usual && !text_is(generic_names_bare(name), usual->name);
}

static json_t *aliases_of(const char *name)
{
    json_t *aliases = json_array();
    const struct generic_name *usual = generic_names_usual(name);
    for (const struct generic_name *row = usual; row && row->name; row++)
        if (row != usual && strcmp(row->meaning, usual->meaning) == 0)
            json_array_append_new(aliases, json_sprintf("perf::%s", row->name));
    return aliases;
}

static bool any_holds(const json_t *texts, const char *word)
{
    for (size_t i = 0; i < json_array_size(texts); i++)
        if (strcasestr(json_string_value(json_array_get(texts, i)), word))
            return true;
    return false;
}

static const char *kind_of(const PAPI_event_info_t *info)
{
    if (!IS_NATIVE(info->event_code))
        return IS_USER_DEFINED(info->event_code) ? "user" : "preset";
    return generic_names_usual(info->symbol) ? "generic" : "native";
}

/* A note is "provenance: method", and a native event's method starts with its own name. */
static const char *method_of(const PAPI_event_info_t *info)
{
    struct text method = text_of(info->note);
    text_split(&method, ' ');
    struct text rest = method, first = text_split(&rest, ';');
    if (memmem(info->symbol, strlen(info->symbol), first.start, first.length))
        method = text_trim(rest);
    return method.length ? method.start : NULL;
}

static void consider(struct search *search, const PAPI_event_info_t *info)
{
    json_t *aliases = aliases_of(info->symbol);
    const char *component = banner_component(info->component_index)->name;
    bool matches = text_is(text_of(search->word), component) ||
                   strcasestr(info->symbol, search->word) || any_holds(aliases, search->word) ||
                   strcasestr(info->long_descr, search->word);
    json_t *event = matches ? try_event(info->symbol) : NULL;
    if (event && (is_available(event) || search->with_unavailable)) {
        set_text(event, "kind", kind_of(info));
        set_text(event, "component", component);
        set_text(event, "unit", info->units);
        set_text(event, "description", qualifier_description(info));
        set_text(event, "method", is_available(event) ? method_of(info) : NULL);
        json_object_set(event, "aliases", aliases);
        json_array_append(search->events, event);
    }
    json_decref(event);
    json_decref(aliases);
}

static void consider_all(struct search *search, struct walk walk)
{
    while (walk_next(&walk))
        consider(search, &walk.info);
}

/* An event that counts only with a unit mask is shown with each. */
static void consider_natives(struct search *search, int component)
{
    for (struct walk walk = walk_natives(component); walk_next(&walk);) {
        struct walk masks = walk_qualifiers(&walk.info);
        if (is_alias(walk.info.symbol))
            continue;
        if (event_provenance(walk.code) || !walk_next(&masks))
            consider(search, &walk.info);
        else
            consider_all(search, walk_qualifiers(&walk.info));
    }
}

static bool is_listed(const struct search *search, const char *name)
{
    for (size_t i = 0; i < json_array_size(search->events); i++)
        if (strcmp(quantity_text(json_array_get(search->events, i), "name"), name) == 0)
            return true;
    return false;
}

/* The library may leave out of its lists a generic event that it cannot count. */
static void consider_refused_generics(struct search *search)
{
    static PAPI_event_info_t info;
    for (const struct generic_name *row = generic_names; row->name; row++) {
        char name[PAPI_MAX_STR_LEN];
        int code;
        snprintf(name, sizeof name, "perf::%s", row->name);
        if (!is_alias(name) && !is_listed(search, name) &&
            PAPI_event_name_to_code(name, &code) == PAPI_OK && !event_provenance(code) &&
            PAPI_get_event_info(code, &info) == PAPI_OK)
            consider(search, &info);
    }
}

/* The word may be a name that is in no list, as a tracepoint's or a raw code is. */
static void consider_word(struct search *search)
{
    static PAPI_event_info_t info;
    int code;
    if (PAPI_event_name_to_code(search->word, &code) == PAPI_OK &&
        PAPI_get_event_info(code, &info) == PAPI_OK)
        consider(&(struct search){"", true, search->events}, &info);
}

static json_t *describe_group(const struct group *group)
{
    json_t *events = json_array(), *metrics = json_array();
    for (size_t i = 0; i < group->event_count; i++)
        json_array_append_new(events, try_event(group->events[i]));
    for (size_t i = 0; i < group->formula_count; i++) {
        json_t *metric = json_object();
        set_text(metric, "name", group->formulas[i].name);
        set_text(metric, "unit", group->formulas[i].unit);
        set_text(metric, "formula", group->formulas[i].text);
        json_array_append_new(metrics, metric);
    }
    json_t *object = json_object();
    set_text(object, "name", group->name);
    set_text(object, "description", group->description);
    set_text(object, "file", group->path);
    set_text(object, "fault", group->fault);
    json_object_set_new(object, "events", events);
    json_object_set_new(object, "metrics", metrics);
    set_text(object, "explanation", group->explanation);
    return object;
}

static json_t *take_groups(const char *word)
{
    json_t *groups = json_array();
    for (const struct group *group = groups_first(); group; group = group->next)
        if (strcasestr(group->name, word) || strcasestr(group->description, word))
            json_array_append_new(groups, describe_group(group));
    return groups;
}

json_t *inventory_take(const char *word, bool with_unavailable)
{
    struct search search = {word, with_unavailable, json_array()};
    json_t *disabled = json_array();
    consider_all(&search, walk_presets());
    consider_all(&search, walk_user_events());
    for (int component = 0; component < PAPI_num_components(); component++) {
        const PAPI_component_info_t *info = banner_component(component);
        if (!info->disabled)
            consider_natives(&search, component);
        else if (with_unavailable && strcasestr(info->name, word))
            json_array_append_new(disabled, json_pack("{ss so}", "name", info->name, "reason",
                                                      output_text(info->disabled_reason)));
    }
    if (with_unavailable)
        consider_refused_generics(&search);
    if (json_array_size(search.events) == 0)
        consider_word(&search);
    return json_pack("{ss si ss so so so}", "format", "papillon-list", "format_version", 1,
                     "version", papillon_version(), "events", search.events, "groups",
                     take_groups(word), "disabled_components", disabled);
}
