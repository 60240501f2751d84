/* A system call that a tracer's stop has interrupted, as the tracer and the runtime both see it.
 * Assembly includes this too. */
#ifndef ENGINE_REMOTE_X86_64_INTERRUPTION_H
#define ENGINE_REMOTE_X86_64_INTERRUPTION_H

/* In struct sequel_frame. */
#define SEQUEL_DONE_AT 0
#define SEQUEL_RDI_AT  8
#define SEQUEL_RSI_AT  16
#define SEQUEL_RDX_AT  24
#define SEQUEL_R10_AT  32
#define SEQUEL_R8_AT   40
#define SEQUEL_R9_AT   48
#define SEQUEL_RIP_AT  56
#define SEQUEL_RSP_AT  64

#ifndef __ASSEMBLER__
#include <stdint.h>

/* The kernel's own results of a call that it will make again. */
enum {
    RESTART_IF_ASKED = -512, /* unless a handler without SA_RESTART runs */
    RESTART_ALWAYS = -513,
    RESTART_UNLESS_HANDLED = -514,
    RESTART_BY_BLOCK = -516, /* the same, but as restart_syscall */
};

/* The stack pointer is here during a sequel (see attach/sequel.h). */
struct sequel_frame {
    uint64_t done; /* bytes that were moved before */
    uint64_t rdi, rsi, rdx, r10, r8, r9, rip, rsp;
};
#endif

#endif
