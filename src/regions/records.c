#include "regions/records.h"

#include <errno.h>
#include <unistd.h>

#include "util/clock.h"

enum { LONGEST_WAIT_SECONDS = 30, PAUSE_US = 500 };

static void make_mutex(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

/* 0 unless the run began with this process alone. */
static int64_t start_if_first(const struct run_origin *origin, const struct run *run)
{
    if (run->rank != NO_RANK || getpid() != origin->pid || origin->family.is_worker)
        return 0;
    return origin->family.id ? origin->family.start_ns : origin->ns;
}

struct process_records *records_make(const struct plan *plan, const struct run_origin *origin,
                                     const char *directory)
{
    struct arena arena = {0};
    struct process_records *records = arena_allocate(&arena, sizeof *records);
    if (!records || !(records->plan = plan_copy(plan, &arena)) ||
        !(records->directory = arena_copy_text(&arena, directory)))
        return NULL;
    records->pid = getpid();
    run_identify(origin, &records->run);
    output_folder_claim(directory, &records->run, start_if_first(origin, &records->run),
                        &records->saved);
    clock_gettime(CLOCK_REALTIME, &records->begun);
    make_mutex(&records->storing);
    return records;
}

/* ThreadSanitizer does not know that a timed lock can be had from a dead owner. */
bool records_take_turn(struct process_records *records)
{
    int result;
    int64_t limit_ns = clock_ns(CLOCK_MONOTONIC) + (int64_t)LONGEST_WAIT_SECONDS * NS_PER_SECOND;
    while ((result = pthread_mutex_trylock(&records->storing)) == EBUSY &&
           clock_ns(CLOCK_MONOTONIC) < limit_ns)
        usleep(PAUSE_US);
    return (result == EOWNERDEAD ? pthread_mutex_consistent(&records->storing) : result) == 0;
}
