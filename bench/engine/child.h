/* A fresh copy of this program, which takes requests on its input and answers on its output. */
#ifndef BENCH_CHILD_H
#define BENCH_CHILD_H

#include <stddef.h>
#include <sys/types.h>

struct child {
    pid_t process;
    int channel;
};

/* The path of this program. */
char *child_program(void);

struct child child_start(char *const *command);
void child_request(struct child child);
void child_receive(struct child child, void *answer, size_t size);
/* Ends the child's input, and fails unless it then exits with success. */
void child_finish(struct child child);

/* The child's side. */
void child_answer(const void *answer, size_t size);

#endif
