/* Where a handler of processor_catch_signal returns to. */
#include <asm/unistd.h>

    .section .note.GNU-stack, "", @progbits

    .text
    .globl processor_return_from_signal
    .hidden processor_return_from_signal
processor_return_from_signal:
    mov $__NR_rt_sigreturn, %eax
    syscall
