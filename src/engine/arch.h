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
#include "engine/outline.h"
#include "model/cache_model.h"
#include "model/sifter.h"

/* ---- The processor ---- */

extern const struct arch_facts {
    size_t cpu_size; /* of struct cpu and the back end's own state after it, in whole pages */
    /* How far below the application's code to look for a near arena. Code below this needs none. */
    uintptr_t near_distance;
    uint32_t rseq_signature; /* the C library's */
    unsigned stack_register;
} arch_facts;

/* Why the calling thread could not be translated on this processor. */
const char *arch_unavailable(void);

/* Whether the page at `address` has a protection key. The program can then forbid reading it, and
 * still run its code. */
bool arch_has_protection_key(uintptr_t address);

/* A bit for each key whose pages the calling thread may not read now. */
uint32_t arch_forbidden_keys(void);

/* Whether an instruction may change that. Its flow is then FLOW_OPAQUE. */
bool arch_changes_rights(const struct instruction *instruction);

/* The fastest ways to run the cache model here, and to sift a log. */
cache_replayer *arch_cache_replayer(void);
word_sifter *arch_word_sifter(void);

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

/* How the back end calls the host. */
struct cpu_hooks {
    /* The thread has left translated code. This runs on the engine's stack, with the application's
     * registers saved, and must call one of the arch_resume functions. */
    void (*dispatch)(struct engine *engine);
    /* Only while the thread is translated, and with signals blocked. `mask` is the one that the
     * handler is to have. */
    enum arrival (*signal_arrived)(uintptr_t handler, int signal, ucontext_t *context,
                                   uint64_t mask);
};

/* The exit whose target is in `next_pc`. */
enum { EXIT_COMPUTED = 0 };

/* The part that the rest of the engine sees. */
struct cpu {
    uintptr_t next_pc;
    uint64_t signal_mask; /* the application's, while `is_blocked` */
    /* The end of the log. Translated code may keep it in a register, but stores it at each check
     * for room and whenever it is left. */
    uint64_t *log_next;
    uint32_t exit;                /* by which translated code was left */
    bool must_block;              /* every signal, on the way to the dispatcher */
    volatile bool is_blocked;     /* in the dispatcher; the way back then sets `signal_mask` */
    volatile bool is_dispatching; /* so a signal finds no state of the application's to recover */
    volatile bool is_resuming;    /* for a tracer: the dispatcher will change no signal mask */
    struct engine *engine;
    struct cpu_hooks hooks;
    uintptr_t thread_pointer;
};

/* `cpu` is the start of a zeroed mapping, which also holds all that translated code will be asked
 * to count or log in, and is smaller than 2 GB. */
void arch_cpu_create(struct cpu *cpu, void *stack_top);

/* The dispatcher will run no model, no C library and no floating-point arithmetic. So fewer
 * registers need saving on the way to it, until code is emitted that writes a log. */
void arch_note_plain_dispatcher(struct cpu *cpu);

/* Whether the code to be emitted writes a log. If not, it may keep one counter, `held`, in a
 * register: memory then has it only after arch_emit_release, before a system call, and outside
 * translated code. It adds its own work to `totals`, unless that is NULL. These change only while
 * there is no translated code. */
void arch_set_instrumentation(struct cpu *cpu, bool logs, uint64_t *held, uint64_t *totals);

/* Lets translated code on the calling thread find `cpu`, which stands in for any register that this
 * takes from the application. The second undoes that, if it was done. */
const char *arch_attach(struct cpu *cpu);
void arch_detach(struct cpu *cpu);

/* The application's, in the dispatcher. */
uint64_t arch_register(const struct cpu *cpu, unsigned reg);

/* ---- Going on from the dispatcher ---- */

/* At code that is entered with so many instructions not yet counted. */
void arch_resume_translated(struct cpu *cpu, const uint8_t *entry, int owed);

/* There is no code at `next_pc`. Goes there natively, so that the processor raises the fault. */
void arch_resume_at_fault(struct cpu *cpu);

/* Detaches, and goes on natively at `next_pc`. First unmaps so many bytes from `cpu` on. */
void arch_resume_native(struct cpu *cpu, size_t unmap_size);

/* Goes on in translated code with the system call that has left by this branch. */
void arch_resume_call(struct cpu *cpu, const uint8_t *site);

/* The rest, and arch_resume_native, need signals blocked. */

/* Makes the application's system call, which starts a task on `stack`, or else on this one. The
 * parent comes back to the dispatcher with `signal_mask` lost. The child goes on natively at
 * `next_pc`. */
void arch_resume_clone(struct cpu *cpu, uintptr_t stack);

/* The context from which the application is about to return, with the system call for that. The
 * second makes the call. */
ucontext_t *arch_sigreturn_context(struct cpu *cpu);
void arch_resume_sigreturn(struct cpu *cpu);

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
    CALL_OF_PROCESSOR, /* see arch_run_call */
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

/* For a CALL_OF_PROCESSOR. The second gives why the thread cannot stay translated through it, and
 * the third makes it and keeps `thread_pointer` right. */
bool arch_call_moves_thread_pointer(const struct system_call *call);
const char *arch_call_obstacle(const struct system_call *call);
long arch_run_call(struct cpu *cpu, const struct system_call *call);

/* A call that starts a task. */
struct clone {
    const struct system_call *call;
    uint64_t flags;
    uintptr_t stack; /* the child's, or 0 if it keeps its parent's */
};

/* Makes the call, with signals blocked, and returns the parent's result. The child enters the
 * dispatcher of `child`, on its way to `next_pc`. That may be `cpu` itself if the child has a copy
 * of the memory, or if the parent waits for it. */
long arch_clone(struct cpu *cpu, const struct clone *clone, struct cpu *child);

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

/* The `exit` by which the thread is leaving translated code, if it is. */
uint32_t arch_context_exit(const struct cpu *cpu, const ucontext_t *context);

/* What arch_resume_translated was told is owed, if the thread is on its way there; otherwise 0. */
int arch_context_owed(const struct cpu *cpu, const ucontext_t *context);

/* If the thread has nothing left to do but jump to other translated code, moves it there. */
bool arch_context_finish_jump(struct cpu *cpu, ucontext_t *context,
                              const struct pc_map_entry *entry);

/* If the thread was in the application's flow, gives the context the application's own registers,
 * copies them out, and updates `log_next`. `entry` is the pc map's, or NULL outside translated
 * code. `exit_pc` is where the thread's `exit` leads. */
bool arch_context_recover(struct cpu *cpu, ucontext_t *context, const struct pc_map_entry *entry,
                          uintptr_t exit_pc, uint64_t registers[MAX_REGISTERS]);

/* A program that steps itself would be trapped by the engine's instructions too. */
bool arch_context_is_stepping(const ucontext_t *context);

/* Makes a return to the context go to the dispatcher. */
void arch_context_dispatch(struct cpu *cpu, ucontext_t *context);

/* ---- Decoding ---- */

/* Reads no byte at or past `limit`, and gives arch_cut_short if it would have to. */
const char *arch_decode(uintptr_t pc, uintptr_t limit, struct instruction *instruction);
extern const char arch_cut_short[];

/* For a host that has no thread-local storage to set. Until then, an instruction that moves the
 * thread pointer cannot be translated. */
extern bool arch_thread_pointer_may_move;

/* Whether a block that uses these registers leaves enough for logging. */
bool arch_can_log_with(register_set used);

/* Whether code in this arena can reach the data of the module at `pc` as the original does. */
bool arch_is_near(const uint8_t *arena, uintptr_t pc);

/* Whether any branch in this arena can reach `code`. */
bool arch_can_link(const struct arena *arena, const uint8_t *code);

/* Goes on for as long as the instructions are common ones that need no decoding. A store of a word
 * is such only if it has a base register and no origin. True if it has come to the end of a block.
 */
bool arch_outline(struct outline_run *run);

/* Any one instruction, for emitting in this arena. */
void arch_outline_decoded(const struct instruction *instruction, const struct arena *arena,
                          struct outline *outline);

/* ---- Finding the targets of indirect branches ----
 * Translated code looks in a cache of the back end's, then in the table of entries, and else leaves
 * by EXIT_COMPUTED. */

enum entry_use {
    ENTRY_OF_BRANCH = 1,
    ENTRY_OF_CALL = 2, /* arch_emit_call_entry comes before it */
    ENTRY_OF_INDIRECT = 4,
    ENTRY_OF_RETURN = 8,   /* it is an arch_emit_return_entry, and has no other use */
    ENTRY_OF_NOTHING = 16, /* it only tells that the pc has run once */
    ENTRY_OF_STEP = 32,    /* the trace has one instruction, and no other use */
};

/* A way into translated code. All zeros is an empty slot. */
struct code_entry {
    uint64_t pc : 48;
    uint64_t uses : 8;
    /* The instructions that have run and are not counted yet. For a return, the length of the
     * application's call instead, if other traces may share its translation. */
    uint64_t owed : 8;
    uint64_t code : 48;
    uint64_t depth : 8;  /* of its trace */
    uint64_t length : 8; /* of its check for room in the log; for a return, of the call before it */
};

static inline const uint8_t *code_entry_code(const struct code_entry *entry)
{
    return (const uint8_t *)(uintptr_t)entry->code;
}

/* Where linear probing begins. Neighbouring code has neighbouring slots. */
static inline uint32_t code_entry_position(uintptr_t pc)
{
    return (uint32_t)((pc >> 8) * 0x9e3779b97f4a7c15U >> 32) + (uint32_t)(pc >> 3);
}

/* The table, which has `mask` + 1 slots and at least one that is empty. */
void arch_set_entries(struct cpu *cpu, const struct code_entry *slots, uint32_t mask);

/* The entry for `pc` has changed. */
void arch_forget_lookup(struct cpu *cpu, uintptr_t pc);

/* From any thread. Nothing is found, until the next function is called. */
void arch_stop_lookups(struct cpu *cpu);

/* When all translated code is thrown away. */
void arch_reset_lookups(struct cpu *cpu);

/* In the dispatcher. Lets the cache grow, if it has missed often. */
void arch_tend_lookups(struct cpu *cpu);

/* The places in translated code that depend on the cache's size; NULL if they are not all known.
 * The second takes one that has come from another process. */
uint8_t *const *arch_lookup_sites(const struct cpu *cpu, size_t *count);
void arch_adopt_lookup_site(struct cpu *cpu, uint8_t *site);

/* ---- Emitting the application's instructions ----
 * Nothing that is emitted disturbs the application's flags or stack, unless it says so. Real return
 * addresses stay on the stack, so that unwinders and longjmp need no help.
 *
 * Code that only counts instructions should refer to its module relative to itself, so that it can
 * serve another process. Whatever does not sets the code's `is_bound`. */

/* A jump or branch that has no target yet. `site` is NULL if none was emitted. */
struct branch {
    uint8_t *site;
};

/* The application is about to run `pc`, outside a block, and no register is lent. So many of its
 * instructions are not counted yet. */
void arch_stand_at(struct emitter *emitter, uintptr_t pc, int owed);

/* Translated code may keep registers for itself. Between these two, the application has `used`. */
void arch_lend_registers(struct emitter *emitter, register_set used);
void arch_take_registers_back(struct emitter *emitter, register_set written);

/* An instruction within a block. Counting, logging and the dispatcher may come between any two, so
 * a pair such as load-exclusive and store-exclusive must be emulated by an atomic exchange. A
 * direct jump or call does all but go to its target. */
void arch_emit_copy(struct emitter *emitter, const struct instruction *instruction);

/* The instruction that ends a block, unless it is FLOW_NEXT. Returns the way to its direct target.
 * A branch that is not taken falls into `next_block`. Calls and returns are done with jumps. */
struct branch arch_emit_transfer(struct emitter *emitter, const struct instruction *instruction,
                                 uint32_t next_block);

/* Branches if the instruction, which `can_invert`, would be taken; or if it would not. */
struct branch arch_emit_branch(struct emitter *emitter, const struct instruction *instruction,
                               bool if_taken);

/* Instructions that are OUTLINE_COPY, OUTLINE_NOTHING or OUTLINE_RELATIVE, from the emitter's pc
 * on. Returns the end of their bytes. */
const uint8_t *arch_emit_outlined(struct emitter *emitter, const struct outline *outline,
                                  const struct outline *end, const uint8_t *bytes);

struct branch arch_emit_outlined_branch(struct emitter *emitter, const struct outline *outline);

/* For an indirect jump, the fixed address of the pointer that it takes; or 0. */
uintptr_t arch_jump_pointer(const struct instruction *jump);

/* Whether a function's pointer leads here only until the dynamic linker has bound it. */
bool arch_is_binding_stub(const uint8_t code[OUTLINE_BYTES]);

/* An indirect jump, outside blocks, that falls into what follows if its target is `expected`.
 * Otherwise it goes to code that the first has emitted just before its trace, at most two
 * instructions earlier. That does as arch_emit_release too. */
const uint8_t *arch_emit_unexpected_jump(struct emitter *emitter);
void arch_emit_expected_jump(struct emitter *emitter, const struct instruction *jump,
                             uintptr_t expected, const uint8_t *otherwise);

/* The processor's own calls and returns, which it predicts as a pair. They are for code outside
 * blocks. The application's address takes the place of the translated one as soon as each is made.
 *
 * A call is followed at once by the entry for its return. A direct one leads to an arch_call_entry
 * or a STUB_OF_CALL. An indirect one is finished after the end of the trace. */
struct branch arch_emit_call(struct emitter *emitter, uintptr_t return_address);
struct branch arch_emit_indirect_call(struct emitter *emitter, const struct instruction *call);
void arch_finish_indirect_call(struct emitter *emitter, struct branch call);
void arch_emit_return_entry(struct emitter *emitter, uintptr_t pc);
void arch_emit_return(struct emitter *emitter);

/* The second finds it, from the code that follows. */
void arch_emit_call_entry(struct emitter *emitter);
const uint8_t *arch_call_entry(const uint8_t *code);

/* The kernel's struct rseq_cs. */
struct rseq_descriptor {
    alignas(32) uint32_t version;
    uint32_t flags;
    uint64_t start, length, abort;
};

struct rseq_step {
    const struct instruction *instruction;
    bool copies;     /* it too, and not only the arming */
    uintptr_t cell;  /* where the thread arms a descriptor */
    uintptr_t abort; /* the application's */
};

/* Makes one instruction a restartable sequence of its own, with its descriptor in the arena. The
 * branch is taken, with no register lent, if the kernel aborts that or had disarmed the thread
 * before it. Emits nothing if it cannot be done. */
struct branch arch_emit_rseq_step(struct emitter *emitter, const struct rseq_step *step);

/* ---- Emitting the engine's jumps and checks ---- */

struct branch arch_emit_jump(struct emitter *emitter);

/* If it is such a jump and ends the arena's code, removes it, so that what comes next is fallen
 * into. */
bool arch_take_back_jump(struct arena *arena, struct branch branch);

/* Between blocks, to translated code at any distance. */
void arch_emit_jump_to(struct emitter *emitter, const uint8_t *target);

enum { EXIT_STUB_BYTES = 18 };

/* By what leads to it. */
enum stub_kind { STUB_OF_BRANCH, STUB_OF_CALL, STUB_OF_CHECK };

/* Code that leaves for the dispatcher with this `exit`, and where a branch comes into that. */
void arch_write_stub(uint8_t *stub, enum stub_kind kind, uint32_t exit);
const uint8_t *arch_stub_entry(const uint8_t *stub, enum stub_kind kind);

/* A stub has no pc map. This sets the notes for a place in one. */
void arch_stand_in_stub(struct cpu *cpu, enum stub_kind kind, size_t offset,
                        struct pc_map_entry *entry);

/* Calls the library's function at `pc` through the gate. */
void arch_emit_library_call(struct emitter *emitter, uintptr_t pc);

/* Aligns the code for the top of a loop, or else puts it where `like` is in its line; and returns
 * that. */
const uint8_t *arch_emit_loop_top(struct emitter *emitter, uintptr_t like);

/* Jumps to `top`, unless the log has reached `log_limit`. */
void arch_emit_repeat(struct emitter *emitter, const uint8_t *top, const uint64_t *log_limit);

/* Eight bytes that no other module has at that address. */
struct fingerprint {
    uintptr_t address; /* 0 if there is none */
    uint64_t value;
};

/* Branches once the log has reached `log_limit`. `*entry` is where the check begins. */
struct branch arch_emit_log_check(struct emitter *emitter, const uint64_t *log_limit,
                                  const uint8_t **entry);

/* Goes to a STUB_OF_CHECK unless the emitter's pc is still in this module. */
void arch_emit_module_check(struct emitter *emitter, struct fingerprint fingerprint,
                            const uint8_t *stub);

struct code_check {
    const uint8_t *bytes;
    size_t length;
    bool is_close;       /* or else it may also fail for a change just beside them, and is faster */
    const uint8_t *stub; /* a STUB_OF_CHECK */
};

/* Goes to the stub unless the application's code at the emitter's pc is still these bytes. Returns
 * its guard: a branch that comes first, and is taken only while it is closed. It starts open. */
struct branch arch_emit_code_check(struct emitter *emitter, const struct code_check *check);

/* Where such a check begins. */
const uint8_t *arch_guard_entry(struct branch guard);

/* Branches if the byte is not 0. */
struct branch arch_emit_flag_check(struct emitter *emitter, const bool *flag);

/* Takes `cost` from the cell, and branches if that leaves it negative. */
struct branch arch_emit_budget_check(struct emitter *emitter, const int64_t *budget, int32_t cost);

/* Before a system call: branches if `stops`, indexed by the low 16 bits of its number, is not 0. */
struct branch arch_emit_call_filter(struct emitter *emitter, const uint8_t *stops);

/* ---- Emitting counts and the log ----
 * `word` counts from the end of the log, which only arch_log_advance moves. */

/* May disturb the flags if `flags_are_free`. Calls emitter_counted at the very
 * instruction that changes the counter. */
void arch_emit_count(struct emitter *emitter, const uint64_t *counter, int amount,
                     bool flags_are_free);

/* Stores the counter that is held in a register, if any. arch_emit_return does so too. */
void arch_emit_release(struct emitter *emitter);

void arch_emit_set_byte(struct emitter *emitter, const uint8_t *byte, uint8_t value);

void arch_log_constant(struct emitter *emitter, unsigned word, uint64_t value);
/* Just before a conditional branch: sets the word's low byte to 1 if it will be taken, or else 0.
 */
void arch_log_direction(struct emitter *emitter, unsigned word, const struct instruction *branch);

void arch_log_register(struct emitter *emitter, unsigned word, unsigned reg);

/* A plain operand's whole address, with `label` in place of its top byte, even where the processor
 * lets the application keep a tag there. */
void arch_log_access(struct emitter *emitter, unsigned word, const struct memory_operand *operand,
                     uint8_t label);

/* Any other operand's whole address. */
void arch_log_address(struct emitter *emitter, unsigned word, const struct memory_operand *operand);

/* What an address of this origin is counted from. */
void arch_log_origin(struct emitter *emitter, unsigned word, enum address_origin origin);

enum { LANE_INDEX_WORDS = 8, LANE_MASK_WORDS = 4 };

/* A gather's or scatter's base register, then its origin, its indexes and its mask. False if it
 * cannot. */
bool arch_log_lanes(struct emitter *emitter, unsigned word, const struct memory_operand *operand);

void arch_log_advance(struct emitter *emitter, unsigned words);

/* ---- Changing emitted code ----
 * Only the thread that runs the code does this. */

/* Makes new code visible to instruction fetch. The four after it see to that themselves. */
void arch_publish_code(const uint8_t *start, const uint8_t *end);

/* False, having done nothing, if the target is out of reach. Its own trace never is. */
bool arch_link(struct branch branch, const uint8_t *target);

/* Turns an exit stub into a jump, at any distance. */
void arch_link_stub(uint8_t *stub, const uint8_t *target);

/* Writes what arch_emit_set_byte has at `code` again. If `byte` is NULL, it is to do nothing. */
void arch_rewrite_set_byte(struct cpu *cpu, uint8_t *code, const uint8_t *byte, uint8_t value);

/* This one works from any thread. */
void arch_set_guard(struct branch guard, bool is_closed);

#endif
