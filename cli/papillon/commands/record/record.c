/* papillon record: its command line. */
#include <string.h>

#include "papillon/commands/commands.h"
#include "papillon/commands/record/recorder.h"
#include "papillon/launch/launch.h"
#include "papillon/launch/program.h"
#include "papillon/launch/ranks.h"
#include "papillon/results/format.h"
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

/* Ranks leave it to `papillon report` to speak for them all. */
static void tell(const struct outcome *outcome, const struct sampled_event *event, const char *path)
{
    if (outcome->write_error)
        tool_complain("cannot write %s: %s", path, strerror(outcome->write_error));
    if (outcome->write_error || ranks_are_several())
        return;
    for (size_t i = 0; i < json_array_size(outcome->problems); i++)
        terminal_print(stderr, STYLE_WARNING, "papillon record: %s\n",
                       json_string_value(json_array_get(outcome->problems, i)));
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
    sampled_event_choose(&event, options.event ? options.event : TASK_CLOCK, options.period);
    enum obstacle obstacle = obstacle_of(command[0]);
    if (obstacle)
        tool_fail("cannot record %s: it %s, so the library that takes the samples cannot be "
                  "preloaded into it. It was not run",
                  command[0], obstacle_text(obstacle));
    path = ranks_output_path(options.output, RECORDING_EXTENSION);

    struct outcome outcome = recorder_run(command, &event, path);
    tell(&outcome, &event, path);
    json_decref(outcome.problems);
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
