/* A plugin that counts while it is being loaded. */
#include <papi.h>

int starter_result = PAPI_EMISC;

__attribute__((constructor)) static void count_a_region(void)
{
    int set = PAPI_NULL;
    long long value;
    if (PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT &&
        PAPI_create_eventset(&set) == PAPI_OK && PAPI_add_event(set, PAPI_TOT_INS) == PAPI_OK &&
        PAPI_start(set) == PAPI_OK)
        starter_result = PAPI_stop(set, &value);
}
