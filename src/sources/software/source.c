/* A group of events that the engine counts or models. */
#include "base/error.h"
#include "base/sample_signal.h"
#include "sources/software/software.h"
#include "util/array.h"

enum { SAMPLES_AT_ONCE = 64 };

struct member {
    engine_mask counters;
    struct engine_sampler *sampler;
};

struct group {
    struct member *members;
    size_t count;
    bool misses_kernel; /* which its domain asks for */
    unsigned cache_depth;
    struct geometry geometry;
    struct engine_session session;
    uint64_t at_start[ENGINE_COUNTERS];
};

/* A level must be modelled if the sum tells what it serves from what lies beyond it. */
static unsigned depth_for(engine_mask counters)
{
    engine_mask differs = counters ^ counters >> 1;
    for (unsigned depth = MODEL_CACHE_LEVELS; depth > 1; depth--)
        for (int access = 0; access < ACCESS_KINDS; access++)
            if (differs & ENGINE_BIT(ENGINE_SERVED(access, depth - 1)))
                return depth;
    return 1;
}

/* A bit for each level that serves this kind of access. */
static unsigned levels_of(engine_mask counters, enum access_kind kind)
{
    return counters >> ENGINE_SERVED(kind, 0) & ((2U << MODEL_CACHE_LEVELS) - 1);
}

static unsigned details_for(engine_mask counters)
{
    const unsigned first_two = 3, fetches = levels_of(counters, ACCESS_FETCH),
                   reads = levels_of(counters, ACCESS_READ);
    return ((fetches & first_two) || (fetches && !reads) ? ENGINE_EACH_FETCH : 0) |
           (reads != levels_of(counters, ACCESS_WRITE) ? ENGINE_WRITES_APART : 0);
}

static struct engine_sampler *add_sampler(struct engine_session *session, engine_mask counters,
                                          int64_t threshold)
{
    struct engine_sampler **samplers =
        array_grow(session->samplers, session->sampler_count, sizeof(void *));
    if (!samplers)
        return NULL;
    session->samplers = samplers;
    struct engine_sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return NULL;
    sampler->counters = counters;
    sampler->threshold = threshold;
    return samplers[session->sampler_count++] = sampler;
}

static int check_target(const struct target *target, int64_t threshold)
{
    if (target->task != 0 || target->cpu != -1)
        return error_set(PAPI_ENOSUPP,
                         "there is no PMU to use, and software can count only the thread that "
                         "starts the set, not %s",
                         target->task ? "another task" : "a processor");
    if (!(target->domain & PAPI_DOM_USER))
        return error_set(PAPI_EINVAL_DOM, "there is no PMU to use, and software can count only "
                                          "user mode, which the domain leaves out");
    if (target->inherits && threshold)
        return error_set(PAPI_ENOSUPP, "software counts cannot be sampled in a set that inherits");
    return PAPI_OK;
}

static int translated_add(struct group **handle, const struct counter *counter,
                          const struct target *target, int64_t threshold)
{
    if (check_target(target, threshold) != PAPI_OK)
        return error_code();
    const char *obstacle = *handle ? NULL : engine_unavailable();
    if (obstacle)
        return error_set(PAPI_ENOEVNT, "there is no PMU to use, and %s", obstacle);
    if (!*handle && !(*handle = calloc(1, sizeof **handle)))
        return error_out_of_memory();
    struct group *group = *handle;
    if ((counter->config & (ENGINE_CACHE_MASK | ENGINE_TLB_MASK)) &&
        software_describe_geometry(&group->geometry) != PAPI_OK)
        return error_code();
    struct member *members = array_grow(group->members, group->count, sizeof *members);
    if (!members)
        return error_out_of_memory();
    group->members = members;

    struct member member = {counter->config, NULL};
    if (threshold && !(member.sampler = add_sampler(&group->session, member.counters, threshold)))
        return error_out_of_memory();
    if (member.sampler) {
        member.sampler->keeps_calls = target->wants_stacks;
        member.sampler->first_threshold = target->first_threshold;
    }
    members[group->count++] = member;
    group->session.counters |= member.counters;
    if (member.counters & ENGINE_BIT(ENGINE_SINGLE_OPERATIONS))
        group->session.counters |= ENGINE_BIT(ENGINE_TILE_PRODUCTS);
    group->session.details |= details_for(member.counters);
    group->misses_kernel = target->domain & PAPI_DOM_KERNEL;
    group->session.inherits = target->inherits;
    if (depth_for(member.counters) > group->cache_depth)
        group->cache_depth = depth_for(member.counters);
    group->session.geometry = &group->geometry;
    return PAPI_OK;
}

static void translated_close(struct group *group)
{
    engine_disinherit(&group->session);
    for (size_t i = 0; i < group->session.sampler_count; i++)
        free(group->session.samplers[i]);
    free(group->session.samplers);
    free(group->members);
    free(group);
}

static int translated_start(struct group *group)
{
    group->geometry.cache_depth = group->cache_depth;
    for (size_t i = 0; i < group->session.sampler_count; i++)
        group->session.samplers[i]->signal = sample_signal_number();
    const char *failure = engine_start(&group->session, group->at_start);
    return failure ? error_set(PAPI_ECMP, "cannot count in software: %s", failure) : PAPI_OK;
}

static int translated_read(struct group *group, long long *totals, unsigned *flags)
{
    uint64_t now[ENGINE_COUNTERS];
    const char *failure = engine_read(&group->session, now);
    if (failure)
        return error_set(PAPI_ECLOST, "part of the region was not counted: %s", failure);
    if ((group->session.counters & ENGINE_BIT(ENGINE_SINGLE_OPERATIONS)) &&
        now[ENGINE_TILE_PRODUCTS] != group->at_start[ENGINE_TILE_PRODUCTS])
        return error_set(PAPI_ECLOST, "the operations of AMX tile instructions cannot be counted");
    if (group->misses_kernel)
        *flags |= PAPILLON_USER_ONLY;
    for (size_t i = 0; i < group->count; i++) {
        uint64_t sum = 0;
        for (engine_mask left = group->members[i].counters; left; left &= left - 1) {
            int counter = __builtin_ctzll(left);
            sum += now[counter] - group->at_start[counter];
        }
        /* Hits fall short by one for an instruction that misses two lines. */
        totals[i] = (long long)sum < 0 ? 0 : (long long)sum;
    }
    return PAPI_OK;
}

static void translated_stop(struct group *group)
{
    engine_stop(&group->session);
}

static size_t translated_take_samples(struct group *group, size_t position, struct sample *samples,
                                      size_t room)
{
    struct engine_sample taken[SAMPLES_AT_ONCE];
    size_t count = engine_take_samples(&group->session, group->members[position].sampler, taken,
                                       room < SAMPLES_AT_ONCE ? room : SAMPLES_AT_ONCE);
    for (size_t i = 0; i < count; i++)
        samples[i] = (struct sample){.pc = taken[i].pc,
                                     .thresholds = taken[i].thresholds,
                                     .calls_since = taken[i].calls_since};
    return count;
}

const struct source software_source = {
    .traits = {.needs_engine = true, .is_safe_in_handler = true, .scope = SCOPE_TARGET},
    .add = translated_add,
    .close = translated_close,
    .start = translated_start,
    .read = translated_read,
    .stop = translated_stop,
    .take_samples = translated_take_samples,
};
