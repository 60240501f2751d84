/* The table of `--per-thread`: joins what the kernel and the engine have counted of each thread. */
#ifndef STAT_THREAD_ROWS_H
#define STAT_THREAD_ROWS_H

#include "papillon/commands/stat/engine_counts.h"
#include "papillon/commands/stat/thread_counts.h"

/* `threads` has finished, with so many rows. `shared` is NULL if the engine has not run, and
 * `has_gaps` if it has missed any work. Calls `add` for each thread. */
struct thread_sources {
    const struct event_list *list;
    struct thread_counts *threads;
    size_t row_count;
    const struct shared *shared;
    bool has_gaps;
};

void thread_rows_join(const struct thread_sources *sources,
                      void (*add)(struct thread_row *row, void *context), void *context);

#endif
