#include "papillon/sampling/outside_sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "papillon/results/origin.h"
#include "papillon/sampling/tracee.h"
#include "util/clock.h"

/* A setuid program is known by being alive after the kernel has let go of it. */
enum { DRAINING_NS = 20000000 };

/* It holds the reports of more threads than can end between two steps. */
enum { LEAST_UNWATCHED_RING = 32 << 10 };

enum { EAGER_NS = 500000000, POLLING_NS = 10000000, UNWATCHED_ANYWAY_NS = 50000000 };

bool outside_sampler_is_possible(const struct event_terms *event)
{
    papillon_term_t term = event->terms[0];
    term.domain = event_terms_are_clock(event) ? PAPI_DOM_USER : term.domain;
    struct perf_event_attr attributes = event_terms_attributes(&term);
    int descriptor = event_terms_open(&attributes, 0, -1, -1);
    if (descriptor >= 0)
        close(descriptor);
    return descriptor >= 0 || !event_terms_are_usage(event) || tracee_is_possible();
}

/* The last, since the first may have ended. */
static int some_thread(int pid)
{
    struct id_list threads = procfs_threads(pid);
    int tid = threads.count ? threads.items[threads.count - 1] : pid;
    free(threads.items);
    return tid;
}

static bool may_open(int pid, const char *file)
{
    char *path = tool_print("/proc/%d/%s", some_thread(pid), file);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (descriptor >= 0)
        close(descriptor);
    return descriptor >= 0;
}

/* NULL if it may be watched at all. The same rules guard its mappings. */
static const char *why_closed(int pid)
{
    long long user = procfs_field(pid, pid, "status", "Uid", 10);
    if (may_open(pid, "maps"))
        return NULL;
    return user != getuid()
               ? intern_print("it belongs to user %lld. Run papillon as that user, or as root",
                              user)
               : "it is setuid, or has made itself undumpable. Run papillon as root";
}

/* NULL if it may be traced. The same rules guard its memory, and opening that disturbs nothing. */
static const char *why_not_traceable(int pid)
{
    long long tracer = procfs_field(pid, some_thread(pid), "status", "TracerPid", 10);
    if (!may_open(pid, "mem"))
        return "perf events are refused, and kernel.yama.ptrace_scope lets a user trace only its "
               "own "
               "children. Set that to 0, or run papillon as root";
    if (tracer > 0)
        return intern_print("perf events are refused, and process %lld traces it. End that first",
                            tracer);
    return tracee_is_possible()
               ? NULL
               : "both perf_event_open and ptrace are refused. Allow either in the "
                 "sandbox, or start the program under papillon record";
}

static const char *why_no_perf_events(int refusal)
{
    if (refusal == ENOBUFS)
        return "too little memory may be locked for the kernel's buffers. Raise `ulimit -l`";
    if (refusal == EMFILE)
        return "its threads need too many descriptors. Raise `ulimit -Hn`";
    return intern_print("the kernel will not sample the event (%s). `papillon doctor` tells more",
                        strerror(refusal));
}

const char *outside_sampler_open(struct outside_sampler *sampler, struct sample_stream *stream,
                                 struct outside_request request)
{
    struct family *family = &sampler->family;
    *sampler = (struct outside_sampler){
        .stream = stream,
        .perf = {.family = family, stream, request.period, .interval_ns = request.interval_ns},
        .stops = {.family = family,
                  stream,
                  request.period,
                  request.event->terms->domain,
                  .own_child = request.is_running ? 0 : request.pid}};
    family_open(family,
                (struct family_request){request.pid, request.is_running, request.event, 1,
                                        perf_sampler_rings(&sampler->perf), false,
                                        perf_sampler_open, perf_sampler_take, &sampler->perf});
    family_wake_promptly();
    if (request.is_running)
        address_space_read(&family->tasks.all[0]->process->space, some_thread(request.pid));
    int refusal = family->refusal ? family->refusal : sampler->perf.refusal;
    const char *why = request.is_running ? why_closed(request.pid) : NULL;
    if (why || (!refusal && !sampler->perf.misses_kernel))
        return why;
    if (!event_terms_are_usage(request.event))
        return why_no_perf_events(refusal);
    why = request.is_running ? why_not_traceable(request.pid) : NULL;
    sampler->uses_stops =
        !why && (refusal || (registers_keep_calls && (request.is_running || tracee_is_possible())));
    family->poller.wants_waking = sampler->uses_stops;
    sampler->stops.domain = refusal ? sampler->stops.domain : PAPI_DOM_KERNEL;
    stream->is_polled = !event_terms_are_clock(request.event);
    return refusal ? why : NULL;
}

int outside_sampler_descriptor(const struct outside_sampler *sampler)
{
    return sampler->is_eager ? family_descriptor(&sampler->family) : -1;
}

/* A wakeup costs more than a sample. It is worth one for each only if a ring might fill, or stacks
 * go beyond their copies, since the rest of those must be read at once. */
static void drain(struct outside_sampler *sampler, long long elapsed_ns)
{
    size_t long_stacks = sampler->stream->unwinder.long_stacks;
    bool is_filling = family_drain(&sampler->family);
    if (sampler->stream->unwinder.long_stacks != long_stacks && !sampler->perf.is_fine)
        sampler->eager_until_ns = elapsed_ns + EAGER_NS;
    sampler->is_eager = is_filling ||
                        perf_rings_least_size(&sampler->family.rings) < LEAST_UNWATCHED_RING ||
                        elapsed_ns < sampler->eager_until_ns ||
                        !perf_sampler_can_wait(&sampler->perf, 2LL * DRAINING_NS);
}

long long outside_sampler_step(struct outside_sampler *sampler, long long elapsed_ns)
{
    bool polls = sampler->uses_stops || sampler->family.needs_polling;
    long long woke_ns = clock_ns(CLOCK_MONOTONIC);
    drain(sampler, elapsed_ns);
    if (polls && elapsed_ns >= sampler->tick_ns) {
        long long pause_ns = POLLING_NS;
        if (sampler->uses_stops)
            pause_ns = stop_sampler_tick(&sampler->stops, woke_ns);
        else
            family_poll(&sampler->family);
        sampler->tick_ns += pause_ns;
        if (sampler->tick_ns < elapsed_ns + pause_ns / 2)
            sampler->tick_ns = elapsed_ns + pause_ns;
    }
    stop_sampler_collect(&sampler->stops);
    if (!sampler->family.refusal)
        perf_sampler_adapt(&sampler->perf, elapsed_ns);
    sampler->stops.stops_young = perf_sampler_misses_young(&sampler->perf);
    sampler->stream->lost = sampler->family.watch.lost;
    return polls ? sampler->tick_ns : elapsed_ns + DRAINING_NS;
}

struct task_count outside_sampler_count(struct outside_sampler *sampler, const struct task *task)
{
    struct task_count count = task->has_ended || sampler->has_stopped
                                  ? family_count(&sampler->family, task, 0)
                                  : (struct task_count){0};
    long long least =
        llround(perf_sampler_taken(&sampler->perf, task) * (double)sampler->perf.period);
    count.is_known &= !(count.flags & ORIGIN_INCOMPLETE);
    if (!count.is_known && count.value < least)
        count.value = least;
    if (count.value <= 0)
        count.value = sample_stream_periods(sampler->stream, task) * sampler->perf.period;
    count.flags &= ~ORIGIN_INCOMPLETE;
    return count;
}

void outside_sampler_stop(struct outside_sampler *sampler)
{
    sampler->has_stopped = true;
    family_finish(&sampler->family);
    stop_sampler_finish(&sampler->stops);
    sampler->stream->lost = sampler->family.watch.lost;
}

/* What no stop has found of the system time is known only as a sum. */
static void add_rest_of_kernel(struct outside_sampler *sampler, long long system_ns)
{
    struct family *family = &sampler->family;
    double period = (double)sampler->perf.period, carried = 0;
    long long left = llround((double)system_ns * family->request.events->terms->weight / period) -
                     sampler->stops.kernel_periods;
    for (size_t i = 0; left > 0 && i < family->tasks.count; i++) {
        const struct task *task = family->tasks.all[i];
        carried += (double)family_count(family, task, 0).value / period -
                   (double)sample_stream_periods(sampler->stream, task);
        long long periods = carried < (double)left ? (long long)carried : left;
        if (periods > 0) {
            sample_stream_add_unplaced(sampler->stream, task, STACK_IN_KERNEL, periods);
            carried -= (double)periods;
            left -= periods;
        }
    }
}

static long long polled_system_ns(struct family *family)
{
    long long sum = 0, usage[USAGE_KINDS];
    for (size_t i = 0; i < family->tasks.count; i++) {
        task_poller_usage(&family->poller, family->tasks.all[i], usage);
        sum += usage[USAGE_SYSTEM_TIME];
    }
    return sum;
}

long long outside_sampler_settle(struct outside_sampler *sampler, const struct rusage *usage,
                                 struct strings *problems)
{
    struct family *family = &sampler->family;
    const struct event_terms *event = family->request.events;
    long long figures[USAGE_KINDS] = {[USAGE_SYSTEM_TIME] = polled_system_ns(family)}, seen = 0;
    if (usage)
        event_terms_read_usage(usage, figures);
    if (sampler->perf.misses_kernel && !family->refusal)
        add_rest_of_kernel(sampler, figures[USAGE_SYSTEM_TIME]);
    family_explain_gaps(family, problems);
    bool has_unknown = false;
    for (size_t i = 0; i < family->tasks.count; i++) {
        struct task_count count = outside_sampler_count(sampler, family->tasks.all[i]);
        has_unknown |= !count.is_known;
        seen += count.value;
    }
    long long total = seen;
    if (usage && family->events->way == BY_POLLING)
        total = event_terms_value(event, figures);
    else if (has_unknown || !perf_counts_are_reported())
        total = family_total(family, 0).value;
    double user = (double)(figures[USAGE_USER_TIME] - UNWATCHED_ANYWAY_NS) * event->terms->weight;
    if (family->events->way == BY_COUNTER && event_terms_are_clock(event) && !problems->count &&
        user > 1.1 * (double)total)
        strings_add(problems,
                    intern_print("about %.0f%% of the command's time was in processes that "
                                 "may not be watched, such as setuid ones",
                                 100 * (1 - (double)total / user)));
    return total > seen ? total - seen : 0;
}

void outside_sampler_close(struct outside_sampler *sampler)
{
    stop_sampler_free(&sampler->stops);
    perf_sampler_free(&sampler->perf);
    family_close(&sampler->family);
}
