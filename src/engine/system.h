/* The engine's own system calls. They interrupt the application at any instruction, so they go past
 * libc: no errno, no cancellation, no interposed function. A failure is a negative errno. */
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

#include "util/clock.h"

#define ALL_SIGNALS UINT64_MAX

static inline long system_call6(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                                uint64_t e, uint64_t f)
{
    register uint64_t r10 __asm__("r10") = d;
    register uint64_t r8 __asm__("r8") = e;
    register uint64_t r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline long system_call(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
    return system_call6(number, a, b, c, d, 0, 0);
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

static inline int64_t system_thread_ns(void)
{
    struct timespec now = {0};
    system_call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, (uintptr_t)&now, 0, 0);
    return (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* Zeroed memory that costs nothing until it is touched, at `hint` if that is free. NULL on failure.
 */
static inline void *system_map(uintptr_t hint, size_t size, int protection)
{
    long address = system_call6(SYS_mmap, hint, size, (unsigned)protection,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, (uint64_t)-1, 0);
    return address < 0 ? NULL : (void *)address;
}

static inline void system_unmap(void *address, size_t size)
{
    system_call(SYS_munmap, (uintptr_t)address, size, 0, 0);
}

/* To be held only where no signal handler can run. */
static inline void system_lock(atomic_flag *lock)
{
    static const struct timespec pause = {0, 1000};
    while (atomic_flag_test_and_set_explicit(lock, memory_order_acquire))
        system_call(SYS_nanosleep, (uintptr_t)&pause, 0, 0, 0);
}

static inline void system_unlock(atomic_flag *lock)
{
    atomic_flag_clear_explicit(lock, memory_order_release);
}

#endif
