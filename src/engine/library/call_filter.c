#include "engine/library/call_filter.h"

#include <sys/syscall.h>

#include "util/text.h"

static const struct watched_call watched[] = {
    {SYS_kill, FOR_SIGNAL, 1},
    {SYS_tkill, FOR_SIGNAL, 1},
    {SYS_tgkill, FOR_SIGNAL, 2},
    {SYS_rt_sigqueueinfo, FOR_SIGNAL, 1},
    {SYS_rt_tgsigqueueinfo, FOR_SIGNAL, 2},
    {SYS_lseek, FOR_SEEK, 1},
    {SYS_write, FOR_WRITE, 0},
    {SYS_writev, FOR_WRITE, 0},
    {SYS_pwrite64, FOR_WRITE_AT, 3},
    {SYS_pwritev, FOR_WRITE_AT, 3},
    {SYS_pwritev2, FOR_WRITE_AT, 3},
    {SYS_setuid, FOR_USER, 0},
    {SYS_setreuid, FOR_USER, 1},
    {SYS_setresuid, FOR_USER, 1},
    {SYS_unshare, FOR_NAMESPACE, 0},
    {SYS_setns, FOR_NAMESPACE, 0},
    {SYS_madvise, FOR_PAGES, 1},
    {SYS_brk, FOR_PAGES, 0},
    {SYS_futex, FOR_WAIT, 0},
    {SYS_sched_yield, FOR_WAIT, 0},
    {SYS_nanosleep, FOR_WAIT, 0},
    {SYS_clock_nanosleep, FOR_WAIT, 0},
    {SYS_read, FOR_WAIT, 0},
    {SYS_ppoll, FOR_WAIT, 0},
    {SYS_pselect6, FOR_WAIT, 0},
    {SYS_epoll_pwait, FOR_WAIT, 0},
#ifdef SYS_poll
    {SYS_poll, FOR_WAIT, 0},
    {SYS_select, FOR_WAIT, 0},
    {SYS_epoll_wait, FOR_WAIT, 0},
#endif
};

const struct watched_call *call_filter_find(long number)
{
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        if (watched[i].number == number)
            return &watched[i];
    return NULL;
}

static bool must_see(const struct call_filter *filter, enum call_kind kind)
{
    bool is_ending = kind == CALL_EXEC || kind == CALL_EXIT_THREAD || kind == CALL_EXIT_PROCESS;
    return is_ending ? filter->stops_at_endings : kind != CALL_OTHER;
}

static bool is_watching(const struct call_filter *filter, const struct watched_call *call)
{
    return call->purpose == FOR_WRITE ? filter->stops_at_writes
                                      : call->purpose != FOR_WAIT || filter->stops_at_waits;
}

void call_filter_set(struct call_filter *filter, bool all)
{
    filter->stops_at_all = all;
    for (size_t number = 0; number < CALL_NUMBERS; number++)
        filter->stops[number] =
            all || filter->stops_always || must_see(filter, arch_call_kinds[number]);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        filter->stops[watched[i].number] |= is_watching(filter, &watched[i]);
}

void call_filter_see_endings(struct call_filter *filter)
{
    if (filter->stops_at_endings)
        return;
    filter->stops_at_endings = true;
    call_filter_set(filter, filter->stops_at_all);
}

void call_filter_run_hook(struct call_filter *filter)
{
    if (!filter->stops_at_all)
        return;
    if (filter->hook)
        filter->hook();
    filter->hook = NULL;
    call_filter_set(filter, false);
}
