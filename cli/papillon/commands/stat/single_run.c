/* The kernel can count a whole family of processes from outside, even those that are killed or
 * cannot be entered. An agent is used only for what it cannot: the engine's events, and each
 * thread's share. */
#include "papillon/commands/stat/single_run.h"

#include <string.h>

#include "common/events.h"
#include "papillon/commands/stat/gauges.h"
#include "papillon/launch/program.h"
#include "papillon/launch/shared_counts.h"

enum { LONGEST_TICK_MS = 20, TICKS_IN_AN_INTERVAL = 10 };

struct counting {
    const struct run_request *request;
    const struct event_list *list;
    enum preloading preloading;
    bool uses_engine;
    struct board *shared;                /* NULL if there is no agent */
    int shared_positions[MOST_EVENTS];   /* in the shared counts; -1 for an event that is not */
    bool is_sum_of_threads[MOST_EVENTS]; /* and not counted by the attached set */
    struct attached_set attached;
    struct gauges gauges;
    struct launch launch;
};

static bool is_for_threads(const struct listed_event *event)
{
    return event->scope == SCOPE_THREAD && !strcasestr(event->info.symbol, "duration_time");
}

static bool can_attach(void)
{
    return PAPI_query_named_event("perf::ALIGNMENT-FAULTS") == PAPI_OK;
}

/* The first event is the clock on which the agent posts. */
static void share_counts(struct counting *counting, bool counts_everything)
{
    const char *names[BOARD_EVENTS] = {TASK_CLOCK};
    int count = 1, tick_ms = counting->request->interval_ms / TICKS_IN_AN_INTERVAL;
    for (int i = 0; i < counting->list->count; i++) {
        const struct listed_event *event = &counting->list->events[i];
        /* The agent leaves the engine's own time out of estimated cycles. */
        bool is_engines =
            listed_event_needs_engine(event) || event->provenance == PAPILLON_ESTIMATED;
        if (is_engines ? listed_event_needs_engine(event) && !counting->uses_engine
                       : !counts_everything || !is_for_threads(event))
            continue;
        /* The PMU has no room to count an event twice. */
        counting->is_sum_of_threads[i] =
            (is_engines && counting->uses_engine) || event->provenance == PAPILLON_HARDWARE;
        counting->shared_positions[i] = strcmp(event->info.symbol, TASK_CLOCK) == 0 ? 0 : count++;
        names[counting->shared_positions[i]] = event->info.symbol;
    }
    tick_ms =
        !counting->request->interval_ms || tick_ms > LONGEST_TICK_MS ? LONGEST_TICK_MS : tick_ms;
    counting->shared = shared_counts_create("stat.so", names, count, counting->list->is_multiplexed,
                                            (tick_ms ? tick_ms : 1) * NS_PER_MS);
}

static void start(struct counting *counting)
{
    const struct run_request *request = counting->request;
    bool counts_everything = request->by_thread || (request->interval_ms && !can_attach()),
         wanted[MOST_EVENTS];
    counting->preloading = program_preloading(request->command[0]);
    bool can_preload = counting->preloading == PRELOAD_POSSIBLE;
    counting->uses_engine =
        can_preload && !request->is_native && event_list_needs_engine(counting->list);
    for (int i = 0; i < counting->list->count; i++)
        counting->shared_positions[i] = -1;
    if (counting->uses_engine || (counts_everything && can_preload))
        share_counts(counting, counts_everything);
    /* The kernel drops the counters of a program that gains privileges. */
    for (int i = 0; i < counting->list->count; i++)
        wanted[i] = !counting->is_sum_of_threads[i] &&
                    !listed_event_needs_engine(&counting->list->events[i]) &&
                    !listed_event_is_gauge(&counting->list->events[i]) &&
                    (counting->preloading != PRELOAD_PRIVILEGED ||
                     !is_for_threads(&counting->list->events[i]));
    counting->launch = launch_prepare(request->command, counting->shared);
    attached_set_start(&counting->attached, counting->list, wanted, counting->launch.pid);
    gauges_start(&counting->gauges, counting->list, &counting->launch, counting->attached.reasons);
    launch_release(&counting->launch);
}

static struct count count_in(const struct counting *counting, const struct slot *slot, int event)
{
    const struct slot_count *count = &slot->counts[counting->shared_positions[event]];
    int provenance = count->provenance;
    return (struct count){
        true,
        count->value,
        {provenance ? (papillon_provenance_t)provenance : counting->list->events[event].provenance,
         count->flags}};
}

static struct count sum_of_threads(const struct counting *counting, int event)
{
    struct count sum = {true, 0, {counting->list->events[event].provenance, 0}};
    for (size_t i = 0; i < shared_counts_slots(counting->shared); i++) {
        const struct slot *slot = shared_counts_thread(counting->shared, i);
        if (slot) {
            struct count count = count_in(counting, slot, event);
            sum.value += count.value;
            sum.origin = origin_merge(sum.origin, count.origin);
        }
    }
    return sum;
}

static void read_counts(struct counting *counting, struct count *counts, bool is_final)
{
    for (int i = 0; i < counting->list->count; i++)
        if (counting->shared && counting->shared_positions[i] >= 0 &&
            counting->attached.positions[i] < 0)
            counts[i] = sum_of_threads(counting, i);
    attached_set_read(&counting->attached, counting->list, counts);
    gauges_read(&counting->gauges, counts, is_final);
}

/* An agent takes memory and reads files, even if the engine does not run. */
static void mark_perturbed(const struct counting *counting, struct count *counts, int count)
{
    for (int i = 0; counting->shared && i < count; i++) {
        const struct listed_event *event =
            i < counting->list->count ? &counting->list->events[i] : NULL;
        if (counting->uses_engine ? !event || !listed_event_needs_engine(event)
                                  : event && event->scope == SCOPE_PROCESS)
            counts[i].origin.flags |= PAPILLON_PERTURBED;
    }
}

static struct measurements measurements_of(const struct counting *counting, struct count *counts)
{
    struct measurements measurements = {0};
    mark_perturbed(counting, counts, counting->list->count);
    for (int i = 0; i < counting->list->count; i++) {
        const struct listed_event *event = &counting->list->events[i];
        if (counts[i].is_known && !event->is_fallback)
            *ARRAY_ADD(measurements.items, measurements.count) =
                listed_event_measurement(event, counts[i]);
    }
    return measurements;
}

static void note_interval(struct counting *counting, struct count *earlier,
                          struct stat_breakdown *breakdown)
{
    struct count counts[MOST_EVENTS] = {0};
    read_counts(counting, counts, false);
    for (int i = 0; i < counting->list->count; i++) {
        long long total = counts[i].value;
        counts[i].value -= counting->list->events[i].is_level ? 0 : earlier[i].value;
        earlier[i].value = counts[i].is_known ? total : earlier[i].value;
    }
    struct stat_interval interval = {counting->launch.elapsed_ns,
                                     measurements_of(counting, counts)};
    counting->request->on_interval(&interval);
    *ARRAY_ADD(breakdown->intervals, breakdown->interval_count) = interval;
}

static void follow(struct counting *counting, struct stat_breakdown *breakdown)
{
    struct count earlier[MOST_EVENTS] = {0};
    long long period = (long long)counting->request->interval_ms * NS_PER_MS;
    for (bool has_ended = false; !has_ended;) {
        has_ended =
            gauges_wait(&counting->gauges,
                        period ? (launch_elapsed_ns(&counting->launch) / period + 1) * period : -1);
        if (period)
            note_interval(counting, earlier, breakdown);
    }
}

static void list_threads(const struct counting *counting, struct stat_breakdown *breakdown)
{
    for (size_t index = 0; index < shared_counts_slots(counting->shared); index++) {
        const struct slot *slot = shared_counts_thread(counting->shared, index);
        struct count counts[MOST_EVENTS] = {0};
        if (!slot)
            continue;
        for (int i = 0; i < counting->list->count; i++) {
            if (counting->shared_positions[i] >= 0)
                counts[i] = count_in(counting, slot, i);
            counts[i].origin.flags |= slot->state == SLOT_ENDED ? 0 : ORIGIN_INCOMPLETE;
        }
        *ARRAY_ADD(breakdown->threads, breakdown->thread_count) =
            (struct stat_thread){slot->pid, slot->tid, shared_counts_name(slot),
                                 .events = measurements_of(counting, counts)};
    }
}

static char *why_no_agent(const struct counting *counting)
{
    if (counting->shared && *counting->shared->failure)
        return tool_print("%.*s", (int)sizeof counting->shared->failure, counting->shared->failure);
    return tool_print("%s %s, so the engine cannot enter it", counting->request->command[0],
                      program_why_not_preloaded(counting->preloading));
}

static void total_up(struct counting *counting, struct single_run *run, bool agent_ran)
{
    const struct event_list *list = counting->list;
    char *kept_out = why_no_agent(counting);
    bool has_gaps = run->problems.count > 0;
    read_counts(counting, run->counts, true);
    for (int i = 0; i < list->count; i++) {
        struct count *count = &run->counts[i];
        struct count usage = usage_count(&list->events[i], &counting->launch.usage);
        bool is_agents = counting->shared_positions[i] >= 0 && counting->attached.positions[i] < 0;
        if (is_agents && agent_ran && (counting->is_sum_of_threads[i] || !usage.is_known))
            count->origin.flags |= has_gaps ? ORIGIN_INCOMPLETE : 0;
        else if (is_agents || !count->is_known ||
                 (list->events[i].is_level && usage.is_known && usage.value > count->value))
            *count = usage;
        if (list->events[i].scope == SCOPE_PROCESS && counting->gauges.has_orphans)
            count->origin.flags |= ORIGIN_INCOMPLETE;
        if (!count->is_known && !counting->request->is_native)
            uncounted_events_add(&run->uncounted, list->events[i].info.symbol,
                                 *counting->attached.reasons[i] ? counting->attached.reasons[i]
                                                                : kept_out);
    }
    if (!agent_ran && !counting->request->is_native &&
        (event_list_needs_engine(list) || counting->request->by_thread))
        strings_add(&run->problems,
                    intern_print("%s: only what the kernel counts for the whole command is shown",
                                 kept_out));
    if (counting->gauges.has_orphans)
        strings_add(&run->problems, "the command left processes that it did not wait for, so "
                                    "their I/O and memory are missing");
    free(kept_out);
}

void single_run_measure(const struct run_request *request, struct single_run *run)
{
    struct counting *counting = tool_allocate(1, sizeof *counting);
    *counting = (struct counting){.request = request, .list = request->list};
    *run = (struct single_run){.breakdown = {.has_threads = request->by_thread,
                                             .has_intervals = request->interval_ms > 0}};
    start(counting);
    follow(counting, &run->breakdown);
    bool agent_ran = counting->shared && shared_counts_agent_ran(counting->shared);
    if (agent_ran)
        shared_counts_explain_gaps(counting->shared, &counting->launch, 0, &run->problems);
    if (agent_ran && request->by_thread)
        list_threads(counting, &run->breakdown);
    total_up(counting, run, agent_ran);

    struct count *resources = run->counts + counting->list->count;
    resources[RESOURCE_ELAPSED] =
        (struct count){true,
                       counting->launch.elapsed_ns,
                       {PAPILLON_KERNEL, counting->gauges.has_slow_polls ? PAPILLON_PERTURBED : 0}};
    resources[RESOURCE_MEMORY] =
        (struct count){true, counting->launch.usage.ru_maxrss * 1024LL, {PAPILLON_KERNEL, 0}};
    run->status = counting->launch.status;
    run->used_engine = agent_ran && counting->uses_engine;
    if (agent_ran)
        mark_perturbed(counting, run->counts, counting->list->count + RESOURCES);
    set_stop_and_discard(&counting->attached.set);
    gauges_end(&counting->gauges);
    if (counting->shared)
        shared_counts_destroy(counting->shared);
    free(counting);
}

void single_run_free(struct single_run *run)
{
    stat_breakdown_free(&run->breakdown);
    free(run->uncounted.items);
    free(run->problems.items);
    *run = (struct single_run){0};
}
