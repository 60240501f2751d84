/* papillon stat: its command line. */
#include <limits.h>
#include <unistd.h>

#include "papillon/commands/commands.h"
#include "papillon/commands/stat/series.h"
#include "papillon/launch/caches.h"
#include "papillon/launch/ranks.h"
#include "papillon/launch/signals.h"
#include "papillon/render/csv.h"
#include "papillon/render/output.h"
#include "papillon/render/print.h"

enum { PER_THREAD = 256, INTERVAL, CLEAN_TIME, JSON, CSV, PID, CACHES };
enum {
    MOST_RUNS = 100000,
    MOST_SELECTIONS = 256,
    SHORTEST_INTERVAL_MS = 10,
    LONGEST_INTERVAL_MS = 86400000
};

static struct {
    /* Events can be looked up only once the library is initialised. */
    struct {
        int option;
        const char *text;
    } selections[MOST_SELECTIONS];
    size_t selection_count;
    int runs;
    bool cleans_time;
    const char *json, *csv, *caches;
    struct run_request request;
} options = {.runs = 1};

static void take_option(int option, const char *argument)
{
    if ((option == 'e' || option == 'g') && options.selection_count == MOST_SELECTIONS)
        tool_refuse("-e and -g may be given at most %d times", MOST_SELECTIONS);
    if (option == 'e' || option == 'g') {
        options.selections[options.selection_count].option = option;
        options.selections[options.selection_count++].text = argument;
    } else if (option == 'r') {
        options.runs = tool_number(option, argument, 1, MOST_RUNS);
    } else if (option == INTERVAL) {
        options.request.interval_ms =
            tool_named_number("--interval", argument, SHORTEST_INTERVAL_MS, LONGEST_INTERVAL_MS);
    } else if (option == PID) {
        options.request.pid = tool_named_number("--pid", argument, 1, INT_MAX);
    } else if (option == CACHES) {
        options.caches = argument;
    } else if (option == JSON || option == CSV) {
        *(option == JSON ? &options.json : &options.csv) = argument;
        signals_survive(SIGPIPE);
    } else {
        *(option == PER_THREAD ? &options.request.by_thread : &options.cleans_time) = true;
    }
}

static void add_selections(struct event_list *list)
{
    for (size_t i = 0; i < options.selection_count; i++)
        (options.selections[i].option == 'e' ? event_list_add_events : event_list_add_group)(
            list, options.selections[i].text);
    if (options.selection_count == 0)
        event_list_add_group(list, "summary");
}

static void list_events(struct event_list *list)
{
    add_selections(list);
    if (event_list_leave_pmu(list))
        add_selections(list);
    event_list_finish(list, options.request.by_thread);
}

/* Each piece of text goes out whole, so that ranks which share a terminal do not mix their lines.
 */
static void print_and_flush(const struct stat_interval *interval)
{
    print_stat_interval(interval);
    fflush(stderr);
}

static void write_json(FILE *file, const void *result)
{
    struct json_stream json = output_begin_json(file);
    stat_result_write(result, &json);
    output_end_json(&json);
}

static void write_csv(FILE *file, const void *result)
{
    csv_write_stat(result, file);
}

/* On one line, so that it can be taken from a log that many ranks share. */
static void show_json(const struct stat_result *result)
{
    tool_complain("the result that could not be stored is on the next line");
    stat_result_write(result,
                      &(struct json_stream){.file = stderr, .layout = JSON_STREAM_ONE_LINE});
    fputc('\n', stderr);
}

/* Returns whether the result has reached every file that was named, or else stderr. */
static bool deliver(const struct stat_result *result, const char *json_path, const char *csv_path)
{
    /* Ranks that have files of their own leave it to `papillon report` to speak for them all. */
    bool is_silent = ranks_are_several() && json_path && !output_is_standard(json_path);
    if (!is_silent)
        print_stat(result);
    bool is_shown = fflush(stderr) == 0 && !ferror(stderr);
    if (!json_path && !csv_path)
        return is_shown;
    bool has_json = json_path && output_write(ranks_avoid_twin(json_path), write_json, result);
    bool has_csv = csv_path && output_write(ranks_avoid_twin(csv_path), write_csv, result);
    bool is_stored = (has_json || !json_path) && (has_csv || !csv_path);
    if (!is_stored && is_silent)
        print_stat(result);
    fflush(stderr);
    if (!is_stored && !has_json)
        show_json(result);
    fflush(stderr);
    return is_stored;
}

static int run(char **command)
{
    static struct event_list list;
    static char *json_path, *csv_path, buffer[1 << 16];
    if (options.request.pid && (options.runs > 1 || options.cleans_time))
        tool_refuse("%s runs a command again, so it cannot go with --pid",
                    options.cleans_time ? "--clean-time" : "-r");
    if (!*command && !options.request.pid)
        tool_refuse("name a command to measure, as in: papillon stat -- ./program");
    if (options.caches)
        caches_choose(options.caches);
    list_events(&list);
    json_path = options.json ? ranks_output_path(options.json, "json") : NULL;
    csv_path = options.csv ? ranks_output_path(options.csv, "csv") : NULL;
    if (json_path && csv_path && !output_is_stream(json_path) &&
        output_is_same(json_path, csv_path))
        tool_refuse("--json and --csv would both write to %s", json_path);
    options.request.command = command;
    options.request.list = &list;
    options.request.on_interval = print_and_flush;
    setvbuf(stderr, buffer, isatty(STDERR_FILENO) ? _IONBF : _IOFBF, sizeof buffer);

    int status;
    struct stat_result result =
        series_run(&options.request, options.runs, options.cleans_time, &status);
    bool is_delivered = deliver(&result, json_path, csv_path);
    stat_result_free(&result);
    status = launch_finish(status);
    return status == EXIT_SUCCESS && !is_delivered ? EXIT_FAILURE : status;
}

const struct tool stat_command = {
    .synopsis = "[OPTIONS] [--pid PID] -- COMMAND [ARGUMENTS]",
    .help =
        "Counts events over a command, with its threads and child processes: by the PMU, or in "
        "software\n"
        "where there is none. The results go to stderr, and the exit status is the command's.\n\n"
        "  -e, --events LIST  Events, separated by commas; `papillon list` shows them\n"
        "  -g, --group GROUP  A metric group, by name or path; the default is summary\n"
        "  -r, --runs RUNS    Run the command that often, and give the mean and the spread\n"
        "  --pid PID          Count that running process, until it ends, Ctrl-C is pressed, or\n"
        "                     COMMAND ends, if one is given\n"
        "  --per-thread       Give each thread's counts too\n"
        "  --interval MS      Give the counts of each interval as it ends\n"
        "  --clean-time       Run it natively too, for times that need no correction\n"
        "  --caches SIZES     Model these caches and not this machine's: standard, or a list\n"
        "                     such as L2=1M/16,L3=8M/16\n"
        "  --json FILE        Write the results for `papillon diff`, `papillon report` or a "
        "program\n"
        "  --csv FILE         Write them as a table\n\n"
        "Under mpirun or srun, FILE is a directory with a file for each rank.\n\n"
        "Examples:\n"
        "  papillon stat -- ./solver input.dat\n"
        "  papillon stat -g cache -g flops --per-thread -- ./solver\n"
        "  papillon stat --pid 4711 -- sleep 5\n"
        "  papillon stat -e PAPI_TOT_INS --json new.json -- make check\n",
    .letters = "+" TOOL_LETTERS "e:g:r:",
    .words = (const struct option[]){TOOL_WORDS,
                                     {"events", required_argument, NULL, 'e'},
                                     {"group", required_argument, NULL, 'g'},
                                     {"runs", required_argument, NULL, 'r'},
                                     {"per-thread", no_argument, NULL, PER_THREAD},
                                     {"interval", required_argument, NULL, INTERVAL},
                                     {"clean-time", no_argument, NULL, CLEAN_TIME},
                                     {"caches", required_argument, NULL, CACHES},
                                     {"pid", required_argument, NULL, PID},
                                     {"json", required_argument, NULL, JSON},
                                     {"csv", required_argument, NULL, CSV},
                                     {0}},
    .has_operands = true,
    .take_option = take_option,
    .run = run,
};
