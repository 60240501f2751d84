/* Reads a module's .eh_frame: how to get from an instruction to its caller's registers. It trusts
 * nothing in the table, and needs no libdw, so that every build can record. */
#ifndef UNWIND_CFI_H
#define UNWIND_CFI_H

#include "papillon/unwind/cursor.h"
#include "papillon/unwind/processor.h"

enum { CFI_REMEMBERED = 8 };

struct cfi_pair {
    uintptr_t function, entry;
};

/* A copy of the tables. Addresses here are those of the copy: the file's, plus `bias`. Nothing is
 * read outside `start` and `end`. */
struct cfi_table {
    uintptr_t index; /* .eh_frame_hdr; 0 if there is none */
    uintptr_t start, end, bias;
    struct cfi_pair *pairs; /* in place of the index; the owner frees them */
    size_t pair_count;
};

/* Where the index says that .eh_frame is. */
uintptr_t cfi_find_entries(const struct cfi_table *table);

/* For a table that is .eh_frame alone, as a static program's may be. */
void cfi_make_index(struct cfi_table *table);

enum rule_kind {
    RULE_SAME,
    RULE_UNDEFINED,
    RULE_AT_OFFSET, /* from the frame's address */
    RULE_IS_OFFSET,
    RULE_IS_REGISTER,
    RULE_AT_EXPRESSION, /* the operand is the address of its length */
    RULE_IS_EXPRESSION,
};

struct cfi_row {
    uint64_t frame_register, frame_offset;
    uintptr_t frame_expression; /* in their place, unless it is 0 */
    uint64_t operands[CFI_REGISTERS];
    uint8_t kinds[CFI_REGISTERS];
    uint8_t return_register;
    bool is_signal_frame;
};

/* The start of the function that holds `pc`; 0 if the table has none. */
uintptr_t cfi_function_of(const struct cfi_table *table, uintptr_t pc);

bool cfi_find_row(const struct cfi_table *table, uintptr_t pc, struct cfi_row *row);

#endif
