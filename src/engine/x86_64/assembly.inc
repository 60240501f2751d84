/* What the back end's assembly files share. They include switch.h first. */
#include <asm/prctl.h>
#include <asm/unistd.h>

#include "engine/own_calls.h"

#define SIG_SETMASK 2

.macro label name
    .globl \name
    .hidden \name
\name:
.endm

/* Takes the new mask's address in %rsi, and the old one's in %rdx. %r8 must have
 * OWN_CALL_MARK. Keeps the flags. */
.macro set_signal_mask
    mov $__NR_rt_sigprocmask, %eax
    mov $SIG_SETMASK, %edi
    mov $8, %r10d
    syscall
.endm

/* Trampoline i stands for signal_entry_handlers[i] for the life of the process, so it stays right
 * wherever the application copies its address. It leads to the host's signal_entry, with i in %r8d. */
.macro trampolines
    .balign TRAMPOLINE_SIZE
label signal_trampolines
    .set .Lindex, 0
    .rept TRAMPOLINE_COUNT
    movabs $OWN_CALL_MARK + .Lindex, %r8
    jmp signal_entry
    .balign TRAMPOLINE_SIZE
    .set .Lindex, .Lindex + 1
    .endr
.endm

.macro run_handler_natively
    lea signal_entry_handlers(%rip), %r11
    mov %r8d, %r8d
    xor %eax, %eax
    jmp *(%r11, %r8, 8)
.endm

    .section .note.GNU-stack, "", @progbits

    .section .rodata
    .balign 8
all_signals:
    .quad -1

    .text
