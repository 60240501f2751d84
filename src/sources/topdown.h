/* The topdown component: what became of a core's issue slots, as counts and as percentages. */
#ifndef SOURCES_TOPDOWN_H
#define SOURCES_TOPDOWN_H

#include "sources/source.h"

extern const struct family topdown_family;

#endif
