/* What Papillon adds to papi.h: where each count came from, and why a call failed. */
#ifndef PAPILLON_H
#define PAPILLON_H

#include "papi.h"

#ifdef __cplusplus
extern "C" {
#endif

#define PAPILLON_VERSION "0.1.0"

typedef enum papillon_provenance {
    PAPILLON_HARDWARE = 1, /* a PMU counted it */
    PAPILLON_KERNEL,       /* the kernel counted it */
    PAPILLON_COUNTED,      /* the engine counted it exactly */
    PAPILLON_MODELLED,     /* a model of this machine produced it */
    PAPILLON_ESTIMATED,    /* derived from a clock */
    PAPILLON_REPORTED      /* the program's own code supplied it */
} papillon_provenance_t;

/* Flags of one measurement. */
#define PAPILLON_SCALED 0x1U /* counted for part of the time, and extrapolated */
#define PAPILLON_PERTURBED                                                                         \
    0x2U /* taken while the engine ran; times and cycles are corrected for that */
#define PAPILLON_USER_ONLY                                                                         \
    0x4U /* the domain asked for more than user mode, which is all that was counted */

typedef struct papillon_origin {
    papillon_provenance_t provenance;
    unsigned flags;
} papillon_origin_t;

/* How an event would be counted here. Fails, with a reason, if it cannot be. */
PAPILLON_API int papillon_event_origin(int code, papillon_origin_t *origin);

/* The origin of the value at `position` in the set's latest read, accum or stop. */
PAPILLON_API int papillon_value_origin(int set, int position, papillon_origin_t *origin);

/* The device that an event measures, such as a GPU, by a name that is the same in every process.
 * It is empty if the event has none, and lasts until PAPI_shutdown. */
PAPILLON_API int papillon_event_device(int code, const char **device);

/* One of the kernel's events, as perf_event_open takes it. */
typedef struct papillon_term {
    unsigned type;
    unsigned long long config[3];
    int domain;   /* PAPI_DOM_ bits */
    int summand;  /* terms that differ only in `pmu` count one summand on different kinds of core */
    unsigned pmu; /* the type of the PMU that counts it */
    double weight; /* 0 if it is there only to lead the others of its summand and PMU */
} papillon_term_t;

/* Describes an event as a weighted sum of the kernel's events, for a tool that opens those itself.
 * Returns the number of terms, of which the first `room` are stored. */
PAPILLON_API int papillon_event_terms(int code, papillon_term_t *terms, int room);

/* An origin in words, such as "counted" or "estimated, perturbed". The text is static. */
PAPILLON_API const char *papillon_origin_text(papillon_origin_t origin);

/* Why the calling thread's last failed call failed; empty if none has. The next failure overwrites
 * it. */
PAPILLON_API const char *papillon_last_reason(void);

/* The PAPILLON_VERSION of the library that is loaded. */
PAPILLON_API const char *papillon_version(void);

#ifdef __cplusplus
}
#endif

#endif
