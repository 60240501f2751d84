/* For a target that `allows_gaps`, a device that fails costs only its own values. */
#ifndef SOURCES_GAP_H
#define SOURCES_GAP_H

#include <stdatomic.h>

#include "base/error.h"
#include "base/notice.h"
#include "sources/source.h"

/* The total of a counter that has just failed. The first time, it tells the user why. */
static inline long long source_gap(_Atomic bool *has_told)
{
    if (!atomic_exchange(has_told, true))
        notice("some calls of regions will lack a value: %s", error_reason());
    return NO_VALUE;
}

#endif
