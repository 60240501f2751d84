/* Counts a loop through papi.h, twice over with a shutdown between, and prints both counts. It
 * handles a signal in each region. */
#include <papi.h>
#include <signal.h>
#include <stdio.h>

enum { TURNS = 5000000 };

static void ignore(int number)
{
    (void)number;
}

int main(void)
{
    for (int round = 0; round < 2; round++) {
        int set = PAPI_NULL;
        long long flops;
        volatile double sum = 0;
        if (PAPI_is_initialized() || PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
            PAPI_create_eventset(&set) || PAPI_add_event(set, PAPI_FP_OPS) || PAPI_start(set))
            return 1;
        for (int i = 0; i < TURNS; i++)
            sum += 1;
        signal(SIGUSR1, ignore);
        raise(SIGUSR1);
        if (PAPI_stop(set, &flops) || sum != TURNS)
            return 1;
        printf("set %d: %lld\n", set, flops);
        PAPI_shutdown();
    }
    return 0;
}
