#include "engine/differential/operands.h"

#include "engine/differential/forms.h"
#include "engine/differential/listing.h"
#include "engine/differential/sandbox.h"
#include "support/check.h"
#include "support/random.h"

enum { EVERY_REGISTER = 0xffff, FAVOURED = 1 << 10 | R11 };

#define NUMBERED(end)                                                                              \
    "r8" end, "r9" end, "r10" end, "r11" end, "r12" end, "r13" end, "r14" end, "r15" end

const char *operand_register_name(int number, int size)
{
    static const char *const names[4][16] = {
        {"al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil", NUMBERED("b")},
        {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di", NUMBERED("w")},
        {"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", NUMBERED("d")},
        {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", NUMBERED("")},
    };
    return names[__builtin_ctz((unsigned)size)][number];
}

static int between(struct generator *generator, int lowest, int highest)
{
    return random_between(&generator->random, lowest, highest);
}

int operand_register_among(struct generator *generator, unsigned registers)
{
    assert_true(registers & EVERY_REGISTER);
    if ((registers & FAVOURED) && between(generator, 0, 4) == 0)
        registers &= FAVOURED;
    for (;;) {
        int number = between(generator, 0, 15);
        if (registers >> number & 1)
            return number;
    }
}

int operand_data_offset(struct generator *generator)
{
    int offset = between(generator, DATA_SIZE / 4, DATA_SIZE / 4 * 3);
    switch (between(generator, 0, 7)) {
    case 0:
        return offset | 63; /* straddles lines */
    case 1:
        return offset | 4095; /* and pages */
    case 2:
    case 3:
        return offset;
    default:
        return offset & ~7;
    }
}

int operand_low_address(struct generator *generator)
{
    return LOW_ADDRESS + between(generator, 128, SIDE_SIZE - 512);
}

static int displacement(struct generator *generator)
{
    static const int reaches[] = {0, 16, 127, 2000};
    int reach = reaches[between(generator, 0, 3)];
    return between(generator, -reach, reach);
}

/* Returns the number of a register that now holds less than 256. */
static int small_index(struct generator *generator, unsigned kept)
{
    int index = operand_register_among(generator, ~kept);
    listing_add(generator->listing, "movzx %s, %s", operand_register_name(index, 4),
                operand_register_name(operand_register_among(generator, EVERY_REGISTER), 1));
    return index;
}

static void address_from_base(struct generator *generator, const struct scope *scope, char *text)
{
    bool is_at_hand = scope->pointers && between(generator, 0, 3);
    int base = operand_register_among(generator, is_at_hand ? scope->pointers : ~scope->kept);
    const char *name = operand_register_name(base, 8);
    if (!is_at_hand)
        listing_add(generator->listing, "lea %s, [rip + DATA + %d]", name,
                    operand_data_offset(generator));
    int offset = displacement(generator);
    if (between(generator, 0, 2)) {
        snprintf(text, OPERAND_SIZE, "[%s + %d]", name, offset);
        return;
    }
    int index = small_index(generator, scope->kept | 1U << base);
    snprintf(text, OPERAND_SIZE, "[%s + %d * %s + %d]", name, 1 << between(generator, 0, 3),
             operand_register_name(index, 8), offset);
}

/* The upper half of the register is rubbish, which the address must not include. */
static void address_of_32_bits(struct generator *generator, const struct scope *scope, char *text)
{
    int base = operand_register_among(generator, ~scope->kept);
    listing_add(generator->listing, "movabs %s, 0x5a5a00000000 + %d",
                operand_register_name(base, 8), operand_low_address(generator));
    snprintf(text, OPERAND_SIZE, "[%s + %d]", operand_register_name(base, 4),
             between(generator, -128, 127));
}

static void address_from_index(struct generator *generator, const struct scope *scope, char *text)
{
    const char *index = operand_register_name(small_index(generator, scope->kept), 8);
    if (between(generator, 0, 1))
        snprintf(text, OPERAND_SIZE, "fs:[%s + THREAD_AREA]", index);
    else
        snprintf(text, OPERAND_SIZE, "[8 * %s + %d]", index, LOW_ADDRESS);
}

static void address_in_gs(struct generator *generator, const struct scope *scope, char *text)
{
    int kind = between(generator, 0, 6), offset = operand_data_offset(generator);
    int base = operand_register_among(generator, ~scope->kept);
    const char *name = operand_register_name(base, 8);
    if (kind == 0) {
        snprintf(text, OPERAND_SIZE, "gs:[GS_TO_DATA + %d]", offset);
    } else if (kind == 1) {
        snprintf(text, OPERAND_SIZE, "gs:[4 * %s + GS_TO_DATA + %d]",
                 operand_register_name(small_index(generator, scope->kept), 8), offset);
    } else if (kind == 2) { /* the sum wraps */
        listing_add(generator->listing, "movabs %s, 0x5a5afffffff0", name);
        snprintf(text, OPERAND_SIZE, "gs:[%s + GS_TO_DATA + %d]", operand_register_name(base, 4),
                 offset);
    } else if (kind == 3) {
        listing_add(generator->listing, "movabs %s, %d - GS_BASE", name,
                    operand_low_address(generator));
        snprintf(text, OPERAND_SIZE, "gs:[%s]", name);
    } else {
        int size = kind == 4 ? 4 : 8;
        listing_add(generator->listing, "mov %s, GS_TO_DATA + %d", name, offset);
        int index = small_index(generator, scope->kept | 1U << base);
        snprintf(text, OPERAND_SIZE, "gs:[%s + 2 * %s + %d]", operand_register_name(base, size),
                 operand_register_name(index, size), displacement(generator));
    }
}

void operand_address(struct generator *generator, const struct scope *scope,
                     char text[OPERAND_SIZE])
{
    int choice = between(generator, 0, scope->pointers ? 29 : 15);
    if ((generator->features & WITH_GS) && between(generator, 0, 2) == 0)
        address_in_gs(generator, scope, text);
    else if (choice < 3)
        snprintf(text, OPERAND_SIZE, "[rip + DATA + %d]", operand_data_offset(generator));
    else if (choice < 6 && !scope->stack_has_moved)
        snprintf(text, OPERAND_SIZE, "[rsp + %d]", between(generator, -RED_ZONE, FRAME_SIZE / 2));
    else if (choice == 6)
        snprintf(text, OPERAND_SIZE, "fs:[THREAD_AREA + %d]",
                 between(generator, 0, SIDE_SIZE - 64));
    else if (choice == 7)
        snprintf(text, OPERAND_SIZE, "ds:[%d]", operand_low_address(generator));
    else if (choice == 8)
        address_of_32_bits(generator, scope, text);
    else if (choice == 9)
        address_from_index(generator, scope, text);
    else
        address_from_base(generator, scope, text);
}
