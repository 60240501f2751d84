/* The engine: runs the calling thread from translated code, in order to count what it executes.
 *
 * A function that can fail returns the reason in words, or NULL on success. All but a thread's
 * first start may be called in a signal handler. Totals run for the life of a thread, so callers
 * take differences. */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "model/geometry.h"

enum engine_counter {
    /* Counted exactly. */
    ENGINE_INSTRUCTIONS,
    ENGINE_LOADS,
    ENGINE_STORES,
    ENGINE_JUMPS, /* unconditional: jumps, calls and returns */
    ENGINE_TAKEN,
    ENGINE_NOT_TAKEN,
    ENGINE_SYNCHRONISATIONS,
    /* The engine's own: most accesses to the caches are counted, and only the misses found. */
    ENGINE_PLAIN_READS,
    ENGINE_PLAIN_WRITES,

    /* Counted exactly too. A floating-point instruction is of one of these kinds. */
    ENGINE_ADDS,
    ENGINE_FIRST_ARITHMETIC = ENGINE_ADDS,
    ENGINE_MULTIPLIES,
    ENGINE_FUSED,
    ENGINE_DIVIDES,
    ENGINE_ROOTS,
    ENGINE_INVERSES,
    ENGINE_OTHER_ARITHMETIC,
    /* Arithmetic instructions with several lanes. */
    ENGINE_SINGLE_VECTORS,
    ENGINE_DOUBLE_VECTORS,
    ENGINE_HALF_VECTORS,
    ENGINE_INTEGER_VECTORS,
    /* Floating-point instructions whose operations depend on how the tiles are configured. */
    ENGINE_TILE_PRODUCTS,
    /* From here on an instruction adds its number of operations, and not 1. */
    ENGINE_SINGLE_OPERATIONS,
    ENGINE_DOUBLE_OPERATIONS,
    ENGINE_HALF_OPERATIONS,
    ENGINE_EXTENDED_OPERATIONS,
    ENGINE_EXACT_COUNTERS,

    /* Modelled. */
    ENGINE_PREDICTED = ENGINE_EXACT_COUNTERS,
    ENGINE_MISPREDICTED,
    ENGINE_DATA_WALKS, /* misses in every level of TLB */
    ENGINE_FETCH_WALKS,

    /* The engine's own work while it is ENGINE_TIMED, for toll.h. */
    ENGINE_LOOKUPS, /* of the targets of returns and indirect branches, and other budgets */
    ENGINE_FIRST_OWN = ENGINE_LOOKUPS,
    ENGINE_LOGGED,          /* words */
    ENGINE_LOGGED_BRANCHES, /* those of them that are of branches */
    ENGINE_SURPRISES,       /* mispredictions, for whichever session the predictor runs */
    ENGINE_COMPARED,        /* words of code that may change, and budgets beside a log */
    ENGINE_OVERHEAD_NS,     /* processor time outside translated code */
    ENGINE_TRANSLATION_NS,  /* the part of that in which it translated */
    ENGINE_KERNEL_NS,       /* and the part in which it asked the kernel about pages */

    ENGINE_FIRST_SERVED, /* see ENGINE_SERVED */
    ENGINE_COUNTERS = ENGINE_FIRST_SERVED + SERVED_COUNTS
};

/* Accesses of one kind that were served by cache `level`. */
#define ENGINE_SERVED(kind, level) (ENGINE_FIRST_SERVED + SERVED(kind, level))

/* A set of counters, which stands for their sum. */
typedef uint64_t engine_mask;
#define ENGINE_BIT(counter) ((engine_mask)1 << (counter))
#define ENGINE_EXACT_MASK   (ENGINE_BIT(ENGINE_EXACT_COUNTERS) - 1)

#define ENGINE_DIRECTION_MASK (ENGINE_BIT(ENGINE_TAKEN) | ENGINE_BIT(ENGINE_NOT_TAKEN))

/* Whether what an instruction adds to the sum is known before it runs. */
static inline bool engine_is_foreseeable(engine_mask counters)
{
    engine_mask directions = counters & ENGINE_DIRECTION_MASK;
    return !(counters & ~ENGINE_EXACT_MASK) && (!directions || directions == ENGINE_DIRECTION_MASK);
}

/* The counters of each model, which runs only while a session has one of them. */
#define ENGINE_PREDICTOR_MASK (ENGINE_BIT(ENGINE_PREDICTED) | ENGINE_BIT(ENGINE_MISPREDICTED))
#define ENGINE_TLB_MASK       (ENGINE_BIT(ENGINE_FETCH_WALKS) | ENGINE_BIT(ENGINE_DATA_WALKS))
#define ENGINE_CACHE_MASK     (ENGINE_BIT(ENGINE_COUNTERS) - ENGINE_BIT(ENGINE_FIRST_SERVED))

/* What a sample's instruction has done to the stack of calls, by the time that it is queued. */
enum engine_step { STEP_STAYED, STEP_CALLED, STEP_RETURNED };

struct engine_sample {
    uintptr_t pc;
    uint64_t thresholds; /* how many were passed there */
    enum engine_step step;
};

enum { ENGINE_QUEUED_SAMPLES = 2048 };

/* Finds the instruction at which a sum of counters passes each multiple of a threshold, and raises
 * a signal on the thread there. That is just before the instruction if its count is known
 * beforehand, and otherwise just after it. */
struct engine_sampler {
    engine_mask counters;
    int64_t threshold;
    int signal; /* 0 for none */

    /* The engine's own. */
    struct engine_sampler *next;
    int64_t remaining;
    bool has_looked;
    uint64_t seen; /* the sum, when it last has */
    uint32_t first_sample, sample_count;
    struct engine_sample samples[ENGINE_QUEUED_SAMPLES];
};

/* What a session needs beside its counters, at a cost. */
enum engine_detail {
    /* Without this, counters of fetches are only good for adding to data that misses L2 or L3. */
    ENGINE_EACH_FETCH = 1,
    /* Without this, those of reads and writes are only good for adding to each other. */
    ENGINE_WRITES_APART = 2,
    /* As for a sampler that is not foreseeable, in a session that stands for others. */
    ENGINE_EACH_STEP = 4,
    /* The thread's time is being measured, and is to be corrected. */
    ENGINE_TIMED = 8,
};

/* One claim on a thread's engine. The thread is translated for as long as it has any. */
struct engine_session {
    engine_mask counters;
    const struct geometry *geometry; /* needed for caches and TLBs */
    unsigned details;                /* of enum engine_detail */
    struct engine_sampler **samplers;
    size_t sampler_count;
    bool inherits; /* the threads and processes that the thread starts count too; no samplers */
    bool spares_processes; /* it leaves those to an ancestor, and fails if there are any */

    /* The engine's own. */
    struct engine *engine;
    struct tenant *tenant; /* in its place, if the runtime serves the session */
    const char *obstacle;  /* that has made the runtime let the thread go */
    bool is_served;        /* in its latest run */
    struct engine_session *next;
    unsigned losses_at_start;
    struct inherited_counts *inherited;
};

/* What the engine has done to one thread. */
struct engine_activity {
    _Atomic int64_t overhead_ns; /* processor time spent translating and modelling */
    _Atomic unsigned clocks;     /* how many need that; it is measured only while some do */
    _Atomic unsigned starts;
    /* See toll.h and engine_note_work. */
    _Atomic uint64_t instructions, lookups, logged, branches, surprises, compared, translation_ns,
        kernel_ns;
    _Atomic bool is_timed; /* a session that starts now is to be ENGINE_TIMED */
    _Atomic bool running;
};

/* Why no thread of this process could be translated. To be asked before engine_start. */
const char *engine_unavailable(void);

/* Translation begins when the enclosing ENGINE_ENTRY_POINT returns to the application. */
const char *engine_start(struct engine_session *session, uint64_t totals[ENGINE_COUNTERS]);

/* These three work from any thread. A read fails if any code has gone uncounted since the start. */
const char *engine_read(struct engine_session *session, uint64_t totals[ENGINE_COUNTERS]);
size_t engine_take_samples(struct engine_session *session, struct engine_sampler *sampler,
                           struct engine_sample *samples, size_t room);
void engine_stop(struct engine_session *session);

/* Brackets the last read of a run. It looks, whatever that costs, for what other threads may have
 * done to spoil the run. */
void engine_announce_last_read(bool is_next);

/* Threads that a stopped session inherited stay translated, to count in its next run. This lets
 * them go, and must come before the session is freed. */
void engine_disinherit(struct engine_session *session);

/* The calling thread's; valid until that thread ends. */
struct engine_activity *engine_activity(void);

/* Brings its counts of work up to date. */
void engine_note_work(void);

/* To be called after the library installs a signal handler, so that it sees application addresses.
 */
void engine_adopt_signal_handlers(void);

/* Has `hook` called, once and with signals blocked, before the application next makes a system call
 * or the thread leaves translated code. False if the calling thread is not being translated. */
bool engine_before_next_system_call(void (*hook)(void));

/* Frees the calling thread's engine, or leaves that to its last engine_stop. */
void engine_release_thread(void);

/* In a forked child, which runs natively unless it is inherited; its sessions must be dropped
 * without engine_stop. */
void engine_forget_after_fork(void);

/* ---- Another process ----
 * Only the read may be called in a signal handler. A function that gives false says why in the
 * struct of remote/attach/refusal.h. */

struct refusal;

struct engine_attachment {
    int task;
    const struct engine_session *session; /* what to count; it is not started itself */

    /* The engine's own. */
    struct attached_process *process;
    uint64_t set;
    int gaps_at_start;
};

/* As far as that can be told without stopping it. */
bool engine_can_attach(int task, struct refusal *refusal);

bool engine_attach(struct engine_attachment *attachment, uint64_t totals[ENGINE_COUNTERS],
                   struct refusal *refusal);
bool engine_read_attached(const struct engine_attachment *attachment,
                          uint64_t totals[ENGINE_COUNTERS], struct refusal *refusal);

/* A process goes back to native code with its last attachment. */
void engine_detach(struct engine_attachment *attachment);

/* In a forked child, whose attachments must then be dropped without engine_detach. */
void engine_forget_attachments(void);

#endif
