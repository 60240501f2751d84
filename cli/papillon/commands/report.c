/* papillon report: the command line, and where each form of the report goes. */
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "papillon/commands/commands.h"
#include "papillon/launch/last_savings.h"
#include "papillon/launch/signals.h"
#include "papillon/render/csv.h"
#include "papillon/render/flame_graph.h"
#include "papillon/render/html/html.h"
#include "papillon/render/output.h"
#include "papillon/render/print.h"
#include "papillon/render/report_json.h"
#include "papillon/results/rank_files.h"
#include "papillon/support/terminal.h"

enum form { FORM_JSON, FORM_CSV, FORM_HTML, FORM_FOLDED, FORM_COUNT };
enum { OPERAND = 1, EVERY_CALL = 256, TOP, FIRST_FORM };

/* The forms come first, in their order. */
static const struct option words[] = {
    {"json", optional_argument, NULL, FIRST_FORM + FORM_JSON},
    {"csv", optional_argument, NULL, FIRST_FORM + FORM_CSV},
    {"html", optional_argument, NULL, FIRST_FORM + FORM_HTML},
    {"folded", optional_argument, NULL, FIRST_FORM + FORM_FOLDED},
    {"every-call", no_argument, NULL, EVERY_CALL},
    {"top", required_argument, NULL, TOP},
    TOOL_WORDS,
    {0},
};

struct output {
    const char *path;  /* NULL if it is not wanted */
    bool may_be_input; /* it is a word that followed the option */
};

static struct {
    const char *input;
    struct output outputs[FORM_COUNT];
    struct output *awaits_name;
    bool has_every_call;
    int rows; /* 0 if it is not given */
} request;

static void take_input(const char *path)
{
    if (request.input)
        tool_refuse("give one file or directory, not both `%s` and `%s`", request.input, path);
    request.input = path;
}

static void take_option(int option, const char *argument)
{
    struct output *awaits_name = request.awaits_name;
    request.awaits_name = NULL;
    if (option == OPERAND && awaits_name) {
        *awaits_name = (struct output){argument, true};
    } else if (option == OPERAND) {
        take_input(argument);
    } else if (option == EVERY_CALL) {
        request.has_every_call = true;
    } else if (option == TOP) {
        request.rows = tool_named_number("--top", argument, 1, INT_MAX);
    } else {
        struct output *output = &request.outputs[option - FIRST_FORM];
        *output = (struct output){argument ? argument : "-", false};
        request.awaits_name = argument ? NULL : output;
    }
}

static bool is_standard(const struct output *output)
{
    return output->path && output_is_standard(output->path);
}

/* In `report --json DIR`, the word after the option is the input. Of several such words it is the
 * one that is most like an input. */
static void find_input_among_outputs(void)
{
    struct output *best = NULL;
    int best_likeness = 0;
    for (struct output *output = request.outputs; output < request.outputs + FORM_COUNT; output++) {
        struct stat status;
        if (!output->may_be_input || is_standard(output))
            continue;
        int likeness = stat(output->path, &status) != 0 ? 1 : S_ISDIR(status.st_mode) ? 3 : 2;
        if (likeness >= best_likeness) {
            best = likeness > best_likeness ? output : NULL;
            best_likeness = likeness;
        }
    }
    if (!best)
        tool_refuse("name the file or directory to report, such as papi_hl_output");
    request.input = best->path;
    best->path = "-";
}

/* A measurement may have taken hours, and one word out of place must not destroy it. */
static bool is_measurement(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    if (recording_is_at(path))
        return true;
    struct result result;
    char *failure = result_read(&result, path, READ_COUNTS), *target = realpath(path, NULL);
    bool is_one = !failure || (target && rank_files_rank_of(target, ".json") >= 0);
    result_free(&result);
    free(failure);
    free(target);
    return is_one;
}

/* Returns how many there are. */
static int check_outputs(void)
{
    int count = 0;
    for (int form = 0; form < FORM_COUNT; form++) {
        const struct output *output = &request.outputs[form];
        if (!output->path)
            continue;
        count++;
        if (form == FORM_HTML)
            html_require();
        if (!is_standard(output) &&
            (output_is_same(output->path, request.input) || is_measurement(output->path)))
            tool_refuse("--%s would overwrite the measurement %s", words[form].name, output->path);
        for (int other = 0; other < form; other++)
            if (request.outputs[other].path &&
                output_is_same(output->path, request.outputs[other].path))
                tool_refuse("--%s and --%s would both write to %s", words[other].name,
                            words[form].name, is_standard(output) ? "stdout" : output->path);
        output_check(output->path);
        if (!is_standard(output))
            signals_survive(SIGPIPE);
    }
    return count;
}

static void check_kind(bool is_recording, bool wants_text)
{
    if (request.has_every_call && is_recording)
        tool_refuse("--every-call is for regions, and %s is a recording", request.input);
    if (request.has_every_call && !request.outputs[FORM_JSON].path)
        tool_refuse("--every-call needs --json");
    const char *option = request.rows ? "top" : request.outputs[FORM_FOLDED].path ? "folded" : NULL;
    if (option && !is_recording && access(request.input, R_OK) == 0)
        tool_refuse("--%s is for a recording, and %s is not one", option, request.input);
    if (request.rows && !wants_text)
        tool_refuse("--top is for the text; the other forms have every row");
}

/* One of the two, or neither if nothing could be read. */
struct report {
    struct region_summary *regions;
    struct profile *profile;
};

static struct report load(bool is_recording)
{
    if (is_recording)
        return (struct report){.profile = profile_load(request.input)};
    last_savings_complete(request.input);
    bool has_ranks = request.outputs[FORM_JSON].path || request.outputs[FORM_HTML].path;
    unsigned parts = SUMMARY_METRICS | (has_ranks ? SUMMARY_BY_RANK : 0) |
                     (request.has_every_call ? SUMMARY_EVERY_CALL : 0);
    return (struct report){.regions = region_summary_load(request.input, parts)};
}

static void write_text(struct report report)
{
    if (report.profile)
        print_profile(report.profile, request.rows ? (size_t)request.rows : PRINT_USUAL_ROWS,
                      stdout);
    else
        print_regions(report.regions, stdout);
}

static void write_document(const struct report *report, enum report_reader reader,
                           struct json_stream *json)
{
    if (report->profile)
        report_json_write_profile(report->profile, reader, json);
    else
        report_json_write_regions(report->regions, reader, json);
}

static void write_json(FILE *file, const void *report)
{
    struct json_stream json = output_begin_json(file);
    write_document(report, REPORT_FOR_PROGRAMS, &json);
    output_end_json(&json);
}

static void write_csv(FILE *file, const void *context)
{
    const struct report *report = context;
    if (report->profile)
        csv_write_profile(report->profile, file);
    else
        csv_write_regions(report->regions, file);
}

static void write_html(FILE *file, const void *report)
{
    struct json_stream json = html_begin(file);
    write_document(report, REPORT_FOR_PAGE, &json);
    html_end(&json, file);
}

static void write_folded(FILE *file, const void *context)
{
    const struct report *report = context;
    if (!report->profile)
        tool_refuse("--folded is for a recording, and %s is not one", request.input);
    flame_graph_write_folded(report->profile, file);
}

/* The format has no place for what its values are. */
static void explain_folded(const struct measurement *event)
{
    terminal_print(stderr, STYLE_PLAIN, "%s: the folded values are %s%s%s (%s)\n", tool_name(),
                   event->name, *event->unit ? " in " : "", event->unit,
                   origin_words(event->origin).text);
}

/* One that fails does not stop the others. */
static bool write_forms(const struct report *report)
{
    static output_writer *const writers[FORM_COUNT] = {[FORM_JSON] = write_json,
                                                       [FORM_CSV] = write_csv,
                                                       [FORM_HTML] = write_html,
                                                       [FORM_FOLDED] = write_folded};
    bool has_all = true;
    for (enum form form = 0; form < FORM_COUNT; form++)
        if (request.outputs[form].path)
            has_all &= output_write(request.outputs[form].path, writers[form], report);
    if (report->profile && request.outputs[FORM_FOLDED].path)
        explain_folded(&report->profile->event);
    return has_all;
}

static int run(char **operands)
{
    for (; *operands; operands++)
        take_input(*operands);
    if (!request.input)
        find_input_among_outputs();
    bool wants_text = check_outputs() == 0, is_recording = job_is_of_recordings(request.input);
    check_kind(is_recording, wants_text);

    struct report report = load(is_recording);
    if (!report.regions && !report.profile)
        return EXIT_FAILURE;
    if (wants_text)
        write_text(report);
    bool is_written = write_forms(&report);
    problems_print(report.profile ? report.profile->problems : report.regions->problems,
                   tool_name());
    region_summary_free(report.regions);
    profile_free(report.profile);
    return is_written ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct tool report_command = {
    .synopsis = "PATH [--json [FILE]] [--csv [FILE]] [--html [FILE]] [--folded [FILE]]",
    .help =
        "Shows a recording's functions and source lines, or the regions of a run, merged over\n"
        "threads and ranks. PATH is a recording, a region report (Papillon's or PAPI's), a result\n"
        "of `papillon stat --json`, a directory of ranks' files, or a directory that holds\n"
        "papi_hl_output.\n"
        "\n"
        "  --json [FILE]    Write JSON in place of the text\n"
        "  --csv [FILE]     Write CSV\n"
        "  --html [FILE]    Write one self-contained page\n"
        "  --folded [FILE]  Write a recording's stacks for a flame-graph tool\n"
        "  --top ROWS       Show so many rows of a recording's tables, and not 15\n"
        "  --every-call     Add each thread's records of regions to the JSON\n"
        "\n"
        "With no FILE, or with -, the output goes to stdout.\n"
        "\n"
        "Examples:\n"
        "  papillon report solver.rec\n"
        "  papillon report solver.rec --html profile.html --folded stacks.txt\n"
        "  papillon report papi_hl_output --html regions.html --csv regions.csv\n"
        "  papillon report --json papi_hl_output | jq '.regions[].name'\n",
    .letters = "-" TOOL_LETTERS, /* operands come in their order among the options */
    .words = words,
    .has_operands = true,
    .take_option = take_option,
    .run = run,
};
