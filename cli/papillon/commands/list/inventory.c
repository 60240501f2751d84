#include "papillon/commands/list/inventory.h"

#include <string.h>

#include "common/banner.h"
#include "common/events.h"
#include "papillon/groups/event_names.h"
#include "papillon/groups/groups.h"
#include "papillon/results/fields.h"
#include "papillon/support/containers.h"

enum { LIST_VERSION = 1 };

struct search {
    struct inventory_query query;
    struct inventory *inventory;
};

/* A pattern is as its first match. */
static struct availability try_event(const char *name)
{
    int code;
    const char *reason = NULL, *first = name;
    if (pattern_is_one(name)) {
        struct strings matches = patterns_expand(name, &reason);
        first = matches.count ? matches.items[0] : NULL;
    }
    const char *provenance =
        first && PAPI_event_name_to_code(first, &code) == PAPI_OK ? event_provenance(code) : NULL;
    return (struct availability){intern(name), intern(provenance),
                                 provenance ? NULL
                                            : intern(reason ? reason : papillon_last_reason())};
}

static bool is_alias(const char *name)
{
    const struct generic_name *usual = generic_names_usual(name);
    return usual && !text_is(generic_names_bare(name), usual->name);
}

static struct strings aliases_of(const char *name)
{
    struct strings aliases = {0};
    const struct generic_name *usual = generic_names_usual(name);
    for (const struct generic_name *row = usual; row && row->name; row++)
        if (row != usual && strcmp(row->meaning, usual->meaning) == 0)
            strings_add(&aliases, intern_print("perf::%s", row->name));
    return aliases;
}

static bool any_holds(struct strings texts, const char *word)
{
    for (size_t i = 0; i < texts.count; i++)
        if (strcasestr(texts.items[i], word))
            return true;
    return false;
}

static enum event_kind kind_of(const PAPI_event_info_t *info)
{
    if (!IS_NATIVE(info->event_code))
        return IS_USER_DEFINED(info->event_code) ? KIND_USER : KIND_PRESET;
    return generic_names_usual(info->symbol) ? KIND_GENERIC : KIND_NATIVE;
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
    struct strings aliases = aliases_of(info->symbol);
    const char *component = banner_component(info->component_index)->name;
    bool matches = text_is(text_of(search->query.word), component) ||
                   strcasestr(info->symbol, search->query.word) ||
                   any_holds(aliases, search->query.word) ||
                   strcasestr(info->long_descr, search->query.word);
    struct availability tried = matches ? try_event(info->symbol) : (struct availability){0};
    if (!matches || (!tried.provenance && !search->query.with_unavailable)) {
        free(aliases.items);
        return;
    }
    *ARRAY_ADD(search->inventory->events, search->inventory->event_count) =
        (struct inventory_event){.availability = tried,
                                 .kind = kind_of(info),
                                 .component = intern(component),
                                 .unit = intern(info->units),
                                 .description = intern(qualifier_description(info)),
                                 .method = tried.provenance ? intern(method_of(info)) : NULL,
                                 .aliases = aliases};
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
    for (size_t i = 0; i < search->inventory->event_count; i++)
        if (strcmp(search->inventory->events[i].availability.name, name) == 0)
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
    if (PAPI_event_name_to_code(search->query.word, &code) == PAPI_OK &&
        PAPI_get_event_info(code, &info) == PAPI_OK)
        consider(&(struct search){{"", .with_unavailable = true}, search->inventory}, &info);
}

static void take_events(struct search *search)
{
    consider_all(search, walk_presets());
    consider_all(search, walk_user_events());
    for (int component = 0; component < PAPI_num_components(); component++)
        if (!banner_component(component)->disabled)
            consider_natives(search, component);
    if (search->query.with_unavailable)
        consider_refused_generics(search);
    if (search->inventory->event_count == 0)
        consider_word(search);
}

static void take_disabled_components(struct inventory *inventory, const char *word)
{
    for (int component = 0; component < PAPI_num_components(); component++) {
        const PAPI_component_info_t *info = banner_component(component);
        if (info->disabled && strcasestr(info->name, word))
            *ARRAY_ADD(inventory->disabled_components, inventory->disabled_count) =
                (struct availability){intern(info->name), NULL, intern(info->disabled_reason)};
    }
}

/* The code of the group's first event that the host filters, or 0. */
static int find_filtered(const struct group *group)
{
    int code;
    for (size_t i = 0; i < group->event_count; i++)
        if (PAPI_event_name_to_code(group->events[i], &code) == PAPI_OK && event_is_filtered(code))
            return code;
    return 0;
}

/* A group's events are counted together, so one that is filtered takes the rest off the PMU. */
static struct availability try_beside(int filtered, const char *name)
{
    int code;
    struct availability alone = try_event(name);
    if (!filtered || PAPI_event_name_to_code(name, &code) != PAPI_OK || code == filtered)
        return alone;
    int set = set_of(NULL);
    if (set_try_add(set, filtered) && set_try_add(set, code))
        alone = (struct availability){alone.name, intern(set_origin(set, 1)), NULL};
    else if (alone.provenance)
        alone = (struct availability){alone.name, NULL, intern(papillon_last_reason())};
    set_discard(set);
    return alone;
}

static void take_groups(struct inventory *inventory, const char *word)
{
    for (const struct group *group = groups_first(); group; group = group->next) {
        if (!strcasestr(group->name, word) && !strcasestr(group->description, word))
            continue;
        struct availability *events = tool_allocate(group->event_count, sizeof *events);
        int filtered = find_filtered(group);
        for (size_t i = 0; i < group->event_count; i++)
            events[i] = try_beside(filtered, group->events[i]);
        *ARRAY_ADD(inventory->groups, inventory->group_count) =
            (struct inventory_group){group, events};
    }
}

struct inventory inventory_take(struct inventory_query query)
{
    struct inventory inventory = {0};
    if (query.with_events)
        take_events(&(struct search){query, &inventory});
    if (query.with_unavailable)
        take_disabled_components(&inventory, query.word);
    take_groups(&inventory, query.word);
    return inventory;
}

void inventory_free(struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->event_count; i++)
        free(inventory->events[i].aliases.items);
    for (size_t i = 0; i < inventory->group_count; i++)
        free(inventory->groups[i].events);
    free(inventory->events);
    free(inventory->groups);
    free(inventory->disabled_components);
}

static void write_availability(struct json_stream *json, const struct availability *event)
{
    json_stream_string(json, "name", event->name);
    json_stream_boolean(json, "available", event->provenance);
    if (event->provenance)
        json_stream_string(json, "provenance", event->provenance);
    else
        json_stream_string(json, "reason", event->reason);
}

static void write_event(struct json_stream *json, const struct inventory_event *event)
{
    static const char *const kinds[] = {[KIND_PRESET] = "preset",
                                        [KIND_USER] = "user",
                                        [KIND_GENERIC] = "generic",
                                        [KIND_NATIVE] = "native"};
    json_stream_open(json, NULL);
    write_availability(json, &event->availability);
    json_stream_string(json, "kind", kinds[event->kind]);
    json_stream_string(json, "component", event->component);
    json_stream_string(json, "unit", event->unit);
    json_stream_string(json, "description", event->description);
    json_stream_string(json, "method", event->method);
    fields_write_strings(json, "aliases", event->aliases);
    json_stream_close(json);
}

static void write_formulas(struct json_stream *json, const struct group *group)
{
    json_stream_open_array(json, "metrics");
    for (size_t i = 0; i < group->formula_count; i++) {
        json_stream_open(json, NULL);
        json_stream_string(json, "name", group->formulas[i].name);
        json_stream_string(json, "unit", group->formulas[i].unit);
        json_stream_string(json, "formula", group->formulas[i].text);
        json_stream_close(json);
    }
    json_stream_close_array(json);
}

static void write_group(struct json_stream *json, const struct inventory_group *listed)
{
    const struct group *group = listed->group;
    json_stream_open(json, NULL);
    json_stream_string(json, "name", group->name);
    json_stream_string(json, "description", group->description);
    json_stream_string(json, "file", group->path);
    json_stream_string(json, "fault", group->fault);
    json_stream_open_array(json, "events");
    for (size_t i = 0; i < group->event_count; i++) {
        json_stream_open(json, NULL);
        write_availability(json, &listed->events[i]);
        json_stream_close(json);
    }
    json_stream_close_array(json);
    write_formulas(json, group);
    json_stream_string(json, "explanation", group->explanation);
    json_stream_close(json);
}

void inventory_write(const struct inventory *inventory, struct json_stream *json)
{
    json_stream_open(json, NULL);
    fields_write_format(json, "papillon-list", LIST_VERSION);
    json_stream_string(json, "version", papillon_version());
    json_stream_open_array(json, "events");
    for (size_t i = 0; i < inventory->event_count; i++)
        write_event(json, &inventory->events[i]);
    json_stream_close_array(json);
    json_stream_open_array(json, "groups");
    for (size_t i = 0; i < inventory->group_count; i++)
        write_group(json, &inventory->groups[i]);
    json_stream_close_array(json);
    json_stream_open_array(json, "disabled_components");
    for (size_t i = 0; i < inventory->disabled_count; i++) {
        json_stream_open(json, NULL);
        json_stream_string(json, "name", inventory->disabled_components[i].name);
        json_stream_string(json, "reason", inventory->disabled_components[i].reason);
        json_stream_close(json);
    }
    json_stream_close_array(json);
    json_stream_close(json);
}
