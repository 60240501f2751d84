/* What a processor's back end must supply. A back end is one folder beside this file, named as the
 * processor is; it also has an entry_stub.h (see entry_point.h). The rest of the engine knows the
 * processor only through this header.
 *
 * A function that can fail returns the reason in words, or NULL. Any of them may run in a signal
 * handler, and none may allocate or change errno. */
#ifndef ENGINE_ARCH_H
#define ENGINE_ARCH_H

#include <signal.h>
#include <ucontext.h>

#include "engine/emitter.h"
#include "engine/instruction.h"
#include "model/cache_model.h"

/* ---- The processor ---- */

extern const struct arch_facts {
    size_t cpu_size; /* of struct cpu and the back end's own state after it, in whole pages */
    uintptr_t near_distance; /* how far below the application's code to look for a near arena */
    uint32_t rseq_signature; /* the C library's */
} arch_facts;

/* Why the calling thread could not be translated on this processor. */
const char *arch_unavailable(void);

/* The fastest way to run the cache model here. */
cache_replayer *arch_cache_replayer(void);

/* The calling thread's. */
uintptr_t arch_thread_pointer(void);

/* A system call of the engine's own. A failure is a negative errno. */
long arch_system_call(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,
                      uint64_t f);

/* ---- A thread's processor state ---- */

/* What the back end is to do about a signal that has reached a wrapped handler. */
enum arrival {
    ARRIVAL_HANDLED,       /* return from it */
    ARRIVAL_RUN_NATIVE,    /* jump to the handler */
    ARRIVAL_RUN_TRANSLATED /* go to the dispatcher, after arch_enter_handler */
};

struct engine;

/* How the back end calls the runtime. Signals are blocked for both. */
struct cpu_hooks {
    /* The thread has left translated code. This runs on the engine's stack, with the application's
     * registers saved, and must call one of the arch_resume functions. */
    void (*dispatch)(struct engine *engine);
    /* Only while the thread is active. `mask` is the one that the handler is to have. */
    enum arrival (*signal_arrived)(uintptr_t handler, int signal, ucontext_t *context,
                                   uint64_t mask);
};

/* The exit whose target is in `next_pc`. */
enum { EXIT_COMPUTED = 0 };

/* The part that the rest of the engine sees. */
struct cpu {
    uintptr_t next_pc;
    uint64_t signal_mask; /* the application's, while the dispatcher runs */
    /* The end of the log. Translated code may keep it in a register, but stores it at each check
     * for room and whenever it is left. */
    uint64_t *log_next;
    uint32_t exit; /* by which translated code was left */
    struct engine *engine;
    struct cpu_hooks hooks;
};

/* `cpu` is the start of a zeroed mapping, which also holds all that translated code will be asked
 * to count or log in, and is smaller than 2 GB. */
void arch_cpu_create(struct cpu *cpu, void *stack_top);

/* Whether the code to be emitted writes a log. It changes only while there is no translated code.
 */
void arch_set_logging(struct cpu *cpu, bool logs);

/* Lets translated code on the calling thread find `cpu`. The second undoes that, if it was done. */
const char *arch_attach(struct cpu *cpu);
void arch_detach(struct cpu *cpu);

/* ---- The gate ----
 * The library's own code runs natively and uncounted. Translated code and ENGINE_ENTRY_POINT call
 * it through the gate, which returns to translated code if the thread is active by then. */

struct gate_state {
    struct cpu *active; /* set while the application is to run translated */
    uintptr_t inside;   /* while the thread is in the library: an address on the stack above that */
};

extern _Thread_local struct gate_state arch_gate __attribute__((tls_model("initial-exec")));

/* ---- Going on from the dispatcher ---- */

void arch_resume_translated(struct cpu *cpu, const uint8_t *entry);

/* There is no code at `next_pc`. Goes there natively, so that the processor raises the fault. */
void arch_resume_at_fault(struct cpu *cpu);

/* Detaches, and goes on natively at `next_pc`. First unmaps so many bytes from `cpu` on. */
void arch_resume_native(struct cpu *cpu, size_t unmap_size);

/* Makes the application's system call, which starts a task on `stack`, or else on this one. The
 * parent comes back to the dispatcher with `signal_mask` lost. The child goes on at `next_pc`:
 * through the dispatcher of `child`, or natively if that is NULL. */
void arch_resume_clone(struct cpu *cpu, uintptr_t stack, struct cpu *child);

/* Makes the application's return from a signal handler, after arch_context_resume. */
const char *arch_resume_sigreturn(struct cpu *cpu);

/* ---- The application's system calls ---- */

/* The arguments of each are Linux's usual ones. */
enum call_kind {
    CALL_OTHER, /* the engine need not see it */
    CALL_MAP,
    CALL_REMAP,
    CALL_CHANGE_MEMORY, /* unmaps or protects: an address, then a length */
    CALL_SIGACTION,
    CALL_SIGRETURN,
    CALL_RSEQ,
    CALL_FORK,
    CALL_VFORK,
    CALL_CLONE, /* the flags, then the stack */
    CALL_CLONE3,
    CALL_EXEC,
    CALL_EXIT_THREAD,
    CALL_EXIT_PROCESS,
    CALL_OF_PROCESSOR, /* see arch_call_obstacle */
    CALL_KINDS
};

/* By number. Any greater number is of CALL_OTHER. */
enum { CALL_NUMBERS = 1024 };
extern const uint8_t arch_call_kinds[CALL_NUMBERS];

struct system_call {
    long number;
    uint64_t arguments[6];
};

/* The call that the application has come to. */
struct system_call arch_call(const struct cpu *cpu);

/* Why the thread cannot stay translated through a CALL_OF_PROCESSOR. */
const char *arch_call_obstacle(const struct system_call *call);

/* The second leaves the registers as the kernel would on its return to `next_pc`. */
long arch_call_result(const struct cpu *cpu);
void arch_set_call_result(struct cpu *cpu, long result);

/* ---- Signals ---- */

/* An address to install in the handler's place. It stands for that handler for the life of the
 * process, wherever the application copies it. Gives the handler itself if there are too many.
 * Calls for new handlers must not overlap. */
uintptr_t arch_wrap_handler(uintptr_t handler);

/* The handler that a wrapper stands for; any other address as it is. */
uintptr_t arch_unwrap_handler(uintptr_t address);

/* Sets the registers and `next_pc` as the kernel does for a handler. */
void arch_enter_handler(struct cpu *cpu, uintptr_t handler, int signal, ucontext_t *context);

siginfo_t *arch_context_info(ucontext_t *context);
uintptr_t arch_context_pc(const ucontext_t *context);
void arch_context_set_pc(ucontext_t *context, uintptr_t pc);

/* A signal may interrupt the wrapper of an earlier one. This moves each such context on to its
 * handler, and gives the context and number of the signal that came first. */
ucontext_t *arch_context_unnest(ucontext_t *context, int *signal);

/* If the thread was in the application's flow, gives the context the application's own registers,
 * copies them out, and updates `log_next`. `entry` is the pc map's, or NULL outside translated
 * code. `exit_pc` is where the thread's `exit` leads. */
bool arch_context_recover(struct cpu *cpu, ucontext_t *context, const struct pc_map_entry *entry,
                          uintptr_t exit_pc, uint64_t registers[MAX_REGISTERS]);

/* For any other context. If the thread was behind the gate, notes that in the context. */
bool arch_context_note_gate(ucontext_t *context);

/* Makes a return to the context go back behind the gate if it came from there, and otherwise on to
 * the dispatcher if the thread is still active. */
void arch_context_resume(struct cpu *cpu, ucontext_t *context);

/* ---- Decoding ---- */

/* Reads no byte at or past `limit`, and gives arch_cut_short if it would have to. */
const char *arch_decode(struct cpu *cpu, uintptr_t pc, uintptr_t limit,
                        struct instruction *instruction);
extern const char arch_cut_short[];

/* Whether a block that uses these registers leaves enough for logging. */
bool arch_can_log_with(register_set used);

/* Whether code in this arena can reach the data of the module at `pc` as the original does. */
bool arch_is_near(const uint8_t *arena, uintptr_t pc);

/* ---- Emitting the application's instructions ----
 * Nothing that is emitted disturbs the application's flags or stack, unless it says so. Real return
 * addresses stay on the stack, so that unwinders and longjmp need no help. */

/* A jump or branch that has no target yet. `site` is NULL if none was emitted. */
struct branch {
    uint8_t *site;
};

/* The application is about to run `pc`, between blocks, and no register is lent. */
void arch_stand_at(struct emitter *emitter, uintptr_t pc);

/* Translated code may keep registers for itself. Between these two, the application has `used`. */
void arch_lend_registers(struct emitter *emitter, register_set used);
void arch_take_registers_back(struct emitter *emitter, register_set written);

/* An instruction within a block. Counting, logging and the dispatcher may come between any two, so
 * a pair such as load-exclusive and store-exclusive must be emulated by an atomic exchange. A
 * direct jump or call does all but go to its target. */
void arch_emit_copy(struct emitter *emitter, const struct instruction *instruction);

/* The instruction that ends a block, unless it is FLOW_NEXT. Returns the way to its direct target.
 * A branch that is not taken falls into `next_block`. An indirect one goes to its target's landing
 * pad, or else leaves by EXIT_COMPUTED. */
struct branch arch_emit_transfer(struct emitter *emitter, const struct instruction *instruction,
                                 uint32_t next_block);

/* Branches if the instruction, which `can_invert`, would be taken; or if it would not. */
struct branch arch_emit_branch(struct emitter *emitter, const struct instruction *instruction,
                               bool if_taken);

/* The kernel's struct rseq_cs. */
struct rseq_descriptor {
    alignas(32) uint32_t version;
    uint32_t flags;
    uint64_t start, length, abort;
};

struct rseq_step {
    const struct instruction *instruction;
    bool copies;     /* it too, and not only the arming */
    intptr_t cell;   /* where the thread arms a descriptor, from its thread pointer */
    uintptr_t abort; /* the application's */
};

/* Makes one instruction a restartable sequence of its own, with its descriptor in the arena. The
 * branch is taken, with no register lent, if the kernel aborts that or had disarmed the thread
 * before it. Emits nothing if it cannot be done. */
struct branch arch_emit_rseq_step(struct emitter *emitter, const struct rseq_step *step);

/* ---- Emitting the engine's jumps and checks ---- */

struct branch arch_emit_jump(struct emitter *emitter);

/* Between blocks, to translated code at any distance. */
void arch_emit_jump_to(struct emitter *emitter, const uint8_t *target);

/* Leaves for the dispatcher, with this `exit`. */
void arch_emit_exit_stub(struct emitter *emitter, uint32_t exit);

/* Calls the library's function at `pc` through the gate. */
void arch_emit_library_call(struct emitter *emitter, uintptr_t pc);

/* Aligns the code for the top of a loop, and returns that. */
const uint8_t *arch_emit_loop_top(struct emitter *emitter);

/* Jumps to `top`, unless the log has reached `log_limit`. */
void arch_emit_repeat(struct emitter *emitter, const uint8_t *top, const uint64_t *log_limit);

/* Eight bytes that no other module has at that address. */
struct fingerprint {
    uintptr_t address; /* 0 if there is none */
    uint64_t value;
};

/* What comes before a trace's first block. */
struct trace_head {
    bool has_landing_pad;           /* by which indirect branches find it */
    struct fingerprint fingerprint; /* for the landing pad to check */
    const uint64_t *log_limit;      /* NULL unless the code logs */

    /* The rest are results. */
    uint8_t *entry;       /* for direct branches */
    uint8_t check_length; /* from there to the end of the check for room in the log */
    struct branch module_gone, log_full;
};

/* For the pc at which the emitter stands. */
void arch_emit_head(struct emitter *emitter, struct trace_head *head);

/* Indirect branches to `pc`, and perhaps to others, no longer find a landing pad. */
void arch_forget_landing_pad(struct cpu *cpu, uintptr_t pc);

/* A switch in a check of the application's code. While it is closed, the check fails. */
struct guard {
    uint8_t *site;   /* NULL if there is no check */
    uint32_t detail; /* the back end's own */
    bool is_closed;
};

/* Branches unless the application's code at the emitter's pc is still these bytes. */
struct branch arch_emit_code_check(struct emitter *emitter, const uint8_t *bytes, size_t length,
                                   struct guard *guard);

/* Before a system call: branches if `stops`, indexed by the low 16 bits of its number, is not 0. */
struct branch arch_emit_call_filter(struct emitter *emitter, const uint8_t *stops);

/* ---- Emitting counts and the log ----
 * `word` counts from the end of the log, which only arch_log_advance moves. */

/* May disturb the flags if `flags_are_free`. Adds one to the pc map's `counts_done` at the very
 * instruction that changes the counter. */
void arch_emit_count(struct emitter *emitter, const uint64_t *counter, int amount,
                     bool flags_are_free);

void arch_emit_set_byte(struct emitter *emitter, const uint8_t *byte, uint8_t value);

void arch_log_constant(struct emitter *emitter, unsigned word, uint64_t value);
void arch_log_register(struct emitter *emitter, unsigned word, unsigned reg);

/* A plain operand's whole address, with `label` in place of its top byte, even where the processor
 * lets the application keep a tag there. */
void arch_log_access(struct emitter *emitter, unsigned word, const struct memory_operand *operand,
                     uintptr_t thread_pointer, uint8_t label);

/* Any other operand's address, less its origin. */
void arch_log_address(struct emitter *emitter, unsigned word, const struct memory_operand *operand);

enum { LANE_INDEX_WORDS = 8, LANE_MASK_WORDS = 4 };

/* A gather's or scatter's base register, then its indexes, then its mask. False if it cannot. */
bool arch_log_lanes(struct emitter *emitter, unsigned word, const struct memory_operand *operand);

void arch_log_advance(struct emitter *emitter, unsigned words);

/* ---- Changing emitted code ----
 * Only the thread that runs the code does this. */

/* Makes new code visible to instruction fetch. The three after it see to that themselves. */
void arch_publish_code(const uint8_t *start, const uint8_t *end);

/* False, having done nothing, if the target is out of reach. Its own trace never is. */
bool arch_link(struct branch branch, const uint8_t *target);

/* Turns an exit stub into a jump, at any distance. */
void arch_link_stub(uint8_t *stub, const uint8_t *target);

void arch_set_guard(struct guard *guard, bool is_closed);

#endif
