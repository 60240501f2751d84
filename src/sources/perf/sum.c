#include "sources/perf/sum.h"

#include <linux/perf_event.h>

#include "base/error.h"
#include "sources/perf/pool.h"
#include "util/array.h"

enum { DEVICE_SHIFT = 32 };

/* The codes of Intel's top-down events. */
enum { SLOTS = 0x0400, FIRST_METRIC = 0x8000, LAST_METRIC = 0x8700 };

struct part sum_core_part(const struct cores *cores, const struct device *kind, uint32_t type,
                          uint64_t config)
{
    /* Before Linux 6.6, a generic event cannot say which Arm PMU it is for. */
    if (kind->is_arm && type == PERF_TYPE_HARDWARE && config <= PERF_COUNT_HW_INSTRUCTIONS) {
        type = PERF_TYPE_RAW;
        config = config == PERF_COUNT_HW_CPU_CYCLES ? ARM_CPU_CYCLES : ARM_INST_RETIRED;
    }
    struct part part = {.device = kind, .type = type, .config = {config}, .weight = 1};
    if (type == PERF_TYPE_RAW)
        part.type = kind->type;
    else if (cores->is_hybrid)
        part.config[0] |= (uint64_t)kind->type << DEVICE_SHIFT;
    /* The kernel checks the common events that it maps generic ones to, but not the vendor's. */
    part.is_absent = type == PERF_TYPE_RAW
                         ? !device_implements(kind, config)
                         : type == PERF_TYPE_HW_CACHE && device_is_imitation(kind);
    return part;
}

bool sum_covers(const struct sum *sum, const struct device *kind)
{
    for (size_t i = 0; i < sum->count; i++)
        if (sum->parts[i].device == kind)
            return true;
    return false;
}

static int append(struct draft_sum *draft, struct part part)
{
    struct part *parts = array_grow(draft->parts, draft->count, sizeof *parts);
    if (!parts)
        return error_out_of_memory();
    draft->parts = parts;
    parts[draft->count++] = part;
    return PAPI_OK;
}

bool sum_is_metric(uint64_t config)
{
    uint64_t code = config & 0xffff;
    return code >= FIRST_METRIC && code <= LAST_METRIC && !(code & 0xff);
}

/* Slots have one counter, so a sum of several metrics has one leader. */
static bool has_leader(const struct draft_sum *draft, const struct device *device)
{
    for (size_t i = 0; i < draft->count; i++)
        if (draft->parts[i].device == device && draft->parts[i].is_topdown)
            return true;
    return false;
}

int sum_append(struct draft_sum *draft, struct part part)
{
    bool is_metric = sum_is_metric(part.config[0]);
    part.is_topdown = part.device->has_slots && part.type == part.device->type &&
                      (is_metric || (part.config[0] & 0xffff) == SLOTS);
    struct part leader = {
        .device = part.device, .type = part.type, .config = {SLOTS}, .is_topdown = true};
    int result = part.is_topdown && is_metric && !has_leader(draft, part.device)
                     ? append(draft, leader)
                     : PAPI_OK;
    return result == PAPI_OK ? append(draft, part) : result;
}

/* The kernel can signal each threshold only if one of its events at a time is the whole count. */
static bool can_signal(const struct sum *sum)
{
    for (size_t i = 0; i < sum->count; i++)
        if (sum->parts[i].device->scope != DEVICE_CORE || sum->parts[i].weight != 1 ||
            sum->parts[i].scale > 0 || sum->parts[i].is_topdown ||
            (i && sum->parts[i].device == sum->parts[i - 1].device))
            return false;
    return true;
}

static int keep(const struct draft_sum *draft, int cpu, struct counter *counter)
{
    static const enum source_id sources[] = {[DEVICE_CORE] = SOURCE_PMU,
                                             [DEVICE_UNCORE] = SOURCE_UNCORE,
                                             [DEVICE_OTHER] = SOURCE_KERNEL};
    struct sum sum = {cpu, draft->count, pool_copy(draft->parts, draft->count * sizeof *sum.parts),
                      draft->lack, draft->is_generic};
    if (!sum.parts || !(counter->sum = pool_copy(&sum, sizeof sum)))
        return error_code();
    counter->source = sources[sum.parts->device->scope];
    counter->provenance = PAPILLON_HARDWARE;
    counter->wake = can_signal(&sum) ? WAKE_BY_SIGNAL : WAKE_BY_TIMER;
    /* Outside the cores there are no modes to leave out. */
    if (counter->source != SOURCE_PMU)
        counter->domain = PAPI_DOM_ALL;
    return PAPI_OK;
}

int sum_finish(struct draft_sum *draft, int result, int cpu, struct counter *counter)
{
    if (result == PAPI_OK)
        result = keep(draft, cpu, counter);
    free(draft->parts);
    *draft = (struct draft_sum){0};
    return result;
}

int sum_on_cores(struct counter *counter, const struct device *kind, bool is_trusted,
                 const char *lack)
{
    struct draft_sum draft = {.lack = lack,
                              .is_generic = counter->type == PERF_TYPE_HARDWARE ||
                                            counter->type == PERF_TYPE_HW_CACHE};
    const struct cores *cores = devices_cores();
    int result = cores ? PAPI_OK : error_code();
    for (size_t i = 0; result == PAPI_OK && i < cores->count; i++) {
        struct part part = sum_core_part(cores, cores->kinds[i], counter->type, counter->config);
        part.config[1] = counter->config1;
        part.config[2] = counter->config2;
        part.is_absent &= !is_trusted;
        if (!kind || kind == cores->kinds[i])
            result = sum_append(&draft, part);
    }
    return sum_finish(&draft, result, -1, counter);
}
