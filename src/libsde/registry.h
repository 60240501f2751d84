/* Libraries, the names of their events, and what is registered under each.
 *
 * Libraries, names and links are never freed, so a stale handle is harmless and a reader needs no
 * lock. Each change becomes visible in one store, so a signal handler or a forked child that comes
 * upon half of one finds nothing amiss. */
#ifndef LIBSDE_REGISTRY_H
#define LIBSDE_REGISTRY_H

#include "libsde/event.h"

enum { MAX_EVENTS = 1 << 20 };

struct name {
    size_t length;
    char text[SDE_MAX_NAME + 1];
};

/* ---- These take no lock ---- */

moment registry_now(void);
size_t registry_count(void);
struct sde_event *registry_at(size_t index);
struct sde_event *registry_find(const char *name, size_t length);

/* Checks a library's handle and an event's name, and joins them. */
int registry_name(papi_handle_t handle, const char *name, const char *suffix, struct name *joined);
int registry_check_library(papi_handle_t handle);
/* NULL, having said why, unless it is registered. */
struct sde_event *registry_find_registered(papi_handle_t handle, const char *name);

/* ---- This takes the lock ---- */

/* Defines an event of the library's. Sets `*handle` on success, unless `handle` is NULL. */
int registry_register(papi_handle_t library, const char *name, const struct definition *wanted,
                      void **handle);

/* ---- These need the lock ---- */

int registry_lock(void);
void registry_unlock(void);

struct library *registry_open_library(const char *name);
int registry_intern(const char *name, size_t length, struct sde_event **found);

/* Succeeds, and changes nothing, if the name has an equal definition already. */
int registry_define(struct library *library, const struct name *name,
                    const struct definition *wanted, struct sde_event **event);

/* Takes the definition away, and returns it for registry_release. */
struct definition *registry_withdraw(struct sde_event *event);

/* Without the lock, since a reader's callback may want it: waits for readers, then frees. */
void registry_release(struct sde_event *event, struct definition *definition);

#endif
