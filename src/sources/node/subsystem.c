#include "sources/node/subsystem.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/lock.h"
#include "util/array.h"

enum { SENSOR_SIZE = 64 };

void subsystem_note_trouble(struct subsystem *subsystem, const char *path)
{
    if (errno == ENOENT || errno == ENOTDIR || subsystem->trouble)
        return;
    subsystem->trouble = errno;
    text_copy(subsystem->troubled_path, sizeof subsystem->troubled_path, path);
}

void subsystem_walk(struct subsystem *subsystem, const char *folder, const char *pattern,
                    void (*visit)(struct subsystem *subsystem, const char *path, const char *name,
                                  const void *context),
                    const void *context)
{
    struct listing listing;
    char path[PAPI_HUGE_STR_LEN];
    if (!file_list(folder, &listing))
        subsystem_note_trouble(subsystem, folder);
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i]->d_name;
        if (fnmatch(pattern, name, 0) == 0 &&
            snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path)
            visit(subsystem, path, name, context);
    }
    file_list_free(&listing);
}

static struct gauge *gauge_named(const struct subsystem *subsystem, struct text name)
{
    struct gauge *gauge;
    for (size_t probe = 0; (gauge = index_find(&subsystem->by_name, text_hash(name), &probe));)
        if (text_is(name, gauge->name + strlen(subsystem->prefix)))
            break;
    return gauge;
}

static void expand(char text[PAPI_HUGE_STR_LEN], const char *pattern, const char *label,
                   const char *file)
{
    size_t used = 0;
    for (*text = '\0'; *pattern; pattern++, used += strlen(text + used))
        text_copy(text + used, PAPI_HUGE_STR_LEN - used,
                  *pattern == '@'   ? label
                  : *pattern == '*' ? file
                                    : (char[]){*pattern, '\0'});
}

/* Beside temp1_input lie such files as temp1_label. */
static const char *sibling(char path[PATH_MAX], const struct place *place, const char *file,
                           const char *suffix)
{
    snprintf(path, PATH_MAX, "%s/%.*s_%s", place->folder, (int)strcspn(file, "_"), file, suffix);
    return path;
}

/* ACPI's power meters have no label. Their firmware says what they measure. */
static void describe_sensor(char text[PAPI_HUGE_STR_LEN], const struct place *place,
                            const char *file)
{
    char path[PATH_MAX], label[SENSOR_SIZE];
    if (!file_read(sibling(path, place, file, "label"), label, sizeof label))
        file_read(sibling(path, place, file, "oem_info"), label, sizeof label);
    snprintf(text + strlen(text), PAPI_HUGE_STR_LEN - strlen(text), " (%s%s%s)", place->chip,
             *label ? ": " : "", label);
}

static long long modulus_of(const struct place *place, const struct gauge_kind *kind)
{
    char path[PATH_MAX];
    long long last;
    if (!kind->range_file)
        return kind->modulus;
    snprintf(path, sizeof path, "%s/%s", place->folder, kind->range_file);
    return file_read_number(path, &last) && last > 0 && last < LLONG_MAX ? last + 1 : 0;
}

struct offer {
    const struct place *place;
    const struct gauge_kind *kind;
    size_t *count;
};

/* The gauge and its strings are one block. */
static struct gauge *make_gauge(const struct subsystem *subsystem, const struct offer *offer,
                                const char *name, const char *path)
{
    const struct place *place = offer->place;
    char description[PAPI_HUGE_STR_LEN], keys[PAPI_HUGE_STR_LEN], fault_path[PATH_MAX];
    const char *device = place->device ? place->device : place->folder;
    expand(description, offer->kind->description, place->label, basename(path));
    expand(keys, offer->kind->keys ? offer->kind->keys : "", place->label, place->key);
    if (place->chip)
        describe_sensor(description, place, basename(path));
    if (!offer->kind->may_fault ||
        !file_identity(sibling(fault_path, place, basename(path), "fault")))
        *fault_path = '\0';
    struct gauge *gauge =
        malloc(sizeof *gauge + strlen(subsystem->prefix) + strlen(name) + strlen(description) +
               strlen(path) + strlen(keys) + strlen(device) + strlen(fault_path) + 6);
    if (!gauge)
        return NULL;
    *gauge = (struct gauge){.kind = offer->kind,
                            .scope = place->is_shared ? SCOPE_NODE : subsystem->scope,
                            .index = place->is_alias || place->flaw || offer->kind->is_alias
                                         ? NOT_LISTED
                                         : subsystem->count,
                            .flaw = place->flaw,
                            .name = (char *)(gauge + 1),
                            .modulus = modulus_of(place, offer->kind)};
    gauge->description = stpcpy(stpcpy(gauge->name, subsystem->prefix), name) + 1;
    gauge->path = stpcpy(gauge->description, description) + 1;
    gauge->device = stpcpy(gauge->path, path) + 1;
    char *room = stpcpy(gauge->device, device) + 1;
    gauge->keys = *keys ? room : NULL;
    room = stpcpy(room, keys) + 1;
    gauge->fault_path = *fault_path ? memcpy(room, fault_path, strlen(fault_path) + 1) : NULL;
    return gauge;
}

static void offer_file(struct subsystem *subsystem, const char *path, const char *file,
                       const void *context)
{
    const struct offer *offer = context;
    char name[PAPI_HUGE_STR_LEN];
    ++*offer->count;
    expand(name, offer->kind->name, offer->place->label, file);
    struct gauge *gauge = gauge_named(subsystem, text_of(name));
    if (gauge && strcmp(gauge->name + strlen(subsystem->prefix), name) != 0)
        gauge->flaw = "two devices have this name, but for letter case";
    if (gauge)
        return;
    struct gauge **gauges = array_grow(subsystem->gauges, subsystem->count, sizeof(void *));
    subsystem->gauges = gauges ? gauges : subsystem->gauges;
    gauge = gauges ? make_gauge(subsystem, offer, name, path) : NULL;
    if (gauge && index_add(&subsystem->by_name, text_hash(text_of(name)), gauge)) {
        gauges[subsystem->count++] = gauge;
    } else {
        free(gauge);
        errno = ENOMEM;
        subsystem_note_trouble(subsystem, path);
    }
}

size_t subsystem_offer_kind(struct subsystem *subsystem, const struct place *place,
                            const struct gauge_kind *kind)
{
    size_t count = 0;
    struct offer offer = {place, kind, &count};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", place->folder, kind->file);
    if (strchr(kind->file, '*'))
        subsystem_walk(subsystem, place->folder, kind->file, offer_file, &offer);
    else if (file_identity(path))
        offer_file(subsystem, path, kind->file, &offer);
    else
        subsystem_note_trouble(subsystem, path);
    return count;
}

size_t subsystem_offer(struct subsystem *subsystem, struct place place)
{
    size_t count = 0;
    for (const struct gauge_kind *kind = place.kinds ? place.kinds : subsystem->kinds; kind->name;
         kind++)
        count += subsystem_offer_kind(subsystem, &place, kind);
    return count;
}

static struct subsystem *take(const struct family *family)
{
    lock_take(LOCK_GAUGES);
    return (struct subsystem *)family;
}

static void discover(struct subsystem *subsystem)
{
    subsystem->trouble = 0;
    subsystem->discover(subsystem);
}

static int explain_absence(const struct subsystem *subsystem, int code)
{
    errno = subsystem->trouble;
    if (errno == EACCES && subsystem->count == 0)
        return error_set(PAPI_EPERM, "this user may not read %s; root can allow it",
                         subsystem->troubled_path);
    if (errno && errno != EACCES)
        return error_from_errno("cannot read %s", subsystem->troubled_path);
    return subsystem->count ? PAPI_OK : error_set(code, "%s", subsystem->absence);
}

static struct native native_of(const struct gauge *gauge)
{
    return (struct native){
        .counter = {.source = gauge->scope == SCOPE_TARGET ? SOURCE_THREAD_IO : SOURCE_NODE,
                    .provenance = PAPILLON_KERNEL,
                    .name = gauge->name,
                    .unit = gauge->kind->unit,
                    .is_value = gauge->kind->is_level,
                    .is_level = gauge->kind->is_level,
                    .scope = gauge->scope,
                    .config = (uintptr_t)gauge},
        .description = gauge->description,
        .listed_at = gauge->index,
        .flaw = gauge->flaw};
}

int subsystem_find(const struct family *family, struct text name, struct native *native)
{
    struct subsystem *subsystem = take(family);
    if (!gauge_named(subsystem, name))
        discover(subsystem);
    const struct gauge *gauge = gauge_named(subsystem, name);
    int result = gauge ? PAPI_OK : explain_absence(subsystem, PAPI_ENOEVNT);
    if (gauge)
        *native = native_of(gauge);
    else if (result == PAPI_OK)
        result = error_set(PAPI_ENOEVNT, "this machine has no event %s%.*s", subsystem->prefix,
                           TEXT_ARGUMENT(name));
    lock_release(LOCK_GAUGES);
    return result;
}

bool subsystem_list(const struct family *family, size_t index, char name[PAPI_HUGE_STR_LEN])
{
    struct subsystem *subsystem = take(family);
    if (index == 0)
        discover(subsystem);
    const struct gauge *gauge = index < subsystem->count ? subsystem->gauges[index] : NULL;
    text_copy(name, PAPI_HUGE_STR_LEN,
              gauge && gauge->index == index ? gauge->name + strlen(subsystem->prefix) : "");
    lock_release(LOCK_GAUGES);
    return gauge != NULL;
}

/* The first gauge is of the sort that the subsystem is for: a total, or a level. If none of that
 * sort can be read, its reason stands for all. */
int subsystem_check(const struct family *family)
{
    struct subsystem *subsystem = take(family);
    struct failure first = {0};
    discover(subsystem);
    int result = subsystem->count ? PAPI_ENOSUPP : explain_absence(subsystem, PAPI_ENOSUPP);
    for (size_t i = 0; result != PAPI_OK && i < subsystem->count; i++) {
        long long value;
        if (subsystem->gauges[i]->kind->is_level != subsystem->gauges[0]->kind->is_level)
            continue;
        result = gauge_read((const struct gauge *const *)&subsystem->gauges[i], 1, 0, &value);
        if (i == 0)
            error_save(&first);
    }
    if (result != PAPI_OK && subsystem->count)
        result = error_restore(&first);
    lock_release(LOCK_GAUGES);
    return result;
}

void subsystem_forget(const struct family *family)
{
    struct subsystem *subsystem = take(family);
    while (subsystem->count)
        free(subsystem->gauges[--subsystem->count]);
    free(subsystem->gauges);
    subsystem->gauges = NULL;
    index_clear(&subsystem->by_name);
    lock_release(LOCK_GAUGES);
}
