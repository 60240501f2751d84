/* Remembers instructions by their bytes. Decoding is half the cost of translation, and most of a
 * program's instructions are the same few thousand. */
#ifndef ENGINE_X86_64_DECODE_CACHE_H
#define ENGINE_X86_64_DECODE_CACHE_H

#include "engine/x86_64/decode.h"

enum { CACHED_INSTRUCTIONS = 1 << 13, DECODE_INDEX_BITS = 15 };

/* All zeros is empty. The two tables are only guesses, by a hash. */
struct decode_cache {
    uint8_t lengths[1 << DECODE_INDEX_BITS]; /* from the first few bytes */
    uint16_t index[1 << DECODE_INDEX_BITS];  /* from all of them */
    uint16_t next;
    struct instruction instructions[CACHED_INSTRUCTIONS];
};

/* As decode_instruction. */
const char *decode_cache_find(struct decode_cache *cache, uintptr_t pc, uintptr_t limit,
                              struct instruction *instruction);

#endif
