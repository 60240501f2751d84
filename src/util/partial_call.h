/* The system calls that a pending signal, or a tracer's stop, makes return with only part of their
 * bytes moved. They are those of another process's thread, which stands still. */
#ifndef UTIL_PARTIAL_CALL_H
#define UTIL_PARTIAL_CALL_H

#include <stdbool.h>
#include <stdint.h>

struct partial_call {
    long number;
    uint64_t arguments[6];
    long result;
};

/* Whether the call has moved less than it was asked to, where natively it would have gone on. */
bool partial_call_is_cut_short(int tid, const struct partial_call *call);

/* A call that moves more of it, after `done` bytes. False if none is left. */
bool partial_call_next_piece(int tid, const struct partial_call *whole, uint64_t done,
                             struct partial_call *piece);

/* Whether its bytes lie in several parts. Each piece then has one as its second and third
 * arguments.
 */
bool partial_call_has_parts(const struct partial_call *whole);

#endif
