/* Which of the application's system calls leave translated code. All others run in it. */
#ifndef ENGINE_LIBRARY_CALL_FILTER_H
#define ENGINE_LIBRARY_CALL_FILTER_H

#include "engine/arch.h"

struct call_filter {
    uint8_t stops[1 << 16]; /* read by translated code, by the low bits of a call's number */
    bool stops_at_all;
    bool stops_at_endings; /* exit and exec, for a thread that inherits or is inherited */
    bool stops_always;
    bool stops_at_waits;
    bool stops_at_writes; /* since a file has been positioned at the address of some code */
    void (*hook)(void);   /* of engine_before_next_system_call */
};

/* A call of CALL_OTHER that the library looks at before it is made, for one of its arguments. */
struct watched_call {
    long number;
    enum {
        FOR_NOTHING,
        FOR_SIGNAL,
        FOR_SEEK,
        FOR_WRITE,
        FOR_WRITE_AT,
        FOR_USER,
        FOR_NAMESPACE,
        FOR_PAGES,
        FOR_WAIT
    } purpose;
    /* The signal, offset, effective user, or at least the length; for FOR_WRITE, the descriptor. */
    unsigned argument;
};

/* NULL for any other. */
const struct watched_call *call_filter_find(long number);

/* Stops at the calls that the engine must see, or with `all` at every one. */
void call_filter_set(struct call_filter *filter, bool all);

void call_filter_see_endings(struct call_filter *filter);

/* If every call stops, runs any hook and ends that. */
void call_filter_run_hook(struct call_filter *filter);

#endif
