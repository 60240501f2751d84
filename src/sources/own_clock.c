#include "sources/own_clock.h"

#include "machine/speed.h"

enum { RATE_LASTS_NS = 100000, PACE_LASTS_NS = 4000000 };

static _Thread_local struct own_clock own __attribute__((tls_model("initial-exec")));

static _Atomic int64_t nominal;

static void advance(int64_t times[OWN_TIMES], int64_t ns, int64_t khz, int64_t user_share)
{
    int64_t user_ns = clock_part(ns, user_share);
    times[OWN_NS] += ns;
    times[OWN_USER_NS] += user_ns;
    times[OWN_CYCLES] += clock_ns_to_cycles(ns, khz);
    times[OWN_USER_CYCLES] += clock_ns_to_cycles(user_ns, khz);
}

static int64_t without_overhead(const struct own_mark *mark, int64_t ns, int64_t overhead_ns)
{
    int64_t left_ns = ns - mark->ns - (overhead_ns - mark->overhead_ns);
    return left_ns > 0 ? left_ns : 0; /* also in a forked child, whose time starts anew */
}

/* A later point, with all but its pace. */
static struct own_mark point_after(const struct own_mark *mark, int64_t ns,
                                   const struct engine_activity *engine)
{
    struct own_mark point = *mark;
    point.ns = ns;
    point.overhead_ns = engine->overhead_ns;
    point.work = (struct engine_work){engine->instructions,   engine->lookups,   engine->logged,
                                      engine->branches,       engine->surprises, engine->compared,
                                      engine->translation_ns, engine->kernel_ns};
    return point;
}

static struct engine_work work_between(const struct own_mark *mark, const struct own_mark *point)
{
    const struct engine_work from = mark->work, to = point->work;
    return (struct engine_work){to.instructions - from.instructions,
                                to.lookups - from.lookups,
                                to.logged - from.logged,
                                to.branches - from.branches,
                                to.surprises - from.surprises,
                                to.compared - from.compared,
                                to.translation_ns - from.translation_ns,
                                to.kernel_ns - from.kernel_ns};
}

/* The kernel's plain sums of ticks. What getrusage gives is scaled by the thread's whole past. The
 * low bits of a clock's number say what it sums. */
static struct pace read_pace(clockid_t id, int64_t ns)
{
    enum { KIND_BITS = 3, ALL_TICKS = 0, USER_TICKS = 1 };
    int64_t user_ns = clock_ns((id & ~KIND_BITS) | USER_TICKS);
    return (struct pace){ns, user_ns, clock_ns((id & ~KIND_BITS) | ALL_TICKS),
                         clock_ns(CLOCK_MONOTONIC), 0};
}

/* Gives the point its pace, and returns the program's time in the kernel since the mark.
 * A lone tick in the kernel proves nothing, and would spoil a short region. Nor do two if the
 * thread has shared its processor, since ticks then fall on the switches and on others' interrupts.
 */
static int64_t renew_pace(clockid_t id, const struct own_mark *mark, struct own_mark *point)
{
    const struct pace earlier = mark->pace;
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    struct pace *pace = &point->pace;
    *pace = read_pace(id, point->ns);
    int64_t all_ns = pace->all_ns - earlier.all_ns;
    int64_t system_ns = all_ns - (pace->user_ns - earlier.user_ns);
    int64_t away_ns = pace->real_ns - earlier.real_ns - (pace->ns - earlier.ns);
    pace->streak_ns = system_ns > 0 ? earlier.streak_ns + system_ns : 0;
    system_ns -= earlier.streak_ns ? 0 : tick.tv_nsec;
    bool may_be_chance = away_ns > tick.tv_nsec / 4 && pace->streak_ns <= 2 * tick.tv_nsec;
    int64_t left_ns = without_overhead(mark, point->ns, point->overhead_ns);
    if (system_ns <= 0 || may_be_chance || system_ns > all_ns || left_ns < PACE_LASTS_NS)
        return 0;
    /* Ticks miss much of a thread that often sleeps, and tend to fall where it wakes. */
    all_ns = all_ns > pace->ns - earlier.ns ? all_ns : pace->ns - earlier.ns;
    return toll_kernel_ns(left_ns, clock_part(point->ns - mark->ns, clock_share(system_ns, all_ns)),
                          point->overhead_ns - mark->overhead_ns, work_between(mark, point));
}

/* The thread's own time from the mark to a point, given how much of it was in the kernel. */
static int64_t own_ns_between(const struct own_mark *mark, const struct own_mark *point,
                              int64_t kernel_ns)
{
    int64_t ns = without_overhead(mark, point->ns, point->overhead_ns) - kernel_ns;
    const struct engine_work work = work_between(mark, point);
    if (work.instructions || work.logged)
        ns = clock_part(ns, toll_own_share(ns, mark->khz ? mark->khz : TYPICAL_KHZ, work));
    return ns + kernel_ns;
}

static int64_t user_share(int64_t own_ns, int64_t kernel_ns)
{
    return kernel_ns ? clock_share(own_ns - kernel_ns, own_ns) : WHOLE_SHARE;
}

/* Another thread may be reading or writing the same mark, and then tries again. */
static void copy_mark(struct own_mark *to, const struct own_mark *from)
{
    for (size_t i = 0; i < sizeof *to / sizeof(int64_t); i++)
        __atomic_store_n((int64_t *)to + i,
                         __atomic_load_n((const int64_t *)from + i, __ATOMIC_ACQUIRE),
                         __ATOMIC_RELEASE);
}

static void publish(const struct own_mark *mark)
{
    unsigned latest = atomic_load_explicit(&own.latest, memory_order_relaxed) + 1;
    copy_mark(&own.marks[latest % 2], mark);
    atomic_store_explicit(&own.latest, latest, memory_order_release);
}

/* Up to `until_ns` readers may have been told of the old rate. */
static void set_mark(int64_t ns)
{
    enum { OF_OWN_THREAD = -4 };
    const struct own_mark *last = own_clock_mark(&own);
    if (own.engine->starts)
        engine_note_work();
    struct own_mark next = point_after(last, ns, own.engine);
    bool is_over = ns >= last->until_ns || ns < last->ns;
    bool lacks_speed = own.cycle_users && !last->khz;
    bool needs_pace =
        own.cycle_users || own.engine->running || next.overhead_ns != last->overhead_ns;
    int64_t kernel_ns = 0;
    if (lacks_speed || (needs_pace && is_over && (uint64_t)(ns - last->pace.ns) >= PACE_LASTS_NS)) {
        kernel_ns = renew_pace(OF_OWN_THREAD, last, &next);
        next.khz = own.cycle_users ? speed_measure_khz(nominal) : 0;
    }
    int64_t own_ns = own_ns_between(last, &next, kernel_ns),
            promised_ns = last->until_ns - last->ns;
    promised_ns = own_ns < promised_ns ? own_ns : promised_ns;
    advance(next.times, promised_ns, last->khz, WHOLE_SHARE);
    advance(next.times, own_ns - promised_ns, (last->khz + next.khz) / 2,
            user_share(own_ns, kernel_ns));
    if (next.pace.ns == ns)
        next.ns = thread_clock_ns(); /* which has taken no cycles of the program's */
    next.times[OWN_NS] += next.ns - ns;
    next.until_ns = is_over || next.ns != ns ? next.ns + RATE_LASTS_NS : last->until_ns;
    publish(&next);
}

static bool needs_mark(const struct own_mark *mark, int64_t ns)
{
    return ns >= mark->until_ns || ns < mark->ns || (own.cycle_users && !mark->khz) ||
           own.engine->running || own.engine->overhead_ns != mark->overhead_ns;
}

static void set_marking(bool is_marking)
{
    atomic_signal_fence(memory_order_seq_cst);
    own.is_marking = is_marking;
    atomic_signal_fence(memory_order_seq_cst);
}

void own_clock_read(struct own_clock *clock, clockid_t id, int64_t ns, int64_t times[OWN_TIMES])
{
    bool stands_still = clock == &own && own.is_paused && own.engine->running;
    if (clock == &own && !own.is_marking && !stands_still && needs_mark(own_clock_mark(&own), ns)) {
        set_marking(true);
        set_mark(ns);
        set_marking(false);
    }
    struct own_mark mark;
    unsigned latest;
    do
        copy_mark(&mark, &clock->marks[(latest = clock->latest) % 2]);
    while (clock->latest != latest);
    for (int time = 0; time < OWN_TIMES; time++)
        times[time] = mark.times[time];
    if (stands_still)
        return;
    struct own_mark now = point_after(&mark, ns, clock->engine);
    bool is_long = clock != &own && mark.pace.real_ns && ns - mark.ns >= PACE_LASTS_NS;
    int64_t kernel_ns = is_long ? renew_pace(id, &mark, &now) : 0;
    int64_t own_ns = own_ns_between(&mark, &now, kernel_ns);
    advance(times, own_ns, mark.khz, user_share(own_ns, kernel_ns));
}

bool own_clock_pause(void)
{
    if (!own.engine || !own.engine->clocks || !own.engine->running || own.is_paused ||
        own.is_marking)
        return false;
    set_marking(true);
    set_mark(thread_clock_ns());
    own.is_paused = true;
    set_marking(false);
    return true;
}

void own_clock_resume(void)
{
    set_marking(true);
    struct own_mark next = *own_clock_mark(&own);
    next.overhead_ns = own.engine->overhead_ns;
    next.ns = thread_clock_ns();
    next.until_ns = next.until_ns > next.ns ? next.until_ns : next.ns;
    publish(&next);
    own.is_paused = false;
    set_marking(false);
}

int64_t own_clock_lost_ns(void)
{
    int64_t ns = thread_clock_ns(), times[OWN_TIMES];
    own_clock_read(&own, CLOCK_THREAD_CPUTIME_ID, ns, times);
    int64_t marked_ns = own_clock_mark(&own)->ns;
    return (marked_ns > ns ? marked_ns : ns) - times[OWN_NS];
}

struct own_clock *own_clock_open(int64_t nominal_khz)
{
    if (!own.engine)
        own.engine = engine_activity();
    own.is_paused &= own.engine->running; /* or else a handler has jumped out of a read */
    own.engine->clocks++;
    if (nominal_khz) {
        atomic_store_explicit(&nominal, nominal_khz, memory_order_relaxed);
        own.cycle_users++;
    }
    return &own;
}

void own_clock_close(struct own_clock *clock, bool had_cycles)
{
    clock->engine->clocks--;
    if (had_cycles)
        clock->cycle_users--;
}
