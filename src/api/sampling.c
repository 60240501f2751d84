/* Overflow handlers and profiles. */
#include "api/api.h"
#include "sets/overflow.h"

int PAPI_overflow(int handle, int code, int threshold, int flags, PAPI_overflow_handler_t handler)
{
    struct eventset *set;
    API_TRY(api_set(handle, &set));
    return overflow_set_handler(set, code, threshold, flags, handler);
}

int PAPI_sprofil(PAPI_sprofil_t *regions, int count, int handle, int code, int threshold, int flags)
{
    struct eventset *set;
    API_TRY(api_set(handle, &set));
    return overflow_set_profile(set, code, threshold, flags, regions, count);
}

int PAPI_profil(void *buffer, unsigned size, vptr_t offset, unsigned scale, int handle, int code,
                int threshold, int flags)
{
    return PAPI_sprofil(&(PAPI_sprofil_t){buffer, size, offset, scale}, 1, handle, code, threshold,
                        flags);
}

int PAPI_get_overflow_event_index(int handle, long long vector, int *positions, int *number)
{
    struct eventset *set;
    API_TRY(api_set(handle, &set));
    API_NEED(positions);
    API_NEED(number);
    if (vector == 0 || *number < 1 || set->count == 0)
        return error_set(PAPI_EINVAL,
                         "the vector, the room for positions and the event set must not be empty");
    int found = 0;
    for (int i = 0; i < (int)set->count && i < SAMPLED_POSITIONS && found < *number; i++)
        if ((unsigned long long)vector >> i & 1)
            positions[found++] = i;
    *number = found;
    return PAPI_OK;
}
