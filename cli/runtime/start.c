/* Does what the kernel would have done at the exec of the program, and starts it under the engine.
 */
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>

#include "engine/replay/counts.h"
#include "engine/runtime/handlers.h"
#include "engine/system.h"
#include "runtime/arrival.h"
#include "runtime/dispatcher.h"
#include "runtime/exe_link.h"
#include "runtime/first_stack.h"
#include "runtime/image.h"
#include "runtime/libc.h"
#include "runtime/loader.h"
#include "runtime/machine.h"
#include "runtime/mappings.h"
#include "runtime/own_memory.h"
#include "runtime/persistence.h"
#include "runtime/threads.h"

enum { RUNTIME_PATH = 1, PROGRAM_NAME = 2 };

struct start {
    struct first_stack stack;
    struct handoff handoff;
    struct loaded program, linker;
    bool can_describe;  /* the process to the kernel */
    uint64_t random[2]; /* zeros unless addresses are random */
    uintptr_t heap;
};

/* The processor's entry.S calls the first, and has the second. */
_Noreturn void start_program(uint64_t *stack_pointer);
_Noreturn void start_natively(uintptr_t pc, uint64_t *stack_pointer);

static void take_handoff(struct start *start, uint64_t *stack_pointer)
{
    struct first_stack *stack = &start->stack;
    if (!first_stack_read(stack, stack_pointer) ||
        !handoff_read(&start->handoff, stack->handoff[0]))
        process_fail("this is Papillon's runtime, which only Papillon can start");
    const char *path = stack->handoff[RUNTIME_PATH];
    memcpy(process.runtime_path, path, strnlen(path, sizeof process.runtime_path - 1));
    process.traits = start->handoff.traits;
    process.shared.is_foreign = start->handoff.is_foreign;
    libc_begin(first_stack_get(stack, AT_SYSINFO_EHDR), first_stack_get(stack, AT_HWCAP2));
    if (process.traits.has_filter || process.traits.has_no_clock)
        libc_avoid_vdso();
    arch_thread_pointer_may_move = true;
    own_memory_begin();
    if (shared_attach(&process.shared, start->handoff.key)) {
        process.order = shared_order(&process.shared);
        own_memory_add(process.shared.header, sizeof *process.shared.header);
    }
}

/* The kernel has read the start of the runtime's file, and its table of segments. Before that, the
 * program's header was read once more than the kernel would have. */
static void note_reads_of_exec(const struct first_stack *stack)
{
    host_note_read(SCRIPT_LINE_SIZE);
    host_note_read((long)(first_stack_get(stack, AT_PHNUM) * sizeof(ElfW(Phdr))));
    host_note_read(sizeof(ElfW(Ehdr)));
}

static uintptr_t random_pages(uint64_t random, uintptr_t span)
{
    return random % span & -(uintptr_t)SMALLEST_PAGE;
}

/* If the heap cannot be moved to follow the program, it keeps the program's usual place. */
static void load(struct start *start)
{
    unsigned size = 0;
    note_reads_of_exec(&start->stack);
    start->can_describe =
        system_call(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP_SIZE, (uintptr_t)&size, 0) == 0;
    if ((uintptr_t)start->stack.top != machine_facts.stack_top)
        system_call(SYS_getrandom, (uintptr_t)start->random, sizeof start->random, GRND_NONBLOCK,
                    0);
    bool has_linker = start->handoff.interpreter >= 0;
    if (has_linker)
        persistence_begin();
    /* The dynamic linker sorts the modules by address, so its work depends on their order. */
    uintptr_t above_vdso = (uintptr_t)image_limit;
    uintptr_t place =
        machine_facts.program_base +
        random_pages(start->random[0], (uintptr_t)SMALLEST_PAGE << machine_facts.random_bits);
    if (!loader_map(start->handoff.program,
                    !has_linker           ? above_vdso
                    : start->can_describe ? place
                                          : 0,
                    &start->program) ||
        (has_linker && !loader_map(start->handoff.interpreter, above_vdso, &start->linker)))
        process_fail("there is no room for the program in memory");
    if (!has_linker && start->program.is_movable)
        start->heap = (uintptr_t)system_call(SYS_brk, 0, 0, 0, 0);
    else
        start->heap = start->program.end +
                      random_pages(start->random[1], machine_facts.heap_distance) +
                      (start->random[1] ? SMALLEST_PAGE : 0);
    if (start->program.wants_executable_stack)
        system_call(SYS_mprotect, (uintptr_t)start->stack.top - SMALLEST_PAGE, SMALLEST_PAGE,
                    PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN, 0);
}

/* There may be no /proc to find it in. */
static void note_vdso(uintptr_t vdso)
{
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)vdso;
    if (header)
        mappings_add(vdso, header->e_shoff, CODE_FIXED);
}

static void make_stack(struct start *start)
{
    struct first_stack *stack = &start->stack;
    char path[PATH_MAX];
    const char *name = stack->handoff[PROGRAM_NAME];
    if (start->handoff.is_named_by_file && exe_link_path_of(start->handoff.program, path))
        name = path;
    system_call(SYS_prctl, PR_SET_NAME, (uintptr_t)exec_short_name(name), 0, 0);
    first_stack_set(stack, AT_PHDR, start->program.segments);
    first_stack_set(stack, AT_PHNUM, start->program.segment_count);
    first_stack_set(stack, AT_ENTRY, start->program.entry);
    first_stack_set(stack, AT_BASE, start->linker.bias);
    first_stack_rebuild(stack, stack->handoff[PROGRAM_NAME], start->can_describe);
}

static long tell_kernel(const struct prctl_mm_map *map)
{
    return system_call(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, (uintptr_t)map, sizeof *map);
}

/* Any process may set what /proc tells of it, but for its exe link. And the kernel changes that
 * only if the old file is not mapped. */
static void describe(struct start *start)
{
    const struct loaded *program = &start->program;
    struct first_stack *stack = &start->stack;
    struct prctl_mm_map map = {
        .start_code = program->code_start,
        .end_code = program->code_end,
        .start_data = program->data_start,
        .end_data = program->data_end,
        .start_brk = start->heap,
        .brk = start->heap,
        .start_stack = (uintptr_t)stack->pointer,
        .arg_start = (uintptr_t)stack->arguments,
        .arg_end = (uintptr_t)stack->variables,
        .env_start = (uintptr_t)stack->variables,
        .env_end = (uintptr_t)stack->end,
        .auxv = (void *)stack->auxiliary,
        .auxv_size = (uint32_t)(stack->auxiliary_count * sizeof *stack->auxiliary),
        .exe_fd = (uint32_t)start->handoff.program,
    };
    long result = start->can_describe ? tell_kernel(&map) : -ENOSYS;
    if (result == -EBUSY && image_leave_file())
        result = tell_kernel(&map);
    process.has_own_exe_link = result == 0;
    if (process.has_own_exe_link)
        return;
    map.exe_fd = UINT32_MAX;
    if (start->can_describe)
        tell_kernel(&map);
    exe_link_begin(start->handoff.program, program->code_start);
}

/* NULL if there can be none. */
static struct engine *start_engine(const struct start *start, int64_t began_ns)
{
    struct engine *engine;
    const char *failure =
        threads_create((struct cpu_hooks){dispatcher_run, arrival_of_signal}, &engine);
    if (failure) {
        process_note_obstacle(failure);
        return NULL;
    }
    handlers_thread_entered();
    threads_begin(engine, start->handoff.slot);
    engine->cpu->signal_mask = start->handoff.signal_mask;
    if (start->linker.entry) {
        thread_of(engine)->entry_point = start->program.entry;
        counts_read(&engine->replay, thread_of(engine)->at_start);
    }
    if (process.order.details & ENGINE_TIMED)
        raw_counts_add_overhead(&engine->raw.counts, system_thread_ns() - began_ns, true);
    return engine;
}

void start_program(uint64_t *stack_pointer)
{
    image_relocate();
    int64_t began_ns = system_thread_ns();
    struct start start = {0};
    take_handoff(&start, stack_pointer);
    load(&start);
    note_vdso(first_stack_get(&start.stack, AT_SYSINFO_EHDR));
    make_stack(&start);
    describe(&start);
    system_call(SYS_close, (unsigned)start.handoff.program, 0, 0, 0);
    if (start.handoff.interpreter >= 0)
        system_call(SYS_close, (unsigned)start.handoff.interpreter, 0, 0, 0);
    persistence_receive();
    struct engine *engine = start_engine(&start, began_ns);
    uintptr_t entry = start.linker.entry ? start.linker.entry : start.program.entry;
    if (engine)
        machine_start(engine->cpu, entry, (uintptr_t)start.stack.pointer);
    own_memory_set_limits(ROOM_NONE);
    system_set_signal_mask(start.handoff.signal_mask);
    start_natively(entry, start.stack.pointer);
}
