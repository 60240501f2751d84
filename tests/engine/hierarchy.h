/* LRU caches and TLBs in the plainest code: the reference for the
 * engine's models. */
#ifndef ENGINE_TESTS_HIERARCHY_H
#define ENGINE_TESTS_HIERARCHY_H

#include <stdint.h>

enum { HIERARCHY_LEVELS = 3, HIERARCHY_LINE = 64, HIERARCHY_PAGE = 4096 };

enum access_kind { FETCH, READ, WRITE, ACCESS_KINDS };

struct shape {
    int sets, ways;
};

struct geometry {
    struct shape code, data[HIERARCHY_LEVELS];
};

struct hierarchy;

/* Has the library find these caches. Call it in scratch_enter_machine's directory, before the
 * library first looks. */
void hierarchy_pretend(const struct geometry *geometry);

/* Its TLBs are the stand-in ones. */
struct hierarchy *hierarchy_create(const struct geometry *geometry);
void hierarchy_destroy(struct hierarchy *hierarchy);

void hierarchy_access(struct hierarchy *hierarchy, enum access_kind kind, uintptr_t address,
                      int size);

/* The value of a cache or TLB preset, worked out from the letters of its name. */
long long hierarchy_count(const struct hierarchy *hierarchy, const char *preset);

#endif
