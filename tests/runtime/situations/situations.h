/* `situation NAME [ARGUMENT...]` does one unusual thing, and prints what it sees. Its work is in
 * units of a thousand floating-point operations, and it does no others. */
#ifndef RUNTIME_SITUATIONS_H
#define RUNTIME_SITUATIONS_H

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct situation {
    const char *name;
    void (*run)(char **arguments);
};

#define SITUATION(name)                                                                            \
    static void name(char **arguments __attribute__((unused)));                                    \
    static const struct situation name##_entry                                                     \
        __attribute__((used, section("situations"))) = {#name, name};                              \
    static void name(char **arguments __attribute__((unused)))

/* Ends the process unless the condition holds. */
#define NEED(condition) need(condition, #condition)
void need(bool condition, const char *text);

void work(int units);

/* Prints how it ended. */
void await(pid_t child);

/* Runs this program's `working` in its own place. */
_Noreturn void exec_working(void);

/* The path that it was started by, and all its arguments. */
extern char **own_arguments;

#endif
