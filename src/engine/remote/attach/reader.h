/* The lock by which the counted threads learn that their reader has been killed. */
#ifndef ENGINE_REMOTE_ATTACH_READER_H
#define ENGINE_REMOTE_ATTACH_READER_H

#include "engine/remote/shared.h"

/* The calling thread must live until it unlocks it. */
static inline void reader_lock(const struct shared *shared)
{
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&shared->header->reader.mutex, &kind);
    pthread_mutexattr_destroy(&kind);
    pthread_mutex_lock(&shared->header->reader.mutex);
}

static inline void reader_unlock(const struct shared *shared)
{
    pthread_mutex_unlock(&shared->header->reader.mutex);
}

#endif
