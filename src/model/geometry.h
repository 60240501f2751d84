/* What the models of caches and TLBs are given, and what they count. */
#ifndef MODEL_GEOMETRY_H
#define MODEL_GEOMETRY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MODEL_CACHE_LEVELS = 3, MODEL_TLB_LEVELS = 2 };

/* What an L1 cache must be like. Its sets must also be a power of two. */
enum { L1_LINE_BITS = 6, L1_LINE_SIZE = 1 << L1_LINE_BITS, L1_MOST_WAYS = 16, L1_MOST_SETS = 512 };

struct cache_shape {
    uint32_t sets; /* 0 if there is no such cache */
    uint32_t ways;
    uint32_t line_size; /* a power of two */
};

struct geometry {
    unsigned cache_depth; /* the levels to model; memory serves what misses the last of them */
    struct cache_shape instructions;
    struct cache_shape data[MODEL_CACHE_LEVELS]; /* unified from the second on */

    /* A TLB is a cache whose lines are pages. */
    struct cache_shape instruction_tlbs[MODEL_TLB_LEVELS], data_tlbs[MODEL_TLB_LEVELS];

    /* The threads that use the last cache spread over so many copies of it, and at most so many
     * share one. With 0 each has its own. */
    uint32_t last_level_copies, most_sharers;
    uint32_t other_ranks; /* on this node, each of which is taken to have as many such threads */
};

enum access_kind { ACCESS_FETCH, ACCESS_READ, ACCESS_WRITE, ACCESS_KINDS };

/* In bytes. A larger operand is modelled as several accesses. */
enum { LARGEST_ACCESS = 64 };

_Static_assert((int)LARGEST_ACCESS <= L1_LINE_SIZE, "an access touches at most two lines");

/* Numbers the count of the accesses of one kind that cache `level` served. Level 0 is L1, and
 * MODEL_CACHE_LEVELS is memory. */
#define SERVED(kind, level) ((kind) * (MODEL_CACHE_LEVELS + 1) + (level))
enum { SERVED_COUNTS = SERVED(ACCESS_KINDS, 0) };

#endif
