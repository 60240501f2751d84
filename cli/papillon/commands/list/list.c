/* papillon list: what can be counted here, and how. */
#include <string.h>
#include <sys/stat.h>

#include "common/banner.h"
#include "papillon/commands/commands.h"
#include "papillon/commands/list/inventory.h"
#include "papillon/groups/groups.h"
#include "papillon/groups/suggestions.h"
#include "papillon/render/output.h"
#include "papillon/support/terminal.h"

/* A PMU has hundreds of events of its own. */
enum { MOST_NATIVES_UNASKED = 40, WIDEST_NAME = 44 };

static struct {
    bool all, json;
} options;

/* The events under one heading. */
struct section {
    enum event_kind kind;
    const char *component; /* NULL for any */
    const char *heading;
};

static bool is_in(const struct inventory_event *event, const struct section *section)
{
    return event->kind == section->kind &&
           (!section->component || strcmp(event->component, section->component) == 0);
}

static void print_heading(const char *heading)
{
    static bool is_later;
    fputs(is_later ? "\n" : "", stdout);
    terminal_print(stdout, STYLE_HEADING, "%s\n", heading);
    is_later = true;
}

static void print_event(const struct inventory_event *event, int width, bool with_method)
{
    const char *provenance = event->availability.provenance, *unit = event->unit;
    terminal_print(stdout, STYLE_PLAIN, "  %-*s  ", width, event->availability.name);
    terminal_print(stdout, provenance ? STYLE_GOOD : STYLE_BAD, "%-11s",
                   provenance ? provenance : "unavailable");
    terminal_print(stdout, STYLE_PLAIN, "  %s%s%s%s\n", event->description, *unit ? " [" : "", unit,
                   *unit ? "]" : "");
    const char *more = !provenance   ? event->availability.reason
                       : with_method ? event->method
                                     : NULL;
    if (more && *more)
        terminal_print(stdout, STYLE_FAINT, "  %*s  %s\n", width + 13, "", more);
}

static void print_section(const struct inventory *inventory, const struct section *section,
                          const char *word)
{
    size_t count = 0, width = 0;
    for (size_t i = 0; i < inventory->event_count; i++) {
        size_t length = strlen(inventory->events[i].availability.name);
        if (is_in(&inventory->events[i], section)) {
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
    for (size_t i = 0; i < inventory->event_count; i++)
        if (is_in(&inventory->events[i], section))
            print_event(&inventory->events[i], (int)width, *word);
}

static void print_events(const struct inventory *inventory, const char *word)
{
    static const struct section sections[] = {{KIND_PRESET, NULL, "Presets"},
                                              {KIND_USER, NULL, "User-defined events"},
                                              {KIND_GENERIC, NULL, "The kernel's events"}};
    for (size_t i = 0; i < LENGTH(sections); i++)
        print_section(inventory, &sections[i], word);
    for (int component = 0; component < PAPI_num_components(); component++) {
        const char *name = banner_component(component)->name;
        char *heading = tool_print("Native events of the component %s", name);
        print_section(inventory, &(struct section){KIND_NATIVE, name, heading}, word);
        free(heading);
    }
}

/* A group's file may hold any bytes, so its texts are interned to be shown. */
static void print_group(const struct inventory_group *listed)
{
    const struct group *group = listed->group;
    terminal_print(stdout, STYLE_PLAIN, "  %-10s  ", intern(group->name));
    if (group->fault)
        terminal_print(stdout, STYLE_BAD, "broken: %s\n", intern(group->fault));
    else if (group->path)
        terminal_print(stdout, STYLE_PLAIN, "%s (%s)\n", intern(group->description),
                       intern(group->path));
    else
        terminal_print(stdout, STYLE_PLAIN, "%s\n", group->description);
    size_t missing = 0;
    for (size_t i = 0; i < group->event_count; i++)
        if (!listed->events[i].provenance)
            terminal_print(
                stdout, STYLE_WARNING, "%s%s",
                missing++ ? ", " : "              missing here: ", listed->events[i].name);
    fputs(missing ? "\n" : "", stdout);
}

static void suggest_for_unknown(const char *event)
{
    int code;
    struct nearest near = {.wanted = event};
    if (PAPI_event_name_to_code(event, &code) != PAPI_OK)
        suggestions_offer_events(&near);
    printf("%*s", near.count ? 28 : 0, "");
    nearest_print(&near, stdout);
}

static void print_group_in_full(const struct inventory_group *listed)
{
    const struct group *group = listed->group;
    print_heading("Events of the group");
    for (size_t i = 0; i < group->event_count; i++) {
        const struct availability *event = &listed->events[i];
        terminal_print(stdout, STYLE_PLAIN, "  %-24s  %s%s\n", event->name,
                       event->provenance ? "" : "unavailable: ",
                       event->provenance ? event->provenance : event->reason);
        suggest_for_unknown(event->name);
    }
    if (group->formula_count)
        print_heading("Metrics");
    for (size_t i = 0; i < group->formula_count; i++) {
        const struct group_formula *formula = &group->formulas[i];
        const char *unit = intern(formula->unit);
        terminal_print(stdout, STYLE_PLAIN, "  %s%s%s%s = %s\n", intern(formula->name),
                       *unit ? " [" : "", unit, *unit ? "]" : "", intern(formula->text));
    }
    struct text rest = text_of(intern(group->explanation));
    if (rest.length)
        print_heading("Explanation");
    while (rest.length) {
        struct text line = text_split(&rest, '\n');
        terminal_print(stdout, STYLE_PLAIN, "%s%.*s\n", line.length ? "  " : "",
                       TEXT_ARGUMENT(line));
    }
}

static void print_inventory(const struct inventory *inventory, const char *word)
{
    print_events(inventory, word);
    if (inventory->disabled_count)
        print_heading("Disabled components");
    for (size_t i = 0; i < inventory->disabled_count; i++)
        terminal_print(stdout, STYLE_PLAIN, "  %s: %s\n", inventory->disabled_components[i].name,
                       inventory->disabled_components[i].reason);
    const struct inventory_group *named = NULL;
    if (inventory->group_count)
        print_heading("Groups, for `papillon stat -g`");
    for (size_t i = 0; i < inventory->group_count; i++) {
        const struct inventory_group *listed = &inventory->groups[i];
        print_group(listed);
        if (text_is(text_of(word), listed->group->name) && !listed->group->fault)
            named = listed;
    }
    if (named)
        print_group_in_full(named);
    if (!*word && !options.all)
        terminal_print(stdout, STYLE_FAINT,
                       "\n--all adds what cannot be counted here; `papillon doctor` has cures.\n");
}

static void suggest(const char *word)
{
    tool_complain("nothing %smatches \"%s\"", options.all ? "" : "that can be counted here ", word);
    struct nearest near = {.wanted = word};
    for (const struct group *group = groups_first(); group; group = group->next)
        nearest_offer(&near, group->name, group->name, true);
    suggestions_offer_events(&near);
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
    struct inventory inventory = inventory_take(
        (struct inventory_query){word, .with_events = !is_file, .with_unavailable = options.all});
    if (options.json) {
        struct json_stream json = output_begin_json(stdout);
        inventory_write(&inventory, &json);
        output_end_json(&json);
    } else {
        print_inventory(&inventory, word);
    }
    bool has_failed = !inventory.event_count && !inventory.group_count && !inventory.disabled_count;
    if (has_failed)
        suggest(word);
    inventory_free(&inventory);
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
