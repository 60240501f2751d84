/* papillon doctor: the machine, what is missing on it, why, and the cure. */
#include <string.h>

#include "base/settings.h"
#include "common/events.h"
#include "papillon/commands/commands.h"
#include "papillon/commands/doctor/checks.h"
#include "papillon/groups/groups.h"
#include "papillon/results/measurement.h"
#include "papillon/support/output.h"
#include "papillon/support/terminal.h"

static bool wants_json;

/* With the settings as the user has them. */
static void check_presets(json_t *findings, enum source_choice source)
{
    int counts[PAPILLON_REPORTED + 1] = {0}, total = 0, available = 0;
    for (struct walk walk = walk_presets(); walk_next(&walk); total++) {
        papillon_origin_t origin;
        if (papillon_event_origin(walk.code, &origin) == PAPI_OK)
            counts[origin.provenance]++;
    }
    char kinds[256] = "", *end = kinds;
    for (papillon_provenance_t each = PAPILLON_HARDWARE; each <= PAPILLON_REPORTED; each++) {
        if (counts[each])
            end += sprintf(end, "%s %d %s", available ? "," : ":", counts[each],
                           papillon_origin_text((papillon_origin_t){each, 0}));
        available += counts[each];
    }
    bool counts_work = counts[PAPILLON_HARDWARE] || counts[PAPILLON_COUNTED];
    enum verdict verdict = counts_work ? WORKS : available ? LIMITED : MISSING;
    finding_add(findings, "presets", verdict, "%d of %d%s%s", available, total, kinds,
                source == SOURCE_AUTO       ? ""
                : source == SOURCE_HARDWARE ? "; PAPILLON_SOURCE is hardware"
                                            : "; PAPILLON_SOURCE is software");
    if (!counts_work)
        finding_cure(findings, "%s",
                     source == SOURCE_HARDWARE
                         ? "unset PAPILLON_SOURCE, so that software may count them"
                         : "Get the PMU or the engine to work, as below");
}

static void check_groups(json_t *findings)
{
    for (const struct group *group = groups_first(); group; group = group->next) {
        if (group->fault) {
            finding_add(findings, "metric group", MISSING, "%s", group->fault);
            finding_cure(findings, "Mend the file, or remove it");
        }
    }
}

static void print_finding(const json_t *finding)
{
    static const enum style styles[] = {
        [WORKS] = STYLE_GOOD, [LIMITED] = STYLE_WARNING, [MISSING] = STYLE_BAD};
    const char *status = quantity_text(finding, "status"), *cure = quantity_text(finding, "cure");
    terminal_print(stdout, STYLE_PLAIN, "  %-18s ", quantity_text(finding, "name"));
    for (enum verdict verdict = WORKS; verdict < VERDICT_COUNT; verdict++)
        if (strcmp(status, finding_verdicts[verdict]) == 0)
            terminal_print(stdout, styles[verdict], "%-8s", status);
    terminal_print(stdout, STYLE_PLAIN, " %s\n", quantity_text(finding, "detail"));
    if (*cure)
        terminal_print(stdout, STYLE_PLAIN, "%30sCure: %s\n", "", cure);
}

static int run(char **operands)
{
    (void)operands;
    /* The findings say all that the library's own notices would. */
    setenv("PAPILLON_QUIET", "1", true);
    settings_load();
    enum source_choice source = (enum source_choice)settings_choice(SETTING_SOURCE);
    json_t *machine = machine_describe(), *findings = json_array();
    check_presets(findings, source);
    checks_of_kernel(findings, source == SOURCE_SOFTWARE);
    checks_of_software(findings);
    check_groups(findings);
    json_t *document =
        json_pack("{ss si ss so so}", "format", "papillon-doctor", "format_version", 1, "version",
                  papillon_version(), "machine", machine, "findings", findings);
    if (wants_json) {
        output_json(document, "-");
    } else {
        machine_print(machine);
        terminal_print(stdout, STYLE_HEADING, "\nCounting\n");
        for (size_t i = 0; i < json_array_size(findings); i++)
            print_finding(json_array_get(findings, i));
    }
    json_decref(document);
    return EXIT_SUCCESS;
}

static void take_option(int option, const char *argument)
{
    (void)argument;
    wants_json |= option == 'j';
}

const struct tool doctor_command = {
    .synopsis = "[--json]",
    .help = "Describes the machine, and tries each way of counting. For one that does not work it\n"
            "gives the cause and the cure. It changes nothing.\n"
            "\n"
            "      --json  Write JSON\n"
            "\n"
            "Examples:\n"
            "  papillon doctor\n"
            "  papillon doctor --json | jq '.findings[] | select(.status != \"works\")'\n",
    .words = (const struct option[]){TOOL_WORDS, {"json", no_argument, NULL, 'j'}, {0}},
    .take_option = take_option,
    .run = run,
};
