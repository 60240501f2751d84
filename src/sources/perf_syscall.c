#include "sources/perf_syscall.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/own_io.h"

int perf_syscall_open(const struct perf_event_attr *attributes, const struct target *target,
                      int leader)
{
    struct perf_event_attr sized = *attributes;
    sized.size = sizeof sized;
    return (int)syscall(SYS_perf_event_open, &sized,
                        target->cpu >= 0 && !target->task ? -1 : target->task, target->cpu, leader,
                        PERF_FLAG_FD_CLOEXEC);
}

void perf_syscall_close(int descriptor)
{
    file_close(descriptor);
}

long perf_syscall_read(int descriptor, void *buffer, size_t size)
{
    return own_io_read(descriptor, buffer, size, OWN_IO_NO_OFFSET);
}

bool perf_syscall_enable(int leader, bool on)
{
    return ioctl(leader, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) == 0;
}

bool perf_syscall_signal_overflows(int descriptor, int signal)
{
    struct f_owner_ex owner = {F_OWNER_TID, gettid()};
    return fcntl(descriptor, F_SETOWN_EX, &owner) == 0 &&
           fcntl(descriptor, F_SETSIG, signal) == 0 && fcntl(descriptor, F_SETFL, O_ASYNC) == 0;
}

event_page *perf_syscall_map(int descriptor)
{
    void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, descriptor, 0);
    return page == MAP_FAILED ? NULL : page;
}

void perf_syscall_unmap(event_page *page)
{
    munmap((void *)(uintptr_t)page, (size_t)getpagesize());
}
