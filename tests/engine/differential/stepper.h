/* The independent count: the processor steps through a program, under ptrace. */
#ifndef DIFFERENTIAL_STEPPER_H
#define DIFFERENTIAL_STEPPER_H

#include <sys/user.h>

#include "engine/differential/program.h"

enum count { INSTRUCTIONS, LOADING, STORING, TAKEN, NOT_TAKEN, UNCONDITIONAL, COUNTS };
#define COUNT_EVENTS "PAPI_TOT_INS PAPI_LD_INS PAPI_SR_INS PAPI_BR_TKN PAPI_BR_NTK PAPI_BR_UCN"

/* Skips the test if it is refused. */
void stepper_need_ptrace(void);

/* Is told of each step that did not fault, with the registers from before it. */
typedef void step_observer(const struct user_regs_struct *registers);

/* Runs the program in a child, from the sandbox as it is. `end` must be shared memory, and
 * `observer` may be NULL. */
void stepper_run(const struct program *program, struct snapshot *end, long long counts[COUNTS],
                 step_observer *observer);

#endif
