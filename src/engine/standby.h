/* Keeps a thread translated between regions that follow one another closely.
 *
 * After native code a start must ask the kernel for every signal's handler, which takes far longer
 * than all else. So once regions have come in quick succession, the thread goes from a stop to a
 * second engine, which counts nothing. That hands it back at its first system call or signal, or
 * after a few thousand blocks. Until then the thread has changed nothing, and a start asks only now
 * and then, and only if there are other threads. */
#ifndef ENGINE_STANDBY_H
#define ENGINE_STANDBY_H

#include "engine/state.h"

/* The first two are for a visit to the calling thread's own engine. */

/* The thread has come to a start, from native code or from standby. */
void standby_note_start(struct engine *own);

/* At the thread's last stop. False if it is to be handed back instead. */
bool standby_enter(struct engine *own);

/* For the dispatcher: whether the standby engine has run for long enough. */
bool standby_is_over(const struct engine *standby, bool log_was_full);

/* The calling thread's, which must not be running. */
void standby_destroy(void);

#endif
