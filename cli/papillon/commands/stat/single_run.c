/* The kernel can count a whole family of processes from outside, even those that are killed or
 * cannot be entered. An agent is used only for what it cannot: the engine's events, and each
 * thread's share. */
#include "papillon/commands/stat/single_run.h"

#include <string.h>

#include "common/tool.h"
#include "papillon/commands/stat/gauges.h"
#include "papillon/launch/program.h"
#include "papillon/launch/shared_counts.h"
#include "papillon/results/measurement.h"
#include "papillon/support/output.h"

enum { LONGEST_TICK_MS = 20, TICKS_IN_AN_INTERVAL = 10 };

struct watch {
    const struct request *request;
    const struct choice *choice;
    enum obstacle obstacle;
    bool uses_engine;
    struct board *board;        /* NULL if there is no agent */
    int places[MOST_CHOSEN];    /* on the board; -1 for an event that is not */
    bool by_agent[MOST_CHOSEN]; /* its total is the sum of the threads' */
    struct outside outside;
    struct gauges gauges;
    struct launch launch;
};

static bool is_for_threads(const struct chosen *event)
{
    return event->scope == SCOPE_THREAD && !strcasestr(event->info.symbol, "duration_time");
}

static bool can_attach(void)
{
    return PAPI_query_named_event("perf::ALIGNMENT-FAULTS") == PAPI_OK;
}

/* The first event is the clock on which the agent posts. */
static void make_board(struct watch *watch, bool counts_everything)
{
    const char *names[BOARD_EVENTS] = {TASK_CLOCK};
    int count = 1, tick_ms = watch->request->interval_ms / TICKS_IN_AN_INTERVAL;
    for (int i = 0; i < watch->choice->count; i++) {
        const struct chosen *event = &watch->choice->events[i];
        /* The agent leaves the engine's own time out of estimated cycles. */
        bool is_engines = chosen_needs_engine(event) || event->provenance == PAPILLON_ESTIMATED;
        if (is_engines ? chosen_needs_engine(event) && !watch->uses_engine
                       : !counts_everything || !is_for_threads(event))
            continue;
        /* The PMU has no room to count an event twice. */
        watch->by_agent[i] =
            (is_engines && watch->uses_engine) || event->provenance == PAPILLON_HARDWARE;
        watch->places[i] = strcmp(event->info.symbol, TASK_CLOCK) == 0 ? 0 : count++;
        names[watch->places[i]] = event->info.symbol;
    }
    tick_ms = !watch->request->interval_ms || tick_ms > LONGEST_TICK_MS ? LONGEST_TICK_MS : tick_ms;
    watch->board = boards_create("stat.so", names, count, watch->choice->is_multiplexed,
                                 (tick_ms ? tick_ms : 1) * NS_PER_MS);
}

static void start(struct watch *watch)
{
    const struct request *request = watch->request;
    bool counts_everything = request->by_thread || (request->interval_ms && !can_attach()),
         wanted[MOST_CHOSEN];
    watch->obstacle = obstacle_of(request->command[0]);
    watch->uses_engine =
        !watch->obstacle && !request->is_native && choice_needs_engine(watch->choice);
    for (int i = 0; i < watch->choice->count; i++)
        watch->places[i] = -1;
    if (watch->uses_engine || (counts_everything && !watch->obstacle))
        make_board(watch, counts_everything);
    /* The kernel drops the counters of a program that gains privileges. */
    for (int i = 0; i < watch->choice->count; i++)
        wanted[i] =
            !watch->by_agent[i] && !chosen_needs_engine(&watch->choice->events[i]) &&
            !chosen_is_gauge(&watch->choice->events[i]) &&
            (watch->obstacle != OBSTACLE_PRIVILEGED || !is_for_threads(&watch->choice->events[i]));
    watch->launch = launch_prepare(request->command, watch->board);
    outside_start(&watch->outside, watch->choice, wanted, watch->launch.pid);
    gauges_start(&watch->gauges, watch->choice, &watch->launch, watch->outside.reasons);
    launch_release(&watch->launch);
}

static struct count count_in(const struct watch *watch, const struct slot *slot, int event)
{
    const struct slot_count *count = &slot->counts[watch->places[event]];
    int provenance = count->provenance;
    return (struct count){
        true,
        count->value,
        {provenance ? (papillon_provenance_t)provenance : watch->choice->events[event].provenance,
         count->flags}};
}

static struct count sum_of_threads(const struct watch *watch, int event)
{
    struct count sum = {true, 0, {watch->choice->events[event].provenance, 0}};
    for (size_t i = 0; i < boards_slot_count(watch->board); i++) {
        const struct slot *slot = board_slot(watch->board, i);
        if (boards_is_thread(slot)) {
            struct count count = count_in(watch, slot, event);
            sum.value += count.value;
            sum.origin = quantity_merge(sum.origin, count.origin);
        }
    }
    return sum;
}

static void read_counts(struct watch *watch, struct count *counts, bool is_final)
{
    for (int i = 0; i < watch->choice->count; i++)
        if (watch->board && watch->places[i] >= 0 && watch->outside.positions[i] < 0)
            counts[i] = sum_of_threads(watch, i);
    outside_read(&watch->outside, watch->choice, counts);
    gauges_read(&watch->gauges, counts, is_final);
}

/* An agent takes memory and reads files, even if the engine does not run. */
static void mark_perturbed(const struct watch *watch, struct count *counts, int count)
{
    for (int i = 0; watch->board && i < count; i++) {
        const struct chosen *event = i < watch->choice->count ? &watch->choice->events[i] : NULL;
        if (watch->uses_engine ? !event || !chosen_needs_engine(event)
                               : event && event->scope == SCOPE_PROCESS)
            counts[i].origin.flags |= PAPILLON_PERTURBED;
    }
}

static json_t *quantities_of(const struct watch *watch, struct count *counts)
{
    json_t *quantities = json_array();
    mark_perturbed(watch, counts, watch->choice->count);
    for (int i = 0; i < watch->choice->count; i++) {
        const struct chosen *event = &watch->choice->events[i];
        if (counts[i].is_known && !event->is_spare)
            json_array_append_new(quantities, chosen_quantity(event, json_integer(counts[i].value),
                                                              counts[i].origin));
    }
    return quantities;
}

static void note_interval(struct watch *watch, struct count *earlier, json_t *intervals)
{
    struct count counts[MOST_CHOSEN] = {0};
    read_counts(watch, counts, false);
    for (int i = 0; i < watch->choice->count; i++) {
        long long total = counts[i].value;
        counts[i].value -= watch->choice->events[i].is_level ? 0 : earlier[i].value;
        earlier[i].value = counts[i].is_known ? total : earlier[i].value;
    }
    json_t *interval = json_pack("{sI so}", "end_ns", watch->launch.elapsed_ns, "events",
                                 quantities_of(watch, counts));
    watch->request->on_interval(interval);
    json_array_append_new(intervals, interval);
}

static void follow(struct watch *watch, json_t *intervals)
{
    struct count earlier[MOST_CHOSEN] = {0};
    long long period = (long long)watch->request->interval_ms * NS_PER_MS;
    for (bool has_ended = false; !has_ended;) {
        has_ended =
            gauges_wait(&watch->gauges,
                        period ? (launch_elapsed_ns(&watch->launch) / period + 1) * period : -1);
        if (period)
            note_interval(watch, earlier, intervals);
    }
}

static void list_threads(const struct watch *watch, json_t *threads)
{
    for (size_t index = 0; index < boards_slot_count(watch->board); index++) {
        const struct slot *slot = board_slot(watch->board, index);
        struct count counts[MOST_CHOSEN] = {0};
        char name[BOARD_NAME_SIZE + 1] = "";
        if (!boards_is_thread(slot))
            continue;
        for (int i = 0; i < watch->choice->count; i++) {
            if (watch->places[i] >= 0)
                counts[i] = count_in(watch, slot, i);
            counts[i].origin.flags |= slot->state == SLOT_ENDED ? 0 : QUANTITY_INCOMPLETE;
        }
        memcpy(name, slot->name, BOARD_NAME_SIZE);
        json_array_append_new(threads,
                              json_pack("{si si so so}", "pid", slot->pid, "tid", slot->tid, "name",
                                        output_text(name), "events", quantities_of(watch, counts)));
    }
}

static char *why_not_entered(const struct watch *watch)
{
    if (watch->board && *watch->board->failure)
        return tool_print("%.*s", (int)sizeof watch->board->failure, watch->board->failure);
    return tool_print("%s %s, so the engine cannot enter it", watch->request->command[0],
                      obstacle_text(watch->obstacle));
}

static void total_up(struct watch *watch, struct trial *trial, bool was_entered)
{
    const struct choice *choice = watch->choice;
    char *kept_out = why_not_entered(watch);
    bool has_gaps = json_array_size(trial->problems) > 0;
    read_counts(watch, trial->counts, true);
    for (int i = 0; i < choice->count; i++) {
        struct count *count = &trial->counts[i];
        struct count usage = outside_usage(&choice->events[i], &watch->launch.usage);
        bool is_agents = watch->places[i] >= 0 && watch->outside.positions[i] < 0;
        if (is_agents && was_entered && (watch->by_agent[i] || !usage.is_known))
            count->origin.flags |= has_gaps ? QUANTITY_INCOMPLETE : 0;
        else if (is_agents || !count->is_known ||
                 (choice->events[i].is_level && usage.is_known && usage.value > count->value))
            *count = usage;
        if (choice->events[i].scope == SCOPE_PROCESS && watch->gauges.has_orphans)
            count->origin.flags |= QUANTITY_INCOMPLETE;
        if (!count->is_known && !watch->request->is_native)
            json_array_append_new(
                trial->unavailable,
                json_pack("{so so}", "name", output_text(choice->events[i].info.symbol), "reason",
                          output_text(*watch->outside.reasons[i] ? watch->outside.reasons[i]
                                                                 : kept_out)));
    }
    if (!was_entered && !watch->request->is_native &&
        (choice_needs_engine(choice) || watch->request->by_thread)) {
        char *problem =
            tool_print("%s: only what the kernel counts for the whole command is shown", kept_out);
        json_array_append_new(trial->problems, output_text(problem));
        free(problem);
    }
    if (watch->gauges.has_orphans)
        json_array_append_new(trial->problems,
                              json_string("the command left processes that it did not wait for, so "
                                          "their I/O and memory are missing"));
    free(kept_out);
}

void trial_run(const struct request *request, struct trial *trial)
{
    struct watch *watch = tool_allocate(1, sizeof *watch);
    *watch = (struct watch){.request = request, .choice = request->choice};
    *trial = (struct trial){.threads = json_array(),
                            .intervals = json_array(),
                            .unavailable = json_array(),
                            .problems = json_array()};
    start(watch);
    follow(watch, trial->intervals);
    bool was_entered = watch->board && boards_was_entered(watch->board);
    if (was_entered)
        boards_explain_gaps(watch->board, &watch->launch, 0, trial->problems);
    if (was_entered && request->by_thread)
        list_threads(watch, trial->threads);
    total_up(watch, trial, was_entered);

    struct count *resources = trial->counts + watch->choice->count;
    resources[RESOURCE_ELAPSED] =
        (struct count){true,
                       watch->launch.elapsed_ns,
                       {PAPILLON_KERNEL, watch->gauges.has_slow_looks ? PAPILLON_PERTURBED : 0}};
    resources[RESOURCE_MEMORY] =
        (struct count){true, watch->launch.usage.ru_maxrss * 1024LL, {PAPILLON_KERNEL, 0}};
    trial->status = watch->launch.status;
    trial->used_engine = was_entered && watch->uses_engine;
    if (was_entered)
        mark_perturbed(watch, trial->counts, watch->choice->count + RESOURCES);
    outside_discard(&watch->outside.set);
    gauges_end(&watch->gauges);
    if (watch->board)
        boards_destroy(watch->board);
    free(watch);
}

void trial_free(struct trial *trial)
{
    json_decref(trial->threads);
    json_decref(trial->intervals);
    json_decref(trial->unavailable);
    json_decref(trial->problems);
}
