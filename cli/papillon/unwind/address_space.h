/* Where a process has its code. */
#ifndef UNWIND_ADDRESS_SPACE_H
#define UNWIND_ADDRESS_SPACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/maps.h"

struct mapping {
    uint64_t start, end, offset, inode;
    const char *path;  /* as the kernel spells it, and interned; NULL for generated code */
    int64_t mapped_ns; /* by the wall clock; the file was mapped no later than this */
    bool is_looked_up; /* `image` is, which may have given NULL */
    struct image *image;
};

/* Starts zeroed. */
struct address_space {
    struct mapping *mappings; /* in ascending order */
    size_t count;
};

/* It takes the place of whatever it overlaps. `path` need not last, and may be the kernel's name
 * for memory that is no file's. */
void address_space_add(struct address_space *space, uint64_t start, uint64_t size, uint64_t offset,
                       uint64_t inode, const char *path);

/* NULL if there is none. It is valid until the next change. */
struct mapping *address_space_find(const struct address_space *space, uint64_t address);

struct address_space address_space_copy(const struct address_space *space);

/* Makes it what the thread has at this moment, unless that cannot be read. */
void address_space_read(struct address_space *space, int tid);

/* Shows each of the thread's mappings, of code or not, to `take`. False if there is none. */
bool address_space_walk(int tid, void (*take)(void *context, const struct maps_entry *entry),
                        void *context);

/* Leaves it empty. */
void address_space_free(struct address_space *space);

#endif
