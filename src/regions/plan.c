#include "regions/plan.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/lock.h"
#include "base/notice.h"
#include "base/settings.h"
#include "events/components.h"
#include "sets/handles.h"
#include "sets/options.h"
#include "util/array.h"
#include "util/pattern.h"

enum { MOST_NAMES = 4096 };

/* Of each row, the first that can be counted. */
static const char *const defaults[][3] = {
    {"perf::TASK-CLOCK"},
    {"PAPI_TOT_INS"},
    {"PAPI_TOT_CYC"},
    {"PAPI_FP_INS", "PAPI_VEC_SP", "PAPI_VEC_DP"},
    {"PAPI_FP_OPS", "PAPI_SP_OPS", "PAPI_DP_OPS"},
};

/* A region has these keys whatever its events. */
static const char *const reserved_keys[] = {"name", "parent_region_id", "cycles", "real_time_nsec"};

const char *const plan_type_words[COLUMN_TYPES] = {
    [COLUMN_DELTA] = "delta", [COLUMN_INSTANT] = "instant", [COLUMN_AVERAGE] = "region-average"};

/* Left to itself, a level is an instant and anything else a difference. */
#define TYPE_NATURAL COLUMN_TYPES

/* The plan so far, and a set that shows that its events can be counted together. */
struct draft {
    struct plan *plan;
    struct eventset *set;
};

static int create_empty_set(const struct plan *plan, int *handle)
{
    int result = handles_create(handle);
    if (result != PAPI_OK)
        return result;
    struct eventset *set = handles_find(*handle);
    set->avoids_pmu = plan->avoids_pmu;
    if (!plan->is_multiplexed)
        return PAPI_OK;
    eventset_bind(set, COMPONENT_CPU);
    result = options_set_multiplex(set);
    if (result != PAPI_OK)
        handles_destroy(set);
    return result;
}

int plan_create_set(const struct plan *plan, int *handle)
{
    int result = create_empty_set(plan, handle);
    if (result != PAPI_OK)
        return result;
    struct eventset *set = handles_find(*handle);
    set->target.allows_gaps = true;
    for (size_t i = 0; result == PAPI_OK && i < plan->count; i++) {
        const struct event *event = events_by_name(plan->columns[i].name);
        result = event ? eventset_add(set, event) : error_code();
    }
    if (result != PAPI_OK)
        handles_destroy(set);
    return result;
}

/* Scripts look for the name that was asked for, so only its letter case is put right. */
static char *key_for(const char *typed, const struct event *event, const char *component)
{
    const char *name = text_is(text_of(typed), event->name) ? event->name : typed;
    for (size_t i = 0; i < COUNT_OF(reserved_keys); i++) {
        char *key;
        if (strcmp(name, reserved_keys[i]) == 0)
            return asprintf(&key, "%s:::%s", component, name) < 0 ? NULL : key;
    }
    return strdup(name);
}

static int describe(struct plan *plan, const struct event *event, enum column_type type,
                    struct column *column)
{
    struct definition definition;
    int result = events_check(event, plan->avoids_pmu, &definition);
    if (result == PAPI_ECNFLCT && plan->avoids_pmu)
        return error_set(result,
                         "%s, and regions are counted in software, since this guest's host "
                         "filters another of their events",
                         error_reason());
    if (result != PAPI_OK)
        return result;
    if (definition_is_ratio(&definition))
        return error_set(PAPI_ECOMBO,
                         "a percentage cannot be added up over a region's calls; count the "
                         "component's _COUNT events, of which `papillon report` makes percentages");
    column->component = components[event->component].name;
    column->provenance = definition.provenance;
    text_copy(column->device, sizeof column->device, definition_device(&definition));
    for (const struct counter *counter = definition.counters;
         counter < definition.counters + definition.count; counter++) {
        if (counter->is_address)
            return error_set(PAPI_ECMP, "it reads as the address of a copy, and not as a number");
        if (sources_scope(counter) > column->scope)
            column->scope = sources_scope(counter);
    }
    column->type = type != TYPE_NATURAL               ? type
                   : definition_is_level(&definition) ? COLUMN_INSTANT
                                                      : COLUMN_DELTA;
    if (column->type == COLUMN_DELTA && definition.formula &&
        !formula_is_linear(definition.formula))
        return error_set(
            PAPI_ECOMBO,
            "its formula is no sum of events, so the difference of two readings is not "
            "its value in a region; count its terms, and make it a metric of a group");
    if (!definition.formula) {
        column->is_double = definition.counters[0].is_double;
        column->is_pending = definition.counters[0].is_pending;
        text_copy(column->unit, sizeof column->unit, definition.counters[0].unit);
    }
    return PAPI_OK;
}

static int add_column(struct draft *draft, const char *name, enum column_type type)
{
    struct plan *plan = draft->plan;
    struct column column = {0};
    const struct event *event = events_by_name(name);
    if (!event)
        return error_code();
    if (eventset_find(draft->set, event->code))
        return error_set(PAPI_ECNFLCT, "PAPI_EVENTS names that event already");
    int result = describe(plan, event, type, &column);
    if (result != PAPI_OK)
        return result;

    struct column *columns = array_grow(plan->columns, plan->count, sizeof *columns);
    if (!columns)
        return error_out_of_memory();
    plan->columns = columns;
    column.name = key_for(name, event, column.component);
    result = column.name ? eventset_add(draft->set, event) : error_out_of_memory();
    plan->times_readings |= result == PAPI_OK && column.scope == SCOPE_NODE;
    if (result == PAPI_OK)
        columns[plan->count++] = column;
    else
        free(column.name);
    return result;
}

/* Notes that the event failed with the last error. A passing shortage is no reason to go without
 * the event for the whole run, so it is passed on. */
static int drop(struct plan *plan, const char *name)
{
    if (error_last() == PAPI_ENOMEM ||
        (error_last() == PAPI_ESYS && (errno == EMFILE || errno == ENFILE)))
        return error_code();
    struct dropped_event *all = array_grow(plan->dropped, plan->dropped_count, sizeof *all);
    if (!all)
        return error_out_of_memory();
    plan->dropped = all;
    struct dropped_event *dropped = &all[plan->dropped_count];
    if (!(dropped->name = strndup(name, EVENT_NAME_LIMIT)))
        return error_out_of_memory();
    text_copy(dropped->reason, sizeof dropped->reason, error_reason());
    plan->dropped_count++;
    return PAPI_OK;
}

/* Takes "=" and a type off the end; any other "=" belongs to a qualifier. */
static enum column_type take_type(struct text *item)
{
    const char *equals = memrchr(item->start, '=', item->length);
    if (!equals)
        return TYPE_NATURAL;
    size_t before = (size_t)(equals - item->start);
    struct text word = text_trim((struct text){equals + 1, item->length - before - 1});
    for (enum column_type type = 0; type < COLUMN_TYPES; type++) {
        if (text_is(word, plan_type_words[type])) {
            *item = text_trim((struct text){item->start, before});
            return type;
        }
    }
    return TYPE_NATURAL;
}

/* A pattern stands for each event of its component that it matches. If it spells out its last
 * part, one that cannot be counted is missed, such as a lost GPU's. */
static int add_matches(struct draft *draft, const char *pattern, enum column_type type)
{
    struct text rest = text_of(pattern);
    int component = components_take_prefix(&rest), result = components_check_present(component);
    const struct component *owner = &components[component];
    if (component == COMPONENT_CPU)
        return error_set(PAPI_ENOEVNT,
                         "a name with * must start with a component, such as nvml:::");
    char own[PAPI_HUGE_STR_LEN], name[PAPI_HUGE_STR_LEN + PAPI_MIN_STR_LEN];
    size_t earlier = draft->plan->count + draft->plan->dropped_count;
    for (size_t i = 0;
         result == PAPI_OK && owner->family && owner->family->list(owner->family, i, own); i++) {
        snprintf(name, sizeof name, "%s%s", owner->prefix, own);
        if (*own && pattern_matches(pattern, name) && add_column(draft, name, type) != PAPI_OK &&
            (error_last() != PAPI_ENOEVNT || !pattern_is_one(strrchr(pattern, ':'))))
            result = drop(draft->plan, name);
    }
    if (result == PAPI_OK && earlier == draft->plan->count + draft->plan->dropped_count)
        return error_set(PAPI_ENOEVNT, "it matches no event that can be counted here");
    return result;
}

static int add_item(struct draft *draft, struct text item)
{
    enum column_type type = take_type(&item);
    char *name = strndup(item.start, item.length);
    if (!name)
        return error_out_of_memory();
    int result = add_column(draft, name, type);
    if (result != PAPI_OK && pattern_is_one(name))
        result = add_matches(draft, name, type);
    if (result != PAPI_OK)
        result = drop(draft->plan, name);
    free(name);
    return result;
}

/* A batch script or an environment file often leaves the quotation marks in. */
static struct text unquote(struct text text)
{
    bool is_quoted = text.length >= 2 && (text.start[0] == '"' || text.start[0] == '\'') &&
                     text.start[text.length - 1] == text.start[0];
    return is_quoted ? (struct text){text.start + 1, text.length - 2} : text;
}

static int add_requested(struct draft *draft)
{
    struct text rest = unquote(settings_trimmed(SETTING_REGION_EVENTS));
    int result = PAPI_OK;
    for (int names = 0; result == PAPI_OK && rest.length;) {
        struct text item = text_trim(text_split_event(&rest));
        if (item.length == 0)
            continue;
        if (++names > MOST_NAMES) {
            error_set(PAPI_ECOUNT, "PAPI_EVENTS may hold at most %d names", MOST_NAMES);
            return drop(draft->plan, "the rest of PAPI_EVENTS");
        }
        result = add_item(draft, item);
    }
    return result;
}

static int add_default(struct draft *draft, const char *const *choices)
{
    struct failure first;
    int first_errno = 0;
    for (size_t i = 0; i < COUNT_OF(*defaults) && choices[i]; i++) {
        if (add_column(draft, choices[i], TYPE_NATURAL) == PAPI_OK)
            return PAPI_OK;
        if (i == 0) {
            error_save(&first);
            first_errno = errno;
        }
    }
    error_restore(&first);
    errno = first_errno;
    return drop(draft->plan, choices[0]);
}

/* The first `requested` of the dropped events were the user's; the rest share one line. */
static void tell_dropped(const struct plan *plan, size_t requested)
{
    char names[128] = "";
    for (size_t i = 0; i < plan->dropped_count; i++) {
        const struct dropped_event *dropped = &plan->dropped[i];
        size_t used = strlen(names);
        if (i < requested)
            notice("regions do not record \"%.200s\": %s", dropped->name, dropped->reason);
        else
            snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", dropped->name);
    }
    if (*names)
        notice("regions record the default events except %s (the report says why); "
               "PAPI_EVENTS chooses others",
               names);
}

static void discard(struct plan *plan)
{
    while (plan->count)
        free(plan->columns[--plan->count].name);
    while (plan->dropped_count)
        free(plan->dropped[--plan->dropped_count].name);
    free(plan->columns);
    free(plan->dropped);
    plan->columns = NULL;
    plan->dropped = NULL;
}

/* The first `*requested` of the events that it drops are the user's. */
static int add_all(struct plan *plan, size_t *requested)
{
    int handle;
    int result = create_empty_set(plan, &handle);
    if (result != PAPI_OK)
        return result;
    struct draft draft = {plan, handles_find(handle)};
    result = add_requested(&draft);
    *requested = plan->dropped_count;
    if (plan->count == 0)
        for (size_t i = 0; result == PAPI_OK && i < COUNT_OF(defaults); i++)
            result = add_default(&draft, defaults[i]);
    plan->avoids_pmu = draft.set->avoids_pmu;
    handles_destroy(draft.set);
    return result;
}

int plan_make(struct plan *plan)
{
    size_t requested = 0;
    plan->is_multiplexed = settings_is_on(SETTING_REGION_MULTIPLEX, false);
    plan->avoids_pmu = false;
    int result = add_all(plan, &requested);
    /* What came before the filtered event was judged on the PMU, which may have had no room. */
    if (result == PAPI_OK && plan->avoids_pmu) {
        discard(plan);
        result = add_all(plan, &requested);
    }
    if (result == PAPI_OK)
        tell_dropped(plan, requested);
    else
        discard(plan);
    return result;
}

void plan_settle(struct column *column)
{
    struct definition definition;
    lock_take(LOCK_REGIONS);
    const struct event *event = column->is_pending ? events_by_name(column->name) : NULL;
    if (event && events_check(event, false, &definition) == PAPI_OK) {
        column->is_double = definition.counters[0].is_double;
        column->is_pending = definition.counters[0].is_pending;
    }
    lock_release(LOCK_REGIONS);
}

struct plan *plan_copy(const struct plan *plan, struct arena *arena)
{
    struct plan *copy = arena_copy(arena, plan, sizeof *plan);
    if (!copy ||
        !(copy->columns = arena_copy(arena, plan->columns, plan->count * sizeof *plan->columns)) ||
        !(copy->dropped =
              arena_copy(arena, plan->dropped, plan->dropped_count * sizeof *plan->dropped)))
        return NULL;
    for (struct column *column = copy->columns; column < copy->columns + copy->count; column++)
        if (!(column->name = arena_copy_text(arena, column->name)) ||
            !(column->component = arena_copy_text(arena, column->component)))
            return NULL;
    for (size_t i = 0; i < copy->dropped_count; i++)
        if (!(copy->dropped[i].name = arena_copy_text(arena, copy->dropped[i].name)))
            return NULL;
    return copy;
}
