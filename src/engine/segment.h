/* The base of the GS segment, by which translated code finds its engine. */
#ifndef ENGINE_SEGMENT_H
#define ENGINE_SEGMENT_H

#include <stdbool.h>

const void *segment_base(void);

/* False if the kernel refuses. */
bool segment_set_base(const void *base);

#endif
