#include "engine/replay/models.h"

#include "engine/system.h"

static bool map(struct model_memory *memory, size_t size)
{
    *memory = (struct model_memory){host_map(0, size, PROT_READ | PROT_WRITE), size};
    return memory->start != NULL;
}

static void unmap(struct model_memory *memory)
{
    if (memory->start)
        host_unmap(memory->start, memory->size);
    memory->start = NULL;
}

static bool prepare_caches(struct models *models, const struct geometry *geometry)
{
    static atomic_flag has_first;
    struct model_memory *memory = &models->further_caches;
    if (!models->replay_caches) {
        cache_model_create(&models->caches, geometry);
        models->replay_caches = arch_cache_replayer();
    }
    if (geometry->cache_depth <= 1 || memory->start)
        return true;
    if (!map(memory, cache_model_further_size(geometry)))
        return false;
    /* Sets are visited at random, and would each miss the TLB. But many threads do little. */
    bool is_first = !atomic_flag_test_and_set(&has_first);
    system_call(SYS_madvise, (uintptr_t)memory->start, memory->size,
                is_first ? MADV_HUGEPAGE : MADV_NOHUGEPAGE, 0);
    sharing_create(&models->sharing, geometry);
    cache_model_add_further(&models->caches, geometry, memory->start);
    return true;
}

static bool prepare_tlbs(struct models *models, const struct geometry *geometry)
{
    if (models->tlb_entries.start) {
        page_sizes_distrust(models->page_sizes);
        return true;
    }
    if (!map(&models->tlb_entries, sizeof *models->page_sizes + tlb_model_size(geometry)))
        return false;
    models->page_sizes = models->tlb_entries.start;
    page_sizes_create(models->page_sizes);
    tlb_model_create(&models->tlbs, geometry, models->page_sizes + 1, &models->page_sizes->oracle);
    return true;
}

bool models_prepare(struct models *models, const struct engine_session *session)
{
    return (!(session->counters & ENGINE_CACHE_MASK) ||
            prepare_caches(models, session->geometry)) &&
           (!(session->counters & ENGINE_TLB_MASK) || prepare_tlbs(models, session->geometry));
}

void models_destroy(struct models *models)
{
    sharing_leave(&models->sharing);
    unmap(&models->further_caches);
    unmap(&models->tlb_entries);
}

void models_serve(struct models *models, const struct engine_session *first)
{
    engine_mask wanted = 0;
    unsigned depth = 0;
    for (const struct engine_session *session = first; session; session = session->next) {
        wanted |= session->counters;
        if ((session->counters & ENGINE_CACHE_MASK) && session->geometry->cache_depth > depth)
            depth = session->geometry->cache_depth;
    }
    models->wanted = wanted;
    models->caches.depth = depth;
}
