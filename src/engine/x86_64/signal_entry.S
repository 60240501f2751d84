/* Where the kernel delivers a signal whose handler the library has wrapped.
 *
 * Until signals are blocked this code leaves the stack pointer alone, which lets a nested signal find
 * this one's frame and finish the work. */
#include "engine/x86_64/switch.h"

#include "engine/x86_64/assembly.inc"

    .cfi_startproc
    trampolines

label signal_entry
    lea 8(%rsp), %rax
    cmp %rax, %rdx /* only the kernel puts the context just above the return address */
    jne run_native
    mov arch_gate@gottpoff(%rip), %rax
    cmpb $0, %fs:IS_PROBING_AT(%rax)
    jne in_probe
    cmpq $0, %fs:ACTIVE_AT(%rax)
    je run_native
    mov %edi, %r9d
label signal_entry_numbered
    lea all_signals(%rip), %rsi
    lea -8(%rsp), %rdx
    set_signal_mask
label signal_entry_blocked
    mov -8(%rsp), %rcx
    lea 8(%rsp), %rdx
    pushfq
    .cfi_adjust_cfa_offset 8
    .irp register, r8, r9, rdx, rdx /* twice, to keep the stack aligned */
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    pushq $0 /* the kernel leaves the alignment-check flag as it was */
    popfq
    lea signal_entry_handlers(%rip), %rdi
    mov %r8d, %r8d
    mov (%rdi, %r8, 8), %rdi
    mov %r9d, %esi
    mov arch_gate@gottpoff(%rip), %rax
    mov %fs:ACTIVE_AT(%rax), %rax
    call *SIGNAL_ARRIVED_AT(%rax)
    .irp register, rdx, rdx, rdi, r8
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    popfq
    .cfi_adjust_cfa_offset -8
    lea SIGNAL_INFO_OFFSET(%rdx), %rsi
    cmp $RUN_TRANSLATED, %eax
    je switch_leave_dispatching
    cmp $RUN_NATIVE, %eax
    je run_native
    ret

in_probe:
    lea signal_entry_handlers(%rip), %rcx
    mov %r8d, %r8d
    mov (%rcx, %r8, 8), %rcx
    jmp gate_signal_in_probe

run_native:
    run_handler_natively
    .cfi_endproc
