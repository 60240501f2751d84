/* Child processes, sandboxes, and work of a known size. */
#ifndef SUPPORT_PROCESS_H
#define SUPPORT_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* A fork whose child dies, and does not go on to other tests, if an assertion fails. */
pid_t fork_test(void);
void assert_child_succeeds(pid_t child);

/* Runs `test` in a child, so that it may change the process for good. */
void in_child(void (*test)(void));

/* As in_child, and collects what the child writes to stderr. */
void stderr_of(void (*test)(void), char *text, size_t size);

/* Zeroed memory that children share with their parent. */
void *shared_memory(size_t size);

struct sock_filter;
void filter_system_calls(struct sock_filter *filter, unsigned short length);

/* Makes perf_event_open fail with EPERM from now on, as a container does. */
void refuse_perf_events(void);
bool perf_events_work(void);

/* A file in /proc/sys/kernel, or `otherwise` if there is none. */
int kernel_setting(const char *name, int otherwise);

/* Does nothing unless the process is root's. */
void become_ordinary_user(void);

int open_descriptors(void);

/* One page fault for each page. */
void touch_fresh_pages(long pages);

long long thread_ns(void);
/* Uses this much processor time, nearly all of it in this function. */
void spin(long milliseconds);

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED 1
#else
#define IS_SANITIZED 0
#endif

#endif
