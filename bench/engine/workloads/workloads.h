/* Ordinary programs in small, each a few tens of milliseconds long and the same on every run. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include <stdint.h>

struct workload {
    const char *name, *description;
    /* Makes the input, which lasts as long as the process. It may be null. */
    void (*prepare)(void);
    /* Returns a checksum of the result. */
    uint64_t (*run)(void);
};

extern const struct workload workloads[];
extern const int workload_count;

const struct workload *workload_named(const char *name);
/* Does nothing the second time. */
void workload_prepare(const struct workload *workload);
/* Fails unless the checksum is the native one. */
void workload_verify(const struct workload *workload, const char *mode, uint64_t checksum,
                     uint64_t native);

void dense_prepare(void);
uint64_t dense_run(void);
uint64_t stencil_run(void);
void sparse_prepare(void);
uint64_t sparse_run(void);
uint64_t libm_run(void);
void lookups_prepare(void);
uint64_t lookups_run(void);
uint64_t hash_run(void);
uint64_t recursion_run(void);
uint64_t qsort_run(void);
void deflate_prepare(void);
/* Several threads may run this one at once. */
uint64_t deflate_run(void);
uint64_t sqlite_run(void);
uint64_t objects_run(void);
uint64_t lua_run(void);

#endif
