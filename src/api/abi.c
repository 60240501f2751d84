#include "api/abi.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/lock.h"
#include "events/catalogue.h"
#include "events/components.h"
#include "machine/modules.h"
#include "sets/process.h"

/* Versions of one dialect can share a process. */
enum dialect { PAPI_5, PAPI_6, PAPI_7_0, PAPI_7_2 };

static const struct version {
    int major, minor;
    enum dialect dialect;
} versions[] = {{7, 2, PAPI_7_2}, {7, 3, PAPI_7_2}, {7, 0, PAPI_7_0}, {7, 1, PAPI_7_0},
                {6, 0, PAPI_6},   {5, 7, PAPI_5},   {5, 6, PAPI_5}};

static const struct version *_Atomic agreed; /* NULL until a program has said */

/* Any minor version will do if that is negative. */
static const struct version *find_version(long major, long minor)
{
    for (const struct version *version = versions; version < versions + COUNT_OF(versions);
         version++)
        if (version->major == major && (version->minor == minor || minor < 0))
            return version;
    return NULL;
}

static const struct version *find_linked_version(void)
{
    char suffix[PAPI_MIN_STR_LEN], *rest;
    modules_find_needed("libpapi.so.", suffix, sizeof suffix);
    long major = strtol(suffix, &rest, 10), minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : -1;
    const struct version *version = find_version(major, minor);
    return version ? version : versions;
}

/* Regions and rates need no call of PAPI_library_init. */
static const struct version *spoken(void)
{
    static const struct version *_Atomic linked;
    const struct version *version = agreed;
    if (!version && !(version = linked))
        linked = version = find_linked_version();
    return version;
}

int abi_agree(int version)
{
    int major = PAPI_VERSION_MAJOR(version), minor = PAPI_VERSION_MINOR(version);
    const struct version *wanted = find_version(major, minor), *earlier = NULL;
    if (!wanted)
        return error_set(PAPI_EINVAL,
                         "the program was built for PAPI %d.%d, and this library serves 5.6 to 7.3",
                         major, minor);
    if (!atomic_compare_exchange_strong(&agreed, &earlier, wanted) &&
        earlier->dialect != wanted->dialect)
        return error_set(PAPI_EINVAL,
                         "parts of this program were built for PAPI %d.%d and for %d.%d, which "
                         "differ; build them for the same one",
                         earlier->major, earlier->minor, major, minor);
    return PAPI_OK;
}

void abi_forget(void)
{
    agreed = NULL;
}

int abi_version(void)
{
    const struct version *version = spoken();
    return PAPI_VERSION_NUMBER(version->major, version->minor, 0, 0);
}

bool abi_is_papi_5(void)
{
    return spoken()->dialect == PAPI_5;
}

/* 7.2 put one new modifier before those of presets, and two more after them. Before it, a program
 * could size an array by the presets of its header. */
int abi_enumerate(int *code, int modifier, int component)
{
    if (spoken()->dialect == PAPI_7_2)
        return catalogue_step(code, modifier, component);
    if (modifier > PAPI_ENUM_FIRST && modifier <= PAPI_NTV_ENUM_GROUPS)
        modifier += modifier < PAPI_PRESET_ENUM_FP ? 1 : 3;
    int next = *code, result = catalogue_step(&next, modifier, component);
    if (result == PAPI_OK && IS_PRESET(next) && next > PAPI_REF_CYC)
        return error_set(PAPI_ENOEVNT, "there are no more events to list");
    *code = next;
    return result;
}

/* Before 7.2 the struct ends before its qualifiers, and the categories follow the modifiers. */
int abi_describe_event(const struct event *event, PAPI_event_info_t *info)
{
    if (spoken()->dialect == PAPI_7_2)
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

/* Before 7.2 there are no fields about partial disabling. Before 7.0 there is no `initialized`
 * either, and two arrays are shorter. */
static void shrink(PAPI_component_info_t *info, enum dialect dialect, char *old)
{
    enum { PMU_MAX_BEFORE_7 = 40 };
#define AT(field) offsetof(PAPI_component_info_t, field)
    bool is_7 = dialect == PAPI_7_0;
    size_t reason_size = is_7 ? sizeof info->disabled_reason : PAPI_MAX_STR_LEN;
    size_t pmu_count = is_7 ? PAPI_PMU_MAX : PMU_MAX_BEFORE_7;
    const struct {
        size_t start, end, alignment;
    } kept[] = {
        {0, AT(disabled_reason) + reason_size, 1},
        {AT(disabled), AT(partially_disabled_reason), 1},
        {is_7 ? AT(initialized) : AT(CmpIdx), AT(component_type) + sizeof(int), 1},
        {AT(pmu_names), AT(pmu_names) + pmu_count * sizeof(char *), _Alignof(char *)},
        {AT(reserved), sizeof *info, 1},
    };
#undef AT
    info->disabled_reason[reason_size - 1] = '\0';
    for (size_t i = 0, used = 0; i < COUNT_OF(kept); i++) {
        used += -used % kept[i].alignment;
        memcpy(old + used, (const char *)info + kept[i].start, kept[i].end - kept[i].start);
        used += kept[i].end - kept[i].start;
    }
}

const PAPI_component_info_t *abi_component_info(int component)
{
    static PAPI_component_info_t published[COMPONENT_COUNT];
    PAPI_component_info_t now, old = {0};
    enum dialect dialect = spoken()->dialect;
    catalogue_describe_component(component, process_level() != PAPI_NOT_INITED, &now);
    if (dialect != PAPI_7_2)
        shrink(&now, dialect, (char *)&old);
    const char *wanted = (const char *)(dialect != PAPI_7_2 ? &old : &now);
    char *bytes = (char *)&published[component];

    /* Other threads may be reading it, so only what has changed is written. */
    lock_take(LOCK_EVENTS);
    for (size_t i = 0; i < sizeof now; i++)
        if (bytes[i] != wanted[i])
            bytes[i] = wanted[i];
    lock_release(LOCK_EVENTS);
    return &published[component];
}
