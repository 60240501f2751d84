#include "blocks.h"

    .text
    .globl blocks_first
    .type blocks_first, @function
    .balign BLOCK_SIZE
blocks_first:
    .rept BLOCK_COUNT
    lea 1(%rdi), %rax
    ret
    .balign BLOCK_SIZE
    .endr
    .size blocks_first, . - blocks_first

    .section .note.GNU-stack, "", @progbits
