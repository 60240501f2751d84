#include "papillon/unwind/cfi.h"

#include "papillon/support/containers.h"

/* Of pointers. */
enum {
    ENCODED_WORD = 0x00,
    ENCODED_LEB128 = 0x01,
    ENCODED_2 = 0x02,
    ENCODED_4 = 0x03,
    ENCODED_8 = 0x04,
    ENCODED_SIZE_MASK = 0x07,
    ENCODED_SIGNED = 0x08,
    ENCODED_FROM_HERE = 0x10,
    ENCODED_FROM_INDEX = 0x30,
    ENCODED_BASE_MASK = 0x70,
};

enum instruction {
    CFA_NOP,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_ARGS_SIZE,
    /* These have an operand in their low bits. */
    CFA_OPERAND_MASK = 0x3f,
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

/* One function's entry, with what it shares with others. */
struct description {
    uintptr_t start, bias;
    uint64_t size, code_factor, data_factor, return_register;
    unsigned encoding;
    bool has_augmentation, is_signal_frame;
    struct cursor common, own;
};

struct machine {
    const struct description *description;
    struct cfi_row *row;
    uintptr_t location;
    unsigned depth;
    struct cfi_row initial, remembered[CFI_REMEMBERED];
};

static uint64_t take_pointer(struct cursor *cursor, unsigned encoding)
{
    static const unsigned sizes[ENCODED_SIZE_MASK + 1] = {
        [ENCODED_WORD] = 8, [ENCODED_2] = 2, [ENCODED_4] = 4, [ENCODED_8] = 8};
    uintptr_t base = (encoding & ENCODED_BASE_MASK) == ENCODED_FROM_HERE ? cursor->next : 0;
    unsigned size = sizes[encoding & ENCODED_SIZE_MASK];
    if (size)
        return base + (encoding & ENCODED_SIGNED ? cursor_signed : cursor_unsigned)(cursor, size);
    cursor->has_failed |= (encoding & ENCODED_SIZE_MASK) != ENCODED_LEB128;
    return base + cursor_leb128(cursor, encoding & ENCODED_SIGNED);
}

static uintptr_t take_location(struct cursor *cursor, const struct description *description)
{
    return take_pointer(cursor, description->encoding) +
           (description->encoding & ENCODED_BASE_MASK ? 0 : description->bias);
}

static struct cursor open_entry(const struct cfi_table *table, uintptr_t address)
{
    struct cursor cursor = {address, table->end, address < table->start};
    return cursor_part(&cursor, cursor_unsigned(&cursor, 4));
}

uintptr_t cfi_find_entries(const struct cfi_table *table)
{
    struct cursor cursor = {table->index, table->end, false};
    unsigned encoding = (uint8_t)(cursor_unsigned(&cursor, 4) >> 8);
    return take_pointer(&cursor, encoding) + (encoding & ENCODED_BASE_MASK ? 0 : table->bias);
}

static uintptr_t search_pairs(const struct cfi_table *table, uintptr_t pc)
{
    size_t low = 0, high = table->pair_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table->pairs[middle].function <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? table->pairs[low - 1].entry : 0;
}

/* The index is a sorted list of pairs: a function's start, and its entry. */
static uintptr_t search_index(const struct cfi_table *table, uintptr_t pc)
{
    enum { PAIR = 8 };
    struct cursor cursor = {table->index, table->end, !table->index};
    uint8_t version = (uint8_t)cursor_unsigned(&cursor, 1), encodings[3];
    for (size_t i = 0; i < sizeof encodings; i++)
        encodings[i] = (uint8_t)cursor_unsigned(&cursor, 1);
    take_pointer(&cursor, encodings[0]);
    uint64_t low = 0, high = (uint32_t)take_pointer(&cursor, encodings[1]);
    struct cursor pairs = cursor_part(&cursor, high * PAIR);
    if (pairs.has_failed || version != 1 ||
        encodings[2] != (ENCODED_FROM_INDEX | ENCODED_SIGNED | ENCODED_4))
        return 0;
    uintptr_t found = 0;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        struct cursor pair = {pairs.next + middle * PAIR, pairs.end, false};
        if (table->index + cursor_signed(&pair, 4) <= pc) {
            found = table->index + cursor_signed(&pair, 4);
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static bool read_common(struct cursor cursor, struct description *description)
{
    bool is_common = cursor_unsigned(&cursor, 4) == 0;
    uint64_t version = cursor_unsigned(&cursor, 1);
    struct cursor letters = cursor, data = {0};
    while (cursor_unsigned(&cursor, 1))
        continue;
    description->code_factor = cursor_leb128(&cursor, false);
    description->data_factor = cursor_leb128(&cursor, true);
    description->return_register =
        version == 1 ? cursor_unsigned(&cursor, 1) : cursor_leb128(&cursor, false);
    for (uint64_t letter; (letter = cursor_unsigned(&letters, 1));) {
        description->has_augmentation |= letter == 'z';
        description->is_signal_frame |= letter == 'S';
        if (letter == 'z')
            data = cursor_part(&cursor, cursor_leb128(&cursor, false));
        else if (letter == 'R')
            description->encoding = (unsigned)cursor_unsigned(&data, 1);
        else if (letter == 'P')
            take_pointer(&data, (unsigned)cursor_unsigned(&data, 1));
        else if (letter == 'L')
            cursor_unsigned(&data, 1);
    }
    description->common = cursor;
    return is_common && (version == 1 || version == 3) && !cursor.has_failed && !data.has_failed &&
           description->return_register < CFI_REGISTERS;
}

/* False for an entry that several functions have in common. */
static bool read_entry(const struct cfi_table *table, uintptr_t entry,
                       struct description *description)
{
    struct cursor cursor = open_entry(table, entry);
    uintptr_t here = cursor.next, distance = cursor_unsigned(&cursor, 4);
    *description = (struct description){.bias = table->bias};
    if (!distance || !read_common(open_entry(table, here - distance), description))
        return false;
    description->start = take_location(&cursor, description);
    description->size = take_pointer(&cursor, description->encoding & ~ENCODED_BASE_MASK);
    if (description->has_augmentation)
        cursor_part(&cursor, cursor_leb128(&cursor, false));
    description->own = cursor;
    return !cursor.has_failed;
}

static int compare_pairs(const void *first, const void *second)
{
    const struct cfi_pair *a = first, *b = second;
    return (a->function > b->function) - (a->function < b->function);
}

void cfi_make_index(struct cfi_table *table)
{
    struct description description;
    struct cursor cursor;
    for (uintptr_t entry = table->start; !(cursor = open_entry(table, entry)).has_failed;
         entry = cursor.end)
        if (read_entry(table, entry, &description) && description.size)
            *ARRAY_ADD(table->pairs, table->pair_count) =
                (struct cfi_pair){description.start, entry};
    if (table->pairs)
        qsort(table->pairs, table->pair_count, sizeof *table->pairs, compare_pairs);
}

static bool describe(const struct cfi_table *table, uintptr_t pc, struct description *description)
{
    uintptr_t entry = table->pairs ? search_pairs(table, pc) : search_index(table, pc);
    return entry && read_entry(table, entry, description) &&
           pc - description->start < description->size;
}

uintptr_t cfi_function_of(const struct cfi_table *table, uintptr_t pc)
{
    struct description description;
    return describe(table, pc, &description) ? description.start : 0;
}

/* The rules of vector registers are of no use here. */
static void set_rule(struct cfi_row *row, uint64_t number, enum rule_kind kind, uint64_t operand)
{
    if (number < CFI_REGISTERS) {
        row->kinds[number] = (uint8_t)kind;
        row->operands[number] = operand;
    }
}

static uintptr_t take_expression(struct cursor *cursor)
{
    uintptr_t start = cursor->next;
    cursor_part(cursor, cursor_leb128(cursor, false));
    return start;
}

static bool change_register(struct machine *machine, enum instruction instruction, uint64_t number,
                            struct cursor *cursor)
{
    struct cfi_row *row = machine->row, *initial = &machine->initial;
    bool is_signed = instruction == CFA_OFFSET_EXTENDED_SF || instruction == CFA_VAL_OFFSET_SF;
    switch (instruction) {
    case CFA_OFFSET:
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        set_rule(row, number,
                 instruction == CFA_VAL_OFFSET || instruction == CFA_VAL_OFFSET_SF ? RULE_IS_OFFSET
                                                                                   : RULE_AT_OFFSET,
                 cursor_leb128(cursor, is_signed) * machine->description->data_factor);
        return true;
    case CFA_RESTORE:
    case CFA_RESTORE_EXTENDED:
        if (number < CFI_REGISTERS)
            set_rule(row, number, initial->kinds[number], initial->operands[number]);
        return true;
    case CFA_UNDEFINED:
    case CFA_SAME_VALUE:
        set_rule(row, number, instruction == CFA_UNDEFINED ? RULE_UNDEFINED : RULE_SAME, 0);
        return true;
    case CFA_REGISTER:
        set_rule(row, number, RULE_IS_REGISTER, cursor_leb128(cursor, false));
        return true;
    case CFA_EXPRESSION:
    case CFA_VAL_EXPRESSION:
        set_rule(row, number,
                 instruction == CFA_EXPRESSION ? RULE_AT_EXPRESSION : RULE_IS_EXPRESSION,
                 take_expression(cursor));
        return true;
    default:
        return false;
    }
}

static void change_frame(struct machine *machine, enum instruction instruction,
                         struct cursor *cursor)
{
    struct cfi_row *row = machine->row;
    row->frame_expression = instruction == CFA_DEF_CFA_EXPRESSION ? take_expression(cursor) : 0;
    if (instruction == CFA_DEF_CFA || instruction == CFA_DEF_CFA_SF ||
        instruction == CFA_DEF_CFA_REGISTER)
        row->frame_register = cursor_leb128(cursor, false);
    if (instruction == CFA_DEF_CFA || instruction == CFA_DEF_CFA_OFFSET)
        row->frame_offset = cursor_leb128(cursor, false);
    if (instruction == CFA_DEF_CFA_SF || instruction == CFA_DEF_CFA_OFFSET_SF)
        row->frame_offset = cursor_leb128(cursor, true) * machine->description->data_factor;
}

static bool run_instruction(struct machine *machine, struct cursor *cursor)
{
    unsigned byte = (unsigned)cursor_unsigned(cursor, 1), operand = byte & CFA_OPERAND_MASK;
    enum instruction instruction = byte > CFA_OPERAND_MASK ? byte - operand : byte;
    switch (instruction) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: /* every return address has its signature taken off */
        return true;
    case CFA_ARGS_SIZE:
        cursor_leb128(cursor, false);
        return true;
    case CFA_SET_LOC:
        machine->location = take_location(cursor, machine->description);
        return true;
    case CFA_ADVANCE_LOC:
        machine->location += operand * machine->description->code_factor;
        return true;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        machine->location += cursor_unsigned(cursor, 1U << (instruction - CFA_ADVANCE_LOC1)) *
                             machine->description->code_factor;
        return true;
    case CFA_REMEMBER_STATE:
        if (machine->depth == CFI_REMEMBERED)
            return false;
        machine->remembered[machine->depth++] = *machine->row;
        return true;
    case CFA_RESTORE_STATE:
        if (machine->depth == 0)
            return false;
        *machine->row = machine->remembered[--machine->depth];
        return true;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
    case CFA_DEF_CFA_EXPRESSION:
        change_frame(machine, instruction, cursor);
        return true;
    case CFA_OFFSET:
    case CFA_RESTORE:
        return change_register(machine, instruction, operand, cursor);
    default:
        return change_register(machine, instruction, cursor_leb128(cursor, false), cursor);
    }
}

static bool run(struct machine *machine, struct cursor cursor, uintptr_t pc)
{
    while (cursor_has_more(&cursor) && machine->location <= pc)
        if (!run_instruction(machine, &cursor))
            return false;
    return !cursor.has_failed;
}

bool cfi_find_row(const struct cfi_table *table, uintptr_t pc, struct cfi_row *row)
{
    struct description description;
    if (!describe(table, pc, &description))
        return false;
    *row = (struct cfi_row){.return_register = (uint8_t)description.return_register,
                            .is_signal_frame = description.is_signal_frame};
    struct machine machine = {&description, row, description.start, .initial = *row};
    if (!run(&machine, description.common, pc))
        return false;
    machine.initial = *row;
    return run(&machine, description.own, pc);
}
