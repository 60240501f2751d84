/* One warm, timed run of a workload, here or under Cachegrind. */
#ifndef BENCH_RUNS_H
#define BENCH_RUNS_H

#include "child.h"
#include "workloads/workloads.h"

struct run {
    double ns;
    uint64_t checksum;
};

/* The time includes starting and stopping the set. */
struct run run_warm(const struct workload *workload, int set);

/* One child serves every round, so that Valgrind starts, and the input is made, only once. */
struct child run_start_cachegrind(const struct workload *workload);
struct run run_in_child(struct child child);
/* The child's side: a native run for each request. */
void run_serve(const struct workload *workload);

#endif
