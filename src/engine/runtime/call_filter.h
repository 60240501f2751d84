/* Which of the application's system calls leave translated code. All others run in it. */
#ifndef ENGINE_RUNTIME_CALL_FILTER_H
#define ENGINE_RUNTIME_CALL_FILTER_H

#include "engine/arch.h"

struct call_filter {
    uint8_t stops[1 << 16]; /* read by translated code, by the low bits of a call's number */
    bool stops_at_all;
    bool stops_at_endings; /* exit and exec, where a thread that is inherited hands in its counts */
    void (*hook)(void);    /* of engine_before_next_system_call */
};

/* Stops at the calls that the engine must see, or with `all` at every one. */
void call_filter_set(struct call_filter *filter, bool all);

/* If every call stops, runs any hook and ends that. */
void call_filter_run_hook(struct call_filter *filter);

#endif
