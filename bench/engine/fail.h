/* A figure from a run that went wrong is worthless, so every error ends the benchmark. */
#ifndef BENCH_FAIL_H
#define BENCH_FAIL_H

#include <stddef.h>

void fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

void fail_if_papi_did(int result, const char *call);
#define CHECK(call) fail_if_papi_did(call, #call)

/* Zeroed memory, never null. */
void *allocate(size_t count, size_t size);

#endif
