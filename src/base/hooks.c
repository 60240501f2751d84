#include "base/hooks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/lock.h"

static hook_function *_Atomic fork_hooks[FORK_HOOK_COUNT];

/* Each has a key of its own, made on first need. The destructors of the program's older keys thus
 * run before it, and may still end a region. */
static struct exit_entry {
    hook_function *_Atomic run;
    _Atomic pthread_key_t key_plus_one; /* 0 until there is a key */
} exit_hooks[EXIT_HOOK_COUNT];

static void after_fork_in_child(void)
{
    lock_release_all();
    for (int hook = 0; hook < FORK_HOOK_COUNT; hook++)
        if (fork_hooks[hook])
            fork_hooks[hook]();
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

static bool disarm(const struct exit_entry *entry)
{
    return entry->key_plus_one && pthread_getspecific(entry->key_plus_one - 1) &&
           pthread_setspecific(entry->key_plus_one - 1, NULL) == 0;
}

/* The C library may take the keys in any order, so earlier hooks that are still armed go first. */
static void end_thread(void *value)
{
    const struct exit_entry *due = value;
    for (const struct exit_entry *earlier = exit_hooks; earlier < due; earlier++)
        if (disarm(earlier))
            earlier->run();
    due->run();
}

static int create_key(struct exit_entry *entry)
{
    pthread_key_t key, none = 0;
    int failure = pthread_key_create(&key, end_thread);
    if (!failure && !atomic_compare_exchange_strong(&entry->key_plus_one, &none, key + 1))
        pthread_key_delete(key);
    return failure;
}

void hooks_set_exit(enum exit_hook hook, hook_function *run)
{
    exit_hooks[hook].run = run;
}

int hooks_arm_exit(enum exit_hook hook)
{
    struct exit_entry *entry = &exit_hooks[hook];
    int failure = entry->key_plus_one ? 0 : create_key(entry);
    return failure ? failure : pthread_setspecific(entry->key_plus_one - 1, entry);
}
