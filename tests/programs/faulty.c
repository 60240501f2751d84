/* Has a leak and a race, which a sanitizer must still find. */
#include <pthread.h>
#include <stdlib.h>

static void *volatile latest;

static void *allocate(void *unused)
{
    for (int i = 0; i < 100; i++)
        latest = malloc(100);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, allocate, NULL);
    allocate(NULL);
    return pthread_join(thread, NULL);
}
