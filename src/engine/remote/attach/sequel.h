/* A stop ends a few system calls in a way that no restart makes up for: a timeout would start
 * afresh, or only part of the bytes have been moved. Such a call gets a sequel: another call that
 * does the rest, from a few instructions that then give the thread its own registers and the whole
 * result. They lie in the padding at the end of the vDSO, so they need no mapping. */
#ifndef ENGINE_REMOTE_ATTACH_SEQUEL_H
#define ENGINE_REMOTE_ATTACH_SEQUEL_H

#include "engine/remote/attach/hold.h"

/* Where their code is, or would be written; 0 if there is no room. */
uintptr_t sequel_find_place(const struct hold *hold);

/* For a thread that has the application's registers. Does nothing a second time. */
void sequel_arrange(const struct hold *hold, uintptr_t place, struct held *thread);

#endif
