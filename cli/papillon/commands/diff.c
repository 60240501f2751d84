/* papillon diff: the command line, and the exit status. */
#include <errno.h>
#include <string.h>

#include "papillon/analysis/comparison.h"
#include "papillon/commands/commands.h"
#include "papillon/launch/last_savings.h"
#include "papillon/render/print.h"
#include "papillon/support/terminal.h"
#include "util/text.h"

enum { EXIT_REGRESSION = 1, EXIT_TROUBLE = 2 };
enum { FAIL_ABOVE = 256, SLACK, ALLOW_REMOVED, ALLOW_FAILURE, ALLOW_MIXED };

static const struct option words[] = {
    {"fail-above", required_argument, NULL, FAIL_ABOVE},
    {"events", required_argument, NULL, 'e'},
    {"slack", required_argument, NULL, SLACK},
    {"allow-removed", no_argument, NULL, ALLOW_REMOVED},
    {"allow-failure", no_argument, NULL, ALLOW_FAILURE},
    {"allow-mixed", no_argument, NULL, ALLOW_MIXED},
    TOOL_WORDS,
    {0},
};

static struct comparison_rules rules = {.limit = 2};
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
    size_t before = rules.events.count;
    for (struct text rest = text_of(argument); rest.length;) {
        struct text word = text_trim(text_split_event(&rest));
        if (word.length)
            strings_add(&rules.events, intern_print("%.*s", TEXT_ARGUMENT(word)));
    }
    if (rules.events.count == before)
        tool_refuse("-e names no event");
}

static void take_option(int option, const char *argument)
{
    if (option == FAIL_ABOVE)
        rules.limit = parse_percentage(argument);
    else if (option == SLACK)
        rules.slack = tool_named_number("--slack", argument, 0, INT32_MAX);
    else if (option == ALLOW_REMOVED)
        rules.allows_removed_regions = true;
    else if (option == ALLOW_FAILURE)
        allows_failure = true;
    else if (option == ALLOW_MIXED)
        rules.allows_other_provenance = true;
    else
        take_events(argument);
}

struct event_name {
    const char *name;
};

/* The names of all of a summary's values, in the order in which they are shown. */
static struct strings list_events(const struct region_summary *summary)
{
    struct strings names = {0};
    MAP_OF(struct event_name) seen = {0};
    for (size_t i = 0; i < summary->region_count; i++) {
        struct region region = region_summary_get(summary, i);
        for (size_t j = 0; j < region.value_count; j++)
            if (MAP_NUMBER(seen, name, region.values[j].measurement.name) == names.count)
                strings_add(&names, region.values[j].measurement.name);
        region_free(&region);
    }
    MAP_FREE(seen);
    return names;
}

static bool has_named_events(const struct region_summary *summary)
{
    struct strings names = list_events(summary);
    char *list = strings_join(names, ", ");
    bool has_all = true;
    for (size_t i = 0; i < rules.events.count; i++) {
        bool is_there = false;
        for (size_t j = 0; j < names.count; j++)
            is_there |= comparison_names(rules.events.items[i], names.items[j]);
        if (!is_there)
            terminal_print(stderr, STYLE_PLAIN, "%s: %s has no %s; it has %s\n", tool_name(),
                           summary->title, rules.events.items[i], names.count ? list : "no values");
        has_all &= is_there;
    }
    free(list);
    free(names.items);
    return has_all;
}

/* Returns NULL if the result is of no use. */
static struct region_summary *load(const char *path)
{
    last_savings_complete(path);
    struct region_summary *summary = region_summary_load(path, 0);
    if (!summary)
        return NULL;
    char *prefix = tool_print("%s: warning: %s", tool_name(), path);
    problems_print(summary->problems, prefix);
    free(prefix);
    if (!rules.events.count || has_named_events(summary))
        return summary;
    region_summary_free(summary);
    return NULL;
}

static int conclude(const struct comparison *outcome)
{
    const struct region_summary *old = outcome->sides[OLD], *new = outcome->sides[NEW];
    long long old_status = old->exit_status, new_status = new->exit_status;
    if (outcome->nonsense) {
        tool_complain("no verdict: %s", outcome->nonsense);
    } else if (old_status != new_status) {
        tool_complain("no verdict: the command's exit status was %lld, and is %lld", old_status,
                      new_status);
    } else if (new_status && !allows_failure) {
        tool_complain("no verdict: both commands failed, with status %lld; see --allow-failure",
                      new_status);
    } else if (new->job.rank_count < old->job.rank_count && !outcome->regressions &&
               !rules.allows_removed_regions) {
        tool_complain("no verdict: ranks or processes are missing; see --allow-removed");
    } else if (outcome->other_provenances && !outcome->regressions) {
        tool_complain("no verdict: the values to judge differ in provenance; measure both alike, "
                      "as with PAPILLON_SOURCE=software, or see --allow-mixed");
    } else if (outcome->refusals && !outcome->regressions) {
        tool_complain("no verdict: %zu of the values to judge %s missing, incomplete or in another "
                      "unit",
                      outcome->refusals, outcome->refusals == 1 ? "is" : "are");
    } else if (outcome->basis == BASIS_NONE) {
        tool_complain("no verdict: a result has no value to judge, since clocks vary from run to "
                      "run; count PAPI_TOT_INS, or name a clock with -e");
    } else if (!outcome->judged) {
        tool_complain("no verdict: the results have no value to judge in common");
    } else {
        terminal_print(stdout, outcome->regressions ? STYLE_BAD : STYLE_GOOD,
                       "\n%s: a rise of more than %g%% in %zu of %zu judged value%s.\n",
                       outcome->regressions ? "Failed" : "Passed", rules.limit,
                       outcome->regressions, outcome->judged, outcome->judged == 1 ? "" : "s");
        return outcome->regressions ? EXIT_REGRESSION : EXIT_SUCCESS;
    }
    return EXIT_TROUBLE;
}

static int compare(const struct region_summary *old, const struct region_summary *new)
{
    if (old->is_stat != new->is_stat) {
        tool_complain("of %s and %s, one is a result of `papillon stat` and the other has regions",
                      old->title, new->title);
        return EXIT_TROUBLE;
    }
    size_t old_ranks = old->job.rank_count, new_ranks = new->job.rank_count;
    if (old_ranks != new_ranks)
        tool_complain("warning: the number of ranks was %zu, and is %zu", old_ranks, new_ranks);
    struct comparison comparison = comparison_make(old, new, &rules);
    print_comparison(&comparison, stdout);
    problems_print(comparison.warnings, intern_print("%s: warning", tool_name()));
    int status = conclude(&comparison);
    comparison_free(&comparison);
    return status;
}

static int run(char **operands)
{
    if (!operands[0] || !operands[1] || operands[2])
        tool_refuse("give two results: the old one and the new one");
    struct region_summary *old = load(operands[0]), *new = load(operands[1]);
    int status = old && new ? compare(old, new) : EXIT_TROUBLE;
    region_summary_free(old);
    region_summary_free(new);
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
        "  --allow-mixed         Give one on values that differ in provenance\n"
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
