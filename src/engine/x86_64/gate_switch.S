/* The gate between the application and the library: see engine/gate.h. */
#include "engine/x86_64/switch.h"

#include "engine/x86_64/assembly.inc"

/* How many the gate passes on, beyond the six in registers; even, to keep the stack aligned. Fortran's
 * hidden string lengths give some routines twelve in all. */
#define STACK_ARGUMENTS 6

/* Reached natively, from an ENGINE_ENTRY_POINT. If the thread ought to be translated just now, it has
 * escaped; its call goes around the gate, so that the engine can tell. */
label switch_entry_gate
    .cfi_startproc
    mov arch_gate@gottpoff(%rip), %r10
    cmpq $0, %fs:ACTIVE_AT(%r10)
    je switch_gate
    cmpq $0, %fs:INSIDE_AT(%r10)
    jne switch_gate
    jmp *%r11

/* Calls the library function at %r11 natively, for the caller whose return address is on the stack.
 * Returns to that caller translated if the engine is on by then. */
label switch_gate
    mov arch_gate@gottpoff(%rip), %r10
    pushq %fs:INSIDE_AT(%r10)
    .cfi_adjust_cfa_offset 8
    mov %rsp, %fs:INSIDE_AT(%r10)
    .rept STACK_ARGUMENTS
    pushq 8 * STACK_ARGUMENTS + 8(%rsp)
    .cfi_adjust_cfa_offset 8
    .endr
    call *%r11
    add $8 * STACK_ARGUMENTS, %rsp
    .cfi_adjust_cfa_offset -8 * STACK_ARGUMENTS
    pop %r11
    .cfi_adjust_cfa_offset -8
/* A signal handler may start or stop the engine, so an interrupted tail is run again from here. */
label switch_gate_tail
    mov arch_gate@gottpoff(%rip), %r10
    mov %r11, %fs:INSIDE_AT(%r10)
    test %r11, %r11
    jnz 1f
    cmpq $0, %fs:ACTIVE_AT(%r10)
    jne 2f
    cmpb $0, %fs:IS_SERVED_AT(%r10)
    jne leave_served
1:  ret
2:  mov (%rsp), %rdx
    mov $OF_RETURN | UNCACHED, %ecx
    mov %gs:HOME_AT, %r10
    mov (%r10), %r10
    add $8, %rsp
    .cfi_def_cfa_offset 0
    .cfi_register rip, rdx
label switch_gate_jump
    mov %rdx, %r11
    jmp switch_search
label switch_gate_end
    .cfi_endproc

.macro make_request
    lea 9f(%rip), %r10
    movabs $SERVICE_MARK, %r8
    mov $__NR_gettid, %eax
9:  syscall
.endm

label arch_gate_request
    .cfi_startproc
    make_request
    ret
    .cfi_endproc

/* The runtime makes the return itself, unless it has let the thread go. */
leave_served:
    .cfi_startproc
    mov %rax, %rsi
    xor %edi, %edi
    make_request
    mov %rsi, %rax
    mov arch_gate@gottpoff(%rip), %r10
    movb $0, %fs:IS_SERVED_AT(%r10)
    ret
    .cfi_endproc

label arch_try
    .cfi_startproc
    .irp register, rbx, rbp, r12, r13, r14, r15, rax /* the last keeps the stack aligned */
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    mov %rsp, (%rdx)
    xchg %rdi, %rsi
    call *%rsi
    jmp 1f
label switch_try_abandoned
    xor %eax, %eax
1:  .irp register, rcx, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    ret
    .cfi_endproc

label arch_signal_return
    mov $__NR_rt_sigreturn, %eax
    syscall
