/* Passes on to the measured command the signals that are sent to this process, each exactly once.
 */
#ifndef LAUNCH_SIGNALS_H
#define LAUNCH_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>
#include <time.h>

/* Makes a write fail where it would raise that signal, SIGPIPE or SIGXFSZ. The measured command
 * still gets it. */
void signals_survive(int number);

/* Blocks them to the end, so that a second Ctrl-C does not cost the results. It does nothing the
 * second time. `command` is the tail of this program's arguments. */
void signals_begin(char **command);
void signals_end(void);

/* In the command's process, just before exec. */
void signals_restore(void);

/* Those for which the next function waits. */
sigset_t signals_awaited(void);

/* Waits for one signal, and passes it on unless it tells of a child. `limit` may be NULL. */
void signals_wait(pid_t command, const struct timespec *limit);

/* Whether this process has been sent a signal that asks it to stop. */
bool signals_asked_to_stop(void);

/* Gives the other ranks on this machine time to store their results. Once one has ended badly, Open
 * MPI kills the rest without its usual pause. */
void signals_linger(void);

#endif
