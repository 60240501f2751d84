/* What /proc/PID/stat tells of a process. Process ids are those of the namespace that /proc is of.
 */
#ifndef UTIL_PROCESS_STAT_H
#define UTIL_PROCESS_STAT_H

#include <stdbool.h>
#include <sys/types.h>

enum { PROCESS_STAT_SELF = -1 };

struct process_stat {
    char name[16];
    char state;
    bool is_exiting, is_forked; /* the second: and has not called exec since */
    pid_t pid, parent;
    unsigned long long start_ticks; /* since the machine started */
    unsigned long long stack_start; /* 0 if it has no memory, or the caller may not know */
};

bool process_stat_read(pid_t pid, struct process_stat *stat);

#endif
