/* Stands for another PAPI and its libsde, on a machine where they cannot count. */
#include <papi.h>
#include <sde_lib.h>

int PAPI_library_init(int version)
{
    (void)version;
    return PAPI_ENOSUPP;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the prototype is PAPI's
int PAPI_ipc(float *real_time, float *cpu_time, long long *count, float *each_cycle)
{
    (void)real_time, (void)cpu_time, (void)count, (void)each_cycle;
    return PAPI_ENOSUPP;
}

papi_handle_t papi_sde_init(const char *library_name)
{
    (void)library_name;
    return NULL;
}
