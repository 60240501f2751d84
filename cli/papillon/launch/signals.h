/* Passes on to the measured command the signals that are sent to this process, each exactly once.
 */
#ifndef LAUNCH_SIGNALS_H
#define LAUNCH_SIGNALS_H

#include <stdbool.h>
#include <sys/types.h>
#include <time.h>

/* Blocks them to the end, so that a second Ctrl-C does not cost the results. It does nothing the
 * second time. `command` is the tail of this program's arguments. */
void signals_begin(char **command);
void signals_end(void);

/* In the command's process, just before exec. */
void signals_restore(void);

/* Waits for one signal, and passes it on unless it tells of a child. `limit` may be NULL. */
void signals_wait(pid_t command, const struct timespec *limit);

/* Whether this process has been sent a signal that asks it to stop. */
bool signals_asked_to_stop(void);

#endif
