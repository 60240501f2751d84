/* papillon diff: the command line, and the exit status. */
#include <errno.h>
#include <string.h>

#include "papillon/analysis/regions.h"
#include "papillon/commands/commands.h"
#include "papillon/render/print_comparison.h"
#include "papillon/results/measurement.h"
#include "papillon/results/problems.h"
#include "papillon/support/output.h"
#include "papillon/support/terminal.h"
#include "util/text.h"

static const char own_name[] = "papillon diff";

enum { EXIT_REGRESSION = 1, EXIT_TROUBLE = 2 };
enum { FAIL_ABOVE = 256, SLACK, ALLOW_REMOVED, ALLOW_FAILURE };

static const struct option words[] = {
    {"fail-above", required_argument, NULL, FAIL_ABOVE},
    {"events", required_argument, NULL, 'e'},
    {"slack", required_argument, NULL, SLACK},
    {"allow-removed", no_argument, NULL, ALLOW_REMOVED},
    {"allow-failure", no_argument, NULL, ALLOW_FAILURE},
    TOOL_WORDS,
    {0},
};

static struct gate gate = {.limit = 2};
static bool allows_failure;

static double parse_percentage(const char *argument)
{
    struct text rest = text_of(argument), number = text_trim(text_split(&rest, '%'));
    char *end = NULL;
    double limit = 0;
    if (number.length && strspn(number.start, "+.0123456789") == number.length)
        limit = strtod(number.start, &end);
    if (end != number.start + number.length || (rest.length && text_trim(rest).length))
        tool_refuse("--fail-above takes a percentage such as 2%% or 0.5, not `%s`", argument);
    return limit;
}

static void take_events(const char *argument)
{
    if (!gate.events)
        gate.events = json_array();
    size_t before = json_array_size(gate.events);
    for (struct text rest = text_of(argument); rest.length;) {
        struct text word = text_trim(text_split_event(&rest));
        char *name = tool_print("%.*s", TEXT_ARGUMENT(word));
        if (*name)
            json_array_append_new(gate.events, output_text(name));
        free(name);
    }
    if (json_array_size(gate.events) == before)
        tool_refuse("-e names no event");
}

static void take_option(int option, const char *argument)
{
    if (option == FAIL_ABOVE)
        gate.limit = parse_percentage(argument);
    else if (option == SLACK)
        gate.slack = tool_named_number("--slack", argument, 0, INT32_MAX);
    else if (option == ALLOW_REMOVED)
        gate.allows_removed_regions = true;
    else if (option == ALLOW_FAILURE)
        allows_failure = true;
    else
        take_events(argument);
}

/* The names of all of a report's values. */
static struct tree list_events(const json_t *report)
{
    struct tree names = {0};
    const json_t *regions = json_object_get(report, "regions");
    for (size_t i = 0; i < json_array_size(regions); i++) {
        const json_t *values = json_object_get(json_array_get(regions, i), "values");
        for (size_t j = 0; j < json_array_size(values); j++)
            tree_find(&names, TREE_TOP, quantity_text(json_array_get(values, j), "name"));
    }
    return names;
}

static bool has_named_events(const json_t *report)
{
    struct tree names = list_events(report);
    bool has_all = true;
    for (size_t i = 0; i < json_array_size(gate.events); i++) {
        const char *wanted = json_string_value(json_array_get(gate.events, i));
        bool is_there = false;
        for (size_t j = 0; j < names.count; j++)
            is_there |= text_is(text_of(tree_name(&names, j)), wanted);
        if (is_there)
            continue;
        has_all = false;
        terminal_print(stderr, STYLE_PLAIN, "%s: %s has no %s; it has", own_name,
                       quantity_text(report, "title"), wanted);
        for (size_t j = 0; j < names.count; j++)
            terminal_print(stderr, STYLE_PLAIN, "%s %s", j ? "," : "", tree_name(&names, j));
        fputs(names.count ? "\n" : " no values\n", stderr);
    }
    tree_free(&names);
    return has_all;
}

/* Returns NULL if the report is of no use. */
static json_t *load(const char *path)
{
    json_t *report = regions_load(path, 0, own_name);
    char *prefix = tool_print("%s: warning: %s", own_name, path);
    problems_print(report, prefix);
    free(prefix);
    if (report && has_named_events(report))
        return report;
    json_decref(report);
    return NULL;
}

static size_t count_ranks(const json_t *report)
{
    return json_array_size(json_object_get(report, "ranks"));
}

static int conclude(const json_t *old, const json_t *new, struct outcome outcome)
{
    long long old_status = json_integer_value(json_object_get(old, "exit_status"));
    long long new_status = json_integer_value(json_object_get(new, "exit_status"));
    if (old_status != new_status) {
        tool_complain("no verdict: the command's exit status was %lld, and is %lld", old_status,
                      new_status);
    } else if (new_status && !allows_failure) {
        tool_complain("no verdict: both commands failed, with status %lld; see --allow-failure",
                      new_status);
    } else if (count_ranks(new) < count_ranks(old) && !outcome.regressions &&
               !gate.allows_removed_regions) {
        tool_complain("no verdict: ranks or processes are missing; see --allow-removed");
    } else if (outcome.refusals && !outcome.regressions) {
        tool_complain("no verdict: %zu of the values to judge %s missing, incomplete or in another "
                      "unit",
                      outcome.refusals, outcome.refusals == 1 ? "is" : "are");
    } else if (!outcome.judged) {
        tool_complain("no verdict: the results have no value to judge in common");
    } else {
        terminal_print(stdout, outcome.regressions ? STYLE_BAD : STYLE_GOOD,
                       "\n%s: a rise of more than %g%% in %zu of %zu judged value%s.\n",
                       outcome.regressions ? "Failed" : "Passed", gate.limit, outcome.regressions,
                       outcome.judged, outcome.judged == 1 ? "" : "s");
        return outcome.regressions ? EXIT_REGRESSION : EXIT_SUCCESS;
    }
    return EXIT_TROUBLE;
}

static int compare(const json_t *old, const json_t *new)
{
    if (strcmp(quantity_text(old, "source"), quantity_text(new, "source")) != 0) {
        tool_complain("of %s and %s, one is a result of `papillon stat` and the other has regions",
                      quantity_text(old, "title"), quantity_text(new, "title"));
        return EXIT_TROUBLE;
    }
    size_t old_ranks = count_ranks(old), new_ranks = count_ranks(new);
    if (old_ranks != new_ranks)
        tool_complain("warning: the number of ranks was %zu, and is %zu", old_ranks, new_ranks);
    return conclude(old, new, comparison_print(old, new, &gate));
}

static int run(char **operands)
{
    if (!operands[0] || !operands[1] || operands[2])
        tool_refuse("give two results: the old one and the new one");
    json_t *old = load(operands[0]), *new = load(operands[1]);
    int status = old && new ? compare(old, new) : EXIT_TROUBLE;
    json_decref(old);
    json_decref(new);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        tool_complain("cannot write the output: %s", strerror(errno));
        exit(EXIT_TROUBLE); /* the frame's status for this would mean a regression */
    }
    return status;
}

const struct tool diff_command = {
    .synopsis = "OLD NEW [--fail-above PERCENT] [-e EVENTS] [OPTIONS]",
    .help =
        "Compares two results of `papillon stat --json`, or two region reports. Each is a file\n"
        "or a directory of ranks' files.\n"
        "\n"
        "  --fail-above PERCENT  A greater rise is a regression (default: 2%)\n"
        "  -e, --events EVENTS   Judge these, separated by commas. The default is the counts\n"
        "                        that repeat: PAPI_TOT_INS, and all that are `counted`\n"
        "  --slack N             A rise of N or less always passes (default: 0)\n"
        "  --allow-removed       Give a verdict although NEW lacks a region or a rank\n"
        "  --allow-failure       Give one although both ended with a status other than 0\n"
        "\n"
        "The exit status is 0 for a pass, 1 for a regression, and 2 if there is no verdict.\n"
        "\n"
        "Examples:\n"
        "  papillon diff main.json branch.json --fail-above 1%\n"
        "  papillon diff old/papi_hl_output papi_hl_output -e PAPI_L1_DCM --fail-above 10%\n",
    .letters = TOOL_LETTERS "e:",
    .words = words,
    .has_operands = true,
    .take_option = take_option,
    .run = run,
};
