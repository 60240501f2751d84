/* A group of events that the engine counts or models. */
#include "base/error.h"
#include "base/sample_signal.h"
#include "engine/remote/attach/refusal.h"
#include "engine/remote/toll.h"
#include "sources/software/plan.h"
#include "sources/software/software.h"
#include "util/array.h"

enum { SAMPLES_AT_ONCE = 64 };

struct member {
    engine_mask counters;
    struct engine_sampler *sampler;
};

struct group {
    struct member *members;
    size_t count, sampler_count;
    bool misses_kernel; /* which its domain asks for */
    struct order order;
    struct engine_session session;
    struct engine_attachment attachment; /* its task is 0 for the thread that starts the group */
    uint64_t at_start[ENGINE_COUNTERS];
    struct settled_time {
        int64_t ns, own_ns;
        uint64_t gain[ENGINE_COUNTERS];
    } settled; /* since the start */
};

static struct engine_sampler *add_sampler(struct group *group, engine_mask counters,
                                          int64_t threshold)
{
    struct engine_session *session = &group->session;
    struct engine_sampler **samplers =
        array_grow(session->samplers, group->sampler_count, sizeof(void *));
    if (!samplers)
        return NULL;
    session->samplers = samplers;
    struct engine_sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return NULL;
    sampler->counters = counters;
    sampler->threshold = threshold;
    return samplers[group->sampler_count++] = sampler;
}

static int report(const struct refusal *refusal)
{
    return error_set(refusal->kind == REFUSAL_GONE        ? PAPI_ESYS
                     : refusal->kind == REFUSAL_FORBIDDEN ? PAPI_EPERM
                                                          : PAPI_ENOSUPP,
                     "cannot count in software: %s", refusal->text);
}

static int check_target(const struct target *target, int64_t threshold)
{
    if (target->cpu != -1)
        return error_set(PAPI_ENOSUPP,
                         "there is no PMU to use, and software can count threads, not a processor");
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
    struct refusal refusal = {0};
    if (!*handle && target->task && !engine_can_attach(target->task, &refusal))
        return report(&refusal);
    if (!*handle && !(*handle = calloc(1, sizeof **handle)))
        return error_out_of_memory();
    struct group *group = *handle;
    if ((counter->config & (ENGINE_CACHE_MASK | ENGINE_TLB_MASK)) &&
        software_describe_geometry(&group->order.geometry) != PAPI_OK)
        return error_code();
    struct member *members = array_grow(group->members, group->count, sizeof *members);
    if (!members)
        return error_out_of_memory();
    group->members = members;

    struct member member = {counter->config, NULL};
    if (threshold && !(member.sampler = add_sampler(group, member.counters, threshold)))
        return error_out_of_memory();
    members[group->count++] = member;
    plan_add(&group->order, member.counters);
    group->session.counters = group->order.counters;
    group->session.details = group->order.details;
    group->session.geometry = &group->order.geometry;
    group->session.inherits = target->inherits;
    group->attachment =
        (struct engine_attachment){.task = target->task, .session = &group->session};
    group->misses_kernel = target->domain & PAPI_DOM_KERNEL;
    return PAPI_OK;
}

static void translated_close(struct group *group)
{
    engine_disinherit(&group->session);
    for (size_t i = 0; i < group->sampler_count; i++)
        free(group->session.samplers[i]);
    free(group->session.samplers);
    free(group->members);
    free(group);
}

static int start_attached(struct group *group)
{
    struct refusal refusal = {0};
    group->settled = (struct settled_time){0};
    return engine_attach(&group->attachment, group->at_start, &refusal) ? PAPI_OK
                                                                        : report(&refusal);
}

static int start_session(struct group *group, bool resumes)
{
    group->settled = (struct settled_time){0};
    group->session.sampler_count = resumes ? 0 : group->sampler_count;
    group->session.spares_processes = resumes;
    const char *failure = engine_start(&group->session, group->at_start);
    return failure ? error_set(PAPI_ECMP, "cannot count in software: %s", failure) : PAPI_OK;
}

static int translated_start(struct group *group)
{
    if (group->attachment.task)
        return start_attached(group);
    for (size_t i = 0; i < group->sampler_count; i++)
        group->session.samplers[i]->signal = sample_signal_number();
    return start_session(group, false);
}

static int translated_resume(struct group *group)
{
    return start_session(group, true);
}

static int report_loss(const char *reason)
{
    return error_set(PAPI_ECLOST, "part of the region was not counted: %s", reason);
}

static int read_totals(struct group *group, uint64_t totals[ENGINE_COUNTERS])
{
    if (!group->attachment.task) {
        const char *failure = engine_read(&group->session, totals);
        return failure ? report_loss(failure) : PAPI_OK;
    }
    struct refusal refusal = {0};
    return engine_read_attached(&group->attachment, totals, &refusal) ? PAPI_OK
                                                                      : report_loss(refusal.text);
}

static int translated_read(struct group *group, long long *totals, unsigned *flags)
{
    uint64_t now[ENGINE_COUNTERS];
    if (read_totals(group, now) != PAPI_OK)
        return error_code();
    if (plan_lacks_tiles(group->session.counters, now, group->at_start))
        return error_set(PAPI_ECLOST, PLAN_TILES_RAN);
    if (group->misses_kernel)
        *flags |= PAPILLON_USER_ONLY;
    for (size_t i = 0; i < group->count; i++)
        totals[i] = plan_gain(group->members[i].counters, now, group->at_start);
    return PAPI_OK;
}

/* Each stretch is corrected by the work in it, since a later one may be of another nature. */
static int64_t translated_own_ns(struct group *group, int64_t ns)
{
    enum { SHORTEST_STRETCH_NS = 4000000 };
    struct settled_time *settled = &group->settled;
    uint64_t gain[ENGINE_COUNTERS];
    if (read_totals(group, gain) != PAPI_OK)
        return ns;
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        gain[counter] -= group->at_start[counter] + settled->gain[counter];
    int64_t stretch_ns = ns > settled->ns ? ns - settled->ns : 0;
    int64_t own_ns = settled->own_ns + toll_own_parts(stretch_ns, 0, gain).user_ns;
    if (stretch_ns - (int64_t)gain[ENGINE_OVERHEAD_NS] >= SHORTEST_STRETCH_NS) {
        settled->ns = ns;
        settled->own_ns = own_ns;
        for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
            settled->gain[counter] += gain[counter];
    }
    return own_ns;
}

static void translated_stop(struct group *group)
{
    if (group->attachment.task)
        engine_detach(&group->attachment);
    else
        engine_stop(&group->session);
}

static void translated_forked(struct group *group)
{
    group->attachment.process = NULL;
    engine_forget_attachments();
}

static size_t translated_take_samples(struct group *group, size_t position, struct sample *samples,
                                      size_t room)
{
    struct engine_sample taken[SAMPLES_AT_ONCE];
    size_t count = engine_take_samples(&group->session, group->members[position].sampler, taken,
                                       room < SAMPLES_AT_ONCE ? room : SAMPLES_AT_ONCE);
    for (size_t i = 0; i < count; i++)
        samples[i] = (struct sample){taken[i].pc, taken[i].thresholds};
    return count;
}

const struct source software_source = {
    .traits = {.needs_engine = true, .is_safe_in_handler = true, .scope = SCOPE_TARGET},
    .add = translated_add,
    .close = translated_close,
    .start = translated_start,
    .read = translated_read,
    .stop = translated_stop,
    .own_ns = translated_own_ns,
    .forked = translated_forked,
    .resume = translated_resume,
    .take_samples = translated_take_samples,
};
