#include "common/events.h"

#include <string.h>

#include "common/tool.h"

static struct walk walk_from(int code, int component)
{
    return (struct walk){.code = code,
                         .component = component,
                         .modifier = PAPI_ENUM_FIRST,
                         .later_modifier = PAPI_ENUM_EVENTS};
}

struct walk walk_presets(void)
{
    return walk_from(PAPI_PRESET_MASK, -1);
}

struct walk walk_user_events(void)
{
    return walk_from(PAPI_UE_MASK, -1);
}

struct walk walk_natives(int component)
{
    return walk_from(PAPI_NATIVE_MASK, component);
}

struct walk walk_qualifiers(const PAPI_event_info_t *native)
{
    struct walk walk = walk_from((int)native->event_code, native->component_index);
    walk.modifier = walk.later_modifier = PAPI_NTV_ENUM_UMASKS;
    return walk;
}

static bool succeeded(int result, const char *action)
{
    if (result == PAPI_ENOMEM || result == PAPI_ESYS)
        tool_fail_call(action);
    return result == PAPI_OK;
}

bool walk_next(struct walk *walk)
{
    int result = walk->component < 0
                     ? PAPI_enum_event(&walk->code, walk->modifier)
                     : PAPI_enum_cmp_event(&walk->code, walk->modifier, walk->component);
    if (!succeeded(result, "list the events"))
        return false;
    walk->modifier = walk->later_modifier;
    event_describe(walk->code, &walk->info);
    return true;
}

int event_named(const char *name)
{
    int code;
    tool_need(PAPI_event_name_to_code(name, &code), "find the event");
    return code;
}

void event_describe(int code, PAPI_event_info_t *info)
{
    tool_need(PAPI_get_event_info(code, info), "describe an event");
}

bool event_is_derived(const PAPI_event_info_t *info)
{
    return info->derived[0] && strcmp(info->derived, "NOT_DERIVED") != 0;
}

const char *event_provenance(int code)
{
    papillon_origin_t origin;
    if (!succeeded(papillon_event_origin(code, &origin), "try an event"))
        return NULL;
    return papillon_origin_text((papillon_origin_t){origin.provenance, 0});
}

static bool is_in_software(int code)
{
    papillon_origin_t origin;
    return papillon_event_origin(code, &origin) == PAPI_OK &&
           origin.provenance >= PAPILLON_COUNTED && origin.provenance <= PAPILLON_ESTIMATED;
}

bool events_use_pmu(void)
{
    int code;
    papillon_origin_t origin;
    return PAPI_event_name_to_code("perf::INSTRUCTIONS", &code) == PAPI_OK &&
           papillon_event_origin(code, &origin) == PAPI_OK &&
           origin.provenance == PAPILLON_HARDWARE;
}

bool event_is_filtered(int code)
{
    return is_in_software(code) && events_use_pmu();
}

/* The library reads its settings as it starts. A measured program must find them as they were. */
static struct {
    const char *variable, *value;
    char *typed;
} overrides[] = {{.variable = "PAPILLON_SOURCE"}, {.variable = "PAPILLON_CACHES"}};

static void restart_library(void)
{
    PAPI_shutdown();
    for (size_t i = 0; i < LENGTH(overrides); i++) {
        const char *typed = getenv(overrides[i].variable);
        overrides[i].typed = typed ? tool_print("%s", typed) : NULL;
        if (overrides[i].value)
            setenv(overrides[i].variable, overrides[i].value, true);
    }
    tool_need(PAPI_library_init(PAPI_VER_CURRENT), "initialise the library");
    for (size_t i = 0; i < LENGTH(overrides); i++) {
        if (overrides[i].typed)
            setenv(overrides[i].variable, overrides[i].typed, true);
        else
            unsetenv(overrides[i].variable);
        free(overrides[i].typed);
    }
}

void events_avoid_pmu(void)
{
    overrides[0].value = "software";
    restart_library();
}

const char *events_avoid_pmu_for(const char *const *names, size_t count)
{
    const char *source = getenv("PAPILLON_SOURCE");
    if (count == 0 || (source && strcasestr(source, "hardware")) || !events_use_pmu())
        return NULL;
    events_avoid_pmu();
    int code;
    for (size_t i = 0; i < count; i++)
        if (PAPI_event_name_to_code(names[i], &code) == PAPI_OK && is_in_software(code))
            return names[i];
    overrides[0].value = NULL;
    restart_library();
    return NULL;
}

void events_use_caches(const char *text)
{
    overrides[1].value = text;
    restart_library();
}

const char *qualifier_name(const PAPI_event_info_t *info)
{
    const char *colon = strrchr(info->symbol, ':');
    return colon ? colon : info->symbol;
}

const char *qualifier_description(const PAPI_event_info_t *info)
{
    static const char mark[] = "masks:";
    const char *found = strstr(info->long_descr, mark);
    return found ? found + strlen(mark) : info->long_descr;
}

void event_print_heading(bool with_availability)
{
    printf("    Name        Code    %sDeriv Description (Note)\n",
           with_availability ? "Avail " : "");
}

/* The reason why an event is unavailable stays out of the row, where it could match a script's
 * search for another event's name. */
void event_print_row(const PAPI_event_info_t *info, bool with_availability)
{
    const char *provenance = event_provenance((int)info->event_code);
    printf("%-12s %#x  ", info->symbol, info->event_code);
    if (with_availability)
        printf("%-6s", provenance ? "Yes" : "No");
    printf("%-5s%s", event_is_derived(info) ? "Yes" : "No", info->long_descr);
    if (provenance)
        printf(" (%s)", provenance);
    putchar('\n');
}

int set_of(char *const *names)
{
    int set = PAPI_NULL;
    tool_need(PAPI_create_eventset(&set), "create an event set");
    for (; names && *names; names++)
        if (PAPI_add_named_event(set, *names) != PAPI_OK)
            tool_fail("cannot add %s: %s", *names, papillon_last_reason());
    return set;
}

void set_discard(int set)
{
    tool_need(PAPI_cleanup_eventset(set), "empty an event set");
    tool_need(PAPI_destroy_eventset(&set), "destroy an event set");
}

void set_stop_and_discard(int *set)
{
    if (*set == PAPI_NULL)
        return;
    PAPI_stop(*set, NULL);
    set_discard(*set);
    *set = PAPI_NULL;
}

bool set_try_add(int set, int code)
{
    return succeeded(PAPI_add_event(set, code), "try an event");
}

bool set_has_room(int set, int code)
{
    if (!set_try_add(set, code))
        return false;
    /* Emptying also frees the set from the component of its first event. */
    tool_need(PAPI_num_events(set) == 1 ? PAPI_cleanup_eventset(set) : PAPI_remove_event(set, code),
              "remove an event");
    return true;
}

bool set_has_room_for_some_form(int set, const PAPI_event_info_t *info)
{
    int code = (int)info->event_code;
    bool fits = set_has_room(set, code);
    if (!fits && IS_NATIVE(code) && !event_provenance(code))
        for (struct walk walk = walk_qualifiers(info); !fits && walk_next(&walk);)
            fits = set_has_room(set, walk.code);
    return fits;
}

const char *set_origin(int set, int position)
{
    papillon_origin_t origin;
    tool_need(papillon_value_origin(set, position, &origin), "find where a value came from");
    return papillon_origin_text(origin);
}

bool event_counts(int code)
{
    int set = set_of(NULL);
    bool counts = set_try_add(set, code) && succeeded(PAPI_start(set), "start an event") &&
                  succeeded(PAPI_stop(set, NULL), "stop an event");
    set_discard(set);
    return counts;
}
