/* libsde's side of sources/sde/bridge.h. */
#include <stdlib.h>

#include "libsde/alarm.h"
#include "libsde/counting_set.h"
#include "libsde/reading.h"
#include "libsde/recorder.h"

struct sde_probe {
    struct sde_event *event;
    enum sde_shape shape;
    struct origin origin;
    struct alarm *alarm;      /* NULL if there is no threshold */
    _Atomic enum kind copied; /* what the latest copy was of */
};

static const struct sde_failure *find_event(const char *name, size_t length,
                                            struct sde_event **event)
{
    *event = registry_find(name, length);
    if (*event)
        return NULL;
    if (registry_lock() != SDE_OK)
        return &failures.interrupted;
    int result = registry_intern(name, length, event);
    registry_unlock();
    return result == SDE_OK ? NULL : &failures.no_room;
}

/* The reader adds nothing of its own to a total, so PAPI_write would never reach the variable. */
static bool is_writable(struct sde_event *event)
{
    const struct definition *definition = event_enter(event);
    if (!definition)
        return false;
    bool result = definition->kind == KIND_VARIABLE && (definition->mode & PAPI_SDE_RW);
    event_leave(event);
    return result;
}

static struct sde_facts find_facts(struct sde_event *event)
{
    const char *description = event->description;
    enum sde_shape shape = reading_shape(event);
    return (struct sde_facts){.name = event->name,
                              .description = description ? description : event_name(event),
                              .index = event->index,
                              .shape =
                                  shape == SDE_TOTAL && is_writable(event) ? SDE_INTEGER : shape,
                              .can_signal = event->kind == KIND_CREATED};
}

static const struct sde_failure *probe_open(struct sde_event *event, enum sde_shape shape,
                                            int64_t threshold, struct sde_probe **opened)
{
    struct sde_probe *probe = calloc(1, sizeof *probe);
    if (!probe || (threshold > 0 && !(probe->alarm = alarm_claim(event, threshold)))) {
        free(probe);
        return &failures.no_memory;
    }
    probe->event = event;
    probe->shape = shape;
    *opened = probe;
    return NULL;
}

static void probe_close(struct sde_probe *probe)
{
    if (probe->alarm)
        alarm_release(probe->alarm);
    reading_free_origin(&probe->origin);
    free(probe);
}

static const struct sde_failure *probe_write(struct sde_probe *probe, const long long *value)
{
    const struct sde_failure *failure = value ? reading_write(probe->event, &probe->origin, *value)
                                              : reading_start(probe->event, &probe->origin);
    if (probe->alarm)
        alarm_set_origin(probe->alarm, probe->origin.baseline.integer);
    return failure;
}

static const struct sde_failure *probe_start(struct sde_probe *probe, int signal)
{
    enum kind kind = probe->event->kind;
    if (probe->alarm && kind != KIND_CREATED && kind != KIND_NONE)
        return &failures.cannot_signal;
    const struct sde_failure *failure = probe_write(probe, NULL);
    if (!failure && probe->alarm)
        alarm_arm(probe->alarm, signal);
    return failure;
}

static void probe_stop(struct sde_probe *probe)
{
    if (probe->alarm)
        alarm_disarm(probe->alarm);
}

/* Whether a reader that expects one shape gets a true number from an event of another. */
static bool can_serve(enum sde_shape expected, enum sde_shape actual)
{
    bool is_whole = actual == SDE_TOTAL || actual == SDE_INTEGER;
    return expected == actual || expected == SDE_UNKNOWN ||
           (is_whole && (expected == SDE_INTEGER || expected == SDE_REAL));
}

static const struct sde_failure *take_number(struct sde_probe *probe, struct number *number)
{
    struct reading reading;
    const struct sde_failure *failure = reading_take(probe->event, &probe->origin, &reading);
    *number = reading.number;
    return failure || can_serve(probe->shape, reading.shape) ? failure : &failures.redefined;
}

static const struct sde_failure *probe_read(struct sde_probe *probe, long long *value)
{
    struct number number;
    const struct sde_failure *failure = take_number(probe, &number);
    *value = (probe->shape == SDE_REAL ? number_as_real(number) : number).integer;
    return failure;
}

static const struct sde_failure *probe_peek(struct sde_probe *probe, long long *value)
{
    struct number number;
    const struct sde_failure *failure = take_number(probe, &number);
    *value = number_as_whole(number);
    return failure;
}

static const struct sde_failure *copy_defined(struct sde_event *event,
                                              const struct definition *definition, void **copy)
{
    if (definition->kind == KIND_RECORDER)
        return recorder_copy(event, copy);
    if (definition->kind == KIND_QUARTILE)
        return recorder_copy_quartile(definition->recorder, definition->operation, copy);
    return counting_set_copy(event, copy);
}

static const struct sde_failure *probe_copy(struct sde_probe *probe, long long *value)
{
    if (probe->shape != SDE_COPY && probe->shape != SDE_UNKNOWN)
        return NULL;
    const struct definition *definition = event_enter(probe->event);
    if (!definition)
        return &failures.unregistered;
    const struct sde_failure *failure = NULL;
    probe->copied = definition->kind;
    if (kind_is_copied(definition->kind)) {
        void *copy;
        failure = copy_defined(probe->event, definition, &copy);
        *value = (long long)(uintptr_t)copy;
    }
    event_leave(probe->event);
    return failure;
}

static void probe_discard(struct sde_probe *probe, long long value)
{
    if (probe->copied == KIND_COUNTING_SET)
        counting_set_free_copy((void *)(uintptr_t)value);
    else if (kind_is_copied(probe->copied))
        free((void *)(uintptr_t)value);
}

__attribute__((visibility("default"))) const struct sde_bridge papillon_sde_bridge_1 = {
    .find = find_event,
    .event_at = registry_at,
    .facts = find_facts,
    .open = probe_open,
    .close = probe_close,
    .start = probe_start,
    .stop = probe_stop,
    .read = probe_read,
    .peek = probe_peek,
    .write = probe_write,
    .copy = probe_copy,
    .discard = probe_discard,
};
