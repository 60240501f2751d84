/* Where the kernel delivers a signal whose handler the engine has wrapped.
 *
 * Trampoline i stands for signal_entry_handlers[i] for the life of the process, so it stays right wherever
 * the application copies its address. Until signals are blocked this code leaves the stack pointer
 * alone, which lets a nested signal find this one's frame and finish the work. */
#include "engine/x86_64/assembly.inc"
#include "engine/x86_64/switch.h"

    .cfi_startproc
    .balign TRAMPOLINE_SIZE
label signal_trampolines
    .set .Lindex, 0
    .rept TRAMPOLINE_COUNT
    mov $.Lindex, %r8d
    jmp signal_entry
    .balign TRAMPOLINE_SIZE
    .set .Lindex, .Lindex + 1
    .endr

label signal_entry
    lea 8(%rsp), %rax
    cmp %rax, %rdx /* only the kernel puts the context just above the return address */
    jne run_native
    mov arch_gate@gottpoff(%rip), %rax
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
    je switch_leave_blocked
    cmp $RUN_NATIVE, %eax
    je run_native
    ret

run_native:
    lea signal_entry_handlers(%rip), %r11
    xor %eax, %eax
    jmp *(%r11, %r8, 8)
    .cfi_endproc
