/* The threads and processes of a measured command. Whoever watches it tells of each fork, exec,
 * new name and exit here, in the order in which they happened. */
#ifndef SAMPLING_TASKS_H
#define SAMPLING_TASKS_H

#include "papillon/support/containers.h"
#include "papillon/unwind/address_space.h"

enum { TASK_NAME_SIZE = 16 };

/* Why some of a process's work cannot be seen. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_PRIVILEGED,
    OBSTACLE_32_BIT,
    OBSTACLE_TRACED,      /* it has a tracer already */
    OBSTACLE_TRACER_RUNS, /* and might want to attach to it */
    OBSTACLE_UNTRACEABLE,
    OBSTACLES
};

struct process {
    size_t id; /* that of its first thread */
    int pid;
    size_t living;   /* of its threads */
    bool is_foreign; /* its numbers may be of another PID namespace, and so no key to /proc */
    enum obstacle obstacle;
    struct address_space space;
};

struct task {
    size_t id;   /* counts from 0; unlike a tid, it is never used again */
    size_t root; /* the id of its ancestor among the threads that were there at the start */
    int tid;
    char name[TASK_NAME_SIZE];
    struct process *process;
    bool has_ended;
    size_t place; /* among the living */
};

struct task_by_tid {
    int tid;
    struct task *task;
};

/* Starts zeroed. Pointers to tasks and processes last until tasks_free. */
struct tasks {
    struct task **all, **living;
    size_t count, living_count;
    MAP_OF(struct task_by_tid) latest;
};

/* Is a pointer to the task's item in an array that has one for each task. */
#define TASK_ITEM(items, count, task)                                                              \
    ((items) = tasks_extend(items, &(count), sizeof *(items), (task)->id), &(items)[(task)->id])
void *tasks_extend(void *items, size_t *count, size_t item_size, size_t id)
    __attribute__((returns_nonnull));

/* The latest with that tid, which may have ended; or NULL. */
struct task *tasks_find(struct tasks *tasks, int tid);

/* A thread of the parent's process, or the first of a copy of it. With no parent, it is a root. */
struct task *tasks_fork(struct tasks *tasks, const struct task *parent, int pid, int tid);

/* The thread that ran the program has taken over the process's id as its own. */
struct task *tasks_exec(struct tasks *tasks, int pid);

void tasks_name(struct task *task, const char *name);
void tasks_exit(struct tasks *tasks, struct task *task);

/* Leaves them empty. */
void tasks_free(struct tasks *tasks);

#endif
