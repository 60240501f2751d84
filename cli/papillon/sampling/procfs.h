/* What /proc tells of another process's threads. */
#ifndef SAMPLING_PROCFS_H
#define SAMPLING_PROCFS_H

#include "papillon/sampling/tasks.h"

enum usage_kind {
    USAGE_TIME, /* these three in nanoseconds */
    USAGE_USER_TIME,
    USAGE_SYSTEM_TIME,
    USAGE_FAULTS,
    USAGE_MINOR_FAULTS,
    USAGE_MAJOR_FAULTS,
    USAGE_SWITCHES,
    USAGE_KINDS
};

struct thread_state {
    char name[TASK_NAME_SIZE];
    bool is_runnable, is_exiting, is_zombie;
    int parent, group;
    int exit_signal;                      /* -1 for a thread that is not the first */
    long long thread_count, mapped_bytes; /* of its process */
    long long waited_ns;                  /* for a processor, in the waits that are over */
    long long usage[USAGE_KINDS];
};

/* Whether /proc is there, and numbers processes as this one does. If not, it is never read. */
bool procfs_is_usable(void);

/* The id that the latest thread or process was given; 0 if that is unknown. */
int procfs_latest_id(void);

/* Reads the start of a file of the thread's. False, with errno set, if it cannot. */
bool procfs_read(int pid, int tid, const char *file, char *text, size_t size);

/* The number after a name such as "Tgid" in a file of such lines; or -1. */
long long procfs_field(int pid, int tid, const char *file, const char *name, int base);

/* The processor time alone, which is quicker to read. -1 if the thread is gone. The kernel brings
 * it up to date at each tick and each switch. `waited_ns` is as in the state, and may be NULL. */
long long procfs_time_ns(int pid, int tid, long long *waited_ns);

/* False if the thread is gone. It sets all but USAGE_SWITCHES. */
bool procfs_state(int pid, int tid, struct thread_state *state);
long long procfs_switches(int pid, int tid);

/* 0 once it has ended. */
long long procfs_resident_bytes(int pid, int tid);

/* Those that the calling thread has kept open, to read them again. */
void procfs_close_files(void);

/* Whether it is there, and has not begun to exit. */
bool procfs_is_alive(int pid, int tid);

/* The caller frees `items`. */
struct id_list {
    int *items;
    size_t count;
};

/* The first thread comes first. */
struct id_list procfs_threads(int pid);
struct id_list procfs_children(int pid, int tid);

#endif
