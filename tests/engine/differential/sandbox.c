#include "engine/differential/sandbox.h"

#include <string.h>
#include <sys/mman.h>

#include "support/check.h"
#include "support/random.h"

enum { PAGE = 4096, MOST_DIFFERENCES = 12 };

static _Thread_local _Alignas(64) uint8_t thread_local_area[SIDE_SIZE];

static bool reserve(uintptr_t start, uintptr_t end)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    return mmap((void *)start, end - start, PROT_NONE, flags, -1, 0) == (void *)start;
}

/* All that lies between data and code is reserved, so that no translation can be put there. */
bool sandbox_map(const struct placement *placement)
{
    return reserve(LOW_ADDRESS, LOW_ADDRESS + SIDE_SIZE) &&
           reserve(placement->sandbox - PAGE, placement->code) &&
           mprotect((void *)LOW_ADDRESS, SIDE_SIZE, PROT_READ | PROT_WRITE) == 0 &&
           mprotect((void *)placement->sandbox, sizeof(struct sandbox), PROT_READ | PROT_WRITE) ==
               0;
}

void sandbox_unmap(const struct placement *placement)
{
    munmap((void *)LOW_ADDRESS, SIDE_SIZE);
    munmap((void *)(placement->sandbox - PAGE), placement->code - placement->sandbox + PAGE);
}

long sandbox_thread_offset(void)
{
    uintptr_t base;
    __asm__("mov %%fs:0, %0" : "=r"(base));
    return (long)((uintptr_t)thread_local_area - base);
}

void snapshot_invent(struct snapshot *snapshot, uint64_t seed, int rounds)
{
    for (size_t offset = 0; offset < sizeof *snapshot; offset += sizeof seed)
        memcpy((char *)snapshot + offset, &(uint64_t){random_next(&seed)}, sizeof seed);
    struct sandbox *sandbox = &snapshot->sandbox;
    sandbox->flags &= STATUS_FLAGS;
    sandbox->vector_status = 0x1f80 | (sandbox->vector_status & 0x6000); /* any rounding */
    sandbox->rounds = (uint64_t)rounds;
    sandbox->fault_count = 0;
}

void snapshot_load(const struct snapshot *snapshot, const struct placement *placement)
{
    *(struct sandbox *)placement->sandbox = snapshot->sandbox;
    memcpy((void *)LOW_ADDRESS, snapshot->low, SIDE_SIZE);
    memcpy(thread_local_area, snapshot->thread_local_area, SIDE_SIZE);
}

void snapshot_take(struct snapshot *snapshot, const struct placement *placement)
{
    struct sandbox *sandbox = &snapshot->sandbox;
    *sandbox = *(const struct sandbox *)placement->sandbox;
    memcpy(snapshot->low, (const void *)LOW_ADDRESS, SIDE_SIZE);
    memcpy(snapshot->thread_local_area, thread_local_area, SIDE_SIZE);

    /* These are not the program's: what lies under the red zone, where its caller stood, and x87's
     * pointers to the last instruction and operand. */
    memset(sandbox->stack, 0, STACK_SIZE - FRAME_SIZE - RED_ZONE);
    sandbox->callers_stack = 0;
    memset(sandbox->x87 + 12, 0, 16);
}

#define PART(member, element_size)                                                                 \
    {                                                                                              \
#member, offsetof(struct snapshot, member), sizeof((struct snapshot *)0)->member,          \
            element_size                                                                           \
    }

/* A fault comes first, as what a handler saw tells most about where two runs parted. */
static const struct part {
    const char *name;
    size_t offset, size, element_size;
} parts[] = {
    PART(sandbox.fault_count, 8),
    PART(sandbox.faults, sizeof(struct fault)),
    PART(sandbox.registers, 8),
    PART(sandbox.flags, 8),
    PART(sandbox.vectors, 64),
    PART(sandbox.masks, 8),
    PART(sandbox.x87, 1),
    PART(sandbox.vector_status, 4),
    PART(sandbox.stack, 1),
    PART(sandbox.data, 1),
    PART(low, 1),
    PART(thread_local_area, 1),
};

static int print_differences(const struct part *part, const char *found, const char *expected,
                             int most)
{
    int printed = 0;
    for (size_t offset = 0; offset < part->size && printed < most; offset += 8) {
        uint64_t words[2] = {0};
        size_t size = part->size - offset < 8 ? part->size - offset : 8;
        memcpy(&words[0], found + part->offset + offset, size);
        memcpy(&words[1], expected + part->offset + offset, size);
        if (words[0] == words[1])
            continue;
        print_error("%s[%zu] + %zu is %#lx, and natively %#lx\n", part->name,
                    offset / part->element_size, offset % part->element_size, words[0], words[1]);
        printed++;
    }
    return printed;
}

static void print_first_odd_fault(const struct sandbox *found, const struct sandbox *expected)
{
    for (size_t i = 0; i < FAULTS_KEPT && i < expected->fault_count; i++) {
        if (memcmp(&found->faults[i], &expected->faults[i], sizeof(struct fault)) != 0) {
            print_error("fault %zu is natively at %#lx\n", i,
                        expected->faults[i].registers[REG_RIP]);
            return;
        }
    }
}

bool snapshot_matches(const struct snapshot *found, const struct snapshot *expected)
{
    int printed = 0;
    print_first_odd_fault(&found->sandbox, &expected->sandbox);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        printed += print_differences(&parts[i], (const char *)found, (const char *)expected,
                                     MOST_DIFFERENCES - printed);
    return printed == 0;
}
