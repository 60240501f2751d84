/* What the engine needs of the process that it is in: system calls, and where its own code lies.
 *
 * The calls interrupt the application at any instruction, so they go past libc: no errno, no
 * cancellation, no interposed function. A failure is a negative errno. */
#ifndef ENGINE_SYSTEM_H
#define ENGINE_SYSTEM_H

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "engine/host.h"
#include "engine/own_calls.h"
#include "util/clock.h"

#define ALL_SIGNALS UINT64_MAX

/* Every processor's pages are a multiple of this. */
enum { SMALLEST_PAGE = 4096 };

/* From api/one_text.ld: the library's code lies between these two. A test of one layer has neither.
 */
extern const char library_text_start[] __attribute__((weak)),
    library_text_end[] __attribute__((weak));

static inline bool address_between(uintptr_t address, const char *start, const char *end)
{
    return address >= (uintptr_t)start && address < (uintptr_t)end;
}

static inline bool address_in_library(uintptr_t address)
{
    return address_between(address, library_text_start, library_text_end);
}

static inline long system_call(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
    return arch_system_call(number, a, b, c, d, 0, OWN_CALL_MARK);
}

static inline long system_call5(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                                uint64_t e)
{
    return arch_system_call(number, a, b, c, d, e, OWN_CALL_MARK);
}

/* Makes a call of the application's. */
static inline long system_forward(const struct system_call *call)
{
    const uint64_t *a = call->arguments;
    return arch_system_call(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* As pread. The host leaves it out of the program's I/O. */
static inline long system_read_at(int file, void *bytes, size_t size, uint64_t offset)
{
    long result = system_call(SYS_pread64, (unsigned)file, (uintptr_t)bytes, size, offset);
    if (host_note_read)
        host_note_read(result);
    return result;
}

/* Returns the mask that was in force. */
static inline uint64_t system_set_signal_mask(uint64_t mask)
{
    uint64_t old = 0;
    system_call(SYS_rt_sigprocmask, SIG_SETMASK, (uintptr_t)&mask, (uintptr_t)&old, sizeof mask);
    return old;
}

/* Whether a pointer leads to at least 32 readable bytes. The kernel reads an action before it
 * refuses to change SIGKILL's. */
static inline bool system_can_read(const void *address)
{
    return address && system_call(SYS_rt_sigaction, SIGKILL, (uintptr_t)address, 0,
                                  sizeof(uint64_t)) != -EFAULT;
}

static inline int system_thread_id(void)
{
    return (int)system_call(SYS_gettid, 0, 0, 0, 0);
}

static inline int system_process_id(void)
{
    return (int)system_call(SYS_getpid, 0, 0, 0, 0);
}

/* To a thread of this process. */
static inline long system_queue_signal(int thread_id, int signal, const siginfo_t *info)
{
    return system_call(SYS_rt_tgsigqueueinfo, (unsigned)system_process_id(), (unsigned)thread_id,
                       (unsigned)signal, (uintptr_t)info);
}

static inline int64_t system_thread_ns(void)
{
    struct timespec now = {0};
    system_call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, (uintptr_t)&now, 0, 0);
    return (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* The memory of host_map, with no account kept of it. */
static inline void *system_map(uintptr_t hint, size_t size, int protection)
{
    long address = arch_system_call(SYS_mmap, hint, size, (unsigned)protection,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                                    OWN_CALL_MARK | UINT32_MAX, 0);
    return address < 0 ? NULL : (void *)address;
}

static inline void system_unmap(void *address, size_t size)
{
    system_call(SYS_munmap, (uintptr_t)address, size, 0, 0);
}

/* A nanosleep would make the kernel forget how to restart the application's own interrupted sleep.
 */
static inline void system_pause(long ns)
{
    struct timespec pause = {0, ns};
    system_call(SYS_ppoll, 0, 0, (uintptr_t)&pause, 0);
}

static inline bool system_try_lock(atomic_flag *lock)
{
    return !atomic_flag_test_and_set_explicit(lock, memory_order_acquire);
}

void system_wait_for_lock(atomic_flag *lock);

/* The child of a vfork shares its parent's locks, and either may die while it holds some. The other
 * takes those over after a long wait. The parent calls the first two around the vfork, and the
 * third if the child was killed in the engine's code. */
void system_begin_loan(void);
void system_end_loan(void);
void system_note_death(void);

/* To be held only where no signal handler can run. */
static inline void system_lock(atomic_flag *lock)
{
    if (!system_try_lock(lock))
        system_wait_for_lock(lock);
}

static inline void system_unlock(atomic_flag *lock)
{
    atomic_flag_clear_explicit(lock, memory_order_release);
}

#endif
