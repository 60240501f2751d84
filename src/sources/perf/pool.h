/* Memory for what events point at, which lasts until the library shuts down. Any thread may ask.
 * A failure gives NULL, with the error recorded. */
#ifndef SOURCES_PERF_POOL_H
#define SOURCES_PERF_POOL_H

#include <stddef.h>

void *pool_copy(const void *bytes, size_t size);
char *pool_print(const char *format, ...) __attribute__((format(printf, 1, 2)));

void pool_forget(void);

#endif
