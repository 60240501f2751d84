#include "runtime/stale_code.h"

#include "engine/system.h"
#include "runtime/threads.h"

/* A thread is given up when it has run this long, or in any case after these many pauses. So one
 * that only waits for a processor is not taken to be in a loop. */
enum { PATIENCE_NS = 50000000, PAUSE_NS = 100000, MOST_PAUSES = 20000 };

void stale_code_note_arrival(struct engine *engine)
{
    thread_of(engine)->is_in_code = false;
    thread_of(engine)->staleness = CODE_IS_FRESH;
}

void stale_code_note_resume(struct engine *engine)
{
    thread_of(engine)->is_in_code = true;
}

/* 0 for a task of another process. */
static int64_t time_run_ns(const struct engine *engine)
{
    enum { SCHEDULER_CLOCK_OF_THREAD = 6 };
    struct timespec time = {0};
    system_call(SYS_clock_gettime, ~(unsigned)engine->thread_id << 3 | SCHEDULER_CLOCK_OF_THREAD,
                (uintptr_t)&time, 0, 0);
    return (int64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

void stale_code_expect_to_leave(struct engine *engine)
{
    struct thread *thread = thread_of(engine);
    atomic_thread_fence(memory_order_seq_cst); /* so that a call that ends now sees `is_stale` */
    if (!thread->is_in_code || thread->staleness != CODE_IS_FRESH)
        return;
    thread->staleness = CODE_IS_AWAITED;
    thread->awaited_since_ns = time_run_ns(engine);
}

struct round {
    bool is_last, must_wait;
};

static void look_at(struct engine *engine, void *context)
{
    struct round *round = context;
    struct thread *thread = thread_of(engine);
    if (thread->staleness != CODE_IS_AWAITED)
        return;
    if (!round->is_last && time_run_ns(engine) - thread->awaited_since_ns < PATIENCE_NS) {
        round->must_wait = true;
        return;
    }
    thread->staleness = CODE_IS_GIVEN_UP;
    process_note_gap("may have changed code while another thread was in a loop that the engine "
                     "cannot interrupt, which then runs the old code");
}

void stale_code_await_others(struct engine *engine)
{
    for (unsigned pauses = 0;; pauses++) {
        struct round round = {.is_last = pauses == MOST_PAUSES};
        threads_lock(engine);
        threads_visit(engine, look_at, &round);
        threads_unlock();
        if (!round.must_wait)
            return;
        system_unlock(&engine->lock);
        system_pause(PAUSE_NS);
        system_lock(&engine->lock);
    }
}
