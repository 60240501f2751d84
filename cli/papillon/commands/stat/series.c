#include "papillon/commands/stat/series.h"

#include <math.h>
#include <unistd.h>

#include "papillon/groups/metrics.h"
#include "papillon/launch/signals.h"
#include "papillon/support/terminal.h"

static const struct {
    const char *name, *unit;
} resources[RESOURCES] = {{MEASUREMENT_ELAPSED_TIME, "ns"}, {MEASUREMENT_PEAK_MEMORY, "bytes"}};

/* Of one count, over the runs that gave it. Sums are of differences from the first, and so stay
 * small. */
struct running_sums {
    int runs;
    long long first, least, most;
    long double sum, squares, span_ns;
    papillon_origin_t origin;
};

static void add_count(struct running_sums *sums, struct count count)
{
    if (!count.is_known)
        return;
    if (sums->runs++ == 0)
        *sums =
            (struct running_sums){1, count.value, count.value, count.value, .origin = count.origin};
    long double difference = count.value - sums->first;
    sums->sum += difference;
    sums->span_ns += count.span_ns;
    sums->squares += difference * difference;
    sums->least = count.value < sums->least ? count.value : sums->least;
    sums->most = count.value > sums->most ? count.value : sums->most;
    sums->origin = origin_merge(sums->origin, count.origin);
}

static struct count mean_of(const struct running_sums *sums)
{
    return (struct count){true, sums->first + llroundl(sums->sum / sums->runs), sums->origin,
                          llroundl(sums->span_ns / sums->runs)};
}

static struct spread spread_of(const struct running_sums *sums)
{
    if (sums->runs < 2)
        return (struct spread){0};
    long double mean = sums->sum / sums->runs;
    long double variance = fmaxl(0, sums->squares - sums->sum * mean) / (sums->runs - 1);
    return (struct spread){true, number_integer(sums->least), number_integer(sums->most),
                           number_real((double)sqrtl(variance))};
}

/* Each run gets the same input, if that is a file. */
static void run_once(const struct run_request *request, struct single_run *run)
{
    static off_t start = -2;
    if (start == -2)
        start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    else if (start >= 0)
        lseek(STDIN_FILENO, start, SEEK_SET);
    single_run_measure(request, run);
}

static void clean_times(const struct run_request *request, struct single_run *run)
{
    struct single_run native;
    run_once(&(struct run_request){.command = request->command,
                                   .list = request->list,
                                   .is_native = true},
             &native);
    for (int i = 0; native.status == run->status && i < request->list->count + RESOURCES; i++)
        if (native.counts[i].is_known)
            run->counts[i] = native.counts[i];
    if (native.status != run->status)
        strings_add(&run->problems,
                    intern_print("the native run ended with status %d, so its times are not used",
                                 launch_exit_status(native.status)));
    single_run_free(&native);
}

static void add_uncounted(struct stat_result *result, struct uncounted_events more)
{
    for (size_t i = 0; i < more.count; i++)
        uncounted_events_add(&result->uncounted, more.items[i].name, more.items[i].reason);
}

static void add_run(struct stat_result *result, struct running_sums *sums,
                    const struct event_list *list, const struct single_run *run)
{
    for (int i = 0; i < list->count + RESOURCES; i++)
        add_count(&sums[i], run->counts[i]);
    for (size_t i = 0; i < run->problems.count; i++)
        strings_add_once(&result->problems, run->problems.items[i]);
    add_uncounted(result, run->uncounted);
    result->runs++;
}

/* An event that some run could not count is left out. */
static void add_means(struct stat_result *result, const struct running_sums *sums,
                      const struct event_list *list, bool shows_fallbacks)
{
    for (int i = 0; i < list->count; i++) {
        if (sums[i].runs < result->runs || list->events[i].is_hidden ||
            (list->events[i].is_fallback && !shows_fallbacks))
            continue;
        struct measurement *event = ARRAY_ADD(result->events.items, result->events.count);
        *event = listed_event_measurement(&list->events[i], mean_of(&sums[i]));
        event->spread = spread_of(&sums[i]);
    }
    for (int i = 0; i < RESOURCES; i++) {
        const struct running_sums *own = &sums[list->count + i];
        if (!own->runs)
            continue;
        *ARRAY_ADD(result->resources.items, result->resources.count) = (struct measurement){
            intern(resources[i].name), intern(resources[i].unit),
            number_integer(mean_of(own).value), own->origin, .spread = spread_of(own)};
    }
}

static void add_metrics(struct stat_result *result)
{
    struct measurements all = {0};
    for (size_t i = 0; i < result->events.count; i++)
        *ARRAY_ADD(all.items, all.count) = result->events.items[i];
    for (size_t i = 0; i < result->resources.count; i++)
        *ARRAY_ADD(all.items, all.count) = result->resources.items[i];
    metrics_warn_of_faults();
    result->metrics = metrics_of_this_machine(all);
    free(all.items);
    for (size_t i = 0; i < result->breakdown.thread_count; i++) {
        struct stat_thread *thread = &result->breakdown.threads[i];
        thread->metrics = metrics_of_this_machine(thread->events);
    }
}

struct stat_result series_run(const struct run_request *request, int runs, bool cleans_time,
                              int *status)
{
    struct running_sums sums[MOST_EVENTS + RESOURCES] = {0};
    struct stat_result result = {0};
    struct single_run run = {0};
    add_uncounted(&result, request->list->uncounted);
    do {
        single_run_free(&run);
        if (runs > 1)
            terminal_progress("Runs", (size_t)result.runs, (size_t)runs);
        run_once(request, &run);
        if (cleans_time && run.used_engine && !signals_asked_to_stop())
            clean_times(request, &run);
        /* A run that was cut short would spoil the mean of whole ones. */
        if (result.runs && (run.status != 0 || signals_asked_to_stop())) {
            strings_add(&result.problems,
                        intern_print("run %lld ended with status %d, and is left out",
                                     result.runs + 1, launch_exit_status(run.status)));
            break;
        }
        add_run(&result, sums, request->list, &run);
    } while (result.runs < runs && run.status == 0 && !signals_asked_to_stop());
    terminal_end_progress();

    *status = run.status;
    result.run = run.info;
    run.info = (struct run_info){0};
    result.exit_status = launch_exit_status(run.status);
    result.breakdown = run.breakdown;
    run.breakdown = (struct stat_breakdown){0};
    add_means(&result, sums, request->list, !run.used_engine);
    add_metrics(&result);
    single_run_free(&run);
    return result;
}
