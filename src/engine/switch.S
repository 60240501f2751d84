/* Moves a thread between translated code, the dispatcher, the library and native code.
 *
 * The dispatcher runs on a stack of its own with every signal blocked. A signal may arrive anywhere
 * else in this file, and recover.c knows by the labels where the application's registers then are. */
#include "engine/assembly.inc"

/* How many the gate passes on, beyond the six in registers; even, to keep the stack aligned. Fortran's
 * hidden string lengths give some routines twelve in all. */
#define STACK_ARGUMENTS 6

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
label engine_lookup_miss
    mov %r11, %gs:NEXT_PC_AT
    movl $EXIT_COMPUTED, %gs:EXIT_AT
    load_register rcx, 1
    jmp *%gs:LEAVE_AT

/* The engine's `exit` says why the thread is here. At engine_leave every register is the
 * application's. Translated code has %r11 in its slot, and if it logs %r10 too. */
label engine_leave_logging
    mov %r10, %gs:LOG_NEXT_AT
    jmp engine_leave_kept
label engine_leave
    save_register r11, 11
label engine_leave_counting
    save_register r10, 10
label engine_leave_kept
    for_call_registers save_register
label engine_leave_saved
    lea all_signals(%rip), %rsi
    mov %gs:SELF_AT, %rdx
    lea SIGNAL_MASK_AT(%rdx), %rdx
    set_signal_mask
label engine_leave_blocked
    for_other_registers save_register
    mov %gs:STACK_TOP_AT, %rsp
    pushfq
    popq %gs:FLAGS_AT
    pushq $0 /* C needs the direction and alignment-check flags clear */
    popfq
    mov %gs:SELF_AT, %rbx
    mov VECTOR_MASK_AT(%rbx), %eax
    xor %edx, %edx
    xsave64 VECTOR_STATE_AT(%rbx)

    mov %rbx, %rdi
    call dispatch

    mov VECTOR_MASK_AT(%rbx), %eax
    xor %edx, %edx
    xrstor64 VECTOR_STATE_AT(%rbx)
    lea SIGNAL_MASK_AT(%rbx), %rsi
    pushq %gs:FLAGS_AT
    popfq
    for_other_registers load_register
    set_signal_mask
label engine_enter_unblocked
    for_call_registers load_register
    mov %gs:RESUME_R10_AT, %r10
    load_register r11, 11
    jmp *%gs:RESUME_AT
label engine_enter_end

/* The next four are resumed with signals still blocked. */

label engine_sigreturn
    syscall

/* A child must not run even one instruction from its parent's cache. */
label engine_clone
    syscall
    mov %rax, %rcx
    jrcxz engine_go_native
    jmp engine_leave

/* An heir's own engine already has the registers that are lost here. */
label engine_clone_heir
    syscall
    mov %rax, %rcx
    jrcxz 1f
    jmp engine_leave
1:  mov $__NR_arch_prctl, %eax
    mov $ARCH_SET_GS, %edi
    mov START_ENGINE_AT - NATIVE_START_DEPTH(%rsp), %rsi
    syscall
    jmp engine_leave_blocked

label engine_go_native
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
    mov 8 * 7 + START_ENGINE_AT(%rsp), %rdi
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
label engine_entry_gate
    .cfi_startproc
    mov engine_thread@gottpoff(%rip), %r10
    cmpq $0, %fs:ACTIVE_AT(%r10)
    je engine_gate
    cmpq $0, %fs:INSIDE_AT(%r10)
    jne engine_gate
    jmp *%r11

/* Calls the library function at %r11 natively, for the caller whose return address is on the stack.
 * Returns to that caller translated if the engine is on by then. */
label engine_gate
    mov engine_thread@gottpoff(%rip), %r10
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
label engine_gate_tail
    mov engine_thread@gottpoff(%rip), %r10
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
label engine_gate_jump
    mov %rdx, %r11
    jmp *%rcx
label engine_gate_end
    .cfi_endproc
