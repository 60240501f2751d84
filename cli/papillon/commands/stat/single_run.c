/* The kernel counts a whole family of processes from outside, with an attached set or thread by
 * thread. The command runs under the engine only for the engine's own events. */
#include "papillon/commands/stat/single_run.h"

#include <signal.h>
#include <string.h>

#include "common/events.h"
#include "papillon/commands/stat/gauges.h"
#include "papillon/commands/stat/thread_rows.h"
#include "papillon/groups/metrics.h"
#include "papillon/launch/caches.h"
#include "papillon/launch/program.h"
#include "papillon/launch/ranks.h"
#include "papillon/launch/signals.h"

struct counting {
    const struct run_request *request;
    const struct event_list *list;
    struct single_run *run;
    bool uses_engine;
    struct engine_run engine;
    const char *no_engine;               /* why it could not be used */
    struct thread_counts *threads;       /* NULL unless they are counted one by one */
    bool is_sum_of_threads[MOST_EVENTS]; /* and not counted by the attached set */
    struct attached_set attached;
    struct gauges gauges;
    struct subject subject;
    size_t thread_rows;
    struct strings thread_problems;
    struct lost_time lost; /* as of the latest reading */
    bool is_over;
    struct count last_of_kernel[MOST_EVENTS]; /* once it is */
};

static bool is_kernels(const struct listed_event *event)
{
    return !event->engine.term_count && !listed_event_is_gauge(event);
}

static bool is_for_threads(const struct listed_event *event)
{
    return event->scope == SCOPE_THREAD && !strcasestr(event->info.symbol, "duration_time");
}

static bool can_attach(void)
{
    return PAPI_query_named_event("perf::ALIGNMENT-FAULTS") == PAPI_OK;
}

/* ---- The start ---- */

static void prepare_command(struct counting *counting)
{
    const struct run_request *request = counting->request;
    signals_begin(request->command);
    if (!request->is_native && event_list_needs_engine(counting->list)) {
        const struct order order = engine_counts_order(counting->list, request->by_thread);
        counting->no_engine = engine_run_create(&counting->engine, &order);
        counting->uses_engine = !counting->no_engine;
    }
    subject_prepare(&counting->subject, 0, request->command,
                    counting->uses_engine ? &counting->engine : NULL);
    counting->run->info = ranks_describe_run(request->command);
}

/* The engine comes first and goes last, so that the kernel does not count the tracer's doings. */
static void prepare_running(struct counting *counting)
{
    const struct run_request *request = counting->request;
    subject_prepare(&counting->subject, request->pid, request->command, NULL);
    counting->run->info = target_describe(&counting->subject.target);
    counting->uses_engine = event_list_needs_engine(counting->list);
    if (!counting->uses_engine)
        return;
    const struct order order = engine_counts_order(counting->list, request->by_thread);
    const char *refusal = engine_run_attach(&counting->engine, &order, request->pid);
    if (refusal)
        tool_fail("cannot count in software: %s", refusal);
}

static void count_threads(struct counting *counting)
{
    const struct event_list *list = counting->list;
    bool wanted[MOST_EVENTS];
    for (int i = 0; i < list->count; i++)
        wanted[i] = is_kernels(&list->events[i]) && is_for_threads(&list->events[i]);
    counting->threads =
        thread_counts_start(list, wanted, counting->subject.pid, counting->subject.is_running);
    /* The PMU has no room to count an event twice, and an attached set has only one first thread.
     */
    for (int i = 0; i < list->count; i++)
        counting->is_sum_of_threads[i] =
            wanted[i] && !thread_counts_refusal(counting->threads, i) &&
            (list->events[i].provenance == PAPILLON_HARDWARE || counting->subject.is_running ||
             !can_attach() || i == list->system_time);
}

static void start(struct counting *counting)
{
    const struct run_request *request = counting->request;
    const struct event_list *list = counting->list;
    (request->pid ? prepare_running : prepare_command)(counting);
    if (request->by_thread || request->pid ||
        (request->interval_ms && (!can_attach() || list->system_time != NO_POSITION)))
        count_threads(counting);
    /* The kernel drops the counters of a program that gains privileges. */
    bool needs_threads =
             request->pid || program_preloading(request->command[0]) == PRELOAD_PRIVILEGED,
         wanted[MOST_EVENTS];
    for (int i = 0; i < list->count; i++)
        wanted[i] = is_kernels(&list->events[i]) && !counting->is_sum_of_threads[i] &&
                    !(needs_threads && is_for_threads(&list->events[i]));
    attached_set_start(&counting->attached, list, wanted, counting->subject.pid);
    gauges_start(&counting->gauges, list, &counting->subject, counting->threads,
                 counting->uses_engine ? &counting->engine.shared : NULL,
                 counting->attached.reasons);
    subject_release(&counting->subject);
}

/* ---- Reading ---- */

static bool engine_has_run(const struct counting *counting)
{
    return counting->uses_engine && engine_run_has_begun(&counting->engine);
}

static void read_kernels(struct counting *counting, struct count *counts)
{
    for (int i = 0; i < counting->list->count; i++)
        if (counting->is_sum_of_threads[i])
            counts[i] = thread_counts_total(counting->threads, i);
    attached_set_read(&counting->attached, counting->list, counts);
}

/* What wait tells serves where nothing else has counted, or only /proc. */
static void take_usage(const struct counting *counting, struct count *counts)
{
    for (int i = 0; i < counting->list->count; i++) {
        const struct listed_event *event = &counting->list->events[i];
        struct count usage = usage_count(event, subject_usage(&counting->subject));
        bool is_polled = counting->is_sum_of_threads[i] && event->provenance != PAPILLON_HARDWARE;
        if (usage.is_known && (!counts[i].is_known || is_polled ||
                               (event->is_level && usage.value > counts[i].value)))
            counts[i] = usage;
    }
}

static void read_all_but_engines(struct counting *counting, struct count *counts, bool is_final)
{
    if (counting->is_over)
        memcpy(counts, counting->last_of_kernel, sizeof counting->last_of_kernel);
    else
        read_kernels(counting, counts);
    gauges_read(&counting->gauges, counts, is_final);
    if (counting->is_over && subject_usage(&counting->subject))
        take_usage(counting, counts);
}

/* Returns whether tile instructions have left a count short. */
static bool read_engines(struct counting *counting, bool has_run, struct count *counts)
{
    static const struct totals none;
    struct totals totals = none;
    if (has_run)
        shared_read(&counting->engine.shared, &totals);
    counting->lost = engine_counts_complete(counting->list, has_run ? &totals : NULL, counts);
    return has_run &&
           plan_lacks_tiles(counting->engine.shared.header->order.counters, totals.of, none.of);
}

static void mark_perturbed(const struct counting *counting, struct count *counts, int count)
{
    for (int i = 0; engine_has_run(counting) && i < count; i++)
        if (i >= counting->list->count || !listed_event_needs_engine(&counting->list->events[i]))
            counts[i].origin.flags |= PAPILLON_PERTURBED;
}

static struct measurements measurements_of(const struct counting *counting, struct count *counts)
{
    struct measurements measurements = {0};
    mark_perturbed(counting, counts, counting->list->count);
    for (int i = 0; i < counting->list->count; i++) {
        const struct listed_event *event = &counting->list->events[i];
        if (counts[i].is_known && !event->is_fallback && !event->is_hidden)
            *ARRAY_ADD(measurements.items, measurements.count) =
                listed_event_measurement(event, counts[i]);
    }
    return measurements;
}

/* Under the engine, only the whole run shows whether its times can bear a metric. */
static struct metrics metrics_of_interval(const struct counting *counting,
                                          struct measurements events, long long ns)
{
    struct measurements inputs = {0};
    for (size_t i = 0; i < events.count; i++)
        if (events.items[i].scope == SCOPE_NODE ||
            !(events.items[i].origin.flags & PAPILLON_PERTURBED))
            *ARRAY_ADD(inputs.items, inputs.count) = events.items[i];
    *ARRAY_ADD(inputs.items, inputs.count) = (struct measurement){
        intern(MEASUREMENT_ELAPSED_TIME), intern("ns"), number_integer(ns),
        .origin = {PAPILLON_KERNEL,
                   engine_has_run(counting) ? PAPILLON_PERTURBED | ORIGIN_ROUGH : 0}};
    struct metrics metrics = metrics_of_this_machine(inputs);
    free(inputs.items);
    return metrics;
}

/* The engine's time is taken off after the event, which must not make a count fall. */
static void note_interval(struct counting *counting, struct count *earlier)
{
    struct stat_breakdown *breakdown = &counting->run->breakdown;
    struct count counts[MOST_EVENTS] = {0};
    read_all_but_engines(counting, counts, false);
    read_engines(counting, counting->uses_engine, counts);
    for (int i = 0; i < counting->list->count; i++) {
        const struct listed_event *event = &counting->list->events[i];
        if (event->clock != NO_CLOCK && counts[i].value < earlier[i].value)
            counts[i].value = earlier[i].value;
        counts[i].origin.flags &= ~ORIGIN_ROUGH; /* which is of the run so far */
        struct count total = counts[i];
        counts[i].value -= event->is_level ? 0 : earlier[i].value;
        counts[i].span_ns -= earlier[i].span_ns;
        earlier[i] = total.is_known ? total : earlier[i];
    }
    long long end_ns = counting->subject.elapsed_ns, ns = end_ns;
    if (breakdown->interval_count)
        ns -= breakdown->intervals[breakdown->interval_count - 1].end_ns;
    struct stat_interval interval = {end_ns, .events = measurements_of(counting, counts)};
    interval.metrics = metrics_of_interval(counting, interval.events, ns);
    counting->request->on_interval(&interval);
    *ARRAY_ADD(breakdown->intervals, breakdown->interval_count) = interval;
}

/* A running process works on, but its intervals and its threads must add up to its totals. */
static void stop(struct counting *counting)
{
    if (counting->threads)
        counting->thread_rows = thread_counts_finish(
            counting->threads, subject_usage(&counting->subject), &counting->thread_problems);
    read_kernels(counting, counting->last_of_kernel);
    counting->is_over = true;
    if (counting->subject.is_running && counting->uses_engine)
        engine_run_end(&counting->engine);
    subject_finish(&counting->subject);
}

static void follow(struct counting *counting)
{
    struct count earlier[MOST_EVENTS] = {0};
    long long period = (long long)counting->request->interval_ms * NS_PER_MS;
    for (bool has_ended = false; !has_ended;) {
        has_ended = gauges_wait(
            &counting->gauges,
            period ? (subject_elapsed_ns(&counting->subject) / period + 1) * period : -1);
        if (has_ended)
            stop(counting);
        if (period)
            note_interval(counting, earlier);
    }
}

/* ---- The end ---- */

static void add_row(struct thread_row *row, void *context)
{
    const struct counting *counting = context;
    struct stat_breakdown *breakdown = &counting->run->breakdown;
    struct stat_thread *thread = ARRAY_ADD(breakdown->threads, breakdown->thread_count);
    *thread = (struct stat_thread){row->pid, row->tid, row->name,
                                   .events = measurements_of(counting, row->counts)};
    for (int i = 0; i < counting->list->count; i++)
        if (counting->list->events[i].tells_work && row->counts[i].is_known)
            *ARRAY_ADD(thread->work.items, thread->work.count) =
                listed_event_measurement(&counting->list->events[i], row->counts[i]);
}

static void finish_threads(struct counting *counting, bool has_gaps)
{
    const struct strings *problems = &counting->thread_problems;
    bool are_threads_used = counting->request->by_thread || counting->subject.is_running;
    for (size_t i = 0; are_threads_used && i < problems->count; i++)
        strings_add(&counting->run->problems, problems->items[i]);
    free(problems->items);
    if (counting->request->by_thread && engine_has_run(counting) &&
        engine_counts_lack_threads(&counting->engine.shared))
        strings_add(&counting->run->problems,
                    "there were too many threads to give the software counts of each");
    if (counting->request->by_thread)
        thread_rows_join(
            &(struct thread_sources){counting->list, counting->threads, counting->thread_rows,
                                     engine_has_run(counting) ? &counting->engine.shared : NULL,
                                     has_gaps},
            add_row, counting);
}

/* Returns whether the engine has missed any work. */
static bool explain_gaps(struct counting *counting)
{
    struct strings *problems = &counting->run->problems;
    if (counting->uses_engine)
        engine_run_explain_gaps(&counting->engine, problems);
    if (engine_has_run(counting)) {
        if (!counting->subject.is_running)
            engine_run_explain_survivors(&counting->engine, problems);
        return problems->count > 0;
    }
    if (counting->uses_engine)
        counting->no_engine = problems->count ? problems->items[--problems->count]
                                              : "the command ended before its first instruction";
    if (counting->no_engine)
        strings_add(problems,
                    intern_print("%s; only what the kernel counts is shown", counting->no_engine));
    return false;
}

static const char *why_uncounted(const struct counting *counting, int position)
{
    const struct listed_event *event = &counting->list->events[position];
    if (listed_event_needs_engine(event) && counting->no_engine)
        return counting->no_engine;
    for (unsigned i = 0; i < event->engine.term_count; i++)
        if (!event->engine.terms[i].counters &&
            !counting->run->counts[event->term_positions[i]].is_known)
            position = event->term_positions[i];
    if (counting->subject.is_running && thread_counts_refusal(counting->threads, position))
        return thread_counts_refusal(counting->threads, position);
    if (*counting->attached.reasons[position])
        return counting->attached.reasons[position];
    return counting->list->events[position].engine.term_count
               ? "its formula divides by zero, or its value is too great"
               : "the kernel drops the counters of a program that gains privileges when it starts "
                 "(setuid)";
}

/* Any other signal comes at an arbitrary moment, so what the models have seen by then is as good an
 * answer as any. A shell passes its child's death on as a status. */
static bool has_crashed(const struct counting *counting)
{
    int number = launch_exit_status(counting->subject.status) - EXIT_SIGNALLED;
    return !counting->subject.is_running &&
           (number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
            number == SIGTRAP);
}

static void total_up(struct counting *counting, bool has_gaps)
{
    const struct event_list *list = counting->list;
    struct single_run *run = counting->run;
    const struct rusage *usage = subject_usage(&counting->subject);
    read_all_but_engines(counting, run->counts, true);
    if (read_engines(counting, engine_has_run(counting), run->counts))
        strings_add(&run->problems, PLAN_TILES_RAN);
    if (engine_has_run(counting) && has_crashed(counting) &&
        engine_counts_flag_unmodelled(list, &counting->engine.shared, run->counts))
        strings_add(&run->problems, "the command crashed before the models had seen its "
                                    "last 16,000 or so accesses");
    for (int i = 0; i < list->count; i++) {
        const struct listed_event *event = &list->events[i];
        bool is_engines =
            listed_event_needs_engine(event) || event->provenance == PAPILLON_ESTIMATED;
        if ((is_engines && has_gaps) ||
            (event->scope == SCOPE_PROCESS && counting->gauges.has_orphans))
            run->counts[i].origin.flags |= ORIGIN_INCOMPLETE;
        if (!run->counts[i].is_known && !counting->request->is_native && !event->is_hidden)
            uncounted_events_add(&run->uncounted, event->info.symbol, why_uncounted(counting, i));
    }
    if (counting->gauges.has_orphans)
        strings_add(&run->problems, "the command left processes that it did not wait for, so "
                                    "their I/O and memory are missing");
    if (counting->gauges.has_lost_ends)
        strings_add(&run->problems,
                    "the process ended, and took the I/O of its last moments with it");

    struct count *resources = run->counts + list->count;
    resources[RESOURCE_ELAPSED] = (struct count){
        true, counting->subject.elapsed_ns,
        .origin = {PAPILLON_KERNEL, counting->gauges.has_slow_polls ? PAPILLON_PERTURBED : 0}};
    own_time_correct_elapsed(
        counting->lost,
        engine_has_run(counting) ? counting->engine.shared.header->longest_sleep_ns : 0,
        &resources[RESOURCE_ELAPSED]);
    resources[RESOURCE_MEMORY] = (struct count){
        usage != NULL, usage ? usage->ru_maxrss * 1024LL : 0, .origin = {PAPILLON_KERNEL, 0}};
    mark_perturbed(counting, run->counts, list->count + RESOURCES);
}

void single_run_measure(const struct run_request *request, struct single_run *run)
{
    struct counting *counting = tool_allocate(1, sizeof *counting);
    *counting = (struct counting){.request = request, .list = request->list, .run = run};
    *run = (struct single_run){.breakdown = {.has_threads = request->by_thread,
                                             .has_intervals = request->interval_ms > 0}};
    start(counting);
    follow(counting);
    bool has_gaps = explain_gaps(counting);
    if (counting->threads)
        finish_threads(counting, has_gaps);
    total_up(counting, has_gaps);
    run->status = counting->subject.status;
    run->used_engine = engine_has_run(counting);
    if (counting->thread_problems.count == 0)
        own_time_share_out(counting->list, run->counts, run->used_engine, &run->breakdown);
    const struct order order = engine_counts_order(counting->list, false);
    if (run->used_engine && (order.counters & (ENGINE_CACHE_MASK | ENGINE_TLB_MASK)))
        run->breakdown.caches = caches_describe(&order.geometry);
    if (run->used_engine && !request->pid)
        run->breakdown.start_up = engine_counts_start_up(counting->list, &counting->engine.shared);

    set_stop_and_discard(&counting->attached.set);
    gauges_end(&counting->gauges);
    if (counting->threads)
        thread_counts_free(counting->threads);
    if (counting->uses_engine)
        engine_run_destroy(&counting->engine);
    free(counting);
}

void single_run_free(struct single_run *run)
{
    stat_breakdown_free(&run->breakdown);
    free(run->info.command.items);
    free(run->uncounted.items);
    free(run->problems.items);
    *run = (struct single_run){0};
}
