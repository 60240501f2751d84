#include "sources/perf/names/sysfs.h"

#include <string.h>

#include "base/error.h"
#include "base/lock.h"
#include "sources/perf/names/qualifiers.h"
#include "sources/perf/names/terms.h"
#include "sources/perf/pool.h"
#include "util/array.h"

/* Under LOCK_PMU_EVENTS. */
static struct {
    bool is_listed;
    struct aliases aliases[2];
} known;

struct search {
    const struct cores *cores;
    struct draft_sum draft;
    char unit[UNIT_SIZE];
};

static struct text stem_of(const struct device *device)
{
    return (struct text){device->name, device_stem_length(device)};
}

static bool are_alike(const struct device *a, const struct device *b)
{
    size_t length = device_stem_length(a);
    return a->scope == b->scope &&
           (a->scope == DEVICE_CORE ||
            (length == device_stem_length(b) && memcmp(a->name, b->name, length) == 0));
}

static bool is_called(const struct device *device, struct text name, bool exactly)
{
    if (exactly)
        return text_is(name, device->name);
    struct text stem = stem_of(device);
    text_skip_prefix(&stem, "uncore_");
    text_skip_prefix(&name, "uncore_");
    const char *whole = stem.start;
    return (device->scope == DEVICE_CORE && text_is(name, "cpu")) || text_is(name, whole) ||
           (name.length == stem.length && strncasecmp(name.start, stem.start, stem.length) == 0);
}

static int append_part(struct search *search, const struct device *device, struct text terms)
{
    struct part part;
    char unit[UNIT_SIZE];
    int result = terms_encode(search->cores, device, terms, &part, unit);
    if (result != PAPI_OK)
        return result;
    const struct part *first = search->draft.parts;
    if (search->draft.count && !are_alike(first->device, device))
        return error_set(PAPI_EATTR, "both %s and %s have \"%.*s\"; write PMU/%.*s/",
                         first->device->name, device->name, TEXT_ARGUMENT(terms),
                         TEXT_ARGUMENT(terms));
    text_copy(search->unit, sizeof search->unit, unit);
    return sum_append(&search->draft, part);
}

static size_t place_in_list(struct text name, bool of_uncore)
{
    const struct aliases *aliases = sysfs_aliases(of_uncore);
    for (size_t i = 0; aliases && i < aliases->count; i++)
        if (text_is(name, aliases->names[i]))
            return i;
    return NOT_LISTED;
}

static int finish(struct search *search, int result, struct text name, struct text qualifiers,
                  int cpu, struct native *native)
{
    int domain = 0;
    if (result == PAPI_OK)
        result = qualifiers_parse_modes(qualifiers, &domain);
    *native = (struct native){.counter = {.domain = domain}};
    result = sum_finish(&search->draft, result, cpu, &native->counter);
    if (result != PAPI_OK)
        return result;
    const struct device *device = native->counter.sum->parts->device;
    if (domain && device->scope != DEVICE_CORE)
        return error_set(PAPI_EATTR, "the PMU %s cannot tell user mode from the kernel",
                         device->name);
    native->listed_at = place_in_list(name, device->scope == DEVICE_UNCORE);
    native->counter.name = pool_print("%.*s", TEXT_ARGUMENT(name));
    native->counter.unit = pool_print("%s", search->unit);
    native->description =
        pool_print("An event of the kernel's PMU %.*s%s", TEXT_ARGUMENT(stem_of(device)),
                   device->scope == DEVICE_UNCORE ? ", whichever task causes it" : "");
    return native->counter.name && native->counter.unit && native->description ? PAPI_OK
                                                                               : error_code();
}

int sysfs_find(struct text name, int cpu, struct native *native)
{
    struct search search = {.cores = devices_cores()};
    const struct device *const *all = search.cores ? devices_all() : NULL;
    if (!all)
        return error_code();
    struct text rest = name, pmu = text_trim(text_split(&rest, '/'));
    if (!memchr(rest.start, '/', rest.length))
        return error_set(PAPI_ENOEVNT,
                         "there is no event named \"%.*s\"; a PMU's event is PMU/EVENT/",
                         TEXT_ARGUMENT(name));
    struct text terms = text_split(&rest, '/');
    text_skip_prefix(&rest, ":");
    bool exactly = false;
    for (const struct device *const *device = all; *device; device++)
        exactly |= is_called(*device, pmu, true);
    int result = PAPI_OK;
    for (const struct device *const *device = all; result == PAPI_OK && *device; device++)
        if (is_called(*device, pmu, exactly))
            result = append_part(&search, *device, terms);
    if (result == PAPI_OK && search.draft.count == 0)
        result = error_set(PAPI_ENOEVNT, "this machine has no PMU named \"%.*s\" that can count",
                           TEXT_ARGUMENT(pmu));
    return finish(&search, result, name, rest, cpu, native);
}

int sysfs_find_alias(struct text name, int cpu, struct native *native)
{
    struct search search = {.cores = devices_cores()};
    const struct device *const *all = search.cores ? devices_all() : NULL;
    if (!all)
        return error_code();
    struct text rest = name, alias = text_trim(text_split(&rest, ':'));
    bool is_word = alias.length && !memchr(alias.start, ',', alias.length) &&
                   !memchr(alias.start, '=', alias.length);
    int result = PAPI_OK;
    /* The cores come first, and what they have hides the rest. */
    for (size_t i = 0; is_word && result == PAPI_OK && all[i]; i++) {
        if (i == search.cores->count && search.draft.count)
            break;
        if (terms_has_event(search.cores, all[i], alias))
            result = append_part(&search, all[i], alias);
    }
    size_t kinds = 0;
    for (size_t i = 0; i < search.draft.count; i++)
        kinds += search.draft.parts[i].device->scope == DEVICE_CORE && search.draft.parts[i].weight;
    if (result == PAPI_OK && kinds && kinds < search.cores->count)
        result = error_set(
            PAPI_EATTR, "only one kind of core has %.*s; write %s/%.*s/ to count it there",
            TEXT_ARGUMENT(alias), search.draft.parts->device->name, TEXT_ARGUMENT(alias));
    if (result == PAPI_OK && search.draft.count == 0)
        result = error_set(PAPI_ENOEVNT, "there is no event named \"%.*s\"", TEXT_ARGUMENT(name));
    return finish(&search, result, name, rest, cpu, native);
}

static bool list_device(const struct device *device)
{
    struct aliases *aliases = &known.aliases[device->scope == DEVICE_UNCORE];
    struct listing listing;
    bool is_whole = true;
    device_list(device, "events", &listing);
    for (size_t i = 0; is_whole && i < listing.count; i++) {
        const char *file = listing.entries[i]->d_name;
        if (!terms_is_alias(file))
            continue;
        const char *name = pool_print("%.*s/%s/", TEXT_ARGUMENT(stem_of(device)), file);
        const char **names =
            name ? array_grow(aliases->names, aliases->count, sizeof *names) : NULL;
        if ((is_whole = names != NULL)) {
            aliases->names = names;
            names[aliases->count++] = name;
        }
    }
    file_list_free(&listing);
    return is_whole;
}

static bool list_all(void)
{
    const struct device *const *all = devices_all();
    for (size_t i = 0; all && all[i]; i++) {
        bool is_repeat = false;
        for (size_t j = 0; all[i]->scope == DEVICE_UNCORE && j < i; j++)
            is_repeat |= are_alike(all[j], all[i]);
        if (!is_repeat && !list_device(all[i])) {
            sysfs_forget();
            error_out_of_memory();
            return false;
        }
    }
    return all != NULL;
}

const struct aliases *sysfs_aliases(bool of_uncore)
{
    lock_take(LOCK_PMU_EVENTS);
    bool is_listed = known.is_listed = known.is_listed || list_all();
    lock_release(LOCK_PMU_EVENTS);
    return is_listed ? &known.aliases[of_uncore] : NULL;
}

void sysfs_forget(void)
{
    for (size_t i = 0; i < COUNT_OF(known.aliases); i++)
        free(known.aliases[i].names);
    memset(&known, 0, sizeof known);
}
