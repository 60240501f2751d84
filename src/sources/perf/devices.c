#include "sources/perf/devices.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/lock.h"
#include "machine/survey.h"
#include "sources/perf/pool.h"
#include "util/array.h"

#define DEVICES "/sys/bus/event_source/devices"

enum {
    LIST_SIZE = 4096, /* sysfs gives a page at most */
    ARM_L1D_CACHE_REFILL = 0x03,
    ARM_EVENTS_OF_EVERY_KERNEL = 0x31,
    ARM_COMMON_EVENTS = 0x40,
};

/* Under LOCK_PMU. */
static struct {
    struct cores cores;
    const struct device **all;
} known;

bool device_read(const struct device *device, const char *folder, const char *file, char *text,
                 size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, DEVICES "/%s/%s/%s", device->name, folder, file);
    return file_read(path, text, size);
}

bool device_list(const struct device *device, const char *folder, struct listing *listing)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, DEVICES "/%s/%s", device->name, folder);
    return file_list(path, listing);
}

size_t device_stem_length(const struct device *device)
{
    const char *last = strrchr(device->name, '_');
    bool is_numbered = device->scope == DEVICE_UNCORE && last && last[1] &&
                       strspn(last + 1, "0123456789abcdef") == strlen(last + 1) &&
                       strpbrk(last, "0123456789");
    return is_numbered ? (size_t)(last - device->name) : strlen(device->name);
}

bool device_serves(const struct device *device, int cpu)
{
    char socket[LIST_SIZE];
    const char *own = device->cpus;
    survey_text(&(struct survey){0}, socket, sizeof socket,
                SURVEY_CPUS "/cpu%d/topology/core_siblings_list", cpu);
    for (int first, last; text_next_range(&own, &first, &last);)
        for (; first <= last; first++)
            if (first == cpu || text_ranges_hold(socket, first))
                return true;
    return false;
}

/* Every real core has refills of L1, so a PMU without them is an emulator's, or one that a
 * hypervisor filters. */
bool device_is_imitation(const struct device *device)
{
    return device->is_arm && !(device->common_events >> ARM_L1D_CACHE_REFILL & 1);
}

/* Only common events are advertised, and by old kernels only the first of them. */
bool device_implements(const struct device *device, uint64_t config)
{
    if (!device->is_arm)
        return !device->drops_second_mask || !(config >> X86_SECOND_MASK_SHIFT & 0xff);
    bool is_told =
        config < ARM_EVENTS_OF_EVERY_KERNEL ||
        (config < ARM_COMMON_EVENTS && device->common_events >> ARM_EVENTS_OF_EVERY_KERNEL);
    return is_told ? device->common_events >> config & 1 : !device_is_imitation(device);
}

static bool read_file(struct survey *survey, const struct device *device, const char *folder,
                      const char *file, char *text, size_t size)
{
    bool found = device_read(device, folder, file, text, size);
    if (!found)
        survey_note_failure(survey, device->name);
    return found;
}

static void describe_arm(struct survey *survey, struct device *device)
{
    char text[64];
    struct listing events;
    if (!device_list(device, "events", &events))
        survey_note_failure(survey, device->name);
    for (size_t i = 0; i < events.count; i++) {
        read_file(survey, device, "events", events.entries[i]->d_name, text, sizeof text);
        struct text code = text_of(text);
        uint64_t number;
        if (text_skip_prefix(&code, "event=") && text_to_number(code, &number) &&
            number < ARM_COMMON_EVENTS)
            device->common_events |= UINT64_C(1) << number;
    }
    file_list_free(&events);
    read_file(survey, device, "format", "rdpmc", text, sizeof text);
    struct text field = text_of(text);
    uint64_t bit;
    if (text_skip_prefix(&field, "config1:") && text_to_number(field, &bit) && bit < 64)
        device->user_read_bit = UINT64_C(1) << bit;
    uint64_t slots;
    if (read_file(survey, device, "caps", "slots", text, sizeof text) &&
        text_to_number(text_of(text), &slots))
        device->slots_per_cycle = (int)(slots & 0xff);
}

/* Those that trace or sample, such as intel_pt and kprobe, have no events to count. */
static bool has_events(struct survey *survey, const struct device *device)
{
    char text[64];
    struct listing events;
    if (read_file(survey, device, "format", "event", text, sizeof text))
        return true;
    bool has_any = device_list(device, "events", &events) && events.count;
    file_list_free(&events);
    return has_any;
}

/* NULL if it is not of the wanted sort, or cannot count. */
static const struct device *describe(struct survey *survey, const char *name, bool wants_core)
{
    char cpus[LIST_SIZE], text[32];
    uint64_t type;
    struct device device = {.name = name, .is_described = true};
    /* A server has hundreds of these. */
    bool is_core =
        strncmp(name, "uncore_", strlen("uncore_")) != 0 &&
        (read_file(survey, &device, ".", "cpus", cpus, sizeof cpus) || !strcmp(name, "cpu"));
    if (is_core != wants_core || !read_file(survey, &device, ".", "type", text, sizeof text) ||
        !text_to_number(text_of(text), &type) || (!is_core && !has_events(survey, &device)))
        return NULL;
    device.type = (uint32_t)type;
    if (!is_core)
        device.scope = read_file(survey, &device, ".", "cpumask", cpus, sizeof cpus) ? DEVICE_UNCORE
                                                                                     : DEVICE_OTHER;
    device.is_arm = is_core && strncmp(name, "armv", 4) == 0;
    device.has_slots = is_core && read_file(survey, &device, "events", "slots", text, sizeof text);
    if (device.is_arm)
        describe_arm(survey, &device);
    else if (is_core && read_file(survey, &device, "format", "umask", text, sizeof text))
        device.drops_second_mask = !strstr(text, "40-47");
    device.name = pool_print("%s", name);
    device.cpus = pool_print("%s", cpus);
    const struct device *kept =
        device.name && device.cpus ? pool_copy(&device, sizeof device) : NULL;
    survey->spoilt |= !kept;
    return kept;
}

static void list_devices(struct survey *survey, struct listing *listing)
{
    if (!file_list(DEVICES, listing))
        survey_note_failure(survey, DEVICES);
}

static bool learn_cores(void)
{
    static const struct device assumed = {.name = "cpu", .type = PERF_TYPE_RAW, .cpus = ""};
    struct survey survey = {0};
    struct cores cores = {0};
    struct listing listing;
    size_t described = 0;
    list_devices(&survey, &listing);
    for (size_t i = 0; i < listing.count && cores.count < MOST_CORE_KINDS; i++) {
        const struct device *device = describe(&survey, listing.entries[i]->d_name, true);
        described += device != NULL;
        /* The kernel cannot make groups on a kind of core that is all offline. */
        if (device && (*device->cpus || !strcmp(device->name, "cpu")))
            cores.kinds[cores.count++] = device;
    }
    file_list_free(&listing);
    cores.is_hybrid = described > 1;
    if (cores.count == 0)
        cores.kinds[cores.count++] = &assumed;
    if (!survey.spoilt)
        known.cores = cores;
    return !survey.spoilt;
}

static bool learn_all(void)
{
    struct survey survey = {0};
    struct listing listing;
    list_devices(&survey, &listing);
    const struct device **all = calloc(known.cores.count + listing.count + 1, sizeof(void *));
    size_t count = 0;
    for (; all && count < known.cores.count; count++)
        all[count] = known.cores.kinds[count];
    for (size_t i = 0; all && i < listing.count; i++)
        if ((all[count] = describe(&survey, listing.entries[i]->d_name, false)))
            count++;
    file_list_free(&listing);
    if (!all)
        error_out_of_memory();
    else if (survey.spoilt)
        free(all);
    else
        known.all = all;
    return known.all != NULL;
}

const struct cores *devices_cores(void)
{
    lock_take(LOCK_PMU);
    bool is_known = known.cores.count || learn_cores();
    lock_release(LOCK_PMU);
    return is_known ? &known.cores : NULL;
}

const struct device *const *devices_all(void)
{
    lock_take(LOCK_PMU);
    bool is_known = known.all || ((known.cores.count || learn_cores()) && learn_all());
    lock_release(LOCK_PMU);
    return is_known ? known.all : NULL;
}

void devices_forget(void)
{
    free(known.all);
    memset(&known, 0, sizeof known);
}
