/* Says from which call PAPI_ipc counts. It never calls PAPI_library_init. */
#include <papi.h>
#include <stdio.h>

enum { ROUNDS = 1000000 };

int main(void)
{
    float real_time, cpu_time, each_cycle;
    long long count;
    int failures = PAPI_ipc(&real_time, &cpu_time, &count, &each_cycle) != PAPI_OK;
    for (volatile int i = 0; i < ROUNDS; i++)
        continue;
    for (int call = 0; call < 2; call++)
        failures += PAPI_ipc(&real_time, &cpu_time, &count, &each_cycle) != PAPI_OK;
    printf("since the %s call\n", count > ROUNDS ? "first" : "latest");
    return failures;
}
