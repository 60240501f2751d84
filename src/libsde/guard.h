/* Keeps a thread from waiting for itself, when a signal handler or a callback comes back into
 * libsde. */
#ifndef LIBSDE_GUARD_H
#define LIBSDE_GUARD_H

#include <pthread.h>
#include <stdbool.h>

struct guard {
    _Atomic bool has_lock;
    volatile int entered; /* events, between event_enter and event_leave */
};

/* In the initial block, since the first use of any other may call malloc. */
extern _Thread_local struct guard guard __attribute__((tls_model("initial-exec")));

/* False if the thread has any of libsde's locks already. */
bool guard_lock(pthread_mutex_t *mutex);
void guard_unlock(pthread_mutex_t *mutex);

/* In a forked child: frees the mutex from a thread that is gone, and says if there was one. */
bool guard_break_lock(pthread_mutex_t *mutex);

#endif
