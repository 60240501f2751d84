/* The code of a sequel, which is copied into the traced process. */
#include "engine/remote/x86_64/interruption.h"

    .section .note.GNU-stack, "", @progbits

    .section .rodata
    .globl processor_sequel, processor_sequel_end
    .hidden processor_sequel, processor_sequel_end
processor_sequel:
    syscall
    mov SEQUEL_DONE_AT(%rsp), %rcx
    jrcxz 2f
    pushfq
    test %rax, %rax
    jns 1f
    xor %eax, %eax
1:  add %rcx, %rax
    popfq
2:  mov SEQUEL_RDI_AT(%rsp), %rdi
    mov SEQUEL_RSI_AT(%rsp), %rsi
    mov SEQUEL_RDX_AT(%rsp), %rdx
    mov SEQUEL_R10_AT(%rsp), %r10
    mov SEQUEL_R8_AT(%rsp), %r8
    mov SEQUEL_R9_AT(%rsp), %r9
    mov SEQUEL_RIP_AT(%rsp), %rcx
    mov SEQUEL_RSP_AT(%rsp), %rsp
    jmp *%rcx
processor_sequel_end:
