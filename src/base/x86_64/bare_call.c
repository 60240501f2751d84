#include "base/bare_call.h"

#include <linux/audit.h>

const uint32_t bare_call_architecture = AUDIT_ARCH_X86_64;

__asm__(".pushsection " BARE_SECTION ", \"ax\", @progbits\n"
        ".globl bare_call\n"
        ".hidden bare_call\n"
        ".type bare_call, @function\n"
        "bare_call:\n"
        "    mov %rcx, %r10\n"
        "    mov %r8, %rax\n"
        "    syscall\n"
        "    ret\n"
        ".size bare_call, . - bare_call\n"
        ".popsection");
