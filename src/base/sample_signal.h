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

/* Before it is claimed: the handler is to run on the thread's alternate stack, if there is one. */
void sample_signal_use_alternate_stack(void);

/* Takes the place of the program's sigaction, if that is for the claimed signal; else false. The
 * library's handler stays, and gives the program's what was meant for it. */
bool sample_signal_share(int signal, const struct sigaction *action, struct sigaction *old);

/* Whether a person, a program or a socket sent it, and not a counter or a timer of the library's.
 */
static inline bool sample_signal_is_programs(const siginfo_t *info)
{
    int code = info->si_code;
    return code == SI_USER || code == SI_TKILL || code == SI_QUEUE || code == SI_KERNEL;
}

/* For the handler. True if the signal was the program's, and has been dealt with. */
bool sample_signal_pass_on(int signal, siginfo_t *info, void *context);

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
