/* An event as a weighted sum of the kernel's events, and how perf_event_open and /proc name those.
 */
#ifndef SAMPLING_EVENT_TERMS_H
#define SAMPLING_EVENT_TERMS_H

#include <linux/perf_event.h>
#include <sys/resource.h>

#include "papillon/sampling/procfs.h"

enum { MOST_TERMS = 48 };

struct event_terms {
    int count;
    papillon_term_t terms[MOST_TERMS];
};

/* False, with the library's reason recorded, if the event is no such sum. */
bool event_terms_find(struct event_terms *event, int code);

bool event_terms_is_clock(const papillon_term_t *term);

/* Whether the event is one such term. */
bool event_terms_are_clock(const struct event_terms *event);

/* Whether they go into one kernel group. */
bool event_terms_are_grouped(const papillon_term_t *a, const papillon_term_t *b);

/* It is inherited, and stamps its records as every ring wants them. */
struct perf_event_attr event_terms_attributes(const papillon_term_t *term);

/* Close-on-exec. Returns -1, with errno set, on failure. */
int event_terms_open(const struct perf_event_attr *attributes, int tid, int cpu, int leader);

/* The same for each term in turn, in the group of those before it if it belongs there and fits.
 * `*leader` is this function's to keep. */
int event_terms_open_in_group(const struct event_terms *event, int term,
                              const struct perf_event_attr *attributes, int tid, int cpu,
                              int *leader);

/* Whether another PMU counts the same on other processors. */
bool event_terms_is_for_some_cores(const struct event_terms *event, int term);

/* USAGE_KINDS if /proc has no such figure. */
enum usage_kind event_terms_usage_kind(const papillon_term_t *term);

/* Whether /proc has a figure for each term; and the event's value by such figures. */
bool event_terms_are_usage(const struct event_terms *event);
long long event_terms_value(const struct event_terms *event, const long long usage[USAGE_KINDS]);

/* Those figures, from what wait tells. */
void event_terms_read_usage(const struct rusage *usage, long long figures[USAGE_KINDS]);

#endif
