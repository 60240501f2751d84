/* Registered variables, callbacks and created counters. */
#include "libsde/alarm.h"
#include "libsde/registry.h"

static int check_mode_and_type(int mode, int type)
{
    if (mode & ~(PAPI_SDE_RW | PAPI_SDE_INSTANT))
        return refuse(SDE_EINVAL, "%#x is not a counter's mode", (unsigned)mode);
    if (type < PAPI_SDE_long_long || type > PAPI_SDE_float)
        return refuse(SDE_EINVAL, "%d is not a counter's type", type);
    return SDE_OK;
}

static int define_counter(papi_handle_t library, const char *name, struct definition wanted,
                          void **handle)
{
    int result = check_mode_and_type(wanted.mode, wanted.type);
    return result == SDE_OK ? registry_register(library, name, &wanted, handle) : result;
}

int papi_sde_register_counter(papi_handle_t library, const char *name, int mode, int type,
                              void *variable)
{
    if (!variable)
        return refuse(SDE_EINVAL, "the address of the variable is NULL");
    struct definition wanted = {
        .kind = KIND_VARIABLE, .mode = mode, .type = type, .address = variable};
    return define_counter(library, name, wanted, NULL);
}

int papi_sde_register_counter_cb(papi_handle_t library, const char *name, int mode, int type,
                                 papi_sde_fptr_t callback, void *parameter)
{
    if (!callback)
        return refuse(SDE_EINVAL, "the callback is NULL");
    struct definition wanted = {.kind = KIND_CALLBACK,
                                .mode = mode,
                                .type = type,
                                .callback = callback,
                                .address = parameter};
    return define_counter(library, name, wanted, NULL);
}

int papi_sde_create_counter(papi_handle_t library, const char *name, int mode, void **counter)
{
    if (counter)
        *counter = NULL;
    struct definition wanted = {.kind = KIND_CREATED, .mode = mode, .type = PAPI_SDE_long_long};
    return define_counter(library, name, wanted, counter);
}

int papi_sde_inc_counter(void *counter, long long increment)
{
    struct sde_event *event = counter;
    int result = event_check_handle(counter, KIND_CREATED);
    if (result != SDE_OK || event_is_disabled(event))
        return result;
    long long before = atomic_fetch_add(&event->value, increment);
    if (event->alarms)
        alarms_ring(event, before, increment);
    return SDE_OK;
}

int papi_sde_reset_counter(void *counter)
{
    struct sde_event *event = counter;
    int result = event_check_handle(counter, KIND_CREATED);
    if (result == SDE_OK && !event_is_disabled(event))
        event->value = 0;
    return result;
}
