/* Adds up the call stacks of ranks' recordings, one rank at a time and still by address. */
#ifndef ANALYSIS_STACK_TOTALS_H
#define ANALYSIS_STACK_TOTALS_H

#include "papillon/results/recording.h"

/* Beside the ends of stacks, as an address in no module: what was counted and no sample stands for.
 */
enum { NOT_SAMPLED = STACK_ENDS };

struct merged_module {
    struct recorded_module key;
};

struct code_address {
    struct {
        size_t module; /* numbered from 1; 0 is none */
        uint64_t address;
    } key;
};

struct merged_frame {
    struct {
        size_t caller;  /* its number plus one; 0 is none */
        size_t address; /* the number of a code_address */
    } key;
    long long value; /* of the stacks that end in it */
};

/* Starts zeroed. */
struct stack_totals {
    MAP_OF(struct merged_module) modules;
    MAP_OF(struct code_address) addresses;
    MAP_OF(struct merged_frame) frames; /* callers come first */
};

/* What a thread adds to the total. */
long long stack_totals_thread_value(const struct recording *recording,
                                    const struct recorded_thread *thread);

/* A thread's samples may stand for up to a period more, or less, than it counted. Returns the sum
 * of the threads' values, to which the stacks are made to add up. */
long long stack_totals_add(struct stack_totals *totals, const struct recording *recording);

void stack_totals_free(struct stack_totals *totals);

#endif
