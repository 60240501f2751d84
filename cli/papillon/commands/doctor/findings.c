#include "papillon/commands/doctor/findings.h"

#include "papillon/support/containers.h"
#include "papillon/support/intern.h"
#include "papillon/support/terminal.h"

static const struct {
    const char *word;
    enum style style;
} statuses[] = {[WORKS] = {"works", STYLE_GOOD},
                [LIMITED] = {"limited", STYLE_WARNING},
                [MISSING] = {"missing", STYLE_BAD}};

void findings_add(struct findings *findings, const char *name, enum finding_status status,
                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *ARRAY_ADD(findings->items, findings->count) =
        (struct finding){intern(name), intern_print_list(format, arguments), status, NULL};
    va_end(arguments);
}

void findings_cure(struct findings *findings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    findings->items[findings->count - 1].cure = intern_print_list(format, arguments);
    va_end(arguments);
}

void findings_print(const struct findings *findings)
{
    terminal_print(stdout, STYLE_HEADING, "\nCounting\n");
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        terminal_print(stdout, STYLE_PLAIN, "  %-18s ", finding->name);
        terminal_print(stdout, statuses[finding->status].style, "%-8s",
                       statuses[finding->status].word);
        terminal_print(stdout, STYLE_PLAIN, " %s\n", finding->detail);
        if (finding->cure)
            terminal_print(stdout, STYLE_PLAIN, "%30sCure: %s\n", "", finding->cure);
    }
}

void findings_write(const struct findings *findings, struct json_stream *json)
{
    json_stream_open_array(json, "findings");
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        json_stream_open(json, NULL);
        json_stream_string(json, "name", finding->name);
        json_stream_string(json, "status", statuses[finding->status].word);
        json_stream_string(json, "detail", finding->detail);
        json_stream_string(json, "cure", finding->cure);
        json_stream_close(json);
    }
    json_stream_close_array(json);
}
