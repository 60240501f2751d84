#include "papillon/launch/caches.h"

#include "common/events.h"
#include "common/tool.h"
#include "papillon/support/intern.h"

static const char *chosen;

void caches_choose(const char *text)
{
    if (!text_trim(text_of(text)).length)
        tool_refuse("--caches names no caches; try --caches standard");
    chosen = text;
    caches_get(&(struct geometry){0});
    events_use_caches(text);
}

void caches_get(struct geometry *geometry)
{
    const char *text = chosen ? chosen : secure_getenv("PAPILLON_CACHES");
    struct failure failure;
    if (geometry_choose(PAPI_get_hardware_info(), text_trim(text_of(text ? text : "")), geometry,
                        &failure) != PAPI_OK)
        tool_refuse("%s: %s", chosen ? "--caches" : "PAPILLON_CACHES", failure.reason);
}

static const char *add_cache(const char *before, const char *name, struct cache_shape shape)
{
    static const char *const units[] = {"", "K", "M"};
    unsigned long long size = geometry_bytes(shape);
    size_t unit = 0;
    for (; size % 1024 == 0 && unit + 1 < LENGTH(units); unit++)
        size /= 1024;
    return size ? intern_print("%s%s=%llu%s/%u,", before, name, size, units[unit], shape.ways)
                : before;
}

const char *caches_describe(const struct geometry *geometry)
{
    const char *text = add_cache("", "L1I", geometry->instructions);
    text = add_cache(add_cache(text, "L1D", geometry->data[0]), "L2", geometry->data[1]);
    struct cache_shape tlb = geometry->data_tlbs[geometry->data_tlbs[1].sets != 0];
    return intern_print("%sTLB=%u/%u", add_cache(text, "L3", geometry->data[2]),
                        tlb.sets * tlb.ways, tlb.ways);
}
