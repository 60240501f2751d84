#include "papillon/unwind/expression.h"

enum {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08, /* then signed, and so on for each size */
    OP_CONST8S = 0x0f,
    OP_CONSTU,
    OP_CONSTS,
    OP_DUP,
    OP_DROP,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_OR = 0x21,
    OP_PLUS,
    OP_PLUS_UCONST,
    OP_SHL,
    OP_SHR,
    OP_GE = 0x2a,
    OP_LIT0 = 0x30,
    OP_LIT31 = 0x4f,
    OP_BREG0 = 0x70,
};

enum { STACK_DEPTH = 8 };

static bool combine(unsigned operation, uint64_t *left, uint64_t right)
{
    switch (operation) {
    case OP_DROP:
        return true;
    case OP_AND:
        *left &= right;
        return true;
    case OP_MINUS:
        *left -= right;
        return true;
    case OP_MUL:
        *left *= right;
        return true;
    case OP_OR:
        *left |= right;
        return true;
    case OP_PLUS:
        *left += right;
        return true;
    case OP_SHL:
    case OP_SHR:
        *left = right >= 64 ? 0 : operation == OP_SHL ? *left << right : *left >> right;
        return true;
    case OP_GE:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

/* False unless the operation pushes something. */
static bool take_operand(unsigned operation, struct cursor *cursor, const uint64_t *registers,
                         uint64_t *top)
{
    if (operation >= OP_LIT0 && operation <= OP_LIT31)
        top[1] = operation - OP_LIT0;
    else if (operation >= OP_BREG0 && operation < OP_BREG0 + CFI_REGISTERS)
        top[1] = registers[operation - OP_BREG0] + cursor_leb128(cursor, true);
    else if (operation >= OP_CONST1U && operation <= OP_CONST8S)
        top[1] = (operation % 2 ? cursor_signed
                                : cursor_unsigned)(cursor, 1U << (operation - OP_CONST1U) / 2);
    else if (operation == OP_CONSTU || operation == OP_CONSTS)
        top[1] = cursor_leb128(cursor, operation == OP_CONSTS);
    else if (operation == OP_DUP)
        top[1] = top[0];
    else
        return false;
    return true;
}

bool expression_evaluate(uintptr_t expression, const uint64_t registers[CFI_REGISTERS],
                         struct stack_memory *memory, uint64_t *value)
{
    struct cursor whole = {expression, UINTPTR_MAX, false};
    struct cursor cursor = cursor_part(&whole, cursor_leb128(&whole, false));
    uint64_t stack[STACK_DEPTH] = {*value}, *top = stack;
    while (cursor_has_more(&cursor) && top + 1 < stack + STACK_DEPTH) {
        unsigned operation = (unsigned)cursor_unsigned(&cursor, 1);
        if (take_operand(operation, &cursor, registers, top))
            top++;
        else if (operation == OP_PLUS_UCONST)
            *top += cursor_leb128(&cursor, false);
        else if (operation == OP_DEREF)
            cursor.has_failed = !stack_memory_read(memory, *top, top);
        else if (top > stack && combine(operation, top - 1, *top))
            top--;
        else
            return false;
    }
    *value = *top;
    return cursor.next == cursor.end && !cursor.has_failed;
}
