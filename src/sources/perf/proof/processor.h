/* What each processor supplies to the workload that proves an event. No function here leaves a
 * trace in the floating-point status, or raises a signal. */
#ifndef SOURCES_PERF_PROOF_PROCESSOR_H
#define SOURCES_PERF_PROOF_PROCESSOR_H

#include <stdbool.h>

/* Each kind of scalar and 128-bit arithmetic in both precisions, and each kind of barrier. */
void processor_do_arithmetic(void);

/* The further kinds of arithmetic that this processor has. */
void processor_do_extended_arithmetic(void);

/* Whether the event of that name in data/processors/ counts only instructions that this processor
 * lacks, so that zero is its true count. */
bool processor_lacks_instructions_of(const char *event);

/* Takes the line, of data or of code, out of every cache, and waits until it is out. */
void processor_evict(const volatile void *address);

#endif
