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

/* Left to itself, a level is an instant and anything else a difference. */
enum type { TYPE_NATURAL, TYPE_DELTA, TYPE_INSTANT };

/* The plan so far, and a set that shows that its events can be counted together. */
struct draft {
    struct plan *plan;
    struct eventset *set;
};

static int create_empty_set(const struct plan *plan, int *handle)
{
    int result = handles_create(handle);
    if (result != PAPI_OK || !plan->is_multiplexed)
        return result;
    struct eventset *set = handles_find(*handle);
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
    set->target.allows_gaps = !plan->forbids_gaps;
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

static int describe(struct plan *plan, const struct event *event, enum type type,
                    struct column *column)
{
    struct definition definition;
    int result = events_check(event, &definition);
    if (result != PAPI_OK)
        return result;
    column->component = components[event->component].name;
    column->provenance = definition.provenance;
    for (const struct counter *counter = definition.counters;
         counter < definition.counters + definition.count; counter++) {
        if (counter->is_address)
            return error_set(PAPI_ECMP, "it reads as the address of a copy, and not as a number");
        if (sources_scope(counter) > column->scope)
            column->scope = sources_scope(counter);
        plan->forbids_gaps |= definition.formula && sources_traits(counter)->may_have_gaps;
    }
    column->is_instant =
        type == TYPE_INSTANT || (type == TYPE_NATURAL && definition_is_level(&definition));
    if (!definition.formula) {
        column->is_double = definition.counters[0].is_double;
        column->is_pending = definition.counters[0].is_pending;
        text_copy(column->unit, sizeof column->unit, definition.counters[0].unit);
    }
    return PAPI_OK;
}

static int add_column(struct draft *draft, const char *name, enum type type)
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

/* Takes "=instant" or "=delta" off the end; any other "=" belongs to a qualifier. */
static enum type take_type(struct text *item)
{
    const char *equals = memrchr(item->start, '=', item->length);
    if (!equals)
        return TYPE_NATURAL;
    size_t before = (size_t)(equals - item->start);
    struct text type = text_trim((struct text){equals + 1, item->length - before - 1});
    if (!text_is(type, "instant") && !text_is(type, "delta"))
        return TYPE_NATURAL;
    *item = text_trim((struct text){item->start, before});
    return text_is(type, "instant") ? TYPE_INSTANT : TYPE_DELTA;
}

static int add_item(struct draft *draft, struct text item)
{
    enum type type = take_type(&item);
    char *name = strndup(item.start, item.length);
    if (!name)
        return error_out_of_memory();
    int result = add_column(draft, name, type);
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

int plan_make(struct plan *plan)
{
    int handle;
    plan->is_multiplexed = settings_is_on(SETTING_REGION_MULTIPLEX, false);
    int result = create_empty_set(plan, &handle);
    if (result != PAPI_OK)
        return result;
    struct draft draft = {plan, handles_find(handle)};
    result = add_requested(&draft);
    size_t requested = plan->dropped_count;
    if (plan->count == 0)
        for (size_t i = 0; result == PAPI_OK && i < COUNT_OF(defaults); i++)
            result = add_default(&draft, defaults[i]);
    handles_destroy(draft.set);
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
    if (event && events_check(event, &definition) == PAPI_OK) {
        column->is_double = definition.counters[0].is_double;
        column->is_pending = definition.counters[0].is_pending;
    }
    lock_release(LOCK_REGIONS);
}

void plan_clear_flags(struct plan *plan)
{
    plan->clock_flags = 0;
    for (size_t i = 0; i < plan->count; i++)
        plan->columns[i].flags = 0;
}
