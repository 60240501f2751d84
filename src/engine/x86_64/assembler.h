/* A small x86-64 assembler. Nothing that it emits changes the flags, except asm_add. */
#ifndef ENGINE_X86_64_ASSEMBLER_H
#define ENGINE_X86_64_ASSEMBLER_H

#include <string.h>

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

/* FROM_THREAD_POINTER is %fs, and FROM_CPU is %gs. For FROM_SECOND_POINTER, see segments.h. */
static inline struct address address_of(enum address_origin origin, enum reg base,
                                        int64_t displacement)
{
    return (struct address){displacement, base, NO_REGISTER, 1, origin, false};
}

/* The registers of a struct lanes: a number, and above that a kind. */
enum vector_kind { VECTOR_XMM, VECTOR_YMM, VECTOR_ZMM, VECTOR_MASK };
enum { VECTOR_REGISTERS = 32 };

/* The smallest that has so many bytes. */
static inline uint16_t vector_register(unsigned bytes, unsigned number)
{
    return (uint16_t)(bytes / 32 * VECTOR_REGISTERS + number);
}

static inline uint16_t mask_register(unsigned number)
{
    return (uint16_t)(VECTOR_MASK * VECTOR_REGISTERS + number);
}

/* An instruction's 8-bit distance, to be filled in once its target is known. The site of a struct
 * branch is a 32-bit one. */
struct short_branch {
    uint8_t *site;
};

bool asm_can_reach(const void *from, uintptr_t to);

static inline void asm_bytes(struct code *code, const void *bytes, size_t count)
{
    memcpy(code->next, bytes, count);
    code->next += count;
}

/* The first `count` bytes of an instruction. This writes past them, so it is only for new code. */
static inline void asm_copy(struct code *code, const struct instruction *instruction, size_t count)
{
    memcpy(code->next, instruction->bytes, sizeof instruction->bytes);
    code->next += count;
}

void asm_padding(struct code *code, size_t count);

/* mov to, [from]; a `size` under 8 bytes is extended with zeros */
void asm_load(struct code *code, enum reg to, struct address from, unsigned size);
/* The same, by way of `to` if the address is a constant that is out of reach */
void asm_load_anywhere(struct code *code, enum reg to, struct address from, unsigned size);
/* mov al, [from] */
void asm_load_al(struct code *code, struct address from);
/* mov [to], from */
void asm_store(struct code *code, struct address to, enum reg from);
/* setcc byte [to] */
void asm_store_condition(struct code *code, struct address to, unsigned condition);
/* mov byte, dword or qword [to], value */
void asm_store_constant(struct code *code, struct address to, int32_t value, unsigned size);
/* mov to, value; or lea to, [rip + distance] where that is shorter */
void asm_constant(struct code *code, enum reg to, uint64_t value);
/* mov to, from */
void asm_move(struct code *code, enum reg to, enum reg from);
/* movzx to, the low 16 bits of from */
void asm_low_word(struct code *code, enum reg to, enum reg from);
/* movzx to, the low byte of from, which is not RSP, RBP, RSI or RDI */
void asm_low_byte(struct code *code, enum reg to, enum reg from);
/* bswap, of the low 32 bits */
void asm_swap_bytes(struct code *code, enum reg reg);
/* bswap, of all 64 */
void asm_swap_all_bytes(struct code *code, enum reg reg);
/* not reg */
void asm_not(struct code *code, enum reg reg);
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
/* vmovups [base + displacement], or kmovw, from a vector_register or mask_register */
void asm_store_vector(struct code *code, struct address to, unsigned from);

/* jmp qword [through] */
void asm_jump_through(struct code *code, struct address through);
/* jmp target; by way of `spare` if it is far */
void asm_jump_to(struct code *code, uintptr_t target, enum reg spare);
/* jmp, and jcc with the condition's number */
struct branch asm_jump(struct code *code);
struct branch asm_branch(struct code *code, unsigned condition);
/* NULL if it is no jmp */
uint8_t *asm_jump_start(struct branch branch);
/* jmp short, and jrcxz */
struct short_branch asm_short_jump(struct code *code);
struct short_branch asm_branch_if_rcx_zero(struct code *code);

/* Branches unless rcx is 0 or, `by_loop`, 1; and may change it. The first way has a branch that is
 * taken when this one is not. The second is slow on some processors. */
struct short_branch asm_branch_unless_rcx_is(struct code *code, bool by_loop);
/* call, ret, jmp to, and push qword [from] */
struct branch asm_call(struct code *code);
void asm_return(struct code *code);
void asm_jump_to_register(struct code *code, enum reg to);
void asm_push_memory(struct code *code, struct address from);
/* mov r11d, a constant. Changing one byte makes it a jmp by that much, or undoes that. */
enum { ASM_SWITCH_OPCODE_BYTES = 2 };
struct branch asm_switch(struct code *code);
void asm_set_switch(struct branch branch, bool jumps);

void asm_aim(struct branch branch, const void *target);
void asm_aim_short(struct short_branch branch, const void *target);

/* The ModRM byte `modrm` with its address changed to [base + 32-bit displacement], or to a SIB byte
 * that names no register. A base other than RSP and R12 takes its fourth bit from the prefix. */
uint8_t asm_modrm_with_base(uint8_t modrm, enum reg base);
void asm_modrm_absolute(struct code *code, uint8_t modrm);

/* The same with any address that has a base, as a SIB byte and a 32-bit displacement. */
void asm_modrm_with_address(struct code *code, uint8_t modrm, struct address address);

#endif
