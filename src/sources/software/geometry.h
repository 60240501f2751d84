/* The caches and TLBs that the models are given: this machine's, or those that the user names. This
 * has no state, and the command links it too. */
#ifndef SOURCES_SOFTWARE_GEOMETRY_H
#define SOURCES_SOFTWARE_GEOMETRY_H

#include <papi.h>

#include "model/geometry.h"
#include "util/failure.h"
#include "util/text.h"

/* `wanted` is empty, or as PAPILLON_CACHES. It keeps `cache_depth`. */
int geometry_choose(const PAPI_hw_info_t *hardware, struct text wanted, struct geometry *geometry,
                    struct failure *failure);

bool geometry_knows_tlbs(const PAPI_hw_info_t *hardware);
bool geometry_fits_first_level(struct cache_shape shape);

static inline uint64_t geometry_bytes(struct cache_shape shape)
{
    return (uint64_t)shape.sets * shape.ways * shape.line_size;
}

#endif
