#include "machine/caches.h"

#include <limits.h>

#include "util/text.h"

#define ATTRIBUTE_PATH SURVEY_CPUS "/cpu%d/cache/index%d/%s"

struct word {
    const char *text;
    int value;
};

static const struct word types[] = {{"Data", PAPI_MH_TYPE_DATA},
                                    {"Instruction", PAPI_MH_TYPE_INST},
                                    {"Unified", PAPI_MH_TYPE_UNIFIED},
                                    {0}};

static const struct word write_policies[] = {
    {"WriteThrough", PAPI_MH_TYPE_WT}, {"WriteBack", PAPI_MH_TYPE_WB}, {0}};

static const struct word allocation_policies[] = {{"ReadAllocate", PAPI_MH_TYPE_RD_ALLOC},
                                                  {"WriteAllocate", PAPI_MH_TYPE_WR_ALLOC},
                                                  {"ReadWriteAllocate", PAPI_MH_TYPE_RW_ALLOC},
                                                  {0}};

static int int_or_unknown(long long number)
{
    return number <= INT_MAX ? (int)number : 0;
}

static int read_number(struct survey *survey, int index, const char *name)
{
    return int_or_unknown(survey_number(survey, ATTRIBUTE_PATH, survey->cpu, index, name));
}

static int read_word(struct survey *survey, int index, const char *name, const struct word *words)
{
    char text[32];
    survey_text(survey, text, sizeof text, ATTRIBUTE_PATH, survey->cpu, index, name);
    while (words->text && !text_is(text_of(text), words->text))
        words++;
    return words->value;
}

static void read_geometry(struct survey *survey, int index, PAPI_mh_cache_info_t *cache)
{
    long long bytes = read_number(survey, index, "size") * 1024LL;
    int sets = read_number(survey, index, "number_of_sets");
    cache->line_size = read_number(survey, index, "coherency_line_size");
    cache->associativity = read_number(survey, index, "ways_of_associativity");
    cache->size = int_or_unknown(bytes);
    cache->num_lines = cache->line_size ? int_or_unknown(bytes / cache->line_size) : 0;
    /* The kernel writes 0 ways both for a fully associative cache and for an unknown one. */
    if (cache->associativity == 0 && sets == 1)
        cache->associativity = SHRT_MAX;
}

/* Clients look for the data cache first, in whatever order the kernel lists them. */
static void insert(PAPI_mh_level_t *level, PAPI_mh_cache_info_t cache)
{
    int slot = 0;
    while (slot < PAPI_MH_MAX_LEVELS && level->cache[slot].type)
        slot++;
    if (slot == PAPI_MH_MAX_LEVELS)
        return;
    if (cache.type & PAPI_MH_TYPE_DATA)
        for (; slot > 0 && !(level->cache[slot - 1].type & PAPI_MH_TYPE_DATA); slot--)
            level->cache[slot] = level->cache[slot - 1];
    level->cache[slot] = cache;
}

void caches_read(struct survey *survey, PAPI_mh_info_t *hierarchy)
{
    for (int index = 0;; index++) {
        int level = read_number(survey, index, "level");
        PAPI_mh_cache_info_t cache = {.type = read_word(survey, index, "type", types)};
        if (!level && !cache.type)
            return;
        if (!level || !cache.type || level > PAPI_MAX_MEM_HIERARCHY_LEVELS)
            continue;
        cache.type |= read_word(survey, index, "write_policy", write_policies);
        cache.type |= read_word(survey, index, "allocation_policy", allocation_policies);
        read_geometry(survey, index, &cache);
        insert(&hierarchy->level[level - 1], cache);
        if (level > hierarchy->levels)
            hierarchy->levels = level;
    }
}
