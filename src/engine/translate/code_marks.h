/* A cheaper account of instruction fetches, for when only misses of L2 and L3 depend on them.
 *
 * Fetches are a third of a log. But those that repeat within a few thousand accesses hardly ever
 * reach beyond L2. So translated code only marks each line that it runs, and replay fetches the
 * marked lines, once, before the accesses of the same log. That holds only while L2 keeps the code,
 * so the engine goes back to logging fetches when it sees otherwise. */
#ifndef ENGINE_TRANSLATE_CODE_MARKS_H
#define ENGINE_TRANSLATE_CODE_MARKS_H

#include <stdalign.h>

#include "model/cache.h"

/* Marks are kept for aligned chunks of code. */
enum { MAX_MARKED_CHUNKS = 1 << 13, CHUNK_LINES = 64, CHUNK_SIZE = CHUNK_LINES * L1_LINE_SIZE };

enum { MARKED = 1 };

struct code_marks {
    alignas(64) uint8_t marks[MAX_MARKED_CHUNKS][CHUNK_LINES];
    uintptr_t chunks[MAX_MARKED_CHUNKS];
    uint16_t index[2 * MAX_MARKED_CHUNKS]; /* a hash table of chunk numbers plus one */
    uint32_t count;
    /* A bit for each line that has a mark, that has lately run, and that passes for marked. */
    struct line_bits {
        uint64_t known, recent, held;
    } bits[MAX_MARKED_CHUNKS];
    uint64_t lines;                       /* how many are known */
    uint64_t doubtful_misses, all_misses; /* of L2, since the marks were cleared */
};

/* The mark of the line at `address`. There must be room for another chunk. */
const uint8_t *code_marks_find(struct code_marks *marks, uintptr_t address);

/* Writes the fetches of one chunk's marked lines, and unmarks them. Returns how many. */
size_t code_marks_take(struct code_marks *marks, uint32_t chunk, uint64_t words[CHUNK_LINES]);

void code_marks_forget_recent(struct code_marks *marks);

/* If the mark has been taken since then, its line passes for marked until it is released. */
bool code_marks_hold_if_recent(struct code_marks *marks, const uint8_t *mark);
void code_marks_release(struct code_marks *marks, const uint8_t *mark);

/* After a log in which L2 has missed so often, in all and on code. */
void code_marks_note_misses(struct code_marks *marks, const struct cache *second, uint64_t all,
                            uint64_t code);

/* Whether the code is too large for L2, or is pushed out of it faster than marks can show. */
bool code_marks_mislead(const struct code_marks *marks, const struct cache *second);

void code_marks_clear(struct code_marks *marks);

#endif
