/* Offsets and sizes that the assembly shares with C. state.h asserts them. */
#ifndef ENGINE_LAYOUT_H
#define ENGINE_LAYOUT_H

/* In struct engine, which %gs points at while a thread is translated. */
#define REGISTERS_AT    0
#define FLAGS_AT        128
#define NEXT_PC_AT      136
#define RESUME_AT       144
#define SIGNAL_MASK_AT  152
#define SELF_AT         160
#define STACK_TOP_AT    168
#define VECTOR_MASK_AT  176
#define EXIT_AT         180
#define RESUME_R10_AT   184
#define LEAVE_AT        192
#define LOG_NEXT_AT     200
#define VECTOR_STATE_AT 256
#define LOOKUP_AT       4096

/* In struct engine_thread. */
#define ACTIVE_AT 0
#define INSIDE_AT 8

/* The exit whose target is in next_pc. */
#define EXIT_COMPUTED 0

/* engine_go_native finds a struct native_start this far below the stack pointer: past the red zone.
 */
#define NATIVE_START_DEPTH  160
#define START_MASK_AT       8
#define START_ENGINE_AT     16
#define START_UNMAP_SIZE_AT 24

#define TRAMPOLINE_COUNT 512
#define TRAMPOLINE_SIZE  16

/* The kernel puts the siginfo this far after the ucontext. */
#define SIGNAL_INFO_OFFSET 304

/* What signals_arrived tells signal_entry.S to do. */
#define ARRIVAL_HANDLED        0
#define ARRIVAL_RUN_NATIVE     1
#define ARRIVAL_RUN_TRANSLATED 2

#endif
