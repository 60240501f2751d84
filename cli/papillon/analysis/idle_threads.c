#include "papillon/analysis/idle_threads.h"

#include <string.h>

/* What a thread does that only starts, sleeps and ends. */
enum {
    IDLE_INSTRUCTIONS = 50000,
    IDLE_NS = 1000000,
    IDLE_CYCLES = 2000000,
    IDLE_OTHER_EVENTS = 100,
};

/* A thread that does this part of the busiest one's work is a worker, however short the run. */
#define WORKERS_SHARE 0.1L

/* The events that measure all of a thread's work, the best first. */
static const struct {
    const char *name;
    long long of_idle;
} measures[] = {
    {"PAPI_TOT_INS", IDLE_INSTRUCTIONS}, {"perf::INSTRUCTIONS", IDLE_INSTRUCTIONS},
    {"perf::TASK-CLOCK", IDLE_NS},       {"PAPI_TOT_CYC", IDLE_CYCLES},
    {"perf::CYCLES", IDLE_CYCLES},
};

/* Helpers do next to none, so a little of it marks a worker. */
static const char *const arithmetic[] = {"PAPI_FP_OPS", "PAPI_DP_OPS", "PAPI_SP_OPS",
                                         "PAPI_FP_INS"};

static const struct measurement *find(const struct stat_thread *thread, const char *name)
{
    const struct measurements lists[] = {thread->work, thread->events};
    for (size_t i = 0; i < LENGTH(lists); i++)
        for (size_t j = 0; j < lists[i].count; j++)
            if (strcmp(lists[i].items[j].name, name) == 0)
                return &lists[i].items[j];
    return NULL;
}

/* 0 for a perturbed event: translating a helper's code takes longer than running a worker's. */
static long double most_of(const struct stat_breakdown *breakdown, const char *name)
{
    long double most = 0;
    for (size_t i = 0; i < breakdown->thread_count; i++) {
        const struct measurement *own = find(&breakdown->threads[i], name);
        if (own && !(own->origin.flags & PAPILLON_PERTURBED))
            most = fmaxl(most, own->number.value);
    }
    return most;
}

/* Halfway, on a logarithmic scale. */
static long double between(long long of_idle, long double most)
{
    return sqrtl(of_idle * most);
}

/* False, with nothing marked, if no thread has the event. A thread whose count is missing, or is
 * zero for want of being seen, cannot be shown to have worked. */
static bool mark_by(struct stat_breakdown *breakdown, const char *name, long long of_idle)
{
    long double most = most_of(breakdown, name);
    long double least = fminl(between(of_idle, most), WORKERS_SHARE * most);
    for (size_t i = 0; most > 0 && i < breakdown->thread_count; i++) {
        const struct measurement *own = find(&breakdown->threads[i], name);
        breakdown->threads[i].is_idle = !own || own->number.value < least;
    }
    return most > 0;
}

static void unmark_by(struct stat_breakdown *breakdown, const char *name)
{
    long double most = most_of(breakdown, name), least = between(IDLE_OTHER_EVENTS, most);
    for (size_t i = 0; most > 0 && i < breakdown->thread_count; i++) {
        const struct measurement *own = find(&breakdown->threads[i], name);
        if (own && own->number.value >= least)
            breakdown->threads[i].is_idle = false;
    }
}

void idle_threads_mark(struct stat_breakdown *breakdown)
{
    bool is_judged = false;
    for (size_t i = 0; !is_judged && i < LENGTH(measures); i++)
        is_judged = mark_by(breakdown, measures[i].name, measures[i].of_idle);
    for (size_t i = 0; !is_judged && i < LENGTH(arithmetic); i++)
        is_judged = mark_by(breakdown, arithmetic[i], IDLE_OTHER_EVENTS);
    for (size_t i = 0; i < LENGTH(arithmetic); i++)
        unmark_by(breakdown, arithmetic[i]);
}
