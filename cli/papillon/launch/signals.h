/* Nothing in a signal tells whether it was sent to this process or to its whole group, as mpirun
 * and shells send them. So a second process waits in the group, and is asked whether it got one
 * too. */
#ifndef LAUNCH_SIGNALS_H
#define LAUNCH_SIGNALS_H

#include <stdbool.h>

/* Does nothing if there is one. `command` is the tail of this program's arguments. */
void witness_start(char **command);

bool witness_has_seen(int signal);
void witness_end(void);

#endif
