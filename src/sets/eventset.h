/* An event set, and which events it holds.
 *
 * One thread at a time may change a set. A running set counts the thread that started it, unless
 * its target says otherwise, and any thread may read or stop it. */
#ifndef SETS_EVENTSET_H
#define SETS_EVENTSET_H

#include "base/error.h"
#include "events/events.h"
#include "sources/pmu_register.h"
#include "sources/sources.h"

/* One counter behind an event. */
struct term {
    struct counter counter;
    struct placement placement;
    size_t position;            /* in its group */
    _Atomic long long baseline; /* the total at which its value is zero */
    long long final_total;
    long long forked_baseline; /* for a child that is being forked, whose totals start from zero */
    _Atomic long long most;    /* that it has been, once the engine's time was taken off */
    struct pmu_register reg;   /* for FAST_READ_REGISTERS */
};

/* What is to happen each time that an event passes a threshold. */
struct sampler {
    int64_t threshold;
    bool is_forced_software;
    PAPI_overflow_handler_t handler; /* either this, */
    struct profile *profile;         /* or this */
    _Atomic long long next_total;    /* at which the next sample is due */
};

struct member {
    const struct event *event;
    size_t first_term, term_count;
    const struct formula *formula; /* NULL if the one term is the value */
    int64_t hertz;
    _Atomic long long offset; /* what PAPI_write has added to a formula's value */
    papillon_provenance_t provenance;
    struct sampler *sampler; /* NULL unless the event is sampled */
};

enum run_state {
    SET_STOPPED,
    SET_STARTING,
    SET_RUNNING,
    SET_STOPPING,
    SET_FROZEN, /* running as far as the user knows, but its thread has ended or is the parent's */
};

/* See fast_read.h. */
enum fast_read { FAST_READ_NONE, FAST_READ_REGISTERS, FAST_READ_CLOCK };

enum { NO_COMPONENT = -1, SEEN_CODES = 1024 };

struct eventset {
    int handle;
    int component; /* its first event's, unless one was assigned */
    struct target target;
    int granularity;
    pid_t attached_task; /* as the user gave it; 0 for none */
    bool is_cpu_attached;

    struct member *members;
    struct term *terms;
    size_t count, term_count;
    uint8_t seen_codes[SEEN_CODES / 8]; /* a bit for each that was added, to spare a search */
    struct group *groups[SOURCE_COUNT];
    size_t group_sizes[SOURCE_COUNT];
    bool needs_engine, needs_native_code; /* some term does; no set can have both */
    bool avoids_pmu; /* the host filters one of its events, so all are counted without the PMU */
    bool groups_are_stale; /* they do not match the members, and must be opened again */

    _Atomic enum run_state state;
    _Atomic unsigned other_readers; /* other threads that are reading it */
    _Atomic unsigned own_readers;   /* its thread, and signal handlers that interrupt that */
    struct thread *_Atomic thread;
    enum fast_read fast_read; /* in this run */
    unsigned runs;
    bool goes_on_in_child;                /* of the fork that its thread is making */
    _Atomic bool is_parents_run;          /* it was started before this process was forked */
    _Atomic bool is_sampled;              /* in its latest run */
    _Atomic unsigned engine_starts;       /* the thread's, when the set started */
    _Atomic unsigned flags[SOURCE_COUNT]; /* PAPILLON_, of the latest reading */
    struct failure failure;               /* of the final reading */
};

int eventset_add(struct eventset *set, const struct event *event);
int eventset_remove(struct eventset *set, const struct event *event);

/* Removes every event, and forgets the component and the options. */
int eventset_clear(struct eventset *set);

/* Gives a set that has no component that one, and its defaults. */
void eventset_bind(struct eventset *set, int component);

/* NULL if the event is not in the set; no error is recorded. */
struct member *eventset_find(struct eventset *set, int code);

/* Opens the groups again if they are stale. */
int eventset_open_groups(struct eventset *set);

/* Fails if the set is running. */
int eventset_check_stopped(const struct eventset *set);

/* As PAPI_state gives it. */
int eventset_state(const struct eventset *set);

/* `sampler` may be NULL. */
void eventset_free_sampler(struct sampler *sampler);

/* How the thread learns that a sampled member has passed its threshold. */
enum wake eventset_wake(const struct eventset *set, const struct member *member);

#endif
