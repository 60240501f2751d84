/* What the library does when the process forks, and when a thread ends. Hooks run in the order of
 * these lists. Nothing is registered with the C library until a hook needs it. */
#ifndef BASE_HOOKS_H
#define BASE_HOOKS_H

#include <stdbool.h>

typedef void hook_function(void);

/* These run in the child, where none of the locks of lock.h is held. */
enum fork_hook {
    FORK_HOOK_SETS,    /* drops the other threads, and lets go of the parent's counters */
    FORK_HOOK_REGIONS, /* destroys the regions' sets, and starts an empty report */
    FORK_HOOK_COUNT
};

/* The first call needs LOCK_LIBRARY. Returns 0 or an errno. */
int hooks_set_fork(enum fork_hook hook, hook_function *in_child);

/* These run together in the thread that is ending, from the destructor of one thread key. */
enum exit_hook {
    EXIT_HOOK_SETS, /* takes the last reading of its sets, for which it needs its clock */
    EXIT_HOOK_THREAD_CLOCK,
    EXIT_HOOK_REGIONS,
    EXIT_HOOK_COUNT
};

/* Says what a hook does, for every thread that arms it afterwards. */
void hooks_set_exit(enum exit_hook hook, hook_function *run);

/* If the condition holds in an ending thread, its hooks wait until the destructors of the program's
 * own keys have each had a turn. */
void hooks_delay_exit_if(bool (*condition)(void));

/* Has the hook run once when the calling thread ends. Returns 0 or an errno: EAGAIN if the process
 * has no thread key left. */
int hooks_arm_exit(enum exit_hook hook);

#endif
