#include "sets/eventset.h"

#include <sched.h>
#include <string.h>

#include "base/lock.h"
#include "events/components.h"
#include "util/array.h"

int eventset_check_stopped(const struct eventset *set)
{
    if (set->state == SET_STOPPED)
        return PAPI_OK;
    return error_set(PAPI_EISRUN, "event set %d is running; stop it first", set->handle);
}

struct member *eventset_find(struct eventset *set, int code)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->members[i].event->code == code)
            return &set->members[i];
    return NULL;
}

void eventset_bind(struct eventset *set, int component)
{
    set->component = component;
    set->granularity = components_default_granularity(component);
    set->target = (struct target){.domain = components_default_domain(component),
                                  .cpu = -1,
                                  .allows_gaps = set->target.allows_gaps};
    if (set->granularity == PAPI_GRN_SYS)
        set->target.cpu = sched_getcpu();
}

static bool is_polled(const struct member *member, const struct term *term)
{
    return member->formula ||
           (member->sampler->is_forced_software && term->counter.wake == WAKE_BY_SIGNAL);
}

enum wake eventset_wake(const struct eventset *set, const struct member *member)
{
    const struct term *term = &set->terms[member->first_term];
    return is_polled(member, term) ? WAKE_BY_TIMER : term->placement.wake;
}

static int join_groups(struct eventset *set, const struct member *member)
{
    if (member->sampler && !target_is_own_thread(&set->target))
        return error_set(PAPI_ECOMBO,
                         "a set that is attached, or that inherits, cannot be sampled");
    for (struct term *term = set->terms + member->first_term;
         term < set->terms + member->first_term + member->term_count; term++) {
        if (member->sampler && sources_traits(&term->counter)->cannot_be_sampled)
            return error_set(PAPI_ECMP, "%s cannot be sampled", term->counter.name);
        int64_t threshold =
            member->sampler && !is_polled(member, term) ? member->sampler->threshold : 0;
        int result =
            sources_add(set->groups, &term->counter, &set->target, threshold, &term->placement);
        if (result != PAPI_OK)
            return result;
        term->position = set->group_sizes[term->placement.source]++;
        set->needs_engine |= sources[term->placement.source]->traits.needs_engine;
        set->needs_native_code |= term->counter.needs_native_code;
    }
    if (set->needs_native_code && set->needs_engine)
        return error_set(PAPI_ECNFLCT, "a breakpoint on an instruction cannot be counted beside "
                                       "events that the engine counts");
    return PAPI_OK;
}

static void close_groups(struct eventset *set)
{
    sources_close(set->groups);
    memset(set->group_sizes, 0, sizeof set->group_sizes);
    set->groups_are_stale = true;
    set->needs_engine = set->needs_native_code = false;
}

static int open_groups(struct eventset *set)
{
    if (!set->groups_are_stale)
        return PAPI_OK;
    close_groups(set);
    for (size_t i = 0; i < set->count; i++) {
        int result = join_groups(set, &set->members[i]);
        if (result != PAPI_OK)
            return result;
    }
    set->groups_are_stale = false;
    return PAPI_OK;
}

int eventset_open_groups(struct eventset *set)
{
    if (!set->groups_are_stale)
        return PAPI_OK;
    lock_take(LOCK_SETS);
    int result = open_groups(set);
    lock_release(LOCK_SETS);
    return result;
}

/* Gives each member the counters that it has with the PMU, or without. Their number is the same. */
static int redefine_members(struct eventset *set, bool avoids_pmu)
{
    for (struct member *member = set->members; member < set->members + set->count; member++) {
        struct definition definition;
        int result = events_define(member->event, avoids_pmu, &definition);
        if (result != PAPI_OK)
            return result;
        if (definition.is_filtered)
            return error_set(PAPI_ECNFLCT, "%s is filtered", member->event->name);
        member->provenance = definition.provenance;
        for (size_t i = 0; i < definition.count; i++)
            set->terms[member->first_term + i].counter = definition.counters[i];
    }
    return PAPI_OK;
}

/* Moves every member off the PMU, or back onto it. Failure leaves them where they were. */
static int move_members(struct eventset *set, bool avoids_pmu)
{
    size_t of_terms = set->term_count * sizeof *set->terms;
    size_t of_members = set->count * sizeof *set->members;
    if (set->count == 0) {
        set->avoids_pmu = avoids_pmu;
        return PAPI_OK;
    }
    char *before = malloc(of_terms + of_members);
    if (!before)
        return error_out_of_memory();
    memcpy(before, set->terms, of_terms);
    memcpy(before + of_terms, set->members, of_members);
    int result = redefine_members(set, avoids_pmu);
    if (result == PAPI_OK) {
        set->groups_are_stale = true;
        result = open_groups(set);
    }
    if (result == PAPI_OK) {
        set->avoids_pmu = avoids_pmu;
    } else {
        memcpy(set->terms, before, of_terms);
        memcpy(set->members, before + of_terms, of_members);
    }
    free(before);
    return result;
}

/* Unless a member is filtered, or the PMU cannot hold them all. */
static void return_to_pmu(struct eventset *set)
{
    struct failure earlier;
    error_save(&earlier);
    move_members(set, false);
    error_restore(&earlier);
}

/* Codes of one kind are consecutive, so few share a bit. */
static unsigned bit_for(int code)
{
    return ((unsigned)code + ((unsigned)code >> 30) * SEEN_CODES / 4) % SEEN_CODES;
}

static bool may_hold(const struct eventset *set, int code)
{
    return set->seen_codes[bit_for(code) / 8] >> bit_for(code) % 8 & 1;
}

static int define_member(struct eventset *set, const struct event *event,
                         struct definition *definition)
{
    if (may_hold(set, event->code) && eventset_find(set, event->code))
        return error_set(PAPI_ECNFLCT, "%s is in event set %d already", event->name, set->handle);
    int result = events_define(event, set->avoids_pmu, definition);
    if (result == PAPI_ECNFLCT && set->avoids_pmu)
        return error_set(result,
                         "%s, and its set is counted in software, since this guest's host "
                         "filters another of the set's events",
                         error_reason());
    if (result == PAPI_OK && set->term_count + definition->count > MAX_COUNTERS)
        return error_set(PAPI_ECOUNT, "an event set holds at most %d counters", MAX_COUNTERS);
    return result;
}

/* Writes the new member and its terms just past the set's own. */
static int draft_member(struct eventset *set, const struct event *event,
                        const struct definition *definition)
{
    for (size_t i = 0; i < definition->count; i++) {
        struct term *terms = array_grow(set->terms, set->term_count + i, sizeof *terms);
        if (!terms)
            return error_out_of_memory();
        set->terms = terms;
        terms[set->term_count + i] = (struct term){.counter = definition->counters[i]};
    }
    struct member *members = array_grow(set->members, set->count, sizeof *members);
    if (!members)
        return error_out_of_memory();
    set->members = members;
    members[set->count] = (struct member){event,
                                          set->term_count,
                                          definition->count,
                                          definition->formula,
                                          definition->hertz,
                                          0,
                                          definition->provenance,
                                          NULL};
    return PAPI_OK;
}

static int append_member(struct eventset *set, const struct event *event,
                         const struct definition *definition)
{
    int result = draft_member(set, event, definition);
    if (result == PAPI_OK)
        result = open_groups(set);
    if (result != PAPI_OK)
        return result;

    const struct member *member = &set->members[set->count];
    int component = set->component;
    if (component == NO_COMPONENT)
        eventset_bind(set, event->component);
    result = join_groups(set, member);
    if (result != PAPI_OK) {
        set->component = component;
        set->groups_are_stale =
            member->term_count > 1 || component == NO_COMPONENT || set->needs_native_code;
        return result;
    }
    set->count++;
    set->seen_codes[bit_for(event->code) / 8] |= 1 << bit_for(event->code) % 8;
    for (size_t i = 0; i < member->term_count; i++)
        sources_announce(&set->terms[set->term_count + i].counter);
    set->term_count += member->term_count;
    return PAPI_OK;
}

/* Hardware and software counts never mix: translation would corrupt the hardware's. */
static int add_member(struct eventset *set, const struct event *event)
{
    struct definition definition;
    int result = eventset_check_stopped(set);
    if (result == PAPI_OK)
        result = define_member(set, event, &definition);
    if (result != PAPI_OK)
        return result;
    if (!definition.is_filtered)
        return append_member(set, event, &definition);
    result = move_members(set, true);
    if (result == PAPI_OK && (result = append_member(set, event, &definition)) != PAPI_OK)
        return_to_pmu(set);
    if (result == PAPI_OK)
        return PAPI_OK;
    return error_set(result,
                     "this guest's host filters %s, so its set must be counted in software, but %s",
                     event->name, error_reason());
}

int eventset_add(struct eventset *set, const struct event *event)
{
    lock_take(LOCK_SETS);
    int result = add_member(set, event);
    lock_release(LOCK_SETS);
    return result;
}

void eventset_free_sampler(struct sampler *sampler)
{
    if (sampler)
        free(sampler->profile);
    free(sampler);
}

int eventset_remove(struct eventset *set, const struct event *event)
{
    int result = eventset_check_stopped(set);
    if (result != PAPI_OK)
        return result;
    struct member *member = eventset_find(set, event->code);
    if (!member)
        return error_set(PAPI_EINVAL, "%s is not in event set %d", event->name, set->handle);
    lock_take(LOCK_SETS);
    eventset_free_sampler(member->sampler);
    size_t removed = member->term_count;
    struct term *terms = set->terms + member->first_term;
    set->term_count -= removed;
    memmove(terms, terms + removed, (set->term_count - member->first_term) * sizeof *terms);
    for (set->count--; member < set->members + set->count; member++) {
        *member = member[1];
        member->first_term -= removed;
    }
    close_groups(set);
    if (set->avoids_pmu)
        return_to_pmu(set);
    lock_release(LOCK_SETS);
    return PAPI_OK;
}

int eventset_clear(struct eventset *set)
{
    int result = eventset_check_stopped(set);
    if (result != PAPI_OK)
        return result;
    lock_take(LOCK_SETS);
    while (set->count)
        eventset_free_sampler(set->members[--set->count].sampler);
    free(set->members);
    free(set->terms);
    close_groups(set);
    *set = (struct eventset){
        .handle = set->handle, .component = NO_COMPONENT, .target = OWN_THREAD, .runs = set->runs};
    lock_release(LOCK_SETS);
    return PAPI_OK;
}

int eventset_state(const struct eventset *set)
{
    int state = set->state == SET_STOPPED ? PAPI_STOPPED : PAPI_RUNNING;
    state |= (set->target.is_multiplexed ? PAPI_MULTIPLEXING : 0) |
             (set->attached_task ? PAPI_ATTACHED : 0) |
             (set->is_cpu_attached ? PAPI_CPU_ATTACHED : 0);
    for (size_t i = 0; i < set->count; i++)
        if (set->members[i].sampler)
            state |= PAPI_OVERFLOWING | (set->members[i].sampler->profile ? PAPI_PROFILING : 0);
    return state;
}
