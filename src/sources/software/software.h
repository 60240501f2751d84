/* Presets without a PMU. */
#ifndef SOURCES_SOFTWARE_SOFTWARE_H
#define SOURCES_SOFTWARE_SOFTWARE_H

#include "engine/engine.h"
#include "sources/source.h"

/* Counted and modelled events. A counter's `config` is an engine_mask. */
extern const struct source software_source;

int software_find_preset(int preset, struct counter *counter);

/* This machine's caches and TLBs, as the models take them. */
int software_describe_geometry(struct geometry *geometry);

#endif
