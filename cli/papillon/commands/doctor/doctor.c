/* papillon doctor: the machine, what is missing on it, why, and the cure. */
#include "common/events.h"
#include "papillon/commands/commands.h"
#include "papillon/commands/doctor/findings.h"
#include "papillon/commands/doctor/machine.h"
#include "papillon/groups/groups.h"
#include "papillon/render/output.h"
#include "papillon/results/fields.h"
#include "util/text.h"

enum { DOCTOR_VERSION = 1 };

static bool wants_json;

/* The library has started, so the variable holds nothing that it refuses. */
static bool is_source_chosen(const char *source)
{
    const char *typed = secure_getenv("PAPILLON_SOURCE");
    return typed && text_is(text_trim(text_of(typed)), source);
}

/* With the settings as the user has them. */
static void check_presets(struct findings *findings)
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
    enum finding_status status = counts_work ? WORKS : available ? LIMITED : MISSING;
    findings_add(findings, "presets", status, "%d of %d%s%s", available, total, kinds,
                 is_source_chosen("hardware")   ? "; PAPILLON_SOURCE is hardware"
                 : is_source_chosen("software") ? "; PAPILLON_SOURCE is software"
                                                : "");
    if (!counts_work)
        findings_cure(findings, "%s",
                      is_source_chosen("hardware")
                          ? "unset PAPILLON_SOURCE, so that software may count them"
                          : "Get the PMU or the engine to work, as below");
}

static void check_groups(struct findings *findings)
{
    for (const struct group *group = groups_first(); group; group = group->next) {
        if (group->fault) {
            findings_add(findings, "metric group", MISSING, "%s", group->fault);
            findings_cure(findings, "Mend the file, or remove it");
        }
    }
}

static void write_json(const struct machine *machine, const struct findings *findings)
{
    struct json_stream json = output_begin_json(stdout);
    json_stream_open(&json, NULL);
    fields_write_format(&json, "papillon-doctor", DOCTOR_VERSION);
    json_stream_string(&json, "version", papillon_version());
    machine_write(machine, &json);
    findings_write(findings, &json);
    json_stream_close(&json);
    output_end_json(&json);
}

static int run(char **operands)
{
    (void)operands;
    /* The findings say all that the library's own notices would. */
    setenv("PAPILLON_QUIET", "1", true);
    struct machine machine = machine_describe();
    struct findings findings = {0};
    check_presets(&findings);
    check_kernel(&findings, is_source_chosen("software"));
    check_software(&findings);
    check_groups(&findings);
    if (wants_json) {
        write_json(&machine, &findings);
    } else {
        machine_print(&machine);
        findings_print(&findings);
    }
    machine_free(&machine);
    free(findings.items);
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
