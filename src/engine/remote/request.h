/* How a tracer talks to the runtime in a process whose threads it holds. It writes a request into
 * the runtime's memory, has one of the threads serve it, and reads it back. Both are of one build.
 * Assembly includes this too. */
#ifndef ENGINE_REMOTE_REQUEST_H
#define ENGINE_REMOTE_REQUEST_H

/* Where runtime.ld puts the struct landmarks. All before that differs between builds. */
#define LANDMARKS_AT   1024
#define LANDMARKS_MARK 0x6e6f6c6c69706170

#ifndef __ASSEMBLER__
#include <linux/limits.h>
#include <sys/user.h>

#include "engine/remote/shared.h"

enum landmark {
    LANDMARK_SERVE,      /* a thread that is sent here serves the request, on a stack of its own, */
    LANDMARK_SERVED,     /* makes a system call, and then faults here */
    LANDMARK_REQUEST,    /* the struct request */
    LANDMARK_SHARED,     /* the process's struct shared */
    LANDMARK_IS_AWAITED, /* while this bool is set, threads leave the dispatcher with a system call
                          */
    LANDMARK_WAY_IN,     /* to the dispatcher, while the application's registers are known */
    LANDMARK_WAY_IN_END,
    LANDMARK_WAY_OUT, /* from the dispatcher, once they are again */
    LANDMARK_WAY_OUT_END,
    LANDMARK_LIMIT, /* of the runtime's image */
    LANDMARKS
};

struct landmarks {
    uint64_t mark;
    int32_t distances[LANDMARKS]; /* each from its own place */
};

enum request_kind {
    /* The thread stops counting. Gives the application's own registers, and the thread's sets. */
    REQUEST_RECOVER,
    /* The process is to count in this segment, by its present order. No thread may be counting. */
    REQUEST_BEGIN,
    /* `text` has lines of /proc/PID/maps. */
    REQUEST_NOTE_CODE,
    /* Takes the application's registers, and gives those with which the thread goes on translated.
     */
    REQUEST_ENTER,
    /* After every thread has been recovered: the process counts no more. If the threads can go on
     * natively, the runtime frees all but its image. */
    REQUEST_END,
};

struct request {
    enum request_kind kind;

    /* For a thread. */
    struct user_regs_struct registers;
    uintptr_t rseq_area;
    uint32_t rseq_signature;
    set_mask sets;
    int slot;
    int tid; /* as the reader knows it */

    /* For REQUEST_BEGIN, whose `text` is the runtime's path. */
    bool is_first; /* the image has just been written */
    struct shared_key key;
    bool is_foreign, has_filter;
    int pid;
    uintptr_t vdso, second_capabilities;
    uintptr_t sequel; /* see attach/sequel.h */

    /* From REQUEST_END. */
    bool is_native, may_unmap;

    char failure[GAP_REASON_SIZE]; /* empty if there was none */
    char text[2 * PATH_MAX];
};
#endif

#endif
