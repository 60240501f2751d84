/* The entry points that do not depend on an event's kind: opening and closing a library, and
 * finding, describing and unregistering its events. */
#include <stdlib.h>
#include <string.h>

#include "libsde/groups.h"
#include "libsde/guard.h"
#include "libsde/recorder.h"

enum { MAX_DESCRIPTION = 1 << 16 };

papi_handle_t papi_sde_init(const char *library_name)
{
    if (!library_name || !*library_name)
        return refuse(NULL, "the library has no name");
    if (strnlen(library_name, SDE_MAX_NAME) + strlen("::x") > SDE_MAX_NAME)
        return refuse(NULL, "%.40s... leaves no room in %d bytes for an event's name", library_name,
                      SDE_MAX_NAME);
    if (registry_lock() != SDE_OK)
        return NULL;
    struct library *library = registry_open_library(library_name);
    registry_unlock();
    return library;
}

static int set_disabled(papi_handle_t library, bool is_disabled)
{
    int result = registry_check_library(library);
    if (result == SDE_OK)
        ((struct library *)library)->is_disabled = is_disabled;
    return result;
}

int papi_sde_disable(papi_handle_t library)
{
    return set_disabled(library, true);
}

int papi_sde_enable(papi_handle_t library)
{
    return set_disabled(library, false);
}

void *papi_sde_get_counter_handle(papi_handle_t library, const char *name)
{
    return registry_find_registered(library, name);
}

static int describe(struct sde_event *event, const char *text, size_t size)
{
    struct description *description = event->descriptions;
    while (description && strcmp(description->text, text) != 0)
        description = description->next;
    if (!description) {
        description = malloc(sizeof *description + size);
        if (!description)
            return refuse(SDE_ENOMEM, "out of memory");
        description->next = event->descriptions;
        memcpy(description->text, text, size);
        event->descriptions = description;
    }
    event->description = description->text;
    return SDE_OK;
}

int papi_sde_describe_counter(papi_handle_t library, const char *name, const char *description)
{
    if (!description)
        return refuse(SDE_EINVAL, "the description is NULL");
    size_t length = strnlen(description, MAX_DESCRIPTION + 1);
    if (length > MAX_DESCRIPTION)
        return refuse(SDE_EINVAL, "the description is longer than %d bytes", MAX_DESCRIPTION);
    int result = registry_lock();
    if (result != SDE_OK)
        return result;
    struct sde_event *event = registry_find_registered(library, name);
    result = event ? describe(event, description, length + 1) : SDE_EINVAL;
    registry_unlock();
    return result;
}

/* Removal waits for readers, so a reader cannot ask for it. */
static int check_can_remove(void)
{
    if (guard.entered || guard.has_lock)
        return refuse(SDE_EMISC, "an event cannot be unregistered from inside a call to libsde");
    return SDE_OK;
}

/* A recorder's statistics go with it. */
static void remove_event(struct sde_event *event)
{
    struct sde_event *events[1 + RECORDER_STATISTICS] = {event};
    struct definition *definitions[1 + RECORDER_STATISTICS];
    size_t count = 0;
    if (registry_lock() != SDE_OK)
        return;
    if (event->definition)
        count = 1 + recorder_find_statistics(event, events + 1);
    for (size_t i = 0; i < count; i++) {
        groups_detach(events[i]);
        definitions[i] = registry_withdraw(events[i]);
    }
    registry_unlock();
    for (size_t i = 0; i < count; i++)
        registry_release(events[i], definitions[i]);
}

int papi_sde_unregister_counter(papi_handle_t library, const char *name)
{
    struct sde_event *event = registry_find_registered(library, name);
    int result = event ? check_can_remove() : SDE_EINVAL;
    if (result == SDE_OK)
        remove_event(event);
    return result;
}

int papi_sde_shutdown(papi_handle_t library)
{
    int result = registry_check_library(library);
    if (result == SDE_OK)
        result = check_can_remove();
    if (result != SDE_OK)
        return result;
    ((struct library *)library)->is_open = false;
    for (size_t i = 0; i < registry_count(); i++)
        if (registry_at(i)->library == library)
            remove_event(registry_at(i));
    return SDE_OK;
}
