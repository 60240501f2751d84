/* One software-defined event: what is registered under its name, how a reader holds on to that, and
 * why it may not be readable. Nothing here takes a lock. */
#ifndef LIBSDE_EVENT_H
#define LIBSDE_EVENT_H

#include <sde_lib.h>
#include <stdatomic.h>

#include "sources/sde/bridge.h"

enum { LIBRARY_MAGIC = 0x5de11b01, EVENT_MAGIC = 0x5dee7e01 };

/* Says why, if the user has asked for that, and gives `code`. */
#define refuse(code, ...) (SDE_ERROR(__VA_ARGS__), (code))

/* Orders registrations, removals and starts. Never 0. */
typedef uint64_t moment;

enum kind {
    KIND_NONE,
    KIND_VARIABLE,
    KIND_CALLBACK,
    KIND_CREATED,
    KIND_GROUP,
    KIND_RECORD_COUNT,
    /* The rest read as a copy. */
    KIND_RECORDER,
    KIND_QUARTILE,
    KIND_COUNTING_SET,
};

struct library {
    uint32_t magic;
    _Atomic bool is_open, is_disabled;
    struct library *next;
    char name[];
};

/* Does not change once it is registered. */
struct definition {
    enum kind kind;
    int mode, type;
    int operation; /* a group's; for a quartile, which one, from 0 to 4 */
    void *address; /* the variable, or the callback's parameter */
    papi_sde_fptr_t callback;
    size_t record_size;
    int (*compare)(const void *, const void *);
    struct sde_event *recorder; /* of which it is a statistic */

    /* registry_define fills these in. */
    struct store *store;
    moment registered;
};

struct description {
    struct description *next;
    char text[];
};

struct sde_event {
    uint32_t magic;
    _Atomic enum kind kind; /* the definition's, for those who need no more */
    struct library *_Atomic library;
    _Atomic long long value; /* a created counter's */
    struct alarm *_Atomic alarms;

    struct definition *_Atomic definition; /* see event_enter */
    _Atomic int readers;
    _Atomic moment removed;
    const char *_Atomic description;
    struct description *descriptions; /* every one that it has had: readers may still hold them */
    struct link *_Atomic members, *memberships;
    moment searched;

    size_t index, length;
    struct sde_event *next_in_bucket;
    char name[]; /* with SDE_PREFIX, which `length` leaves out */
};

struct failures {
    struct sde_failure not_registered, unregistered, redefined, cannot_signal, read_only;
    struct sde_failure member_left, member_joined, empty_group, tangled_group;
    struct sde_failure interrupted, lost_in_fork, no_memory, no_room;
};

extern const struct failures failures;

/* Such as "a recorder". */
const char *kind_name(enum kind kind);

static inline bool kind_is_copied(enum kind kind)
{
    return kind >= KIND_RECORDER;
}

static inline const char *event_name(const struct sde_event *event)
{
    return event->name + sizeof SDE_PREFIX - 1;
}

/* The definition, which cannot be freed before event_leave; or NULL, and then there is no leaving.
 */
struct definition *event_enter(struct sde_event *event);
void event_leave(struct sde_event *event);

int event_refuse_handle(const void *handle, enum kind kind);

/* Whether `handle` is a registered event of this kind. */
static inline int event_check_handle(const void *handle, enum kind kind)
{
    const struct sde_event *event = handle;
    return event && event->magic == EVENT_MAGIC && event->kind == kind
               ? SDE_OK
               : event_refuse_handle(handle, kind);
}

static inline bool event_is_disabled(const struct sde_event *event)
{
    return event->library->is_disabled;
}

#endif
