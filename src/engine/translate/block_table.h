/* What the engine remembers about each block that it has translated, so that a count of the block,
 * or its words in the log, can be turned into events.
 *
 * A block is the unit of counting: it runs whole unless a signal intervenes. */
#ifndef ENGINE_TRANSLATE_BLOCK_TABLE_H
#define ENGINE_TRANSLATE_BLOCK_TABLE_H

#include "engine/translate/basic_block.h"

/* A thread's translations are flushed when any of these runs out. */
enum { MAX_BLOCKS = 1 << 19, MAX_STEPS = 5 << 19, MAX_ACCESSES = 3 << 19 };

/* The `operations` of a jump's weight are free to tell its kind: this, or the length of a call. */
enum { STEP_RETURNS = 255 };

/* One instruction of a block. */
struct step {
    struct weight weight;
    int32_t offset; /* from the block's pc; a block runs on through direct jumps and calls */
};

/* An access's words in the log. All but the first form begin with the access's number. */
enum access_form {
    FORM_PLAIN,  /* the address */
    FORM_WIDE,   /* the address, less the origin */
    FORM_STRING, /* for each operand of a string instruction, its pointer before and after */
    FORM_LANES,  /* a base, then LANE_INDEX_WORDS of indexes, then LANE_MASK_WORDS of mask */
};

enum { STRING_OPERANDS = 2 };

struct access {
    uint64_t origin; /* the part of the address that the log leaves out; all of a fetch's */
    uint16_t size;
    uint8_t form, kind;
    uint8_t step;
    uint8_t word, words; /* its first, among its block's, and how many */
    union {
        struct {
            uint8_t count, registers[STRING_OPERANDS], kinds[STRING_OPERANDS];
            bool has_origin[STRING_OPERANDS];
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
    uint8_t step_count, access_count;
    uint8_t words;          /* that one iteration of it logs */
    uint8_t iterations;     /* of its steps, that one count stands for */
    bool follows_not_taken; /* it is reached only through a branch that was not taken */
    bool is_strided;        /* its one word stands for all of its iterations' accesses */
    bool ends_with_branch;  /* a conditional one */
    bool has_calls;         /* or a return */
};

/* What a run of a block adds to the exact counters. */
struct weights {
    int16_t of[ENGINE_EXACT_COUNTERS];
    bool has_arithmetic;
};

struct block_table {
    uint32_t count, step_count, access_count;
    struct block blocks[MAX_BLOCKS];
    struct weights weights[MAX_BLOCKS];
    struct step steps[MAX_STEPS];
    struct access accesses[MAX_ACCESSES];
};

/* Each returns the new block's number. The second stands for several iterations of another. */
uint32_t block_table_add(struct block_table *table, const struct basic_block *code,
                         bool follows_not_taken);
uint32_t block_table_add_iterations(struct block_table *table, uint32_t block, unsigned iterations,
                                    bool follows_not_taken);

/* Makes `block` a strided one, with the accesses of `other`. */
void block_table_share_strides(struct block_table *table, uint32_t block, uint32_t other);

/* What the first `steps_done` steps of one run of `block` add. */
struct weights block_table_weigh(const struct block_table *table, const struct block *block,
                                 unsigned steps_done);

static inline uintptr_t block_table_pc(const struct block_table *table, const struct block *block,
                                       unsigned step)
{
    return block->pc + (uintptr_t)(intptr_t)table->steps[block->first_step + step].offset;
}

#endif
