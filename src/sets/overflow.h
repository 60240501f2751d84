/* Gives an event of a stopped set a threshold, and a handler or a profile. sampling.h delivers. */
#ifndef SETS_OVERFLOW_H
#define SETS_OVERFLOW_H

#include "sets/eventset.h"

/* The overflow vector has one bit for each position. */
enum { SAMPLED_POSITIONS = 64 };

/* These two are PAPI_overflow and PAPI_sprofil. */
int overflow_set_handler(struct eventset *set, int code, int threshold, int flags,
                         PAPI_overflow_handler_t handler);
int overflow_set_profile(struct eventset *set, int code, int threshold, int flags,
                         const PAPI_sprofil_t *regions, int count);

#endif
