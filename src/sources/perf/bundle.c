#include "sources/perf/bundle.h"

#include <errno.h>
#include <sched.h>

#include "base/error.h"
#include "base/sample_signal.h"
#include "sources/perf/refusal.h"
#include "util/array.h"
#include "util/clock.h"

/* The words of what the kernel gives for a leader. A lone event has its value in place of the
 * count. */
enum { WORD_COUNT, WORD_ENABLED, WORD_RUNNING, WORD_VALUES };

struct slot bundle_slot_for(const struct part *part, int domain, const struct target *target)
{
    bool is_breakpoint = part->type == PERF_TYPE_BREAKPOINT;
    bool is_core = part->device && part->device->scope == DEVICE_CORE;
    return (struct slot){
        .attributes =
            {
                .type = part->type,
                .config = is_breakpoint ? 0 : part->config[0],
                .bp_type = is_breakpoint ? (uint32_t)part->config[0] : 0,
                .config1 = part->config[1],
                .config2 = part->config[2],
                .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
                .inherit = target->inherits,
                .exclude_user = !(domain & PAPI_DOM_USER),
                .exclude_kernel = !(domain & PAPI_DOM_KERNEL),
                .exclude_hv = !(domain & PAPI_DOM_SUPERVISOR),
                .exclude_guest = is_core && target->cpu < 0, /* Apple's PMUs insist */
            },
        .name = part->name,
    };
}

/* A sampled slot serves those who only count, too. */
size_t bundle_find(const struct bundle *bundle, const struct slot *slot)
{
    size_t position = 0;
    for (; position < bundle->count; position++) {
        const struct perf_event_attr *a = &bundle->slots[position].attributes,
                                     *b = &slot->attributes;
        if (a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
            a->config2 == b->config2 && a->bp_type == b->bp_type &&
            a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
            a->exclude_hv == b->exclude_hv &&
            (!b->sample_period || a->sample_period == b->sample_period))
            break;
    }
    return position;
}

static bool is_read_as_group(const struct bundle *bundle)
{
    return bundle->slots[0].attributes.read_format & PERF_FORMAT_GROUP;
}

int bundle_append(struct bundle *bundle, const struct slot *slot)
{
    struct slot *slots = array_grow(bundle->slots, bundle->count, sizeof *slots);
    if (!slots)
        return error_out_of_memory();
    bundle->slots = slots;
    /* An event on its own is quicker to read without the group's format. */
    if (bundle->count && !is_read_as_group(bundle)) {
        bundle_close(bundle, 0);
        slots[0].attributes.read_format |= PERF_FORMAT_GROUP;
    }
    slots[bundle->count] = *slot;
    slots[bundle->count].attributes.disabled = bundle->count == 0;
    bundle->count++;
    return PAPI_OK;
}

int bundle_no_room(const char *name)
{
    return error_set(PAPI_ECNFLCT,
                     "the PMU has no counter left for %s beside the set's other events; "
                     "PAPI_set_multiplex would share them",
                     name);
}

static int explain_refusal(const struct bundle *bundle, const struct slot *slot)
{
    if (bundle->device && bundle->open_count && (errno == EINVAL || errno == ENOSPC)) {
        struct perf_event_attr off = slot->attributes;
        off.disabled = true;
        int alone = kernel_open(&off, &bundle->target, -1);
        if (alone >= 0) {
            kernel_close(alone);
            return bundle_no_room(slot->name);
        }
    }
    return refusal_explain(slot->name, &slot->attributes, &bundle->target);
}

int bundle_open(struct bundle *bundle)
{
    for (; bundle->open_count < bundle->count; bundle->open_count++) {
        struct slot *slot = &bundle->slots[bundle->open_count];
        slot->descriptor = kernel_open(&slot->attributes, &bundle->target,
                                       bundle->open_count ? bundle->slots[0].descriptor : -1);
        if (slot->descriptor < 0)
            return explain_refusal(bundle, slot);
        /* Before the first start there is no signal yet, and 0 would ask for SIGIO. */
        if (slot->attributes.sample_period && sample_signal_number() &&
            !kernel_signal_overflows(slot->descriptor, sample_signal_number())) {
            kernel_close(slot->descriptor);
            return error_from_errno("cannot sample %s", slot->name);
        }
    }
    return PAPI_OK;
}

void bundle_close(struct bundle *bundle, size_t kept)
{
    while (bundle->open_count > kept) {
        struct slot *slot = &bundle->slots[--bundle->open_count];
        if (slot->live.page)
            kernel_unmap(slot->live.page);
        slot->live.page = NULL;
        kernel_close(slot->descriptor);
    }
    bundle->is_live = false;
}

void bundle_close_after_fork(struct bundle *bundle)
{
    for (size_t i = 0; i < bundle->open_count; i++)
        bundle->slots[i].live.page = NULL;
    bundle_close(bundle, 0);
}

/* The kernel refuses to read a group while a child's copy of it is half made, or half gone. */
static __attribute__((noinline)) long read_when_settled(int descriptor, uint64_t *words,
                                                        size_t size)
{
    int64_t limit = clock_ns(CLOCK_MONOTONIC) + 2 * (int64_t)NS_PER_SECOND;
    long got;
    do
        sched_yield();
    while ((got = kernel_read(descriptor, words, size)) < 0 && errno == ECHILD &&
           clock_ns(CLOCK_MONOTONIC) < limit);
    return got;
}

static inline int read_words(const struct bundle *bundle, uint64_t *words)
{
    bool is_group = is_read_as_group(bundle);
    size_t size = (WORD_VALUES + (is_group ? bundle->count : 0)) * sizeof *words;
    long got = kernel_read(bundle->slots[0].descriptor, words, size);
    if (got < 0 && errno == ECHILD)
        got = read_when_settled(bundle->slots[0].descriptor, words, size);
    if (got < 0)
        return error_set(PAPI_ECLOST, "cannot read the kernel's counters: %m");
    if ((size_t)got != size || (is_group && words[WORD_COUNT] != bundle->count))
        return error_set(
            PAPI_ECLOST,
            "the kernel has withdrawn the counters, or the program closed their descriptor");
    if (!is_group)
        words[WORD_VALUES] = words[WORD_COUNT];
    return PAPI_OK;
}

/* A page that cannot be had, as when the user's locked memory is used up, only slows reads. */
static bool map_pages(struct bundle *bundle)
{
    for (struct slot *slot = bundle->slots; slot < bundle->slots + bundle->count; slot++) {
        if (!slot->live.page && !(slot->live.page = kernel_map(slot->descriptor)))
            return false;
        unsigned width = slot->live.page->pmc_width;
        if (!slot->live.page->cap_user_rdpmc || width == 0 || width > 64)
            return false;
        slot->live.unused_bits = 64 - width;
        slot->live.leader = bundle->slots[0].live.page;
        slot->live.lost_at_start = bundle->at_start.enabled - bundle->at_start.running;
    }
    return true;
}

int bundle_prepare(struct bundle *bundle, bool wants_pages)
{
    uint64_t words[WORD_VALUES + bundle->count];
    int result = read_words(bundle, words);
    if (result != PAPI_OK)
        return result;
    bundle->at_start = (struct times){words[WORD_ENABLED], words[WORD_RUNNING]};
    for (size_t i = 0; i < bundle->count; i++) {
        bundle->slots[i].live.at_start = words[WORD_VALUES + i];
        bundle->slots[i].scaling = (struct scaling){0};
    }
    bundle->is_live = wants_pages && !bundle->is_topdown && map_pages(bundle);
    return PAPI_OK;
}

int bundle_read(const struct bundle *bundle, uint64_t *counts, struct times *times)
{
    uint64_t words[WORD_VALUES + bundle->count];
    int result = read_words(bundle, words);
    if (result != PAPI_OK)
        return result;
    if (times)
        *times = (struct times){words[WORD_ENABLED] - bundle->at_start.enabled,
                                words[WORD_RUNNING] - bundle->at_start.running};
    for (size_t i = 0; i < bundle->count; i++)
        counts[i] = words[WORD_VALUES + i] - bundle->slots[i].live.at_start;
    return PAPI_OK;
}

bool bundle_read_live(const struct bundle *bundle, uint64_t *counts)
{
    bool is_read = bundle->is_live && live_is_whole(&bundle->slots[0].live);
    for (size_t i = 0; is_read && i < bundle->count; i++)
        is_read = live_read(&bundle->slots[i].live, &counts[i]);
    return is_read;
}
