/* papillon list: what can be counted here, and how. */
#include <string.h>
#include <sys/stat.h>

#include "common/banner.h"
#include "papillon/commands/commands.h"
#include "papillon/commands/list/inventory.h"
#include "papillon/groups/group_file.h"
#include "papillon/groups/nearest.h"
#include "papillon/results/measurement.h"
#include "papillon/support/output.h"
#include "papillon/support/terminal.h"

/* A PMU has hundreds of events of its own. */
enum { MOST_NATIVES_UNASKED = 40, WIDEST_NAME = 44 };

static struct {
    bool all, json;
} options;

/* The events under one heading. */
struct section {
    const char *kind, *component; /* NULL for any component */
    const char *heading;
};

static bool is_in(const json_t *event, const struct section *section)
{
    return strcmp(quantity_text(event, "kind"), section->kind) == 0 &&
           (!section->component || !strcmp(quantity_text(event, "component"), section->component));
}

static bool is_available(const json_t *event)
{
    return json_is_true(json_object_get(event, "available"));
}

static void print_heading(const char *heading)
{
    static bool is_later;
    fputs(is_later ? "\n" : "", stdout);
    terminal_print(stdout, STYLE_HEADING, "%s\n", heading);
    is_later = true;
}

static void print_event(const json_t *event, int width, bool with_method)
{
    const char *unit = quantity_text(event, "unit");
    terminal_print(stdout, STYLE_PLAIN, "  %-*s  ", width, quantity_text(event, "name"));
    terminal_print(stdout, is_available(event) ? STYLE_GOOD : STYLE_BAD, "%-11s",
                   is_available(event) ? quantity_text(event, "provenance") : "unavailable");
    terminal_print(stdout, STYLE_PLAIN, "  %s%s%s%s\n", quantity_text(event, "description"),
                   *unit ? " [" : "", unit, *unit ? "]" : "");
    const char *more = quantity_text(event, is_available(event) ? "method" : "reason");
    if (*more && (with_method || !is_available(event)))
        terminal_print(stdout, STYLE_FAINT, "  %*s  %s\n", width + 13, "", more);
}

static void print_section(const json_t *events, const struct section *section, const char *word)
{
    size_t count = 0, width = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        size_t length = strlen(quantity_text(json_array_get(events, i), "name"));
        if (is_in(json_array_get(events, i), section)) {
            count++;
            width = length > width && length <= WIDEST_NAME ? length : width;
        }
    }
    if (count)
        print_heading(section->heading);
    if (section->component && count > MOST_NATIVES_UNASKED && !*word && !options.all) {
        printf("  There are %zu. `papillon list %s` shows them.\n", count, section->component);
        return;
    }
    for (size_t i = 0; i < json_array_size(events); i++)
        if (is_in(json_array_get(events, i), section))
            print_event(json_array_get(events, i), (int)width, *word);
}

static void print_events(const json_t *events, const char *word)
{
    static const struct section sections[] = {{"preset", NULL, "Presets"},
                                              {"user", NULL, "User-defined events"},
                                              {"generic", NULL, "The kernel's events"}};
    for (size_t i = 0; i < LENGTH(sections); i++)
        print_section(events, &sections[i], word);
    for (int component = 0; component < PAPI_num_components(); component++) {
        const char *name = banner_component(component)->name;
        char *heading = tool_print("Native events of the component %s", name);
        print_section(events, &(struct section){"native", name, heading}, word);
        free(heading);
    }
}

static void print_group(const json_t *group)
{
    const char *fault = quantity_text(group, "fault"), *file = quantity_text(group, "file");
    terminal_print(stdout, STYLE_PLAIN, "  %-10s  ", quantity_text(group, "name"));
    if (*fault)
        terminal_print(stdout, STYLE_BAD, "broken: %s\n", fault);
    else
        terminal_print(stdout, STYLE_PLAIN, "%s%s%s%s\n", quantity_text(group, "description"),
                       *file ? " (" : "", file, *file ? ")" : "");
    const json_t *events = json_object_get(group, "events");
    size_t missing = 0;
    for (size_t i = 0; i < json_array_size(events); i++)
        if (!is_available(json_array_get(events, i)))
            terminal_print(stdout, STYLE_WARNING, "%s%s",
                           missing++ ? ", " : "              missing here: ",
                           quantity_text(json_array_get(events, i), "name"));
    fputs(missing ? "\n" : "", stdout);
}

static void suggest_for_unknown(const char *event)
{
    int code;
    struct nearest near = {.wanted = event};
    if (PAPI_event_name_to_code(event, &code) != PAPI_OK)
        nearest_offer_events(&near);
    printf("%*s", near.count ? 28 : 0, "");
    nearest_print(&near, stdout);
}

static void print_group_in_full(const json_t *group)
{
    const json_t *events = json_object_get(group, "events");
    const json_t *metrics = json_object_get(group, "metrics");
    print_heading("Events of the group");
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        terminal_print(stdout, STYLE_PLAIN, "  %-24s  %s%s\n", quantity_text(event, "name"),
                       is_available(event) ? "" : "unavailable: ",
                       quantity_text(event, is_available(event) ? "provenance" : "reason"));
        suggest_for_unknown(quantity_text(event, "name"));
    }
    if (json_array_size(metrics))
        print_heading("Metrics");
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        const json_t *metric = json_array_get(metrics, i);
        const char *unit = quantity_text(metric, "unit");
        terminal_print(stdout, STYLE_PLAIN, "  %s%s%s%s = %s\n", quantity_text(metric, "name"),
                       *unit ? " [" : "", unit, *unit ? "]" : "", quantity_text(metric, "formula"));
    }
    struct text rest = text_of(quantity_text(group, "explanation"));
    if (rest.length)
        print_heading("Explanation");
    while (rest.length) {
        struct text line = text_split(&rest, '\n');
        terminal_print(stdout, STYLE_PLAIN, "%s%.*s\n", line.length ? "  " : "",
                       TEXT_ARGUMENT(line));
    }
}

static void print_inventory(const json_t *inventory, const char *word)
{
    print_events(json_object_get(inventory, "events"), word);
    const json_t *disabled = json_object_get(inventory, "disabled_components");
    if (json_array_size(disabled))
        print_heading("Disabled components");
    for (size_t i = 0; i < json_array_size(disabled); i++)
        terminal_print(stdout, STYLE_PLAIN, "  %s: %s\n",
                       quantity_text(json_array_get(disabled, i), "name"),
                       quantity_text(json_array_get(disabled, i), "reason"));
    const json_t *groups = json_object_get(inventory, "groups"), *named = NULL;
    if (json_array_size(groups))
        print_heading("Groups, for `papillon stat -g`");
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        print_group(group);
        if (text_is(text_of(word), quantity_text(group, "name")) && !*quantity_text(group, "fault"))
            named = group;
    }
    if (named)
        print_group_in_full(named);
    if (!*word && !options.all)
        terminal_print(stdout, STYLE_FAINT,
                       "\n--all adds what cannot be counted here; `papillon doctor` has cures.\n");
}

static bool is_empty(const json_t *inventory)
{
    return !json_array_size(json_object_get(inventory, "events")) &&
           !json_array_size(json_object_get(inventory, "groups")) &&
           !json_array_size(json_object_get(inventory, "disabled_components"));
}

static void suggest(const char *word)
{
    tool_complain("nothing %smatches \"%s\"", options.all ? "" : "that can be counted here ", word);
    struct nearest near = {.wanted = word};
    for (const struct group *group = groups_first(); group; group = group->next)
        nearest_offer(&near, group->name, group->name, true);
    nearest_offer_events(&near);
    nearest_print(&near, stderr);
}

/* An event's name may have slashes too. */
static bool is_group_file(const char *word)
{
    struct stat status;
    if (strcasestr(word, GROUP_FILE_SUFFIX))
        return groups_is_path(word);
    return groups_is_path(word) && stat(word, &status) == 0 && !S_ISDIR(status.st_mode);
}

static int run(char **operands)
{
    if (operands[0] && operands[1])
        tool_refuse("unexpected argument `%s`; put several words in quotes", operands[1]);
    /* Each row has its provenance, so the library need not announce its fallback. */
    setenv("PAPILLON_QUIET", "1", true);
    const char *typed = operands[0] ? operands[0] : "";
    bool is_file = is_group_file(typed);
    struct text trimmed = text_trim(text_of(is_file ? groups_find(typed)->name : typed));
    char *word = tool_print("%.*s", TEXT_ARGUMENT(trimmed));
    json_t *inventory = inventory_take(word, options.all);
    if (is_file)
        json_array_clear(json_object_get(inventory, "events"));
    if (options.json)
        output_json(inventory, "-");
    else
        print_inventory(inventory, word);
    bool has_failed = is_empty(inventory);
    if (has_failed)
        suggest(word);
    json_decref(inventory);
    free(word);
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void take_option(int option, const char *argument)
{
    (void)argument;
    options.all |= option == 'a';
    options.json |= option == 'j';
}

const struct tool list_command = {
    .synopsis = "[WORD] [--all] [--json]",
    .help =
        "Shows the events and metric groups that can be counted here, and how. WORD keeps those\n"
        "with it in a name or description, or a component's. A group's name or file also shows\n"
        "its formulas.\n"
        "\n"
        "  -a, --all   Add what cannot be counted, with the reason\n"
        "      --json  Write JSON\n"
        "\n"
        "Examples:\n"
        "  papillon list miss\n"
        "  papillon list --all stall\n"
        "  papillon list ./mine.group\n",
    .letters = TOOL_LETTERS "a",
    .words =
        (const struct option[]){
            TOOL_WORDS, {"all", no_argument, NULL, 'a'}, {"json", no_argument, NULL, 'j'}, {0}},
    .has_operands = true,
    .take_option = take_option,
    .run = run,
};
