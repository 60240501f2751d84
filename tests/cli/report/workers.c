/* workers ROUNDS: two threads add doubles, one adds integers, two sleep, and the first waits. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static long rounds;

static void *add_doubles(void *unused)
{
    volatile double sum = 0;
    for (long i = 0; i < rounds; i++)
        sum = sum + 1;
    return unused;
}

static void *add_integers(void *unused)
{
    volatile long sum = 0;
    for (long i = 0; i < 2 * rounds; i++)
        sum = sum + 1;
    return unused;
}

static void *rest(void *unused)
{
    usleep(1000);
    return unused;
}

int main(int count, char **arguments)
{
    void *(*const jobs[])(void *) = {rest, add_doubles, add_integers, rest, add_doubles};
    pthread_t threads[sizeof jobs / sizeof *jobs];
    rounds = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        if (pthread_create(&threads[i], NULL, jobs[i], NULL) != 0)
            return EXIT_FAILURE;
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        pthread_join(threads[i], NULL);
    return EXIT_SUCCESS;
}
