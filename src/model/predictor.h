/* Predicts conditional branches, after Seznec and Michaud's TAGE: a counter for each address, which
 * tagged tables of ever longer global history overrule. A branch that has only gone one way stays
 * out of those. All zeros is a predictor that knows nothing. */
#ifndef MODEL_PREDICTOR_H
#define MODEL_PREDICTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PREDICTOR_BASE_BITS = 14, PREDICTOR_TABLES = 3, PREDICTOR_TABLE_BITS = 12 };

/* An outcome is a hash of a branch's address, above a byte of how often in a row it was taken. If
 * that is 0, it was once not taken. The top bit is set. */
enum { OUTCOME_BRANCH_AT = 8, MOST_TAKEN = 32 };

static inline uint32_t predictor_outcome(uintptr_t pc, unsigned taken)
{
    return (uint32_t)((pc * 0x9e3779b97f4a7c15U) >> 40 | 1U << 23) << OUTCOME_BRANCH_AT | taken;
}

struct prediction {
    uint16_t tag;
    int8_t counter; /* taken if it is positive */
    uint8_t usefulness;
};

struct predictor {
    uint64_t history;     /* the latest direction is the lowest bit */
    uint32_t calm_branch; /* that was last rightly taken, with a history of nothing else */
    unsigned calm;        /* how often in a row */
    uint8_t directions[1 << PREDICTOR_BASE_BITS]; /* a bit for each that has been seen */
    int8_t base[1 << PREDICTOR_BASE_BITS];
    struct prediction tables[PREDICTOR_TABLES][1 << PREDICTOR_TABLE_BITS];
};

/* Learns from the outcomes in the words' low halves; it passes over a WORD_SKIPPED.
 * Returns how many branches would have been predicted wrongly. */
uint64_t predictor_learn(struct predictor *predictor, const uint64_t *word, const uint64_t *end);

#endif
