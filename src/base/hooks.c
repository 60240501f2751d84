#include "base/hooks.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/lock.h"

static hook_function *_Atomic fork_hooks[FORK_HOOK_COUNT];

static hook_function *_Atomic exit_hooks[EXIT_HOOK_COUNT];
static bool (*_Atomic must_wait)(void);
static _Atomic pthread_key_t key_plus_one; /* 0 until there is a key */

static _Thread_local struct {
    _Atomic unsigned armed; /* a bit for each exit hook */
    bool has_waited;
} thread __attribute__((tls_model("initial-exec")));

/* Through a copy, since GCC does not load an atomic pointer atomically when it calls through it. */
static void run_if_set(hook_function *hook)
{
    if (hook)
        hook();
}

static void after_fork_in_child(void)
{
    lock_release_all();
    for (int hook = 0; hook < FORK_HOOK_COUNT; hook++)
        run_if_set(fork_hooks[hook]);
}

int hooks_set_fork(enum fork_hook hook, hook_function *in_child)
{
    static bool is_registered;
    if (!is_registered) {
        int failure = pthread_atfork(lock_take_all, lock_release_all, after_fork_in_child);
        if (failure)
            return failure;
        is_registered = true;
    }
    fork_hooks[hook] = in_child;
    return 0;
}

static int ask_for_destructor(void)
{
    return pthread_setspecific(key_plus_one - 1, &thread);
}

/* Waiting is not the rule: a further round of destructors adds to the thread's counts, and the C
 * library has only four. */
static void end_thread(void *unused)
{
    (void)unused;
    bool (*condition)(void) = must_wait;
    if (!thread.has_waited && condition && condition()) {
        thread.has_waited = true;
        if (ask_for_destructor() == 0)
            return;
    }
    for (int hook = 0; hook < EXIT_HOOK_COUNT; hook++) {
        if (thread.armed & 1U << hook) {
            thread.armed &= ~(1U << hook);
            run_if_set(exit_hooks[hook]);
        }
    }
}

static int create_key(void)
{
    pthread_key_t key, none = 0;
    int failure = pthread_key_create(&key, end_thread);
    if (!failure && !atomic_compare_exchange_strong(&key_plus_one, &none, key + 1))
        pthread_key_delete(key);
    return failure;
}

void hooks_set_exit(enum exit_hook hook, hook_function *run)
{
    exit_hooks[hook] = run;
}

void hooks_delay_exit_if(bool (*condition)(void))
{
    must_wait = condition;
}

int hooks_arm_exit(enum exit_hook hook)
{
    int failure = key_plus_one ? 0 : create_key();
    if (!failure)
        failure = ask_for_destructor();
    if (!failure)
        thread.armed |= 1U << hook;
    return failure;
}
