/* A small x86-64 assembler. Nothing that it emits changes the flags, except emit_add. */
#ifndef ENGINE_EMIT_H
#define ENGINE_EMIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum reg {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    REGISTERS,
    NO_REGISTER
};

#define REGISTER_BIT(reg) (1U << (reg))

enum segment { SEGMENT_NONE, SEGMENT_FS, SEGMENT_GS };

/* segment:[base + index * scale + displacement]. With no register the displacement is the address,
 * and may have 64 bits; see emit_can_address. */
struct address {
    int64_t displacement;
    uint8_t base, index, scale, segment;
    bool is_32_bit;
};

static inline struct address address_of(enum segment segment, enum reg base, int64_t displacement)
{
    return (struct address){displacement, base, NO_REGISTER, 1, segment, false};
}

/* Where the next instruction goes. */
struct code {
    uint8_t *next;
};

/* An instruction's 32-bit or 8-bit distance, to be filled in once its target is known. */
struct far_fixup {
    uint8_t *distance;
};
struct near_fixup {
    uint8_t *distance;
};

bool emit_can_reach(const void *from, uintptr_t to);
bool emit_can_address(const struct code *code, struct address address);

void emit_bytes(struct code *code, const void *bytes, size_t count);
void emit_padding(struct code *code, size_t count);

/* mov to, [from]; a `size` under 8 bytes is extended with zeros */
void emit_load(struct code *code, enum reg to, struct address from, unsigned size);
/* mov [to], from */
void emit_store(struct code *code, struct address to, enum reg from);
/* mov byte, dword or qword [to], value */
void emit_store_constant(struct code *code, struct address to, int32_t value, unsigned size);
/* mov to, value; or lea to, [rip + distance] where that is shorter */
void emit_constant(struct code *code, enum reg to, uint64_t value);
/* mov to, from */
void emit_move(struct code *code, enum reg to, enum reg from);
/* movzx to, the low 16 bits of from */
void emit_low_word(struct code *code, enum reg to, enum reg from);
/* movzx to, the low byte of from, which is one of the first four */
void emit_low_byte(struct code *code, enum reg to, enum reg from);
/* bswap, of the low 32 bits */
void emit_swap_bytes(struct code *code, enum reg reg);
/* lea to, [address] */
void emit_address(struct code *code, enum reg to, struct address address);
/* add qword [counter], amount */
void emit_add(struct code *code, struct address counter, int32_t amount);
/* prefetcht0 [address] */
void emit_prefetch(struct code *code, struct address address);
/* xchg [memory], reg */
void emit_exchange(struct code *code, struct address memory, enum reg reg);
/* pop to, and push from */
void emit_pop(struct code *code, enum reg to);
void emit_push(struct code *code, enum reg from);
/* vmovups [base + displacement], or kmovw, for a Zydis vector or mask register */
bool emit_store_vector(struct code *code, struct address to, unsigned zydis_register);

/* jmp qword [through] */
void emit_jump_through(struct code *code, struct address through);
/* jmp target; by way of `spare` if it is far */
void emit_jump_to(struct code *code, uintptr_t target, enum reg spare);
/* jmp, and jcc with the condition's number */
struct far_fixup emit_jump(struct code *code);
struct far_fixup emit_branch(struct code *code, unsigned condition);
/* jmp short, and jrcxz */
struct near_fixup emit_short_jump(struct code *code);
struct near_fixup emit_branch_if_rcx_zero(struct code *code);

void emit_fix_far(struct far_fixup fixup, const void *target);
void emit_fix_near(struct near_fixup fixup, const void *target);

/* The ModRM byte `modrm` with its address changed to [base + 32-bit displacement], or to a SIB byte
 * that names no register. A base other than RSP and R12 takes its fourth bit from the prefix. */
uint8_t emit_modrm_with_base(uint8_t modrm, enum reg base);
void emit_modrm_absolute(struct code *code, uint8_t modrm);

#endif
