#include "libsde/event.h"

#include <papi.h>

#include "libsde/guard.h"

const struct failures failures = {
    .not_registered = {PAPI_ENOEVNT, "has not been registered by any library"},
    .unregistered = {PAPI_ECLOST, "was unregistered while it was being counted"},
    .redefined = {PAPI_ECNFLCT, "has become another kind of event since it was added"},
    .cannot_signal = {PAPI_ECNFLCT, "is no longer a created counter, and cannot signal overflow"},
    .read_only = {PAPI_EPERM, "is read-only"},
    .member_left = {PAPI_ECLOST, "has a member that was unregistered while it was being counted"},
    .member_joined = {PAPI_ECLOST, "was joined by an older counter while it was being counted"},
    .empty_group = {PAPI_ENOEVNT, "is, or holds, a minimum or maximum of no members"},
    .tangled_group = {PAPI_ECOUNT, "holds too many groups, or groups that are nested too deeply"},
    .interrupted = {PAPI_ECNFLCT, "cannot be used while the thread is in another call to libsde"},
    .lost_in_fork = {PAPI_ECLOST, "was being changed by another thread when the process forked"},
    .no_memory = {PAPI_ENOMEM, "needs more memory than there is"},
    .no_room = {PAPI_ENOMEM, "cannot be named: there are too many names, or too little memory"},
};

static const char *const kind_names[] = {
    [KIND_VARIABLE] = "a registered variable",  [KIND_CALLBACK] = "a callback counter",
    [KIND_CREATED] = "a created counter",       [KIND_GROUP] = "a group",
    [KIND_RECORD_COUNT] = "a recorder's count", [KIND_RECORDER] = "a recorder",
    [KIND_QUARTILE] = "a recorder's quartile",  [KIND_COUNTING_SET] = "a counting set",
};

const char *kind_name(enum kind kind)
{
    return kind_names[kind];
}

struct definition *event_enter(struct sde_event *event)
{
    /* Those who would find nothing must not keep registry_release waiting. */
    if (!event->definition)
        return NULL;
    guard.entered++;
    event->readers++;
    struct definition *definition = event->definition;
    if (!definition)
        event_leave(event);
    return definition;
}

void event_leave(struct sde_event *event)
{
    event->readers--;
    guard.entered--;
}

int event_refuse_handle(const void *handle, enum kind kind)
{
    const struct sde_event *event = handle;
    if (!event || event->magic != EVENT_MAGIC)
        return refuse(SDE_EINVAL, "the handle is not that of %s", kind_names[kind]);
    if (event->kind == KIND_NONE)
        return refuse(SDE_EINVAL, "%s has been unregistered", event_name(event));
    return refuse(SDE_EINVAL, "%s is not %s", event_name(event), kind_names[kind]);
}
