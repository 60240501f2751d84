/* Moves a thread between translated code, the dispatcher and native code.
 *
 * The dispatcher runs on a stack of its own, with `is_dispatching` set. A signal may arrive anywhere
 * else in this file, and context.c knows by the labels where the application's registers then are. */
#include "engine/x86_64/switch.h"

#include "engine/x86_64/assembly.inc"

/* The parts of the processor's state that C code may disturb: x87, SSE, AVX and AVX-512. */
#define VECTOR_COMPONENTS 0xe7

/* In the area of xsave: the XMM registers, and a byte that is left to software. */
#define XMM_NUMBERS     0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define XMM_AT          (VECTOR_STATE_AT + 160)
#define HAS_ONLY_XMM_AT (VECTOR_STATE_AT + 511)

#define DIRECTION_FLAG       0x400
#define ALIGNMENT_CHECK_FLAG 0x40000

#define SLOT(number) %gs:REGISTERS_AT + 8 * number

.macro save_register name, number
    mov %\name, SLOT(\number)
.endm

.macro load_register name, number
    mov SLOT(\number), %\name
.endm

/* Those that set_signal_mask needs, other than the two that translated code may keep. */
.macro for_call_registers do
    \do rax, 0
    \do rcx, 1
    \do rdx, 2
    \do rsi, 6
    \do rdi, 7
    \do r8, 8
.endm

.macro for_other_registers do
    \do rbx, 3
    \do rsp, 4
    \do rbp, 5
    \do r9, 9
    \do r12, 12
    \do r13, 13
    \do r14, 14
    \do r15, 15
.endm

/* Those that a search needs, other than %rcx. */
.macro for_search_registers do
    \do rax, 0
    \do rdx, 2
    \do rsi, 6
.endm

.macro restore_flags_and_registers
    mov %gs:SEARCH_FLAGS_AT, %eax
    add $0x7f, %al /* overflows if it is 1 */
    sahf
    for_search_registers load_register
.endm

/* The cache lacks the target of an indirect branch, which is in %r11. %rcx is in its slot. This
 * searches the table of entries as entry_index_slot does. */
label switch_jump_missed
    mov $OF_INDIRECT, %ecx
    jmp switch_search
label switch_return_missed
    mov $OF_RETURN, %ecx
label switch_search
    for_search_registers save_register
label switch_search_saved
    lahf
    seto %al
    mov %eax, %gs:SEARCH_FLAGS_AT
label switch_search_flags_saved
    mov %r11, %rax
    shr $48, %rax
    jnz .Labsent
.Lfrom_first_slot:
    mov %r11, %rdx
    shr $8, %rdx
    movabs $0x9e3779b97f4a7c15, %rax
    imul %rdx, %rax
    shr $32, %rax
    mov %r11, %rdx
    shr $3, %rdx
    add %edx, %eax
.Lprobe:
    and %gs:ENTRY_MASK_AT, %eax
    mov %rax, %rsi
    shl $4, %rsi
    add %gs:ENTRIES_AT, %rsi
    inc %eax
    mov (%rsi), %rdx
    test %rdx, %rdx
    jz .Lempty
    xor %r11, %rdx
    shl $16, %rdx
    jnz .Lprobe
    test %cl, 6(%rsi)
    jz .Lprobe

    mov 8(%rsi), %rsi
    shl $16, %rsi
    shr $16, %rsi
    mov %rsi, %gs:RESUME_AT
    test $UNCACHED, %ecx
    jnz .Lcached
    decq %gs:MISSES_LEFT_AT
    js .Labsent
    mov %r11d, %eax
    and %gs:LOOKUP_MASK_AT, %eax
    mov $NO_USE, %edx /* meanwhile, since a signal handler may use the slot */
    sub %r11, %rdx
    mov %rdx, %gs:KEYS_AT(, %rax, 8)
    mov %rsi, %gs:TARGETS_AT(, %rax, 8)
    lea -NO_USE(%rdx, %rcx), %rdx
    xchg %rdx, %gs:KEYS_AT(, %rax, 8) /* so that arch_stop_lookups either is seen or undoes it */
.Lcached:
    cmpb $0, %gs:IS_STOPPED_AT
    jne .Labsent
    test $OF_RETURN, %cl
    jnz .Lreturn
    restore_flags_and_registers
    load_register rcx, 1
    jmp *%gs:RESUME_AT

/* A return to where no translated call came from is a jump. */
.Lempty:
    xor $OF_RETURN | OF_INDIRECT, %ecx
    test $OF_INDIRECT, %cl
    jnz .Lfrom_first_slot
.Labsent:
    restore_flags_and_registers
    jmp switch_not_found
.Lreturn:
    restore_flags_and_registers
    load_register rcx, 1
    pushq %gs:RESUME_AT
label switch_search_returning
    ret

label switch_not_found
    mov %r11, %gs:NEXT_PC_AT
    movl $COMPUTED, %gs:EXIT_AT
    load_register rcx, 1
    jmp *%gs:LEAVE_AT

/* From a stub, with its exit's number in %r11d. */
label switch_leave_by_check
    load_register rcx, 1
label switch_leave_by_exit
    mov %r11d, %gs:EXIT_AT
label switch_leave_numbered
    jmp *%gs:LEAVE_AT

/* The state's `exit` says why the thread is here. At switch_leave every register is the
 * application's. Translated code has %r11 in its slot, and if it has an accumulator %r10 too. */
label switch_leave_accumulating
    mov %gs:HOME_AT, %r11
    mov %r10, (%r11)
    jmp switch_leave_kept
label switch_leave
    save_register r11, 11
label switch_leave_counting
    save_register r10, 10
label switch_leave_kept
    for_call_registers save_register
label switch_leave_saved
    movzbl %gs:MUST_BLOCK_AT, %ecx
    mov %cl, %gs:IS_BLOCKED_AT
    jrcxz 1f
    lea all_signals(%rip), %rsi
    mov %gs:SELF_AT, %rdx
    lea SIGNAL_MASK_AT(%rdx), %rdx
    movabs $OWN_CALL_MARK, %r8
    set_signal_mask
1:  movb $1, %gs:IS_DISPATCHING_AT
label switch_leave_dispatching
    for_other_registers save_register
    mov %gs:STACK_TOP_AT, %rsp
    pushfq
    popq %gs:FLAGS_AT
    testl $DIRECTION_FLAG | ALIGNMENT_CHECK_FLAG, %gs:FLAGS_AT
    jz 1f
    pushq $0 /* C needs them clear */
    popfq
1:  mov %gs:SELF_AT, %rbx
    movzbl SAVES_XMM_AT(%rbx), %eax
    mov %al, HAS_ONLY_XMM_AT(%rbx)
    test %eax, %eax
    jz 1f
    .irp number, XMM_NUMBERS
    movaps %xmm\number, XMM_AT + 16 * \number(%rbx)
    .endr
    jmp switch_dispatch
1:  mov $VECTOR_COMPONENTS, %eax
    xor %edx, %edx
    xsave64 VECTOR_STATE_AT(%rbx)

/* The state has all of the application's registers. %rbx points at it. */
label switch_dispatch
    mov ENGINE_AT(%rbx), %rdi
    call *DISPATCH_AT(%rbx)

    cmpb $0, HAS_ONLY_XMM_AT(%rbx)
    je 1f
    .irp number, XMM_NUMBERS
    movaps XMM_AT + 16 * \number(%rbx), %xmm\number
    .endr
    jmp 2f
1:  mov $VECTOR_COMPONENTS, %eax
    xor %edx, %edx
    xrstor64 VECTOR_STATE_AT(%rbx)
2:  lea SIGNAL_MASK_AT(%rbx), %rsi
    xor %edx, %edx /* the old mask is not wanted */
    pushq %gs:FLAGS_AT
    popfq
    for_other_registers load_register
    movb $0, %gs:IS_DISPATCHING_AT
label switch_enter_unblocked
    movzbl %gs:IS_BLOCKED_AT, %ecx
    jrcxz 1f
    movabs $OWN_CALL_MARK, %r8
    set_signal_mask
1:  for_call_registers load_register
    mov %gs:RESUME_R10_AT, %r10
    load_register r11, 11
    jmp *%gs:RESUME_AT
label switch_enter_end

/* The next three are resumed with signals still blocked. */

label switch_sigreturn
    syscall

/* A child must not run even one instruction from its parent's cache. */
label switch_clone
    syscall
    mov %rax, %rcx
    jrcxz switch_go_native
    jmp switch_leave

label switch_go_native
    lea -NATIVE_START_DEPTH(%rsp), %rsp
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r10, r11
    push %\register
    .endr
    mov $__NR_arch_prctl, %eax
    mov $ARCH_SET_GS, %edi
    mov 8 * 8 + START_GS_BASE_AT(%rsp), %rsi
    movabs $OWN_CALL_MARK, %r8
    syscall
    mov 8 * 8 + START_UNMAP_SIZE_AT(%rsp), %rcx
    jrcxz 1f
    mov $__NR_munmap, %eax
    mov 8 * 8 + START_CPU_AT(%rsp), %rdi
    mov %rcx, %rsi
    syscall
1:  lea 8 * 8 + START_MASK_AT(%rsp), %rsi
    mov $0, %edx
    set_signal_mask
    .irp register, r11, r10, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .endr
    ret $NATIVE_START_DEPTH - 8

/* The child has no stack until it has found its state. */
label switch_clone_into
    push %rbx
    mov %rsi, %rbx
    mov (%rdi), %rax
    mov 16(%rdi), %rsi
    mov 24(%rdi), %rdx
    mov 32(%rdi), %r10
    mov 40(%rdi), %r8
    mov 48(%rdi), %r9
    mov 8(%rdi), %rdi
    syscall
    test %rax, %rax
    jz 1f
    pop %rbx
    ret
1:  mov $__NR_arch_prctl, %eax
    mov $ARCH_SET_GS, %edi
    mov %rbx, %rsi
    movabs $OWN_CALL_MARK, %r8
    syscall
    mov STACK_TOP_AT(%rbx), %rsp
    jmp switch_dispatch
