#include "sets/residents.h"

#include <stdlib.h>

#include "base/file.h"
#include "events/components.h"
#include "events/user_events.h"
#include "sets/counting.h"
#include "sets/handles.h"
#include "sets/process.h"
#include "sets/sampler.h"

/* Written before there is a second thread that is counted. */
static struct {
    const struct event **events;
    size_t count;
    bool is_multiplexed;
} plan;

int residents_prepare(const char *const *names, size_t count, bool is_multiplexed)
{
    file_keep_descriptors_aside();
    int result = process_admit_residents();
    if (result == PAPI_OK && !(plan.events = calloc(count, sizeof(void *))))
        result = error_out_of_memory();
    for (size_t i = 0; result == PAPI_OK && i < count; i++)
        if (!(plan.events[i] = event_by_name(names[i])))
            result = error_code();
    user_events_hide(); /* the program may define its own, under the same names */
    plan.count = count;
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
        result = sampler_set_handler(set, plan.events[0]->code, threshold, 0, handler);
    return result == PAPI_OK ? counting_start(set) : result;
}

int residents_start(int first, int threshold, PAPI_overflow_handler_t handler, int *handle)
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

void residents_end(int handle)
{
    struct failure earlier;
    error_save(&earlier);
    struct eventset *set = handles_find(handle);
    if (set) {
        counting_stop(set, NULL);
        handles_destroy(set);
    }
    error_restore(&earlier);
}
