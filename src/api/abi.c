#include "api/abi.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/lock.h"
#include "events/catalogue.h"
#include "events/components.h"
#include "sets/process.h"

enum { VERSION_7_0 = PAPI_VERSION_NUMBER(7, 0, 0, 0) };

static _Atomic unsigned agreed; /* 0 until a program has said */

int abi_agree(int version)
{
    unsigned wanted = (unsigned)version & 0xffff0000, earlier = 0;
    if (wanted != PAPI_VER_CURRENT && wanted != VERSION_7_0)
        return error_set(
            PAPI_EINVAL,
            "the program was built for PAPI %d.%d, and this library serves 7.0 and 7.2",
            PAPI_VERSION_MAJOR(version), PAPI_VERSION_MINOR(version));
    if (!atomic_compare_exchange_strong(&agreed, &earlier, wanted) && earlier != wanted)
        return error_set(
            PAPI_EINVAL,
            "parts of this program were built for PAPI 7.0 and for 7.2, whose structs differ");
    return PAPI_OK;
}

void abi_forget(void)
{
    agreed = 0;
}

/* 7.2 put one new modifier before those of presets, and two more after them. */
int abi_modifier(int modifier)
{
    if (agreed != VERSION_7_0 || modifier <= PAPI_ENUM_FIRST || modifier > PAPI_NTV_ENUM_GROUPS)
        return modifier;
    return modifier < PAPI_PRESET_ENUM_FP ? modifier + 1 : modifier + 3;
}

/* In 7.0 the struct ends before its qualifiers, and the categories follow the modifiers. */
int abi_describe_event(const struct event *event, PAPI_event_info_t *info)
{
    if (agreed != VERSION_7_0)
        return catalogue_describe(event, info);
    PAPI_event_info_t *whole = malloc(sizeof *whole);
    if (!whole)
        return error_out_of_memory();
    int result = catalogue_describe(event, whole);
    whole->event_type >>= 1;
    memcpy(info, whole, offsetof(PAPI_event_info_t, num_quals));
    free(whole);
    return result;
}

/* 7.0 lacks the two fields about partial disabling, and so has padding before its pointers. */
static void shrink_to_7_0(const PAPI_component_info_t *info, char *old)
{
    size_t kept = offsetof(PAPI_component_info_t, partially_disabled_reason);
    size_t numbers_at = offsetof(PAPI_component_info_t, initialized);
    size_t numbers = offsetof(PAPI_component_info_t, component_type) + sizeof(int) - numbers_at;
    size_t pointers_at = offsetof(PAPI_component_info_t, pmu_names);
    size_t old_pointers_at =
        (kept + numbers + sizeof(char *) - 1) / sizeof(char *) * sizeof(char *);
    memcpy(old, info, kept);
    memcpy(old + kept, (const char *)info + numbers_at, numbers);
    memcpy(old + old_pointers_at, (const char *)info + pointers_at, sizeof *info - pointers_at);
}

const PAPI_component_info_t *abi_component_info(int component)
{
    static PAPI_component_info_t published[COMPONENT_COUNT];
    PAPI_component_info_t now, old = {0};
    catalogue_describe_component(component, process_level() != PAPI_NOT_INITED, &now);
    if (agreed == VERSION_7_0)
        shrink_to_7_0(&now, (char *)&old);
    const char *wanted = (const char *)(agreed == VERSION_7_0 ? &old : &now);
    char *bytes = (char *)&published[component];

    /* Other threads may be reading it, so only what has changed is written. */
    lock_take(LOCK_EVENTS);
    for (size_t i = 0; i < sizeof now; i++)
        if (bytes[i] != wanted[i])
            bytes[i] = wanted[i];
    lock_release(LOCK_EVENTS);
    return &published[component];
}
