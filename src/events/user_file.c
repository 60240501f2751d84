#include "events/user_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/notice.h"
#include "base/own_io.h"
#include "events/derived.h"
#include "events/events.h"
#include "events/user_events.h"
#include "sources/perf/names/families.h"

/* A command, a name, a kind, a formula, the bases, and three labelled texts. */
enum { MOST_FIELDS = 4 + MAX_TERMS + 6, MOST_NOTICES = 10 };

struct line {
    char text[USER_LINE_LIMIT + 1];
    size_t count;
    const char *fields[MOST_FIELDS];
};

struct reader {
    const char *path;
    unsigned line_number;
    bool applies; /* the latest list of PMUs has this machine's, or there has been no list */
    bool is_in_list;
};

static char closing_quote(char opening)
{
    static const char pairs[] = "\"\"''<>";
    for (const char *pair = pairs; *pair; pair += 2)
        if (*pair == opening)
            return pair[1];
    return 0;
}

static int take_field(struct text *rest, struct text *field)
{
    *rest = text_trim(*rest);
    char closing = closing_quote(*rest->start);
    if (!closing) {
        *field = text_trim(text_split(rest, ','));
        return PAPI_OK;
    }
    text_split(rest, *rest->start);
    if (!memchr(rest->start, closing, rest->length))
        return error_set(PAPI_EINVAL, "a closing %c is missing", closing);
    *field = text_split(rest, closing);
    if (text_trim(text_split(rest, ',')).length)
        return error_set(PAPI_EINVAL, "a comma is missing after the closing %c", closing);
    return PAPI_OK;
}

static bool is_label(const char *field)
{
    struct text text = text_of(field);
    return text_is(text, "LDESC") || text_is(text, "SDESC") || text_is(text, "NOTE");
}

/* Empty fields, as spreadsheets leave them, are dropped unless they follow a label. */
static int split_line(struct text text, struct line *line)
{
    line->count = 0;
    if (text.length > USER_LINE_LIMIT)
        return error_set(PAPI_ECOUNT, "a line may have at most %d bytes", USER_LINE_LIMIT);
    if (memchr(text.start, '\0', text.length))
        return error_set(PAPI_EINVAL, "the line has a NUL byte; save the file as UTF-8");
    memcpy(line->text, text.start, text.length);
    line->text[text.length] = '\0';
    for (struct text rest = {line->text, text.length}, field = {0}; text_trim(rest).length;) {
        int result = take_field(&rest, &field);
        if (result != PAPI_OK)
            return result;
        if (line->count == 0 && field.length && *field.start == '#')
            break;
        if (field.length == 0 && !(line->count && is_label(line->fields[line->count - 1])))
            continue;
        if (line->count == MOST_FIELDS)
            return error_set(PAPI_ECOUNT, "an event may rest on at most %d others", MAX_TERMS);
        line->text[field.start + field.length - line->text] = '\0';
        line->fields[line->count++] = field.start;
    }
    return PAPI_OK;
}

static int read_texts(const struct line *line, size_t next, struct user_definition *definition)
{
    for (; next < line->count; next += 2) {
        struct text label = text_of(line->fields[next]);
        const char *text = next + 1 < line->count ? line->fields[next + 1] : "";
        if (text_is(label, "LDESC"))
            definition->description = text;
        else if (text_is(label, "SDESC"))
            definition->short_description = text;
        else if (text_is(label, "NOTE"))
            definition->note = text;
        else
            return error_set(PAPI_EINVAL,
                             "\"%s\" is not LDESC, SDESC or NOTE; quote a text that has commas",
                             label.start);
    }
    return PAPI_OK;
}

static int compile_line(const struct line *line, struct user_definition *definition,
                        struct derived *derived)
{
    size_t next = 3;
    if (line->count <= next)
        return error_set(PAPI_EINVAL, "a definition needs a name, a kind and a base event");
    struct text kind = text_of(line->fields[2]);
    int takes_formula = derived_takes_formula(kind);
    if (takes_formula < 0)
        return takes_formula;
    struct text formula = text_of(takes_formula ? line->fields[next++] : "");
    const struct event *bases[MOST_FIELDS];
    size_t count = 0;
    for (; next < line->count && !is_label(line->fields[next]); next++)
        if (!(bases[count++] = events_by_name(line->fields[next])))
            return error_code();
    int result = derived_compile(kind, formula, bases, count, derived);
    return result == PAPI_OK ? read_texts(line, next, definition) : result;
}

static int locate_error(const struct reader *reader)
{
    const char *slash = strrchr(reader->path, '/');
    return error_set(error_code(), "%s, line %u: %s", slash ? slash + 1 : reader->path,
                     reader->line_number, error_reason());
}

/* `result` is that of splitting the line. */
static int read_definition(const struct reader *reader, const struct line *line, int result)
{
    struct user_definition definition = {.name = line->count > 1 ? line->fields[1] : NULL};
    struct derived derived;
    if (result == PAPI_OK)
        result = compile_line(line, &definition, &derived);
    if (definition.name && strlen(definition.name) >= PAPI_MAX_STR_LEN) {
        definition.name = NULL;
        result = error_set(PAPI_EINVAL, "an event's name may have at most %d bytes",
                           PAPI_MAX_STR_LEN - 1);
    }
    if (result == PAPI_OK) {
        definition.derived = &derived;
        return user_events_add(&definition) == PAPI_OK ? PAPI_OK : locate_error(reader);
    }
    struct failure flaw;
    locate_error(reader);
    error_save(&flaw);
    definition.flaw = flaw.reason;
    if (definition.name)
        user_events_add(&definition);
    return error_restore(&flaw);
}

static int read_line(struct reader *reader, struct text text)
{
    struct line line;
    int result = split_line(text, &line);
    struct text command = text_of(line.count ? line.fields[0] : "");
    if (text_is(command, "EVENT") || text_is(command, "PRESET")) {
        reader->is_in_list = false;
        return reader->applies ? read_definition(reader, &line, result) : PAPI_OK;
    }
    if (result != PAPI_OK)
        return locate_error(reader);
    if (line.count == 0)
        return PAPI_OK;

    struct text pmu = command;
    bool is_list = text_skip_prefix(&pmu, "CPU") &&
                   (pmu.length == 0 || *pmu.start == ' ' || *pmu.start == '\t');
    if (!is_list) {
        error_set(PAPI_EINVAL, "a line starts with CPU, EVENT or PRESET and a comma, not \"%s\"",
                  command.start);
        return locate_error(reader);
    }
    reader->applies = (reader->is_in_list && reader->applies) || families_has_pmu(text_trim(pmu));
    for (size_t i = 1; i < line.count; i++)
        reader->applies |= families_has_pmu(text_of(line.fields[i]));
    reader->is_in_list = true;
    return PAPI_OK;
}

int user_file_parse(const char *path, struct text contents)
{
    struct reader reader = {.path = path, .applies = true};
    struct failure first;
    unsigned errors = 0;
    error_save(&first);
    while (contents.length) {
        struct text line = text_next_line(&contents);
        reader.line_number++;
        if (line.length == 0 || *line.start == '#' || read_line(&reader, line) == PAPI_OK)
            continue;
        if (errors++ == 0)
            error_save(&first);
        if (errors <= MOST_NOTICES)
            notice("%s", error_reason());
    }
    if (errors > MOST_NOTICES)
        notice("%s has %u more wrong lines", path, errors - MOST_NOTICES);
    error_restore(&first);
    return errors ? first.code : PAPI_OK;
}

static int read_contents(const char *path, char *contents, size_t *length)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno("cannot open the events file %s", path);
    struct own_io_section section;
    own_io_begin(&section);
    *length = fread(contents, 1, USER_FILE_LIMIT + 1, file);
    own_io_end(&section);
    int result = ferror(file) ? error_from_errno("cannot read the events file %s", path) : PAPI_OK;
    fclose(file);
    if (*length > USER_FILE_LIMIT)
        return error_set(PAPI_ECOUNT, "the events file %s has more than %d bytes", path,
                         USER_FILE_LIMIT);
    return result;
}

int user_file_load(const char *path)
{
    size_t length = 0;
    char *contents = malloc(USER_FILE_LIMIT + 1);
    int result = contents ? read_contents(path, contents, &length) : error_out_of_memory();
    if (result == PAPI_OK)
        result = user_file_parse(path, (struct text){contents, length});
    else
        notice("%s", error_reason());
    free(contents);
    return result;
}
