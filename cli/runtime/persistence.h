/* Shares the translations of the dynamic linker and the C library among the processes of a run.
 * They are most of what a short program runs.
 *
 * The first child to exit writes its own to a file that the command holds, and seals it. The shared
 * counts would not do, since a process that has become another user can write to those. */
#ifndef RUNTIME_PERSISTENCE_H
#define RUNTIME_PERSISTENCE_H

#include <sys/stat.h>

#include "engine/runtime/instance.h"

/* Before a program that has a dynamic linker is loaded. */
void persistence_begin(void);

/* Once it is loaded. */
void persistence_receive(void);

/* Part of a file has been mapped as fixed code. The second is for any change to a mapping. */
void persistence_note_code(uintptr_t start, size_t size, const struct stat *file, uint64_t offset);
void persistence_note_change(uintptr_t start, uintptr_t end);

/* In the dispatcher, before `next_pc` is translated. */
void persistence_prepare(struct engine *engine);

/* The process is about to exit. */
void persistence_publish(const struct engine *engine);

#endif
