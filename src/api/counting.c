/* Starting, reading and stopping event sets. */
#include "sets/counting.h"
#include "api/api.h"
#include "engine/entry_point.h"
#include "sets/fast_read.h"

static int start_set(int handle)
{
    struct eventset *set = NULL;
    API_TRY(api_set(handle, &set));
    return counting_start(set);
}
ENGINE_ENTRY_POINT(PAPI_start, start_set);

int PAPI_stop(int handle, long long *values)
{
    struct eventset *set = NULL;
    API_TRY(api_set(handle, &set));
    return counting_stop(set, values);
}

static __attribute__((noinline)) int read_set(int handle, long long *values)
{
    if (values && fast_read_has_clock(handle) && !thread_clock.tsc.rate &&
        fast_read_clock(handle, tsc_clock_ticks(0), values))
        return PAPI_OK;
    struct eventset *set = NULL;
    API_TRY(api_set(handle, &set));
    API_NEED(values);
    return counting_read(set, values);
}

static __attribute__((noinline)) int read_clock_or_set(int handle, long long *values)
{
    bool is_read = values && fast_read_has_clock(handle) && thread_clock.tsc.rate &&
                   fast_read_clock(handle, tsc_clock_ticks(thread_clock.tsc.rate), values);
    return __builtin_expect(is_read, true) ? PAPI_OK : read_set(handle, values);
}

/* Each of the two fast reads calls nothing, and so needs no frame. */
int PAPI_read(int handle, long long *values)
{
    return values && fast_read_registers(handle, values) ? PAPI_OK
                                                         : read_clock_or_set(handle, values);
}

int PAPI_read_ts(int handle, long long *values, long long *cycles)
{
    API_NEED(cycles);
    API_TRY(PAPI_read(handle, values));
    *cycles = PAPI_get_real_cyc();
    return *cycles < 0 ? (int)*cycles : PAPI_OK;
}

int PAPI_accum(int handle, long long *values)
{
    struct eventset *set = NULL;
    API_TRY(api_set(handle, &set));
    API_NEED(values);
    return counting_accumulate(set, values);
}

int PAPI_reset(int handle)
{
    struct eventset *set = NULL;
    API_TRY(api_set(handle, &set));
    return counting_write(set, NULL);
}

int PAPI_write(int handle, long long *values)
{
    struct eventset *set = NULL;
    API_TRY(api_set(handle, &set));
    API_NEED(values);
    return counting_write(set, values);
}

int papillon_value_origin(int handle, int position, papillon_origin_t *origin)
{
    struct eventset *set = NULL;
    API_TRY(api_set(handle, &set));
    API_NEED(origin);
    if (position < 0 || (size_t)position >= set->count)
        return error_set(PAPI_EINVAL, "event set %d has %zu events, so there is no position %d",
                         handle, set->count, position);
    *origin = counting_origin(set, (size_t)position);
    return PAPI_OK;
}
