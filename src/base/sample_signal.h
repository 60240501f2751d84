/* The one signal that the library uses, and only while something is being sampled. */
#ifndef BASE_SAMPLE_SIGNAL_H
#define BASE_SAMPLE_SIGNAL_H

#include <signal.h>
#include <stdbool.h>

/* The si_code with which the library raises it. */
enum { SAMPLE_SIGNAL_RAISED = -70 };

typedef void sample_signal_handler(int signal, siginfo_t *info, void *context);

/* Whether the library's handler is still on the signal that it claimed. */
bool sample_signal_is_installed(void);

/* These two need LOCK_SAMPLE_SIGNAL. The first installs `handler` on a signal that the application
 * does not use. */
int sample_signal_claim(sample_signal_handler *handler);
void sample_signal_release(void);

/* 0 if none is claimed. Usable in a signal handler, as is the next. */
int sample_signal_number(void);

/* Blocks or unblocks it on the calling thread, and says whether it was blocked. */
bool sample_signal_block(bool block);

/* Between these two, which nest and need no system call, the calling thread's samples wait. */
void sample_signal_hold(void);
void sample_signal_let_go(void);

/* For the handler. True if it is to do nothing now: the signal will then be raised again. */
bool sample_signal_must_wait(void);

#endif
