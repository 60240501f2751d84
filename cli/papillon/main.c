/* The papillon command: finds the subcommand, and runs it. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "papillon/commands/commands.h"
#include "papillon/launch/signals.h"

static const struct {
    const char *name, *summary;
    const struct tool *tool;
} commands[] = {
    {"stat", "Count events over a whole command", &stat_command},

    {"record", "Sample a command's call stacks, on time or on any event", &record_command},

    {"report", "Show a recording, or the regions or counts of a run", &report_command},

    {"diff", "Compare two results, and fail on a regression", &diff_command},

    {"run", "Run a program that was linked against PAPI on Papillon", &run_command},

    {"list", "Show what can be counted here, and how", &list_command},
    {"doctor", "Show the machine, what is missing on it, and the cure", &doctor_command},
};

static void print_help(FILE *stream)
{
    fputs("Usage: papillon COMMAND [OPTIONS]\n\n", stream);
    for (size_t i = 0; i < LENGTH(commands); i++)
        fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\nExamples:\n"
          "  papillon stat -g cache --per-thread -- ./solver\n"
          "  papillon record -o solver.rec -- ./solver && papillon report solver.rec\n"
          "\n`papillon COMMAND --help` tells more.\n",
          stream);
}

/* Else a result's file could get the number of a closed stream, and messages would go into it. Each
 * stays unusable, and is closed again for the measured command. */
static void reserve_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", (stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

int main(int count, char **arguments)
{
    reserve_closed_streams();
    signals_survive(SIGXFSZ);
    const char *wanted = count > 1 ? arguments[1] : "";
    if (count == 3 && strcmp(wanted, "help") == 0) {
        wanted = arguments[2];
        arguments[2] = "--help";
    }
    for (size_t i = 0; i < LENGTH(commands); i++) {
        static char name[32];
        snprintf(name, sizeof name, "papillon %s", commands[i].name);
        if (strcmp(wanted, commands[i].name) == 0)
            return tool_run(commands[i].tool, name, count - 1, arguments + 1);
    }
    if (strcmp(wanted, "--version") == 0)
        return printf("papillon %s\n", papillon_version()) < 0;
    bool is_asked = !strcmp(wanted, "--help") || !strcmp(wanted, "-h") || !strcmp(wanted, "help");
    if (count > 1 && !is_asked)
        tool_refuse("there is no command `%s`", wanted);
    print_help(is_asked ? stdout : stderr);
    return is_asked ? EXIT_SUCCESS : 2;
}
