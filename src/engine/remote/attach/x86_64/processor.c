#include "engine/remote/attach/processor.h"

#include <elf.h>
#include <errno.h>
#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "engine/remote/attach/inspect.h"
#include "engine/remote/x86_64/interruption.h"
#include "engine/system.h"
#include "engine/x86_64/cpu.h"

_Static_assert(offsetof(struct sequel_frame, rsp) == SEQUEL_RSP_AT, "the assembly has the same");

static const uint8_t call_instruction[SYSCALL_LENGTH] = {0x0f, 0x05}; /* syscall */

const struct processor_facts processor_facts = {
    .image_region = 0x7e8f00000000,
    .image_region_size = 0xf0000000,
    .audit_architecture = AUDIT_ARCH_X86_64,
    .vector_state_note = NT_X86_XSTATE,
    .call_instruction = call_instruction,
    .call_length = sizeof call_instruction,
};

const char *processor_obstacle(int tid, const struct user_regs_struct *registers)
{
    enum { LONG_MODE_CODE = 0x33, SHADOW_STACK_NOTE = 0x204 };
    uint64_t pointer;
    if (registers->cs != LONG_MODE_CODE)
        return "is a 32-bit program, which the engine cannot run; build it for 64 bits";
    if (ptrace(PTRACE_GETREGSET, tid, SHADOW_STACK_NOTE,
               &(struct iovec){&pointer, sizeof pointer}) == 0)
        return "has a shadow stack, with which the engine cannot run it; start it with "
               "GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK";
    return NULL;
}

void processor_return_from_signal(void);

void processor_catch_signal(int signal, void (*handler)(int))
{
    enum { HAS_RESTORER = 0x4000000 };
    const uint64_t action[4] = {(uintptr_t)handler, SA_RESTART | HAS_RESTORER,
                                (uintptr_t)processor_return_from_signal};
    system_call(SYS_rt_sigaction, (unsigned)signal, (uintptr_t)action, 0, sizeof(uint64_t));
}

uintptr_t processor_pc(const struct user_regs_struct *registers)
{
    return registers->rip;
}

void processor_set_pc(struct user_regs_struct *registers, uintptr_t pc)
{
    registers->rip = pc;
}

/* ---- System calls ---- */

/* The instruction leaves its return address in %rcx. That tells it from `int $0x80`, whose numbers
 * are others, and from the start of a handler. */
bool processor_last_call(const struct user_regs_struct *registers, struct system_call *call)
{
    const struct user_regs_struct *r = registers;
    *call = (struct system_call){(long)r->orig_rax, {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9}};
    return call->number >= 0 && r->rcx == r->rip;
}

long processor_result(const struct user_regs_struct *registers)
{
    return (long)registers->rax;
}

bool processor_is_entering_call(const struct user_regs_struct *registers)
{
    return (long)registers->orig_rax >= 0 && (long)registers->rax == -ENOSYS;
}

void processor_back_out_of_call(struct user_regs_struct *registers)
{
    registers->rip -= SYSCALL_LENGTH;
    registers->rax = registers->orig_rax;
    registers->orig_rax = UINT64_MAX;
}

void processor_restart_call(struct user_regs_struct *registers)
{
    registers->rax = (uint64_t)RESTART_UNLESS_HANDLED;
}

bool processor_will_restart(const struct user_regs_struct *registers)
{
    return (long)registers->rax == RESTART_UNLESS_HANDLED;
}

static void set_arguments(struct user_regs_struct *registers, const struct system_call *call)
{
    registers->rdi = call->arguments[0];
    registers->rsi = call->arguments[1];
    registers->rdx = call->arguments[2];
    registers->r10 = call->arguments[3];
    registers->r8 = call->arguments[4];
    registers->r9 = call->arguments[5];
}

void processor_divert(struct user_regs_struct *registers, uintptr_t pc,
                      const struct system_call *call)
{
    enum { PLAIN_FLAGS = 0x202 };
    registers->rip = pc;
    registers->eflags = PLAIN_FLAGS;
    registers->orig_rax = UINT64_MAX;
    registers->rax = (uint64_t)call->number;
    set_arguments(registers, call);
}

/* ---- The engine ---- */

static uintptr_t word_at(int memory, uintptr_t address)
{
    uintptr_t word;
    return inspect_peek(memory, address, &word, sizeof word) ? word : 0;
}

#define FIELD(memory, cpu, field) word_at(memory, (cpu) + offsetof(struct x86_cpu, field))

uintptr_t processor_engine(int memory, const struct user_regs_struct *registers)
{
    uintptr_t cpu = registers->gs_base;
    return cpu && FIELD(memory, cpu, self) == cpu && FIELD(memory, cpu, common.engine) > cpu &&
                   FIELD(memory, cpu, leave)
               ? cpu
               : 0;
}

uintptr_t processor_resumption(int memory, uintptr_t cpu)
{
    return FIELD(memory, cpu, resume);
}

/* ---- Sequels ---- */

uintptr_t processor_begin_sequel(int memory, struct user_regs_struct *registers, uintptr_t code,
                                 uint64_t done, size_t room)
{
    enum { RED_ZONE = 128, ALIGNMENT = 16 };
    struct user_regs_struct *r = registers;
    struct sequel_frame frame = {0, r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9, r->rip, r->rsp};
    bool has_begun = r->rip == code + SYSCALL_LENGTH;
    if (has_begun && !inspect_peek(memory, r->rsp, &frame, sizeof frame))
        return 0;
    frame.done += done;
    uintptr_t place = (frame.rsp - RED_ZONE - room - sizeof frame) & -(uintptr_t)ALIGNMENT;
    if (!inspect_poke(memory, place, &frame, sizeof frame))
        return 0;
    r->rsp = place;
    r->rip = r->rcx = code + SYSCALL_LENGTH;
    return place + sizeof frame;
}

void processor_set_sequel_call(struct user_regs_struct *registers, const struct system_call *call)
{
    registers->orig_rax = (uint64_t)call->number;
    set_arguments(registers, call);
    processor_restart_call(registers);
}
