#include "papillon/commands/stat/series.h"

#include <math.h>
#include <unistd.h>

#include "papillon/groups/groups.h"
#include "papillon/launch/ranks.h"
#include "papillon/results/measurement.h"
#include "papillon/support/terminal.h"

enum { FORMAT_VERSION = 1 };

static const struct {
    const char *name, *unit;
} resources[RESOURCES] = {{"elapsed time", "ns"}, {"peak memory", "bytes"}};

/* Of one count, over the runs that gave it. Sums are of differences from the first, and so stay
 * small. */
struct spread {
    int runs;
    long long first, least, most;
    long double sum, squares;
    papillon_origin_t origin;
};

static void add_count(struct spread *spread, struct count count)
{
    if (!count.is_known)
        return;
    if (spread->runs++ == 0)
        *spread = (struct spread){1, count.value, count.value, count.value, 0, 0, count.origin};
    long double difference = count.value - spread->first;
    spread->sum += difference;
    spread->squares += difference * difference;
    spread->least = count.value < spread->least ? count.value : spread->least;
    spread->most = count.value > spread->most ? count.value : spread->most;
    spread->origin = quantity_merge(spread->origin, count.origin);
}

static json_t *mean_of(const struct spread *spread)
{
    return json_integer(spread->first + llroundl(spread->sum / spread->runs));
}

static json_t *with_spread(json_t *quantity, const struct spread *spread)
{
    long double mean = spread->sum / spread->runs;
    if (spread->runs > 1)
        json_object_set_new(quantity, "spread",
                            json_pack("{sI sI sf}", "min", spread->least, "max", spread->most,
                                      "deviation",
                                      (double)sqrtl(fmaxl(0, spread->squares - spread->sum * mean) /
                                                    (spread->runs - 1))));
    return quantity;
}

static void append_new_ones(json_t *all, const json_t *more)
{
    for (size_t i = 0; i < json_array_size(more); i++) {
        size_t j = 0;
        while (j < json_array_size(all) &&
               !json_equal(json_array_get(all, j), json_array_get(more, i)))
            j++;
        if (j == json_array_size(all))
            json_array_append(all, json_array_get(more, i));
    }
}

/* Each run gets the same input, if that is a file. */
static void run_once(const struct request *request, struct trial *trial)
{
    static off_t start = -2;
    if (start == -2)
        start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    else if (start >= 0)
        lseek(STDIN_FILENO, start, SEEK_SET);
    trial_run(request, trial);
}

static void clean_times(const struct request *request, struct trial *trial)
{
    struct trial native;
    run_once(&(struct request){.command = request->command,
                               .choice = request->choice,
                               .is_native = true},
             &native);
    for (int i = 0; native.status == trial->status && i < request->choice->count + RESOURCES; i++)
        if (native.counts[i].is_known)
            trial->counts[i] = native.counts[i];
    if (native.status != trial->status)
        json_array_append_new(
            trial->problems,
            json_sprintf("the native run ended with status %d, so its times are not used",
                         launch_exit_status(native.status)));
    trial_free(&native);
}

static void add_quantities(json_t *result, const struct choice *choice,
                           const struct spread *spreads, bool shows_spares)
{
    json_t *events = json_array(), *used = json_array();
    for (int i = 0; i < choice->count; i++)
        if (spreads[i].runs == spreads[choice->count + RESOURCE_ELAPSED].runs &&
            (shows_spares || !choice->events[i].is_spare))
            json_array_append_new(
                events, with_spread(chosen_quantity(&choice->events[i], mean_of(&spreads[i]),
                                                    spreads[i].origin),
                                    &spreads[i]));
    for (int i = 0; i < RESOURCES; i++) {
        const struct spread *spread = &spreads[choice->count + i];
        json_t *quantity =
            quantity_make(resources[i].name, mean_of(spread), resources[i].unit, spread->origin);
        json_array_append_new(used, with_spread(quantity, spread));
    }
    json_t *all = json_copy(events);
    json_array_extend(all, used);
    json_object_update_new(result, json_pack("{so so so}", "events", events, "resources", used,
                                             "metrics", groups_metrics_here(all)));
    json_decref(all);
}

static void add_metrics_to_each(json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_object_set_new(row, "metrics", groups_metrics_here(json_object_get(row, "events")));
    }
}

json_t *series_run(const struct request *request, int runs, bool cleans_time, int *status)
{
    const struct choice *choice = request->choice;
    struct spread spreads[MOST_CHOSEN + RESOURCES] = {0};
    struct trial trial = {0};
    json_t *problems = json_array(), *unavailable = json_array();
    int done = 0;
    append_new_ones(unavailable, choice->unavailable);
    do {
        trial_free(&trial);
        if (runs > 1)
            terminal_progress("Runs", (size_t)done, (size_t)runs);
        run_once(request, &trial);
        if (cleans_time && trial.used_engine && !launch_was_interrupted())
            clean_times(request, &trial);
        /* A run that was cut short would spoil the mean of whole ones. */
        if (done && (trial.status != 0 || launch_was_interrupted())) {
            json_array_append_new(problems,
                                  json_sprintf("run %d ended with status %d, and is left out",
                                               done + 1, launch_exit_status(trial.status)));
            break;
        }
        for (int i = 0; i < choice->count + RESOURCES; i++)
            add_count(&spreads[i], trial.counts[i]);
        append_new_ones(problems, trial.problems);
        append_new_ones(unavailable, trial.unavailable);
    } while (++done < runs && trial.status == 0 && !launch_was_interrupted());
    terminal_end_progress();

    *status = trial.status;
    json_t *result =
        json_pack("{ss si}", "format", "papillon-stat", "format_version", FORMAT_VERSION);
    ranks_describe(result, request->command);
    json_object_update_new(
        result, json_pack("{si si}", "runs", done, "exit_status", launch_exit_status(*status)));
    add_quantities(result, choice, spreads, !trial.used_engine);
    add_metrics_to_each(trial.threads);
    if (request->by_thread)
        json_object_set(result, "threads", trial.threads);
    if (request->interval_ms)
        json_object_set(result, "intervals", trial.intervals);
    json_object_update_new(result,
                           json_pack("{so so}", "unavailable", unavailable, "problems", problems));
    trial_free(&trial);
    return result;
}
