#include "sets/shortcuts.h"

#include <string.h>

#include "sets/counting.h"
#include "sets/handles.h"
#include "sets/process.h"
#include "sets/rates.h"
#include "sources/own_clock.h"

static const char counters_owner[] = "PAPI_start_counters";

static void discard(struct shortcut *shortcut)
{
    if (shortcut->owner)
        handles_discard(shortcut->handle);
    if (shortcut->own)
        own_clock_close(shortcut->own, false);
    shortcut->own = NULL;
    shortcut->owner = NULL;
}

/* Leaves `*set` NULL if nothing is running. A shutdown ends a shortcut. */
static int find_own(struct shortcut **shortcut, struct eventset **set)
{
    struct thread *thread =
        process_level() || process_initialise() == PAPI_OK ? thread_current() : NULL;
    if (!thread)
        return error_code();
    *shortcut = &thread->shortcut;
    *set = thread->shortcut.owner ? handles_find(thread->shortcut.handle) : NULL;
    if (!*set || (*set)->state != SET_RUNNING) {
        discard(*shortcut);
        *set = NULL;
    }
    return PAPI_OK;
}

static int refuse_second_owner(const struct shortcut *shortcut)
{
    return error_set(PAPI_EINVAL,
                     "this thread is counting already, for another call of %s; stop that first",
                     shortcut->owner);
}

static int begin(struct shortcut *shortcut, const char *owner, const int *codes, int count,
                 int needed)
{
    int result = handles_create(&shortcut->handle);
    if (result != PAPI_OK)
        return result;
    struct eventset *set = handles_find(shortcut->handle);
    shortcut->owner = owner;
    shortcut->first_code = codes[0];
    for (int i = 0; result == PAPI_OK && i < count; i++) {
        const struct event *event = events_by_code(codes[i]);
        bool is_repeat = owner != counters_owner && eventset_find(set, codes[i]);
        int added = !event ? error_code() : is_repeat ? PAPI_OK : eventset_add(set, event);
        if (i < needed)
            result = added;
    }
    if (result == PAPI_OK && owner != counters_owner && set->needs_engine)
        shortcut->own = own_clock_open(0);
    if (result == PAPI_OK)
        result = counting_start(set);
    if (result != PAPI_OK)
        discard(shortcut);
    return result;
}

static int read_counts(struct eventset *set, const int *codes, int count,
                       struct shortcut_reading *reading)
{
    long long values[SHORTCUT_RATE_EVENTS];
    int result = counting_read(set, values);
    for (int i = 0; result == PAPI_OK && i < count; i++) {
        const struct member *member = eventset_find(set, codes[i]);
        reading->counts[i] = member ? values[member - set->members] : 0;
    }
    return result;
}

int shortcuts_rate(const char *owner, const int *codes, int count, int needed,
                   struct shortcut_rate *rate)
{
    struct shortcut *shortcut;
    struct eventset *set;
    int result = find_own(&shortcut, &set);
    if (result != PAPI_OK)
        return result;
    if (set && (strcmp(shortcut->owner, owner) != 0 || shortcut->first_code != codes[0]))
        return refuse_second_owner(shortcut);

    struct shortcut_reading now = {0};
    result =
        set ? read_counts(set, codes, count, &now) : begin(shortcut, owner, codes, count, needed);
    if (result != PAPI_OK)
        return result;
    rates_read_times(shortcut, &now);
    if (!set)
        shortcut->first = shortcut->latest = now;
    *rate = (struct shortcut_rate){rates_difference(&now, &shortcut->first),
                                   rates_difference(&now, &shortcut->latest)};
    shortcut->latest = now;
    return PAPI_OK;
}

int shortcuts_start(const int *codes, int count)
{
    struct shortcut *shortcut;
    struct eventset *set;
    int result = find_own(&shortcut, &set);
    if (result != PAPI_OK)
        return result;
    return set ? refuse_second_owner(shortcut)
               : begin(shortcut, counters_owner, codes, count, count);
}

static int check_room(const struct eventset *set, int room)
{
    if (room >= (int)set->count)
        return PAPI_OK;
    return error_set(PAPI_EINVAL, "%zu events are being counted, and there is room for %d",
                     set->count, room);
}

int shortcuts_read(long long *values, int room, bool accumulates)
{
    struct shortcut *shortcut;
    struct eventset *set;
    int result = find_own(&shortcut, &set);
    if (result != PAPI_OK)
        return result;
    if (!set || shortcut->owner != counters_owner)
        return error_set(PAPI_EINVAL, "call PAPI_start_counters first");
    if (check_room(set, room) != PAPI_OK)
        return error_code();
    if (!accumulates)
        memset(values, 0, set->count * sizeof *values);
    return counting_accumulate(set, values);
}

int shortcuts_stop(long long *values, int room, int not_running)
{
    struct shortcut *shortcut;
    struct eventset *set;
    int result = find_own(&shortcut, &set);
    if (result != PAPI_OK)
        return result;
    if (!set)
        return error_set(not_running, "this thread has started no counters or rate");
    bool gives_values = values && shortcut->owner == counters_owner;
    if (gives_values && check_room(set, room) != PAPI_OK)
        return error_code();
    result = counting_stop(set, gives_values ? values : NULL);
    discard(shortcut);
    return result;
}
