/* The way in for a tracer, and the table by which it finds that and the rest. */
#include "engine/remote/request.h"
#include "engine/x86_64/assembly.inc"

#define STACK_BYTES 65536

serve:
    lea stack + STACK_BYTES(%rip), %rsp
    call requests_serve
    mov $__NR_gettid, %eax
    movabs $OWN_CALL_MARK, %r8
    syscall
served:
    ud2

    .section .landmarks, "a"
    .quad LANDMARKS_MARK
    .irp place, serve, served, requests_latest, process, tracing_is_awaited, switch_jump_missed, \
        switch_leave_saved, switch_enter_unblocked, switch_enter_end, image_limit
    .long \place - .
    .endr

    .bss
    .balign 16
stack:
    .zero STACK_BYTES
