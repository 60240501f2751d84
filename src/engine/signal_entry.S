/* Where the kernel delivers a signal whose handler the engine has wrapped.
 *
 * Trampoline i stands for signals_handlers[i] for the life of the process, so it stays right wherever
 * the application copies its address. Until signals are blocked this code leaves the stack pointer
 * alone, which lets a nested signal find this one's frame and finish the work. */
#include "engine/assembly.inc"

    .cfi_startproc
    .balign TRAMPOLINE_SIZE
label engine_trampolines
    .set .Lindex, 0
    .rept TRAMPOLINE_COUNT
    mov $.Lindex, %r8d
    jmp engine_signal_entry
    .balign TRAMPOLINE_SIZE
    .set .Lindex, .Lindex + 1
    .endr

label engine_signal_entry
    lea 8(%rsp), %rax
    cmp %rax, %rdx /* only the kernel puts the context just above the return address */
    jne run_native
    mov engine_thread@gottpoff(%rip), %rax
    cmpq $0, %fs:ACTIVE_AT(%rax)
    je run_native
    mov %edi, %r9d
label engine_signal_numbered
    lea all_signals(%rip), %rsi
    lea -8(%rsp), %rdx
    set_signal_mask
label engine_signal_blocked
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
    mov %r8d, %edi
    mov %r9d, %esi
    call signals_arrived
    .irp register, rdx, rdx, rdi, r8
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    popfq
    .cfi_adjust_cfa_offset -8
    lea SIGNAL_INFO_OFFSET(%rdx), %rsi
    cmp $ARRIVAL_RUN_TRANSLATED, %eax
    je engine_leave_blocked
    cmp $ARRIVAL_RUN_NATIVE, %eax
    je run_native
    ret

run_native:
    lea signals_handlers(%rip), %r11
    xor %eax, %eax
    jmp *(%r11, %r8, 8)
    .cfi_endproc
