/* Moves a thread between translated code, the dispatcher, the library and native code.
 *
 * The dispatcher runs on a stack of its own with every signal blocked. A signal may arrive anywhere
 * else in this file, and context.c knows by the labels where the application's registers then are. */
#include "engine/x86_64/assembly.inc"
#include "engine/x86_64/switch.h"

/* How many the gate passes on, beyond the six in registers; even, to keep the stack aligned. Fortran's
 * hidden string lengths give some routines twelve in all. */
#define STACK_ARGUMENTS 6

/* The parts of the processor's state that C code may disturb: x87, SSE, AVX and AVX-512. */
#define VECTOR_COMPONENTS 0xe7

#define SLOT(number) %gs:REGISTERS_AT + 8 * number

.macro save_register name, number
    mov %\name, SLOT(\number)
.endm

.macro load_register name, number
    mov SLOT(\number), %\name
.endm

/* Those that set_signal_mask needs, other than the two that translated code may keep. */
.macro for_call_registers do
    \do rax, 0
    \do rcx, 1
    \do rdx, 2
    \do rsi, 6
    \do rdi, 7
.endm

.macro for_other_registers do
    \do rbx, 3
    \do rsp, 4
    \do rbp, 5
    \do r8, 8
    \do r9, 9
    \do r12, 12
    \do r13, 13
    \do r14, 14
    \do r15, 15
.endm

/* An indirect branch to %r11 found no translation. %rcx is in its slot. */
label switch_lookup_miss
    mov %r11, %gs:NEXT_PC_AT
    movl $COMPUTED, %gs:EXIT_AT
    load_register rcx, 1
    jmp *%gs:LEAVE_AT

/* The state's `exit` says why the thread is here. At switch_leave every register is the
 * application's. Translated code has %r11 in its slot, and if it logs %r10 too. */
label switch_leave_logging
    mov %r10, %gs:LOG_NEXT_AT
    jmp switch_leave_kept
label switch_leave
    save_register r11, 11
label switch_leave_counting
    save_register r10, 10
label switch_leave_kept
    for_call_registers save_register
label switch_leave_saved
    lea all_signals(%rip), %rsi
    mov %gs:SELF_AT, %rdx
    lea SIGNAL_MASK_AT(%rdx), %rdx
    set_signal_mask
label switch_leave_blocked
    for_other_registers save_register
    mov %gs:STACK_TOP_AT, %rsp
    pushfq
    popq %gs:FLAGS_AT
    pushq $0 /* C needs the direction and alignment-check flags clear */
    popfq
    mov %gs:SELF_AT, %rbx
    mov $VECTOR_COMPONENTS, %eax
    xor %edx, %edx
    xsave64 VECTOR_STATE_AT(%rbx)

    mov ENGINE_AT(%rbx), %rdi
    call *DISPATCH_AT(%rbx)

    mov $VECTOR_COMPONENTS, %eax
    xor %edx, %edx
    xrstor64 VECTOR_STATE_AT(%rbx)
    lea SIGNAL_MASK_AT(%rbx), %rsi
    pushq %gs:FLAGS_AT
    popfq
    for_other_registers load_register
    set_signal_mask
label switch_enter_unblocked
    for_call_registers load_register
    mov %gs:RESUME_R10_AT, %r10
    load_register r11, 11
    jmp *%gs:RESUME_AT
label switch_enter_end

/* The next four are resumed with signals still blocked. */

label switch_sigreturn
    syscall

/* A child must not run even one instruction from its parent's cache. */
label switch_clone
    syscall
    mov %rax, %rcx
    jrcxz switch_go_native
    jmp switch_leave

/* A child that is to be translated has its own state, which already holds
 * the registers that are lost here. */
label switch_clone_translated
    syscall
    mov %rax, %rcx
    jrcxz 1f
    jmp switch_leave
1:  mov $__NR_arch_prctl, %eax
    mov $ARCH_SET_GS, %edi
    mov START_CPU_AT - NATIVE_START_DEPTH(%rsp), %rsi
    syscall
    jmp switch_leave_blocked

label switch_go_native
    lea -NATIVE_START_DEPTH(%rsp), %rsp
    .irp register, rax, rcx, rdx, rsi, rdi, r10, r11
    push %\register
    .endr
    mov $__NR_arch_prctl, %eax
    mov $ARCH_SET_GS, %edi
    mov $0, %esi
    syscall
    mov 8 * 7 + START_UNMAP_SIZE_AT(%rsp), %rcx
    jrcxz 1f
    mov $__NR_munmap, %eax
    mov 8 * 7 + START_CPU_AT(%rsp), %rdi
    mov %rcx, %rsi
    syscall
1:  lea 8 * 7 + START_MASK_AT(%rsp), %rsi
    mov $0, %edx
    set_signal_mask
    .irp register, r11, r10, rdi, rsi, rdx, rcx, rax
    pop %\register
    .endr
    ret $NATIVE_START_DEPTH - 8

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
1:  ret
2:  mov (%rsp), %rdx
    movzwl %dx, %ecx
    mov %gs:LOOKUP_AT(, %rcx, 8), %rcx
    mov %gs:LOG_NEXT_AT, %r10
    add $8, %rsp
    .cfi_def_cfa_offset 0
    .cfi_register rip, rdx
label switch_gate_jump
    mov %rdx, %r11
    jmp *%rcx
label switch_gate_end
    .cfi_endproc
