/* papillon record: its command line. */
#include <limits.h>
#include <string.h>

#include "papillon/commands/commands.h"
#include "papillon/commands/record/recorder.h"
#include "papillon/launch/caches.h"
#include "papillon/launch/launch.h"
#include "papillon/launch/ranks.h"
#include "papillon/launch/signals.h"
#include "papillon/render/print.h"
#include "papillon/results/problems.h"
#include "papillon/results/recording.h"
#include "papillon/support/terminal.h"

static struct {
    const char *event, *output, *caches;
    int period, pid;
} options = {.output = "papillon." RECORDING_EXTENSION};

enum { OPTION_PID = 256, OPTION_CACHES };

static void take_option(int option, const char *argument)
{
    if (option == 'e' && options.event)
        tool_refuse("a recording has one event, so -e may be given only once");
    if (option == 'p')
        options.period = tool_number(option, argument, 1, INT_MAX);
    else if (option == OPTION_PID)
        options.pid = tool_named_number("--pid", argument, 1, INT_MAX);
    else if (option == OPTION_CACHES)
        options.caches = argument;
    else
        *(option == 'e' ? &options.event : &options.output) = argument;
}

static void show_recording(const struct recording_fate *fate, const char *path)
{
    FILE *text = fmemopen(fate->text, fate->size, "r");
    if (!text)
        tool_fail("out of memory");
    struct profile *profile = profile_read(text, path);
    fclose(text);
    if (profile)
        print_profile(profile, PRINT_USUAL_ROWS, stderr);
    profile_free(profile);
}

static void tell_failure(const struct recording_fate *fate, const char *path)
{
    if (fate->text)
        show_recording(fate, path);
    tool_complain("cannot write %s: %s", path, fate->failure);
    if (fate->copy)
        tool_complain("the recording is in %s instead", fate->copy);
    if (fate->part)
        tool_complain("the recording's beginning is in %s", fate->part);
}

/* Ranks leave it to `papillon report` to speak for them all. */
static void tell(const struct recorder_outcome *outcome, const struct sampled_event *event,
                 const char *path)
{
    if (outcome->file.failure)
        tell_failure(&outcome->file, path);
    if (outcome->file.backup && (outcome->file.failure || !ranks_are_several()))
        tool_complain("the earlier recording is kept as %s", outcome->file.backup);
    if (outcome->file.failure || ranks_are_several())
        return;
    if (event->order.period && !event->order.sampled)
        tool_complain("%s", RECORDING_TIME_UNDER_ENGINE);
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
    if (!*command && !options.pid)
        tool_refuse("name a command to record, as in: papillon record -o run.rec -- ./program");
    if (strcmp(options.output, "-") == 0)
        tool_refuse("-o needs a file, since stdout is the command's");
    signals_survive(SIGPIPE);
    if (options.caches)
        caches_choose(options.caches);
    sampled_event_choose(&event, options.event ? options.event : TASK_CLOCK, options.period,
                         options.pid ? NULL : *command);
    path = ranks_output_path(options.output, RECORDING_EXTENSION);

    struct recorder_outcome outcome = recorder_run(options.pid, command, &event, path);
    tell(&outcome, &event, path);
    free(outcome.problems.items);
    free(outcome.file.text);
    int status = launch_finish(outcome.status);
    return status == EXIT_SUCCESS && outcome.file.failure ? EXIT_FAILURE : status;
}

const struct tool record_command = {
    .synopsis = "[-e EVENT] [-p PERIOD] [-o FILE] [--pid PID] -- COMMAND [ARGUMENTS]",
    .help =
        "Samples the call stacks of a command, with its threads and child processes, and keeps a\n"
        "timeline of its memory. `papillon report FILE` shows the result. The exit status is the\n"
        "command's.\n\n"
        "  -e, --event EVENT    What to sample; `papillon list` shows the events. The default is\n"
        "                       processor time\n"
        "  -p, --period PERIOD  Events between samples, or nanoseconds for time. The default "
        "suits\n"
        "                       the event, and is 4.1 ms for time\n"
        "  -o, --output FILE    The recording; the default is papillon.rec. An earlier one is\n"
        "                       kept as FILE.old\n"
        "      --caches SIZES   Model these caches and not this machine's, as in `papillon stat`\n"
        "      --pid PID        Sample that running process, until it ends, Ctrl-C is pressed, or\n"
        "                       COMMAND ends, if one is given\n\n"
        "Under mpirun or srun, FILE is a directory with a file for each rank.\n\n"
        "Examples:\n"
        "  papillon record -o time.rec -- ./solver input.dat\n"
        "  papillon record -e PAPI_L2_DCM -o misses.rec -- ./solver\n"
        "  papillon record --pid 4711 -- sleep 5\n"
        "  mpirun -n 8 papillon record -o profile -- ./solver\n",
    .letters = "+" TOOL_LETTERS "e:o:p:",
    .words = (const struct option[]){TOOL_WORDS,
                                     {"event", required_argument, NULL, 'e'},
                                     {"output", required_argument, NULL, 'o'},
                                     {"period", required_argument, NULL, 'p'},
                                     {"caches", required_argument, NULL, OPTION_CACHES},
                                     {"pid", required_argument, NULL, OPTION_PID},
                                     {0}},
    .has_operands = true,
    .take_option = take_option,
    .run = run,
};
