#include <asm/unistd.h>

    .section .note.GNU-stack, "", @progbits
    .text

    .globl routine_serve
routine_serve:
    mov %edi, %r8d
    mov %esi, %r9d
    lea -8(%rsp), %rsi
    mov $8, %edx
1:  mov %r8d, %edi
    mov $__NR_read, %eax
    syscall
    cmp $8, %rax
    jne 3f
    mov (%rsi), %rcx
    test %rcx, %rcx
    jz 3f
2:  dec %rcx
    jnz 2b
    mov %r9d, %edi
    mov $__NR_write, %eax
    syscall
    cmp $8, %rax
    jne 3f
    nop
    nop
    jmp 1b
3:  ret

.macro for_kept do
    .set .Lnumber, 0x1234500
    .irp register, rax, rcx, rdx, rbx, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    .set .Lnumber, .Lnumber + 1
    \do \register, .Lnumber
    .endr
.endm

.macro set register, number
    mov $\number, %\register
.endm

.macro check register, number
    cmp $\number, %\register
    jne 3f
.endm

    .globl routine_keep_registers
routine_keep_registers:
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    .endr
    for_kept set
    mov %rax, -128(%rsp)
    .irp number, 0, 1, 2, 7, 8, 15
    movq %rbx, %xmm\number
    pshufd $0x44, %xmm\number, %xmm\number
    .endr
    std
1:  for_kept check
    cmp %rax, -128(%rsp)
    jne 3f
    .irp number, 0, 1, 2, 7, 8, 15
    movups %xmm\number, -16(%rsp)
    cmp %rbx, -16(%rsp)
    jne 3f
    cmp %rbx, -8(%rsp)
    jne 3f
    .endr
    stc
    incq (%rsi)
    jnc 3f
    cmpb $0, (%rdi)
    je 1b
    pushfq
    pop %rax
    shr $10, %eax /* the direction flag */
    and $1, %eax
    jmp 4f
3:  xor %eax, %eax
4:  cld
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    ret

    .globl routine_checked_call
routine_checked_call:
    mov %r8, %rax
    mov %rcx, %r10
    xor %r8d, %r8d
    xor %r9d, %r9d
    .set .Loffset, -128
    .irp register, rdi, rsi, rdx, r10, r8, r9, rsp
    mov %\register, .Loffset(%rsp)
    .set .Loffset, .Loffset + 8
    .endr
    syscall
    .set .Loffset, -128
    .irp register, rdi, rsi, rdx, r10, r8, r9, rsp
    cmp %\register, .Loffset(%rsp)
    jne 1f
    .set .Loffset, .Loffset + 8
    .endr
    ret
1:  movabs $0x8000000000000000, %rax
    ret

    .globl routine_spin_in_sequence
routine_spin_in_sequence:
    lea descriptor(%rip), %rax
    mov %rax, (%rdi)
1:  cmpb $0, (%rsi)
    je 1b
2:  mov $1, %eax
    ret
    .long 0x53053053
3:  xor %eax, %eax
    ret

    .data
    .balign 32
descriptor:
    .long 0, 0
    .quad 1b, 2b - 1b, 3b
