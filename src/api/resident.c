#include "api/resident.h"

#include "api/api.h"
#include "base/file.h"
#include "base/sample_signal.h"
#include "engine/entry_point.h"
#include "sets/counting.h"
#include "sets/residents.h"
#include "sets/sampling.h"

int papillon_resident_prepare(const char *const *names, int count, bool is_multiplexed)
{
    return residents_prepare(names, (size_t)count, is_multiplexed);
}

static int start_resident(int first, int threshold, PAPI_overflow_handler_t handler, int *handle)
{
    return residents_start(first, threshold, handler, handle);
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
    residents_end(handle);
}

int papillon_resident_descriptor(unsigned first, unsigned last)
{
    return file_first_aside(first, last);
}
