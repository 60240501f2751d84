/* A stand-in is a helper's parent in place of a program that adopts orphans.
 *
 * A child that exits with no signal is hidden from wait, until it calls exec or is adopted. So the
 * stand-in never calls exec, and it shares the program's memory, since a fork would make every page
 * fault again. It sleeps until the program ends, or the helper and all its offspring do. */
#ifndef BASE_STAND_IN_H
#define BASE_STAND_IN_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* The helper's exit status once stand_in_is_left_behind. The stand-in then frees the memory, but
 * stays: after an exec, the kernel would tell of its end by SIGCHLD. */
enum { STAND_IN_FREE_MEMORY = 77 };

struct stand_in {
    pid_t program, helper;
    char *memory; /* whole pages, with its stack and this struct */
    size_t size;
    _Atomic int is_starting; /* a futex, on which the program's thread waits */
};

/* These two run in the stand-in, with every signal blocked, before and after it starts the helper.
 */
void stand_in_prepare(void);
_Noreturn void stand_in_stay(struct stand_in *self);

/* For the helper. True only if it is certain that the program no longer has the memory of this
 * process's parent, as after an exec. */
bool stand_in_is_left_behind(void);

#endif
