#include "sources/software/geometry.h"

#include <limits.h>

#include "util/run.h"

enum { TLB_PAGE_SIZE = 4096, KB = 1 << 10, LAST = MODEL_CACHE_LEVELS - 1 };

/* Its TLBs also stand in for those of a processor that does not describe its own. */
static const struct geometry standard = {
    .instructions = {64, 8, L1_LINE_SIZE},
    .data = {{64, 8, L1_LINE_SIZE}, {1024, 16, L1_LINE_SIZE}, {8192, 16, L1_LINE_SIZE}},
    .instruction_tlbs = {{16, 8, TLB_PAGE_SIZE}, {128, 12, TLB_PAGE_SIZE}},
    .data_tlbs = {{16, 4, TLB_PAGE_SIZE}, {128, 12, TLB_PAGE_SIZE}},
};

bool geometry_fits_first_level(struct cache_shape shape)
{
    return shape.line_size == L1_LINE_SIZE && shape.ways <= L1_MOST_WAYS && shape.sets >= 2 &&
           shape.sets <= L1_MOST_SETS && __builtin_popcount(shape.sets) == 1;
}

/* ---- What the machine tells ---- */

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

bool geometry_knows_tlbs(const PAPI_hw_info_t *hardware)
{
    const PAPI_mh_level_t *levels = hardware->mem_hierarchy.level;
    return find_tlb(levels, PAPI_MH_TYPE_INST) && find_tlb(levels, PAPI_MH_TYPE_DATA);
}

static void describe_tlbs(const PAPI_mh_level_t *levels, struct geometry *geometry)
{
    for (int level = 0; level < MODEL_TLB_LEVELS; level++) {
        const PAPI_mh_tlb_info_t *instructions = find_tlb(&levels[level], PAPI_MH_TYPE_INST);
        const PAPI_mh_tlb_info_t *data = find_tlb(&levels[level], PAPI_MH_TYPE_DATA);
        geometry->instruction_tlbs[level] = shape_of_tlb(instructions);
        geometry->data_tlbs[level] = shape_of_tlb(data);
    }
}

/* ---- The share of the last level ---- */

/* How much L3 Intel's servers have for each core, by their model in family 6. */
static const struct {
    uint8_t model;
    uint16_t kb;
} intel_slices[] = {
    {0x3f, 2560}, {0x4f, 2560}, /* Haswell, Broadwell */
    {0x55, 1408},               /* Skylake, Cascade Lake */
    {0x6a, 1536}, {0x6c, 1536}, /* Ice Lake */
    {0x8f, 1920},               /* Sapphire Rapids */
    {0xcf, 5120},               /* Emerald Rapids */
    {0xad, 4096}, {0xae, 4096}, /* Granite Rapids */
    {0xaf, 768},                /* Sierra Forest */
};

/* Each group of an AMD processor's cores has an L3 of its own. */
static uint64_t bytes_for_a_core(const PAPI_hw_info_t *hardware, uint64_t whole)
{
    enum { FIRST_ZEN = 0x17, USUAL_KB = 2048 };
    if (hardware->vendor == PAPI_VENDOR_AMD && hardware->cpuid_family >= FIRST_ZEN)
        return whole / (hardware->cpuid_family == FIRST_ZEN ? 4 : 8);
    for (size_t i = 0; i < COUNT_OF(intel_slices); i++)
        if (hardware->vendor == PAPI_VENDOR_INTEL && hardware->cpuid_family == 6 &&
            hardware->cpuid_model == intel_slices[i].model)
            return (uint64_t)intel_slices[i].kb * KB;
    return (uint64_t)USUAL_KB * KB;
}

static uint32_t at_least_one(int64_t number)
{
    return number > 1 ? (uint32_t)number : 1;
}

/* The model is faster with a power of two of sets, so the ways make up the rest. */
static struct cache_shape shape_of_size(uint64_t bytes, uint32_t line_size)
{
    enum { MOST_WAYS = 16 };
    uint64_t lines = bytes / line_size;
    uint32_t sets = 1;
    while ((uint64_t)sets * MOST_WAYS < lines)
        sets *= 2;
    return (struct cache_shape){sets, at_least_one((int64_t)((lines + sets / 2) / sets)),
                                line_size};
}

/* A guest is told of its host's whole cache, but other guests use the other cores' parts. */
static void share_last_level(const PAPI_hw_info_t *hardware, struct geometry *geometry)
{
    struct cache_shape *shape = &geometry->data[LAST];
    uint64_t whole = geometry_bytes(*shape), slice = bytes_for_a_core(hardware, whole);
    if (!whole)
        return;
    uint32_t processors = at_least_one(hardware->totalcpus);
    uint32_t cores = at_least_one(processors / at_least_one(hardware->threads));
    uint32_t copies = hardware->virtualized ? 1 : at_least_one(hardware->sockets);
    if (hardware->virtualized || hardware->vendor == PAPI_VENDOR_AMD)
        copies = at_least_one((int64_t)((cores * slice + whole / 2) / whole));
    if (hardware->virtualized && cores * slice < whole)
        *shape = shape_of_size(cores * slice, shape->line_size);
    geometry->last_level_copies = copies;
    geometry->most_sharers = (processors + copies - 1) / copies;
    geometry->other_ranks = at_least_one(run_ranks_on_node()) - 1;
}

static void describe_machine(const PAPI_hw_info_t *hardware, struct geometry *geometry)
{
    const PAPI_mh_level_t *levels = hardware->mem_hierarchy.level;
    if (geometry_knows_tlbs(hardware))
        describe_tlbs(levels, geometry);
    geometry->instructions = shape_of(&levels[0], PAPI_MH_TYPE_INST);
    for (int level = 0; level < MODEL_CACHE_LEVELS; level++)
        geometry->data[level] = shape_of(&levels[level], PAPI_MH_TYPE_DATA);
    share_last_level(hardware, geometry);
}

/* ---- What the user names ---- */

/* Such as 512, 32K, 1 MB or 8MiB. */
static bool read_size(struct text text, uint64_t *size)
{
    static const char *const units[][3] = {
        {"", "b", ""}, {"k", "kb", "kib"}, {"m", "mb", "mib"}, {"g", "gb", "gib"}};
    text = text_trim(text);
    struct text digits = {text.start, 0};
    while (digits.length < text.length && text.start[digits.length] >= '0' &&
           text.start[digits.length] <= '9')
        digits.length++;
    struct text unit =
        text_trim((struct text){text.start + digits.length, text.length - digits.length});
    for (size_t power = 0; power < COUNT_OF(units); power++) {
        if (!text_is(unit, units[power][0]) && !text_is(unit, units[power][1]) &&
            !text_is(unit, units[power][2]))
            continue;
        if (!text_to_number(digits, size) || *size > UINT32_MAX)
            return false;
        *size <<= 10 * power;
        return true;
    }
    return false;
}

static int read_shape(struct text name, struct text value, struct cache_shape *shape,
                      struct failure *failure)
{
    enum { MOST_WAYS = 64, MOST_ENTRIES = 1 << 24, USUAL_WAY = 4 * KB /* of L1 */ };
    bool is_first = name.start[1] == '1';
    uint64_t size, ways = shape->ways;
    struct text size_text = text_split(&value, '/');
    if (!read_size(size_text, &size) || (text_trim(value).length && !text_to_number(value, &ways)))
        return failure_set(failure, PAPI_EINVAL,
                           "%.*s needs a size in whole units and perhaps ways, as in L2=1536K/12",
                           TEXT_ARGUMENT(name));
    if (is_first && !text_trim(value).length && size % USUAL_WAY == 0 &&
        size / USUAL_WAY <= L1_MOST_WAYS)
        ways = size / USUAL_WAY;
    uint64_t unit = shape->line_size == TLB_PAGE_SIZE ? 1 : shape->line_size;
    if (!ways || ways > MOST_WAYS || size / unit > MOST_ENTRIES)
        return failure_set(failure, PAPI_EINVAL,
                           "%.*s may have 1 to %d ways, and %d lines or entries",
                           TEXT_ARGUMENT(name), MOST_WAYS, MOST_ENTRIES);
    if (!size || size % (ways * unit))
        return failure_set(failure, PAPI_EINVAL,
                           "the size of %.*s must be a positive multiple of %d, for its %d ways",
                           TEXT_ARGUMENT(name), (int)(ways * unit), (int)ways);
    *shape = (struct cache_shape){(uint32_t)(size / ways / unit), (uint32_t)ways, shape->line_size};
    return PAPI_OK;
}

static int read_item(struct text item, struct geometry *geometry, struct failure *failure)
{
    const struct {
        const char *name;
        struct cache_shape *shape;
    } parts[] = {{"L1I", &geometry->instructions}, {"L1", &geometry->data[0]},
                 {"L1D", &geometry->data[0]},      {"L2", &geometry->data[1]},
                 {"L3", &geometry->data[LAST]},    {"TLB", &geometry->data_tlbs[1]}};
    struct text name = text_trim(text_split(&item, '='));
    if (!text_trim(item).length && (!name.length || text_is(name, "standard")))
        return PAPI_OK;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (text_is(name, parts[i].name))
            return read_shape(name, item, parts[i].shape, failure);
    return failure_set(failure, PAPI_EINVAL,
                       "\"%.*s\" is none of standard, L1I, L1D, L2, L3 and TLB",
                       TEXT_ARGUMENT(name));
}

int geometry_choose(const PAPI_hw_info_t *hardware, struct text wanted, struct geometry *geometry,
                    struct failure *failure)
{
    unsigned depth = geometry->cache_depth;
    *geometry = standard;
    geometry->cache_depth = depth;
    if (!wanted.length) {
        describe_machine(hardware, geometry);
        return PAPI_OK;
    }
    while (wanted.length)
        if (read_item(text_split(&wanted, ','), geometry, failure) != PAPI_OK)
            return failure->code;
    geometry->instruction_tlbs[1] = geometry->data_tlbs[1];
    if (!geometry_fits_first_level(geometry->instructions) ||
        !geometry_fits_first_level(geometry->data[0]))
        return failure_set(
            failure, PAPI_EINVAL,
            "an L1 cache may have at most %d ways, and a power of two of sets from 2 to %d",
            L1_MOST_WAYS, L1_MOST_SETS);
    return PAPI_OK;
}
