/* What each preset means in software. */
#include <limits.h>

#include "base/error.h"
#include "machine/hardware.h"
#include "sources/software/software.h"
#include "util/text.h"

/* A kind of access is the bit of those served by L1; an outcome is a pattern of levels. Their
 * product repeats the pattern for each kind. */
#define FETCHES         ENGINE_BIT(ENGINE_SERVED(ACCESS_FETCH, 0))
#define READS           ENGINE_BIT(ENGINE_SERVED(ACCESS_READ, 0))
#define WRITES          ENGINE_BIT(ENGINE_SERVED(ACCESS_WRITE, 0))
#define HITS(level)     (1U << ((level)-1))
#define ACCESSES(level) ((2U << MODEL_CACHE_LEVELS) - HITS(level))
#define MISSES(level)   (ACCESSES(level) - HITS(level))

static const struct {
    engine_mask counters;
    int cache_level;
} definitions[PAPI_END_idx] = {
#define ONE(counter)              ENGINE_BIT(ENGINE_##counter)
#define COUNTED(preset, counters) [PAPI_##preset##_idx] = {counters, 0},
#define MODELLED                  COUNTED
#define CACHE(preset, level, kinds, outcome)                                                       \
    [PAPI_##preset##_idx] = {(kinds)*outcome(level), level},
#include "software_presets.def"
};

enum { TLB_PAGE_SIZE = 4096 };

/* For a processor that does not describe its TLBs, as under most hypervisors. */
static const struct geometry stand_in = {
    .instruction_tlbs = {{16, 8, TLB_PAGE_SIZE}},
    .data_tlbs = {{16, 4, TLB_PAGE_SIZE}, {128, 12, TLB_PAGE_SIZE}},
    .last_tlb_is_shared = true,
};

static struct cache_shape shape_of(const PAPI_mh_level_t *level, int type)
{
    for (size_t i = 0; i < COUNT_OF(level->cache); i++) {
        const PAPI_mh_cache_info_t *cache = &level->cache[i];
        int ways = cache->associativity == SHRT_MAX ? cache->num_lines : cache->associativity;
        bool is_sound = cache->line_size >= L1_LINE_SIZE &&
                        __builtin_popcount((unsigned)cache->line_size) == 1 && ways > 0 &&
                        cache->num_lines >= ways;
        if ((cache->type & type) && is_sound)
            return (struct cache_shape){(uint32_t)(cache->num_lines / ways), (uint32_t)ways,
                                        (uint32_t)cache->line_size};
    }
    return (struct cache_shape){0};
}

static const PAPI_mh_tlb_info_t *find_tlb(const PAPI_mh_level_t *level, int type)
{
    for (const PAPI_mh_tlb_info_t *tlb = level->tlb; tlb < level->tlb + COUNT_OF(level->tlb); tlb++)
        if ((tlb->type & type) && tlb->page_size == TLB_PAGE_SIZE && tlb->num_entries > 0)
            return tlb;
    return NULL;
}

/* An unknown associativity is taken to be full. */
static struct cache_shape shape_of_tlb(const PAPI_mh_tlb_info_t *tlb)
{
    if (!tlb)
        return (struct cache_shape){0};
    bool has_sets = tlb->associativity > 0 && tlb->associativity < tlb->num_entries;
    int ways = has_sets ? tlb->associativity : tlb->num_entries;
    return (struct cache_shape){(uint32_t)(tlb->num_entries / ways), (uint32_t)ways, TLB_PAGE_SIZE};
}

static bool describes_tlbs(const PAPI_mh_level_t *levels)
{
    return find_tlb(levels, PAPI_MH_TYPE_INST) && find_tlb(levels, PAPI_MH_TYPE_DATA);
}

static void describe_tlbs(const PAPI_mh_level_t *levels, struct geometry *geometry)
{
    for (int level = 0; level < MODEL_TLB_LEVELS; level++) {
        const PAPI_mh_tlb_info_t *instructions = find_tlb(&levels[level], PAPI_MH_TYPE_INST);
        const PAPI_mh_tlb_info_t *data = find_tlb(&levels[level], PAPI_MH_TYPE_DATA);
        geometry->instruction_tlbs[level] = shape_of_tlb(instructions);
        geometry->data_tlbs[level] = shape_of_tlb(data);
        geometry->last_tlb_is_shared = instructions == data;
    }
}

int software_describe_geometry(struct geometry *geometry)
{
    const PAPI_hw_info_t *hardware = hardware_info();
    if (!hardware)
        return error_code();
    const PAPI_mh_level_t *levels = hardware->mem_hierarchy.level;
    *geometry = stand_in;
    if (describes_tlbs(levels))
        describe_tlbs(levels, geometry);
    geometry->instructions = shape_of(&levels[0], PAPI_MH_TYPE_INST);
    for (int level = 0; level < MODEL_CACHE_LEVELS; level++)
        geometry->data[level] = shape_of(&levels[level], PAPI_MH_TYPE_DATA);
    return PAPI_OK;
}

static bool can_be_first_level(struct cache_shape shape)
{
    return shape.line_size == L1_LINE_SIZE && shape.ways <= L1_MOST_WAYS &&
           shape.sets <= L1_MOST_SETS && __builtin_popcount(shape.sets) == 1;
}

static int find_cache_model(int level, struct counter *counter)
{
    struct geometry geometry = {0};
    if (software_describe_geometry(&geometry) != PAPI_OK)
        return error_code();
    if (geometry.instructions.sets < 2 || geometry.data[0].sets < 2)
        return error_set(
            PAPI_ENOEVNT,
            "the kernel does not describe this machine's caches, so they cannot be modelled");
    if (!can_be_first_level(geometry.instructions) || !can_be_first_level(geometry.data[0]))
        return error_set(PAPI_ENOEVNT,
                         "the model needs L1 caches with lines of %d bytes, at most %d ways, and a "
                         "power of two of sets up to %d",
                         L1_LINE_SIZE, L1_MOST_WAYS, L1_MOST_SETS);
    if (geometry.data[level - 1].sets == 0)
        return error_set(PAPI_ENOEVNT, "the kernel describes no level %d cache to model", level);
    counter->name = "LRU model of this machine's caches";
    return PAPI_OK;
}

static int find_tlb_model(struct counter *counter)
{
    const PAPI_hw_info_t *hardware = hardware_info();
    if (!hardware)
        return error_code();
    counter->name = describes_tlbs(hardware->mem_hierarchy.level)
                        ? "LRU model of this machine's TLBs, with 4 KB pages"
                        : "LRU model of stand-in TLBs (1536 pages of 4 KB), not this machine's";
    return PAPI_OK;
}

static int find_cycles(struct counter *counter)
{
    if (!hardware_info())
        return error_code();
    int64_t khz = hardware_nominal_khz();
    if (khz == 0)
        return error_set(PAPI_ENOEVNT,
                         "nothing tells this processor's frequency, so cycles cannot be estimated");
    *counter = (struct counter){
        .source = SOURCE_CLOCKS,
        .provenance = PAPILLON_ESTIMATED,
        .wake = WAKE_BY_TIMER,
        .per_millisecond = khz,
        .name = "thread CPU time times the nominal frequency",
        .unit = "",
    };
    return PAPI_OK;
}

int software_find_preset(int preset, struct counter *counter)
{
    if (preset == PAPI_TOT_CYC || preset == PAPI_REF_CYC)
        return find_cycles(counter);
    int index = preset & PAPI_PRESET_AND_MASK;
    engine_mask counters = definitions[index].counters;
    if (counters == 0)
        return error_set(PAPI_ENOEVNT, "it has no definition in software");
    *counter = (struct counter){
        .source = SOURCE_ENGINE,
        .provenance = counters & ENGINE_EXACT_MASK ? PAPILLON_COUNTED : PAPILLON_MODELLED,
        .wake = WAKE_WITH_SAMPLES,
        .name = counters & ENGINE_PREDICTOR_MASK ? "model of a generic branch predictor (TAGE)"
                                                 : "translated instructions",
        .unit = "",
        .config = counters,
    };
    if (counters & ENGINE_CACHE_MASK)
        return find_cache_model(definitions[index].cache_level, counter);
    return counters & ENGINE_TLB_MASK ? find_tlb_model(counter) : PAPI_OK;
}
