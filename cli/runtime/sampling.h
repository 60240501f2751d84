/* Hands the samples that replay has found to `papillon record`, with the thread's registers and
 * stack. Where time is sampled, each run of the dispatcher serves as a tick. */
#ifndef RUNTIME_SAMPLING_H
#define RUNTIME_SAMPLING_H

#include "runtime/process.h"

/* Before its session starts. */
void sampling_add_to_session(struct thread *thread);

/* On the thread itself, also in the child of a fork. */
void sampling_begin_thread(struct engine *engine);

/* The reader has gone. */
void sampling_forget(void);

/* The process has mapped a file's code. */
void sampling_note_mapping(void);

/* In the dispatcher, before anything changes the thread's registers. */
void sampling_hand_over(struct engine *engine);

/* After that, if the thread is about to make a system call. */
void sampling_note_call(struct engine *engine);

#endif
