/* A thread's lost calls, summed for its report by region and by reason. */
#ifndef REGIONS_LOSSES_H
#define REGIONS_LOSSES_H

#include <stddef.h>

#include "util/json_stream.h"

struct losses {
    size_t count;
    struct lost_calls *items;
};

/* False if there is no memory. */
bool losses_add(struct losses *losses, const char *region, const char *reason, long long calls);

/* Writes {region: {reason: calls}}, and frees the losses. */
void losses_write(struct losses *losses, struct json_stream *stream, const char *key);

#endif
