/* Gets the other threads out of their translations of code that is about to change.
 *
 * The runtime has no signal with which to stop a thread. One leaves by itself at its next return,
 * indirect branch or system call, or as soon as the call that it is in is over. */
#ifndef RUNTIME_STALE_CODE_H
#define RUNTIME_STALE_CODE_H

#include "runtime/process.h"

/* As the dispatcher begins, and as it resumes translated code other than a system call. */
void stale_code_note_arrival(struct engine *engine);
void stale_code_note_resume(struct engine *engine);

/* With its lock, for an engine that has been interrupted because its code may be rewritten. */
void stale_code_expect_to_leave(struct engine *engine);

/* Waits for those. If one stays in a loop, the counts get a gap. */
void stale_code_await_others(struct engine *engine);

#endif
