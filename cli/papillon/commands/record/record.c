/* papillon record: its command line, and the choice of the event and its period. */
#include <string.h>

#include "common/events.h"
#include "papillon/commands/commands.h"
#include "papillon/commands/record/recorder.h"
#include "papillon/groups/suggestions.h"
#include "papillon/launch/launch.h"
#include "papillon/launch/program.h"
#include "papillon/launch/ranks.h"
#include "papillon/results/problems.h"
#include "papillon/results/recording.h"
#include "papillon/support/terminal.h"

static struct {
    const char *event, *output;
    int period;
} options = {.output = "papillon." RECORDING_EXTENSION};

static void take_option(int option, const char *argument)
{
    if (option == 'e' && options.event)
        tool_refuse("a recording has one event, so -e may be given only once");
    if (option == 'p')
        options.period = tool_number(option, argument, 1, INT_MAX);
    else
        *(option == 'e' ? &options.event : &options.output) = argument;
}

/* None is round, so that samples do not keep step with a loop or a timer. */
enum {
    PERIOD_OF_TIME_NS = 4100000,
    PERIOD_OF_CYCLES = 10000019,
    PERIOD_OF_HARDWARE = 100003,
    PERIOD_OF_COUNTED = 100003,
    PERIOD_OF_MODELLED = 1009,
    PERIOD_OF_KERNEL = 11,
};

static bool keeps_pace_with_cycles(const char *name)
{
    static const char *const parts[] = {"_CYC",    "cycles",       "_CLK",
                                        "TOT_INS", "instructions", "INST_RETIRED"};
    for (size_t i = 0; i < LENGTH(parts); i++)
        if (strcasestr(name, parts[i]))
            return true;
    return false;
}

static int usual_period(const struct sampled_event *event)
{
    if (strcmp(event->info.units, "ns") == 0)
        return PERIOD_OF_TIME_NS;
    switch (event->provenance) {
    case PAPILLON_COUNTED:
        return PERIOD_OF_COUNTED;
    case PAPILLON_MODELLED:
        return PERIOD_OF_MODELLED;
    case PAPILLON_KERNEL:
        return PERIOD_OF_KERNEL;
    default:
        return keeps_pace_with_cycles(event->info.symbol) ? PERIOD_OF_CYCLES : PERIOD_OF_HARDWARE;
    }
}

static void ignore_sample(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
}

/* So that a refusal comes now, and not after the command has run for nothing. */
static void try_sampling(const struct sampled_event *event, const char *name)
{
    int set = set_of((char *[]){NULL}), code = (int)event->info.event_code;
    if (PAPI_add_event(set, code) != PAPI_OK ||
        PAPI_overflow(set, code, event->period, 0, ignore_sample) != PAPI_OK)
        tool_refuse("cannot sample %s: %s", name, papillon_last_reason());
    set_discard(set);
}

/* A `period` of 0 is the one that suits the event. Ends the command if it cannot be sampled. */
static void choose_event(struct sampled_event *event, const char *name, int period)
{
    int code;
    papillon_origin_t origin;
    if (PAPI_event_name_to_code(name, &code) != PAPI_OK) {
        if (strchr(name, ',') && !strchr(name, '/'))
            tool_refuse("a recording has one event, and `%s` is a list", name);
        suggestions_refuse_event(name);
    }
    if (papillon_event_origin(code, &origin) != PAPI_OK)
        suggestions_refuse_to_count(name, papillon_last_reason());
    event_describe(code, &event->info);
    if (event->info.component_index != PAPI_get_component_index("perf_event") ||
        strcasestr(event->info.symbol, "duration_time"))
        tool_refuse("cannot sample %s: it is not counted for each thread", name);
    event->provenance = origin.provenance;
    event->needs_engine = origin_is_engine(origin.provenance);
    event->period = period ? period : usual_period(event);
    try_sampling(event, name);
}

/* Ranks leave it to `papillon report` to speak for them all. */
static void tell(const struct recorder_outcome *outcome, const struct sampled_event *event,
                 const char *path)
{
    if (outcome->write_error)
        tool_complain("cannot write %s: %s", path, strerror(outcome->write_error));
    if (outcome->write_error || ranks_are_several())
        return;
    problems_print(outcome->problems, tool_name());
    terminal_print(stderr, STYLE_PLAIN,
                   "papillon record: %s sample%s of %s. See them with: papillon report %s\n",
                   terminal_integer(outcome->samples).text, outcome->samples == 1 ? "" : "s",
                   event->info.symbol, path);
}

static int run(char **command)
{
    static struct sampled_event event;
    static char *path;
    if (!*command)
        tool_refuse("name a command to record, as in: papillon record -o run.rec -- ./program");
    if (strcmp(options.output, "-") == 0)
        tool_refuse("-o needs a file, since stdout is the command's");
    choose_event(&event, options.event ? options.event : TASK_CLOCK, options.period);
    enum preloading preloading = program_preloading(command[0]);
    if (preloading != PRELOAD_POSSIBLE)
        tool_fail("cannot record %s: it %s, so the library that takes the samples cannot be "
                  "preloaded into it. It was not run",
                  command[0], program_why_not_preloaded(preloading));
    path = ranks_output_path(options.output, RECORDING_EXTENSION);

    struct recorder_outcome outcome = recorder_run(command, &event, path);
    tell(&outcome, &event, path);
    free(outcome.problems.items);
    int status = launch_finish(outcome.status);
    return status == EXIT_SUCCESS && outcome.write_error ? EXIT_FAILURE : status;
}

const struct tool record_command = {
    .synopsis = "[-e EVENT] [-p PERIOD] [-o FILE] -- COMMAND [ARGUMENTS]",
    .help =
        "Samples the call stacks of a command, with its threads and child processes, and keeps a\n"
        "timeline of its memory. `papillon report FILE` shows the result. The exit status is the\n"
        "command's.\n\n"
        "  -e, --event EVENT    What to sample; `papillon list` shows the events. The default is\n"
        "                       processor time\n"
        "  -p, --period PERIOD  Events between samples, or nanoseconds for time. The default "
        "suits\n"
        "                       the event, and is 4.1 ms for time\n"
        "  -o, --output FILE    The recording; the default is papillon.rec\n\n"
        "Under mpirun or srun, FILE is a directory with a file for each rank.\n\n"
        "Examples:\n"
        "  papillon record -o time.rec -- ./solver input.dat\n"
        "  papillon record -e PAPI_L2_DCM -o misses.rec -- ./solver\n"
        "  mpirun -n 8 papillon record -o profile -- ./solver\n",
    .letters = "+" TOOL_LETTERS "e:o:p:",
    .words = (const struct option[]){TOOL_WORDS,
                                     {"event", required_argument, NULL, 'e'},
                                     {"output", required_argument, NULL, 'o'},
                                     {"period", required_argument, NULL, 'p'},
                                     {0}},
    .has_operands = true,
    .take_option = take_option,
    .run = run,
};
