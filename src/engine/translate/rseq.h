/* The critical sections of restartable sequences (rseq) that a thread has met.
 *
 * A section is found by the instruction that takes its descriptor's address. If the descriptor is
 * built at run time, the trace ends at the store that arms it, and the dispatcher looks at what was
 * stored before it translates the section. The kernel forgets where in a section a thread was, so
 * each translated instruction becomes a section of its own, and is counted after it has run.
 * Between two of them an interruption disarms the thread, which the next one notices as it arms
 * itself. */
#ifndef ENGINE_TRANSLATE_RSEQ_H
#define ENGINE_TRANSLATE_RSEQ_H

#include "engine/translate/code_cache.h"
#include "engine/translate/code_map.h"

/* The start of the kernel's struct rseq. */
struct rseq_area {
    uint32_t first_processor;
    int32_t processor; /* negative unless the area is registered */
    uint64_t descriptor;
};

struct rseq_section {
    uintptr_t start, end, abort;
};

enum { MAX_RSEQ_SECTIONS = 4096, RSEQ_MEMOS = 256 };

struct rseq_state {
    volatile uint64_t *cell; /* where the thread arms a descriptor; NULL if that is not known */
    uint32_t signature;      /* that comes before each abort address */
    uintptr_t last_armed;
    uintptr_t watch;               /* the empty section, once it has been armed */
    uintptr_t stores[RSEQ_MEMOS];  /* that may arm, by where in its page each ends */
    uintptr_t scanned[RSEQ_MEMOS]; /* pages, plus 1 if they have the signature */
    uintptr_t scanned_end;         /* of a mapping, in the same way */
    size_t count;
    struct rseq_section known[MAX_RSEQ_SECTIONS]; /* in address order */
};

/* Takes the cell from the area that the kernel has accepted; NULL for none. */
void rseq_set_area(struct rseq_state *rseq, const void *area, uint32_t signature);

/* For an instruction that takes an address, and ends at `next`. True if the one after it stores
 * that, as the descriptor of a section that was not known. No code is read from `limit` on. */
bool rseq_learn_named(struct rseq_state *rseq, uintptr_t address, uintptr_t next, uintptr_t limit);

/* True if the application has armed a section that was not known. It is then aborted. */
bool rseq_learn_armed(struct rseq_state *rseq);

/* Whether the instruction is a store that may arm a section, and so must end its trace. */
bool rseq_examine_store(struct rseq_state *rseq, const struct cpu *cpu,
                        const struct code_range *range, const struct instruction *store);

/* False if that would be for every store between two addresses that has a base register and no
 * origin. */
bool rseq_suspects_stores(struct rseq_state *rseq, const struct code_range *range, uintptr_t start,
                          uintptr_t end);

static inline bool rseq_is_word_store(const struct instruction *instruction)
{
    const struct memory_operand *operand = instruction->memory;
    return instruction->memory_count == 1 && operand->access == ACCESS_WRITE &&
           operand->size == sizeof(uint64_t) && operand->address.base != arch_facts.stack_register;
}

static inline bool rseq_may_arm(struct rseq_state *rseq, const struct cpu *cpu,
                                const struct code_range *range,
                                const struct instruction *instruction)
{
    return rseq_is_word_store(instruction) && rseq_examine_store(rseq, cpu, range, instruction);
}

/* The thread is about to run `pc`. True if it comes from such a store, which has armed a section
 * that was not known. That is then aborted. */
bool rseq_learn_stored(struct rseq_state *rseq, const struct cpu *cpu, uintptr_t pc);

/* What has been learnt of the code at an address, for a process that has that code elsewhere. */
struct rseq_memo {
    uintptr_t address;
    uint32_t number;
    bool has_signature;
};

enum { RSEQ_ALL_MEMOS = 2 * RSEQ_MEMOS };

struct rseq_memo rseq_memo(const struct rseq_state *rseq, uint32_t number);
void rseq_adopt_memo(struct rseq_state *rseq, struct rseq_memo memo, uintptr_t shift);

/* Forgets what is known of the program's code. */
void rseq_forget(struct rseq_state *rseq);

/* The first arms an empty section. The kernel disarms it when it preempts the thread in user mode,
 * or delivers a signal there. The second is also true if that cannot be told. */
void rseq_watch_for_interruption(struct rseq_state *rseq);

static inline bool rseq_was_interrupted(const struct rseq_state *rseq)
{
    return !rseq->cell || !rseq->watch || *rseq->cell != rseq->watch;
}

/* The section that has `pc`, or NULL. */
const struct rseq_section *rseq_section_at(const struct rseq_state *rseq, uintptr_t pc);

/* Cuts `range` down to the part around `pc` that is all in one section, or in none. */
void rseq_narrow(const struct rseq_state *rseq, uintptr_t pc, struct code_range *range);

/* Disarms the thread if a descriptor of the engine's is armed, which aborts any section that it is
 * in. Must come before translated code is thrown away or left for good. */
void rseq_disarm(struct rseq_state *rseq, const struct code_cache *cache);

#endif
