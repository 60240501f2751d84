/* The critical section in which library code works on an engine: it holds the engine's lock, and no
 * signal handler runs.
 *
 * Blocking signals takes two system calls. A translated thread's handlers are all wrapped, so its
 * section blocks them only if one arrives, and has the kernel deliver that one again afterwards.
 * That would put a real-time signal out of order, so a program that handles any gets no such
 * saving. */
#ifndef ENGINE_LIBRARY_CRITICAL_H
#define ENGINE_LIBRARY_CRITICAL_H

#include "engine/library/guest.h"

struct critical {
    struct engine *engine;
    int64_t start_ns; /* 0 if it is not being timed */
    bool is_nested;   /* in a handler that the engine does not know, which interrupted a section */
};

struct critical critical_enter(struct engine *engine);

/* Frees the engine if nothing needs it any more. */
void critical_leave(struct critical section);

/* Blocks signals for the rest of the section, and returns the mask that they had. */
uint64_t critical_block_signals(void);

/* For a wrapped handler. True if it has interrupted a section, and must return at once: the signal
 * will come again. */
bool critical_postpone_signal(int signal, uintptr_t handler, ucontext_t *context);

/* For such a handler: queues its signal again, and has every signal blocked once it returns. Gives
 * the mask that would have been restored. */
uint64_t critical_send_signal_back(int signal, uintptr_t handler, ucontext_t *context);

/* Between these two, time is the engine's and not the application's. */
int64_t critical_start_clock(void);
void critical_stop_clock(int64_t start_ns, bool has_translated);

#endif
