/* A small x86-64 assembler. Nothing that it emits changes the flags, except asm_add. */
#ifndef ENGINE_X86_64_ASSEMBLER_H
#define ENGINE_X86_64_ASSEMBLER_H

#include "engine/arch.h"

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
    REGISTERS
};

/* FROM_THREAD_POINTER is %fs, and FROM_CPU is %gs. */
static inline struct address address_of(enum address_origin origin, enum reg base,
                                        int64_t displacement)
{
    return (struct address){displacement, base, NO_REGISTER, 1, origin, false};
}

/* An instruction's 8-bit distance, to be filled in once its target is known. The site of a struct
 * branch is a 32-bit one. */
struct short_branch {
    uint8_t *site;
};

bool asm_can_reach(const void *from, uintptr_t to);

void asm_bytes(struct code *code, const void *bytes, size_t count);
void asm_padding(struct code *code, size_t count);

/* mov to, [from]; a `size` under 8 bytes is extended with zeros */
void asm_load(struct code *code, enum reg to, struct address from, unsigned size);
/* The same, by way of `to` if the address is a constant that is out of reach */
void asm_load_anywhere(struct code *code, enum reg to, struct address from, unsigned size);
/* mov [to], from */
void asm_store(struct code *code, struct address to, enum reg from);
/* mov byte, dword or qword [to], value */
void asm_store_constant(struct code *code, struct address to, int32_t value, unsigned size);
/* mov to, value; or lea to, [rip + distance] where that is shorter */
void asm_constant(struct code *code, enum reg to, uint64_t value);
/* mov to, from */
void asm_move(struct code *code, enum reg to, enum reg from);
/* movzx to, the low 16 bits of from */
void asm_low_word(struct code *code, enum reg to, enum reg from);
/* movzx to, the low byte of from, which is one of the first four */
void asm_low_byte(struct code *code, enum reg to, enum reg from);
/* bswap, of the low 32 bits */
void asm_swap_bytes(struct code *code, enum reg reg);
/* lea to, [address] */
void asm_address(struct code *code, enum reg to, struct address address);
/* add qword [counter], amount */
void asm_add(struct code *code, struct address counter, int32_t amount);
/* prefetcht0 [address] */
void asm_prefetch(struct code *code, struct address address);
/* xchg [memory], reg */
void asm_exchange(struct code *code, struct address memory, enum reg reg);
/* pop to, and push from */
void asm_pop(struct code *code, enum reg to);
void asm_push(struct code *code, enum reg from);
/* vmovups [base + displacement], or kmovw, for a Zydis vector or mask register */
bool asm_store_vector(struct code *code, struct address to, unsigned zydis_register);

/* jmp qword [through] */
void asm_jump_through(struct code *code, struct address through);
/* jmp target; by way of `spare` if it is far */
void asm_jump_to(struct code *code, uintptr_t target, enum reg spare);
/* jmp, and jcc with the condition's number */
struct branch asm_jump(struct code *code);
struct branch asm_branch(struct code *code, unsigned condition);
/* jmp short, and jrcxz */
struct short_branch asm_short_jump(struct code *code);
struct short_branch asm_branch_if_rcx_zero(struct code *code);

void asm_aim(struct branch branch, const void *target);
void asm_aim_short(struct short_branch branch, const void *target);

/* The ModRM byte `modrm` with its address changed to [base + 32-bit displacement], or to a SIB byte
 * that names no register. A base other than RSP and R12 takes its fourth bit from the prefix. */
uint8_t asm_modrm_with_base(uint8_t modrm, enum reg base);
void asm_modrm_absolute(struct code *code, uint8_t modrm);

#endif
