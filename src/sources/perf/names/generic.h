/* The kernel's generic events, by PAPI's names and perf's. */
#ifndef SOURCES_PERF_NAMES_GENERIC_H
#define SOURCES_PERF_NAMES_GENERIC_H

#include "sources/source.h"
#include "util/text.h"

/* Takes "perf::NAME" or "NAME", with any of the qualifiers :u, :k and :h, each perhaps =0 or =1. */
int generic_find_native(struct text name, struct native *native);

size_t generic_count(void);
/* Empty if the event is not listed. */
const char *generic_name(size_t index);

/* Writes the name of event `index` with one of its qualifiers. False past the last. */
bool generic_list_qualifiers(size_t index, size_t qualifier, char name[PAPI_HUGE_STR_LEN]);

struct counter generic_task_clock(void);

/* The presets that mean the same as a generic event under any of its names, best first. 0 past the
 * last, and for any other counter. */
int generic_preset(const struct counter *counter, size_t choice);

/* Takes a name with neither prefix nor qualifiers. */
bool generic_find_hardware(struct text name, uint32_t *type, uint64_t *config);

#endif
