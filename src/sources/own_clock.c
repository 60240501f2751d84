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

/* The kernel's plain sums of ticks. What getrusage gives is scaled by the thread's whole past. */
static struct pace read_pace(const struct own_mark *mark)
{
    enum { OF_OWN_THREAD = -4, ALL_TICKS = 0, USER_TICKS = 1 };
    int64_t user_ns = clock_ns(OF_OWN_THREAD + USER_TICKS);
    return (struct pace){mark->ns, user_ns, clock_ns(OF_OWN_THREAD + ALL_TICKS),
                         clock_ns(CLOCK_MONOTONIC), 0};
}

/* The share in user mode of `own_ns`, which is the program's part of the time since the last pace.
 * A lone tick in the kernel proves nothing, and would spoil a short region. Nor do two if the
 * thread has shared its processor, since ticks then fall on the switches and on others' interrupts.
 */
static int64_t renew_pace(const struct own_mark *next, int64_t own_ns)
{
    const struct pace earlier = own.pace;
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    own.pace = read_pace(next);
    int64_t all_ns = own.pace.all_ns - earlier.all_ns;
    int64_t system_ns = all_ns - (own.pace.user_ns - earlier.user_ns);
    int64_t away_ns = own.pace.real_ns - earlier.real_ns - (own.pace.ns - earlier.ns);
    own.pace.streak_ns = system_ns > 0 ? earlier.streak_ns + system_ns : 0;
    system_ns -= earlier.streak_ns ? 0 : tick.tv_nsec;
    bool may_be_chance = away_ns > tick.tv_nsec / 4 && own.pace.streak_ns <= 2 * tick.tv_nsec;
    if (system_ns <= 0 || may_be_chance || system_ns > all_ns || own_ns < PACE_LASTS_NS)
        return WHOLE_SHARE;
    const struct own_mark *last = own_clock_mark(&own);
    return toll_user_share(own_ns, clock_part(next->ns - last->ns, clock_share(system_ns, all_ns)),
                           next->overhead_ns - last->overhead_ns,
                           (int64_t)(next->work.translation_ns - last->work.translation_ns));
}

static int64_t without_overhead(const struct own_mark *mark, int64_t ns, int64_t overhead_ns)
{
    int64_t left_ns = ns - mark->ns - (overhead_ns - mark->overhead_ns);
    return left_ns > 0 ? left_ns : 0; /* also in a forked child, whose time starts anew */
}

static struct engine_work read_work(const struct engine_activity *engine)
{
    return (struct engine_work){engine->instructions,  engine->lookups,   engine->logged,
                                engine->branches,      engine->surprises, engine->compared,
                                engine->translation_ns};
}

/* The thread's own time from the mark to another point. */
static int64_t own_ns_since(const struct own_mark *mark, int64_t ns, int64_t overhead_ns,
                            struct engine_work work)
{
    ns = without_overhead(mark, ns, overhead_ns);
    work = (struct engine_work){work.instructions - mark->work.instructions,
                                work.lookups - mark->work.lookups,
                                work.logged - mark->work.logged,
                                work.branches - mark->work.branches,
                                work.surprises - mark->work.surprises,
                                work.compared - mark->work.compared,
                                work.translation_ns - mark->work.translation_ns};
    return work.instructions || work.logged
               ? clock_part(ns, toll_own_share(ns, mark->khz ? mark->khz : TYPICAL_KHZ, work))
               : ns;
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
    const struct own_mark *last = own_clock_mark(&own);
    struct own_mark next = *last;
    next.ns = ns;
    if (own.engine->starts)
        engine_note_work();
    next.overhead_ns = own.engine->overhead_ns;
    next.work = read_work(own.engine);
    int64_t own_ns = own_ns_since(last, ns, next.overhead_ns, next.work),
            promised_ns = last->until_ns - last->ns;
    promised_ns = own_ns < promised_ns ? own_ns : promised_ns;
    advance(next.times, promised_ns, last->khz, WHOLE_SHARE);

    bool is_over = ns >= last->until_ns || ns < last->ns;
    bool is_pace_old = (uint64_t)(ns - own.pace.ns) >= PACE_LASTS_NS || !last->khz;
    int64_t user_share = WHOLE_SHARE;
    if (own.cycle_users && is_pace_old && (is_over || !last->khz)) {
        user_share = renew_pace(&next, own_ns);
        next.khz = speed_measure_khz(nominal);
        next.ns = thread_clock_ns(); /* which has taken no cycles of the program's */
    }
    advance(next.times, own_ns - promised_ns, (last->khz + next.khz) / 2, user_share);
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

void own_clock_read(struct own_clock *clock, int64_t ns, int64_t times[OWN_TIMES])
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
    if (!stands_still)
        advance(times,
                own_ns_since(&mark, ns, clock->engine->overhead_ns, read_work(clock->engine)),
                mark.khz, WHOLE_SHARE);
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
    own_clock_read(&own, ns, times);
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
