/* A temporary directory for each test, and a way to run out of descriptors. */
#ifndef SUPPORT_SCRATCH_H
#define SUPPORT_SCRATCH_H

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/check.h"
#include "support/process.h"

/* Asserts that it succeeds. */
void run_program(char *const *arguments);

/* Enters a new directory, whose absolute path becomes the test's state. */
int scratch_enter(void **state);
/* As scratch_enter, and has the library look there for /sys and /proc. */
int scratch_enter_machine(void **state);
int scratch_leave(void **state);
#define MACHINE_TEST(name)                                                                         \
    cmocka_unit_test_setup_teardown(name, scratch_enter_machine, scratch_leave)

/* Writes one line to a file, making its directories. */
void scratch_put(const char *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Returns the limit that was in force. */
rlim_t limit_descriptors(rlim_t count);

#endif
