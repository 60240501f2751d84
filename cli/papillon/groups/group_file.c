#include "papillon/groups/group_file.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "common/tool.h"
#include "papillon/results/measurement.h"

enum { FORMAT_VERSION = 1 };

#define wrong(...) failure_set(&parser->failure, PAPI_EINVAL, __VA_ARGS__)

static const struct group_input built_in[] = {
    {"elapsed_time", MEASUREMENT_ELAPSED_TIME, 0, 0},
    {"peak_memory", MEASUREMENT_PEAK_MEMORY, 0, 1},
    {"l1_line_size", NULL, 1, 2},
    {"l2_line_size", NULL, 2, 3},
    {"l3_line_size", NULL, 3, 4},
};

struct parser {
    struct group *group;
    char *free_storage;
    bool has_format, formula_has_count;
    int (*take_line)(struct parser *parser, struct text line);
    struct failure failure;
};

static const char *keep(struct parser *parser, struct text text)
{
    char *kept = memcpy(parser->free_storage, text.start, text.length);
    parser->free_storage += text.length + 1;
    return kept;
}

static bool holds(struct text text, char character)
{
    return memchr(text.start, character, text.length);
}

static bool is_label(struct text text)
{
    return text.length && formula_name_length(text) == text.length;
}

static int find_label(const struct group *group, struct text label)
{
    for (size_t i = 0; i < group->input_count; i++)
        if (text_is(label, group->inputs[i].label))
            return (int)i;
    return -1;
}

static int take_setting(struct parser *parser, struct text line)
{
    struct text value = line, key = text_trim(text_split(&value, '='));
    uint64_t version;
    value = text_trim(value);
    if (text_is(key, "description"))
        parser->group->description = keep(parser, value);
    else if (!text_is(key, "format"))
        return wrong("expected `format = %d`, `description = ...` or a section such as [events], "
                     "not \"%.*s\"",
                     FORMAT_VERSION, TEXT_ARGUMENT(line));
    else if (!text_to_number(value, &version) || version != FORMAT_VERSION)
        return wrong("this Papillon reads format %d, not \"%.*s\"", FORMAT_VERSION,
                     TEXT_ARGUMENT(value));
    else
        parser->has_format = true;
    return PAPI_OK;
}

/* "LABEL = EVENT", or an event alone, which may itself hold '=' but never after a mere label. */
static int take_input(struct parser *parser, struct text line)
{
    struct group *group = parser->group;
    struct text event = line, label = text_trim(text_split(&event, '='));
    if (!holds(line, '=') || !is_label(label))
        label = event = line;
    event = text_trim(event);
    int earlier = find_label(group, label);
    if (event.length == 0)
        return wrong("no event follows \"%.*s\"", TEXT_ARGUMENT(line));
    if (holds(event, ' ') || holds(event, '\t'))
        return wrong("expected one event, or `LABEL = EVENT` with a label of letters, digits and "
                     "underscores, not \"%.*s\"",
                     TEXT_ARGUMENT(line));
    if (earlier >= 0 && earlier < (int)LENGTH(built_in))
        return wrong("the label %s is built in", built_in[earlier].label);
    if (group->input_count == LENGTH(built_in) + GROUP_MOST_INPUTS)
        return wrong("a group may name at most %d events", GROUP_MOST_INPUTS);
    group->inputs[group->input_count] =
        (struct group_input){.label = keep(parser, label),
                             .measurement = keep(parser, event),
                             .term = earlier < 0 ? group->input_count : (size_t)earlier};
    group->input_count++;
    return PAPI_OK;
}

static int take_event(struct parser *parser, struct text line)
{
    struct group *group = parser->group;
    if (take_input(parser, line) != PAPI_OK)
        return parser->failure.code;
    const char *event = group->inputs[group->input_count - 1].measurement;
    for (size_t i = 0; i < group->event_count; i++)
        if (text_is(text_of(event), group->events[i]))
            return PAPI_OK;
    group->events[group->event_count++] = event;
    return PAPI_OK;
}

static int name_term(struct text label, void *context, struct failure *failure)
{
    struct parser *parser = context;
    int term = find_label(parser->group, label);
    if (term < 0)
        return failure_set(failure, PAPI_EINVAL,
                           "\"%.*s\" is not a label from [events] or [optional] above",
                           TEXT_ARGUMENT(label));
    parser->formula_has_count |= !parser->group->inputs[term].line_of_level;
    return term;
}

static void link_alternative(struct group *group, struct group_formula *latest)
{
    for (size_t i = group->formula_count; i-- > 0;) {
        struct group_formula *earlier = &group->formulas[i];
        if (text_is(text_of(latest->name), earlier->name)) {
            earlier->next_alternative = latest;
            latest->is_alternative = true;
            return;
        }
    }
}

/* "NAME [UNIT] = FORMULA" */
static int take_metric(struct parser *parser, struct text line)
{
    struct group *group = parser->group;
    struct text formula = line, rest = text_split(&formula, '=');
    bool has_unit = holds(rest, '['), is_closed = holds(rest, ']');
    struct text name = text_trim(text_split(&rest, '[')), unit = text_trim(text_split(&rest, ']'));
    if (!holds(line, '=') || !name.length || has_unit != is_closed || text_trim(rest).length)
        return wrong("expected `NAME [UNIT] = FORMULA`, not \"%.*s\"", TEXT_ARGUMENT(line));
    if (group->formula_count == GROUP_MOST_FORMULAS)
        return wrong("a group may have at most %d formulas", GROUP_MOST_FORMULAS);
    struct group_formula *entry = &group->formulas[group->formula_count];
    parser->formula_has_count = false;
    if (formula_from_names(formula, name_term, parser, &entry->compiled, &parser->failure) !=
        PAPI_OK)
        return parser->failure.code;
    if (!parser->formula_has_count)
        return wrong("the formula uses nothing that is measured");
    entry->name = keep(parser, name);
    entry->unit = keep(parser, unit);
    entry->text = keep(parser, text_trim(formula));
    link_alternative(group, entry);
    group->formula_count++;
    return PAPI_OK;
}

/* The explanation is the rest of the file, so its lines lie together in the storage. */
static int take_explanation(struct parser *parser, struct text line)
{
    if (*parser->group->explanation) {
        parser->free_storage[-1] = '\n';
        keep(parser, line);
    } else {
        parser->group->explanation = keep(parser, line);
    }
    return PAPI_OK;
}

static const struct {
    const char *name;
    int (*take_line)(struct parser *parser, struct text line);
} sections[] = {{"events", take_event},
                {"optional", take_input},
                {"metrics", take_metric},
                {"explanation", take_explanation}};

static int find_section(struct text line)
{
    if (!text_skip_prefix(&line, "[") || !holds(line, ']'))
        return -1;
    struct text name = text_trim(text_split(&line, ']'));
    for (size_t i = 0; i < LENGTH(sections) && line.length == 0; i++)
        if (text_is(name, sections[i].name))
            return (int)i;
    return -1;
}

/* A comment starts at a '#' that is first or follows a blank. */
static struct text without_comment(struct text line)
{
    for (size_t i = 0; i < line.length; i++)
        if (line.start[i] == '#' && (i == 0 || strchr(" \t", line.start[i - 1])))
            return text_trim((struct text){line.start, i});
    return line;
}

static int take_line(struct parser *parser, struct text whole)
{
    if (holds(whole, '\0'))
        return wrong("this is not UTF-8 text; if it is UTF-16, save it as UTF-8");
    struct text line = without_comment(whole);
    int section = find_section(line);
    if (parser->take_line == take_explanation)
        return section < 0 ? take_explanation(parser, whole)
                           : wrong("[explanation] must be the last section");
    if (line.length == 0)
        return PAPI_OK;
    if (line.start[0] != '[')
        return parser->take_line(parser, line);
    if (!parser->has_format)
        return wrong("`format = %d` must come before the first section", FORMAT_VERSION);
    if (section < 0)
        return wrong("the sections are [events], [optional], [metrics] and [explanation], not %.*s",
                     TEXT_ARGUMENT(line));
    parser->take_line = sections[section].take_line;
    return PAPI_OK;
}

static struct parser begin(struct text name, const char *path, size_t size)
{
    struct group *group = tool_allocate(1, sizeof *group);
    /* At worst a line of one letter is kept twice, each time with a terminator. */
    char *storage = tool_allocate(name.length + (path ? strlen(path) : 0) + 2 * size + 8, 1);
    group->events = tool_allocate(GROUP_MOST_INPUTS + 1, sizeof *group->events);
    group->inputs = tool_allocate(LENGTH(built_in) + GROUP_MOST_INPUTS, sizeof *group->inputs);
    group->formulas = tool_allocate(GROUP_MOST_FORMULAS, sizeof *group->formulas);
    memcpy(group->inputs, built_in, sizeof built_in);
    group->input_count = LENGTH(built_in);
    group->description = group->explanation = "";
    struct parser parser = {.group = group, .free_storage = storage, .take_line = take_setting};
    group->name = keep(&parser, name);
    group->path = path ? keep(&parser, text_of(path)) : NULL;
    return parser;
}

static struct group *spoil(struct group *group, int line, const char *cause)
{
    const char *file = group->path ? group->path : group->name;
    char *fault =
        line ? tool_print("%s:%d: %s", file, line, cause) : tool_print("%s: %s", file, cause);
    /* It quotes the file, and goes to a terminal. */
    for (char *place = fault; *place; place++)
        if (iscntrl((unsigned char)*place) && *place != '\t')
            *place = '?';
    group->fault = fault;
    group->event_count = group->formula_count = 0;
    group->events[0] = NULL;
    return group;
}

struct group *group_file_parse(struct text name, const char *path, struct text text)
{
    struct parser parser = begin(name, path, text.length);
    for (int number = 1; text.length; number++)
        if (take_line(&parser, text_next_line(&text)) != PAPI_OK)
            return spoil(parser.group, number, parser.failure.reason);
    if (parser.group->event_count == 0)
        return spoil(parser.group, 0, "there is no [events] section with an event in it");
    for (char *end = parser.free_storage - 2; *parser.group->explanation && *end == '\n';)
        *end-- = '\0';
    return parser.group;
}

/* Text that was copied from a web page has no-break spaces. */
static struct text with_plain_spaces(char *bytes, size_t size)
{
    struct text rest = {bytes, size};
    size_t length = 0;
    while (rest.length) {
        if (text_skip_prefix(&rest, "\xc2\xa0")) {
            bytes[length++] = ' ';
        } else {
            bytes[length++] = *rest.start++;
            rest.length--;
        }
    }
    return (struct text){bytes, length};
}

struct group *group_file_read(struct text name, const char *path)
{
    char *bytes = tool_allocate(GROUP_MOST_BYTES + 1, 1);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(bytes, 1, GROUP_MOST_BYTES + 1, file) : 0;
    struct failure failure = {PAPI_OK, ""};
    if (!file || ferror(file))
        failure_set(&failure, PAPI_EINVAL, "%s", strerror(errno));
    else if (size > GROUP_MOST_BYTES)
        failure_set(&failure, PAPI_EINVAL, "a group's file may have at most %d KB",
                    GROUP_MOST_BYTES / 1024);
    if (file)
        fclose(file);
    struct group *group = failure.code == PAPI_OK
                              ? group_file_parse(name, path, with_plain_spaces(bytes, size))
                              : spoil(begin(name, path, 0).group, 0, failure.reason);
    free(bytes);
    return group;
}
