#include "sets/overflow.h"

#include <stdlib.h>

#include "base/lock.h"
#include "sets/profile.h"

/* NULL, with the error recorded, unless the event's sampler may be changed. */
static struct member *find_member(struct eventset *set, int code, int threshold)
{
    if (eventset_check_stopped(set) != PAPI_OK)
        return NULL;
    struct member *member = eventset_find(set, code);
    if (!member)
        error_set(PAPI_ENOEVNT, "event %#x is not in event set %d", (unsigned)code, set->handle);
    else if (threshold < 0)
        error_set(PAPI_EINVAL, "the threshold is %d, and may not be negative", threshold);
    else if (threshold == 0 && !member->sampler)
        error_set(PAPI_EINVAL, "a threshold of 0 turns sampling off, and %s is not sampled",
                  member->event->name);
    else if (set->terms[member->first_term].counter.is_double)
        error_set(PAPI_ECOMBO, "%s has floating-point values, which have no thresholds",
                  member->event->name);
    else if (member - set->members >= SAMPLED_POSITIONS)
        error_set(PAPI_ECOUNT, "only the first %d events of a set can be sampled",
                  SAMPLED_POSITIONS);
    else
        return member;
    return NULL;
}

static int turn_off(struct eventset *set, struct member *member)
{
    lock_take(LOCK_SETS);
    eventset_free_sampler(member->sampler);
    member->sampler = NULL;
    set->groups_are_stale = true;
    lock_release(LOCK_SETS);
    return PAPI_OK;
}

static int check_company(const struct eventset *set, const struct member *member,
                         bool is_forced_software)
{
    for (const struct member *other = set->members; other < set->members + set->count; other++)
        if (other != member && other->sampler &&
            other->sampler->is_forced_software != is_forced_software)
            return error_set(
                PAPI_ECNFLCT,
                "either all of a set's sampled events force software overflow, or none does");
    return PAPI_OK;
}

/* Takes over the profile of `wanted`. Opening the groups now shows whether the event can be
 * sampled. */
static int turn_on(struct eventset *set, struct member *member, struct sampler wanted)
{
    int result = check_company(set, member, wanted.is_forced_software);
    struct sampler *sampler = result == PAPI_OK ? malloc(sizeof *sampler) : NULL;
    if (!sampler) {
        free(wanted.profile);
        return result == PAPI_OK ? error_out_of_memory() : result;
    }
    *sampler = wanted;
    struct sampler *earlier = member->sampler;
    member->sampler = sampler;
    set->groups_are_stale = true;
    result = eventset_open_groups(set);
    if (result != PAPI_OK)
        member->sampler = earlier;
    eventset_free_sampler(result == PAPI_OK ? earlier : sampler);
    return result;
}

int overflow_set_handler(struct eventset *set, int code, int threshold, int flags,
                         PAPI_overflow_handler_t handler)
{
    struct member *member = find_member(set, code, threshold);
    if (!member)
        return error_code();
    if (threshold == 0)
        return turn_off(set, member);
    if (!handler)
        return error_null_argument("the overflow handler");
    return turn_on(set, member,
                   (struct sampler){.threshold = threshold,
                                    .is_forced_software = flags & PAPI_OVERFLOW_FORCE_SW,
                                    .handler = handler});
}

int overflow_set_profile(struct eventset *set, int code, int threshold, int flags,
                         const PAPI_sprofil_t *regions, int count)
{
    struct member *member = find_member(set, code, threshold);
    if (!member)
        return error_code();
    if (threshold == 0)
        return turn_off(set, member);
    struct profile *profile = profile_create(regions, count, flags);
    if (!profile)
        return error_code();
    return turn_on(set, member,
                   (struct sampler){.threshold = threshold,
                                    .is_forced_software = flags & PAPI_PROFIL_FORCE_SW,
                                    .profile = profile});
}
