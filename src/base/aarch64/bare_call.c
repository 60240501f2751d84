#include "base/bare_call.h"

#include <linux/audit.h>

const uint32_t bare_call_architecture = AUDIT_ARCH_AARCH64;

__asm__(".pushsection " BARE_SECTION ", \"ax\", %progbits\n"
        ".balign 4\n"
        ".globl bare_call\n"
        ".hidden bare_call\n"
        ".type bare_call, %function\n"
        "bare_call:\n"
        "    mov x8, x4\n"
        "    svc 0\n"
        "    ret\n"
        ".size bare_call, . - bare_call\n"
        ".popsection");
