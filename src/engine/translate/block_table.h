/* What the engine remembers about each block that it has translated, so that a count of the block,
 * or its words in the log, can be turned into events.
 *
 * A block is the unit of counting: it runs whole unless a signal intervenes. */
#ifndef ENGINE_TRANSLATE_BLOCK_TABLE_H
#define ENGINE_TRANSLATE_BLOCK_TABLE_H

#include "engine/placement.h"
#include "engine/raw_counts.h"
#include "engine/translate/basic_block.h"

/* Exits and the log have room for no greater numbers. */
enum { MAX_BLOCKS = 1 << 24, MAX_STEPS = 1 << 30, MAX_ACCESSES = 1 << 24 };

/* One instruction of a block. */
struct step {
    struct weight weight;
};

/* An access's words in the log. All but the first form begin with the access's number. */
enum access_form {
    FORM_PLAIN,  /* the address */
    FORM_WIDE,   /* the address */
    FORM_BIT,    /* the address, and the register with the bit's offset */
    FORM_STRING, /* for each operand of a string instruction, its pointer before and after; then any
                    origin of the first */
    FORM_LANES,  /* a base, an origin, LANE_INDEX_WORDS of indexes, then LANE_MASK_WORDS of mask */
};

enum { STRING_OPERANDS = 2 };

struct access {
    uint64_t origin; /* a fetch's address, or the displacement of lanes */
    uint16_t size;
    uint8_t form, kind;
    uint8_t step;
    bool is_32_bit;      /* its addresses wrap there, before any origin is added */
    uint8_t word, words; /* its first, among its block's, and how many */
    union {
        struct {
            uint8_t count, registers[STRING_OPERANDS], kinds[STRING_OPERANDS];
            bool has_origin;
        } string;
        struct {
            uint8_t count, scale;
            bool has_wide_indexes, mask_is_vector;
        } lanes;
    };
};

struct block {
    uintptr_t pc;
    uint32_t first_step, first_access;
    int32_t cost, first_cost; /* see budget.h; the second is that of its first step */
    uint16_t weight_class;    /* NO_CLASS if it adds to running totals */
    uint8_t step_count, access_count;
    uint8_t words;          /* that one iteration of it logs */
    uint8_t iterations;     /* of its steps, that one count stands for */
    bool follows_not_taken; /* it is reached only through a branch that was not taken */
    bool is_strided;        /* its one word stands for all of its iterations' accesses */
    uint8_t first_does;     /* enum engine_step */
};

enum { FIRST_BLOCKS = 2048 };

/* Starts as all zeros. */
struct block_table {
    uint32_t count, step_count, access_count;
    struct block *blocks;
    struct weights *weights;
    struct step *steps;
    struct access *accesses;
    struct growing block_memory, weight_memory, step_memory, access_memory;
    struct {
        struct block blocks[FIRST_BLOCKS];
        struct weights weights[FIRST_BLOCKS];
        struct step steps[4 * FIRST_BLOCKS];
    } first; /* so that a thread with few blocks maps nothing for them */
};

/* Makes room for so many more, which may move them all. False if it cannot. */
bool block_table_reserve(struct block_table *table, uint32_t blocks, uint32_t steps,
                         uint32_t accesses);

void block_table_destroy(struct block_table *table);

/* Each returns the new block's number. The second stands for several iterations of another. */
uint32_t block_table_add(struct block_table *table, const struct basic_block *code,
                         bool follows_not_taken);
uint32_t block_table_add_iterations(struct block_table *table, uint32_t block, unsigned iterations,
                                    bool follows_not_taken);

/* The same for one of another table, which has no accesses. */
uint32_t block_table_add_copy(struct block_table *table, struct block block,
                              const struct step *steps);

/* Makes `block` a strided one, with the accesses of `other`. */
void block_table_share_strides(struct block_table *table, uint32_t block, uint32_t other);

/* What the first `steps_done` steps of one run of `block` add. */
struct weights block_table_weigh(const struct block_table *table, const struct block *block,
                                 unsigned steps_done);

#endif
