#include "sets/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hooks.h"
#include "base/lock.h"

static struct {
    struct thread *first;
    unsigned long (*_Atomic identify)(void);
} threads;

_Thread_local struct thread *thread_own __attribute__((tls_model("initial-exec")));

static void unlink_thread(struct thread *thread)
{
    *thread->link = thread->next;
    if (thread->next)
        thread->next->link = thread->link;
}

void thread_end(struct thread *thread)
{
    ticker_stop(&thread->ticker);
    engine_release_thread();
    thread_own = NULL;
    lock_take(LOCK_THREADS);
    unlink_thread(thread);
    lock_release(LOCK_THREADS);
    free(thread);
}

static int create_record(void)
{
    int failure = hooks_arm_exit(EXIT_HOOK_SETS);
    if (failure == EAGAIN) {
        errno = failure;
        return error_from_errno("cannot create a thread key");
    }
    struct thread *thread = failure ? NULL : calloc(1, sizeof *thread);
    if (!thread)
        return error_out_of_memory();
    static const _Atomic unsigned no_mark;
    thread->registers.process_mark = &no_mark;
    thread->engine = engine_activity();
    thread->clock.handle = PAPI_NULL;
    thread->next = threads.first;
    thread->link = &threads.first;
    if (thread->next)
        thread->next->link = &thread->next;
    threads.first = thread_own = thread;
    return PAPI_OK;
}

struct thread *thread_record(void)
{
    if (!thread_own) {
        lock_take(LOCK_THREADS);
        create_record();
        lock_release(LOCK_THREADS);
    }
    return thread_own;
}

static struct thread *register_thread(void)
{
    if (!thread_record())
        return NULL;
    unsigned long (*identify)(void) = threads.identify;
    thread_own->is_naming = true;
    unsigned long id = identify ? identify() : (unsigned long)gettid();
    thread_own->is_naming = false;
    lock_take(LOCK_THREADS);
    thread_own->id = id;
    thread_own->is_registered = true;
    lock_release(LOCK_THREADS);
    return thread_own;
}

struct thread *thread_current(void)
{
    return thread_own && (thread_own->is_registered || thread_own->is_naming) ? thread_own
                                                                              : register_thread();
}

static void unregister(struct thread *thread)
{
    thread->is_registered = false;
    memset(thread->specific, 0, sizeof thread->specific);
}

int thread_unregister(void)
{
    if (!thread_own || !thread_own->is_registered)
        return error_set(PAPI_EMISC, "this thread is not registered");
    lock_take(LOCK_THREADS);
    unregister(thread_own);
    lock_release(LOCK_THREADS);
    return PAPI_OK;
}

int thread_set_identifier(unsigned long (*identify)(void))
{
    threads.identify = identify;
    return register_thread() ? PAPI_OK : error_code();
}

unsigned long (*thread_identifier(void))(void)
{
    return threads.identify;
}

int thread_list(unsigned long *ids, void **specific, int slot, int room)
{
    lock_take(LOCK_THREADS);
    int count = 0;
    for (const struct thread *thread = threads.first; thread; thread = thread->next)
        count += thread->is_registered;
    int place = count; /* the list has the newest first */
    for (const struct thread *thread = threads.first; thread; thread = thread->next) {
        if (!thread->is_registered || --place >= room)
            continue;
        if (ids)
            ids[place] = thread->id;
        if (specific)
            specific[place] = thread->specific[slot];
    }
    lock_release(LOCK_THREADS);
    return count;
}

void thread_forget_all(void)
{
    lock_take(LOCK_THREADS);
    for (struct thread *thread = threads.first; thread; thread = thread->next)
        unregister(thread);
    threads.identify = NULL;
    lock_release(LOCK_THREADS);
}

void thread_forget_after_fork(void)
{
    engine_forget_after_fork();
    for (struct thread *thread = threads.first, *next; thread; thread = next) {
        next = thread->next;
        ticker_forget_after_fork(&thread->ticker);
        thread->running_sets = 0;
        thread->registers.readers = 0;
        thread->registers.set = NULL;
        thread->clock.handle = PAPI_NULL;
        for (size_t i = 0; i < MAX_SAMPLED_SETS; i++)
            thread->sampled[i] = NULL;
        if (thread != thread_own) {
            unlink_thread(thread);
            free(thread);
        }
    }
}
