#include "papillon/groups/event_names.h"

#include <string.h>

#include "common/events.h"
#include "papillon/support/containers.h"

const struct generic_name generic_names[] = {
#define SOFTWARE(name, config, description)                {name, #config},
#define HARDWARE(name, config, description)                {name, #config},
#define CACHE(name, cache, operation, result, description) {name, name},
#define RARE                                               SOFTWARE
#define TIME                                               SOFTWARE
#include "generic_events.def"
    {0}};

const char *event_names_own_part(const char *name)
{
    const char *colons = strstr(name, "::");
    return colons ? colons + strspn(colons, ":") : name;
}

struct text generic_names_bare(const char *name)
{
    struct text bare = text_trim(text_of(name));
    text_skip_prefix(&bare, "perf_event:::");
    text_skip_prefix(&bare, "perf::");
    return bare;
}

const struct generic_name *generic_names_usual(const char *name)
{
    struct text bare = generic_names_bare(name);
    const struct generic_name *row = generic_names, *usual = generic_names;
    while (row->name && !text_is(bare, row->name))
        row++;
    if (!row->name)
        return NULL;
    while (strcmp(usual->meaning, row->meaning) != 0)
        usual++;
    return usual;
}

static void collect(struct strings *names, const char *pattern, struct walk walk)
{
    while (walk_next(&walk))
        if (pattern_matches(pattern, walk.info.symbol) && event_provenance(walk.code))
            strings_add(names, walk.info.symbol);
}

/* Negative if the pattern names none. */
static int component_of(const char *pattern)
{
    const char *end = strstr(pattern, ":::");
    char *name = tool_print("%.*s", end ? (int)(end - pattern) : 0, pattern);
    int component = PAPI_get_component_index(name);
    free(name);
    return component;
}

static struct strings find_matches(const char *pattern, int only)
{
    struct strings names = {0};
    if (only < 0) {
        collect(&names, pattern, walk_presets());
        collect(&names, pattern, walk_user_events());
    }
    for (int component = 0; component < PAPI_num_components(); component++)
        if (only < 0 || component == only)
            collect(&names, pattern, walk_natives(component));
    return names;
}

struct expansion {
    const char *pattern;
    struct strings names, gaps;
};

/* For one sensor of several GPUs. A list would ask the driver about all the other sensors, and
 * leave out a GPU that cannot be read. */
static void ask_each_gpu(struct expansion *expansion, const char *sensor)
{
    char name[PAPI_HUGE_STR_LEN];
    for (int device = 0, code;; device++) {
        snprintf(name, sizeof name, "nvml:::device_%d%s", device, sensor);
        if (PAPI_event_name_to_code(name, &code) != PAPI_OK)
            return;
        tool_need(PAPI_event_code_to_name(code, name), "name an event");
        if (pattern_matches(expansion->pattern, name))
            strings_add(event_provenance(code) ? &expansion->names : &expansion->gaps, name);
    }
}

static const struct expansion *expand(const char *pattern)
{
    static MAP_OF(struct expansion) known;
    size_t earlier = known.count, number = MAP_NUMBER(known, pattern, intern(pattern));
    int only = component_of(pattern);
    const char *last = strrchr(pattern, ':');
    if (number == earlier && only == PAPI_get_component_index("nvml") && !pattern_is_one(last))
        ask_each_gpu(&known.items[number], last);
    else if (number == earlier)
        known.items[number].names = find_matches(pattern, only);
    return &known.items[number];
}

struct strings patterns_gaps(const char *pattern)
{
    return expand(pattern)->gaps;
}

struct strings patterns_expand(const char *pattern, const char **reason)
{
    struct strings names = expand(pattern)->names;
    int only = names.count ? -1 : component_of(pattern);
    const PAPI_component_info_t *info = only < 0 ? NULL : PAPI_get_component_info(only);
    *reason = info && info->disabled ? info->disabled_reason
                                     : "it matches no event that can be counted here";
    return names;
}
