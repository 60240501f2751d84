#include "runtime/own_memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>

#include "engine/reading.h"
#include "engine/system.h"
#include "runtime/image.h"
#include "runtime/machine.h"
#include "runtime/ranges.h"
#include "util/maps.h"

/* The kernel's hard limit is greater than the program's by this, where it can be. Since that is a
 * constant, the kernel still judges rightly who may raise it. */
#define ALLOWANCE ((uint64_t)1 << 44)

static const unsigned resources[MEMORY_LIMITS] = {
    [LIMIT_ON_SPACE] = RLIMIT_AS, [LIMIT_ON_DATA] = RLIMIT_DATA};

static struct {
    struct ranges ranges; /* whose lock is for all of this */
    uint64_t size;
    uintptr_t next; /* from the start of the region */
    bool locks_future;
    struct borrowed_limits *borrowed;
} own;

/* ---- Limits ---- */

static uint64_t plus(uint64_t limit, uint64_t more)
{
    return limit > RLIM_INFINITY - 1 - more ? limit : limit + more;
}

static uint64_t least(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

static struct rlimit for_kernel(struct memory_limit limit, enum room room)
{
    uint64_t hard = least(plus(limit.hard, ALLOWANCE), limit.ceiling);
    uint64_t soft = room == ROOM_MOST     ? hard
                    : room == ROOM_NEEDED ? plus(limit.soft, own.size)
                                          : limit.soft;
    return (struct rlimit){least(soft, hard), room == ROOM_NONE ? limit.hard : hard};
}

static long set_limit(int which, struct memory_limit *limit, enum room room)
{
    struct rlimit real = for_kernel(*limit, room);
    long result = system_call(SYS_prlimit64, 0, resources[which], (uintptr_t)&real, 0);
    if (result == 0) {
        limit->given_soft = real.rlim_cur;
        limit->given_hard = real.rlim_max;
        limit->giver = system_process_id();
    }
    return result;
}

static struct rlimit kernels_limit(int which)
{
    struct rlimit real = {RLIM_INFINITY, RLIM_INFINITY};
    system_call(SYS_prlimit64, 0, resources[which], 0, (uintptr_t)&real);
    return real;
}

static void adopt_limit(int which, struct memory_limit *limit, struct rlimit real)
{
    *limit = (struct memory_limit){
        .soft = real.rlim_cur, .hard = real.rlim_max, .ceiling = RLIM_INFINITY};
    if (limit->soft != RLIM_INFINITY && set_limit(which, limit, ROOM_NEEDED) != 0)
        limit->ceiling = real.rlim_max;
}

/* Takes over what another process has set. That cannot be told if the limit was last
 * given by a process with which this one only shares its memory. */
static void follow_outside_change(int which, struct memory_limit *limit)
{
    if (!limit->giver || limit->giver != system_process_id())
        return;
    struct rlimit real = kernels_limit(which);
    if (real.rlim_max != limit->given_hard) {
        adopt_limit(which, limit, real);
    } else if (real.rlim_cur != limit->given_soft) {
        limit->soft = least(real.rlim_cur, limit->hard);
        set_limit(which, limit, ROOM_NEEDED);
    }
}

/* The calling process's. */
static struct memory_limit *present_limits(void)
{
    int pid = own.borrowed ? system_process_id() : 0;
    for (struct borrowed_limits *each = own.borrowed; each; each = each->next)
        if (each->pid == pid)
            return each->limits;
    return process.traits.limits;
}

/* Needs the lock. */
static void set_limits(enum room room)
{
    struct memory_limit *limits = present_limits();
    for (int which = 0; which < MEMORY_LIMITS; which++) {
        if (limits[which].soft == RLIM_INFINITY)
            continue;
        follow_outside_change(which, &limits[which]);
        set_limit(which, &limits[which], room);
    }
}

void own_memory_set_limits(enum room room)
{
    system_lock(&own.ranges.lock);
    set_limits(room);
    system_unlock(&own.ranges.lock);
}

/* Takes the kernel's for the program's, if it is not as the runtime would have left it. Another
 * process may have set it. */
static void learn_limit(int which, struct memory_limit *limit)
{
    follow_outside_change(which, limit);
    struct rlimit real = kernels_limit(which), given = for_kernel(*limit, ROOM_NONE_SOFTLY);
    if (real.rlim_max != given.rlim_max || real.rlim_cur < given.rlim_cur)
        adopt_limit(which, limit, real);
}

/* A borrower's become its own as soon as they may change. Needs the lock. */
static struct memory_limit *learn_limits(struct task *task)
{
    struct borrowed_limits *borrowed = &task->borrowed_limits;
    if (task->is_borrower && !borrowed->pid) {
        memcpy(borrowed->limits, process.traits.limits, sizeof borrowed->limits);
        borrowed->pid = system_process_id();
        borrowed->next = own.borrowed;
        own.borrowed = borrowed;
    }
    struct memory_limit *limits = task->is_borrower ? borrowed->limits : process.traits.limits;
    for (int which = 0; which < MEMORY_LIMITS; which++)
        learn_limit(which, &limits[which]);
    return limits;
}

struct process_traits own_memory_traits(struct task *task)
{
    struct process_traits traits = process.traits;
    system_lock(&own.ranges.lock);
    memcpy(traits.limits, learn_limits(task), sizeof traits.limits);
    system_unlock(&own.ranges.lock);
    return traits;
}

void own_memory_end_loan(const struct task *task)
{
    system_lock(&own.ranges.lock);
    struct borrowed_limits **link = &own.borrowed;
    while (*link && *link != &task->borrowed_limits)
        link = &(*link)->next;
    if (*link)
        *link = (*link)->next;
    system_unlock(&own.ranges.lock);
}

void own_memory_begin(void)
{
    struct process_traits *traits = &process.traits;
    for (int which = 0; which < MEMORY_LIMITS; which++) {
        traits->limits[which].giver = 0; /* the handoff was written before the last change */
        if (!traits->has_limits)
            adopt_limit(which, &traits->limits[which], kernels_limit(which));
    }
    traits->has_limits = true;
    set_limits(ROOM_MOST);
    own_memory_add(image_start, (uintptr_t)image_limit - (uintptr_t)image_start);
    /* A runtime that runs under another starts elsewhere. */
    own.next = (uintptr_t)image_start * 0x9e3779b97f4a7c15U >> 16 & -(uintptr_t)(1 << 21);
}

/* Any of the three calls, as prlimit64. */
struct limit_request {
    int pid, which; /* -1 for another resource */
    const struct rlimit *wanted;
    struct rlimit *old;
};

static struct limit_request request_of(const struct system_call *call)
{
    const uint64_t *given = call->arguments;
    uint32_t number = (uint32_t)call->number;
    bool has_pid = number == SYS_prlimit64;
    struct limit_request request = {has_pid ? (int)given[0] : 0, MEMORY_LIMITS - 1, NULL, NULL};
    while (request.which >= 0 && resources[request.which] != (unsigned)given[has_pid])
        request.which--;
    if (number != SYS_getrlimit)
        request.wanted = (const struct rlimit *)given[1 + has_pid];
    if (number != SYS_setrlimit)
        request.old = (struct rlimit *)given[has_pid ? 3 : 1];
    return request;
}

bool own_memory_is_about_limit(const struct system_call *call)
{
    struct limit_request request = request_of(call);
    return request.which >= 0 && (request.pid == 0 || request.pid == system_process_id()) &&
           (!request.wanted || reading_can_read(request.wanted, sizeof *request.wanted)) &&
           (!request.wanted || request.wanted->rlim_cur <= request.wanted->rlim_max);
}

struct call_outcome own_memory_change_limit(struct engine *engine, const struct system_call *call)
{
    struct limit_request request = request_of(call);
    system_lock(&own.ranges.lock);
    struct memory_limit *limit = &learn_limits(&thread_of(engine)->task)[request.which];
    struct memory_limit old = *limit, wanted = *limit;
    long result = 0;
    if (request.wanted) {
        wanted.soft = request.wanted->rlim_cur;
        wanted.hard = request.wanted->rlim_max;
        bool is_forbidden = wanted.hard > old.hard && old.ceiling != RLIM_INFINITY;
        result = is_forbidden ? -EPERM : set_limit(request.which, &wanted, ROOM_NEEDED);
    }
    if (result == 0)
        *limit = wanted;
    system_unlock(&own.ranges.lock);
    if (result == 0 && request.old) /* the kernel tests the pointer */
        result = system_call(SYS_prlimit64, 0, resources[request.which], 0, (uintptr_t)request.old);
    if (result == 0 && request.old)
        *request.old = (struct rlimit){old.soft, old.hard};
    return system_calls_done(engine, result);
}

/* ---- Mapping ---- */

static size_t in_pages(size_t size)
{
    return (size + SMALLEST_PAGE - 1) & -(size_t)SMALLEST_PAGE;
}

void own_memory_add(const void *start, size_t size)
{
    uintptr_t address = (uintptr_t)start;
    ranges_remove(&own.ranges, address, address + in_pages(size));
    ranges_add(&own.ranges, (struct range){address, address + in_pages(size), 0});
    own.size += in_pages(size);
}

struct ranges *own_memory_ranges(void)
{
    return &own.ranges;
}

/* The kernel locks every new mapping, but not what an unlocked one grows by. */
static void *map_unlocked(uintptr_t hint, size_t size, int protection)
{
    void *page = system_map(hint, SMALLEST_PAGE, protection);
    if (!page)
        return NULL;
    system_call(SYS_munlock, (uintptr_t)page, SMALLEST_PAGE, 0, 0);
    long grown = system_call(SYS_mremap, (uintptr_t)page, SMALLEST_PAGE, size, MREMAP_MAYMOVE);
    if (grown < 0)
        system_unmap(page, SMALLEST_PAGE);
    return grown < 0 ? NULL : (void *)grown;
}

void *host_map(uintptr_t hint, size_t size, int protection)
{
    system_lock(&own.ranges.lock);
    if (!hint) {
        if (size >= HUGE_PAGE)
            own.next = (own.next + HUGE_PAGE - 1) & -(uintptr_t)HUGE_PAGE;
        hint = machine_facts.own_region + own.next % machine_facts.own_region_size;
        own.next += in_pages(size);
    }
    set_limits(ROOM_MOST);
    void *start = (own.locks_future ? map_unlocked : system_map)(hint, size, protection);
    if (start)
        own_memory_add(start, size);
    set_limits(ROOM_NEEDED);
    system_unlock(&own.ranges.lock);
    return start;
}

void host_unmap(void *address, size_t size)
{
    system_lock(&own.ranges.lock);
    system_unmap(address, size);
    ranges_remove(&own.ranges, (uintptr_t)address, (uintptr_t)address + in_pages(size));
    own.size -= in_pages(size);
    set_limits(ROOM_NEEDED);
    system_unlock(&own.ranges.lock);
}

void own_memory_hold(void)
{
    system_lock(&own.ranges.lock);
}

void own_memory_release(bool is_child)
{
    if (is_child) {
        own.locks_future = false;
        own.borrowed = NULL;
    }
    system_unlock(&own.ranges.lock);
}

/* ---- The program's calls ---- */

/* The calls have an address and a length first. Needs the lock, and returns the last failure. */
static long call_around(struct system_call call, uintptr_t start, uintptr_t limit)
{
    long failure = 0;
    while (start < limit) {
        const struct range *ours = ranges_from(&own.ranges, start);
        uintptr_t end = ours && ours->start < limit ? ours->start : limit;
        call.arguments[0] = start;
        call.arguments[1] = end - start;
        long result = end > start ? system_forward(&call) : 0;
        failure = result < 0 ? result : failure;
        start = end < limit && ours ? ours->end : limit;
    }
    return failure;
}

bool own_memory_is_in_the_way(const struct system_call *call)
{
    uintptr_t start = call->arguments[0], end = start + call->arguments[1];
    system_lock(&own.ranges.lock);
    const struct range *ours = ranges_from(&own.ranges, start);
    bool is_in_the_way = ours && ours->start < end && start < end && start % SMALLEST_PAGE == 0;
    system_unlock(&own.ranges.lock);
    return is_in_the_way;
}

long own_memory_forward_around(const struct system_call *call)
{
    if (!own_memory_is_in_the_way(call))
        return system_forward(call);
    system_lock(&own.ranges.lock);
    long result = call_around(*call, call->arguments[0], call->arguments[0] + call->arguments[1]);
    system_unlock(&own.ranges.lock);
    return result;
}

/* ---- Locking ---- */

void own_memory_learn_locking(void)
{
    void *page = system_map(0, SMALLEST_PAGE, PROT_READ);
    own.locks_future =
        system_call(SYS_madvise, (uintptr_t)page, SMALLEST_PAGE, MADV_DONTNEED, 0) == -EINVAL;
    if (page)
        system_unmap(page, SMALLEST_PAGE);
}

static bool are_new_pages_filled(void)
{
    unsigned char is_resident = 0;
    void *page = system_map(0, SMALLEST_PAGE, PROT_READ | PROT_WRITE);
    if (page) {
        system_call(SYS_mincore, (uintptr_t)page, SMALLEST_PAGE, (uintptr_t)&is_resident, 0);
        system_unmap(page, SMALLEST_PAGE);
    }
    return is_resident & 1;
}

bool own_memory_attach_shared(struct shared *shared, struct shared_key key)
{
    bool fills = own.locks_future && are_new_pages_filled();
    if (fills)
        system_call(SYS_mlockall, MCL_FUTURE | MCL_ONFAULT, 0, 0, 0);
    bool is_attached = shared_attach(shared, key);
    if (fills)
        system_call(SYS_mlockall, MCL_FUTURE, 0, 0, 0);
    if (is_attached && own.locks_future)
        system_call(SYS_munlock, (uintptr_t)shared->header, sizeof *shared->header, 0, 0);
    return is_attached;
}

struct locking {
    unsigned flags; /* of mlock2 */
    long result;
};

static bool lock_mapping(char *line, void *context)
{
    struct locking *locking = context;
    struct maps_entry entry;
    const struct system_call call = {SYS_mlock2, {0, 0, locking->flags, 0, 0, OWN_CALL_MARK}};
    long result = maps_parse(line, &entry) && (intptr_t)entry.start >= 0
                      ? call_around(call, entry.start, entry.end)
                      : 0;
    if (result < 0)
        locking->result = result;
    return true;
}

static bool lock_programs_mappings(struct locking *locking)
{
    return reading_each_line(AT_FDCWD, "/proc/thread-self/maps", lock_mapping, locking);
}

/* Only the limit can refuse the first pass. The second fills the pages, where it can. */
static long lock_current(const struct system_call *call, unsigned flags)
{
    struct locking locking = {MLOCK_ONFAULT, 0};
    system_call(SYS_munlockall, 0, 0, 0, 0);
    if (!lock_programs_mappings(&locking))
        return system_forward(call);
    if (locking.result < 0)
        system_call(SYS_munlockall, 0, 0, 0, 0);
    else if (!(flags & MCL_ONFAULT))
        lock_programs_mappings(&(struct locking){0});
    return locking.result;
}

struct call_outcome own_memory_lock_all(struct engine *engine, const struct system_call *call)
{
    unsigned flags = (uint32_t)call->number == SYS_mlockall ? (unsigned)call->arguments[0] : 0;
    system_lock(&own.ranges.lock);
    /* The application's filter judges this call, and the kernel its flags. */
    struct system_call without_current = *call;
    if (flags & MCL_CURRENT)
        without_current.arguments[0] = (flags & ~(unsigned)MCL_CURRENT) | MCL_FUTURE;
    long result = system_forward(&without_current);
    if (result == 0 && (flags & MCL_CURRENT)) {
        own.locks_future = false;
        result = lock_current(call, flags);
        if (result == 0 && (flags & MCL_FUTURE))
            result = system_forward(&without_current);
    }
    if (result == 0)
        own.locks_future = flags & MCL_FUTURE;
    system_unlock(&own.ranges.lock);
    return system_calls_done(engine, result);
}
