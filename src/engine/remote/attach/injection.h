/* Puts the runtime into a running process with ptrace, and takes it out again. The process is
 * traced only during these calls. Unlike the rest of remote/, this folder uses the C library. */
#ifndef ENGINE_REMOTE_ATTACH_INJECTION_H
#define ENGINE_REMOTE_ATTACH_INJECTION_H

#include "engine/remote/attach/refusal.h"
#include "engine/remote/shared.h"

/* What can be told without stopping it. Gives the thread's process, or 0. */
int injection_check(int tid, struct refusal *refusal);

/* As shared_create, but where that process can reach it. */
bool injection_create_counts(struct shared *shared, const struct order *order, int pid,
                             struct refusal *refusal);

struct injection {
    const struct shared *shared;
    const char *runtime; /* its path */
    int pid;
    int tid; /* a thread that is to join `sets`, or 0 */
    set_mask sets;

    struct totals at_start; /* of that thread's slot */
};

/* Has all of the process's threads count, by the segment's present order. They may be doing so
 * already. After a failure they go on as before. */
bool injection_start(struct injection *injection, struct refusal *refusal);

/* Whether the process has the segment mapped. */
bool injection_is_in(const struct shared *shared, int pid);

/* Ends the counting, and sends each process that counts here back to native code. One that cannot
 * be traced is left to go by itself. `pid` is one that may be in another PID namespace, or 0. */
void injection_end(const struct shared *shared, const char *runtime, int pid);

#endif
