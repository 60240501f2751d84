#include "perf/fake_kernel.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { MOST_EVENTS = 256, FIRST_DESCRIPTOR = 1000, PERIOD_BITS = 31 };

struct event {
    bool is_open, is_on, has_failed;
    struct perf_event_attr attributes;
    const struct fake_pmu *pmu; /* NULL for a software event */
    struct event *leader;
    int cpu;
    uint32_t index; /* of its register, from 1, while it runs */
    uint64_t count, enabled, running, in_register;
    struct perf_event_mmap_page page;
};

struct fake fake;
static struct event events[MOST_EVENTS];
static size_t rotation;
static int64_t since_tick;

#define EACH_EVENT(event)                                                                          \
    for (struct event * (event) = events; (event) < events + MOST_EVENTS; (event)++)               \
        if ((event)->is_open)

static uint64_t rate_of_code(const struct fake_pmu *pmu, const struct perf_event_attr *event,
                             int cpu)
{
    (void)pmu, (void)cpu;
    return (event->config & 0xff) + 1;
}

void fake_reset(void)
{
    memset(events, 0, sizeof events);
    rotation = 0;
    since_tick = 0;
    fake = (struct fake){.pmus = {{.type = PERF_TYPE_RAW, .counters = 4}},
                         .thread_is_on = fake.pmus,
                         .rate = rate_of_code};
}

static int size_of_group(const struct event *leader)
{
    int size = 0;
    EACH_EVENT(event)
    size += event->leader == leader;
    return size;
}

/* The register counts up from below zero, towards its next interrupt. */
static void load_register(struct event *event)
{
    int64_t start = 1 - (INT64_C(1) << PERIOD_BITS);
    event->in_register = (uint64_t)start & ((UINT64_C(1) << FAKE_REGISTER_BITS) - 1);
    event->page.lock += 2;
    event->page.index = fake.allows_rdpmc ? event->index : 0;
    event->page.offset = (int64_t)event->count - (event->page.index ? start : 0);
    event->page.time_enabled = event->enabled;
    event->page.time_running = event->running;
}

static bool may_run(const struct event *leader)
{
    return leader->leader == leader && leader->is_on && !leader->has_failed &&
           (leader->cpu >= 0 || !leader->pmu || leader->pmu == fake.thread_is_on);
}

/* Each socket has its own copy of a PMU. */
static bool take_counters(struct event *leader)
{
    int used = leader->pmu ? leader->pmu->held : 0;
    EACH_EVENT(event)
    used += event->index && event->pmu == leader->pmu && event->cpu == leader->cpu;
    if (leader->pmu && used + size_of_group(leader) > leader->pmu->counters)
        return false;
    EACH_EVENT(event)
    if (event->leader == leader)
        event->index = (uint32_t)++used;
    return true;
}

void fake_switch(void)
{
    struct event *flexible[MOST_EVENTS];
    EACH_EVENT(event)
    event->index = 0;
    EACH_EVENT(event)
    if (may_run(event) && event->attributes.pinned)
        event->has_failed = !take_counters(event);
    size_t count = 0;
    EACH_EVENT(event)
    if (may_run(event) && !event->attributes.pinned)
        flexible[count++] = event;
    for (size_t i = 0; i < count; i++)
        take_counters(flexible[(rotation + i) % count]);
    EACH_EVENT(event)
    load_register(event);
}

static void pass_time(int64_t ns)
{
    EACH_EVENT(event)
    {
        event->enabled += event->leader->is_on ? (uint64_t)ns : 0;
        if (!event->index)
            continue;
        uint64_t gain = fake.rate(event->pmu, &event->attributes, event->cpu) * (uint64_t)ns;
        event->running += (uint64_t)ns;
        event->count += gain;
        event->in_register =
            (event->in_register + gain) & ((UINT64_C(1) << FAKE_REGISTER_BITS) - 1);
        /* The interrupt comes some way past the wrap. */
        if (gain >> PERIOD_BITS || event->in_register >> PERIOD_BITS == 1)
            load_register(event);
    }
}

static bool any_waits(void)
{
    EACH_EVENT(event)
    if (may_run(event) && !event->index)
        return true;
    return false;
}

void fake_run(int64_t ns)
{
    while (ns) {
        int64_t step = ns < MILLISECOND - since_tick ? ns : MILLISECOND - since_tick;
        pass_time(step);
        ns -= step;
        since_tick = (since_tick + step) % MILLISECOND;
        if (since_tick == 0 && any_waits()) {
            rotation++;
            fake_switch();
        }
    }
}

static const struct fake_pmu *pmu_for(const struct perf_event_attr *attributes)
{
    bool is_generic =
        attributes->type == PERF_TYPE_HARDWARE || attributes->type == PERF_TYPE_HW_CACHE;
    uint32_t type = is_generic ? (uint32_t)(attributes->config >> 32) : attributes->type;
    for (const struct fake_pmu *pmu = fake.pmus; pmu->counters; pmu++)
        if (pmu->type == type || (is_generic && type == 0))
            return pmu;
    return NULL;
}

static int refusal(const struct event *event, const struct target *target)
{
    const struct perf_event_attr *attributes = &event->attributes;
    bool is_kernels = attributes->type == PERF_TYPE_SOFTWARE ||
                      attributes->type == PERF_TYPE_TRACEPOINT ||
                      attributes->type == PERF_TYPE_BREAKPOINT;
    if (fake.paranoid > (target->cpu >= 0 ? 0 : attributes->exclude_kernel ? 2 : 1))
        return EACCES;
    if (is_kernels)
        return 0;
    if (!event->pmu)
        return ENOENT;
    if (event->pmu->is_uncore && (target->cpu < 0 || target->task || attributes->exclude_kernel ||
                                  attributes->exclude_hv || attributes->exclude_guest))
        return EINVAL;
    if (event->leader != event && event->leader->pmu != event->pmu)
        return EINVAL;
    /* The kernel takes no account here of counters that others hold. */
    return size_of_group(event->leader) >= event->pmu->counters ? EINVAL : 0;
}

static struct event *event_of(int descriptor)
{
    struct event *event = &events[descriptor - FIRST_DESCRIPTOR];
    if (descriptor < FIRST_DESCRIPTOR || !event->is_open)
        abort();
    return event;
}

int perf_syscall_open(const struct perf_event_attr *attributes, const struct target *target,
                      int leader)
{
    struct event *event = events + MOST_EVENTS;
    while (event > events && !event[-1].is_open)
        event--;
    if (event == events + MOST_EVENTS)
        abort();
    *event = (struct event){
        .attributes = *attributes,
        .pmu = pmu_for(attributes),
        .leader = leader < 0 ? event : event_of(leader),
        .cpu = target->cpu,
        .page = {.cap_user_rdpmc = fake.allows_rdpmc, .pmc_width = FAKE_REGISTER_BITS}};
    if ((errno = refusal(event, target)))
        return -1;
    event->is_open = true;
    int descriptor = (int)(event - events) + FIRST_DESCRIPTOR;
    if (leader < 0 && !attributes->disabled)
        perf_syscall_enable(descriptor, true);
    return descriptor;
}

void perf_syscall_close(int descriptor)
{
    event_of(descriptor)->is_open = false;
    fake_switch();
}

/* A little time passes in each call, so that no two groups are on for quite the same stretch. */
bool perf_syscall_enable(int leader, bool on)
{
    event_of(leader)->is_on = on;
    fake_switch();
    pass_time(1);
    return true;
}

long perf_syscall_read(int descriptor, void *buffer, size_t size)
{
    const struct event *leader = event_of(descriptor);
    uint64_t words[MOST_EVENTS + 3], format = leader->attributes.read_format;
    size_t count = 0;
    fake.reads++;
    if (leader->has_failed)
        return 0;
    words[count++] = format & PERF_FORMAT_GROUP ? (uint64_t)size_of_group(leader) : leader->count;
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        words[count++] = leader->enabled;
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        words[count++] = leader->running;
    EACH_EVENT(event)
    if (format & PERF_FORMAT_GROUP && event->leader == leader)
        words[count++] = event->count;
    if (size < count * sizeof *words) {
        errno = ENOSPC;
        return -1;
    }
    memcpy(buffer, words, count * sizeof *words);
    return (long)(count * sizeof *words);
}

bool perf_syscall_signal_overflows(int descriptor, int signal)
{
    return event_of(descriptor) && signal;
}

event_page *perf_syscall_map(int descriptor)
{
    return &event_of(descriptor)->page;
}

void perf_syscall_unmap(event_page *page)
{
    (void)page;
}

static const struct event *open_event(size_t index)
{
    EACH_EVENT(event)
    if (index-- == 0)
        return event;
    return NULL;
}

const struct perf_event_attr *fake_event(size_t index)
{
    return open_event(index) ? &open_event(index)->attributes : NULL;
}

int fake_event_cpu(size_t index)
{
    return open_event(index)->cpu;
}

size_t fake_event_count(void)
{
    size_t count = 0;
    while (open_event(count))
        count++;
    return count;
}

#ifdef __x86_64__
static void on_fault(int signal, siginfo_t *info, void *context)
{
    enum { RDPMC = 0x330f, RDPMC_SIZE = 2 };
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uint16_t instruction;
    (void)signal, (void)info;
    memcpy(&instruction, (void *)registers[REG_RIP], sizeof instruction);
    if (instruction != RDPMC)
        abort();
    void (*during)(void) = fake.during_rdpmc;
    fake.during_rdpmc = NULL;
    if (during)
        during();
    uint64_t value = 0;
    EACH_EVENT(event)
    if (event->pmu && event->index == (uint32_t)registers[REG_RCX] + 1)
        value = event->in_register;
    registers[REG_RAX] = (uint32_t)value;
    registers[REG_RDX] = (greg_t)(value >> 32);
    registers[REG_RIP] += RDPMC_SIZE;
    fake.rdpmcs++;
}

bool fake_catch_rdpmc(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    __asm__ volatile("rdpmc" : : "c"(0) : "eax", "edx", "memory");
    fake.allows_rdpmc = fake.rdpmcs > 0;
    fake.rdpmcs = 0;
    return fake.allows_rdpmc;
}
#else
bool fake_catch_rdpmc(void)
{
    return false;
}
#endif
