/* A system call for a task that has no thread-local storage, and so no errno. Each folder that is
 * named after a processor supplies it. */
#ifndef BASE_BARE_CALL_H
#define BASE_BARE_CALL_H

#include <stdint.h>

/* Holds bare_call, and whatever else must run when all other code has been unmapped. */
#define BARE_SECTION "papillon_bare"

/* For code that runs on another task's thread-local storage, or on none. */
#define UNWATCHED __attribute__((no_sanitize("address", "thread", "undefined")))

/* A failure is the negative of its errno. */
__attribute__((visibility("hidden"))) long bare_call(long a, long b, long c, long d, long number);

/* As a seccomp filter sees it. */
extern const uint32_t bare_call_architecture;

#endif
