/* Predicts conditional branches, after Seznec and Michaud's TAGE: a counter for each address, which
 * tagged tables of ever longer global history overrule. All zeros is a predictor that knows
 * nothing. */
#ifndef MODEL_PREDICTOR_H
#define MODEL_PREDICTOR_H

#include <stdbool.h>
#include <stdint.h>

enum { PREDICTOR_BASE_BITS = 14, PREDICTOR_TABLES = 4, PREDICTOR_TABLE_BITS = 12 };

struct prediction {
    uint16_t tag;
    int8_t counter; /* taken if it is positive */
    uint8_t usefulness;
};

struct predictor {
    uint64_t history; /* the latest direction is the lowest bit */
    uintptr_t last_pc;
    uint8_t
        calm; /* how often in a row that branch was rightly taken, with a history of nothing else */
    int8_t base[1 << PREDICTOR_BASE_BITS];
    struct prediction tables[PREDICTOR_TABLES][1 << PREDICTOR_TABLE_BITS];
};

/* Learns where the branch at `pc` went. True if that is what would have been predicted. */
bool predictor_learn(struct predictor *predictor, uintptr_t pc, bool is_taken);

/* Whether taking the latest branch again would change nothing. */
bool predictor_is_settled(const struct predictor *predictor);

#endif
