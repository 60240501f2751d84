/* glibc installs its handler for thread cancellation at a process's first pthread_cancel. If a
 * native thread makes that call, the handler is not wrapped: it cannot unwind a translated thread,
 * which then ends without its destructors. So the library has it installed beforehand, as glibc
 * itself did before 2.34, in a program that may come to cancel a thread. */
#ifndef ENGINE_LIBRARY_CANCELLATION_H
#define ENGINE_LIBRARY_CANCELLATION_H

#include <stdbool.h>
#include <stdint.h>

/* At a start, outside its critical section: whether to prepare. `loads` is how many modules have
 * been loaded so far. */
bool cancellation_is_near(uint64_t loads);

/* Needs signals blocked. The dispatcher calls it too, before the thread starts another. */
void cancellation_prepare(void);

#endif
