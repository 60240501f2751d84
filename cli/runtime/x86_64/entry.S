/* The ways into and out of the runtime: its start, a thread's end, and a signal. */
#include "engine/x86_64/switch.h"

#include "engine/x86_64/assembly.inc"

#define FIRST_STACK_BYTES 65536

/* In a ucontext: one of the words that the kernel leaves alone. */
#define SPARE_WORD_OFFSET 248

    .globl machine_entry
machine_entry:
    mov %rsp, %rdi
    lea first_stack + FIRST_STACK_BYTES(%rip), %rsp
    call start_program

label start_natively
    mov %rsi, %rsp
    xor %edx, %edx /* no function to call at exit */
    xor %ebp, %ebp
    jmp *%rdi

label machine_dispatch
    mov %rdi, %rbx
    mov STACK_TOP_AT(%rbx), %rsp
    jmp switch_dispatch

/* Only a seccomp filter can make the call fail, and the state may be gone by then. */
label machine_exit
    mov (%rdi), %rax
    mov 8(%rdi), %rdi
    movb $1, (%rsi)
    syscall
    mov $__NR_exit, %eax
    movabs $OWN_CALL_MARK, %r8
    syscall

/* The kernel has put its frame where it would natively, and nothing is written below that. Until
 * signals are blocked this code leaves the stack pointer alone, which lets a nested signal find this
 * one's frame and finish the work. */
    trampolines

label signal_entry
    lea 8(%rsp), %rax
    cmp %rax, %rdx /* only the kernel puts the context just above the return address */
    jne run_native
    mov %edi, %r9d
label signal_entry_numbered
    lea all_signals(%rip), %rsi
    lea 8 + SPARE_WORD_OFFSET(%rsp), %rdx
    set_signal_mask
label signal_entry_blocked
    cmpb $0, threads_some_are_native(%rip)
    je translated
    pushfq
    push %r8
    push %r9
    pushq $0 /* the kernel leaves the alignment-check flag as it was */
    popfq
    call threads_caller_is_translated
    pop %r9
    pop %r8
    popfq
    test %al, %al
    jnz translated
    lea 8 + SPARE_WORD_OFFSET(%rsp), %rsi
    xor %edx, %edx
    set_signal_mask
    mov %r9d, %edi
    lea 8(%rsp), %rdx
    lea SIGNAL_INFO_OFFSET(%rdx), %rsi
run_native:
    run_handler_natively

translated:
    mov %rsp, %rax
    mov %gs:STACK_TOP_AT, %rsp
    lea SIGNAL_STACK_BYTES(%rsp), %rsp
    push %rax
    pushfq
    pushq $0
    popfq
    lea signal_entry_handlers(%rip), %rdi
    mov %r8d, %r8d
    mov (%rdi, %r8, 8), %rdi
    mov %r9d, %esi
    lea 8(%rax), %rdx
    mov SPARE_WORD_OFFSET(%rdx), %rcx
    call *%gs:SIGNAL_ARRIVED_AT
    cmp $RUN_TRANSLATED, %eax
    je 1f
    popfq
    pop %rsp
    mov $__NR_rt_sigreturn, %eax /* the application's restorer is not the engine's to run */
    movabs $OWN_CALL_MARK, %r8
    add $8, %rsp
    syscall
1:  popfq
    pop %rsp
    jmp switch_leave_dispatching

    .bss
    .balign 16
first_stack:
    .zero FIRST_STACK_BYTES
