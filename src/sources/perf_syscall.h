/* Every perf_event system call that the library makes, and nothing else, so that a test can link
 * another kernel in its place. Failures set errno. */
#ifndef SOURCES_PERF_SYSCALL_H
#define SOURCES_PERF_SYSCALL_H

#include <linux/perf_event.h>

#include "sources/source.h"

typedef const volatile struct perf_event_mmap_page event_page;

/* Opens an event on the target's task or processor, close-on-exec. `leader` is -1 for a new group.
 */
int perf_syscall_open(const struct perf_event_attr *attributes, const struct target *target,
                      int leader);
void perf_syscall_close(int descriptor);

/* Of a whole group. */
bool perf_syscall_enable(int leader, bool on);

/* The number of bytes read, or -1. */
long perf_syscall_read(int descriptor, void *buffer, size_t size);

/* Has each overflow of the event send `signal` to the calling thread. */
bool perf_syscall_signal_overflows(int descriptor, int signal);

/* The page on which the kernel describes the event, or NULL. A forked child does not get it. */
event_page *perf_syscall_map(int descriptor);
void perf_syscall_unmap(event_page *page);

#endif
