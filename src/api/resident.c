#include "api/resident.h"

#include <stdlib.h>

#include "api/api.h"
#include "base/file.h"
#include "base/sample_signal.h"
#include "engine/entry_point.h"
#include "events/components.h"
#include "events/user_events.h"
#include "sets/counting.h"
#include "sets/overflow.h"
#include "sets/sampling.h"

/* The events of every resident set. Written before there is a second thread that is counted. */
static struct {
    const struct event **events;
    size_t count;
    bool is_multiplexed;
} plan;

int papillon_resident_prepare(const char *const *names, int count, bool is_multiplexed)
{
    file_keep_descriptors_aside();
    int result = process_admit_residents();
    if (result == PAPI_OK && !(plan.events = calloc((size_t)count, sizeof(void *))))
        result = error_out_of_memory();
    for (int i = 0; result == PAPI_OK && i < count; i++)
        if (!(plan.events[i] = events_by_name(names[i])))
            result = error_code();
    user_events_hide(); /* the program may define its own, under the same names */
    plan.count = (size_t)count;
    plan.is_multiplexed = is_multiplexed;
    return result;
}

static int fill_and_start(struct eventset *set, int threshold, PAPI_overflow_handler_t handler)
{
    set->is_resident = true;
    set->target.wants_stacks = true;
    set->component = COMPONENT_CPU;
    set->target.is_multiplexed = plan.is_multiplexed;
    int result = PAPI_OK;
    for (size_t i = 0; result == PAPI_OK && i < plan.count; i++)
        result = eventset_add(set, plan.events[i]);
    if (result == PAPI_OK && handler)
        result = overflow_set_handler(set, plan.events[0]->code, threshold, 0, handler);
    return result == PAPI_OK ? counting_start(set) : result;
}

static int start_resident(int first, int threshold, PAPI_overflow_handler_t handler, int *handle)
{
    if (handles_create_resident(handle) != PAPI_OK)
        return error_code();
    struct eventset *set = handles_find(*handle);
    set->target.first_threshold = handler && first < threshold ? first : 0;
    int result = fill_and_start(set, threshold, handler);
    if (result != PAPI_OK) {
        handles_destroy(set);
        *handle = PAPI_NULL;
    }
    return result;
}
ENGINE_ENTRY_POINT(papillon_resident_start, start_resident);

const struct sample *papillon_resident_sample(void)
{
    return sampling_current();
}

void papillon_resident_use_alternate_stack(void)
{
    sample_signal_use_alternate_stack();
}

bool papillon_resident_share_signal(int signal, const struct sigaction *action,
                                    struct sigaction *old)
{
    return sample_signal_share(signal, action, old);
}

int papillon_resident_read(int handle, long long *values, papillon_origin_t *origins)
{
    struct eventset *set = handles_find(handle);
    API_TRY(set ? counting_read(set, values) : PAPI_ENOEVST);
    for (size_t i = 0; i < set->count; i++)
        origins[i] = counting_origin(set, i);
    return PAPI_OK;
}

void papillon_resident_end(int handle)
{
    handles_discard(handle);
}

int papillon_resident_descriptor(unsigned first, unsigned last)
{
    return file_first_aside(first, last);
}
