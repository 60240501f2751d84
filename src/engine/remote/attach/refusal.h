/* Why a process cannot be attached to, and what would cure that. */
#ifndef ENGINE_REMOTE_ATTACH_REFUSAL_H
#define ENGINE_REMOTE_ATTACH_REFUSAL_H

#include <stdbool.h>

struct refusal {
    enum refusal_kind { REFUSAL_NONE, REFUSAL_GONE, REFUSAL_FORBIDDEN, REFUSAL_UNFIT } kind;
    char text[320];
    bool is_guess; /* no cause was found, so it may have been a thread's end or an exec */
};

/* Keeps an earlier one. Both give false. */
bool refusal_set(struct refusal *refusal, enum refusal_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Finds out why the kernel has not let the caller trace the thread. */
bool refusal_explain(struct refusal *refusal, int tid);

/* The sysctl kernel.yama.ptrace_scope; 0 if there is none. */
int refusal_yama_scope(void);

#endif
