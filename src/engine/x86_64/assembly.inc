/* What the back end's assembly files share. */
#include <asm/prctl.h>
#include <asm/unistd.h>

#define SIG_SETMASK 2

.macro label name
    .globl \name
    .hidden \name
\name:
.endm

/* Takes the new mask's address in %rsi, and the old one's in %rdx. Keeps the flags. */
.macro set_signal_mask
    mov $__NR_rt_sigprocmask, %eax
    mov $SIG_SETMASK, %edi
    mov $8, %r10d
    syscall
.endm

    .section .note.GNU-stack, "", @progbits

    .section .rodata
    .balign 8
all_signals:
    .quad -1

    .text
