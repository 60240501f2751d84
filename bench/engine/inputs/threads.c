/* Starts as many threads as it is told, each of which does little, and prints what each has added
 * to the process: kilobytes of address space, then resident kilobytes. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { STACK_BYTES = 64 << 10 };

struct usage {
    long mapped, resident;
};

static pthread_barrier_t all_started;

static struct usage usage_in_kilobytes(void)
{
    char line[256], *rest;
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file || !fgets(line, sizeof line, file)) {
        perror("/proc/self/statm");
        exit(EXIT_FAILURE);
    }
    fclose(file);
    long page = sysconf(_SC_PAGESIZE) / 1024, mapped = strtol(line, &rest, 10);
    return (struct usage){mapped * page, strtol(rest, NULL, 10) * page};
}

static void *do_little(void *number)
{
    char name[32];
    snprintf(name, sizeof name, "worker %p", number);
    pthread_barrier_wait(&all_started);
    for (;;)
        pause();
    return NULL;
}

int main(int count, char **arguments)
{
    long threads = count == 2 ? strtol(arguments[1], NULL, 10) : 0;
    pthread_attr_t attributes;
    if (threads < 1 || pthread_barrier_init(&all_started, NULL, (unsigned)threads + 1) != 0)
        return EXIT_FAILURE;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    usage_in_kilobytes(); /* so that its own cost comes first */
    struct usage before = usage_in_kilobytes();
    for (long i = 0; i < threads; i++) {
        pthread_t thread;
        if (pthread_create(&thread, &attributes, do_little, arguments) != 0)
            return EXIT_FAILURE;
    }
    pthread_barrier_wait(&all_started);
    struct usage after = usage_in_kilobytes();
    printf("%ld %ld\n", (after.mapped - before.mapped) / threads,
           (after.resident - before.resident) / threads);
    return EXIT_SUCCESS;
}
