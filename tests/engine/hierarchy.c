#include "engine/hierarchy.h"

#include <string.h>

#include "support/scratch.h"

struct cache {
    struct shape shape;
    struct entry {
        uint64_t block, last_use;
    } * entries;
    uint64_t uses;
    bool is_fifo;
};

struct hierarchy {
    struct cache code, data[HIERARCHY_LEVELS], first_tlbs[2], second_tlbs[2];
    long long reached[HIERARCHY_LEVELS + 1][ACCESS_KINDS]; /* the last level is memory */
    long long walks[ACCESS_KINDS];
};

static void put_number(int index, const char *name, int number, const char *unit)
{
    char text[32];
    snprintf(text, sizeof text, "%d%s", number, unit);
    scratch_put(text, "sys/devices/system/cpu/cpu0/cache/index%d/%s", index, name);
}

static void pretend_cache(int index, int level, const char *type, struct shape shape)
{
    scratch_put(type, "sys/devices/system/cpu/cpu0/cache/index%d/type", index);
    put_number(index, "level", level, "");
    put_number(index, "size", shape.sets * shape.ways * HIERARCHY_LINE / 1024, "K");
    put_number(index, "ways_of_associativity", shape.ways, "");
    put_number(index, "coherency_line_size", HIERARCHY_LINE, "");
}

void hierarchy_pretend(const struct geometry *geometry)
{
    scratch_put("0", "sys/devices/system/cpu/online");
    pretend_cache(0, 1, "Instruction", geometry->code);
    for (int level = 1; level <= HIERARCHY_LEVELS; level++)
        pretend_cache(level, level, level == 1 ? "Data" : "Unified", geometry->data[level - 1]);
}

static struct cache empty_cache(struct shape shape)
{
    return (struct cache){shape, calloc((size_t)shape.sets * shape.ways, sizeof(struct entry)), 0,
                          false};
}

struct hierarchy *hierarchy_create(const struct geometry *geometry)
{
    struct hierarchy *hierarchy = calloc(1, sizeof *hierarchy);
    hierarchy->code = empty_cache(geometry->code);
    for (int level = 0; level < HIERARCHY_LEVELS; level++)
        hierarchy->data[level] = empty_cache(geometry->data[level]);
    for (int is_code = 0; is_code < 2; is_code++) {
        hierarchy->first_tlbs[is_code] = empty_cache((struct shape){1, is_code ? 128 : 64});
        hierarchy->first_tlbs[is_code].is_fifo = true;
        hierarchy->second_tlbs[is_code] = empty_cache((struct shape){1536 / 12, 12});
    }
    return hierarchy;
}

void hierarchy_destroy(struct hierarchy *hierarchy)
{
    free(hierarchy->code.entries);
    for (int level = 0; level < HIERARCHY_LEVELS; level++)
        free(hierarchy->data[level].entries);
    for (int is_code = 0; is_code < 2; is_code++) {
        free(hierarchy->first_tlbs[is_code].entries);
        free(hierarchy->second_tlbs[is_code].entries);
    }
    free(hierarchy);
}

static bool hits(struct cache *cache, uint64_t block)
{
    struct entry *set = cache->entries + block % (uint64_t)cache->shape.sets * cache->shape.ways;
    struct entry *oldest = set;
    for (struct entry *entry = set; entry < set + cache->shape.ways; entry++) {
        if (entry->last_use && entry->block == block) {
            entry->last_use = cache->is_fifo ? entry->last_use : ++cache->uses;
            return true;
        }
        if (entry->last_use < oldest->last_use)
            oldest = entry;
    }
    *oldest = (struct entry){block, ++cache->uses};
    return false;
}

static bool hits_every_line(struct cache *cache, uintptr_t first, uintptr_t last)
{
    bool all_hit = true;
    for (uint64_t line = first / HIERARCHY_LINE; line <= last / HIERARCHY_LINE; line++)
        all_hit &= hits(cache, line);
    return all_hit;
}

static void search(struct hierarchy *hierarchy, enum access_kind kind, uintptr_t first,
                   uintptr_t last)
{
    for (uint64_t page = first / HIERARCHY_PAGE; page <= last / HIERARCHY_PAGE; page++)
        hierarchy->walks[kind] += !hits(&hierarchy->first_tlbs[kind == FETCH], page) &&
                                  !hits(&hierarchy->second_tlbs[kind == FETCH], page);

    for (int level = 0; level < HIERARCHY_LEVELS; level++) {
        bool is_code = kind == FETCH && level == 0;
        if (hits_every_line(is_code ? &hierarchy->code : &hierarchy->data[level], first, last))
            return;
        hierarchy->reached[level + 1][kind]++;
    }
}

/* Code comes a line at a time, so an instruction can miss twice. */
static void fetch(struct hierarchy *hierarchy, uintptr_t first, uintptr_t last)
{
    hierarchy->reached[0][FETCH]++;
    search(hierarchy, FETCH, first, first);
    if (first / HIERARCHY_LINE != last / HIERARCHY_LINE)
        search(hierarchy, FETCH, last, last);
}

/* An operand that is larger than a line is an access for each line's worth. */
void hierarchy_access(struct hierarchy *hierarchy, enum access_kind kind, uintptr_t address,
                      int size)
{
    uintptr_t last = address + (uintptr_t)size - 1;
    if (kind == FETCH) {
        fetch(hierarchy, address, last);
        return;
    }
    for (uintptr_t first = address; first <= last; first += HIERARCHY_LINE) {
        hierarchy->reached[0][kind]++;
        search(hierarchy, kind, first,
               last - first < HIERARCHY_LINE ? last : first + HIERARCHY_LINE - 1);
    }
}

/* By the letters that follow the level: DCM, ICA, TCW, LDM, STM; or DM, IM and TL. */
static bool includes(const char *letters, enum access_kind kind)
{
    static const char *const subjects[] = {[FETCH] = "IT", [READ] = "DTL", [WRITE] = "DTS"};
    return strchr(subjects[kind], letters[0]) && letters[2] != (kind == WRITE ? 'R' : 'W');
}

long long hierarchy_count(const struct hierarchy *hierarchy, const char *preset)
{
    const char *letters = strrchr(preset, '_') + 1;
    int level = letters[-2] - '1';
    long long count = 0;
    for (enum access_kind kind = 0; kind < ACCESS_KINDS; kind++) {
        if (!includes(letters, kind))
            continue;
        if (strstr(preset, "TLB"))
            count += hierarchy->walks[kind];
        else if (letters[2] == 'M')
            count += hierarchy->reached[level + 1][kind];
        else if (letters[2] == 'H')
            count += hierarchy->reached[level][kind] - hierarchy->reached[level + 1][kind];
        else
            count += hierarchy->reached[level][kind];
    }
    return count;
}
