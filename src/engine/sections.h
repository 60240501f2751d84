/* The critical sections of restartable sequences (rseq) that a thread has met.
 *
 * A section is found by the instruction that takes its descriptor's address, or else when the
 * dispatcher sees the descriptor armed. */
#ifndef ENGINE_SECTIONS_H
#define ENGINE_SECTIONS_H

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/code_map.h"

/* The kernel's struct rseq_cs. */
struct section_descriptor {
    alignas(32) uint32_t version;
    uint32_t flags;
    uint64_t start, length, abort;
};

struct section {
    uintptr_t start, end, abort;
};

enum { MAX_SECTIONS = 4096 };

struct sections {
    volatile uint64_t *cell; /* where the thread arms a descriptor; NULL if that is not known */
    uint32_t signature;      /* that comes before each abort address */
    uintptr_t last_armed;
    size_t count;
    struct section known[MAX_SECTIONS]; /* in address order */
};

/* Takes the cell from the area that the kernel has accepted; NULL for none. */
void sections_set_area(struct sections *sections, const void *area, uint32_t signature);

/* The same, for the area that the C library registers. */
void sections_find_area(struct sections *sections, uintptr_t thread_pointer);

/* True if `address` holds the descriptor of a section near `pc` that was not known. */
bool sections_learn(struct sections *sections, uintptr_t address, uintptr_t pc);

/* The section that has `pc`, or NULL. */
const struct section *sections_at(const struct sections *sections, uintptr_t pc);

/* Cuts `range` down to the part around `pc` that is all in one section, or in none. */
void sections_narrow(const struct sections *sections, uintptr_t pc, struct code_range *range);

#endif
