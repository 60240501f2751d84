/* The memory of a generated program. It takes its registers from here and leaves them here, so two
 * runs did the same if they leave the same bytes. */
#ifndef DIFFERENTIAL_SANDBOX_H
#define DIFFERENTIAL_SANDBOX_H

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

enum {
    DATA_SIZE = 1 << 16,
    SIDE_SIZE = 4096, /* of the low and the thread-local area */
    STACK_SIZE = 1 << 15,
    FRAME_SIZE = 512, /* what lies above the program's stack pointer */
    RED_ZONE = 128,
    FAULTS_KEPT = 128,
    LOW_ADDRESS = 0x10000000,
    STATUS_FLAGS = 0x8d5,
    DIRECTION_FLAG = 0x400,
};

struct fault {
    uint64_t registers[REG_EFL + 1]; /* in the order of a signal's context */
    uint64_t signal, address;
};

struct sandbox {
    uint8_t data[DATA_SIZE];
    uint8_t vectors[32][64];
    uint64_t registers[16], flags, masks[8];
    uint8_t x87[108];
    uint32_t vector_status;
    uint64_t rounds, callers_stack, fault_count;
    uint32_t resume_at, register_to_repair; /* what the fault handler is to do */
    struct fault faults[FAULTS_KEPT];
    _Alignas(64) uint8_t stack[STACK_SIZE];
};

struct snapshot {
    struct sandbox sandbox;
    uint8_t low[SIDE_SIZE], thread_local_area[SIDE_SIZE];
};

struct placement {
    const char *name;
    uintptr_t sandbox, code;
};

/* Maps the sandbox, after a page that faults. False if the addresses are taken. */
bool sandbox_map(const struct placement *placement);
void sandbox_unmap(const struct placement *placement);

/* Of the thread-local area, from the FS base. */
long sandbox_thread_offset(void);

void snapshot_invent(struct snapshot *snapshot, uint64_t seed, int rounds);
void snapshot_load(const struct snapshot *snapshot, const struct placement *placement);
void snapshot_take(struct snapshot *snapshot, const struct placement *placement);

/* Prints the first differences. */
bool snapshot_matches(const struct snapshot *found, const struct snapshot *expected);

#endif
