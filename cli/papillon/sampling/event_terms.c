#include "papillon/sampling/event_terms.h"

#include <errno.h>
#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"

bool event_terms_find(struct event_terms *event, int code)
{
    int count = papillon_event_terms(code, event->terms, MOST_TERMS);
    event->count = count > 0 && count <= MOST_TERMS ? count : 0;
    return event->count;
}

bool event_terms_is_clock(const papillon_term_t *term)
{
    return term->type == PERF_TYPE_SOFTWARE && term->config[0] == PERF_COUNT_SW_TASK_CLOCK;
}

bool event_terms_are_clock(const struct event_terms *event)
{
    return event->count == 1 && event_terms_is_clock(event->terms);
}

bool event_terms_are_grouped(const papillon_term_t *a, const papillon_term_t *b)
{
    return a->summand == b->summand && a->pmu == b->pmu;
}

struct perf_event_attr event_terms_attributes(const papillon_term_t *term)
{
    bool is_breakpoint = term->type == PERF_TYPE_BREAKPOINT;
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = term->type,
        .config = is_breakpoint ? 0 : term->config[0],
        .bp_type = is_breakpoint ? (uint32_t)term->config[0] : 0,
        .config1 = term->config[1],
        .config2 = term->config[2],
        .exclude_user = !(term->domain & PAPI_DOM_USER),
        .exclude_kernel = !(term->domain & PAPI_DOM_KERNEL),
        .exclude_hv = !(term->domain & PAPI_DOM_SUPERVISOR),
        .inherit = true,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

/* Apple's PMUs insist that guests be left out, and some others cannot do that. */
int event_terms_open(const struct perf_event_attr *attributes, int tid, int cpu, int leader)
{
    struct perf_event_attr in_host = *attributes;
    in_host.exclude_guest = true;
    long descriptor =
        syscall(SYS_perf_event_open, attributes, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
    if (descriptor < 0 && errno == EOPNOTSUPP)
        descriptor = syscall(SYS_perf_event_open, &in_host, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
    return (int)descriptor;
}

int event_terms_open_in_group(const struct event_terms *event, int term,
                              const struct perf_event_attr *attributes, int tid, int cpu,
                              int *leader)
{
    bool follows = term && *leader >= 0 &&
                   event_terms_are_grouped(&event->terms[term - 1], &event->terms[term]);
    int descriptor = follows ? event_terms_open(attributes, tid, cpu, *leader) : -1;
    return descriptor >= 0 ? descriptor : (*leader = event_terms_open(attributes, tid, cpu, -1));
}

bool event_terms_is_for_some_cores(const struct event_terms *event, int term)
{
    for (int i = 0; i < event->count; i++)
        if (event->terms[i].summand == event->terms[term].summand &&
            event->terms[i].pmu != event->terms[term].pmu)
            return true;
    return false;
}

enum usage_kind event_terms_usage_kind(const papillon_term_t *term)
{
    if (term->type != PERF_TYPE_SOFTWARE)
        return USAGE_KINDS;
    switch (term->config[0]) {
    case PERF_COUNT_SW_TASK_CLOCK:
        return term->domain == PAPI_DOM_USER     ? USAGE_USER_TIME
               : term->domain == PAPI_DOM_KERNEL ? USAGE_SYSTEM_TIME
                                                 : USAGE_TIME;
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        return USAGE_SWITCHES;
    case PERF_COUNT_SW_PAGE_FAULTS:
        return term->domain == PAPI_DOM_USER ? USAGE_FAULTS : USAGE_KINDS;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        return term->domain == PAPI_DOM_USER ? USAGE_MINOR_FAULTS : USAGE_KINDS;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        return term->domain == PAPI_DOM_USER ? USAGE_MAJOR_FAULTS : USAGE_KINDS;
    default:
        return USAGE_KINDS;
    }
}

bool event_terms_are_usage(const struct event_terms *event)
{
    for (int i = 0; i < event->count; i++)
        if (event_terms_usage_kind(&event->terms[i]) == USAGE_KINDS)
            return false;
    return event->count;
}

long long event_terms_value(const struct event_terms *event, const long long usage[USAGE_KINDS])
{
    double value = 0;
    for (const papillon_term_t *term = event->terms; term < event->terms + event->count; term++)
        value += term->weight * (double)usage[event_terms_usage_kind(term)];
    return llround(value);
}

static long long nanoseconds_of(struct timeval time)
{
    return (long long)time.tv_sec * NS_PER_SECOND + time.tv_usec * 1000;
}

void event_terms_read_usage(const struct rusage *usage, long long figures[USAGE_KINDS])
{
    figures[USAGE_USER_TIME] = nanoseconds_of(usage->ru_utime);
    figures[USAGE_SYSTEM_TIME] = nanoseconds_of(usage->ru_stime);
    figures[USAGE_TIME] = figures[USAGE_USER_TIME] + figures[USAGE_SYSTEM_TIME];
    figures[USAGE_MINOR_FAULTS] = usage->ru_minflt;
    figures[USAGE_MAJOR_FAULTS] = usage->ru_majflt;
    figures[USAGE_FAULTS] = usage->ru_minflt + usage->ru_majflt;
    figures[USAGE_SWITCHES] = usage->ru_nvcsw + usage->ru_nivcsw;
}
