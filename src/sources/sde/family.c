#include "sources/sde/sde.h"

#include <string.h>

#include "base/error.h"
#include "sources/sde/loader.h"

enum { QUOTED_LENGTH = 100 };

static int check_name(struct text name)
{
    int quoted = name.length < QUOTED_LENGTH ? (int)name.length : QUOTED_LENGTH;
    if (name.length > SDE_MAX_NAME)
        return error_set(PAPI_ENOEVNT, "\"%.*s...\" is longer than %d bytes", quoted, name.start,
                         SDE_MAX_NAME);
    if (name.length < strlen("L::e") || !memmem(name.start + 1, name.length - 2, "::", 2))
        return error_set(PAPI_ENOEVNT, "\"%.*s\" does not have the form Library::event", quoted,
                         name.start);
    return PAPI_OK;
}

/* The source is told only of thresholds that it is to signal. It must hear of those that make no
 * sense as well, in order to refuse them. */
static enum wake choose_wake(const struct sde_facts *facts)
{
    return facts->can_signal || facts->shape == SDE_COPY ? WAKE_BY_SIGNAL : WAKE_BY_TIMER;
}

static int find(const struct family *self, struct text name, struct native *native)
{
    (void)self;
    int result = check_name(name);
    if (result != PAPI_OK)
        return result;
    const struct sde_bridge *bridge = loader_load();
    if (!bridge)
        return error_code();
    struct sde_event *event;
    const struct sde_failure *failure = bridge->find(name.start, name.length, &event);
    if (failure)
        return error_set(failure->code, "the event %s", failure->reason);

    struct sde_facts facts = bridge->facts(event);
    *native = (struct native){.counter = {.source = SOURCE_SDE,
                                          .provenance = PAPILLON_REPORTED,
                                          .wake = choose_wake(&facts),
                                          .name = facts.name,
                                          .unit = "",
                                          .is_value = facts.shape != SDE_TOTAL,
                                          .is_double = facts.shape == SDE_REAL,
                                          .is_pending = facts.shape == SDE_UNKNOWN,
                                          .is_address = facts.shape == SDE_COPY,
                                          .type = facts.shape,
                                          .config = (uintptr_t)event},
                              .description = facts.description,
                              .listed_at = facts.index};
    return PAPI_OK;
}

static bool list(const struct family *self, size_t index, char name[PAPI_HUGE_STR_LEN])
{
    (void)self;
    const struct sde_bridge *bridge = loader_find();
    struct sde_event *event = bridge ? bridge->event_at(index) : NULL;
    if (!event)
        return false;
    struct sde_facts facts = bridge->facts(event);
    text_copy(name, PAPI_HUGE_STR_LEN,
              facts.shape == SDE_UNKNOWN ? "" : facts.name + strlen(SDE_PREFIX));
    return true;
}

const struct family sde_family = {
    .is_case_sensitive = true, .has_changing_events = true, .find = find, .list = list};
