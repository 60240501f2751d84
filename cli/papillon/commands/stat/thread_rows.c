#include "papillon/commands/stat/thread_rows.h"

#include "papillon/support/containers.h"

enum { NO_THREAD = 0 };

/* The engine's threads that have one number, in order: each a position plus one. */
struct namesakes {
    int tid;
    size_t first;
};

/* Every row needs the same events, so one that the kernel has not seen has them as incomplete. */
static struct thread_row unseen_row(const struct engine_thread_counts *thread,
                                    const struct thread_row *pattern)
{
    struct thread_row row = {thread->pid, thread->tid, thread->name, .counts = {{0}}};
    for (int i = 0; i < MOST_EVENTS; i++)
        row.counts[i] =
            (struct count){pattern->counts[i].is_known, 0,
                           .origin = {pattern->counts[i].origin.provenance, ORIGIN_INCOMPLETE}};
    return row;
}

static void complete(const struct thread_sources *sources,
                     const struct engine_thread_counts *thread, struct thread_row *row)
{
    static const struct totals none;
    bool is_incomplete =
        thread
            ? thread->is_incomplete
            : sources->has_gaps || (sources->shared && engine_counts_lack_threads(sources->shared));
    engine_counts_complete(sources->list,
                           thread            ? &thread->totals
                           : sources->shared ? &none
                                             : NULL,
                           row->counts);
    for (int i = 0; is_incomplete && i < sources->list->count; i++)
        if (listed_event_needs_engine(&sources->list->events[i]))
            row->counts[i].origin.flags |= ORIGIN_INCOMPLETE;
}

void thread_rows_join(const struct thread_sources *sources,
                      void (*add)(struct thread_row *row, void *context), void *context)
{
    size_t count = 0;
    struct engine_thread_counts *threads =
        sources->shared ? engine_counts_of_threads(sources->shared, &count) : NULL;
    size_t *next = tool_allocate(count + 1, sizeof *next);
    MAP_OF(struct namesakes) by_tid = {0};
    for (size_t i = count; i-- > 0;) {
        struct namesakes *namesakes = MAP_ITEM(by_tid, tid, threads[i].tid);
        next[i] = namesakes->first;
        namesakes->first = i + 1;
    }

    struct thread_row row, pattern = {0};
    for (size_t i = 0; i < sources->row_count; i++) {
        thread_counts_row(sources->threads, i, &row);
        pattern = row;
        struct namesakes *namesakes = MAP_ITEM(by_tid, tid, row.tid);
        struct engine_thread_counts *thread =
            threads && namesakes->first != NO_THREAD ? &threads[namesakes->first - 1] : NULL;
        complete(sources, thread, &row);
        add(&row, context);
        if (thread) {
            namesakes->first = next[namesakes->first - 1];
            thread->name = NULL;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (!threads[i].name)
            continue;
        row = unseen_row(&threads[i], &pattern);
        complete(sources, &threads[i], &row);
        add(&row, context);
    }
    MAP_FREE(by_tid);
    free(next);
    free(threads);
}
